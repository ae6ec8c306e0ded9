"""Choosing from a list, and choosing a file or a folder."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from textual.app import ComposeResult

from fieldkit import drives
from fieldkit.common.errors import BadInput
from fieldkit.tui.dialogs.base import Confirm, Dialog
from fieldkit.tui.framework.keys import KeyBinding
from fieldkit.tui.framework.rows import Column, Rows
from fieldkit.tui.framework.text_field import TextField
from fieldkit.tui.text import Text, toned
from fieldkit.tui.widgets.display import Label
from fieldkit.tui.widgets.search import Search

Choice = tuple[Any, Text] | tuple[Any, Text, Text]
_MOST_LISTED = 20_000


class Pick(Dialog[Any]):
    """Asks for one of a list of choices, by digit, cursor or search."""

    def __init__(self, title: Text, choices: Iterable[Choice], text: Text = "", current: Any = None) -> None:
        super().__init__(title, text)
        self._choices = list(choices)
        detailed = any(len(choice) > 2 and choice[-1] for choice in self._choices)
        widest = max((toned(choice[1]).cell_length for choice in self._choices), default=0)
        columns = [Column("", 1), *([Column("", min(widest, 36))] if detailed else []), Column()]
        self._rows, self._search = Rows(columns, "Nothing to choose from."), Search()
        self._searched: list[str] = []
        self._list()
        if current is not None:  # None can be a choice too, such as "all of them", and is no default
            self._rows.select(next((at for at, one in enumerate(self._choices) if one[0] == current), 0))

    def body(self) -> ComposeResult:
        yield from super().body()
        yield self._search
        yield self._rows

    def editor(self) -> Search:
        return self._search

    def _list(self) -> None:
        found = [at for at, choice in enumerate(self._choices) if self._search.finds(*choice[1:])]
        # Labels that match come before those that match only by their details.
        found.sort(key=lambda at: not self._search.finds(self._choices[at][1]))
        self._digits = {} if self._search.typing else dict(zip(found, "123456789", strict=False))
        self._rows.show_lazily(found, self.cells)
        if self._searched != (words := self._search.words):
            self._searched = words
            if words and found:
                self._rows.select(found[0])

    def cells(self, at: int) -> list[Text]:
        _, label, *detail = self._choices[at]
        digit = toned(self._digits.get(at, ""), "accent", bold=True)
        return [digit, label, *(toned(one, "muted") for one in detail)]

    def update(self) -> None:
        self._list()

    def keys(self) -> Iterable[KeyBinding]:
        if self._rows.values:
            yield KeyBinding("enter", "Select", partial(self._choose, self._rows.current))
        yield from self._rows.keys()
        for digit, at in zip("123456789", self._rows.values, strict=False):
            yield KeyBinding(digit, "", partial(self._choose, at))
        if len(self._choices) > 5:
            yield from self._search.keys()

    def _choose(self, at: int) -> None:
        self.give(self._choices[at][0])


class _PathField(TextField):
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self.value)  # while it is empty, Backspace, Home and End are the list's


class PathPick(Dialog[Path]):
    """Asks for a file or a folder. Typing narrows the list, or spells a whole path."""

    def __init__(
        self, title: Text, start: Path, suffixes: Sequence[str], *, files: bool, folders: bool, save_as: str
    ) -> None:
        super().__init__(title)
        self._suffixes = tuple(suffix.lower() for suffix in suffixes)
        self._files, self._folders, self._save_as = files, folders, save_as
        self._rows = Rows([Column(), Column("", 12, right=True)], "Nothing here matches.")
        self._where = Label(tone="muted")
        self.field = _PathField("Type part of a name, or a whole path")
        self._go(start)

    def body(self) -> ComposeResult:
        yield from (self._where, self.field, self._rows)

    def editor(self) -> "PathPick":
        return self

    def _go(self, folder: Path) -> None:
        try:
            with os.scandir(folder) as found:
                entries = [(not e.is_dir(), e.name) for e in islice(found, _MOST_LISTED) if e.name[0] != "."]
        except OSError as error:
            raise BadInput(f"Cannot open {folder}: {error.strerror}. Choose another folder.") from error
        self._folder, self._listed = folder, self._save_as
        self.field.load(self._save_as, selected=True)
        self._entries = sorted(entries, key=lambda entry: (entry[0], entry[1].casefold()))
        self._drives = drives.attached()
        self._rows.show(())

    def _typed(self) -> Path:
        text = self.field.value.strip().strip("\"'")  # a file dragged onto a terminal arrives quoted
        return self._folder / os.path.expanduser(text)

    def update(self) -> None:
        if self._listed != self.field.value:
            self._listed = self.field.value
            self._rows.move(-len(self._rows.values))
        text = "" if self._listed == self._save_as else self._listed.strip()
        rows: list[tuple[Any, list[Text]]] = []
        typed = self._typed()
        is_folder, is_file = os.path.isdir(typed), os.path.isfile(typed)  # noqa: PTH112, PTH113 - they never raise
        if self._save_as and self.field.value and not is_folder:
            rows.append(
                (("use", typed), [toned(f"Save as {typed.name}", "accent"), "replace" if is_file else ""])
            )
        elif self._folders and is_folder:
            rows.append((("use", typed), [toned(f"Use {typed if text else 'this folder'}", "accent"), ""]))
        elif text and self._files and is_file:
            rows.append((("use", typed), [typed.name, ""]))
        if text and is_folder:
            rows.append((("open", typed), [f"{text.rstrip(os.sep)}{os.sep}", toned("folder", "muted")]))
        for file, name in self._entries:
            wanted = not file or (self._files and name.lower().endswith(self._suffixes or ""))
            if wanted and text.casefold() in name.casefold() and name != text:
                cells: list[Text] = [name, ""] if file else [name + os.sep, toned("folder", "muted")]
                rows.append((("use" if file else "open", self._folder / name), cells))
        if text and self._folders and not (self._files or is_folder or is_file):
            rows.append((("use", typed), [toned(f"Use {typed}", "accent"), toned("new folder", "muted")]))
        if not text:
            places = [
                (self._folder.parent, str(self._folder.parent), "up"),
                (Path(home := os.path.expanduser("~")), home, "home"),
                *((one.path, one.name, "removable" if one.removable else "drive") for one in self._drives),
            ]
            rows += [
                (("open", place), [toned(name, "muted"), toned(what, "muted")])
                for place, name, what in places
                if place != self._folder
            ]
        self._rows.show(rows)
        where = str(self._folder)
        self._where.show(where if len(where) < 60 else f"…{where[-58:]}")

    def keys(self) -> Iterable[KeyBinding]:
        if self._rows.values:
            yield KeyBinding("enter", "Open" if self._rows.current[0] == "open" else "Select", self._choose)
        yield from self._rows.keys()
        if not self.field.value:
            yield KeyBinding("backspace", "Up a folder", partial(self._go, self._folder.parent))

    async def _choose(self) -> None:
        action, path = self._rows.current
        path = Path(os.path.normpath(path))
        if action == "open":
            return self._go(path)
        if self._save_as:
            from fieldkit.actions.project.saving import at_stake

            if why := at_stake(path):
                await Confirm("Replace the file?", why, "Replace").run(self.app)
        return self.give(path)
