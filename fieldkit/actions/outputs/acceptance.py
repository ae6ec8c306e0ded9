"""The customer's acceptance of a sign-off, with its own PDF, and a witness's word on a pressure hold."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fieldkit.actions.outputs import signoff
from fieldkit.actions.outputs.letterhead import letterhead
from fieldkit.actions.project import saving
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.project import Project
from fieldkit.actions.sync import witnesses
from fieldkit.actions.sync.witnesses import Witness
from fieldkit.actions.work import signatures
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.reporter import Reporter, silent
from fieldkit.common.user_input import line
from fieldkit.rules.engine.progress import RackProgress, awaiting
from fieldkit.rules.model.attempt import Attempt, is_measured
from fieldkit.rules.records import ids
from fieldkit.rules.records.kinds import DocumentData, NoteData, RecordKind
from fieldkit.rules.records.signing import fingerprint
from fieldkit.rules.signoff.revisions import Revision, latest, revisions
from fieldkit.rules.signoff.witnessing import (
    HOLD,
    REASON,
    Acceptance,
    Attestation,
    Testimony,
    acceptances,
    attestations,
    since_signing,
)

MAX_REMARK = 500  # so that it fits the page whole


@dataclass(frozen=True)
class Accepted:
    acceptance: Acceptance
    warnings: list[str]


def to_accept(project: Project, rack: str, stage: str | None = None) -> Revision:
    """The sign-off that the customer would accept now. Refuses if none holds."""
    progress = project.progress(rack)
    stage = stage and signatures.signature_step(progress, stage).role
    revision = latest(progress, stage)
    if revision is None:
        lapsed = [one for one in revisions(progress) if stage in (None, one.stage)]
        why = signoff.verdict(lapsed[-1]) if lapsed else f"{progress.name} has no sign-off to accept."
        raise Refused(f"{why} A supervisor signs first: `fieldkit sign`.")
    if progress.awaited:  # a fail may be among them
        raise Refused(f"{progress.name} cannot be accepted yet. {awaiting(progress.awaited)}")
    return revision


def countersign(
    project: Project, shown: Sequence[Revision], who: Witness, remark: str = "", report: Reporter = silent
) -> list[Accepted]:
    """Accept the sign-offs that `to_accept` gave, all or none. Their PDFs are not touched."""
    remark = clean_remark(remark)
    hashes = [hashlib.sha256(signoff.stored_pdf(project, one)).hexdigest() for one in shown]
    with project.writing():
        who, done = _entitled(project, who), list[Accepted]()
        for revision, sha256 in zip(shown, hashes, strict=True):
            report(len(done), len(shown))
            done.append(_accept(project, revision, sha256, who, remark))
        return done


def _accept(project: Project, revision: Revision, sha256: str, who: Witness, remark: str) -> Accepted:
    from fieldkit.writers import acceptance as paper
    from fieldkit.writers.asbuilt import records as records_file
    from fieldkit.writers.pdf import pades

    rack = revision.signature.record.rack or ""
    if to_accept(project, rack, revision.stage).id != revision.id:
        raise Refused(f"{revision.rack} has been signed again since it was shown. Read the new sign-off.")
    earlier = [one for one in acceptances(project.progress(rack)) if one.revision.id == revision.id]
    if _said_already(earlier, who, remark):
        raise Refused(f"{who.name} has accepted {revision.rack} already, as revision {revision.number}.")
    text = _text(f"{revision.title} was accepted", who, remark)
    said = {"signature": revision.signature.id, "sha256": sha256, **_said(who, remark)}
    data = NoteData(text=text, run=revision.signature.run, acceptance=said)
    note = project.append(rack, RecordKind.NOTE, data, endorser=who.key)
    progress = project.progress(rack)
    head, warnings = letterhead(project)
    made = next(one for one in acceptances(progress) if one.record.id == note.id)
    pdf, undrawn = paper.to_pdf(progress, made, head)
    dag = progress.history.dag
    records = dag.ordered(dag.within(dag.reach((note.id,)), dag.records.values()))
    files = {records_file.NAME: records_file.encode(records)}
    # A viewer shows the certificate's name as the signer, so a laptop's must not be the customer's.
    key, signer = (who.key, who.name) if who.key else (project.key, f"Laptop of {note.person}")
    signed = pades.sign(pdf, key, signer, REASON + note.id, files, field="Acceptance")
    stored = Attachment(file_name(made), signed)
    project.append(rack, RecordKind.DOCUMENT, DocumentData(signature=note.id), files=[stored])
    made = next(one for one in acceptances(project.progress(rack)) if one.record.id == note.id)
    return Accepted(made, [*since_signing(progress, revision), *warnings, *undrawn])


def to_attest(progress: RackProgress, step_id: str | None = None) -> Attempt:
    """The rack's latest pressure hold, passed or not."""
    steps = [progress[step_id]] if step_id else list(progress.steps.values())
    holds = [step for step in steps if step.step.kind == HOLD]
    if step_id and not holds:
        raise BadInput(f"{step_id} is not a pressure hold. Leave out --step to attest the latest.")
    if any(cell.attempt_set.running for step in holds for cell in step.cells.values()):
        raise Refused(f"A hold is under way on {progress.name}. Attest it when it has ended.")
    done = (a for step in holds for a in step.attempts if is_measured(a.source, a.readings) and not a.void)
    attempt = max(done, key=lambda one: progress.history.dag.rank(one.record), default=None)
    if attempt is None:
        raise Refused(f"{progress.name} has no pressure hold to attest. Run one first.")
    return attempt


def attest(project: Project, attempt: Attempt, who: Witness, remark: str = "") -> Attestation:
    """Record that a witness watched the hold that `to_attest` gave. It changes no verdict."""
    rack, remark = attempt.record.rack or "", clean_remark(remark)
    with project.writing():
        who, progress = _entitled(project, who), project.progress(rack)
        if to_attest(progress, attempt.step).id != attempt.id:
            raise Refused(f"{progress.name} has had another hold since this one was shown. Look again.")
        if _said_already([a for a in attestations(progress) if a.attempt.id == attempt.id], who, remark):
            raise Refused(f"{who.name} has attested this hold already.")
        text = _text("The hold was witnessed", who, remark)
        said = {"attempt": attempt.id, **_said(who, remark)}
        data = NoteData(text=text, run=attempt.run, step=attempt.step, attestation=said)
        note = project.append(rack, RecordKind.NOTE, data, endorser=who.key)
        return next(one for one in attestations(project.progress(rack)) if one.record.id == note.id)


def too_late(progress: RackProgress) -> list[str]:
    """A warning if a sign-off's PDF was made before an attestation, and so lacks it."""
    text = (
        "The sign-off's PDF is signed already, and does not change. The next one, and an acceptance, show it."
    )
    return [text] if latest(progress) else []


def clean_remark(remark: str) -> str:
    return remark.strip() and line(remark, "The remark", MAX_REMARK)


def _entitled(project: Project, who: Witness) -> Witness:
    project.require_not_revoked()
    return witnesses.owner_of(project, who.key) if who.key else witnesses.declared(who.name, who.company)


def _said(who: Witness, remark: str) -> dict[str, str]:
    return {"name": who.name, "company": who.company, "remark": remark}


def _text(what: str, who: Witness, remark: str) -> str:
    """The note's words, which are all that release 0.1 shows."""
    proof = "signed with their own key" if who.key else "name only declared"
    return f"{what} by {who.name} of {who.company} ({proof}). {remark}".strip()


def _said_already(earlier: Sequence[Testimony], who: Witness, remark: str) -> bool:
    """A key, or a new remark, adds something."""
    return any(
        (ids.fold(one.who), one.invalid) == (ids.fold(f"{who.name} of {who.company}"), "")
        and remark in ("", one.remark)
        and (one.key or not who.key)
        for one in earlier
    )


def file_name(acceptance: Acceptance) -> str:
    return f"{signoff.file_name(acceptance.revision).removesuffix('.pdf')}-acceptance.pdf"


def stored_pdf(project: Project, acceptance: Acceptance) -> bytes:
    document = acceptance.document
    if document and project.store.attachments.lacking([document["sha256"]]):
        signoff.fetch(project, acceptance.record.rack or "")
    content = signoff.stored_file(project, document["sha256"], document["name"]) if document else None
    if content is None:
        raise Refused(f"{acceptance.title}: its PDF is not on this laptop. Sync with the one that made it.")
    return content


def chosen(progress: RackProgress, stage: str | None = None, code: str | None = None) -> Acceptance:
    """The latest acceptance, a current one if there is any, of this stage or sign-off."""
    stage = stage and signatures.signature_step(progress, stage).role
    found = [
        one
        for one in acceptances(progress)
        if stage in (None, one.revision.stage) and (code is None or ids.id_in(code) == one.revision.id)
    ]
    if not found:
        raise Refused(f"{progress.name} has no such acceptance. Record one with `fieldkit countersign`.")
    return ([one for one in found if one.current] or found)[-1]


def save(project: Project, acceptance: Acceptance, out: Path, *, force: bool = False) -> list[str]:
    """Save an acceptance's PDF. Returns a warning if it no longer holds."""
    if out.suffix.lower() != ".pdf":
        raise BadInput(f"An acceptance is a PDF. Give {out} the ending .pdf.")
    saving.save(out, stored_pdf(project, acceptance), force=force)
    return [] if acceptance.current else [acceptance.told(project.history(acceptance.record.rack or ""))]


def as_data(statement: Acceptance | Attestation) -> dict[str, object]:
    """For scripts."""
    own: dict[str, object]
    if isinstance(statement, Acceptance):
        revision = statement.revision
        own = {"stage": revision.stage, "revision": revision.number, "code": ids.code(revision.id)}
        own |= {"sha256": statement.sha256, "state": statement.standing}
    else:
        attempt = statement.attempt
        own = {"step": attempt.step, "attempt": attempt.id, "verdict": attempt.verdict}
        own |= {"state": "invalid" if statement.invalid else "current"}
    return own | {
        "person": statement.name,
        "company": statement.company,
        "remark": statement.remark,
        "declared": statement.key is None,
        "fingerprint": statement.key and fingerprint(statement.key),
        "time": statement.record.time,
        "record": statement.record.id,
    }
