"""Warns before a plan change supersedes a signature."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from fieldkit.actions.project.project import Project
from fieldkit.common.text import some
from fieldkit.rules.engine.progress import RackProgress

# Is told before the change is saved, and stops it by raising.
Listener = Callable[[str], None]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


class WouldSupersede(Exception):
    """A plan change was undone, so that the person can be asked first."""


def stop(warning: str) -> None:
    raise WouldSupersede(warning)


@contextmanager
def telling(listener: Listener | None) -> Iterator[None]:
    """Tell `listener` of each plan change inside this block that supersedes a signature."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def signed_stages(progress: RackProgress) -> list[str]:
    """The stages whose signature holds."""
    return [step.step.role for step in progress.steps.values() if step.step.is_signature and step.done]


def in_words(lost: Sequence[tuple[str, Sequence[str]]]) -> str:
    """The warning, from each rack's name and the stages that it loses."""
    racks = some((f"{name} ({', '.join(stages)})" for name, stages in lost), 6)
    return f"This change supersedes the sign-off of {racks}. A supervisor must sign again."


class SignatureWatch:
    """Compares racks' signatures before and after the edits of one transaction."""

    def __init__(self, project: Project) -> None:
        self._project, self._listener = project, _listener.get()
        self._before: dict[str, list[str]] = {}

    def note(self, rack: str) -> None:
        project = self._project
        if self._listener and rack not in self._before and project.history(rack).run.number:
            self._before[rack] = signed_stages(project.progress(rack))

    def tell(self) -> None:
        lost = []
        for rack in (rack for rack, stages in self._before.items() if stages):
            progress = self._project.progress(rack)
            if stages := [one for one in self._before[rack] if not progress.signature(one)]:
                lost.append((progress.name, stages))
        if lost and self._listener:
            self._listener(in_words(lost))
