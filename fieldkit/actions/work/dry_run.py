"""Shows what an action would record, by doing it and undoing it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fieldkit.actions.project.project import Project


class _Undo(Exception):
    pass


@contextmanager
def dry_run(project: Project) -> Iterator[None]:
    """A transaction that is always rolled back. It must not be inside another."""
    with suppress(_Undo), project.writing():
        yield
        raise _Undo
