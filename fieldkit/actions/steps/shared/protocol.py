"""The interface through which scripts and the demo run each kind of step."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from fieldkit.actions.project.attachment import Attachment
from fieldkit.common.registry import module_in, names_in
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.step import Step
from fieldkit.rules.model.verdict import Judgement

if TYPE_CHECKING:
    from fieldkit.actions.workstation import Workstation

_PACKAGE = "fieldkit.actions.steps"


class Supplied(NamedTuple):
    """What a script hands to a step."""

    answers: Mapping[str, str]
    item: str | None
    files: Sequence[Path]
    again: bool = False  # the work was redone, so a repeat is a new attempt

    def evidence(self) -> list[Attachment]:
        return [Attachment.read(path) for path in self.files]


class Recorded(NamedTuple):
    """The attempts that a script's step made."""

    attempts: Sequence[Attempt]
    skipped: Sequence[str] = ()  # a sentence for each file or result that was left out
    unused: Sequence[str] = ()  # the same for files that hold nothing for this step, which a dry run lists
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class StepActions:
    """How one kind of step gathers its evidence. Each module in `actions.steps` defines one as `ACTIONS`."""

    from_script: Callable[["Workstation", str, Step, Supplied], Recorded]  # behind `fieldkit step`
    check_file: Callable[[Path, Mapping[str, str]], Judgement] | None = None  # behind `fieldkit check`
    # In a practice project: do the step unattended, and remove the simulated fault that made it fail.
    practise: Callable[["Workstation", str, Step], object] | None = None
    mend: Callable[["Workstation"], None] | None = None
    answers: str = ""  # the usual ones that `from_script` takes, besides the step's fields


def actions_of(kind: str) -> StepActions:
    """A kind's actions. One with no module here takes the step's fields, as a form does."""
    actions: StepActions = module_in(_PACKAGE, kind if kind in names_in(_PACKAGE) else Step.kind).ACTIONS
    return actions
