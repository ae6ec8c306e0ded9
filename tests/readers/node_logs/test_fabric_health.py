"""The network tools' health fields, repeated runs, and wrappers' prefixes. All the output is synthetic."""

import json
import re
from pathlib import Path

import pytest

from tests.actions.steps.test_log import Rack
from tests.readers.node_logs.outputs import HEALTHY, IBDIAGNET, NODE, STATS, judged, twice
from tests.support import misjudged, new_project

CASES = Path(__file__).parents[2] / "cases"


def case(name):
    return (CASES / name).read_text(encoding="utf-8")


def said(text, **settings):
    result = judged(text, **settings)
    return f"{'marginal' if result.marginal else result.verdict}: {' '.join(result.reasons)}"


PORT = {
    "Operational Info": {
        "State": "Active",
        "Physical state": "LinkUp",
        "Speed": "IB-NDR",
        "Width": "4x",
        "Loopback Mode": "No Loopback",
    },
    "Supported Info": {"Enabled Link Speed": "0x000000c1 (NDR,HDR,SDR)"},
    "Troubleshooting Info": {"Status Opcode": "0", "Recommendation": "No issue was observed."},
    "Physical Counters and BER Info": {
        "Symbol Errors": "0",
        "Effective Physical BER": "15E-255",
        "Raw Physical Errors Per Lane": "91827,1200,5,88000000",
        "Raw Physical BER": "3E-7",
        "Link Down Counter": "2",
        "Link Error Recovery Counter": "0",
    },
    "Module Info": {
        "Temperature [C]": "52 [-5..75]",
        "Voltage [mV]": "3268.4 [2970..3630]",
        "Bias Current [mA]": "8.1,8.2,8.3,8.4 [2..15]",
        "Rx Power Current [dBm]": "1.4,1.5,1.3,1.6 [-10.41..6]",
        "Tx Power Current [dBm]": "1.2,1.3,1.1,1.2 [-8.508..5]",
        "Identifier": "OSFP",
        "Cable Technology": "850 nm VCSEL",
        "Vendor Serial Number": "SN1",
        "CDR RX": "ON,ON,ON,ON",
        "Memory Map Revision": "80",
        "Module State": "Ready state",
        "DataPath state [per lane]": "DPActivated,DPActivated,DPActivated,DPActivated",
        "Rx Output Valid [per lane]": "0,0,0,0",
        "Error Code Response": "ConfigSuccess",
        "Module FW Fault": "0",
        "Tx Fault [per lane]": "0,0,0,0",
        "Rx LOS [per lane]": "0,0,0,0",
        "Tx Adaptive EQ Fault [per lane]": "0,0,0,0",
    },
}
MODULE, COUNTERS, STATE = "Module Info", "Physical Counters and BER Info", "Operational Info"


def changed(part, fields):
    return PORT | {part: PORT.get(part, {}) | fields}


def as_text(port):
    return "".join(
        f"\n{part}\n{'-' * len(part)}\n" + "".join(f"{name:34} : {value}\n" for name, value in fields.items())
        for part, fields in port.items()
    )


def as_json(port):
    output = {
        part: {k: {"values": v.split(",")} if "lane" in k.lower() else v for k, v in fields.items()}
        for part, fields in port.items()
    }
    document = {"result": {"output": output}, "status": {"code": 0, "message": "success"}}
    return (
        json.dumps(document, indent=4, sort_keys=True, separators=(",", " : ")).replace(" : {", " :\n{")
        + "\n"
    )


COPPER = {"Cable Technology": "Copper cable, passive, unequalized", "Rx LOS [per lane]": "1,0,1,1"}
NO_READINGS = {name: "0 [0..0]" for name, value in PORT[MODULE].items() if ".." in value}


@pytest.mark.parametrize("form", [as_text, as_json])
@pytest.mark.parametrize(
    ("part", "fields", "expected"),
    [
        (MODULE, {}, "pass: $"),
        (MODULE, {"Temperature [C]": "83 [-5..75]"}, "fail: .*temperature of 83 °C"),
        (MODULE, {"Voltage [mV]": "2900 [2970..3630]"}, "fail: .*voltage of 2.900 V"),
        (MODULE, {"Bias Current [mA]": "8,16,8,8 [2..15]"}, "fail: .*lane 2 has a bias of 16 mA"),
        (MODULE, {"Temperature [C]": "hot"}, "inconclusive: .*hot"),
        (MODULE, {"Module State": "Fault state"}, "fail: .*Fault state"),
        (MODULE, {"Module State": "LowPwr state"}, "inconclusive: .*not ready"),
        (MODULE, {"DataPath state [per lane]": "DPActivated,DPInit"}, "inconclusive: .*DPInit"),
        (MODULE, {"Error Code Response": "ConfigRejected"}, "inconclusive: .*ConfigRejected"),
        (MODULE, {"Module FW Fault": "1"}, "fail: .*FW Fault"),
        (MODULE, {"Tx Fault [per lane]": "0,0,1,0"}, "fail: .*Tx Fault"),
        (MODULE, {"Rx LOS [per lane]": "0,1,0,0"}, "inconclusive: .*Rx LOS.*read it again"),
        (MODULE, {"Laser End Of Life": "Yes"}, "inconclusive: .*Laser End Of Life: Yes"),
        (MODULE, {"Laser End Of Life": "No", "New Fault [per lane]": "0,0"}, "pass: $"),
        (MODULE, {"Laser Ready": "No"}, "inconclusive: .*Laser Ready: No"),
        (MODULE, NO_READINGS | COPPER, "pass: .*is copper"),
        (MODULE, NO_READINGS, "inconclusive: .*no optical power"),
        ("DDM Flags", {"Voltage Alarm low": "1"}, "inconclusive: .*Voltage alarm low"),
        (STATE, {"Loopback Mode": "PHY Remote Loopback"}, "fail: .*Remote Loopback.*Return it to normal"),
        (STATE, {"Physical state": "LinkErrorRecovery"}, "inconclusive: .*LinkErrorRecovery"),
        (
            "Troubleshooting Info",
            {"Status Opcode": "15", "Recommendation": "Bad signal"},
            "fail: .*Bad signal",
        ),
        ("BER Monitor Info", {"BER Monitor State": "Alarm"}, "inconclusive: .*BER Monitor State: Alarm"),
        ("Tool Information", {"Build": "7"}, "pass: $"),
        (COUNTERS, {"Effective Physical BER": "4E-10"}, "inconclusive: .*4E-10.*--pc"),
        (COUNTERS, {"Raw Physical BER": "4E-4"}, "marginal: .*raw BER"),
        (COUNTERS, {"Symbol Errors": "3"}, "marginal: .*Symbol Errors is 3"),
        (COUNTERS, {"Link Down Counter": "37"}, "marginal: .*Link Down Counter is 37"),
        (COUNTERS, {"Lost Frames": "12"}, "inconclusive: .*Lost Frames: 12"),
    ],
)
def test_mlxlink_health_as_text_and_as_json(form, part, fields, expected):
    assert re.match(expected, said(form(changed(part, fields)), ports=1))


@pytest.mark.parametrize("form", [as_text, as_json])
def test_every_run_of_mlxlink_counts(form):
    good, recovered = form(PORT), form(changed(COUNTERS, {"Link Error Recovery Counter": "1"}))
    assert said(twice(good), ports=1, min_seconds=86400) == "pass: "
    assert "Recovery Counter grew by 1" in said(twice(good, recovered), ports=1)
    assert said(good + good, ports=2).startswith("inconclusive")  # one port, twice
    other = recovered.replace("SN1", "SN2")
    assert said(good + other, ports=2) == "pass: "
    assert said(f"== mlx5_0\n{good}== mlx5_1\n{recovered}", ports=2) == "pass: "
    assert said(f"$ /usr/bin/mstlink -d m\n{good}$ mstlink -d m -p 2\n{recovered}", ports=2) == "pass: "
    for aborted in ("-E- Failed to send access register\n", '{"status" : {"code" : 1}}\n', good[:300]):
        assert said(good + aborted, ports=1).startswith("inconclusive"), aborted
    assert "PRBS" in said(good + form({"Test Mode Info": {"RX PRBS Mode": "PRBS31"}}), ports=1)


def test_mlxlink_cut_before_its_flags_does_not_pass():
    assert said(as_text(PORT).partition("Tx Fault")[0], ports=1).startswith("inconclusive")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "", "pass: .*lanes 5, 6, 7, 8, taken to be unfitted"),
        ("(Channel 5)         : 0.000", "(Channel 5)         : 80.000", "fail: .*lane 5 sends no light"),
        ("(Channel 8) : 0.0000 mW / -inf", "(Channel 8) : 1.0 mW / 0.00", "fail: .*lane 8 sends no light"),
        ("400G-DR4", "800G-DR8", "fail: .*lane 5 sends no light"),
        ("400G-DR4", "800G-2xDR4", "fail: .*lane 5 sends no light"),
        ("400G-DR4", "0042", "pass"),
        ("48.50", "83.00", "fail: .*temperature of 83.00 °C"),
        ("48.50", "72.00", "marginal: .*warning range"),
        ("0x03 (ModuleReady)", "0x05 (ModuleFault)", "fail: .*ModuleFault"),
        ("0x03 (ModuleReady)", "0x01 (ModuleLowPwr)", "inconclusive: .*not ready"),
        ("fault                                  : None", "fault : [ No, Yes ]", "fail: .*Tx fault"),
        (
            "signal                         : None",
            "signal : [ Yes, No ]",
            "inconclusive: .*Rx loss of signal",
        ),
        ("\tPower class", "\tTEC current state : Runaway\n\tPower class", "inconclusive: .*Runaway"),
    ],
)
def test_ethtool_module_health(old, new, expected):
    text = case("ethtool-unfitted-lanes.txt")
    assert old in text
    assert re.match(expected, said(text.replace(old, new), ports=1))


def test_a_dead_lane_of_a_four_lane_module_is_not_taken_for_unfitted():
    text = re.sub(r"(Channel 4\) +: ).*dBm", r"\g<1>0.0000 mW / -inf dBm", case("ethtool-unfitted-lanes.txt"))
    assert "lane 4 sends no light" in said(text.replace("88.000", "0.000"), ports=1)


@pytest.mark.parametrize(
    ("counter", "expected"),
    [
        ("module_high_temp", "fail"),
        ("total_success_recovery_phy", "fail"),
        ("rx_new_phy_errors", "inconclusive: .*rx_new_phy_errors grew by 4"),
        ("rx_err_lane_0_phy", "pass"),
        ("rx_discards_phy", "pass"),
    ],
)
def test_ethtool_counters_that_grow(counter, expected):
    assert re.match(expected, said(twice(f"{STATS} {counter}: 0\n", f"{STATS} {counter}: 4\n")))


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (
            "DevSta:\tCorrErr+ NonFatalErr+ FatalErr- UnsupReq+\nCESta:\tRxErr+\nUESta:\tDLP- UnsupReq+",
            "pass",
        ),
        ("DevSta:\tCorrErr- NonFatalErr- FatalErr+ UnsupReq-", "fail: GPU 00:00.0 had a fatal"),
        ("UESta:\tDLP- CmpltTO+\nUEMsk:\tDLP- CmpltTO-", "inconclusive: .*CmpltTO"),
        ("UESta:\tDLP- CmpltTO-\nECRC+ ACSViol-\nUEMsk:\tDLP-", "inconclusive: .*ECRC"),
        ("UESta:\tUnxCmplt+\nUEMsk:\tUnxCmplt+", "pass"),
        ("!!! Unknown header type 7f", "fail: .*does not answer"),
    ],
)
def test_lspci_error_registers(lines, expected):
    text = NODE.lspci().replace("\tKernel", f"{lines}\n\tKernel", 1)
    assert re.match(expected, said(text, gpus=2, ports=2))


def test_a_last_device_with_no_driver_is_whole_unless_it_is_cut():
    log = case("lspci-bluefield-last.log")
    bare = "".join(line for line in log.splitlines(keepends=True) if not line.startswith("####"))
    usb = bare.replace("DMA controller", "USB controller")
    for text in (log, bare, log.replace("DMA", "USB"), f"$ sudo lspci -vv\n{usb}$ "):
        assert said(text, gpus=1, ports=1) == "pass: "
    for text in (log.partition("#### fieldkit end")[0], bare.rpartition("LnkSta")[0], usb):
        assert "cut off" in said(text, gpus=1, ports=1)


def test_a_device_that_one_of_two_runs_lacks_is_missed():
    assert said(NODE.lspci() + NODE.lspci().partition("\n\n")[2], gpus=2).startswith("fail")
    both = f"$ ibstat\n{NODE.ibstat()}\n$ ibstat\n"
    assert "mlx5_1/1 is not up (missing" in said(both + NODE.ibstat().partition("CA 'mlx5_1")[0], ports=2)
    assert said(both + NODE.ibstat(), ports=2) == "pass: "


def test_an_unknown_field_of_ibstat_is_named():
    assert "Plane state: Degraded" in said(
        NODE.ibstat().replace("Rate", "Plane state: Degraded\nRate"), ports=2
    )


def test_every_run_of_ibdiagnet_counts():
    good = IBDIAGNET.partition("\n")[2]
    bad = good.replace("Counters             0          0", "Counters 0 4")
    assert said(good + good) == "pass: "
    assert said(bad + good).startswith("fail")
    assert said(bad + IBDIAGNET).startswith("fail")
    assert said(good + "-I- Discovering ...\n").startswith("inconclusive")
    assert "Port Counters NA" in said(bad.replace("0 4", "NA"))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("all_reduce_perf", "/opt/nccl-tests/build/all_reduce_perf_mpi", "pass"),
        ("all_reduce_perf", "all_gather_perf_mpi", "inconclusive: .*no all-reduce"),
        ("# Avg", "srun: error: n1: task 1: Killed\n# Avg", "inconclusive: .*aborted"),
        ("# Avg", "n1:1:2 [0] ib.cc:9 NCCL WARN NET/IB : port error\n# Avg", "marginal: .*port error"),
        ("      0\n", "    nan\n", "inconclusive"),
    ],
)
def test_nccl_names_and_mishaps(old, new, expected):
    log = HEALTHY["nccl"]
    assert re.match(expected, said(log.text.replace(old, new), **log.settings))


PREFIXES = [
    "[1,{n}]<stdout>:",
    "Mon Mar  2 08:00:00 2026[1,{n}]<stdout>:",
    "[prterun-login-77@1,{n}]<stdout>: ",
    " {n}: ",
    "gpu0{n}: ",
    "[pod/check-{n}/main] ",
    "[pod/check-{n}/main] 2026-03-02T08:00:00.123456789Z ",
    "check-{n}  | ",
]


def prefixed(text, prefix, n=0):
    lines = []
    for line in text.split("\n"):
        if line.startswith("Tue Mar  3"):  # the second capture's `date`
            prefix = prefix.replace("Mon Mar  2", "Tue Mar  3").replace("03-02", "03-03")
        lines.append(prefix.format(n=n) + line)
    return lines


@pytest.mark.parametrize("name", HEALTHY)
def test_every_tool_is_read_under_every_prefix(name):
    log = HEALTHY[name]
    clean = judged(log.text, **log.settings).facts.get("summary")
    for prefix in PREFIXES:
        result = judged("\n".join(["Job started", *prefixed(log.text, prefix)]), **log.settings)
        assert (result.verdict, result.facts.get("summary")) == ("pass", clean), (prefix, result.reasons)


@pytest.mark.parametrize("prefix", PREFIXES)
def test_interleaved_sources_are_judged_apart(prefix):
    good, bad = NODE.ibstat(), NODE.ibstat().replace("LinkUp", "Polling", 1)
    rows = zip(prefixed(good, prefix, 1), prefixed(bad, prefix, 2), strict=True)
    result = judged("Job started\n" + "\n".join(line for row in rows for line in row), ports=2)
    assert [node["verdict"] for node in result.facts["nodes"]] == ["pass", "fail"]


def test_what_launchers_add_to_the_lines():
    log = case("nccl-mpi-tag.log")
    settings = {"gpus": 8, "min_busbw": 700}
    assert said(log.replace("   -1 ", "   -1[1,0]<stdout>: "), **settings) == "pass: "
    assert said(log + "[1,5]<stderr>:tray02: Test NCCL failure common.cu:1", **settings).startswith("fail")
    assert said(log + "mpirun noticed that process rank 5 exited", **settings).startswith("inconclusive")
    hosts = "\n".join(prefixed(NODE.ibstat(), "n1: "))
    assert said(f"{hosts}\npdsh@login: n1: ssh exited with exit code 1", ports=2).startswith("inconclusive")
    folded = f"{'-' * 15}\nn1\n{'-' * 15}\n{NODE.ibstat()}"
    assert judged(folded, ports=2).facts["host"] == "n1"
    counters = "\n".join(prefixed(STATS, "n1: ") + prefixed(STATS, "n2: ")) + "\n"
    assert judged(twice(counters), min_seconds=86400).verdict == "pass"


def test_a_projects_steps_see_the_same_faults(tmp_path):
    with new_project(tmp_path) as project:
        versions = {"bios": "7", "bmc": "8", "vbios": "9"}
        rack = Rack(project, type="hgx-liquid", procedure="install", min_busbw="300", **versions)
        mark = "#### fieldkit host=a01-n02 time=2026-03-10T08:00:00Z run:"
        looped, done = case("mlxlink-loopback.txt"), "#### fieldkit end status=0\n#### fieldkit done"
        for step, old, new, reason in (
            # ibstat shows the port as Active.
            ("fabric", "#### fieldkit done", f"{mark} mlxlink -d mlx5_0\n{looped}\n{done}", "Loopback"),
            ("optics", "Identifier :", "Temperature [C] : 83 [-5..75]\nIdentifier :", "83 °C"),
            ("pcie", "Kernel modules", "DevSta: FatalErr+\nKernel modules", "fatal"),
        ):
            attempt = rack.to(step).spoilt(step, old, new)
            assert attempt.verdict == "fail" and reason in attempt.reasons[0]
            assert rack.give(step).verdict == "pass"
        assert not misjudged(project, rack.id)
