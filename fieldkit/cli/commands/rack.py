from dataclasses import asdict
from decimal import Decimal
from pathlib import Path

from cyclopts import App

from fieldkit.actions.plans import editing, edits, importing
from fieldkit.actions.workstation import Workstation
from fieldkit.cli import access, console
from fieldkit.cli.flags import Force
from fieldkit.cli.formatting import figures_json
from fieldkit.common.errors import BadInput
from fieldkit.common.text import counted, some
from fieldkit.rules.engine.history import UNPLACED
from fieldkit.rules.engine.states import State
from fieldkit.rules.model.bmc import BMC_FIELDS
from fieldkit.rules.model.own_fields import in_words
from fieldkit.rules.model.plan import Cable, Device, RackPlan
from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.plan_import.cabling import NUMBERS
from fieldkit.rules.plan_import.columns import cells_of
from fieldkit.rules.plan_import.describe import text_of
from fieldkit.rules.records.ids import code, fold

command = App(help="Show, add and change racks and their cables.")


def _find(project: Workstation, typed: str) -> str:
    return UNPLACED if fold(typed) == UNPLACED else project.rack(typed)


def _cable_json(plan: RackPlan, cable: Cable) -> dict[str, object]:
    cells = {
        name: Decimal(text) if name in NUMBERS else text for name, text in cells_of(cable).items() if text
    }
    return {"id": cable.id, **cells, **_fields_json(plan, cable)}


def _device_json(device: Device) -> dict[str, object]:
    found = {name: value for name, value in asdict(device).items() if value or name not in BMC_FIELDS}
    return found | ({"detectors": int(device.detectors)} if device.detectors else {})


def _fields_json(plan: RackPlan, thing: Cable | Device | None = None) -> dict[str, object]:
    return {"fields": dict(fields)} if (fields := plan.fields_of(thing)) else {}


def _json(plan: RackPlan) -> dict[str, object]:
    return {
        "id": plan.id,
        "name": plan.name,
        "figures": figures_json(plan.figures),
        "own": list(plan.own),
        "conflicts": list(plan.conflicts),
        "devices": [_device_json(device) | _fields_json(plan, device) for device in plan.devices.values()],
        "cables": [_cable_json(plan, cable) for cable in plan.cables.values()],
        **_fields_json(plan),
    }


def _stale(project: Workstation, rack: str) -> list[str]:
    return [step.id for step in project.progress(rack).steps.values() if step.state is State.STALE]


def _done(project: Workstation, rack: str, text: str) -> None:
    stale = _stale(project, rack)
    again = [f"To be done again: {', '.join(stale)}."] if stale else []
    console.emit(_json(project.plan(rack)) | {"stale": stale}, text, *again)


@command.command
def show(rack: str, /) -> None:
    """A rack's figures, devices and cables. "unplaced" shows those that have no rack."""
    with access.opened() as project:
        plan = project.plan(_find(project, rack))
    figures = (
        (
            name,
            f"{plan.text(name)} {one.unit or ''}",
            one.title if name in plan.own else f"{one.title} (from its type)",
        )
        for name, one in FIGURES.items()
        if name in plan.figures and name != "name"
    )
    devices = (
        (d.name, d.unit, d.role, d.model, d.serial, d.bmc_address, in_words(plan.fields_of(d)))
        for d in plan.devices.values()
    )
    cables = (
        (
            c.id,
            c.label,
            c.kind,
            c.a,
            c.b,
            " → ".join(f"{text_of(m)} m" for m in (c.length_m, c.new_length_m) if m),
            in_words(plan.fields_of(c)),
        )
        for c in plan.cables.values()
    )
    tables = [console.table(rows) for rows in (figures, plan.fields_of().items(), devices, cables)]
    title = "Without a rack" if plan.id == UNPLACED else f"{plan.name}  {code(plan.id)}"
    conflicts = [f"In conflict: {', '.join(plan.conflicts)}. Set each again."] if plan.conflicts else []
    console.emit(
        _json(plan), title, *conflicts, *(line for table in tables if table for line in ("", *table))
    )


@command.command
def add(name: str, /, *figures: str, by: str | None = None) -> None:
    """Add a rack, with figures such as type=nvl72 weight_kg=1360."""
    with access.opened(by) as project:
        typed = console.pairs(figures)
        rack = access.supervised(project, lambda key: editing.add_rack(project, name, typed, supervisor=key))
        untyped = "" if project.plan(rack).text("type") else " It needs a type before work starts."
        _done(project, rack, f"Added rack {project.plan(rack).name}.{untyped}")


@command.command(name="set")
def set_(*words: str, wave: str | None = None, by: str | None = None) -> None:
    """Set figures of one or more racks, such as A01 A02 lifter_kg=2000. If one rack refuses, none changes.

    Parameters
    ----------
    words
        The racks, then NAME=VALUE. NAME= with no value removes a figure, and name= renames a rack.
        planned_start, planned_finish and crew are set in the same way.
    wave
        The racks of this wave.
    by
        The person who makes the change.
    """
    first = 0 if wave is not None else 1  # a rack's name can hold "="
    split = next((at for at in range(first, len(words)) if "=" in words[at]), len(words))
    if not words[split:]:
        raise BadInput("Give the racks or --wave, then each figure as NAME=VALUE: A01 A02 lifter_kg=2000.")
    with access.opened(by) as project:
        racks, typed = editing.racks_chosen(project, words[:split], wave), console.pairs(words[split:])
        access.supervised(project, lambda key: editing.set_figures_of(project, racks, typed, supervisor=key))
        if wave is None and split == 1:
            return _done(project, racks[0], f"Saved {', '.join(typed)} of {project.plan(racks[0]).name}.")
        results = [(project.plan(rack), _stale(project, rack)) for rack in racks]
    return console.emit(
        {"racks": [_json(plan) | {"stale": stale} for plan, stale in results]},
        f"Saved {', '.join(typed)} of {counted(len(racks), 'rack')}: {some(p.name for p, _ in results)}.",
        *(f"To be done again on {plan.name}: {', '.join(stale)}." for plan, stale in results if stale),
    )


@command.command
def remove(rack: str, /, *, by: str | None = None) -> None:
    """Remove a rack on which no work has begun."""
    with access.opened(by) as project:
        plan = project.plan(project.rack(rack))
        access.supervised(project, lambda key: edits.remove_rack(project, plan.id, supervisor=key))
        console.emit({"id": plan.id, "name": plan.name}, f"Removed rack {plan.name}.")


@command.command
def add_cable(rack: str, /, *values: str, by: str | None = None) -> None:
    """Add a cable that starts in this rack, such as kind=fibre label=T1 from_port=1 to_rack=S1 to_port=7."""
    with access.opened(by) as project:
        found, cells = project.rack(rack), console.pairs(values)
        cable = access.supervised(
            project, lambda key: editing.add_cable(project, found, cells, supervisor=key)
        )
        _done(project, found, f"Added cable {project.plan(found).item_name(cable)}, with the ID {cable}.")


@command.command
def set_cable(rack: str, cable: str, value: str, /, *values: str, by: str | None = None) -> None:
    """Change the cable with this label or ID, such as new_length_m=45. It keeps its ID."""
    with access.opened(by) as project:
        found, cells = _find(project, rack), console.pairs((value, *values))
        which = editing.cable_called(project.plan(found), cable)
        access.supervised(
            project, lambda key: editing.change_cable(project, found, which, cells, supervisor=key)
        )
        _done(project, found, f"Saved cable {cable}.")


@command.command
def remove_cable(rack: str, cable: str, /, *, by: str | None = None) -> None:
    """Remove the cable with this label or ID from the plan of each rack that it touches."""
    with access.opened(by) as project:
        found = _find(project, rack)
        which = editing.cable_called(project.plan(found), cable)
        access.supervised(project, lambda key: editing.remove_cable(project, found, which, supervisor=key))
        _done(project, found, f"Removed cable {cable}.")


@command.command
def export(*, out: Path, force: Force = False) -> None:
    """Write the whole plan as an xlsx workbook, to revise and import again."""
    with access.opened() as project, console.counting("Reading racks") as report:
        importing.write_plan(project, out, report, force=force)
    console.emit({"file": out}, f"Wrote {out}.")


@command.command
def cable_list(
    *racks: str, out: Path, wave: str | None = None, before_move: bool = False, force: Force = False
) -> None:
    """Write the fibre trunks as CSV, for a tester to load. Results under these IDs are matched on import.

    Parameters
    ----------
    racks
        Names or labels. With none and no wave, the whole project.
    out
        The CSV file.
    wave
        The racks of this wave.
    before_move
        Give the ends and lengths from before the move, for the baseline.
    """
    from fieldkit.actions.outputs.cable_list import write_cable_list

    with access.opened() as project, console.counting("Reading racks") as report:
        chosen = editing.racks_chosen(project, racks, wave)
        count = write_cable_list(project, chosen, out, report, before_move=before_move, force=force)
    console.emit({"file": out, "cables": count}, f"Wrote {counted(count, 'trunk')} to {out}.")
