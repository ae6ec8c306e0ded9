"""The evidence submitted for a step, and checks that it has not been used before."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.project import Project
from fieldkit.rules.engine.evidence_dates import dated
from fieldkit.rules.engine.judging import UNUSABLE, allow_for_accuracy, judge
from fieldkit.rules.engine.other_racks import OtherAttempt, own_names
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.reuse import Use, used_elsewhere
from fieldkit.rules.model.attempt import Source
from fieldkit.rules.model.measurement import Measurement
from fieldkit.rules.model.photo import Photo
from fieldkit.rules.model.step import Step
from fieldkit.rules.model.verdict import Judgement
from fieldkit.rules.records.record import as_stored


@dataclass(frozen=True)
class Submission:
    """The evidence that a person or an instrument submits for one attempt."""

    readings: Mapping[str, Any] = field(default_factory=dict)
    source: Source = Source.TICK
    item: str | None = None
    files: Sequence[Attachment] = ()
    instruments: Sequence[tuple[str, str]] = ()  # each one's sort and serial number
    note: str = ""  # why a reading was typed
    doubts: Sequence[str] = ()  # each one turns a pass into inconclusive
    scope: Mapping[str, Any] = field(default_factory=dict)  # a microscope's verdicts on a trunk's ends
    photos: Sequence[Photo] = ()  # filled in as it is judged, at a step that requires one


class EvidenceCheck:
    """Checks a submission against earlier evidence and its instruments, before it is recorded."""

    def __init__(self, project: Project, progress: RackProgress, step: Step, submission: Submission) -> None:
        self._project, self._progress, self._step, self.submission = project, progress, step, submission
        self.measurement: Measurement | None = None
        kind = step.rules_for(submission.item)
        if kind and kind.measured and submission.readings:
            with suppress(*UNUSABLE):  # readings of the wrong shape pass nothing
                files = [file.to_data() for file in submission.files]
                measurement = kind.measurement(as_stored(submission.readings), files, submission.item)
                measurement.check()
                self.measurement = measurement

    def spent(self) -> list[str]:
        """Why this evidence cannot give a pass, because this rack has used it before."""
        staleness, submission = self._progress.staleness(self._step.id), self.submission
        for file in submission.files:
            if reasons := staleness.spent(submission.item, file.mark or file.sha256, file.name):
                return reasons
        own = self.measurement
        return staleness.reused(submission.item, own, None, self._named()) if own else []

    def _named(self) -> list[str]:
        register = self._progress.history.project_state.register
        return [one.id for pair in self.submission.instruments if (one := register.find(*pair))]

    def spent_on_a_pass(self) -> list[str]:
        """Like `spent`, but empty if the evidence fails, since a fail is always recorded."""
        submission = self.submission
        if self._step.rules and (reasons := self.spent()):
            judgement = judge(
                self._step, self._progress.plan, submission.item, as_stored(submission.readings)
            )
            return reasons if judgement.passed else []
        return []

    def of_other_racks(self) -> list[tuple[OtherAttempt, str]]:
        """Other racks' attempts that used this evidence, each with a sentence that says so."""
        history, own = self._progress.history, self.measurement
        if own is None or not own.tags:
            return []
        others = self._project.elsewhere(history.rack, own.sought(own_names(history)))
        use = Use(history, self._step, self.submission.item, own, None, self._named())
        return list(used_elsewhere(use, others))

    def adjust(self, judgement: Judgement) -> tuple[Judgement, dict[str, Any]]:
        """Adjust a judgement for instrument accuracy and reuse. Also returns cross-rack data to store."""
        progress, step, submission = self._progress, self._step, self.submission
        history = progress.history
        registered = (
            history.project_state.register.find(*pair) for pair in dict.fromkeys(submission.instruments)
        )
        judgement = allow_for_accuracy(step, progress.plan, filter(None, registered), judgement)
        owners = self.of_other_racks()
        judgement = judgement.doubted([why for _, why in owners[:1]])
        if self.measurement and (remark := dated(history, step, self.measurement, self._project.clock.now())):
            judgement = replace(judgement, reasons=(*judgement.reasons, remark))
        known = {other.id for other, _ in owners}
        known.update(fail.id for fail in progress.other_racks.fails(step.id, submission.item))
        known.update(other.void for other in progress.other_racks.voided(step.id, submission.item))
        return judgement, {"elsewhere": sorted(known), "reused": bool(owners)}
