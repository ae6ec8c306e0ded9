"""Output of the real tools, against the facts and verdicts in its manifest."""

import json
from collections import Counter
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldkit.common.errors import BadInput
from tests.readers.node_logs.outputs import SAVED, judged

# The last evidence in each kind of log ends with the last of these.
LAST = {
    "smi-table": "-+", "smi-list": "GPU-00000000-0000-0000-0000-000000000000)", "smi-query": "Processes",
    "smi-xml": "</nvidia_smi_log>", "smi-csv": ", ", "topo": "NV1", "nvlink-status": "GB/s",
    "ibstat": "Link layer: InfiniBand", "ethtool": "yes", "ethtool-module": "dBm", "lspci": "LnkSta:",
    "nccl": "Avg bus bandwidth", "gpu-burn": "OK",
}  # fmt: skip


@pytest.fixture(scope="module")
def logs(samples):
    folder = samples / "commissioning"
    found = json.loads((folder / "manifest.json").read_bytes(), parse_float=Decimal)
    return [entry | {"text": (folder / entry["file"]).read_bytes().decode()} for entry in found]


def matching(entry):
    facts, kind = entry["facts"], entry["kind"]
    found = {
        "gpus": facts.get("gpu_count") or facts.get("tested_gpus") or facts.get("runs", [{}])[0].get("ranks"),
        "nvlinks": kind.startswith(("topo", "nvlink")) and (12 if "a100" in entry["file"] else 18),
        "ports": kind == "ibstat" and 8,
        "min_busbw": kind == "nccl" and 150,
    }
    if kind == "lspci":
        found["ports"] = entry["text"].count("controller: Mellanox")
    return {name: value for name, value in found.items() if value}


def test_every_sample_is_recognised_and_only_healthy_ones_pass(logs):
    uncabled = "ibstat/8x400-up-3-ethernet-down.txt"  # its eight fabric ports are up
    for entry in logs:
        judgement = judged(entry["text"], **matching(entry))
        allowed = {True: ["pass"], False: ["fail"], None: ["fail", "inconclusive"]}[entry["healthy"]]
        assert {output["format"] for output in judgement.facts["outputs"]} == {entry["kind"]}, entry["file"]
        assert judgement.verdict in (["pass"] if entry["file"] == uncabled else allowed), entry["file"]
        assert entry["healthy"] or not judged(entry["text"]).passed, entry["file"]


def test_the_way_a_sample_was_saved_changes_nothing(logs):
    for entry in logs:
        clean = judged(entry["text"], **matching(entry))
        for way in ("crlf", "colour", "prompt", "powershell", "pasted"):
            saved = judged(SAVED[way](entry["text"]), **matching(entry))
            assert (saved.verdict, saved.reasons) == (clean.verdict, clean.reasons), (entry["file"], way)


@settings(max_examples=200)
@given(st.data())
def test_no_cut_of_a_healthy_sample_passes(logs, data):
    entry = logs[data.draw(st.sampled_from([at for at, entry in enumerate(logs) if entry["healthy"]]))]
    text, last = entry["text"], LAST[entry["kind"]]
    # A log of several runs is whole again at the end of each.
    end = (text.index(last) if entry["kind"] == "nccl" else text.rindex(last)) + len(last)
    cut = end - data.draw(st.integers(1, end))
    try:
        assert not judged(text[:cut], **matching(entry)).passed, (entry["file"], text[:cut][-80:])
    except BadInput as error:
        assert "no log that is recognised" in str(error) or "is empty" in str(error)


def read(outputs):
    """The manifest's facts, as far as verdicts rest on them, from the readers' own."""
    first = outputs[0]
    gpus, ports, module = first.get("gpus", []), first.get("ports", []), first.get("module", {})

    def column(name):
        return [gpu.get(name) for gpu in gpus]

    facts = {name: first.get(name) for name in ("driver", "nodes", "links_at", "stages")}
    facts |= {
        "gpu_count": len(gpus),
        "gpu_indices": column("index"),
        "names": sorted({*map(str, column("name"))}),
    }
    facts |= {
        "attached_gpus": first.get("attached"),
        "bus_ids": column("bus"),
        "uncorrected_ecc": column("ecc"),
    }
    facts |= {"temps_c": column("temp"), "pcie_gen_max": column("max_gen"), "pcie_gen_current": column("gen")}
    facts |= {name: column(name) for name in ("fabric_health",)}
    facts |= {"distinct_serials": len(set(column("serial"))), "gpu_pairs": first.get("pairs")}
    facts |= {
        "port_count": len(ports),
        "down": [port["name"].split("/")[0] for port in ports if not port["up"]],
    }
    facts |= {"rx_dbm": module.get("rx"), "tx_dbm": module.get("tx"), "flags_on": module.get("flags")}
    for way in ("rx", "tx"):
        levels = ("low_alarm", "low_warning", "high_warning", "high_alarm")
        limits = module.get(f"{way}_limits") or [None] * 4
        facts |= {f"{way}_{level}_dbm": limit for level, limit in zip(levels, limits, strict=True)}
    match first["format"]:
        case "smi-query":
            active = Counter(name for gpu in gpus for name in gpu.get("slowdowns", ()))
            facts |= {
                "width_current": column("width"),
                **({"active_reason_counts": active} if active else {}),
            }
        case "smi-csv":
            facts |= {"temperature.gpu": str(gpus[0]["temp"]), "pcie.link.gen.current": str(gpus[0]["gen"])}
        case "nvlink-status":
            facts["active_links"] = [sum(map(len, gpu["up"].values())) for gpu in gpus]
            facts["rates_gb_s"] = sorted({Decimal(rate) for gpu in gpus for rate in gpu["up"]})
        case "nvlink-errors":
            facts["links"] = [int(place.split()[-1]) for place in first["counters"]]
        case "ethtool":
            facts |= {"interface": ports[0]["name"], "link_detected": "yes" if ports[0]["up"] else "no"}
        case "ethtool-stats":
            facts["physical"] = dict.fromkeys(first["counted"], 0) | first["counters"].get("the port", {})
        case "dcgmi-diag":
            for key, result in (("passed", "Pass"), ("failed", "Fail")):
                facts[key] = [test["name"] for test in first["tests"] if test["result"] == result]
        case "dcgm-exporter":
            facts["no_data"] = [] if "temp" in gpus[0] else ["DCGM_FI_DEV_MEMORY_TEMP"]
        case "gpu-burn":
            facts |= {
                "last_gflops": column("gflops"),
                "max_temp_c": max(column("temp")),
                "last_percent": first["percent"],
            }
    return facts


def test_every_sample_gives_the_facts_of_its_manifest(logs):
    for entry in logs:
        outputs, expected = judged(entry["text"]).facts["outputs"], entry["facts"]
        if entry["kind"] == "nccl":
            rows = [(run["ranks"], *(run["busbw"] or [[None, None]])[-1]) for run in outputs]
            runs = expected["runs"]
            assert rows == [(r["ranks"], r["largest_bytes"], r["last_row_busbw_out_of_place"]) for r in runs]
            continue
        facts = read(outputs)
        both = facts.keys() & expected.keys()
        assert both, entry["file"]
        assert {name: facts[name] for name in both} == {name: expected[name] for name in both}, entry["file"]
