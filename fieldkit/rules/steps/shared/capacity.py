"""Whether the new position can power and cool a rack, and the lifter can carry it."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from fieldkit.common.numbers import plain
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.model.verdict import Judgement

NEED = ("power_kw", "volts", "phases", "amps")
OFFER = ("new_volts", "new_phases", "new_amps", "new_feeds", "new_cooling_kw")
LIFT = ("weight_kg", "lifter_kg")

LIGHTEST_KG = 20  # anything less was written in tonnes, or with a thousands mark
_MARGINAL_LOAD = Decimal("0.9")
_ROOT_3 = Decimal(3).sqrt()
_HUNDREDTH = Decimal("0.01")


@dataclass(frozen=True)
class Comparison:
    """One capacity check: what the rack needs and what is offered, as text."""

    title: str
    needed: str
    offered: str
    holds: bool
    fault: str  # the message if it fails


def destination_figures(plan: RackPlan) -> tuple[str, ...]:
    """The plan values that the destination check needs."""
    return (*NEED, *OFFER, "new_circuits") if (plan.count("cords") or 1) > 1 else (*NEED, *OFFER)


def lacking(plan: RackPlan, names: Iterable[str]) -> list[str]:
    return [name for name in names if name not in plan.figures]


def described(names: Iterable[str]) -> str:
    return ", ".join(f"{name} ({FIGURES[name].title})" for name in names)


def compare_destination(plan: RackPlan) -> list[Comparison]:
    """Make each comparison that the plan has values for, so that a mismatch shows early."""
    return [*_matches(plan), *_feeds(plan), *_circuit(plan), *_cooling(plan)]


def compare_lifter(plan: RackPlan) -> list[Comparison]:
    weight, rating = map(plan.number, LIFT)
    if weight is None or rating is None:
        return []
    fault = f"The rack weighs {weight} kg and the lifter is rated for {rating} kg. Get a stronger lifter."
    return [Comparison("Lifter rating", f"{weight} kg", f"{rating} kg", weight <= rating, fault)]


def judge_destination(plan: RackPlan) -> Judgement:
    found = compare_destination(plan)
    return Judgement.of(
        fails=_faults(found), doubts=_gaps(plan, destination_figures(plan)), facts=_facts(found)
    )


def judge_lifter(plan: RackPlan) -> Judgement:
    found, doubts = compare_lifter(plan), _gaps(plan, LIFT)
    weight, rating = map(plan.number, LIFT)
    if weight is not None and weight < LIGHTEST_KG:
        doubts.append(f"{weight} kg is too light for a rack. Give weight_kg in kilograms, like 1360.")
    marginal = bool(weight and rating and weight > rating * _MARGINAL_LOAD)
    return Judgement.of(fails=_faults(found), doubts=doubts, facts=_facts(found), marginal=marginal)


def _faults(found: list[Comparison]) -> list[str]:
    return [one.fault for one in found if not one.holds]


def _facts(found: list[Comparison]) -> dict[str, str]:
    return {one.title.lower().replace(" ", "_"): f"{one.offered} (needs {one.needed})" for one in found}


def _gaps(plan: RackPlan, names: Iterable[str]) -> list[str]:
    missing = lacking(plan, names)
    return [f"The plan lacks {described(missing)}."] if missing else []


def _matches(plan: RackPlan) -> Iterable[Comparison]:
    fields = (("volts", "Voltage", " V"), ("phases", "Phases", "-phase"), ("amps", "Amperage", " A"))
    for name, title, unit in fields:
        needed, offered = plan.number(name), plan.number(f"new_{name}")
        if needed is not None and offered is not None:
            fault = f"The rack takes {needed}{unit}, but the new position offers {offered}{unit}."
            yield Comparison(title, f"{needed}{unit}", f"{offered}{unit}", needed == offered, fault)


def _feeds(plan: RackPlan) -> Iterable[Comparison]:
    if feeds := plan.count("new_feeds"):
        fault = "The new position has one feed, so nothing carries the rack when it is lost. It needs two."
        yield Comparison("Feeds", "2", str(feeds), feeds >= 2, fault)
    cords, circuits = plan.count("cords") or 1, plan.count("new_circuits")
    if circuits and cords > 1:
        fault = f"The rack has {cords} cords on each feed and the new position has circuits for {circuits}."
        yield Comparison("Circuits a feed", str(cords), str(circuits), circuits >= cords, fault)


def _circuit(plan: RackPlan) -> Iterable[Comparison]:
    """Check each circuit's load with one feed lost. Circuits with no cord in them do not count."""
    power, cords, limits = plan.number("power_kw"), plan.count("cords") or 1, plan.limits
    if power is None:
        return
    volts, phases, breaker = map(plan.number, ("new_volts", "new_phases", "new_amps"))
    kw_per_amp = volts * (_ROOT_3 if phases == 3 else 1) / 1000 if volts and phases else None
    # A stated rating cannot exceed what the breaker lets through.
    ratings = [plan.number("new_circuit_kw"), kw_per_amp and breaker and kw_per_amp * breaker]
    if offered := min(filter(None, ratings), default=None):
        needed = power * limits.headroom / cords
        share = f"{power} kW" if cords == 1 else f"{power} kW over {cords} cords"
        fault = (
            f"Each circuit offers {_down(offered)} kW and by itself must offer {_up(needed)} kW "
            f"({limits.headroom} × {share})."
        )
        yield Comparison(
            "Each circuit", f"{_up(needed)} kW", f"{_down(offered)} kW", offered >= needed, fault
        )
    if kw_per_amp and breaker:
        current, allowed = power / cords / kw_per_amp, breaker * limits.breaker_share
        fault = (
            f"With one feed lost a circuit carries {_up(current)} A. "
            f"The limit is {_down(allowed)} A, {limits.breaker_share:.0%} of its {breaker} A breaker."
        )
        yield Comparison(
            "Sustained current", f"{_up(current)} A", f"{_down(allowed)} A", current <= allowed, fault
        )


def _cooling(plan: RackPlan) -> Iterable[Comparison]:
    power, offered = plan.number("power_kw"), plan.number("new_cooling_kw")
    if power and offered:
        needed = power * plan.limits.headroom
        fault = (
            f"The new position offers {offered} kW of cooling and must offer {_up(needed)} kW "
            f"({plan.limits.headroom} × {power} kW)."
        )
        yield Comparison("Cooling", f"{_up(needed)} kW", f"{offered} kW", offered >= needed, fault)


# Needs are shown rounded up and offers rounded down, so that a fail never reads as a tie.
def _up(value: Decimal) -> str:
    return plain(value.quantize(_HUNDREDTH, ROUND_CEILING))


def _down(value: Decimal) -> str:
    return plain(value.quantize(_HUNDREDTH, ROUND_FLOOR))
