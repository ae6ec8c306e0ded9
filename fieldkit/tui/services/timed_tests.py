"""Shows each timed test's countdown, alarms and result on whatever screen is open."""

from contextlib import suppress
from functools import partial

from fieldkit.actions.work.power_watch import MAY_SLEEP
from fieldkit.actions.work.timed_test import Due, Ended, Overpressure, PowerWarning, TimedTest
from fieldkit.actions.work.timed_tests import STILL_PRESSURISED, recover
from fieldkit.common.errors import FieldkitError, NotSaved
from fieldkit.rules.steps.shared.timed_phases import Stage
from fieldkit.rules.steps.shared.timed_samples import minutes
from fieldkit.tui.dialogs.base import Dialog
from fieldkit.tui.kit import KeyBinding, Shell, Text, badge, fitted, joined, toned
from fieldkit.tui.step_text import verdict_of

_TICK_SECONDS = 0.25
_ORPHAN_SECONDS = 2
_MOST_CHIPS = 3


async def start(app: Shell) -> None:
    """Start following timed tests, and report any that a crash interrupted."""
    app.set_interval(_TICK_SECONDS, _Announcer(app).tick)
    app.set_interval(_ORPHAN_SECONDS, partial(_look_for_orphans, app))
    try:
        warnings = recover(app.project)
    except NotSaved as error:
        warnings = [f"A hold or a coolant watch has not ended. {STILL_PRESSURISED} {error}"]
    if warnings:
        await app.alarm("Interrupted", "\n\n".join(warnings))


def _look_for_orphans(app: Shell) -> None:
    """Close tests that have no end on record, after a full disk or the death of a second copy of the app."""
    project = app.project
    with project.if_free() as free, suppress(FieldkitError):  # the work in hand reports a bad disk
        if free and project.timed_tests.any_orphaned:
            for warning in recover(project):
                app.launch(partial(app.alarm, "Interrupted", warning))


def _called(app: Shell, watch: TimedTest) -> str:
    step = app.project.progress(watch.rack).procedure.steps.get(watch.step)
    return f"{watch.rack_name}: {step.title if step else watch.step}"


def at_risk(app: Shell) -> str:
    """What quitting now would interrupt, or ""."""
    running = app.project.timed_tests.running
    if not running:
        return ""
    names = ", ".join(_called(app, watch) for watch in running)
    loop = f" {STILL_PRESSURISED}" if any(watch.check.pressurised for watch in running) else ""
    return f"Still running: {names}. Quitting interrupts that, and it must be repeated in full.{loop}"


async def overpressure(app: Shell, rack: str, name: str, step: str, text: str) -> None:
    """Sound the overpressure alarm, unless it is sounding for this rack already."""
    sounding: set[str] = app.shared.setdefault("overpressure", set())
    if rack not in sounding:
        sounding.add(rack)
        try:
            await app.alarm("Overpressure", f"{name}: {text}", _go_to(app, rack, step))
        finally:
            sounding.discard(rack)


def _in_view(app: Shell, rack: str, step: str) -> bool:
    return app.page is not None and app.page.step_in_view() == (rack, step)


def _go_to(app: Shell, rack: str, step: str) -> list[KeyBinding]:
    """The key that opens the step. There is none over a dialog, whose answer would be lost."""
    if _in_view(app, rack, step) or isinstance(app.page, Dialog):
        return []
    return [KeyBinding("w", "Go there", partial(app.open_rack, rack, step))]


def _chip(watch: TimedTest) -> Text:
    view, name = watch.view, fitted(watch.rack_name, 10).plain.rstrip()
    if watch.attempt and watch.attempt.passed:
        return toned(f"{name} PASS", "pass")
    if view.latest and watch.check.alarm(view.latest.value):
        return toned(f"{name} OVER", "fail")
    if view.due:
        return toned(f"{name} READ NOW", "warn")
    if view.stage is Stage.RUNNING:
        return f"{name} {minutes(watch.check.needed_seconds - view.seconds)}"
    return f"{name} {view.stage.name.lower()}"


class _Announcer:
    def __init__(self, app: Shell) -> None:
        self._app = app
        self._tests = app.project.timed_tests
        self._chips = joined()
        # The notice line goes with the next key, so a pass stays in the status bar until it is seen.
        self._passed: list[TimedTest] = []

    def tick(self) -> None:
        app = self._app
        running = sorted(self._tests.running, key=lambda watch: (not watch.view.due, -watch.view.seconds))
        self._passed = [watch for watch in self._passed if self._unseen(watch)]
        shown = [*running, *self._passed]
        more = f"+{len(shown) - _MOST_CHIPS}" if shown[_MOST_CHIPS:] else ""
        chips = joined(*map(_chip, shown[:_MOST_CHIPS]), more)
        if not chips.is_same(self._chips):
            self._chips = chips
            app.set_status("watches", chips)
        for notice in self._tests.notices():
            watch = notice.test
            if isinstance(notice, Overpressure):
                app.launch(partial(overpressure, app, watch.rack, watch.rack_name, watch.step, notice.text))
            elif isinstance(notice, Due):
                app.launch(partial(self._due, watch))
            elif isinstance(notice, PowerWarning) and notice.text == MAY_SLEEP:
                app.say(notice.text, "warn")  # such a laptop says so at every hold, so it costs no key
            elif isinstance(notice, PowerWarning):
                app.launch(partial(app.alarm, "Low battery", f"{_called(app, watch)}. {notice.text}"))
            elif isinstance(notice, Ended):
                app.launch(partial(self._ended, watch))

    def _unseen(self, watch: TimedTest) -> bool:
        """Whether to keep showing a pass: until its step is opened, passed by later work, or undone."""
        with self._app.project.if_free() as free:
            if not free:
                return True
            progress = self._app.project.progress(watch.rack)
        later = (one for one in progress.steps.values() if watch.step in one.step.after)
        holds = watch.step in progress.steps and progress[watch.step].done
        return (
            holds and not any(one.done for one in later) and not _in_view(self._app, watch.rack, watch.step)
        )

    async def _due(self, watch: TimedTest) -> None:
        app, where = self._app, (watch.rack, watch.step)
        app.bell()
        if watch.view.due and not _in_view(app, *where) and app.shared.get("typing") is not watch:
            text = f"{_called(app, watch)}. Type the next reading within a minute."
            await app.alarm("Reading due", text, _go_to(app, *where))

    async def _ended(self, watch: TimedTest) -> None:
        app, attempt, where = self._app, watch.attempt, (watch.rack, watch.step)
        what = _called(app, watch)
        watch.ended.wait()  # a moment away at most, and the redraw must find it over
        app.bell()
        if attempt is None:
            loop = STILL_PRESSURISED if watch.check.pressurised else ""
            app.say(joined(badge("NOT SAVED", "fail"), what, by=" "))
            await app.alarm("Not saved", f"{what}. It has no result. {watch.error} {loop}".strip())
            return
        app.say(joined(verdict_of(attempt), what, by=" "))
        if _in_view(app, *where):
            return
        if attempt.passed:
            self._passed.append(watch)
        else:
            await app.alarm(attempt.verdict, f"{what}. {attempt.reasons[0]}", _go_to(app, *where))
