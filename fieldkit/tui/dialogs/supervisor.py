"""Asking for a supervisor's passphrase. The key serves one action, and is not kept."""

from collections.abc import Iterable
from functools import partial

from textual.app import ComposeResult

from fieldkit.actions.project.key_files import supervisor_key_path
from fieldkit.actions.project.project import PRACTICE_PASSPHRASE, Project
from fieldkit.common.errors import Refused
from fieldkit.rules.records.signing import SigningKey
from fieldkit.tui.dialogs.form import FormDialog, Submit
from fieldkit.tui.framework.keys import KeyBinding
from fieldkit.tui.framework.threads import in_thread
from fieldkit.tui.text import Text
from fieldkit.tui.widgets.display import Label
from fieldkit.tui.widgets.form import Ask


def holds_a_key(project: Project) -> bool:
    """Whether a supervisor could sign here. A deputy's key does not count until it is approved."""
    folder = project.folder
    return any(supervisor_key_path(folder, key).exists() for key in project.state.trust_store.supervisors)


def need_a_key(project: Project) -> None:
    """Refuse if this laptop holds no supervisor's key."""
    if not holds_a_key(project):
        raise Refused(
            "That takes a supervisor, and this laptop holds no supervisor's key. "
            "Sync (F5), and do it on the supervisor's laptop."
        )


class SupervisorDialog(FormDialog):
    """Asks for a passphrase until it unlocks a `key`. With `or_request`, F4 closes it with none."""

    key: SigningKey | None = None

    def __init__(self, project: Project, why: str, *, or_request: bool = False) -> None:
        need_a_key(project)
        self._or_request = or_request

        async def unlock(answers: dict[str, str]) -> None:
            self.key = await in_thread(lambda: project.unlock(answers["passphrase"]))

        hint = f"In the demo it is: {PRACTICE_PASSPHRASE}" if project.practice else ""
        ask = Ask("passphrase", "Passphrase", secret=True, hint=hint)
        super().__init__("Supervisor", [ask], why, "Unlock", confirms=False, submit=unlock)

    def keys(self) -> Iterable[KeyBinding]:
        yield from super().keys()
        if self._or_request:
            yield KeyBinding("f4", "Ask from afar", partial(self.give, {}))


class SupervisedForm(FormDialog):
    """The form of an action that needs a supervisor. It offers a request before anything is typed."""

    def __init__(
        self, project: Project, title: Text, asks: Iterable[Ask], text: Text, verb: str, submit: Submit
    ) -> None:
        super().__init__(title, asks, text, verb, True, submit)
        self._here, self._own_verb = holds_a_key(project), verb
        self.afar = not self._here
        self._offer = Label(id="offer")

    def body(self) -> ComposeResult:
        yield self._offer
        yield from super().body()

    def update(self) -> None:
        super().update()
        self._verb = "Request" if self.afar else self._own_verb
        why = "The supervisor is elsewhere" if self._here else "No supervisor's key is on this laptop"
        afar = f"{why}, so this makes a request: a code to send, by any messenger, a photo or sync."
        self._offer.show(
            afar if self.afar else "It takes a supervisor's passphrase. F4 asks from afar.", "warn"
        )

    def keys(self) -> Iterable[KeyBinding]:
        yield from super().keys()
        if self._here:
            yield KeyBinding("f4", "Supervisor is here" if self.afar else "Ask from afar", self._switch)

    def _switch(self) -> None:
        self.afar = not self.afar
