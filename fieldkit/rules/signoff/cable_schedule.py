"""Each cable of a rack as it was built: where it runs, its worst loss and its result."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import WAIVED, ItemState, State, StepProgress
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.plan import Cable, CableKind
from fieldkit.rules.signoff.cable_checks import cable_checks
from fieldkit.rules.steps.fibre import KIND as FIBRE
from fieldkit.rules.steps.fibre import is_baseline
from fieldkit.rules.steps.fibre.loss import BY_BUDGET

PASS, CONNECTED, UNTOUCHED = "pass", "connected", "not unplugged"
UNFINISHED, NOT_DONE, NOT_CHECKED = "unfinished", "not done", "not checked"
PAIR, LINK = "pair", "link"

_TROUBLES = {
    State.CONFLICT: "conflict",
    State.FAILED: "fail",
    State.INCONCLUSIVE: "inconclusive",
    State.STALE: "stale",
}
_Check = tuple[StepProgress, ItemState]


@dataclass(frozen=True)
class WorstLoss:
    db: Decimal
    of: str  # PAIR or LINK
    fibre: int
    limit: Decimal | None


@dataclass(frozen=True)
class BuiltCable:
    cable: Cable
    result: str
    at: str  # the title of the step that keeps it from passing
    loss: WorstLoss | None
    marks: tuple[str, ...]  # such as "marginal" or "replaced"

    @property
    def length_m(self) -> Decimal | None:
        return self.cable.new_length_m or self.cable.length_m


def cable_schedule(progress: RackProgress) -> list[BuiltCable]:
    """The rack's cables, by kind. Nothing done before the move counts towards a result."""
    plan, source = progress.plan, progress.procedure.source
    steps = [
        step
        for step in progress.steps.values()
        if step.id not in source and step.state is not State.NOT_APPLICABLE and not is_baseline(step.step)
    ]
    checks: dict[str, dict[str, _Check]] = {key: {} for key in plan.cables}
    connected, untouched = set[str](), set[str]()
    for handled in cable_checks(progress, steps):
        step = progress.steps[handled.step.id]
        for one in handled.cables if handled.does.connects else ():
            key = one.cable.id
            (untouched if one.stays else connected).add(key)
            checks[key][step.id] = step, step.cells[key if step.step.each else None]
    hoses = [key for key, cable in plan.cables.items() if cable.kind is CableKind.COOLANT]
    for step in steps:
        for item, cell in step.cells.items():
            for key in hoses if item is None and step.step.tests_for_leaks else [item or ""]:
                if key in checks:
                    checks[key][step.id] = step, cell
    found = []
    for cable in sorted(plan.cables.values(), key=lambda cable: list(CableKind).index(cable.kind)):
        own = [checks[cable.id][step.id] for step in steps if step.id in checks[cable.id]]
        untested = CONNECTED if cable.id in connected else UNTOUCHED if cable.id in untouched else NOT_CHECKED
        # A stale reading may be of the cable that was taken out.
        readings = [
            attempt
            for step, cell in own
            if _tests(step) and cell.state is not State.STALE
            for attempt in (cell.sound if cell.state is State.PASSED else cell.current)
        ]
        losses = (loss for attempt in readings for loss in _losses(cable, attempt))
        marks = {
            "marginal": any(attempt.marginal for attempt in readings if attempt.item),
            "by budget": any(attempt.facts.get("method") == BY_BUDGET for attempt in readings),
            "replaced": bool(progress.history.replacements.of(cable.id)),
        }
        found.append(
            BuiltCable(
                cable,
                *_result(own, untested),
                max(losses, key=lambda loss: loss.db, default=None),
                tuple(mark for mark, applies in marks.items() if applies),
            )
        )
    return found


def _tests(step: StepProgress) -> bool:
    return step.step.rules is FIBRE or step.step.tests_for_leaks


def _result(checks: list[_Check], untested: str) -> tuple[str, str]:
    for state, word in _TROUBLES.items():
        if title := _first(step for step, cell in checks if cell.state is state):
            return word, title
    if title := _first(step for step, cell in checks if cell.state is not State.PASSED):
        return UNFINISHED if any(cell.state is State.PASSED for _, cell in checks) else NOT_DONE, title
    if title := _first(step for step, cell in checks if cell.waived):
        return WAIVED, title
    return PASS if any(_tests(step) for step, _ in checks) else untested, ""


def _first(steps: Iterable[StepProgress]) -> str:
    return next((step.step.title or step.id for step in steps), "")


def _losses(cable: Cable, attempt: Attempt) -> Iterator[WorstLoss]:
    facts, stored = attempt.facts, attempt.limits.get("connector_db")
    limit = None if stored is None else Decimal(stored)
    if "worst_db" in facts:
        yield WorstLoss(Decimal(facts["worst_db"]), PAIR, facts["worst_fibre"], limit)
    if "worst_link_db" in facts:
        limit = cable.budget_db if facts.get("method") == BY_BUDGET else limit
        yield WorstLoss(Decimal(facts["worst_link_db"]), LINK, facts["worst_link_fibre"], limit)
