"""The parts of a rack that can be replaced, and the steps whose results rest on each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from fieldkit.rules.model.plan import Cable, CableKind, Device, End, RackPlan
from fieldkit.rules.model.procedure import Procedure
from fieldkit.rules.model.step import Step
from fieldkit.rules.records.ids import fold, id_in


class Sort(StrEnum):
    TRUNK = "trunk"
    MODULE = "module"
    COPPER = "copper"
    NVLINK = "nvlink"
    CORD = "cord"
    HOSE = "hose"
    NODE = "node"
    SWITCH = "switch"


NOUNS = {
    Sort.TRUNK: "trunk",
    Sort.MODULE: "optical module",
    Sort.COPPER: "copper cable",
    Sort.NVLINK: "NVLink cable",
    Sort.CORD: "power cord",
    Sort.HOSE: "hose",
    Sort.NODE: "node",
    Sort.SWITCH: "switch tray",
}
_OF_CABLE = {
    CableKind.FIBRE: Sort.TRUNK,
    CableKind.COPPER: Sort.COPPER,
    CableKind.POWER: Sort.CORD,
    CableKind.COOLANT: Sort.HOSE,
}
_OVER_THE_FABRIC = ("fabric", "optics", "nccl", "link-errors")
# Ties that a procedure does not state, by step ID or log check. The others follow from `each` and `rests_on`.
_TIES = {
    Sort.TRUNK: ("bend-radius", *_OVER_THE_FABRIC),
    Sort.MODULE: _OVER_THE_FABRIC,
    Sort.COPPER: ("leave-nvlink", "bend-radius", *_OVER_THE_FABRIC),
    Sort.NVLINK: ("inspect-nvlink", "nvlink", "nccl"),
    Sort.CORD: ("leave-nvlink", "connect-power"),
    Sort.HOSE: ("cap-couplings", "new-seals", "torque"),
    Sort.NODE: ("secure-load", "inspect-nvlink", "nccl"),
    Sort.SWITCH: ("secure-load", "flow-control", *_OVER_THE_FABRIC),
}
_MODULE = "/module"  # after a trunk: the module at this rack's end of it
_TRAYS, _CARTRIDGES = 9, 4  # in an NVL72, whose plan seldom lists them

# By step: the items that are reopened, or None for the whole step.
Scope = dict[str, frozenset[str] | None]


@dataclass(frozen=True)
class RackPart:
    """A place in a rack that holds one part. It keeps its ID when the part is replaced."""

    id: str  # a cable's ID, a node's slot, or a folded device name
    sort: Sort
    name: str
    wet: bool = False  # coolant runs through it

    @property
    def noun(self) -> str:
        return NOUNS[self.sort]


def parts_of(plan: RackPlan) -> list[RackPart]:
    """Every part of the rack that can be replaced."""
    liquid = plan.text("cooling") != "air"
    found = [_of_cable(cable) for cable in plan.cables.values()]
    found += (RackPart(node.id, Sort.NODE, node.name, liquid) for node in plan.nodes.values())
    found += (
        RackPart(key, Sort.SWITCH, device.name, liquid and not _air_cooled(plan, device))
        for key, device in _switches(plan).items()
    )
    if plan.text("spine") == "yes":
        if not any(part.sort is Sort.SWITCH and part.wet for part in found):
            found += (RackPart(name, Sort.SWITCH, name, liquid) for name in _numbered("switch-tray", _TRAYS))
        if not any(part.sort is Sort.NVLINK for part in found):
            found += (RackPart(name, Sort.NVLINK, name) for name in _numbered("cartridge", _CARTRIDGES))
    found += (RackPart(one.id + _MODULE, Sort.MODULE, one.name + _MODULE) for one in plan.trunks.values())
    return found


def parts_called(plan: RackPlan, typed: str) -> list[RackPart]:
    """The parts with this label code, ID or name."""
    wanted, permanent = fold(typed), id_in(typed)
    return [one for one in parts_of(plan) if one.id == permanent or wanted in (fold(one.id), fold(one.name))]


def device_of(plan: RackPlan, part: RackPart) -> Device | None:
    """The plan's entry for a node or a switch tray, if it has one."""
    return plan.devices.get(fold(part.name)) if part.sort in (Sort.NODE, Sort.SWITCH) else None


def _numbered(name: str, count: int) -> list[str]:
    return [f"{name}-{n}" for n in range(1, count + 1)]


def _of_cable(cable: Cable) -> RackPart:
    sort = _OF_CABLE[cable.kind]
    if sort is Sort.COPPER and "nvlink" in fold(f"{cable.label} {cable.medium}"):
        sort = Sort.NVLINK
    return RackPart(cable.id, sort, cable.name, sort is Sort.HOSE)


def _own_ends(plan: RackPlan, cable: Cable) -> Iterator[End]:
    return (end for end in (cable.a, cable.b, *cable.new_ends) if fold(end.rack) in ("", fold(plan.name)))


def _plugged_into(plan: RackPlan, name: str) -> list[Cable]:
    cables = plan.cables.values()
    return [one for one in cables if any(fold(end.device) == fold(name) for end in _own_ends(plan, one))]


def _switches(plan: RackPlan) -> dict[str, Device]:
    """The devices that are switches by their role, model or name, listed or only at a cable's end."""
    ends = (end for cable in plan.cables.values() for end in _own_ends(plan, cable))
    devices = {fold(end.device): Device(end.device) for end in ends if end.device} | dict(plan.devices)
    return {
        key: one
        for key, one in devices.items()
        if one.role != "node"
        and re.search(r"switch|leaf|spine|\b(?:nv)?sw(?![a-z])|\btor(?![a-z])", _words(one))
    }


def _words(device: Device) -> str:
    return fold(f"{device.role} {device.model} {device.name}")


def _air_cooled(plan: RackPlan, switch: Device) -> bool:
    """Whether the plan shows a network switch with no coolant. In doubt, a switch is wet."""
    kinds = {cable.kind for cable in _plugged_into(plan, switch.name)}
    tray = re.search(r"tray|nvlink|nvsw|liquid", _words(switch))
    return CableKind.FIBRE in kinds and CableKind.COOLANT not in kinds and not tray


def resting_directly(procedure: Procedure, plan: RackPlan, part: RackPart) -> Scope:
    """The steps that handled or tested this very part."""
    ties = set(_TIES[part.sort])
    if part.sort is Sort.SWITCH and part.wet:
        ties.update(_TIES[Sort.NVLINK])
    mated: frozenset[str] = frozenset()
    if part.sort in (Sort.NODE, Sort.SWITCH):  # its trunks were unplugged, but are the same trunks
        mated = frozenset(one.id for one in _plugged_into(plan, part.name) if one.id in plan.trunks)
    elif part.sort is Sort.MODULE:
        mated = frozenset((part.id.removesuffix(_MODULE),))
    own = {"cable": plan.cables, "trunk": plan.trunks, "node": plan.nodes}
    scope: Scope = {}
    for step in procedure.steps.values():
        if not applies(step, plan):
            continue
        if part.id in own.get(step.each, ()):
            scope[step.id] = frozenset((part.id,))
        elif step.id == "connect-mpo" and mated:
            scope[step.id] = mated
        elif ties & {step.id, step.options.get("check")} or (part.wet and step.tests_for_leaks):
            scope[step.id] = None
    return scope


def with_dependents(procedure: Procedure, direct: Scope) -> Scope:
    """Add the steps that rest on these, item by item where they share items, and every signature."""
    scope = dict(direct)
    for step in procedure.steps.values():
        for other in direct.keys() & procedure.rests[step.id]:
            items, known = direct[other], scope.get(step.id, frozenset())
            if items is None or known is None or other not in procedure.itemwise[step.id]:
                scope[step.id] = None
            else:
                scope[step.id] = known | items
        if step.is_signature:
            scope[step.id] = None
    return scope


def applies(step: Step, plan: RackPlan) -> bool:
    figures = plan.figures
    return all(
        name in figures if wanted == "*" else figures.get(name, wanted) == wanted
        for name, wanted in step.only.items()
    )
