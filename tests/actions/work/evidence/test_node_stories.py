"""Seeded stories of a rack with three nodes and no host names, checked against what is in each tray.

A dock takes logs in any order, gets the baseline late, and swaps nodes with and without a record.
Once it has the baseline, a node must pass exactly if it is the original or its tray's swap was recorded.
"""

import os
import random
from dataclasses import dataclass

import pytest

from fieldkit.common.errors import BadInput, Refused
from tests.actions.work.evidence.test_nodes_replaced import PASSED, arrive, logs, marked, replace

__all__ = ["arrive"]

STORIES = int(os.environ.get("FIELDKIT_NODE_STORIES", "20"))


@dataclass
class Tray:
    name: str
    host: str
    logged: str = ""  # the host name that its logs last gave
    slot: str = ""  # as the app last showed it
    hardware: str = ""  # empty for the original
    recorded: bool = False  # the swap that put in this hardware
    tested: bool = False  # this hardware has given a log
    ever_recorded: bool = False
    lacks_a_gpu: bool = False

    @property
    def sound(self):
        return not self.lacks_a_gpu and (self.recorded or not self.hardware)


class Story:
    def __init__(self, rack, seed):
        self.rack, self.chance, self.synced, self.spares = rack, random.Random(seed), False, 0
        self.names = ("kept", "listed late", "new for each spare", "changed by the dock")[seed % 4]
        prefix = "b07" if self.names == "changed by the dock" else "a01"
        self.trays = [Tray(name, f"{prefix}-{name}") for name in PASSED]
        self.listed, self.told = False, []

    def note(self, *words):
        self.told.append(" ".join(map(str, words)))

    def give(self, trays, item=None):
        """Returns the trays whose logs were not taken."""
        self.rack.to("gpus")
        hardware = {one.name: one.hardware for one in trays}
        files = logs(self.rack, *hardware, hosts={one.name: one.host for one in trays}, **hardware)
        for name in (f"{one.host}.log" for one in trays if one.lacks_a_gpu):
            files[name] = files[name][: files[name].index("<gpu id")] + files[name].partition("</gpu>")[2]
        try:
            made = {one.readings["host"]: one for one in self.rack.give("gpus", files, item).attempts}
        except (BadInput, Refused):
            made = {}
        self.note([one.host for one in trays], item, {k: (v.item, v.passed) for k, v in made.items()})
        for tray in (one for one in trays if one.host in made):
            tray.slot, tray.logged, tray.tested = made[tray.host].item, tray.host, True
            assert not self.synced or made[tray.host].passed == tray.sound, tray
        return [one for one in trays if one.host not in made]

    def test(self, trays):
        for tray in trays:
            if tray.ever_recorded and tray.host.startswith("spare") and tray.host != tray.logged:
                self.give([tray], tray.slot)
        for tray in self.give(trays):
            used = {one.slot for one in self.trays}
            slot = tray.slot or next(one for one in self.rack.built.nodes if one not in used)
            assert not (self.give([tray], slot) and tray.sound), f"no way to test {tray}"

    def record(self, tray):
        """The technician names the tray, and gives a host name only if asked."""
        slot = f"node-{tray.name[1:]}"
        try:
            made = replace(self.rack, tray.host if self.listed else slot)
        except Refused:
            held = {one.slot for one in self.trays if one.ever_recorded and not one.logged}
            if slot in held:  # to name it again would correct that node's host name
                slot = next(one for one in self.rack.built.nodes if one not in held)
            try:
                host = tray.logged or tray.host.replace(f"spare-{tray.hardware}", f"a01-{tray.name}")
                made = replace(self.rack, tray.slot or slot, host=host)
            except BadInput:  # it lists the names that it knows
                made = replace(self.rack, tray.slot or slot, host=f"a01-{tray.name}")
        self.note("recorded", tray.name, "as", made.part.id, made.host)
        tray.recorded, tray.ever_recorded, tray.slot = True, True, made.part.id

    def swap(self, tray, faulty=0.2):
        self.spares += 1
        tray.hardware, tray.lacks_a_gpu = str(self.spares), self.chance.random() < faulty
        tray.tested = False
        # With no record and no baseline, a new name takes another node's slot, and only a void frees that.
        if self.names == "new for each spare" and (tray.ever_recorded or self.synced):
            tray.host = f"spare-{self.spares}"
        self.note("swapped", tray)

    def sync(self):
        if not self.synced:
            self.note("sync")
            self.rack.sync()
            self.synced = True

    def tell(self):
        chance = self.chance
        if chance.random() < 0.15:
            self.sync()
        self.test(chance.sample(self.trays, chance.randint(1, 2)))
        for _ in range(chance.randint(2, 5)):
            luck, tray = chance.random(), chance.choice(self.trays)
            if luck < 0.3:
                self.test(chance.sample(self.trays, chance.randint(1, 2)))
            elif luck < 0.65:
                self.record(tray)
                self.swap(tray)
                if chance.random() < 0.5:
                    self.test([tray])
            elif luck < 0.85 and (not tray.hardware or (tray.recorded and tray.tested)):
                tray.recorded = False
                self.swap(tray)
            else:
                self.sync()
        self.sync()
        if self.names == "listed late":
            self.rack.list_hosts(chance.sample([one.host for one in self.trays], 3))
            self.listed = True
        self.test(self.trays)
        for tray in (one for one in self.trays if not one.sound):
            self.record(tray)
            self.swap(tray, faulty=0)
        self.test(self.trays)
        assert self.rack.state("gpus") == "passed"
        assert set(marked(self.rack)) == {one.host for one in self.trays if one.recorded}


@pytest.mark.parametrize("seed", range(STORIES))
def test_a_node_passes_only_if_it_is_the_original_or_its_swap_was_recorded(arrive, seed):
    story = Story(arrive(), seed)
    try:
        story.tell()
    finally:
        print(*story.told, sep="\n")
