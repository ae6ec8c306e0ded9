"""The GPU tools' health fields, files of several runs, and healthy boards of other designs."""

import json
from pathlib import Path

import pytest

from fieldkit.actions.steps.log.load import read_members
from fieldkit.actions.steps.log.record import give
from fieldkit.readers.archives import ArchiveFile
from fieldkit.rules.steps.log.checks import judge_step
from fieldkit.rules.steps.log.requirements import LogRequirements
from tests.readers.node_logs import outputs
from tests.readers.node_logs.outputs import DIAG_3, DIAG_4, DIAG_JSON, NODE, diag, judged, over_time, twice
from tests.support import add_rack, advance, misjudged, new_project

CASES = Path(__file__).parents[2] / "cases"
OPEN = "inconclusive"


def check(text, expected, reason="", **settings):
    judgement = judged(text, **{"gpus": 2} | settings)
    verdict = "marginal" if judgement.passed and judgement.marginal else judgement.verdict
    said = " ".join(judgement.reasons)
    assert (verdict, reason in said) == (expected, True), said
    return said


def put(text, before, new):
    """Add to the last GPU."""
    above, found, below = text.rpartition(before)
    assert found, before
    return above + new + found + below


def with_column(name, value):
    header, first, second = outputs.CSV.splitlines()
    return f"{header}, {name}\n{first}, [N/A]\n{second}, {value}\n"


# A field in -q, -q -x and --query-gpu, a value, the verdict, and what a reason says.
FIELDS = [
    ("ECC Errors/Channel Repair Pending", "ecc_errors/channel_repair_pending",
     "ecc.errors.channel_repair_pending", "Yes", "fail", "GPU 1: a memory channel repair"),
    ("ECC Errors/TPC Repair Pending", "ecc_errors/tpc_repair_pending", "ecc.errors.tpc_repair_pending",
     "Yes", "fail", "TPC repair"),
    ("ECC Errors/Aggregate/SRAM Threshold Exceeded", "ecc_errors/aggregate/sram_threshold_exceeded",
     "ecc.errors.uncorrected.aggregate.sram.thresholdExceeded", "Yes", "fail", "SRAM error threshold"),
    ("ECC Errors/Volatile/Double Bit/L2 Cache", "ecc_errors/volatile/double_bit/l2_cache",
     "ecc.errors.uncorrected.volatile.l2_cache", "2", "fail", "2 uncorrectable"),
    ("ECC Errors/Volatile/DRAM Correctable", "ecc_errors/volatile/dram_correctable",
     "ecc.errors.corrected.volatile.dram", "9", "pass", ""),
    ("ECC Errors/Bank Offline", "ecc_errors/bank_offline", "ecc.errors.bank_offline",
     "Yes", OPEN, "= Yes on GPU 1"),
    ("ECC Errors/Bank Offline", "ecc_errors/bank_offline", "ecc.errors.bank_offline", "No", "pass", ""),
    ("Retired Pages/Pending Page Blacklist", "retired_pages/pending_blacklist", "retired_pages.pending",
     "Yes", "fail", "page retirement"),
    ("Retired Pages/Double Bit ECC", "retired_pages/double_bit_retirement/retired_count",
     "retired_pages.double_bit.count", "3", "marginal", "pages retired"),
    ("Remapped Rows/Pending", "remapped_rows/remapped_row_pending", "remapped_rows.pending", "Yes", "fail",
     "row remap is pending"),
    ("Remapped Rows/Uncorrectable Error", "remapped_rows/remapped_row_unc", "remapped_rows.uncorrectable",
     "2", "marginal", "rows remapped"),
    ("Remapped Rows/Correctable Error", "remapped_rows/remapped_row_corr", "remapped_rows.correctable", "2",
     "pass", ""),
    ("GPU Reset Status/Reset Required", "gpu_reset_status/reset_required", "reset_status.reset_required",
     "Yes", "fail", "asks for a reset"),
    ("Fabric/Health/Route Unhealthy", "fabric/health/route_unhealthy", "fabric.health.route_unhealthy",
     "True", "fail", "GPU 1: NVLink fabric health is Route Unhealthy"),
    ("Fabric/Health/Route Recovery in progress", "fabric/health/route_recovery_in_progress",
     "fabric.health.route_recovery_in_progress", "True", "fail", "Route Recovery"),
    ("Fabric/Health/Access Timeout Recovery", "fabric/health/access_timeout_recovery",
     "fabric.health.access_timeout_recovery", "True", "fail", "Access Timeout"),
    ("Fabric/Health/Incorrect Configuration", "fabric/health/incorrect_configuration",
     "fabric.health.incorrect_configuration", "No Partition", "fail", "No Partition"),
    ("Fabric/Health/Partition Assigned", "fabric/health/partition_assigned",
     "fabric.health.partition_assigned", "True", "pass", ""),
    ("Fabric/Health/Partition Assigned", "fabric/health/partition_assigned",
     "fabric.health.partition_assigned", "False", OPEN, "= False"),
    ("Fabric/Health/Lanes", "fabric/health/lanes", "fabric.health.lanes", "Half", OPEN, "= Half"),
    ("Clocks Event Reasons/Leak", "clocks_event_reasons/clocks_event_reason_leak",
     "clocks_event_reasons.leak", "Active", OPEN, "= Active"),
    ("Clocks Event Reasons/SW Power Cap", "clocks_event_reasons/clocks_event_reason_sw_power_cap",
     "clocks_event_reasons.sw_power_cap", "Active", "pass", ""),
    ("Clocks Event Reasons Counters/HW Thermal Slowdown",
     "clocks_event_reasons_counters/clocks_event_reasons_counters_hw_therm_slowdown",
     "clocks_event_reasons_counters.hw_thermal_slowdown [us]", "900 us", "marginal",
     "since the driver loaded"),
    ("Temperature/Memory Current Temp", "temperature/memory_temp", "temperature.memory", "99 C", "marginal",
     "memory reached 99"),
]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "xml", "column", "value", "expected", "reason"), FIELDS, ids=range(len(FIELDS))
)
def test_a_field_is_judged_alike_in_every_form(text, xml, column, value, expected, reason):
    rows = text.replace("/", "\n") + f" : {value}\n"
    check(put(outputs.QUERY, "    Processes", rows), expected, reason)
    tags = xml.split("/")
    element = "".join(f"<{tag}>" for tag in tags) + value + "".join(f"</{tag}>" for tag in reversed(tags))
    check(put(NODE.xml(), "</gpu>", element), expected, reason)
    check(with_column(column, value), expected, reason)


def test_an_unknown_slowdown_bit_and_a_bad_checksum_are_named():
    check(outputs.CSV.replace("0x0000000000000001", "0x0000000000001000"), OPEN, "0x0000000000001000")
    check(with_column("inforom.checksum_validation", "invalid"), OPEN, "checksum_validation = invalid")


def series(form, name, before, after):
    """Telemetry in which one field of GPU 1 changes after five minutes."""

    def row(time, gpu, minute):
        value = (
            after
            if (gpu == 1 and minute == 5) or (gpu == 1 and minute > 5 and str(after).isdigit())
            else before
        )
        if form == "exporter":
            fields = {"DEV_GPU_TEMP": 61, "DEV_POWER_USAGE": 650, "DEV_GPU_UTIL": 100, name: value}
            return "\n".join(
                f'DCGM_FI_{field}{{gpu="{gpu}"}} {one} {time.timestamp():.0f}'
                for field, one in fields.items()
            )
        return {
            "csv": f"{time:%Y/%m/%d %H:%M:%S}, {gpu}, 100, 61, 650, {value}",
            "smi": f"{time:%Y%m%d %H:%M:%S} {gpu} 650 61 100 {value}",
            "dcgmi": f"{time:%Y-%m-%dT%H:%M:%S} GPU {gpu} 61 650 100 {value}",
        }[form]

    header = {
        "csv": f"{outputs.TELEMETRY_HEADER.strip()}, {name}\n",
        "smi": f"#Date Time gpu pwr gtemp sm {name}\n",
        "dcgmi": f"#Entity TMPTR POWER GPUTL {name}\n",
    }
    return over_time(row, header.get(form, ""))


@pytest.mark.parametrize(
    ("form", "name", "before", "after", "expected", "reason"),
    [
        ("smi", "tviol", 0, 1, "fail", "GPU 1: Thermal slowdown"),
        ("smi", "pviol", 0, 80, "pass", ""),
        ("smi", "sbecc", 0, 2, "pass", ""),
        ("smi", "dbecc", "-", 1, "fail", "uncorrectable"),
        ("smi", "pci", 4, 4, "pass", ""),
        ("smi", "pci", 4, 9, "marginal", "PCIe replays grew by 5"),
        ("smi", "leak", 0, 1, OPEN, "leak = 1 on GPU 1"),
        ("smi", "mclk", 2619, "ERR!", "fail", "an error in place of a reading"),
        ("smi", "mclk", 2619, "1 2", OPEN, "the row"),
        ("dcgmi", "TVIOL", 5_000_000_000, 6_000_000_000, "fail", "GPU 1: Thermal slowdown"),
        ("dcgmi", "TVIOL", 7, 7, "pass", ""),
        ("dcgmi", "RRF", 0, 1, "fail", "row remap has failed"),
        ("dcgmi", "NRELT", 3, 8, "fail", "NVLink errors grew by 5"),
        ("dcgmi", "NRELT", 3, 3, "pass", ""),
        ("dcgmi", "SMACT", 0.9, 0.8, "pass", ""),
        ("exporter", "DEV_THERMAL_VIOLATION", 0, "1.2e+10", "fail", "Thermal slowdown"),
        ("exporter", "DEV_THERMAL_VIOLATION", 0, 9223372036854775794, "pass", ""),
        ("exporter", "DEV_POWER_VIOLATION", 0, 900, "pass", ""),
        ("exporter", "DEV_ROW_REMAP_FAILURE", 0, 1, "fail", "GPU 1: a row remap has failed"),
        ("exporter", "DEV_UNCORRECTABLE_REMAPPED_ROWS", 0, 1, "fail", "grew by 1"),
        ("exporter", "DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL", 1, 4, "fail", "NVLink errors grew by 3"),
        ("exporter", "DEV_CLOCKS_EVENT_REASONS", 4, 1, "pass", ""),
        ("exporter", "DEV_PUMP_FAILURE", 0, 1, OPEN, "DEV_PUMP_FAILURE = 1"),
        ("csv", "remapped_rows.pending", "No", "Yes", "fail", "GPU 1: a row remap is pending"),
        ("csv", "fabric.health.route_unhealthy", "False", "True", "fail", "Route Unhealthy"),
        ("csv", "fabric.state", "Completed", "In Progress", "fail", "state is In Progress"),
        ("csv", "gpu_recovery_action", "None", "Reset", "fail", 'asks for "Reset"'),
        ("csv", "clocks_event_reasons_counters.hw_power_brake_slowdown", 0, 50, "fail", "Power Brake"),
        ("csv", "clocks_event_reasons.hw_slowdown", "Not Active", "Active", "fail", "HW Slowdown"),
        ("csv", "fan.speed", 50, "1, 2", OPEN, "the row"),
    ],
)
def test_telemetry_is_judged_on_every_sample(form, name, before, after, expected, reason):
    check(series(form, name, before, after), expected, reason, min_seconds=600)


def test_dmon_is_read_with_any_options():
    def midnight(_, gpu, minute):
        return f"{(23 + (55 + minute) // 60) % 24:02}:{(55 + minute) % 60:02}:00 {gpu} 100 650 61"

    check(over_time(midnight, "#Time gpu sm pwr gtemp\n"), "pass", min_seconds=600)
    commas = over_time("{:%Y%m%d, %H:%M:%S}, {}, 650, 61, 100", "#Date, Time, gpu, pwr, gtemp, sm\n")
    check(commas, "pass", min_seconds=600)
    check(over_time("{:%Y%m%d} {} 650 61 100", "#Date gpu pwr gtemp sm\n"), OPEN, "carry no time")
    check(over_time("{:%Y%m%d %H:%M:%S} {} 100 4", "#Date Time gpu sm mem\n"), OPEN, "lack temperature")


FAILED_JSON = DIAG_JSON.replace('"Pass"', '"Fail"')
CUT = {"query": 400, "xml": 600, "diag-3": 400, "diag-json": 120, "table": 300}


def iterations(*tables, end="Passed all 2 runs of the diagnostic\n"):
    return "".join(f"Running iteration {at} of 2...\n{table}" for at, table in enumerate(tables, 1)) + end


def wrapped(*runs, **top):
    return json.dumps({"iterations": [json.loads(run) for run in runs], **top}, indent=1)


@pytest.mark.parametrize("name", CUT)
def test_every_run_counts_and_a_cut_one_too(name):
    text = outputs.HEALTHY[name].text
    check(text + text, "pass")
    cut = text[: text.index("\n", CUT[name]) + 1]
    check(text + cut, OPEN, "cut off")
    check(cut + text, OPEN, "cut off")


@pytest.mark.parametrize(
    ("text", "expected", "reason"),
    [
        (DIAG_JSON + FAILED_JSON, "fail", "targeted_stress failed"),
        (FAILED_JSON[:-30] + DIAG_JSON, "fail", "targeted_stress failed"),
        (DIAG_JSON + '{\n"DCGM Dia', OPEN, "cut off"),
        (DIAG_JSON + DIAG_3.replace("Pass - All", "Fail - All"), "fail", "GPU Memory failed"),
        (DIAG_JSON + '{"DCGM Diagnostic": {"runtime_error": "Killed"}}', "fail", "Killed"),
        (DIAG_JSON.replace("targeted_stress",
         "eud").replace('"Pass"', '"Lost"') + DIAG_JSON, OPEN, "eud = Lost"),
        (wrapped(DIAG_JSON, DIAG_JSON, **{"Overall Result": "Pass"}), "pass", ""),
        (wrapped(DIAG_JSON, FAILED_JSON, **{"Overall Result": "Pass"}), "fail", "targeted_stress failed"),
        (wrapped(DIAG_JSON, "null", **{"Overall Result": "Fail", "Warning": "Timeout"}), "fail", "Timeout"),
        (wrapped(DIAG_JSON, DIAG_JSON, **{"Overall Result": "Pass"})[:-40], OPEN, "cut off"),
        (iterations(DIAG_4, DIAG_4), "pass", ""),
        (iterations(DIAG_4, end=""), OPEN, "cut off"),
        (iterations(DIAG_4, "", end="Aborting the iterative runs of the diagnostic due to failure: X"),
         "fail", "Aborting"),
        (DIAG_4 + "Error: Unable to complete diagnostic for group 1. Return: (-11) Timeout.", "fail",
         "Timeout"),
        (f"$ dcgmi diag -r 3\n{DIAG_4}$ dcgmi diag -r 3\nError: Unable to connect to host engine.", "fail",
         "connect"),
        (DIAG_4.replace("GPU1: Pass", "GPU1: Lost"), OPEN, "GPU1: Lost"),
        (diag(("targeted_power", "Pass"), ("", "GPU0: Pass")), OPEN, "did not run targeted_power on GPU 1"),
        (diag(("targeted_power", "Pass - All"), ("eud", "Fail"), ("", "CPU1: Fail")), "fail",
         "CPU 1 eud failed."),
        (diag(("targeted_power", "Pass"), ("", "GPU0: Pass"), ("Info: GPU0", "Max 700 W"), ("",
         "GPU1: Pass")), "pass", ""),
        (DIAG_JSON.replace('"status"', '"entity_group": "Pump", "status"'), OPEN, "entity_group = Pump"),
        (diag(("memory", "Pass"), ("Warning", "Slow"), ("", "GPU1: Lost")) + DIAG_4, OPEN, "= GPU1: Lost"),
        (outputs.CSV + outputs.CSV, "pass", ""),
        (outputs.CSV + with_column("remapped_rows.failure", "Yes"), "fail", "row remap has failed"),
        (outputs.TELEMETRY + series("csv", "remapped_rows.failure", "No", "Yes"), "fail",
         "row remap has failed"),
        (outputs.SMI_DMON + series("smi", "mtemp tviol", "70 0", "70 1"), "fail", "Thermal slowdown"),
        (outputs.QUERY.partition("\n")[2].replace(": No", ": Yes") + outputs.QUERY, "fail", "row remap"),
    ],
    ids=range(26),
)  # fmt: skip
def test_several_runs_in_one_file(text, expected, reason):
    check(text, expected, reason)


def test_a_warning_stays_with_its_own_gpu():
    text = (CASES / "dcgm4-rows-after-warning.txt").read_text().replace("14.2", "99.9", 1)
    first, second = judged(text, gpus=4).reasons
    assert ("GPU 1" in first, "99.9 seconds" in first, "14.2" in first) == (True, True, False)
    assert ("GPU 3" in second, "14.2 seconds" in second, "GPU2" in first + second) == (True, True, False)


def test_a_deployment_error_blames_no_other_gpu():
    said = check((CASES / "dcgm3-deployment-fail.json").read_text(), "fail", "failed on GPU 2", gpus=4)
    assert "of 4 GPUs" not in said


def stored(name, **settings):
    return judged((CASES / name).read_text(), **settings).facts["outputs"]


def test_a_mesh_passes_only_with_every_link():
    mesh = (CASES / "topo-direct-mesh.txt").read_text()
    check(mesh, "pass", gpus=4, nvlinks=18)
    one_down = mesh.replace(" X \tNV6", " X \tNV5", 1).replace("GPU1\tNV6", "GPU1\tNV5")
    check(one_down, "fail", "GPUs 0, 1: 17 of 18", gpus=4, nvlinks=18)
    check(mesh.replace("NV6", "NV17"), "fail", "NV17, not NV18", gpus=4, nvlinks=18)
    # Behind a spine, every pair must have all the links.
    spec = LogRequirements(gpus=4, nvlinks=18, spine=True)
    assert "NV6, not NV18" in judge_step("nvlink", stored("topo-direct-mesh.txt"), spec).fails[0]


def test_unwired_links_pass_only_on_cards_that_have_them():
    text = (CASES / "nvlink-unwired-links.txt").read_text()
    check(text, "pass", "taken as not wired", nvlinks=12)
    check(text, "fail", "12 of 18", nvlinks=18)
    check(text.replace("Link 0: 26.562 GB/s", "Link 0: <inactive>", 1), "fail", "11 of 12", nvlinks=12)
    check(text.replace("H100 NVL", "H100 80GB HBM3"), OPEN, "Check nvlinks", nvlinks=12)


def test_readings_stored_without_the_new_keys_keep_their_verdict():
    [mesh], [cards] = stored("topo-direct-mesh.txt"), stored("nvlink-unwired-links.txt")
    del mesh["peer_links"], cards["unwired"]
    assert judge_step("nvlink", [mesh], LogRequirements(gpus=4, nvlinks=18)).fails
    assert judge_step("nvlink", [cards], LogRequirements(gpus=2, nvlinks=12)).doubts


@pytest.mark.parametrize(
    ("name", "expected"), [("Tx discards", "fail"), ("FEC Errors - 1", "pass"), ("Lane swaps", OPEN)]
)
def test_every_nvlink_counter_is_read(name, expected):
    text = outputs.NVLINK_ERRORS.replace("Replay Errors", name)
    check(twice(text, text.replace(f"{name}: 0", f"{name}: 5")), expected, nvlinks=2)


@pytest.mark.parametrize(
    ("step", "name", "figures", "expected", "reason"),
    [
        ("gpus", "smi-route-unhealthy.txt", {"gpus": "4"}, "fail", "Route Unhealthy"),
        (
            "nvlink",
            "nvlink-unwired-links.txt",
            {"gpus": "2", "nvlinks": "12", "nvlink_gbs": "25"},
            "pass",
            "not wired",
        ),
        ("stress", "dcgm4-pass-then-fail.json", {"gpus": "4"}, "fail", "memory failed on GPU 2"),
    ],
)
def test_a_step_stores_what_it_judged(tmp_path, step, name, figures, expected, reason):
    with new_project(tmp_path) as project:
        rack = add_rack(project, trunks=1, nodes="1", **figures)
        advance(project, rack, step)
        logs = read_members([ArchiveFile(name, (CASES / name).read_bytes())], name)
        [attempt] = give(project, rack, step, logs, "node-01").attempts
        assert (attempt.verdict, reason in " ".join(attempt.reasons)) == (expected, True), attempt.reasons
        assert not misjudged(project, rack)
