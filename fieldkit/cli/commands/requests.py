from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from fieldkit.actions.approvals import pictures, reading
from fieldkit.actions.work import request_queue
from fieldkit.cli import access, console, request_output
from fieldkit.cli.flags import Force
from fieldkit.common.errors import Refused

command = App(help="List the requests for a supervisor. Show one's code again, decline it or withdraw it.")


@command.default
def _list(
    *, closed: Annotated[bool, Parameter(name="--all", help="Also those that are closed.")] = False
) -> None:
    with access.opened() as project:
        queue = request_queue.queue(project, closed=closed)
        console.emit(
            {"requests": [request_output.to_data(project, queued) for queued in queue]},
            *(request_output.table(project, queue) or ["No request waits."]),
        )


@command.command
def show(request: str, /, *, out: Path | None = None, force: Force = False) -> None:
    """Show a request, with the code to send as text and QR: its approval if it has one, or else its own.

    Parameters
    ----------
    request
        Its ID.
    out
        Save the code: as a QR in a .png, or in a .txt.
    """
    with access.opened() as project:
        queued = request_queue.named(project, request)
        facts, code = request_output.to_data(project, queued), queued.approval or queued.request.code
    if out:
        pictures.save(code, out, force=force)
    lines = [f"Request {facts['id']} of {facts['by']}: {queued.outcome}", *facts["asks"]]
    console.emit(
        facts | {"file": out},
        *lines,
        *(["", code] if queued.open else ()),
        *([f"Wrote {out}."] if out else ()),
    )
    if queued.open and not out:
        request_output.print_qr(code)


@command.command
def decline(*request: str, reason: str, by: str | None = None) -> None:
    """Decline another laptop's request. That laptop learns of it by sync.

    Parameters
    ----------
    request
        Its ID, its code or a picture of its QR.
    reason
        Why.
    by
        The person who declines it.
    """
    _close(request, reason, by, own=False)


@command.command
def withdraw(request: str, /, *, reason: str = "", by: str | None = None) -> None:
    """Withdraw a request of this laptop, by its ID. Its approval can then not be redeemed."""
    _close((request,), reason, by, own=True)


def _close(given: tuple[str, ...], reason: str, by: str | None, *, own: bool) -> None:
    with access.opened(by) as project:
        request = reading.request_in(project, request_output.code_given(given))
        if own and request.key != project.key.public:
            raise Refused("That request is another laptop's. Decline it, with a reason.")
        queued = request_queue.close(project, request, reason)
        console.emit(request_output.to_data(project, queued), f"Request {request.id} is {queued.state}.")
