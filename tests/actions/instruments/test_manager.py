import time
from contextlib import closing
from decimal import Decimal
from itertools import pairwise

import pytest

from fieldkit.actions.instruments import manager
from fieldkit.actions.instruments import setup as instruments
from fieldkit.actions.instruments.manager import InstrumentManager
from fieldkit.actions.instruments.setup import Probe, set_up
from fieldkit.common.clock import Clock
from fieldkit.common.errors import BadInput, Refused
from fieldkit.instruments import stream, transport
from fieldkit.instruments.ports import Port
from fieldkit.instruments.simulators import simulator
from fieldkit.readers.sor import read_sor
from fieldkit.rules.model.readings import Cause, Fault, InstrumentType, Pressure, Restart
from tests.instruments.support import until


@pytest.fixture
def bench(tmp_path):
    with closing(InstrumentManager(tmp_path, Clock(600), practice=True)) as made:
        yield made


@pytest.fixture
def real(tmp_path):
    with closing(InstrumentManager(tmp_path, Clock(), practice=False)) as made:
        yield made


def of(kind, told):
    return [timed for timed in list(told) if isinstance(timed.what, kind)]


def gaps(told):
    return [after.seconds - before.seconds for before, after in pairwise(of(Pressure, told))]


def test_only_a_practice_project_has_simulators(bench, real):
    assert [setup.sort for setup in bench.setups()] == ["gauge", "gauge", "level", "thermometer", "otdr"]
    assert real.setups() == []
    with pytest.raises(Refused, match="No gauge is set up"):
        real.claim(InstrumentType.GAUGE, "a hold")


def test_two_gauges_at_once_and_each_for_one_job(bench):
    first, second = (
        bench.claim(InstrumentType.GAUGE, "the hold on A01"),
        bench.claim(InstrumentType.GAUGE, "the hold on A02"),
    )
    first.simulator.pump(4.5)
    second.simulator.pump(6)
    until(lambda: [claim.reading and claim.reading.bar for claim in (first, second)] == [Decimal("4.5"), 6])
    with pytest.raises(Refused, match=r"in use for the hold on A01.*in use for the hold on A02"):
        bench.claim(InstrumentType.GAUGE, "the hold on A03")
    with bench.watch("gauge-1") as watch:
        assert until(lambda: watch.reading).bar == Decimal("4.5")
    assert bench.holder("gauge-1") == "the hold on A01"

    first.release()
    third = bench.claim("900001", "the hold on A03")
    first.release()  # again, which must not free it under the next job
    assert bench.holder("gauge-1") == "the hold on A03"
    until(lambda: third.reading)


def test_a_stalled_laptop_opens_no_gap_in_practice_time(bench):
    told = []

    def slow(timed):
        told.append(timed)
        if len(told) % 10 == 0:
            time.sleep(0.1)  # a minute, by the project's clock

    gauge = bench.simulator("gauge-1")
    gauge.pump(4.6)
    gauge.leak("0.06")
    with bench.claim("gauge-1", "a hold", slow):
        until(lambda: len(told) > 25)
    first, last = told[0], told[24]
    assert set(gaps(told)) == {5}
    assert (last.wall - first.wall).total_seconds() == last.seconds - first.seconds == 120
    assert first.what.bar - last.what.bar == Decimal("0.12")


def test_warming_swells_the_gas_and_a_running_pump_hides_a_leak(bench):
    gauge = bench.simulator("gauge-1")
    gauge.pump(4.5, keep=True)
    gauge.leak(1)
    gauge.clock.advance(60)
    assert gauge.bar == 4.5
    gauge.leak(0)
    gauge.isolate()
    gauge.warm(4)
    gauge.clock.advance(60)
    assert (gauge.celsius, gauge.bar) == (26, pytest.approx(4.5747, abs=1e-4))


def test_an_unplug_blanks_leaves_a_gap_and_mends_itself(bench):
    told = []
    with bench.claim("gauge-1", "a hold", told.append) as claim:
        until(lambda: told)
        old = claim.port
        claim.simulator.unplug()
        until(lambda: of(Fault, told))
        assert claim.reading is None and "Plug it in" in claim.status
        claim.simulator.replug()
        until(lambda: isinstance(told[-1].what, Pressure))
        assert claim.port != old
    assert max(gaps(told)) > 10
    assert not any(timed.what.doubts_readings for timed in of(Fault, told)) and not of(Restart, told)


@pytest.mark.parametrize(("name", "mishap"), [("gauge-1", "power_cycle"), ("thermometer-1", "replug")])
def test_a_loss_of_power_is_told_once(bench, name, mishap):
    told = []
    with bench.claim(name, "a hold", told.append) as claim:
        until(lambda: len(told) > 2)
        assert not of(Restart, told)
        getattr(claim.simulator, mishap)()
        at = told.index(until(lambda: of(Restart, told))[0])
        until(lambda: len(told) > at + 5)
    assert len(of(Restart, told)) == 1


def test_a_reading_blanks_with_age_even_before_any_fault_is_told(bench, monkeypatch):
    monkeypatch.setattr(stream, "BLANK_SECONDS", 0.3)
    told = []
    with bench.claim(InstrumentType.LEVEL, "levelling", told.append) as claim:
        until(lambda: claim.reading)
        monkeypatch.setattr(transport, "REPLY_SECONDS", 60)
        count = len(told)
        until(lambda: len(told) > count + 1)
        claim.simulator.silence()
        until(lambda: claim.reading is None)
        assert not of(Fault, told) and claim.status
        claim.simulator.silence(False)
        until(lambda: claim.reading)


def test_a_listener_that_fails_costs_the_others_nothing(bench, caplog):
    told = []
    with bench.watch("gauge-1", lambda timed: 1 / 0), bench.claim("gauge-1", "a hold", told.append):
        until(lambda: len(told) > 3)
    assert "A reading from gauge-1 was lost" in caplog.text


def test_each_capture_is_a_new_trace_and_dirt_stays_until_cleaned(bench):
    with bench.claim(InstrumentType.OTDR, "A01's fibres") as claim:
        otdr = claim.simulator
        otdr.dirty("T1", 2)

        def loss(fibre):
            otdr.connect("T1", fibre, tiny=True)
            traces.append(claim.capture())
            return read_sor(traces[-1]).events[0].loss

        traces = []
        assert loss(1) < 750 and loss(2) == loss(2) == 820
        otdr.clean("T1")
        assert loss(2) < 750 and len(set(traces)) == 4
    assert claim.port is None
    with pytest.raises(Refused):
        claim.capture()


def test_an_instrument_is_remembered_by_who_it_is_and_not_by_its_port(real, tmp_path, monkeypatch):
    with (
        simulator("keller", Clock(), serial="111") as ours,
        simulator("keller", Clock(), serial="222") as other,
    ):
        # Adapters with no serial number of their own, so only the gauges can say which is which.
        for module in (manager, instruments):
            monkeypatch.setattr(
                module, "list_ports", lambda: [Port(g.port, "", "1a86:7523") for g in (other, ours) if g.port]
            )
        ours.pump(4.5)
        setup = set_up(real, Probe("keller", ours.port).run())
        assert (setup.name, setup.serial, setup.identity.simulated) == ("gauge-1", "111", False)
        ours.unplug()
        told = []
        with closing(InstrumentManager(tmp_path, Clock(), practice=False)) as later:
            later.claim(InstrumentType.GAUGE, "a hold", told.append)
            fault = until(lambda: told)[0].what
            assert fault.cause is Cause.PORT and "is 222, not 111" in fault.message
            ours.replug()
            assert until(lambda: of(Pressure, told))[0].what.bar == Decimal("4.5")
            with pytest.raises(Refused, match="in use for a hold"):
                later.forget("gauge-1")


def test_setting_up_again_replaces_and_a_level_needs_its_serial_typed(real):
    with simulator("bei-inc", Clock()) as level:
        probe = Probe("bei-inc", level.port).run()
    with pytest.raises(BadInput, match="Type the one on its plate"):
        set_up(real, probe)
    assert [set_up(real, probe, serial).name for serial in ("L-7", "L-8", "l-7")] == [
        "level-1",
        "level-2",
        "level-1",
    ]
    real.forget("L-8")
    assert [setup.serial for setup in real.setups()] == ["l-7"]


@pytest.mark.parametrize("content", ["[{", "[{}]", "[1]", "7"])
def test_a_damaged_list_of_set_ups_says_how_to_go_on(real, tmp_path, content):
    (tmp_path / "instruments.json").write_text(content, encoding="utf-8")
    with pytest.raises(BadInput, match="Delete it"):
        real.setups()


def test_turning_the_level_reverses_the_tilt_but_not_its_zero_error(bench):
    with bench.claim(InstrumentType.LEVEL, "levelling") as claim:
        level = claim.simulator
        level.tilt("0.10", 0)
        level.zero_error("0.03", 0)
        until(lambda: (tilt := claim.reading) and tilt.x_deg == Decimal("0.13"))
        level.turn()
        until(lambda: (tilt := claim.reading) and tilt.x_deg == Decimal("-0.07"))
