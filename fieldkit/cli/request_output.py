"""Prints requests and their codes."""

import shutil
import sys
from collections.abc import Sequence
from typing import Any

from fieldkit.actions.approvals import pictures, reading
from fieldkit.actions.project.project import Project
from fieldkit.actions.work import request_queue, request_text
from fieldkit.actions.work.request_queue import Queued
from fieldkit.cli import console, streams
from fieldkit.common import codes
from fieldkit.common.errors import BadInput
from fieldkit.common.text import age
from fieldkit.rules.records.requests import SupervisorRequest

_BLACK_ON_WHITE, _RESET = "\x1b[38;5;16;48;5;231m", "\x1b[0m"


def code_given(words: Sequence[str]) -> str:
    """The code in a command's arguments. `-` reads it from standard input."""
    if option := next((word for word in words if word.startswith("-") and word != "-"), None):
        raise BadInput(f"Unknown option: {option[:40]}. See the command's --help.")
    return reading.code_in([sys.stdin.read(2 * codes.MOST_CHARACTERS + 1)] if list(words) == ["-"] else words)


def to_data(project: Project, queued: Queued) -> dict[str, Any]:
    request = queued.request
    return {
        "id": request.id,
        "state": str(queued.state),
        "racks": [request_text.rack_name(project, request, rack) for rack in request.racks],
        "asks": request_text.asks(project, request),
        "by": request.person,
        "time": request.unsigned[0].time,
        "own": queued.own,
        "answered_by": queued.by or None,
        "reason": queued.reason or None,
        "request": request.code,
        "approval": queued.approval or None,
    }


def table(project: Project, queue: Sequence[Queued]) -> list[str]:
    now = project.clock.now()
    rows = [
        (
            q.request.id,
            q.state,
            q.request.person,
            age(q.request.time, now),
            request_text.gist(project, q.request),
        )
        for q in queue
    ]
    return console.table([("REQUEST", "STATE", "BY", "ASKED", "WHAT"), *rows]) if rows else []


def print_requests(project: Project, requests: Sequence[SupervisorRequest]) -> None:
    """Print the requests that --request has just made."""
    found = [to_data(project, request_queue.standing(project, request)) for request in requests]
    lines = []
    for one in found:
        lines += [f"Request {one['id']}. Nothing is done until a supervisor approves.", *one["asks"], ""]
        lines += [one["request"], ""]
    back = "sync for the signature." if requests[0].signs_off else "run here: fieldkit redeem APPROVAL"
    console.emit(
        found[0] | ({"requests": found} if found[1:] else {}),
        *lines,
        "Send that code, or sync. The supervisor runs: fieldkit approve REQUEST",
        f"Then {back}",
        f"For its QR: fieldkit requests show {requests[0].id} [--out request.png]",
    )


def print_qr(code: str) -> None:
    """Draw a code's QRs, if a person is looking. Each fits the window."""
    if streams.is_terminal(sys.stdout) and not console.options.json:
        columns, rows = shutil.get_terminal_size()
        parts = pictures.on_screen(code, columns, rows - 3)
        for number, part in enumerate(parts, 1):
            console.emit(None, f"QR {number} of {len(parts)}" if parts[1:] else "")
            print(*(f"{_BLACK_ON_WHITE}{row}{_RESET}" for row in part), sep="\n")
