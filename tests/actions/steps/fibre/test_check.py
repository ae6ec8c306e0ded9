import json

import pytest

from fieldkit.actions.steps.fibre import check_file
from fieldkit.instruments.simulators.sor_writer import write_sor

CORDS = ("pairs=2", "launch_m=100", "receive_m=100")


@pytest.mark.parametrize(
    ("options", "settings", "status"),
    [
        ({"losses_db": ["0.750", "0.2"]}, CORDS, 0),
        ({"losses_db": ["0.2", "0.751"]}, CORDS, 1),
        ({"offset": False}, CORDS, 0),
        ({}, ("receive_m=100",), 0),
        ({}, ("length_m=30",), 0),
        ({}, (), 3),
        ({"receive_m": 0}, ("pairs=2",), 3),
        ({"launch_m": 0}, ("pairs=2", "receive_m=100"), 3),
        ({"launch_m": 0}, ("pairs=1",), 3),
        ({}, ("pairs=3", "receive_m=100"), 3),
        ({}, (*CORDS, "wavelength_nm=1300"), 3),
        ({"break_m": 10}, CORDS, 3),
        ({"break_m": 10}, (*CORDS, "length_m=30"), 1),
        ({}, ("pairs=0",), 2),
        ({}, ("launch_m=-1",), 2),
        ({}, ("limit=9",), 2),
    ],
)
def test_check_sor(cli, tmp_path, options, settings, status):
    (tmp_path / "a.sor").write_bytes(write_sor(tiny=True, **options))
    assert cli("check", "sor", tmp_path / "a.sor", *settings).status == status


def test_the_facts_are_the_events_as_stored(cli, tmp_path):
    content = write_sor(losses_db=["0.82", "-0.1"], tiny=True)
    (tmp_path / "a.sor").write_bytes(content)
    result = cli("check", "sor", tmp_path / "a.sor", *CORDS, "--json").json
    assert result["reasons"][0] == "Pair 1 loses 0.820 dB, over the limit of 0.750."
    assert result["facts"]["wavelength_nm"] == 850
    events = [(round(event["distance_m"]), event["loss_db"]) for event in result["facts"]["events"]]
    assert events == [(0, 0.82), (30, -0.1), (130, 0)]
    (tmp_path / "a.sor").write_bytes(content[:300])
    cut = cli("check", "sor", tmp_path / "a.sor")
    assert cut.status == 2 and "a.sor is cut off" in cut.err


@pytest.mark.parametrize(
    ("name", "settings", "verdict", "words"),
    [
        ("exfo_example_", {}, "fail", "0.812"),
        ("exfo_example_", {"pairs": "2"}, "fail", "0.812"),
        ("afl-noyes_M200", {}, "fail", "0.791"),
        ("exfo_example2", {"launch_m": "150", "pairs": "1"}, "pass", ""),
        ("exfo_example2", {"launch_m": "150", "pairs": "2"}, "inconclusive", "no receive cord"),
        ("exfo_example4*1310", {"pairs": "2", "receive_m": "2181"}, "pass", "-0.336"),
        ("exfo_example4*1310", {"receive_m": "2181", "wavelength_nm": "1300"}, "inconclusive", "not at 1300"),
        ("anritsu_1310_0002", {}, "inconclusive", "no launch cord"),
        ("fibercloud_otdr7", {}, "inconclusive", "no event table"),
    ],
)
def test_real_traces(samples, name, settings, verdict, words):
    [path] = samples.glob(f"sor/{name}*")
    judgement = check_file(path, settings)
    assert judgement.verdict == verdict and words in " ".join(judgement.reasons)


def test_no_sample_passes_with_nothing_known_of_its_cords(samples):
    for entry in json.loads((samples / "sor/manifest.json").read_text("utf-8")):
        assert not check_file(samples / "sor" / entry["file"], {}).passed, entry["file"]
