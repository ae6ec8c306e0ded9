"""What a transit sheet says, and the signed code that carries it to a dock with no sync."""

import json
from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

from fieldkit.common import codes
from fieldkit.common.errors import BadInput
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record, canonical
from fieldkit.rules.records.signing import SigningKey, from_raw, signed_by, to_raw

PREFIX = "FKT"
MOST_CHARACTERS = 990  # so that the sheet's QR has modules of at least 0.5 mm
LONGEST_ANSWER = 80
NOTE_KEY = "transit_sheet"

_WHAT = "a transit sheet's code"
_SIGNED = b"fieldkit transit sheet\n"
_KEY, _SIGNATURE = 33, 64
# Part of the format: never change it.
_LIKELY = (
    b'"energised","pressurised"],[["P","A","B","C",:00+00:00",{"carrier":"","condition":"marked",'
    b'"condition":"sound","seal":"","sensors":"armed","shock_sensor":"","temperature_sensor":""},[],[],0]'
)


class OpenItem(NamedTuple):
    """A punch item that was not closed when the sheet was printed."""

    id: str
    grade: str
    text: str  # ends in … if it was cut to fit the code
    latest: str  # the start of its latest record's ID


@dataclass(frozen=True)
class TransitSheet:
    """One dispatch of one rack. `project`, `procedure` and `dispatch` are the starts of IDs."""

    project: str
    rack: str
    name: str
    run: int
    procedure: str
    dispatch: str
    number: int  # of this attempt at dispatch, within the run
    person: str
    time: str
    answers: Mapping[str, str]
    hazards: tuple[str, ...]  # those in force, and safety steps that no longer hold, such as "drain failed"
    punch: tuple[OpenItem, ...]
    more_punch: int = 0  # open items that did not fit
    key: str = ""  # of the laptop that signed it


def is_code(text: str) -> bool:
    """Whether a scan is meant as a transit sheet's code. No rack has so long a name of this form."""
    return len(text) > 40 and codes.tidy(text[:12]).startswith(PREFIX)


def encode(sheet: TransitSheet, key: SigningKey) -> str:
    """Sign a sheet. Punch items are cut short, and then left out from the end, until the code fits."""
    while len(code := _encode(sheet, key)) > MOST_CHARACTERS:
        longest = max((len(item.text) for item in sheet.punch), default=0)
        if longest > 30:
            most = max(min(longest * 2 // 3, 200), 30)
            sheet = replace(sheet, punch=tuple(i._replace(text=cut(i.text, most)) for i in sheet.punch))
        elif sheet.punch:
            kept = min(len(sheet.punch) - 1, 40)
            more = sheet.more_punch + len(sheet.punch) - kept
            sheet = replace(sheet, punch=sheet.punch[:kept], more_punch=more)
        elif sheet.answers:
            widest = max(sheet.answers, key=lambda name: len(sheet.answers[name].encode()))
            sheet = replace(sheet, answers={k: v for k, v in sheet.answers.items() if k != widest})
        else:
            break
    return code


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _encode(sheet: TransitSheet, key: SigningKey) -> str:
    body = bytes.fromhex(key.public) + codes.deflate(canonical(astuple(sheet)[:-1]), _LIKELY)
    return codes.encode(PREFIX, to_raw(key.sign(_SIGNED + body)) + body)


@lru_cache(maxsize=256)
def decode(code: str) -> TransitSheet:
    """Read a code, and check its signature against the key in it. Whose key that is, is for the caller."""
    if len(code) > 4 * MOST_CHARACTERS:
        raise BadInput(f"That is too long to be {_WHAT}. Give the code alone.")
    payload = codes.decode(PREFIX, code, _WHAT)
    signature, body = payload[:_SIGNATURE], payload[_SIGNATURE:]
    key = body[:_KEY].hex()
    if not signed_by(key, from_raw(signature), _SIGNED + body):
        raise codes.Altered(
            "That transit sheet was altered after it was signed. Ask the source for a reprint."
        )
    try:
        *head, answers, hazards, punch, more = json.loads(codes.inflate(body[_KEY:], _LIKELY))
        items = tuple(OpenItem(*item) for item in punch)
        texts = (*answers.values(), *hazards, *(part for item in items for part in item))
        shape = [*map(type, (*head, more))] == [str, str, str, int, str, str, int, str, str, int]
        if not (shape and all(isinstance(text, str) for text in texts)):
            raise ValueError(head)
        fields: list[Any] = [*head, answers, tuple(hazards), items, more, key]
        sheet = TransitSheet(*fields)
        if min(map(len, (sheet.project, sheet.procedure, sheet.dispatch, *(i.latest for i in items)))) < 8:
            raise ValueError(head)
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise BadInput("That transit sheet is from a newer release. Upgrade this laptop.") from None
    return sheet


def sheet_in(record: Record) -> TransitSheet | None:
    """The sheet that this note says was read, if it is sound and of the note's rack."""
    code = record.data.get(NOTE_KEY) if record.kind == RecordKind.NOTE else None
    try:
        sheet = decode(code) if isinstance(code, str) else None
    except BadInput:
        return None
    return sheet if sheet and sheet.rack == record.rack and record.project.startswith(sheet.project) else None
