"""The sign-off's table of what each tray's BMC said at power-up."""

from collections.abc import Sequence

from fieldkit.rules.extras.redfish import standing
from fieldkit.rules.extras.redfish.baseline import compared
from fieldkit.rules.extras.redfish.elevation import ElevationRow, elevation
from fieldkit.rules.extras.redfish.evidence import KEY, trays_in
from fieldkit.writers.pdf.canvas import GOOD, INK, MUTED, WARN, Cell, PdfColumn, PdfDocument, Span
from fieldkit.writers.pdf.fonts import Face
from fieldkit.writers.signoff.data import SignoffData

_SHARES = {"U": 5, "Device": 15, "Detectors": 12, "Power": 8, "On a leak": 11, "Serial": 29, "Slot": 12}


def draw(pdf: PdfDocument, data: SignoffData) -> None:
    if (attempt := standing(data.progress)) is None:
        return
    history, trays = data.progress.history, trays_in(attempt.readings[KEY])
    pdf.heading(
        "Trays at power-up",
        f"Read over Redfish by {attempt.people}, {data.local(attempt.record.when)}. "
        "Each detector was judged by itself, and the BMCs' replies are in the record. "
        "Dry trays are not a dry rack.",
    )
    before = compared(history, trays)
    columns = [*(PdfColumn(*pair) for pair in _SHARES.items()), PdfColumn("Certificate", 20)]
    pdf.table(columns, (_row(row, row.key in before) for row in elevation(history, trays)))


def _row(row: ElevationRow, as_before: bool) -> Sequence[Cell]:
    device, tray = row.device, row.tray
    assert tray  # or the pass would not hold
    checks = [*(["planned"] if device.serial and tray.serials else []), *(["before"] if as_before else [])]
    serial = (
        f"{tray.serial}, as {' and '.join(checks)}" if checks else f"{tray.serial or 'None'}, not checked"
    )
    policy = {
        True: Span("Cuts power"),
        False: Span("STAYS ON", WARN, Face.BOLD),
        None: Span("Not told", MUTED),
    }
    pin = Span(tray.capture.certificate[:16], MUTED, Face.MONO) if tray.capture.certificate else None
    changed = Span("Changed, and trusted" if tray.capture.replaces else "", WARN, Face.BOLD)
    return (
        Span(device.unit, MUTED),
        Span(device.name, INK, Face.BOLD),
        Span(f"{tray.dry} of {device.detectors} dry", GOOD, Face.BOLD)
        if tray.detectors
        else Span("None", MUTED),
        tray.power,
        policy[tray.cuts_power] if tray.detectors else "",
        Span(serial, INK if checks else MUTED),
        tray.slot and (f"{tray.slot}, as planned" if device.bmc_slot == tray.slot else tray.slot),
        [pin, changed] if pin else Span("None: http", MUTED),
    )
