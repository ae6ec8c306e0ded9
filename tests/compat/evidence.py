"""Made-up files in the shapes that instruments and the collector write, as release 0.1 took them.

Only the SOR writer is the product's, so a later release cannot bend these files to its own rules.
"""

from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256
from random import Random

from fieldkit.instruments.simulators.sor_writer import write_sor

GPUS, NVLINKS, FIBRES = 2, 4, 12
SOAK_SECONDS = 86_400
OTDR = "O-4471"
INSTRUMENTS = {
    "gauge": ("G-17", "0.005"), "level": ("L-204", "0.01"),
    "thermometer": ("T-3", "0.1"), "otdr": (OTDR, "0.03"),
}  # fmt: skip

TYPE = {"nodes": "1", "gpus": str(GPUS), "nvlinks": str(NVLINKS), "ports": "1"}  # else as hgx-liquid
RACKS = """\
rack,type,site,position,new_site,new_position,weight_kg,lifter_kg,volts,phases,amps,\
new_volts,new_phases,new_amps,new_feeds,new_cooling_kw,operating_bar,ceiling_bar,flow_min_lpm,flow_max_lpm
A01,small,Hall 1,A01,Hall 2,K11,900,2000,415,3,100,415,3,100,2,60,3,6,80,130
A02,small,Hall 1,A02,Hall 2,K12,900,2000,415,3,100,415,3,100,2,60,3,6,80,130
"""
# A02's node is left unnamed, as many plans leave it.
DEVICES = "device,rack,role,serial\na01-n01,A01,node,SN-A01-1\n"
CABLES = """\
label,kind,from_rack,from_port,to_rack,to_port,length_m,new_length_m
A01-T1,fibre,A01,1,S01,1,30,30
A02-T1,fibre,A02,1,S01,2,30,30
LINK-9,fibre,A01,9,A02,9,30,30
""" + "".join(
    f"{rack}-{port},{kind},{rack},{port},{source},{rack}-{port},5,5\n"
    for rack in ("A01", "A02")
    for kind, source, ports in (("power", "PDU", ("PA", "PB")), ("coolant", "CDU", ("WS", "WR")))
    for port in ports
)
SLOTS = {"A01": "K11", "A02": "K12"}
TRUNKS = {"A01": ("A01-T1", "LINK-9"), "A02": ("A02-T1", "LINK-9")}


def write_plan(folder):
    files = {"racks.csv": RACKS, "devices.csv": DEVICES, "cables.csv": CABLES}
    return [write(folder / name, text) for name, text in files.items()]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def table(rows, separator=",", end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in rows)


def hold_rows(chance, lost=lambda seconds: 0, *, seconds=900, warming=0.0):
    """A gauge with 0.5 mbar of noise. `lost` gives the bar that have leaked, and `warming` is of a gas."""
    bar, celsius = chance.uniform(4.58, 4.7), chance.uniform(20, 24)
    rows = [("seconds", "bar", "degC")]
    for at in range(0, seconds + 1, 5):
        warmer = warming * at / seconds
        pressure = (bar - lost(at) + 1.01325) * (1 + warmer / (celsius + 273.15)) - 1.01325
        noise, flicker = chance.gauss(0, 0.0005), chance.uniform(-0.02, 0.02)
        rows.append((at, f"{pressure + noise:.3f}", f"{celsius + warmer + flicker:.2f}"))
    return rows


def coolant_rows(chance, *, steady=True):
    """An unsteady supply holds for ten minutes, and then climbs by 3 K."""
    celsius = chance.uniform(22, 26)
    return [("seconds", "degC")] + [
        (at, f"{celsius + chance.gauss(0, 0.03) + (0 if steady else max(0, at - 630) / 30):.2f}")
        for at in range(0, 721, 5)
    ]


def fibre_rows(chance, trunk, dirty=None):
    """`dirty` is the number of a fibre whose first pair loses too much."""
    rows = [("trunk", "fibre", "wavelength", "pair 1", "pair 2")]
    for fibre in range(1, FIBRES + 1):
        first = chance.uniform(0.9, 1.4) if fibre == dirty else chance.uniform(0.12, 0.45)
        rows.append((trunk, fibre, 850, f"{first:.3f}", f"{chance.uniform(0.12, 0.45):.3f}"))
    return rows


def traces(rows, when):
    """The OTDR's files for a table of fibres, by name. The same losses give the same curve."""
    return {
        f"{trunk}_F{fibre:02}.sor": write_sor(
            cable_id=trunk, fibre_id=fibre, losses_db=losses, acquired_unix=int(when.timestamp()),
            serial=OTDR, tiny=True, seed=Random(f"{when} {fibre} {losses}").getrandbits(64),
        )
        for trunk, fibre, _, *losses in rows[1:]
    }  # fmt: skip


@dataclass(frozen=True)
class Node:
    """What the collector gathers on one server."""

    host: str
    serial: str

    def snapshot(self, when, chance, *, dead_link=False):
        return self._collected(
            when,
            (0, "mlxlink -d mlx5_0 -m -c", self._module(chance)),
            (2, "nvidia-smi -q -x", self._query(chance)),
            (3, "nvidia-smi nvlink -s", self._links(dead_link)),
            (3, "ibstat", _IBSTAT.format(guid=self._own("guid")[:14])),
            (
                4,
                "grep",
                _SYSTEM.format(serial=self.serial, mac=bytes.fromhex(self._own("mac")[:10]).hex(":")),
            ),
        )

    def burn(self, when, chance, *, faulty=False):
        """A `faulty` node's last GPU gets sums wrong near the end."""
        lines = [*map(self._gpu, range(GPUS)), "Burning for 1800 seconds."]
        for share in range(10, 101, 10):
            work = " - ".join(f"{share * 900} ({chance.randint(50500, 51500)} Gflop/s)" for _ in range(GPUS))
            heat = " - ".join(f"{chance.randint(56, 61)} C" for _ in range(GPUS))
            errors = " - ".join("0" * (GPUS - 1) + ("7" if faulty and share == 90 else "0"))
            lines.append(f"{share}.0%  proc'd: {work}   errors: {errors}   temps: {heat} ")
        lines += [f"Tested {GPUS} GPUs:", *(f"\tGPU {gpu}: OK" for gpu in range(GPUS))]
        lines[-1] = lines[-1].replace("OK", "FAULTY") if faulty else lines[-1]
        return self._collected(when, (0, "gpu_burn -tc 1800", "\n".join(lines)))

    def soak(self, when, chance):
        samples = ["timestamp, index, uuid, utilization.gpu [%], temperature.gpu, power.draw [W]"] + [
            f"{when + timedelta(seconds=at):%Y/%m/%d %H:%M:%S}.000, {gpu}, {self._uuid(gpu)}, 100, "
            f"{chance.randint(58, 61)}, {chance.uniform(655, 670):.2f}"
            for at in range(0, SOAK_SECONDS + 1, 240)
            for gpu in range(GPUS)
        ]
        devices = [
            f"{gpu + 24:02x}:00.0 3D controller: NVIDIA Corporation Device 2330" for gpu in range(GPUS)
        ]
        devices.append("40:00.0 Infiniband controller: Mellanox Technologies MT2910 Family [ConnectX-7]")
        return self._collected(
            when,
            (0, "mlxlink -d mlx5_0 -m -c", self._module(chance)),
            (0, "nvidia-smi --query-gpu", "\n".join(samples)),
            (30, "lspci -vv", "\n".join(device + _PCIE for device in devices)),
            (SOAK_SECONDS + 1, "mlxlink -d mlx5_0 -m -c", self._module(chance)),
        )

    def all_reduce(self, when, chance):
        lines = ["# nThread 1 nGpus 1 minBytes 268435456 maxBytes 1073741824 step: 2(factor) validation: 1"]
        lines += [f"#  Rank  {gpu} Group  0 Pid 4242 on {self.host} device  {gpu}" for gpu in range(GPUS)]
        lines.append("#  size  count  type  redop  root" + "  time  algbw  busbw #wrong" * 2)
        for size in (2**28, 2**29, 2**30):
            rates = (chance.uniform(358, 361) for _ in range(2))
            results = "".join(f"  {size / rate / 1000:.1f}  {rate:.2f}  {rate:.2f}  0" for rate in rates)
            lines.append(f"  {size}  {size // 4}  float  sum  -1{results}")
        lines += ["# Out of bounds values : 0 OK", "# Avg bus bandwidth    : 359.5"]
        return self._collected(when, (0, "mpirun all_reduce_perf", "\n".join(lines)))

    def _collected(self, when, *runs):
        return (
            "".join(
                f"#### fieldkit host={self.host} time={when + timedelta(seconds=at):%Y-%m-%dT%H:%M:%SZ} "
                f"run: {command}\n{output}\n#### fieldkit end status=0\n"
                for at, command, output in runs
            )
            + "#### fieldkit done\n"
        )

    def _own(self, what):
        return sha256(f"{self.host} {what}".encode()).hexdigest()

    def _uuid(self, gpu):
        own = self._own(gpu)
        return f"GPU-{own[:8]}-{own[8:12]}-{own[12:16]}-{own[16:20]}-{own[20:32]}"

    def _gpu(self, gpu):
        return f"GPU {gpu}: NVIDIA H100 80GB HBM3 (UUID: {self._uuid(gpu)})"

    def _links(self, dead):
        lines = []
        for gpu in range(GPUS):
            states = ["<inactive>" if dead and gpu else "26.562 GB/s"] + ["26.562 GB/s"] * (NVLINKS - 1)
            lines += [self._gpu(gpu), *(f"\t Link {link}: {state}" for link, state in enumerate(states))]
        return "\n".join(lines)

    def _query(self, chance):
        gpus = "".join(
            _GPU.format(
                bus=gpu + 24,
                serial=int(self._own(gpu)[:8], 16),
                uuid=self._uuid(gpu),
                c=chance.randint(26, 33),
            )
            for gpu in range(GPUS)
        )
        return _QUERY.format(count=GPUS, gpus=gpus)

    def _module(self, chance):
        rx, tx = (",".join(f"{chance.uniform(low, low + 1):.2f}" for _ in range(4)) for low in (-1.2, 0.5))
        return _MODULE.format(serial=self._own("module")[:10].upper(), rx=rx, tx=tx)


NODES = {rack: Node(f"{rack.lower()}-n01", f"SN-{rack}-1") for rack in SLOTS}

_QUERY = """\
<?xml version="1.0" ?>
<nvidia_smi_log>
<driver_version>580.95.05</driver_version>
<attached_gpus>{count}</attached_gpus>
{gpus}</nvidia_smi_log>"""
_GPU = """\
<gpu id="00000000:{bus:02X}:00.0">
<product_name>NVIDIA H100 80GB HBM3</product_name>
<serial>165{serial:010}</serial>
<uuid>{uuid}</uuid>
<vbios_version>96.00.74.00.01</vbios_version>
<pci><pci_gpu_link_info>
<pcie_gen><max_link_gen>5</max_link_gen><current_link_gen>5</current_link_gen></pcie_gen>
<link_widths><max_link_width>16x</max_link_width><current_link_width>16x</current_link_width></link_widths>
</pci_gpu_link_info></pci>
<clocks_event_reasons>
<clocks_event_reason_hw_slowdown>Not Active</clocks_event_reason_hw_slowdown>
</clocks_event_reasons>
<ecc_errors><volatile><dram_uncorrectable>0</dram_uncorrectable></volatile></ecc_errors>
<temperature><gpu_temp>{c} C</gpu_temp></temperature>
</gpu>
"""
_IBSTAT = """\
CA 'mlx5_0'
\tCA type: MT4129
\tNumber of ports: 1
\tFirmware version: 28.43.1014
\tPort 1:
\t\tState: Active
\t\tPhysical state: LinkUp
\t\tRate: 400
\t\tPort GUID: 0x02{guid}
\t\tLink layer: InfiniBand"""
_SYSTEM = """\
/sys/class/dmi/id/bios_version:1.4.2
/sys/class/dmi/id/product_serial:{serial}
/sys/class/net/eth0/address:02:{mac}
Firmware Revision         : 2.17"""
_MODULE = """\
Operational Info
State : Active
Speed : 400G
Width : 4x
Troubleshooting Info
Status Opcode : 0
Recommendation : No issue was observed
Physical Counters and BER Info
Effective Physical Errors : 0
Link Down Counter : 1
Module Info
Identifier : OSFP
Vendor Serial Number : MT{serial}
Rx Power Current [dBm] : {rx} [-8..5]
Tx Power Current [dBm] : {tx} [-5..5]"""
_PCIE = """
\t\tLnkCap:\tPort #0, Speed 32GT/s, Width x16
\t\tLnkSta:\tSpeed 32GT/s, Width x16
\tKernel modules: pcieport
"""
