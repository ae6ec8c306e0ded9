"""Only what needs attention: the trunks that have not passed, and the files that were not used."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from textual.app import ComposeResult

from fieldkit.actions.steps.fibre.importing import Outstanding
from fieldkit.rules.model.plan import RackPlan
from fieldkit.tui.kit import Column, KeyBinding, Label, Page, Rows, joined, toned


class ExceptionsPage(Page):
    """Lists the trunks that have not passed, and the files that were not used."""

    DEFAULT_CSS = "ExceptionsPage #cause { height: 4; border-top: solid $line; }"
    help = (
        "Put these right, then import again: only what has changed is recorded. "
        "A file is matched by the cable and fibre IDs inside it, or by a name such as TRUNK_F07.sor."
    )

    def __init__(self, plan: RackPlan, found: Sequence[Outstanding], go_to: Callable[[str], object]) -> None:
        super().__init__()
        counts = Counter(one.kind for one in found)
        tally = ", ".join(f"{count} {kind}" for kind, count in counts.items())
        self.heading = joined("Exceptions", toned(tally, "muted"))
        self._go_to, self._cause = go_to, Label(id="cause")
        names = {one.item: plan.item_name(one.item) for one in found}
        width = min(max((5, *map(len, names.values()))), 24)
        self._rows = Rows([Column("", 10), Column("Trunk", width), Column("Cause")], "There are none.")
        self._rows.show_lazily(
            found,
            lambda one: [
                toned(one.kind.upper(), "fail" if one.kind == "failed" else "warn", bold=True),
                names[one.item],
                one.cause,
            ],
        )

    def body(self) -> ComposeResult:
        yield from (self._rows, self._cause)

    def update(self) -> None:
        self._cause.show(self._rows.current.cause if self._rows.current else "")

    def keys(self) -> Iterable[KeyBinding]:
        yield from self._rows.keys()
        if self._rows.current and self._rows.current.item:
            yield KeyBinding("enter", "Go to the trunk", self._leave)

    def _leave(self) -> None:
        self._go_to(self._rows.current.item)
        self.close()
