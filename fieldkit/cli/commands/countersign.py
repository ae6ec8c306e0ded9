from pathlib import Path

from fieldkit.actions.outputs import acceptance
from fieldkit.cli import access, console, witnessing
from fieldkit.common.errors import BadInput
from fieldkit.rules.records import ids


def command(
    *racks: str,
    name: str,
    company: str,
    remark: str = "",
    stage: str | None = None,
    key: Path | None = None,
    declared: bool = False,
) -> None:
    """Accept racks' current sign-offs for the customer. Each acceptance is a PDF of its own.

    Parameters
    ----------
    racks
        Names or labels. All are accepted, or none.
    name
        The person who accepts. Unless they have a witness's key, the paper says that it was only declared.
    company
        Their company.
    remark
        Printed on the acceptance.
    stage
        moved or accepted. By default, the latest that is signed.
    key
        The witness's key file, unless this laptop keeps it. FIELDKIT_WITNESS_PASSPHRASE can open it.
    declared
        Record only the name, although this witness has a key.
    """
    if not racks:
        raise BadInput("Name the racks that the customer accepts.")
    remark = acceptance.clean_remark(remark)
    with access.opened() as project:
        shown = [acceptance.to_accept(project, one, stage) for one in dict.fromkeys(map(project.rack, racks))]
        for revision in shown:
            console.tell(f"{revision.title} ({ids.code(revision.id)})")
        who = witnessing.witness(project, name, company, key, declared=declared)
        with console.counting("Accepting") as report:
            done = acceptance.countersign(project, shown, who, remark, report)
    for warning in dict.fromkeys(warning for one in done for warning in one.warnings):
        console.tell(warning)
    made = [one.acceptance for one in done]
    console.emit(
        {
            "racks": [
                {"name": one.revision.rack, **acceptance.as_data(one), "warnings": result.warnings}
                for one, result in zip(made, done, strict=True)
            ]
        },
        *(f"{one.title} by {one.who}, {one.proof}. Its sign-off's SHA-256: {one.sha256}" for one in made),
        "Save a PDF with `fieldkit report RACK --acceptance --out FILE`.",
    )
