"""What the customer's people have put their names to: acceptances of sign-offs, and attested holds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from fieldkit.common.text import local_time, some
from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.record_schema import understood
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.rules.signoff.revisions import Revision, revisions

ACCEPTANCE, ATTESTATION = "acceptance", "attestation"  # keys of a note's data
REASON = "Acceptance "  # of its PDF's signature, before the note's ID
HOLD = "hold"  # the kind of step that can be attested


@dataclass(frozen=True)
class Testimony:
    """One person's word, proved by their own key or only declared."""

    record: Record
    name: str
    company: str
    remark: str
    invalid: str  # why it does not count; empty if it does

    @property
    def key(self) -> str | None:
        return self.record.endorser

    @property
    def who(self) -> str:
        return f"{self.name} of {self.company}"

    @property
    def proof(self) -> str:
        return "signed with their own key" if self.key else "name only declared"

    def told(self, history: History) -> str:
        when = local_time(self.record.when, history.project_state.zone)
        return f"{self.who} ({self.proof}), {when}"


@dataclass(frozen=True)
class Acceptance(Testimony):
    """The customer's acceptance of one sign-off's PDF."""

    revision: Revision
    sha256: str
    document: Mapping[str, Any] | None  # its own PDF, as an attachment

    @property
    def current(self) -> bool:
        return self.revision.current and not self.invalid

    @property
    def standing(self) -> str:
        return "invalid" if self.invalid else "current" if self.revision.current else "superseded"

    @property
    def title(self) -> str:
        return f"Acceptance of {self.revision.rack} ({self.revision.stage}, revision {self.revision.number})"

    @property
    def brief(self) -> str:
        return f"Countersigned ({self.revision.stage}) by {self.who}, {self.proof}"

    def told(self, history: History) -> str:
        text = f"{self.title} by {super().told(history)}"
        why = self.invalid or self.revision.lapsed
        return f"{text}: {self.standing.upper()}. {why}" if why else f"{text}."


@dataclass(frozen=True)
class Attestation(Testimony):
    """A witness's word that they watched one pressure hold."""

    attempt: Attempt


def acceptances(progress: RackProgress) -> list[Acceptance]:
    """Every run's, oldest first. One that names no sign-off that it had seen is a plain note."""
    history = progress.history
    notes = list(_notes(history, ACCEPTANCE, "signature", "sha256"))
    signed = {one.signature.id: one for one in revisions(progress)} if notes else {}
    documents = {
        (record.data["signature"], record.key): record.files[0]
        for record in (history.records if notes else ())
        if record.kind == RecordKind.DOCUMENT and understood(record) and record.files
    }
    found = []
    for note, said in notes:
        revision = signed.get(said["signature"])
        if revision and history.dag.saw(note, revision.signature.record):
            invalid = _invalid(history, note, said)
            if not revision.document or revision.document["sha256"] != said["sha256"]:
                invalid = "It names another file than the sign-off's PDF."
            statement = note, said["name"], said["company"], said["remark"], invalid
            found.append(Acceptance(*statement, revision, said["sha256"], documents.get((note.id, note.key))))
    return found


def countersigners(progress: RackProgress, stage: str | None = None) -> list[Acceptance]:
    """Each person's latest acceptance that holds: the latest sign-off's first, and keys before bare names."""
    held = (one for one in acceptances(progress) if one.current and stage in (None, one.revision.stage))
    latest = {(one.who, one.key): one for one in sorted(held, key=_weight)}
    return sorted(latest.values(), key=_weight, reverse=True)


def _weight(one: Acceptance) -> tuple[int, bool]:
    return one.revision.signature.seen.bit_count(), bool(one.key)


def attestations(progress: RackProgress) -> list[Attestation]:
    """Those of this run's holds, oldest first."""
    history, found = progress.history, []
    for note, said in _notes(history, ATTESTATION, "attempt"):
        attempt = history.attempts.get(said["attempt"])
        if attempt and attempt.run == progress.run.number and history.dag.saw(note, attempt.record):
            invalid = _invalid(history, note, said)
            found.append(Attestation(note, said["name"], said["company"], said["remark"], invalid, attempt))
    return found


def since_signing(progress: RackProgress, revision: Revision) -> list[str]:
    """What the customer should know, and the sign-off's PDF cannot show."""
    history, found = progress.history, []
    if troubled := [f"{step.step.title} ({step.state})" for step in progress.troubled]:
        found.append(f"In trouble on {progress.name}, outside this sign-off: {some(troubled)}.")
    unseen = ~revision.signature.seen
    if later := [one.id for one in history.punch.outstanding if history.dag.mask(one.records) & unseen]:
        found.append(f"Punch items of {progress.name} that changed since the sign-off: {some(later)}.")
    return found


def news(before: RackProgress, now: RackProgress) -> Iterator[str]:
    """Yield a line for each acceptance that is new, or whose standing has changed."""
    known = {(one.record.id, one.standing) for one in acceptances(before)}
    yield from (
        one.told(now.history) for one in acceptances(now) if (one.record.id, one.standing) not in known
    )


def _notes(history: History, key: str, *names: str) -> Iterator[tuple[Record, Mapping[str, str]]]:
    notes = (r for r in history.records if r.kind == RecordKind.NOTE and key in r.data and understood(r))
    for note in history.dag.ordered(notes):
        said = note.data[key]
        if isinstance(said, dict) and all(
            isinstance(said.get(name), str) for name in (*names, "name", "company", "remark")
        ):
            yield note, said


def _invalid(history: History, note: Record, said: Mapping[str, str]) -> str:
    trust_store, dag = history.project_state.trust_store, history.dag
    if not trust_store.trusts(note, dag):
        return "The laptop that recorded it was revoked."
    if note.endorser is None:
        return ""
    if not trust_store.witnessed(note, dag):
        return "Its key was revoked, or was never a witness's."
    own = trust_store.witnesses[note.endorser].record.data["witness"]
    return "" if (own["name"], own["company"]) == (said["name"], said["company"]) else "Its key is another's."
