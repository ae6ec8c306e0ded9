"""A change to a rack's plan, in words."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from decimal import Decimal

from fieldkit.common.numbers import plain
from fieldkit.common.text import counted
from fieldkit.rules.engine.plan_edits import CABLE, DEVICE
from fieldkit.rules.model.own_fields import OF_RACK
from fieldkit.rules.model.plan import Cable, Device, End
from fieldkit.rules.plan_import.planner import PlanChange
from fieldkit.rules.records.ids import fold

_COLUMNS = {"a": "from", "b": "to", "new_a": "new_from", "new_b": "new_to"}


@dataclass(frozen=True)
class Difference:
    """One line of an import's preview."""

    change: str  # added, changed or removed
    what: str  # rack, device or cable
    name: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.change} {self.what} {self.name}" + (f": {self.detail}" if self.detail else "")


def text_of(value: object) -> str:
    """Any value of a cable or a device, as a cell would hold it."""
    if isinstance(value, tuple):
        return " ".join(map(str, value))
    if isinstance(value, End):
        return " ".join(filter(None, (value.rack, value.unit, value.device, value.port)))
    return plain(value) if isinstance(value, Decimal) else "" if value is None else str(value)


def _from_to(name: str, old: object, new: object) -> str:
    return f"{_COLUMNS.get(name, name)} {text_of(old) or 'none'} → {text_of(new) or 'none'}"


def differences(change: PlanChange) -> Iterator[Difference]:
    """Describe each difference in a change to one rack's plan."""
    before = change.before
    if change.is_new:
        counts = {"device": len(change.devices), "cable": len(change.cables)}
        holds = (counted(count, noun) for noun, count in counts.items() if count)
        yield Difference(
            "added", "rack", change.name, ", ".join((change.figures.get("type") or "no type", *holds))
        )
        return
    for name, value in change.figures.items():
        yield Difference("changed", "rack", change.name, _from_to(name, before.figures.get(name), value))
    for detail in _own(change, OF_RACK):
        yield Difference("changed", "rack", change.name, detail)
    devices = {key: one for key, one in before.devices.items() if DEVICE + key in change.own_fields}
    for key, device in (devices | change.devices).items():
        yield _of("device", before.devices.get(fold(key)), device, _own(change, DEVICE + fold(key)))
    cables = {key: one for key, one in before.cables.items() if CABLE + key in change.own_fields}
    for key, cable in (cables | change.cables).items():
        yield _of("cable", before.cables.get(key), cable, _own(change, CABLE + key))


def _own(change: PlanChange, owner: str) -> list[str]:
    before, values = change.before.own_fields.get(owner, {}), change.own_fields.get(owner, {})
    return [f"{name} {before.get(name, 'none')} → {value or 'none'}" for name, value in values.items()]


def _of(what: str, old: Cable | Device | None, new: Cable | Device | None, own: list[str]) -> Difference:
    if not old or not new:
        either = old or new
        return Difference("added" if new else "removed", what, either.name if either else "")
    pairs = ((one.name, getattr(old, one.name), getattr(new, one.name)) for one in fields(new))
    detail = ", ".join((*(_from_to(name, was, now) for name, was, now in pairs if was != now), *own))
    return Difference("changed", what, new.name, detail or "settles a conflict")
