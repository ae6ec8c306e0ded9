from pathlib import Path

from fieldkit.actions.project.project import Project
from fieldkit.actions.work import photo_import
from fieldkit.actions.work.photo_import import PhotoFile, Target
from fieldkit.cli import access, console
from fieldkit.common.errors import BadInput
from fieldkit.common.text import counted


def command(
    *paths: Path,
    by: str | None = None,
    rack: str | None = None,
    step: str | None = None,
    item: str | None = None,
    caption: str = "",
    dry_run: bool = False,
) -> int:
    """Attach photos, or a phone's whole folder, to the racks and cables whose labels they show.

    Parameters
    ----------
    paths
        Photos, or folders to search.
    by
        The person who attaches them. Else, whoever is at this laptop.
    rack
        The rack for photos with no label, or with its label beside another rack's.
    step
        The step that they are of. A step that requires a photo then counts them.
    item
        The cable or node that they are of. It goes with --rack.
    caption
        What they show.
    dry_run
        Show where each file would go, and attach nothing.
    """
    if not paths:
        raise BadInput("Name the photos, or the folder that holds them.")
    if item and not rack:
        raise BadInput("--item names a cable or node of one rack. Give --rack too.")
    with access.opened(by) as project:
        target = _target(project, rack, step, item) if rack else None
        step = _known_step(project, step) if step and not target else None
        with console.counting("Photos") as report:
            found = photo_import.read(paths, report)
            photo_import.require_photos(found, paths)
            photo_import.sort(project, found, step, named=paths)
            if target:
                photo_import.send_the_rest(project, found, target, paths)
            files = [_json(project, one) for one in found]
            rows = [(_short(one.path, paths), _outcome(project, one)) for one in found]
            count = sum(bool(one.targets) for one in found)
            if not dry_run:
                photo_import.attach(project, found, caption, report)
        unsorted, damaged = sum(one.unsorted for one in found), sum(one.damaged for one in found)
        console.emit(
            {"files": files, "attached": count, "unsorted": unsorted, "damaged": damaged, "dry_run": dry_run},
            *console.table([("FILE", "GOES TO"), *rows]),
            f"{'Would attach' if dry_run else 'Attached'} {counted(count, 'photo')}, "
            f"and {'leave' if dry_run else 'left'} out {len(found) - count}.",
            *(
                [f"{counted(unsorted, 'photo')} could not be sorted. Give the rack with --rack."]
                if unsorted
                else ()
            ),
            *(["This was a dry run: nothing was recorded."] if dry_run else ()),
        )
        return 3 if unsorted or damaged else 0


def _target(project: Project, rack: str, step: str | None, item: str | None) -> Target:
    progress = project.progress(project.rack(rack))
    items = progress.plan.items_called(item) if item else []
    if item and len(items) != 1:
        raise BadInput(f"{item} is not one cable or node of {progress.name}. Check the label, or use its ID.")
    return Target(progress.rack, tuple(items), progress[step].id if step else None)


def _known_step(project: Project, typed: str) -> str:
    step = typed.strip().lower()
    if not any(step in procedure.steps for procedure in project.state.procedures.values()):
        raise BadInput(f"No procedure has a step {typed!r}. `fieldkit status RACK` lists a rack's steps.")
    return step


def _short(path: Path, paths: tuple[Path, ...]) -> str:
    return str(next((path.relative_to(top) for top in paths if top in path.parents), path))


def _outcome(project: Project, one: PhotoFile) -> str:
    return "; ".join(photo_import.described(project, to) for to in one.targets) or f"Left out. {one.why}"


def _json(project: Project, one: PhotoFile) -> dict[str, object]:
    plans = [(project.plan(target.rack), target) for target in one.targets]
    return {
        "file": one.path,
        "racks": [plan.name for plan, _ in plans],
        "items": list(dict.fromkeys(plan.item_name(item) for plan, to in plans for item in to.items)),
        "step": next((target.step for target in one.targets), None),
        "taken": (one.photo and one.photo.taken) or None,
        "left_out": one.why or None,
    }
