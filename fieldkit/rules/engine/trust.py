"""The trust rules: which laptops, supervisors and invitations count, and which are revoked."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from fieldkit.common.errors import BadInput
from fieldkit.rules.records.dag import RecordDag
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record, canonical, is_key

WITNESS = "witness"  # the setting that admits one. Release 0.1 passes over it, and gives the key no role


def project_id(founding_data: Mapping[str, Any]) -> str:
    """Derive the project ID. It covers the first supervisor's key, so nobody else can claim it."""
    return hashlib.sha256(canonical(founding_data)).hexdigest()[:32]


def founds(record: Record) -> bool:
    """Whether this is a project's valid founding record."""
    return (
        record.kind == RecordKind.FOUND
        and record.rack is None
        and not record.parents
        and record.project == project_id(record.data)
        and record.endorser is not None
        and record.endorser == record.data.get("supervisor")
    )


def _admits_a_witness(record: Record) -> bool:
    who = record.data.get("witness")
    return (
        record.kind == RecordKind.SETTING
        and record.data["name"] == WITNESS
        and is_key(record.data["value"])
        and isinstance(who, dict)
        and all(isinstance(who.get(name), str) for name in ("name", "company"))
    )


@dataclass(frozen=True)
class KeyHolder:
    """A supervisor, an invitation, a laptop or a witness."""

    key: str
    name: str
    record: Record  # the record that admitted it
    sponsor: str | None  # the key that endorsed its admission; None for the founders


class TrustStore:
    """The project's keys and revocations. Decides whose records count."""

    def __init__(self, dag: RecordDag, records: Iterable[Record]) -> None:
        """`records` are the project-wide records that this release understands."""
        ordered = dag.ordered(records)
        founding = next(filter(founds, ordered), None)
        if founding is None:
            raise BadInput("The project's founding record is missing. Rebuild it from a sync place.")
        self.founding = founding
        self._dag = dag
        first = founding.data["supervisor"]
        self.supervisors = {first: KeyHolder(first, founding.person, founding, None)}
        self.laptops = {founding.key: KeyHolder(founding.key, founding.person, founding, None)}
        self.invitations: dict[str, KeyHolder] = {}
        self.witnesses: dict[str, KeyHolder] = {}
        self.admissions = {founding.key: [founding]}  # by laptop: a restored one may have joined twice
        self._members = {**self.laptops, **self.supervisors}
        for record in ordered:
            self._admit(record)
        self.revocations = self._revocations_in_force(ordered)
        self.kept = frozenset(key for record in self.revocations for key in record.data["keep"])

    def _admit(self, record: Record) -> None:
        sponsors = (*self.invitations, *self.supervisors)
        if record.kind == RecordKind.JOIN and record.endorser in sponsors:
            group, key, name = self.laptops, record.key, record.person
            self.admissions.setdefault(key, []).append(record)
        elif record.key not in self.laptops or record.endorser not in self.supervisors:
            return
        elif record.kind == RecordKind.SUPERVISOR:
            group, key, name = self.supervisors, record.data["key"], record.data["name"]
        elif record.kind == RecordKind.INVITE:
            group, key, name = self.invitations, record.data["key"], str(record.data.get("name", ""))
        elif _admits_a_witness(record):
            group, key, name = self.witnesses, record.data["value"], record.data["witness"]["name"]
        else:
            return
        if key not in self._members:
            group[key] = self._members[key] = KeyHolder(key, name, record, record.endorser)

    def _revocations_in_force(self, ordered: list[Record]) -> list[Record]:
        claimed = [
            record
            for record in ordered
            if record.kind == RecordKind.REVOKE
            and record.key in self.laptops
            and record.endorser in self.supervisors
        ]
        of_supervisors = [record for record in claimed if record.data["key"] in self.supervisors]

        def in_force(record: Record) -> bool:
            # If two keys revoke each other, both are revoked, so a stolen key cannot save itself.
            target = record.data["key"]
            others = [
                other
                for other in of_supervisors
                if other is not record
                and (self._dag.saw(record, other) or target not in self._sponsor_chain(other.endorser))
            ]
            return self._unrevoked(record.endorser, record, self._dag, others)

        first = [record for record in of_supervisors if in_force(record)]
        rest = (record for record in claimed if record not in of_supervisors)
        return first + [
            record for record in rest if self._unrevoked(record.endorser, record, self._dag, first)
        ]

    def _sponsor_chain(self, key: str | None) -> list[str]:
        return [key, *self._sponsor_chain(self._members[key].sponsor)] if key else []

    def _unrevoked(
        self, key: str | None, record: Record | None, dag: RecordDag, against: list[Record]
    ) -> bool:
        if key is None:
            return True
        for revocation in against:
            if revocation.data["key"] == key and not (
                record and dag.reach(revocation.data["keep"]) & dag.bit[record.id]
            ):
                return False
        member = self._members[key]
        return self._unrevoked(member.sponsor, member.record, self._dag, against)

    def knows(self, record: Record) -> bool:
        """Whether the record's laptop has joined the project. Other records are ignored."""
        return record.key in self.laptops

    def trusts(self, record: Record, dag: RecordDag) -> bool:
        """Whether the record's laptop is known and no revocation cancels the record."""
        if record.key not in self.laptops:
            return False
        return not self.revocations or self._unrevoked(record.key, record, dag, self.revocations)

    def revoking(self, record: Record, dag: RecordDag) -> list[Record]:
        """The revocations that cancel a known laptop's record."""
        return [one for one in self.revocations if not self._unrevoked(record.key, record, dag, [one])]

    def endorsed(self, record: Record, dag: RecordDag) -> bool:
        """Whether the record is trusted and also signed by a supervisor."""
        return (
            record.endorser in self.supervisors
            and self.trusts(record, dag)
            and self._unrevoked(record.endorser, record, dag, self.revocations)
        )

    def witnessed(self, record: Record, dag: RecordDag) -> bool:
        """Whether the record is trusted and also signed by a witness whose admission it has seen."""
        witness = self.witnesses.get(record.endorser or "")
        return (
            witness is not None
            and dag.saw(record, witness.record)
            and self.trusts(record, dag)
            and self._unrevoked(record.endorser, record, dag, self.revocations)
        )

    def active(self, key: str) -> bool:
        """Whether new records signed by this key count."""
        return key in self._members and self._unrevoked(key, None, self._dag, self.revocations)
