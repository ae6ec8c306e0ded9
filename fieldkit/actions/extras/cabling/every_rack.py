"""One dump of the whole fabric, for every rack that is in it."""

from collections.abc import Sequence
from dataclasses import dataclass

from fieldkit.actions.extras.cabling.record import Evidence, RackFinding, examine, give
from fieldkit.actions.project.project import Project
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.reporter import Reporter, silent
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.extras.cabling import CABLING, step_in
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.ports import is_in
from fieldkit.rules.model.verdict import Verdict


@dataclass(frozen=True)
class RackResult:
    """A rack's attempt, or why the dump was not recorded for it."""

    rack: str
    name: str
    attempt: Attempt | None = None
    why: str = ""
    warnings: Sequence[str] = ()


def give_to_racks(
    project: Project, evidence: Evidence, racks: Sequence[str] = (), report: Reporter = silent
) -> list[RackResult]:
    """Record the dump for these racks, or else for each that has a device of its own in it."""
    results: dict[str, RackResult] = {}
    with project.writing():
        wanted, findings = list(racks) or [rack.id for rack in project.racks()], dict[str, RackFinding]()
        for done, rack in enumerate(wanted):
            report(done, len(wanted), "Comparing with each rack's plan")
            progress = project.progress(rack)
            if not racks and not step_in(progress):
                continue
            finding = examine(progress, evidence)
            if racks or _is_in_it(progress, finding):
                why = "" if racks else _adds_nothing(progress, finding)
                results[rack] = RackResult(rack, progress.name, why=why)
                findings |= {} if why else {rack: finding}
        # Fails go last, since one at a trunk's other end would block a pass here.
        for rack, finding in sorted(findings.items(), key=lambda pair: pair[1].verdict is Verdict.FAIL):
            name = results[rack].name
            try:
                made = give(project, rack, finding)
                results[rack] = RackResult(rack, name, made.attempts[0], warnings=made.warnings)
            except Refused as error:
                results[rack] = RackResult(rack, name, why=str(error))
    if not results:
        raise BadInput("The dump has no device that a rack's cables name. Check the plan's names against it.")
    return list(results.values())


def _is_in_it(progress: RackProgress, finding: RackFinding) -> bool:
    """A rack that is off is not, although the switch that it is cabled to may be."""
    found = finding.comparison
    ends = (end for outcome in found.outcomes for end in outcome.ends if is_in(progress.plan, end.end))
    return any(end.device in found.index.sides for end in ends) or bool(found.as_planned)


def _adds_nothing(progress: RackProgress, finding: RackFinding) -> str:
    """Only a fault disturbs a rack that is signed or proved."""
    cell = progress[finding.step.id].cells.get(CABLING)
    if finding.verdict is Verdict.FAIL:
        return ""
    if any(step.step.is_signature and step.valid_passes for step in progress.steps.values()):
        return "It is signed, and the dump shows no fault."
    return "Its cabling has passed, and the dump shows no fault." if cell and cell.sound else ""
