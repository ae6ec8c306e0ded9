"""A timed test on show: large digits, a countdown and a plot. The test runs on when the panel leaves."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from time import monotonic
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from fieldkit.actions.instruments.manager import Claim
from fieldkit.actions.steps.shared.from_log import LogFile, window_of
from fieldkit.actions.work.power_watch import battery_warning
from fieldkit.actions.work.timed_test import TimedTest
from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import rounded
from fieldkit.common.units import quantity
from fieldkit.files import read_limited
from fieldkit.readers.column_choices import Choice, ColumnsInDoubt, answered
from fieldkit.readers.gauge_logs import MAX_BYTES, GaugeLog
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.readings import Pressure, Temperature
from fieldkit.rules.model.step import Step
from fieldkit.rules.steps.shared.timed_finders import Finder
from fieldkit.rules.steps.shared.timed_phases import Stage
from fieldkit.rules.steps.shared.timed_samples import SETTLE_SECONDS, Sample, falling, minutes, samples_of
from fieldkit.tui.dialogs.form import Submit
from fieldkit.tui.kit import Ask, Bar, KeyBinding, Label, Plot, Reading, Text, Tone, badge, joined, toned
from fieldkit.tui.step_text import gist, verdict_of
from fieldkit.tui.steps.shared.columns import ask_about
from fieldkit.tui.steps.shared.log_form import LogForm
from fieldkit.tui.steps.shared.measuring import MeasuringPanel

Lines = list[tuple[float, str, Tone]]
LOGS = (".csv", ".tsv", ".txt", ".xlsx")
_READING = "Reading the log"
_BATTERY_SECONDS = 5
_WAIT_SHOWN = (-180.0, 90.0)  # seconds: now is clear of the limits' labels


def live_value(claim: Claim | None) -> Decimal | None:
    """An instrument's latest pressure or temperature."""
    reading = claim.reading if claim else None
    if isinstance(reading, Pressure):
        return reading.bar
    return reading.celsius if isinstance(reading, Temperature) else None


class TimedTestPanel(MeasuringPanel):
    """The base of panels that run a timed test."""

    DEFAULT_CSS = """
    TimedTestPanel > Horizontal { height: 1fr; max-height: 24; }
    TimedTestPanel #digits { width: 22; }
    TimedTestPanel #advice { height: 2; }
    """
    caption: ClassVar[str]
    unit: ClassVar[str]
    resolution: ClassVar[Decimal]

    def __init__(self, rack: str, step: Step) -> None:
        super().__init__(rack, step)
        self.preview: Claim | None = None
        self._now, self._left = Reading(self.caption, self.unit), Reading("Time left")
        self._plot, self._bar, self._advice = Plot(), Bar(), Label(id="advice")
        self._plotted: object = None
        self._battery, self._battery_due = "", 0.0

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield Vertical(self._now, self._left, id="digits")
            yield self._plot
        yield from (self._bar, self._advice)

    # What each kind of test fills in

    def needed_seconds(self) -> Decimal:
        raise NotImplementedError

    def lines(self, facts: Mapping[str, Any], values: Sequence[float]) -> tuple[Lines, tuple[float, float]]:
        """The plot's limits and its range. `facts` are empty until the test has started."""
        raise NotImplementedError

    def so_far(self, facts: Mapping[str, Any]) -> Text:
        raise NotImplementedError

    def invitation(self, claim: Claim) -> Text:
        """What to do before pressing Start."""
        raise NotImplementedError

    def reading_asks(self) -> list[Ask]:
        """A typed reading: `value`, and perhaps `celsius`."""
        raise NotImplementedError

    def idle_keys(self) -> Iterator[KeyBinding]:
        raise NotImplementedError

    def practice_keys(self) -> Iterator[KeyBinding]:
        yield from ()

    def idle_value(self) -> Decimal | None:
        return live_value(self.preview)

    def idle_advice(self) -> Text:
        return self.obstacle(self.preview) or (self.invitation(self.preview) if self.preview else "")

    # What the rack page calls

    @property
    def running(self) -> TimedTest | None:
        watch = self.project.timed_tests.latest(self.rack, self.step.id)
        return watch if watch and not watch.ended.is_set() else None

    @property
    def claim(self) -> Claim | None:
        return watch.claim if (watch := self.running) else self.preview

    @property
    def busy(self) -> bool:
        return self.running is not None

    def update(self) -> None:
        setup = None if self.running or self._stopped else self.choice()
        if setup != (self.preview.setup if self.preview else None):
            self.drop_preview()
            self.preview = self.project.instruments.watch(setup.name) if setup else None
        self.draw()

    def drop_preview(self) -> None:
        if self.preview:
            self.preview.release()
        self.preview = None

    def stop(self) -> None:
        super().stop()
        self.drop_preview()

    def on_unmount(self) -> None:
        self.drop_preview()

    def keys(self) -> Iterator[KeyBinding]:
        if (watch := self.running) is None:
            yield from self.idle_keys()
            yield from self.practice_keys()
            yield self.instrument_key()
            return
        view = watch.view
        if watch.check.typed:
            yield KeyBinding(
                *(("y", "Type the reading") if view.due else ("t", "Extra reading")), self._type_reading
            )
        elif view.stage is Stage.SETTLING:
            yield KeyBinding("y", "Start without waiting", watch.hurry, confirms=True)
        elif view.stage is Stage.WAITING and view.latest and watch.check.unready_fails:
            yield KeyBinding("y", "Record the fail", watch.hurry, confirms=True)
        yield KeyBinding("x", "Stop", self._give_up)
        yield from self.practice_keys()

    # Drawing

    def draw(self) -> None:
        self._left.visible = self._plot.size.height not in range(1, 8)  # half a digit is worse than none
        if watch := self.running:
            self._draw_watch(watch)
        else:
            self._draw_idle(self.progress[self.step.id].cells[None].latest)

    def _show_value(self, value: Decimal | None, tone: Tone = "live", note: str = "") -> None:
        self._now.show("" if value is None else str(rounded(value, self.resolution)), tone, note)

    def _draw_idle(self, last: Attempt | None) -> None:
        value, needed = self.idle_value(), self.needed_seconds()
        self._show_value(value)
        if monotonic() >= self._battery_due:
            self._battery, self._battery_due = battery_warning(needed), monotonic() + _BATTERY_SECONDS
        self._left.show(
            minutes(needed), "warn" if self._battery else "muted", self._battery and "LOW BATTERY"
        )
        if last and "summary" in last.facts:
            self._draw_plot(last, last.facts)
            stale = self.progress[self.step.id].state is State.STALE
            verdict = badge("STALE") if stale else verdict_of(last)
            words = joined(toned("Last", "muted"), verdict, self.so_far(last.facts), by=" ")
            self._bar.show(float(Decimal(last.facts["seconds"]) / needed), words, "muted")
        else:
            self._draw_plot((), {})
            words = toned(self._battery, "warn") or toned("Not started", "muted")
            self._bar.show(0, toned(gist(last), "muted") if last and last.passed else words)
        if self.progress[self.step.id].state is State.RUNNING:
            advice: Text = toned(
                "Another laptop or window is running this. Start only if that is over.", "warn"
            )
        else:
            advice = self.idle_advice()
        self._advice.show(advice)

    def _draw_watch(self, watch: TimedTest) -> None:
        view, check, sensor = watch.view, watch.check, watch.sensor
        value = view.latest.value if view.latest and (sensor is None or sensor.reading) else None
        self._show_value(value, note="" if sensor else "TYPED")
        running = view.stage is Stage.RUNNING
        self._left.show(minutes(check.needed_seconds - view.seconds), "strong" if running else "muted")
        self._draw_plot(view.samples, view.facts if running else {})
        if running:
            self._bar.show(float(view.seconds / check.needed_seconds), self.so_far(view.facts))
        elif view.stage is Stage.SETTLING:
            steady = f"Steady for {view.steady_for:.0f} of {SETTLE_SECONDS} s"
            self._bar.show(float(view.steady_for / SETTLE_SECONDS), steady, "accent")
        else:
            self._bar.show(0, toned("Not started", "muted"))
        self._advice.show(_advice(watch, value, self.unit))
        if value is not None and (alarm := check.alarm(value)):
            self.show_alarm(value, alarm)

    def show_alarm(self, value: Decimal, alarm: str) -> None:
        self._show_value(value, "fail", "OVER")
        self._advice.show(joined(badge("OVERPRESSURE", "fail"), toned(alarm, "fail", bold=True), by=" "))

    def _draw_plot(self, source: Sequence[Sample] | Attempt, facts: Mapping[str, Any]) -> None:
        if self._plotted == (shown := (source, self.plan)):
            return
        self._plotted = shown
        try:
            samples = samples_of(source.readings) if isinstance(source, Attempt) else source
        except BadInput:
            samples = []
        if facts and samples:
            zero, x_range = samples[0].seconds, (0.0, float(self.needed_seconds()))
        else:  # the last minutes of the wait, up to now
            zero, x_range = samples[-1].seconds if samples else Decimal(0), _WAIT_SHOWN
        kept = [one for one in samples if x_range[0] <= one.seconds - zero]
        xs, ys = [float(one.seconds - zero) for one in kept], [float(one.value) for one in kept]
        x_range = (x_range[0], max([x_range[1], *xs[-1:]])) if xs else (0.0, float(self.needed_seconds()))
        lines, y_range = self.lines(facts if samples else {}, ys)
        self._plot.show(
            xs,
            ys,
            lines,
            x_range,
            y_range,
            lambda x: ("-" if x < 0 else "") + minutes(abs(Decimal(round(x)))),
        )

    # Handlers

    async def _give_up(self) -> None:
        watch = self.running
        await self.app.confirm(
            "Stop this test?", "It is recorded as inconclusive, and must be repeated in full.", "Stop"
        )
        if watch:
            watch.stop("The technician stopped it.")

    async def _type_reading(self) -> None:
        if (watch := self.running) is None:
            return
        self.app.shared["typing"] = watch
        try:
            answers = await self.app.form(
                f"{watch.rack_name}: the reading now", self.reading_asks(), verb="Record"
            )
            reading = typed_reading(answers, self.unit)
            if why := watch.forecast(*reading):
                await self.app.confirm(
                    "This reading ends the test", f"{why}\n\nIs it typed correctly?", "Record"
                )
            watch.enter(*reading)
        finally:
            self.app.shared.pop("typing", None)

    async def pick_log(self, read: Callable[[bytes, str, Choice], GaugeLog]) -> LogFile:
        """Ask for a log file, and about any of its columns that are in doubt."""
        path = await self.app.pick_path(f"The {self.sort}'s log", LOGS)
        content = await self.app.work(_READING, lambda _: read_limited(path, MAX_BYTES))
        choice = dict[str, str]()

        def parse(_: object) -> GaugeLog:
            return read(content, path.name, choice)

        while True:
            try:
                log = await self.app.work(_READING, parse)
            except ColumnsInDoubt as error:
                more = await ask_about(self.app, error.question)
            else:
                if not log.question or not (more := await ask_about(self.app, log.question)):
                    return LogFile(path.name, content, log)
            choice = answered(choice, more)

    async def ask_to_record(self, file: LogFile, finder: Finder, asks: Sequence[Ask], submit: Submit) -> None:
        """Show a log's curve and the window that is judged, above the form that records it."""
        judged = window_of(self.project, self.rack, self.step.id, file, finder)
        await self.app.ask(LogForm(file, judged, self.unit, [*asks, self.serial_ask()], submit))


def typed_reading(answers: Mapping[str, str], unit: str) -> tuple[Decimal, Decimal | None]:
    """The value and any temperature, from a form's answers."""
    celsius = answers.get("celsius")
    return quantity(answers["value"], unit), quantity(celsius, "°C") if celsius else None


def _advice(watch: TimedTest, value: Decimal | None, unit: str) -> Text:
    view, check, sensor = watch.view, watch.check, watch.sensor
    warning = watch.power.warning
    if sensor is None:
        if view.due:
            return joined(badge("READ NOW", "warn"), "Type the reading within a minute.", by=" ")
        due = f"The next reading is due in {minutes(view.due_in)}."
        return joined(badge("TYPED"), due, toned(warning, "warn") or "The app will call.", by=" ")
    if value is None:
        return toned(sensor.status or "Connecting…", "warn")
    # A large leak never settles, so the hold that would fail it never starts.
    unstarted = check.pressurised and view.stage is not Stage.RUNNING
    if unstarted and (fall := falling(view.samples, check.settle_band)):
        words = f"{rounded(fall, Decimal('0.01'))} {unit} a minute. If it goes on, it leaks: l reports that."
        return joined(badge("FALLING", "warn"), words, check.not_ready(value) or "", by=" ")
    if view.stage is Stage.WAITING:
        return joined(badge("WAITING", "warn"), check.not_ready(value) or "", by=" ")
    if view.stage is Stage.SETTLING:
        words = f"The clock starts by itself once it stays within {check.settle_band} {unit}."
        return joined(badge("SETTLING", "accent"), words, by=" ")
    if warning:
        return joined(badge("RUNNING"), toned(warning, "warn"), by=" ")
    awake = "Leave the lid open." if watch.power.awake else "Keep the laptop awake."
    return joined(badge("RUNNING"), f"{awake} Other steps and racks can go on.", by=" ")
