"""Works out which of the attempts at one step, or one item of it, still stand."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.step import Step
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.records.dag import RecordDag
from fieldkit.rules.records.record import Record


@dataclass(frozen=True, slots=True)
class AttemptSet:
    """The attempts at one step, or at one item of it, in the current run."""

    attempts: tuple[Attempt, ...] = ()
    starts: tuple[Record, ...] = ()
    current: tuple[Attempt, ...] = ()
    running: tuple[Record, ...] = ()
    unanswered: tuple[Attempt, ...] = ()  # fails not yet followed by a pass
    invalidators: int = 0  # mask of the records that a dependent result must have seen
    running_seen: int = 0
    earlier_work: int = 0  # mask of the work of another run that this run began without seeing
    fails: tuple[Attempt, ...] = ()  # all fails that are not void
    undecided: tuple[Attempt, ...] = ()  # final fails that no supervisor has waived or voided


EMPTY = AttemptSet()


def grouped(
    step: Step,
    attempts: tuple[Attempt, ...],
    starts: tuple[Record, ...],
    earlier_work: int,
    voids: Mapping[str, Sequence[Record]],
    dag: RecordDag,
    *,
    current_rules: bool,
) -> AttemptSet:
    """Group one item's attempts and starts. `voids` are the rack's, by the ID of the attempt."""
    if len(attempts) > 1:
        attempts = tuple(sorted(attempts, key=lambda attempt: dag.rank(attempt.record)))
    replaced = answered = waived = invalidators = 0
    for attempt in attempts:
        # A retest that follows a fail at the cable's other end represents that fail here.
        if ((step.work or attempt.elsewhere) and not attempt.only_adds_evidence) or not attempt.passed:
            invalidators |= attempt.bit
        if attempt.counts:
            replaced |= attempt.seen
            answered |= attempt.seen if attempt.passed and not attempt.void else 0
            waived |= attempt.seen if attempt.source == Source.WAIVER and not attempt.void else 0
        for void in voids.get(attempt.id, ()):
            invalidators |= dag.bit[void.id]
            replaced |= attempt.bit
            if attempt.passed:  # the step reopens even where two crews had passed it
                replaced |= dag.seen[void.id] & dag.mask(a.record for a in attempts if a.passed)
    current = tuple(a for a in attempts if a.counts and not replaced & a.bit)
    if voids and current_rules and any(attempt.passed for attempt in current):
        # What a voided retest hid comes back, and conflicts with a pass that never saw it.
        hidden = trouble_unseen_by(current, attempts)
        current = tuple(one for one in attempts if one in current or one in hidden)
    closed = {attempt.data.get("start") for attempt in attempts if attempt.counts}
    running = tuple(s for s in dag.latest(starts) if s.id not in closed and not replaced & dag.bit[s.id])
    fails = tuple(a for a in attempts if a.verdict is Verdict.FAIL and not a.void)
    undecided = tuple(fail for fail in fails if fail.final and not waived & fail.bit)
    return AttemptSet(
        attempts=attempts,
        starts=starts,
        current=current,
        running=running,
        unanswered=tuple(fail for fail in fails if fail in undecided or not answered & fail.bit),
        invalidators=invalidators | earlier_work | dag.mask(starts if step.work else running),
        running_seen=dag.reach(start.id for start in running),
        earlier_work=earlier_work,
        fails=fails,
        undecided=undecided,
    )


def trouble_unseen_by(valid: Iterable[Attempt], attempts: Iterable[Attempt]) -> list[Attempt]:
    """The fails and inconclusive results among `attempts` that are not void, and that none of `valid` saw."""
    seen = 0
    for attempt in valid:
        seen |= attempt.seen
    return [one for one in attempts if not (one.passed or one.void or one.bit & seen)]
