"""Steps judged from the plan. What is typed at one goes into the plan with its attempt, or not at all."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from fieldkit.actions.plans import editing
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.project import Project
from fieldkit.actions.steps.shared.protocol import Recorded, Supplied
from fieldkit.actions.work import attempts
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.user_input import only
from fieldkit.rules.engine import cdu_sharing
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.plan import CableKind, RackPlan
from fieldkit.rules.model.plan_fields import FIGURES, Guard, PlanField
from fieldkit.rules.model.step import Step
from fieldkit.rules.plan_import.columns import value_of
from fieldkit.rules.plan_import.planner import Planner
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.signing import SigningKey
from fieldkit.rules.steps import topology
from fieldkit.rules.steps.cdu import BRANCH, WHOLE, why_branch
from fieldkit.rules.steps.shared import capacity

Answers = Mapping[str, str]
Script = Callable[[Project, str, Step, Supplied], Recorded]

SAME = "same"
COUNTS = {
    "feeds": PlanField("feeds", "Power feeds", "", whole=True, most=26),
    "lines": PlanField("lines", "Coolant lines", "", whole=True, most=26),
}
_MOST_NAMES = 50
_LENGTHS = ("length_m", "new_length_m")
_HOW = {
    "feeds": "feeds=2 to plan feeds A and B",
    "lines": "lines=2 to plan a supply and a return",
    "length_m": "length_m=METRES for all that lack one",
    "new_length_m": f"new_length_m=METRES or new_length_m={SAME} for all that lack one",
}


def scripted(action: Callable[[Project, str, Step, Answers, Iterable[Attachment]], Attempt]) -> Script:
    def from_script(project: Project, rack: str, step: Step, supplied: Supplied) -> Recorded:
        return Recorded([action(project, rack, step, supplied.answers, supplied.evidence())])

    return from_script


def figures_of(step: Step, plan: RackPlan) -> tuple[str, ...]:
    """Those that a step of the kind `destination` or `lifter` cannot pass without."""
    return capacity.LIFT if step.kind == "lifter" else capacity.destination_figures(plan)


def check_figures(
    project: Project,
    rack: str,
    step: Step,
    answers: Answers,
    files: Iterable[Attachment] = (),
    *,
    supervisor: SigningKey | None = None,
) -> Attempt:
    with project.writing():
        _admit(
            project,
            rack,
            step,
            answers,
            [n for n in step.figures_used if FIGURES[n].guard is not Guard.ALWAYS],
        )
        editing.set_figures(project, rack, answers, supervisor=supervisor)
        plan = project.plan(rack)
        if missing := capacity.lacking(plan, figures_of(step, plan)):
            wanted = ", ".join(f"{name}= ({_asked(FIGURES[name])})" for name in missing)
            raise BadInput(f"{step.id} on {plan.name} needs figures that the plan lacks. Give {wanted}.")
        return _record(project, rack, step, {name: plan.text(name) for name in figures_of(step, plan)}, files)


def _asked(figure: PlanField) -> str:
    return ", ".join(filter(None, (figure.title.lower(), figure.unit)))


def map_topology(
    project: Project, rack: str, step: Step, answers: Answers, files: Iterable[Attachment] = ()
) -> Attempt:
    with project.writing():
        _admit(project, rack, step, answers, list(_HOW))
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
        return _record(project, rack, step, topology.counts(plan), files)


def topology_answers(plan: RackPlan) -> list[str]:
    """What must be typed before the plan's cable list is complete. A feed or a line brings its lengths."""
    names = [gap.answer for gap in topology.gaps(plan)]
    if COUNTS.keys() & names:
        names += _LENGTHS[plan.text("procedure") == "install" :]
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


def cdu_neighbours(project: Project, rack: str) -> cdu_sharing.Neighbours:
    others = ((other.name, other.cooled_by) for other in project.racks() if other.id != rack)
    return cdu_sharing.neighbours(cdu_sharing.supply(project.history(rack)), others)


def stop_coolant(
    project: Project, rack: str, step: Step, answers: Answers, files: Iterable[Attachment] = ()
) -> Attempt:
    with project.writing():
        _admit(project, rack, step, answers, ["stopped", "cdu"])
        if "cdu" in answers:
            editing.set_figures(project, rack, {"cdu": answers["cdu"]})
        plan, near, stopped = (
            project.plan(rack),
            cdu_neighbours(project, rack),
            fold(answers.get("stopped", "")),
        )
        why = why_branch(near.cdu, near.sharing, near.unknown)
        if why and stopped != BRANCH:
            other = "" if near.sharing else " Or name its CDU with cdu=NAME."
            raise Refused(
                f"{why} Keep the CDU running, close {plan.name}'s branch, and give stopped={BRANCH}.{other}"
            )
        if stopped not in (BRANCH, WHOLE):
            raise BadInput(
                f"Say what was stopped: stopped={WHOLE}, or stopped={BRANCH} for this rack's branch alone."
            )
        others = {"sharing": near.sharing, "unknown": near.unknown[:_MOST_NAMES]}
        return _record(project, rack, step, {"stopped": stopped, "cdu": near.cdu, **others}, files)


def _admit(project: Project, rack: str, step: Step, answers: Answers, known: list[str]) -> None:
    """A block is reported before anything is asked for. A figure in conflict can be settled here."""
    progress = project.progress(rack)
    if progress.plan.conflicts.keys().isdisjoint(answers):
        attempts.refuse(progress, step, attempts.hindrances(project, rack, step.id))
    only(answers, known, step.id)


def _record(
    project: Project, rack: str, step: Step, readings: Mapping[str, object], files: Iterable[Attachment]
) -> Attempt:
    entry = attempts.Submission(readings, Source.PLAN, files=list(files))
    return attempts.record_many(project, rack, step.id, [entry])[0]
