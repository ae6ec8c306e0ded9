"""A request for a supervisor's endorsement and its approval, as codes.

A request holds the records to endorse, less what the supervisor adds. An approval holds only the
signatures. Both laptops build the same bodies from them, so the result is an ordinary endorsed record.
"""

import base64
import hashlib
import json
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from fieldkit.common import codes
from fieldkit.common.errors import BadInput
from fieldkit.rules.records.ids import rack_id
from fieldkit.rules.records.record import (
    Record,
    as_stored,
    canonical,
    fields_of,
    to_endorse,
    with_endorsement,
)
from fieldkit.rules.records.signing import SigningKey, from_raw, signed_by, to_raw

REQUEST, APPROVAL = "FKR", "FKA"
SIGN_OFF = "sign-off"  # in place of a kind: the supervisor's own laptop makes that record, with its PDF
MOST_DRAFTS = 1_500

_HEADER = struct.Struct(">4s33sIH")  # the project's ID, cut short; the laptop's key; the time; the parents
_ID_BYTES, _HASH_BYTES, _SIGNATURE_BYTES = 4, 32, 64
_SHORTEST = 40  # characters, so that no barcode is taken for a code
_RECEIPT = b"fieldkit sign-off receipt\n"
_BY_NAME = "="
_DICTIONARY = (
    b'"rack-type""calibration-waiver""instrument":"until":"recall""what":"revoke""keep":["key":"name":'
    b'"plan",{"cables":[],"devices":[],"figures":{"operating_bar":"adopt",{},"no-items",{"each":"trunk"'
    b'"sign-off",{"stage":"moved""accepted""run",{"begins_at":null,"number":1,"procedure":"receive"'
    b'"void",{"attempt":"reason":"target":["fail"]"punch":{"action":"grade","grade":"of":"text":"Punch item '
    b' the and is not no rack sensor inspected damage ["Technician",1,[["=A01","attempt",{"item":null,'
    b'"note":"","rules":2,"run":1,"source":"waiver","step":"","verdict":"pass"},[-1,-2],true]]]'
)


@dataclass(frozen=True)
class Draft:
    """A record that is not signed yet."""

    rack: str | None
    kind: str
    data: Mapping[str, Any]
    parents: tuple[str | int, ...]  # a record's ID, or the place of an earlier draft
    endorsed: bool


@dataclass(frozen=True)
class SupervisorRequest:
    """What one laptop asks a supervisor to endorse."""

    code: str
    project: str
    key: str  # the asking laptop's. No other can sign the records, so the request needs no signature
    person: str
    time: datetime
    drafts: tuple[Draft, ...]
    project_wide: frozenset[str]  # those of the parents that are no rack's
    names: Mapping[str, str]  # by rack ID, where the ID follows from the name

    @cached_property
    def id(self) -> str:
        return _id_text(hashlib.sha256(self.code.encode()).digest())

    @property
    def racks(self) -> list[str]:
        return list(dict.fromkeys(draft.rack for draft in self.drafts if draft.rack))

    @property
    def action(self) -> list[object]:
        """What it would record, whenever it was asked."""
        return [(draft.rack, draft.kind, draft.data) for draft in self.drafts if draft.endorsed]

    @property
    def signs_off(self) -> bool:
        return self.drafts[0].kind == SIGN_OFF

    def heads(self, rack: str | None) -> set[str]:
        """The latest records that the asking laptop had: a rack's, or else the project's."""
        if rack is None:
            return set(self.project_wide)
        own = (draft for draft in self.drafts if draft.rack == rack)
        return {one for draft in own for one in draft.parents if isinstance(one, str)} - self.project_wide

    def bodies(
        self, supervisor: str, name: str, endorse: Callable[[bytes], bytes], rest: Sequence[Draft] = ()
    ) -> Iterator[bytes]:
        """Build the records in order, since each one's ID covers its endorsement. `endorse` signs them."""
        ids: list[str] = []
        for draft in (*self.drafts, *rest):
            asked = {"request": {"id": self.id, "by": self.person}} if draft.endorsed else {}
            person = name if draft.endorsed else self.person
            parents = [one if isinstance(one, str) else ids[one] for one in draft.parents]
            data = {**draft.data, **asked}
            fields = fields_of(
                self.key, self.project, draft.rack, draft.kind, data, person, self.time, parents
            )
            if draft.endorsed:
                fields = with_endorsement(fields, supervisor, endorse(to_endorse(fields)))
            ids.append(hashlib.sha256(body := canonical(fields)).hexdigest())
            yield body

    @cached_property
    def unsigned(self) -> list[Record]:
        """The records as they would read, for checking and showing."""
        return [Record.load(body, b"") for body in self.bodies(self.key, "", lambda _: b"")]


def _id_text(digest: bytes) -> str:
    return base64.b32encode(digest[:_ID_BYTES]).decode().rstrip("=")


def is_code(text: str) -> bool:
    """Whether a scan or a paste looks like a request, an approval or a part of either."""
    code = codes.tidy(text[:2000])
    return len(code) >= _SHORTEST and code.startswith((REQUEST, APPROVAL, codes.PART))


def write_request(
    project: str,
    key: str,
    person: str,
    time: datetime,
    drafts: Sequence[Draft],
    project_wide: Callable[[str], bool],
    name_of: Callable[[str], str],
) -> str:
    """Encode a request. A rack goes by its name if its ID follows from that, so any laptop can show it."""
    named = {one for draft in drafts for one in draft.parents if isinstance(one, str)}
    parents = sorted(named, key=lambda one: (not project_wide(one), one))
    places = {one: -1 - place for place, one in enumerate(parents)}

    def rack(permanent: str | None) -> str | None:
        name = name_of(permanent) if permanent else ""
        return _BY_NAME + name if rack_id(project, name) == permanent else permanent

    rows = [
        [
            rack(d.rack),
            d.kind,
            d.data,
            [places[p] if isinstance(p, str) else p for p in d.parents],
            d.endorsed,
        ]
        for d in drafts
    ]
    seconds = int(time.timestamp()) + 1  # rounded up, so that no record is older than its parents
    header = _HEADER.pack(bytes.fromhex(project), bytes.fromhex(key), seconds, len(parents))
    text = canonical([person, sum(map(project_wide, parents)), rows])
    return codes.encode(REQUEST, header + bytes.fromhex("".join(parents)) + codes.deflate(text, _DICTIONARY))


def read_request(text: str, project: str) -> SupervisorRequest:
    """Decode a request of this project. Anyone can write one, so its records still need checking."""
    if codes.tidy(text[:100]).startswith(APPROVAL):
        raise BadInput("That is an approval, not a request. Redeem it on the laptop that asked.")
    payload = codes.decode(REQUEST, text, "a request")
    try:
        start, key, seconds, count = _HEADER.unpack_from(payload)
        if start.hex() != project[: 2 * len(start)]:
            raise BadInput("That request is of another project. Open that project, or check the code.")
        end = _HEADER.size + count * _HASH_BYTES
        parents = [payload[at : at + _HASH_BYTES].hex() for at in range(_HEADER.size, end, _HASH_BYTES)]
        person, wide, rows = json.loads(codes.inflate(payload[end:], _DICTIONARY))
        if not isinstance(person, str) or not 0 < len(rows) <= MOST_DRAFTS:
            raise ValueError("no records")
        names, drafts = {}, list[Draft]()
        for rack, kind, data, links, endorsed in rows:
            if rack and rack.startswith(_BY_NAME):
                name = rack.removeprefix(_BY_NAME)
                names[rack := rack_id(project, name)] = name
            linked = tuple(parents[-1 - link] if link < 0 else int(link) for link in links)
            drafts.append(Draft(rack, kind, as_stored(data), linked, endorsed is True))
        time, code = datetime.fromtimestamp(seconds, UTC), codes.tidy(text)
        request = SupervisorRequest(
            code, project, key.hex(), person, time, tuple(drafts), frozenset(parents[:wide]), names
        )
        if not any(draft.endorsed for draft in drafts) or not all(r.well_formed() for r in request.unsigned):
            raise ValueError("malformed")
    except (
        struct.error,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ):
        raise BadInput(
            "That request cannot be read. If a newer release made it, upgrade this laptop."
        ) from None
    return request


@dataclass(frozen=True)
class Approval:
    """A supervisor's signatures for one request."""

    request: str  # its ID
    signatures: tuple[bytes, ...]

    def bodies(
        self, request: SupervisorRequest, supervisor: str, name: str, rest: Sequence[Draft] = ()
    ) -> list[bytes] | None:
        """The endorsed records, or None unless this supervisor signed exactly this request."""
        left = list(reversed(self.signatures))

        def endorse(message: bytes) -> bytes:
            if not (left and signed_by(supervisor, signature := left.pop(), message)):
                raise _NotSigned
            return signature

        try:
            if request.signs_off:
                endorse(_RECEIPT + request.code.encode())
            found = [] if request.signs_off else list(request.bodies(supervisor, name, endorse, rest))
        except _NotSigned:
            return None
        return None if left else found


class _NotSigned(Exception):
    pass


def write_approval(request: SupervisorRequest, supervisor: SigningKey, name: str) -> str:
    """Endorse each record of a request. For a sign-off, the approval is only a receipt."""
    signatures = []

    def endorse(message: bytes) -> bytes:
        signatures.append(signature := supervisor.sign(message))
        return signature

    if request.signs_off:
        endorse(_RECEIPT + request.code.encode())
    else:
        list(request.bodies(supervisor.public, name, endorse))
    digest = hashlib.sha256(request.code.encode()).digest()
    return codes.encode(APPROVAL, digest[:_ID_BYTES] + b"".join(map(to_raw, signatures)))


def read_approval(text: str) -> Approval:
    if codes.tidy(text[:100]).startswith(REQUEST):
        raise BadInput("That is a request, not an approval. Send it to a supervisor, who approves it.")
    payload = codes.decode(APPROVAL, text, "an approval")
    raw = payload[_ID_BYTES:]
    if not raw or len(raw) % _SIGNATURE_BYTES:
        raise codes.Altered("That approval is altered or cut off. Copy or scan all of it again.")
    pieces = (raw[at : at + _SIGNATURE_BYTES] for at in range(0, len(raw), _SIGNATURE_BYTES))
    return Approval(_id_text(payload), tuple(map(from_raw, pieces)))
