"""The index of what each rack needs to know about the others. The caller holds the database's lock."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator

from fieldkit.common.errors import Damaged
from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.other_racks import (
    PLAN,
    IndexEntry,
    OtherAttempt,
    OtherRacks,
    attempt_entries,
    concerns_every_rack,
    plan_entry,
)
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.store.rack_links import LinkTables, Posted
from fieldkit.store.records import Records

_MOST_KEPT = 32
_NOT_INDEXED = frozenset((RecordKind.START, RecordKind.NOTE, RecordKind.DEVIATION, RecordKind.DOCUMENT))


def entries_of(history: History) -> Iterator[IndexEntry]:
    yield from plan_entry(history)
    yield from attempt_entries(history, history.attempts.values())


class RackLinks:
    """Keeps the cross-rack index up to date, and caches each rack's `OtherRacks`."""

    def __init__(self, entries: LinkTables, records: Records, history: Callable[[str], History]) -> None:
        self._entries, self._records, self._history = entries, records, history
        self._queued: dict[str, list[str] | None] = {}  # by rack: new attempts to index, or None for all
        self._kept: dict[str, tuple[list[Posted], OtherRacks]] = {}
        self._fresh: set[str] = set()
        self._waiting: dict[str | None, list[Record]] | None = None

    def note(self, record: Record) -> None:
        """Queue a record that this laptop has just made for indexing."""
        if record.rack is None or record.kind in _NOT_INDEXED:
            return
        if record.kind != RecordKind.ATTEMPT:
            self.note_all([record.rack])
        elif (attempts := self._queued.setdefault(record.rack, [])) is not None:
            attempts.append(record.id)

    def note_all(self, racks: Iterable[str]) -> None:
        self._queued |= dict.fromkeys(racks)

    def post(self, rack: str | None = None) -> set[str]:
        """Index what is queued for this rack, or for all. Returns the other racks that this affects."""
        reached: set[str] = set()
        for one in [one for one in self._queued if rack in (None, one)]:
            reached |= self._update_index(self._history(one), self._queued.pop(one))
        self._fresh -= reached
        return reached

    def _update_index(self, history: History, new: list[str] | None) -> set[str]:
        if new is None:
            return self._entries.post(history.rack, entries_of(history))
        attempts = [history.attempts[key] for key in new]
        beside = (other for one in attempts for other in history.every_run[one.step, one.item])
        attempts = list(dict.fromkeys((*attempts, *beside)))
        entries, keys = list(attempt_entries(history, attempts)), [one.id for one in attempts]
        if any((step := history.step_of(one.record)) and step.places_rack for one in attempts):
            entries += plan_entry(history)
            keys.append(PLAN)
        return self._entries.post(history.rack, entries, keys)

    def forget(self) -> None:
        """Drop cached state, after another process has written or a transaction has failed."""
        self._queued.clear()
        self.waiting_changed()

    def waiting_changed(self) -> None:
        self._fresh.clear()
        self._waiting = None

    def of(self, rack: str) -> OtherRacks:
        """What the other racks mean for this one. The same object is returned until that changes."""
        if rack not in self._fresh:
            shown, waiting = self._entries.shown_to(rack), self._waiting_for(rack)
            was, old = self._kept.get(rack, (None, OtherRacks()))
            if was != shown or [one.id for one in old.waiting] != [one.id for one in waiting]:
                if len(self._kept) >= _MOST_KEPT:
                    self._kept.clear()
                    self._fresh.clear()
                plans = tuple(_data(one) for one in shown if one.key == PLAN)
                self._kept[rack] = shown, OtherRacks(self._attempts(shown), plans, waiting)
            self._fresh.add(rack)
        return self._kept[rack][1]

    def offering(self, rack: str, tags: Collection[str]) -> tuple[OtherAttempt, ...]:
        """Other racks' attempts with any of these tags."""
        return self._attempts([one for one in self._entries.offering(tags) if one.rack != rack])

    def _attempts(self, posted: list[Posted]) -> tuple[OtherAttempt, ...]:
        records = {one.id: one for one in self._records.get(one.key for one in posted if one.key != PLAN)}
        return tuple(OtherAttempt(records[one.key], _data(one)) for one in posted if one.key in records)

    def _waiting_for(self, rack: str) -> tuple[Record, ...]:
        if self._waiting is None:
            self._waiting = {}
            for record in sorted(self._records.waiting(), key=lambda record: (record.time, record.id)):
                if record.rack or concerns_every_rack(record):
                    self._waiting.setdefault(record.rack, []).append(record)
        return (*self._waiting.get(rack, ()), *self._waiting.get(None, ()))


def _data(posted: Posted) -> dict[str, object]:
    try:
        return dict(json.loads(posted.data))
    except (ValueError, TypeError) as error:
        raise Damaged("The index of evidence is damaged. Run `fieldkit verify --rebuild`.") from error
