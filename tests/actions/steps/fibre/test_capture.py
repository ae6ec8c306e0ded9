import pytest

from fieldkit.actions.steps.fibre import practice
from fieldkit.actions.steps.fibre.capture import TrunkCapture, capture_trunk
from fieldkit.actions.workstation import Workstation
from fieldkit.common.errors import InstrumentFault
from fieldkit.rules.model.readings import InstrumentType
from tests.actions.steps.fibre.practising import practice_rack
from tests.support import do, state


@pytest.fixture
def bay(tmp_path):
    project, rack = practice_rack(tmp_path / "practice", trunks=1, fibres=3)
    with project:
        yield project, rack, next(iter(project.plan(rack).trunks))


def test_a_dirty_connector_fails_until_its_trunk_is_cleaned(bay):
    project, rack, item = bay
    first = capture_trunk(project, rack, "otdr", item)
    assert (first.source, first.facts["map"], first.facts["worst_db"]) == ("instrument", "PPF", "0.820")
    assert [used["serial"] for used in first.instruments] == [practice.SERIAL]

    retest = capture_trunk(project, rack, "otdr", item)
    assert retest.verdict == "fail"
    assert [old == new for old, new in zip(first.record.files, retest.record.files, strict=True)] == [1, 1, 0]

    do(project, rack, "inspect-clean", item)
    cleaned = capture_trunk(project, rack, "otdr", item)
    assert state(project, rack, "otdr") == "passed"
    assert not any(file in retest.record.files for file in cleaned.record.files)


def shoot(project, capture):
    with project.instruments.claim(InstrumentType.OTDR, "a test") as claim:
        capture.shoot(claim, practice.CORDS)


def test_a_capture_goes_on_from_the_same_fibre_after_a_crash(bay):
    project, rack, item = bay
    capture = TrunkCapture.begin(project, rack, "otdr", item, practice.SERIAL)
    shoot(project, capture)
    with Workstation(project.folder, clock=project.clock) as restarted:  # nothing was closed or finished
        resumed = TrunkCapture.resume(restarted, rack, "otdr")
        assert (state(restarted, rack, "otdr"), resumed.waiting) == ("running", [(2, 850), (3, 850)])
        shoot(restarted, resumed)
        stopped = resumed.finish()
        assert (stopped.verdict, stopped.reasons) == ("inconclusive", ["Fibre 3: missing."])
        assert stopped.record.files[0]["sha256"] == capture.found[0].file.sha256
        assert TrunkCapture.resume(restarted, rack, "otdr") is None


def test_cleaning_during_a_capture_spoils_it(bay, monkeypatch):
    project, rack, item = bay
    monkeypatch.setattr(practice, "DIRTY_DB", "0.3")
    capture = TrunkCapture.begin(project, rack, "otdr", item, practice.SERIAL)
    shoot(project, capture)
    do(project, rack, "inspect-clean", item)
    while capture.waiting:
        shoot(project, capture)
    assert capture.finish().verdict == "inconclusive"
    assert TrunkCapture.begin(project, rack, "otdr", item, practice.SERIAL).waiting == [
        (1, 850),
        (2, 850),
        (3, 850),
    ]


def test_a_wrong_wavelength_or_a_repeated_trace_is_asked_for_again(bay, monkeypatch):
    project, rack, item = bay
    capture = TrunkCapture.begin(project, rack, "otdr", item, practice.SERIAL)
    link = {"wavelength_nm": 1310}
    monkeypatch.setattr(practice, "plug_in", lambda simulator, *_: simulator.connect("", "", **link))
    with pytest.raises(InstrumentFault, match="Set it to 850 nm"):
        shoot(project, capture)
    link = {"seed": 1}
    shoot(project, capture)
    with pytest.raises(InstrumentFault, match="earlier trace"):
        shoot(project, capture)
    assert len(capture.waiting) == 2
