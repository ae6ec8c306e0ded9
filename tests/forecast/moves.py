"""Simulated moves to test the forecast against. They share nothing with it but the procedure.

Each crew is an agent that keeps its own racks and lives by the wall clock. It has what the forecast does not
model: learning, breaks, rework, a slow crew, days off, bad days, overtime, lorries at set hours, parts that
take days, and a supervisor who signs twice a day.
"""

from dataclasses import dataclass, field
from datetime import date
from functools import cache
from random import Random

from fieldkit.readers.procedures import built_in_path, read_procedure
from fieldkit.rules.forecast.work import Entry, RackWork, Task, midnight
from fieldkit.rules.model.procedure import Procedure

MINUTE, HOUR, DAY = 60, 3600, 86_400
MONDAY = midnight(date(2027, 3, 1))
LAST = "sign-moved"
# Minutes for a practised crew. Any other step takes 4.
MINUTES = {
    "baseline-inventory": 15, "baseline-fibre": 35, "label-cables": 30, "disconnect-mpo": 20, "drain": 25,
    "secure-load": 15, "position": 15, "level": 15, "new-seals": 12, "pressure-setup": 10, "refill": 20,
    "inspect-clean": 30, "otdr": 40, "connect-mpo": 25, "gpus": 8, "fabric": 8,
}  # fmt: skip
RUNS_ALONE = {"pressure-hold": 45, "coolant-stable": 12}
SORTS = {
    "pressure-hold": "gauge", "coolant-stable": "thermometer", "level": "level", "otdr": "otdr",
    "baseline-fibre": "otdr",
}  # fmt: skip
# The chance of a fail, and the steps that must then be done again.
FAILS = {
    "pressure-hold": (0.12, ("new-seals", "torque", "pressure-setup")),
    "otdr": (0.15, ("inspect-clean",)),
    "gpus": (0.06, ()),
}


@cache
def procedure():
    return Procedure.from_data(read_procedure(built_in_path("move")))


@cache
def steps():
    before = procedure().before
    return {step: frozenset(before[step]) for step in procedure().steps if step in (*before[LAST], LAST)}


@dataclass(frozen=True)
class Site:
    """What differs from one move to the next."""

    racks: int
    crews: int
    kit: dict  # how many of each instrument
    start: float = 7  # o'clock
    hours: float = 10
    days: int = 5  # a week
    learning: float = 0.85  # each doubling of a crew's racks multiplies its times by this
    slowest: float = 1.5  # the slow crew's times, against the others'
    hold: float = 1  # times the usual length
    upset: bool = False  # a crew leaves for good when two thirds of the racks are done

    @classmethod
    def drawn(cls, random, **fixed):
        crews = random.randint(2, 6)
        kit = {sort: random.randint(1, max(crews - 1, 1)) for sort in sorted(set(SORTS.values()))}
        drawn = {
            "racks": random.randint(20, 60),
            "start": random.choice((6, 7, 8, 20)),
            "hours": random.choice((8, 10, 12)),
            "days": random.choice((5, 5, 6, 7)),
            "learning": random.uniform(0.85, 1),
            "slowest": random.uniform(1.2, 1.8),
            "hold": random.choice((1, 1, 3)),
        }
        return cls(**{"crews": crews, "kit": kit} | drawn | fixed)


@dataclass
class Rack:
    passed: dict = field(default_factory=dict)  # by step: when
    busy: dict = field(default_factory=dict)  # by step: not before this time
    log: list = field(default_factory=list)  # each an entry, whether it passed, and the steps that it reopens


class Move:
    """One move, played to its end."""

    def __init__(self, site, seed):
        self.site, self._random = site, Random(seed)
        self.racks = [Rack() for _ in range(site.racks)]
        self._unbegun = self.racks[::-1]
        self._kit = {(sort, f"{sort}-{n}"): 0 for sort, count in site.kit.items() for n in range(count)}
        self._own = [[] for _ in range(site.crews)]
        self._practice = [1] * site.crews
        day = 0
        while not all(LAST in rack.passed for rack in self.racks):
            if day % 7 < site.days:
                self._work(MONDAY + day * DAY + site.start * HOUR)
            day += 1
        self.ends = sorted(rack.passed[LAST] for rack in self.racks)

    def _work(self, start):
        site, random = self.site, self._random
        end = start + site.hours * HOUR + (random.uniform(0, 2 * HOUR) if random.random() < 0.2 else 0)
        mood = random.lognormvariate(0, 0.1) * (1.6 if random.random() < 0.07 else 1)
        if site.upset and len(self._own) == site.crews and self._signed() > site.racks * 2 / 3:
            self._own[0] += self._own.pop()
        crews = [crew for crew in range(len(self._own)) if random.random() > 0.04]
        free = {crew: start + random.uniform(0, 30 * MINUTE) for crew in crews}
        breaks = {crew: [(2.5, 15), (4.5, 45), (7, 15)] for crew in crews}
        while free:
            crew = min(free, key=free.get)
            now = free[crew]
            if now > end:
                del free[crew]
            elif breaks[crew] and now > start + breaks[crew][0][0] * HOUR:
                free[crew] += breaks[crew].pop(0)[1] * MINUTE
            else:
                free[crew] = self._act(crew, now, start, mood) or now + 10 * MINUTE

    def _signed(self):
        return sum(LAST in rack.passed for rack in self.racks)

    def _act(self, crew, now, start, mood):
        own = self._own[crew]
        for rack in own:
            for step, before in steps().items():
                due = step not in rack.passed and rack.busy.get(step, 0) <= now
                if due and all(rack.passed.get(other, now + 1) <= now for other in before):
                    kit = [
                        one for one, free in self._kit.items() if one[0] == SORTS.get(step) and free <= now
                    ]
                    if kit or step not in SORTS:
                        return self._do(crew, rack, step, now, start, mood, kit[0] if kit else None)
        if len(own) < 3 and self._unbegun:
            own.append(self._unbegun.pop())
            return now + 5 * MINUTE
        return None

    def _do(self, crew, rack, step, now, start, mood, instrument):
        site, random = self.site, self._random
        pace = mood * (site.slowest if crew == 1 else 1) * 1.3 * _learnt(self._practice[crew], site.learning)
        free = end = now + MINUTES.get(step, 4) * MINUTE * pace * random.lognormvariate(0, 0.35)
        if step in RUNS_ALONE:
            end += RUNS_ALONE[step] * MINUTE * (site.hold if step == "pressure-hold" else 1)
        if instrument:
            self._kit[instrument] = end
        chance, again = FAILS.get(step, (0, ()))
        passed = random.random() >= chance
        entry = Entry(step, end, f"Crew {crew + 1}", free if step in RUNS_ALONE else None, instrument, passed)
        rack.log.append((entry, passed, () if passed else again))
        if not passed:
            parts = random.uniform(1, 3) * DAY if step == "gpus" else 0
            for other in (step, *again):
                rack.passed.pop(other, None)
                rack.busy[other] = end + parts
            return free
        rack.passed[step] = end
        if step == "dispatch":
            rack.busy["receive"] = self._next(end, start, (2, 5, 7.5)) + random.uniform(0.7, 1.5) * HOUR
        elif step == "fabric":
            rack.busy["stress"] = end + HOUR
        elif step == "stress":
            rack.passed[LAST] = self._next(end, start, (site.hours / 2, site.hours))
            rack.log.append((Entry(LAST, rack.passed[LAST], ""), True, ()))
            self._own[crew].remove(rack)
            self._practice[crew] += 1
        return free

    def _next(self, time, start, hours):
        """The first of these hours into a shift that comes after `time`."""
        today = round((start - MONDAY - self.site.start * HOUR) / DAY)
        days = (n for n in range(9) if (today + n) % 7 < self.site.days)
        return next(at for n in days for hour in hours if (at := start + n * DAY + hour * HOUR) >= time)

    def evening(self, share):
        """Three hours after the end of the shift in which this share of the racks was done."""
        shift = MONDAY + self.site.start * HOUR
        day = (self.ends[max(round(share * len(self.ends)), 1) - 1] - shift) // DAY
        return shift + day * DAY + (self.site.hours + 3) * HOUR

    def seen_at(self, now):
        """Each rack as its records show it at a time."""
        works = []
        for rack in self.racks:
            log, passed = (
                sorted((one for one in rack.log if one[0].time <= now), key=lambda x: x[0].time),
                set(),
            )
            for entry, good, again in log:
                passed = passed - set(again) | ({entry.step} if good else set())
            tasks = [
                Task(
                    step,
                    step,
                    before,
                    1,
                    int(step not in passed),
                    step in ("receive", "stress", LAST),
                    step == LAST,
                )
                for step, before in steps().items()
            ]
            works.append(RackWork(tasks, [entry for entry, _, _ in log]))
        return works


def _learnt(racks, rate):
    return rate ** (racks.bit_length() - 1)
