"""A form in a box."""

from collections.abc import Callable, Iterable
from inspect import isawaitable

from textual.app import ComposeResult

from fieldkit.common.errors import FieldkitError
from fieldkit.tui.dialogs.base import Dialog
from fieldkit.tui.framework.keys import Deferred, KeyBinding
from fieldkit.tui.text import Text
from fieldkit.tui.widgets.display import Label
from fieldkit.tui.widgets.form import Ask, Form

Submit = Callable[[dict[str, str]], object]


class FormDialog(Dialog[dict[str, str]]):
    """Asks questions, and gives the answers by name."""

    def __init__(
        self, title: Text, asks: Iterable[Ask], text: Text, verb: str, confirms: bool, submit: Submit | None
    ) -> None:
        super().__init__(title, text)
        self._verb, self._confirms, self._submit = verb, confirms, submit
        self._form = Form(asks, on_done=None if confirms else self._save)
        self._error = Label("", "fail", id="error")
        self._saving = False

    def body(self) -> ComposeResult:
        yield from super().body()
        yield self._form
        yield self._error

    def editor(self) -> Form:
        return self._form

    def update(self) -> None:
        self._error.display = bool(self._error.text)

    def keys(self) -> Iterable[KeyBinding]:
        form = self._form
        if form.complete and not self._saving:
            yield KeyBinding("y", self._verb, self._save, confirms=True)
            if form.typing and len(form.asks) > 2:
                yield KeyBinding("pagedown", "Finish", form.leave if self._confirms else self._save)
        for key in form.keys():
            last = key.key == "enter" and not self._confirms and len(form.asks) == 1
            yield KeyBinding("enter", self._verb, key.handler) if last else key

    async def _save(self) -> None:
        answers = self._form.answers()
        self._saving = True
        try:
            if self._submit and isawaitable(result := self._submit(answers)):
                await result
        except Deferred:
            self.close()
        except FieldkitError as error:
            self._error.show(str(error))
            for ask in self._form.asks:
                if ask.secret:
                    self._form.set(ask.name, "")
            self._form.edit()
        else:
            self.give(answers)
        finally:
            self._saving = False
