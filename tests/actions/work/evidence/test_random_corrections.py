"""Three laptops work on two linked racks at random, with voids, new runs, recalls and revocations.

Cached state must match a fresh computation, the laptops must agree, and the crew must be able to finish.
FIELDKIT_WALKS sets the number of seeds.
"""

import os
import random
from contextlib import suppress
from itertools import count

import pytest

from fieldkit.actions.plans import edits
from fieldkit.actions.steps.fibre.importing import import_results
from fieldkit.actions.verify import derived_tables
from fieldkit.actions.work import attempts, corrections, dock, replacing, runs
from fieldkit.common.errors import FieldkitError
from fieldkit.readers.archives import ArchiveFile
from tests.actions.steps.test_log import Rack
from tests.actions.work.evidence.crew import Crew, loss_table, said
from tests.actions.work.evidence.test_withdrawn import calibrate, recall, revoke
from tests.support import SERIAL, add_rack, all_records, carry, do, second_laptop, supervisor

FIGURES = {"nodes": "2", "gpus": "2", "ports": "2", "min_busbw": "500", "bios": "7", "bmc": "8", "vbios": "9"}
USUAL = {"go on": 4, "do": 2, "fibres": 3, "one log": 1, "fail": 1, "void": 3, "waive": 1, "sync": 3}
RARE = ("new run", "replace", "recall", "revoke", "drop", "make safe", "sheet")
WEIGHTS = USUAL | dict.fromkeys(RARE, 0.15)


def states(progress):
    return {
        (step.id, item): cell.state for step in progress.steps.values() for item, cell in step.cells.items()
    }


def bring(source, target):
    held = {file["sha256"] for record in all_records(source) for file in record.files}
    with target.writing():
        attachments = target.store.attachments
        attachments.add({key: source.store.attachments.read(key) for key in attachments.lacking(held)})
    carry(source, target)


class Walk:
    def __init__(self, crew, seed):
        self.crew, self.chance, self.key = crew, random.Random(seed), supervisor(crew.project)
        self.moves = seed % 3 < 2  # or else it installs
        procedure = "move" if self.moves else "install"
        self.racks = [
            add_rack(crew.project, name, trunks=0, procedure=procedure, **FIGURES) for name in ("A01", "A02")
        ]
        crew.link("A01", "A02")
        self.laptops, self.tables, self.counter = [crew.project], [], count(1)

    def fibres(self, laptop, rack, step, how="new"):
        if how == "old" and self.tables:
            rows = self.chance.choice(self.tables[-3:])
        else:
            fibres = [self.chance.randint(1, 4)] if how == "one" else range(1, 5)
            self.tables.append(rows := loss_table(next(self.counter), "LINK", fibres, 3 * (how == "dirty")))
        file = ArchiveFile(f"t{self.tables.index(rows)}.csv", "\n".join(rows).encode())
        import_results(laptop, rack, step, [file], serial=SERIAL)

    def logs(self, laptop, rack, step, *, one=False):
        nodes = Rack.__new__(Rack)
        nodes.project, nodes.id, nodes.days = laptop, rack, 2 * next(self.counter)
        files = nodes.logs(step)
        nodes.give(step, dict([self.chance.choice(list(files.items()))]) if one else files)

    def work(self, laptop, rack, step):
        {"fibre": self.fibres, "log": self.logs}.get(step.step.kind, do)(laptop, rack, step.id)

    def move(self):
        chance, key = self.chance, self.key
        (laptop, peer), rack = chance.sample(self.laptops, 2), chance.choice(self.racks)
        progress, as_crew = laptop.progress(rack), Crew(self.crew.cli, laptop, self.crew.folder)
        near = [step for step in progress.steps.values() if step.attempts][-8:]
        often = ("otdr", "inspect-clean", "baseline-inventory", "make-safe", "gpus")
        step = chance.choice([*near, *(progress.steps[one] for one in often if one in progress.steps)])
        match chance.choices(list(WEIGHTS), list(WEIGHTS.values()))[0]:
            case "go on":
                for _ in range(4):
                    if following := laptop.progress(rack).next:
                        self.work(laptop, rack, following)
            case "do":
                self.work(laptop, rack, step)
            case "fibres":
                self.fibres(laptop, rack, "otdr", chance.choice(("new", "old", "old", "one", "dirty")))
            case "one log" if step.id in ("nvlink", "fabric", "stress", "firmware", "optics"):
                self.logs(laptop, rack, step.id, one=True)
            case "fail":
                attempts.fail(laptop, rack, step.id, "Bad", item=chance.choice(list(step.cells) or [None]))
            case "void" if step.attempts:
                corrections.void(laptop, rack, chance.choice(step.attempts).id, "Wrong", supervisor=key)
            case "waive":
                corrections.waive(laptop, rack, step.id, "Late", supervisor=key)
            case "sync":
                bring(peer, laptop)
            case "new run":
                at_receive = self.moves and chance.random() < 0.7
                runs.begin_run(laptop, rack, reason="Again", at_receive=at_receive, supervisor=key)
                place = {"new_position": f"Z{self.racks.index(rack)}", "new_site": "Hall 2"}
                edits.edit(laptop, [edits.Edit(rack, place)], supervisor=key)
            case "replace":
                replacing.replace_part(laptop, rack, chance.choice(["LINK", "A01-W01"]), "Bad")
            case "recall":
                recall(as_crew, "otdr")
                calibrate(as_crew, "otdr")
            case "revoke":
                revoke(self.crew, Crew(self.crew.cli, self.laptops[-1], self.crew.folder))
            case "drop" if rack == self.racks[1]:
                edits.edit(
                    laptop, [edits.Edit(rack, cables=dict.fromkeys(progress.plan.trunks))], supervisor=key
                )
            case "make safe":
                do(laptop, rack, "make-safe")
            case "sheet":
                dock.read_sheet(laptop, dock.code_of(peer, rack))

    def check(self):
        for laptop in self.laptops:
            for rack in self.racks:
                fresh = derived_tables.recomputed(laptop, rack)
                assert states(laptop.progress(rack)) == states(fresh)
                assert not derived_tables.differs(laptop, fresh)

    def sync_all(self):
        first, *others = self.laptops
        for source, target in (*((one, first) for one in others), *((first, one) for one in others)):
            bring(source, target)

    def settle(self, rack, step):
        """Do the next step, or what a supervisor must decide first."""
        laptop, key = self.crew.project, self.key
        if any(cell.attempt_set.undecided for cell in step.cells.values()):
            corrections.void_final(laptop, rack, step.id, "A mistake", supervisor=key)
        elif step.step.each and not step.cells:
            corrections.declare_none(laptop, rack, step.id, supervisor=key)
        elif step.step.each == "trunk" and not laptop.plan(rack).trunks:
            corrections.waive(laptop, rack, step.id, "Dropped", supervisor=key)
        elif any("make-safe" in why for why in laptop.progress(rack).obstacles(step.id)):
            do(laptop, rack, "make-safe")
        else:
            self.work(laptop, rack, step)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("FIELDKIT_WALKS", "3"))))
def test_random_corrections_leave_one_state_and_a_way_on(crew, tmp_path, seed):
    walk, first = Walk(crew, seed), crew.project
    until = walk.chance.choice(["otdr", "otdr", "connect-mpo", "nvlink", "quarantine", "receive"])
    for rack in walk.racks:
        while (step := first.progress(rack).next).id != until:
            walk.work(first, rack, step)
    with second_laptop(first, tmp_path / "two") as second, second_laptop(first, tmp_path / "three") as third:
        walk.laptops += [second, third]
        walk.sync_all()
        for turn in range(50):
            with suppress(FieldkitError):
                walk.move()
            if turn % 5 == 0:
                walk.check()
        walk.sync_all()
        walk.check()
        for rack in walk.racks:
            assert (
                states(first.progress(rack)) == states(second.progress(rack)) == states(third.progress(rack))
            )
    for _ in range(200):
        for rack in walk.racks:
            if step := first.progress(rack).next:
                with suppress(FieldkitError):  # it may have to wait for the trunk's other end
                    walk.settle(rack, step)
    for rack in walk.racks:
        progress = first.progress(rack)
        assert progress.signature("accepted"), (progress.next.id, progress.obstacles(progress.next.id))
    assert (verified := crew("verify")).status == 0, said(verified)
