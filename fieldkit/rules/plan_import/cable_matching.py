"""Matches the rows of a revised cable list to planned cables, so that each keeps its ID."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from fieldkit.common.errors import BadInput
from fieldkit.rules.model.own_fields import FieldEdits, merged
from fieldkit.rules.model.plan import Cable, CableKind, End
from fieldkit.rules.plan_import.cabling import check_cable, end_key, implied_by
from fieldkit.rules.plan_import.drafts import Origin
from fieldkit.rules.plan_import.planner import identity
from fieldkit.rules.records.ids import cable_id, fold

_BLANK = Cable("", CableKind.FIBRE, End(), End())
_OTHER = {"new_a": "new_b", "new_b": "new_a"}


@dataclass(slots=True)
class CableMatch:
    """A row of a cable list, with its racks worked out."""

    origin: Origin
    a: End
    b: End
    values: dict[str, Any]  # None for an empty cell
    moves: dict[str, End | None] = field(default_factory=dict)  # with only the parts that change
    source: tuple[str, ...] = ()  # its identity as the file wrote it, from which a new ID is derived
    id: str = ""
    own_fields: FieldEdits = field(default_factory=dict)

    @property
    def label(self) -> str:
        return self.values.get("label") or ""

    @property
    def kind(self) -> str:
        return self.values.get("kind") or ""

    def orient_like(self, other: "CableMatch | Cable") -> None:
        """Swap the ends if `other` has them the other way round."""
        if _likeness(self.a, other.b) + _likeness(self.b, other.a) > (
            _likeness(self.a, other.a) + _likeness(self.b, other.b)
        ):
            self.a, self.b = self.b, self.a
            self.moves = {_OTHER[name]: end for name, end in self.moves.items()}

    def merge(self, repeat: "CableMatch") -> None:
        """Merge in a second row for the same ends."""
        if not (self.a.port or self.b.port):
            raise BadInput(
                f"Nothing tells this cable from the one at {self.origin}. Give each a port or a label."
            )
        repeat.orient_like(self)
        for mine, theirs in ((self.values, repeat.values), (self.moves, repeat.moves)):
            for name, value in theirs.items():
                if value is not None and mine.get(name) not in (None, value):
                    raise BadInput(
                        f"Has the same ends as {self.origin}, but another {name}. Keep one of the rows."
                    )
        self.values |= {name: value for name, value in repeat.values.items() if value is not None}
        self.moves |= {name: end for name, end in repeat.moves.items() if end}
        self.own_fields = merged(self.own_fields, repeat.own_fields)

    def cable(self, key: str, old: Cable | None, *, clear: bool) -> Cable:
        """`old` with this row's values. An empty cell clears one only if `clear`."""
        values = {name: value for name, value in self.values.items() if value is not None}
        base = old or replace(_BLANK, id=key)
        if old and (self.a, self.b) != (old.a, old.b):
            self.orient_like(old)
        if values.get("medium", base.medium) != base.medium or values.get("kind", base.kind) != base.kind:
            values = {**implied_by(values.get("medium", base.medium)), **values}
        if clear:
            implied = implied_by(values.get("medium", "" if "medium" in self.values else base.medium))
            values = {name: implied.get(name, getattr(_BLANK, name)) for name in self.values} | values
        for side, end, was in (("a", self.a, base.a), ("b", self.b, base.b)):
            end = values[side] = _kept(was, end)
            if move := self.moves.get(f"new_{side}"):
                values[f"new_{side}"] = moved(end, move)
            elif clear and f"new_{side}" in self.moves:
                values[f"new_{side}"] = None
        cable = replace(base, **values)
        check_cable(cable)
        return cable


def _likeness(one: End, other: End) -> int:
    return sum(x == y for x, y in zip(end_key(one).split("\x1f"), end_key(other).split("\x1f"), strict=True))


def _kept(was: End, given: End) -> End:
    """The end to store. A different spelling, or an omitted rack or unit, keeps the old one."""
    if was == given:
        return was
    if given.device and fold(given.device) == fold(was.device) and fold(given.rack) in ("", fold(was.rack)):
        given = replace(given, rack=was.rack, unit=given.unit or was.unit)
    return was if end_key(was) == end_key(given) else given


def moved(end: End, parts: End) -> End | None:
    """An end after the move, or None if unchanged. Omitted parts stay, except a new device's unit."""
    elsewhere = parts.device and fold(parts.device) != fold(end.device)
    unit = parts.unit or ("" if elsewhere else end.unit)
    new = End(parts.rack or end.rack, unit, parts.device or end.device, parts.port or end.port)
    return None if end_key(new) == end_key(end) else new


Either = CableMatch | Cable


def _same_ends(one: Either) -> Iterable[Hashable]:
    yield identity(one.a, one.b, one.label, one.kind)


def _same_but_units(one: Either) -> Iterable[Hashable]:
    if one.a.port or one.b.port:
        yield frozenset(end_key(end, unit=False) for end in (one.a, one.b))


def _racks(one: Either) -> frozenset[str]:
    return frozenset((fold(one.a.rack), fold(one.b.rack)))


def _label_and_racks(one: Either) -> Iterable[Hashable]:
    if one.label:
        yield fold(one.label), _racks(one)


def _label_and_an_end(one: Either) -> Iterable[Hashable]:
    if one.label:
        yield from ((fold(one.label), end_key(end, unit=False)) for end in (one.a, one.b) if end.port)


def _an_end_and_racks(one: Either) -> Iterable[Hashable]:
    if not one.label:
        yield from ((_racks(one), end_key(end, unit=False)) for end in (one.a, one.b) if end.port)


def match(project: str, links: Sequence[CableMatch], planned: Mapping[str, Cable]) -> None:
    """Set each row's `id`, trying the most reliable match first. A new cable gets none."""
    free = dict(planned)
    for link in links:
        if link.id and not free.pop(link.id, None):
            link.id = ""
    _pair(links, free, _same_ends)
    for link in links:
        first = free.get(cable_id(project, link.source)) if free and not link.id else None
        # An ID stays with its label when another cable takes over the ports that it came from.
        if first and (not (link.label and first.label) or fold(link.label) == fold(first.label)):
            link.id = free.pop(first.id).id
    for keys_of in (_same_but_units, _label_and_an_end, _label_and_racks, _an_end_and_racks):
        _pair(links, free, keys_of)


def _pair(
    links: Sequence[CableMatch], free: dict[str, Cable], keys_of: Callable[[Either], Iterable[Hashable]]
) -> None:
    """Pair rows with cables wherever exactly one of each has the same key."""
    open_links = [link for link in links if not link.id]
    if not open_links or not free:
        return
    rows: dict[Hashable, list[CableMatch]] = {}
    for link in open_links:
        for match_key in keys_of(link):
            rows.setdefault(match_key, []).append(link)
    cables: dict[Hashable, list[str]] = {}
    for key, cable in free.items():
        for match_key in keys_of(cable):
            if match_key in rows:
                cables.setdefault(match_key, []).append(key)
    for match_key, keys in cables.items():
        if len(keys) == len(rows[match_key]) == 1 and not rows[match_key][0].id and keys[0] in free:
            rows[match_key][0].id = free.pop(keys[0]).id
