"""Sign-off exceptions: what a supervisor must review before signing."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from decimal import Decimal

from fieldkit.common.numbers import plain
from fieldkit.common.text import some
from fieldkit.rules.engine import transit
from fieldkit.rules.engine.calibration import called
from fieldkit.rules.engine.end_faces import fails_in_words, standing_fails, takes_microscope
from fieldkit.rules.engine.evidence_dates import dated
from fieldkit.rules.engine.extras import from_extras
from fieldkit.rules.engine.judging import FIRST_RULES
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import State, StepProgress
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.limits import Limits, looser
from fieldkit.rules.model.plan_fields import FIGURES, Guard
from fieldkit.rules.model.record_schema import understood
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record

# Plan values for which a lower number makes the checks easier.
_DEMANDS = (
    "nodes", "gpus", "nvlinks", "nvlink_gbs", "pcie_gen", "pcie_width", "ports", "port_gbps", "min_busbw",
    "operating_bar", "flow_min_lpm", "width_mm", "depth_mm",
)  # fmt: skip

_STANDING = {"port": "wrong port", "punch": "punch item", "source": "at the source", "dated": "old date"}
_CORRECTED = {
    "failed": "corrected",
    "inconclusive": "repeated",
    "voided": "repeated",
    "punch": "closed",
    "port": "corrected",
}


@dataclass(frozen=True)
class SignoffException:
    """One thing for the supervisor to review. It is not a Python exception."""

    # One of: failed, inconclusive, voided, waiver, typed, marginal, calibration, deviation, no-items,
    # override, source, ignored, replanned, dated, punch, ticked, replaced. `findings` adds port.
    sort: str
    step: str
    item: str  # the item's name
    text: str
    record: Record | None
    title: str = ""  # the step's title, set by `for_review`
    corrected: bool = False  # it was put right, and the result that holds now was earned
    remedy: str = ""  # what shows that it was, such as the retest's reading

    @property
    def word(self) -> str:
        """What a list calls it."""
        return (_CORRECTED if self.corrected else _STANDING).get(self.sort, self.sort)


def exceptions(progress: RackProgress) -> list[SignoffException]:
    """List everything in this run that is not a clean pass."""
    history, plan, run = progress.history, progress.plan, progress.run.number
    found = [*_overrides(progress), *_at_the_source(progress), *_mismatches(progress), *_backdated(progress)]
    found += _ticked_after_a_fail(progress)
    found += _punch_items(progress)
    for sort, step, text in from_extras("exceptions", progress):
        found.append(SignoffException(sort, step, "", text, None))
    if history.rules > FIRST_RULES:
        for check in (_loosened, _replanned, _dated, _from_earlier_runs, _replaced):
            found += check(progress)
    for record in history.dag.ordered(history.records):
        data = record.data
        if attempt := history.attempts.get(record.id):
            carried_over = attempt in history.attempts_at(attempt.step, attempt.item).attempts
            if attempt.run == run or carried_over:
                item = plan.item_name(attempt.item)
                for sort, text in _of_attempt(attempt):
                    if sort == "ignored" and _earned(progress, attempt):
                        text += " Another pass stands."
                    found.append(SignoffException(sort, attempt.step, item, text, record))
        elif record in history.no_items.values():
            found.append(SignoffException("no-items", "", "", f"The rack has no {data['each']}s.", record))
        elif record in history.edits.ignored:
            text = "A change to the plan was not signed by a supervisor."
            found.append(SignoffException("ignored", "", "", text, record))
        elif record.kind == RecordKind.DEVIATION and understood(record) and data.get("run") == run:
            found.append(SignoffException("deviation", str(data.get("step") or ""), "", data["text"], record))
    return found


def _earned(progress: RackProgress, attempt: Attempt) -> bool:
    """Whether a valid pass, and no waiver, now stands where this attempt was made."""
    step = progress.steps.get(attempt.step)
    cell = step.cells.get(attempt.item) if step else None
    return bool(cell and any(one.source != Source.WAIVER for one in cell.sound))


def _punch_items(progress: RackProgress) -> Iterator[SignoffException]:
    """Items that are not closed. Each cites its last change, so that a later one needs a new review."""
    for item in progress.history.punch.outstanding:
        text = f"Grade {item.grade}, {item.state}: {item.text.rstrip('.')}. {item.particulars}".strip()
        if lowering := item.lowering:
            why = lowering.data["punch"].get("note", "")
            text += f" {lowering.person} lowered its grade: {why}{from_afar(lowering)}"
        yield SignoffException("punch", item.step, item.id, text, item.records[-1])


def _of_attempt(attempt: Attempt) -> Iterator[tuple[str, str]]:
    reasons = " ".join(attempt.reasons)
    if attempt.void:
        yield (
            "voided",
            f"A {_called(attempt)} was voided: {attempt.void.data['reason']}{from_afar(attempt.void)}",
        )
    elif not attempt.counts:
        yield "ignored", f"One {_called(attempt)} was left out: its key was revoked or not authorised."
    elif not attempt.passed:
        yield "failed" if attempt.verdict == "fail" else "inconclusive", reasons
    else:
        if attempt.source in (Source.WAIVER, Source.TYPED):
            yield attempt.source, attempt.note + from_afar(attempt.record)
        if attempt.marginal:
            yield "marginal", reasons or "Close to its limit."
        for used in attempt.instruments:
            if "waiver" in used:
                name = f"{called(used['sort'])} {used['serial']}"
                yield "calibration", f"The {name} was due on {used['due']}: waived."


def from_afar(record: Record) -> str:
    """Who asked for a supervisor's decision, if it came by a request. It begins with a space."""
    match record.data.get("request"):
        case {"id": str(request), "by": str(person)} if record.endorser:
            return f" (asked by {person}, and approved from afar as request {request})"
    return ""


def _called(attempt: Attempt) -> str:
    return "waiver" if attempt.source == Source.WAIVER else attempt.verdict


def _ticked_after_a_fail(progress: RackProgress) -> Iterator[SignoffException]:
    """Trunks that pass on a technician's word, where the microscope's last verdict on an end is a fail."""
    for step in (one for one in progress.steps.values() if takes_microscope(one.step)):
        for cell in step.cells.values():
            ticks = [attempt for attempt in cell.sound if attempt.source != Source.WAIVER]
            if ticks and (fails := standing_fails(cell.attempt_set.attempts)):
                text = f"{fails_in_words(fails)}. It was then ticked, with no new result from the microscope."
                item = progress.plan.item_name(cell.item)
                yield SignoffException("ticked", step.id, item, text, ticks[-1].record)


def _dated(progress: RackProgress) -> Iterator[SignoffException]:
    for step in progress.steps.values():
        for attempt in step.valid_passes:
            own, record = attempt.measurement, attempt.record
            if own and (remark := dated(progress.history, step.step, own, record.when)):
                item = progress.plan.item_name(attempt.item)
                yield SignoffException("dated", step.id, item, remark, record)


def _replaced(progress: RackProgress) -> Iterator[SignoffException]:
    begun = progress.history.dag.reach(run.id for run in progress.run.records)
    for one in progress.history.replacements.all:
        if one.run >= progress.run.number or not begun & progress.history.dag.bit[one.record.id]:
            marks = (f" {word}: {text}." for word, text in (("Out", one.old), ("In", one.new)) if text)
            text = f"A new {one.part.noun}: {one.reason.rstrip('.')}.{''.join(marks)}"
            yield SignoffException("replaced", "", one.part.name, text, one.record)


def _from_earlier_runs(progress: RackProgress) -> Iterator[SignoffException]:
    """Final fails of earlier runs, and power and cooling values left over from the last position."""
    earlier = [
        one for one in progress.history.attempts.values() if one.run < progress.run.number and not one.void
    ]
    for attempt in earlier:
        if attempt.final:
            text = f"In run {attempt.run}: {' '.join(attempt.reasons)}"
            yield SignoffException("failed", attempt.step, "", text, attempt.record)
    for step in (one for one in progress.steps.values() if one.step.rules and one.step.rules.of_destination):
        for then in [one.limits for one in earlier if one.step == step.id and one.passed][-1:]:
            offer = then.keys() - {"new_site", "new_position"}
            kept = all(then[name] == progress.plan.text(name) for name in offer if name.startswith("new_"))
            if step.done and kept and (old := then.get("new_position")) != progress.plan.text("new_position"):
                text = f"Its power and cooling figures are still those of its last position, {old}."
                yield SignoffException("replanned", step.id, "", text, None)


def _loosened(progress: RackProgress) -> Iterator[SignoffException]:
    """Limits that the rack's type loosens. `_overrides` reports those that its own plan changes."""
    plan, usual = progress.plan, _type_values(progress)
    for name, standard in asdict(Limits()).items():
        value = plan.figures.get(name)
        overridden = name in plan.own and usual.get(name, value) != value
        if value and not overridden and looser(name, Decimal(value)):
            unit = f" {FIGURES[name].unit}".replace(" ×", "")
            text = (
                f"{FIGURES[name].title} is {value}{unit} for the type {plan.text('type')}. "
                f"The standard is {plain(standard)}{unit}."
            )
            yield SignoffException("override", "", "", text, None)


def _type_values(progress: RackProgress) -> dict[str, str]:
    return progress.history.project_state.rack_types.get(fold(progress.plan.text("type")), {})


def _replanned(progress: RackProgress) -> Iterator[SignoffException]:
    """Passes that followed a fail and a plan change, and so may be due to the change."""
    for step in progress.steps.values():
        for cell in step.cells.values():
            fails = [fail for fail in cell.attempt_set.fails if fail.source != Source.REPORT]
            if not (fails and cell.sound):
                continue
            passed = cell.sound[-1]
            then, now = (progress.history.edits.at(one.seen) for one in (fails[0], passed))
            names = step.step.figures_used
            if step.step.rules and step.step.rules.uses_rack_type:
                names = tuple(name for name, figure in FIGURES.items() if figure.guard is not Guard.OPEN)
            changes = [
                f"{FIGURES[name].title.lower()} from {then.text(name)} to {now.text(name) or 'nothing'}"
                for name in names
                if then.text(name) not in ("", now.text(name))
            ]
            if changes:
                text = f"It passed after its plan was changed: {', '.join(changes)}."
                item = progress.plan.item_name(cell.item)
                yield SignoffException("replanned", step.id, item, text, passed.record)


def _backdated(progress: RackProgress) -> Iterator[SignoffException]:
    """Passes that may have met a calibration due date only because the clock was set back."""
    history, latest = progress.history, dict[str, str]()
    for record in history.dag.records.values():  # parents first
        latest[record.id] = day = max([record.time[:10], *(latest[parent] for parent in record.parents)])
        attempt = history.attempts.get(record.id)
        if attempt and attempt.passed and attempt.run == progress.run.number:
            for used in attempt.instruments:
                if record.time[:10] <= str(used.get("due", "")) < day:
                    text = (
                        f"The {called(used['sort'])} {used['serial']} was due on {used['due']}. This pass is "
                        f"dated {record.time[:10]}, but came after a record of {day}: a clock was wrong."
                    )
                    item = progress.plan.item_name(attempt.item)
                    yield SignoffException("calibration", attempt.step, item, text, record)


def _overrides(progress: RackProgress) -> Iterator[SignoffException]:
    """Overrides of the rack type that weaken a check. Planning a rack as air-cooled skips its hold."""
    plan = progress.plan
    usual = _type_values(progress)
    for name, value in plan.own.items():
        guarded = name in ("cooling", "spine") or FIGURES[name].guard is Guard.ALWAYS
        eased = name in _DEMANDS and name in usual and Decimal(value) < Decimal(usual[name])
        if eased or (guarded and usual.get(name, value) != value):
            text = f"{FIGURES[name].title} is {value} for this rack, and {usual[name]} for its type."
            yield SignoffException("override", "", "", text, None)


def _at_the_source(progress: RackProgress) -> Iterator[SignoffException]:
    lapsed = [step for step in progress.steps.values() if step.frozen and not step.done]
    if progress.run.begins_at and (missing := [step for step in lapsed if not step.attempts]):
        text = f"The run began at {progress.run.begins_at}: {len(missing)} source steps have no record."
        known = transit.dispatched(progress.history)
        if known and known.sheet and not transit.doubt(progress.history, known.sheet):
            text += f" Its signed transit sheet says that {known.sheet.person} dispatched it."
        yield SignoffException("source", "", "", text, progress.run.records[0])
        lapsed = [step for step in lapsed if step.attempts]
    receive = progress.procedure.with_role("receive")
    for text, record in dict(transit.disagreements(progress.history)).items():
        yield SignoffException("source", receive.id if receive else "", "", text, record)
    for step in lapsed:
        text = _unlabelled(progress, step) or f"Now {step.state}, after dispatch. {step.why}".strip()
        yield SignoffException("source", step.id, "", text, None)


def _unlabelled(progress: RackProgress, step: StepProgress) -> str:
    """Say so if all that a labelling step lacks is the labels of cables that were replaced."""
    left = [item for item, cell in step.cells.items() if not cell.sound]
    swaps = progress.history.replacements
    if not (step.step.labels_cables and step.state is State.STALE and all(map(swaps.of, left))):
        return ""
    return f"Replaced, and no new label was scanned: {some(map(progress.plan.item_name, left))}."


def _mismatches(progress: RackProgress) -> Iterator[SignoffException]:
    """Answers that differ from an earlier step's which was synced later, such as a seal number."""
    for step in progress.steps.values():
        for answer in (answer for answer in step.step.fields if answer.same_as):
            others = progress.history.attempts_at(answer.same_as, None).current
            earlier = dict.fromkeys(str(other.readings.get(answer.name, "")) for other in others)
            for attempt in step.valid_passes:
                now = str(attempt.readings.get(answer.name, ""))
                for was in (was for was in earlier if was and now and fold(was) != fold(now)):
                    text = f"{answer.title} is {now}, but was {was} at {answer.same_as}."
                    yield SignoffException("source", step.id, "", text, attempt.record)
