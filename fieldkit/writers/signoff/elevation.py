"""The sign-off's front elevation: each device drawn at its rack unit."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from itertools import groupby

from reportlab.lib.colors import HexColor, white

from fieldkit.common.text import counted, some
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.ports import NOUNS
from fieldkit.rules.signoff.assets import BuiltDevice, stated_units, top_unit
from fieldkit.writers.pdf.canvas import ACCENT, INK, MARGIN, MUTED, RULE, TINT, WARN, PdfDocument, Span, pale
from fieldkit.writers.pdf.fonts import Face

_SORTS = {
    "Node": ACCENT,
    "Switch": HexColor("#1b7478"),
    "Power": HexColor("#6b4f9e"),
    "Other": MUTED,
}
_RAIL, _WIDTH, _UNIT, _MOST_HEIGHT = 17, 190, 11.5, 570
_LONG_GAP = 6  # this many empty units are drawn as two


@dataclass(frozen=True)
class _Placed:
    device: BuiltDevice
    low: float
    high: float  # the bottom of the unit above it

    @property
    def units(self) -> range:
        return range(math.floor(self.low), math.ceil(self.high))


def front_elevation(pdf: PdfDocument, plan: RackPlan, devices: list[BuiltDevice]) -> None:
    placed = [
        _Placed(one, float(one.units[0]), float(sum(one.units)))
        for one in devices
        if one.units and one.face != "rear"
    ]
    drawn = {id(one.device) for one in placed}
    others = [one.name for one in devices if id(one) not in drawn]
    if not placed:
        pdf.heading("Front elevation", "The plan gives no device a unit at the front, so none is drawn.", 0)
        return
    taken = {unit for one in placed for unit in one.units}
    bays: list[list[int]] = []  # from the top: one unit each, or a long run of empty ones
    for used, group in groupby(
        range(max(stated_units(plan) or 0, top_unit(devices)), 0, -1), taken.__contains__
    ):
        run = list(group)
        bays += [run] if not used and len(run) >= _LONG_GAP else [[unit] for unit in run]
    rows = sum(min(len(bay), 2) for bay in bays)
    pitch = min(_UNIT, _MOST_HEIGHT / rows)
    # Drawn a little smaller, it may save a page. The heading and the key take up to 125 points.
    if (fitting := (pdf.bottom - pdf.y - 125) / rows) >= 8:
        pitch = min(pitch, fitting)
    about = "Units count from the bottom. A device is drawn one unit high unless the plan gives its height."
    if others:
        about += f" Not drawn, being at the rear or having no unit in the plan: {some(others, 6)}."
    pdf.heading("Front elevation", about, keep=rows * pitch + 52)
    left, top = MARGIN + _RAIL, pdf.y + 16
    pdf.box(MARGIN, pdf.y, _WIDTH + 2 * _RAIL, rows * pitch + 22, INK, 3)
    title = Span(
        " · ".join(filter(None, (plan.name, plan.place(new=True) or plan.place()))), white, Face.BOLD
    )
    pdf.text(left + _WIDTH / 2, pdf.y + 3, title, 7.5, room=_WIDTH, align=0.5)
    pdf.box(left, top, _WIDTH, rows * pitch, TINT)
    size, bottoms = min(6.5, pitch * 0.62), {}
    for bay in bays:
        for unit, y in {bay[0]: top, bay[-1]: top + pitch * (len(bay) > 1)}.items():
            for x in (left - _RAIL / 2, left + _WIDTH + _RAIL / 2):
                pdf.text(x, y + pitch / 2 - size * 0.62, Span(str(unit), RULE), size * 0.9, align=0.5)
        if len(bay) > 1:
            gap = Span(f"No device given for U{bay[-1]} to U{bay[0]}", MUTED)
            pdf.text(left + _WIDTH / 2, top + pitch - size * 0.65, gap, size, align=0.5)
        top += pitch * min(len(bay), 2)
        bottoms[bay[-1]] = top
        pdf.line(((left, top), (left + _WIDTH, top)))
    for one in placed:
        beside = [other for other in placed if other.low < one.high and one.low < other.high]
        bottom = bottoms[one.units[0]] - (one.low % 1) * pitch
        _device(pdf, one, beside, bottom, (one.high - one.low) * pitch, size)
    x, pdf.y = float(MARGIN), top + 12
    for sort in dict.fromkeys(sorted((_sort(one.device) for one in placed), key=list(_SORTS).index)):
        pdf.box(x, pdf.y + 1, 10, 7, _SORTS[sort], 1)
        x += 26 + pdf.text(x + 13, pdf.y, Span(sort, MUTED), 7)
    pdf.y += 12


def _device(
    pdf: PdfDocument, one: _Placed, beside: list[_Placed], bottom: float, height: float, size: float
) -> None:
    """Draw a device and its caption. Those that share a unit share its width."""
    device, at = one.device, next(at for at, other in enumerate(beside) if other is one)
    width, colour, size = _WIDTH / len(beside), _SORTS[_sort(device)], min(size, height * 0.75)
    x, line = MARGIN + _RAIL + at * width, bottom - height / 2 - size * 0.65
    pdf.box(x + 0.8, bottom - height + 0.6, width - 1.6, height - 1.2, colour, 1.2)
    if width < 30:
        return  # the asset list names it
    used = pdf.text(x + 6, line, Span(device.name, white, Face.BOLD), size, room=width - 12)
    if (room := width - used - 20) > 30:
        pdf.text(x + width - 6, line, Span(device.model, pale(colour, 0.2)), size * 0.9, room=room, align=1)
    start = MARGIN + _WIDTH + 2 * _RAIL + 10
    room = (MARGIN + pdf.width - start) / len(beside)
    x = start + at * room
    kinds = Counter(cable.kind for cable in dict.fromkeys(device.cables))
    cables = ", ".join(counted(count, NOUNS[kind]) for kind, count in kinds.items())
    if device.serial:
        pdf.text(x, line, Span(device.serial, INK, Face.MONO), size, room=room * 0.4)
    shift = room * 0.42 if any(other.device.serial for other in beside) or len(beside) == 1 else 0
    note = Span(f"Replaced. {cables}", WARN) if device.replaced else Span(cables, MUTED)
    pdf.text(x + shift, line, note, size, room=room - shift - 2)


def _sort(device: BuiltDevice) -> str:
    words = f"{device.role} {device.model} {device.name}".casefold()
    if device.role == "node" or device.slot:
        return "Node"
    if re.search(r"pdu|power|psu|\bups\b", words):
        return "Power"
    return "Switch" if re.search(r"switch|leaf|spine|\b(nv)?sw(?![a-z])|\btor(?![a-z])", words) else "Other"
