import sys
from pathlib import Path

from fieldkit.actions.approvals import approving, pictures, reading
from fieldkit.cli import access, console, request_output, streams
from fieldkit.cli.flags import Code, Force
from fieldkit.common.errors import Refused
from fieldkit.common.user_input import yes_or_no


def command(
    *request: Code,
    yes: bool = False,
    out: Path | None = None,
    force: Force = False,
) -> None:
    """Show what a request asks, approve it as its supervisor, and give a code to send back.

    Parameters
    ----------
    request
        Its code, pictures of its QR, a text file, or its ID in `fieldkit requests`.
    yes
        Approve without being asked.
    out
        Also save the approval: as a QR in a .png, or in a .txt.
    """
    code = request_output.code_given(request)
    if out:
        pictures.check(out, force=force)
    with access.opened() as project:
        seen = approving.examine(project, reading.request_in(project, code))
        warnings = (f"Warning: {warning}" for warning in seen.warnings)
        shown = "\n".join((f"Request {seen.request.id}. {seen.origin}", *seen.asks, *seen.known, *warnings))
        console.tell(shown) if console.options.json else console.emit(None, shown)
        facts = {
            "id": seen.request.id,
            "racks": seen.racks,
            "asks": seen.asks,
            "by": seen.request.person,
            "known": seen.known,
            "warnings": seen.warnings,
            "lacks_records": seen.lacks_records,
        }
        try:
            approving.require_approvable(seen)
            if not (yes or _agrees()):
                raise Refused("Not approved. To approve it, answer y, or add --yes.")
            approval = access.in_person(project, lambda key: approving.approve(project, seen, key))
        except Refused as refusal:
            console.emit(facts | {"approval": None, "error": str(refusal)})
            raise
    then = "Send that code back, or sync. They run: fieldkit redeem APPROVAL"
    if seen.review:
        then = "That code is only a receipt. Sync, so that they get the signature and its PDF."
    console.emit(
        facts | {"approval": approval},
        "",
        "Signed." if seen.review else "Approved.",
        approval,
        "",
        then,
        f"For its QR: fieldkit requests show {seen.request.id} [--out approval.png]",
    )
    if out:
        pictures.save(approval, out, force=force)


def _agrees() -> bool:
    if not streams.is_terminal(sys.stdin):
        return False
    console.tell("Approve this? [y/N]")
    return yes_or_no(sys.stdin.readline()) == "yes"
