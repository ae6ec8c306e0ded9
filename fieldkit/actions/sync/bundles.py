"""One sync's view of a remote's bundles: which of this laptop's attachments each holds, and their traffic.

A bundle is noted as a `KnownPack`, whose `records` are the numbers of the attachments that are both on this
laptop and, for all that it knows, intact in the bundle. An attachment that no bundle covers is sent again.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple

from fieldkit.actions.sync.overlap import ahead
from fieldkit.actions.sync.run import WHOLE, SyncRun
from fieldkit.common.text import counted
from fieldkit.files import MB
from fieldkit.store.attachments import Stored
from fieldkit.store.intervals import IntervalSet
from fieldkit.store.sync_state import KnownPack, PendingTask
from fieldkit.sync import bundle
from fieldkit.sync.bundle import BadBundle, Member
from fieldkit.sync.bundle_layout import BundleLayout, number_of
from fieldkit.sync.remote import PER_FOLDER, BlobInfo, Vanished, is_bucket

# Besides WHOLE: it has attachments that this laptop lacks; some of it cannot be read.
PARTLY, DAMAGED = "partly", "damaged"
_OTHERS_HEAL = "A laptop that has what is lost from it writes that again when it syncs here."
_INDEX_THREADS, _BUCKET_THREADS = 8, 2  # each read holds a commit's worth of memory


@dataclass
class _Opened:
    """A bundle whose index has been read."""

    entry: BlobInfo
    members: list[Member]
    fault: str = ""
    files: IntervalSet = IntervalSet()  # noqa: RUF009 - it is immutable


class _Loaded(NamedTuple):
    seq: int
    sha256: str
    size: int
    content: bytes


class Bundles:
    def __init__(self, run: SyncRun) -> None:
        self._run, self._places, self._attachments = run, run.places, run.project.store.attachments
        self._layout = BundleLayout(run.layout.place, run.project.id)
        self.key = f"{run.id}/bundles"
        self.listed: dict[str, BlobInfo] = {}
        self._listed_all = self._vanished = False
        self._wanted = 0
        self._far = is_bucket(run.layout.place.address)
        self.lost_any = False

    def known(self, *states: str) -> list[KnownPack]:
        """The listed bundles that are in these states, oldest first."""
        return [one for one in self._places.packs_in_state(self.key, states) if one.name in self.listed]

    def unseen(self) -> list[BlobInfo]:
        """The bundles that no survey has noted yet, oldest first."""
        noted = {one.name for one in self._places.packs(self.key)}
        return [entry for entry in self._layout.bundles() if entry.name not in noted]

    def covered(self) -> IntervalSet:
        """The attachments that some bundle holds."""
        return _union(self._places.packs(self.key))

    def survey(self, *, whole: bool = False, thorough: bool = False) -> None:
        """List the bundles, and read the indexes of new ones. One that has changed is checked."""
        # A folder's small bundles get merged, so it has few. A bucket's only ever grow in number.
        recent = self._far and not (whole or thorough)
        first = max(number_of(self._places.last_name(self.key)) // PER_FOLDER - 1, 0) if recent else 0
        listed = {entry.name: entry for entry in self._layout.bundles(first)}
        known = {one.name: one for one in self._places.packs(self.key, self._layout.folder_name(first))}
        gone = [one for name, one in known.items() if name not in listed]
        if gone and first:
            self.survey(whole=True)
            return
        self.listed, self._listed_all, self._vanished = listed, not first, False
        due = [
            e for name, e in listed.items() if thorough or name not in known or known[name].stamp != e.stamp
        ]
        for done, opened in enumerate(self._opened(due)):
            self._run.report(done, len(due), "Checking bundles")
            self._review(opened, check=thorough or opened.entry.name in known)
        if gone and (lost := self.drop(gone)):
            self._run.outcome.notes.append(
                f"Attachments gone from the place: {len(lost):,}. They are written again."
            )

    def drop(self, gone: Sequence[KnownPack]) -> IntervalSet:
        """Forget bundles that are no longer there. Returns the attachments that no other holds."""
        with self._run.transaction():
            self._places.drop(self.key, (one.name for one in gone))
            return self.doubt(_union(gone))

    def doubt(self, files: IntervalSet) -> IntervalSet:
        """Count these attachments as on the remote only if a bundle holds them. Returns the others."""
        with self._run.transaction():
            lost = files - self.covered()
            self._run.held.files -= lost
        return lost

    def recount(self) -> None:
        """Look in the bundles for attachments that reached this laptop by another way."""
        if not self._listed_all:
            self.survey(whole=True)
        for opened in self._opened(self.listed[one.name] for one in self.known(PARTLY)):
            self._review(opened, check=False)

    def check(self, files: IntervalSet) -> None:
        """Read these attachments back, since another laptop could not."""
        if not self._listed_all:
            self.survey(whole=True)
        holders = [one for one in self.known(WHOLE, PARTLY, DAMAGED) if one.records and one.records & files]
        for done, opened in enumerate(self._opened(self.listed[one.name] for one in holders)):
            self._run.report(done, len(holders), "Checking bundles")
            numbers = self._attachments.numbers(member.sha256 for member in opened.members)
            doubted = [member for member in opened.members if numbers.get(member.sha256, 0) in files]
            if opened.fault or len(self._intact(opened.entry, doubted)) < len(doubted):
                self._review(opened, check=True)
        self.doubt(files)

    def write(self, files: Iterable[Stored]) -> Iterator[IntervalSet]:
        """Write attachments in bundles. Yields the numbers of those in each, once it is flushed."""

        def add(batch: list[_Loaded]) -> tuple[BlobInfo, IntervalSet]:
            entry = self._layout.add({file.sha256: file.content for file in batch})
            return entry, IntervalSet.of(file.seq for file in batch)

        def loaded() -> Iterator[list[_Loaded]]:
            # Hashed here, so that the thread which writes never waits.
            for batch in bundle.batches(self._sound(files)):
                self._run.layout.warn_old_laptops()
                yield batch
                del batch  # before the next is read

        for entry, written in ahead(add, loaded(), 1):
            self.listed[entry.name] = entry
            # Note a bundle only after it is flushed. After a crash, the next survey finds an unnoted one.
            with self._run.transaction():
                self._places.note(self.key, KnownPack(entry.name, entry.stamp, WHOLE, records=written))
                self._run.held.files |= written
            yield written

    def _sound(self, files: Iterable[Stored]) -> Iterator[_Loaded]:
        for some in bundle.batches(files, MB):  # few enough to be hashed from the processor's cache
            contents = self._attachments.unchecked(file.seq for file in some)
            for file in some:
                if sha256(content := contents.get(file.seq, b"")).hexdigest() == file.sha256:
                    yield _Loaded(*file, content)
                else:
                    self._run.outcome.notes.append(damaged_here(file.sha256))

    def fetch(self) -> None:
        """Take the attachments that are queued for fetching, and no others."""
        run, tried, threads = self._run, set[str](), _BUCKET_THREADS if self._far else 1
        total = self._wanted = self._still_queued()
        for _ in range(3):
            # Newest first: it most likely has what is wanted, and a repair comes after the damage.
            due = [self.listed[one.name] for one in self.known(PARTLY, DAMAGED) if one.name not in tried][
                ::-1
            ]
            tried.update(entry.name for entry in due)
            for opened, members, found in ahead(self._read, self._wanted_in(due), threads):
                if found is not None:
                    self._store(opened, members, found)
                del found  # before the next is read
                run.report(total - self._wanted, total, "Reading attachments")
            if not self._still_queued() or (self._listed_all and not self._vanished):
                return
            self.survey(whole=True)
            self._wanted = self._still_queued()

    def _still_queued(self) -> int:
        """Tasks are ended together. They are in order of hash, so each commit would rewrite many pages."""
        self._places.end_fetched(PendingTask.FETCH)
        return self._places.count(self._run.id, PendingTask.FETCH)

    def _wanted_in(self, entries: Sequence[BlobInfo]) -> Iterator[tuple[_Opened, list[Member]]]:
        for opened in self._opened(entry for entry in entries if self._wanted):
            known = self._places.pack(self.key, opened.entry.name)
            assert known
            digests = [member.sha256 for member in opened.members]
            here = self._attachments.numbers(digests)
            if known.state == DAMAGED or opened.fault:
                opened.fault = opened.fault or known.message
                opened.files = known.records or IntervalSet()
            else:
                opened.files = IntervalSet.of(here.values())
            wanted = self._places.pending(self._run.id, PendingTask.FETCH, set(digests) - here.keys())
            members = [member for member in opened.members if member.sha256 in wanted]
            if not opened.members or (not members and opened.files != known.records):
                self._review(opened, check=False)
            for some in bundle.batches(members, bundle.COMMIT_BYTES):
                yield opened, some

    def _read(
        self, asked: tuple[_Opened, list[Member]]
    ) -> tuple[_Opened, list[Member], dict[str, memoryview] | None]:
        try:
            return *asked, self._layout.read(asked[0].entry, asked[1])
        except Vanished:
            self._vanished = True
            return *asked, None

    def _store(self, opened: _Opened, members: list[Member], found: dict[str, memoryview]) -> None:
        if any(member.sha256 not in found for member in members):
            opened.fault = opened.fault or "is damaged."
        with self._attachments.adding(found), self._run.transaction():
            self._wanted -= len(self._run.store_fetched(found))
            opened.files |= IntervalSet.of(self._attachments.numbers(found).values())
            self._note(opened)

    def _opened(self, entries: Iterable[BlobInfo]) -> Iterator[_Opened]:
        def index(entry: BlobInfo) -> _Opened | None:
            try:
                members = self._layout.index(entry)
            except Vanished:  # another laptop has merged it into a later one
                self._vanished = True
                return None
            except BadBundle as bad:
                return _Opened(entry, [], str(bad))
            there = [member for member in members if member.end <= entry.size]
            return _Opened(entry, there, "" if len(there) == len(members) else "is cut off.")

        return filter(None, ahead(index, entries, _INDEX_THREADS))

    def _intact(self, entry: BlobInfo, members: list[Member]) -> set[str]:
        try:
            return {key for some in bundle.batches(members) for key in self._layout.read(entry, some)}
        except Vanished:
            return set()

    def _review(self, opened: _Opened, *, check: bool) -> None:
        """Note which of this laptop's attachments a bundle lists. `check` reads them too."""
        run, digests = self._run, [member.sha256 for member in opened.members]
        numbers = self._attachments.numbers(digests)
        if check:
            intact = self._intact(opened.entry, [one for one in opened.members if one.sha256 in numbers])
            if len(intact) < len(numbers):
                opened.fault = opened.fault or "is damaged."
            numbers = {key: numbers[key] for key in intact}
        opened.files = IntervalSet.of(numbers.values())
        with run.transaction():
            arrived = self._places.end_tasks(run.id, PendingTask.ABSENT, digests)
            self._places.add_tasks(run.id, PendingTask.FETCH, arrived)
            self._note(opened)

    def _note(self, opened: _Opened) -> None:
        run, entry = self._run, opened.entry
        before = self._places.pack(self.key, entry.name)
        state = DAMAGED if opened.fault else WHOLE if len(opened.files) == len(opened.members) else PARTLY
        self._places.note(self.key, KnownPack(entry.name, entry.stamp, state, opened.fault, opened.files))
        run.held.files |= opened.files
        lost = before.records - opened.files if before and before.records else None
        lost = lost and self.doubt(lost)
        self.lost_any |= bool(lost)
        if opened.fault and (lost or not (before and before.state == DAMAGED)):
            cure = f"This laptop writes {counted(len(lost), 'attachment')} again." if lost else _OTHERS_HEAL
            run.outcome.notes.append(f"{entry.name} {opened.fault} {cure}")

    def found_all(self) -> None:
        """Call if the place lacked nothing that was wanted. Then old damage takes one line of the report."""
        notes = self._run.outcome.notes
        if harmless := [note for note in notes if note.endswith(_OTHERS_HEAL)]:
            notes[:] = [note for note in notes if note not in harmless]
            notes.append(f"Damaged bundles: {len(harmless):,}. This laptop lacks nothing because of them.")


def damaged_here(digest: str) -> str:
    return f"Attachment {digest[:12]} is damaged on this laptop. Run `fieldkit verify`."


def _union(known: Iterable[KnownPack]) -> IntervalSet:
    return IntervalSet.joined(part for one in known if one.records for part in one.records.parts)
