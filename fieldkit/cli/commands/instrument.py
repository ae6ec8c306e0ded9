from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter, validators

from fieldkit.actions.instruments import register, register_text
from fieldkit.actions.instruments import setup as instruments
from fieldkit.actions.instruments.manager import Setup
from fieldkit.actions.instruments.register import Retest
from fieldkit.actions.instruments.setup import Probe
from fieldkit.actions.workstation import Workstation
from fieldkit.cli import access, console
from fieldkit.common.dates import parse_day
from fieldkit.common.errors import InstrumentFault
from fieldkit.common.text import some
from fieldkit.rules.engine.calibration import Instrument

command = App(help="Ports, set-up, the register of calibrations, and recalls.")


@command.command
def ports() -> None:
    """List this laptop's serial ports."""
    found = instruments.ports()
    rows = [(port.device, port.usb_id, port.usb_serial, port.description) for port in found]
    console.emit(
        {"ports": [asdict(port) for port in found]},
        *_table(
            ("PORT", "USB ID", "USB SERIAL", "DESCRIPTION"), rows, "No serial port. Plug an instrument in."
        ),
    )


@command.command
def drivers() -> None:
    """List the drivers and their settings."""
    found = [
        {
            "name": info.name,
            "model": info.model,
            "sort": info.sort,
            "line": info.framing,
            "settings": info.options,
            "verified_on_hardware": info.tried_on_hardware,
        }
        for info in instruments.known_drivers()
    ]
    rows = [
        (
            each["name"],
            each["sort"] or "any",
            each["model"],
            each["line"],
            "yes" if each["verified_on_hardware"] else "no",
        )
        for each in found
    ]
    console.emit(
        {"drivers": found}, *console.table([("DRIVER", "SORT", "MODEL", "LINE", "HARDWARE-TESTED"), *rows])
    )


@command.command
def raw(
    port: str,
    /,
    *options: str,
    driver: str | None = None,
    settings: Path | None = None,
    seconds: Annotated[float, Parameter(validator=validators.Number(gt=0, lte=600))] = 3,
) -> None:
    """Show the bytes on a port: > sent, < received.

    Parameters
    ----------
    port
        The port.
    options
        NAME=VALUE, as for `fieldkit read`. With no driver: baud.
    driver
        Take one reading with this driver. Without it nothing is sent.
    settings
        A TOML file of settings.
    seconds
        How long to listen, with no driver.
    """
    given, fault = instruments.gathered(settings, console.pairs(options)), None
    if driver is None:
        traffic = instruments.listen(port, given, seconds)
    else:
        probe = Probe(driver, port, given)
        try:
            probe.run(must_identify=False)
        except InstrumentFault as error:
            fault = error
        traffic = list(probe.traffic)
    chunks = [{"sent": sent, "hex": content.hex(" ")} for sent, content in instruments.joined(traffic)]
    lines = list(instruments.dump(traffic)) or ([] if fault else ["Nothing came. To ask it, add --driver."])
    console.emit({"bytes": chunks, "fault": fault and str(fault)}, *lines)
    if fault:
        raise fault


@command.command
def setup(
    driver: str, port: str, /, *options: str, settings: Path | None = None, serial: str = "", model: str = ""
) -> None:
    """Take a trial reading, and remember the instrument on this laptop.

    Parameters
    ----------
    driver
        `fieldkit instrument drivers` lists them.
    port
        Where it is plugged in now. It is found again on any other USB port.
    options
        NAME=VALUE, as for `fieldkit read`.
    settings
        A TOML file of settings. The text driver needs one.
    serial
        The number on its plate, for an instrument that does not tell it.
    model
        Its name, if not the driver's.
    """
    with access.opened() as project:
        probe = Probe(driver, port, instruments.gathered(settings, console.pairs(options))).run()
        made = instruments.set_up(project.instruments, probe, serial, model)
        reads = f" It reads {instruments.in_words(probe.reading)}." if probe.reading else ""
        found = register_text.standing(project, made.sort, made.serial)
        console.emit(_setup(project, made), f"{made.title} is set up as {made.name}.{reads}", found.text)


@command.command
def forget(name: str, /) -> None:
    """Drop a set-up, by its name or serial number. The register keeps the instrument."""
    with access.opened() as project:
        gone = project.instruments.forget(name)
        console.emit(_setup(project, gone), f"{gone.title} is no longer set up on this laptop.")


@command.command(name="list")
def list_() -> None:
    """List this laptop's set-ups and the project's register."""
    with access.opened() as project:
        setups = [_setup(project, each) for each in project.instruments.setups()]
        entries = [_entry(project, each) for each in project.state.register.instruments.values()]
        lots = register_text.recalled_lots(project)
    lines = []
    for rows, keys, empty in (
        (
            setups,
            ("name", "model", "serial", "driver", "port", "state"),
            "No instrument is set up on this laptop.",
        ),
        (entries, ("sort", "serial", "model", "calibrated", "due", "state"), "The register is empty."),
    ):
        lines += [
            *_table([key.upper() for key in keys], [[row[key] for key in keys] for row in rows], empty),
            "",
        ]
    console.emit(
        {
            "setups": setups,
            "register": entries,
            "recalled_lots": [{"lot": lot, "reason": reason} for lot, reason in lots.items()],
        },
        *lines[:-1],
        *(f"Lot {lot} is recalled: {reason}." for lot, reason in lots.items()),
    )


@command.command(name="register")
def register_(
    sort: str,
    serial: str,
    /,
    *,
    model: str,
    calibrated: str,
    due: str = "",
    accuracy: str = "",
    by: str | None = None,
) -> None:
    """Enter an instrument, or its new calibration.

    Parameters
    ----------
    sort
        gauge, level, thermometer, otdr, meter (a fibre loss tester), wrench or continuity.
    serial
        Its serial number.
    model
        Its make and model.
    calibrated
        The date on its certificate.
    due
        When it is next due. A year later by default.
    accuracy
        In bar, degrees, K, dB or %. A level needs it.
    by
        The person who enters it.
    """
    with access.opened(by) as project:
        typed = sort, serial, model, accuracy, calibrated, due
        made = access.supervised(
            project, lambda key: register_text.enter_typed(project, *typed, supervisor=key)
        )
        entry, warnings = _entry(project, made), list(filter(None, [register_text.warning(project, made)]))
        said = f"The {made.sort} {made.serial} is in the register. {entry['note']}"
        console.emit(entry | {"warnings": warnings}, said, *warnings)


@command.command
def waive(sort: str, serial: str, /, *, until: str, reason: str) -> None:
    """Let an overdue instrument be used up to and on a date. A supervisor signs."""
    last = parse_day(until)
    with access.opened() as project:
        access.supervised(
            project,
            lambda key: register.waive_calibration(project, sort, serial, last, reason, supervisor=key),
        )
        entry = _entry(project, register.registered(project, sort, serial))
        console.emit(entry, f"Waived until {last}." if entry["state"] != "waived" else entry["note"])


@command.command
def recall(sort: str, serial: str, /, *, reason: str) -> None:
    """Recall an instrument, or a lot of seals (sort `lot`), and list the retests. A supervisor signs."""
    sort = sort.strip().lower()
    with access.opened() as project:
        found = access.supervised(
            project, lambda key: register.recall(project, sort, serial, reason, supervisor=key)
        )
        _show_retests(found, f"The {sort} {serial} is recalled.")


@command.command
def retests(sort: str, serial: str, /) -> None:
    """List the least work that still settles a recall."""
    with access.opened() as project:
        _show_retests(register_text.retests_after(project, sort.strip().lower(), serial))


def _show_retests(found: list[Retest], *lines: str) -> None:
    rows = [(each.rack_name, each.step, each.title, ", ".join(each.items)) for each in found]
    listed = [
        {
            "rack": each.rack_name,
            "step": each.step,
            "title": each.title,
            "items": each.items,
            "direct": each.direct,
        }
        for each in found
    ]
    table = _table(("RACK", "STEP", "RETEST", "ITEMS"), rows, "Nothing to retest: no result rests on it.")
    console.emit({"retests": listed}, *lines, *table)


@command.command
def confirm_date() -> None:
    """Say that this laptop's date is right, though a wrong clock left later records. A supervisor signs."""
    with access.opened() as project:
        days = access.supervised(project, lambda key: register.confirm_date(project, supervisor=key))
        today, wrong = str(project.clock.now().date()), [str(day) for day in days]
        said = f"The records of {some(wrong, 3)} came from a wrong clock." if wrong else "No record is later."
        console.emit({"today": today, "wrong": wrong}, f"Today is {today}. {said}")


def _table(head: Sequence[str], rows: Sequence[Sequence[object]], empty: str) -> list[str]:
    return console.table([head, *rows]) if rows else [empty]


def _setup(project: Workstation, setup: Setup) -> dict[str, Any]:
    names = ("name", "sort", "driver", "model", "serial", "port", "simulated")
    state = register_text.standing(project, setup.sort, setup.serial).state
    return {name: getattr(setup, name) for name in names} | {"settings": setup.options, "state": state}


def _entry(project: Workstation, instrument: Instrument) -> dict[str, Any]:
    names = ("sort", "serial", "model", "accuracy", "calibrated", "due")
    found = register_text.standing(project, instrument.sort, instrument.serial)
    return {name: getattr(instrument, name) for name in names} | {
        "state": found.state,
        "blocks": found.blocks,
        "note": found.text,
    }
