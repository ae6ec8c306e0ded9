"""A daily report's sentences, which the paper, the app and the command share."""

from collections.abc import Iterator
from datetime import date

from fieldkit.common.text import counted, plural, some
from fieldkit.rules.daily.report import DailyReport
from fieldkit.rules.engine.calibration import called
from fieldkit.rules.forecast.finish import Forecast, Gain
from fieldkit.rules.forecast.simulation import CREW

# Not from strftime, which follows the laptop's language.
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


def day_and_month(day: date) -> str:
    return f"{day.day} {_MONTHS[day.month - 1][:3]}"


def short_day(day: date, beside: date) -> str:
    """Such as "Fri 5 Mar", with the year if it is far from the report's day."""
    year = f" {day.year}" if abs((day - beside).days) > 180 else ""
    return f"{WEEKDAYS[day.weekday()][:3]} {day_and_month(day)}{year}"


def long_day(day: date) -> str:
    return f"{WEEKDAYS[day.weekday()]} {day.day} {_MONTHS[day.month - 1]} {day.year}"


def against_plan(report: DailyReport) -> str:
    ahead = report.ahead
    return f"{counted(abs(ahead), 'rack')} {'ahead' if ahead > 0 else 'behind'}" if ahead else "On plan"


def progress(report: DailyReport) -> Iterator[str]:
    done, total = len(report.done), counted(len(report.racks), "rack")
    yield f"{done:,} of {total} done, {report.done_today:,} today. {report.under_way:,} under way."
    if report.planned is None:
        yield "No rack has a planned finish."
        return
    yield f"The plan has {report.planned:,} done by the end of today: {against_plan(report).lower()}."
    if undated := len(report.racks) - len(report.planned_days):
        yield f"That leaves out {counted(undated, 'rack')} with no planned finish."
    if report.overdue:
        yield f"Overdue: {some((rack.name for rack in report.overdue), 8)}."


def noun(resource: str) -> str:
    return resource if resource == CREW else called(resource)


def saving(gain: Gain, forecast: Forecast) -> str:
    if gain.hours >= forecast.day_hours * 1.05:
        return f"{gain.hours / forecast.day_hours:.1f} working days"
    return counted(round(gain.hours), "working hour") if gain.hours >= 1 else "next to nothing"


def finish(report: DailyReport) -> str:
    forecast, day = report.forecast, report.day
    if not isinstance(forecast, Forecast):
        last = max((rack.done for rack in report.racks if rack.done), default=None)
        if last and len(report.done) == len(report.racks):
            return f"Every rack is done. The last was done on {long_day(last)}."
        return forecast.why
    text = f"The last rack is likely to be done on {short_day(forecast.likely, day)}"
    if forecast.late > forecast.likely:
        text += f", or by {short_day(forecast.late, day)} if things go slowly"
    if planned := report.planned_finish:
        over = (forecast.likely - planned).days
        gap = f"{counted(abs(over), 'day')} {'after' if over > 0 else 'before'}" if over else "the day of"
        return f"{text}. The likely date is {gap} the planned finish, {short_day(planned, day)}."
    return f"{text}."


def bottleneck(forecast: Forecast) -> str:
    if forecast.bottleneck is None:
        cause = "the planned start dates" if forecast.held_by_plan else "each rack's own steps and waits"
        return f"The bottleneck is {cause}. One more crew or instrument would gain little."
    gain = forecast.gains[0]
    name = noun(gain.resource)
    return (
        f"The bottleneck is the {plural(name, gain.count)}: {gain.count} at work, busy {gain.busy:.0%} "
        f"of the time. One more {name} would gain about {saving(gain, forecast)}."
    )


def basis(forecast: Forecast) -> str:
    days = forecast.weekdays
    in_a_row = len(days) > 2 and days[-1] - days[0] == len(days) - 1
    week = (
        f"{WEEKDAYS[days[0]]} to {WEEKDAYS[days[-1]]}" if in_a_row else ", ".join(WEEKDAYS[d] for d in days)
    )
    racks = counted(forecast.racks, "recent rack")
    untimed = " It allows no time for signing, since no rack is signed yet." if forecast.untimed else ""
    return (
        f"From {forecast.runs} simulations with the step times of {racks} over "
        f"{counted(forecast.days, 'working day')}. They assume that work goes on as it has: {week}, "
        f"{forecast.day_hours:g} hours a day. One in ten ends after the late date. Holidays and changes of "
        f"crew are not allowed for.{untimed}"
    )


def summary(report: DailyReport) -> list[tuple[str, str]]:
    """The report in a few lines, each after its title."""
    owners = some(dict.fromkeys(one.on for one in report.blocked), 4)
    lines = [
        ("Progress", " ".join(progress(report))),
        ("Blocked", f"{counted(report.racks_blocked, 'rack')}, on {owners}." if owners else "Nothing."),
        ("Punch list", f"{counted(len(report.punch), 'item')} not closed." if report.punch else "Clear."),
        ("Forecast", finish(report)),
    ]
    return lines + ([("Pace", bottleneck(report.forecast))] if isinstance(report.forecast, Forecast) else [])
