"""`ethtool`, `ethtool -S` and `ethtool -m`."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import takewhile

from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.readers.node_logs.shared.counters import counter_facts
from fieldkit.readers.node_logs.shared.modules import STATUS_FIELDS, ModuleReading, module_facts
from fieldkit.readers.node_logs.shared.values import NUMBER, amount, first, known, only_set, pairs, unread
from fieldkit.rules.steps.log.optics import DARK
from fieldkit.rules.steps.log.outputs import FabricPort

# Corrected FEC counts rise on good links, and pause and discard counts mean congestion.
_ERRORS = {
    *("rx_crc_errors_phy", "rx_symbol_err_phy", "rx_pcs_symbol_err_phy", "link_down_events_phy"),
    *("rx_crc_errors", "rx_fcs_err_frames", "rx_fcs_errors", "rx_fec_uncorrectable_blocks"),
    *("total_success_recovery_phy", "link_down_events", "rx_pcs_symbol_err", "rx_symbol_errors"),
    *("module_unplug", "module_bus_stuck", "module_high_temp", "module_bad_shorted"),
    *("illegal_bytes", "mac_local_faults", "mac_remote_faults"),
}
_LIKE_AN_ERROR = re.compile(r"err|fault|crc|fcs|uncorr|symbol|jabber|fragments|link_down|flap|integrity")
# Corrected errors, congestion, bad packets and software.
_NOT_THE_LINK = re.compile(
    r"err_lane|(?<!un)correct|interrupt|deferred|default|missed|fifo|over|len(gth)?_err|csum|alloc|buff|xdp|xsk"
    r"|tls|ipsec|macsec|arfs|ptp|cqe|wqe|page_fault|^[rt]x_errors$"
)
_CHANNEL = r"(?: ?\(Channel.*)?"
# For each reading: its lines, and the start of its thresholds' names.
_READINGS = {
    "rx": (rf"(?:Receiver|Rcvr) signal (?:(?:average|avg) optical power|OMA){_CHANNEL}", "Laser rx power"),
    "tx": (rf"Laser output power|Transmit avg optical power{_CHANNEL}", "Laser output power"),
    "bias": (rf"Laser (?:tx )?bias current{_CHANNEL}", "Laser bias current"),
    "temperature": ("Module temperature", "Module temperature"),
    "voltage": ("Module voltage", "Module voltage"),
}
_LEVELS = ("low alarm", "low warning", "high warning", "high alarm")
_DESCRIBING = ("Connector", "Transmitter technology", "Transceiver type")
# What is judged, then what only describes the module.
_KNOWN = re.compile(
    "|".join(pattern for pattern, _ in _READINGS.values())
    + rf"|{STATUS_FIELDS}|(Laser|Module) .* (alarm|warning) threshold"
    r"|(Extended |Rate )?identifier( description)?|Connector|Transceiver (codes|type)|Encoding|BR[, ].*"
    r"|Length \(.*|Cable assembly length|(Laser )?wavelength( tolerance)?|Vendor .*|Date code|CLEI code"
    r"|Option( values)?|Optical diagnostics support|Alarm/warning flags implemented|Revision compliance"
    r"|Transmitter technology|Attenuation at .*|(Passive|Active) Cu cmplnce\.|Power (set|override|class)"
    r"|Max power|[RT]x CDR( bypass control)?|LowPwr\w+|(In)?active firmware version|CDB .*",
    re.IGNORECASE,
)


def read(section: Section) -> Iterator[Output]:
    for heading, block in section.blocks(r"^Settings for (\S{1,60}):$"):
        yield _link(heading[1], pairs(block))
    for heading, block in section.blocks(r"^NIC statistics:"):
        yield _statistics(section.port_at(heading.start()), block) | {
            "time": section.time_at(heading.start())
        }
    for heading, block in section.blocks(r"^Identifier\s{0,60}: 0x"):
        yield _module(section.port_at(heading.start()), block.partition("\nOperational Info\n")[0])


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
    return DARK if value == "-inf" else amount(value)


def _statistics(name: str, block: str) -> Output:
    lines = [
        (key, int(count)) for key, count in re.findall(r"^(.{1,100}): +(\d{1,20})$", block, re.MULTILINE)
    ]
    counts = {key: n for key, n in lines if key.removeprefix("port.").removesuffix(".nic") in _ERRORS}
    others = {
        key: count
        for key, count in lines
        if count and key not in counts and _LIKE_AN_ERROR.search(key) and not _NOT_THE_LINK.search(key)
    }
    return {
        "format": "ethtool-stats",
        "complete": bool(lines),
        **counter_facts({name or "the port": counts}),
        **only_set({"other_counters": others}),
    }


def _module(name: str, block: str) -> Output:
    values = pairs(block)
    # The module's own lines end at the first that is not a field, since another tool's may follow.
    own = takewhile(lambda line: re.search(r"\s:( |$)", line), block.split("\n"))
    fields = [(" ".join(key.split()), value.strip()) for key, _, value in (one.partition(":") for one in own)]
    kind = " ".join(value for key, value in (*fields, *values.items()) if key in _DESCRIBING)
    complete, readings = "Vendor SN" in values, {}
    for what, (pattern, threshold) in _READINGS.items():
        number = _dbm if what in ("rx", "tx") else amount
        lanes = [number(value) for key, value in values.items() if re.fullmatch(pattern, key)]
        limits = [number(values.get(f"{threshold} {level} threshold")) for level in _LEVELS]
        readings[what] = ModuleReading(_numbers(lanes), None if None in limits else _numbers(limits))
        needs_limits = number is _dbm and any(lane != DARK for lane in lanes)
        complete = complete and None not in lanes and not (needs_limits and None in limits)
    module = module_facts(
        name,
        known(values.get("Vendor SN")),
        f"{kind} {values.get('Vendor PN', '')}",
        readings,
        values.items(),
        copper=bool(re.search(r"copper|passive cable|RJ45", kind, re.IGNORECASE)),
        strange=unread(fields, _KNOWN),
    )
    return {"format": "ethtool-module", "complete": complete, "module": module}


def _numbers(values: list[Decimal | None]) -> list[Decimal]:
    return [value for value in values if value is not None]


READER = LogReader(
    read,
    [
        LogFormat("ethtool", "ethtool", {"ports"}),
        LogFormat("ethtool-stats", "ethtool -S", {"port-counters"}),
        LogFormat("ethtool-module", "ethtool -m", {"optics"}),
    ],
    ["ethtool"],
)
