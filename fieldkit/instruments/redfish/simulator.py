"""Simulated BMCs on one loopback port, told apart by host name. They are shaped like NVIDIA's trays."""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

Tree = dict[str, dict[str, Any]]  # bodies by path
_ROOT = "/redfish/v1"
_WELL = {"Health": "OK", "State": "Enabled"}
COMPUTE_DETECTORS = tuple(
    f"Chassis_0_LeakDetector_{side}_{place}" for side in (0, 1) for place in ("ColdPlate", "Manifold")
)
SWITCH_DETECTORS = (*(f"leakage{n}" for n in range(1, 7)), "leakage_aggr")


def _to(path: str) -> dict[str, str]:
    return {"@odata.id": _ROOT + path}


def _list(path: str, members: Mapping[str, dict[str, Any]]) -> Tree:
    links = [_to(f"{path}/{name}") for name in members]
    bodies = {f"{path}/{name}": {"Id": name, **body} for name, body in members.items()}
    return {path: {"Members": links, "Members@odata.count": len(links)}, **bodies}


def _detectors(path: str, names: Sequence[str], wet: Sequence[str]) -> Tree:
    soaked = {"DetectorState": "Critical", "Status": {"Health": "Critical", "State": "Degraded"}}
    states = {name: soaked if name in wet else {"DetectorState": "OK", "Status": _WELL} for name in names}
    # As on a real GB200, the roll-up stays OK over a wet detector.
    whole = {"LeakDetectors": _to(f"{path}/LeakDetectors"), "Status": _WELL}
    return {path: whole, **_list(f"{path}/LeakDetectors", states)}


def _served(tree: Tree) -> Tree:
    return {_ROOT + path: {**_to(path), **body} for path, body in tree.items()}


def tray(
    serial: str,
    detectors: Sequence[str] = COMPUTE_DETECTORS,
    *,
    slot: int | None = None,
    wet: Sequence[str] = (),
    power: str = "On",
    cuts_power: bool = True,
) -> Tree:
    own = "/Chassis/Chassis_0"
    chassis: Tree = {
        "Chassis_0": {
            "ChassisType": "Shelf",
            "Model": "Practice tray",
            "SerialNumber": serial,
            "ThermalSubsystem": _to(f"{own}/ThermalSubsystem"),
            "Oem": {"Nvidia": {"Policies": _to(f"{own}/Oem/Nvidia/Policies")}},
        }
    }
    if slot is not None:
        chassis["CBC_0"] = {
            "ChassisType": "Component",
            "Oem": {"Nvidia": {"ChassisPhysicalSlotNumber": slot}},
        }
    return _served(
        {
            "": {"Chassis": _to("/Chassis"), "Systems": _to("/Systems")},
            **_list("/Chassis", chassis),
            **_list("/Systems", {"System_0": {"PowerState": power}}),
            f"{own}/ThermalSubsystem": {"LeakDetection": _to(f"{own}/ThermalSubsystem/LeakDetection")},
            **_detectors(f"{own}/ThermalSubsystem/LeakDetection", detectors, wet),
            f"{own}/Oem/Nvidia/Policies/LeakDetectionPolicy": {"PolicyEnabled": cuts_power},
        }
    )


def cdu(serial: str, flow_lpm: float = 104, supply_c: float = 22, *, wet: Sequence[str] = ()) -> Tree:
    own = "/ThermalEquipment/CDUs/1"
    parts = ("SecondaryCoolantConnectors", "EnvironmentMetrics", "LeakDetection")
    unit = {"Model": "Practice CDU", "SerialNumber": serial, **{name: _to(f"{own}/{name}") for name in parts}}
    sensor = "/Chassis/CDU/Sensors/SupplyTemp"
    loop = {
        "FlowLitersPerMinute": {"Reading": flow_lpm},
        "SupplyTemperatureCelsius": {"Reading": supply_c, "DataSourceUri": _ROOT + sensor},
        "ReturnTemperatureCelsius": {"Reading": supply_c + 2},
    }
    room = {"TemperatureCelsius": {"Reading": 24}, "HumidityPercent": {"Reading": 45}}
    return _served(
        {
            "": {"ThermalEquipment": _to("/ThermalEquipment")},
            "/ThermalEquipment": {"CDUs": _to("/ThermalEquipment/CDUs")},
            **_list("/ThermalEquipment/CDUs", {"1": unit}),
            **_list(f"{own}/SecondaryCoolantConnectors", {"1": loop}),
            sensor: {"Reading": supply_c, "ReadingUnits": "Cel", "ReadingTime": None, "Status": _WELL},
            f"{own}/EnvironmentMetrics": room,
            **_detectors(f"{own}/LeakDetection", ("Moisture",), wet),
        }
    )


class BmcSimulator(ThreadingTCPServer):
    """Serves the tree that `trees` gives for each host name."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, trees: Callable[[str], Tree]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.trees = trees
        self.address = ("127.0.0.1", self.server_address[1])
        threading.Thread(target=self.serve_forever, args=(0.1,), name="simulated BMCs", daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client may hang up at any time, and a traceback would land on the app's screen."""

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1  # one packet for each reply
    server: BmcSimulator

    def do_GET(self) -> None:
        body = self.server.trees(self.headers.get("Host", "")).get(self.path.rstrip("/"))
        if body and "ReadingTime" in body:  # a simulated sensor has always just measured
            body = {**body, "ReadingTime": datetime.now(UTC).isoformat()}
        content = json.dumps(body).encode() if body else b""
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        pass
