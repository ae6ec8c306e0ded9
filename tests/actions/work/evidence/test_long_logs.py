"""A log that is longer than its test is judged on a window that nobody can choose."""

import random
from datetime import datetime, timedelta
from decimal import Decimal as D

import pytest

from fieldkit.actions.steps import hold
from tests.actions.work.evidence.crew import HOLD, said
from tests.loops import COOLANT, rack_at
from tests.support import state
from tests.tui.driver import drive

# Each leg is how many seconds it takes, and the value at its end. None turns the logger off.
IDLE, PUMP, HELD, VENT = [(300, 0)], [(60, 4.62)], [(1000, 4.61)], [(30, 0)]
TEST, LEAKY = [*PUMP, *HELD, *VENT, *IDLE], [*PUMP, (1000, 4.3), *VENT, *IDLE]


def curve(legs, start=0.0, unit="bar", every=10, noise=0.001):
    chance, time, value = random.Random(1), datetime.fromisoformat("2026-11-03 23:45"), start
    points = [(time, value)]
    for seconds, end in legs:
        for at in range(every, seconds + 1, every) if end is not None else ():
            points.append((time + timedelta(seconds=at), value + (end - value) * at / seconds))
        time, value = time + timedelta(seconds=seconds), value if end is None else end
    return [f"Time,{unit}", *(f"{when},{level + chance.gauss(0, noise):.3f}" for when, level in points)]


def saved(folder, rows):
    path = folder / "log.csv"
    path.write_text("\n".join(rows), encoding="utf-8")
    return path


def checked(folder, rows, **settings):
    return hold.check_file(saved(folder, rows), {"operating_bar": "3", "ceiling_bar": "6", **settings})


SHAPES = {
    "pumped, held and vented": (TEST, "pass"),
    "stopped while venting": ([*PUMP, *HELD, (20, 1.5)], "pass"),
    "vented in two goes": ([*PUMP, *HELD, (10, 3), (30, 3), (30, 0.2), (600, 0.2)], "pass"),
    "flushed first, and left on standby": (
        [(60, 2), (300, 1.6), *VENT, *IDLE, *TEST, (30, 2), (600, 2)],
        "pass",
    ),
    "begun again after two minutes": ([*PUMP, (120, 4.62), *VENT, *IDLE, *TEST], "pass"),
    "twice, with the logger off between": ([*PUMP, *HELD, (7200, None), *HELD], "pass"),
    "leaking": (LEAKY, "fail"),
    "leaking, and then steady": ([(60, 4.9), (300, 4.6), (1200, 4.6), *VENT], "fail"),
    "leaking after its time": ([*PUMP, *HELD, (120, 4.3), *VENT], "fail"),
    "leaking away to nothing": ([*PUMP, *HELD, (400, 0), *IDLE], "fail"),
    "slipping, and then steady": ([*PUMP, *HELD, (10, 2), (600, 2)], "fail"),
    "bursting before its time": ([*PUMP, (600, 4.62), (10, 0), *IDLE], "fail"),
    "topped up": ([*PUMP, (600, 4.4), (20, 4.62), *HELD, *VENT], "fail"),
    "dipping to zero for one reading": ([*PUMP, (300, 4.62), (10, 0), (10, 4.62), *HELD], "fail"),
    "lower after the logger was off": ([*PUMP, (1000, 4.55), (3600, None), (1000, 4.5)], "fail"),
    "pumped over the ceiling": ([(60, 6.3), (10, 4.62), *HELD, *VENT], "fail"),
    "leaking in the first of two tests": ([*LEAKY, *TEST], "fail"),
    "leaking in the second": ([*TEST, *LEAKY], "fail"),
    "leaking on standby": ([*TEST, (30, 3), (900, 2)], "fail"),
    "with a second test cut short": ([*TEST, *PUMP, (300, 4.62)], "inconclusive"),
    "below the target": ([(60, 4.4), (1000, 4.4), *VENT], "inconclusive"),
    "with the clock put forward": ([*PUMP, (500, 4.62), (3600, None), *HELD, *VENT], "inconclusive"),
    "with the clock put back": ([*PUMP, (500, 4.62), (-3600, None), *HELD, *VENT], "inconclusive"),
    "never pumped": ([(1200, 0)], "inconclusive"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_window_hides_no_leak(tmp_path, shape):
    legs, verdict = SHAPES[shape]
    assert checked(tmp_path, curve([*IDLE, *legs])).verdict == verdict


def test_a_noisy_log_at_every_second_gives_the_same_window(tmp_path):
    window = checked(tmp_path, curve([*IDLE, *TEST], every=1, noise=0.003)).facts["window"]
    assert abs(window["start_seconds"] - 360) < 3 and abs(window["end_seconds"] - 1360) < 3


def test_settling_by_more_than_the_limit_is_marginal_and_said(tmp_path):
    result = checked(tmp_path, curve([(60, 4.9), (30, 4.62), *HELD, *VENT], noise=0))
    assert result.marginal and "fell 0.280 bar after pumping" in " ".join(result.reasons)


@pytest.mark.parametrize(("footer", "verdict"), [("Result: FAIL", "fail"), ("Sensor error", "inconclusive")])
def test_what_the_file_reports_outside_the_window_counts(tmp_path, footer, verdict):
    rows = curve([*IDLE, *TEST])
    assert [checked(tmp_path, one).verdict for one in ([*rows, footer], [footer, *rows])] == [verdict] * 2


@pytest.mark.parametrize(("other", "verdict"), [(TEST, "pass"), (LEAKY, "inconclusive")])
def test_an_ignored_column_is_held_to_the_limit_within_the_window(tmp_path, other, verdict):
    pairs = zip(curve(TEST), curve(other, unit="Ch2", noise=0), strict=True)
    rows = [f"{row},{beside.split(',')[1]}" for row, beside in pairs]
    assert checked(tmp_path, rows, ignore="Ch2").verdict == verdict


def test_a_script_hears_the_window_and_each_test_is_recorded_in_turn(crew):
    crew.rack(until=HOLD)
    rows = curve([*IDLE, *LEAKY, *TEST, (7200, 0)])
    first = crew.give("A01", HOLD, rows)
    assert first.status == 1 and "Judged from 2026-11-03 23:51:00 to 2026-11-04 00:07:40" in said(first)
    window = crew.give("A01", HOLD, rows, "--json").json["attempts"][0]["window"]
    assert (window["start_seconds"], window["log_seconds"]) == (1750, 10280)
    assert (window["start"], window["end"]) == ("2026-11-04 00:14:10", "2026-11-04 00:30:50")
    attempt = crew.progress("A01")[HOLD].attempts[-1]
    kept = crew.project.store.attachments.read(attempt.record.files[0]["sha256"])
    assert (attempt.passed, kept.decode().splitlines()) == (True, rows)
    crew.give("A01", HOLD, rows)
    assert (crew.state("A01", HOLD), crew("verify").status) == ("passed", 0)
    crew("leak", "A01", "--by", "Technician")
    assert (crew.give("A01", HOLD, rows).status, crew.state("A01", HOLD)) == (1, "failed")


def test_a_fail_in_the_title_is_not_left_behind_with_the_first_of_two_tests(crew):
    crew.rack(until=HOLD)
    rows = ["Result: FAIL", *curve([*TEST, *TEST])]
    assert [crew.give("A01", HOLD, rows).status for _ in range(2)] == [1, 1]


def test_a_thermometers_log_loses_only_the_probes_approach(crew):
    crew.rack(until=COOLANT)
    for legs, status in [([(120, 30), (700, 30), (120, 22)], 1), ([(120, 28), (700, 28.2)], 0)]:
        rows = [
            row.replace("2026-11-0", f"2026-12-{status ^ 1}") for row in curve(legs, 22, "degC", noise=0.02)
        ]
        assert crew.give("A01", COOLANT, rows, "flow_lpm=100").status == status
    assert D(crew.progress("A01")[COOLANT].attempts[-1].facts["window"]["start_seconds"]) == 120


async def test_the_app_shows_the_window_before_it_records(project, tmp_path):
    rack = rack_at(project, HOLD)
    async with drive(project) as ui:
        await ui.open(rack, HOLD)
        await ui.press("i")
        await ui.fill(str(saved(tmp_path, curve([*IDLE, *TEST]))))
        await ui.see("Judged: 2026-11-03 23:51:00 to 2026-11-04 00:07:40")
        assert ui.shows("16:40 of 28:10") and ui.shows("┊") and state(project, rack, HOLD) == "ready"
        await ui.press("enter", "y")
        await ui.until(lambda: state(project, rack, HOLD) == "passed")
