"""A rack's readings as rows and as JSON."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from fieldkit.common.errors import BadInput
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.states import WAIVED
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.step import Step
from fieldkit.rules.steps.fibre import KIND as FIBRE
from fieldkit.rules.steps.fibre import fibres_in
from fieldkit.rules.steps.fibre.trace import thousandths
from fieldkit.rules.steps.shared.timed_samples import samples_of
from fieldkit.writers.asbuilt.tables import Group, Row, Value
from fieldkit.writers.signoff.text import holds

_KEY = ("rack", "step", "item", "attempt", "verdict", "stands")
_MARKS = ("run", "source", "marginal", "void")
COLUMNS = {
    "attempts": (*_KEY, *_MARKS, "person", "time", "reasons", "note", "instruments"),
    "readings": (*_KEY, "quantity", "value"),
    "samples": (*_KEY, "seconds", "value", "unit", "celsius"),
    "fibres": (*_KEY, "fibre", "fibre_verdict", "wavelength_nm", "joint", "distance_m", "loss_db"),
}
FIELDS = ("rack", "of", "name", "field", "value")  # a table that only a plan with own fields has

_DECIMAL = re.compile(r"[+-]?(0|[1-9][0-9]{0,11})(\.[0-9]+)?")
_ALREADY_A_TABLE = ("map", "loss", "summary")


def _attempts(progress: RackProgress) -> list[Attempt]:
    history = progress.history
    return sorted(history.attempts.values(), key=lambda attempt: history.dag.rank(attempt.record))


def tables(progress: RackProgress) -> dict[str, list[Group]]:
    """The rack's rows for each table in `COLUMNS`, with a group for each attempt."""
    found: dict[str, list[Group]] = {name: [] for name in COLUMNS}
    for attempt in _attempts(progress):
        record, step = attempt.record, progress.history.step_of(attempt.record)
        item = progress.plan.item_name(attempt.item)
        verdict, stands = str(attempt.verdict), holds(progress, attempt)
        key = progress.name, attempt.step, item, attempt.id[:12], verdict, stands
        marks = attempt.run, attempt.source, attempt.marginal, bool(attempt.void)
        reasons, used = " ".join(attempt.reasons), " ".join(one["id"] for one in attempt.instruments)
        found["attempts"].append(
            Group(key, [(*marks, record.person, record.time, reasons, attempt.note, used)])
        )
        if step is None:
            continue
        found["readings"].append(Group(key, _quantities(step, attempt)))
        if step.rules and (unit := step.rules.sample_unit):
            try:
                samples = samples_of(attempt.readings)
            except BadInput:
                samples = []  # they are still in the JSON, as they were stored
            found["samples"].append(Group(key, [(s.seconds, s.value, unit, s.temperature) for s in samples]))
        if step.rules is FIBRE:
            found["fibres"].append(Group(key, list(_fibre_rows(progress, attempt))))
    return found


def _quantities(step: Step, attempt: Attempt) -> list[Row]:
    rows: list[Row] = [
        # A serial number made of digits stays text.
        (field.name, _value(answer) if field.type == "number" else str(answer))
        for field in step.fields
        if (answer := attempt.readings.get(field.name)) is not None
    ]
    asked = {field.name for field in step.fields}
    rows += _flat({name: fact for name, fact in attempt.facts.items() if name not in asked})
    return rows + [(f"limit.{name}", _value(limit)) for name, limit in attempt.limits.items()]


def for_people(progress: RackProgress, found: dict[str, list[Group]]) -> dict[str, list[Group]]:
    """Adapt tables for the workbook, which people read: a waiver's verdict becomes "waived"."""
    waivers = {a.id[:12] for a in progress.history.attempts.values() if a.source == Source.WAIVER}
    attempt, verdict = _KEY.index("attempt"), _KEY.index("verdict")

    def shown(group: Group) -> Group:
        key, rows = group
        return (
            Group((*key[:verdict], WAIVED, *key[verdict + 1 :]), rows) if key[attempt] in waivers else group
        )

    return {name: list(map(shown, groups)) for name, groups in found.items()}


def _value(stored: object) -> Value:
    if isinstance(stored, str):
        return Decimal(stored) if _DECIMAL.fullmatch(stored) else stored
    return stored if stored is None or isinstance(stored, int) else str(stored)


def _flat(facts: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Value]]:
    for name, fact in facts.items():
        if isinstance(fact, list) and name not in _ALREADY_A_TABLE:
            yield from _flat({str(at): one for at, one in enumerate(fact, 1)}, f"{prefix}{name}.")
        elif isinstance(fact, dict):
            yield from _flat(fact, f"{prefix}{name}.")
        elif name == "summary" or name not in _ALREADY_A_TABLE:
            # Inventory values are versions and serial numbers, so they stay text.
            yield prefix + name, str(fact) if prefix.startswith(("inventory", "changes")) else _value(fact)


def _fibre_rows(progress: RackProgress, attempt: Attempt) -> Iterator[tuple[Value, ...]]:
    for fibre in fibres_in(progress, attempt):
        verdict = "unused" if fibre.unused else str(fibre.verdict)
        joints = [(link.nm, joint) for link in fibre.links for joint in link.joints]
        wholes = [(link.nm, thousandths(link.whole)) for link in fibre.links if link.whole is not None]
        yield from ((fibre.number, verdict, nm, "whole link", None, whole) for nm, whole in wholes)
        if not joints and not wholes:
            yield fibre.number, verdict, None, None, None, None
        for nm, joint in joints:
            at = None if joint.at_mm is None else thousandths(joint.at_mm)
            loss = None if joint.loss is None else thousandths(joint.loss)
            yield fibre.number, verdict, nm, joint.name, at, loss


def as_json(progress: RackProgress) -> dict[str, Any]:
    return {
        "id": progress.rack,
        "name": progress.name,
        "figures": dict(progress.plan.figures),
        "cables": {key: cable.to_data() for key, cable in progress.plan.cables.items()},
        "fields": [dict(zip(FIELDS[1:], one, strict=True)) for one in progress.plan.every_field()],
        "attempts": [
            {
                "id": attempt.id,
                "person": attempt.record.person,
                "time": attempt.record.time,
                "stands": holds(progress, attempt),
                "void": bool(attempt.void),
                **attempt.data,
            }
            for attempt in _attempts(progress)
        ],
    }
