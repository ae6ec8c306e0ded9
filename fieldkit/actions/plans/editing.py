"""Adding and changing racks and cables by hand. A cable changes in the plans of both its racks at once."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

from fieldkit.actions.plans import edits, newer_procedures
from fieldkit.actions.project.project import Project
from fieldkit.common.errors import BadInput
from fieldkit.common.reporter import Reporter, silent
from fieldkit.common.text import some, wave_name
from fieldkit.common.user_input import line
from fieldkit.rules.engine.history import PROGRAMME, UNPLACED
from fieldkit.rules.engine.plan_edits import CABLE
from fieldkit.rules.model import schedule
from fieldkit.rules.model.own_fields import OF_RACK, FieldEdits
from fieldkit.rules.model.plan import Cable, CableKind, Device, End, RackPlan, owner_key
from fieldkit.rules.model.plan_fields import figure
from fieldkit.rules.plan_import.cabling import kind_in
from fieldkit.rules.plan_import.columns import with_cells
from fieldkit.rules.plan_import.diff import known_name
from fieldkit.rules.plan_import.planner import PlanChange, Planner, identity
from fieldkit.rules.plan_import.preflight import MIDDLE_FIBRES, uses_eight_fibres
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.signing import SigningKey

_CABLES_A_RECORD = 2_000  # well within a record's size limit, however long their names
_FIELD_TEXT_A_RECORD = 1_000_000  # characters, of up to 4 bytes each


def whole_plan(project: Project, report: Reporter = silent) -> list[RackPlan]:
    """Every rack's plan, then that of the cables and devices which have no rack."""
    plans, total = [], len(project.racks())
    for plan in project.plans():
        plans.append(plan)
        report(len(plans), total)
    return [*plans, project.plan(UNPLACED)]


def racks_of_wave(project: Project, wave: str) -> list[str]:
    """The IDs of a wave's racks."""
    racks = project.racks()
    found = [rack.id for rack in racks if rack.wave and fold(rack.wave) == fold(wave)]
    found = found or [r.id for r in racks if r.wave and fold(wave_name(r.wave)) == fold(wave_name(wave))]
    if not found:
        waves = ", ".join(dict.fromkeys(rack.wave for rack in racks if rack.wave))
        raise BadInput(f"No rack is in wave {wave!r}. The waves: {waves or 'none'}.")
    return found


def racks_chosen(project: Project, names: Iterable[str], wave: str | None) -> list[str]:
    """The IDs of the named racks and of the wave's, each once."""
    of_wave = () if wave is None else racks_of_wave(project, wave)
    return list(dict.fromkeys((*map(project.rack, names), *of_wave)))


def procedure_names(project: Project) -> list[str]:
    """The procedures that a rack can follow."""
    names = (*project.state.procedure_ids, *newer_procedures.lacking(project))
    return [name for name in names if name != PROGRAMME]


def as_edit(change: PlanChange) -> edits.Edit:
    """Convert a planner's change into an edit."""
    return edits.Edit(change.rack, change.figures, change.cables, change.devices, headings=change.headings)


def save(
    project: Project, changes: Iterable[PlanChange], supervisor: SigningKey | None, report: Reporter = silent
) -> None:
    """Store a planner's changes, splitting long cable lists over several records."""

    def pieces(every: list[PlanChange]) -> Iterator[edits.Edit]:
        for done, change in enumerate(every):
            report(done, len(every))
            cables = iter(change.cables.items())
            fields = _in_portions(change.own_fields)
            first = dict(islice(cables, _CABLES_A_RECORD))
            yield replace(as_edit(change), cables=first, own_fields=next(fields))
            while more := dict(islice(cables, _CABLES_A_RECORD)):
                yield edits.Edit(change.rack, cables=more)
            yield from (edits.Edit(change.rack, own_fields=portion) for portion in fields)

    edits.edit(project, pieces(list(changes)), supervisor=supervisor)


def _in_portions(own_fields: Mapping[str, FieldEdits]) -> Iterator[dict[str, FieldEdits]]:
    portion: dict[str, FieldEdits] = {}
    size = 0
    for owner, values in own_fields.items():
        if size > _FIELD_TEXT_A_RECORD:
            yield portion
            portion, size = {}, 0
        portion[owner] = values
        size += sum(len(f"{[owner, name, value]}") for name, value in values.items())
    yield portion


@contextmanager
def replanning(
    project: Project, plans: Callable[[], list[RackPlan]], supervisor: SigningKey | None
) -> Iterator[Planner]:
    """Yield a planner, and save its changes in the same transaction."""
    with project.writing():
        planner = Planner(project.id, plans())
        yield planner
        save(project, planner.changes(), supervisor)


def neighbourhood(project: Project, rack: str, names: Iterable[str] = ()) -> list[RackPlan]:
    """This rack's plan, then those of the racks that its cables reach and of the racks with these names."""
    plan = project.plan(rack)
    reached = (end.rack for cable in plan.cables.values() for end in (cable.a, cable.b))
    found = (project.store.index.summaries(name=name) for name in {*reached, *names} if name.strip())
    others = {other.id for summaries in found for other in summaries} - {rack}
    return [plan, *map(project.plan, sorted(others))]


def cleaned(project: Project, typed: Mapping[str, str]) -> dict[str, str | None]:
    """Validate typed plan fields, and convert them to their stored form. Empty text removes one."""
    typed = {name: text for name, text in typed.items() if name not in schedule.SCHEDULE}
    figures = {name: figure(name).clean(text) if text.strip() else None for name, text in typed.items()}
    for name, known in (
        ("type", list(project.state.rack_types)),
        ("procedure", procedure_names(project)),
    ):
        if given := figures.get(name):
            figures[name] = known_name(given, known)
            if not figures[name]:
                raise BadInput(f"There is no {name} called {given!r}. Use one of: {', '.join(known)}.")
    return figures


def _edit_of(project: Project, rack: str, typed: Mapping[str, str]) -> edits.Edit:
    """Typed plan fields as an edit, with any planned dates and crew among the rack's own fields."""
    plan = project.plan(rack)
    own = schedule.edits_of(plan.name, plan.fields_of(), typed)
    return edits.Edit(rack, cleaned(project, typed), own_fields={OF_RACK: own} if own else {})


def add_rack(
    project: Project, name: str, typed: Mapping[str, str], *, supervisor: SigningKey | None = None
) -> str:
    """Add a rack, with the planned cables that already name it. Returns its ID."""
    with replanning(project, lambda: whole_plan(project), supervisor) as planner:
        rack = planner.add_rack(line(name, "The rack's name"))
        planner.set_figures(rack, cleaned(project, typed))
        planner.set_fields(rack, OF_RACK, schedule.edits_of(name, {}, typed))
    return rack


def set_figures(
    project: Project, rack: str, typed: Mapping[str, str], *, supervisor: SigningKey | None = None
) -> None:
    """Change a rack's plan fields. A new name is also written to the ends of its cables."""
    change = _edit_of(project, rack, typed)
    if "name" not in change.figures:
        edits.edit(project, [change], supervisor=supervisor)
        return
    with replanning(project, lambda: whole_plan(project), supervisor) as planner:
        planner.set_figures(rack, change.figures)
        planner.set_fields(rack, OF_RACK, change.own_fields.get(OF_RACK, {}))


def set_figures_of(
    project: Project, racks: Sequence[str], typed: Mapping[str, str], *, supervisor: SigningKey | None = None
) -> None:
    """Give several racks the same plan fields. If one refuses, none changes."""
    if "name" in typed and len(racks) > 1:
        raise BadInput("Several racks cannot share a name. Rename one at a time.")
    if "name" in typed and racks:
        set_figures(project, racks[0], typed, supervisor=supervisor)
    else:
        edits.edit(project, (_edit_of(project, rack, typed) for rack in racks), supervisor=supervisor)


def use_eight_fibres(
    project: Project, racks: Sequence[str] = (), *, supervisor: SigningKey | None = None
) -> int:
    """Mark fibres 5 to 8 unused where the optics use eight, in these racks or in all. Returns how many."""
    with replanning(project, lambda: whole_plan(project), supervisor) as planner:
        plans = [
            plan for key, plan in planner.plans.items() if key in racks or (not racks and key != UNPLACED)
        ]
        trunks = {key: one for plan in plans for key, one in plan.trunks.items() if uses_eight_fibres(one)}
        for key, trunk in trunks.items():
            # Writing it would choose between the versions.
            if any(
                plan.cables.get(key, trunk) != trunk or CABLE + key in plan.conflicts
                for plan in map(planner.plans.__getitem__, planner.holders(trunk))
            ):
                raise BadInput(f"The plan has two versions of {trunk.name}. Edit it to settle that first.")
            planner.put_cable(replace(trunk, unused=MIDDLE_FIBRES))
    return len(trunks)


def put_device(project: Project, rack: str, key: str | None, typed: Mapping[str, str]) -> None:
    """Add a device, or change the one under `key`."""
    values = {
        name: line(text, name.capitalize()) for name, text in typed.items() if text.strip() or name == "name"
    }
    device = Device(**values)
    with project.writing():
        if fold(device.name) != key and fold(device.name) in project.plan(rack).devices:
            raise BadInput(f"The rack already has a device called {device.name}. Choose another name.")
        gone = dict.fromkeys([key] if key else [])
        plan = project.plan(rack)
        kept: FieldEdits = {**plan.fields_of(plan.devices[key])} if key and key in plan.devices else {}
        devices = {**gone, fold(device.name): device}
        edits.edit(project, [edits.Edit(rack, devices=devices, own_fields={owner_key(device): kept})])


def cable_called(plan: RackPlan, typed: str) -> str:
    """The ID of the one cable with this label or code."""
    found = [key for key in plan.items_called(typed) if key in plan.cables]
    if len(found) > 1:
        raise BadInput(f"Several cables of {plan.name} are called {typed}. Use an ID: {some(found, 12)}.")
    if not found:
        raise BadInput(f"{plan.name} has no cable called {typed!r}. `fieldkit rack show` lists them.")
    return found[0]


def add_cable(
    project: Project, rack: str, cells: Mapping[str, str], *, supervisor: SigningKey | None = None
) -> str:
    """Add a cable from the template's columns. It starts in this rack unless they say otherwise."""
    with replanning(project, lambda: neighbourhood(project, rack, _racks_in(cells)), supervisor) as planner:
        return plan_cable(planner, rack, cells)


def plan_cable(planner: Planner, rack: str, cells: Mapping[str, str]) -> str:
    """Add a cable to a planner. Returns its ID."""
    given = {name: text for name, text in cells.items() if text.strip()}
    kind = given.get("kind") or kind_in(given.get("medium", ""))
    if not kind:
        raise BadInput(f"Say what the cable is, with kind={' or '.join(CableKind)}.")
    name = planner.names[rack]
    cable = with_cells(Cable("", CableKind.FIBRE, End(name), End()), {**given, "kind": kind})
    if rack not in planner.holders(cable):
        raise BadInput(f"Neither end of the cable is in {name}. Give it as from_rack or to_rack.")
    key = planner.new_cable_id(_unique(planner, cable))
    planner.put_cable(replace(cable, id=key))
    return key


def change_cable(
    project: Project, rack: str, key: str, cells: Mapping[str, str], *, supervisor: SigningKey | None = None
) -> None:
    """Change a cable in the plans of both its racks."""
    with replanning(project, lambda: neighbourhood(project, rack, _racks_in(cells)), supervisor) as planner:
        cable = with_cells(_planned(planner, key), cells)
        _unique(planner, cable)
        planner.put_cable(cable)


def remove_cable(project: Project, rack: str, key: str, *, supervisor: SigningKey | None = None) -> None:
    """Remove a cable from the plans of both its racks."""
    with replanning(project, lambda: neighbourhood(project, rack), supervisor) as planner:
        planner.remove_cable(_planned(planner, key).id)


def _racks_in(cells: Mapping[str, str]) -> list[str]:
    return [cells.get("from_rack", ""), cells.get("to_rack", "")]


def _planned(planner: Planner, key: str) -> Cable:
    if key not in planner.cables:
        raise BadInput("That cable is no longer in the plan. Choose another.")
    return planner.cables[key]


def _unique(planner: Planner, cable: Cable) -> tuple[str, ...]:
    mine = identity(cable.a, cable.b, cable.label, cable.kind)
    for other in planner.cables.values():
        if other.id != cable.id and identity(other.a, other.b, other.label, other.kind) == mine:
            raise BadInput(
                f"The cable {other.name} already has these ends. Change that one, or name other ports."
            )
    return mine
