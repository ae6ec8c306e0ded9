"""A rack's sign-offs: their numbers, which one each supersedes, and which are still valid."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.records import ids
from fieldkit.rules.records.kinds import RecordKind


@dataclass(frozen=True)
class Revision:
    """One sign-off of a rack at one stage."""

    rack: str  # its name
    stage: str
    number: int  # counted from what its signer had seen, so that no merge changes it
    signature: Attempt
    supersedes: "Revision | None"
    lapsed: str  # why it is no longer valid; empty while it is
    document: Mapping[str, Any] | None  # its PDF, as an attachment

    @property
    def id(self) -> str:
        return ids.signoff_id(self.signature.id)

    @property
    def current(self) -> bool:
        return not self.lapsed

    @property
    def signer(self) -> str:
        return self.signature.record.endorser or ""

    @property
    def title(self) -> str:
        run = f", run {self.signature.run}" if self.signature.run > 1 else ""
        return f"Sign-off of {self.rack}{run}: {self.stage}, revision {self.number}"


def revisions(progress: RackProgress) -> list[Revision]:
    """List the sign-offs of every run, oldest first."""
    history, dag = progress.history, progress.history.dag
    documents = {
        (record.data["signature"], record.key): record.files[0]
        for record in history.records
        if record.kind == RecordKind.DOCUMENT and record not in history.unreadable and record.files
    }
    signatures = [
        (attempt, step)
        for attempt in history.attempts.values()
        if attempt.passed
        and attempt.record.endorser
        and (step := history.step_of(attempt.record))
        and step.is_signature
    ]
    found: list[Revision] = []
    for attempt, step in sorted(signatures, key=lambda pair: dag.rank(pair[0].record)):
        earlier = [
            other
            for other in found
            if (other.stage, other.signature.run) == (step.role, attempt.run)
            and attempt.seen & other.signature.bit
        ]
        found.append(
            Revision(
                progress.name,
                step.role,
                len(earlier) + 1,
                attempt,
                earlier[-1] if earlier else None,
                _lapsed(progress, attempt),
                # Accept a PDF only from the laptop that recorded the signature.
                documents.get((attempt.id, attempt.record.key)),
            )
        )
    return found


def latest(progress: RackProgress, stage: str | None = None) -> Revision | None:
    """The latest valid sign-off, of this stage or of any."""
    held = [one for one in revisions(progress) if one.current and stage in (None, one.stage)]
    return held[-1] if held else None


def _lapsed(progress: RackProgress, signature: Attempt) -> str:
    if signature.run != progress.run.number:
        return "The rack has begun a new run since."
    if signature.void:
        return f"The signature was voided: {signature.void.data['reason']}"
    if not signature.counts:
        return "Its signer's key was revoked, or was never a supervisor's."
    cell = progress[signature.step].cells.get(None)
    if cell and signature in cell.sound:
        return ""
    history = progress.history
    covered = {signature.step, *progress.procedure.before[signature.step]}
    since = [a for a in history.attempts.values() if a.step in covered and not signature.seen & a.bit]
    for attempt in sorted(since, key=lambda attempt: history.dag.rank(attempt.record)):
        if not attempt.passed and not attempt.void:
            what = "failed" if attempt.verdict == "fail" else "was inconclusive"
            return f"{attempt.step} {what} after it was signed: {' '.join(attempt.reasons) or attempt.note}"
    return next(iter(progress.staleness(signature.step).against(signature)), "A later revision replaces it.")
