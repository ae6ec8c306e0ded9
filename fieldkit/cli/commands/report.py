from pathlib import Path

from fieldkit.actions.outputs import acceptance as acceptances
from fieldkit.actions.outputs import signoff
from fieldkit.cli import access, console
from fieldkit.cli.flags import Force
from fieldkit.common.errors import BadInput
from fieldkit.rules.records import ids


def command(
    rack: str,
    /,
    *,
    out: Path,
    stage: str | None = None,
    draft: bool = False,
    code: str | None = None,
    acceptance: bool = False,
    force: Force = False,
) -> None:
    """Save a rack's signed PDF, or a draft where no signature holds.

    Parameters
    ----------
    rack
        A rack's name or label.
    out
        A file that ends in .pdf.
    stage
        moved or accepted. By default, the latest that is signed.
    draft
        A draft of the rack as it stands, even if it is signed.
    code
        The revision with this code beside its QR, even if it is superseded.
    acceptance
        The customer's latest acceptance, in place of the sign-off.
    """
    if code and (draft or stage):
        raise BadInput("--code names one signed revision. Leave out --draft and --stage.")
    if acceptance and draft:
        raise BadInput("An acceptance has no draft. Leave out --draft.")
    with access.opened() as project:
        rack_id = project.rack(rack)
        if acceptance:
            one = acceptances.chosen(project.progress(rack_id), stage, code)
            warnings = acceptances.save(project, one, out, force=force)
            for warning in warnings:
                console.tell(warning)
            about = {"rack": one.revision.rack, "file": out, "current": one.current, "warnings": warnings}
            console.emit(about | acceptances.as_data(one), f"Saved {one.title}, {one.standing}, to {out}.")
            return
        made = signoff.save_report(project, rack_id, out, stage=stage, draft=draft, code=code, force=force)
        for warning in made.warnings:
            console.tell(warning)
        revision, name = made.revision, project.plan(rack_id).name
        console.emit(
            {
                "rack": name,
                "file": out,
                "signed": revision is not None,
                "current": revision is not None and revision.current,
                "stage": revision and revision.stage,
                "revision": revision and revision.number,
                "code": revision and ids.code(revision.id),
                "warnings": made.warnings,
            },
            f"Saved {name} ({made.standing}) to {out}.",
        )
