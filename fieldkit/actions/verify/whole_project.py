"""Runs every part of the check of a project, on two cores if it is large, and adds up what they find."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

from fieldkit.actions.project import second_core
from fieldkit.actions.project.project import Project
from fieldkit.actions.verify import parts
from fieldkit.actions.verify.parts import Part, PartFindings, PartKind
from fieldkit.actions.verify.stopped import Checkpoint
from fieldkit.common.errors import Damaged
from fieldkit.common.reporter import Reporter


@dataclass
class Total:
    damage: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    out_of_step: list[str] = field(default_factory=list)
    records: int = 0
    attachments: int = 0
    resumed: float = 0  # the share that an earlier check had done
    # By their first byte. As one set, the names of a hall's traces would take more memory than all the rest.
    _lacking: dict[int, "array[int]"] = field(default_factory=lambda: defaultdict(partial(array, "Q")))

    def add(self, found: PartFindings) -> None:
        self.damage += (text for text in found.damage if text not in self.damage[-1:])
        self.problems += found.problems
        self.warnings += found.warnings
        self.out_of_step += found.out_of_step
        self.records += found.records
        for name in found.lacking:
            self._lacking[name >> 56].append(name)

    @property
    def lacking(self) -> int:
        return sum(len(set(names)) for names in self._lacking.values())


def check(project: Project, report: Reporter, *, judging: bool = True, resume: bool = False) -> Total:
    """Check the file, the records and the attachments. With `judging`, also the verdicts and tables."""
    total, store = Total(), project.store
    try:
        records, total.attachments = store.records.last_seq(), store.attachments.last_seq()
        every = parts.parts_of(project, judging=judging)
    except Damaged as error:
        return Total([parts.damage_in(error)])
    racks = sum(part.rack is not None for part in every)
    checkpoint, done = Checkpoint(project) if judging and racks >= second_core.LEAST_RACKS else None, 0
    if checkpoint:
        for found in checkpoint.saved() if resume else ():
            total.add(found)
            done += 1
        checkpoint.keep_first(done)
        total.resumed = done / len(every)
    while done < len(every):
        done = _run(project, every, done, total, checkpoint, report)
        # Nothing is judged from a damaged database, but the rest of its damage is still listed.
        every = [one._replace(kind=PartKind.RECORDS) if one.kind is PartKind.RACKS else one for one in every]
    if total.records < records and not total.damage:
        total.damage.append("The index of records leaves some out.")
    if checkpoint:
        checkpoint.remove()
    return total


def _run(
    project: Project,
    every: Sequence[Part],
    done: int,
    total: Total,
    checkpoint: Checkpoint | None,
    report: Reporter,
) -> int:
    """Run the parts after the first `done`, up to the first sign of damage. Returns how many are done."""
    sound, left = not total.damage, every[done:]
    racks = sum(part.rack is not None for part in left)
    with closing(second_core.in_order(project, parts.check, left, racks=racks)) as results:
        while done < len(every):
            report(done, len(every), "Checking the project")
            total.add(found := next(results))
            if checkpoint and not total.damage:
                checkpoint.add(done, found)
            done += 1
            if sound and total.damage:
                break
    return done
