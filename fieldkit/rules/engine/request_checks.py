"""What may be approved from afar, and what overtakes a request before it is redeemed."""

import re
from collections.abc import Iterator, Sequence

from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.other_racks import gist_of, is_fail
from fieldkit.rules.engine.plan_edits import changes_in
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.project_state import ProjectState
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.attempt import Source
from fieldkit.rules.model.record_schema import understood
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record, canonical
from fieldkit.rules.records.requests import SupervisorRequest

_NEVER = (RecordKind.FOUND, RecordKind.JOIN, RecordKind.START, RecordKind.DOCUMENT)
_SUBJECT = ("name", "key", "sort", "serial", "what", "instrument")  # of a project-wide record
_RECORD_ID = re.compile(rb'"[0-9a-f]{64}"')


def unfit(request: SupervisorRequest) -> str:
    """Why no supervisor may approve this request by code, or ""."""
    if request.signs_off:
        draft = request.drafts[0]
        sound = len(request.drafts) == 1 and draft.rack and isinstance(draft.data.get("stage"), str)
        return "" if sound and request.heads(draft.rack) else "It names no rack and stage to sign."
    for record in request.unsigned:
        if not understood(record):
            return "It holds a record that this release cannot read. Upgrade this laptop."
        # Any other endorsed attempt would count as a signature, which needs a review.
        attempt = record.kind == RecordKind.ATTEMPT and record.endorser
        waiver = (record.data.get("source"), record.data.get("verdict")) == (Source.WAIVER, Verdict.PASS)
        if record.kind in _NEVER or (attempt and not waiver):
            return "It asks for what a supervisor can only do on their own laptop."
    return ""


def overtaken_in_project(request: SupervisorRequest, state: ProjectState) -> Iterator[str]:
    """The project-wide changes that the request had not seen, and that bear on it."""
    own = [record for record in request.unsigned if record.rack is None]
    seen = state.dag.reach(request.heads(None))
    for later in state.dag.within(~seen, state.dag.records.values()) if own else ():
        for record in own:
            same = all(later.data.get(name) == record.data.get(name) for name in _SUBJECT)
            if later.kind == record.kind and same:
                yield f"{later.person} has changed the same thing since."
            elif later.kind == RecordKind.RECALL and record.kind in _RELAXING:
                yield f"There is a new {gist_of(later)}."


_RELAXING = (RecordKind.INSTRUMENT, RecordKind.CALIBRATION_WAIVER)


def overtaken(request: SupervisorRequest, progress: RackProgress) -> Iterator[str]:
    """The rack's records that the request had not seen, and that bear on it."""
    history = progress.history
    since = history.dag.within(~history.dag.reach(request.heads(history.rack)), history.records)
    since = [record for record in since if understood(record)]
    for record in request.unsigned:
        if record.rack == history.rack and record.endorser:
            for later in since:
                if why := _bears_on(record, later, history):
                    yield f"{progress.name}: {why}"
            if record.kind in (RecordKind.ATTEMPT, RecordKind.VOID):
                for fail in filter(is_fail, progress.awaited):
                    if fail.data["step"] == _step_of(record, history):
                        yield f"{progress.name}: a {gist_of(fail)} has come, and waits for earlier records."


def _step_of(record: Record, history: History) -> object:
    voided = history.attempts.get(record.data["attempt"]) if record.kind == RecordKind.VOID else None
    return voided.step if voided else record.data.get("step")


def _bears_on(record: Record, later: Record, history: History) -> str:
    step = _step_of(later, history)
    whole_rack = record.kind in (RecordKind.PLAN, RecordKind.RUN)
    here = step is not None and step == _step_of(record, history)
    attempt = history.attempts.get(later.id)
    if later.kind == RecordKind.RUN and (later.data["number"] > 1 or later.data["begins_at"]):
        return "it has begun a new run since."
    if attempt and not attempt.passed and (here or whole_rack):
        what = "failed" if attempt.verdict is Verdict.FAIL else "been inconclusive"
        return f"{step} has {what} since. {next(iter(attempt.reasons), attempt.note)[:200]}".strip()
    if attempt and attempt.source == Source.SIGNATURE and (whole_rack or record.kind == RecordKind.ADOPT):
        return "it has been signed since."
    if here and later.kind in (RecordKind.VOID, RecordKind.START) and record.kind == RecordKind.ATTEMPT:
        return f"{step} has been {'voided' if later.kind == RecordKind.VOID else 'started'} since."
    if later.kind == RecordKind.PLAN and record.kind in (RecordKind.PLAN, RecordKind.NO_ITEMS):
        changed = dict(changes_in(later)).keys()
        if record.kind == RecordKind.NO_ITEMS or changed & dict(changes_in(record)).keys():
            return f"{later.person} has changed its plan since."
    # Two records that name the same earlier one, as two changes to one punch item do.
    if not attempt and not whole_rack and _names(record) & _names(later):
        return f"{later.person} has changed the same thing since."
    return ""


def _names(record: Record) -> set[bytes]:
    return set(_RECORD_ID.findall(canonical({**record.data, "files": None})))


def blocked(records: Sequence[Record], progress: RackProgress) -> Iterator[str]:
    """Why these waivers could not be given now."""
    waivers = [record.data for record in records if record.kind == RecordKind.ATTEMPT and record.endorser]
    for data in waivers:
        if data["step"] not in progress.steps or data["item"] not in progress[data["step"]].cells:
            yield f"{progress.name} no longer has that step or item."
            return
        for why in progress.obstacles(data["step"], data["item"], waiving=True):
            yield f"{data['step']} on {progress.name} is blocked. {why}"
    if waivers and all(progress[d["step"]].cells[d["item"]].state is State.PASSED for d in waivers):
        yield f"{waivers[0]['step']} on {progress.name} has passed since, so it needs no waiver."


def without_effect(records: Sequence[Record], before: RackProgress, after: RackProgress) -> Iterator[str]:
    """Why records that are now stored do not do what was approved."""
    history, wanted = after.history, dict[str, object]()
    for record in records:
        data = record.data
        if record.kind == RecordKind.PLAN:
            wanted |= dict(changes_in(record))
        elif record.kind == RecordKind.ATTEMPT and record.endorser:
            cell = after[data["step"]].cells[data["item"]]
            if cell.state is not State.PASSED:
                yield f"The waiver would leave {data['step']} {cell.state}. {' '.join(cell.why[:1])}".strip()
        elif record.kind == RecordKind.VOID and not getattr(
            history.attempts.get(data["attempt"]), "void", None
        ):
            yield "That attempt cannot be voided."
    conflicts = after.plan.conflicts.keys() - before.plan.conflicts.keys()
    if conflicts or any(history.edits.values(key) != [value] for key, value in wanted.items()):
        yield f"It conflicts with work on {before.name} since."
