"""The grid of trunks and fibres."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from threading import Event
from typing import Final

from textual.app import ComposeResult
from textual.content import Content

from fieldkit.actions.instruments.manager import Claim
from fieldkit.actions.project.preferences import preference, set_preference
from fieldkit.actions.steps.fibre import practice
from fieldkit.actions.steps.fibre.capture import TrunkCapture
from fieldkit.actions.steps.fibre.importing import Imported, outstanding
from fieldkit.actions.steps.fibre.importing import NoneMatched as NoneMatched
from fieldkit.actions.steps.fibre.importing import import_results as import_results
from fieldkit.actions.steps.fibre.manual import dark_in, record_continuity
from fieldkit.actions.steps.fibre.sort_files import SUFFIXES as SUFFIXES
from fieldkit.actions.steps.fibre.sort_files import Stray
from fieldkit.actions.steps.fibre.trunks import NeedsSerial as NeedsSerial
from fieldkit.common.errors import FieldkitError
from fieldkit.common.reporter import Reporter as Reporter
from fieldkit.readers.column_choices import ColumnsInDoubt as ColumnsInDoubt
from fieldkit.readers.column_choices import answered as answered
from fieldkit.rules.engine.states import TROUBLE, State
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.readings import InstrumentType
from fieldkit.rules.steps.fibre import by_budget, fibres_in, is_baseline, since_baseline
from fieldkit.rules.steps.fibre.shots import Cords
from fieldkit.rules.steps.fibre.trace import thousandths
from fieldkit.tui.framework.threads import in_thread
from fieldkit.tui.kit import (
    Ask,
    KeyBinding,
    Label,
    Panel,
    Text,
    counted,
    joined,
    tone_of,
    toned,
)
from fieldkit.tui.step_text import gist, state_words, verdict_of
from fieldkit.tui.steps.fibre import asking
from fieldkit.tui.steps.fibre.exceptions import ExceptionsPage
from fieldkit.tui.steps.fibre.grid import TrunkGrid
from fieldkit.tui.steps.fibre.importing import import_files
from fieldkit.tui.steps.fibre.trace import TracePage
from fieldkit.tui.steps.shared.columns import ask_about as ask_about

_CORDS: Final = "fibre.cords"


class FibrePanel(Panel):
    """Captures, imports or takes by hand each trunk's fibre results."""

    DEFAULT_CSS = "FibrePanel #detail { height: 1; text-wrap: nowrap; text-overflow: ellipsis; }"
    compact = True

    _capture: TrunkCapture | None = None
    _claim: Claim | None = None
    measuring: Event | None = None  # set it to stop the OTDR
    _tester = ""  # the continuity tester in use
    _strays: Sequence[Stray] = ()

    def compose(self) -> ComposeResult:
        self._grid, self._detail = TrunkGrid(), Label(id="detail")
        self._rows = self._grid.rows
        yield from (self._grid, self._detail)

    def on_mount(self) -> None:
        kept = preference(self.project, _CORDS)
        self._cords = Cords(*kept) if kept else practice.CORDS if self.project.practice else Cords()
        self._has_otdr = bool(self.project.instruments.setups(InstrumentType.OTDR))
        self._capture = TrunkCapture.resume(self.project, self.rack, self.step.id)
        self.update()
        self._grid.point_at_worst()

    def on_resize(self) -> None:
        self.call_after_refresh(self.update)

    def limit(self) -> Text:
        scope = "or by loss tester the link's budget" if by_budget(self.plan) else "on every fibre"
        return f"{self.plan.limits.connector_db} dB for each connector pair, {scope}"

    def item(self) -> str | None:
        item: str | None = self._capture.item if self._capture else self._rows.current
        return item

    def stop(self) -> None:
        """Release the OTDR. The capture stays open, and later goes on from the same fibre."""
        if self.measuring:
            self.measuring.set()
        if self._claim:
            self._claim.release()
        self._claim = self.measuring = None

    def update(self) -> None:
        progress = self.progress
        if self._capture and self._capture.item not in progress.plan.trunks:
            self._close_capture()
        self._grid.show(progress.plan, progress[self.step.id], self._capture, self._set_up())
        self._detail.show(self._say_of(item) if (item := self.item()) else "")

    def _set_up(self) -> str:
        if self._tester:
            return f"tester {self._tester}"
        lengths = (self._cords.launch, self._cords.receive)
        if lengths == (None, None):
            return "cords from the trace"
        return "cords " + " + ".join("?" if mm is None else f"{thousandths(mm):.0f}" for mm in lengths) + " m"

    def _latest(self, item: str) -> Attempt | None:
        return self.progress[self.step.id].cells[item].latest

    def _say_of(self, item: str) -> Content:
        progress, name = self.progress, toned(self.plan.item_name(item), bold=True)
        here, latest = progress[self.step.id].cells[item], self._latest(item)
        if self._capture and self._capture.waiting:
            fibre, nm = self._capture.waiting[0]
            words = f"Measuring fibre {fibre}…" if self.measuring else f"Connect fibre {fibre}, then press y"
            return joined(name, toned(words, "live", bold=True), toned(f"{nm} nm", "muted"))
        if latest is None or here.state in (State.STALE, State.CONFLICT):
            why = next(iter((*here.why, *progress.obstacles(self.step.id, item))), "Not tested yet")
            return joined(
                name,
                toned(state_words(here.state), tone_of(here.state)) if here.why else "",
                toned(why, "muted"),
            )
        changes = (
            since_baseline(progress, self.step, item, fibres_in(progress, latest)) if latest.passed else {}
        )
        rise = max((change.rise for change in changes.values()), default=None)
        since = "" if rise is None else f"{thousandths(rise):+} on baseline"
        return joined(name, verdict_of(latest), gist(latest), toned(since, "muted"), by=" ")

    def keys(self) -> Iterable[KeyBinding]:
        if self._capture:
            if not self.measuring:
                yield KeyBinding(
                    "y", "Capture" if self._capture.waiting else "Record", self._shoot, confirms=True
                )
            yield KeyBinding("x", "Stop", self._end_capture, confirms=True)
            return
        if item := self.item():
            yield from self._continuity_keys() if self._tester else self._otdr_keys(item)
        if self._strays or any(cell.state in TROUBLE for cell in self.progress[self.step.id].cells.values()):
            yield KeyBinding("e", "Exceptions", self._show_exceptions)
        if item and (latest := self._latest(item)) and "shots" in latest.readings:
            yield KeyBinding(
                "enter",
                "Losses" if "links" in latest.readings else "Trace",
                lambda: self.app.show(TracePage(self.progress, self.step, latest)),
            )
        if is_baseline(self.step):
            yield KeyBinding("c", "OTDR" if self._tester else "Continuity", self._switch_tester)
        if not self._tester:
            yield KeyBinding("k", "Cords", self._set_cords)
        yield from (KeyBinding(key.key, "", key.handler) for key in self._rows.keys())

    def _otdr_keys(self, item: str) -> Iterator[KeyBinding]:
        if self._has_otdr:
            yield KeyBinding("y", "Capture", self._shoot, confirms=True)
        yield KeyBinding("i", "Import", self._import)
        if self.project.practice:
            yield KeyBinding("p", "Test all", self._test_all, confirms=True)
        yield KeyBinding("t", "Type", partial(self._type, item))

    def _continuity_keys(self) -> Iterator[KeyBinding]:
        yield KeyBinding("y", "Light on every fibre", partial(self._continuity, []), confirms=True)
        yield KeyBinding("d", "Dark fibres", self._dark)

    def scanned(self, code: str) -> bool:
        found = [item for item in self.plan.items_called(code) if item in self.plan.trunks]
        if len(found) != 1:
            return False
        if self._capture and self._capture.item != found[0]:
            name, other = self.plan.item_name(self._capture.item), self.plan.item_name(found[0])
            self.app.bell()
            self.app.say(f"That is {other}. Finish {name} first, or press x to stop.", "warn")
            return True
        self._rows.select(found[0])
        # A scan may stand for a first check, but never overrules a dark fibre.
        if self._tester and self._latest(found[0]) is None:
            self._continuity([])
        return True

    def _move_on(self) -> None:
        self.update()
        self._grid.point_at_open()

    async def _shoot(self) -> None:
        item = self.item()
        assert item
        if self._claim is None:
            self._claim = self.project.instruments.claim(
                InstrumentType.OTDR, f"the fibres of {self.plan.name}"
            )
        if self._capture is None:
            self._capture = TrunkCapture.begin(
                self.project, self.rack, self.step.id, item, self._claim.identity.serial
            )
        capture, stopped = self._capture, Event()
        if capture.waiting:
            self.measuring = stopped
            self.app.changed()
            try:
                await in_thread(partial(capture.shoot, self._claim, self._cords, stopped))
            except FieldkitError:
                if not stopped.is_set():
                    raise
            finally:
                self.measuring = None if self.measuring is stopped else self.measuring
        if not capture.waiting and not stopped.is_set():
            self._end_capture()

    def _close_capture(self) -> Attempt:
        assert self._capture
        self.stop()
        attempt, self._capture = self._capture.finish(), None
        return attempt

    def _end_capture(self) -> None:
        attempt = self._close_capture()
        self.app.say(joined(verdict_of(attempt), self.plan.item_name(attempt.item), gist(attempt), by=" "))
        self._move_on()

    async def _import(self) -> None:
        self._show(await import_files(self.app, self.rack, self.step.id, self.item(), self._cords))

    async def _test_all(self) -> None:
        cells, item = self.progress[self.step.id].cells, self.item()
        items = [one for one in self.plan.trunks if cells[one].state is not State.PASSED] or [item or ""]
        test = partial(practice.record_synthetic, self.project, self.rack, self.step.id, items, dirt=True)
        self._show(await self.app.work("Testing every fibre", lambda report: test(report=report)))

    def _show(self, imported: Imported) -> None:
        self._strays = imported.strays
        passed = sum(attempt.passed for attempt in imported.recorded)
        words = f"Recorded {counted(len(imported.recorded), 'trunk')}: {passed} passed."
        words += f" {len(imported.unchanged)} had not changed." if imported.unchanged else ""
        self.app.say(words, "pass" if passed == len(imported.recorded) and not self._strays else "warn")
        if not self.is_attached:  # the step passed, and the next one is on show
            return
        self.update()
        self._grid.point_at_worst()
        if self._strays or passed < len(imported.recorded):
            self._show_exceptions()

    def _show_exceptions(self) -> None:
        found = outstanding(self.progress, self.step.id, self._strays)
        self.app.show(ExceptionsPage(self.plan, found, self._rows.select))

    async def _type(self, item: str) -> None:
        await asking.type_losses(self.app, self.rack, self.step, item)
        self._move_on()

    async def _set_cords(self) -> None:
        self._cords = await asking.ask_cords(self.app, self._cords)
        set_preference(self.project, _CORDS, [self._cords.launch, self._cords.receive])

    async def _switch_tester(self) -> None:
        self._tester = "" if self._tester else await asking.pick_instrument(self.app, "continuity")
        if self._tester:
            self.app.say("Test a trunk. If light passes every fibre, scan its label or press y.")

    def _continuity(self, dark: list[int]) -> None:
        record_continuity(self.project, self.rack, self.step.id, self._rows.current, dark, self._tester)
        self._move_on()

    async def _dark(self) -> None:
        title = f"Fibres of {self.plan.item_name(self._rows.current)} that pass no light"
        ask = Ask("dark", "Fibres", hint="such as 3 7", check=dark_in)
        await self.app.form(
            title, [ask], verb="Record", submit=lambda got: self._continuity(dark_in(got["dark"]))
        )


PANEL: type[Panel] = FibrePanel
