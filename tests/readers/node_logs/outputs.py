"""Synthetic output of each tool, on a healthy node with two GPUs and two ports."""

import json
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from fieldkit.actions.steps.log.check_file import judge_logs
from fieldkit.actions.steps.log.load import read_members
from fieldkit.actions.steps.log.practice import SyntheticNode, all_reduce
from fieldkit.readers.archives import ArchiveFile
from fieldkit.readers.node_logs import SYNTHETIC_MARK, SYNTHETIC_UUID
from fieldkit.rules.model.plan import RackPlan

WHEN = datetime(2026, 3, 2, 8, tzinfo=UTC)
PLAN = RackPlan("R1", {"name": "A01", "nodes": "2", "gpus": "2", "nvlinks": "18", "ports": "2"})
NODE = SyntheticNode(PLAN, 0)
GPUS = range(2)


def unmarked(text):
    """As a real machine would have written it."""
    return text.replace(SYNTHETIC_MARK, "A test log").replace(SYNTHETIC_UUID, "GPU-7e570000-")


def judged(content, name="node.log", **settings):
    content = content.encode() if isinstance(content, str) else content
    logs = read_members([ArchiveFile(name, content)], name)
    return judge_logs(logs, {key: str(value) for key, value in settings.items()})


def each(block, count=2):
    return "".join(block.replace("@", str(at)).replace("UUID?", NODE.uuid(at)) for at in range(count))


RULE = f"+{'-' * 77}+\n"
TABLE = (
    f"{RULE}| NVIDIA-SMI 550.90.07      Driver Version: 550.90.07      CUDA Version: 12.4 |\n{RULE}"
    + each(
        "|   @  NVIDIA H100 80GB HBM3    On  |  00000000:1@:00.0 Off |                0 |\n"
        f"| N/A   31C    P0      70W /  700W  |    1MiB /  81559MiB   |   0%     Default |\n{RULE}"
    )
    + f"\n{RULE}| Processes:                    |\n|  No running processes found   |\n{RULE}"
)
QUERY = "==============NVSMI LOG==============\n\nDriver Version : 550.90.07\nAttached GPUs : 2\n" + each(
    """GPU 00000000:1@:00.0
    Product Name : NVIDIA H100 80GB HBM3
    GPU UUID : UUID?
    PCI
        GPU Link Info
            PCIe Generation
                Max : 5
                Current : 5
            Link Width
                Max : 16x
                Current : 16x
    Clocks Event Reasons
        Idle : Active
        HW Slowdown : Not Active
        SW Thermal Slowdown : Not Active
    Utilization
        Gpu : 0 %
    ECC Errors
        Volatile
            DRAM Uncorrectable : 0
        Aggregate
            DRAM Uncorrectable  : 0
    Remapped Rows
        Pending : No
        Remapping Failure Occurred : No
    Fabric
        State : Completed
        Status : Success
    Processes : None

"""
)
CSV = (
    "index, uuid, power.draw [W], pcie.link.width.current, pcie.link.width.max, pcie.link.gen.current, "
    "pcie.link.gen.max, ecc.errors.uncorrected.volatile.total, clocks_event_reasons.active\n"
) + each("@, UUID?, 70.25 W, 16, 16, 5, 5, 0, 0x0000000000000001\n")
TOPO = "\tGPU0\tGPU1\tNIC0\tCPU Affinity\nGPU0\t X \tNV18\tSYS\t0-31\nGPU1\tNV18\t X \tSYS\t0-31\n"
ETHTOOL = "Settings for eth0:\n\tSpeed: 400000Mb/s\n\tDuplex: Full\n\tLink detected: yes\n"
MODULE = (
    "\tIdentifier : 0x11 (QSFP28)\n\tConnector : 0x0c (MPO Parallel Optic)\n\tVendor SN : X1\n"
    + each("\tTransmit avg optical power (Channel @) : 1.0000 mW / 0.1@ dBm\n", 4)
    + each("\tRcvr signal avg optical power(Channel @) : 0.7900 mW / -1.0@ dBm\n", 4)
    + "\tLaser rx power low alarm (Chan 1) : Off\n"
    + "".join(
        f"\tLaser {way} power {level} threshold : 1.0000 mW / {dbm} dBm\n"
        for way in ("output", "rx")
        for level, dbm in (("high alarm", 5), ("low alarm", -13), ("high warning", 3), ("low warning", -10))
    )
)
IBDIAGNET = """Running version: "IBDIAGNET 2.10.0"
-I- Discovering ... 5 nodes (1 Switches & 4 CA-s) discovered.
Fabric Summary
Total Nodes             : 5
IB Channel Adapters     : 4
Total number of links   : 4
Links at 4x100          : 4
Summary
-I- Stage                     Warnings   Errors     Comment
-I- Discovery                 0          0
-I- Port Counters             0          0
-I- Speed / Width checks      0          0

-I- You can find detailed errors/warnings in: /var/tmp/ibdiagnet2/ibdiagnet2.log
"""
BORDER = f"+{'-' * 27}+{'-' * 48}+\n"


def diag(*rows):
    rows = [("Diagnostic", "Result"), ("GPU Device IDs Detected", "2330, 2330"), *rows]
    body = "".join(f"| {left:26}| {right:45}  |\n" for left, right in rows)
    return f"Successfully ran diagnostic for group.\n{BORDER}{body}{BORDER}"


DIAG_3 = diag(("Persistence Mode", "Pass"), ("GPU Memory", "Pass - All"), ("Targeted Stress", "Pass - All"))
DIAG_4 = diag(("memory", "Pass"), ("targeted_power", "Pass"), ("", "GPU0: Pass"), ("", "GPU1: Pass"))
_TESTS = [{"name": "targeted_stress", "results": [{"entity_id": gpu, "status": "Pass"} for gpu in GPUS]}]
DIAG_JSON = json.dumps({"DCGM Diagnostic": {"test_categories": [{"tests": _TESTS}]}}, indent=1) + "\n"
_PORT = {
    "Operational Info": {"State": "Active", "Speed": "IB-NDR", "Width": "4x"},
    "Troubleshooting Info": {"Status Opcode": "0", "Recommendation": "No issue was observed"},
}
MLXLINK_JSON = json.dumps({"result": {"output": _PORT}, "status": {"code": 0}}, indent=1) + "\n"


def twice(block, after=None):
    return f"Mon Mar  2 08:00:00 UTC 2026\n{block}Tue Mar  3 08:00:00 UTC 2026\n{after or block}"


STATS = "NIC statistics:\n rx_corrected_bits_phy: 5\n rx_crc_errors_phy: 3\n link_down_events_phy: 1\n"
NVLINK_ERRORS = "".join(
    f"{NODE.gpu_line(gpu)}\n" + each("\t Link @: Replay Errors: 0\n\t Link @: CRC Errors: 2\n\n")
    for gpu in GPUS
)
SYS_COUNTERS = each(
    "/sys/class/infiniband/mlx5_@/ports/1/counters/link_downed:1\n"
    "/sys/class/infiniband/mlx5_@/ports/1/counters/symbol_error:4\n"
)


def over_time(row, header="", minutes=range(11)):
    """`row` is a format, given the time, the GPU and the minute."""
    times = ((minute, WHEN + timedelta(minutes=minute)) for minute in minutes)
    rows = (
        row(time, gpu, minute) if callable(row) else row.format(time, gpu)
        for minute, time in times
        for gpu in GPUS
    )
    return header + "".join(f"{row}\n" for row in rows)


TELEMETRY_HEADER = "timestamp, index, utilization.gpu [%], temperature.gpu, power.draw [W]\n"
TELEMETRY = over_time("{:%Y/%m/%d %H:%M:%S}.123, {}, 100 %, 61, 650.5 W", TELEMETRY_HEADER)
DMON = over_time(
    "{:%Y-%m-%dT%H:%M:%S} GPU {}  61  650.512  100  0", "#Entity TMPTR POWER GPUTL XIDER\nID  C  W\n"
)
SMI_DMON = over_time("{:%Y%m%d   %H:%M:%S}  {}  650  61  -  100", "#Date  Time  gpu  pwr  gtemp  mtemp  sm\n")
EXPORTER = over_time(
    lambda time, gpu, _: "\n".join(
        f'DCGM_FI_DEV_{name}{{gpu="{gpu}",UUID="{NODE.uuid(gpu)}"}} {value} {time.timestamp():.0f}000'
        for name, value in (("GPU_TEMP", 61), ("POWER_USAGE", 650.5), ("GPU_UTIL", 100))
    )
)


class Healthy(NamedTuple):
    format: str
    text: str
    last: str  # the last evidence ends with this
    settings: dict


_WATCH = {"gpus": 2, "min_seconds": 600}
HEALTHY = {
    "table": Healthy("smi-table", TABLE, "-+", {"gpus": 2}),
    "list": Healthy("smi-list", "".join(f"{NODE.gpu_line(gpu)}\n" for gpu in GPUS), ")", {"gpus": 2}),
    "query": Healthy("smi-query", QUERY, "Processes", {"gpus": 2}),
    "xml": Healthy("smi-xml", NODE.xml(), "</nvidia_smi_log>", {"gpus": 2}),
    "csv": Healthy("smi-csv", CSV, "01", {"gpus": 2}),
    "topo": Healthy("topo", TOPO, "\t X", {"gpus": 2, "nvlinks": 18}),
    "nvlink": Healthy("nvlink-status", NODE.nvlink(), "GB/s", {"gpus": 2, "nvlinks": 18}),
    "nvlink-e": Healthy("nvlink-errors", twice(NVLINK_ERRORS), ": 2", {**_WATCH, "nvlinks": 2}),
    "ibstat": Healthy("ibstat", NODE.ibstat(), "InfiniBand", {"ports": 2}),
    "ibdiagnet": Healthy("ibdiagnet", IBDIAGNET, "You can find detailed", {}),
    "ethtool": Healthy("ethtool", ETHTOOL, "yes", {}),
    "stats": Healthy("ethtool-stats", twice(STATS), ": 1", {"min_seconds": 86400}),
    "sys": Healthy("ib-counters", twice(SYS_COUNTERS), ":4", {"ports": 2}),
    "module": Healthy("ethtool-module", MODULE, "dBm", {}),
    "mlxlink": Healthy("mlxlink", f"$ mlxlink -d mlx5_0 -m -c\n{NODE.mlxlink(0)}", "]", {}),
    "mlxlink-json": Healthy("mlxlink", MLXLINK_JSON, "}", {"port_gbps": 400}),
    "lspci": Healthy("lspci", NODE.lspci(), "Kernel modules", {"gpus": 2, "ports": 2}),
    "nccl": Healthy(
        "nccl", all_reduce([NODE, SyntheticNode(PLAN, 1)]), "bandwidth", {"gpus": 4, "min_busbw": 300}
    ),
    "diag-3": Healthy("dcgmi-diag", DIAG_3, "-+", {"gpus": 2}),
    "diag-4": Healthy("dcgmi-diag", DIAG_4, "-+", {"gpus": 2}),
    "diag-json": Healthy("dcgmi-diag", DIAG_JSON, "}", {"gpus": 2}),
    "burn": Healthy("gpu-burn", NODE.burn(600), "OK", _WATCH),
    "telemetry": Healthy("smi-telemetry", TELEMETRY, "61, 6", _WATCH),
    "dmon": Healthy("dcgmi-dmon", DMON, "100  0", _WATCH),
    "smi-dmon": Healthy("smi-dmon", SMI_DMON, "-  10", _WATCH),
    "exporter": Healthy("dcgm-exporter", EXPORTER, "} 100 1772439000", _WATCH),
}

# Each gives a file's bytes as someone's terminal or editor would save it.
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "colour": lambda text: "\n".join(f"\x1b[1;32m{line}\x1b[0m\x1b[K" for line in text.split("\n")).encode(),
    "prompt": lambda text: f"\x1b]0;root@n1\x07root@n1:~# run it\n{text}\nroot@n1:~# ".encode(),
    "red hat": lambda text: f"(base) [ops@n1 tmp]$ sudo run\n{text}\n[ops@n1 tmp]$ exit\nlogout\n".encode(),
    "powershell": lambda text: f"PS C:\\Users\\ops> ssh n1 run\n{text}\nPS C:\\> ".replace(
        "\n", "\r\n"
    ).encode("utf-16"),
    "chat": lambda text: f"```text\n{text}\n```\n".encode(),
    "utf-8 mark": lambda text: text.encode("utf-8-sig"),
    "pasted": lambda text: "\n".join(line.strip().expandtabs() + "  " for line in text.split("\n")).encode(),
}
