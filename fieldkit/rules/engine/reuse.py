"""Detects reused evidence: a measurement may count once, for one step of one rack."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.other_racks import OtherAttempt, OtherRacks, own_names, planned_hosts
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.measurement import Measurement, overlap
from fieldkit.rules.model.step import Step
from fieldkit.rules.model.verdict import Verdict

_RECALLED = "before its instrument was recalled"


@dataclass(frozen=True)
class Use:
    """A measurement used at a step. `attempt` is None until it is recorded."""

    history: History
    step: Step
    item: str | None
    measurement: Measurement
    attempt: Attempt | None = None
    instruments: Collection[str] = ()  # the IDs of those that it names

    def others(self) -> list[Attempt]:
        """This rack's earlier or concurrent attempts that could hold the same samples."""
        history, own = self.history, self.attempt
        tagged = (other for tag in self.measurement.tags for other in history.by_tag.get(tag, ()))
        return [
            other
            for other in dict.fromkeys((*history.by_item.get(self.item, ()), *tagged))
            if other.measurement
            and self.alike(other.measurement)
            and not (own and (other is own or history.dag.saw(other.record, own.record)))
        ]

    def alike(self, other: Measurement) -> bool:
        return other.noun == self.measurement.noun


def used_here(use: Use, rework: int, other_racks: OtherRacks) -> Iterator[str]:
    """Yield reasons why this rack has used the measurement already.

    `rework` is the mask of work and fails that a result of this step must have seen.
    """
    history, own = use.history, use.measurement
    for other in use.others():
        assert other.measurement
        if use.item and other.item and use.item != other.item:
            if use.item in history.plan.cables and own.copies(other.measurement, ()):
                yield own.why_not_own(other.measurement, history.plan.item_name(other.item))
            elif own.hardware & other.measurement.hardware:  # the plan has moved this node to another slot
                there = replace(use, item=other.item)
                if why := _used_before_a_fail(there, other, other_racks):
                    yield f"{why} {own.advice}"
        elif why := _used_earlier(use, other, rework) or _used_before_a_fail(use, other, other_racks):
            yield f"{why} {own.advice}"


def _used_earlier(use: Use, other: Attempt, rework: int) -> str:
    history, step, own = use.history, use.step, use.measurement
    source, trouble = history.procedure.source, True
    same_step = (other.step, other.item) == (step.id, use.item)
    if other.run != history.run.number:
        when, trouble = "in an earlier run", False
    elif other.step in source and step.id not in source:
        when, trouble = "before the move", False
    elif rework & ~(other.seen | other.bit):
        when = "before the latest rework"
    elif own.names_hardware and history.replaced_since(use.item, other.seen):
        when = "before the plan put other hardware here"
    elif history.recalled(other, use.instruments):
        when, trouble = _RECALLED, False
    elif own.one_step and not same_step:
        when, trouble = f"for {other.step}", False
    elif same_step and other.verdict is Verdict.INCONCLUSIVE and not own.continues(other.measurement):
        when, trouble = "in a test that was inconclusive", False
    elif same_step and other.passed and _put_in_doubt(use, other):
        when, trouble = "before a test that was inconclusive", False
    else:
        return ""
    parts = own.repeats(other.measurement, after_trouble=trouble)
    return f"{own.name_of(parts)} already served as evidence {when}." if parts else ""


def _put_in_doubt(use: Use, passed: Attempt) -> bool:
    """Whether a later, separate test was inconclusive."""
    return any(
        later.verdict is Verdict.INCONCLUSIVE
        and not (later.void or later.bit & passed.seen or later.reused)
        and not (later.measurement and use.measurement.repeats(later.measurement, after_trouble=False))
        for later in use.history.attempts_at(use.step.id, use.item).attempts
    )


def _used_before_a_fail(use: Use, other: Attempt, other_racks: OtherRacks) -> str:
    """Reject only the parts that failed before: one bad fibre does not void the other eleven."""
    fails = [
        (fail.failed_parts, "It failed" if fail is other else "It was taken before a fail")
        for fail in use.history.attempts_at(use.step.id, use.item).fails
        if not fail.bit & other.seen
    ]
    fails += (
        (fail.data["failed"], f"It was taken before the fail at {fail.rack}")
        for fail in other_racks.fails(use.step.id, use.item)
        if fail.id not in other.elsewhere
    )
    repeated = use.measurement.repeats(other.measurement, after_trouble=True) if fails else ()
    for failed, cause in fails:
        if parts := overlap(repeated, failed):
            return f"{use.measurement.name_of(parts)} already served as evidence. {cause}, so it cannot pass."
    return ""


def used_elsewhere(use: Use, others: Iterable[OtherAttempt]) -> Iterator[tuple[OtherAttempt, str]]:
    """Yield each attempt among `others` that already used the measurement, with the reason."""
    history, own, attempt = use.history, use.measurement, use.attempt
    names: Collection[str] | None = None
    for other in others:
        freed = other.data.get("withdrawn") and not _recalled_there(use, other)
        if not (other.measurement and use.alike(other.measurement)) or freed:
            continue
        if attempt and (other.knew(attempt) or other.verdict is Verdict.INCONCLUSIVE):
            continue
        if use.item in history.plan.cables and use.item == other.item:
            if why := _used_at_other_end(use, other):
                yield other, why
            continue
        if own.names and not other.data.get("planned") and own.names & planned_hosts(history):
            continue  # the plan assigns this node to this rack
        names = own_names(history) if names is None else names
        if own.copies(other.measurement, names):
            yield other, own.why_not_own(other.measurement, other.name)


def _recalled_there(use: Use, other: OtherAttempt) -> bool:
    named = any(one in use.instruments for one in other.data.get("recalled_if_named", ()))
    return named or bool(other.data.get("recalled"))


def _used_at_other_end(use: Use, other: OtherAttempt) -> str:
    """Both racks of a cable may use one measurement, unless it predates the move or a fail."""
    own = use.measurement
    if other.data.get("source") and use.step.id not in use.history.procedure.source:
        parts, when = own.repeats(other.measurement, after_trouble=False), "before the move"
    elif other.data.get("replaced"):
        parts, when = own.repeats(other.measurement, after_trouble=True), "before the cable was replaced"
    elif _recalled_there(use, other):
        parts, when = own.repeats(other.measurement, after_trouble=False), _RECALLED
    elif other.step == use.step.id:
        knew = other.record.data.get("elsewhere", ())
        here = (fail for fail in use.history.attempts_at(use.step.id, use.item).fails if fail.id not in knew)
        failed = [*other.data.get("failed", ()), *(part for fail in here for part in fail.failed_parts)]
        parts = overlap(own.repeats(other.measurement, after_trouble=True), failed) if failed else ()
        when = "before a fail"
    else:
        return ""
    if not parts:
        return ""
    return f"{own.name_of(parts)} already served as evidence at {other.rack}, {when}. {own.advice}"
