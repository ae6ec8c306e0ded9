"""The programme around the move: wave planning, and the programme report."""

from pathlib import Path

from fieldkit.actions.outputs.letterhead import letterhead
from fieldkit.actions.plans.edits import Edit, edit
from fieldkit.actions.project import saving
from fieldkit.actions.project.project import Project
from fieldkit.common.errors import BadInput
from fieldkit.rules import estimates
from fieldkit.rules.engine.history import DEFAULT_PROCEDURE, PROGRAMME


def plan_waves(
    project: Project, minimum: int, per_wave: int | None, *, apply: bool = False
) -> estimates.Worked:
    """Divide the racks into waves. New racks are left out, as they take no GPUs from the source."""
    racks = {}
    for plan in project.plans():
        procedure = project.state.procedure_ids.get(plan.text("procedure") or DEFAULT_PROCEDURE, "")
        if procedure and project.state.procedures[procedure].installs:
            continue
        if plan.count("nodes") is None or plan.count("gpus") is None:
            raise BadInput(f"The plan does not say how many GPUs {plan.name} holds. Give it a type.")
        racks[plan.name] = plan
    sizes = [(name, int(plan.text("nodes")) * int(plan.text("gpus"))) for name, plan in racks.items()]
    worked = estimates.waves(sizes, minimum, per_wave)
    if apply:
        waves = worked.result["waves"]
        edit(project, (Edit(racks[name].id, {"wave": str(w["wave"])}) for w in waves for name in w["racks"]))
    return worked


def write_report(project: Project, out: Path, *, force: bool = False) -> list[str]:
    """Save the programme report as a PDF, and return any warnings."""
    from fieldkit.writers.programme import to_pdf

    head, warnings = letterhead(project)
    pdf, undrawn = to_pdf(project.progress(PROGRAMME), project.racks(), head, project.clock.now())
    saving.save(out, pdf, force=force)
    return warnings + undrawn
