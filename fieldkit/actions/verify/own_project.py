"""Verifies this laptop's project."""

from collections.abc import Sequence

from fieldkit.actions.project.project import Project
from fieldkit.actions.verify import whole_project
from fieldkit.actions.verify.findings import Findings, check_fingerprints, check_founder
from fieldkit.common.reporter import Reporter, silent
from fieldkit.common.text import some

_RECOVER = "Run `fieldkit recover PLACE`."


def verify_project(
    project: Project,
    trust: Sequence[str] = (),
    *,
    rebuild: bool = False,
    resume: bool = False,
    report: Reporter = silent,
) -> Findings:
    """Verify the project's records, attachments, verdicts and derived tables.

    With `resume`, go on from a check that was stopped, if the database has not changed since.
    """
    check_fingerprints(trust)
    findings = Findings(f"{project.name} in {project.folder}")
    damage = store_problems(project, report) if rebuild else []
    if rebuild and not damage:
        project.rebuild(report)
        findings.notes.append("The derived tables were rebuilt from the records.")
    found = whole_project.Total(damage) if damage else whole_project.check(project, report, resume=resume)
    if found.damage:
        findings.problems = [*found.damage, f"The database is left as it is. {_RECOVER}"]
        return findings
    findings.problems, findings.warnings = found.problems, found.warnings
    findings.facts |= {
        "attachments_missing": found.lacking,
        "records": found.records,
        "attachments": found.attachments,
        "derived": not found.out_of_step,
    }
    findings.checked += [
        f"Records, each with its hash, its signatures, its parents and an invited laptop: {found.records:,}.",
        f"Attachments, each with its hash: {found.attachments:,}.",
    ]
    if found.resumed:
        findings.notes.append(f"{found.resumed:.0%} of this check was done by one that was stopped.")
    if found.lacking:
        findings.notes.append(
            f"Attachments that are not on this laptop: {found.lacking:,}. Signing needs them. "
            "Sync, with `--rack` if this laptop takes only its own racks'."
        )
    if not findings.problems:
        findings.checked.append("The readings were judged again, and every current pass follows from them.")
    if found.out_of_step:
        findings.problems.append(
            f"The derived tables differ from the records for {some(found.out_of_step, 5)}. "
            "Run `fieldkit verify --rebuild`."
        )
    elif project.store.database.outdated:
        findings.notes.append("The folder cannot be written to, so its derived tables were not checked.")
    else:
        findings.checked.append("The derived tables follow from the records.")
    if waiting := len(project.store.records.waiting()):
        findings.notes.append(f"Records that wait for a parent, and do not count yet: {waiting:,}. Sync.")
    check_founder(findings, project.state.trust_store, trust)
    return findings


def store_problems(project: Project, report: Reporter = silent) -> list[str]:
    """Find damage to the database, records or attachments, which rebuilding tables cannot repair."""
    return whole_project.check(project, report, judging=False).damage
