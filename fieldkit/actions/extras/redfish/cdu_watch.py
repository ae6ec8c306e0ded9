"""The coolant watch on a CDU's own supply sensor, which the register must know as a thermometer."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal

from fieldkit.actions.telemetry.racks import read_safely
from fieldkit.actions.telemetry.recording import record_leak
from fieldkit.actions.work.timed_test import TimedTest
from fieldkit.actions.workstation import Workstation
from fieldkit.common.clock import Clock
from fieldkit.common.errors import FieldkitError, Refused
from fieldkit.common.numbers import plain
from fieldkit.instruments.practice_clock import SampleClock
from fieldkit.rules.extras.redfish.evidence import KEY, SENSOR, trays_in
from fieldkit.rules.extras.redfish.signs_of_life import SignsOfLife
from fieldkit.rules.extras.redfish.tray import Tray
from fieldkit.rules.extras.redfish.verdict import connector_of, coolant_of, leaks_in, supply_sensor
from fieldkit.rules.model.readings import InstrumentType, Temperature, Timed
from fieldkit.rules.steps.coolant import Conditions, CoolantCheck, flow_fault

POLL_SECONDS = 2.0
_SORT = InstrumentType.THERMOMETER


def unregistered(project: Workstation, sensor: str) -> str:
    """What to do if the register lacks this sensor, or else empty."""
    if project.state.register.find(_SORT, sensor):
        return ""
    return f"To watch by the CDU's own sensor, register it as the thermometer {sensor}, with its calibration."


def begin(project: Workstation, rack: str, step: str, conditions: Conditions) -> TimedTest:
    """Start the watch. `conditions` must hold a fresh reading of the CDU."""
    plan, key = project.plan(rack), project.bmcs.own_cdu(rack)
    evidence = conditions.extras.get(KEY)
    sensor = supply_sensor(plan.devices[key], trays_in(evidence).get(key)) if key else ""
    if not (key and evidence and sensor):
        raise Refused("The CDU gives no supply temperature for this rack, or no serial. Use a thermometer.")
    if why := unregistered(project, sensor):
        raise Refused(f"{why} That is Register in the menu, or `fieldkit instrument register`.")
    readings = conditions.to_data() | {KEY: {**evidence, SENSOR: sensor}}
    feed = _Feed(project, rack, key, sensor, connector_of(plan.devices[key], trays_in(evidence)[key]))
    return project.timed_tests.fed(
        rack, step, CoolantCheck(plan, conditions), readings, (_SORT, sensor), feed
    )


class _Feed:
    """Asks the CDU again and again, for as long as the test runs."""

    def __init__(self, project: Workstation, rack: str, key: str, sensor: str, connector: str) -> None:
        self._project, self._rack, self._plan = project, rack, project.plan(rack)
        self._key, self._sensor = key, sensor
        self._bmc = project.bmcs.of(rack)[key].twin()  # so that no slow full reading leaves a gap
        self._bmc.watched = connector
        self._life = SignsOfLife(self._plan.limits.coolant_seconds)
        fast = project.clock.speed != 1 and self._bmc.via  # a real CDU runs in real time, even in practice
        self.clock: Clock = SampleClock(project.clock, _SORT) if fast else Clock()
        self.reading: Temperature | None = None
        self.status = ""

    def start(self, test: TimedTest) -> Callable[[], None]:
        over = threading.Event()
        threading.Thread(target=self._follow, args=(test, over), name="CDU", daemon=True).start()
        return over.set

    def _follow(self, test: TimedTest, over: threading.Event) -> None:
        clock = self.clock
        while not over.is_set():
            if why := self._take(test, read_safely(self._bmc, quick=True)):
                return test.stop(why)
            over.wait(clock.real_step if isinstance(clock, SampleClock) else POLL_SECONDS)
            if isinstance(clock, SampleClock):
                clock.advance(clock.step)
        return None

    def _take(self, test: TimedTest, tray: Tray) -> str | None:
        """Pass one reading to the test. Returns why the test must stop, if it must."""
        device, trays = self._plan.devices[self._key], {self._key: tray}
        if leak := leaks_in(self._plan, trays):
            with suppress(FieldkitError):  # the test's own end reports a bad disk
                record_leak(self._project, self._rack, trays)
            return f"The CDU reports a leak: {leak} Stop the flow, and find it."
        values = coolant_of(device, tray)
        if supply_sensor(device, tray) != self._sensor or "flow_lpm" not in values:
            self.reading = None
            self.status = tray.capture.fault or "The CDU has stopped giving this rack's flow and temperature."
            return None
        if tray.supply.off:
            self.reading, self.status = (
                None,
                f"The CDU's supply sensor is {tray.supply.off}. Use a thermometer.",
            )
            return self.status
        now, loop = Decimal(f"{self.clock.monotonic():.3f}"), tray.loops[connector_of(device, tray)]
        if doubt := self._life.doubt(now, loop, tray.supply):
            return doubt  # before the sample, which might be the one that completes the watch
        dated = {"time": tray.supply.time} if tray.supply.time else {}
        raw = json.dumps({name: plain(value) for name, value in loop.items()} | dated)
        self.reading, self.status = Temperature(values["supply_c"], raw), ""
        test.hear(Timed(now, self.clock.now(), self.reading))
        return flow_fault(values["flow_lpm"], self._plan)
