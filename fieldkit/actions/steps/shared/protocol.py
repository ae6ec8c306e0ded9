"""How each kind of step turns answers, files or instruments into attempts.

A module here may hold:
    from_script(project, rack, step, supplied) -> Recorded    behind `fieldkit step`
    check_file(path, settings) -> Judgement                   behind `fieldkit check`
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from fieldkit.actions.project.attachment import Attachment
from fieldkit.common.registry import module_in, names_in
from fieldkit.rules.model.attempt import Attempt

_PACKAGE = "fieldkit.actions.steps"


class Supplied(NamedTuple):
    """What a script hands to a step."""

    answers: Mapping[str, str]
    item: str | None
    files: Sequence[Path]

    def evidence(self) -> list[Attachment]:
        return [Attachment.read(path) for path in self.files]


class Recorded(NamedTuple):
    attempts: Sequence[Attempt]
    skipped: Sequence[str] = ()  # a sentence for each file or result that was left out


def actions_of(kind: str) -> ModuleType | None:
    return module_in(_PACKAGE, kind) if kind in names_in(_PACKAGE) else None
