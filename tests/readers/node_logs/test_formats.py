"""Each tool's output: whole, cut off, saved in other ways, faulty and mangled."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldkit.common.errors import BadInput
from fieldkit.rules.records.record import as_stored
from tests.readers.node_logs import outputs
from tests.readers.node_logs.outputs import HEALTHY, NODE, SAVED, TELEMETRY_HEADER, judged, over_time, twice


def verdict(content, **settings):
    try:
        return judged(content, **settings).verdict
    except BadInput:
        return "unreadable"


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_log_passes_however_it_was_saved(name):
    log = HEALTHY[name]
    clean = judged(log.text, **log.settings)
    assert (clean.verdict, clean.marginal, clean.facts["format"]) == ("pass", False, log.format), (
        clean.reasons
    )
    for way, save in SAVED.items():
        saved = judged(save(log.text), **log.settings)
        assert (saved.verdict, saved.facts.get("summary")) == ("pass", clean.facts.get("summary")), way


@pytest.mark.parametrize("name", HEALTHY)
def test_no_cut_before_the_last_evidence_passes(name):
    log = HEALTHY[name]
    end = log.text.rindex(log.last) + len(log.last)
    # Every line's end, and every character of the part where a pass could first appear.
    cuts = {at for at, letter in enumerate(log.text[:end]) if letter in "\r\n"} | set(range(end)[-150:])
    assert [
        log.text[:cut][-60:] for cut in sorted(cuts) if verdict(log.text[:cut], **log.settings) == "pass"
    ] == []


@settings(max_examples=250)
@given(st.sampled_from(sorted(HEALTHY)), st.sampled_from(sorted(SAVED)), st.data())
def test_no_cut_passes_however_it_was_saved(name, way, data):
    log = HEALTHY[name]
    cut = data.draw(st.integers(0, log.text.rindex(log.last) + len(log.last) - 1))
    assert verdict(SAVED[way](log.text[:cut]), **log.settings) != "pass"


def last(text, old, new):
    before, found, after = text.rpartition(old)
    assert found, old
    return before + new + after


# The log, what is changed in its last place, the verdict, and what a reason must say.
FAULTS = [
    ("table", "| N/A ", "| ERR! ", "fail", "GPU 1: an error in place of a reading"),
    ("table", "      0 |", "      2 |", "fail", "GPU 1: 2 uncorrectable ECC errors"),
    ("table", "-+\n", "-+\nWARNING: infoROM is corrupted at gpu 0000:11:00.0\n", "fail", "infoROM"),
    ("list", NODE.gpu_line(1), "Unable to determine the device handle for gpu 1", "fail", "handle"),
    ("list", NODE.uuid(1), NODE.uuid(0), "inconclusive", "one GPU twice"),
    ("query", "HW Slowdown : Not Active", "HW Slowdown : Active", "fail", "GPU 1: HW Slowdown active"),
    ("query", "Thermal Slowdown : Not Active", "Thermal Slowdown : Active", "fail", "SW Thermal"),
    ("query", "Current : 16x", "Current : 8x", "fail", "GPU 1 (00000000:11:00.0) runs at x8, not x16"),
    ("query", "Current : 5", "Current : 1", "inconclusive", "again under load"),
    ("query", "Uncorrectable : 0", "Uncorrectable : 1", "fail", "1 uncorrectable ECC error since"),
    ("query", "Uncorrectable  : 0", "Uncorrectable  : 1", "pass", "earlier in its life"),
    ("query", "Pending : No", "Pending : Yes", "fail", "row remap is pending"),
    ("query", "Occurred : No", "Occurred : Yes", "fail", "row remap has failed"),
    ("query", "Completed", "In Progress", "fail", "fabric state is In Progress"),
    ("xml", ">Not Active<", ">Active<", "fail", "GPU 1: HW Slowdown"),
    ("xml", "uncorrectable>0<", "uncorrectable>3<", "fail", "3 uncorrectable"),
    ("xml", ">16x</current", ">N/A</current", "inconclusive", "does not show the PCIe link"),
    ("xml", "<attached_gpus>2", "<attached_gpus>3", "fail", "lists 3 GPUs where 2"),
    ("csv", "0x0000000000000001", "0x0000000000000088", "fail", "Power Brake"),
    ("csv", "\n1, ", "\n|, ", "inconclusive", "cut off"),
    ("csv", "70.25 W", "[GPU requires reset]", "fail", "requires reset"),
    ("topo", "GPU1\tNV18", "GPU1\tNV17", "fail", "0-1 (NV17)"),
    ("nvlink", "Link 11: 26.562 GB/s", "Link 11: <inactive>", "fail", "GPU 1 link 11 inactive: 17 of 18"),
    ("nvlink", "\t Link 11: 26.562 GB/s\n", "", "fail", "only 17 of 18"),
    ("nvlink", "Link 11:", "Link 10:", "fail", "only 17 of 18"),
    ("nvlink", "Link 3: 26.562", "Link 3: 24.999", "fail", "link 3 at 24.999 GB/s, below 25"),
    ("nvlink", "Link 3: 26.562", "Link 3: 25", "pass", ""),
    ("nvlink", "H100 80GB HBM3", "GB200", "fail", "below 50"),
    ("nvlink-e", "CRC Errors: 2", "CRC Errors: 9", "fail", "GPU 1 link 1: CRC Errors grew by 7"),
    ("nvlink-e", "CRC Errors: 2", "CRC Errors: 0", "inconclusive", "went down"),
    ("nvlink-e", "CRC Errors: 2", "CRC Errors: 2\n Link 1: FEC Errors - 0: 99", "pass", ""),
    ("ibstat", "State: Active", "State: Initializing", "fail", "No subnet manager"),
    ("ibstat", "LinkUp", "Polling", "fail", "no link partner"),
    ("ibstat", "Rate: 400", "Rate: 200", "fail", "mlx5_1/1 runs at 200 Gb/s"),
    ("ibstat", "InfiniBand", "InfiniBand\nibpanic: stat failed", "inconclusive", "cut off"),
    ("ibdiagnet", "Counters             0          0", "Counters  0  4", "fail", "Port Counters (4)"),
    ("ibdiagnet", "Counters             0          0", "Counters  4  0", "pass", "warnings in Port Counters"),
    ("ibdiagnet", "Warnings   Errors     Comment", "Errors Warnings\nGUIDs 1 0", "fail", "GUIDs (1)"),
    ("ethtool", "yes", "no (Autoneg)", "fail", "eth0 is not up"),
    ("ethtool", "Full", "Half", "fail", "half duplex"),
    ("stats", "crc_errors_phy: 3", "crc_errors_phy: 4", "fail", "rx_crc_errors_phy grew by 1"),
    ("stats", "corrected_bits_phy: 5", "corrected_bits_phy: 5000000", "pass", ""),
    ("stats", "Mar  3 08:00:00", "Mar  3 07:59:59", "inconclusive", "23 h 59 min 59 s apart"),
    ("sys", "symbol_error:4", "symbol_error:6", "fail", "mlx5_1/1: symbol_error grew by 2"),
    ("module", "-1.03 dBm", "-13.01 dBm", "fail", "lane 4 receives -13.01 dBm"),
    ("module", "-1.03 dBm", "-13.00 dBm", "pass", "outside its warning range"),
    ("module", "-1.03 dBm", "-inf dBm", "fail", "lane 4 receives no light"),
    ("module", "0.13 dBm", "5.01 dBm", "fail", "lane 4 sends 5.01 dBm"),
    ("module", ": Off", ": On", "inconclusive", "read it again"),
    ("mlxlink", "Opcode : 0", "Opcode : 15", "fail", "mlx5_0 is not up"),
    ("mlxlink", "[-8..5]", "[4..5]", "fail", "mlx5_0 lane 1 receives"),
    ("mlxlink-json", '"4x"', '"2x"', "fail", "200 Gb/s, not 400"),
    ("mlxlink-json", '"code": 0', '"code": 1', "inconclusive", "the tool failed"),
    ("lspci", "LnkSta:\tSpeed 32GT/s, Width x16", "LnkSta:\tSpeed 32GT/s, Width x8", "fail", "Gen5 x8"),
    ("lspci", "LnkSta:", "LnkSta2:", "inconclusive", "as root"),
    ("nccl", "      0\n", "  2e+03\n", "fail", "2000 wrong values"),
    ("nccl", "0 OK", "8 FAILED", "fail", "8 wrong values"),
    ("nccl", "validation: 1", "validation: 0", "inconclusive", "did not check"),
    ("nccl", "all_reduce_perf", "all_gather_perf", "inconclusive", "no all-reduce"),
    ("nccl", "# Collective test starting: all_reduce_perf\n", "", "pass", ""),
    ("nccl", "# Collective", "# nThread 1\nn1: Test CUDA failure\n# Collective", "fail", "CUDA failure"),
    ("diag-3", "Pass - All", "Fail - GPU: 1", "fail", "Targeted Stress failed on GPU 1"),
    ("diag-3", "Pass - All", "Skip - All", "inconclusive", "did not run Targeted Stress"),
    ("diag-3", "Pass  ", "Fail  ", "fail", "set-up, not hardware"),
    ("diag-4", "GPU1: Pass", "GPU1: Fail", "fail", "targeted_power failed on GPU 1"),
    ("diag-4", "2330, 2330", "2330      ", "fail", "1 of 2 GPUs"),
    ("diag-json", '"Pass"', '"Fail", "warnings": [{"warning": "Too hot"}]', "fail", "on GPU 1. Too hot."),
    ("diag-json", '"test_categories"', '"runtime_error": "No GPU", "test_categories"', "fail", "No GPU"),
    ("burn", "GPU 1: OK", "GPU 1: FAULTY", "fail", "GPU 1 gave wrong results"),
    ("burn", "0 - 0   temps", "0 - 0  (DIED!)  temps", "fail", "GPU 1: its gpu_burn worker died"),
    ("burn", "for 600", "for 599", "inconclusive", "9 min 59 s of the 10 min needed"),
    ("burn", "Burning for 600 seconds.", "", "inconclusive", "does not show how long"),
    ("burn", "100.0%", "90.0%", "inconclusive", "stops at 90.0%"),
    ("telemetry", " 61,", " 86,", "fail", "GPU 1: reached 86 °C"),
    ("telemetry", " 61,", " 85,", "pass", ""),
    ("telemetry", "100 %", "0 %", "inconclusive", "GPU 1: 9 min of unbroken load"),
    ("dmon", "100  0", "100  79", "fail", "GPU 1: Xid error 79"),
    ("exporter", "} 61", "} 9223372036854775794", "inconclusive", "GPU 1: 9 min"),
]  # fmt: skip


@pytest.mark.parametrize(("name", "old", "new", "expected", "reason"), FAULTS, ids=lambda value: value[:20])
def test_a_fault_is_named(name, old, new, expected, reason):
    log = HEALTHY[name]
    text = last(log.text, old, new)
    judgement = judged(text, **log.settings)
    assert (judgement.verdict, reason in " ".join(judgement.reasons)) == (expected, True), judgement.reasons
    assert {verdict(SAVED[way](text), **log.settings) for way in ("colour", "powershell")} == {expected}


@pytest.mark.parametrize("name", [name for name, log in HEALTHY.items() if "gpus" in log.settings])
def test_a_missing_gpu_never_passes(name):
    log = HEALTHY[name]
    assert verdict(log.text, **log.settings | {"gpus": 3}) != "pass"


@pytest.mark.parametrize(
    ("name", "setting"), [("xml", "gpus"), ("nvlink", "nvlinks"), ("ibstat", "ports"), ("nccl", "min_busbw")]
)
def test_a_pass_needs_the_expected_figure(name, setting):
    log = HEALTHY[name]
    judgement = judged(log.text, **{key: value for key, value in log.settings.items() if key != setting})
    assert (judgement.verdict, f"Set {setting}." in judgement.reasons[0]) == ("inconclusive", True)


ROW = "{:%Y/%m/%d %H:%M:%S}, {}, 100, 61, 650"


def half_idle(time, gpu, minute):
    return ROW.format(time, gpu).replace("100", str(minute % 2 * 100))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (over_time(ROW, TELEMETRY_HEADER, [*range(20), *range(26, 45)]), "a gap of 7 min"),
        (over_time(ROW, TELEMETRY_HEADER, [0, 30]), "a gap of 30 min"),
        (over_time(ROW, TELEMETRY_HEADER, [*range(20), *range(20)]), "clock went back"),
        (over_time(ROW.replace("100", "3"), TELEMETRY_HEADER, range(40)), "The load stopped"),
        (over_time(half_idle, TELEMETRY_HEADER, range(40)), "only 51%"),
        (over_time("GPU {1} 61 650 100 0", "#Entity TMPTR POWER GPUTL XIDER\n", range(40)), "carry no time"),
        (over_time(ROW, TELEMETRY_HEADER.replace("utilization", "fan"), range(40)), "lack utilisation"),
    ],
    ids=range(7),
)  # fmt: skip
def test_the_time_must_be_shown_under_load(text, reason):
    judgement = judged(text, gpus=2, min_seconds=1800)
    assert (judgement.verdict, reason in judgement.reasons[0]) == ("inconclusive", True), judgement.reasons


def test_an_error_count_that_gpu_burn_reset_still_fails():
    text = NODE.burn(600).replace("errors: 0 - 0", "errors: 5 (WARNING!) - 0", 1)
    assert "GPU 0 gave wrong results" in judged(text, gpus=2).reasons[0]


def test_a_counter_at_its_largest_value_shows_nothing():
    text = twice(outputs.SYS_COUNTERS.replace(":4", ":65535"))
    assert "growth cannot show" in judged(text).reasons[0]


def test_nccl_messages_inside_rows_lose_no_result():
    log = HEALTHY["nccl"]
    text = log.text.replace("    -1 ", "    -1a01-n01:42:43 [0] NCCL INFO AllReduce: Algo RING\n ")
    assert judged(text, **log.settings).facts["outputs"] == judged(log.text, **log.settings).facts["outputs"]


def test_a_session_of_several_tools_is_judged_as_one():
    typed = {
        "nvidia-smi -L": "list",
        "nvidia-smi nvlink -s": "nvlink",
        "ibstat": "ibstat",
        "lspci -vv": "lspci",
    }
    prompted = "".join(f"root@n7:~# {command}\n{HEALTHY[name].text}\n" for command, name in typed.items())
    for text in (prompted, "\n".join(HEALTHY[name].text for name in typed.values())):
        judgement = judged(text, gpus=2, nvlinks=18, ports=2)
        assert (judgement.verdict, len(judgement.facts["outputs"])) == ("pass", 4)
    assert judged(prompted).facts["host"] == "n7"


def test_pdsh_output_is_one_log_for_each_host():
    logs = {"n1": NODE.nvlink(), "n2": NODE.nvlink(dead=True)}
    rows = zip(
        *([f"{host}: {line}" for line in text.split("\n")] for host, text in logs.items()), strict=True
    )
    judgement = judged("\n".join(line for row in rows for line in row), gpus=2, nvlinks=18)
    assert [(node["node"], node["verdict"]) for node in judgement.facts["nodes"]] == [
        ("n1", "pass"),
        ("n2", "fail"),
    ]
    assert judgement.reasons[0].startswith("n2: GPU 1 link 11 inactive")


@pytest.mark.parametrize("content", [b"", b"Dear crew,\nthe rack is fine.\n", bytes(range(256)) * 9])
def test_what_is_no_log_is_refused(content):
    with pytest.raises(BadInput, match=r"no log that is recognised|not a text file|is empty"):
        judged(content)


_PIECES = st.sampled_from(
    ["", "\n", "|", ":", "-1", "9" * 30, "1e999", "N/A", "٣", '"', ",", " ", "\r", "<", "0"]
)


@settings(max_examples=400)
@given(st.sampled_from(sorted(HEALTHY)), st.data())
def test_a_mangled_log_gets_a_verdict_or_a_clear_error(name, data):
    text = HEALTHY[name].text
    lines = st.sampled_from([*HEALTHY.values()]).flatmap(
        lambda log: st.sampled_from(log.text.splitlines(True))
    )
    for _ in range(data.draw(st.integers(1, 4))):
        at, length = data.draw(st.integers(0, len(text))), data.draw(st.sampled_from([0, 1, 2, 5, 40, 400]))
        text = text[:at] + data.draw(_PIECES | lines | st.text(max_size=4)) + text[at + length :]
    with contextlib.suppress(BadInput):
        judgement = judged(text, **HEALTHY[name].settings)
        assert judgement.passed or judgement.reasons
        assert as_stored(judgement.facts)["outputs"]


@pytest.mark.parametrize("block", ["$ ls\nfile\n" * 3, "CA 'mlx5_@'\nPort 1:\n", "Settings for eth@:\n"])
def test_a_log_of_too_many_things_is_refused(block):
    with pytest.raises(BadInput, match="more than 5,000 commands or devices"):
        judged(outputs.each(block, 5001))


def test_lspci_can_be_run_for_the_gpus_and_the_adapters_apart():
    gpus, adapters = NODE.lspci().replace("00:01.0", "\0" + "00:01.0").split("\0")
    both = f"$ sudo lspci -vv -d 10de:\n{gpus}$ sudo lspci -vv -d 15b3:\n{adapters}"
    verdicts = [verdict(text, gpus=2, ports=2) for text in (gpus, adapters, both)]
    assert verdicts == ["inconclusive", "inconclusive", "pass"]
