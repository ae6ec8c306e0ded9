"""Every command that needs a supervisor, by request, between two laptops."""

import io
from datetime import date, timedelta
from pathlib import Path

import pytest

from fieldkit.actions.instruments import register
from fieldkit.actions.sync.merge import merge
from fieldkit.actions.work import attempts, corrections, punch
from fieldkit.common.clock import Clock
from tests.support import (
    PASSPHRASE,
    SERIAL,
    add_rack,
    advance,
    all_records,
    carry,
    second_laptop,
)  # fmt: skip

BY = "--by", "Technician"


class Night:
    def __init__(self, project, far, cli, monkeypatch):
        self.project, self.far, self._cli, self._env = project, far, cli, monkeypatch
        self.rack = project.rack("A01")

    def there(self, *words):
        self._env.delenv("FIELDKIT_PASSPHRASE", raising=False)
        return self._cli("--data", self.far.folder, *words)

    def here(self, *words):
        self._env.setenv("FIELDKIT_PASSPHRASE", PASSPHRASE)
        return self._cli("--data", self.project.folder, *words)

    def request(self, *words):
        asked = self.there(*words, "--request", "--json")
        assert asked.status == 0, asked.err
        return asked.json

    def carry_out(self, *words):
        before = len(all_records(self.far))
        asked = self.request(*words)
        assert [record.kind for record in all_records(self.far)[before:]] == ["setting"]
        approved = self.here("approve", asked["request"], "--yes", "--json")
        assert approved.status == 0, approved.err
        redeemed = self.there("redeem", approved.json["approval"], "--json")
        assert redeemed.status == 0, redeemed.err
        assert self.there("redeem", approved.json["approval"]).status == 1
        return "\n".join(approved.json["asks"])


@pytest.fixture
def night(project, cli, monkeypatch, tmp_path):
    add_rack(project)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FIELDKIT_NEW_PASSPHRASE", "a few new words")
    with second_laptop(project, tmp_path / "far", "Technician") as far:
        advance(far, far.rack("A01"), "map-topology")
        yield Night(project, far, cli, monkeypatch)


def test_by_code_and_by_sync(night, monkeypatch):
    waive = "waive", "A01", "map-topology", "--reason", "No access"
    assert "--request" in night.there(*waive).err
    asked = night.request(*waive)
    unsure = night.here("approve", asked["request"])
    assert unsure.status == 1 and "Waive map-topology" in unsure.out and "lacks the latest" in unsure.out
    assert night.there("approve", asked["request"], "--yes").status == 1
    carry(night.far, night.project)
    assert night.here("board", "--json").json["requests"][0]["id"] == asked["id"]
    approved = night.here("approve", asked["id"].lower(), "--yes", "--json").json
    assert not approved["lacks_records"] and not approved["warnings"]
    assert night.there("redeem").status == 1
    carry(night.project, night.far)
    monkeypatch.setattr("sys.stdin", io.StringIO(approved["approval"].lower()))
    assert "Technician's laptop" in night.here("redeem", "-").err
    assert "Recorded under the signature of" in night.there("redeem").out
    assert night.far.progress(night.rack)["map-topology"].waived
    declined = night.request("run", "A01", *BY, "--reason", "Again")
    assert night.here("requests", "decline", declined["request"], "--reason", "Finish first").status == 0
    carry(night.project, night.far)
    assert night.there("requests", "--all", "--json").json["requests"][-1]["reason"] == "Finish first"


@pytest.mark.slow
def test_every_command_that_needs_a_supervisor(night, tmp_path):
    far, rack, out = night.far, night.rack, night.carry_out
    soon = date.today() + timedelta(400)  # noqa: DTZ011
    fail = attempts.fail(far, rack, "map-topology", "Wrong rack")
    assert "Void the fail" in out("void", "A01", fail.id[:8], "--reason", "A slip", *BY)
    assert "Waive map-topology" in out("waive", "A01", "map-topology", "--reason", "No access")
    assert "→ 2" in out("rack", "set", "A01", "operating_bar=2")
    assert far.plan(rack).text("operating_bar") == "2"
    assert "A01-T02: removed" in out("rack", "remove-cable", "A01", "A01-T02")
    night.there("rack", "set-cable", "A01", "A01-T01", "medium=100GBASE-SR4")
    assert "[5,6,7,8]" in out("preflight", "--fix")
    assert "fibres 12 → 8" in out("rack", "set-cable", "A01", "A01-T01", "fibres=8", "unused=")
    Path("racks.csv").write_text("rack,operating_bar,type\nA01,2.5,\nA09,,nvl72\n", encoding="utf-8")
    assert "→ 2.5" in out("import", "racks.csv") and far.rack("A09")
    assert "Change the plan of A10" in out("rack", "add", "A10", "hold_drop_bar=0.05")
    assert "rack type site" in out("type", "site", "--like", "nvl72")
    assert "latest limits" in out("type", far.plan(rack).text("type"), "weight_kg=1500", "--under-way")
    night.there("procedure", "export", "move", "--out", "move.toml")
    Path("move.toml").write_text(
        Path("move.toml").read_text("utf-8").replace("safety = true", "", 1), "utf-8"
    )
    assert "isolate can be waived" in out("procedure", "load", "move.toml")
    assert "past its calibration" in out(
        "instrument", "waive", "gauge", SERIAL, "--until", soon, "--reason", "Late"
    )
    assert "Recall the gauge" in out("instrument", "recall", "gauge", SERIAL, "--reason", "Dropped")
    dates = "--calibrated", soon - timedelta(401), "--due", soon
    assert "Enter the gauge" in out("instrument", "register", "gauge", SERIAL, "--model", "M", *dates)
    assert not register.registered(far, "gauge", SERIAL).recall
    item = punch.add(far, rack, "Rear door dented", grade="A")
    assert "to grade B" in out("punch", "grade", item.id, "B", "--reason", "Cosmetic")
    assert punch.find(far, item.id).grade == "B"
    bare = add_rack(far, "A02", trunks=0)
    advance(far, bare, "baseline-fibre")
    assert "A02 has no trunks" in out("waive", "A02", "baseline-fibre", "--no-items")
    assert "at receive" in out("run", "A02", "--at-receive", "--reason", "It is here", *BY)
    assert "Begin run 2 of A01" in out("run", "A01", "--reason", "Rollback", *BY)
    assert "each cable" in out("scan", "--demand", "cables")
    assert "Remove A10" in out("rack", "remove", "A10")
    assert "invitation spare" in out("invite", "--out", "spare.invite")
    assert night._cli("--data", tmp_path / "spare", "join", "spare.invite", "--name", "Spare").status == 0
    carry(far, night.project)
    assert "Revoke the invitation spare" in out("crew", "revoke", "spare")
    assert "Make Deputy a SUPERVISOR" in out("crew", "deputy", "Deputy")
    assert far.is_supervisor(far.unlock("a few new words"))
    assert "No code can carry" in night.there("crew", "copy-key", "--out", "k", "--request").err
    carry(far, night.project)
    assert night.here("verify").status == night.there("verify").status == 0


@pytest.mark.slow
def test_setting_records_aside_and_confirming_the_date(night, tmp_path):
    with second_laptop(night.project, tmp_path / "lost", "Lost") as lost:
        carry(lost, night.far)
        corrections.note(lost, night.rack, "Never comes")
        merge(night.far, [attempts.fail(lost, night.rack, "identify", "No label").record])
    assert "without 1 waiting" in night.carry_out("waiting", "A01", "--set-aside", "--reason", "Lost")
    assert night.far.progress(night.rack)["identify"].state == "failed"
    night.far.clock = Clock(behind=timedelta(days=-30))
    corrections.note(night.far, night.rack, "A wrong clock")
    assert "wrong clock" in night.carry_out("instrument", "confirm-date")


@pytest.mark.slow
def test_a_signature_waits_for_the_records(night):
    advance(night.far, night.rack, "sign-moved")
    asked = night.request("sign", "A01")
    early = night.here("approve", asked["request"], "--yes", "--json")
    assert early.status == 1 and early.json["lacks_records"]
    carry(night.far, night.project)
    approved = night.here("approve", asked["request"], "--yes", "--json").json
    assert any("WAIVER" in line for line in approved["known"])
    assert night.here("report", "A01", "--out", "a.pdf").status == night.here("verify", "a.pdf").status == 0
    assert "sync" in night.there("redeem", approved["approval"]).err
    carry(night.project, night.far)
    assert night.there("redeem", approved["approval"]).status == 0
    assert night.there("requests", "--json").json == {"requests": []}
