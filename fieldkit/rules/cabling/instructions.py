"""Turns faults into what to do. Two that mirror each other are one swap."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fieldkit.rules.cabling.comparing import CableVerdict, LinkIndex, Outcome, Planned
from fieldkit.rules.cabling.links import port_words
from fieldkit.rules.model.plan import End
from fieldkit.rules.records.ids import natural


class Instruction(NamedTuple):
    """One thing to do, and the cables that it puts right."""

    text: str
    outcomes: tuple[Outcome, ...]
    at: tuple[Planned, ...]  # for each of them, the planned end where the work is


def instructions(index: LinkIndex, outcomes: Sequence[Outcome]) -> list[Instruction]:
    """An instruction for every cable that is not as planned: fails first, in the order of their names."""
    faults = [one for one in outcomes if one.kind is not CableVerdict.AS_PLANNED]
    crossed = [one for one in faults if one.kind in (CableVerdict.WRONG_PORT, CableVerdict.WRONG_DEVICE)]
    # By link: the crossed cables that have a planned end on it, and which end.
    users: dict[int, list[tuple[Outcome, int]]] = {}
    for one in crossed:
        for at in (0, 1):
            for side in index.at(one.ends[at]):
                users.setdefault(id(side.link), []).append((one, at))
    found, done = [], set[int]()
    for one in sorted(faults, key=lambda one: (not one.kind.fails, natural(one.cable.name))):
        if id(one) not in done:
            swap = next(_swaps(index, one, users, done), None) if one.kind.fails else None
            found.append(swap or _single(one))
            done.update(map(id, found[-1].outcomes))
    return found


def _swaps(
    index: LinkIndex, one: Outcome, users: dict[int, list[tuple[Outcome, int]]], done: set[int]
) -> Iterator[Instruction]:
    def joins(first: Planned, second: Planned) -> bool:
        sides = [(side, second) for side in index.at(first)] + [(side, first) for side in index.at(second)]
        return any(index.fits(wanted, side.far) for side, wanted in sides)

    for side in (side for end in one.ends for side in index.at(end)):
        for other, _ in users.get(id(side.link), ()):
            if other is one or id(other) in done:
                continue
            for flip in (0, 1):
                a, b, c, d = *one.ends, other.ends[flip], other.ends[1 - flip]
                if joins(a, d) and joins(c, b):
                    # Either pair of ends would do. The likelier is on one device, and then on a switch.
                    at = max(
                        (a, c), (b, d), key=lambda pair: (pair[0].device == pair[1].device, pair[0].on_switch)
                    )
                    yield Instruction(
                        _swap_text(one, other, at[0].end, at[1].end, at[0].device == at[1].device),
                        (one, other),
                        at,
                    )


def _swap_text(one: Outcome, other: Outcome, first: End, second: End, same_device: bool) -> str:
    swap = f"Swap {one.cable.name} and {other.cable.name} at"
    if not same_device:
        return f"{swap} {located(first)} and {located(second)}."
    return f"{swap} {first.device}{_place(first)}, ports {first.port} and {second.port}."


def _single(one: Outcome) -> Instruction:
    name, here, there = one.cable.name, one.ends[one.at], one.ends[1 - one.at]
    work = max(one.ends, key=lambda end: end.on_switch)
    if one.kind is CableVerdict.WRONG_PORT and one.found:
        work = there
        text = f"Move {name} from {port_words(one.found.far.name)} to {located(there.end)}."
    elif one.kind is CableVerdict.WRONG_DEVICE and one.found:
        text = f"{name}: {located(here.end)} leads to {one.found.far}. It belongs to {located(there.end)}."
    elif one.kind is CableVerdict.MISSING:
        work = here
        text = (
            f"{name} is missing: {located(here.end)} has no link. "
            f"Seat it there and at {located(there.end)}, and check that both are on."
        )
    elif one.kind is CableVerdict.SLOW:
        ends = f"{located(here.end)} and {located(there.end)}"
        text = f"{name} is narrow or slow. {one.why} Clean and reseat it at {ends}."
    else:
        text = f"{name}: peer unknown. {one.why}"
    return Instruction(text, (one,), (work,))


def located(end: End) -> str:
    """An end as a technician finds it, such as "leaf-04 port 7 (rack S01, U39)"."""
    return " ".join(filter(None, (end.device, port_words(end.port)))) + _place(end)


def _place(end: End) -> str:
    unit = f"U{end.unit}" if end.unit[:1].isdigit() else end.unit
    place = ", ".join(filter(None, (end.rack and f"rack {end.rack}", unit)))
    return f" ({place})" if place else ""
