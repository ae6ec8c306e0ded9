"""Detects remotes on this laptop's own disk: no real backup, and often just an empty mount point."""

from pathlib import Path

from fieldkit import disks
from fieldkit.actions.project.project import Project
from fieldkit.sync.remote import StickOut, is_bucket

_PLACES = "sync.own-disk"  # the IDs of remotes that were last seen on this laptop's disk
_MOUNTS = "sync.mounts"  # by address: the mount point that it was last under


def is_own(project: Project, address: str) -> bool:
    return not is_bucket(address) and disks.is_own(Path(address), project.folder)


def places(project: Project) -> set[str]:
    return set(project.store.preferences.get(_PLACES, ()))


def refuse_if_stick_is_out(project: Project, address: str, *, empty: bool) -> None:
    known = any(route[0] == address for route in project.store.places.routes())
    if not (known and is_own(project, address)):
        return
    # Release 0.1 saved no mount point, so then the only sign is that the remote is empty.
    before = project.store.preferences.get(_MOUNTS, {}).get(address)
    if empty if before is None else before != disks.mount_point(Path(address)):
        raise StickOut(f"What was synced to {address} is not there. That path is on this laptop's own disk.")


def note(project: Project, address: str, place: str) -> bool:
    """Remember which disk a remote is on. Returns whether it is this laptop's own."""
    if is_bucket(address):
        return False
    own, mount = is_own(project, address), disks.mount_point(Path(address))
    preferences = project.store.preferences
    if own != (place in places(project)) or mount != preferences.get(_MOUNTS, {}).get(address):
        with project.store.database.writing():
            preferences.set(_PLACES, sorted(places(project) | {place} if own else places(project) - {place}))
            preferences.set(_MOUNTS, preferences.get(_MOUNTS, {}) | {address: mount})
    return own
