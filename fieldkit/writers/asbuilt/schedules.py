"""The pack's tables of what is where: cables, devices, the punch list and the parts replaced."""

from collections.abc import Iterator, Sequence

from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.punch import PunchItem, told
from fieldkit.rules.engine.replacements import Replacement
from fieldkit.rules.model.own_fields import Fields
from fieldkit.rules.model.parts import device_of
from fieldkit.rules.model.plan import CableKind
from fieldkit.rules.signoff.assets import FIRMWARE, BuiltDevice
from fieldkit.rules.signoff.cable_schedule import BuiltCable
from fieldkit.rules.signoff.exceptions import from_afar
from fieldkit.writers.asbuilt.tables import Value

_END = ("rack", "unit", "device", "port")
COLUMNS = {
    "cables": (
        *("rack", "label", "kind", *(f"{side}_{part}" for side in ("from", "to") for part in _END)),
        *("medium", "length_m", "fibres", "worst_loss_db", "loss_of", "worst_fibre", "limit_db"),
        *("result", "at_step", "marks", "was_from", "was_to", "id"),
    ),
    "devices": (
        *("rack", "unit", "device", "role", "model", "serial", "firmware", *FIRMWARE, "site", "position"),
        *("slot", "serial_from", "firmware_from", "planned_serial", "replaced"),
    ),
    "punch": (
        *("rack", "id", "grade", "state", "text", "item", "step", "owner", "due", "raised_by", "raised"),
        *("fixed_by", "fixed", "closed_by", "closed", "history"),
    ),
    "parts": (
        *("rack", "part", "sort", "old_serial", "old_lot", "serial", "lot", "reason", "person", "time"),
        *("run", "fitted"),
    ),
}

_Line = tuple[Sequence[Value], Fields]


class Schedules:
    """Gathers the rows of each rack, since the user's own columns are known only after the last."""

    def __init__(self) -> None:
        self._lines: dict[str, list[_Line]] = {name: [] for name in COLUMNS}

    def add(self, progress: RackProgress, cables: list[BuiltCable], devices: list[BuiltDevice]) -> None:
        history = progress.history
        self._lines["cables"] += (_cable(progress, one) for one in cables)
        self._lines["devices"] += (_device(progress, one) for one in devices)
        self._lines["punch"] += (_punch(progress, one) for one in history.punch.items)
        self._lines["parts"] += (_part(progress, one) for one in history.replacements.all)

    def extend(self, other: "Schedules") -> None:
        for name, lines in other._lines.items():
            self._lines[name] += lines

    def tables(self) -> Iterator[tuple[str, list[str], list[Sequence[Value]]]]:
        """Each table's name, headings and rows."""
        for name, lines in self._lines.items():
            own = list(dict.fromkeys(column for _, fields in lines for column in fields))
            # As on import, this prefix tells the user's column from one of ours.
            headings = [f"own:{c}" if c.casefold().replace(" ", "_") in COLUMNS[name] else c for c in own]
            yield name, [*COLUMNS[name], *headings], [(*row, *map(fields.get, own)) for row, fields in lines]


def _cable(progress: RackProgress, built: BuiltCable) -> _Line:
    cable, loss = built.cable, built.loss
    ends = zip((cable.a, cable.b), cable.new_ends, strict=True)
    row = (
        *(progress.name, cable.label, str(cable.kind)),
        *(getattr(end, part) for end in cable.new_ends for part in _END),
        *(cable.medium, built.length_m, cable.fibres if cable.kind is CableKind.FIBRE else None),
        *((loss.db, loss.of, loss.fibre, loss.limit) if loss else (None,) * 4),
        *(built.result, built.at, ", ".join(built.marks)),
        *(str(old) if old != new else "" for old, new in ends),
        cable.id,
    )
    return row, progress.plan.fields_of(cable)


def _device(progress: RackProgress, one: BuiltDevice) -> _Line:
    plan = progress.plan
    moves = plan.text("new_site") or plan.text("new_position")
    row = (
        *(progress.name, one.unit, one.name, one.role, one.model, one.serial, one.firmware),
        *map(one.versions.get, FIRMWARE),
        *(plan.text("new_site") or plan.text("site"), plan.text("new_position" if moves else "position")),
        *(one.slot, one.serial_from, one.versions_from, one.other_serial, one.replaced),
    )
    return row, one.fields


def _punch(progress: RackProgress, item: PunchItem) -> _Line:
    closing = item.closing if item.closed else None
    row = (
        *(progress.name, item.id, item.grade, str(item.state), item.text, item.item, item.step),
        *(item.owner, item.due, item.raised.person, item.raised.time),
        *(item.fixed_by, item.fixes[-1].time if item.fixes else ""),
        *((closing.person, closing.time) if closing else ("", "")),
        " | ".join(f"{told(one)}{from_afar(one)} ({one.person}, {one.time})" for one in item.records),
    )
    return row, {}


def _part(progress: RackProgress, one: Replacement) -> _Line:
    plan, part, record = progress.plan, one.part, one.record
    thing = plan.cables.get(part.id) or device_of(plan, part)
    row = (
        *(progress.name, part.name, part.noun, one.old_serial, one.old_lot, one.serial, one.lot, one.reason),
        *(record.person, record.time, one.run, one in progress.history.replacements.fitted(part.id)),
    )
    return row, plan.fields_of(thing) if thing else {}
