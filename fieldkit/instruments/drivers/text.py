"""Any instrument that sends lines of text, described by a settings file."""

import re
import warnings
from collections.abc import Mapping
from decimal import Decimal

from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import number, rounded
from fieldkit.common.units import BAR_PER_UNIT, Unit, find_unit
from fieldkit.instruments.driver import Driver, readable
from fieldkit.instruments.errors import Faulty, NoReading
from fieldkit.instruments.transport import Framing
from fieldkit.rules.model.readings import Cause, InstrumentType, Reading, Temperature

# Each type's base unit, and the units that messages suggest.
_UNITS = {
    InstrumentType.GAUGE: ("bar", ", ".join(BAR_PER_UNIT)),
    InstrumentType.LEVEL: ("deg", "deg"),
    InstrumentType.THERMOMETER: ("°C", "degc, degf, k"),
}
_LONGEST_LINE = 200
_TRIES = 5


class TextDriver(Driver):
    name = "text"
    model = "Any that sends lines"
    takes = (
        *("model", "sort", "baud", "bits", "parity", "stop", "request", "end", "pattern", "unit"),
        *("reference", "atmosphere_bar", "axes"),
    )

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        given = self.options
        if not given.pattern or not given.sort:
            raise BadInput("The text driver needs a settings file with a sort, a pattern and a unit.")
        self.sort = InstrumentType(given.sort)
        self.model = given.model.strip() or f"Text {self.sort}"
        self.framing = Framing(self.framing.baud, given.bits, given.parity[0].upper(), given.stop)
        self._request = _bytes("request", given.request)
        end = _bytes("end", given.end)
        self._end = re.escape(end) if end else rb"[\r\n]"
        self._pattern = _pattern(given.pattern, self.sort)
        self._unit = given.unit
        if "unit" not in self._pattern.groupindex and not self._find_unit(self._unit):
            raise BadInput(f"unit is {given.unit!r}. Use one of {_UNITS[self.sort][1]}.")
        self.interval = 0 if not self._request else 0.2 if self.sort is InstrumentType.LEVEL else 1

    def start(self) -> None:
        if self._request:
            self.line.until_quiet()
        else:
            self.line.expect(self._end)  # the line under way may be the tail of a longer number

    def read(self) -> Reading:
        if self._request:
            self.line.send(self._request)
        misfit = ""
        for _ in range(_TRIES):  # an echo or a status line may come first
            try:
                line = self.line.expect(rb"\A[\r\n]*(.*?[^\r\n])" + self._end)[1]
            except NoReading as error:
                if not misfit or error.cause is Cause.UNPLUGGED:
                    raise
                break
            text = line.decode("latin-1").strip(" \t\r\n")
            if len(text) <= _LONGEST_LINE and (match := self._pattern.fullmatch(text)):
                return self._reading(match.groupdict(), readable(line))
            misfit = repr(readable(line)[:40])
        raise NoReading(Cause.NOISE, f"{misfit} does not fit the pattern. Check the settings.")

    def _reading(self, found: Mapping[str, str | None], raw: str) -> Reading:
        spelling = (found.get("unit") or self._unit).strip().lower()
        if not (unit := self._find_unit(spelling)):
            raise Faulty(f"The {self.sort} reads in {spelling!r}. Set it to {_UNITS[self.sort][1]}.")
        if "value" not in found:
            return self.tilt(_number(found["x"]), _number(found["y"]), raw)
        value = _number(found["value"])
        if self.sort is InstrumentType.GAUGE:
            return self.pressure(value, unit.name, raw)
        if self.sort is InstrumentType.LEVEL:
            return self.tilt(value, None, raw)
        return Temperature(rounded(unit.to_base(value), Decimal("0.001")), raw)

    def _find_unit(self, spelling: str) -> Unit | None:
        return find_unit("deg" if spelling.strip() == "°" else spelling, _UNITS[self.sort][0])


def _number(text: str | None) -> Decimal:
    try:
        return number(re.sub(r"^([-+]) +", r"\1", (text or "").strip()))
    except BadInput as error:
        raise NoReading(Cause.NOISE, f"The instrument sent no clear number: {error}") from None


def _bytes(name: str, text: str) -> bytes:
    try:
        return text.replace("\\r", "\r").replace("\\n", "\n").encode("latin-1")
    except UnicodeEncodeError:
        raise BadInput(f"{name} holds a character that is not one byte. Use plain letters.") from None


def _pattern(text: str, sort: InstrumentType) -> re.Pattern[str]:
    try:
        with warnings.catch_warnings(action="ignore"):  # Python's notes on a future syntax help nobody here
            pattern = re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise BadInput(f"pattern is not a regular expression: {error}. Correct it.") from None
    groups = pattern.groupindex.keys()
    if "value" not in groups and not (sort is InstrumentType.LEVEL and groups >= {"x", "y"}):
        raise BadInput("pattern does not say where the number is. Put (?P<value>...) round it.")
    return pattern


DRIVER = TextDriver
