from pathlib import Path

from fieldkit.actions.outputs import acceptance
from fieldkit.cli import access, console, witnessing
from fieldkit.cli.formatting import attempt_line


def command(
    rack: str,
    /,
    *,
    name: str,
    company: str,
    remark: str = "",
    step: str | None = None,
    key: Path | None = None,
    declared: bool = False,
) -> None:
    """Record that a witness watched a rack's latest pressure hold. It changes no verdict.

    Parameters
    ----------
    rack
        A rack's name or label.
    name
        The witness. Unless they have a key, the paper says that the name was only declared.
    company
        Their company.
    remark
        Printed on the sign-off.
    step
        The hold's step, if the procedure has several.
    key
        The witness's key file, unless this laptop keeps it. FIELDKIT_WITNESS_PASSPHRASE can open it.
    declared
        Record only the name, although this witness has a key.
    """
    remark = acceptance.clean_remark(remark)
    with access.opened() as project:
        progress = project.progress(project.rack(rack))
        attempt = acceptance.to_attest(progress, step)
        console.tell(attempt_line(progress.plan, attempt))
        who = witnessing.witness(project, name, company, key, declared=declared)
        made = acceptance.attest(project, attempt, who, remark)
        warnings = acceptance.too_late(progress)
    for warning in warnings:
        console.tell(warning)
    console.emit(
        {"rack": progress.name, **acceptance.as_data(made), "warnings": warnings},
        f"The hold of {progress.name} ({attempt.verdict}) is attested by {made.who}, {made.proof}.",
    )
