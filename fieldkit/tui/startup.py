"""From the first frame to a project on show, and back out."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from fieldkit.actions.project.paths import holds_project, practice_folder
from fieldkit.common.errors import FieldkitError
from fieldkit.common.registry import modules_in
from fieldkit.common.reporter import Reporter
from fieldkit.tui.framework.gc_tuning import uncollected
from fieldkit.tui.framework.prompts import in_thread
from fieldkit.tui.resume import ResumePoint
from fieldkit.tui.theme import GLARE

if TYPE_CHECKING:
    from fieldkit.actions.workstation import Workstation
    from fieldkit.tui.app import FieldkitApp

_WATCH_SECONDS = 2


def begin(app: "FieldkitApp", project: "Workstation | None") -> None:
    trouble = None
    if project is None and not app.demo and holds_project(app.folder):
        try:
            with uncollected():
                from fieldkit.actions.workstation import Workstation

                project = Workstation(app.folder)
        except FieldkitError as error:
            trouble = error
    if project:
        app.open(project)
        return
    from fieldkit.tui.screens.welcome import WelcomePage

    app.show(WelcomePage(trouble))
    if app.demo:
        app.launch(partial(open_demo, app))


async def open_demo(app: "FieldkitApp") -> None:
    def work(report: Reporter) -> "Workstation":
        from fieldkit.actions.practice import demo

        return demo.open_demo(folder, report)

    folder = practice_folder(app.folder)
    new = not holds_project(folder)
    app.open(await app.work("Setting up the practice racks" if new else "Opening the demo", work))
    if new:
        app.say(
            "Start with the first rack: press Enter. It has a tilt, a leak and a dirty connector to find.",
            "accent",
        )


def enter(app: "FieldkitApp") -> None:
    from fieldkit.tui.screens.racks import RackListPage

    project, place = app.project, ResumePoint.kept(app.folder)
    from fieldkit.actions.project.preferences import preference

    if preference(project, "glare"):
        app.theme = GLARE.name
    for page in app.pages:
        page.close()
    app.show(RackListPage(place.rack))
    app.launch(partial(_start_services, app))

    version = project.version

    def watch() -> None:
        """A command, or a second copy of the app, may write to the same folder."""
        nonlocal version
        with project.if_free() as free:
            if free and version != project.version:
                version = project.version
                app.changed()

    app.set_interval(_WATCH_SECONDS, watch)
    # Last, so that a damaged rack does not keep the services, and their alarms, from starting.
    if place.step and project.summary(place.rack) and place.step in project.progress(place.rack).steps:
        app.open_rack(place.rack, place.step)


async def _start_services(app: "FieldkitApp") -> None:
    await app.dispatch.settled()
    painted = asyncio.Event()
    app.call_after_refresh(painted.set)
    await painted.wait()  # the racks come first
    for service in await in_thread(partial(modules_in, "fieldkit.tui.services")):
        app.services.append(service)
        app.launch(partial(service.start, app))
    if not app.is_headless:
        await in_thread(_load_ahead)


def _load_ahead() -> None:
    """So that no step keeps the technician waiting the first time its kind comes up."""
    with uncollected():
        modules_in("fieldkit.tui.screens")
        modules_in("fieldkit.tui.steps")


def end(app: "FieldkitApp") -> None:
    for service in app.services:
        if stop := getattr(service, "stop", None):
            stop(app)
    if app.is_open and app.owns_project:
        app.project.close()
