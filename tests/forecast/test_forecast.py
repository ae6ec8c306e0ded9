"""The forecast, on simulated moves and on small cases worked out by hand."""

from dataclasses import replace
from datetime import date, timedelta
from random import Random

import pytest

from fieldkit.rules.forecast.finish import Forecast, NoForecast, forecast
from fieldkit.rules.forecast.work import DAY, HOUR, Entry, RackWork, Task, day_of, midnight
from tests.forecast.__main__ import forecast_at
from tests.forecast.moves import Move, Site

MONDAY = date(2027, 3, 1)


def steady(days, left, *, start=8, crews=1):
    """Each crew does one rack a day: nine steps, an hour apart."""
    steps = [f"s{n}" for n in range(9)]

    def tasks(left):
        return [Task(step, step, frozenset(steps[:n]), 1, left) for n, step in enumerate(steps)]

    def worked(day, crew):
        first = midnight(MONDAY) + day * DAY + start * HOUR
        entries = [Entry(step, first + n * HOUR, f"Crew {crew}") for n, step in enumerate(steps)]
        return RackWork(tasks(0), entries)

    racks = [worked(day, crew) for day in days for crew in range(crews)] + [RackWork(tasks(1))] * left
    return racks, midnight(MONDAY) + days[-1] * DAY + (start + 10) * HOUR


@pytest.mark.parametrize("start", [8, 20], ids=["days", "nights"])
def test_it_keeps_to_the_hours_and_days_that_were_worked(start):
    ahead = forecast(*steady([0, 1, 2, 3, 7, 8, 9, 10, 14], 5, start=start), runs=20)
    assert (ahead.weekdays, ahead.day_hours, ahead.day_start) == ((0, 1, 2, 3), 8, start * HOUR)
    # Five more working days, of four a week, end on a Tuesday. Its night shift ends on Wednesday.
    assert ahead.early == MONDAY + timedelta(22 + (start == 20))
    assert ahead.early <= ahead.likely <= ahead.late <= ahead.early + timedelta(7)


def test_a_pause_between_waves_does_not_shorten_the_working_week():
    assert forecast(*steady([0, 28, 29], 5), runs=20).weekdays == (0, 1, 2, 3, 4)


def test_more_crews_finish_sooner_and_the_same_records_give_the_same_forecast():
    one, three = (forecast(*steady(range(5), 30, crews=crews), runs=20) for crews in (1, 3))
    assert [(ahead.bottleneck, ahead.gains[0].count) for ahead in (one, three)] == [("crew", 1), ("crew", 3)]
    assert (one.early - MONDAY).days in range(46, 54) and (three.early - MONDAY).days in range(18, 23)
    assert one == forecast(*steady(range(5), 30), runs=20)


def test_racks_wait_for_their_planned_start():
    racks, now = steady(range(5), 1)
    racks[-1] = replace(racks[-1], not_before=midnight(date(2027, 4, 6)))
    ahead = forecast(racks, now, runs=20)
    assert (ahead.early, ahead.held_by_plan, ahead.bottleneck) == (date(2027, 4, 6), True, None)


def test_with_too_little_history_it_says_so():
    for racks, now in (steady([0, 1], 5), steady([0], 5, crews=4)):
        assert "too little history" in forecast(racks, now).why
    racks, now = steady(range(5), 0)
    ahead = forecast([*racks, RackWork([Task("new", "Grease it", frozenset(), 1, 1)])], now)
    assert isinstance(ahead, NoForecast) and "Grease it" in ahead.why


@pytest.mark.slow
def test_it_names_the_gauge_where_one_more_would_really_help():
    kit = {"gauge": 1, "level": 3, "otdr": 4, "thermometer": 3}
    site = Site(50, 5, kit, days=7, hold=5, learning=1)
    _, ahead = forecast_at(Move(site, 1), 0.4, 40)
    assert ahead.bottleneck == "gauge" and ahead.gains[0].hours > 3 * ahead.gains[1].hours
    ends = [Move(replace(site, kit=kit | {"gauge": count}), 1).ends[-1] for count in (1, 2)]
    assert ends[0] - ends[1] > 4 * DAY


@pytest.mark.slow
def test_the_late_date_mostly_holds_and_the_likely_one_is_near():
    cases = []
    for seed in range(12):
        move = Move(Site.drawn(Random(seed)), seed)
        _, ahead = forecast_at(move, 0.4, 30)
        assert isinstance(ahead, Forecast)
        cases.append((ahead, day_of(move.ends[-1])))
    assert sum(actual <= ahead.late for ahead, actual in cases) >= 10
    assert sum(abs((ahead.likely - actual).days) <= 3 for ahead, actual in cases) >= 8
