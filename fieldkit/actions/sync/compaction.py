"""Merges a folder's small packs and bundles, so that frequent syncs leave few files on a stick.

A file is deleted only by a laptop that holds all of its contents, and has just flushed them in files with
higher numbers. So laptops that merge at once, or stop midway, can leave copies but never a gap.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest

from fieldkit.actions.sync.bundles import Bundles
from fieldkit.actions.sync.packs import numbered
from fieldkit.actions.sync.run import FROM_OLD_LAPTOP, MAX_HINTS, WHOLE, SyncRun
from fieldkit.common.errors import NotSaved
from fieldkit.store.intervals import IntervalSet
from fieldkit.store.sync_state import KnownPack
from fieldkit.sync import bundle, pack
from fieldkit.sync.folder import Folder
from fieldkit.sync.layout import folder_name, number_of, top_number
from fieldkit.sync.pack import BadPack
from fieldkit.sync.remote import PER_FOLDER

SPARE_FILES = 5  # of each sort, before any are merged
_FEWEST_BUNDLES = 4
_MOST_RECORDS = 6 * pack.BATCH_RECORDS
_UNDELETABLE = "cannot be deleted"  # or each sync would write another copy


def compact(run: SyncRun, bundles: Bundles) -> None:
    """A bucket is left alone: it has no use for fewer files, and its keys need no right to delete."""
    if isinstance(folder := run.layout.place, Folder):
        with suppress(NotSaved, BadPack):  # all is synced already, so a full stick is no fault here
            if run.outcome.files_sent:
                _merge_bundles(run, bundles, folder)
            if run.packs_written:
                _merge_packs(run, folder)


def _merge_bundles(run: SyncRun, bundles: Bundles, folder: Folder) -> None:
    sizes = {name: entry.size for name, entry in bundles.listed.items()}
    small = [
        one
        for one in sorted(bundles.known(WHOLE), key=lambda one: sizes[one.name])
        if sizes[one.name] < bundle.BATCH_BYTES / 2
        and len(one.records or ()) < bundle.MAX_MEMBERS / 2
        and not one.message
    ]
    if len(small) <= SPARE_FILES:
        return
    # A much larger one waits until the others have grown, so that no byte is copied many times.
    merged, total = list[KnownPack](), 0
    for one in small:
        if len(merged) >= _FEWEST_BUNDLES and (sizes[one.name] > 2 * total or total > bundle.BATCH_BYTES):
            break
        merged.append(one)
        total += sizes[one.name]
    run.report(0, 0, "Merging small files")
    written = IntervalSet()
    for some in bundles.write(run.project.store.attachments.listed(_held_in(merged))):
        written |= some
    bundles.drop(_delete(run, folder, bundles.key, [one for one in merged if not _held_in([one]) - written]))


def _merge_packs(run: SyncRun, folder: Folder) -> None:
    known = run.places.packs(run.id, folder_name(max(run.held.top // PER_FOLDER - 1, 0)))
    top = top_number(one.name for one in known)
    recent = [one for one in known if (number_of(one.name) or 0) > max(top - PER_FOLDER, 0)]
    if any(one.message == FROM_OLD_LAPTOP for one in recent):
        return  # release 0.1 would take the missing packs for damage, and check all its attachments
    # Only the last ones, so that a first sync still meets parents before their children.
    merged: list[KnownPack] = []
    for one in reversed(recent):
        if one.state == WHOLE and not one.message:
            if len(_held_in([one, *merged])) > _MOST_RECORDS:
                break
            merged.insert(0, one)
    while merged and len(merged[0].records or ()) >= pack.BATCH_RECORDS:
        del merged[0]
    if len(merged) <= SPARE_FILES:
        return
    batches = list(pack.batches(numbered(run.project, _held_in(merged))))
    if len(merged) - len(batches) < SPARE_FILES:
        return
    hints = _hints(run, merged)
    if any(len(digests) > MAX_HINTS for digests in hints.values()):
        return
    run.report(0, 0, "Merging small files")
    sent = run.outcome.sent
    try:
        for batch, listed in zip_longest(batches, [hints]):
            run.write(batch or (), **listed or {})
    finally:
        run.outcome.sent = sent  # none of them was new
    run.places.drop(run.id, (one.name for one in _delete(run, folder, run.id, merged)))


def _hints(run: SyncRun, merged: Iterable[KnownPack]) -> dict[str, list[str]]:
    """What the packs' headers say, less the reports of damage that have been dealt with."""
    headers = [run.layout.header(one.name) for one in merged]
    files = {digest for header in headers for digest in header.files}
    replaces = {digest for header in headers for digest in header.replaces}
    damaged = {digest for header in headers for digest in header.damaged} - replaces
    damaged -= {
        key for key, seq in run.project.store.attachments.numbers(damaged).items() if seq in run.held.files
    }
    return {"files": sorted(files - damaged), "damaged": sorted(damaged), "replaces": sorted(replaces)}


def _delete(run: SyncRun, folder: Folder, key: str, merged: list[KnownPack]) -> list[KnownPack]:
    """Returns those that are gone."""
    kept = folder.remove([one.name for one in merged])
    for one in merged:
        if one.name in kept:
            run.places.note(key, replace(one, message=_UNDELETABLE))
    return [one for one in merged if one.name not in kept]


def _held_in(known: Iterable[KnownPack]) -> IntervalSet:
    return IntervalSet.joined(part for one in known if one.records for part in one.records.parts)
