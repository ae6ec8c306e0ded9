from typing import Any

from fieldkit.actions.approvals import reading, redeeming
from fieldkit.actions.project.project import Project
from fieldkit.actions.work import request_queue, request_text
from fieldkit.cli import access, console, request_output
from fieldkit.cli.flags import Code
from fieldkit.common.errors import Refused


def command(*approval: Code, by: str | None = None) -> int:
    """Record what a supervisor has approved from afar. An approval is good once, on the laptop that asked.

    Parameters
    ----------
    approval
        Its code, pictures of its QR, a text file, or its request's ID. With none, all that came by sync.
    by
        The person who redeems it.
    """
    code = request_output.code_given(approval) if approval else ""
    with access.opened(by) as project:
        if code:
            done = _redeem(project, reading.approval_in(project, code))
            console.emit(done, *_lines(done))
            return 0
        if not (came := [queued for queued in request_queue.queue(project) if queued.redeemable]):
            raise Refused("No approval has come by sync. Sync, or give the approval's code.")
        redeemed, refused = [], []
        for queued in came:
            try:
                redeemed.append(_redeem(project, queued.approval))
            except Refused as refusal:
                refused.append({"id": queued.request.id, "error": str(refusal)})
                console.tell(f"Request {queued.request.id}: {refusal}")
    console.emit(
        {"redeemed": redeemed, "refused": refused}, *(line for one in redeemed for line in _lines(one))
    )
    return Refused.exit_status if refused else 0


def _redeem(project: Project, code: str) -> dict[str, Any]:
    done = redeeming.redeem(project, code)
    return {
        "id": done.request.id,
        "racks": [request_text.rack_name(project, done.request, rack) for rack in done.request.racks],
        "asks": done.asks,
        "supervisor": done.supervisor,
        "records": [record.id for record in done.records],
        "files": done.files,
    }


def _lines(done: dict[str, Any]) -> list[str]:
    wrote = (f"Wrote {path}." for path in done["files"])
    return [f"Recorded under the signature of {done['supervisor']}:", *done["asks"], *wrote]
