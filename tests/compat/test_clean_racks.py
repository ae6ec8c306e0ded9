"""A script written for release 0.1 takes two honest, clean racks to the end. It must never need a change."""

from random import Random

import pytest

from fieldkit.actions.work import attempts
from fieldkit.actions.workstation import Workstation
from fieldkit.rules.model.attempt import Source
from tests.compat import evidence
from tests.compat.evidence import NODES, SLOTS, TRUNKS, table, write
from tests.compat.script import STEPS, Calendar


class Script:
    def __init__(self, cli, folder, calendar):
        self.cli, self.folder, self.calendar = cli, folder, calendar
        self.chance, self.taken = Random(1), {}

    def __call__(self, *arguments, data="data", status=0):
        self.calendar.spend(minutes=2)
        done = self.cli(*arguments, "--data", self.folder / data, "--json")
        assert done.status == status, (arguments, done.out, done.err)
        return done.json

    def step(self, rack, step):
        words = [filled for word in STEPS[step] for filled in self._filled(rack, word)]
        done = self("step", rack, step, "--by", "Technician", *words)
        assert (done["verdict"], done["state"], done["left"], done["skipped"]) == ("pass", "passed", [], [])

    def _filled(self, rack, word):
        name = word.strip("{}")
        if name == "trunks":
            return [f"item={trunk}" for trunk in TRUNKS[rack]]
        if name == "cables":
            return [f"item={cable['label']}" for cable in self("rack", "show", rack)["cables"]]
        if not word.startswith("{"):
            return [word.format(rack=rack, slot=SLOTS[rack])]
        if not name.startswith("same_"):
            self.taken[rack, name] = self._measure(rack, name)
        return [f"file={self.taken[rack, name.removeprefix('same_')]}"]

    def _measure(self, rack, name):
        chance, minutes = self.chance, {"burn": 31, "soak": 24 * 60 + 1, "hold_log": 16, "coolant_log": 13}
        when = self.calendar.spend(minutes=minutes.get(name, 1))
        folder = self.folder / "evidence" / f"{when:%m%d-%H%M}"
        if name == "hold_log":
            return write(folder / "hold.csv", table(evidence.hold_rows(chance, lambda at: at / 90_000)))
        if name == "coolant_log":
            return write(folder / "supply.csv", table(evidence.coolant_rows(chance)))
        if name not in ("fibre_table", "traces"):
            return write(folder / f"{NODES[rack].host}.log", getattr(NODES[rack], name)(when, chance))
        own, link = (evidence.fibre_rows(chance, trunk) for trunk in TRUNKS[rack])
        if name == "fibre_table":
            return write(folder / "fibres.csv", table(own + link[1:]))
        for file, content in evidence.traces(own + link[1:], when).items():
            write(folder / file, content)
        return folder


def level_in_the_app(folder, rack):
    """A script can only type a level, which is an exception on the sign-off. This is what the app records."""
    readings = {axis: {"samples": [[at, "0.02"] for at in range(4)]} for axis in "xy"}
    entry = attempts.Submission(readings, Source.INSTRUMENT, instruments=[("level", "L-204")])
    with Workstation(folder) as project:
        assert attempts.record(project, project.rack(rack), "level", entry).passed


@pytest.fixture
def fieldkit(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDKIT_PASSPHRASE", "a long enough passphrase")
    with Calendar().in_force() as calendar:
        yield Script(cli, tmp_path, calendar)


def sign(fieldkit, stage):
    [clean] = fieldkit("sign", "--clean", "--stage", stage)["racks"]
    assert (clean["name"], clean["exceptions"], clean["revision"]) == ("A01", [], 1)
    [named] = fieldkit("sign", "A02", "--stage", stage)["racks"]
    assert [(one["sort"], one["step"]) for one in named["exceptions"]] == [("typed", "level")]


def test_two_clean_racks_from_init_to_verify(fieldkit, tmp_path):
    fingerprint = fieldkit("init", "Hall move", "--supervisor", "Supervisor")["fingerprint"]
    fieldkit("type", "small", "--like", "hgx-liquid", *map("=".join, evidence.TYPE.items()))
    assert fieldkit("import", *evidence.write_plan(tmp_path))["imported"]
    assert fieldkit("preflight")["verdict"] == "pass"
    for sort, (serial, accuracy) in evidence.INSTRUMENTS.items():
        known = "--model", "Model", "--accuracy", accuracy, "--calibrated", fieldkit.calendar.now.date()
        fieldkit("instrument", "register", sort, serial, *known)

    for step in STEPS:
        if step == "quarantine":
            sign(fieldkit, "moved")
        for rack in SLOTS:
            if (rack, step) == ("A01", "level"):
                level_in_the_app(tmp_path / "data", rack)
            else:
                fieldkit.step(rack, step)
    sign(fieldkit, "accepted")

    for rack in SLOTS:
        saved = fieldkit("report", rack, "--out", tmp_path / f"{rack}.pdf")
        assert (saved["signed"], saved["current"], saved["stage"]) == (True, True, "accepted")
    assert fieldkit("export", "--out", tmp_path / "as-built")["signed"] == 2
    fieldkit("invite", "--out", tmp_path / "crew.invite")
    fieldkit("sync", tmp_path / "stick")
    fieldkit("join", tmp_path / "crew.invite", "--name", "Technician", data="second")
    fieldkit("sync", tmp_path / "stick", data="second")
    for data in ("data", "second"):
        assert [rack["state"] for rack in fieldkit("status", data=data)["racks"]] == ["accepted"] * 2
        assert fieldkit("verify", data=data)["ok"]
    for path in ("A01.pdf", "A02.pdf", "as-built", "stick"):
        assert fieldkit("verify", tmp_path / path, "--trust", fingerprint)["ok"]
