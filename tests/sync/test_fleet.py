"""Three to five laptops, random work, wrong clocks, restores and syncs, all through the real actions."""

import shutil
from contextlib import suppress
from random import Random

import pytest

from fieldkit.actions.plans import edits
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.sync import syncing
from fieldkit.actions.verify.own_project import verify_project
from fieldkit.actions.work import attempts, corrections
from fieldkit.actions.workstation import Workstation
from fieldkit.common.errors import Refused
from fieldkit.rules.engine.states import State
from tests.support import add_rack, advance, all_records, do, hold_entry, new_project, supervisor
from tests.sync.laptops import RUNS, WrongClock, ids, invited, meet, packs_in

COOLING = ("make-safe", "torque", "pressure-hold", "refill", "cdu-on", "coolant-stable", "pdu-on")
STEPS = ("pressure-hold", "pressure-hold", "torque", "refill", "pdu-on", "inspect-clean")


class Fleet:
    def __init__(self, template, home, dice):
        self.home, self.dice = home, dice
        names = [str(n) for n in range(dice.randint(3, 5))]
        self.laptops = [Workstation(shutil.copytree(template / name, home / name)) for name in names]
        self.backups = {home / name: template / name for name in names}
        self.rack = self.laptops[0].rack("A01")
        self.synced, self.states = set(), set()

    def act(self):
        odds = {self.work: 6, self.hold: 2, self.fail: 2, self.meddle: 3, self.sync: 8}
        odds |= {self.set_clock: 1, self.back_up: 1, self.restore: 1}
        (deed,) = self.dice.choices(list(odds), odds.values())
        with suppress(Refused):
            deed(self.dice.choice(self.laptops))

    def work(self, laptop):
        for _ in range(self.dice.randint(1, 6)):
            progress = laptop.progress(self.rack)
            do(laptop, self.rack, next((step for step in COOLING if not progress[step].done), "make-safe"))

    def hold(self, laptop):
        attempts.record(laptop, self.rack, "pressure-hold", hold_entry(self.dice.choice(["0", "0.101"])))

    def fail(self, laptop):
        step = laptop.progress(self.rack)[self.dice.choice(STEPS)]
        photo = Attachment("photo", self.dice.randbytes(8))
        attempts.fail(laptop, self.rack, step.id, "Bad", item=next(iter(step.cells)), files=[photo])

    def meddle(self, laptop):
        step, key = laptop.progress(self.rack)[self.dice.choice(STEPS)], supervisor(laptop)
        match self.dice.choice(["redo", "waive", "replan", "void"]):
            case "redo":
                do(laptop, self.rack, step.id)
            case "waive":
                corrections.waive(laptop, self.rack, step.id, "Agreed", supervisor=key)
            case "replan":
                edit = edits.Edit(self.rack, {"lifter_kg": str(self.dice.randint(2000, 2002))})
                edits.edit(laptop, [edit], supervisor=key)
            case "void" if step.attempts:
                corrections.void(laptop, self.rack, step.attempts[-1].id, "A slip", supervisor=key)

    def set_clock(self, laptop):
        laptop.clock = WrongClock(hours=self.dice.randint(-700, 700))

    def sync(self, laptop):
        stick = self.home / self.dice.choice(["red", "red", "blue"])
        outcome = syncing.sync(laptop, str(stick))
        assert not outcome.error
        self.synced |= ids(laptop)
        self.no_fail_is_covered(laptop)
        if outcome.sent and self.dice.random() < 0.15:
            last = packs_in(stick)[-1]
            last.write_bytes(last.read_bytes()[:-10])
            self.backups.clear()  # those records are on laptops alone again, so a restore could wipe them

    def back_up(self, laptop):
        laptop.close()
        if self.backups:
            self.backups[laptop.folder] = shutil.copytree(laptop.folder, self.home / f"{self.dice.random()}")
        self.reopen(laptop)

    def restore(self, laptop):
        if self.backups:
            laptop.close()
            shutil.rmtree(laptop.folder)
            shutil.copytree(self.backups[laptop.folder], laptop.folder)
            self.reopen(laptop)

    def reopen(self, laptop):
        self.laptops[self.laptops.index(laptop)] = Workstation(laptop.folder, clock=laptop.clock)

    def no_fail_is_covered(self, laptop):
        """Worked out from the records' parents alone."""
        seen, tried, voided = {}, {}, set()
        for record in all_records(laptop):
            seen[record.id] = set(record.parents).union(*(seen[parent] for parent in record.parents))
            if record.kind == "attempt":
                tried.setdefault((record.data["step"], record.data["item"]), []).append(record)
            elif record.kind == "void":
                voided.add(record.data["attempt"])
        progress = laptop.progress(self.rack)
        self.states |= {step.state for step in progress.steps.values()}
        for (step, item), records in tried.items():
            fails = {record.id for record in records if record.data["verdict"] == "fail"} - voided
            passes = [record for record in records if record.data["verdict"] == "pass"]
            if progress[step].cells[item].state is State.PASSED:
                assert all(any(fail in seen[one.id] for one in passes) for fail in fails), step
            if step == "pressure-hold" and progress["pdu-on"].state is State.PASSED:
                assert progress[step].state is State.PASSED
                assert any(fails <= seen[power.id] for power in tried["pdu-on", None])

    def view(self, laptop):
        steps = laptop.progress(self.rack).steps.values()
        cells = [
            (s.id, c.item, c.state, c.why, [a.id for a in c.current]) for s in steps for c in s.cells.values()
        ]
        return ids(laptop), laptop.store.records.waiting(), laptop.racks(), cells


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    home = tmp_path_factory.mktemp("fleet")
    with new_project(home / "0") as founder:
        advance(founder, add_rack(founder, trunks=1), until="pressure-hold")
        for n in range(1, 5):
            invited(founder, home / str(n), f"Technician {n}").close()
    return home


@pytest.mark.parametrize("seed", range(RUNS or 2))
def test_a_fleet_ends_in_one_state_with_nothing_lost(template, tmp_path, seed):
    fleet = Fleet(template, tmp_path, Random(seed))
    for _ in range(60):
        fleet.act()
    laptops = fleet.laptops
    everything = fleet.synced.union(*map(ids, laptops))
    fleet.dice.shuffle(laptops)
    syncing.sync(laptops[0], str(tmp_path / "blue"))
    meet(tmp_path / "red", *laptops)

    assert ids(laptops[0]) == everything
    assert all(fleet.view(laptop) == fleet.view(laptops[0]) for laptop in laptops[1:])
    assert len({laptop.store.attachments.last_seq() for laptop in laptops}) == 1
    fleet.no_fail_is_covered(laptops[0])
    assert verify_project(laptops[-1]).problems == []
    assert RUNS or {State.CONFLICT, State.STALE} <= fleet.states  # the usual seeds do meet trouble
    for laptop in laptops:
        laptop.close()
