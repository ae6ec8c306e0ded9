"""Transactions on a project's records, which keep the caches and derived tables up to date."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

from fieldkit.actions.project.rack_cache import MOST_RACKS, RackCache
from fieldkit.actions.project.rack_links import RackLinks
from fieldkit.common.reporter import Reporter, silent
from fieldkit.rules.engine.calibration import instrument_id, tags_of
from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.other_racks import OtherAttempt, OtherRacks, concerns_every_rack
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.project_state import ProjectState
from fieldkit.rules.engine.summary import RackSummary, summary_of
from fieldkit.rules.model.record_schema import understood
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.store.store import Store


def _by_rack(records: Iterable[Record]) -> dict[str, list[Record]]:
    found: dict[str, list[Record]] = {}
    for record in records:
        if record.rack:
            found.setdefault(record.rack, []).append(record)
    return found


class ProjectRecords:
    """The storage half of `Project`: reads rack state, and stores records under one lock."""

    def __init__(self, store: Store, report: Reporter) -> None:
        self.store = store
        self._lock = self.store.database.lock
        self._links = RackLinks(self.store.links, self.store.records, self.history)
        self._report = report
        self._project_state: ProjectState | None = None
        self._cache = RackCache()
        self._changed: set[str] | None = None  # the racks to summarise, while a transaction is open
        self._written: set[str] = set()  # the racks to drop from the cache if the transaction fails
        self._seq, self._last_waiting = self.store.records.last_seq(), self.store.records.last_waiting()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Keep other threads from writing, so that several reads agree with each other."""
        with self._lock:
            yield

    @contextmanager
    def if_free(self) -> Iterator[bool]:
        """Like `reading`, but yields False instead of waiting, so no screen freezes behind a sync."""
        free = self._lock.acquire(blocking=False)
        try:
            yield free
        finally:
            if free:
                self._lock.release()

    @contextmanager
    def in_passing(self) -> Iterator[None]:
        """For bulk work: the racks that it loads are not kept in memory afterwards."""
        with self._lock:
            before = self._cache.racks()
        yield
        with self._lock:
            self._forget(self._cache.racks() - before)

    @property
    def version(self) -> int:
        """A counter that grows with every record, whichever process added it."""
        self._catch_up()
        return self._seq

    @property
    def waiting_version(self) -> int:
        """Changes when a record arrives without its parents."""
        self._catch_up()
        return self._last_waiting

    @property
    def state(self) -> ProjectState:
        with self._lock:
            self._catch_up()
            return self._own_project_state()

    def summary(self, rack: str) -> RackSummary | None:
        return next(iter(self.store.index.summaries(rack=rack)), None)

    def history(self, rack: str) -> History:
        with self._lock:
            self._catch_up()
            project_state, history = self._own_project_state(), self._cache.history(rack)
            if history is None or history.project_state is not project_state:
                records = history.records if history else self.store.records.of(rack)
                history = History(rack, project_state, records, unproved=self.store.links.unproved(rack))
                self._cache.keep(history)
            return history

    def progress(self, rack: str) -> RackProgress:
        """A snapshot of the rack's steps. The same object is returned until the rack changes."""
        with self._lock:
            around = self.other_racks(rack)
            return self._cache.progress(self.history(rack), around)

    def forget(self, rack: str) -> None:
        """Free the memory of a rack that will not be read again soon."""
        with self._lock:
            self._cache.forget(rack)

    def other_racks(self, rack: str) -> OtherRacks:
        with self._lock:
            self._catch_up()
            self._update_index()
            return self._links.of(rack)

    def elsewhere(self, rack: str, tags: Collection[str]) -> tuple[OtherAttempt, ...]:
        """Other racks' attempts that may hold the same evidence as one with these tags."""
        with self._lock:
            self._update_index()
            return self._links.offering(rack, tags)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction, for checks and then appends. It commits at the end, or rolls back."""
        with self._lock:
            if self._changed is not None:
                yield
                return
            changed: set[str] = set()
            project_state, self._written = None, set()
            try:
                with self.store.database.writing():
                    self._catch_up()
                    self._changed, project_state = changed, self._own_project_state()
                    if self.store.database.outdated and self.store.database.migrate():
                        self.rebuild(self._report)
                    yield
                    self._summarise(changed)
                    last = self.store.records.last_seq(), self.store.records.last_waiting()
                self._seq, self._last_waiting = last
            except BaseException:
                self._links.forget()
                self._forget(
                    self._written if self._project_state is project_state else (None, *self._written)
                )
                raise
            finally:
                self._changed = None

    def judge_ahead(self, records: Sequence[Record], version: int) -> list[History]:
        """The racks' histories as they will be with these records, if the project is still at `version`."""
        arrived = _by_rack(records)
        with self._lock:
            project_state = self.state
            known = {r: (self._records_of(r), self._unproved_with(r, new)) for r, new in arrived.items()}
            if self.store.records.last_seq() != version:
                return []
        return [
            History(rack, project_state, (*earlier, *arrived[rack]), unproved=unproved)
            for rack, (earlier, unproved) in known.items()
        ]

    def take_in(self, records: Sequence[Record], judged: Iterable[History] = ()) -> set[str]:
        """Store other laptops' records after a merge has checked them. Returns the affected racks.

        `judged` is from `judge_ahead`, and nothing may have been stored since.
        """
        with self.writing():
            racks, arrived = {record.rack for record in records}, _by_rack(records)
            ready = {history.rack: history for history in judged}
            # Loading records is the slowest part of a sync, so reuse those in the cache.
            kept = {r: self._records_of(r) for r in arrived if r not in ready and len(racks) <= MOST_RACKS}
            for rack, new in arrived.items():
                self.store.links.set_unproved(rack, self._unproved_with(rack, new))
            touched = self._store(records)
            self._forget(racks)
            for history in ready.values():
                self._cache.keep(history)
            for rack, earlier in kept.items():
                unproved = self.store.links.unproved(rack)
                self._cache.keep(
                    History(rack, self._own_project_state(), (*earlier, *arrived[rack]), unproved=unproved)
                )
            self._links.note_all(touched)
            return touched | self._summarise(touched)

    def note_waiting(self, records: Collection[Record]) -> set[str]:
        """Note that these records began or stopped waiting for parents. Returns the affected racks."""
        assert self._changed is not None
        self._links.waiting_changed()
        racks = (
            self.store.records.racks()
            if any(map(concerns_every_rack, records))
            else {r.rack for r in records}
        )
        held = {rack for rack in racks if rack and self.summary(rack)}
        self._changed |= held
        return held

    def rebuild(self, report: Reporter = silent) -> None:
        """Rebuild every derived table from the records."""
        with self.writing():
            self.store.index.clear()
            self.store.links.clear()
            self._cache.clear()
            self._links.forget()
            racks = sorted(rack for rack in self.store.records.racks() if rack)
            for done, rack in enumerate(racks, 1):
                self.store.index.mention(self.history(rack).records)
                self._links.note_all([rack])
                self._summarise([rack])
                report(done, len(racks), "Rebuilding")

    def _own_project_state(self) -> ProjectState:
        if self._project_state is None:
            self._project_state = ProjectState(self.store.records.of(None))
        return self._project_state

    def _catch_up(self) -> None:
        with self._lock:
            if self._changed is not None:
                return
            last, waiting = self.store.records.last_seq(), self.store.records.last_waiting()
            if (last, waiting) != (self._seq, self._last_waiting):
                self._forget(self.store.records.racks(after=self._seq))
                self._links.forget()
                self._seq, self._last_waiting = last, waiting

    def _forget(self, racks: Iterable[str | None]) -> None:
        for rack in racks:
            if rack is None:
                self._project_state = None
            else:
                self._cache.forget(rack)

    def _update_index(self) -> set[str]:
        if self._changed is None:
            return set()
        reached = self._links.post()
        self._changed |= reached
        return reached

    def _records_of(self, rack: str) -> list[Record]:
        return list(known.records) if (known := self._cache.history(rack)) else self.store.records.of(rack)

    def _unproved_with(self, rack: str, arrived: Sequence[Record]) -> set[str] | None:
        """What to judge again once these arrive. A new run can change the steps, so then it is all."""
        unproved = self.store.links.unproved(rack)
        if unproved is None or any(record.kind == RecordKind.RUN for record in arrived):
            return None
        return unproved.union(record.id for record in arrived)

    def _summarise(self, racks: Collection[str]) -> set[str]:
        """Update these racks' summaries, then those of other racks that they affect. Returns the others."""
        assert self._changed is not None
        due, reached = dict.fromkeys(sorted(racks)), set()
        while due:
            rack = next(iter(due))
            others = self._links.post(rack)
            due |= dict.fromkeys(sorted(others))
            del due[rack]
            reached |= others
            history = self.history(rack)
            self.store.links.set_unproved(rack, history.unproved)
            if summary := summary_of(self._cache.progress(history, self._links.of(rack))):
                self.store.index.summarise(summary)
            else:
                self.store.index.forget(rack)
            self._changed.discard(rack)
        return reached

    def _store(self, records: Sequence[Record]) -> set[str]:
        assert self._changed is not None
        touched = {record.rack for record in records if record.rack}
        self._changed |= touched
        self.store.records.add(records)
        self.store.index.mention(records)
        if project_wide := [record for record in records if record.rack is None]:
            self._project_state = None
            reached = self._racks_affected_by(project_wide)
            # A revocation can change the plan that a pass was judged against.
            if any(record.kind == RecordKind.REVOKE for record in project_wide):
                for rack in reached:
                    self.store.links.set_unproved(rack, None)
            self._links.note_all(reached)
            touched |= reached
            self._changed |= touched
        self._written |= touched
        return touched

    def _racks_affected_by(self, project_wide: list[Record]) -> set[str]:
        """The racks whose progress these project-wide records can change."""
        kinds = {record.kind if understood(record) else None for record in project_wide}
        if not kinds.isdisjoint((None, RecordKind.REVOKE)):
            return {rack for rack in self.store.records.racks() if rack}
        named = [record.data["what"] for record in project_wide if record.kind == RecordKind.RECALL]
        named += (r.data["instrument"] for r in project_wide if r.kind == RecordKind.CALIBRATION_WAIVER)
        named += (
            instrument_id(r.data["sort"], r.data["serial"])
            for r in project_wide
            if r.kind == RecordKind.INSTRUMENT
        )
        tags = {tag for what in named for tag in tags_of(what)}
        racks = {rack for found in self.store.index.mentions(tags).values() for rack in found}
        if not kinds.isdisjoint((RecordKind.RACK_TYPE, RecordKind.PROCEDURE)):
            racks.update(rack.id for rack in self.store.index.summaries() if not rack.run)
        return racks
