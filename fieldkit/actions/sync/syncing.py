"""Syncs with remotes, remembers them, and counts what is not yet synced."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from filelock import FileLock, Timeout

from fieldkit.actions.project.project import Project
from fieldkit.actions.sync import attachments, compaction, loose, own_disk, packs
from fieldkit.actions.sync.bundles import Bundles
from fieldkit.actions.sync.run import SyncOutcome, SyncRun
from fieldkit.common.errors import BadInput, Damaged, FieldkitError, NotSaved
from fieldkit.common.reporter import Reporter, silent
from fieldkit.store.checks import larger_cache
from fieldkit.store.intervals import IntervalSet
from fieldkit.sync.layout import RemoteLayout
from fieldkit.sync.opening import open_place
from fieldkit.sync.remote import StickOut

_OWN_RACKS = "sync.own-racks"
_LOCK_SECONDS = 30
_CACHE_KB = 16_000  # holds a whole commit of attachments, which SQLite otherwise writes in several passes


@dataclass(frozen=True)
class Remembered:
    """A remote that this laptop has synced with."""

    address: str
    synced: datetime | None  # None until a sync with it has run to its end
    lacks: int  # how many of this laptop's records it lacks
    own_disk: bool


@dataclass(frozen=True)
class OnlyHere:
    """Counts of the records and attachments that are not yet synced."""

    records: int
    files: int
    since: datetime | None  # when the oldest of those records was made


def sync(
    project: Project,
    address: str,
    *,
    anyway: bool = False,
    racks: Sequence[str] = (),
    loose_racks: Sequence[str] = (),
    thorough: bool = False,
    gentle: bool = False,
    report: Reporter = silent,
) -> SyncOutcome:
    """Sync with a remote, creating it if needed, and remember it. See `sync_report` for what changed.

    Raises StickOut if only a stick's empty mount point is there, unless `anyway`.
    The attachments of `racks` are always fetched. Those of `loose_racks` are too, and are then written a file
    each, for release 0.1. `thorough` reads the whole remote again.
    `gentle` puts off any merge that could keep a running measurement waiting.
    """
    layout = RemoteLayout(open_place(address))
    identity = layout.identity()
    if not anyway:
        own_disk.refuse_if_stick_is_out(project, layout.place.address, empty=identity is None)
    outcome = _sync_with(
        project, layout, identity or layout.start(), racks, thorough, gentle, report, loose_racks
    )
    outcome.started = identity is None
    return outcome


def sync_remembered(
    project: Project,
    *,
    racks: Sequence[str] = (),
    thorough: bool = False,
    gentle: bool = False,
    report: Reporter = silent,
) -> tuple[list[SyncOutcome], list[str]]:
    """Sync with every remembered remote. Returns the outcomes, and why any could not be reached."""
    known: dict[str, set[str]] = {}
    for address, place, _ in project.store.places.routes():
        known.setdefault(address, set()).add(place)
    outcomes, absent = [], []
    # Folders first: a stick should not wait for a server that does not answer.
    for address in sorted(known, key=lambda address: "://" in address):
        try:
            layout = RemoteLayout(open_place(address))
            identity = layout.identity()
            if identity in known[address]:
                own_disk.refuse_if_stick_is_out(project, address, empty=False)
                outcomes.append(_sync_with(project, layout, identity, racks, thorough, gentle, report))
            elif identity:  # a different remote, which nobody has chosen to give these records to
                absent.append(f"{address} is another stick than before. Name it as a place to sync with it.")
            else:
                absent.append(f"{address} is not there. Plug in the stick, or name a place.")
        except StickOut as out:
            absent.append(f"{out.why} Plug in the stick, or name a place.")
        except Damaged:
            raise
        except FieldkitError as error:
            absent.append(str(error))
    return outcomes, absent


def _sync_with(
    project: Project,
    layout: RemoteLayout,
    identity: str,
    racks: Sequence[str],
    thorough: bool,
    gentle: bool,
    report: Reporter,
    loose_racks: Sequence[str] = (),
) -> SyncOutcome:
    address, lock = layout.place.address, FileLock(project.folder / f"sync-{identity[:8]}.lock")
    try:
        lock.acquire(_LOCK_SECONDS)
    except Timeout:
        raise NotSaved(f"This laptop is already syncing with {address}. Let that finish.") from None
    except OSError as error:
        raise NotSaved(f"Cannot write to {project.folder}: {error.strerror}. Make it writable.") from error
    try:
        run = SyncRun(project, layout, identity, report)
        pull = packs.Pull(run, thorough=thorough, gentle=gentle, all_files=takes_everything(project))
        outcome = run.outcome
        try:
            outcome.own_disk = own_disk.note(project, address, identity)
            if not any(route[:2] == (address, identity) for route in run.places.routes()):
                run.places.remember(address, identity, "")
            with larger_cache(project.store.database, _CACHE_KB):
                pull.run()
                _exchange(run, racks, loose_racks, thorough)
            with run.transaction():
                run.places.remember(address, identity, project.clock.now().isoformat())
        except Damaged:
            raise
        except FieldkitError as error:
            outcome.error = str(error)
        outcome.refused, outcome.waiting = list(pull.refusals()), len(project.store.records.waiting())
        return outcome
    finally:
        lock.release()


def _exchange(run: SyncRun, racks: Sequence[str], loose_racks: Sequence[str], thorough: bool) -> None:
    bundles, unwritten = Bundles(run), None
    try:
        packs.push(run)
    except NotSaved as error:  # a full or locked stick can still be read
        unwritten = error
    bundles.survey(thorough=thorough)
    try:
        if not unwritten:
            attachments.send(run, bundles, thorough=thorough)
    except NotSaved as error:
        unwritten = error
    everything = takes_everything(run.project)
    attachments.fetch(run, bundles, everything=everything, racks=[*racks, *loose_racks], thorough=thorough)
    if unwritten:
        raise unwritten
    if bundles.lost_any:  # fetching showed damage that this laptop can repair
        attachments.send(run, bundles, thorough=False)
    loose.give(run, loose_racks)
    packs.tell(run)
    compaction.compact(run, bundles)


def fetch_files(project: Project, rack: str) -> int:
    """Fetch a rack's attachments from the remembered remotes. Returns how many are still missing."""
    if project.missing_files(rack):
        sync_remembered(project, racks=[rack], gentle=True)
    return len(project.missing_files(rack))


def takes_everything(project: Project) -> bool:
    """Whether this laptop fetches all attachments, or only those of racks that it has worked on."""
    return not project.store.preferences.get(_OWN_RACKS)


def take_everything(project: Project, everything: bool) -> None:
    places = project.store.places
    with project.store.database.writing():
        if everything != takes_everything(project):
            project.store.preferences.set(_OWN_RACKS, not everything)
            for held in places.all():
                held.asked = 0
                places.save(held)


def remembered(project: Project) -> list[Remembered]:
    """The remembered remotes, most recently used first."""
    places, last, found = project.store.places, project.store.records.last_seq(), dict[str, Remembered]()
    for address, place, synced in places.routes():
        lacks = len(places.holdings(place).records.gaps(last))
        try:
            when = datetime.fromisoformat(synced)
        except (ValueError, TypeError):  # empty or damaged, until a sync runs to its end
            when = None
        found.setdefault(address, Remembered(address, when, lacks, place in own_disk.places(project)))
    return list(found.values())


def forget(project: Project, address: str) -> None:
    known = {place.address for place in remembered(project)}
    if address not in known:
        with suppress(FieldkitError):
            address = open_place(address).address
    if address not in known:
        raise BadInput(f"{address} is not a remembered place. `fieldkit sync --list` lists them.")
    project.store.places.forget(address)


def only_here(project: Project) -> OnlyHere:
    """Count what has not been synced to any remote."""
    return _held_by_none(project, set())


def only_on_laptop(project: Project) -> OnlyHere:
    """Count what would be lost with this laptop, including what is synced only to its own disk."""
    return _held_by_none(project, own_disk.places(project))


def _held_by_none(project: Project, ignored: set[str]) -> OnlyHere:
    """Count what no remote holds, leaving out `ignored`. The cost does not grow with the project."""
    records = files = IntervalSet()
    for held in project.store.places.all():
        if held.id not in ignored:
            records, files = records | held.records, files | held.files
    alone = records.gaps(project.store.records.last_seq())
    since = project.store.records.after(alone.parts[0][0] - 1, 1)[0][1].when if alone else None
    return OnlyHere(len(alone), len(files.gaps(project.store.attachments.last_seq())), since)
