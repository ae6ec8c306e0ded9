"""What a page, a panel or a service can ask of the app. Dialogs load on first use, after the first frame."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from textual.content import Content

from fieldkit.actions.verify.crash_log import explain
from fieldkit.common.errors import FieldkitError, InstrumentFault, NeedsSupervisor, NotSaved, Refused
from fieldkit.common.reporter import Reporter
from fieldkit.tui.framework.base_app import BarsChanged, BaseApp
from fieldkit.tui.framework.keys import Deferred, KeyBinding
from fieldkit.tui.framework.threads import in_thread
from fieldkit.tui.text import Text, Tone, toned
from fieldkit.tui.theme import DARK, GLARE

if TYPE_CHECKING:
    from fieldkit.actions.workstation import Workstation
    from fieldkit.rules.records.requests import SupervisorRequest
    from fieldkit.rules.records.signing import SigningKey
    from fieldkit.tui.dialogs.base import Dialog
    from fieldkit.tui.dialogs.form import Submit
    from fieldkit.tui.dialogs.pick import Choice
    from fieldkit.tui.framework.screen import BaseScreen
    from fieldkit.tui.widgets.form import Ask

T = TypeVar("T")
_MOST_ERRORS = 20
_TITLES = {NotSaved: "Not saved", Refused: "Not allowed", InstrumentFault: "Instrument fault"}


class Shell(BaseApp):
    """The app as its screens see it. A dialog is a call that raises `Cancelled` if the person backs out."""

    project: "Workstation"  # once `is_open`
    is_open = False

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self.shared: dict[str, Any] = {}  # for services
        self.services: list[ModuleType] = []
        self._chips: dict[str, Content] = {}
        self._browsed: Path | None = None

    def open(self, project: "Workstation") -> None:
        """Show this project's racks."""
        raise NotImplementedError

    def open_rack(self, rack: str, step: str | None = None) -> None:
        """Show a rack, at this step or else at its next."""
        raise NotImplementedError

    @property
    def rack(self) -> str | None:
        """The rack that is open, or else the one under the list's cursor."""
        return next((rack for page in reversed(self.pages) if (rack := page.rack_in_view())), None)

    def set_status(self, name: str, text: Text, tone: Tone = "live") -> None:
        """Set one of the status bar's entries."""
        chip = toned(text, tone, bold=tone not in ("plain", "muted"))
        if not chip.is_same(self._chips.get(name, Content())):
            self._chips[name] = chip
            self.post_message(BarsChanged())

    def redraw_bars(self, page: "BaseScreen") -> None:
        if self.is_open:
            chips = [chip for chip in self._chips.values() if chip]
            page.status.show(self.project.name, self.project.practice, chips, self.project.person)
        super().redraw_bars(page)

    def action_glare(self) -> None:
        """Switch between the dark theme and black on white."""
        glare = self.theme != GLARE.name
        self.theme = (GLARE if glare else DARK).name
        if self.is_open:
            from fieldkit.actions.project.preferences import set_preference

            set_preference(self.project, "glare", glare)

    async def action_quit(self) -> None:
        """Quit, after asking if that would interrupt a timed test."""
        risks = [service.at_risk(self) for service in self.services if hasattr(service, "at_risk")]
        if any(risks):
            await self.confirm("Quit now?", "\n\n".join(filter(None, risks)), verb="Quit")
        self.exit()

    def show_error(self, error: BaseException) -> None:
        if not isinstance(error, FieldkitError):
            return self.show_unexpected(error)
        title = next((title for kind, title in _TITLES.items() if isinstance(error, kind)), "Cannot do that")
        self.bell()
        return self.launch(partial(self.tell, title, str(error), "fail"))

    def show_unexpected(self, error: BaseException) -> None:
        """Log and report a bug. The app carries on, since a hold may be running."""

        async def report() -> None:
            account = await self.work("Checking the records", lambda _: explain(self.folder, error))
            advice = "What you were doing may not have been recorded, so look at it before you go on."
            await self.tell("Something went wrong", f"{account}\n\n{advice}", "fail")

        if len(self.crashes) >= _MOST_ERRORS:  # the message itself may be what fails
            return self.crash(error)
        self.crashes.append(error)
        return self.launch(report)

    def crash_message(self, error: BaseException) -> str:
        from fieldkit.tui.resume import ResumePoint

        ResumePoint(ResumePoint.kept(self.folder).rack).keep(self.folder)  # not the screen that broke
        return explain(self.folder, error)

    async def act(self, action: Callable[..., T], *args: Any, **named: Any) -> T:
        """Run an action, with a supervisor's key if it turns out to need one."""
        try:
            return await self.asking_first(partial(action, *args, **named))
        except NeedsSupervisor as needed:
            why = str(needed)
        return await self.supervised(why, lambda key: action(*args, **{**named, "supervisor": key}))

    async def supervised(self, why: str, action: Callable[["SigningKey"], T], working: Text = "") -> T:
        """Run `action(key)`, or make a request of it and raise `Deferred`. With `working`, in a thread."""
        key = await self.supervisor_if_here(why) or await self.request(action)
        return await self.asking_first(partial(action, key), working)

    async def asking_first(self, action: Callable[[], T], working: Text = "") -> T:
        """Run an action. A plan change that would supersede a signature is saved only after a yes."""
        from fieldkit.actions.plans import superseding

        async def run() -> T:
            return await self.work(working, lambda _: action()) if working else action()

        try:
            with superseding.telling(superseding.stop):
                return await run()
        except superseding.WouldSupersede as stopped:
            warning = str(stopped)
        await self.ask_to_supersede(warning)
        return await run()

    async def ask_to_supersede(self, warning: str) -> None:
        await self.confirm("Supersede the signature?", warning, "Change it")

    async def request(self, action: Callable[["SigningKey"], object], *, warned: bool = False) -> NoReturn:
        """Make a request of `action(key)`, show its code, and end the handler.

        With `warned`, the person has already agreed to supersede a signature.
        """
        from fieldkit.actions.approvals.asking import ask

        make, title = partial(ask, self.project, action), "Making the request"
        made = await (self.work(title, lambda _: make()) if warned else self.asking_first(make, title))
        await self.show_code(made)
        raise Deferred

    async def supervisor_if_here(self, why: str) -> "SigningKey | None":
        """A supervisor's key, or None if the person would rather make a request."""
        from fieldkit.tui.dialogs.supervisor import SupervisedForm, SupervisorDialog, holds_a_key

        if isinstance(self.page, SupervisedForm) and self.page.afar:
            return None
        if not holds_a_key(self.project):
            text = f"{why}\n\nThis laptop holds no supervisor's key. A request is a code to send to one."
            await self.confirm("Ask a supervisor from afar?", text, "Request")
            return None
        await self.ask(dialog := SupervisorDialog(self.project, why, or_request=True))
        return dialog.key

    async def show_code(self, request: "SupervisorRequest", approval: str = "") -> None:
        """Show a request's code, or else its approval's, to send."""
        from fieldkit.actions.approvals import pictures
        from fieldkit.actions.work.request_text import gist
        from fieldkit.tui.dialogs.code import CodeDialog

        noun, code = "Approval" if approval else "Request", approval or request.code

        async def save() -> None:
            out = await self.pick_path("Save as .png or .txt", save_as=f"{noun.lower()}-{request.id}.png")
            pictures.save(code, out, force=True)
            self.say(f"Wrote {out}.", "pass")

        advice = "Send it to a supervisor. Paste or scan the answer on any screen."
        if approval or request.signs_off:
            advice = "Send it back, or sync." if approval else "Sync: the supervisor needs the records too."
        await self.ask(CodeDialog(f"{noun} {request.id}", gist(self.project, request), advice, code, save))

    async def supervisor(self, why: str) -> "SigningKey":
        """Ask for a supervisor's passphrase, and return the key. It offers no request: see `supervised`."""
        from fieldkit.tui.dialogs.supervisor import SupervisorDialog

        await self.ask(dialog := SupervisorDialog(self.project, why))
        assert dialog.key
        return dialog.key

    async def ask(self, dialog: "Dialog[T]") -> T:
        """Show a dialog, and return its answer."""
        return await dialog.run(self)

    async def tell(self, title: Text, text: Text, tone: Tone = "plain") -> None:
        """Show a message."""
        from fieldkit.tui.dialogs.base import Message

        await self.ask(Message(title, text, tone))

    async def announce(self, text: str, warnings: list[str]) -> None:
        """Say that something is done, with a message if there are warnings."""
        self.say(text, "pass")
        if warnings:
            await self.tell("Done, with warnings", "\n\n".join((text, *warnings)), "warn")

    async def confirm(self, title: Text, text: Text, verb: str = "Yes") -> None:
        """Ask a question that only `y` answers."""
        from fieldkit.tui.dialogs.base import Confirm

        await self.ask(Confirm(title, text, verb))

    async def alarm(self, title: str, text: Text, keys: Iterable[KeyBinding] = ()) -> None:
        """Ring the bell, and show a message that only a deliberate key clears."""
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
        """Ask questions. A FieldkitError from `submit` shows in the form, which keeps what was typed."""
        from fieldkit.tui.dialogs.form import FormDialog

        return await self.ask(FormDialog(title, asks, text, verb, confirms, submit))

    async def supervised_form(
        self, title: Text, asks: Iterable["Ask"], text: Text, verb: str, submit: "Submit"
    ) -> dict[str, str]:
        """A `form` whose `submit` is sure to need a supervisor."""
        from fieldkit.tui.dialogs.supervisor import SupervisedForm

        return await self.ask(SupervisedForm(self.project, title, asks, text, verb, submit))

    async def pick(
        self, title: Text, choices: Iterable["Choice"], text: Text = "", current: Any = None
    ) -> Any:
        """Ask for one of a list of choices."""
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
        """Ask for a file or folder. With `save_as` it asks before replacing a file, so save with `force`."""
        from fieldkit.tui.dialogs.pick import PathPick

        # The stick may have been pulled since the last time.
        folders_to_try = (path for path in (self._browsed, Path(), Path(os.path.expanduser("~"))) if path)
        start = next(filter(os.path.isdir, folders_to_try)).absolute()
        files, folders = either or not folder, either or folder
        path = await self.ask(PathPick(title, start, suffixes, files=files, folders=folders, save_as=save_as))
        self._browsed = path if folder and os.path.isdir(path) else path.parent  # noqa: PTH112
        return path

    async def work(self, title: Text, work: Callable[[Reporter], T]) -> T:
        """Run `work(report)` in a thread, behind a progress bar. After Esc, `report` raises `Cancelled`."""
        from fieldkit.tui.dialogs.base import Working

        dialog = Working(title)
        self.show(dialog)
        try:
            return await in_thread(lambda: work(dialog.report))
        finally:
            dialog.close()
