"""The queue of requests for a supervisor, and what a scanned or pasted code leads to."""

from collections.abc import Iterator
from functools import partial

from textual.app import ComposeResult
from textual.content import Content

from fieldkit.actions.approvals import approving, reading, redeeming
from fieldkit.actions.work import request_queue, request_text
from fieldkit.actions.work.request_queue import Queued, RequestState
from fieldkit.common import codes
from fieldkit.common.text import age
from fieldkit.rules.records.requests import APPROVAL, SupervisorRequest, read_request
from fieldkit.tui.dialogs.code import CodeDialog
from fieldkit.tui.dialogs.supervisor import holds_a_key, need_a_key
from fieldkit.tui.kit import Ask, Column, KeyBinding, Label, MenuItem, Page, Rows, Shell, Tone, toned

_TONES: dict[str, Tone] = {
    RequestState.WAITING: "warn", RequestState.APPROVED: "pass", RequestState.DECLINED: "fail",
}  # fmt: skip
_PARTS = "code parts"


def _asked(lines: list[str]) -> Iterator[Content]:
    return (toned(line, "plain" if line.startswith(" ") else "strong") for line in lines)


async def take_code(app: Shell, *pieces: str) -> None:
    """Approve a request, or redeem an approval. A code's numbered parts are kept until all have come."""
    pieces = tuple(map(codes.tidy, pieces))
    if pieces[0].startswith(codes.PART):
        kept = (one for one in app.shared.get(_PARTS, ()) if codes.of_one_code(one, pieces[0]))
        pieces = app.shared[_PARTS] = (*kept, *pieces)
    try:
        code = codes.join(pieces)
    except codes.PartsMissing as missing:
        return app.say(str(missing), "warn")
    app.shared.pop(_PARTS, None)
    if isinstance(app.page, CodeDialog):
        app.page.give(None)
    if code.startswith(APPROVAL):
        return await redeem(app, code)
    return await approve(app, read_request(code, app.project.id))


async def approve(app: Shell, request: SupervisorRequest) -> None:
    """Show what a request asks, and approve it with a supervisor's passphrase."""
    project = app.project
    seen, title = approving.examine(project, request), f"Request {request.id}"
    text = Content("\n").join(
        (
            *(toned(block, "fail") for block in seen.blocks),
            *_asked(seen.asks),
            Content(),
            toned(seen.origin, "muted"),
            *map(toned, seen.known),
            *(toned(warning, "warn") for warning in seen.warnings),
        )
    )
    if seen.blocks:
        return await app.tell(f"{title} cannot be approved", text, "fail")
    need_a_key(project)
    await app.confirm(f"{title}: approve this?", text, "Sign" if seen.review else "Approve")
    key = await app.supervisor(seen.asks[0])
    code = await app.work("Approving", lambda _: approving.approve(project, seen, key))
    if seen.review:
        return app.say("Signed. Sync (F5), so that they get the signature and its PDF.", "pass")
    return await app.show_code(request, code)


async def redeem(app: Shell, code: str) -> None:
    """Record what was approved. The person asked for it and a supervisor agreed, so no key confirms it."""
    done = await app.work("Recording", lambda _: redeeming.redeem(app.project, code))
    wrote = [f"Wrote {path}." for path in done.files]
    await app.announce(f"Approved by {done.supervisor}, and recorded: {done.asks[0]}", wrote)


async def enter_code(app: Shell) -> None:
    """Ask for a code, for a terminal that cannot tell a paste from typing."""
    ask = Ask("code", "Code", hint="A request or an approval. Paste or scan it.")
    answers = await app.form("Enter a code", [ask], verb="Read", confirms=False)
    await take_code(app, answers["code"])


async def open_picture(app: Shell) -> None:
    """Read a code from a photo, a screenshot or a text file."""
    path = await app.pick_path("A picture of the QR, or a text file", (*reading.PICTURES, ".txt"))
    await take_code(app, *await app.work("Reading", lambda _: reading.pieces_in(path)))


class RequestsPage(Page):
    """Lists the requests that this laptop has made or synced."""

    heading = "Requests"
    help = (
        "What was asked of a supervisor who is elsewhere. Requests and approvals come by sync, or as codes: "
        "paste or scan one on any screen. Only the laptop that asked can redeem an approval, and only once."
    )
    DEFAULT_CSS = "RequestsPage #about { height: 6; border-top: solid $line; }"
    _version = -1

    def __init__(self) -> None:
        super().__init__()
        columns = [Column("State", 9), Column("By", 12), Column("Asked", 8), Column("What")]
        empty = "No requests. Paste or scan a code, or sync (F5)."
        self._rows, self._about = Rows(columns, empty=empty), Label(id="about")
        self._queue: dict[str, Queued] = {}

    def body(self) -> ComposeResult:
        yield from (self._rows, self._about)

    def update(self) -> None:
        project, came = self.project, None
        if self._version != project.version:
            self._version, found = project.version, request_queue.queue(project, closed=True)
            ordered = [*(q for q in found if q.open), *(q for q in reversed(found) if not q.open)]
            came = next((q.request.id for q in ordered if q.open and q.request.id not in self._queue), None)
            self._queue = {queued.request.id: queued for queued in ordered}
        self._rows.show_lazily(list(self._queue), self._cells)
        if (
            came and not self._queue[self._rows.current].open
        ):  # never away from one that a key may be aimed at
            self._rows.select(came)
        lines = []
        if queued := self._queue.get(self._rows.current):
            lines = [toned(f"{queued.request.id}  {queued.outcome}", _TONES.get(queued.state, "muted"))]
            lines += _asked(request_text.asks(project, queued.request)[:5])
        self._about.show(Content("\n").join(lines))

    def _cells(self, key: str) -> list[Content]:
        queued, project = self._queue[key], self.project
        return [
            toned(queued.state, _TONES.get(queued.state, "muted")),
            toned(queued.request.person),
            toned(age(queued.request.time, project.clock.now()).removesuffix(" ago"), "muted"),
            toned(request_text.gist(project, queued.request), "plain" if queued.open else "muted"),
        ]

    def rack_in_view(self) -> str | None:
        queued = self._queue.get(self._rows.current)
        return next(filter(self.project.summary, queued.request.racks), None) if queued else None

    def keys(self) -> Iterator[KeyBinding]:
        app, queued = self.app, self._queue.get(self._rows.current)
        if queued and queued.open:
            if queued.redeemable:
                yield KeyBinding("y", "Redeem", partial(redeem, app, queued.approval), confirms=True)
            elif not queued.approval and holds_a_key(self.project):
                yield KeyBinding("a", "Approve", partial(approve, app, queued.request))
            yield KeyBinding("enter", "Code", partial(app.show_code, queued.request, queued.approval))
            yield KeyBinding("x", "Withdraw" if queued.own else "Decline", partial(self._close, queued))
        yield KeyBinding("e", "Enter code", partial(enter_code, app))
        yield KeyBinding("o", "Picture", partial(open_picture, app))
        yield from self._rows.keys()

    async def _close(self, queued: Queued) -> None:
        verb = "Withdraw" if queued.own else "Decline"
        await self.app.form(
            f"{verb} request {queued.request.id}",
            [Ask("reason", "Reason", optional=queued.own)],
            request_text.gist(self.project, queued.request),
            verb,
            submit=lambda answers: request_queue.close(self.project, queued.request, answers["reason"]),
        )


MENU = [
    MenuItem("Requests", lambda app: app.show(RequestsPage()), "Shift", "Approve from afar, or redeem a code")
]
