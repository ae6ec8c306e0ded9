"""A trunk's fibres, from an OTDR or a loss tester. Before the move a continuity tester may serve instead."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from fieldkit.common.errors import BadInput
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.plan import Cable, RackPlan
from fieldkit.rules.model.step import Caveat, Headline, Readings, StepKind
from fieldkit.rules.model.verdict import Judgement
from fieldkit.rules.steps.fibre.connectors import LinkLayout
from fieldkit.rules.steps.fibre.loss import (
    BY_BUDGET,
    PASSED,
    UNUSED,
    WHOLE_LINK,
    Fibre,
    FibreLimits,
    LossChange,
    changes,
    judge_continuity,
    judge_fibres,
    verdict_on,
)
from fieldkit.rules.steps.fibre.measurement import TrunkResults
from fieldkit.rules.steps.fibre.shots import shots_in
from fieldkit.rules.steps.fibre.trace import in_thousandths

if TYPE_CHECKING:
    from fieldkit.rules.engine.progress import RackProgress
    from fieldkit.rules.model.step import Step


METER = "meter"  # a loss tester, in the register


def is_baseline(step: "Step") -> bool:
    return bool(step.options.get("baseline"))


def terms_of(step: "Step", plan: RackPlan, item: str | None) -> FibreLimits:
    if item not in plan.trunks:
        raise BadInput(f"{step.id} is done for each trunk. Name one of {plan.name}'s.")
    trunk = plan.trunks[item]
    length = trunk.length_m if is_baseline(step) else trunk.new_length_m or trunk.length_m
    return FibreLimits(
        in_thousandths(plan.limits.connector_db),
        LinkLayout(trunk.pairs, in_thousandths(length) if length else None),
        trunk.wavelengths_nm,
        None if trunk.budget_db is None else in_thousandths(trunk.budget_db),
        trunk.fibres,
        trunk.unused,
        trunk.polarity,
        by_budget(plan),
        _ways_on(plan, trunk),
    )


def by_budget(plan: RackPlan) -> bool:
    """Whether a supervisor chose to let a link within its budget pass."""
    return plan.text("fibre_method") == "budget"


def _ways_on(plan: RackPlan, trunk: Cable) -> str:
    needs = ["give this trunk a budget_db"] if trunk.budget_db is None else []
    if not by_budget(plan):
        needs.append(f"run `fieldkit type {plan.text('type') or 'TYPE'} fibre_method=budget --under-way`")
    return f"Retest on one cord or by OTDR, or have a supervisor {' and '.join(needs)}"


def fibres_of(step: "Step", plan: RackPlan, item: str | None, readings: Readings) -> list[Fibre]:
    terms = terms_of(step, plan, item)
    if "dark" not in readings:
        return judge_fibres(terms, shots_in(readings))
    if not is_baseline(step):
        raise BadInput(f"A continuity tester measures no loss, so it cannot do {step.id}. Use an OTDR.")
    dark = readings["dark"]
    if not isinstance(dark, list) or not all(number in range(1, terms.fibres + 1) for number in dark):
        raise BadInput(
            f"This trunk's fibres are numbered 1 to {terms.fibres}. Name the dark ones among those."
        )
    return judge_continuity(terms, dark)


def fibres_in(progress: "RackProgress", attempt: Attempt | None) -> list[Fibre]:
    """Each fibre's result in an attempt, by the plan of its time. A waiver or a reported fail has none."""
    step = progress.history.step_of(attempt.record) if attempt else None
    if not attempt or not step or not attempt.facts.get("map"):
        return []
    return fibres_of(step, progress.history.edits.at(attempt.seen), attempt.item, attempt.readings)


def baseline_of(progress: "RackProgress", step: "Step", item: str) -> Attempt | None:
    for other in () if is_baseline(step) else progress.steps.values():
        if other.step.kind == step.kind and is_baseline(other.step) and item in other.cells:
            return other.cells[item].latest
    return None


def since_baseline(
    progress: "RackProgress", step: "Step", item: str, fibres: Sequence[Fibre]
) -> dict[int, LossChange]:
    return changes(fibres_in(progress, baseline_of(progress, step, item)), fibres)


def _judge(step: "Step", plan: RackPlan, item: str | None, readings: Readings) -> Judgement:
    fibres = fibres_of(step, plan, item, readings)
    return verdict_on(terms_of(step, plan, item), fibres, continuity="dark" in readings)


def _unchecked(readings: Readings) -> Iterator[str]:
    if "dark" in readings:
        yield "Loss: a continuity tester shows only that light passes."
    elif any("events" not in shot for shot in readings.get("shots", ())):
        yield "Splices, bends and breaks between the connectors: some results have no trace."
    links = [shot for shot in shots_in(readings) if shot.link] if "links" in readings else []
    if any(not shot.stated.length for shot in links):
        yield "The length of some trunks: the loss tester's results give none."
    if any(shot.link and not shot.link.polarity for shot in links):
        yield "The polarity of some trunks: the loss tester's results give none."


def _caveat(facts: Mapping[str, Any]) -> Caveat | None:
    text = (
        "The loss of each connector pair: the pairs were not measured one by one. "
        "Whole links were judged against their budgets, as a supervisor chose."
    )
    return Caveat("by budget", text) if facts.get("method") == BY_BUDGET else None


def _worst(facts: Mapping[str, Any], item: str) -> tuple[Decimal, str]:
    found = []
    if "worst_db" in facts:
        found.append((Decimal(facts["worst_db"]), f"fibre {facts['worst_fibre']} of {item}"))
    if facts.get("method") == WHOLE_LINK and not set(facts["map"]) - {PASSED, UNUSED}:
        # Only a pass on one cord makes the link's loss a bound on each pair's.
        where = f"at most: all of fibre {facts['worst_link_fibre']} of {item}"
        found.append((Decimal(facts["worst_link_db"]), where))
    return max(found)


KIND = StepKind(
    judge=_judge,
    uses=("connector_db",),
    cable_uses=("fibres", "unused", "pairs", "wavelengths_nm", "budget_db"),
    measured=True,
    instrument="otdr",
    other_instruments=(METER,),
    limit=lambda plan: plan.limits.connector_db,
    measurement=TrunkResults,
    unchecked=_unchecked,
    caveat=_caveat,
    each=("trunk",),
    headline=Headline(3, "Loss per connector pair", "connector_db", "dB", _worst),
)
