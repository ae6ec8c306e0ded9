"""An open project: reads and appends its records, and keeps derived state up to date. Thread-safe."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from fieldkit.actions.project import key_files
from fieldkit.actions.project.attachment import MAX_FILE_BYTES, Attachment
from fieldkit.actions.project.paths import DATABASE, holds_project
from fieldkit.actions.project.rack_cache import MOST_RACKS, RackCache
from fieldkit.actions.project.rack_links import RackLinks
from fieldkit.common.clock import Clock
from fieldkit.common.errors import BadInput, NeedsSupervisor, NotSaved, Refused
from fieldkit.common.reporter import Reporter, silent
from fieldkit.common.user_input import line
from fieldkit.files import MB
from fieldkit.rules.engine.calibration import instrument_id, likeness
from fieldkit.rules.engine.history import PROGRAMME, UNPLACED, History
from fieldkit.rules.engine.other_racks import OtherAttempt, OtherRacks, concerns_every_rack
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.project_state import ProjectState
from fieldkit.rules.engine.summary import RackSummary, summary_of
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.record_schema import understood
from fieldkit.rules.records.ids import CABLE, RACK, fold, id_in, natural
from fieldkit.rules.records.kinds import Data, Kind, RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.signing import SigningKey
from fieldkit.store.database import Database
from fieldkit.store.store import Store

PRACTICE_SPEED = 60
PRACTICE_PASSPHRASE = "practice"
REVOKED = "This laptop is revoked, so only its fails count. Ask for a new invitation."


class Project:
    def __init__(
        self,
        folder: Path,
        *,
        clock: Clock | None = None,
        database: Database | None = None,
        report: Reporter = silent,
    ) -> None:
        """Open an existing project (see `actions.sync.create`). `report` gets a migration's progress."""
        if database is None and not holds_project(folder):
            raise BadInput(
                f"There is no project in {folder}. Make one with `fieldkit init`, "
                "join one with `fieldkit join`, or name another folder with --data."
            )
        self.folder = folder
        self.key = key_files.laptop_key(folder)
        self.store = Store(database or Database(folder / DATABASE))
        self._lock = self.store.database.lock
        self._links = RackLinks(self.store.links, self.store.records, self.history)
        self._report = report
        self._project_state: ProjectState | None = None
        self._cache = RackCache()
        self._changed: set[str] | None = None  # the racks to summarise, while a transaction is open
        self._written: set[str] = set()  # the racks to drop from the cache if the transaction fails
        self._person = ""
        try:
            self._seq, self._last_waiting = self.store.records.last_seq(), self.store.records.last_waiting()
            self.id, self.name, self.practice = (
                self.state.id,
                self.state.name,
                self.state.practice,
            )
            self.clock = clock or Clock(PRACTICE_SPEED if self.practice else 1)
            if self.store.database.outdated:
                with suppress(NotSaved), self.writing():  # migrates; a read-only database is read as it is
                    pass
        except BaseException:
            self.store.database.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.store.database.close()

    @property
    def title(self) -> str:
        return f"{self.name} (PRACTICE)" if self.practice else self.name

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

    @property
    def person(self) -> str:
        """The name of the person at the keyboard. It is declared, not authenticated."""
        laptop = self.state.trust_store.laptops.get(self.key.public)
        return self._person or str(self.store.preferences.get("person") or (laptop.name if laptop else ""))

    def switch_person(self, name: str, *, remember: bool = True) -> None:
        name = line(name, "The person's name")
        if remember:
            self.store.preferences.set("person", name)
        self._person = name

    def unlock(self, passphrase: str) -> SigningKey:
        """Decrypt a supervisor's key, for the actions that take `supervisor=`."""
        for key in key_files.supervisor_keys(self.folder, passphrase):
            if self.is_supervisor(key):
                return key
        raise Refused("That key is revoked, or is no supervisor's in this project. Sync, or use another key.")

    def is_supervisor(self, key: SigningKey) -> bool:
        trust_store = self.state.trust_store
        return key.public in trust_store.supervisors and trust_store.active(key.public)

    def require(self, supervisor: SigningKey | None, action: str) -> SigningKey:
        """Return the key if it is an active supervisor's. `action` completes "Only a supervisor can"."""
        if supervisor is None:
            raise NeedsSupervisor(f"Only a supervisor can {action}.")
        if not self.is_supervisor(supervisor):
            raise Refused(f"This key is revoked, or is no supervisor's here. Only a supervisor can {action}.")
        self.require_not_revoked()
        return supervisor

    def require_not_revoked(self) -> None:
        """Refuse if this laptop is revoked."""
        if not self.state.trust_store.active(self.key.public):
            raise Refused(REVOKED)

    # Reading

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
    def has_open_attempts(self) -> bool:
        """Whether a timed attempt was begun on this laptop and has not ended."""
        return bool(self.store.journal.open_starts())

    @property
    def state(self) -> ProjectState:
        with self._lock:
            self._catch_up()
            return self._own_project_state()

    def racks(self) -> list[RackSummary]:
        found = (rack for rack in self.store.index.summaries() if rack.id not in (PROGRAMME, UNPLACED))
        return sorted(found, key=lambda rack: (natural(rack.name), rack.id))

    def summary(self, rack: str) -> RackSummary | None:
        return next(iter(self.store.index.summaries(rack=rack)), None)

    def rack(self, typed: str) -> str:
        """The ID of the rack with this name or label."""
        permanent = id_in(typed)
        found = self.store.index.summaries(rack=permanent) if permanent else []
        found = [rack for rack in found or self.store.index.summaries(name=typed) if rack.id != UNPLACED]
        if len(found) > 1:
            raise BadInput(f"Several racks are called {typed}. Use an ID: {', '.join(r.id for r in found)}.")
        if not found and fold(typed) != PROGRAMME:
            raise BadInput(f"{self.name} has no rack called {typed!r}. `fieldkit status` lists them.")
        return found[0].id if found else PROGRAMME

    def racks_with(self, permanent_id: str) -> list[str]:
        """The racks that a scanned rack, cable or sign-off ID belongs to. May include UNPLACED."""
        if permanent_id.startswith(RACK):
            return [permanent_id] if self.summary(permanent_id) else []
        racks = self.store.index.mentions([permanent_id]).get(permanent_id, [])
        return [r for r in racks if not permanent_id.startswith(CABLE) or permanent_id in self.plan(r).cables]

    def missing_files(self, rack: str) -> list[str]:
        """The names of the rack's attachments that have not reached this laptop."""
        with self._lock:
            records = self.history(rack).records
            names = {file["sha256"]: file["name"] for record in records for file in record.files}
            return sorted(names[key] for key in self.store.attachments.lacking(names))

    def plan(self, rack: str) -> RackPlan:
        return self.history(rack).plan

    def plans(self) -> Iterator[RackPlan]:
        """Every rack's plan, in the order of `racks`, without reading the racks' attempts."""
        for rack in self.racks():
            with self._lock:
                project_state = self.state
                # A revocation can name any record, so the whole history is needed to apply it.
                whole = rack.id in self._cache or project_state.trust_store.revocations
                history = (
                    self.history(rack.id)
                    if whole
                    else History(rack.id, project_state, self.store.records.outline(rack.id), unproved=())
                )
            yield history.plan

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

    def _update_index(self) -> set[str]:
        if self._changed is None:
            return set()
        reached = self._links.post()
        self._changed |= reached
        return reached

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

    # Writing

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

    def append(
        self,
        rack: str | None,
        kind: Kind[Data],
        data: Data,
        *,
        files: Sequence[Attachment] = (),
        endorser: SigningKey | None = None,
        judged: bool = False,
    ) -> Record:
        """Sign and store a record. Checking the rules is the caller's job.

        `judged` means that its verdict was just computed from its readings, so it needs no re-check.
        """
        with self.writing():
            project_state = self.state
            if self.key.public not in project_state.trust_store.laptops and kind is not RecordKind.JOIN:
                raise Refused(
                    "This laptop has not joined the project, so it can only read. Run `fieldkit join`."
                )
            history = self.history(rack) if rack else None
            signer = project_state.trust_store.supervisors.get(endorser.public) if endorser else None
            record = Record.make(
                self.key,
                project=self.id,
                rack=rack,
                kind=kind,
                data={**data, "files": [file.to_data() for file in files]} if files else data,
                person=signer.name if signer else self.person,
                time=self.clock.now(),
                parents=(history or project_state).dag.heads,
                endorser=endorser,
            )
            if not understood(record):
                raise ValueError(f"a {kind} record of this shape would not read back")
            self.attach(files)
            self._store([record])
            if history:
                history.add(record, judged=judged)
                self._links.note(record)
            return record

    def attach(self, files: Iterable[Attachment]) -> None:
        contents = {}
        for file in files:
            if len(file.content) > MAX_FILE_BYTES:
                raise BadInput(f"{file.name} is larger than the limit of {MAX_FILE_BYTES // MB} MB.")
            contents[file.sha256] = file.content
        if contents:
            with self.writing():
                self.store.attachments.add(contents)

    def take_in(self, records: Sequence[Record]) -> set[str]:
        """Store other laptops' records after a merge has checked them. Returns the affected racks."""
        with self.writing():
            racks = {record.rack for record in records}
            # Loading records is the slowest part of a sync, so reuse those in the cache.
            kept = {
                rack: known.records if (known := self._cache.history(rack)) else self.store.records.of(rack)
                for rack in racks
                if rack and len(racks) <= MOST_RACKS
            }
            for rack in filter(None, racks):
                self._mark_unproved(rack, [record for record in records if record.rack == rack])
            touched = self._store(records)
            self._forget(racks)
            for rack, earlier in kept.items():
                later = (record for record in records if record.rack == rack)
                unproved = self.store.links.unproved(rack)
                self._cache.keep(
                    History(rack, self._own_project_state(), (*earlier, *later), unproved=unproved)
                )
            self._links.note_all(touched)
            return touched | self._summarise(touched)

    def _mark_unproved(self, rack: str, arrived: Sequence[Record]) -> None:
        """Mark arrived records for judging again. A new run can change the steps, so it marks all."""
        unproved = self.store.links.unproved(rack)
        if unproved is not None and all(record.kind != RecordKind.RUN for record in arrived):
            self.store.links.set_unproved(rack, unproved.union(record.id for record in arrived))
        else:
            self.store.links.set_unproved(rack, None)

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
        racks = {rack for found in self.store.index.mentions(map(likeness, named)).values() for rack in found}
        if not kinds.isdisjoint((RecordKind.RACK_TYPE, RecordKind.PROCEDURE)):
            racks.update(rack.id for rack in self.store.index.summaries() if not rack.run)
        return racks
