"""Two laptops, two sticks and two racks, from copies that an honest crew has taken part of the way."""

import shutil
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from itertools import count
from random import Random

from fieldkit.actions.instruments import register
from fieldkit.actions.plans import edits, importing
from fieldkit.actions.sync import membership, syncing
from fieldkit.actions.sync.create import found
from fieldkit.actions.workstation import Workstation
from fieldkit.rules.engine.states import State
from tests.careless.truth import FORBID_POWER, STEP_OF, Truth
from tests.compat import evidence
from tests.compat.script import Calendar

PASSPHRASE = "a long enough passphrase"
LAPTOPS, STICKS, RACKS = ("first", "second"), ("red", "blue"), tuple(evidence.SLOTS)
# All three read steady, whatever the loop does.
COARSE, FAULTY, OVERDUE = "G-50", "G1", "G-OLD"
OVERDUE_AFTER = timedelta(5)


@dataclass
class World:
    """All that is not on a disk, so that a copy of it goes with a copy of the folder."""

    calendar: Calendar = field(default_factory=Calendar)
    truth: Truth = field(default_factory=Truth)
    nodes: dict = field(default_factory=lambda: dict(evidence.NODES))
    used: list = field(default_factory=list)  # each measurement that a record holds


class Site:
    def __init__(self, folder, world, supervisor, laptops, seed):
        self.folder, self.world, self.supervisor, self.laptops = folder, world, supervisor, laptops
        self.truth, self.calendar, self.chance = world.truth, world.calendar, Random(seed)
        self.diary, self.findings, self._files = [], {}, count()
        self.hand_over = False  # whether the move under way brings in the other laptop

    def say(self, text):
        self.diary.append(text)

    def find(self, kind, text):
        if kind not in self.findings:
            self.findings[kind] = text
            self.say(f"!! {kind}: {text}")

    def save(self, files):
        folder = self.folder / "files" / str(next(self._files))
        return [evidence.write(folder / name, content) for name, content in files.items()]

    def sync(self, laptop, stick):
        self.calendar.spend(minutes=1)
        return syncing.sync(laptop, str(self.folder / stick))

    def sync_all(self):
        first, *others = self.laptops.values()
        for laptop in (first, *others, first):
            self.sync(laptop, STICKS[0])

    def held(self, laptop, *, waiting=False):
        tables = ("record", "waiting") if waiting else ("record",)
        return {row[0] for table in tables for row in laptop.store.database.sql(f"SELECT id FROM {table}")}

    def check_standing(self):
        """No laptop goes on showing a rack as powered or signed, once it could know better."""
        for laptop in self.laptops.values():
            for rack in filter(self.truth.of_rack, RACKS):
                progress = laptop.progress(laptop.rack(rack))
                if progress.signature("moved"):
                    self.check(laptop, rack, "stays signed", STEP_OF)
                elif progress["pdu-on"].state is State.PASSED:
                    self.check(laptop, rack, "stays cleared for power", FORBID_POWER)

    def check(self, laptop, rack, deed, sorts, *, waiting=False):
        if not (faults := [fault for fault in self.truth.of_rack(rack) if fault.sort in sorts]):
            return
        held = self.held(laptop, waiting=waiting)
        progress = laptop.progress(laptop.rack(rack))
        for fault in faults:
            cells = progress[STEP_OF[fault.sort]].cells
            item = progress.plan.items_called(fault.where)[0] if fault.sort == "dirt" else next(iter(cells))
            passes = [attempt.id for attempt in cells[item].sound]
            passes += _retests_at_the_other_end(laptop, progress, item, held & fault.shown_by.keys())
            if name := self.truth.knowable(fault, passes, held):
                if not self.truth.knowable(fault, passes, self.held(laptop)):
                    name = "a record that waits behind a cut-off pack"
                self.find(name, f"{rack} {deed} on the {laptop.folder.name} laptop, with {fault}")


def _retests_at_the_other_end(laptop, progress, item, fails):
    """A trunk's fails at the other rack are answered by a pass there that has seen them all."""
    others = set(laptop.racks_with(item)) - {progress.rack} if fails and item in progress.plan.cables else ()
    for there in map(laptop.progress, others):
        bits = [there.history.dag.bit.get(fail, 0) for fail in fails]
        passes = there[STEP_OF["dirt"]].cells[item].sound
        yield from (one.id for one in passes if all(bit & one.seen for bit in bits))


@contextmanager
def opened(folder, world, supervisor, seed):
    with world.calendar.in_force(), ExitStack() as stack:
        laptops = {name: stack.enter_context(Workstation(folder / name)) for name in LAPTOPS}
        yield Site(folder, world, supervisor, laptops, seed)


def begin(folder, world):
    """A project on both laptops, with its plan and instruments. Gives the supervisor's key."""
    with (
        world.calendar.in_force(),
        found(folder / LAPTOPS[0], "Hall move", "Supervisor", PASSPHRASE) as first,
    ):
        key, today = first.unlock(PASSPHRASE), world.calendar.now.date()
        edits.set_rack_type(first, "small", evidence.TYPE, like="hgx-liquid", supervisor=key)
        request = importing.Request(tuple(evidence.write_plan(folder / "files")))
        importing.apply(first, importing.preview(first, first.folder, request))
        gauges = [("gauge", one) for one in ((COARSE, "0.5"), (FAULTY, "0.005"), (OVERDUE, "0.005"))]
        for sort, (serial, accuracy) in (*evidence.INSTRUMENTS.items(), *gauges):
            due = today + (OVERDUE_AFTER if serial == OVERDUE else timedelta(300))
            register.enter(first, sort, serial, "Model", today - timedelta(60), due, Decimal(accuracy))
        first.switch_person("Technician")
        membership.invite(first, folder / "files" / "crew.invite", supervisor=key)
        membership.join(folder / LAPTOPS[1], folder / "files" / "crew.invite", "Technician").close()
    for stick in STICKS:
        (folder / stick).mkdir()
    return key


def copy(source, target):
    shutil.copytree(source, target, ignore=lambda at, _: ["files"] if at == str(source) else [])
