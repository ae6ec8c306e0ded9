"""Who may do what: supervisors, invitations, laptops and revocations."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from fieldkit.common.errors import BadInput
from fieldkit.rules.records.dag import RecordDag
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record, canonical


def project_id(founding_data: Mapping[str, Any]) -> str:
    """Bound to the first supervisor's key, so that nobody else can found a project under this ID."""
    return hashlib.sha256(canonical(founding_data)).hexdigest()[:32]


def founds(record: Record) -> bool:
    return (
        record.kind == RecordKind.FOUND
        and record.rack is None
        and not record.parents
        and record.project == project_id(record.data)
        and record.endorser is not None
        and record.endorser == record.data.get("supervisor")
    )


@dataclass(frozen=True)
class Member:
    """A supervisor, an invitation or a laptop."""

    key: str
    name: str
    record: Record  # the one that admitted it
    sponsor: str | None  # the key that signed for it; None for the founders


class TrustStore:
    def __init__(self, dag: RecordDag, records: Iterable[Record]) -> None:
        """`records` are the understood project-wide ones."""
        ordered = dag.ordered(records)
        founding = next(filter(founds, ordered), None)
        if founding is None:
            raise BadInput("The project's founding record is missing. Rebuild it from a sync place.")
        self.founding = founding
        self._dag = dag
        first = founding.data["supervisor"]
        self.supervisors = {first: Member(first, founding.person, founding, None)}
        self.laptops = {founding.key: Member(founding.key, founding.person, founding, None)}
        self.invitations: dict[str, Member] = {}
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
        else:
            return
        if key not in self._members:
            group[key] = self._members[key] = Member(key, name, record, record.endorser)

    def _revocations_in_force(self, ordered: list[Record]) -> list[Record]:
        claimed = [
            record
            for record in ordered
            if record.kind == RecordKind.REVOKE
            and record.key in self.laptops
            and record.endorser in self.supervisors
        ]
        duels = [record for record in claimed if record.data["key"] in self.supervisors]

        def stands(record: Record) -> bool:
            # A stolen key must not save itself by revoking its revoker, so both lose their say.
            target = record.data["key"]
            others = [
                other
                for other in duels
                if other is not record
                and (self._dag.saw(record, other) or target not in self._line(other.endorser))
            ]
            return self._stands(record.endorser, record, self._dag, others)

        first = [record for record in duels if stands(record)]
        rest = (record for record in claimed if record not in duels)
        return first + [record for record in rest if self._stands(record.endorser, record, self._dag, first)]

    def _line(self, key: str | None) -> list[str]:
        return [key, *self._line(self._members[key].sponsor)] if key else []

    def _stands(self, key: str | None, record: Record | None, dag: RecordDag, against: list[Record]) -> bool:
        if key is None:
            return True
        for revocation in against:
            if revocation.data["key"] == key and not (
                record and dag.reach(revocation.data["keep"]) & dag.bit[record.id]
            ):
                return False
        member = self._members[key]
        return self._stands(member.sponsor, member.record, self._dag, against)

    def knows(self, record: Record) -> bool:
        """Records from an unknown key count for nothing."""
        return record.key in self.laptops

    def trusts(self, record: Record, dag: RecordDag) -> bool:
        """Known, and not cut off by a revocation. `ledger` holds the record."""
        if record.key not in self.laptops:
            return False
        return not self.revocations or self._stands(record.key, record, dag, self.revocations)

    def endorsed(self, record: Record, dag: RecordDag) -> bool:
        """Trusted, and signed by a supervisor too."""
        return (
            record.endorser in self.supervisors
            and self.trusts(record, dag)
            and self._stands(record.endorser, record, dag, self.revocations)
        )

    def active(self, key: str) -> bool:
        """Whether what this key signs from now on counts."""
        return key in self._members and self._stands(key, None, self._dag, self.revocations)
