"""The columns that fieldkit has no use for: each is kept as the user's own field, or ignored for a reason."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from fieldkit.readers.plans import netbox
from fieldkit.readers.plans.bands import Band
from fieldkit.readers.plans.columns import PlanColumns, PlanTable
from fieldkit.readers.plans.header_synonyms import OWN_PREFIX
from fieldkit.readers.plans.mapping import labels
from fieldkit.readers.plans.schedule_columns import PlannedDates
from fieldkit.readers.tables import Row
from fieldkit.rules.model.own_fields import MAX_COLUMNS, MAX_NAME, MAX_VALUE, NETBOX_ID, FieldEdits
from fieldkit.rules.model.schedule import CREW, SCHEDULE
from fieldkit.rules.plan_import.drafts import Notice, Origin
from fieldkit.rules.records.ids import fold

EMPTY = frozenset(("", "-", "--", "–", "—", "n/a", "null", "noobject", "nan", "tbd", "tbc", "?"))
# These only hint at a cable's kind, so they are kept as well.
_HINTS = ("from_type", "to_type", "from_feed", "to_feed")
_ASKED = "mapped to ignore"
_UNTITLED = "no heading"
_NO_WORD = "no word in the heading"  # as over a tally beside the table
_TOO_MANY = f"past the limit of {MAX_COLUMNS} own fields"


@dataclass(frozen=True)
class ColumnFate:
    """What became of a column that holds values and is none of the template's."""

    origin: Origin  # of its header
    column: str
    ignored: str = ""  # why; empty if it was kept as an own field


def cell_text(row: Row, at: int) -> str:
    """A cell's text, or nothing if it only says that there is no value."""
    return meant(row.cell(at))


def meant(text: str) -> str:
    if text.startswith('="') and text.endswith('"'):  # how a spreadsheet is told to keep a leading 0
        text = text[2:-1]
    return "" if text.lower() in EMPTY else text


def _names(titles: Sequence[str], bands: Mapping[int, Band], read: Collection[int]) -> list[str]:
    count, names = Counter(map(fold, titles)), []
    for at, title in enumerate(titles):
        if title.casefold().startswith(OWN_PREFIX):
            title = title[len(OWN_PREFIX) :].strip()
        elif title and count[fold(title)] > 1 and at in bands:
            title = f"{bands[at].title} {title}"
        names.append(title[:MAX_NAME].strip())
    # A repeated name is numbered among the own fields only.
    numbered = labels(["" if at in read else name for at, name in enumerate(names)])
    return [name if at in read else numbered[at] for at, name in enumerate(names)]


class OwnColumns:
    """Reads the own fields of the rows under one header, and notes which columns held any."""

    def __init__(self, layout: PlanColumns, origin: Origin, rows: Sequence[Row] = ()) -> None:
        """`rows` are the sheet's, whose dates show the order of day and month."""
        self._layout, self._origin = layout, origin
        dated = [at for at, name in layout.schedule.items() if name != CREW]
        self._dates = PlannedDates(cell_text(row, at) for at in dated for row in rows)
        self._names = _names(layout.titles, layout.bands, layout.targets)
        self._copied: dict[str, int] = {}
        if (at := netbox.id_column(layout)) is not None:
            self._names[at], self._copied = NETBOX_ID, netbox.copied_columns(layout)
        self._kept: list[int] = []  # in the order in which each first held a value
        self._ignored: dict[int, str] = {}
        self._cut: list[Notice] = []
        record = {column.at for column in layout.columns.get(PlanTable.MIXED, {}).values()}
        self._spare: dict[PlanTable, list[int]] = {}
        for table, columns in layout.columns.items():
            read = record | {column.at for name, column in columns.items() if name not in _HINTS}
            self._spare[table] = [at for at in range(len(layout.titles)) if at not in read]

    def of(self, table: PlanTable, row: Row, origin: Origin) -> FieldEdits:
        """A row's own fields. An ignored column counts as empty."""
        fields: FieldEdits = {}
        if not (self._spare[table] or self._copied or len(row.cells) > len(self._layout.titles)):
            return fields
        beyond = range(len(self._layout.titles), len(row.cells))
        for at in (*self._spare[table], *beyond):
            text = cell_text(row, at)
            if text and at not in self._kept:
                if why := self._refusal(at):
                    self._ignored[at], text = why, ""
                else:
                    self._kept.append(at)
            if len(text) > MAX_VALUE:
                why = f"{self._names[at]} is longer than {MAX_VALUE:,} characters. Only its start is kept."
                self._cut.append(Notice(origin, why))
                text = f"{text[: MAX_VALUE - 1]}…"
            if table is PlanTable.RACKS and at in self._layout.schedule:
                fields[SCHEDULE[self._layout.schedule[at]]] = self._planned(at, text, origin) or None
            elif at not in beyond:
                fields[self._names[at]] = text or None
        return fields | {name: cell_text(row, at) or None for name, at in self._copied.items()}

    def _planned(self, at: int, text: str, origin: Origin) -> str:
        """A planned date as ISO. One that cannot be read is kept as written, since no step rests on it."""
        if not text or self._layout.schedule[at] == CREW:
            return text
        if len(days := self._dates.days(text)) == 1:
            return days[0].isoformat()
        fault = f"could be {' or '.join(map(str, days))}" if days else "is not a date"
        why = f"{self._names[at]}: {text[:40]!r} {fault}, so the daily report leaves it out."
        self._cut.append(Notice(origin, f"{why} Write it like 2027-03-14."))
        return text

    def _refusal(self, at: int) -> str:
        layout = self._layout
        if at in layout.ignored:
            return _ASKED
        title = layout.titles[at] if at < len(layout.titles) else ""
        if not any(map(str.isalpha, title)) and at not in layout.mapped:
            return _NO_WORD if title else _UNTITLED
        return _TOO_MANY if len(self._kept) >= MAX_COLUMNS else ""

    def _name(self, at: int) -> str:
        titles = self._layout.titles
        return self._names[at] if at < len(titles) and titles[at] else f"column {at + 1}"

    def fates(self) -> list[ColumnFate]:
        """What became of each column, once its rows are read."""
        read_as = {at: SCHEDULE[name] for at, name in self._layout.schedule.items()}
        kept = [ColumnFate(self._origin, read_as.get(at, self._names[at])) for at in sorted(self._kept)]
        ignored = sorted(self._ignored.items())
        return [*kept, *(ColumnFate(self._origin, self._name(at), why) for at, why in ignored)]

    def warnings(self) -> Iterator[Notice]:
        """Point out the columns that may have been meant for the plan, and what could not be kept."""
        if unknown := [self._names[at] for at in self._layout.unknown if at in self._kept]:
            text = f"Kept as your own fields, but not read: {', '.join(unknown)}."
            yield Notice(self._origin, f"{text} Map any that belong in the plan.")
        if lost := [self._name(at) for at, why in sorted(self._ignored.items()) if why == _TOO_MANY]:
            text = f"Columns {_TOO_MANY} are left out: {', '.join(lost)}. Ignore others to make room."
            yield Notice(self._origin, text)
        yield from self._cut


def fates_in_words(fates: Sequence[ColumnFate]) -> list[Notice]:
    """One line for a header's kept columns, and one for each reason to ignore some."""
    groups: dict[tuple[Origin, str], list[str]] = {}
    for one in fates:
        groups.setdefault((one.origin, one.ignored), []).append(one.column)
    return [
        Notice(origin, f"{f'Ignored ({why})' if why else 'Kept as your own fields'}: {', '.join(names)}.")
        for (origin, why), names in groups.items()
    ]
