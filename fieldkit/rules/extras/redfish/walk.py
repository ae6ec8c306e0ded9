"""Follows a Redfish service's links. The same walk drives a live reading and judges a stored one."""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any

from fieldkit.rules.extras.redfish.replies import Capture, Reply, parsed
from fieldkit.rules.extras.redfish.tray import Detector, SupplySensor, Tray

ROOT = "/redfish/v1/"
MAX_LINKS = 2000
_ID = "@odata.id"
_PARTS = ("Component", "Module", "Zone", "Card", "Cartridge")  # chassis that are less than the whole tray
_NO_SERIAL = re.compile(
    r"(?i)|n/?a|none|null|unknown|redacted|0+|\$.*|.*serial.*|default string|to be filled.*|not \w+"
)
_LOOP = {
    "flow_lpm": "FlowLitersPerMinute",
    "supply_c": "SupplyTemperatureCelsius",
    "return_c": "ReturnTemperatureCelsius",
    "supply_kpa": "SupplyPressurekPa",
    "return_kpa": "ReturnPressurekPa",
}
_ROOM = {"room_c": "TemperatureCelsius", "humidity_pct": "HumidityPercent"}
_SHELF_WATTS = ("/total_power_out", "/power_chassis_output_power")  # Delta's and Lite-On's

Body = Mapping[str, Any]
# From a link, and whether its content changes from moment to moment. None if it was never asked for.
Get = Callable[[str, bool], Reply | None]


def tray_of(capture: Capture, get: Get | None = None, watched: str = "") -> Tray:
    """Read a BMC through `get`, or else from the capture's replies. `watched` names a CDU's connector."""
    walk = _Walk(Tray(capture), get or (lambda link, changes: capture.replies.get(link)), watched)
    walk.service()
    return walk.tray


def _at(body: object, *path: str) -> Any:
    for name in path:
        body = body.get(name) if isinstance(body, Mapping) else None
    return body


def _text(value: object) -> str:
    """A BMC's value, safe to print."""
    text = str(value)[:120] if isinstance(value, str | int | Decimal) else ""
    return "".join(c if c.isprintable() else " " for c in text).strip()


def _link(body: object, *path: str) -> str:
    link = _at(body, *path, _ID)
    return link if isinstance(link, str) else ""


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _last(link: str) -> str:
    return _text(link.rstrip("/").rpartition("/")[2])


def _number(value: object) -> Decimal | None:
    usable = isinstance(value, int | Decimal) and not isinstance(value, bool)
    return Decimal(value) if usable and Decimal(value).adjusted() in range(-20, 9) else None  # type: ignore[arg-type]


def _readings(body: Body, names: Mapping[str, str]) -> dict[str, Decimal]:
    found = {name: _number(_at(body, theirs, "Reading")) for name, theirs in names.items()}
    return {name: value for name, value in found.items() if value is not None}


def _unwell(body: Body) -> str:
    """What its status says, if that is anything but well."""
    usual = {"Health": "OK", "HealthRollup": "OK", "State": "Enabled"}
    said = ((name, _at(body, "Status", name)) for name in usual)
    return ", ".join(f"{name} {_text(value)}" for name, value in said if value not in (None, usual[name]))


def _supply_sensor(body: Body) -> SupplySensor:
    try:
        time = datetime.fromisoformat(_text(body.get("ReadingTime"))).isoformat()
    except ValueError:
        time = ""
    state = _text(_at(body, "Status", "State"))
    return SupplySensor(time, _number(body.get("Reading")), "" if state == "Enabled" else state)


class _Walk:
    def __init__(self, tray: Tray, get: Get, watched: str) -> None:
        self.tray, self._get, self._watched = tray, get, watched
        self._bodies: dict[str, Body] = {}

    def _open(self, link: str, *, needed: bool = False, changes: bool = False) -> Body:
        """The resource at a link, or nothing. One on the way to the detectors is `needed`."""
        if not link or link in self._bodies:
            return self._bodies.get(link, {})
        tray, over = self.tray, len(self._bodies) >= MAX_LINKS
        reply = None if over else self._get(link, changes)
        body = parsed(reply) if isinstance(reply, str) else None
        if body and "error" in body:
            body, reply = None, ["is an error"]
        if over:
            tray.doubts.append(f"It has more than {MAX_LINKS:,} resources, and the rest were not read.")
        elif needed and reply == 404:
            tray.dead_links.append(_text(link))
        elif needed and not body and not (reply is None and tray.capture.fault):
            why = {int: f"gave HTTP {reply}", str: "is not whole JSON", type(None): "was not read"}
            tray.doubts.append(f"{_text(link)} {reply[0] if isinstance(reply, list) else why[type(reply)]}.")
        if not over:
            self._bodies[link] = body or {}
        return body or {}

    def _listed(self, link: str, needed: bool, changes: bool) -> list[Any]:
        """A collection's members, from all of its pages."""
        members: list[Any] = []
        pages, count, page = set[str](), None, link
        while page and page not in pages:
            pages.add(page)
            body = self._open(page, needed=needed, changes=changes)
            if not body and page == link:
                return []
            members += _list(body.get("Members"))
            count = body.get("Members@odata.count", count)
            whole = isinstance(body.get("Members"), list)
            page = following if isinstance(following := body.get("Members@odata.nextLink"), str) else ""
        short = link and (page or not whole or (isinstance(count, int) and count > len(members)))
        if needed and (short or not all(map(_link, members))) and not self.tray.capture.fault:
            self.tray.doubts.append(f"The list {_text(link)} is not whole.")
        return members

    def _members(
        self, link: str, *, needed: bool = False, changes: bool = False
    ) -> Iterator[tuple[str, Body]]:
        for member in self._listed(link, needed, changes):
            if own := _link(member):
                expanded = "Id" in member and len(member) > 3
                yield own, member if expanded else self._open(own, needed=needed, changes=changes)

    def service(self) -> None:
        tray = self.tray
        root = self._open(ROOT, needed=True)
        if not _link(root, "Chassis") and not _link(root, "ThermalEquipment"):
            if not tray.doubts and not tray.capture.fault:
                tray.doubts.append("It is not a Redfish service with chassis. Check the address.")
            return
        chassis = []
        for link, body in self._members(_link(root, "Chassis"), needed=True):
            chassis.append(body)
            self._chassis(link, body)
        equipment = self._open(_link(root, "ThermalEquipment"), needed=True)
        units = []
        for sort in ("CDUs", "HeatExchangers", "RPUs", "ImmersionUnits"):
            for link, body in self._members(_link(equipment, sort), needed=True):
                units.append(body)
                self._cooling_unit(link, body)
        systems = [body for _, body in self._members(_link(root, "Systems"), changes=True)]
        # A GB200 lists its GPU baseboard as a second system.
        hosts = [body for body in systems if body and not _text(body.get("Id")).startswith("HGX_")]
        whole = [body for body in chassis if body and body.get("ChassisType") not in _PARTS]
        bodies = [*hosts, *units, *whole]
        serials = (_text(body.get("SerialNumber")) for body in (*bodies, *systems))
        tray.serials = list(dict.fromkeys(one for one in serials if not _NO_SERIAL.fullmatch(one)))
        tray.model = next(filter(None, (_text(body.get("Model")) for body in bodies)), "")
        tray.power = next(filter(None, (_text(body.get("PowerState")) for body in bodies)), "")
        for body in whole:
            self._power(body, shelf=not systems and not units)

    def _chassis(self, link: str, body: Body) -> None:
        tray, nvidia = self.tray, _at(body, "Oem", "Nvidia")
        if (slot := _text(_at(nvidia, "ChassisPhysicalSlotNumber"))) and slot not in tray.slots:
            tray.slots.append(slot)
        before, sensors = len(tray.detectors), _link(body, "Sensors")
        self._detectors(link, _link(body, "LeakDetectors"), sensors)
        subsystem = _link(body, "ThermalSubsystem")
        detection = _link(self._open(subsystem, needed=True), "LeakDetection")
        # Where the link to it is dead, try the place that the standard gives it.
        if _text(subsystem) in tray.dead_links and self._open(usual := f"{subsystem}/LeakDetection"):
            detection = usual
        self._leak_detection(link, detection, sensors)
        if len(tray.detectors) > before and (policies := _link(nvidia, "Policies")):
            policy = self._open(f"{policies.rstrip('/')}/LeakDetectionPolicy")
            if isinstance(enabled := policy.get("PolicyEnabled"), bool):
                self._cuts_power(enabled)

    def _cuts_power(self, enabled: bool) -> None:
        self.tray.cuts_power = enabled and self.tray.cuts_power is not False

    def _leak_detection(self, owner: str, link: str, sensors: str = "") -> None:
        # Asked for again while watching only where it holds states: a GB200 has 17 empty ones.
        body = self._open(link, needed=True)
        if body.get("LeakDetectorGroups"):
            del self._bodies[link]
            body = self._open(link, needed=True, changes=True)
        self._detectors(owner, _link(body, "LeakDetectors"), sensors)
        groups = _list(body.get("LeakDetectorGroups"))
        for group in groups:
            for place, one in enumerate(_list(_at(group, "Detectors")), 1):
                source = _text(_at(one, "DataSourceUri"))
                chassis = re.match(r"/redfish/v1/Chassis/[^/]+", source)
                name = _last(source) or _text(_at(one, "DeviceName"))
                name = name or f"{_text(_at(group, 'GroupName'))} {place}"
                self._detector(chassis[0] if chassis else owner, name, one if isinstance(one, dict) else {})
        # A roll-up that says OK counts for nothing, and one that does not is never overruled.
        said = next(filter(None, map(_unwell, (body, *groups))), "")
        if said and not self.tray.wet:
            self.tray.doubts.append(f"Its leak detection as a whole reports {said}.")

    def _detectors(self, owner: str, link: str, sensors: str) -> None:
        members = self._listed(link, True, False)
        for member in filter(_link, members):
            own = _link(member)
            body = self._open(own, needed="DetectorState" not in member, changes=True)
            if "DetectorState" in member and not body:
                del self._bodies[link]  # the list holds the states, so it changes too
                fresh = (one for one in self._listed(link, True, True) if _link(one) == own)
                body = next(fresh, {})
            detector = self._detector(owner, _last(own), body)
            if sensors and body:
                self._voltage(detector, self._open(f"{sensors.rstrip('/')}/{_last(own)}", changes=True))

    def _detector(self, owner: str, name: str, body: Body) -> Detector:
        detector = self.tray.detectors.setdefault((_last(owner), name), Detector(name))
        raw, status = body.get("DetectorState"), _unwell(body)
        state = _text(raw) or ("without a state" if body else "not read")
        said = f"{state} ({status})" if status else state
        if detector.state in ("", "OK"):
            detector.state = state
        alarmed = _at(body, "Status", "Health") in ("Warning", "Critical")
        broken = raw in ("Unavailable", "Absent")
        if raw in ("Warning", "Critical", "LeakDetected") or (alarmed and not broken):
            detector.wet = detector.wet or said
        elif raw != "OK" or status:
            detector.doubt = detector.doubt or said
        if reaction := _text(body.get("CriticalReactionType")):
            self._cuts_power(reaction != "None")
        return detector

    def _voltage(self, detector: Detector, sensor: Body) -> None:
        """Coolant on NVIDIA's strips lowers their voltage, which the state does not always follow."""
        volts = _number(sensor.get("Reading"))
        if volts is None or sensor.get("ReadingUnits") != "V":
            return
        detector.volts = volts
        low, high = (
            _number(_at(sensor, "Thresholds", f"{end}Critical", "Reading")) for end in ("Lower", "Upper")
        )
        if low is not None and volts < low:
            detector.wet = detector.wet or f"at {volts} V, below its limit of {low} V"
        elif high is not None and volts > high:
            detector.doubt = detector.doubt or f"at {volts} V, above its limit of {high} V"

    def _cooling_unit(self, link: str, body: Body) -> None:
        tray = self.tray
        owner = next(filter(None, map(_link, _list(_at(body, "Links", "Chassis")))), link)
        self._leak_detection(owner, _link(body, "LeakDetection"))
        for own, connector in self._members(_link(body, "SecondaryCoolantConnectors"), changes=True):
            name = _last(own) if _last(own) not in tray.loops else f"{_last(link)}/{_last(own)}"
            if said := _unwell(connector):
                tray.warnings.append(f"Connector {name} reports {said}, so its values are not used.")
            tray.loops[name] = {} if said else _readings(connector, _LOOP)
            if name == self._watched and isinstance(
                source := _at(connector, _LOOP["supply_c"], "DataSourceUri"), str
            ):
                tray.supply = _supply_sensor(self._open(source, changes=True))
        tray.room = _readings(self._open(_link(body, "EnvironmentMetrics"), changes=True), _ROOM)
        self._failed("Pump", _link(body, "Pumps"))

    def _failed(self, noun: str, link: str) -> None:
        for own, body in self._members(link):
            if _at(body, "Status", "Health") in ("Warning", "Critical"):
                self.tray.warnings.append(f"{noun} {_last(own)} reports {_unwell(body)}.")

    def _power(self, chassis: Body, *, shelf: bool) -> None:
        metrics = self._open(_link(chassis, "EnvironmentMetrics"), changes=True)
        watts = _number(_at(metrics, "PowerWatts", "Reading"))
        if shelf:
            supplies = _link(self._open(_link(chassis, "PowerSubsystem")), "PowerSupplies")
            self._failed("Power supply", supplies)
            for sensor in self._listed(_link(chassis, "Sensors"), False, False):
                if watts is None and _link(sensor).endswith(_SHELF_WATTS):
                    body = sensor if "Reading" in sensor else self._open(_link(sensor))
                    watts = _number(body.get("Reading"))
        if self.tray.watts is None:
            self.tray.watts = watts
