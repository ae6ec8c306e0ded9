"""`mlxlink -d DEVICE -m -c`, as text or JSON: one port's state, optics and error counters."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.readers.node_logs.shared.counters import counter_facts
from fieldkit.readers.node_logs.shared.values import NUMBER, amount, first, known, pairs, whole
from fieldkit.rules.steps.log.outputs import FabricPort

_LANE_GBPS = {"QDR": 10, "FDR": 14, "EDR": 25, "HDR": 50, "NDR": 100, "XDR": 200}
# Raw errors are before FEC, and run to millions on a good link.
_ERRORS = ("Effective Physical Errors", "Symbol Errors", "Link Down Counter")
_POWER = re.compile(rf"({NUMBER}(?:, ?{NUMBER}){{0,15}}) ?\[({NUMBER})\.\.({NUMBER})\]")


def read(section: Section) -> Iterator[Output]:
    for heading, block in section.blocks(r"^Operational Info$"):
        yield _port(section, pairs(block), complete=True) | {"time": section.time_at(heading.start())}
    if '"Operational Info"' in section.text:
        for heading, block in section.blocks(r'"result" ?:'):
            values = dict(re.findall(r'"([^"\n]{1,80})" ?: ?"([^"\n]{0,200})"', block))
            ended = bool(re.search(r'"code" ?: ?0\b', block)) and block.count("}") > block.count("{")
            yield _port(section, values, complete=ended) | {"time": section.time_at(heading.start())}


def _port(section: Section, values: dict[str, str], *, complete: bool) -> Output:
    state, speed, opcode = values.get("State", ""), values.get("Speed", ""), values.get("Status Opcode")
    lane, width = _LANE_GBPS.get(speed.removeprefix("IB-")), whole(values.get("Width"))
    advice = known(values.get("Recommendation")) if whole(opcode) else None
    port: FabricPort = {
        "name": section.port,
        "up": state == "Active" and not whole(opcode),
        "state": ": ".join(filter(None, (state[:40], advice))),
        "gbps": Decimal(lane * width) if lane and width else amount(first(r"(\d{1,4})G", speed)),
        "layer": "InfiniBand" if speed.startswith("IB") else "Ethernet" if known(speed) else None,
    }
    counts = {name: count for name in _ERRORS if (count := whole(values.get(name))) is not None}
    output: dict[str, Any] = {"format": "mlxlink", "ports": [port]}
    if counts:
        output |= counter_facts({section.port or "the port": counts})
    if "Identifier" in values:
        output["module"] = _module(section.port, values)
        complete = complete and (
            "]" in values.get("Tx Power Current [dBm]", "") or output["module"]["copper"] or not port["up"]
        )
    elif "Module Info" in section.text or re.search(r" (-m|--show_module)\b", section.command):
        complete = False
    return output | {"complete": complete and opcode is not None and "Recommendation" in values}


def _module(name: str, values: dict[str, str]) -> dict[str, Any]:
    module: dict[str, Any] = {
        "name": name,
        "serial": known(values.get("Vendor Serial Number")),
        "copper": "copper" in values.get("Cable Technology", "").lower(),
        "flags": [],
    }
    for way in ("rx", "tx"):
        found = _POWER.match(values.get(f"{way.title()} Power Current [dBm]", "")[:200])
        module[way] = [Decimal(lane) for lane in re.findall(NUMBER, found[1])] if found else []
        # It prints one range, which serves for both the alarm and the warning.
        module[f"{way}_limits"] = [Decimal(found[at]) for at in (2, 2, 3, 3)] if found else None
    return module


READER = LogReader(read, [LogFormat("mlxlink", "mlxlink", {"ports", "port-counters", "optics"})], ["mlxlink"])
