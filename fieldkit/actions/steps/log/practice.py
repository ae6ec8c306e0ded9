"""Made-up logs of a rack, in the collector's layout, for practice projects. Each is marked SYNTHETIC."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from fieldkit.readers.archives import ArchiveFile
from fieldkit.readers.node_logs import SYNTHETIC_MARK, SYNTHETIC_UUID
from fieldkit.rules.model.plan import RackPlan, host_of
from fieldkit.rules.steps.log.telemetry import LONGEST_GAP

_VERSIONS = {"bios": "1.4.2", "bmc": "2.17", "vbios": "97.00.B9.00.69", "driver": "580.95.05"}
_SPEEDS = {1: "2.5", 2: "5", 3: "8", 4: "16", 5: "32", 6: "64"}
_Run = tuple[int, str, str]  # seconds from the start, the command, its output


def synthetic_logs(
    plan: RackPlan,
    check: str,
    when: datetime,
    dead_nvlink: bool = False,
    swaps: Mapping[str, str] | None = None,
) -> list[ArchiveFile]:
    """Make a step's logs: one file for each node, and nccl.log where the step takes one."""
    nodes = [SyntheticNode(plan, at, (swaps or {}).get(slot, "")) for at, slot in enumerate(plan.nodes)]
    members = []
    for node in nodes if check != "nccl" else ():
        dead = dead_nvlink and node.place == min(6, len(nodes) - 1)
        members.append(
            ArchiveFile(f"{node.host}.log", _file(node.host, when, list(_runs(node, check, when, dead))))
        )
    if nodes and check in ("nccl", "baseline-inventory"):
        log = all_reduce(
            nodes, 1.0 if check != "nccl" else max(0.992, 1 - float(plan.limits.bandwidth_loss) / 2)
        )
        members.append(
            ArchiveFile("nccl.log", _file(nodes[0].host, when, [(0, "mpirun all_reduce_perf", log)]))
        )
    return members


def _runs(node: "SyntheticNode", check: str, when: datetime, dead: bool) -> Iterator[_Run]:
    stress, soak = math.ceil(node.plan.limits.stress_seconds), math.ceil(node.plan.limits.soak_seconds)
    if check in ("baseline-inventory", "gpus", "firmware"):
        yield 0, "nvidia-smi -q -x", node.xml()
    if check in ("baseline-inventory", "nvlink"):
        yield 0, "nvidia-smi nvlink -s", node.nvlink(dead=dead)
    if check in ("baseline-inventory", "catalogue", "gpus", "fabric", "firmware"):
        yield 0, "ibstat", node.ibstat()
    if check in ("baseline-inventory", "catalogue", "gpus", "firmware"):
        yield 0, "grep", node.system()
    if check == "stress":
        yield 0, f"gpu_burn -tc {stress}", node.burn(stress)
    if check == "soak":
        yield 0, "nvidia-smi --query-gpu", node.telemetry(when, soak)
    if check == "pcie":
        yield 0, "lspci -vv", node.lspci()
    for later in {"optics": [0], "link-errors": [0, soak]}.get(check, ()):
        for port in range(node.ports):
            yield later, f"mlxlink -d mlx5_{port} -m -c", node.mlxlink(port)


def _file(host: str, when: datetime, runs: list[_Run]) -> bytes:
    # The fraction of a second keeps two files made in quick succession from being one piece of evidence.
    lines = [f"# {SYNTHETIC_MARK}, made {when.isoformat()}. No machine produced it."]
    for later, command, output in runs:
        time = when + timedelta(seconds=later)
        opening = f"#### fieldkit host={host} time={time:%Y-%m-%dT%H:%M:%SZ} run: {command}"
        lines += [opening, output, "#### fieldkit end status=0"]
    return "\n".join([*lines, "#### fieldkit done\n"]).encode()


@dataclass(frozen=True)
class SyntheticNode:
    """What each tool would print on one healthy node of a rack."""

    plan: RackPlan
    place: int
    swap: str = ""  # the serial of a node that replaced the first. It has hardware of its own

    @property
    def host(self) -> str:
        node = list(self.plan.nodes.values())[self.place]
        rack = "".join(letter for letter in self.plan.name.lower() if letter.isascii() and letter.isalnum())
        return host_of(node) or f"{rack[:40] or 'rack'}-n{self.place + 1:02}"

    @property
    def gpus(self) -> range:
        return range(self.plan.count("gpus") or 4)

    @property
    def ports(self) -> int:
        return self.plan.count("ports") or len(self.gpus)

    @property
    def blackwell(self) -> bool:
        return (self.plan.number("nvlink_gbs") or 0) >= 50

    @property
    def model(self) -> str:
        return "NVIDIA GB200" if self.blackwell else "NVIDIA H100 80GB HBM3"

    def _hex(self, *what: object) -> str:
        return hashlib.sha256(repr((self.plan.id + self.swap, self.place, what)).encode()).hexdigest()

    def _between(self, low: int, high: int, *what: object) -> int:
        return low + int(self._hex(*what)[:6], 16) % (high - low + 1)

    def _version(self, name: str) -> str:
        return self.plan.text(name) or _VERSIONS[name]

    def uuid(self, gpu: int) -> str:
        digits = self._hex("gpu", gpu)
        return f"{SYNTHETIC_UUID}{digits[:4]}-{digits[4:8]}-{digits[8:12]}-{digits[12:24]}"

    def gpu_line(self, gpu: int) -> str:
        return f"GPU {gpu}: {self.model} (UUID: {self.uuid(gpu)})"

    def xml(self) -> str:
        gen, width = self.plan.count("pcie_gen") or 5, self.plan.count("pcie_width") or 16
        spine = self.plan.text("spine") == "yes"
        cluster = hashlib.sha256(self.plan.id.encode()).hexdigest()[:8] if spine else "00000000"
        gpus = "".join(
            f"""<gpu id="00000000:{gpu:02X}:00.0">
<product_name>{self.model}</product_name>
<serial>165{self._between(10**6, 10**7 - 1, "serial", gpu)}{gpu:03}</serial>
<uuid>{self.uuid(gpu)}</uuid>
<vbios_version>{self._version("vbios")}</vbios_version>
<pci><pci_gpu_link_info>
<pcie_gen><max_link_gen>{gen}</max_link_gen><current_link_gen>{gen}</current_link_gen></pcie_gen>
<link_widths><max_link_width>{width}x</max_link_width><current_link_width>{width}x</current_link_width></link_widths>
</pci_gpu_link_info></pci>
<clocks_event_reasons>
<clocks_event_reason_hw_slowdown>Not Active</clocks_event_reason_hw_slowdown>
</clocks_event_reasons>
<ecc_errors><volatile><dram_uncorrectable>0</dram_uncorrectable></volatile></ecc_errors>
<temperature><gpu_temp>{self._between(26, 33, "idle", gpu)} C</gpu_temp></temperature>
<fabric><state>Completed</state><status>Success</status><cliqueId>{int(spine)}</cliqueId>
<clusterUuid>{cluster}-0000-0000-0000-000000000000</clusterUuid></fabric>
</gpu>
"""
            for gpu in self.gpus
        )
        return (
            f'<?xml version="1.0" ?>\n<nvidia_smi_log>\n'
            f"<driver_version>{self._version('driver')}</driver_version>\n"
            f"<attached_gpus>{len(self.gpus)}</attached_gpus>\n{gpus}</nvidia_smi_log>"
        )

    def nvlink(self, *, dead: bool = False) -> str:
        links = self.plan.count("nvlinks") or 18
        rate = max(53.125 if self.blackwell else 26.562, float(self.plan.number("nvlink_gbs") or 0))
        spoilt = (min(2, self.gpus[-1]), min(11, links - 1)) if dead else None
        lines = []
        for gpu in self.gpus:
            states = ("<inactive>" if (gpu, link) == spoilt else f"{rate} GB/s" for link in range(links))
            lines += [self.gpu_line(gpu), *(f"\t Link {link}: {state}" for link, state in enumerate(states))]
        return "\n".join(lines)

    @property
    def _link(self) -> tuple[str, int]:
        layer = "Ethernet" if self.plan.text("fabric") == "roce" else "InfiniBand"
        return layer, math.ceil(self.plan.number("port_gbps") or 400)

    def ibstat(self) -> str:
        layer, rate = self._link
        return "\n".join(
            f"CA 'mlx5_{port}'\n\tCA type: MT4129\n\tNumber of ports: 1\n"
            "\tFirmware version: 28.43.1014\n\tPort 1:\n"
            f"\t\tState: Active\n\t\tPhysical state: LinkUp\n\t\tRate: {rate}\n"
            f"\t\tPort GUID: 0x02{self._hex('guid', port)[:14]}\n\t\tLink layer: {layer}"
            for port in range(self.ports)
        )

    def system(self) -> str:
        mac = ":".join(["02", *(self._hex("mac")[at : at + 2] for at in range(0, 10, 2))])
        return (
            f"/sys/class/dmi/id/bios_version:{self._version('bios')}\n"
            f"/sys/class/dmi/id/product_serial:{self.swap or 'SYN' + self._hex('serial')[:8].upper()}\n"
            f"/sys/class/net/eth0/address:{mac}\nFirmware Revision         : {self._version('bmc')}"
        )

    def mlxlink(self, port: int) -> str:
        rx, tx = (
            ",".join(f"{self._between(low, low + 150, way, port, lane) / 100:.2f}" for lane in range(4))
            for way, low in (("rx", -120), ("tx", 50))
        )
        return (
            f"Operational Info\nState : Active\nSpeed : {self._link[1]}G\nWidth : 4x\n"
            "Troubleshooting Info\nStatus Opcode : 0\nRecommendation : No issue was observed\n"
            "Physical Counters and BER Info\nEffective Physical Errors : 0\nLink Down Counter : 1\n"
            "Module Info\nIdentifier : OSFP\n"
            f"Vendor Serial Number : SYN{self._hex('module', port)[:8].upper()}\n"
            f"Rx Power Current [dBm] : {rx} [-8..5]\nTx Power Current [dBm] : {tx} [-5..5]"
        )

    def lspci(self) -> str:
        speed, width = (
            _SPEEDS.get(self.plan.count("pcie_gen") or 5, "128"),
            self.plan.count("pcie_width") or 16,
        )
        devices = [f"{gpu:02x}:00.0 3D controller: NVIDIA Corporation Device 2330" for gpu in self.gpus]
        devices += [
            f"{port:02x}:01.0 Infiniband controller: Mellanox Technologies" for port in range(self.ports)
        ]
        link = f"Speed {speed}GT/s, Width x{width}"
        return "\n".join(
            f"{device}\n\t\tLnkCap:\tPort #0, {link}\n\t\tLnkSta:\t{link}\n\tKernel modules: synthetic\n"
            for device in devices
        )

    def burn(self, seconds: int) -> str:
        lines = [*map(self.gpu_line, self.gpus), f"Burning for {seconds} seconds."]
        for tenth in range(1, 11):
            work = (
                f"{tenth * 9000} ({self._between(50500, 51500, 'burn', gpu)} Gflop/s)" for gpu in self.gpus
            )
            temps = (f"{self._between(52, 58, 'hot', gpu) + min(tenth, 4)} C" for gpu in self.gpus)
            errors = " - ".join("0" for _ in self.gpus)
            lines.append(
                f"\r{tenth * 10}.0%  proc'd: {' - '.join(work)}   errors: {errors}"
                f"   temps: {' - '.join(temps)} "
            )
        return "\n".join(
            [*lines, f"Tested {len(self.gpus)} GPUs:", *(f"\tGPU {gpu}: OK" for gpu in self.gpus)]
        )

    def telemetry(self, when: datetime, seconds: int) -> str:
        lines = ["timestamp, index, utilization.gpu [%], temperature.gpu, power.draw [W]"]
        temps = [self._between(56, 61, "hot", gpu) for gpu in self.gpus]
        watts = 1140 if self.blackwell else 660
        for at, later in enumerate(range(0, seconds + LONGEST_GAP, LONGEST_GAP)):
            time = f"{when + timedelta(seconds=later):%Y/%m/%d %H:%M:%S}"
            lines += [
                f"{time}, {gpu}, 100, {temp + at % 2}, {watts + at % 7}" for gpu, temp in enumerate(temps)
            ]
        return "\n".join(lines)


def all_reduce(nodes: list[SyntheticNode], share: float = 1) -> str:
    """Make an all-reduce log that reaches `share` of the rack's full bandwidth."""
    ranks = [(node.host, gpu) for node in nodes for gpu in node.gpus]
    peak = (
        max(830 if nodes[0].blackwell else 370, 1.2 * float(nodes[0].plan.number("min_busbw") or 0)) * share
    )
    lines = [
        "# Collective test starting: all_reduce_perf",
        "# nThread 1 nGpus 1 minBytes 8388608 maxBytes 1073741824 step: 2(factor) validation: 1",
        *(
            f"#  Rank {rank:2} Group  0 Pid 4242 on {host} device {gpu:2}"
            for rank, (host, gpu) in enumerate(ranks)
        ),
        "#       size       count   type  redop  root     time   algbw   busbw #wrong"
        "     time   algbw   busbw #wrong",
    ]
    for size in (2**power for power in range(23, 31)):
        busbw = peak * size / (size + 2**25)
        algbw = busbw * len(ranks) / max(1, 2 * (len(ranks) - 1))
        result = f"{size / algbw / 1000:8.1f} {algbw:7.2f} {busbw:7.2f}      0"
        lines.append(f"{size:12} {size // 4:11}  float    sum    -1 {result} {result}")
    return "\n".join([*lines, "# Out of bounds values : 0 OK", f"# Avg bus bandwidth    : {peak * 0.7:.2f}"])
