from dataclasses import asdict
from pathlib import Path

from fieldkit.actions.outputs import daily
from fieldkit.actions.project import saving
from fieldkit.cli import access, console
from fieldkit.cli.flags import Force
from fieldkit.common.dates import parse_day
from fieldkit.common.errors import BadInput
from fieldkit.rules.daily import text
from fieldkit.rules.daily.report import DailyReport, RackDay
from fieldkit.rules.forecast.finish import Forecast


def command(*, out: Path, date: str | None = None, stage: str | None = None, force: Force = False) -> None:
    """Write the daily report: planned against done, today's racks, blocks, the punch list and a forecast.

    Parameters
    ----------
    out
        The PDF to write.
    date
        An earlier day, such as 2027-03-14, reported as it ended. By default, today on site.
    stage
        The sign-off that makes a rack done, such as accepted. By default, its first.
    """
    day = None if date is None else parse_day(date)
    if out.suffix.lower() not in (".pdf", ""):
        raise BadInput(f"The daily report is a PDF, so it cannot be called {out.name}. End the name in .pdf.")
    saving.check(out, force=force)
    with access.opened() as project:
        with console.counting("Reading racks") as counting:
            report = daily.gather(project, day, stage, counting)
        warnings = daily.write(project, report, out, force=force)
    for warning in warnings:
        console.tell(warning)
    console.emit(
        {"file": out, **_json(report), "warnings": warnings},
        *console.table(text.summary(report)),
        f"Wrote {out}.",
    )


def _json(report: DailyReport) -> dict[str, object]:
    forecast = report.forecast
    return {
        "date": report.day,
        "racks": len(report.racks),
        "planned": report.planned,
        "done": len(report.done),
        "under_way": report.under_way,
        "planned_finish": report.planned_finish,
        "overdue": [rack.name for rack in report.overdue],
        "today": [_day_json(one) for one in report.today],
        "blocked": [asdict(one) for one in report.blocked],
        "punch": [
            {"id": i.id, "rack": rack, "grade": i.grade, "state": i.state, "text": i.text, "owner": i.owner}
            for rack, i in report.punch
        ],
        "forecast": _forecast_json(forecast) if isinstance(forecast, Forecast) else None,
        "no_forecast": None if isinstance(forecast, Forecast) else text.finish(report),
    }


def _day_json(one: RackDay) -> dict[str, object]:
    return {**asdict(one.rack), **{name: value for name, value in asdict(one).items() if name != "rack"}}


def _forecast_json(forecast: Forecast) -> dict[str, object]:
    return {name: value for name, value in asdict(forecast).items() if name not in ("curves", "untimed")}
