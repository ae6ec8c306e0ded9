from decimal import Decimal

import pypdfium2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldkit.actions.steps.form import confirm
from fieldkit.common import amounts
from fieldkit.common.errors import BadInput, FieldkitError
from fieldkit.rules import estimates
from fieldkit.rules.engine.history import PROGRAMME
from tests.support import ANSWERS, add_rack, advance, do, state


@pytest.mark.parametrize(
    ("read", "spellings", "value"),
    [
        (amounts.size, ["1TB", "1 tb", "1,0 TB", "1000 GB", "1T", "1 terabyte", "8 Tbit"], 10**12),
        (amounts.size, ["1 TiB", "1024GiB"], 2**40),
        (
            amounts.rate,
            ["8Gbps", "8 Gb/s", "8 gbps", "8 Gbit/s", "8G", "1 GB/s", "1GBps", "8000 Mbps"],
            10**9,
        ),
        (amounts.duration, ["90min", "1.5 h", "1,5 hours", "1h30m", "5400 s", "90 Minutes"], 5400),
        (amounts.days, ["4-16 weeks", "28–112d", "4 w to 112 days"], (28, 112)),
        (amounts.money, ["250k", "250,000", "250.000", "250 000", "0.25M", "250,000.00"], (250_000, "")),
    ],
)
def test_units_are_read_as_people_type_them(read, spellings, value):
    assert [read(typed) for typed in spellings] == [value] * len(spellings)


@pytest.mark.parametrize(
    ("read", "typed"),
    [
        (amounts.size, "5"),
        (amounts.size, "1,250 TB"),
        (amounts.rate, "10 gb/s"),
        (amounts.rate, "10 GB"),
        (amounts.duration, "0 s"),
    ],
)
def test_an_ambiguous_amount_is_refused(read, typed):
    with pytest.raises(BadInput):
        read(typed)


@given(st.text("0123456789.,- 'kKMGTiBbpshd/$e", max_size=12))
def test_no_typing_crashes_a_unit(typed):
    for read in (amounts.size, amounts.rate, amounts.duration):
        try:
            assert read(typed) > 0
        except BadInput as error:
            assert str(error).endswith(".")


def test_bandwidth_asks_whether_the_size_is_for_each_gpu(cli):
    line = ("plan", "bandwidth", "--checkpoint", "1TB", "--gpus", "512", "--window", "15min", "--json")
    assert cli(*line).status == 2
    assert round(cli(*line, "--per-gpu").json["gb_per_s"], 1) == 739.6
    assert round(cli(*line, "--total").json["gb_per_s"], 2) == 1.44


def test_send_or_ship(cli):
    line = ("plan", "ship", "--size", "10 TB", "--link", "2.5 Gbps", "--json", "--courier")
    assert round(cli(*line, "1 day").json["send_hours"], 1) == 8.9
    assert [cli(*line, time).json["choice"] for time in ("1 day", "6 h")] == ["send", "ship"]


def test_schedules_name_their_critical_path(cli):
    def days(*words):
        result = cli("plan", "schedule", *words, "--json").json
        return result["min_days"], result["max_days"], result["critical_path"][0]

    assert days() == (150, 255, "planning")
    assert days("migration", "hands-on=40 days") == (205, 250, "planning")
    assert days("expansion") == (35, 119, "hardware")
    assert days("expansion", "hardware=4-5 weeks", "facility=yes") == (49, 91, "facility")


def test_a_budget_adds_its_contingency_in_one_currency(cli):
    assert (
        cli("plan", "budget", "--services", "$1.2M", "--network", "300k", "--json").json["total"] == 1_800_000
    )
    assert cli("plan", "budget", "--services", "$1M", "--network", "€1M").status == 2


@given(
    st.lists(st.sampled_from([32, 72]), min_size=1, max_size=30),
    st.integers(0, 900),
    st.none() | st.integers(1, 9),
)
def test_waves_move_every_rack_once_and_keep_the_minimum_running(sizes, minimum, per_wave):
    racks = [(f"R{at}", gpus) for at, gpus in enumerate(sizes)]
    try:
        waves = estimates.waves(racks, minimum, per_wave).result["waves"]
    except FieldkitError:
        assert sum(sizes) - max(sizes) < minimum
        return
    assert [name for wave in waves for name in wave["racks"]] == [name for name, _ in racks]
    assert all(
        sum(sizes) - wave["gpus"] >= minimum and len(wave["racks"]) <= (per_wave or 99) for wave in waves
    )


def test_waves_can_be_written_into_the_plan(cli, project):
    for name in ("A1", "A2", "A10"):
        add_rack(project, name)
    add_rack(project, "New", procedure="install")
    assert cli("--data", project.folder, "plan", "waves", "--keep", "72", "--apply").status == 0
    assert [rack.wave for rack in project.racks()] == ["1", "1", "2", ""]


def test_the_programme_checks_its_gates_blocks_no_rack_and_prints_its_state(
    cli, project, tmp_path, monkeypatch
):
    rack = add_rack(project, nodes="1")
    figures = {"checkpoint": 1, "restore": 9, "need": 100, "power": 120, "cooling_offered": 120, "source": 10}
    figures |= {"destination": 10, "share": 20, "links": 2, "rate": 100, "failover": "49.9", "lag": 4}
    for name, value in (figures | {"minimum": 72, "left": 72}).items():
        monkeypatch.setitem(ANSWERS, name, str(value))
    advance(project, PROGRAMME, "failover")
    assert confirm(project, PROGRAMME, "failover", {"failover": "50 ms"}).verdict == "fail"
    assert advance(project, rack, "stress").next.id == "stress"
    advance(project, PROGRAMME, "canary-5")
    for share in (5, 25, 50, 100):
        confirm(project, PROGRAMME, f"canary-{share}", {"share": str(Decimal(share)), "quiet": "y"})
    do(project, PROGRAMME, "waves-planned")
    gate = ("--data", project.folder, "step", "programme", "waves-moved", "--by", "Supervisor")
    assert cli(*gate).status == 3
    advance(project, rack, "quarantine")
    assert (cli(*gate).status, state(project, PROGRAMME, "link-kept")) == (0, "ready")
    assert [summary.name for summary in project.racks()] == ["A01"]

    assert cli("--data", project.folder, "plan", "report", "--out", tmp_path / "state.pdf").status == 0
    text = " ".join(
        page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(tmp_path / "state.pdf")
    )
    for expected in ("49.9 ms", "below 50 ms", "1 earlier attempt did not pass", "1 of 1 racks signed"):
        assert expected in text
