"""The daily report: gathers it from as few racks' records as it can, and saves it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from pathlib import Path

from fieldkit.actions.outputs.letterhead import letterhead
from fieldkit.actions.project import saving
from fieldkit.actions.project.project import Project
from fieldkit.actions.work import request_queue
from fieldkit.actions.work.request_queue import RequestState
from fieldkit.common.errors import BadInput
from fieldkit.common.reporter import Reporter, silent
from fieldkit.rules.daily.blocked import SUPERVISOR, WAITING, Blocked, blocked, grouped
from fieldkit.rules.daily.report import DailyReport, RackDates, RackDay, done_at
from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.punch import PunchItem
from fieldkit.rules.engine.summary import RackSummary
from fieldkit.rules.forecast.finish import RACKS_READ, NoForecast, forecast
from fieldkit.rules.forecast.work import RackWork, seconds, work_of
from fieldkit.rules.records.ids import natural
from fieldkit.rules.records.kinds import RecordKind


def today(project: Project) -> date:
    return project.clock.now().astimezone(project.state.zone).date()


def stages(project: Project) -> list[str]:
    """The signatures that can count as done."""
    procedures = project.state.procedures.values()
    return list(dict.fromkeys(s.role for one in procedures for s in one.steps.values() if s.is_signature))


def check_day(project: Project, day: date) -> None:
    if day > today(project):
        raise BadInput(
            f"{day} has not come yet: it is {today(project)} on site. Give that day or an earlier one."
        )


def gather(
    project: Project, day: date | None = None, stage: str | None = None, report: Reporter = silent
) -> DailyReport:
    """An earlier day is reported as it ended, against today's planned dates."""
    zone, day = project.state.zone, day or today(project)
    check_day(project, day)
    if stage is not None and stage not in stages(project):
        raise BadInput(f"There is no stage called {stage!r}. Use one of: {', '.join(stages(project))}.")
    if not (racks := project.racks()):
        raise BadInput("The project has no racks to report on. Import a plan first.")
    morning, evening = (datetime.combine(day + timedelta(n), time(), zone) for n in (0, 1))
    now = min(project.clock.now(), evening - timedelta(milliseconds=1))
    past: dict[str, RackProgress] = {}
    if is_past := day < today(project):
        racks = list(_as_they_stood(project, racks, evening, past, report))
    begun = sorted(_time(rack.begun) for rack in racks if rack.begun and done_at(rack, stage))
    since = begun[-RACKS_READ] if len(begun) > RACKS_READ else None
    awaited = {record.rack for record in project.store.records.waiting()}

    dates = {rack.id: RackDates.of(rack, zone, stage) for rack in racks}
    works: list[RackWork] = []
    days: list[RackDay] = []
    held: list[Blocked] = []
    items: list[tuple[str, PunchItem]] = []
    for at, rack in enumerate(sorted(racks, key=_planned_order)):
        report(at, len(racks))
        own = dates[rack.id]
        recent = not since or any(_time(one) >= since for one in rack.worked.values())
        open_matters = (
            rack.troubles or rack.punch or rack.id in awaited or _waits_for_signature(project, rack)
        )
        if own.done and not (recent or open_matters or _time(rack.time) >= morning):
            continue
        with project.reading():
            progress = past.get(rack.id) or project.progress(rack.id)
            works.append(work_of(progress, zone, stage, own.planned_start))
            days += filter(None, [RackDay.of(own, rack, progress, day)])
            crew = rack.crew or (rack.last_work[0] if rack.last_work else "The crew")
            first_day = own.planned_start or own.planned_finish
            held += blocked(progress, crew, due=first_day is None or first_day <= day + timedelta(1))
            items += ((rack.name, item) for item in progress.history.punch.items)

    earlier = [
        seconds(_time(one), zone) for rack in racks for one in (rack.begun, *rack.worked.values()) if one
    ]
    ahead = forecast(works, seconds(now, zone), since=seconds(since, zone) if since else 0, earlier=earlier)
    if lost := [rack.name for rack in racks if not rack.total]:
        ahead = NoForecast(f"There is no forecast, since {lost[0]} has no procedure yet.")
    return DailyReport(
        day,
        now,
        is_past,
        stage,
        list(dates.values()),
        sorted(days, key=lambda one: natural(one.rack.name)),
        grouped((*sorted(held, key=lambda one: natural(one.racks[0])), *_requests(project, racks, now))),
        sorted((pair for pair in items if not pair[1].closing), key=_most_pressing),
        sum(morning <= item.raised.when < evening for _, item in items),
        sum(bool(item.closing and morning <= item.closing.when < evening) for _, item in items),
        ahead,
    )


def write(project: Project, daily: DailyReport, out: Path, *, force: bool = False) -> list[str]:
    """Save the report as a PDF, and return any warnings."""
    from fieldkit.writers.daily.document import to_pdf

    head, warnings = letterhead(project)
    pdf, undrawn = to_pdf(daily, project.state, head)
    saving.save(out, pdf, force=force)
    return warnings + undrawn


def _time(text: str) -> datetime:
    return datetime.fromisoformat(text)


def _planned_order(rack: RackSummary) -> tuple[object, ...]:
    planned = rack.planned_start or rack.planned_finish
    return not rack.begun, rack.begun, not planned, planned, not rack.wave, natural(rack.wave)


def _most_pressing(pair: tuple[str, PunchItem]) -> tuple[object, ...]:
    name, item = pair
    return item.grade, bool(item.fixes), not item.due, item.due, natural(name)


def _waits_for_signature(project: Project, rack: RackSummary) -> bool:
    steps = (procedure.steps.get(rack.next) for procedure in project.state.procedures.values())
    return any(step and step.is_signature for step in steps)


def _as_they_stood(
    project: Project,
    racks: Sequence[RackSummary],
    evening: datetime,
    past: dict[str, RackProgress],
    report: Reporter,
) -> Iterator[RackSummary]:
    """Summarise racks without their later records. `past` takes the progress of each that had any."""
    for at, rack in enumerate(racks):
        report(at, len(racks))
        if _time(rack.time) < evening:
            yield rack
            continue
        with project.reading():
            state, later, kept = project.state, set[str](), []
            for record in project.store.records.of(rack.id):
                # A plan made later still counts, unless it follows later work.
                if (record.when >= evening and record.kind != RecordKind.PLAN) or later & set(record.parents):
                    later.add(record.id)
                else:
                    kept.append(record)
            unproved = project.store.links.unproved(rack.id)
        past[rack.id] = RackProgress(History(rack.id, state, kept, unproved=unproved))
        planned = {name: getattr(rack, name) for name in ("crew", "planned_start", "planned_finish")}
        then = RackSummary.of(past[rack.id])
        yield replace(then, time=then.time or rack.time, **planned)


def _requests(project: Project, racks: Sequence[RackSummary], now: datetime) -> Iterator[Blocked]:
    names = {rack.id: rack.name for rack in racks}
    for queued in request_queue.queue(project):
        request = queued.request
        named = tuple(names[rack] for rack in request.racks if rack in names)
        if named and request.time <= now and queued.state is RequestState.WAITING:
            if not request.signs_off:  # that is listed already
                yield Blocked(
                    named, WAITING, f"{request.person} has asked for an approval.", SUPERVISOR, request.time
                )
        elif named and request.time <= now:
            yield Blocked(
                named, WAITING, "An approval has been given, and is not recorded yet.", request.person
            )
