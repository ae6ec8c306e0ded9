"""A log with clock times is read as it was saved."""

import io
from datetime import datetime, timedelta

import pytest
import xlsxwriter

from fieldkit.readers.gauge_logs import read_pressures, read_temperatures

SECONDS = list(range(0, 60, 10))
TIMES = [datetime.fromisoformat("2026-11-03 23:59:30") + timedelta(seconds=at) for at in SECONDS]


def saved(header, row, footer="", step=1):
    return "\n".join([header, *[row(at, time) for at, time in enumerate(TIMES)][::step], footer]).encode()


def assert_clean(log):
    assert ([one.seconds for one in log.samples], log.events, log.table.get("doubts")) == (SECONDS, [], None)


@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
def test_spellings_across_midnight(step):
    for spelling in (
        *(
            "%H:%M:%S",
            "%I:%M:%S %p",
            "%H.%M.%S",
            "%H:%M:%S:250",
            "%d.%m.%Y %H:%M:%S,5",
            "%d.%m.%Y - %H:%M:%S",
        ),
        *("%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p", "%y/%m/%d %H:%M:%S", "%m.%d.%Y %H:%M:%S"),
        *("%Y-%m-%dT%H:%M:%S.%f+01:00", "%Y-%m-%d %H:%M:%S CET", "%Y-%m-%d %H:%M:%S UTC+1", "%Y%m%dT%H%M%S"),
        *("%A %d %B %Y %I:%M:%S %p", "%a %b %d %H:%M:%S %Y", "%H:%M:%S %d/%m/%Y", "%Y-%m-%d_%H-%M-%S"),
    ):
        content = saved("Time;bar", lambda _, time, form=spelling: f"{time:{form}};4,612", step=step)
        assert_clean(read_pressures(content, spelling))


@pytest.mark.parametrize(
    ("header", "row", "footer"),
    [
        ("Date,Time,bar", lambda at, time: f"{'' if at else '2026-11-03'},{time:%H:%M:%S},4.6", ""),
        ("Date,Time,bar", lambda at, time: f"{time:%Y%m%d,%H:%M:%S},4.6", "6 readings"),
        ("Date,Time,AM/PM,bar", lambda at, time: f"{time:%m/%d/%y,%I:%M:%S,%p},4.6", ""),
        ("Setting:,x\n" * 40 + "Units,bar\nTime,Reading", lambda at, time: f"{time},4.6", ""),
        ("Date Time,bar", lambda at, time: f"{46329 + (86370 + at * 10) / 86400:.8f},4.6", ""),
    ],
)
def test_layouts(header, row, footer):
    log = read_pressures(saved(header, row, footer), "log.csv")
    assert_clean(log)
    assert log.taken == 1793750370


@pytest.mark.parametrize(("day", "form"), [(46329, "yyyy-mm-dd hh:mm:ss"), (0, "hh:mm:ss"), (0, "[h]:mm:ss")])
def test_a_workbooks_own_date_and_time_cells(day, form):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet, style = book.add_worksheet(), book.add_format({"num_format": form})
        sheet.write_row(2, 0, ["Time", "Pressure (bar)"])
        for row, at in enumerate(SECONDS, 3):
            sheet.write(row, 0, day + (86370 + at) / 86400, style)
            sheet.write(row, 1, 4.612)
    assert_clean(read_pressures(content.getvalue(), "log.xlsx"))


def test_a_loggers_own_events_row_numbers_and_alarm_limits_are_no_doubt():
    titles = ["#", "Date Time, GMT-07:00", "Temp, °F (LGR S/N: 1, SEN S/N: 1)", "End Of File (LGR S/N: 1)"]
    header = '"Plot Title: supply"\n' + ",".join(f'"{title}"' for title in titles)
    rows = saved(header, lambda at, time: f"{at + 1},{time},68.9,", "7,2026-11-04 00:00:24,,Logged")
    assert_clean(read_temperatures(rows, "log.csv"))
    header = "Supply,Time,Celsius(°C),High Alarm,Serial Number"
    assert_clean(read_temperatures(saved(header, lambda at, time: f"{at + 1},{time},21.5,45.0"), "log.txt"))
    raised = saved(header, lambda at, time: f"{at + 1},{time},21.5,1")
    assert read_temperatures(raised, "log.txt").events


def test_a_column_in_utc_carries_a_log_over_a_clock_change():
    def row(at, time):
        return f"{time + timedelta(hours=2 if at < 3 else 1):%d.%m.%Y %H:%M:%S},{time.isoformat()}Z,4.6"

    log = read_pressures(saved("Datetime [local time],Datetime [UTC],P1 [bar]", row), "log.csv")
    assert_clean(log)
    assert log.clock[0] == "04.11.2026 01:59:30"


@pytest.mark.parametrize(("leak", "status"), [(0, 3), (0.2, 1)])
def test_a_clock_that_lost_its_seconds_passes_nothing_and_fails_only_a_leak(cli, tmp_path, leak, status):
    rows = ["Time,Pressure (bar)"]
    for at in range(0, 1300, 5):
        bar = 4.621 - at % 2 / 1000 - leak * at / 1200 if at < 1200 else max(0, 4.4 - (at - 1200) / 10)
        rows.append(f"12/30/2026 14:{at // 60:02},{bar:.3f}")
    (log := tmp_path / "log.csv").write_text("\n".join(rows) + "\n", encoding="utf-8")
    result = cli("check", "hold", log, "operating_bar=3", "ceiling_bar=6")
    assert (result.status, "shows no seconds" in result.out) == (status, True), result.out
