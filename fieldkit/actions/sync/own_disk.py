"""Places on this laptop's own disk: no safe copy, and where a sync lands when the stick is out."""

from pathlib import Path

from fieldkit import disks
from fieldkit.actions.project.project import Project
from fieldkit.sync.remote import StickOut, is_bucket

_PLACES = "sync.own-disk"  # the IDs of places that were last met on this laptop's disk
_MOUNTS = "sync.mounts"  # by address: the mount point that it was last under


def is_own(project: Project, address: str) -> bool:
    return not is_bucket(address) and disks.is_own(Path(address), project.folder)


def places(project: Project) -> set[str]:
    return set(project.store.preferences.get(_PLACES, ()))


def refuse_if_stick_is_out(project: Project, address: str, *, empty: bool) -> None:
    known = any(route[0] == address for route in project.store.places.routes())
    if not (known and is_own(project, address)):
        return
    # An older release noted no mount point, so all that shows is that the place has gone.
    before = project.store.preferences.get(_MOUNTS, {}).get(address)
    if empty if before is None else before != disks.mount_point(Path(address)):
        raise StickOut(f"What was synced to {address} is not there. That path is on this laptop's own disk.")


def note(project: Project, address: str, place: str) -> bool:
    """Remember which disk a place is on. Gives whether it is this laptop's own."""
    if is_bucket(address):
        return False
    own, mount, preferences = (
        is_own(project, address),
        disks.mount_point(Path(address)),
        project.store.preferences,
    )
    if own != (place in places(project)) or mount != preferences.get(_MOUNTS, {}).get(address):
        with project.store.database.writing():
            preferences.set(_PLACES, sorted(places(project) | {place} if own else places(project) - {place}))
            preferences.set(_MOUNTS, preferences.get(_MOUNTS, {}) | {address: mount})
    return own
