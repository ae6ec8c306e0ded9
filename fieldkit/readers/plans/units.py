"""Values that carry their unit in the cell, in the header or in a column of their own."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import BAR_PER_UNIT, number, rounded


def _factors(**spellings: str) -> dict[str, Decimal]:
    return {name: Decimal(factor) for names, factor in spellings.items() for name in names.split("_")}


_METRES = _factors(
    m_meter_meters_metre_metres="1",
    km_kilometers="1000",
    cm_centimeters="0.01",
    mm_millimeters="0.001",
    mi_miles="1609.344",
    ft_feet_foot="0.3048",
    in_inch_inches="0.0254",
)
_ACCEPTS = {
    "m": _METRES,
    "mm": {name: factor * 1000 for name, factor in _METRES.items()},
    "kg": _factors(kg_kilograms="1", lb_lbs_pounds="0.45359237", t_tonnes="1000"),
    "kW": _factors(kw="1", w_watts="0.001"),
    "bar": {**BAR_PER_UNIT, "barg": BAR_PER_UNIT["bar"], "psig": BAR_PER_UNIT["psi"]},
    "V": _factors(v_vac_volts="1"),
    "A": _factors(a_amps="1"),
    "L/min": _factors(lpm_lmin="1"),
    "N·m": _factors(nm="1"),
    "nm": _factors(nm="1"),
    "dB": _factors(db="1"),
    "": _factors(ph_phase_f="1"),
}
# A bare number in one of these could as well be pounds, watts, psi or inches.
_MUST_SAY = ("kg", "kW", "bar", "mm")
# Nobody gives these to three decimals, so "1.360" is more likely 1360.
_COARSE = ("kg", "kilograms", "lb", "lbs", "pounds", "w", "watts", "mm")
_SPLIT = re.compile(r"(.*[\d.])[ -]?([^\d.,]*)\.?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_FINEST = Decimal("0.000001")

UNITS = sorted({name for accepted in _ACCEPTS.values() for name in accepted}, key=lambda u: (-len(u), u))


@lru_cache(maxsize=4096)
def quantity(text: str, wanted: str, given: str = "", decimal_comma: bool | None = None) -> Decimal:
    """The value in the unit `wanted`. `given` is the unit that the column names, if it does."""
    parts = _SPLIT.fullmatch(unicodedata.normalize("NFKC", text))
    digits, unit = parts.groups() if parts else (text, "")
    unit = re.sub(r"[\s/·]", "", unit or given).casefold()
    grouped = _GROUPED.fullmatch(digits)
    if grouped and unit in _COARSE and decimal_comma in (None, grouped[1] == ","):
        whole = digits.replace(grouped[1], "")
        raise BadInput(f"{text!r} could be {whole} or a fraction. Write it with no thousands mark.")
    value = number(digits, decimal_comma=decimal_comma)
    if not unit:
        if wanted in _MUST_SAY:
            raise BadInput(f"{text!r} has no unit. Add one to the cell or the header, such as {wanted}.")
        return value
    accepted = _ACCEPTS.get(wanted) or {re.sub(r"[/°]", "", wanted).casefold(): Decimal(1)}
    if unit not in accepted:
        raise BadInput(
            f"{text[:40]!r} is not in a known unit. Write {f'it in {wanted}' if wanted else 'a number'}."
        )
    return value if accepted[unit] == 1 else rounded(value * accepted[unit], _FINEST)
