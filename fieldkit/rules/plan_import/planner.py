"""A working copy of every rack's plan, which yields the edits that would make the project match it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count

from fieldkit.common.errors import BadInput
from fieldkit.rules.engine.history import PROGRAMME, UNPLACED
from fieldkit.rules.engine.plan_edits import CABLE, DEVICE
from fieldkit.rules.model.own_fields import FieldEdits
from fieldkit.rules.model.plan import GUARDED_CABLE_FIELDS, Cable, CableKind, Device, End, RackPlan
from fieldkit.rules.plan_import.cabling import end_key
from fieldkit.rules.records.ids import cable_id, fold, rack_id

ENDS = ("a", "b", "new_a", "new_b")
_NOT_OPTICAL = {name: getattr(Cable, name) for name in GUARDED_CABLE_FIELDS if name != "kind"}


@dataclass
class PlanChange:
    """What differs in one rack's plan. None removes a value."""

    before: RackPlan
    figures: dict[str, str | None] = field(default_factory=dict)
    cables: dict[str, Cable | None] = field(default_factory=dict)
    devices: dict[str, Device | None] = field(default_factory=dict)
    own_fields: dict[str, FieldEdits] = field(default_factory=dict)  # by owner
    headings: int = 0  # of an import: see PlanData

    @property
    def only_own_fields(self) -> bool:
        return not (self.figures or self.cables or self.devices)

    @property
    def rack(self) -> str:
        return self.before.id

    @property
    def name(self) -> str:
        return self.figures.get("name") or self.before.name

    @property
    def is_new(self) -> bool:
        return not self.before.figures and self.rack != UNPLACED


def identity(a: End, b: End, label: str, kind: str) -> tuple[str, ...]:
    """A cable's key, whichever end comes first. Without ports it includes the label and kind."""
    ends = sorted((end_key(a), end_key(b)))
    return (*ends, f"{fold(label)}\x1f{kind}") if not (a.port or b.port) else tuple(ends)


def _field_key(name: str) -> str:
    return fold(name.replace("_", " "))


def _put_fields(change: PlanChange, owner: str, values: FieldEdits) -> None:
    before = change.before.own_fields.get(owner, {})
    if differing := {name: value for name, value in values.items() if before.get(name) != value}:
        change.own_fields[owner] = differing


class Planner:
    """An editable copy of the plans. Each cable is held once, and `changes` copies it to its racks."""

    def __init__(self, project: str, plans: Iterable[RackPlan]) -> None:
        self.project = project
        self.plans = {UNPLACED: RackPlan(UNPLACED, {})} | {plan.id: plan for plan in plans}
        self.names = {key: plan.name for key, plan in self.plans.items() if key != UNPLACED}
        self._ids = {fold(name): key for key, name in self.names.items()}
        self.cables: dict[str, Cable] = {}
        self.held_by: dict[str, list[str]] = {}
        for plan in self.plans.values():
            for key, cable in plan.cables.items():
                self.cables.setdefault(key, cable)
                self.held_by.setdefault(key, []).append(plan.id)
        self._written: dict[str, Cable | None] = {}
        self._figures: dict[str, dict[str, str | None]] = {}
        self._devices: dict[str, dict[str, Device | None]] = {}
        self._fields: dict[tuple[str, str], FieldEdits] = {}  # by rack and owner; a cable's rack is ""

    def find(self, name: str) -> str | None:
        return self._ids.get(fold(name))

    def figure(self, rack: str, name: str) -> str:
        return self._figures.get(rack, {}).get(name, self.plans[rack].text(name)) or ""

    def devices(self, rack: str) -> dict[str, Device]:
        every = {**self.plans[rack].devices, **self._devices.get(rack, {})}
        return {key: device for key, device in every.items() if device}

    def device(self, rack: str, key: str) -> Device | None:
        return self._devices.get(rack, {}).get(key, self.plans[rack].devices.get(key))

    def add_rack(self, name: str) -> str:
        # A renamed rack keeps the ID that its first name gave it.
        keys = (rack_id(self.project, f"{name}\0{tries}" if tries else name) for tries in count())
        key = next(key for key in keys if key not in self.plans)
        self._claim(key, name)
        self.plans[key] = RackPlan(key, {})
        self._figures[key] = {"name": name}
        return key

    def _claim(self, rack: str, name: str) -> None:
        if fold(name) in ("", PROGRAMME, UNPLACED):
            raise BadInput(f"A rack cannot be called {name or 'nothing'}. Give it another name.")
        if self._ids.setdefault(fold(name), rack) != rack:
            raise BadInput(f"There is already a rack called {name}. Choose another name.")
        self.names[rack] = name

    def set_figures(self, rack: str, figures: Mapping[str, str | None]) -> None:
        if "name" in figures and (name := figures["name"] or "") != (old := self.names[rack]):
            self._claim(rack, name)
            if fold(old) != fold(name):
                self._ids.pop(fold(old), None)
            for key, side in self._ends_in.get(fold(old), ()):
                cable = self.cables[key]
                self.put_cable(replace(cable, **{side: replace(getattr(cable, side), rack=name)}))
        self._figures.setdefault(rack, {}).update(figures)

    @cached_property
    def _ends_in(self) -> dict[str, list[tuple[str, str]]]:
        """Cable ends by rack name. Safe to cache, since racks are renamed before cables change."""
        found: dict[str, list[tuple[str, str]]] = {}
        for key, cable in self.cables.items():
            for side in ENDS:
                if end := getattr(cable, side):
                    found.setdefault(fold(end.rack), []).append((key, side))
        return found

    def put_device(self, rack: str, name: str, device: Device | None) -> None:
        self._devices.setdefault(rack, {})[fold(name)] = device

    def set_fields(self, rack: str, owner: str, values: Mapping[str, str | None]) -> None:
        """Set own fields. Give no rack for a cable's, which go wherever it does."""
        for name, value in values.items():
            spelt = self._spellings.setdefault(_field_key(name), name)
            self._fields.setdefault((rack, owner), {})[spelt] = value

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """Field names as first imported, so that "asset_tag" updates "Asset Tag"."""
        names = {name for plan in self.plans.values() for one in plan.own_fields.values() for name in one}
        return {_field_key(name): name for name in sorted(names)}

    def new_cable_id(self, parts: Iterable[str]) -> str:
        keys = (cable_id(self.project, (*parts, *"+" * tries)) for tries in count())
        return next(key for key in keys if key not in self.cables)

    def put_cable(self, cable: Cable) -> None:
        if cable.kind is not CableKind.FIBRE:  # as it will read back, without what only a fibre has
            cable = replace(cable, **_NOT_OPTICAL)
        self.cables[cable.id] = self._written[cable.id] = cable

    def remove_cable(self, key: str) -> None:
        del self.cables[key]
        self._written[key] = None

    def holders(self, cable: Cable) -> list[str]:
        named = dict.fromkeys(filter(None, (self.find(cable.a.rack), self.find(cable.b.rack))))
        return list(named) or self.held_by.get(cable.id) or [UNPLACED]

    def changes(self) -> list[PlanChange]:
        """The edits made so far. Repeating a value is no change, unless it settles a conflict."""
        found = {key: PlanChange(plan) for key, plan in self.plans.items()}
        for rack, figures in self._figures.items():
            plan = self.plans[rack]
            found[rack].figures = {
                k: v for k, v in figures.items() if plan.own.get(k) != v or k in plan.conflicts
            }
        for rack, devices in self._devices.items():
            plan = self.plans[rack]
            found[rack].devices = {
                k: v for k, v in devices.items() if plan.devices.get(k) != v or DEVICE + k in plan.conflicts
            }
        for rack, key, cable in self._placements():
            plan = self.plans[rack]
            if plan.cables.get(key) != cable or CABLE + key in plan.conflicts:
                found[rack].cables[key] = cable
            if cable:
                _put_fields(found[rack], CABLE + key, self._cable_fields(key))
        for (rack, owner), values in self._fields.items():
            if rack:
                _put_fields(found[rack], owner, values)
        return [change for change in found.values() if change.own_fields or not change.only_own_fields]

    def _cable_fields(self, key: str) -> FieldEdits:
        values: FieldEdits = {}
        for rack in self.held_by.get(key, ()):
            values.update(self.plans[rack].own_fields.get(CABLE + key, {}))
        return values | self._fields.get(("", CABLE + key), {})

    def _placements(self) -> Iterator[tuple[str, str, Cable | None]]:
        for key, written in self._written.items():
            holders = self.holders(written) if written else []
            yield from ((rack, key, written) for rack in holders)
            yield from ((rack, key, None) for rack in self.held_by.get(key, ()) if rack not in holders)
        # A new rack takes in the cables that already name it.
        if added := {key for key, plan in self.plans.items() if not plan.figures and key != UNPLACED}:
            for key, cable in self.cables.items():
                if key not in self._written and (takers := [r for r in self.holders(cable) if r in added]):
                    yield from ((rack, key, cable) for rack in takers)
                    if UNPLACED in self.held_by[key]:
                        yield UNPLACED, key, None
