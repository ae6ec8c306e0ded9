"""Three to five laptops, random work, wrong clocks, restores and syncs, all through the real actions."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from fieldkit.actions import attempts, corrections, edits, syncing
from fieldkit.actions.project import Evidence, Project
from fieldkit.actions.verification import verify_project
from fieldkit.rules.errors import Refused
from fieldkit.rules.states import State
from tests.support import add_rack, advance, all_records, do, hold_entry, new_project, supervisor
from tests.sync.laptops import WrongClock, ids, invited, meet, packs_in

RUNS = int(os.environ.get("FIELDKIT_FLEET_RUNS", "5"))
laptops, sticks = st.integers(0, 19), st.sampled_from(["red", "blue"])
steps = st.sampled_from(["pressure-hold", "pressure-hold", "torque", "refill", "pdu-on", "inspect-clean"])


class Fleet(RuleBasedStateMachine):
    def __init__(self, template):
        super().__init__()
        self.template, self.home = template, Path(tempfile.mkdtemp(dir=template.parent))
        self.laptops, self.backups = [], {}
        self.shared = set()

    @initialize(count=st.integers(3, 5))
    def begin(self, count):
        self.laptops = [
            Project(shutil.copytree(self.template / str(n), self.home / str(n))) for n in range(count)
        ]
        self.rack = self.laptops[0].rack("A01")
        self.backups = {laptop.folder: self.template / laptop.folder.name for laptop in self.laptops}

    def pick(self, n):
        return self.laptops[n % len(self.laptops)]

    @rule(n=laptops, count=st.integers(1, 5))
    def work(self, n, count):
        laptop = self.pick(n)
        with laptop.writing(), suppress(Refused):
            for _ in range(count):
                progress = laptop.progress(self.rack)
                cooling = (
                    "make-safe",
                    "torque",
                    "pressure-hold",
                    "refill",
                    "cdu-on",
                    "coolant-stable",
                    "pdu-on",
                )
                step = next((step for step in cooling if not progress[step].done), "make-safe")
                do(laptop, self.rack, step)

    @rule(n=laptops, drop=st.sampled_from(["0", "0.101"]))
    def hold(self, n, drop):
        with suppress(Refused):
            attempts.record(self.pick(n), self.rack, "pressure-hold", hold_entry(drop))

    @rule(n=laptops, step=steps)
    def fail(self, n, step):
        item = next(iter(self.pick(n).progress(self.rack)[step].cells))
        attempts.fail(
            self.pick(n), self.rack, step, "Bad", item=item, files=[Evidence("photo", os.urandom(8))]
        )

    @rule(n=laptops, step=steps, deed=st.sampled_from(["redo", "void", "waive", "replan"]))
    def meddle(self, n, step, deed):
        laptop = self.pick(n)
        key, tried = supervisor(laptop), laptop.progress(self.rack)[step].attempts
        with suppress(Refused):
            if deed == "redo":
                do(laptop, self.rack, step)
            elif deed == "waive":
                corrections.waive(laptop, self.rack, step, "Agreed", supervisor=key)
            elif deed == "replan":
                edits.edit(laptop, [edits.Edit(self.rack, {"lifter_kg": str(2000 + n)})], supervisor=key)
            elif tried:
                corrections.void(laptop, self.rack, tried[-1].id, "A slip", supervisor=key)

    @rule(n=laptops, hours=st.integers(-9000, 9000))
    def set_clock(self, n, hours):
        self.pick(n).clock = WrongClock(hours=hours)

    @rule(
        order=st.lists(laptops, min_size=1, max_size=3),
        stick=sticks,
        pulled=st.sampled_from([False, False, True]),
    )
    def sync(self, order, stick, pulled):
        for laptop in map(self.pick, order):
            outcome = syncing.sync(laptop, str(self.home / stick))
            assert not outcome.error
            self.shared |= ids(laptop)
            self.no_fail_is_covered(laptop)
        if pulled and outcome.sent:
            last = packs_in(self.home / stick)[-1]
            last.write_bytes(last.read_bytes()[:-10])
            self.backups.pop(laptop.folder, None)  # it may now be the only one with those records

    @rule(n=laptops)
    def back_up(self, n):
        folder = self.pick(n).folder
        if folder in self.backups:
            self.reopen(n, lambda: self.backups.update({folder: shutil.copytree(folder, self.spare())}))

    @rule(n=laptops)
    def restore(self, n):
        laptop = self.pick(n)
        if backup := self.backups.get(laptop.folder):
            self.reopen(
                n, lambda: shutil.copytree(backup, laptop.folder.rename(self.spare()) and laptop.folder)
            )

    def spare(self):
        return Path(tempfile.mkdtemp(dir=self.home)) / "copy"

    def reopen(self, n, meanwhile):
        laptop = self.pick(n)
        laptop.close()
        meanwhile()
        self.laptops[n % len(self.laptops)] = Project(laptop.folder, clock=laptop.clock)

    def no_fail_is_covered(self, laptop):
        """Worked out from the records' parents alone."""
        ancestors, tried, voided = {}, {}, set()
        for record in all_records(laptop):
            ancestors[record.id] = set(record.parents).union(
                *(ancestors[parent] for parent in record.parents)
            )
            if record.kind == "attempt":
                tried.setdefault((record.data["step"], record.data["item"]), []).append(record)
            elif record.kind == "void":
                voided.add(record.data["attempt"])
        progress = laptop.progress(self.rack)
        for (step, item), records in tried.items():
            fails = {record.id for record in records if record.data["verdict"] == "fail"} - voided
            passes = [record for record in records if record.data["verdict"] == "pass"]
            if progress[step].cells[item].state is State.PASSED:
                assert all(any(fail in ancestors[one.id] for one in passes) for fail in fails), step
            if step == "pressure-hold" and progress["pdu-on"].state is State.PASSED:
                assert progress[step].state is State.PASSED
                assert any(fails <= ancestors[power.id] for power in tried["pdu-on", None])

    def teardown(self):
        try:
            if self.laptops:
                self.all_agree()
        finally:
            for laptop in self.laptops:
                laptop.close()
            shutil.rmtree(self.home)

    def all_agree(self):
        # All that was ever synced, and all that a laptop still holds.
        everything = self.shared.union(*map(ids, self.laptops))
        first = self.laptops[0]
        for stick in ("red", "blue"):
            meet(self.home / stick, *self.laptops)
        meet(self.home / "red", *self.laptops)

        def view(laptop):
            steps = laptop.progress(self.rack).steps.values()
            cells = [
                (s.id, c.item, c.state, c.why, [a.id for a in c.current])
                for s in steps
                for c in s.cells.values()
            ]
            return ids(laptop), laptop.records.waiting(), laptop.racks(), cells

        assert ids(first) == everything
        assert all(view(laptop) == view(first) for laptop in self.laptops[1:])
        assert len({laptop.attachments.last_seq() for laptop in self.laptops}) == 1
        self.no_fail_is_covered(first)
        assert verify_project(self.laptops[-1]).problems == []


def test_a_fleet_ends_in_one_state_with_nothing_lost(tmp_path):
    template = tmp_path / "template"
    with new_project(template / "0") as founder:
        advance(founder, add_rack(founder, trunks=1), until="pressure-hold")
        for n in range(1, 5):
            invited(founder, template / str(n), f"Technician {n}").close()
    budget = settings(max_examples=RUNS, stateful_step_count=30, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Fleet(template), settings=budget)
