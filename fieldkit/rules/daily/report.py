"""The contents of a daily report."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from functools import cached_property

from fieldkit.rules.daily.blocked import Blocked
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.engine.punch import PunchItem
from fieldkit.rules.engine.summary import RackSummary
from fieldkit.rules.forecast.finish import Forecast, NoForecast
from fieldkit.rules.model.verdict import Verdict


@dataclass(frozen=True)
class RackDates:
    """When a rack was planned, begun and done."""

    name: str
    crew: str
    planned_start: date | None
    planned_finish: date | None
    begun: date | None
    done: date | None

    @classmethod
    def of(cls, rack: RackSummary, zone: tzinfo, stage: str | None) -> "RackDates":
        start, finish = (
            date.fromisoformat(d) if d else None for d in (rack.planned_start, rack.planned_finish)
        )
        times = rack.begun, done_at(rack, stage)
        begun, done = (
            datetime.fromisoformat(time).astimezone(zone).date() if time else None for time in times
        )
        return cls(rack.name, rack.crew, start, finish, begun, done)


def done_at(rack: RackSummary, stage: str | None) -> str:
    """The time of the signature that makes a rack done, or empty. A procedure may not have that stage."""
    times = list(rack.done.values())
    if stage is None:
        return times[0] if times else ""
    return rack.done.get(stage) or (times[-1] if times and not rack.next else "")


@dataclass(frozen=True)
class RackDay:
    """One rack's day."""

    rack: RackDates
    people: list[str]
    passed: int  # steps completed that day
    waived: int
    corrected: int  # steps that failed that day, and have passed since
    failed: int  # or have not
    steps_done: int
    steps: int
    next: str  # a step's title

    @classmethod
    def of(cls, dates: RackDates, rack: RackSummary, progress: RackProgress, day: date) -> "RackDay | None":
        """None if the rack was neither worked on that day nor planned for it."""
        zone = progress.history.project_state.zone
        people: dict[str, None] = {}
        passed = waived = corrected = failed = 0
        for step in progress.steps.values():
            today = [one for one in step.attempts if one.record.when.astimezone(zone).date() == day]
            people |= dict.fromkeys(one.record.person for one in today if not one.record.endorser)
            if step.done and not step.step.is_signature and any(one.passed and not one.void for one in today):
                passed, waived = passed + (not step.waived), waived + step.waived
            if any(one.verdict is Verdict.FAIL and not one.void for one in today):
                corrected, failed = corrected + (step.done and not step.waived), failed + (not step.done)
        planned = day in (dates.planned_start, dates.planned_finish) and not dates.done
        if not (people or waived or planned or day in (dates.done, dates.begun)):
            return None
        counts = passed, waived, corrected, failed, rack.passed, rack.total
        return cls(dates, list(people), *counts, rack.next_title)


@dataclass(frozen=True)
class DailyReport:
    """The project as it stood at the end of a day, or stands now."""

    day: date
    as_of: datetime
    is_past: bool
    stage: str | None
    racks: Sequence[RackDates]
    today: Sequence[RackDay]
    blocked: Sequence[Blocked]
    punch: Sequence[tuple[str, PunchItem]]  # those not closed, each after its rack's name
    punch_raised: int  # that day
    punch_closed: int
    forecast: Forecast | NoForecast

    @cached_property
    def done(self) -> list[RackDates]:
        return [rack for rack in self.racks if rack.done]

    @property
    def done_today(self) -> int:
        return sum(rack.done == self.day for rack in self.racks)

    @property
    def under_way(self) -> int:
        return sum(bool(rack.begun and not rack.done) for rack in self.racks)

    @cached_property
    def planned_days(self) -> list[date]:
        return sorted(rack.planned_finish for rack in self.racks if rack.planned_finish)

    @property
    def planned(self) -> int | None:
        """How many racks were to be done by the end of the day. None if no rack has a planned finish."""
        return sum(day <= self.day for day in self.planned_days) if self.planned_days else None

    @property
    def ahead(self) -> int:
        """Done less planned, among the racks that have a planned finish."""
        return sum(bool(rack.planned_finish) for rack in self.done) - (self.planned or 0)

    @property
    def planned_finish(self) -> date | None:
        """None unless every rack that remains has a date."""
        dated = all(rack.planned_finish or rack.done for rack in self.racks)
        return self.planned_days[-1] if dated and self.planned_days else None

    @property
    def overdue(self) -> list[RackDates]:
        return [r for r in self.racks if r.planned_finish and r.planned_finish < self.day and not r.done]

    @property
    def racks_blocked(self) -> int:
        return len({name for one in self.blocked for name in one.racks})
