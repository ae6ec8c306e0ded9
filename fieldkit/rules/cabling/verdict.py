"""The verdict on a plan's cables, given the fabric's links."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

from fieldkit.common.text import counted, some
from fieldkit.rules.cabling.comparing import (
    CableVerdict,
    LinkIndex,
    Outcome,
    check_rates,
    compare,
    data_cables,
)
from fieldkit.rules.cabling.instructions import Instruction, instructions
from fieldkit.rules.cabling.links import Dump, FabricLink, Role
from fieldkit.rules.cabling.open_ends import cut_between_rows
from fieldkit.rules.model.plan import Cable
from fieldkit.rules.model.verdict import Judgement

_MOST_REASONS = 200  # `faults` has them all
_MOST_ALIKE = 3


class CablingCheck:
    """Planned cables against a fabric's links. With `doubts` about the dump, no cable is found at fault."""

    def __init__(
        self,
        links: Sequence[FabricLink],
        cables: Iterable[Cable],
        doubts: Sequence[str] = (),
        floor: Decimal | None = None,
        rates: Mapping[str, Decimal] | None = None,
        dumps: Sequence[Dump] = (),
    ) -> None:
        self.links, self.cables = links, data_cables(cables)
        self.index = LinkIndex(links)
        self.outcomes = compare(self.index, self.cables)
        check_rates(self.outcomes, floor, rates or {})
        self.doubts = [*doubts, *cut_between_rows(self.index, self.outcomes, dumps)]
        for one in self.outcomes if self.doubts else ():
            if one.kind.fails:
                one.kind, one.why = CableVerdict.UNKNOWN, "The dump cannot be relied on for it."

    @cached_property
    def instructions(self) -> list[Instruction]:
        return instructions(self.index, self.outcomes)

    @cached_property
    def as_planned(self) -> int:
        return sum(one.kind is CableVerdict.AS_PLANNED for one in self.outcomes)

    @cached_property
    def unlisted(self) -> int:
        """How many links are at no planned port."""
        taken = {id(one.found.link) for one in self.outcomes if one.found}
        for one in self.outcomes:
            if one.kind is not CableVerdict.AS_PLANNED or (one.found and not one.found.link.lanes):
                taken.update(id(side.link) for end in one.ends for side in self.index.at(end))
        return len(self.links) - len(taken)

    def extract(self) -> list[FabricLink]:
        """The links that bear on these cables, from which they are judged just as from all."""
        kept: set[int] = set()
        for end in (self.index.resolve(end) for cable in self.cables for end in cable.new_ends):
            sides = self.index.sides.get(end.device, [])
            every = any(side.near.role is not Role.SWITCH for side in sides)
            kept.update(id(side.link) for side in (*(sides if every else sides[:1]), *self.index.at(end)))
        return [link for link in self.links if id(link) in kept]

    def judgement(self, notes: Iterable[str] = (), unlisted: int | None = None) -> Judgement:
        fails = [one.text for one in self.instructions if one.outcomes[0].kind.fails]
        if more := len(fails[_MOST_REASONS:]):
            fails[_MOST_REASONS:] = [f"There are {more:,} more faults."]
        doubts = [*self.doubts, *self._unknown()]
        if not self.outcomes:
            doubts.append("The plan has no trunk, and the dump has none of its copper cables.")
        # A count is given for one rack of a project, whose other racks may well plan those links.
        plan = "The plan" if unlisted is None else "This rack's plan"
        unlisted = self.unlisted if unlisted is None else unlisted
        left_out = len(self.cables) - len(self.outcomes)
        notes = list(notes)
        if unlisted:
            notes.append(f"{plan} does not list {counted(unlisted, 'other link')}.")
        if left_out:
            notes.append(f"Not judged, since no dump has their ports: {counted(left_out, 'copper cable')}.")
        kinds = Counter(one.kind for one in self.outcomes)
        summary = [f"{self.as_planned:,} of {counted(len(self.outcomes), 'cable')} as planned"]
        summary += (f"{kinds[kind]:,} {kind.words}" for kind in list(CableVerdict)[1:] if kinds[kind])
        facts = {
            "summary": ", ".join(summary),
            "cables": len(self.outcomes),
            "as_planned": self.as_planned,
            "faults": [_fault(one, todo) for todo in self.instructions for one in todo.outcomes],
            "unlisted": unlisted,
            "not_judged": left_out,
        }
        return Judgement.of(fails=fails, doubts=doubts, notes=notes, facts=facts)

    def _unknown(self) -> Iterator[str]:
        alike: dict[str, list[Instruction]] = {}
        for one in self.instructions:
            if one.outcomes[0].kind is CableVerdict.UNKNOWN:
                alike.setdefault(one.outcomes[0].why, []).append(one)
        for why, group in list(alike.items())[:_MOST_REASONS]:
            names = some((one.outcomes[0].cable.name for one in group), _MOST_ALIKE)
            yield f"{names}: peer unknown. {why}"


def _fault(one: Outcome, todo: Instruction) -> dict[str, Any]:
    found = one.found and [str(one.found.near), str(one.found.far)]
    return {
        "cable": one.cable.name,
        "kind": one.kind.value,
        "planned": [str(end.end) for end in one.ends],
        "found": found or [],
        "swap_with": next((other.cable.name for other in todo.outcomes if other is not one), None),
        "instruction": todo.text,
    }
