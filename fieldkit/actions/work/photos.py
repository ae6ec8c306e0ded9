"""Finds the photos that an attempt can count on, at a step that requires one."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.project import Project
from fieldkit.common.errors import BadInput
from fieldkit.rules.engine.photos import noted
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.model.photo import Photo
from fieldkit.rules.model.step import Step


def photos_among(files: Iterable[Attachment]) -> list[Photo]:
    """Describe the files that are pictures. Their content decides, and not their names."""
    from fieldkit.readers.photos import read_photo

    found = []
    for file in files:
        with suppress(BadInput):
            found.append(read_photo(file.name, file.content))
    return found


def serving(
    project: Project, progress: RackProgress, step: Step, item: str | None, given: Sequence[Photo] = ()
) -> tuple[list[Photo], str]:
    """The photos that can serve, of those given and those attached beforehand, and why others cannot."""
    check = progress.staleness(step.id).photo_check(item)
    offered = {photo.sha256: photo for photo in (*given, *reversed(noted(progress.history, step, item)))}
    faults = {
        photo: check.against(photo, project.elsewhere(progress.rack, photo.tags))
        for photo in offered.values()
    }
    return [photo for photo, why in faults.items() if not why], next(filter(None, faults.values()), "")


def required(
    project: Project, progress: RackProgress, step: Step, item: str | None, files: Sequence[Attachment] = ()
) -> tuple[list[Photo], list[str]]:
    """The photos for a pass to name, or else the reason that there can be no pass."""
    if not step.needs_photo:
        return [], []
    given = photos_among(files)
    photos, why = serving(project, progress, step, item, given)
    if photos:
        return photos, []
    if files and not given and not (step.rules and step.rules.measured):
        why = f"{files[0].name} is not a whole picture."
    of = f" of {progress.plan.item_name(item)}" if item else ""
    how = f"`fieldkit photos FILE --rack RACK --step {step.id}{' --item ITEM' if item else ''} --by NAME`"
    wanted = f"It needs a {'new ' if why else ''}photo{of}. Attach one: press a in the app, or {how}."
    return [], [f"{why} {wanted}".strip()]
