"""A reading as an attempt holds it, and the steps that take one."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import plain
from fieldkit.rules.extras.redfish.replies import unpacked
from fieldkit.rules.extras.redfish.tray import Tray
from fieldkit.rules.extras.redfish.verdict import cdu_of, coolant_of
from fieldkit.rules.extras.redfish.walk import tray_of
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.step import Readings, Step
from fieldkit.rules.steps import coolant

KEY = "@redfish"
SERVERS_ON = "servers-on"
SENSOR = (
    "sensor"  # in the evidence of a coolant watch that the CDU's own sensor fed: its name in the register
)
# By step: each answer that a CDU can give, and the CDU's value that gives it.
_FED = {
    "cdu-on": {"flow": "flow_lpm"},
    "pdu-on": {"flow": "flow_lpm", "temperature": "supply_c"},
    "coolant-stable": {"flow_lpm": "flow_lpm", "room_c": "room_c", "humidity_pct": "humidity_pct"},
}


@lru_cache(maxsize=8)  # a screen asks on every redraw
def _trays(replies: str) -> dict[str, Tray]:
    try:
        return {key: tray_of(capture) for key, capture in unpacked(replies).items()}
    except (AttributeError, LookupError, TypeError):
        raise BadInput("The BMCs' replies are damaged. Read the trays again.") from None


def trays_in(evidence: Any) -> Mapping[str, Tray]:
    """Read the stored replies again, by device."""
    replies = evidence.get("replies") if isinstance(evidence, dict) else None
    return _trays(replies) if isinstance(replies, str) else {}


def fed_by_cdu(step: Step, plan: RackPlan) -> Mapping[str, str]:
    """The step's answers that this rack's CDU can give."""
    if step.id not in _FED or not cdu_of(plan):
        return {}
    asked = {field.name for field in step.fields}
    return {
        name: value for name, value in _FED[step.id].items() if name in asked or step.rules is coolant.KIND
    }


def cdu_answers(step: Step, plan: RackPlan, trays: Mapping[str, Tray]) -> dict[str, str]:
    key = cdu_of(plan)
    values = coolant_of(plan.devices[key], trays.get(key)) if key else {}
    return {name: plain(values[value]) for name, value in fed_by_cdu(step, plan).items() if value in values}


def answers_read(readings: Readings) -> list[str]:
    """The names of the answers that came from the CDU."""
    evidence = readings.get(KEY)
    names = evidence.get("answers") if isinstance(evidence, dict) else None
    return [str(name) for name in names] if isinstance(names, list) else []
