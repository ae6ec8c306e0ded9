"""The supervisor's side: what a request asks, what this laptop knows of it, and the approval."""

from collections.abc import Iterator
from dataclasses import dataclass

from fieldkit.actions.outputs import signoff
from fieldkit.actions.outputs.signoff import Review
from fieldkit.actions.project.project import Project
from fieldkit.actions.work import request_queue, request_text
from fieldkit.actions.work.request_queue import RequestState
from fieldkit.actions.work.request_text import one_line
from fieldkit.common.errors import Refused
from fieldkit.common.text import some, utc
from fieldkit.rules.engine import request_checks
from fieldkit.rules.engine.states import TROUBLE
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.requests import SupervisorRequest, write_approval
from fieldkit.rules.records.signing import SigningKey, fingerprint


@dataclass(frozen=True)
class Examined:
    """A request, as a supervisor sees it before approving."""

    request: SupervisorRequest
    racks: list[str]  # their names
    origin: str
    asks: list[str]
    known: list[str]  # how its steps stand on this laptop
    warnings: list[str]
    lacks_records: bool
    blocks: list[str]  # why it cannot be approved
    review: Review | None = None  # for a sign-off


def examine(project: Project, request: SupervisorRequest) -> Examined:
    """Word a request, and check it against this laptop's records."""
    if why := request_checks.unfit(request):
        raise Refused(f"That request cannot be approved. {why}")
    with project.reading():
        names = {rack: request_text.rack_name(project, request, rack) for rack in request.racks}
        behind = [rack for rack in names if not _has(project, request, rack)]
        lacks = bool(behind) if names else not _has(project, request, None)
        laptop = project.state.trust_store.laptops.get(request.key)
        whose = f"the laptop of {laptop.name}" if laptop else "a laptop"
        origin = (
            f"Asked by {one_line(request.person)} at {utc(request.time)}, "
            f"on {whose} ({fingerprint(request.key)[:9]})."
        )
        warnings, blocks, review = [], list(_blocks(project, request, behind)), None
        if lacks:
            what = some((names[rack] for rack in behind), 3) or "the project"
            warnings.append(
                f"This laptop lacks the latest records of {what}, so it cannot show what led to this. "
                + ("A sign-off needs them all." if request.signs_off else "Sync first, or ask.")
            )
        if not laptop:
            warnings.append("That laptop's joining has not reached this one. Make sure who sent the code.")
        warnings += _signatures_at_stake(project, request)
        known = list(dict.fromkeys(_known(project, request)))
        if request.signs_off and lacks:
            blocks.append("Sync with the laptop that asked, then approve it.")
        elif request.signs_off:
            review = signoff.review(project, request.racks[0], request.drafts[0].data["stage"])
            known += _reviewed(review)
            blocks += review.blocks
        asks = request_text.asks(project, request)
    blocks = list(dict.fromkeys(blocks))[:3]
    return Examined(request, list(names.values()), origin, asks, known, warnings, lacks, blocks, review)


def _has(project: Project, request: SupervisorRequest, rack: str | None) -> bool:
    here = (project.history(rack) if rack else project.state).dag.records
    return all(head in here for head in request.heads(rack)) and (
        not rack or bool(project.history(rack).records)
    )


def _signatures_at_stake(project: Project, request: SupervisorRequest) -> Iterator[str]:
    changed = (d.rack for d in request.drafts if d.kind in (RecordKind.PLAN, RecordKind.VOID))
    for rack in dict.fromkeys(changed):
        if rack and (summary := project.summary(rack)) and summary.signed:
            yield f"{summary.name} is signed. If this reopens a step, it supersedes that signature."


def _blocks(project: Project, request: SupervisorRequest, behind: list[str]) -> Iterator[str]:
    trust_store, queued = project.state.trust_store, request_queue.standing(project, request)
    if not queued.open:
        ending = "carried out" if queued.state is RequestState.REDEEMED else queued.outcome
        yield f"It was {ending.rstrip('.')}."
        return
    if request.key in trust_store.laptops and not trust_store.active(request.key):
        yield "The laptop that asks is revoked."
    if request.signs_off:
        return
    for record in request.unsigned:
        if record.kind == RecordKind.ATTEMPT and record.rack and record.endorser:
            step = project.history(record.rack).step_of(record)
            if step and (step.safety or step.is_signature):
                yield f"{step.id} is safety-critical, so it cannot be waived."
    if _has(project, request, None):
        yield from request_checks.overtaken_in_project(request, project.state)
    for rack in request.racks:
        if rack not in behind:
            yield from request_checks.overtaken(request, project.progress(rack))


def _known(project: Project, request: SupervisorRequest) -> Iterator[str]:
    """The asked step's state here, and any other trouble on its rack."""
    for rack in request.racks:
        if project.summary(rack):
            progress, own = project.progress(rack), [d.data for d in request.drafts if d.rack == rack]
            asked = {str(data.get("step")) for data in own}
            shown = [s for s in progress.steps.values() if s.id in asked or s.state in TROUBLE]
            shown.sort(key=lambda step: step.id not in asked)
            for step in shown[:5]:
                yield one_line(f"On this laptop, {step.id} on {progress.name} is {step.word}. {step.why}")


def _reviewed(review: Review) -> Iterator[str]:
    yield f"Review: {review.findings}."
    yield from (f"  {one}" for one in review.worst)
    for one in review.findings:
        yield "  " + one_line(f"{one.word.upper()} {one.step} {one.item}: {one.text}")
    if review.earlier and review.earlier.lapsed:
        yield f"  Revision {review.earlier.number} is superseded. {review.earlier.lapsed}"


def require_approvable(examined: Examined) -> None:
    if examined.blocks:
        raise Refused(f"Request {examined.request.id} cannot be approved. {' '.join(examined.blocks)}")


def approve(project: Project, seen: Examined, supervisor: SigningKey | None) -> str:
    """Endorse the request that was examined, and return the approval's code. It also goes by sync."""
    request = seen.request
    if seen.review:
        signoff.check(project, [seen.review])
    with project.writing():
        require_approvable(examine(project, request))
        key = project.require(supervisor, "approve a request")
        if any(d.kind == RecordKind.REVOKE and d.data["key"] == key.public for d in request.drafts):
            raise Refused(
                "A key cannot revoke itself. Another supervisor, or the recovery key, must approve."
            )
        if earlier := request_queue.standing(project, request).approval:
            return earlier
        if request.signs_off:
            require_approvable(seen)
            assert seen.review
            signoff.sign_reviewed(project, seen.review, key)
        code = write_approval(request, key, project.state.trust_store.supervisors[key.public].name)
        request_queue.post(project, request_queue.ASKED, request, request.code)
        request_queue.post(project, request_queue.ANSWERED, request, code)
        if request.signs_off:  # there is nothing left to redeem
            request_queue.post(project, request_queue.CLOSED, request, RequestState.REDEEMED)
        return code
