"""Saying what a file's columns hold."""

from collections.abc import Iterable, Sequence
from functools import partial

from textual.app import ComposeResult

from fieldkit.readers.plans import PlanHeader
from fieldkit.readers.plans.columns import PlanTable
from fieldkit.readers.plans.header_synonyms import IGNORE, OWN
from fieldkit.readers.plans.mapping import ColumnMap, labels
from fieldkit.readers.plans.template import DEVICE_COLUMNS, RACK_COLUMNS
from fieldkit.rules.model.schedule import SCHEDULE
from fieldkit.rules.plan_import.columns import CABLE_COLUMNS
from fieldkit.tui.dialogs.base import Dialog
from fieldkit.tui.kit import Column, KeyBinding, Rows, Shell, Text, toned

_TARGETS = {
    PlanTable.RACKS: RACK_COLUMNS
    | SCHEDULE
    | {"weight_lb": "Total weight, in pounds", "lifter_lb": "Lifter rating, in pounds"},
    PlanTable.DEVICES: DEVICE_COLUMNS,
    PlanTable.CABLES: CABLE_COLUMNS
    | {"length_ft": "Length now, in feet", "new_length_ft": "New length, in feet"}
    | {f"{end}_loc_cab_ru": f"{end.title()} room, rack and unit, as dh4:031:12" for end in ("from", "to")},
}


class MappingDialog(Dialog[tuple[ColumnMap, bool]]):
    """Asks what each column holds. It gives the mapping, and whether to save it."""

    app: Shell

    def __init__(self, header: PlanHeader, table: PlanTable) -> None:
        super().__init__(f"Columns of {header.origin}", "Enter says what a column holds.")
        self._header, self._table = header, table
        self._chosen: dict[int, str] = {}
        self._rows = Rows([Column("Heading"), Column("First value"), Column("Read as")])

    def body(self) -> ComposeResult:
        yield from super().body()
        yield self._rows

    def update(self) -> None:
        layout, example = self._header.layout, dict(enumerate(self._header.example))
        titles = enumerate(labels(layout.titles))
        self._rows.show(
            (at, [title, toned(example.get(at, ""), "muted"), self._read_as(at)]) for at, title in titles
        )

    def _read_as(self, at: int) -> Text:
        layout = self._header.layout
        if at in self._chosen:
            return toned(self._chosen[at], "accent", bold=True)
        named = at in layout.targets or at in layout.mapped or any(map(str.isalpha, layout.titles[at]))
        if at in layout.ignored or not named:
            return toned("ignored", "muted")
        target = layout.targets.get(at) or layout.schedule.get(at)
        return target or toned("your own field", "warn" if at in layout.unknown else "muted")

    def keys(self) -> Iterable[KeyBinding]:
        yield KeyBinding("enter", "Change", self._change)
        if self._chosen:
            yield KeyBinding("y", "Apply and save", partial(self._finish, keep=True), confirms=True)
            yield KeyBinding("t", "This time only", partial(self._finish, keep=False))
        yield from self._rows.keys()

    async def _change(self) -> None:
        at, layout = self._rows.current, self._header.layout
        tables = _TARGETS.values() if self._table is PlanTable.MIXED else [_TARGETS[self._table]]
        targets = {name: about for table in tables for name, about in table.items()} | {
            OWN: "Keep it as your own field",
            IGNORE: "Leave it out",
        }
        choices = [(name, name, about) for name, about in targets.items()]
        title = f"What does {labels(layout.titles)[at]} hold?"
        self._chosen[at] = await self.app.pick(title, choices, current=layout.targets.get(at))
        self._rows.move(1)

    def _finish(self, *, keep: bool) -> None:
        titles = self._header.layout.titles
        self.give(
            (ColumnMap({labels(titles)[at]: target for at, target in self._chosen.items()}, titles), keep)
        )


async def map_columns(app: Shell, headers: Sequence[PlanHeader]) -> tuple[ColumnMap, bool]:
    """Ask what a table's columns hold. Return the mapping, and whether to save it."""
    header = headers[0]
    if len(headers) > 1:
        header = await app.pick(
            "Which table?", [(one, str(one.origin), one.layout.table.value) for one in headers]
        )
    table = header.layout.table
    # One known heading among strangers proves little: a cable list has a column called Rack too.
    if table is PlanTable.UNKNOWN or not header.layout.certain:
        table = await app.pick("What does it list?", [(one, one.value.capitalize()) for one in _TARGETS])
    return await app.ask(MappingDialog(header, table))
