"""A rack's review for whoever signs or receives it: worst readings and sorted exceptions."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal

from fieldkit.common.numbers import plain
from fieldkit.common.text import counted, some
from fieldkit.rules.engine.end_faces import standing_fails
from fieldkit.rules.engine.judging import FIRST_RULES
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import ItemState, State
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.step import step_kind, step_kinds
from fieldkit.rules.signoff.exceptions import SignoffException, exceptions
from fieldkit.rules.signoff.wording import step_title, uncapitalised

_MOST_SERIOUS_FIRST = (
    "punch", "waiver", "override", "replanned", "source", "deviation", "replaced", "dated", "ticked",
    "failed", "voided", "typed", "calibration",
)  # fmt: skip
_RETESTED = "Passed on a retest"
_NOUNS = {
    "waiver": "waiver",
    "override": "override",
    "deviation": "deviation",
    "failed": "failed attempt",
    "punch": "punch item",
    "port": "wrong port",
    "source": "source issue",
    "replaced": "replaced part",
}


def _in_full(progress: RackProgress, one: SignoffException) -> str:
    """An exception's text, plus the reading of a marginal pass or the later outcome of a fail."""
    attempt = progress.history.attempts.get(one.record.id) if one.record else None
    if attempt is None or attempt.void:
        return one.text
    step = progress.steps.get(attempt.step)
    cell = step.cells.get(attempt.item) if step else None
    if attempt.passed:
        more = str(attempt.facts.get("summary", "")) if one.sort == "marginal" else ""
    elif cell and cell.sound:
        more = _outcome(attempt, cell)
        if more == _RETESTED and (swaps := _swapped(progress, attempt, cell.sound[-1])):
            more = f"Passed after {some(swaps)} {'were' if swaps[1:] else 'was'} replaced"
    else:
        more = "No valid pass since"
    stop = "" if one.text.endswith((".", "!", "?")) else "."
    return f"{one.text}{stop} {more[0].upper()}{more[1:].rstrip('.')}." if more else one.text


def _outcome(setback: Attempt, cell: ItemState) -> str:
    """How an item came to pass. It is called a retest only if something was tested again."""
    passed = cell.sound[-1]
    if passed.source == Source.WAIVER:
        return "Waived later"
    if standing_fails(cell.attempt_set.attempts):
        return "Ticked later"
    then, now = ({file["sha256"] for file in one.record.files} for one in (setback, passed))
    same = setback.source == passed.source == Source.FILE and now and now <= then
    return "Passed later, from the same files" if same else _RETESTED


def _swapped(progress: RackProgress, setback: Attempt, passed: Attempt) -> list[str]:
    """The parts that this result rests on, and that were replaced between the two attempts."""
    history = progress.history
    since = history.replacements.missed(setback.step, setback.item, setback.seen)
    return list(dict.fromkeys(one.title for one in since if passed.seen & history.dag.bit[one.record.id]))


def _overpressure(attempt: Attempt) -> bool:
    """Whether pumping up passed the never-exceed pressure. Starting the hold again does not undo that."""
    with suppress(KeyError, TypeError, ValueError, ArithmeticError):
        return Decimal(attempt.readings["peak_before"]) > Decimal(attempt.limits["ceiling_bar"])
    return False


def _judged(
    progress: RackProgress, one: SignoffException, replanned: set[tuple[str, str]]
) -> SignoffException:
    """Mark it as corrected only if a later, real pass holds. A waiver or an eased plan corrects nothing."""
    if one.sort == "replaced":
        return replace(one, corrected=not progress.troubled)
    setback = progress.history.attempts.get(one.record.id) if one.record else None
    if setback is None or one.sort not in ("failed", "inconclusive", "voided") or setback.final:
        return one
    if progress.history.rules > FIRST_RULES and _overpressure(setback):
        return one
    step = progress.steps.get(setback.step)
    cell = step.cells.get(setback.item) if step else None
    if cell is None or cell.state is not State.PASSED or cell.waived or (one.step, one.item) in replanned:
        return one
    if not cell.sound or not (passed := cell.sound[-1]).seen & setback.bit:
        return one
    if setback.verdict == "fail" and (setback.void or _outcome(setback, cell) != _RETESTED):
        return one
    summary = str(passed.facts.get("summary", "")).rstrip(".")
    return replace(one, corrected=True, remedy=summary and f"Now: {uncapitalised(summary)}.")


def for_review(progress: RackProgress) -> list[SignoffException]:
    """List the exceptions, most serious first, merging those that many cables or nodes share."""
    places = {sort: at for at, sort in enumerate(_MOST_SERIOUS_FIRST)}
    alike: dict[object, list[SignoffException]] = {}
    every = sorted(exceptions(progress), key=lambda one: places.get(one.sort, len(places)))
    replanned = {(one.step, one.item) for one in every if one.sort == "replanned"}
    for at, one in enumerate(_judged(progress, one, replanned) for one in every):
        one = replace(one, text=_in_full(progress, one), title=step_title(progress.procedure, one.step))
        shared = one.item and one.record and (one.sort, one.step, one.text, one.record.person, one.corrected)
        alike.setdefault(shared or at, []).append(one)
    found = []
    for group in alike.values():
        items = {one.item for one in group}
        step = progress.procedure.steps.get(group[0].step)
        if len(items) > 2 and step:
            group = [replace(group[-1], item=f"{len(items)} {step.each}s", remedy="")]
        found += group
    return found


def tally(found: Iterable[SignoffException]) -> str:
    """Count exceptions in words, such as "1 waiver, 2 failed attempts"."""
    counts = Counter(one.sort for one in found)
    return ", ".join(
        counted(n, _NOUNS[sort]) if sort in _NOUNS else f"{n} {sort}" for sort, n in counts.items()
    )


@dataclass(frozen=True)
class Worst:
    """The worst current reading of one step kind."""

    name: str
    title: str
    unit: str
    state: State
    limit: Decimal
    value: Decimal | None = None  # None where nothing was measured
    where: str = ""
    flags: tuple[str, ...] = ()  # waived, typed, marginal, or a caveat's
    setbacks: int = 0  # attempts that did not pass

    def __str__(self) -> str:
        found = f"{self.value} {self.unit}" if self.value is not None else "not measured"
        if self.state is State.NOT_APPLICABLE:
            return f"{self.title}: does not apply"
        flags = "".join(f", {flag.upper()}" for flag in self.flags)
        return f"{self.title}: {found} (limit {plain(self.limit)}){flags}"


def worst_readings(progress: RackProgress) -> list[Worst]:
    """Find each step kind's worst current reading. Replaced attempts are only counted."""
    found = []
    headlines = [(name, kind.headline) for name, kind in step_kinds().items() if kind.headline]
    for kind, headline in sorted(headlines, key=lambda pair: pair[1].order):
        steps = [
            s for s in progress.steps.values() if s.step.kind == kind and not s.step.options.get("baseline")
        ]
        states = {State.NOT_APPLICABLE, *(step.state for step in steps)}
        current = [a for step in steps for cell in step.cells.values() for a in cell.sound or cell.current]
        readings = []
        for attempt in current:
            with suppress(KeyError, TypeError, ValueError, ArithmeticError):  # a waiver has no reading
                readings.append(headline.read(attempt.facts, progress.plan.item_name(attempt.item)))
        flags = {
            "waived": any(attempt.source == Source.WAIVER for attempt in current),
            "typed": any(attempt.source == Source.TYPED for attempt in current),
            "marginal": any(attempt.marginal for attempt in current),
        }
        flags |= {one.flag: True for attempt in current if (one := step_kind(kind).caveat(attempt.facts))}
        value, where = max(readings) if readings else (None, "")
        found.append(
            Worst(
                kind,
                headline.title,
                headline.unit,
                next(state for state in State if state in states),
                getattr(progress.plan.limits, headline.limit),
                value,
                where,
                tuple(flag for flag, raised in flags.items() if raised),
                sum(not attempt.passed for step in steps for attempt in step.attempts),
            )
        )
    return found
