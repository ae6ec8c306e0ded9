"""Reads what a microscope's files say of end faces: in names, in plain text, or in a plain table.

No maker's format is known, and no picture or PDF is looked into.
"""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fieldkit.common.encoding import decode
from fieldkit.common.errors import BadInput
from fieldkit.files import MB
from fieldkit.readers import remarks
from fieldkit.readers.remarks import Says
from fieldkit.readers.tables import Row, Sheet, sheets
from fieldkit.rules.engine.end_faces import BOTH, FAIL, PASS, UNCLEAR
from fieldkit.rules.model.measurement import digest
from fieldkit.rules.records.ids import fold

MAX_REPORT_BYTES = 5 * MB
TABLES = (".csv", ".tsv", ".xlsx")
TEXTS = (".txt", ".log", ".htm", ".html", ".xml", ".json")

_END = r"(?:(?:end|side) ?)?(a b|ab|a and b|both(?: ends)?|a|b)(?: ?(?:end|side))?"
_NAMED_END = re.compile(r"\b(?:(?:end|side) ?([ab])|([ab]) ?(?:end|side))\b")
_PASSED = r"pass(?:ed)?|ok"
_DENIED = re.compile(rf"\b(?:no|not|non|never|didn t|to|pre|before)\b.*\b(?:{_PASSED})\b")
_CAPTION = r"(?:(?:overall|final|global|inspection|test) )*(?:results?|verdict|status|pass fail)|overall"
_VERDICT_LINE = re.compile(rf"(?:{_END} )?(?:({_CAPTION}) )?(.*)")
_ABOUT = re.compile(r"\W*+(trunk|cable(?: ?id)?|label|end|side)[ \"]*+[:=\t]\W*+(.*\w)\W*+", re.IGNORECASE)
_COLUMNS = {
    "trunk": r"(?:trunk|cable|link|label)(?: (?:id|name|label))?",
    "end": r"end|side",
    "verdict": rf"{_CAPTION}|p f",
    "A": rf"(?:end |side )?a(?: end| side)?(?: (?:{_CAPTION}))?",
    "B": rf"(?:end |side )?b(?: end| side)?(?: (?:{_CAPTION}))?",
    "file": r"(?:file|picture|image|photo|report)(?: ?name| file)?",
    "rack": r"rack",
    "serial": r"(?:(?:micro)?scope )?serial(?: number| no)?|(?:micro)?scope",
}


class Statement(NamedTuple):
    """What a text report or a table's row says. Any part can be empty."""

    trunk: str = ""
    end: str = ""
    verdict: str = ""
    where: str = ""  # these five are a table's
    row: str = ""
    file: str = ""
    rack: str = ""
    serial: str = ""


def words_of(text: str) -> str:
    """Lower-case words, split at anything but a letter or digit."""
    return " ".join(re.findall(r"[^\W_]+", fold(text)))


def agreed(verdicts: Iterable[str]) -> str:
    """One verdict from several about the same file. A FAIL is never overruled."""
    found = set(verdicts)
    return next((verdict for verdict in (FAIL, UNCLEAR, PASS) if verdict in found), "")


def verdict_in_name(name: str) -> str:
    """The verdict in a file's name: PASS or OK as a word, or any word for a fail."""
    words = words_of(name)
    failed = re.search(r"(?<!\bno )fail|\b(?:nok|ng|bad|dirty|reject(?:ed)?|not (?:ok|pass(?:ed)?))\b", words)
    passed = re.search(rf"(?<!\bnot )\b(?:{_PASSED})\b", words)
    if passed and (failed or _DENIED.search(words) or remarks.says(words)):
        return UNCLEAR
    return FAIL if failed else PASS if passed else ""


def end_in_name(name: str, after_trunk: str) -> str:
    """The end in a name: "end A" anywhere, or a lone A or B after the trunk. AB is often a direction."""
    found = {a or b for a, b in _NAMED_END.findall(words_of(name))}
    found = found or set(words_of(after_trunk).split()) & {"a", "b"}
    return found.pop().upper() if len(found) == 1 else BOTH if "both" in words_of(after_trunk).split() else ""


def end_called(text: str) -> str:
    """The end that a whole cell, answer or folder name gives: A, B, AB for both, or empty."""
    found = re.fullmatch(_END, words_of(text))
    return "" if not found else found[1].upper() if found[1] in ("a", "b") else BOTH


def verdict_called(text: str) -> str:
    """The verdict that a whole cell or answer gives. Anything but a plain pass or fail is unclear."""
    if re.fullmatch(rf"(?:{_PASSED}|p|✓|✔)[.!]?", fold(text)):
        return PASS
    failed = remarks.status("result", text) is Says.FAIL or fold(text) == "dirty"
    return FAIL if failed else UNCLEAR if text.strip(" -–—") else ""


def read_report(content: bytes, name: str) -> list[Statement]:
    """Read a text report: one statement for each end that it names, or one with no end."""
    _check_size(content, name)
    text = decode(content, name).text
    if text.lstrip().startswith("<"):
        text = re.sub(r"(?is)<(style|script)\b.*?(?:</\1>|\Z)", "", text)
        text = re.sub(r"(?i)<(result|verdict|status)>", r"\n\1: ", text)
        text = re.sub(r"(?i)</(?:tr|p|div|li|h\d|result|verdict|status)>|<br ?/?>", "\n", text)
        in_tags = re.findall(r'(?i)\b(?:result|verdict|status)="fail\w*"', text)
        text = "\n".join((*in_tags, html.unescape(re.sub(r"<[^<>]*>", "\t", text))))
    trunks, end, said = dict[str, None](), "", dict[str, list[str]]()
    for line in (long[at : at + 400] for long in text.splitlines() for at in range(0, len(long), 380)):
        words = words_of(line)
        if about := _ABOUT.fullmatch(line):
            if fold(about[1]) in ("end", "side"):
                end = end_called(about[2]) or end
            else:
                trunks[about[2]] = None
        elif _NAMED_END.fullmatch(words):
            end = end_called(words)
        found = _VERDICT_LINE.fullmatch(words)
        assert found
        named = end_called(found[1]) if found[1] and (len(found[1]) > 1 or _NAMED_END.match(words)) else ""
        verdict = {Says.FAIL: FAIL, Says.ERROR: UNCLEAR}.get(remarks.says(line), "")
        if (
            not verdict
            and (found[2] or re.fullmatch("pass(?:ed)?", found[3]))
            and bool(named) == bool(found[1])
        ):
            verdict = UNCLEAR if "?" in line else verdict_called(found[3])
        if verdict:
            said.setdefault(named or end, []).append(verdict)
    if len(trunks) > 1:
        worst = agreed(verdict for verdicts in said.values() for verdict in verdicts)
        return [Statement(trunk, "", PASS if worst == PASS else UNCLEAR) for trunk in trunks]
    trunk = next(iter(trunks), "")
    whole = agreed(said.pop("", ()))
    ends = {end: agreed(verdicts) for end, verdicts in said.items()}
    if whole in ("", PASS) or whole in ends.values():  # it only sums up the ends
        return [Statement(trunk, *pair) for pair in ends.items()] or [Statement(trunk, end, whole)]
    return [Statement(trunk, one, agreed((whole, ends[one]))) for one in ends] or [
        Statement(trunk, end, whole)
    ]


def read_table(content: bytes, name: str) -> list[Statement]:
    """Read a table of trunk, end and verdict, or of a verdict for each end. Empty if it is neither."""
    _check_size(content, name)
    found: list[Statement] = []
    others: list[Row] = []
    for sheet in sheets(content, name):
        at = sheet.header(lambda row: _is_header(_columns(row)))
        others += sheet.rows[:at]
        if at is not None:
            found += _rows(sheet, at)
    # A fail that no row explains could be any trunk's.
    if found and all(one.verdict != FAIL for one in found) and any(remarks.says(row.text) for row in others):
        return [one._replace(verdict=one.verdict and UNCLEAR) for one in found]
    return found


def _check_size(content: bytes, name: str) -> None:
    if len(content) > MAX_REPORT_BYTES:
        raise BadInput(f"{name} is over the limit of {MAX_REPORT_BYTES // MB} MB for a report. Split it.")


def _columns(row: Row) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for at, cell in enumerate(row.cells):
        role = next((role for role, title in _COLUMNS.items() if re.fullmatch(title, words_of(cell))), "")
        found.setdefault(role, []).append(at)
    return found


def _is_header(columns: dict[str, list[int]]) -> bool:
    return not columns.keys().isdisjoint(("trunk", "file")) and (
        "verdict" in columns or {"A", "B"} <= columns.keys()
    )


def _rows(sheet: Sheet, header: int) -> Iterator[Statement]:
    titles = sheet.rows[header]
    columns, seen = _columns(titles), Counter[str]()
    others = [at for at in columns.get("", ()) if remarks.is_status(titles.cell(at))]
    for row in sheet.rows[header + 1 :]:
        if row.cells == titles.cells:
            continue
        cells = {role: [row.cell(at) for at in places] for role, places in columns.items()}
        trunk, end, file, rack, serial = (
            next(filter(None, cells.get(role, ())), "") for role in ("trunk", "end", "file", "rack", "serial")
        )
        notes = (*cells.get("", ()), *row.cells[len(titles.cells) :])
        worst = max(
            (*map(remarks.says, notes), *(remarks.status(titles.cell(at), row.cell(at)) for at in others)),
            default=Says.NOTHING,
        )
        own = (
            *map(verdict_called, cells.get("verdict", ())),
            FAIL if worst is Says.FAIL else UNCLEAR * bool(worst),
        )
        ends = {end_called(end): agreed(own)}
        # "End A" and "End B" can also hold the ports, as in the cable list.
        sides = {side: agreed(map(verdict_called, cells.get(side, ()))) for side in "AB"}
        if "verdict" not in columns or {PASS, FAIL} & {*sides.values()}:
            extra = "" if agreed(own) in (PASS, *sides.values()) else agreed(own)
            ends = {side: agreed((verdict, extra)) for side, verdict in sides.items()}
        for side, verdict in ends.items():
            key = digest((fold(trunk), side, verdict, fold(file), *map(fold, filter(None, notes))))
            seen[key] += 1
            if verdict:
                yield Statement(
                    trunk, side, verdict, sheet.where(row), f"{key}-{seen[key]}", file, rack, serial
                )
