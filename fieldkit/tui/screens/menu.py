"""Everything that fieldkit can do, in groups."""

from collections.abc import Sequence

from textual.app import ComposeResult

from fieldkit.tui.dialogs.pick import Pick
from fieldkit.tui.framework.rows import Column
from fieldkit.tui.page import MenuItem
from fieldkit.tui.text import Text, toned
from fieldkit.tui.widgets.display import Label


class Menu(Pick):
    """The menu, with a line about the entry under the cursor."""

    def __init__(self, entries: Sequence[MenuItem]) -> None:
        super().__init__("Menu", [(entry, entry.title, f"{entry.group} {entry.about}") for entry in entries])
        self._rows.columns = [Column("", 12), Column("", 1), Column()]
        self._about = Label("", "muted", id="about")

    def body(self) -> ComposeResult:
        yield from super().body()
        yield self._about

    def cells(self, at: int) -> list[Text]:
        entry, shown = self._choices[at][0], self._rows.values
        first = at == shown[0] or self._choices[shown[shown.index(at) - 1]][0].group != entry.group
        return [toned(entry.group if first else "", "muted"), *super().cells(at)[:2]]

    def update(self) -> None:
        super().update()
        self._about.show(self._choices[self._rows.current][0].about or " " if self._rows.values else " ")
