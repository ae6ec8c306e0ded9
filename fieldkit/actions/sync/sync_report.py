"""Builds the sync report. It persists until acknowledged, so a crash cannot lose an alarm."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from time import sleep
from weakref import WeakKeyDictionary

from fieldkit.actions.project.project import Project
from fieldkit.actions.sync.merge import merge, try_out
from fieldkit.actions.work.waiting import held_up
from fieldkit.common.reporter import Reporter, silent
from fieldkit.rules.engine.alarms import Alarm, alarm_of
from fieldkit.rules.engine.history import UNPLACED, History
from fieldkit.rules.engine.other_racks import OtherRacks
from fieldkit.rules.engine.progress import RackProgress, awaiting
from fieldkit.rules.engine.project_state import ProjectState
from fieldkit.rules.model.step import ENERGISED
from fieldkit.rules.records.ids import natural
from fieldkit.rules.records.record import Record
from fieldkit.rules.signoff import witnessing
from fieldkit.rules.sync_report import URGENCY, Clocks, MergeProblem, notices, part_news, punch_news, troubles
from fieldkit.store.intervals import IntervalSet

_PENDING = "sync.owed"
_RACKS_AT_ONCE = 4


@dataclass(frozen=True)
class RackNews:
    """What the merged records changed on one rack."""

    id: str
    name: str
    records: int
    people: list[str]
    passed: list[str]  # the steps that are passed now and were not before
    state: str
    next: str
    waived: list[str]  # among the passed


@dataclass
class SyncReport:
    """Everything that merges have changed since the last acknowledged report."""

    upto: int = 0
    records: int = 0
    people: dict[str, int] = field(default_factory=dict)
    alarms: list[Alarm] = field(default_factory=list)
    troubles: list[MergeProblem] = field(default_factory=list)  # the most urgent first
    warnings: list[str] = field(default_factory=list)
    waiting: list[str] = field(default_factory=list)  # one line for each rack that waiting records block
    clocks: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    racks: list[RackNews] = field(default_factory=list)


@dataclass
class _Part:
    """One rack's part of the report, or that of the project-wide records."""

    clocks: Clocks
    people: Counter[str] = field(default_factory=Counter)
    told: SyncReport = field(default_factory=SyncReport)


class _Comparison:
    """Compares the project with what it was before the record numbered `first` arrived."""

    def __init__(self, project: Project, due: IntervalSet) -> None:
        self.first, self.state = due.parts[0][0], project.state
        self.prepared: dict[tuple[str, int], _Part] = {}  # by rack, and the number of its last record
        records = self.state.dag.records
        old, self.new = self.split(project, due, list(records.values()))
        self.earlier = ProjectState(old) if self.new else self.state

    def split(
        self, project: Project, due: IntervalSet, records: Sequence[Record]
    ) -> tuple[list[Record], list[Record]]:
        seqs = project.store.records.locate(record.id for record in records)
        old = [record for record in records if seqs[record.id][0] < self.first]
        return old, [record for record in records if seqs[record.id][0] in due]

    def counted(self, project: Project, new: Sequence[Record], known: dict[str, Record]) -> _Part:
        clocks = Clocks(self.state.trust_store, project.key.public, project.clock.now())
        for record in () if project.practice else new:  # a practice clock runs fast on purpose
            clocks.check(record, known)
        return _Part(clocks, Counter(record.person for record in new))

    def part(self, project: Project, due: IntervalSet, now: RackProgress) -> _Part:
        history, around = now.history, now.other_racks
        old, new = self.split(project, due, history.records)
        part = self.counted(project, new, history.dag.records)
        if now.rack != UNPLACED:
            seqs = project.store.records.locate(other.id for other in around.attempts)
            known = tuple(other for other in around.attempts if seqs[other.id][0] < self.first)
            earlier = History(now.rack, self.earlier, old, unproved=project.store.links.unproved(now.rack))
            _compare(project, part.told, RackProgress(earlier, None, OtherRacks(known)), now, new)
        return part


_comparisons = WeakKeyDictionary[Project, _Comparison]()


def _comparison(project: Project, due: IntervalSet) -> _Comparison:
    kept = _comparisons.get(project)
    if kept is None or kept.first != due.parts[0][0] or kept.state is not project.state:
        kept = _comparisons[project] = _Comparison(project, due)
    return kept


def _stands_alone(around: OtherRacks) -> bool:
    return not (around.attempts or around.plans or around.waiting)


def take_in(project: Project, records: Iterable[Record]) -> int:
    """Merge a few racks at a time, so a running test is never kept waiting. Returns the number added."""
    by_rack = [list(some) for _, some in groupby(sorted(records, key=_rack), _rack)]
    taken = 0
    for at in range(0, len(by_rack), _RACKS_AT_ONCE):
        if at:
            sleep(0.002)  # Python's locks are not fair: let a waiting thread have its turn
        some = list(chain.from_iterable(by_rack[at : at + _RACKS_AT_ONCE]))
        trial = try_out(project, some)
        with project.writing():
            before = project.store.records.last_seq()
            merged = merge(project, some, trial)
            if merged.accepted:
                new, racks = _unreported(project)
                new |= IntervalSet.joined([(before + 1, before + len(merged.accepted))])
                project.store.preferences.set(_PENDING, [str(new), sorted({*racks, *merged.racks})])
        taken += len(merged.accepted)
        for rack in {record.rack for record in merged.accepted if record.rack}:
            _prepare(project, rack)
    return taken


def _prepare(project: Project, rack: str) -> None:
    """Work out a new rack's part while the merge still has it in memory, since loading it is slow."""
    with project.reading():
        (due, _), (first, last) = _unreported(project), project.store.records.span(rack)
        if first in due and _stands_alone(project.other_racks(rack)):
            comparison = _comparison(project, due)
            comparison.prepared[rack, last] = comparison.part(project, due, project.progress(rack))


def _unreported(project: Project) -> tuple[IntervalSet, list[str]]:
    """The records not yet reported, and the racks that they may have changed."""
    new, racks = project.store.preferences.get(_PENDING) or ("", [])
    return IntervalSet.parse(new), racks


def _rack(record: Record) -> str:
    return record.rack or ""


def pending(project: Project, progress: Reporter = silent) -> SyncReport:
    """The report on what has arrived since the last `acknowledge`."""
    with project.reading():
        due, racks = _unreported(project)
        comparison = _comparison(project, due) if due else None
    waiting = [
        f"{one.name}{', which is ENERGISED' if ENERGISED in one.hazards else ''}: {awaiting(one.awaited)}"
        for one in held_up(project)
    ]
    if not comparison:
        return SyncReport(waiting=waiting)
    report, project_state = SyncReport(due.parts[-1][1], waiting=waiting), comparison.state
    whole, key = comparison.counted(project, comparison.new, project_state.dag.records), project.key.public
    if comparison.earlier.trust_store.active(key) and not project_state.trust_store.active(key):
        report.warnings.append("THIS LAPTOP IS REVOKED, so only its fails count. Ask for a new invitation.")
    report.notices += dict.fromkeys(notices(project_state, comparison.new))
    for done, rack in enumerate(racks):
        if done:
            progress(done, len(racks), "Working out what changed")
        part = _part(project, comparison, due, rack)
        whole.people += part.people
        whole.clocks.include(part.clocks)
        report.alarms += part.told.alarms
        report.troubles += part.told.troubles
        report.notices += part.told.notices
        report.racks += part.told.racks
    report.records, report.people = whole.people.total(), dict(whole.people.most_common())
    report.clocks = whole.clocks.warnings()
    report.troubles.sort(key=lambda trouble: (URGENCY.index(trouble.state), natural(trouble.name)))
    report.racks.sort(key=lambda news: natural(news.name))
    return report


def _part(project: Project, comparison: _Comparison, due: IntervalSet, rack: str) -> _Part:
    with project.reading():
        project_state, around = project.state, project.other_racks(rack)
        prepared = comparison.prepared.get((rack, project.store.records.span(rack)[1]))
        if prepared and project_state is comparison.state and _stands_alone(around):
            return prepared
        records, unproved = project.store.records.of(rack), project.store.links.unproved(rack)
    now = RackProgress(History(rack, project_state, records, unproved=unproved), None, around)
    return comparison.part(project, due, now)


def _compare(
    project: Project, report: SyncReport, before: RackProgress, now: RackProgress, new: list[Record]
) -> None:
    if (alarm := alarm_of(now.history)) and alarm != alarm_of(before.history):
        report.alarms.append(alarm)
    report.troubles += troubles(before, now)
    report.notices += (*punch_news(before, now), *part_news(before, now))
    report.notices += witnessing.news(before, now)
    if new and (summary := project.summary(now.rack)):
        had = {step.id for step in before.steps.values() if step.done and before.run.number == now.run.number}
        passed = [step.id for step in now.steps.values() if step.done and step.cells and step.attempts]
        people = sorted({record.person for record in new})
        passed = [step for step in passed if step not in had]
        waived = [step for step in passed if now.steps[step].waived]
        report.racks.append(
            RackNews(now.rack, now.name, len(new), people, passed, summary.state, summary.next, waived)
        )


def acknowledge(project: Project, report: SyncReport | None = None) -> None:
    """Mark a report as seen. With no report, clear all that is pending, as after joining."""
    with project.reading():
        due, _ = _unreported(project)
        if due and (report is None or due.parts[-1][1] <= report.upto):
            project.store.preferences.set(_PENDING, None)
            _comparisons.pop(project, None)
