"""The whole plan, checked before the truck leaves."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from fieldkit.common.numbers import plain
from fieldkit.common.text import counted, some
from fieldkit.rules.engine.history import UNPLACED
from fieldkit.rules.engine.plan_edits import CABLE, DEVICE
from fieldkit.rules.model.plan import Cable, RackPlan
from fieldkit.rules.model.verdict import Judgement, Verdict
from fieldkit.rules.plan_import.cabling import reused_ports
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps.shared import capacity
from fieldkit.rules.steps.topology import gaps

EIGHT_FIBRES = "eight-fibres"  # the check whose finding fieldkit can fix
MIDDLE_FIBRES = (5, 6, 7, 8)
# Four lanes each way on parallel fibres, SR4.2 too. FR4, LR4 and CWDM4 put their lanes on two fibres.
_FOUR_LANES = re.compile(r"(?:(?<![a-z])|(?<=base)|(?<=\dg)|(?<=\dx))((?:[cex]?sr|x?dr|vr|psm|plr)-?4)(?!\d)")


class Level(StrEnum):
    """How serious a finding is."""

    FAIL = "fail"  # the plan as written cannot work
    MISSING = "missing"  # it cannot be checked yet
    NOTE = "note"  # it can work, if someone acts on this


@dataclass(frozen=True)
class Finding:
    """One problem in the plan, and the racks that have it."""

    level: Level
    check: str
    racks: tuple[str, ...]  # names
    message: str


def verdict(findings: Iterable[Finding]) -> Verdict:
    """The overall verdict on the findings."""
    levels = {finding.level for finding in findings}
    if Level.FAIL in levels:
        return Verdict.FAIL
    return Verdict.INCONCLUSIVE if Level.MISSING in levels else Verdict.PASS


def preflight(plans: Iterable[RackPlan]) -> list[Finding]:
    """Check all the plans, and list findings worst first. Racks with the same fault share one."""
    every = list(plans)
    racks = [plan for plan in every if plan.id != UNPLACED]
    alike: dict[tuple[Level, str, str], list[str]] = {}
    for plan in racks:
        for one in (*_basics(plan), *_capacity(plan), *_pressure(plan), *_cables(plan)):
            alike.setdefault(one, []).append(plan.name)
    found = [Finding(level, check, tuple(names), text) for (level, check, text), names in alike.items()]
    found += [*_positions(racks), *_cdus(racks), *_ports(racks), *_shared_cables(racks)]
    found += eight_fibre_findings(racks)
    for plan in every:
        for what, items in (
            (("cables", plan.cables), ("devices", plan.devices)) if plan.id == UNPLACED else ()
        ):
            if items:
                text = f"These {what} have no rack: {some(item.name for item in items.values())}."
                found.append(Finding(Level.MISSING, "unplaced", (), text))
    if not racks:
        found.append(Finding(Level.MISSING, "racks", (), "The plan has no racks. Import a rack list."))
    return sorted(found, key=lambda finding: list(Level).index(finding.level))


def uses_eight_fibres(trunk: Cable) -> bool:
    """Whether a trunk's optics leave its middle four fibres dark, and the plan would test all twelve."""
    return trunk.fibres == 12 and not trunk.unused and bool(_FOUR_LANES.search(fold(trunk.medium)))


def eight_fibre_findings(racks: Iterable[RackPlan]) -> Iterator[Finding]:
    """One finding for all the trunks of these racks that use eight fibres of twelve."""
    found = [(plan, trunk) for plan in racks for trunk in plan.trunks.values() if uses_eight_fibres(trunk)]
    if trunks := {trunk.id: trunk for _, trunk in found}.values():
        optics = sorted({one.upper() for trunk in trunks for one in _FOUR_LANES.findall(fold(trunk.medium))})
        text = (
            f"{'/'.join(optics)} on MPO-12 uses eight fibres (1-4 and 9-12), but the plan tests all 12 of "
            f"{counted(len(trunks), 'trunk')}: {some((trunk.name for trunk in trunks), 3)}. Set unused=5-8."
        )
        yield Finding(Level.NOTE, EIGHT_FIBRES, tuple(dict.fromkeys(plan.name for plan, _ in found)), text)


_Faults = Iterator[tuple[Level, str, str]]


def _basics(plan: RackPlan) -> _Faults:
    if not plan.text("type"):
        yield Level.MISSING, "type", "The rack has no type. Set one in its plan, or import it again."
    if not plan.text("new_position"):
        yield Level.MISSING, "position", f"The plan lacks {capacity.described(['new_position'])}."
    if plan.conflicts:
        names = (plan.item_name(key.removeprefix(CABLE).removeprefix(DEVICE)) for key in plan.conflicts)
        yield Level.FAIL, "conflict", f"Two laptops changed {some(names)} differently. Set each again."
    hosts, slots = sum(device.role == "node" for device in plan.devices.values()), plan.count("nodes")
    if hosts and slots and hosts != slots:
        yield (
            Level.NOTE,
            "nodes",
            f"The device list has {hosts} GPU nodes, and the rack's figures say {slots}.",
        )


def _capacity(plan: RackPlan) -> _Faults:
    judged: list[tuple[str, Judgement, list[capacity.Comparison]]] = [
        ("destination", capacity.judge_destination(plan), capacity.compare_destination(plan))
    ]
    if plan.text("procedure") != "install":  # a new rack arrives on its maker's lifter
        judged.append(("lifter", capacity.judge_lifter(plan), capacity.compare_lifter(plan)))
    for check, judgement, comparisons in judged:
        faults = {one.fault for one in comparisons if not one.holds}
        yield from ((Level.FAIL if why in faults else Level.MISSING, check, why) for why in judgement.reasons)
        if judgement.marginal:
            yield Level.NOTE, check, "The rack weighs over 90% of the lifter's rating."


def _pressure(plan: RackPlan) -> _Faults:
    if plan.text("cooling") != "liquid":
        return
    operating, ceiling = plan.number("operating_bar"), plan.number("ceiling_bar")
    if not (operating and ceiling):
        missing = capacity.described(capacity.lacking(plan, ("operating_bar", "ceiling_bar")))
        yield Level.MISSING, "pressure", f"The plan lacks {missing}. Ask the rack's maker."
    elif (target := operating * plan.limits.hold_factor) > ceiling:
        text = (
            f"The test pressure of {plain(target)} bar is above the never-exceed pressure of {ceiling} bar."
        )
        yield Level.FAIL, "pressure", f"{text} Ask the rack's maker how to test it."
    low, high = plan.number("flow_min_lpm"), plan.number("flow_max_lpm")
    if low and high and low > high:
        yield Level.FAIL, "flow", f"The lowest coolant flow, {low} L/min, is above the highest, {high} L/min."
    if not plan.text("cdu") and plan.text("procedure") != "install":
        yield Level.NOTE, "cdu", "The plan names no CDU, so it cannot tell which racks share one."


def _cables(plan: RackPlan) -> _Faults:
    yield from ((Level.MISSING, "cables", gap.text) for gap in gaps(plan))
    old_cdu, new_cdu = plan.text("cdu"), plan.text("new_cdu")
    if old_cdu and new_cdu and fold(old_cdu) != fold(new_cdu):
        left = [
            cable.name
            for cable in plan.cables.values()
            if any(fold(old_cdu) in (fold(end.device), fold(end.rack)) for end in cable.new_ends)
        ]
        if left:
            text = f"Labels would send {some(left)} to {old_cdu}, but the new CDU is {new_cdu}."
            yield Level.NOTE, "cdu", f"{text} Give each its new end."
    changed = [(c, c.length_m, c.new_length_m) for c in plan.cables.values() if c.length_m and c.new_length_m]
    for longer, advice in ((True, "Order longer cables"), (False, "Plan where the slack goes")):
        names = [
            f"{cable.name} ({plain(old)} → {plain(new)} m)"
            for cable, old, new in changed
            if old != new and (new > old) == longer
        ]
        if names:
            yield Level.NOTE, "lengths", f"{advice}: {some(names)}."


def _groups(racks: Sequence[RackPlan], name: str, site: str) -> Iterator[list[RackPlan]]:
    """The racks that share a value at one site. A rack with no site could be at any."""
    sharing: dict[str, dict[str, list[RackPlan]]] = {}
    for plan in racks:
        if plan.text(name):
            sharing.setdefault(fold(plan.text(name)), {}).setdefault(fold(plan.text(site)), []).append(plan)
    for sites in sharing.values():
        anywhere = sites.pop("", [])
        yield from ([*group, *anywhere] for group in sites.values() or [[]])


def _names(racks: Iterable[RackPlan]) -> tuple[str, ...]:
    return tuple(plan.name for plan in racks)


def _positions(racks: Sequence[RackPlan]) -> Iterator[Finding]:
    for when, verb in (("new_", "are all planned for"), ("", "all stand at")):
        for group in _groups(racks, f"{when}position", f"{when}site"):
            if len(group) > 1:
                words = verb.replace("all", "both") if len(group) == 2 else verb
                text = f"{some(_names(group))} {words} {group[0].text(f'{when}position')}. Correct one."
                yield Finding(Level.FAIL, "position", _names(group), text)
    standing = {(fold(plan.text("site")), fold(plan.text("position"))): plan for plan in racks}
    for plan in racks:
        place = fold(plan.text("new_site")), fold(plan.text("new_position"))
        if all(place) and (other := standing.get(place)) and other is not plan:
            text = f"{plan.name} goes to {plan.text('new_position')}, where {other.name} stands now."
            level, advice = (
                (Level.NOTE, "must leave first")
                if other.text("new_position")
                else (Level.FAIL, "has nowhere to go")
            )
            yield Finding(level, "position", (plan.name, other.name), f"{text} {other.name} {advice}.")


def _cdus(racks: Sequence[RackPlan]) -> Iterator[Finding]:
    for group in _groups(racks, "cdu", "site"):
        if len({fold(plan.text("wave")) for plan in group}) > 1:
            text = f"{group[0].text('cdu')} cools racks of different waves. Each needs its own branch valve."
            yield Finding(Level.NOTE, "cdu", _names(group), text)


def _distinct_cables(racks: Sequence[RackPlan]) -> Mapping[str, Cable]:
    return {key: cable for plan in racks for key, cable in plan.cables.items()}


def _ports(racks: Sequence[RackPlan]) -> Iterator[Finding]:
    names = {fold(plan.name): plan.name for plan in racks}
    # A breakout does share a port, so this is no fail.
    for end, users in reused_ports(_distinct_cables(racks).values(), new=True):
        touched = (names.get(fold(e.rack)) for cable in users for e in (cable.a, cable.b))
        text = f"After the move, port {end} takes {len(users)} cables: {some(c.name for c in users)}."
        yield Finding(Level.NOTE, "ports", tuple(dict.fromkeys(filter(None, touched))), text)


def _shared_cables(racks: Sequence[RackPlan]) -> Iterator[Finding]:
    by_name = {fold(plan.name): plan for plan in racks}
    unlike: dict[tuple[str, ...], dict[str, str]] = {}
    for plan in racks:
        for key, cable in plan.cables.items():
            for end in (cable.a, cable.b):
                other = by_name.get(fold(end.rack), plan)
                if other is not plan and other.cables.get(key) != cable:
                    unlike.setdefault(tuple(sorted((plan.name, other.name))), {})[key] = cable.name
    for pair, cables in unlike.items():
        text = f"The two racks' plans disagree on {some(cables.values())}. Import or edit each cable again."
        yield Finding(Level.FAIL, "cables", pair, text)
