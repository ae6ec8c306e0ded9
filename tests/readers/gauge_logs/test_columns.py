"""Every column, row and remark of a log is read, or leaves a doubt."""

import io
import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal as D

import pytest
import xlsxwriter

from fieldkit.common.errors import BadInput
from fieldkit.readers.column_choices import ColumnsInDoubt, answered
from fieldkit.readers.gauge_logs import read_pressures, read_temperatures
from fieldkit.rules.steps.hold import HoldLimits, Medium, judge_hold
from fieldkit.rules.steps.shared.timed_samples import resolution_of

START = datetime(2026, 11, 23, 23, 52, tzinfo=UTC)


def seconds(at):
    return at


def tight(at):
    return f"{4.62 - at / 50_000:.3f}"


def leaking(at):
    return f"{4.62 - at / 1000:.3f}"


def clock(form):
    return lambda at: (START + timedelta(seconds=at)).strftime(form)


def once(text, otherwise=""):
    return lambda at: text if at == 400 else otherwise


def table(columns, above="", below="", length=900):
    rows = [
        ",".join(str(cell(at) if callable(cell) else cell) for cell in columns.values())
        for at in range(0, length + 1, 5)
    ]
    return "\n".join([above + ",".join(columns), *rows, below]).encode()


def hold(more, **around):
    return table({"seconds": seconds, "bar": tight, **more}, **around)


def stored(content, **choice):
    """As another laptop gets it."""
    return json.loads(json.dumps(read_pressures(content, "log.csv", choice).to_data()))


def judge(readings, medium=Medium.WATER):
    return judge_hold(HoldLimits(D(3), D(6), medium), readings)


def outcome(content, **choice):
    judgement = judge(stored(content, **choice))
    return "marginal" if judgement.marginal else str(judgement.verdict), " ".join(judgement.reasons)


def test_a_set_point_is_never_judged_as_the_pressure():
    content = table({"seconds": seconds, "Pressure": leaking, "Setpoint (bar)": "4.6"})
    assert outcome(content)[0] == "fail"
    with pytest.raises(BadInput, match="is a set point or limit, so it cannot be judged"):
        outcome(content, pressure="Setpoint (bar)", ignore="Pressure")
    with pytest.raises(BadInput, match="no header names the pressure"):
        outcome(table({"seconds": seconds, "Target (bar)": "4.6"}))


def test_a_guessed_unit_passes_nothing_until_it_is_given():
    content = table({"seconds": seconds, "Pressure": tight, "Setpoint (bar)": "4.6"})
    assert outcome(content)[0] == "inconclusive"
    verdict, reasons = outcome(content, pressure_unit="bar")
    assert (verdict, "'Pressure' as the pressure in bar (chosen)" in reasons) == ("pass", True)


def test_a_row_number_is_never_the_time():
    fast = {"S.No": seconds, "Time": lambda at: f"10:0{at // 600}:{at % 600 / 10:04.1f}", "bar": tight}
    assert outcome(table(fast)) == ("inconclusive", "It ran for 1:30, short of 15:00.")
    with pytest.raises(BadInput, match="is a row number"):
        outcome(table(fast), time="S.No", time_unit="s")


def test_a_clock_must_bear_out_the_seconds():
    verdict, reasons = outcome(hold({"Time": lambda at: clock("%H:%M:%S")(at // 5)}))
    assert (verdict, "times disagree" in reasons) == ("inconclusive", True)


@pytest.mark.parametrize(("title", "first", "rise"), [("T (K)", 293.15, 9), ("Temp F", 68, 16.2)])
def test_a_temperature_in_any_unit_corrects_nitrogen(title, first, rise):
    readings = stored(hold({title: lambda at: f"{first + rise * at / 900:.2f}"}))
    judgement = judge(readings, Medium.NITROGEN)
    assert (judgement.verdict, judgement.facts["corrected_drop_bar"]) == ("fail", D("0.185"))


@pytest.mark.parametrize(
    ("times", "taken"),
    [
        ({"Time": clock("%H:%M:%S"), "Date": clock("%d.%m.%Y")}, START),
        ({"Date": clock("%m/%d/%Y"), "Time": clock("%I:%M:%S %p")}, START),
        ({"Timestamp": clock("%Y-%m-%dT%H:%M:%S+02:00")}, START - timedelta(hours=2)),
        ({"Timestamp": lambda at: int(START.timestamp()) + at}, START),
        ({"seconds": seconds, "Logged": clock("%d %b %Y %H:%M:%S")}, START),
        ({"Time": clock("%H:%M:%S")}, None),
        ({"Time (min)": lambda at: f"{at / 60:.4f}"}, None),
        ({"Time (ms)": lambda at: at * 1000}, None),
    ],
)
def test_times_as_loggers_write_them(times, taken):
    readings = stored(table({**times, "Pressure [bar]": tight}, above="Logger 7,Firmware 1.00\n"))
    judgement = judge(readings)
    assert (judgement.verdict, judgement.facts["seconds"]) == ("pass", 900)
    assert readings.get("taken") == (taken and taken.timestamp())


def test_a_growing_file_runs_on_after_a_gap_and_its_new_rows_can_pass_alone():
    readings = stored(
        table({"seconds": seconds, "bar": tight, "Status": once("ERR")}) + hold({}).partition(b"\n")[2]
    )
    assert "time runs back" in " ".join(judge(readings).reasons)
    samples = [row for row in readings["samples"] if D(row[0]) > 900]
    assert (samples[0][0], max(D(event["seconds"]) for event in readings["events"])) == ("960", 900)
    assert judge({**readings, "samples": samples, "events": []}).passed


@pytest.mark.parametrize(
    ("more", "verdict"),
    [
        ({"Result": "FAIL"}, "fail"),
        ({"Pass/Fail": once("F", "P")}, "fail"),
        ({"Passed": once("0", "1")}, "fail"),
        ({"Comment": once("test failed")}, "fail"),
        ({"Status": once("OVERRANGE", "OK")}, "inconclusive"),
        ({"Status": once("E04", "OK")}, "inconclusive"),
        ({"Battery": once("LOW", "OK")}, "inconclusive"),
        ({"Alarm": once("1", "0")}, "inconclusive"),
        ({"Status": once("Err10", "Err0")}, "inconclusive"),
        ({"Comment": once("Error20")}, "inconclusive"),
        ({"Error code": once("17", "0")}, "inconclusive"),
        ({"Note": once("drip at the manifold")}, "inconclusive"),
    ],
)
def test_a_logs_own_fail_or_error_is_never_overruled(more, verdict):
    [title] = more
    found, reasons = outcome(hold(more))
    assert (found, repr(title) in reasons) == (verdict, True)
    with pytest.raises(BadInput, match="cannot be ignored"):
        outcome(hold(more), ignore=title)
    with pytest.raises(BadInput, match=r"cannot be judged|not a number"):
        outcome(hold(more), temperature=title, temperature_unit="degC")


@pytest.mark.parametrize(
    "around",
    [
        {"above": "Result: FAIL\n"},
        {"above": "Passed,No\n"},
        {"above": "Time,Failed\n"},
        {"below": "# Test failed"},
    ],
)
def test_a_fail_above_or_below_the_table_counts(around):
    assert outcome(hold({}, **around))[0] == "fail"


def test_a_logs_own_pass_counts_for_nothing():
    assert outcome(table({"seconds": seconds, "bar": leaking, "Result": "PASS"}))[0] == "fail"


@pytest.mark.parametrize(
    "more",
    [
        {"No.": lambda at: at // 5, "Battery (%)": lambda at: 99 - at // 100, "Serial": "G-17"},
        {"Status": "Err0"},
        {"Status": "OK", "Alarm": 0, "Result": "PASS", "Comment": once("no leaks")},
        {"psi": lambda at: f"{float(tight(at)) * 14.5038:.2f}", "Baro (hPa)": 1013, "Humidity (%RH)": 40},
        {"Unit": "bar", "Operator": "Technician", "Channel": 1, "Spare": ""},
    ],
)
def test_harmless_columns_pass_with_no_question(more):
    content = hold(more, above="Leak test\nErrors: 0\n", below="Result: PASS")
    assert (outcome(content), read_pressures(content, "log.csv").question) == (("pass", ""), None)


@pytest.mark.parametrize(
    "more", [{"Pump": once("on", "off")}, {"Status": once("7", "OK")}, {"Probe": lambda at: 20 + at / 100}]
)
def test_an_unknown_column_is_named_until_a_person_sets_it_aside(more):
    [title], content = more, hold(more)
    verdict, reasons = outcome(content)
    assert (verdict, f"ignore={title}" in reasons) == ("inconclusive", True)
    [(_, leave), (_, ignore), *_] = read_pressures(content, "log.csv").question.options
    assert (leave, stored(content, **answered({}, ignore))["table"]["chosen"]) == ({}, {"ignore": title})
    verdict, reasons = outcome(content, **ignore)
    assert (verdict, "ignored by choice" in reasons) == ("pass", True)


@pytest.mark.parametrize(
    ("title", "other"),
    [
        ("P2 (bar)", leaking),
        ("Pressure 2", leaking),
        ("Ch2", leaking),
        ("Ch2", lambda at: f"{float(leaking(at)) * 14.5:.1f}"),
        ("Sample", leaking),
        ("Room (bar)", leaking),
        ("Reference (bar)", leaking),
        ("Drop (mbar)", seconds),
    ],
)
def test_a_leaking_column_cannot_be_ignored_into_a_pass(title, other):
    assert outcome(hold({title: other}), pressure="bar")[0] == "inconclusive"
    verdict, reasons = outcome(hold({title: other}), pressure="bar", ignore=title)
    assert (verdict, f"{title!r} moves by 0.9" in reasons) == ("inconclusive", True)


def test_of_two_pressures_the_person_chooses_and_an_idle_one_can_be_ignored():
    content = hold({"P2 (bar)": "0.002"})
    with pytest.raises(ColumnsInDoubt) as asked:
        outcome(content)
    assert [one for _, one in asked.value.question.options] == [{"pressure": "bar"}, {"pressure": "P2 (bar)"}]
    assert outcome(content, pressure="bar")[0] == "inconclusive"
    assert outcome(content, pressure="bar", ignore="p2(bar)")[0] == "pass"


@pytest.mark.parametrize("caption", ["Operator,Technician\n", "Pressure test,Hall B\n"])
def test_a_caption_is_not_part_of_the_header(caption):
    assert outcome(hold({}, above=caption)) == ("pass", "")


def test_a_title_that_says_absolute_leaves_doubt_until_it_is_settled():
    content = hold({}, above="Mode: absolute\n")
    assert "pressure_unit=bara or barg" in outcome(content)[1]
    assert "It starts at 3.607 bar" in outcome(content, pressure_unit="bara")[1]
    assert outcome(content, pressure_unit="barg")[0] == "pass"


def test_a_temperature_cannot_be_ignored():
    with pytest.raises(BadInput, match="is a temperature, so it cannot be ignored"):
        outcome(hold({"degC": lambda at: 20 + at / 100}), ignore="degC")


def test_the_rooms_temperature_is_not_the_coolants():
    with pytest.raises(BadInput, match="no header names the temperature"):
        read_temperatures(table({"seconds": seconds, "Ambient (°C)": "22.1"}), "log.csv")


def test_a_reading_that_was_commented_out_leaves_doubt():
    verdict, reasons = outcome(hold({}).replace(b"\n400,4.612", b"\n#400,4.100"))
    assert (verdict, "Row 82 reads" in reasons) == ("inconclusive", True)


def test_a_fail_on_another_sheet_counts():
    saved = io.BytesIO()
    with xlsxwriter.Workbook(saved) as book:
        book.add_worksheet("Summary").write_row(0, 0, ["Result", "FAIL"])
        sheet = book.add_worksheet()
        for at, row in enumerate(hold({}).decode().split()):
            sheet.write_row(at, 0, row.split(","))
    assert outcome(saved.getvalue()) == ("fail", "Sheet 'Summary' reads 'Result FAIL'.")


@pytest.mark.parametrize(
    ("unit", "first", "last", "step", "verdict"),
    [
        ("bar", "5", "5", "1", "inconclusive"),
        ("bar", "5.000", "5.000", "1", "inconclusive"),
        ("bar", "4.6", "4.5", "0.1", "inconclusive"),
        ("bar", "4.6", "4.6", "0.1", "marginal"),
        ("bar", "4.60", "4.55", "0.05", "marginal"),
        ("bar", "4.62", "4.61", "0.01", "pass"),
        ("bar", "5", "4", "1", "fail"),
        ("psi", "67", "67", "0.069", "marginal"),
        ("psi", "67", "66", "0.069", "inconclusive"),
        ("bar", "4.826", "4.757", "0.069", "inconclusive"),
        ("kPa", "462", "461", "0.01", "pass"),
    ],
)
def test_a_log_must_be_fine_enough_to_show_the_limit(unit, first, last, step, verdict):
    content = table({"seconds": seconds, unit: lambda at: first if at < 500 else last})
    log = read_pressures(content, "log.csv")
    assert outcome(content)[0] == verdict
    assert round(log.resolution, 3) == round(resolution_of(log.samples), 3) == D(step)


def test_readings_stored_with_no_resolution_are_judged_without_one():
    readings = stored(table({"seconds": seconds, "bar": 5}))
    assert judge({"samples": readings["samples"]}).passed
