"""The parts that the check of a project is split into. Each reads its share of the database once."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import chain, zip_longest
from typing import NamedTuple

from fieldkit.actions.project.project import Project
from fieldkit.actions.verify import derived_tables
from fieldkit.actions.work.rereading import misread
from fieldkit.common.errors import Damaged
from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.records.record import Record
from fieldkit.rules.signoff.false_passes import find_false_passes
from fieldkit.store import checks

_ATTACHMENTS_A_PART = 2000  # about one rack's


class PartKind(Enum):
    FILE = auto()
    RECORDS = auto()
    RACKS = auto()  # its records, and then its verdicts and derived tables
    ATTACHMENTS = auto()


class Part(NamedTuple):
    kind: PartKind
    rack: str | None = None
    attachments: range = range(0)


@dataclass
class PartFindings:
    """What one part found."""

    damage: list[str] = field(default_factory=list)  # which rebuilding tables cannot repair
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    out_of_step: list[str] = field(default_factory=list)  # the racks whose derived tables differ
    records: int = 0
    lacking: list[int] = field(default_factory=list)  # the first 64 bits of each absent attachment's name


def parts_of(project: Project, *, judging: bool) -> list[Part]:
    """The file and the project-wide records come first, since every rack is judged by them."""
    database = project.store.database
    listed = {row[0] for row in database.sql("SELECT rack FROM summary")} if judging else set()
    racks = sorted((listed | project.store.records.racks()) - {None}, key=str)
    batches = checks.attachment_batches(database, _ATTACHMENTS_A_PART)
    # The two kinds take turns, so that the pace is even and the time left can be told from it.
    turns = zip_longest(
        (Part(PartKind.RACKS if judging else PartKind.RECORDS, rack) for rack in racks),
        (Part(PartKind.ATTACHMENTS, attachments=batch) for batch in batches),
    )
    return [Part(PartKind.FILE), Part(PartKind.RECORDS), *filter(None, chain.from_iterable(turns))]


def damage_in(error: Damaged) -> str:
    return str(error).partition(" Run `")[0]


def check(project: Project, part: Part) -> PartFindings:
    found, database = PartFindings(), project.store.database
    if part.kind is PartKind.ATTACHMENTS:
        try:
            for name in checks.altered_attachments(database, part.attachments):
                found.damage.append(f"Attachment {name[:12]} has been damaged or altered.")
        except Damaged as error:
            found.damage.append(damage_in(error))
        return found
    with project.reading():
        try:
            if part.kind is PartKind.FILE:
                found.damage += _file_damage(project)
                return found
            records = _records(project, part.rack, found)
        except Damaged as error:
            found.damage.append(damage_in(error))
        if part.kind is PartKind.RACKS and part.rack and not found.damage:
            history = History(part.rack, project.state, records)
            _judge(project, RackProgress(history, None, project.other_racks(part.rack)), found)
    return found


def _file_damage(project: Project) -> Iterator[str]:
    database = project.store.database
    with checks.larger_cache(database):
        yield from (f"SQLite finds the file damaged: {cause}" for cause in checks.file_damage(database))
    for record_id in checks.records_after_gaps(database):
        yield f"Records were removed from the database before {record_id[:12]}."
    if checks.has_gaps(database, "attachment"):
        yield "Attachments were removed from the database."


def _records(project: Project, rack: str | None, found: PartFindings) -> list[Record]:
    rows = list(checks.checked_records(project.store.database, rack))
    found.damage += (fault for _, _, fault in rows if fault)
    found.records = len(rows)
    sound = [(seq, record) for seq, record, fault in rows if not fault]
    order = {record.id: seq for seq, record, _ in rows}
    outside = {parent for _, record in sound for parent in record.parents} - order.keys()
    order |= {key: seq for key, (seq, of) in project.store.records.locate(outside).items() if of is None}
    trust_store = project.state.trust_store
    for seq, record in sound:
        name = f"Record {record.id[:12]}"
        if record.project != project.id or not trust_store.knows(record):
            found.damage.append(f"{name} is from another project, or from a laptop that was never invited.")
        if record.rack != rack:
            found.damage.append(f"{name} is filed under the wrong rack.")
        if any(order.get(parent, seq) >= seq for parent in record.parents):
            found.damage.append(f"{name} names a parent that is missing.")
    named = (file["sha256"] for _, record in sound for file in record.files)
    found.lacking = [int(key[:16], 16) for key in project.store.attachments.lacking(named)]
    return [record for _, record in sound]


def _judge(project: Project, progress: RackProgress, found: PartFindings) -> None:
    if not project.store.database.outdated and derived_tables.differs(project, progress):
        found.out_of_step.append(progress.name)
    problems, warnings = find_false_passes(progress)
    found.problems += (f"{progress.name}: {problem}" for problem in problems)
    found.warnings += (f"{progress.name}: {why}" for why in (*warnings, *misread(project, progress).values()))
