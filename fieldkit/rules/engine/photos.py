"""Decides whether a photo can serve a step that requires one: it is of this thing, fresh, and used once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.other_racks import OtherAttempt
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.photo import Photo, photos_in
from fieldkit.rules.model.step import Step
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.records.ids import CABLE, RACK
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record


def noted(history: History, step: Step, item: str | None) -> list[Photo]:
    """The photos that notes of this run attach to a step, or to one item of it."""
    return [
        photo
        for note in history.photo_notes.get(step.id, ())
        if note.data.get("run") == (history.run.number or 1) and item in _items(note)
        for photo in photos_in(note.data)
    ]


def _items(note: Record) -> list[str | None]:
    """A note that shows several cables is a photo of none of them, but it is one of the rack."""
    items = note.data.get("items")
    return [None, items[0]] if isinstance(items, list | tuple) and len(items) == 1 else [None]


@dataclass(frozen=True)
class PhotoCheck:
    """Checks photos for one step or item. `attempt` is None until the pass is recorded."""

    history: History
    step: Step
    item: str | None
    rework: int  # mask of the work and fails that a result of this step must have seen
    attempt: Attempt | None = None

    def against(self, photo: Photo, elsewhere: Iterable[OtherAttempt]) -> str:
        """Say why this photo cannot serve, or return ""."""
        holders = [one for mark in photo.identities for one in self.history.by_photo.get(mark, ())]
        faults = (self._of_another(photo), self._served(photo, holders, elsewhere), self._outdated(holders))
        return next((f"{photo.name} {why}." for fault in faults for why in fault), "")

    def against_pass(self, elsewhere: Iterable[OtherAttempt]) -> list[str]:
        """Say why none of a recorded pass's photos serves. One that serves is enough."""
        assert self.attempt
        record, others, reasons = self.attempt.record, tuple(elsewhere), []
        for photo in photos_in(record.data):
            holders = (record, *self.history.by_photo.get(photo.sha256, ()))
            seen = (one for one in holders if one is record or self.history.dag.saw(record, one))
            attached = any(file["sha256"] == photo.sha256 for one in seen for file in one.files)
            if not (why := self.against(photo, others) if attached else f"{photo.name} is not attached."):
                return []
            reasons.append(f"{why} Do the step again, with a new photo.")
        return reasons[:1]

    def _of_another(self, photo: Photo) -> Iterator[str]:
        plan, labels = self.history.plan, photo.labels
        if labels and not any(label == plan.id or label in plan.cables for label in labels):
            what = "rack" if any(label.startswith(RACK) for label in labels) else "rack's cable"
            yield f"shows the label of another {what}"
        cables = [label for label in labels if label.startswith(CABLE)]
        if self.item in plan.cables and cables and self.item not in cables:
            yield "shows the label of another cable"

    def _served(
        self, photo: Photo, holders: Iterable[Record], elsewhere: Iterable[OtherAttempt]
    ) -> Iterator[str]:
        history, own = self.history, self.attempt
        for user in (history.attempts.get(record.id) for record in holders):
            if user is None or user is own or not user.passed or user.void or not user.counts:
                continue
            if own and history.dag.saw(user.record, own.record):
                continue
            same = (user.run, user.step, user.item) == (history.run.number, self.step.id, self.item)
            if own and same and not history.dag.saw(own.record, user.record):
                continue  # two crews passed the same check
            item = f" of {history.plan.item_name(user.item)}" if user.item else ""
            yield f"already served for {user.step}{item}"
        for other in elsewhere:
            if not set(photo.tags).isdisjoint(other.data.get("photos", ())):
                yield f"already served for {other.step} on {other.rack}"

    def _outdated(self, holders: Iterable[Record]) -> Iterator[str]:
        """A photo that was on record before the rack changed shows how things were."""
        history, dag, own = self.history, self.history.dag, self.attempt
        earlier = history.attempts_at(self.step.id, self.item).attempts
        events = {
            "this run began": dag.mask(history.run.records) if history.run.number > 1 else 0,
            "the latest work or fail": self.rework
            | sum(one.bit for one in earlier if not one.void and one.verdict is not Verdict.INCONCLUSIVE),
        }
        if self.step.id not in history.procedure.source:
            events["the move"] = sum(
                one.bit for one in history.attempts_for("dispatch").current if one.passed
            )
        for holder in holders:
            for event, mask in events.items():
                if not (since := mask & (own.seen if own else -1) & ~dag.seen[holder.id]):
                    continue
                later = (one for one in history.records if dag.bit[one.id] & since)
                if any(one is holder or dag.saw(one, holder) for one in later):
                    failed = holder.kind == RecordKind.ATTEMPT and holder.data["verdict"] == Verdict.FAIL
                    yield "was given with a fail" if failed else f"was on record before {event}"
