"""Compares what fieldkit read from an instrument with what a person read from its display."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from fieldkit.actions.acceptance.report import DeviceCheck
from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import number, plain, rounded
from fieldkit.common.units import Unit, find_unit
from fieldkit.instruments import drivers
from fieldkit.instruments.driver import Driver
from fieldkit.rules.model.readings import Cause
from fieldkit.rules.model.verdict import Verdict

DISPLAY = "display"
EXAMPLES = {"gauge": "2.015 bar", "level": "1.25 -0.60", "thermometer": "21.4 C", "otdr": "152.3 m 0.31 dB"}

_ALLOWED = {"bar": Decimal("0.02"), "°": Decimal("0.05"), "°C": Decimal("0.5"), "m": Decimal(1)}
_ALLOWED["dB"] = Decimal("0.05")
# Any unit, scale or sign agrees at zero, so a pass needs this much.
_LEAST_BAR, _LEAST_DEGREES, _LEAST_DB = Decimal("0.5"), Decimal("0.5"), Decimal("0.1")
_VALUE = r"([-+]?(?:\d+(?:[.,]\d+)?|\.\d+)) *((?:[^\d\s;,.+-]*cm2[ag]?|[^\d\s;,.+-]*))"
_VALUES = re.compile(rf"{_VALUE}(?:(?:[\s;,]+|(?<=\D)){_VALUE})?", re.IGNORECASE)
_LONGEST = 60


class _Shown(NamedTuple):
    """A number from a display, in fieldkit's unit."""

    value: Decimal
    digit: Decimal  # what its last digit is worth
    unit: str


def shown_values(driver: Driver, typed: str) -> list[_Shown]:
    """Parse a display. The set-up's reference and axes apply to it as they do to the instrument's bytes."""
    sort = str(driver.sort)
    unclear = BadInput(
        f"Cannot read {typed[:_LONGEST]!r} as a {sort}'s display. Write it like {EXAMPLES[sort]}."
    )
    found = len(typed) <= _LONGEST and _VALUES.fullmatch(typed.strip().replace("\N{MINUS SIGN}", "-"))
    pairs = [(found[at], found[at + 1]) for at in (1, 3) if found[at]] if found else []
    bases = {"gauge": ["bar"], "thermometer": ["°C"], "otdr": ["m", "dB"]}.get(sort) or ["°"] * len(pairs)
    if not pairs or len(pairs) != len(bases):
        raise unclear
    values = []
    for (digits, spelling), base in zip(pairs, bases, strict=True):
        if base == "°":
            unit = Unit(base, Decimal(1)) if spelling.lower() in ("", "°", "deg") else None
        else:
            unit = find_unit(spelling or ("" if base in ("bar", "m") else base), base)
        if not unit:
            raise unclear
        given = number(digits, decimal_comma="," in digits)
        value = (given - unit.zero) * unit.size
        absolute = driver.options.reference == "absolute" if unit.absolute is None else unit.absolute
        if base == "bar" and absolute:
            value -= driver.options.atmosphere_bar
        decimals = len(re.split("[.,]", digits + ".")[1])
        values.append(_Shown(value, unit.size.scaleb(-decimals), base))
    if sort == "level":
        tilt = driver.tilt(values[0].value, values[1].value if values[1:] else None, "")
        angles = (angle for angle in (tilt.x_deg, tilt.y_deg) if angle is not None)
        return [_Shown(angle, max(one.digit for one in values), "°") for angle in angles]
    return values


def compared(check: DeviceCheck, display: str) -> DeviceCheck:
    """Judge an instrument's readings. A `display` that is empty leaves it inconclusive."""
    shown = shown_values(drivers.driver(check.driver, check.settings), display) if display.strip() else []
    check = check.model_copy(update={"answers": {DISPLAY: display.strip()} if shown else {}})
    if check.fault:
        unreached = check.cause in (Cause.PORT, Cause.UNPLUGGED)
        return check.concluded(Verdict.INCONCLUSIVE if unreached else Verdict.FAIL, check.fault)
    if not shown:
        return check.concluded(Verdict.INCONCLUSIVE, "It answers, but was not compared with a display.")
    rows = [[Decimal(cell) for cell in row if cell is not None] for row in check.readings]
    if not rows:
        return check.concluded(Verdict.INCONCLUSIVE, "The trace lists no event. Switch event search on.")
    if check.sort == "otdr":
        rows = [min(rows, key=lambda event: abs(event[0] - shown[0].value))]
    if any(len(row) != len(shown) for row in rows):
        return check.concluded(Verdict.INCONCLUSIVE, "Give one angle for each of the level's axes.")
    columns = list(zip(*rows, strict=True))
    read = [sorted(column)[len(column) // 2] for column in columns]
    both = f"fieldkit reads {_words(read, shown)}, and the display {_words([s.value for s in shown], shown)}."
    if any(max(one) - min(one) > _ALLOWED[s.unit] for one, s in zip(columns, shown, strict=True)):
        return check.concluded(Verdict.INCONCLUSIVE, both, "It was not steady. Let it settle, and repeat.")
    beyond = [(abs(one - s.value) - _ALLOWED[s.unit], s) for one, s in zip(read, shown, strict=True)]
    if any(more > s.digit / 2 for more, s in beyond):
        allowed = " and ".join(dict.fromkeys(_words([_ALLOWED[s.unit]], [s]) for s in shown))
        advice = (
            f"They differ by more than {allowed}. Check the set-up, and do not rely on it until they agree."
        )
        return check.concluded(Verdict.FAIL, both, advice)
    if any(more > 0 for more, _ in beyond):
        return check.concluded(Verdict.INCONCLUSIVE, both, "That has too few digits to tell. Give more.")
    doubt = _proves_little(check.sort, read)
    return (
        check.concluded(Verdict.INCONCLUSIVE, both, doubt) if doubt else check.concluded(Verdict.PASS, both)
    )


def _proves_little(sort: str, read: Sequence[Decimal]) -> str:
    sizes = [abs(value) for value in read]
    if sort == "gauge" and sizes[0] < _LEAST_BAR:
        return f"Near zero every unit agrees. Repeat it at {_LEAST_BAR} bar or more."
    if sort == "level" and min(sizes) < _LEAST_DEGREES:
        return f"Near level a wrong sign agrees too. Tilt each axis by {_LEAST_DEGREES}° or more."
    if sort == "level" and sizes[1:] and abs(sizes[0] - sizes[1]) < _LEAST_DEGREES / 2:
        return "Swapped axes would agree too. Tilt one axis clearly more than the other."
    if sort == "otdr" and (sizes[1] < _LEAST_DB or sizes[0] < 10 * _ALLOWED["m"]):
        return f"Near zero every scale agrees. Take an event of {_LEAST_DB} dB or more, beyond 10 m."
    return ""


def _words(values: Sequence[Decimal], like: Sequence[_Shown]) -> str:
    return " ".join(
        f"{plain(rounded(value, Decimal('0.001')))}{'' if one.unit == '°' else ' '}{one.unit}"
        for value, one in zip(values, like, strict=True)
    )
