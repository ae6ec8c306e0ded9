from dataclasses import asdict
from pathlib import Path

from fieldkit.actions.verify import own_project, stopped
from fieldkit.actions.verify.findings import Findings
from fieldkit.cli import access, console
from fieldkit.common.errors import BadInput, Damaged


def command(
    path: Path | None = None, /, *, trust: tuple[str, ...] = (), rebuild: bool = False, resume: bool = False
) -> int:
    """Check every hash, signature, parent and attachment.

    Parameters
    ----------
    path
        A sign-off PDF, an as-built pack as a folder or a zip, a sync pack, a sync folder or an invitation.
        Else, this project.
    trust
        A supervisor's fingerprint that you know from elsewhere. May be repeated.
    rebuild
        Work out this project's derived tables again from its records.
    resume
        Go on from a check of this project that was stopped. If the project has changed, it starts again.
    """
    with console.counting("Checking") as report:
        if path and (rebuild or resume):
            flag = "--rebuild" if rebuild else "--resume"
            raise BadInput(f"{flag} is for this laptop's project. Leave out the path.")
        if path:
            from fieldkit.actions.verify.records import verify_path  # late: it loads pydantic

            findings = verify_path(path, trust, report)
        else:
            try:
                with access.opened() as project:
                    findings = own_project.verify_project(
                        project, trust, rebuild=rebuild, resume=resume, report=report
                    )
            except Damaged as error:
                findings = Findings(f"The project in {console.options.folder}", problems=[str(error)])
            except KeyboardInterrupt:
                if (console.options.folder / stopped.NAME).exists():
                    console.tell("`fieldkit verify --resume` goes on from here.")
                raise
    console.emit(
        {"ok": findings.ok, **asdict(findings)},
        f"{'VERIFIED' if findings.ok else 'NOT VERIFIED'}  {findings.subject}",
        *(f"  PROBLEM  {text}" for text in findings.problems),
        *(f"  WARNING  {text}" for text in findings.warnings),
        *(f"  ok       {text}" for text in findings.checked),
        *(f"  note     {text}" for text in findings.notes),
    )
    return 0 if findings.ok else 1
