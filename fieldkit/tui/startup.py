"""Opening the project after the first frame, and starting and stopping the services."""

import asyncio
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from fieldkit.actions.project.paths import holds_project
from fieldkit.common.errors import FieldkitError
from fieldkit.common.registry import modules_in
from fieldkit.tui.framework.gc_tuning import uncollected
from fieldkit.tui.framework.threads import in_thread
from fieldkit.tui.resume import ResumePoint
from fieldkit.tui.shell import Shell
from fieldkit.tui.theme import GLARE

if TYPE_CHECKING:
    from fieldkit.actions.workstation import Workstation

_WATCH_SECONDS = 2


def begin(app: Shell, project: "Workstation | None", *, demo: bool) -> None:
    """Open the project, or else show the welcome page."""
    trouble = None
    if project is None and not demo and holds_project(app.folder):
        try:
            with uncollected():
                from fieldkit.actions.workstation import Workstation

                project = Workstation(app.folder)
        except FieldkitError as error:
            trouble = error
    if project:
        app.open(project)
        return
    from fieldkit.tui.screens.welcome import WelcomePage, open_demo

    app.show(WelcomePage(trouble))
    if demo:
        app.launch(partial(open_demo, app))


def enter(app: Shell) -> None:
    """Show the rack list, start the services, and go back to the step that was open."""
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


async def _start_services(app: Shell) -> None:
    await app.settled()
    painted = asyncio.Event()
    app.call_after_refresh(painted.set)
    await painted.wait()  # the racks come first
    for service in await in_thread(partial(modules_in, "fieldkit.tui.services")):
        app.services.append(service)
        app.launch(partial(service.start, app))
    if not app.is_headless:
        await in_thread(_load_ahead)


def _load_ahead() -> None:
    """Import every screen and panel, so that none is slow the first time it comes up."""
    with uncollected():
        modules_in("fieldkit.tui.screens")
        modules_in("fieldkit.tui.steps")
        import_module("fieldkit.tui.scans")


def stop_services(app: Shell) -> None:
    """Tell the background services that the app is closing."""
    for service in app.services:
        if stop := getattr(service, "stop", None):
            stop(app)
