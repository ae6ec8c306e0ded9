"""The coolant watch on a CDU's own supply sensor."""

import json
from datetime import UTC, datetime

import pytest

from fieldkit.actions.scripted import record_step
from fieldkit.common.clock import Clock
from fieldkit.common.errors import Refused
from fieldkit.instruments.redfish.simulator import cdu
from fieldkit.rules.engine.judging import judge
from fieldkit.rules.model.plan import Device
from tests.redfish.bmcs import plan_devices
from tests.support import SERIAL, add_rack, advance, misjudged, new_project, state
from tests.tui.driver import drive

pytestmark = pytest.mark.slow
STEP = "coolant-stable"
SENSOR = "/redfish/v1/Chassis/CDU/Sensors/SupplyTemp"


class FastWatch(Clock):
    """Only the watch is fast. If the day were too, a reading would be stale in half a second."""

    def now(self):
        return datetime.now(UTC)


@pytest.fixture
def project(tmp_path):
    with new_project(tmp_path / "data", practice=False, clock=FastWatch(600)) as opened:
        yield opened


@pytest.fixture
def ready(project, serve):
    """A rack at the watch, and its CDU. Half-way through the watch, the CDU turns into `later`.

    Its supply sensor has always just measured, unless `sensor` gives what it says at so many seconds.
    """

    def make(later=None, serial=SERIAL, sensor=lambda seconds: {}, turns_at=200):
        rack, bmc = add_rack(project, trunks=1), serve(cdu(serial, 101.5, 23))
        plan_devices(project, rack, Device("cdu", "cdu", bmc_address=bmc.url, detectors="1"))
        advance(project, rack, STEP)
        project.bmcs.of(rack)["cdu"].via = bmc.server_address  # simulated, so it keeps the fast clock

        def root(handler):
            if later is not None and any(one.view.seconds > turns_at for one in project.timed_tests.running):
                bmc.tree = later
            handler.reply(json.dumps(bmc.tree.get("/redfish/v1", {})).encode())

        def supply(handler):
            seconds = max((one.view.seconds for one in project.timed_tests.running), default=0)
            fresh = {"ReadingTime": datetime.now(UTC).isoformat()}
            handler.reply(json.dumps(bmc.tree.get(SENSOR, {}) | fresh | sensor(seconds)).encode())

        bmc.tricks |= {"/redfish/v1": root, SENSOR: supply}
        return rack

    return make


def watch(project, rack):
    return record_step(project, rack, STEP, {"from": "cdu"}).attempts[0]


def test_it_passes_with_nothing_typed_and_is_judged_again(project, ready):
    done = watch(project, rack := ready())
    assert (state(project, rack, STEP), misjudged(project, rack)) == ("passed", set())
    assert (done.facts["summary"][:31], done.instruments[0]["serial"]) == (
        "23.00 to 23.00 °C over 10:00, 1",
        SERIAL,
    )
    raw = list(done.readings["raw"])
    raw[9] = raw[9].replace('"23"', '"29"')
    step, plan = project.progress(rack)[STEP].step, project.plan(rack)
    assert "not what the CDU said" in judge(step, plan, None, {**done.readings, "raw": raw}).reasons[0]


@pytest.mark.parametrize(
    ("later", "verdict", "said"),
    [
        (cdu(SERIAL, 101.5, 24.5), "fail", "drifted 1.50 K"),
        (cdu(SERIAL, 20, 23), "fail", "The flow is 20 L/min"),
        (cdu(SERIAL, 101.5, 24), "inconclusive", "steps of 1 K"),
        (cdu(SERIAL, 101.5, 23, wet=["Moisture"]), "inconclusive", "reports a leak"),
        ({}, "inconclusive", "stopped giving"),
    ],
)
def test_trouble_half_way_is_no_pass(project, ready, later, verdict, said):
    done = watch(project, rack := ready(later))
    assert (done.verdict, said in " ".join(done.reasons)) == (verdict, True), done.reasons
    assert (state(project, rack, "pressure-hold") == "failed") == ("leak" in said)


@pytest.mark.parametrize(
    ("later", "said"),
    [
        ({"ReadingTime": "2026-03-02T10:00:00Z"}, "no new reading for 1:0"),
        ({"Reading": 27}, "no new reading for 1:0"),  # the connector's copy is the old one
        ({"Status": {"State": "UnavailableOffline"}}, "is UnavailableOffline"),
    ],
)
def test_a_supply_sensor_that_sticks_half_way_is_inconclusive(project, ready, later, said):
    done = watch(project, rack := ready(sensor=lambda seconds: later if seconds > 200 else {}))
    assert (state(project, rack, STEP), said in done.reasons[0]) == ("inconclusive", True), done.reasons
    assert float(done.facts["seconds"]) > 200


@pytest.mark.parametrize("time", [None, "0000-00-00T00:00:00Z"])
def test_an_undated_cdu_that_never_changes_is_inconclusive_and_a_thermometer_goes_on(project, ready, time):
    done = watch(project, rack := ready(sensor=lambda seconds: {"ReadingTime": time}))
    assert (state(project, rack, STEP), "the very same" in done.reasons[0]) == ("inconclusive", True)
    advance(project, rack, "pdu-on")
    assert state(project, rack, STEP) == "passed"


def test_an_undated_cdu_passes_if_its_flow_is_trimmed(project, ready):
    rack = ready(cdu(SERIAL, 102, 23), sensor=lambda seconds: {"ReadingTime": None}, turns_at=270)
    assert (watch(project, rack).verdict, misjudged(project, rack)) == ("pass", set())


def test_the_sensor_needs_a_calibration_and_there_is_no_dry_run(project, ready, cli):
    rack = ready(serial="C9")
    with pytest.raises(Refused, match="as the thermometer C9"):
        watch(project, rack)
    done = cli("--data", project.folder, "step", "A01", STEP, "from=cdu", "--by", "Technician", "--dry-run")
    assert (done.status, "no dry run" in done.err) == (2, True)


async def test_the_app_runs_it_on_one_key(project, ready):
    rack = ready()
    async with drive(project) as ui:
        await ui.open(rack, STEP)
        await ui.see("The CDU's own sensor")
        await ui.press("y")
        await ui.until(lambda: state(project, rack, STEP) == "passed")
