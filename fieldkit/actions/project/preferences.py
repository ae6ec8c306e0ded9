"""The app's settings on this laptop. They are never synced."""

from typing import Any, Literal

from fieldkit.actions.project.project import Project

Name = Literal["glare", "people", "fibre.cords", "dock", "transit.printer", "export.folder"]


def preference(project: Project, name: Name) -> Any:
    """A setting's JSON value, or None if it was never set."""
    return project.store.preferences.get(name)


def set_preference(project: Project, name: Name, value: Any) -> None:
    project.store.preferences.set(name, value)
