"""Finds fails and errors in a table's status columns, titles and comments. Its own PASS is ignored."""

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache

from fieldkit.readers.tables import Sheet, holds_figures
from fieldkit.rules.records.ids import fold


class Says(IntEnum):
    """What a cell or a remark reports, from harmless to worst."""

    NOTHING = 0
    UNCLEAR = 1
    ERROR = 2
    FAIL = 3


_FAIL = (
    r"fail(?:s|ed|ing|ures?)?|nok|not ok|not pass(?:ed)?|no go|reject(?:ed)?|out of (?:spec|tolerance)"
    r"|unsuccessful|pass(?:ed)? ?[:=?]? (?:no|false)$|(?:result|status|verdict) ?[:=]? (?:ng|bad)"
)
_ERROR = (
    r"err(?:ors?)?(?:\d++)?"  # the whole code or none of it: "Err10" is not a count of 0
    r"|fault[sy]?|alarms?|warn(?:ings?)?|abort(?:ed)?|cancell?ed|invalid|incomplete|time ?out"
    r"|(?:over|under) ?(?:range|load|flow)|overpressure|out of range|low batt(?:ery)?|batt(?:ery)? low"
    r"|disconnected|leak(?:s|ed|ing|age)?|drip(?:s|ping)?|broken|topped up"
)
_TROUBLE = f"(?:{_FAIL}|{_ERROR})"
# Such words that report nothing: a caption, a setting or a count of none.
_IDLE = re.compile(
    r"\bpass(?:ed)? ?(?:/|or|-)? ?fail(?:ed)?\b(?= ?[:=?]| \w)|\bpass(?:ed)? ?(?:/|or) ?fail(?:ed)?\b"
    rf"|\b(?:no|without|zero) {_TROUBLE}(?: (?:or|and) {_TROUBLE})?\b"
    rf"|(?:^|(?<=[,;] )|(?<=[a-z] ))0 {_TROUBLE}\b(?! ?[:=])"
    rf"|\b{_TROUBLE}(?: (?:count|code|status|state|flags?|fib(?:re|er)s|tests))? ?[:=]? ?"
    r"(?:0+(?![.,]?\w)|(?:none|no|off|false|ok|disabled)(?=$|[,;.]| \w+ ?[:=]))"
    rf"|\b{_TROUBLE} (?:limits?|thresholds?|levels?|set ?points?|criteri\w+|if|above|below|high|low)\b"
    r"(?= ?[:=(]| [<>\d]| drop| loss)"
    r"|\bleak(?:age)?[ -](?:test\w*|check|rate|free|tight)\b|\b(?:max\w*\.?|permissible) error\b"
)
_SAYS_FAIL, _SAYS_ERROR = (re.compile(rf"\b(?:{words})\b") for words in (_FAIL, _ERROR))

_RAISED = re.compile(rf"\b(?:{_TROUBLE}|alerts?|flags?)\b")
_GRANTED = re.compile(r"\b(?:ok|valid|pass(?:ed)?|good)\b")
_STATUS = re.compile(r"\b(?:status|state|results?|verdict|outcome|quality|judge?ment|polarity|p/f)\b")
_BLANK = {"", "-", "--", "---", "–", "—"}
_WELL = {"ok", "okay", "good", "normal", "pass", "passed", "p", "valid", "✓", "✔", "complete", "completed"}
_WELL |= {"done", "run", "running", "logging", "measuring", "hold", "holding", "stable", "ready", "no error"}
_YES, _NO = {"1", "true", "yes", "y", "on"}, {"0", "false", "no", "n", "off", "none", "clear"}


def _spaced(text: str) -> str:
    return fold(re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", text))


@lru_cache(maxsize=1024)
def says(text: str) -> Says:
    """Classify free text. The result is never UNCLEAR."""
    text = _IDLE.sub(" ", _spaced(text))
    return Says.FAIL if _SAYS_FAIL.search(text) else Says.ERROR if _SAYS_ERROR.search(text) else Says.NOTHING


def is_status(title: str) -> bool:
    """Whether a title names a status column."""
    return any(pattern.search(_spaced(title)) for pattern in (_RAISED, _GRANTED, _STATUS))


@lru_cache(maxsize=1024)
def status(title: str, cell: str) -> Says:
    """Classify a cell of a status column. A 1 is bad under "Alarm", and good under "Valid"."""
    title, text = _spaced(title), re.sub(r"^(?:0x)?0*([01])(?:[.,]0+)?$", r"\1", fold(cell).rstrip("."))
    if said := says(cell):
        return said
    if text in ("f", "ng", "bad", "✗", "✘"):
        return Says.FAIL
    if re.fullmatch(r"er?[ -]?0*[1-9]\d*", text):
        return Says.ERROR
    if text in _BLANK | _WELL or _IDLE.fullmatch(text):
        return Says.NOTHING
    raised, granted = _RAISED.search(title), _GRANTED.search(title)
    if raised and not granted:
        if text in _NO:
            return Says.NOTHING
        if _SAYS_FAIL.search(title) and text in _YES:
            return Says.FAIL
        # "Error (bar)" and "Leak rate" hold a quantity, not a code.
        return Says.UNCLEAR if re.search(r"\d[.,]\d", text) else Says.ERROR
    if granted and text in _YES | _NO:
        return Says.NOTHING if text in _YES else Says.FAIL if "pass" in title else Says.ERROR
    return Says.NOTHING if text in ("0", "none") and re.search("stat", title) else Says.UNCLEAR


def other_sheets_say(sheets: Iterable[Sheet]) -> tuple[list[str], list[str]]:
    """Return the fails and doubts in the sheets of a workbook that were not judged."""
    fails, doubts = list[str](), list[str]()
    for sheet in sheets:
        called = f"{'Hidden sheet' if sheet.hidden else 'Sheet'} {sheet.name!r}"
        if says(worst := max((row.text for row in sheet.rows), key=says, default="")):
            (fails if says(worst) is Says.FAIL else doubts).append(f"{called} reads {worst[:80]!r}.")
        if holds_figures(sheet):
            doubts.append(f"{called} holds readings that were not judged. Export this test by itself.")
    return fails, doubts
