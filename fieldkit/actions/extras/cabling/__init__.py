"""Proves the cabling from a dump of the fabric. `check cabling` opens no project, so the store loads late."""

from typing import TYPE_CHECKING

from fieldkit.actions.steps.shared.protocol import Recorded, Supplied
from fieldkit.rules.extras.cabling import CABLING
from fieldkit.rules.model.step import Step

if TYPE_CHECKING:
    from fieldkit.actions.project.project import Project


def from_script(project: "Project", rack: str, step: Step, supplied: Supplied) -> Recorded | None:
    """Take the files of `fieldkit step RACK fabric`, if there is a dump among them."""
    if CABLING not in step.extra_items or supplied.answers or not supplied.files:
        return None
    from fieldkit.actions.extras.cabling.record import give_files

    return give_files(project, rack, supplied.files, supplied.item)


def practise(project: "Project", rack: str, step: Step) -> None:
    """Give a practice rack the dump that it waits for."""
    if (cell := project.progress(rack)[step.id].cells.get(CABLING)) and not cell.sound:
        from fieldkit.actions.extras.cabling.practice import give_practice_dump

        give_practice_dump(project, rack, swap=False)
