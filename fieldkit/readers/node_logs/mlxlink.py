"""`mlxlink -d DEVICE -m -c`, or mstlink, as text or JSON: one port's state, optics and error counters."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.readers.node_logs.shared.counters import counter_facts
from fieldkit.readers.node_logs.shared.modules import STATUS_FIELDS, ModuleReading, module_facts
from fieldkit.readers.node_logs.shared.values import NUMBER, amount, first, known, only_set, unread, whole
from fieldkit.rules.steps.log.outputs import FabricPort

_LANE_GBPS = {"QDR": 10, "FDR": 14, "EDR": 25, "HDR": 50, "NDR": 100, "XDR": 200}
# Raw errors are before FEC, and run to millions on a good link.
_ERRORS = ("Effective Physical Errors", "Symbol Errors", "Link Down Counter", "Link Error Recovery Counter")
_RATES = {"effective": ("Effective Physical BER", "Symbol BER"), "raw": ("Raw Physical BER",)}
_READINGS = {
    "rx": "Rx Power Current [dBm]",
    "tx": "Tx Power Current [dBm]",
    "bias": "Bias Current [mA]",
    "temperature": "Temperature [C]",
    "voltage": "Voltage [mV]",
}
_RANGED = re.compile(rf"({NUMBER}(?:, ?{NUMBER}){{0,15}}) ?\[({NUMBER})\.\.({NUMBER})\]")
_RATE = re.compile(r"\d{1,3}(\.\d{1,9})?(E[-+]?\d{1,3})?", re.IGNORECASE)
_MODULE_PARTS = re.compile(r"Module Info|.*DDM Flags")
_DESCRIPTIVE_PARTS = re.compile(
    r"(Supported|Port|Host Class|CPO|Device|EYE Opening|FEC Capability|Serdes Tuning.*) Info|Tool Information"
    r"|Cable DDM Information|DDM Thresholds|Histogram.*"
)
_PARTS = re.compile(rf"[\w ]{{1,60}} Info|{_MODULE_PARTS.pattern}|{_DESCRIPTIVE_PARTS.pattern}")
# What is judged, then what only describes the link or the module.
_KNOWN = re.compile(
    "|".join(map(re.escape, (*_ERRORS, *_RATES["effective"], *_READINGS.values())))
    + rf"|{STATUS_FIELDS}|State|Physical state|Speed|Width|Loopback Mode|(Status|Group) Opcode|Recommendation"
    r"|FEC|Auto Negotiation|Primary/Secondary|[RT]x Precoding Status|Time (to Link Up|Since Last Clear).*"
    r"|Raw Physical .*|RX AM Lock Latched.*|.* Version|Identifier|.*Compliance( Code)?|OUI|Vendor .*|Rev"
    r"|Cable (Technology|Type|Breakout|Rx AMP|Rx (Post )?Emphasis.*|Tx Equalization)|Wavelength.*|SMF Length"
    r"|Transfer Distance.*|Attenuation.*|Digital Diagnostic Monitoring|Power Class|MAX Power|CDR [RT]X"
    r"|.* Latency \[ns\]|SNR (Media|Host) Lanes.*|IB Cable Width|Memory Map Revision|Linear Direct Drive"
    r"|Rx Output Valid.*|Nominal bit rate|Rx Power Type|Manufacturing Date|Channels",
    re.IGNORECASE,
)
# The values that a live, sound port has.
_USUAL = {"Physical state": "LinkUp|ETH_AN_FSM_.*", "Recommendation": "No issue was observed.*"}
_ERROR = re.compile(
    r'^-E- (.{1,200})|^(.{0,100}raised the following exception.{0,100})|"code" ?: ?(-?[1-9]\d{0,9})',
    re.MULTILINE,
)
_SAYS_NOTHING = re.compile(r"permission|root|not supported|unsupported|virtual function", re.IGNORECASE)
_JSON_FIELD = re.compile(
    r'"([^"\n]{1,80})" ?:\s{0,9}(?:"([^"\n]{0,400})"|([\w.+-]{1,40})'
    r'|(?:\{[^{}]{0,100}?"values" ?:\s{0,9})?\[((?:"[^"\n]{0,100}"|[^"\]]){0,200})\]|(\{))'
)


class _Field(NamedTuple):
    part: str  # the heading over it, or "" where it may be another tool's
    name: str
    value: str


def read(section: Section) -> Iterator[Output]:
    runs = [
        (heading.start(), _text_fields(block), True)
        for heading, block in section.blocks(r"^(?:Operational|Test Mode) Info$")
    ]
    if re.search(r'"(Operational|Test Mode) Info"', section.text):
        for heading, block in section.blocks(r'"result" ?:'):
            last = heading.start() + len(block) == len(section.text)
            own = block if last else block.rstrip("{ ")  # that brace opens the next document
            ended = bool(re.search(r'"code" ?: ?0\b', own)) and own.count("}") > own.count("{")
            if fields := _json_fields(block):
                runs.append((heading.start(), fields, ended))
    for place, fields, ended in runs:
        # A loop over the ports may leave nothing but their modules to tell them apart.
        serial = known(_values(fields).get("Vendor Serial Number")) if len(runs) > 1 else None
        name = section.port_at(place) or (f"with module {serial}" if serial else "")
        yield _port(name, fields, section.command, complete=ended) | {"time": section.time_at(place)}
    # ibdiagnet marks its errors in the same way.
    if (runs or re.search(r"m(lx|st)link", section.command)) and "-I- " not in section.text:
        for found in _ERROR.finditer(section.text):
            error = found[1] or found[2] or f"status {found[3]}"
            if runs or not _SAYS_NOTHING.search(section.text):
                yield {"format": "mlxlink", "complete": False, "ports": [], "error": error}
                break


def _text_fields(block: str) -> list[_Field]:
    lines = re.split(r"\nIdentifier\s{0,60}: 0x", block)[0].split("\n")  # where ethtool -m begins
    fields, part = [], ""
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        name, colon, value = line.partition(":")
        if colon:
            own = name == "Warning" or name[-1:].isspace()
            fields.append(_Field(part if own else "", " ".join(name.split()), value.strip()))
        elif _PARTS.fullmatch(line) or following == "-" * len(line):
            part = line
            fields.append(_Field(part, "", ""))
        elif line.strip("-"):
            part = ""
    return fields


def _json_fields(block: str) -> list[_Field]:
    """Read by pattern, so that a fault shows in a document that is cut off too."""
    fields, part = [], "result"
    for name, text, bare, items, opens in _JSON_FIELD.findall(re.split(r'"status" ?:', block)[0]):
        if opens:
            part = name
        elif bare != "null":
            fields.append(_Field(part, name, text.strip() or bare or re.sub(r'"|\n', "", items).strip()))
    return fields


def _values(fields: list[_Field]) -> dict[str, str]:
    return {field.name: field.value for field in reversed(fields)}


def _port(name: str, fields: list[_Field], command: str, *, complete: bool) -> Output:
    values, parts = _values(fields), {field.part for field in fields}
    port = _state(name, values, testing="Test Mode Info" in parts)
    output: dict[str, Any] = {"format": "mlxlink", "ports": [port]}
    judged = [field for field in fields if field.part and not _DESCRIPTIVE_PARTS.fullmatch(field.part)]
    of_module = [field[1:] for field in judged if _MODULE_PARTS.fullmatch(field.part)]
    strange = unread((field[1:] for field in judged if not _MODULE_PARTS.fullmatch(field.part)), _KNOWN)
    forms = _USUAL | dict.fromkeys(_ERRORS, r"\d+") | dict.fromkeys(_RATES["effective"], _RATE.pattern)
    strange += _misshapen(values, forms)
    if counts := {key: count for key in _ERRORS if (count := whole(values.get(key))) is not None}:
        place = name or "the port"
        output |= counter_facts({place: counts}) | {"ber": _rates(values)}
        if port["layer"] == "InfiniBand" and counts.get("Link Down Counter") == 255:
            output["full"] = [f"{place} Link Down Counter"]
    if "Identifier" in values or _READINGS["rx"] in values:
        output["module"] = _module(name, values, fields, unread(of_module, _KNOWN))
        power = values.get(_READINGS["tx"], "")
        read_all = power.endswith(("]", "N/A")) or output["module"]["copper"] or not port["up"]
        # Versions that print the first of these end with the lanes' flags.
        if "Memory Map Revision" in values and "Tx Adaptive EQ Fault [per lane]" not in values:
            read_all = False
        complete = complete and read_all and "Identifier" in values
    elif "Module Info" in parts or re.search(r" (-m|--show_module)\b", command):
        complete = False
    complete = complete and "Status Opcode" in values and "Recommendation" in values
    return output | only_set({"unread": port["up"] and strange}) | {"complete": complete}


def _state(name: str, values: dict[str, str], *, testing: bool) -> FabricPort:
    state, speed, opcode = (
        values.get("State", ""),
        values.get("Speed", ""),
        whole(values.get("Status Opcode")),
    )
    lane, width = _LANE_GBPS.get(speed.removeprefix("IB-")), whole(values.get("Width"))
    loopback = known(values.get("Loopback Mode"))
    test = (
        "PRBS test mode"
        if testing
        else None
        if "no loopback".startswith((loopback or "").lower())
        else loopback
    )
    advice = (known(values.get("Recommendation")) or f"status opcode {opcode}") if opcode else None
    port: FabricPort = {
        "name": name,
        "up": state == "Active" and not (opcode or test),
        "state": ": ".join(filter(None, (state[:40], test, advice))),
        "gbps": Decimal(lane * width) if lane and width else amount(first(r"(\d{1,4})G", speed)),
        "layer": "InfiniBand" if speed.startswith("IB") else "Ethernet" if known(speed) else None,
    }
    if testing or (state == "Active" and not port["up"]):
        port["fault"] = "test" if test else "signal"
    return port


def _misshapen(values: dict[str, str], forms: dict[str, str]) -> list[str]:
    """The known fields whose values do not have the form that is judged."""
    return [
        f"{name}: {value[:60]}"
        for name, form in forms.items()
        if (value := known(values.get(name))) and not re.fullmatch(form, value, re.IGNORECASE)
    ]


def _rates(values: dict[str, str]) -> dict[str, str]:
    """The worst bit error rate of each kind, as text: zero is printed as 15E-255."""
    found = {
        kind: [rate for name in names if _RATE.fullmatch(rate := values.get(name, ""))]
        for kind, names in _RATES.items()
    }
    return {kind: max(rates, key=Decimal) for kind, rates in found.items() if rates}


def _module(name: str, values: dict[str, str], fields: list[_Field], strange: list[str]) -> dict[str, Any]:
    readings = {}
    for what, key in _READINGS.items():
        readings[what] = ModuleReading([], None)
        if found := _RANGED.match(values.get(key, "")[:300]):
            scale = -3 if what == "voltage" else 0
            lanes = [Decimal(lane).scaleb(scale) for lane in re.findall(NUMBER, found[1])]
            # It prints one range, which serves for both the alarm and the warning.
            readings[what] = ModuleReading(lanes, [Decimal(found[at]).scaleb(scale) for at in (2, 2, 3, 3)])
    technology, kind = (values.get(key, "").lower() for key in ("Cable Technology", "Cable Type"))
    medium = ("Compliance", "Active Set Media Compliance Code", "Vendor Part Number")
    return module_facts(
        name,
        known(values.get("Vendor Serial Number")),
        " ".join(values.get(key, "") for key in medium),
        readings,
        (field[1:] for field in fields),
        copper="copper" in technology or "passive copper" in kind,
        strange=strange + _misshapen(values, dict.fromkeys(_READINGS.values(), _RANGED.pattern)),
    )


READER = LogReader(
    read, [LogFormat("mlxlink", "mlxlink", {"ports", "port-counters", "optics"})], ["mlxlink", "mstlink"]
)
