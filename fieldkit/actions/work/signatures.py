"""The supervisor's signature on a rack."""

from fieldkit.actions.project.project import Project
from fieldkit.actions.work.blocks import refuse
from fieldkit.actions.work.rereading import misread
from fieldkit.common.errors import BadInput, Refused
from fieldkit.rules.engine.judging import RULES
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.step import Step
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.records.kinds import AttemptData, RecordKind
from fieldkit.rules.records.signing import SigningKey


def signature_step(progress: RackProgress, stage: str) -> Step:
    step = progress.procedure.with_role(stage.strip().lower())
    if step is None or not step.is_signature:
        stages = ", ".join(step.role for step in progress.procedure.steps.values() if step.is_signature)
        raise BadInput(f"{progress.name} has no signature for {stage!r}. Its stages: {stages or 'none'}.")
    return step


def covered(progress: RackProgress, step: Step) -> list[Attempt]:
    """The passes that this signature would cover."""
    steps = (progress.steps[other] for other in progress.procedure.before[step.id])
    return [attempt for other in steps for cell in other.cells.values() for attempt in cell.sound]


def unsignable(project: Project, rack: str, stage: str) -> list[str]:
    """Why the rack cannot be signed now. Empty when it can."""
    with project.reading():
        progress = project.progress(rack)
        step = signature_step(progress, stage)
        if reasons := progress.obstacles(step.id):
            waits = (progress.steps[other] for other in progress.waits_for(step.id))
            return reasons + [f"{other.id}: {other.why}" for other in waits if other.why][:1]
        reasons += (f"{why} Do it again." for why in misread(project, progress).values())
        if lacking := project.missing_files(rack):
            which = f"{len(lacking)} attachments, such as {lacking[0]}" if lacking[1:] else lacking[0]
            reasons.append(f"This laptop lacks {which}. Sync with attachments, then sign.")
        return reasons


def sign(project: Project, rack: str, stage: str, *, supervisor: SigningKey | None = None) -> Attempt:
    """Record the signature only. The caller stores its PDF in the same transaction."""
    with project.writing():
        progress = project.progress(rack)
        step = signature_step(progress, stage)
        refuse(progress, step, unsignable(project, rack, stage))
        if progress.signature(step.role):
            raise Refused(f"{progress.name} is already signed as {step.role}, and that signature holds.")
        endorser = project.require(supervisor, "sign off a rack")
        earlier = [a for a in progress.steps[step.id].attempts if a.passed and a.counts]
        readings = {
            "stage": step.role,
            "revision": len(earlier) + 1,
            "supersedes": earlier[-1].id if earlier else None,
        }
        data = AttemptData(
            run=progress.run.number,
            step=step.id,
            item=None,
            verdict=Verdict.PASS,
            source=Source.SIGNATURE,
            rules=RULES,
            readings=readings,
            covers=sorted(attempt.id for attempt in covered(progress, step)),
        )
        history = project.history(rack)
        return history.attempts[project.append(rack, RecordKind.ATTEMPT, data, endorser=endorser).id]
