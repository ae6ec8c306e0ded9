import pytest

from fieldkit.actions.practice import demo
from fieldkit.actions.practice.autopilot import Autopilot
from fieldkit.actions.work import request_queue
from fieldkit.actions.workstation import Workstation
from fieldkit.common.clock import Clock
from fieldkit.common.errors import Refused
from tests.writers.racks import pages


def failed_steps(project, name):
    return [a.step for a in project.history(project.rack(name)).attempts.values() if a.verdict == "fail"]


def test_the_unattended_demo_meets_three_faults_and_leaves_a_sign_off_that_verifies(cli, tmp_path):
    assert cli("demo", "--auto", "--out", tmp_path).status == 0
    assert (tmp_path / "labels.pdf").read_bytes().startswith(b"%PDF")
    assert (
        cli("verify", tmp_path / "signoff.pdf").status
        == cli("--data", tmp_path / "data", "verify").status
        == 0
    )
    with Workstation(tmp_path / "data") as project:
        assert [(rack.name, rack.state) for rack in project.racks()] == [("A01", "accepted")]
        assert failed_steps(project, "A01") == ["level", "pressure-hold", "otdr"]
    first, second, *_ = pages((tmp_path / "signoff.pdf").read_bytes())
    assert all(text in first for text in ("Example Cloud", "No exceptions", "Ports checked: 8 of 8"))
    assert "a01-n18 Compute tray" in second and "Not drawn" not in second


@pytest.mark.slow
def test_the_demo_s_racks_wait_at_their_stages_and_reach_both_signatures(tmp_path):
    with demo.open_demo(tmp_path / "practice") as project:
        assert {rack.name: rack.next for rack in project.racks()} == {
            "A01": "level", "A02": "nvlink", "A03": "quarantine", "A04": "label-cables", "A05": "identify",
            "N01": "identify", "N02": "servers-on",
        }  # fmt: skip
        assert project.instruments.simulator("gauge-1").leaking
        eventful = project.history(project.rack("A03"))
        assert [(item.grade, item.state) for item in eventful.punch.items] == [("B", "open")]
        assert [one.part.name for one in eventful.replacements.all] == ["A03-T2"]
        assert [one.state for one in request_queue.queue(project, closed=True)] == ["redeemed"]
    with Workstation(tmp_path / "practice", clock=Clock(1500)) as project:
        for name in ("A02", "A05", "N01"):
            Autopilot(project, project.rack(name)).work()
            assert project.summary(project.rack(name)).state == "accepted"
        assert failed_steps(project, "A02") == ["nvlink"]


def test_the_demo_never_touches_a_real_project(project):
    for action in (demo.discard, demo.open_demo):
        with pytest.raises(Refused, match="real project"):
            action(project.folder)
    with pytest.raises(Refused):
        Autopilot(project, "any")
