"""The acceptance check of this laptop's instruments, scanner and printer. It needs no project."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from threading import Event
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content

from fieldkit.common.errors import NotSaved
from fieldkit.common.reporter import Reporter
from fieldkit.tui.dialogs.base import Dialog
from fieldkit.tui.kit import Ask, Cancelled, Column, KeyBinding, Label, MenuItem, Page, Rows, Shell
from fieldkit.tui.text import Text, joined, tone_of, toned

if TYPE_CHECKING:
    from fieldkit.actions.acceptance.report import DeviceCheck
    from fieldkit.actions.instruments.manager import InstrumentManager, Setup

_SCANNER, _PRINTER = "scanner", "printer"
_ABOUT = {
    _SCANNER: "Scan a code on this screen. It shows a wrong keyboard layout, a prefix and lost characters.",
    _PRINTER: "Print one label, look at it and scan it. Check the scanner first.",
}
_LANGUAGES = {"PDF": None, "ZPL 203": 203, "ZPL 300": 300}


class _Stop(Event):
    """Set once Esc is pressed on the progress bar, so that an OTDR's laser is stopped."""

    def __init__(self, report: Reporter) -> None:
        super().__init__()
        self._report = report

    def is_set(self) -> bool:
        try:
            self._report(0, 0)
        except Cancelled:
            return True
        return False


class ScanTest(Dialog[str]):
    """Waits for one scan, and gives it just as it came."""

    DEFAULT_CSS = """
    ScanTest #both { height: auto; }
    ScanTest #qr { width: auto; margin-right: 2; text-wrap: nowrap; color: #000000; background: #ffffff; }
    ScanTest #words { width: 1fr; }
    """
    tests_scanner = True

    def __init__(self, title: str, text: str, qr: list[str]) -> None:
        super().__init__(title, text)
        self._qr = qr

    def body(self) -> ComposeResult:
        words = Label(
            joined(self.text, toned("Waiting for a scan…", "live", bold=True), by="\n\n"), id="words"
        )
        qr = [Label(Content("\n".join(self._qr)), id="qr")] if self._qr else []
        yield Horizontal(*qr, words, id="both")

    def scanned(self, code: str) -> bool:
        self.give(code)
        return True

    def keys(self) -> Iterator[KeyBinding]:
        yield KeyBinding("n", "Nothing arrives", partial(self.give, ""), confirms=True)


class AcceptancePage(Page):
    """Lists the devices, and checks the one under the cursor."""

    heading = "Acceptance check"
    help = (
        "Do this once for each device before you rely on it. fieldkit reads the instrument, you read its "
        "display, and the two must agree. The report holds every byte, and no name, address or key: "
        "send it to fieldkit's maintainer, whether it passes or not."
    )
    DEFAULT_CSS = "AcceptancePage #about { height: 7; border-top: solid $line; }"

    def __init__(self, app: Shell) -> None:
        from fieldkit.actions.acceptance import instrument, report

        super().__init__()
        self._opened = ExitStack()
        self._manager: InstrumentManager = (
            app.project.instruments
            if app.is_open
            else self._opened.enter_context(instrument.without_project(app.folder))
        )
        self._setups: dict[str, Setup] = {setup.name: setup for setup in self._manager.setups()}
        self._checks: dict[str, DeviceCheck] = {}
        self._file = app.folder / "acceptance" / report.file_name()
        self._rows = Rows([Column("Device", 14), Column("Model"), Column("Result", 12)])
        self._about = Label(id="about")

    @property
    def _devices(self) -> list[str]:
        return [*self._setups, _SCANNER, _PRINTER]

    def body(self) -> ComposeResult:
        self.status.display = self.app.is_open
        yield self._rows
        yield self._about

    def on_unmount(self) -> None:
        self._opened.close()

    def keys(self) -> Iterator[KeyBinding]:
        yield KeyBinding("enter", "Check", self._check)
        yield KeyBinding("a", "Another instrument", self._add)
        if self._checks:
            yield KeyBinding("s", "Save the report", self._save)
        yield from self._rows.keys()

    def update(self) -> None:
        from fieldkit.actions.acceptance.instrument import PREPARE

        self._rows.show((name, self._cells(name)) for name in self._devices)
        name = self._rows.current
        if check := self._checks.get(name):
            self._about.show(" ".join(check.reasons))
        else:
            self._about.show(_ABOUT.get(name) or PREPARE[self._setups[name].sort], "muted")

    def _cells(self, name: str) -> list[Text]:
        check, setup = self._checks.get(name), self._setups.get(name)
        result = toned(check.verdict.upper(), tone_of(check.verdict), bold=True) if check else None
        return [name, setup.title if setup else "", result or toned("not checked", "muted")]

    async def _check(self) -> None:
        name = self._rows.current
        if name in self._setups:
            await self._instrument(self._setups[name])
        else:
            await (self._scanner() if name == _SCANNER else self._printer())
        left = [one for one in self._devices if one not in self._checks]
        if left and self._checks[name].verdict == "pass":
            self._rows.select(left[0])

    def _keep(self, check: "DeviceCheck") -> None:
        from fieldkit.actions.acceptance import report

        self._checks[check.name] = check
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise NotSaved(f"Cannot make {self._file.parent}: {error.strerror}. Press s to save.") from error
        report.write_report(self._file, report.report_of(list(self._checks.values()), self._devices))
        self.app.say(f"{check.name}: {check.verdict.upper()}", tone_of(check.verdict))

    async def _instrument(self, setup: "Setup") -> None:
        from fieldkit.actions.acceptance import comparing, instrument

        def read(report: Reporter) -> "DeviceCheck":
            taken = instrument.take_readings(self._manager, setup, _Stop(report))
            report(0, 0)  # a measurement that was stopped is no result
            return taken

        app, sort = self.app, setup.sort
        await app.confirm(setup.title, instrument.PREPARE[sort], "Read it")
        with instrument.practising(self._manager, setup) as shown:
            check = await app.work("Reading", read)
        self._keep(comparing.compared(check, ""))  # the bytes are kept even if the person backs out
        if check.fault:
            return
        app.say("")
        # fieldkit's own value is not shown, so that it cannot be copied.
        await app.form(
            "What does its display show?",
            [Ask("display", "Display", hint=f"Such as {comparing.EXAMPLES[sort]}")],
            instrument.where_to_read(check, shown),
            "Compare",
            confirms=False,
            submit=lambda answers: self._keep(comparing.compared(check, answers["display"])),
        )

    async def _scanner(self) -> None:
        from fieldkit.actions.acceptance import scanner

        text = "Scan this code. If the scanner cannot read a screen, scan the printer's test label."
        self._keep(scanner.check_scanner(await self.app.ask(ScanTest("Scanner", text, scanner.qr_rows()))))

    async def _printer(self) -> None:
        from fieldkit.actions.acceptance import printer
        from fieldkit.writers.labels import zebra
        from fieldkit.writers.labels.stock import built_in

        app, dpi = self.app, None
        ask = Ask("name", "Printer", hint="A queue's name, or a Zebra's HOST:9100", check=zebra.address)
        name = (await app.form("Which printer?", [ask], verb="Next", confirms=False))["name"]
        if not zebra.address(name):
            dpi = _LANGUAGES[await app.pick("What does it take?", [(one, one, "") for one in _LANGUAGES])]
        stocks = [(key, key, one.title) for key, one in built_in().items() if one.qr]
        usual = printer.ROLL if dpi or zebra.address(name) else printer.SHEET
        stock = await app.pick("Which stock is loaded?", stocks, current=usual)
        check = await app.work("Printing", lambda _: printer.print_test(name, stock, dpi))
        self._keep(printer.judge_label(check, "", ""))
        if check.fault:
            return
        app.say("")
        scan = await app.ask(ScanTest("Printer", "Scan the label that came out.", []))
        whole = Ask("whole", "Whole", choices=("yes", "no"))
        answers = await app.form("Look at the label", [whole], printer.QUESTION, "Done")
        self._keep(printer.judge_label(check, scan, answers["whole"]))

    async def _add(self) -> None:
        from fieldkit.actions.acceptance.instrument import on_port
        from fieldkit.tui.screens.instrument_setup import pick_driver, pick_port

        driver, options = await pick_driver(self.app)
        setup = on_port(driver, await pick_port(self.app), options)
        if setup.name in self._checks:
            setup = replace(setup, name=f"{setup.name} {len(self._devices)}")
        self._setups[setup.name] = setup
        self.update()
        self._rows.select(setup.name)

    async def _save(self) -> None:
        from fieldkit.actions.acceptance import report

        out = await self.app.pick_path("Save the report", (".json",), save_as=self._file.name)
        report.write_report(out, report.report_of(list(self._checks.values()), self._devices))
        self.app.say(f"Wrote {out}. Send it to fieldkit's maintainer.", "pass")


async def open_acceptance(app: Shell) -> None:
    app.show(AcceptancePage(app))


MENU = [
    MenuItem(
        "Acceptance check", open_acceptance, "Instruments", "First use of an instrument, scanner or printer"
    )
]
