"""Tells a label of this project, or a serial that it knows, that a wrong keyboard layout has changed."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from fieldkit.actions.project.project import Project
from fieldkit.common.errors import BadInput, Refused
from fieldkit.rules.engine.history import UNPLACED
from fieldkit.rules.model.plan import RackPlan
from fieldkit.rules.model.ports import port_id
from fieldkit.rules.records.barcodes import garbled
from fieldkit.rules.records.ids import PORT
from fieldkit.rules.records.keyboards import wrong_layout


def layout_fault(project: Project, typed: str, near: Iterable[str] = ()) -> str:
    """The cause and the cure, or "" for any other text. `near` may name racks to search first for a port."""

    def plans() -> Iterator[RackPlan]:
        for word in near:
            try:
                yield project.plan(project.rack(word))
            except BadInput:
                continue
        yield from chain(project.plans(), [project.plan(UNPLACED)])

    def known(permanent: str) -> bool:
        if not permanent.startswith(PORT):
            return bool(project.racks_with(permanent))
        cables = (cable for plan in plans() for cable in plan.cables.values())
        ends = (end for cable in cables for end in (cable.a, cable.b, *cable.new_ends) if end.port)
        return any(port_id(project.id, end) == permanent for end in ends)

    return wrong_layout(typed, known)


def refuse_garbled(typed: str, *known: str) -> None:
    """Refuse a known value in a wrong layout, which would otherwise be recorded as another value."""
    for meant in known:
        if why := garbled(typed, meant):
            raise BadInput(f"{typed[:40]} did not count. {why} You can also type it.")


def check_arguments(project: Project, words: Sequence[str]) -> None:
    """Refuse a command in which such a label stands, alone or as NAME=VALUE, before it records anything."""
    for word in words:
        name, _, value = word.partition("=")
        for typed in (word, value):
            if fault := layout_fault(project, typed, words):
                # The statuses are those of a wrong label: refused at a step, and otherwise not found.
                raise (Refused if name.lower() == "code" else BadInput)(
                    f"{typed[:20]} did not count. {fault}"
                )
