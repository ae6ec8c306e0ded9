"""What was scanned where cables are unplugged and plugged in, and what that allows."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from fieldkit.common.text import some
from fieldkit.rules.engine.history import History
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.plan import Cable, End
from fieldkit.rules.model.ports import Handling, is_in, port_id, stays_in
from fieldkit.rules.model.step import Step
from fieldkit.rules.records.kinds import ScanData
from fieldkit.rules.records.record import Record


class Demand(StrEnum):
    """What a project demands before such a step can pass. Each includes those above it."""

    NONE = "none"
    CABLES = "cables"
    PORTS = "ports"


def demand_in(history: History, seen: int = -1) -> Demand:
    """The demand on a pass that has seen these records: the lower of the one then and the one now."""
    settings, order = history.project_state.scan_demands, list(Demand)
    then = [record for record in settings if history.dag.bit[record.id] & seen]
    if not then:
        return Demand.NONE
    values = (record.data["value"] for record in (then[-1], settings[-1]))
    # One that this release does not know is taken for the strictest.
    return min((Demand(one) if one in order else Demand.PORTS for one in values), key=order.index)


@dataclass(frozen=True)
class WrongPort:
    """A cable that was scanned in a port which the plan does not give it."""

    record: Record
    cable: Cable
    found_in: str
    belongs_in: tuple[End, ...]  # a check at any one of these puts it right
    put_right: Record | None

    def __str__(self) -> str:
        planned = " or ".join(map(str, self.belongs_in))
        return f"{self.cable.name} was scanned in {self.found_in}, and belongs in {planned}."


@dataclass(frozen=True)
class Tracked:
    """What is known of one cable at one step."""

    cable: Cable
    stays: bool  # it travels plugged in, so nobody is asked to scan it
    scanned: bool
    near: frozenset[str]  # its ends in this rack that have a port, as "a" or "b"
    far: frozenset[str]
    checked: frozenset[str]  # the ends whose port label was scanned with it
    wrong: tuple[WrongPort, ...]

    @property
    def misplaced(self) -> WrongPort | None:
        return next((one for one in self.wrong if one.put_right is None), None)

    def meets(self, demand: Demand) -> bool:
        if self.stays or demand is Demand.NONE:
            return True
        return self.scanned and (demand is Demand.CABLES or self.near <= self.checked)


def track(history: History, step: Step, does: Handling, cable: Cable, done: Attempt | None = None) -> Tracked:
    """Gather the scans that belong to the pass `done`, or else to the next pass.

    A scan serves one pass, so work that is done again is scanned again. A wrong port is never forgotten.
    """
    dag, plan, ports = history.dag, history.plan, does.ports(cable)
    sides = {port_id(history.project_state.id, end): side for side, end in ports.items()}
    seen = done.seen if done else -1
    spent = 0
    for attempt in history.attempts_at(step.id, cable.id if step.each else None).attempts:
        spent |= attempt.seen if attempt.passed and attempt.bit & seen else 0
    swaps = (
        one.record for one in history.replacements.missed(step.id, cable.id, 0) if one.part.id == cable.id
    )
    replaced = dag.mask(swaps) & seen  # a scan that had not seen these is of the old cable
    for swap in history.replacements.of(cable.id):  # those scans were of the old cable
        spent |= dag.seen[swap.record.id] if dag.bit[swap.record.id] & seen else 0
    scanned, checked = bool(done and step.each and done.source == Source.SCAN), set()
    right: list[tuple[Record, str]] = []
    wrong: list[tuple[Record, ScanData]] = []
    for record in history.scans.get((step.id, cable.id), ()):
        scan: ScanData = record.data["scan"]
        side, bit = sides.get(str(scan.get("port"))), dag.bit[record.id]
        if scan.get("wrong") and not side:  # else the plan has been corrected since
            wrong.append((record, scan))
        elif history.project_state.trust_store.trusts(record, dag):
            right += [(record, side)] if side else []
            if not (bit & spent or replaced & ~dag.seen[record.id]) and not (scan.get("late") and bit & seen):
                scanned = scanned or scan.get("scanned") is True
                checked |= {side} if side and scan.get("port_scanned") is True else set()
    faults = []
    for record, scan in wrong if ports else ():
        at = [side for side in ports if side == scan.get("end")] or list(ports)
        mends = (one for one, side in right if side in at and dag.saw(one, record))
        mend = next((one for one in mends if dag.bit[one.id] & seen or scan.get("unmated")), None)
        faults.append(WrongPort(record, cable, str(scan.get("name")), tuple(ports[s] for s in at), mend))
    near = frozenset(side for side, end in ports.items() if is_in(plan, end))
    stays = not step.each and bool(history.procedure.source) and stays_in(plan, cable)
    return Tracked(cable, stays, scanned, near, frozenset(ports) - near, frozenset(checked), tuple(faults))


def unmet(
    history: History,
    step: Step,
    does: Handling,
    item: str | None,
    done: Attempt | None = None,
    *,
    scanned: bool = False,
) -> Iterator[str]:
    """Say why the pass `done`, or else a new one, does not hold. `scanned` is whether a scan makes it."""
    demand, plan = demand_in(history, done.seen if done else -1), history.plan
    if demand is Demand.NONE and not history.scans:
        return
    if demand is Demand.PORTS and not does.connects:
        demand = Demand.CABLES  # ports are labelled for the new site
    own = plan.cables.get(item or "")
    cables = does.cables(plan) if item is None else [own] if own and own.kind in does.kinds else []
    found = [track(history, step, does, cable, done) for cable in cables]
    for one in found:
        if one.misplaced:
            yield f"{one.misplaced} Put it there and scan that port, then the cable, or correct the plan."
    if scanned and item and demand is Demand.CABLES:
        return
    asked = [one for one in found if not (scanned and item and not one.near)]
    if left := [one.cable.name for one in asked if not one.meets(demand)]:
        what = "each cable's port in this rack, then the cable" if demand is Demand.PORTS else "each cable"
        yield f"This project demands a scan of {what}. Left: {some(left, 4)}."


def misplaced_since(history: History, step: Step, does: Handling, waiver: Attempt) -> Iterator[str]:
    """Report the wrong ports that whoever gave this waiver did not know of."""
    for cable in does.cables(history.plan) if history.scans else ():
        for one in track(history, step, does, cable).wrong if waiver.item in (None, cable.id) else ():
            slip = one.put_right and one.record.data["scan"].get("unmated")
            if not (slip or waiver.seen & history.dag.bit[one.record.id]):
                yield str(one)
