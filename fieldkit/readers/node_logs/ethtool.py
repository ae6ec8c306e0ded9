"""`ethtool`, `ethtool -S` and `ethtool -m`."""

import re
from collections.abc import Iterator
from decimal import Decimal

from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.readers.node_logs.shared.counters import counter_facts
from fieldkit.readers.node_logs.shared.values import NUMBER, amount, first, known, pairs
from fieldkit.rules.steps.log.outputs import FabricPort

# Corrected FEC counts rise on good links, and pause and discard counts mean congestion.
_ERRORS = {
    *("rx_crc_errors_phy", "rx_symbol_err_phy", "rx_pcs_symbol_err_phy", "link_down_events_phy"),
    *("rx_crc_errors", "rx_fcs_err_frames", "rx_fcs_errors", "rx_fec_uncorrectable_blocks"),
}
_LANES = {
    "rx": re.compile(
        r"Receiver signal (average optical power|OMA)|Rcvr signal (avg optical power|OMA) ?\(Channel.*"
    ),
    "tx": re.compile(r"Laser output power|Transmit avg optical power ?\(Channel.*"),
}
_THRESHOLDS = {"rx": "Laser rx power", "tx": "Laser output power"}
_LEVELS = ("low alarm", "low warning", "high warning", "high alarm")
_DARK = Decimal(-40)


def read(section: Section) -> Iterator[Output]:
    for heading, block in section.blocks(r"^Settings for (\S{1,60}):$"):
        yield _link(heading[1], pairs(block))
    for heading, block in section.blocks(r"^NIC statistics:"):
        lines = re.findall(r"^(.{1,100}): +(\d{1,20})$", block, re.MULTILINE)
        counts = {name: int(count) for name, count in lines if name.removeprefix("port.") in _ERRORS}
        yield {
            "format": "ethtool-stats",
            "complete": bool(lines),
            "time": section.time_at(heading.start()),
            **counter_facts({section.port or "the port": counts}),
        }
    for _, block in section.blocks(r"^Identifier\s{0,60}: 0x"):
        yield _module(section.port, pairs(block))


def _link(name: str, values: dict[str, str]) -> Output:
    detected, speed = values.get("Link detected", "").partition(" ")[0], amount(values.get("Speed"))
    half = values.get("Duplex") == "Half"
    port: FabricPort = {
        "name": name,
        "up": detected == "yes" and not half,
        "state": "half duplex" if half else "link detected" if detected == "yes" else "no link",
        "gbps": speed / 1000 if speed else None,
        "layer": "InfiniBand" if name.startswith("ib") else "Ethernet",
    }
    return {"format": "ethtool", "complete": detected in ("yes", "no"), "ports": [port]}


def _dbm(text: str | None) -> Decimal | None:
    value = first(rf"/ *({NUMBER}|-inf) dBm", text or "")
    return _DARK if value == "-inf" else amount(value)


def _module(name: str, values: dict[str, str]) -> Output:
    described = " ".join(
        values.get(key, "") for key in ("Connector", "Transmitter technology", "Transceiver type")
    )
    module: dict[str, object] = {
        "name": name,
        "serial": known(values.get("Vendor SN")),
        "copper": bool(re.search(r"copper|passive cable|RJ45", described, re.IGNORECASE)),
        "flags": [
            key[:80] for key, value in values.items() if value == "On" and re.search("alarm|warning", key)
        ],
    }
    complete = "Vendor SN" in values
    for way, pattern in _LANES.items():
        lanes = [_dbm(value) for key, value in values.items() if pattern.fullmatch(key)]
        limits = [_dbm(values.get(f"{_THRESHOLDS[way]} {level} threshold")) for level in _LEVELS]
        complete = complete and None not in lanes and not (lanes and None in limits)
        module[way] = [lane for lane in lanes if lane is not None]
        module[f"{way}_limits"] = None if None in limits else limits
    return {"format": "ethtool-module", "complete": complete, "module": module}


READER = LogReader(
    read,
    [
        LogFormat("ethtool", "ethtool", {"ports"}),
        LogFormat("ethtool-stats", "ethtool -S", {"port-counters"}),
        LogFormat("ethtool-module", "ethtool -m", {"optics"}),
    ],
    ["ethtool"],
)
