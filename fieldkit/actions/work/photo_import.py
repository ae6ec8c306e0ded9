"""Sorts a phone's photos to racks and cables by the labels in them, and attaches them as notes."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.project import Project
from fieldkit.actions.work.attempts import MAX_REASON
from fieldkit.common.errors import BadInput
from fieldkit.common.reporter import Reporter, silent
from fieldkit.common.text import some
from fieldkit.common.user_input import line
from fieldkit.readers.photos import files_under, read_photo, thumbnail
from fieldkit.rules.engine.history import UNPLACED
from fieldkit.rules.model.photo import Photo
from fieldkit.rules.records.ids import RACK, natural
from fieldkit.rules.records.kinds import NoteData, RecordKind

if TYPE_CHECKING:
    from PIL.Image import Image

_THREADS = 4  # each holds one decoded picture


@dataclass(frozen=True)
class Target:
    """Where a photo goes."""

    rack: str
    items: tuple[str, ...] = ()  # cables, or a node
    step: str | None = None


@dataclass(eq=False)
class PhotoFile:
    """One file, and where it would go. With no targets it is left out, and `why` says why."""

    path: Path
    photo: Photo | None = None
    why: str = ""
    size: int = 0
    targets: tuple[Target, ...] = ()  # two for a cable between two racks
    candidates: tuple[str, ...] = ()  # the racks that its labels point to
    unsorted: bool = False  # a person must say where it goes
    damaged: bool = False
    copy: bool = False  # of another that was found
    thumbnail: "Image | None" = None


def read(paths: Sequence[Path], report: Reporter = silent, *, thumbnails: int = 0) -> list[PhotoFile]:
    """Read every photo under these paths. Only descriptions are kept, so a folder can be of any size."""
    files, found = files_under(paths), list[PhotoFile]()
    pool = ThreadPoolExecutor(min(_THREADS, os.cpu_count() or 1))
    try:
        for one in pool.map(partial(_read, thumbnails), files):
            found.append(one)
            report(len(found), len(files), "Reading photos")
    finally:
        pool.shutdown(cancel_futures=True)
    return found


def _read(pixels: int, listed: tuple[Path, str]) -> PhotoFile:
    path, why = listed
    if why:
        return PhotoFile(path, why=why)
    try:
        content = Attachment.read(path).content
        photo = read_photo(_name(path), content)
    except BadInput as error:
        return PhotoFile(path, why=str(error).replace(str(path), path.name), damaged=True)
    return PhotoFile(path, photo, size=len(content), thumbnail=thumbnail(content, pixels) if pixels else None)


def require_photos(found: Sequence[PhotoFile], named: Sequence[Path]) -> None:
    """Refuse a named file that is no photo, and a folder with none. The rest of a folder is only listed."""
    for one in found:
        if one.path in named and not one.photo:
            other = f"{one.path} is {one.why.lower()}, not a photo. Attach it as a note's file."
            raise BadInput(one.why if one.damaged else other)
    if not any(one.photo for one in found):
        damaged = next((f" {one.why}" for one in found if one.damaged), " Check that it is the right folder.")
        raise BadInput(f"There is no whole photo in {named[0]}.{damaged}")


def _name(path: Path) -> str:
    return os.fsencode(path.name).decode(errors="replace")


def sort(
    project: Project,
    found: Iterable[PhotoFile],
    step: str | None = None,
    earlier: Iterable[PhotoFile] = (),
    named: Sequence[Path] = (),
) -> None:
    """Give each photo the targets that its labels name. `step` applies on every rack that has it."""
    kept = {mark: one for one in earlier if one.photo for mark in one.photo.identities}
    for one in sorted(
        found, key=lambda one: (not (one.photo and one.photo.labels), -one.size)
    ):  # the best copy
        if one.photo is None:
            continue
        if twin := next((kept[mark] for mark in one.photo.identities if mark in kept), None):
            one.why, one.copy = f"Same photo as {twin.path.name}", True
            continue
        kept |= dict.fromkeys(one.photo.identities, one)
        _by_labels(project, one, step, one.path in named)


def _by_labels(project: Project, one: PhotoFile, step: str | None, picked: bool) -> None:
    assert one.photo
    labels = one.photo.labels
    owners = [racks for label in labels if (racks := set(project.racks_with(label)) - {UNPLACED})]
    one.candidates = tuple(sorted(set().union(*owners)))
    if owners and (shared := set.intersection(*owners)):
        send(project, one, [Target(rack, step=step) for rack in sorted(shared)], picked=picked)
        return
    if owners:
        one.why = f"Labels of {_names(project, one.candidates)}"
    elif labels:
        one.why = f"A {'rack' if labels[-1].startswith(RACK) else 'cable'} that this laptop cannot place"
    else:
        one.why = "No label found" if one.photo.marks else "HEIC: label not read"
    holders = _holders(project, one.photo)
    one.unsorted = not holders
    if holders:
        one.why = f"Attached already to {_names(project, holders)}"


def send(project: Project, one: PhotoFile, targets: Iterable[Target], *, picked: bool = True) -> None:
    """Send a photo to these targets, with the cables that it shows, unless it is there already.

    One that was not `picked`, but only found in a folder, stays with any step that it was attached to before.
    """
    assert one.photo
    completed = []
    for target in targets:
        progress = project.progress(target.rack)
        shown = tuple(label for label in one.photo.labels if label in progress.plan.cables)
        step = target.step if target.step in progress.steps else None
        completed.append(Target(target.rack, target.items or shown, step))
    one.targets = tuple(target for target in completed if not _is_there(project, one.photo, target, picked))
    one.unsorted = False
    one.why = "" if one.targets else f"Attached already to {_names(project, (t.rack for t in completed))}"


def send_the_rest(
    project: Project, found: Iterable[PhotoFile], target: Target, named: Sequence[Path]
) -> None:
    """Send to one rack the photos that no label places, and those that its own labels do.

    A photo in a folder stays out if it went to some rack before, so one folder can serve rack after rack.
    """
    for one in found:
        if not one.photo or one.copy:
            continue
        if one.candidates and target.rack not in one.candidates:
            continue
        if one.candidates:
            shown = [label for label in one.photo.labels if label in project.plan(target.rack).cables]
            other_cable = shown and not set(target.items) <= set(shown)
            send(
                project, one, [replace(target, items=()) if other_cable else target], picked=one.path in named
            )
        elif not one.photo.labels and (one.unsorted or one.path in named):
            send(project, one, [target])


def _holders(project: Project, photo: Photo) -> list[str]:
    return sorted({rack for racks in project.store.index.mentions(photo.tags).values() for rack in racks})


def _is_there(project: Project, photo: Photo, target: Target, picked: bool) -> bool:
    history = project.history(target.rack)
    for record in (record for mark in photo.identities for record in history.by_photo.get(mark, ())):
        if record.data.get("step") not in (None, target.step) and not picked:
            return True
        items = record.data.get("items") or [record.data.get("item")]
        at_step = target.step is None or record.data.get("step") == target.step
        if at_step and (len(target.items) != 1 or target.items[0] in items):
            return True
    return False


def _names(project: Project, racks: Iterable[str]) -> str:
    return some(sorted((project.plan(rack).name for rack in racks), key=natural), 3)


def described(project: Project, target: Target) -> str:
    """A target in words."""
    plan = project.plan(target.rack)
    items = some([plan.item_name(item) for item in target.items], 2) if target.items else ""
    return " · ".join(filter(None, (plan.name, items, target.step)))


def attach(project: Project, found: Iterable[PhotoFile], caption: str = "", report: Reporter = silent) -> int:
    """Attach the photos that have targets, and return how many.

    Each has its own transaction, so a hold's samples never wait long, and a second try does only the rest.
    """
    caption = line(caption, "The caption", MAX_REASON) if caption.strip() else ""
    due = [one for one in found if one.targets]
    for done, one in enumerate(due):
        assert one.photo
        report(done, len(due), "Attaching photos")
        file = Attachment(one.photo.name, Attachment.read(one.path).content)
        if file.sha256 != one.photo.sha256:
            raise BadInput(f"{one.path} has changed since it was read. Attach the folder again.")
        with project.writing():
            for target in one.targets:
                run = project.history(target.rack).run.number or 1
                data = NoteData(text=caption or file.name, step=target.step, run=run)
                data["photos"], data["items"] = [one.photo.to_data()], list(target.items)
                project.append(target.rack, RecordKind.NOTE, data, files=[file])
        one.why, one.targets = f"Attached to {_names(project, (t.rack for t in one.targets))}", ()
    return len(due)
