"""The table of physical units, for plans, logs, typed values and drivers."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import number, rounded

ATMOSPHERE_BAR = Decimal("1.01325")


@dataclass(frozen=True)
class Unit:
    """A unit, and how to convert it to the base unit that fieldkit stores."""

    name: str
    size: Decimal  # in the base unit
    zero: Decimal = Decimal(0)  # what it reads at the base unit's zero
    absolute: bool | None = None  # True for psia, False for psig, None where the name does not say

    def to_base(self, value: Decimal) -> Decimal:
        """Convert a value to the base unit. A pressure becomes a gauge pressure."""
        scaled = (value - self.zero) * self.size if self.zero else value * self.size
        return scaled - ATMOSPHERE_BAR if self.absolute else scaled


def _key(spelling: str) -> str:
    text = unicodedata.normalize("NFKC", spelling.replace("º", "°")).casefold()
    return re.sub(r"[\s/·°()]", "", text.replace("kgf", "kg"))


def _unit(spellings: str, size: str | Decimal = "1", zero: str = "0") -> dict[str, Unit]:
    names = spellings.split()
    return dict.fromkeys(map(_key, names), Unit(names[0], Decimal(size), Decimal(zero)))


def _pressure(name: str, bar: str | Decimal) -> dict[str, Unit]:
    ends = {"": None, "g": False, "a": True}
    return {_key(name + end): Unit(name + end, Decimal(bar), absolute=said) for end, said in ends.items()}


_METRES = (
    _unit("m meter meters metre metres")
    | _unit("km kilometers", "1000")
    | _unit("cm centimeters", "0.01")
    | _unit("mm millimeters", "0.001")
    | _unit("mi miles", "1609.344")
    | _unit("ft feet foot", "0.3048")
    | _unit("in inch inches", "0.0254")
)
# By base unit, then by spelling.
UNITS = {
    "bar": _pressure("bar", "1")
    | _pressure("mbar", "0.001")
    | _pressure("hpa", "0.001")
    | _pressure("pa", "0.00001")
    | _pressure("kpa", "0.01")
    | _pressure("mpa", "10")
    | _pressure("psi", "0.0689475729317")
    | _pressure("kg/cm2", "0.980665")
    | _unit("atm", ATMOSPHERE_BAR),
    "°C": _unit("degC c oc celsius centigrade tempc")
    | _unit("degF f fahrenheit tempf", Decimal(5) / 9, "32")
    | _unit("K degk kelvin tempk", "1", "273.15"),
    "s": _unit("s sec secs second seconds")
    | _unit("ms msec millis millisecond milliseconds", "0.001")
    | _unit("min m mins minute minutes", "60")
    | _unit("h hr hrs hour hours", "3600")
    | _unit("day d days", "86400")
    | _unit("week w wk wks weeks", "604800"),
    "m": _METRES,
    "mm": {spelling: Unit(unit.name, unit.size * 1000) for spelling, unit in _METRES.items()},
    "kg": _unit("kg kilograms") | _unit("lb lbs pounds", "0.45359237") | _unit("t tonnes", "1000"),
    "kW": _unit("kW") | _unit("W watts", "0.001"),
    "V": _unit("V vac volts"),
    "A": _unit("A amps"),
    "L/min": _unit("L/min lpm"),
    "nm": _unit("nm"),
    "dB": _unit("dB"),
    "": _unit("phase ph f"),  # counts of phases and of fibres
}
BAR_PER_UNIT = {unit.name: unit.size for unit in UNITS["bar"].values() if unit.absolute is None}

# Nobody gives these to three decimals, so "1.360" is more likely 1360.
_COARSE = ("kg", "lb", "W", "mm")
_VALUE_AND_UNIT = re.compile(r"(.*?[\d.])[ -]?([^\d.,]*(?:cm2[ag]?)?)\.?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_FINEST = Decimal("0.000001")


def find_unit(spelling: str, base: str) -> Unit | None:
    """Look up a unit that converts to `base`. A base that the table lacks accepts only itself."""
    if {spelling, base} == {"GB/s", "Gb/s"}:
        return None
    return (UNITS.get(base) or {_key(base): Unit(base, Decimal(1))}).get(_key(spelling))


@lru_cache(maxsize=4096)
def quantity(text: str, base: str, default: str | None = None, decimal_comma: bool | None = None) -> Decimal:
    """Parse a value such as "45 psig" and convert it to `base`.

    A bare number is in the unit `default`, or in `base` if that is None. An empty `default` refuses it.
    """
    parts = _VALUE_AND_UNIT.fullmatch(unicodedata.normalize("NFKC", text).strip())
    digits, spelling = parts.groups() if parts else (text, "")
    spelling = spelling.strip() or default or ""
    unit = find_unit(spelling, base) if spelling else None
    grouped = _GROUPED.fullmatch(digits)
    if grouped and unit and unit.name in _COARSE and decimal_comma in (None, grouped[1] == ","):
        whole = digits.replace(grouped[1], "")
        raise BadInput(f"{text!r} could be {whole} or a fraction. Write it with no thousands mark.")
    value = number(digits, decimal_comma=decimal_comma)
    if not spelling:
        if default is None:
            return value
        raise BadInput(f"{text!r} has no unit. Add one to the cell or the header, such as {base}.")
    if not unit:
        raise BadInput(
            f"{text[:40]!r} is not in a known unit. Write {f'it in {base}' if base else 'a number'}."
        )
    converted = unit.to_base(value)
    return value if converted == value else rounded(converted, _FINEST)
