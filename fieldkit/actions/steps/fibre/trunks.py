"""Builds a trunk's next attempt from new results and the valid part of its last attempt."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.project.project import Project
from fieldkit.actions.steps.fibre.sort_files import FibreResult
from fieldkit.actions.work.attempts import Submission
from fieldkit.common.errors import BadInput
from fieldkit.readers.sor import read_sor
from fieldkit.rules.engine.calibration import called
from fieldkit.rules.engine.other_racks import OtherAttempt
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.model.attempt import Attempt, Source
from fieldkit.rules.model.measurement import irregular
from fieldkit.rules.model.step import Step
from fieldkit.rules.records.record import mark_of
from fieldkit.rules.steps.fibre import METER, fibres_in, terms_of
from fieldkit.rules.steps.fibre.limits import FibreLimits
from fieldkit.rules.steps.fibre.loss import PASSED, judge_fibres
from fieldkit.rules.steps.fibre.shots import Shot, Slot, shots_in, to_readings
from fieldkit.rules.steps.fibre.trace import Trace
from fieldkit.rules.steps.fibre.whole_link import POLARITIES, shows_gain


class NeedsSerial(BadInput):
    """The results name no instrument. They can be given again with its serial."""

    def __init__(self, *sorts: str) -> None:
        super().__init__(
            f"These results do not name their {called(sorts[0])}. Give its serial number, as serial=NUMBER."
        )
        self.sorts = sorts


def trace_of(project: Project, attempt: Attempt, shot: Shot) -> Trace | None:
    """Load a shot's trace. None if it has none, or the file has not reached this laptop."""
    if shot.events is None or shot.file is None:
        return None
    file = attempt.record.files[shot.file]
    content = project.store.attachments.read(file["sha256"])
    return None if content is None else read_sor(content, file["name"])


def standing(progress: RackProgress, step: Step, item: str) -> Attempt | None:
    """The trunk's last attempt, unless the trunk, its plan or the OTDR's calibration changed since."""
    current = progress.history.attempts_at(step.id, item).current
    if len(current) != 1 or "shots" not in current[0].readings:
        return None
    attempt, staleness = current[0], progress.staleness(step.id)
    recalled = staleness.recalled([used["id"] for used in attempt.instruments], (), attempt.seen)
    doubts = (*staleness.failed_elsewhere(item, attempt.elsewhere), *staleness.voided(attempt))
    return None if staleness.missed_changes(item, attempt.seen) or any(recalled) or doubts else attempt


def fibres_due(progress: RackProgress, step: Step, item: str) -> list[int]:
    """The fibres that have not passed, or all of them if the last results are out of date."""
    last = fibres_in(progress, standing(progress, step, item))
    good = {fibre.number for fibre in last if fibre.letter == PASSED}
    used = terms_of(step, progress.plan, item).used
    return [number for number in used if number not in good] or used


def repeats(attempt: Attempt | None, found: Sequence[FibreResult]) -> bool:
    """Whether the attempt already holds these very results, and no others for their fibres."""
    slots = {one.shot.slot for one in found}
    old = [shot for shot in shots_in(attempt.readings) if shot.slot in slots] if attempt else []
    return Counter(replace(shot, file=None) for shot in old) == Counter(one.shot for one in found)


def flag_reuse(
    project: Project, progress: RackProgress, step: Step, trunks: Mapping[str, Sequence[FibreResult]]
) -> dict[str, list[FibreResult]]:
    """Mark each result that is also used for another fibre, in this rack or any other."""
    holders: dict[str, set[tuple[str, Slot]]] = {}
    for item, found in trunks.items():
        for one in found:
            if one.shot.mark:
                holders.setdefault(one.shot.mark, set()).add((item, one.shot.slot))
    other_racks: dict[str, list[OtherAttempt]] = {}
    marks = {one.file.mark for found in trunks.values() for one in found if one.file}
    for other in project.elsewhere(progress.rack, marks):
        for file in () if other.data.get("withdrawn") else other.record.files:
            other_racks.setdefault(mark_of(file), []).append(other)

    @cache
    def shots_by_mark(attempt: Attempt) -> dict[str, list[Shot]]:
        marks = [mark_of(file) for file in attempt.record.files]
        shots = [shot for shot in shots_in(attempt.readings) if shot.file is not None]
        return {mark: [shot for shot in shots if shot.file == at] for at, mark in enumerate(marks)}

    def elsewhere(item: str, slot: Slot, mark: str) -> str:
        users = progress.history.users.get(mark, ())
        earlier = [(user.item or "", shot) for user in users for shot in shots_by_mark(user)[mark]]
        others = holders.get(mark, set()) - {(item, slot)}
        if not others and any((trunk, shot.slot, shot.flaw) == (item, slot, "") for trunk, shot in earlier):
            return ""  # it served here first
        others |= {(trunk, shot.slot) for trunk, shot in earlier if shot.mark or trunk != item} - {
            (item, slot)
        }
        if others:
            trunk, (fibre, _, _) = min(others)
            return f"{progress.plan.item_name(trunk)} fibre {fibre}"
        # The rack at a trunk's other end shares its results.
        return next((f"rack {other.rack}" for other in other_racks.get(mark, ()) if other.item != item), "")

    twins = _twins(trunks)

    def flagged(item: str, one: FibreResult) -> FibreResult:
        where = elsewhere(item, one.shot.slot, one.file.mark) if one.file and not one.shot.flaw else ""
        if one.shot.link and item in twins:
            where = progress.plan.item_name(twins[item])
        flaw = f"its result is used twice, here and for {where}. Retest it"
        return replace(one, shot=replace(one.shot, flaw=flaw)) if where else one

    return {item: [flagged(item, one) for one in found] for item, found in trunks.items()}


def _twins(trunks: Mapping[str, Sequence[FibreResult]]) -> dict[str, str]:
    """Pair up the trunks that were given one and the same test of a loss tester."""
    first: dict[object, str] = {}
    twins: dict[str, str] = {}
    for item, found in trunks.items():
        links = sorted((one for one in found if one.shot.link), key=lambda one: one.shot.slot)
        losses = tuple(one.shot.link.loss or 0 for one in links if one.shot.link)
        for key in {*(one.file.mark for one in links if one.file), *([losses] if irregular(losses) else [])}:
            if (other := first.setdefault(key, item)) != item:
                twins |= {item: other, other: item}
    return twins


def without_needless_links(limits: FibreLimits, found: Sequence[FibreResult]) -> list[FibreResult]:
    """Drop the whole-link results of fibres that have an OTDR's, unless they fail."""
    traced = {one.shot.fibre for one in found if not one.shot.link}
    return [
        one for one in found if not (one.shot.link and one.shot.fibre in traced) or _fails(limits, one.shot)
    ]


def _fails(limits: FibreLimits, shot: Shot) -> bool:
    return any(fibre.fails for fibre in judge_fibres(limits, [shot]))


def entry_for(
    project: Project,
    last: Attempt | None,
    item: str,
    found: Sequence[FibreResult],
    source: Source,
    note: str = "",
) -> Submission:
    """Build a submission from new results and those of `last` that they do not replace."""
    kept = _carried(project, last, found) if last else []
    if last and source is not Source.TYPED and any(one.file is None for one in kept):
        source, note = Source.TYPED, last.note
    files: dict[tuple[str, str], tuple[int, Attachment]] = {}
    shots = []
    for one in sorted((*kept, *found), key=lambda one: one.shot.slot):
        place = (
            files.setdefault((one.file.mark, one.file.sha256), (len(files), one.file))[0]
            if one.file
            else None
        )
        shots.append(replace(one.shot, file=place))
    named = sorted({(bool(shot.link), shot.serial) for shot in shots})
    used = [one for whole, serial in named for one in _instruments(project, serial, whole=whole)]
    return Submission(to_readings(shots), source, item, [file for _, file in files.values()], used, note)


def _instruments(project: Project, serial: str, *, whole: bool) -> list[tuple[str, str]]:
    """The register's entries that a result rests on. Some OTDRs have a power meter built in."""
    sorts = (METER, "otdr") if whole else ("otdr",)
    if not serial:
        raise NeedsSerial(*sorts)
    known = [sort for sort in sorts if project.state.register.alike(sort, serial)]
    return [(sort, serial) for sort in known or sorts[:1]]


def _still_standing(project: Project, last: Attempt, found: Sequence[FibreResult]) -> Iterator[Shot]:
    """The shots of `last` that the new results neither replace nor make needless."""
    assert last.record.rack
    progress, old = project.progress(last.record.rack), shots_in(last.readings)
    limits = terms_of(progress[last.step].step, progress.plan, last.item)
    slots, fibres = {one.shot.slot for one in found}, {one.shot.fibre for one in found}
    traced = {one.shot.fibre for one in found if not one.shot.link}
    spoilt = {shot.file for shot in old if shot.link and shows_gain(shot.link.loss)}  # by a bad reference
    for shot in old:
        replaced = shot.slot in slots or (bool(shot.flaw) and shot.fibre in fibres)
        if shot.link and shot.fibre in traced:
            # An OTDR cannot see polarity, so it cannot clear a wrong one.
            crossed = limits.polarity in POLARITIES and shot.link.polarity not in ("", limits.polarity)
            replaced = not crossed and (replaced or not _fails(limits, shot))
        elif shot.link and shot.file in spoilt:
            replaced = replaced or not _fails(limits, shot)
        if not replaced:
            yield shot


def _carried(project: Project, last: Attempt, found: Sequence[FibreResult]) -> list[FibreResult]:
    kept = []
    for shot in _still_standing(project, last, found):
        if shot.file is None:
            kept.append(FibreResult(shot, None))
            continue
        file = last.record.files[shot.file]
        if (content := project.store.attachments.read(file["sha256"])) is not None:
            kept.append(FibreResult(shot, Attachment(file["name"], content, mark_of(file))))
    return kept
