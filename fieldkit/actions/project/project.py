"""A project that is open on this laptop. Any thread may use it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Self

from fieldkit.actions.project import key_files
from fieldkit.actions.project.attachment import MAX_FILE_BYTES, Attachment
from fieldkit.actions.project.paths import DATABASE, holds_project
from fieldkit.actions.project.records import ProjectRecords
from fieldkit.common.clock import Clock
from fieldkit.common.errors import BadInput, FieldkitError, NeedsSupervisor, NotSaved, Refused
from fieldkit.common.reporter import Reporter, silent
from fieldkit.common.user_input import line
from fieldkit.files import MB
from fieldkit.rules.engine.history import PROGRAMME, UNPLACED, History
from fieldkit.rules.engine.summary import RackSummary
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.record_schema import understood
from fieldkit.rules.records.ids import CABLE, RACK, fold, id_in, natural
from fieldkit.rules.records.kinds import Data, Kind, RecordKind
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.signing import SigningKey
from fieldkit.store.checks import file_damage
from fieldkit.store.database import Database
from fieldkit.store.store import Store

PRACTICE_SPEED = 60
PRACTICE_PASSPHRASE = "practice"
REVOKED = "This laptop is revoked, so only its fails count. Ask for a new invitation."


class Project(ProjectRecords):
    """The entry point to a project: finds racks, checks authority, and signs new records."""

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
        store = Store(database or Database(folder / DATABASE))
        self._person = ""
        try:
            super().__init__(store, report)
            self.id, self.name, self.practice = self.state.id, self.state.name, self.state.practice
            self.clock = clock or Clock(PRACTICE_SPEED if self.practice else 1)
            if self.store.database.outdated:
                with suppress(NotSaved), self.writing():  # migrates; a read-only database is read as it is
                    pass
        except BaseException as error:
            with closing(store.database):
                # `verify` must open the project too, so it could not find this damage.
                unexpected = isinstance(error, Exception) and not isinstance(error, FieldkitError)
                if unexpected and (damage := file_damage(store.database)):
                    raise store.database.damaged(damage[0]) from error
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

    @property
    def has_open_attempts(self) -> bool:
        """Whether a timed attempt was begun on this laptop and has not ended."""
        return bool(self.store.journal.open_starts())

    def racks(self) -> list[RackSummary]:
        found = (rack for rack in self.store.index.summaries() if rack.id not in (PROGRAMME, UNPLACED))
        return sorted(found, key=lambda rack: (natural(rack.name), rack.id))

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
