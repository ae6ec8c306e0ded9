"""Says when sync brings a request for this laptop's supervisor, or an answer to one of its own."""

from contextlib import suppress

from fieldkit.actions.work import request_queue, request_text
from fieldkit.actions.work.request_queue import RequestState
from fieldkit.common.errors import FieldkitError
from fieldkit.tui.dialogs.supervisor import holds_a_key
from fieldkit.tui.shell import Shell
from fieldkit.tui.text import counted

_EVERY_SECONDS = 2


class _Watcher:
    def __init__(self, app: Shell) -> None:
        self._app, self._project = app, app.project
        self._state: object = None
        self._awaited: set[str] = set()  # this laptop's requests that had no answer

    def tick(self) -> None:
        # Whatever is wrong with the database, the work in hand reports it.
        with self._project.if_free() as free, suppress(FieldkitError):
            if free and "requests stopped" not in self._app.shared and self._project.state is not self._state:
                self._state = self._project.state
                self._look()

    def _look(self) -> None:
        app, project, queue = self._app, self._project, request_queue.queue(self._project)
        waiting = [queued for queued in queue if queued.state is RequestState.WAITING]
        awaited = {queued.request.id for queued in waiting if queued.own}
        for key in self._awaited - awaited:
            queued = request_queue.find(project, key)
            if queued and queued.state in (RequestState.APPROVED, RequestState.DECLINED):
                what = request_text.gist(project, queued.request)
                app.say(
                    f"{queued.state.capitalize()} (m, Requests): {what}", "pass" if queued.open else "warn"
                )
        self._awaited = awaited
        if approved := sum(queued.redeemable for queued in queue):
            app.set_status("requests", f"{approved} to redeem", "pass")
        else:
            count = len(waiting) if waiting and holds_a_key(project) else len(awaited)
            app.set_status("requests", counted(count, "request") if count else "", "warn")


def start(app: Shell) -> None:
    """Watch the queue."""
    watcher = _Watcher(app)
    watcher.tick()
    app.set_interval(_EVERY_SECONDS, watcher.tick)


def stop(app: Shell) -> None:
    """Stop watching, since the app is closing."""
    app.shared["requests stopped"] = True
