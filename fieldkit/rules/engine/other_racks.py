"""What affects a rack from outside its history: other racks, and records waiting for their parents.

Each rack posts entries to an index. An entry offers some tags and wants others. A rack sees those entries of
other racks that offer a tag it wants.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Any

from fieldkit.rules.engine.end_faces import faces_in
from fieldkit.rules.engine.history import PROGRAMME, UNPLACED, History
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.measurement import Measurement, digest
from fieldkit.rules.model.photo import photos_in
from fieldkit.rules.model.plan import host_of
from fieldkit.rules.model.record_schema import understood
from fieldkit.rules.model.step import step_kind
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record

PLAN = "plan"  # key of the entry for a rack's plan; other keys are attempt IDs


@dataclass(frozen=True)
class IndexEntry:
    """What a rack posts to the cross-rack index about its plan or one attempt."""

    key: str
    data: Mapping[str, Any]
    offers: Collection[str]
    wants: Collection[str]


@dataclass(frozen=True)
class OtherAttempt:
    """Another rack's attempt that shares evidence with this rack, or a fail or void of one of its cables."""

    record: Record
    data: Mapping[str, Any]  # from its index entry

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def rack(self) -> str:
        return str(self.data["rack"])

    @property
    def name(self) -> str:
        """The name of the cable, node or rack that it measured."""
        return " on ".join(filter(None, (self.data["item"], self.rack)))

    @property
    def step(self) -> str:
        return str(self.record.data["step"])

    @property
    def item(self) -> str | None:
        item: str | None = self.record.data["item"]
        return item

    @property
    def verdict(self) -> Verdict:
        return Verdict(self.data["verdict"])

    @property
    def fails_cable(self) -> bool:
        return "fail" in self.data

    @property
    def void(self) -> str:
        """The ID of the record that voided it, if it measured or pictured a cable. Else empty."""
        return str(self.data.get("void", ""))

    @cached_property
    def measurement(self) -> Measurement | None:
        if not (kind := self.data.get("kind")):
            return None
        return step_kind(kind).measurement(self.record.data.get("readings", {}), self.record.files, self.item)

    def knew(self, attempt: Attempt) -> bool:
        return attempt.id in self.record.data.get("elsewhere", ())


@dataclass(frozen=True, eq=False)
class OtherRacks:
    """The other racks' attempts and plans, and the waiting records, that affect one rack."""

    attempts: tuple[OtherAttempt, ...] = ()
    plans: tuple[Mapping[str, Any], ...] = ()  # of other racks planned for the same position
    waiting: tuple[Record, ...] = ()  # this rack's, and project-wide ones that could cancel a pass
    _by_tag: dict[str, list[OtherAttempt]] = field(default_factory=dict, compare=False, repr=False)

    def __post_init__(self) -> None:
        for other in self.attempts:
            for tag in other.measurement.tags if other.measurement else ():
                self._by_tag.setdefault(tag, []).append(other)

    def sharing(self, measurement: Measurement) -> list[OtherAttempt]:
        found = (other for tag in measurement.tags for other in self._by_tag.get(tag, ()))
        return list({other.id: other for other in found}.values()) if self._by_tag else []

    def fails(self, step: str, item: str | None) -> list[OtherAttempt]:
        """The fails of this cable recorded at the rack at its other end."""
        return [one for one in self.attempts if one.fails_cable and (one.step, one.item) == (step, item)]

    def voided(self, step: str, item: str | None) -> list[OtherAttempt]:
        """The measurements and pictures of this cable that were voided at the rack at its other end."""
        return [one for one in self.attempts if one.void and (one.step, one.item) == (step, item)]

    def at_same_position(self, history: History) -> list[Mapping[str, Any]]:
        """The plans of other racks with the same new position. A missing site matches any site."""
        site, slot = (_normalise(history.plan.text(name)) for name in ("new_site", "new_position"))
        return [one for one in self.plans if one["slot"] == slot and (not site or one["site"] in ("", site))]

    def awaited(self, history: History) -> list[Record]:
        """The waiting records that no supervisor has set aside."""
        return [record for record in self.waiting if record.id not in history.set_aside]


def _normalise(place: str) -> str:
    """Normalise a position or site, so that K03, k3 and K-03 match."""
    return "-".join(part.lstrip("0") or "0" for part in re.findall(r"[^\W\d_]+|\d+", fold(place)))


def concerns_every_rack(waiting: Record) -> bool:
    return waiting.rack is None and (
        waiting.kind in (RecordKind.RECALL, RecordKind.REVOKE) or not understood(waiting)
    )


def is_fail(waiting: Record) -> bool:
    return (
        waiting.kind == RecordKind.ATTEMPT and understood(waiting) and waiting.data["verdict"] == Verdict.FAIL
    )


def gist_of(waiting: Record) -> str:
    """Describe a waiting record in a few words."""
    data = waiting.data
    if not understood(waiting):
        return "a record from a newer release"
    if waiting.kind == RecordKind.ATTEMPT:
        result = "waiver" if data["source"] == Source.WAIVER else data["verdict"]
        why = next(iter(data.get("reasons", ())), "") if is_fail(waiting) else ""
        text = f"{result} at {data['step']}"
        return f"{text}: {why[:120].rstrip('.')}" if why else text
    if waiting.kind == RecordKind.PUNCH:
        return str(data["text"][:120])
    if waiting.kind == RecordKind.REPLACE:
        return f"replacement of {data['name'][:120]}"
    if waiting.kind == RecordKind.RECALL:
        return f"recall of {data['what'].replace(':', ' ', 1)}"
    return f"start of {data['step']}" if waiting.kind == RecordKind.START else waiting.kind


def planned_hosts(history: History) -> frozenset[str]:
    return frozenset(fold(host_of(node)) for node in history.plan.nodes.values()) - {""}


def own_names(history: History) -> frozenset[str]:
    """This rack's host names: those in its plan, and those in its passed logs."""
    passes = (one for some in history.by_item.values() for one in some if one.passed and not one.void)
    return planned_hosts(history).union(*(one.measurement.names for one in passes if one.measurement))


def plan_entry(history: History) -> Iterator[IndexEntry]:
    plan = history.plan
    if history.rack in (PROGRAMME, UNPLACED) or not plan.own:
        return
    site, position = (_normalise(plan.text(name)) for name in ("new_site", "new_position"))
    slot = [f"slot:{position}"] if position else []
    placings = (
        history.attempts_at(step.id, None) for step in history.procedure.steps.values() if step.places_rack
    )
    placed = any(
        attempt.passed and attempt.limits.get("new_position") == plan.text("new_position")
        for attempt_set in placings
        for attempt in attempt_set.current
    )
    wants = [*slot, *(f"cable:{key}" for key in plan.cables)]
    data: dict[str, Any] = {"rack": plan.name, "site": site, "slot": position or None, "placed": placed}
    data["wants"] = digest(sorted(wants))
    yield IndexEntry(PLAN, data, slot, wants)


def _of_a_cable(history: History, attempt: Attempt) -> bool:
    """Whether its item is a cable, or was when it was made."""
    item = attempt.item
    return bool(item) and (item in history.plan.cables or item in history.edits.at(attempt.seen).cables)


def attempt_entries(history: History, attempts: Iterable[Attempt]) -> Iterator[IndexEntry]:
    """Build the index entries for the attempts that could affect another rack."""
    planned, names = cache(partial(planned_hosts, history)), cache(partial(own_names, history))
    for attempt in attempts if history.rack != PROGRAMME else ():
        measurement, step = attempt.measurement, history.step_of(attempt.record)
        if step and attempt.item in step.extra_items:
            continue  # one file may be the evidence for many racks
        attempt_set = history.attempts_at(attempt.step, attempt.item)
        on_cable = attempt.item in history.plan.cables
        failed = attempt.verdict is Verdict.FAIL and not attempt.void and _of_a_cable(history, attempt)
        revoking = history.project_state.trust_store.revoking(attempt.record, history.dag)
        undone = attempt.void or next(iter(revoking), None)
        shared = undone and (measurement or faces_in(attempt.data)) and _of_a_cable(history, attempt)
        voided = undone if shared else None
        if measurement and measurement.names_hardware and (attempt.void or not attempt.passed):
            measurement = None  # logs given to the wrong rack must stay usable by the right one
        tags = measurement.tags if measurement else ()
        served = photos_in(attempt.data) if attempt.passed and attempt.counts and not attempt.void else ()
        photos = [tag for photo in served for tag in photo.tags]
        if step is None or not (tags or failed or voided or photos):
            continue
        data: dict[str, Any] = {
            "rack": history.plan.name,
            "item": history.plan.item_name(attempt.item),
            "verdict": attempt.verdict,
        }
        if attempt.passed and attempt.void and not attempt_set.fails:
            data["withdrawn"] = True
        wants = tags
        if measurement and (tags or voided):
            data["kind"] = step.kind
        if measurement and measurement.names_hardware:
            data["planned"] = not measurement.names.isdisjoint(planned())
            wants = measurement.sought(() if measurement.names else names())
        if on_cable:
            data["source"] = step.id in history.procedure.source or attempt.run != history.run.number
            later = (fail for fail in attempt_set.fails if not fail.bit & attempt.seen)
            data["failed"] = sorted({part for fail in later for part in fail.failed_parts})
            if history.replacements.missed(step.id, attempt.item, attempt.seen):
                data["replaced"] = True
            if history.recalled(attempt):
                data["recalled"] = True
            elif ids := [one["id"] for one in attempt.instruments if history.recalled(attempt, [one["id"]])]:
                data["recalled_if_named"] = ids  # it is void, which frees it only for another instrument
        if failed:
            data["fail"] = next(iter(attempt.reasons), "")
            data["unanswered"] = attempt in attempt_set.unanswered
        if failed and not (on_cable and attempt in attempt_set.fails):
            # This rack has begun a new run, or dropped the cable, so it may never settle the fail.
            data["left"], data["failed"] = True, sorted(attempt.failed_parts)
            data["unanswered"] = attempt in history.unanswered(attempt.step, attempt.item)
        if voided:
            data["void"] = voided.id
        if voided and not attempt.void:
            data["revoked"] = True
        if photos:
            data["photos"], tags, wants = photos, [*tags, *photos], [*wants, *photos]
        offers = [*tags, f"cable:{attempt.item}"] if failed or voided else tags
        yield IndexEntry(attempt.id, data, offers, wants)
