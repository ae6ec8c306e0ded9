"""Records attempts. Every screen and command comes through here, so blocks are enforced here."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.mistyped import refuse_garbled
from fieldkit.actions.project.project import Project
from fieldkit.actions.work import photos
from fieldkit.actions.work.blocks import blockers, lots_used, reasons_not_to_pass
from fieldkit.actions.work.blocks import check_item as check_item
from fieldkit.actions.work.blocks import hindrances as hindrances
from fieldkit.actions.work.blocks import item_called as item_called
from fieldkit.actions.work.blocks import refuse as refuse
from fieldkit.actions.work.runs import ensure_run
from fieldkit.actions.work.submission import EvidenceCheck
from fieldkit.actions.work.submission import Submission as Submission
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.user_input import line
from fieldkit.rules.engine import transit
from fieldkit.rules.engine.answers import EARLIER, cleaned
from fieldkit.rules.engine.calibration import Instrument, instrument_id
from fieldkit.rules.engine.end_faces import with_scope
from fieldkit.rules.engine.extras import LEAK, extras_in, from_extras
from fieldkit.rules.engine.judging import RULES, judge
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.attempt import Attempt, Source, is_measured
from fieldkit.rules.model.step import Step
from fieldkit.rules.model.verdict import Judgement, Verdict
from fieldkit.rules.records.kinds import AttemptData, RecordKind, StartData
from fieldkit.rules.records.record import Record, as_stored

MAX_REASON = 2000


def record(
    project: Project, rack: str, step_id: str, submission: Submission, *, again: bool = False
) -> Attempt | None:
    """Record one attempt. Returns None for a repeated scan, which is ignored unless `again`."""
    return next(iter(record_many(project, rack, step_id, [submission], again=again)), None)


def record_many(
    project: Project, rack: str, step_id: str, submissions: Iterable[Submission], *, again: bool = False
) -> list[Attempt]:
    """Record one attempt per submission, in one transaction. If any is refused, none is recorded."""
    with project.writing():
        progress = project.progress(rack)
        step = progress.procedure.step(step_id)
        made = []
        for submission in [
            submission for submission in submissions if again or is_new(progress, step, submission)
        ]:
            made.append(_append(project, rack, step, *_judge(project, progress, step, submission)))
            _copy_to_other_end(project, step, submission, made[-1])
        for attempt in made if _leak_tests(progress) else ():
            if any(answer.leak and attempt.readings.get(answer.name) == "no" for answer in step.fields):
                report_leak(project, rack, f"found at {step.id}.")
            elif where := attempt.facts.get(LEAK):
                report_leak(project, rack, where)
        return made


def _copy_to_other_end(project: Project, step: Step, submission: Submission, made: Attempt) -> None:
    """Copy a cable's passing retest to the rack at its other end, where the same fail made it stale."""
    rack, item = made.record.rack, made.item
    if not (rack and item and made.passed and made.measurement):
        return
    if not project.history(rack).attempts_at(step.id, item).fails:
        return
    for other in set(project.racks_with(item)) - {rack}:
        progress = project.progress(other)
        cell = progress.steps[step.id].cells.get(item) if step.id in progress.steps else None
        if cell and cell.state is State.STALE and progress.other_racks.fails(step.id, item):
            with suppress(Refused, BadInput):  # then it is retested there
                there = progress.procedure.steps[step.id]
                judged = _judge(project, progress, there, submission)
                if judged[1].passed:
                    _append(project, other, there, *judged)


def start(
    project: Project,
    rack: str,
    step_id: str,
    *,
    item: str | None = None,
    instruments: Sequence[tuple[str, str]] = (),
    timed_test: Mapping[str, Any] | None = None,
    fibres: list[int] | None = None,
) -> Record:
    """Begin an attempt that takes time. Keep its samples in the journal, under this record's ID."""
    with project.writing():
        progress = project.progress(rack)
        step = progress.procedure.step(step_id)
        check_item(progress, step, item)
        refuse(progress, step, hindrances(project, rack, step.id, item, instruments))
        refuse(progress, step, photos.required(project, progress, step, item)[1])
        run = ensure_run(project, rack)
        data = StartData(run=run, step=step.id, item=item)
        if timed_test:
            data["watch"] = timed_test
        if fibres is not None:
            data["fibres"] = fibres
        if fails := known_fails(progress, step, item):
            data["elsewhere"] = fails
        began = project.append(rack, RecordKind.START, data)
        project.store.journal.open(began.id)
        for sort, serial in instruments if timed_test else ():  # tells a later form which rack each is on
            project.store.preferences.set(f"started.{instrument_id(sort, serial)}", began.id)
        return began


def known_fails(progress: RackProgress, step: Step, item: str | None) -> list[str]:
    """The IDs of the fails that this laptop knows of at the cable's other end."""
    return sorted(fail.id for fail in progress.other_racks.fails(step.id, item))


def open_starts(project: Project) -> list[Record]:
    """The attempts begun on this laptop and not yet finished."""
    return project.store.records.get(project.store.journal.open_starts())


def finish(project: Project, began: Record, submission: Submission) -> Attempt:
    """Close a started attempt. It is never refused: a block makes it inconclusive instead."""
    assert began.rack
    with project.writing():
        if began.id not in project.store.journal.open_starts():
            raise Refused("This attempt has already ended. Start a new one.")
        progress = project.progress(began.rack)
        history, item = progress.history, began.data["item"]
        step, seen = history.step_of(began), history.dag.reach((began.id,))
        assert step and step.rules
        submission = replace(submission, item=item, readings=as_stored(submission.readings))
        try:
            judgement = judge(step, history.edits.at(seen), item, submission.readings)
        except (BadInput, Refused) as error:
            judgement = Judgement.of(doubts=[str(error)])
        evidence = EvidenceCheck(project, progress, step, submission)
        judgement, cross_rack = evidence.adjust(judgement)
        shown, no_photo = photos.required(project, progress, step, item, submission.files)
        submission = replace(submission, photos=shown)
        doubts = [*submission.doubts, *(no_photo if judgement.passed else ())]
        if began.data["run"] != progress.run.number:
            doubts.append("A new run began while it was under way.")
        elif judgement.passed:
            staleness = progress.staleness(step.id)
            doubts += reasons_not_to_pass(project, progress, step, evidence, under_way=True) or [
                *staleness.missed_changes(item, seen),
                *staleness.failed_elsewhere(item, began.data.get("elsewhere", ())),
            ]
            if any(
                not own.passed and not own.bit & seen for own in history.attempts_at(step.id, item).attempts
            ):
                doubts.append("Trouble was recorded while it was under way.")
        project.store.journal.close(began.id)
        attempt = _append(project, began.rack, step, submission, judgement.doubted(doubts), cross_rack, began)
        _copy_to_other_end(project, step, submission, attempt)
        return attempt


def fail(
    project: Project,
    rack: str,
    step_id: str,
    reason: str,
    *,
    item: str | None = None,
    files: Sequence[Attachment] = (),
) -> Attempt:
    """Record a fail with a reason and no reading. A fail can be recorded at any time."""
    reason = line(reason, "The reason", MAX_REASON)
    with project.writing():
        progress = project.progress(rack)
        step = progress.procedure.step(step_id)
        if not progress.steps[step.id].cells or not progress.applies(step.id):
            refuse(progress, step, progress.obstacles(step.id))
        if item is None and None not in progress.steps[step.id].cells:
            raise BadInput(f"{step.id} is done for each {step.each}. Name the one that failed with item=.")
        check_item(progress, step, item)
        submission = Submission(source=Source.REPORT, item=item, files=files, note=reason)
        return _append(project, rack, step, submission, Judgement.of(fails=[reason]), {})


def report_leak(project: Project, rack: str, where: str = "", *, files: Sequence[Attachment] = ()) -> Attempt:
    """Record a leak as a fail of the rack's pressure hold."""
    progress = project.progress(rack)
    if not (leak_tests := _leak_tests(progress)):
        raise Refused(
            f"{progress.name} has no coolant loop to leak. Report the rack that the coolant comes from."
        )
    reason = f"Leak reported: {where}" if where.strip() else "Leak reported."
    return fail(project, rack, leak_tests[0].id, reason, files=files)


def _leak_tests(progress: RackProgress) -> list[Step]:
    steps = progress.procedure.steps.values()
    return [step for step in steps if step.tests_for_leaks and progress.applies(step.id)]


def is_new(progress: RackProgress, step: Step, submission: Submission) -> bool:
    """False for a repeated scan or tick of an item that has already passed."""
    cell = progress.steps[step.id].cells.get(submission.item)
    bare = submission.source is Source.SCAN or (submission.item and submission.source is Source.TICK)
    if not bare or cell is None or cell.state is not State.PASSED or submission.files:
        return True
    if step.fields or step.rules is None or step.rules.measured:
        return True
    judge(step, progress.plan, submission.item, submission.readings)  # a wrong label is still refused
    # Cleaning a trunk that has failed since is rework, not a repeat.
    for other, rests in progress.procedure.itemwise.items():
        if step.work and step.id in rests:
            trouble = (
                a for a in progress.history.attempts_at(other, submission.item).current if not a.passed
            )
            if any(not attempt.bit & done.seen for attempt in trouble for done in cell.sound):
                return True
    return False


def _judge(
    project: Project, progress: RackProgress, step: Step, submission: Submission
) -> tuple[Submission, Judgement, dict[str, Any]]:
    check_item(progress, step, submission.item)
    blocks = blockers(project, progress, step.id, submission.item)
    try:
        submission = _prepare(progress, step, submission)
        assert step.rules
        judgement = judge(step, progress.plan, submission.item, submission.readings)
        judgement = with_scope(judgement, submission.scope)
    except (BadInput, Refused):
        refuse(progress, step, blocks)
        raise
    # A measured fail is recorded even at a blocked step. Ticked answers there are refused.
    answers = submission.source in (Source.TICK, Source.PLAN)
    if judgement.verdict is not Verdict.FAIL or (
        answers and not progress.history.attempts_at(step.id, submission.item).undecided
    ):
        refuse(progress, step, blocks)
    evidence = EvidenceCheck(project, progress, step, submission)
    lapsed = from_extras("against", progress.history, step, submission.readings, -1, project.clock.now())
    doubts = [*submission.doubts, *(lapsed if judgement.passed else ())]
    judgement, cross_rack = evidence.adjust(judgement.doubted(doubts))
    shown, no_photo = photos.required(project, progress, step, submission.item, submission.files)
    submission = replace(submission, photos=shown)
    if judgement.passed and (reasons := reasons_not_to_pass(project, progress, step, evidence) or no_photo):
        raise Refused(f"{step.id} on {progress.name} cannot pass. {' '.join(reasons)}")
    return submission, judgement, cross_rack


def _prepare(progress: RackProgress, step: Step, submission: Submission) -> Submission:
    if step.is_signature:
        raise Refused(f"{step.id} is a supervisor's signature. Use `fieldkit sign`.")
    if step.rules is None or submission.source in (Source.WAIVER, Source.SIGNATURE, Source.REPORT):
        raise Refused(f"{step.id} cannot be recorded this way.")
    if step.rules.measured and not is_measured(submission.source, submission.readings):
        raise Refused(f"{step.id} is measured, so a tick cannot pass it. Give it a reading or a file.")
    if submission.source is Source.TYPED:
        submission = replace(
            submission, note=line(submission.note, "The reason for typing a reading", MAX_REASON)
        )
    readings: dict[str, Any] = as_stored(submission.readings)
    instruments = list(submission.instruments)
    if step.is_form or (step.fields and submission.source is Source.TICK):
        readings = {**cleaned(step, progress.plan, readings), **extras_in(readings)}
        earlier = {}
        for answer in step.fields:
            if answer.instrument and answer.name in readings:
                instruments.append((answer.instrument, readings[answer.name]))
            for attempt in progress.history.attempts_at(answer.same_as, None).current:
                if answer.name in attempt.readings:
                    earlier[answer.name] = attempt.readings[answer.name]
        earlier |= transit.expected(progress.history, step)
        for name in earlier.keys() & readings.keys():  # a seal that differs is a fail that no retest clears
            refuse_garbled(readings[name], earlier[name])
        if earlier:
            readings[EARLIER] = earlier
    return replace(submission, readings=readings, instruments=instruments)


def _append(
    project: Project,
    rack: str,
    step: Step,
    submission: Submission,
    judgement: Judgement,
    cross_rack: Mapping[str, Any],
    began: Record | None = None,
) -> Attempt:
    run = began.data["run"] if began else ensure_run(project, rack)
    history, today = project.history(rack), project.clock.now().date()
    plan = history.edits.at(history.dag.reach((began.id,))) if began else history.plan
    used: list[Instrument | None] = [
        history.project_state.register.find(*pair) for pair in submission.instruments
    ]
    details = {
        "start": began and began.id,
        "readings": submission.readings,
        "scope": submission.scope,
        "photos": [photo.to_data() for photo in submission.photos],
        "facts": judgement.facts,
        "reasons": judgement.reasons,
        "marginal": judgement.marginal,
        "note": submission.note,
        "limits": {name: plan.figures[name] for name in step.figures_used if name in plan.figures},
        "instruments": list({i.id: i.to_data(today) for i in used if i}.values()),
        "lots": lots_used(step, submission),
        **cross_rack,
    }
    data = AttemptData(
        run=run,
        step=step.id,
        item=submission.item,
        verdict=judgement.verdict,
        source=submission.source,
        rules=RULES,
    )
    data |= RecordKind.ATTEMPT.typed({name: value for name, value in details.items() if value})
    raw = (Attachment(*file) for file in from_extras("files", step, submission.readings))
    files = [*submission.files, *raw]
    return history.attempts[project.append(rack, RecordKind.ATTEMPT, data, files=files, judged=True).id]
