"""The daily report: its gist on the screen, and then its PDF."""

from functools import partial

from fieldkit.common.dates import parse_day
from fieldkit.tui.kit import Ask, MenuItem, Shell, joined, toned


async def daily_report(app: Shell) -> None:
    """Ask for the day, show the report's gist with the forecast, and offer to save it."""
    from fieldkit.actions.outputs import daily
    from fieldkit.rules.daily import text

    project = app.project
    asks = [
        Ask("day", "Day", str(daily.today(project)), check=lambda t: daily.check_day(project, parse_day(t)))
    ]
    day = parse_day((await app.form("Daily report", asks, verb="Show", confirms=False))["day"])
    report = await app.work("Reading racks", partial(daily.gather, project, day, None))
    lines = (joined(toned(f"{title}.", "strong"), words, by=" ") for title, words in text.summary(report))
    await app.confirm(text.long_day(day), joined(*lines, by="\n"), "Save the PDF")
    out = await app.pick_path("Save the daily report", (".pdf",), save_as=f"daily-{day}.pdf")
    warnings = await app.work("Drawing the report", lambda _: daily.write(project, report, out, force=True))
    await app.announce(f"Saved {out}.", warnings)


MENU = [
    MenuItem("Daily report", daily_report, "Paper", "Planned against done, what is blocked, and a forecast")
]
