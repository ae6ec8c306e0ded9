"""The sign-off's asset list, after the front elevation."""

from collections.abc import Sequence

from fieldkit.common.text import counted
from fieldkit.rules.model.own_fields import field_called
from fieldkit.rules.signoff.assets import LOGS, BuiltDevice, asset_list
from fieldkit.writers.pdf.canvas import INK, MUTED, WARN, Cell, PdfColumn, PdfDocument, Span
from fieldkit.writers.pdf.fonts import Face
from fieldkit.writers.signoff.data import SignoffData
from fieldkit.writers.signoff.elevation import front_elevation
from fieldkit.writers.signoff.text import listed

_SHARES = {"Unit": 6, "Device": 22, "Model": 26, "Serial": 24, "Serial from": 16, "Firmware": 10}


def elevation_and_assets(pdf: PdfDocument, data: SignoffData) -> None:
    if not (devices := asset_list(data.progress)):
        return
    front_elevation(pdf, data.progress.plan, devices)
    # Nodes mostly share their firmware, and numbering each set shows the odd one out.
    sets: dict[tuple[str, str], list[BuiltDevice]] = {}
    for one in devices:
        if one.versions:
            sets.setdefault((one.firmware, one.versions_from), []).append(one)
    numbers = {key: f"Set {number}" for number, key in enumerate(sets, 1)}
    pdf.heading(
        "Asset list",
        "From the plan, the ends of its cables, the parts replaced, and the nodes' logs that passed. "
        "A dash marks what none of those gives.",
    )
    pdf.table(
        [PdfColumn(*pair) for pair in _SHARES.items()],
        (_row(one, numbers.get((one.firmware, one.versions_from), "")) for one in devices),
        7,
    )
    pdf.y += 4
    pdf.table(
        (PdfColumn("Firmware", 10), PdfColumn("Versions", 68), PdfColumn("On", 26)),
        (
            (
                Span(numbers[key], INK, Face.BOLD),
                [key[0], Span("" if key[1] == LOGS else f"From {key[1]}.", WARN)],
                listed(one.name for one in nodes) if len(nodes) < 4 else counted(len(nodes), "node"),
            )
            for key, nodes in sets.items()
        ),
        7,
    )


def _row(one: BuiltDevice, firmware: str) -> Sequence[Cell]:
    none, tag = Span("–", MUTED), field_called(one.fields, "Asset tag")
    return (
        one.unit or none,
        [Span(one.name, INK, Face.BOLD), Span("replaced" * one.replaced, WARN)],
        one.model or none,
        [
            Span(one.serial, INK, Face.MONO) if one.serial else none,
            Span(one.other_serial and f"The plan has {one.other_serial}", WARN),
            Span(tag and f"Asset tag {tag}", MUTED),
        ],
        Span(one.serial_from, MUTED),
        firmware or none,
    )
