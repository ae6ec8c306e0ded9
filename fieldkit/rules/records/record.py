"""The record: immutable, named by its SHA-256, signed by a laptop and linked to its parents."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NamedTuple, NoReturn

from fieldkit.common.errors import BadInput
from fieldkit.rules.records.signing import SigningKey, signed_by

FORMAT = 1
MAX_RECORD_BYTES = 8_000_000

# Signed messages start with their purpose, so that one kind of signature cannot pass for another.
_SIGNED = b"fieldkit record\n"
_ENDORSED = b"fieldkit endorsement\n"
_HASH = re.compile(r"[0-9a-f]{64}")
_KEY = re.compile(r"0[23][0-9a-f]{64}")


class Unparsed(NamedTuple):
    """A record that is only being passed on."""

    rack: str | None
    body: bytes
    signature: bytes


@dataclass(frozen=True, slots=True, eq=False)
class Record:
    """One signed fact about a rack or the project."""

    id: str
    body: bytes  # the canonical bytes, kept as they were signed
    signature: bytes
    format: int
    project: str
    rack: str | None
    kind: str
    data: Mapping[str, Any]
    person: str
    key: str
    time: str
    parents: tuple[str, ...]
    endorser: str | None  # a supervisor's or an invitation's key

    @property
    def when(self) -> datetime:
        """The time by the writing laptop's clock. Never used to order records."""
        return datetime.fromisoformat(self.time)

    @property
    def files(self) -> list[Mapping[str, Any]]:
        """Its attachments, each with `sha256`, `name` and `size`."""
        return list(self.data.get("files", ()))

    @classmethod
    def make(
        cls,
        key: SigningKey,
        *,
        project: str,
        rack: str | None,
        kind: str,
        data: Mapping[str, Any],
        person: str,
        time: datetime,
        parents: Iterable[str],
        endorser: SigningKey | None = None,
    ) -> "Record":
        """Create and sign a record."""
        fields = fields_of(key.public, project, rack, kind, data, person, time, parents)
        if endorser:
            fields = with_endorsement(fields, endorser.public, endorser.sign(to_endorse(fields)))
        return cls.signed(key, canonical(fields))

    @classmethod
    def signed(cls, key: SigningKey, body: bytes) -> "Record":
        return cls.load(body, key.sign(_SIGNED + body))

    @classmethod
    def load(cls, body: bytes, signature: bytes) -> "Record":
        """Read a record without checking its signatures. Use `checked` for one from outside."""
        return cls._read(body, signature)[0]

    @classmethod
    def _read(cls, body: bytes, signature: bytes) -> tuple["Record", dict[str, Any]]:
        if len(body) > MAX_RECORD_BYTES:
            raise BadInput(f"A record is larger than {MAX_RECORD_BYTES // 1_000_000} MB.")
        try:
            fields = _decode(body.decode())
            record = cls(
                hashlib.sha256(body).hexdigest(),
                body,
                signature,
                fields["format"],
                fields["project"],
                fields["rack"],
                fields["kind"],
                fields["data"],
                fields["person"],
                fields["key"],
                fields["time"],
                tuple(fields["parents"]),
                fields["endorsement"]["key"] if "endorsement" in fields else None,
            )
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise BadInput(f"A record is damaged ({type(error).__name__}: {error}).") from error
        return record, fields

    @classmethod
    def checked(cls, body: bytes, signature: bytes) -> "Record":
        """Read a record and verify its signatures. `TrustStore` decides whether the keys count."""
        record, fields = cls._read(body, signature)
        try:
            sound = record.well_formed() and canonical(fields) == body
            signed = sound and signed_by(record.key, signature, _SIGNED + body)
            if signed and "endorsement" in fields:
                endorsement = fields.pop("endorsement")
                proof = bytes.fromhex(endorsement["signature"])
                signed = bool(_KEY.fullmatch(endorsement["key"])) and signed_by(
                    endorsement["key"], proof, to_endorse(fields)
                )
        except (ValueError, KeyError, TypeError, AttributeError):
            sound = signed = False
        if not signed:
            raise BadInput(f"Record {record.id[:12]} {'has a bad signature' if sound else 'is malformed'}.")
        return record

    def well_formed(self) -> bool:
        return (
            type(self.format) is int
            and isinstance(self.data, dict)
            and all(isinstance(text, str) for text in (self.project, self.kind, self.person))
            and (self.rack is None or (isinstance(self.rack, str) and bool(self.rack)))
            and bool(_KEY.fullmatch(self.key))
            and self.when.tzinfo is not None
            and all(_HASH.fullmatch(name) for name in self.parents)
            and all(
                _HASH.fullmatch(file["sha256"])
                and isinstance(file["name"], str)
                and type(file["size"]) is int
                for file in self.files
            )
        )


def fields_of(
    key: str,
    project: str,
    rack: str | None,
    kind: str,
    data: Mapping[str, Any],
    person: str,
    time: datetime,
    parents: Iterable[str],
) -> dict[str, Any]:
    """A record's body, before any endorsement."""
    return {
        "format": FORMAT,
        "project": project,
        "rack": rack,
        "kind": kind,
        "data": data,
        "person": person,
        "key": key,
        "time": time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "parents": sorted(parents),
    }


def to_endorse(fields: Mapping[str, Any]) -> bytes:
    return _ENDORSED + canonical(fields)


def with_endorsement(fields: Mapping[str, Any], key: str, signature: bytes) -> dict[str, Any]:
    return {**fields, "endorsement": {"key": key, "signature": signature.hex()}}


def is_key(text: str) -> bool:
    return bool(_KEY.fullmatch(text))


def mark_of(file: Mapping[str, Any]) -> str:
    """A file's identity as evidence. A trace that is saved again has new bytes but the same mark."""
    return str(file.get("mark") or file["sha256"])


def _no_floats(text: str) -> NoReturn:
    raise ValueError(f"{text} is a float; records hold decimals as text")


def _decimal_text(value: object) -> str:
    if isinstance(value, Decimal) and value.is_finite():
        return format(value, "f")
    raise TypeError(f"{value!r} cannot go into a record")


_decode = json.JSONDecoder(parse_float=_no_floats, parse_constant=_no_floats).decode
_encode = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), ensure_ascii=False, check_circular=False, default=_decimal_text
).encode


def canonical(value: object) -> bytes:
    """Encode as UTF-8 JSON with sorted keys and no spaces. Decimals become text."""
    # A file name or an argument that is not valid text arrives with lone surrogates.
    return _encode(value).encode(errors="replace")


def as_stored(value: Mapping[str, Any]) -> dict[str, Any]:
    """Convert a value to the form in which it will read back from a record."""
    stored: dict[str, Any] = _decode(canonical(value).decode())
    return stored
