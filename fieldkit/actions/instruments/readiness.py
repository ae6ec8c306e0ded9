"""Which instruments a plan needs and the register lacks, while there is still time to fetch one."""

from collections.abc import Iterable, Iterator

from fieldkit.actions.instruments import register
from fieldkit.actions.project.project import Project
from fieldkit.common.text import some
from fieldkit.rules.engine.answers import asked
from fieldkit.rules.engine.calibration import called
from fieldkit.rules.engine.history import DEFAULT_PROCEDURE, UNPLACED
from fieldkit.rules.model.parts import applies
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.step import Step
from fieldkit.rules.plan_import.preflight import Finding, Level


def findings(project: Project, plans: Iterable[RackPlan]) -> list[Finding]:
    """Only notes, since the plan itself is sound."""
    state = project.state
    usable = {one.sort for one in state.register.instruments.values() if not register.unusable(project, one)}
    lacking: dict[str, dict[str, None]] = {}
    for plan in plans:
        wanted = state.procedure_ids.get(plan.text("procedure") or DEFAULT_PROCEDURE, "")
        if plan.id == UNPLACED or not plan.text("type") or wanted not in state.procedures:
            continue
        for step in state.procedures[wanted].steps.values():
            for sorts in _needs(step, plan):
                if usable.isdisjoint(sorts):
                    lacking.setdefault(called(sorts[0]), {})[plan.name] = None
    if not lacking:
        return []
    racks = tuple(dict.fromkeys(name for names in lacking.values() for name in names))
    text = (
        f"The register has none of these in calibration: {some(lacking, 8)}. Steps that use one cannot pass. "
        "Add each: Register in the menu, or `fieldkit instrument register`."
    )
    return [Finding(Level.NOTE, "instruments", racks, text)]


def _needs(step: Step, plan: RackPlan) -> Iterator[tuple[str, ...]]:
    """Each instrument that the step takes, as the sorts that can serve."""
    measures = step.rules.instruments if step.rules else ()
    if not (measures or any(field.instrument for field in step.fields)):
        return
    if not applies(step, plan) or (step.each == "trunk" and not plan.trunks):
        return
    if measures:
        yield (*measures, *step.options.get("instruments", ()))
    yield from ((f.instrument,) for f in asked(step, plan, {}) if f.instrument and not f.optional)
