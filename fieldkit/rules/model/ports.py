"""The ports that a plan names, and the steps at which cables are unplugged or plugged in."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from fieldkit.common.errors import BadInput
from fieldkit.rules.model.plan import Cable, CableKind, End, RackPlan
from fieldkit.rules.model.step import Step
from fieldkit.rules.records import ids
from fieldkit.rules.records.ids import fold

UNPLUGS, CONNECTS = "unplugs", "connects"  # a step's options, each a list of kinds of cable

# By step ID, so that racks under a procedure stored by release 0.1 have them too.
_BUILT_IN = {
    "disconnect-mpo": {UNPLUGS: [CableKind.FIBRE]},
    "leave-nvlink": {UNPLUGS: [CableKind.COPPER, CableKind.POWER]},
    "cap-couplings": {UNPLUGS: [CableKind.COOLANT]},
    "connect-power": {CONNECTS: [CableKind.POWER]},
    "torque": {CONNECTS: [CableKind.COOLANT]},
    "connect-mpo": {CONNECTS: [CableKind.FIBRE]},
    "bend-radius": {CONNECTS: [CableKind.COPPER]},
}
NOUNS = {
    CableKind.FIBRE: "trunk",
    CableKind.COPPER: "copper cable",
    CableKind.POWER: "power cord",
    CableKind.COOLANT: "hose",
}


@dataclass(frozen=True)
class Handling:
    """What a step does with cables."""

    connects: bool  # else it unplugs them
    kinds: tuple[CableKind, ...]

    def cables(self, plan: RackPlan) -> list[Cable]:
        return [cable for cable in plan.cables.values() if cable.kind in self.kinds]

    def ends(self, cable: Cable) -> dict[str, End]:
        """The cable's ends at this step's site, as "a" and "b"."""
        return dict(zip("ab", cable.new_ends if self.connects else (cable.a, cable.b), strict=True))

    def ports(self, cable: Cable) -> dict[str, End]:
        """Those of its ends for which the plan names a port."""
        return {side: end for side, end in self.ends(cable).items() if end.port}


def handling(step: Step) -> Handling | None:
    """What this step does with cables, or None if it handles none."""
    if not step.is_form or step.each == "node":
        return None
    own = UNPLUGS in step.options or CONNECTS in step.options
    given: Mapping[str, object] = step.options if own else _BUILT_IN.get(step.id, {})
    named = given.get(CONNECTS, given.get(UNPLUGS))
    kinds = tuple(kind for kind in CableKind if isinstance(named, list | tuple) and kind in named)
    return Handling(CONNECTS in given, kinds) if kinds else None


def check_options(step: Step) -> None:
    """Refuse options that would leave a step's cables unlisted without a word."""
    for name in {UNPLUGS, CONNECTS} & step.options.keys():
        named = step.options[name]
        if not isinstance(named, list | tuple) or any(kind not in list(CableKind) for kind in named):
            raise BadInput(f"options: {name} takes a list of these: {', '.join(CableKind)}.")
        if named and ({UNPLUGS, CONNECTS} <= step.options.keys() or not handling(step)):
            raise BadInput(f"options: only a form can handle cables, with either {UNPLUGS} or {CONNECTS}.")


def port_id(project: str, end: End) -> str:
    return ids.port_id(project, end.rack, end.device or end.unit, end.port)


def is_called(end: End, typed: str) -> bool:
    """Whether text such as "A01 leaf 1" or "leaf:1" names this port."""
    device = end.device or end.unit
    return _words(typed) in (_words(str(end)), _words(f"{device} {end.port}"))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s:]+", fold(text))


def is_in(plan: RackPlan, end: End) -> bool:
    return fold(end.rack) == fold(plan.name)


def new_ports(plan: RackPlan, cable: Cable) -> list[tuple[str, ...]]:
    """A cable's ports after the move, however they are spelt and whatever this rack is called."""
    return [
        ("" if is_in(plan, end) else fold(end.rack), fold(end.device or end.unit), fold(end.port))
        for end in cable.new_ends
    ]


def stays_in(plan: RackPlan, cable: Cable) -> bool:
    """Whether a cable travels plugged in: both ends are in the rack, and the move changes neither."""
    return is_in(plan, cable.a) and is_in(plan, cable.b) and cable.new_ends == (cable.a, cable.b)
