"""Merges other laptops' records. The result does not depend on order or repetition."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from fieldkit.actions.project.project import Project
from fieldkit.actions.project.rack_cache import MOST_RACKS
from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.project_state import ProjectState
from fieldkit.rules.records.dag import parents_first
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.record import Record


@dataclass
class Merged:
    """Which records a merge accepted, left waiting or refused."""

    accepted: list[Record] = field(default_factory=list)  # parents first; includes any that had been waiting
    waiting: list[Record] = field(default_factory=list)  # all that still wait for a parent
    refused: list[tuple[Record, str]] = field(default_factory=list)  # never stored, with the reason
    racks: set[str] = field(default_factory=set)  # whose progress may have changed


@dataclass(frozen=True)
class Trial:
    """A merge that has been worked out but not stored."""

    version: tuple[int, set[str]]  # the last record's number, and the records that waited
    merged: Merged
    judged: Sequence[History] = ()


def try_out(project: Project, records: Sequence[Record]) -> Trial:
    """Sort and judge records before the transaction, so that it holds the write lock for less time."""
    with project.reading():
        trial = _sorted_out(project, records, project.store.records.waiting())
    racks = {record.rack for record in trial.merged.accepted}
    if None in racks or len(racks) > MOST_RACKS:
        return trial
    return replace(trial, judged=project.judge_ahead(trial.merged.accepted, trial.version[0]))


def _sorted_out(project: Project, records: Iterable[Record], waited: list[Record]) -> Trial:
    version = project.store.records.last_seq(), {record.id for record in waited}
    offered = {record.id: record for record in (*records, *waited)}
    named = {key for record in offered.values() for key in (record.id, *record.parents)}
    here = {key: rack for key, (_, rack) in project.store.records.locate(named).items()}
    return Trial(version, classify(project.state, (r for r in offered.values() if r.id not in here), here))


def merge(project: Project, records: Iterable[Record], trial: Trial | None = None) -> Merged:
    """Merge records that have passed `Record.checked`, in one transaction. `trial` is of the same records."""
    with project.writing():
        waited = {record.id: record for record in project.store.records.waiting()}
        if trial is None or trial.version != (project.store.records.last_seq(), set(waited)):
            trial = _sorted_out(project, records, list(waited.values()))
        merged = trial.merged
        ceased = waited.keys() - {record.id for record in merged.waiting}
        begun = [record for record in merged.waiting if record.id not in waited]
        project.store.records.stop_waiting(ceased)
        project.store.records.keep_waiting(begun)
        if begun or ceased:
            merged.racks = project.note_waiting([*begun, *map(waited.__getitem__, ceased)])
        if merged.accepted:
            merged.racks |= project.take_in(merged.accepted, trial.judged)
    return merged


def classify(project_state: ProjectState, records: Iterable[Record], here: dict[str, str | None]) -> Merged:
    """Sort records into accepted, waiting and refused. `here` maps each stored parent to its rack."""
    merged = Merged()
    wide = list(project_state.dag.records.values())
    ordered = parents_first(records)
    # Project-wide records come first, since they say whose records count.
    for record in sorted(ordered, key=lambda record: record.rack is not None):
        if record.project != project_state.id:
            merged.refused.append((record, "it belongs to another project"))
        elif any(parent not in here for parent in record.parents):
            merged.waiting.append(record)
        elif any(here[parent] not in (None, record.rack) for parent in record.parents):
            merged.refused.append((record, "it names another rack's record as a parent"))
        else:
            joins = record.rack is None and record.kind == RecordKind.JOIN
            behind = len(wide) > len(project_state.dag.records)
            if behind and (joins or not _admitted(project_state, record)):
                project_state = ProjectState(wide)
            if not (_may_join(project_state, record) if joins else _admitted(project_state, record)):
                merged.refused.append((record, "its laptop was never invited"))
                continue
            merged.accepted.append(record)
            here[record.id] = record.rack
            if record.rack is None:
                wide.append(record)
    return merged


def _admitted(project_state: ProjectState, record: Record) -> bool:
    """Whether the record's ancestors admit its laptop. Other records must not affect the answer."""
    dag = project_state.dag
    return bool(
        dag.reach(record.parents) & dag.mask(project_state.trust_store.admissions.get(record.key, ()))
    )


def _may_join(project_state: ProjectState, record: Record) -> bool:
    trust_store, dag, key = project_state.trust_store, project_state.dag, record.endorser or ""
    sponsor = trust_store.invitations.get(key) or trust_store.supervisors.get(key)
    return bool(sponsor and dag.reach(record.parents) & dag.bit[sponsor.record.id])
