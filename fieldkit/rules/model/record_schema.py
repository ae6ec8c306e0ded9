"""What each kind of record must hold for this release to understand it."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import Any

from fieldkit.common.errors import BadInput
from fieldkit.rules.model.plan import Cable, Device
from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.records.record import FORMAT, Record, RecordKind

_ITEM = (str, type(None))
_PROJECT_WIDE: dict[str, dict[str, Any]] = {
    RecordKind.FOUND: {"name": str, "supervisor": str, "nonce": str, "practice": bool},
    RecordKind.SUPERVISOR: {"name": str, "key": str},
    RecordKind.INVITE: {"key": str},
    RecordKind.JOIN: {},
    RecordKind.REVOKE: {"key": str, "keep": list},
    RecordKind.PROCEDURE: {"name": str, "title": str, "steps": list},
    RecordKind.RACK_TYPE: {"name": str, "figures": dict},
    RecordKind.SETTING: {"name": str, "value": str},
    RecordKind.INSTRUMENT: {"sort": str, "serial": str, "model": str, "calibrated": str, "due": str},
    RecordKind.CALIBRATION_WAIVER: {"instrument": str, "until": str, "reason": str},
    RecordKind.RECALL: {"what": str, "reason": str},
}
_OF_A_RACK: dict[str, dict[str, Any]] = {
    RecordKind.PLAN: {"figures": dict, "cables": list, "devices": list},
    RecordKind.ADOPT: {},
    RecordKind.RUN: {"number": int, "procedure": str, "begins_at": _ITEM},
    RecordKind.START: {"run": int, "step": str, "item": _ITEM},
    RecordKind.ATTEMPT: {"run": int, "step": str, "item": _ITEM, "verdict": str, "source": str},
    RecordKind.VOID: {"attempt": str, "reason": str},
    RecordKind.NO_ITEMS: {"run": int, "each": str},
    RecordKind.DEVIATION: {"text": str},
    RecordKind.NOTE: {"text": str},
    RecordKind.DOCUMENT: {"signature": str, "files": list},
}
_ATTEMPT_MAY_HOLD = {
    "start": str,
    "note": str,
    "readings": dict,
    "facts": dict,
    "limits": dict,
    "reasons": list,
    "instruments": list,
    "lots": list,
    "covers": list,
    "elsewhere": list,
}
_VERDICTS = frozenset(Verdict)


def understood(record: Record) -> bool:
    """False for a record from a newer release. It is kept and passed on, but never acted on."""
    shape = (_PROJECT_WIDE if record.rack is None else _OF_A_RACK).get(record.kind)
    if shape is None or record.format != FORMAT:
        return False
    try:
        for name, kind in shape.items():
            if not isinstance(record.data[name], kind):
                return False
        return _sound(record.kind, record.data)
    except (KeyError, ValueError, TypeError, AttributeError, ArithmeticError, BadInput):
        return False


def _sound(kind: str, data: Mapping[str, Any]) -> bool:
    match kind:
        case RecordKind.ATTEMPT:
            return (
                data["verdict"] in _VERDICTS
                and all(isinstance(value, _ATTEMPT_MAY_HOLD.get(key, object)) for key, value in data.items())
                and _texts(*data.get("covers", ()), *data.get("lots", ()), *data.get("reasons", ()))
                and _texts(*(used["id"] for used in data.get("instruments", ())))
                and _texts(data.get("facts", {}).get("summary") or "")
            )
        case RecordKind.PLAN:
            for key, cable in data["cables"]:
                if not _texts(key) or not (cable is None or Cable.from_data(key, cable)):
                    return False
            for key, device in data["devices"]:
                if not _texts(key) or not (device is None or _texts(Device(**device).name, *device.values())):
                    return False
            return _figures_sound(data["figures"])
        case RecordKind.RACK_TYPE:
            return None not in data["figures"].values() and _figures_sound(data["figures"])
        case RecordKind.REVOKE:
            return _texts(*data["keep"])
        case RecordKind.INSTRUMENT:
            in_order = date.fromisoformat(data["calibrated"]) <= date.fromisoformat(data["due"])
            return in_order and Decimal(data.get("accuracy") or 0).is_finite()
        case RecordKind.CALIBRATION_WAIVER:
            return bool(date.fromisoformat(data["until"]))
    return True


def _texts(*values: object) -> bool:
    return all(isinstance(value, str) for value in values)


def _figures_sound(figures: Mapping[str, Any]) -> bool:
    return all(value is None or FIGURES[name].clean(value) == value for name, value in figures.items())
