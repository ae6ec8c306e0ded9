"""Classifies a log's columns by their titles."""

import re
import unicodedata
from enum import StrEnum
from functools import lru_cache

from fieldkit.common.units import BAR_PER_UNIT, UNITS
from fieldkit.readers.remarks import is_status


class LogRole(StrEnum):
    """What a column of a log holds."""

    TIME = "time"
    PRESSURE = "pressure"
    TEMPERATURE = "temperature"
    CLOCK = "clock time"
    DATE = "date"
    COUNTER = "row number"
    SETTING = "set point or limit"
    EXTREME = "minimum, maximum or mean"
    AMBIENT = "reading of the surroundings"
    STATUS = "status"
    UNIT = "unit"
    HARMLESS = "label or note"
    UNKNOWN = "column that is not understood"


BASE_UNITS = {LogRole.TIME: "s", LogRole.TEMPERATURE: "°C", LogRole.PRESSURE: "bar"}
# In a log's heading these mean something else: metres, a date, watts, the air's pressure.
_NOT_UNITS = ("m", "d", "day", "days", "w", "wk", "wks", "week", "weeks", "atm")
_UNITS = {
    role: {
        word: unit.name
        for spelling, unit in UNITS[base].items()
        for word in (spelling, unit.name.lower())
        if word not in _NOT_UNITS
    }
    for role, base in BASE_UNITS.items()
}
USUAL_UNITS = {
    LogRole.TIME: ("s", "ms", "min", "h", "mm:ss"),
    LogRole.PRESSURE: ("bar", "psi", "kPa", "mbar", "MPa"),
    LogRole.TEMPERATURE: ("degC", "degF", "K"),
}


def _any(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b")


_COUNTER = re.compile(
    r"(?:(?:s|sl|sr|row|line|sample|record|rec|reading|point|scan|log|data) ?)?"
    r"(?:no|nr|num|number|index|idx|id|count|counter)|n|i|row|line|sample|record|point|scan|seq|sequence"
)
_SETTING = _any(
    r"set ?points?|set|setting|sp|sv|target|nominal|demand|command|cmd|desired|required|soll\w*|consigne"
    r"|limits?|lim|threshold|tolerance|tol|allow(?:ed|able)|ceiling|rated|range|full scale|span|spec"
    r"|[ul][sc]l|ref|reference|start|initial|design|relief"
)
_EXTREME = _any("min|max|minimum|maximum|peak|valley|lowest|highest|avg|average|mean")
_AMBIENT = _any(
    r"ambient|amb|room|atm|atmos\w*|baro\w*|outside|internal|board|pcb|cpu|cjc?|dew ?point|return"
)
_DERIVED = _any(
    "drop|delta|δ\\w?|diff\\w*|dp|dt|change|rate|per|offset|tare|zero|deviation|interval|remaining"
)
_RATE = re.compile(r"/ ?(s|min|h)\b")
_NAMED = {
    LogRole.TEMPERATURE: _any(r"temp(?!s\b|o\b)\w*|tmp|température"),
    LogRole.PRESSURE: _any(r"press\w*|pres|presi[oó]n|druck|p"),
    LogRole.TIME: _any(
        "time|timestamp|datetime|elapsed|duration|runtime|uptime|epoch|unix|zeit|uhrzeit|temps"
    ),
}
_HARMLESS = re.compile(
    r"(?:notes?|comments?|remarks?|operator|technician|user|site|location|rack|loop|tag|name|model|firmware"
    r"|serial|sn|s n|device|logger|instrument|gauge|sensor|probe|channel|ch|test|job|medium|time ?zone|tz)"
    r"(?: (?:id|no|number|name|serial|version))*"
)
# HOBOware's columns of the logger's own events, each blank or "Logged".
LOGGER_EVENT = re.compile(r"(?i)(?:coupler (?:at|de)tached|host connected|stopped|end of file) \(LGR S/N")
_HOUSEKEEPING = _any("batt|battery|vbat|humidity|rh|rssi")


def words_of(title: str) -> list[str]:
    """Split a title into lower-case words."""
    title = title.partition("(LGR S/N")[0]  # HOBOware's serial numbers
    title = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})", " ", title.replace("º", "°"))
    text = unicodedata.normalize("NFKC", title).casefold().replace("kgf/", "kg/")
    return re.findall(r"kg/cm2|mm:ss|[^\W_]+", text)


def may_be_a_reading(title: str, cell: str) -> bool:
    """Whether a column with a title like "Probe" holds readings rather than a label."""
    text = " ".join(words_of(title))
    if re.fullmatch("device|logger|instrument|gauge|sensor|probe|channel|ch|test|loop", text):
        return bool(re.fullmatch(r"-?[\d.,]+", cell))
    label = _COUNTER.fullmatch(text) or _HARMLESS.fullmatch(text)
    return bool(label and re.fullmatch(r"-?\d+[.,]0*[1-9]\d*", cell))


def unit_in(text: str, holds: LogRole) -> str:
    """Return the name of the unit in a title, or "". A lone letter counts only at the end, unlike "S.No"."""
    words, known = words_of(text), _UNITS[holds]
    if holds is LogRole.TIME and "mm:ss" in words:
        return "" if {"h", "hh"} & set(words) else "mm:ss"
    named = bool(_NAMED[holds].search(" ".join(words)))
    found = [known[word] for word in words if word in known and (len(word) > 1 or named or word == words[-1])]
    if not found:
        return ""
    absolute = (
        holds is LogRole.PRESSURE and {"a", "abs", "absolute"} & set(words) and found[-1] in BAR_PER_UNIT
    )
    # "Line A (bar)" names a line.
    if absolute and ({"abs", "absolute"} & set(words) or words[-1] == "a"):
        return found[-1] + "a"
    return found[-1]


@lru_cache(maxsize=1024)
def quantity(title: str) -> LogRole | None:
    """Return the physical quantity that a title names, whether a reading or a setting."""
    text = " ".join(words_of(title))
    if unit_in(title, LogRole.PRESSURE):
        return LogRole.PRESSURE
    if _NAMED[LogRole.TEMPERATURE].search(text) or unit_in(title, LogRole.TEMPERATURE):
        return LogRole.TEMPERATURE
    if _NAMED[LogRole.PRESSURE].search(text) and not _NAMED[LogRole.TIME].search(text):
        return LogRole.PRESSURE
    return LogRole.TIME if _NAMED[LogRole.TIME].search(text) or unit_in(title, LogRole.TIME) else None


@lru_cache(maxsize=1024)
def holds_of(title: str) -> LogRole:
    """Classify a column by its title."""
    words, measure = words_of(title), quantity(title)
    text = " ".join(words)
    if title in ("#", "№") or _COUNTER.fullmatch(text):
        return LogRole.COUNTER
    if {"unit", "units", "uom"} & set(words) and not any(unit_in(title, holds) for holds in _UNITS):
        return LogRole.UNIT
    if _HARMLESS.fullmatch(text) or LOGGER_EVENT.match(title):
        return LogRole.HARMLESS
    if measure is LogRole.TIME and not is_status(title):
        if _DERIVED.search(text) or (_RATE.search(title) and not _NAMED[measure].search(text)):
            return LogRole.UNKNOWN
        if re.search(r"\b(?:set|target|limit|required)\b", text):
            return LogRole.SETTING
        return LogRole.EXTREME if "min" in words and not _NAMED[measure].search(text) else measure
    measured = measure is not None and measure is not LogRole.TIME and bool(unit_in(title, measure))
    if is_status(title) and not re.search(r"\b(?:limits?|threshold|set ?point)\b", text):
        if not measured:
            return LogRole.STATUS
        if "alarm" in words:
            return LogRole.SETTING
        if not re.search(r"\bleak (?:test|check)", text):
            return LogRole.UNKNOWN
    if _SETTING.search(text) or (measure and re.search(r"\b(?:high|low|hi|lo|upper|lower)\b(?! side)", text)):
        return LogRole.SETTING
    if _DERIVED.search(text) or _RATE.search(title):
        return LogRole.UNKNOWN
    if _EXTREME.search(text):
        return LogRole.EXTREME
    if _AMBIENT.search(text) and (measure is LogRole.TEMPERATURE or not {"return", "internal"} & set(words)):
        return LogRole.AMBIENT
    if _HOUSEKEEPING.search(text):
        return LogRole.HARMLESS
    return measure or LogRole.UNKNOWN
