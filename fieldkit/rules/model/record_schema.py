"""What each kind of record must hold for this release to understand it."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from functools import cache
from types import UnionType
from typing import Any, get_origin, get_type_hints

from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import LARGEST
from fieldkit.rules.model.bmc import clean_bmc_field
from fieldkit.rules.model.parts import Sort
from fieldkit.rules.model.plan import Cable, Device
from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.records.kinds import Kind, RecordKind
from fieldkit.rules.records.record import FORMAT, Record

_VERDICTS = frozenset(Verdict)


@cache
def key_types(kind: str) -> list[tuple[str, Any, bool]]:
    """List a record kind's keys, each with its type and whether it is required."""
    data_type = Kind.known[kind].data_type
    return [
        (name, hint if get_origin(hint) is UnionType else get_origin(hint) or hint, required)
        for name, hint in get_type_hints(data_type).items()
        # Release 0.1 checked optional keys only on attempts, and what it accepted must stay accepted.
        if (required := name in data_type.__required_keys__) or kind == RecordKind.ATTEMPT
    ]


def understood(record: Record) -> bool:
    """Whether this release can act on a record. One from a newer release is only kept and passed on."""
    kind, data = Kind.known.get(record.kind), record.data
    if kind is None or kind.of_rack != (record.rack is not None) or record.format != FORMAT:
        return False
    try:
        for name, cls, required in key_types(kind):
            if (required or name in data) and not isinstance(data[name], cls):
                return False
        return _valid(record.kind, data)
    except (KeyError, ValueError, TypeError, AttributeError, ArithmeticError, BadInput):
        return False


def _valid(kind: str, data: Mapping[str, Any]) -> bool:
    match kind:
        case RecordKind.ATTEMPT:
            return (
                data["verdict"] in _VERDICTS
                and _texts(*data.get("covers", ()), *data.get("lots", ()), *data.get("reasons", ()))
                and _texts(*(used["id"] for used in data.get("instruments", ())))
                and _texts(data.get("facts", {}).get("summary") or "")
            )
        case RecordKind.PLAN:
            for key, cable in data["cables"]:
                if not _texts(key) or not (cable is None or _cable_valid(Cable.from_data(key, cable))):
                    return False
            for key, device in data["devices"]:
                if not _texts(key) or not (device is None or _texts(Device(**device).name, *device.values())):
                    return False
                if device and any(clean_bmc_field(name, value) != value for name, value in device.items()):
                    return False
            return _figures_valid(data["figures"])
        case RecordKind.RACK_TYPE:
            return None not in data["figures"].values() and _figures_valid(data["figures"])
        case RecordKind.PUNCH:
            return _punch_valid(data["punch"])
        case RecordKind.DOCUMENT:
            return isinstance(data["files"], list)
        case RecordKind.REPLACE:
            return bool(Sort(data["sort"]))
        case RecordKind.REVOKE:
            return _texts(*data["keep"])
        case RecordKind.INSTRUMENT:
            in_order = date.fromisoformat(data["calibrated"]) <= date.fromisoformat(data["due"])
            return in_order and abs(Decimal(data.get("accuracy") or 0)) < LARGEST
        case RecordKind.CALIBRATION_WAIVER:
            return bool(date.fromisoformat(data["until"]))
    return True


def punch_change(record: Record) -> Mapping[str, str] | None:
    """The change that a record makes to the punch list, if it makes one."""
    change = record.data.get("punch")
    return change if record.kind in (RecordKind.NOTE, RecordKind.PUNCH) and _punch_valid(change) else None


def _punch_valid(change: Any) -> bool:
    if not isinstance(change, dict) or not _texts(*change.values()):
        return False
    action, graded = change.get("action"), change.get("grade") in ("A", "B", "C")
    if action == "add":
        return graded and "text" in change
    return "of" in change and (action in ("fix", "close", "reopen") or (action == "grade" and graded))


def _cable_valid(cable: Cable) -> bool:
    return all(_texts(*vars(end).values()) for end in (cable.a, cable.b, *cable.new_ends))


def _texts(*values: object) -> bool:
    return all(isinstance(value, str) for value in values)


def _figures_valid(figures: Mapping[str, Any]) -> bool:
    return all(value is None or FIGURES[name].clean(value) == value for name, value in figures.items())
