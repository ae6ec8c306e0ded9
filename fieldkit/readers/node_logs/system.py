"""What a node says of itself: `grep -H` of files under /sys, dmidecode, `ipmitool mc info`, `ip link`."""

import re
from collections.abc import Iterator

from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.readers.node_logs.shared.counters import counter_facts
from fieldkit.readers.node_logs.shared.values import first, known

_MAC = r"((?:[0-9a-f]{2}:){5}[0-9a-f]{2})"
_VALUES = {
    "bios": (r"/class/dmi/id/bios_version:(.+)", r"^BIOS Information\n(?:.*\n)?Version: (.+)"),
    "serial": (
        r"/class/dmi/id/product_serial:(.+)",
        r"^System Information\n(?:.*\n){0,4}?Serial Number: (.+)",
    ),
    "model": (r"/class/dmi/id/product_name:(.+)", r"^System Information\n(?:.*\n)?Product Name: (.+)"),
    "bmc": (r"^Firmware Revision +: (.+)",),
}
_MACS = (
    re.compile(rf"/class/net/([^/\n]{{1,60}})/address:{_MAC}$", re.MULTILINE),
    re.compile(rf"^\d{{1,6}}: ([^:@\s]{{1,60}}): <.*\nlink/ether {_MAC}", re.MULTILINE),
)
_COUNTER = re.compile(
    r"/class/infiniband/([^/\n]{1,60})/ports/(\d{1,3})/counters/"
    r"(symbol_error|link_downed|link_error_recovery|port_rcv_errors|local_link_integrity_errors):(\d{1,20})$",
    re.MULTILINE,
)
# These counters stop at their largest value, and so show no growth after it.
_FULL = {
    "symbol_error": 65535,
    "port_rcv_errors": 65535,
    "link_downed": 255,
    "link_error_recovery": 255,
    "local_link_integrity_errors": 15,
}
_BLANK = re.compile(r"not specified|to be filled.*|default string|none|0+|0?123456789\d?", re.IGNORECASE)
_SIGNS = ("/class/", " Information\n", "Firmware Revision", "link/ether")


def read(section: Section) -> Iterator[Output]:
    text = section.text
    if not any(sign in text for sign in _SIGNS):
        return
    found = (
        (name, known(first(pattern, text))) for name, patterns in _VALUES.items() for pattern in patterns
    )
    values = {name: value for name, value in found if value and not _BLANK.fullmatch(value)}
    macs = {name: mac for pattern in _MACS for name, mac in pattern.findall(text) if mac.strip("0:")}
    if values or macs:
        yield {"format": "system", "complete": True, **values, "macs": macs}
    captures: list[tuple[int, dict[str, dict[str, int]]]] = []
    for line in _COUNTER.finditer(text):
        port = f"{line[1]}/{line[2]}"
        if not captures or line[3] in captures[-1][1].get(port, ()):
            captures.append((line.start(), {}))
        captures[-1][1].setdefault(port, {})[line[3]] = int(line[4])
    for place, ports in captures:
        yield {
            "format": "ib-counters",
            "complete": len({len(counts) for counts in ports.values()}) == 1,
            "time": section.time_at(place),
            "full": [
                f"{port} {name}"
                for port, counts in ports.items()
                for name in counts
                if counts[name] == _FULL[name]
            ],
            **counter_facts(ports),
        }


READER = LogReader(
    read,
    [
        LogFormat("system", "system inventory", {"inventory"}),
        LogFormat("ib-counters", "InfiniBand counters", {"port-counters", "every-port"}),
    ],
    ["ipmitool", "dmidecode", "ip"],
)
