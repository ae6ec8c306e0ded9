"""Changing racks' plans, rack types and the project's settings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fieldkit.actions.plans import newer_procedures
from fieldkit.actions.plans.superseding import SignatureWatch
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.project import Project
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.text import some
from fieldkit.common.user_input import line
from fieldkit.rules.engine.history import PROGRAMME, UNPLACED, History
from fieldkit.rules.engine.plan_edits import CABLE, DEVICE, guard
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.model.bmc import clean_bmc_field
from fieldkit.rules.model.own_fields import OF_RACK, FieldEdits
from fieldkit.rules.model.plan import Cable, Device, RackPlan
from fieldkit.rules.model.plan_fields import FIGURES, Guard, figure, type_figures
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.kinds import Empty, PlanData, RackTypeData, RecordKind, SettingData
from fieldkit.rules.records.record import Record, as_stored
from fieldkit.rules.records.signing import SigningKey
from fieldkit.rules.steps.shared.capacity import NEED


@dataclass(frozen=True)
class Edit:
    """Changes to one rack's plan. None, or empty text, removes a value."""

    rack: str
    figures: Mapping[str, str | None] = field(default_factory=dict)
    cables: Mapping[str, Cable | None] = field(default_factory=dict)  # by ID
    devices: Mapping[str, Device | None] = field(default_factory=dict)  # by name
    own_fields: Mapping[str, FieldEdits] = field(default_factory=dict)  # by owner
    headings: int = 0  # of an import: see PlanData


def remove_rack(project: Project, rack: str, *, supervisor: SigningKey | None = None) -> None:
    """Remove a rack on which no work has begun."""
    with project.writing():
        history = project.history(rack)
        plan = history.plan
        if history.run.number:
            raise Refused(f"Work on {plan.name} has begun, so it stays in the project.")
        gone = Edit(rack, dict.fromkeys(plan.own), dict.fromkeys(plan.cables), dict.fromkeys(plan.devices))
        _apply(project, gone, supervisor)


def edit(project: Project, edits: Iterable[Edit], *, supervisor: SigningKey | None = None) -> list[Record]:
    """Apply edits in one transaction. An edit that changes nothing writes nothing."""
    with project.writing():
        signatures, records = SignatureWatch(project), list[Record]()
        for one in edits:
            signatures.note(one.rack)
            records += filter(None, [_apply(project, one, supervisor)])
        names: dict[str, str] = {}
        renamed = {
            r.rack: r.data["figures"]["name"] for r in records if r.rack and "name" in r.data["figures"]
        }
        for rack, name in renamed.items():
            if name is None or fold(name) in (PROGRAMME, UNPLACED):
                raise BadInput(f"A rack cannot be called {name or 'nothing'}. Give it another name.")
            holders = {other.id for other in project.store.index.summaries(name=name)} - renamed.keys()
            if holders or names.setdefault(fold(name), rack) != rack:
                raise BadInput(f"There is already a rack called {name}. Give this one another name.")
        signatures.tell()
        return records


def preview(project: Project, change: Edit) -> RackProgress:
    """The rack's progress as this edit would leave it. Nothing is stored."""
    with project.reading():
        history = project.history(change.rack)
        data, _ = _differences(project, change)
        record = Record.make(
            project.key,
            project=project.id,
            rack=change.rack,
            kind=RecordKind.PLAN,
            data=data,
            person="",
            time=project.clock.now(),
            parents=history.dag.heads,
        )
        records = [*history.records, record]
        changed = History(change.rack, history.project_state, records, record, unproved=history.unproved)
        return RackProgress(changed, None, project.other_racks(change.rack))


def guarded(project: Project, change: Edit) -> list[str]:
    """Describe the parts of this edit that need a supervisor."""
    with project.reading():
        return _differences(project, change)[1]


def _differences(project: Project, change: Edit) -> tuple[PlanData, list[str]]:
    history = project.history(change.rack)
    left = (
        bool(history.runs)
        and not change.figures.keys().isdisjoint(NEED)
        and project.progress(change.rack).dispatched
    )
    plan = history.plan
    wanted: dict[str, Any] = {
        **{name: figure(name).clean(v) if v and v.strip() else None for name, v in change.figures.items()},
        **{CABLE + key: cable and as_stored(cable.to_data()) for key, cable in change.cables.items()},
        **{DEVICE + fold(key): device and _stored(device) for key, device in change.devices.items()},
    }
    barred = {Guard.ALWAYS, Guard.IN_RUN} if history.runs else {Guard.ALWAYS}
    data = PlanData(figures={}, cables=[], devices=[])
    needs = []
    for key, value in wanted.items():
        olds = history.edits.values(key)
        if olds == [value] and key not in plan.conflicts:
            continue
        if key.startswith(CABLE):
            data["cables"].append([key.removeprefix(CABLE), value])
            title = f"the cable {plan.item_name(key.removeprefix(CABLE))}"
        elif key.startswith(DEVICE):
            data["devices"].append([key.removeprefix(DEVICE), value])
            title = f"the checks of {key.removeprefix(DEVICE)}'s BMC"
        else:
            data["figures"][figure(key).name] = value
            title = FIGURES[key].title.lower()
        # After dispatch, editing what a rack needs could make it fit a position that it does not fit.
        stated = left and key in NEED and (any(olds) or key in plan.figures)
        if stated or any(guard(key, old, value) in barred for old in (*olds, *plan.conflicts.get(key, ()))):
            needs.append(title)
    if (named := data["figures"].get("procedure")) in newer_procedures.lacking(project):
        needs.append(f"procedure ({named} is new to this project)")
    if change.headings and any(data.values()):
        data["headings"] = change.headings
    if entries := _field_entries(plan, change):
        data["fields"] = entries
    return data, needs


def _stored(device: Device) -> dict[str, str]:
    return {name: clean_bmc_field(name, value) for name, value in device.to_data().items()}


def _field_entries(plan: RackPlan, change: Edit) -> list[list[Any]]:
    """The changes to own fields, as stored. Whatever leaves the plan takes its fields along."""
    gone = [
        *(CABLE + key for key, cable in change.cables.items() if cable is None),
        *(DEVICE + fold(key) for key, device in change.devices.items() if device is None),
        *([OF_RACK] if change.figures.get("name", "") is None else []),
    ]
    wanted = {owner: dict.fromkeys(plan.own_fields.get(owner, ())) for owner in gone} | {**change.own_fields}
    return [
        [owner, name, value]
        for owner, values in wanted.items()
        for name, value in values.items()
        if plan.own_fields.get(owner, {}).get(name) != value
    ]


def _apply(project: Project, change: Edit, supervisor: SigningKey | None) -> Record | None:
    history = project.history(change.rack)
    data, needs = _differences(project, change)
    if not any(data.values()):
        return None
    project.require_not_revoked()
    endorser = None
    if needs:
        name = data["figures"].get("name") or history.plan.name
        endorser = project.require(supervisor, f"change {some(needs, 3)} of {name}")
        newer_procedures.ensure(project, data["figures"].get("procedure"), endorser)
    record = project.append(change.rack, RecordKind.PLAN, data, endorser=endorser)
    if history.runs and "type" in data["figures"] and endorser:
        # The run may be older than the type.
        project.append(change.rack, RecordKind.ADOPT, Empty(), endorser=endorser)
    return record


def set_rack_type(
    project: Project,
    name: str,
    figures: Mapping[str, str | None],
    *,
    like: str | None = None,
    under_way: bool = False,
    supervisor: SigningKey | None = None,
) -> Record:
    """Change a type's fields and limits, or make a type `like` another.

    Racks already started keep their values. With `under_way`, unsigned ones take the new values.
    """
    name = fold(line(name, "The type's name"))
    with project.writing():
        types = project.state.rack_types
        if like is not None and name in types:
            raise BadInput(f"There is already a type called {name}. Choose another name.")
        base = types.get(name, {}) if like is None else project.state.rack_type(like)
        merged = base | {figure(key).name: value for key, value in figures.items()}
        data = RackTypeData(
            name=name, figures=type_figures({key: value for key, value in merged.items() if value})
        )
        endorser = project.require(supervisor, "change a rack type or its limits")
        record = project.append(None, RecordKind.RACK_TYPE, data, endorser=endorser)
        for rack in project.racks() if under_way else ():
            if rack.run and not rack.signed and fold(rack.type) == name:
                project.append(rack.id, RecordKind.ADOPT, Empty(), endorser=endorser)
        return record


def set_setting(project: Project, name: str, value: str, *, files: Sequence[Attachment] = ()) -> None:
    """Change a project-wide setting, such as the label pattern."""
    with project.writing():
        if files or project.state.setting(name) != value:
            project.require_not_revoked()
            project.append(None, RecordKind.SETTING, SettingData(name=name, value=value), files=files)
