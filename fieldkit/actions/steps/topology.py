"""Completes the plan's cable list with any feeds, lines and lengths that it lacks."""

from collections.abc import Iterable
from dataclasses import replace

from fieldkit.actions.plans import editing
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.project import Project
from fieldkit.actions.steps.shared.from_plan import Answers, admit, record_from_plan, scripted
from fieldkit.actions.steps.shared.protocol import StepActions
from fieldkit.common.errors import BadInput
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.plan import CableKind, RackPlan
from fieldkit.rules.model.plan_fields import PlanField
from fieldkit.rules.model.step import Step
from fieldkit.rules.plan_import.columns import value_of
from fieldkit.rules.plan_import.planner import Planner
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps import topology

SAME = "same"
COUNTS = {
    "feeds": PlanField("feeds", "Power feeds", "", whole=True, most=26),
    "lines": PlanField("lines", "Coolant lines", "", whole=True, most=26),
}
_LENGTHS = ("length_m", "new_length_m")
_HOW = {
    "feeds": "feeds=2 to plan feeds A and B",
    "lines": "lines=2 to plan a supply and a return",
    "length_m": "length_m=METRES for all that lack one",
    "new_length_m": f"new_length_m=METRES or new_length_m={SAME} for all that lack one",
}


def map_topology(
    project: Project, rack: str, step: Step, answers: Answers, files: Iterable[Attachment] = ()
) -> Attempt:
    """Add the typed feeds, lines and lengths to the plan, then record the step."""
    with project.writing():
        admit(project, rack, step, answers, list(_HOW))
        if answers:
            with editing.replanning(project, lambda: editing.neighbourhood(project, rack), None) as planner:
                _add_missing(planner, rack, answers)
            with editing.replanning(project, lambda: editing.neighbourhood(project, rack), None) as planner:
                _add_lengths(planner, rack, answers)
        plan = project.plan(rack)
        if gaps := topology.gaps(plan):
            wanted = "; ".join(_HOW[name] for name in topology_answers(plan))
            raise BadInput(
                f"{step.id} on {plan.name} needs more. {' '.join(gap.text for gap in gaps)} "
                f"Import the cables, or give {wanted}."
            )
        return record_from_plan(project, rack, step, topology.counts(plan), files)


def topology_answers(plan: RackPlan) -> list[str]:
    """The answers needed to complete the cable list. A new feed or line needs its lengths too."""
    names = [gap.answer for gap in topology.gaps(plan)]
    if COUNTS.keys() & names:
        names += ("new_length_m",) if plan.text("procedure") == "install" else _LENGTHS
    return [name for name in _HOW if name in names]


def _add_missing(planner: Planner, rack: str, answers: Answers) -> None:
    planned = topology.counts(planner.plans[rack])
    for name, kind in (("feeds", CableKind.POWER), ("lines", CableKind.COOLANT)):
        wanted = int(COUNTS[name].clean(answers[name])) if name in answers else planned[kind]
        if wanted < planned[kind]:
            raise BadInput(
                f"The plan has {planned[kind]} {COUNTS[name].title.lower()}, not {wanted}. Remove the rest."
            )
        taken = {fold(cable.label) for cable in planner.plans[rack].cables.values()}
        usual = (_usual(planner.names[rack], kind, place) for place in range(COUNTS[name].most))
        for cells in [one for one in usual if fold(one["label"]) not in taken][: wanted - planned[kind]]:
            editing.plan_cable(planner, rack, cells)


def _usual(rack: str, kind: CableKind, place: int) -> dict[str, str]:
    if kind is CableKind.POWER:
        port, far = f"feed {chr(ord('A') + place)}", "Power supply"
    else:
        port, far = ("supply", "return")[place % 2] + (f" {place // 2 + 1}" if place > 1 else ""), "CDU"
    return {"label": f"{rack[:150]} {port}", "kind": kind, "from_port": port, "to_device": far}


def _add_lengths(planner: Planner, rack: str, answers: Answers) -> None:
    for name in _LENGTHS:
        if name in answers:
            same = name == "new_length_m" and fold(answers[name]) == SAME
            length = None if same else value_of(name, answers[name])
            for planned in topology.without_length(planner.plans[rack], name):
                cable = planner.cables[planned.id]
                planner.put_cable(replace(cable, **{name: cable.length_m if same else length}))  # type: ignore[arg-type]


ACTIONS = StepActions(scripted(map_topology))
