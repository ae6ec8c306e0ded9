"""Finds a trunk's connector pairs in one trace's event table. Lengths are in mm, losses in 0.001 dB."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from operator import attrgetter

from fieldkit.rules.steps.fibre.shots import Shot
from fieldkit.rules.steps.fibre.trace import TraceEvent, metres

_PLACE = attrgetter("at_mm")
_PULSE_MM_PER_NS = 100
_RECOVERY_MM = 5000  # after a reflection, before a second loss can be measured apart from the first
_GHOST_LOSS = 30
# 0.001 dB/km at the top of what cabled fibre loses, for a stretch whose slope was not measured.
_SLOPES = {850: 3000, 1300: 1500}
_SINGLE_MODE_SLOPE = 400
_UNLISTED = "is not detected. Check the cords' lengths, or lower the OTDR's loss threshold and retest"


@dataclass(frozen=True)
class LinkLayout:
    """A trunk's planned connector pairs and length. Either may be unknown."""

    pairs: int | None = None
    length: int | None = None


@dataclass(slots=True)  # not frozen, which is three times slower to make: a rack has 7,000
class Joint:
    """A point of loss: one connector pair, several merged, or another event if `pairs` is 0."""

    at_mm: int | None  # from the trunk's first connector; None in typed results
    loss: int | None
    pairs: int = 1
    why: str = ""  # why `loss` is None
    name: str = ""


@dataclass
class Link:
    """The joints and findings of one fibre at one wavelength."""

    nm: int
    joints: list[Joint] = field(default_factory=list)
    hidden: int = 0  # planned pairs with no event of their own
    in_cords: list[TraceEvent] = field(default_factory=list)
    fibre_loss: int = 0
    two_way: bool = False
    # From a loss tester, which shows no joints.
    whole: int | None = None
    bound: int | None = None  # the most that `whole` may be
    by_budget: bool = False  # it does not prove each pair
    within: bool = False  # the loss is believable, and within what it is judged by
    coarse: bool = False
    fails: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def measured(self) -> int:
        return sum(joint.pairs for joint in self.joints if joint.loss is not None)

    @property
    def total(self) -> int:
        """The end-to-end loss, as far as it was measured."""
        return self.fibre_loss + sum(joint.loss or 0 for joint in self.joints)


def link_of(shot: Shot, layout: LinkLayout) -> Link:
    """Find a shot's joints, ordered from the trunk's end A whichever end it was shot from."""
    link = _as_shot(shot, layout)
    if shot.end == "B":
        if shot.events and shot.launch != shot.receive:
            # Either the cords stayed in place and changed roles, or the launch cord went with the OTDR.
            swapped = _as_shot(replace(shot, launch=shot.receive, receive=shot.launch), layout)
            link = max(link, swapped, key=lambda one: (one.measured, -len(one.doubts)))
        span = max((joint.at_mm or 0 for joint in link.joints), default=0)
        link.joints = [
            joint if joint.at_mm is None else replace(joint, at_mm=span - joint.at_mm)
            for joint in reversed(link.joints)
        ]
    return link


def _as_shot(shot: Shot, layout: LinkLayout) -> Link:
    if shot.losses is not None:
        return _from_losses(shot, shot.losses, layout)
    if not shot.events:
        return Link(shot.nm, doubts=["the trace has no event table. Turn on event analysis, and retest"])
    return _Search(shot, shot.events, layout).link


def _from_losses(shot: Shot, losses: Sequence[int | None], layout: LinkLayout) -> Link:
    given = [*losses, *[None] * ((layout.pairs or 0) - len(losses))]
    joints = [Joint(None, loss, why="has no result" if loss is None else "") for loss in given]
    return Link(shot.nm, joints, fibre_loss=_typical_slope(shot.nm) * (layout.length or 0) // 1_000_000)


def _typical_slope(nm: int) -> int:
    return _SLOPES.get(nm, _SINGLE_MODE_SLOPE)


class _Search:
    def __init__(self, shot: Shot, events: Sequence[TraceEvent], layout: LinkLayout) -> None:
        self.shot, self.layout, self.link = shot, layout, Link(shot.nm)
        self.pulse = shot.pulse * _PULSE_MM_PER_NS
        self.dead_zone = _RECOVERY_MM + self.pulse
        self.table = sorted(events, key=_PLACE)
        ends = [event for event in self.table if event.is_end]
        if not ends:
            self.link.doubts.append(
                "the trace does not reach the fibre's end. Set a longer range, and retest"
            )
        self.end, self.ended = (ends or self.table[-1:])[0], bool(ends)
        # The OTDR's own port has no backscatter before it, so the loss stored for it means nothing.
        port = -shot.offset + min(1000 + self.pulse, shot.offset // 2 if shot.offset > 0 else self.dead_zone)
        self.events = [event for event in self.table if port < event.at_mm < self.end.at_mm]
        self.guessed = shot.launch is None and shot.offset <= 0
        self.start, near = self._near()
        self._lay_out(near, *self._far(near))

    def _slack(self, cord: int) -> int:
        """How far a cord's end can be from where its nominal length puts it."""
        return 2000 + self.pulse + cord // 50

    def _as_planned(self, span: int) -> bool:
        length = self.layout.length
        return length is not None and abs(span - length) <= max(3000, length // 10) + self.pulse

    def _around(self, place: int, slack: int) -> list[TraceEvent]:
        return [event for event in self.events if abs(event.at_mm - place) <= slack]

    def _near(self) -> tuple[int, TraceEvent | str]:
        """Where the trunk starts, and the event there or the reason for having none."""
        shot = self.shot
        cord = shot.offset if shot.offset > 0 else shot.launch
        if self.guessed and self.events and (self.layout.length or (self.layout.pairs or 0) > 1):
            # An undeclared cord ends at the first event. The planned length or pairs must then bear it out.
            return self.events[0].at_mm, self.events[0]
        if not cord or cord < self.dead_zone:
            return 0, "cannot be measured with no launch cord. Use one, and give its length"
        place = 0 if shot.offset > 0 else cord
        found = self._around(place, self._slack(cord))
        if not found:
            return place, f"is not detected at the launch cord's end, {metres(cord)} m. Check that length"
        return found[0].at_mm, found[0]

    def _far(self, near: TraceEvent | str) -> tuple[int, TraceEvent | str]:
        receive, length, end = self.shot.receive, self.layout.length, self.end
        if receive and receive >= self.dead_zone and self.ended:
            slack = self._slack(receive)
            if end.loss > 0 and any(abs(e.at_mm - end.at_mm - receive) <= slack for e in self.table):
                return (
                    end.at_mm,
                    end,
                )  # some makers mark the last connector as the end, and list the cord after
            place = end.at_mm - receive
            found = [e for e in self._around(place, slack) if e.at_mm > self.start]
            if found:
                return found[-1].at_mm, found[-1]
            if place >= self.start - slack and (length is None or self._as_planned(place - self.start)):
                merged = (
                    place - self.start <= self.dead_zone and isinstance(near, TraceEvent) and not self.guessed
                )
                return max(place, self.start), near if merged else _UNLISTED
        reach = end.at_mm - self.start
        if length is not None and reach > length and not self._as_planned(reach):
            found = [
                e for e in self.events if e.at_mm > self.start and self._as_planned(e.at_mm - self.start)
            ]
            if found and end.at_mm - found[-1].at_mm >= self.dead_zone:
                return found[-1].at_mm, found[-1]
            return self.start + length, _UNLISTED
        if length is None and not receive and self.layout.pairs:
            found = [e for e in self.events if e.at_mm > self.start and self._is_connector(e)]
            if found and len(found) + 1 >= self.layout.pairs:
                return found[-1].at_mm, found[-1]
        if receive:
            return end.at_mm, "has no receive cord after it. Connect the cord, check its length, and retest"
        return end.at_mm, "cannot be measured with no receive cord. Use one, and give its length"

    def _is_ghost(self, event: TraceEvent) -> bool:
        """Whether the event is an echo between two earlier reflections, with almost no loss."""
        if not event.reflects or abs(event.loss) > _GHOST_LOSS:
            return False
        before = [e.at_mm for e in self.events if e.reflects and e.at_mm < event.at_mm]
        mirrors = [-self.shot.offset, *before[:20]]
        return any(abs(2 * b - a - event.at_mm) <= self._slack(0) for a, b in combinations(mirrors, 2))

    def _is_connector(self, event: TraceEvent) -> bool:
        return event.reflects and not self._is_ghost(event)

    def _joint(self, place: int, found: TraceEvent | str, pairs: int = 1) -> Joint:
        if isinstance(found, str):
            return Joint(place - self.start, None, pairs, found)
        if not found.loss and pairs:  # instruments store 0 for "not computed"
            return Joint(
                place - self.start, None, pairs, "has no loss stored for it. Analyse it again, or retest"
            )
        return Joint(place - self.start, found.loss, pairs)

    def _lay_out(self, near: TraceEvent | str, stop: int, far: TraceEvent | str) -> None:
        link, pairs = self.link, self.layout.pairs
        if pairs == 1:  # a tail: its one pair is at the launch cord
            stop = stop if self.shot.receive and isinstance(far, TraceEvent) else self.end.at_mm
        within = (e for e in self.events if self.start <= e.at_mm <= stop and e is not near)
        inner = [e for e in within if e is not far or pairs == 1]
        if far is near and isinstance(near, TraceEvent):
            link.joints.append(self._joint(self.start, near, pairs or 2))
        else:
            link.joints.append(self._joint(self.start, near))
        wanted = len(inner) if pairs is None else max(0, pairs - 2)
        for event in inner:
            if self._is_ghost(event):
                link.notes.append(
                    f"the reflection at {metres(event.at_mm - self.start)} m looks like a ghost"
                )
                continue
            is_pair = wanted > 0 and event.reflects
            wanted -= is_pair
            link.joints.append(self._joint(event.at_mm, event, int(is_pair)))
        if pairs != 1 and (far is not near or isinstance(near, str)):
            link.joints.append(self._joint(stop, far))
        link.hidden = max(0, (pairs or 0) - sum(joint.pairs for joint in link.joints))

        self._check_length(stop, far)
        if (
            self.guessed
            and isinstance(near, TraceEvent)
            and (link.doubts or isinstance(far, str) or link.hidden)
        ):
            link.notes.append("no launch cord's length was given, so the first event was taken for its end")
        link.in_cords = [event for event in self.events if not self.start <= event.at_mm <= stop]
        link.fibre_loss = self._fibre_loss(stop)

    def _check_length(self, stop: int, far: TraceEvent | str) -> None:
        length, span = self.layout.length, stop - self.start
        if length is None or not self.ended or self._as_planned(span):
            return
        if isinstance(far, str) and span < length and not (self.guessed and self.end.at_mm >= length):
            self.link.fails.append(
                f"the fibre ends at {metres(max(0, span))} m of {metres(length)} m: broken or unplugged"
            )
            self.link.joints = [joint for joint in self.link.joints if joint.loss is not None]
            self.link.hidden = 0
        else:
            self.link.doubts.append(
                f"it measures {metres(span)} m and the plan says {metres(length)} m. "
                "Check the trunk's label, the cords' lengths and the plan"
            )

    def _fibre_loss(self, stop: int) -> int:
        lost, reached = 0, self.start
        for event in (*self.events, self.end):
            stretch = max(0, min(event.at_mm, stop) - reached)
            lost += stretch * (event.slope if event.slope > 0 else _typical_slope(self.shot.nm))
            reached += stretch
        return lost // 1_000_000
