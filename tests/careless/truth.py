"""What is really wrong with the racks, and what a laptop could have known of it."""

from dataclasses import dataclass, field

from tests.compat.evidence import TRUNKS

# Each sort of fault, with the step whose pass says that it is not there.
STEP_OF = {
    "leak": "pressure-hold", "coolant": "coolant-stable", "dirt": "otdr", "link": "nvlink",
    "gpu": "stress",
    "volts": "check-destination", "slot": "position", "shock": "receive",
}  # fmt: skip
FORBID_POWER = ("leak", "coolant", "volts", "slot")


@dataclass
class Fault:
    sort: str
    where: str  # a rack, or for dirt a trunk
    detail: object = None
    # The records that show it, by ID, each with what to call a pass that outlives it.
    shown_by: dict[str, str] = field(default_factory=dict)

    def __str__(self):
        return f"{self.sort} at {self.where}"


@dataclass(frozen=True)
class Claim:
    """How a pass came about. With the defaults it was honest, and can only be out of date."""

    name: str = ""
    needs: frozenset[str] = frozenset()  # the records without which it looks honest
    false: bool = False  # it never showed this thing to be sound, not even once


@dataclass
class Truth:
    faults: dict[tuple[str, str], Fault] = field(default_factory=dict)
    claims: dict[str, Claim] = field(default_factory=dict)  # by the attempt's ID

    def spoil(self, sort, where, detail=None):
        return self.faults.setdefault((sort, where), Fault(sort, where, detail))

    def fault(self, sort, where):
        return self.faults.get((sort, where))

    def of_rack(self, rack):
        return [fault for fault in self.faults.values() if fault.where in (rack, *TRUNKS[rack])]

    def knowable(self, fault, passes, held):
        """What gives away all these passes to a laptop that holds these records. None if one looks sound.

        With no passes, the step itself says that the rack is not ready.
        """
        shown = next((name for record, name in fault.shown_by.items() if record in held), None)
        name = shown
        for claim in (self.claims.get(attempt, Claim()) for attempt in passes):
            if not claim.needs <= held or not (claim.false or shown):
                return None
            name = claim.name or shown
        return name
