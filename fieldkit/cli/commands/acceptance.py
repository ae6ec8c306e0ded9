import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fieldkit.actions.acceptance import comparing, instrument, report, scanner
from fieldkit.actions.acceptance import printer as printing
from fieldkit.actions.acceptance.printer import LABEL, PRINTER, WHOLE
from fieldkit.actions.acceptance.replay import replay as replay_check
from fieldkit.actions.acceptance.report import DeviceCheck
from fieldkit.actions.acceptance.scanner import SCANNER
from fieldkit.actions.instruments.manager import InstrumentManager, Setup
from fieldkit.actions.instruments.setup import Probe, gathered
from fieldkit.actions.project import saving
from fieldkit.actions.project.paths import holds_project
from fieldkit.cli import access, console, streams
from fieldkit.cli.flags import Force
from fieldkit.common.errors import BadInput
from fieldkit.common.user_input import only as only_known


def command(
    *answers: str,
    out: Path | None = None,
    only: tuple[str, ...] = (),
    printer: str = "",
    stock: str = "",
    dpi: int | None = None,
    driver: str = "",
    port: str = "",
    setting: Annotated[tuple[str, ...], Parameter(name="--set")] = (),
    settings: Path | None = None,
    replay: Path | None = None,
    force: Force = False,
) -> int:
    """Check instruments, the scanner and the printer against what you see. It needs no project.

    In a terminal it asks as it goes. With answers it asks nothing, and checks just those devices.

    Parameters
    ----------
    answers
        NAME=DISPLAY for an instrument, such as gauge-1="2.015 bar". scanner=SCAN of the test code.
        For the printer, label=SCAN of its test label and whole=yes or no.
    out
        The report, to send to a maintainer. acceptance-DATE-TIME.json by default.
    only
        Check this instrument, or the scanner. It can be repeated.
    printer
        Print a test label on this queue, or on a Zebra's HOST:9100.
    stock
        What the printer holds: a name from `labels --stocks`.
    dpi
        203 or 300, for a queue that takes ZPL.
    driver
        With --port: check an instrument that is not set up. Its NAME is its type, such as gauge.
    port
        Where that instrument is.
    setting
        NAME=VALUE for that driver. It can be repeated.
    settings
        A TOML file of settings for that driver.
    replay
        Check no device, and run today's drivers against the bytes in this report.
    """
    if replay:
        if answers or out or only or printer or driver or port:
            raise BadInput("--replay checks no device and writes nothing. Give it alone.")
        return _replay(replay)
    if bool(driver) != bool(port) or ((setting or settings) and not driver):
        raise BadInput("For an instrument that is not set up, give both --driver and --port.")
    given, out = console.pairs(answers), out or Path(report.file_name())
    if not printer and (given.keys() & {LABEL, WHOLE} or PRINTER in only or stock or dpi):
        raise BadInput("Name the printer: --printer QUEUE, or --printer HOST:9100.")
    saving.check(out, force=force)
    with _instruments() as manager:
        extra = (
            [instrument.on_port(driver, port, gathered(settings, console.pairs(setting)))] if driver else []
        )
        setups = {setup.name: setup for setup in (*manager.setups(), *extra)}
        devices = [*setups, PRINTER, SCANNER]
        only_known(given, [*setups, SCANNER, LABEL, WHOLE], "This laptop's check")
        if unknown := [name for name in only if name not in devices]:
            raise BadInput(f"There is no {unknown[0]} to check. There is: {', '.join(devices)}.")
        printing.whole_in(given.get(WHOLE, ""))
        for name, setup in setups.items():
            if given.get(name):
                comparing.shown_values(Probe(setup.driver, "", setup.options).driver, given[name])
        person = _Person(given, asks=not given and streams.is_terminal(sys.stdin))
        named = {*given, *only, *(setup.name for setup in extra)}
        if not named and (person.asks or not printer):
            # Nobody may be there to cap the fibre, so a script fires a laser only by naming it.
            named = {name for name, setup in setups.items() if person.asks or setup.sort != "otdr"}
            named |= {SCANNER} if person.asks else set()
        checks: list[DeviceCheck] = []

        def keep(check: DeviceCheck | None) -> None:
            checks.extend([check] if check else [])
            report.write_report(out, report.report_of(checks, devices))
            if check and person.asks:
                console.tell("\n".join((check.verdict.upper(), *check.reasons)))

        keep(None)  # so that a report that cannot be saved stops the check before it begins
        for name, setup in setups.items():
            if name in named:
                keep(person.instrument(manager, setup))
        if SCANNER in named:
            keep(person.scanner())
        if printer:
            keep(person.label(printing.print_test(printer, stock, dpi)))
    made = report.report_of(checks, devices)
    console.emit(
        made.model_dump(mode="json", exclude={"checks": {"__all__": {"bytes", "stale"}}}) | {"file": out},
        *_rows(checks, [check.reasons for check in checks]),
        *([f"Not checked: {', '.join(made.not_checked)}."] if made.not_checked else []),
        " ".join(filter(None, (f"{made.verdict.upper()}.", made.note, f"The report is {out}."))),
    )
    return console.EXIT[made.verdict]


@contextmanager
def _instruments() -> Iterator[InstrumentManager]:
    if holds_project(console.options.folder):
        with access.opened() as project:
            yield project.instruments
    else:
        with instrument.without_project(console.options.folder) as manager:
            yield manager


class _Person:
    """Answers from the arguments, or else from the terminal."""

    def __init__(self, given: Mapping[str, str], *, asks: bool) -> None:
        self._given, self.asks = given, asks

    def _answer(self, name: str, question: str) -> str:
        if not self.asks:
            return self._given.get(name, "")
        console.tell(question)
        return sys.stdin.readline().strip()

    def instrument(self, manager: InstrumentManager, setup: Setup) -> DeviceCheck | None:
        prepare = f"\n{setup.name}: {setup.title}\n{instrument.PREPARE[setup.sort]}\nRead it now? y or n"
        if self.asks and not self._answer("", prepare).lower().startswith("y"):
            return None
        with instrument.practising(manager, setup) as shown:
            check = instrument.take_readings(manager, setup)
        question = f"{instrument.where_to_read(check, shown)}\nWrite it like {comparing.EXAMPLES[setup.sort]}"
        while True:
            display = "" if check.fault and self.asks else self._answer(setup.name, question)
            try:
                return comparing.compared(check, display)
            except BadInput as error:
                if not self.asks:
                    raise
                console.tell(str(error))

    def scanner(self) -> DeviceCheck | None:
        if self.asks and streams.is_terminal(sys.stderr):
            from rich.console import Console

            rows = "\n".join(scanner.qr_rows())
            Console(stderr=True).print(f"\n{rows}", style="#000000 on #ffffff", highlight=False)
        typed = self._answer(SCANNER, "scanner: scan that code, or press Enter to leave it out.")
        return scanner.check_scanner(typed) if typed or not self.asks else None

    def label(self, check: DeviceCheck) -> DeviceCheck:
        if check.fault:
            return printing.judge_label(check, "", "")
        scan = self._answer(LABEL, "\nprinter: scan the label that came out, or press Enter if you cannot.")
        while True:
            try:
                return printing.judge_label(check, scan, self._answer(WHOLE, f"{printing.QUESTION} y or n"))
            except BadInput as error:  # a script's answer was checked at the start
                console.tell(str(error))


def _rows(checks: Sequence[DeviceCheck], reasons: Sequence[Sequence[str]]) -> list[str]:
    return console.table(
        (check.verdict.upper(), check.name, " ".join(why)) for check, why in zip(checks, reasons, strict=True)
    )


def _replay(path: Path) -> int:
    then = report.read_report(path)
    if not then.checks:
        raise BadInput(f"{path.name} holds no check, so there is nothing to replay. Ask for a whole report.")
    found = [replay_check(check) for check in then.checks]
    ok = not any(one.problems for one in found)
    listed = [
        one.check.model_dump(mode="json", include={"name", "verdict", "reasons", "readings"})
        | {"problems": one.problems}
        for one in found
    ]
    console.emit(
        {"ok": ok, "simulated": then.simulated, "checks": listed},
        *_rows([one.check for one in found], [one.problems or one.check.reasons for one in found]),
        f"{'It replays as it should.' if ok else 'It needs a maintainer.'} {then.note}".strip(),
    )
    return 0 if ok else 1
