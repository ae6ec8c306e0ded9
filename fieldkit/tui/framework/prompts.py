"""The app's dialogs, as calls to await. They load on first use, to keep the first frame early."""

import asyncio
import os
from collections.abc import Callable, Iterable, Sequence
from contextvars import copy_context
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any, TypeVar

from fieldkit.common.reporter import Reporter
from fieldkit.tui.framework.keys import KeyBinding
from fieldkit.tui.text import Text, Tone

if TYPE_CHECKING:
    from fieldkit.tui.dialogs.base import Dialog
    from fieldkit.tui.dialogs.form import Submit
    from fieldkit.tui.dialogs.pick import Choice
    from fieldkit.tui.framework.page import Page
    from fieldkit.tui.widgets.form import Ask

T = TypeVar("T")


async def in_thread(work: Callable[[], T]) -> T:
    """A daemon thread, so that one stuck on a dead network share cannot keep the app from closing."""
    from concurrent.futures import Future

    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=copy_context().run, args=(run,), daemon=True).start()
    return await asyncio.wrap_future(outcome)


class Asking:
    """Each raises `Cancelled` if the person backs out."""

    _browsed: Path | None = None

    if TYPE_CHECKING:

        def show(self, page: "Page") -> None: ...
        def bell(self) -> None: ...

    async def ask(self, dialog: "Dialog[T]") -> T:
        self.show(dialog)
        return await dialog.answer

    async def tell(self, title: Text, text: Text, tone: Tone = "plain") -> None:
        from fieldkit.tui.dialogs.base import Message

        await self.ask(Message(title, text, tone))

    async def confirm(self, title: Text, text: Text, verb: str = "Yes") -> None:
        from fieldkit.tui.dialogs.base import Confirm

        await self.ask(Confirm(title, text, verb))

    async def alarm(self, title: str, text: Text, keys: Iterable[KeyBinding] = ()) -> None:
        from fieldkit.tui.dialogs.base import AlarmDialog

        self.bell()
        await self.ask(AlarmDialog(title, text, keys))

    async def form(
        self,
        title: Text,
        asks: Iterable["Ask"],
        text: Text = "",
        verb: str = "Save",
        confirms: bool = True,
        submit: "Submit | None" = None,
    ) -> dict[str, str]:
        """A FieldkitError from `submit` shows in the form, which keeps what was typed."""
        from fieldkit.tui.dialogs.form import FormDialog

        return await self.ask(FormDialog(title, asks, text, verb, confirms, submit))

    async def pick(
        self, title: Text, choices: Iterable["Choice"], text: Text = "", current: Any = None
    ) -> Any:
        from fieldkit.tui.dialogs.pick import Pick

        return await self.ask(Pick(title, choices, text, current))

    async def pick_path(
        self,
        title: Text,
        suffixes: Sequence[str] = (),
        folder: bool = False,
        either: bool = False,
        save_as: str = "",
    ) -> Path:
        """With `save_as` it asks before it gives a file that holds someone's work, so save with `force`."""
        from fieldkit.tui.dialogs.pick import PathPick

        # The stick may have been pulled since the last time.
        folders_to_try = (path for path in (self._browsed, Path(), Path.home()) if path)
        start = next(filter(os.path.isdir, folders_to_try)).absolute()
        files, folders = either or not folder, either or folder
        path = await self.ask(PathPick(title, start, suffixes, files=files, folders=folders, save_as=save_as))
        self._browsed = path.parent
        return path

    async def work(self, title: Text, work: Callable[[Reporter], T]) -> T:
        """Run `work(report)` in a thread. After Esc, `report` raises `Cancelled`."""
        from fieldkit.tui.dialogs.base import Working

        dialog = Working(title)
        self.show(dialog)
        try:
            return await in_thread(lambda: work(dialog.report))
        finally:
            dialog.close()
