"""What a supervisor must look at before signing."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from decimal import Decimal

from fieldkit.common.numbers import plain
from fieldkit.rules.engine.calibration import called
from fieldkit.rules.engine.evidence_dates import dated
from fieldkit.rules.engine.judging import FIRST_RULES
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.limits import Limits, looser
from fieldkit.rules.model.plan_fields import FIGURES, Guard
from fieldkit.rules.model.record_schema import understood
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record

# The lower one of these is, the less a rack must show.
_DEMANDS = (
    "nodes", "gpus", "nvlinks", "nvlink_gbs", "pcie_gen", "pcie_width", "ports", "port_gbps", "min_busbw",
    "operating_bar", "flow_min_lpm", "width_mm", "depth_mm",
)  # fmt: skip


@dataclass(frozen=True)
class SignoffException:
    # One of: failed, inconclusive, voided, waiver, typed, marginal, calibration, deviation, no-items,
    # override, source, ignored, replanned, dated.
    sort: str
    step: str
    item: str  # its name
    text: str
    record: Record | None
    title: str = ""  # the step's, in a review


def exceptions(progress: RackProgress) -> list[SignoffException]:
    """Everything in this run that is not a plain pass."""
    history, plan = progress.history, progress.plan
    found = [*_overrides(progress), *_at_the_source(progress), *_mismatches(progress), *_backdated(progress)]
    if history.rules > FIRST_RULES:
        found += (
            *_loosened(progress),
            *_replanned(progress),
            *_dated(progress),
            *_from_earlier_runs(progress),
        )
    for record in history.dag.ordered(history.records):
        data = record.data
        if attempt := history.attempts.get(record.id):
            followed = (
                attempt in history.attempts_at(attempt.step, attempt.item).attempts
            )  # from an earlier run
            if attempt.run == progress.run.number or followed:
                item = plan.item_name(attempt.item)
                found += (
                    SignoffException(sort, attempt.step, item, text, record) for sort, text in _in(attempt)
                )
        elif record in history.no_items.values():
            found.append(SignoffException("no-items", "", "", f"The rack has no {data['each']}s.", record))
        elif record in history.edits.ignored:
            found.append(
                SignoffException("ignored", "", "", "A change to the plan lacked a supervisor.", record)
            )
        elif (
            record.kind == RecordKind.DEVIATION
            and understood(record)
            and data.get("run") == progress.run.number
        ):
            found.append(SignoffException("deviation", str(data.get("step") or ""), "", data["text"], record))
    return found


def _in(attempt: Attempt) -> Iterator[tuple[str, str]]:
    reasons = " ".join(attempt.reasons)
    if attempt.void:
        yield "voided", f"A {_called(attempt)} was voided: {attempt.void.data['reason']}"
    elif not attempt.counts:
        yield "ignored", f"This {_called(attempt)} does not count: its key had no right to give it."
    elif not attempt.passed:
        yield "failed" if attempt.verdict == "fail" else "inconclusive", reasons
    else:
        if attempt.source in (Source.WAIVER, Source.TYPED):
            yield attempt.source, attempt.note
        if attempt.marginal:
            yield "marginal", reasons or "Close to its limit."
        for used in attempt.instruments:
            if "waiver" in used:
                yield (
                    "calibration",
                    f"The {called(used['sort'])} {used['serial']} was due on {used['due']}: waived.",
                )


def _called(attempt: Attempt) -> str:
    return "waiver" if attempt.source == Source.WAIVER else attempt.verdict


def _dated(progress: RackProgress) -> Iterator[SignoffException]:
    for step in progress.steps.values():
        for attempt in (attempt for cell in step.cells.values() for attempt in cell.sound):
            own, record = attempt.measurement, attempt.record
            if own and (remark := dated(progress.history, step.step, own, record.when)):
                yield SignoffException(
                    "dated", step.id, progress.plan.item_name(attempt.item), remark, record
                )


def _from_earlier_runs(progress: RackProgress) -> Iterator[SignoffException]:
    """A new run does not undo damage on the road, nor show that the last position's figures fit the next."""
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
    """A limit that the rack's type loosens. One that its own plan sets to another value is an override."""
    plan, usual = progress.plan, _of_its_type(progress)
    for name, standard in asdict(Limits()).items():
        value = plan.figures.get(name)
        if (
            value
            and not (name in plan.own and usual.get(name, value) != value)
            and looser(name, Decimal(value))
        ):
            unit = f" {FIGURES[name].unit}".replace(" ×", "")
            text = (
                f"{FIGURES[name].title} is {value}{unit} for the type {plan.text('type')}. "
                f"The standard is {plain(standard)}{unit}."
            )
            yield SignoffException("override", "", "", text, None)


def _of_its_type(progress: RackProgress) -> dict[str, str]:
    return progress.history.project_state.rack_types.get(fold(progress.plan.text("type")), {})


def _replanned(progress: RackProgress) -> Iterator[SignoffException]:
    """Where the plan was changed after a fail, the pass may be due to that and not to the rack."""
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
                yield SignoffException(
                    "replanned", step.id, progress.plan.item_name(cell.item), text, passed.record
                )


def _backdated(progress: RackProgress) -> Iterator[SignoffException]:
    """A due date is the one thing that a clock decides, so setting it back must not go unseen."""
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
    """A liquid-cooled rack that is planned as air-cooled skips its pressure test, so the signer must know."""
    plan = progress.plan
    usual = _of_its_type(progress)
    for name, value in plan.own.items():
        weighty = name in ("cooling", "spine") or FIGURES[name].guard is Guard.ALWAYS
        eased = name in _DEMANDS and name in usual and Decimal(value) < Decimal(usual[name])
        if eased or (weighty and usual.get(name, value) != value):
            text = f"{FIGURES[name].title} is {value} for this rack, and {usual[name]} for its type."
            yield SignoffException("override", "", "", text, None)


def _at_the_source(progress: RackProgress) -> Iterator[SignoffException]:
    lapsed = [step for step in progress.steps.values() if step.frozen and not step.done]
    if progress.run.begins_at and (missing := [step for step in lapsed if not step.attempts]):
        text = f"The run began at {progress.run.begins_at}: {len(missing)} source steps have no record."
        yield SignoffException("source", "", "", text, progress.run.records[0])
        lapsed = [step for step in lapsed if step.attempts]
    for step in lapsed:
        yield SignoffException(
            "source", step.id, "", f"Now {step.state}, after dispatch. {step.why}".strip(), None
        )


def _mismatches(progress: RackProgress) -> Iterator[SignoffException]:
    """A seal read at the dock, against a dispatch record that arrived only afterwards."""
    for step in progress.steps.values():
        for answer in (answer for answer in step.step.fields if answer.same_as):
            others = progress.history.attempts_at(answer.same_as, None).current
            earlier = dict.fromkeys(str(other.readings.get(answer.name, "")) for other in others)
            for attempt in (attempt for cell in step.cells.values() for attempt in cell.sound):
                now = str(attempt.readings.get(answer.name, ""))
                for was in (was for was in earlier if was and now and fold(was) != fold(now)):
                    text = f"{answer.title} is {now}, but was {was} at {answer.same_as}."
                    yield SignoffException("source", step.id, "", text, attempt.record)
