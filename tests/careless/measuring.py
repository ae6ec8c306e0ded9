"""Honest measurements of a rack's true state, as rows that a careless hand can then edit."""

from dataclasses import dataclass, replace
from datetime import datetime

from tests.compat import evidence

# The bar lost after so many seconds, and how long the log runs.
LEAKS = {
    "fast": (lambda at: at / 3000, 900),
    "late": (lambda at: max(0, at - 950) / 800, 1200),  # a seal that lets go after the first 15 minutes
    "slight": (lambda at: at * 0.11 / 900, 900),  # gas that warms by 0.9 K hides enough of it
}
_ANSWERS = {
    "hold": {"serial": "G-17"},
    "coolant": {"serial": "T-3", "flow_lpm": "100"},
    "table": {"serial": evidence.OTDR},
    "traces": {"launch_m": "100", "receive_m": "100"},
    "log": {},
}


@dataclass(frozen=True)
class Measurement:
    form: str  # hold, coolant, table, traces or log
    step: str
    where: str  # the rack or trunk that was measured
    rows: list  # for a node's log, its lines
    when: datetime
    bad: bool = False  # it shows a fault
    resaved: bool = False
    record: str = ""  # the first that holds it

    @property
    def answers(self):
        return _ANSWERS[self.form]

    def files(self):
        stem = "copy" if self.resaved else f"{self.when:%m%d-%H%M}"
        if self.form == "traces":
            return {f"{stem}/{name}": one for name, one in evidence.traces(self.rows, self.when).items()}
        end = "\r\n" if self.resaved else "\n"
        if self.form == "log":
            return {f"{stem}.log": end.join(self.rows) + end}
        return {f"{stem}.csv": evidence.table(self.rows, ";" if self.resaved else ",", end)}

    def with_rows(self, rows):
        return replace(self, rows=rows)


def hold(site, rack, *, gas=False, blind=False):
    """A `blind` gauge shows no leak."""
    leak = None if blind else site.truth.fault("leak", rack)
    lost, seconds = LEAKS[leak.detail] if leak else (lambda at: at / 90_000, 900)
    rows = evidence.hold_rows(site.chance, lost, seconds=seconds, warming=0.9 if gas else 0)
    return Measurement("hold", "pressure-hold", rack, rows, site.calendar.spend(minutes=21), bool(leak))


def coolant(site, rack):
    bad = bool(site.truth.fault("coolant", rack))
    rows = evidence.coolant_rows(site.chance, steady=not bad)
    return Measurement("coolant", "coolant-stable", rack, rows, site.calendar.spend(minutes=13), bad)


def fibres(site, trunk, step="otdr", form=None):
    dirt = site.truth.fault("dirt", trunk)
    rows = evidence.fibre_rows(site.chance, trunk, dirt and dirt.detail)
    form = form or site.chance.choice(("table", "table", "table", "traces"))
    return Measurement(form, step, trunk, rows, site.calendar.spend(minutes=5), bool(dirt))


def node(site, rack, step):
    server, when = site.world.nodes[rack], site.calendar.spend(minutes=31 if step == "stress" else 2)
    dead, faulty = (bool(site.truth.fault(sort, rack)) for sort in ("link", "gpu"))
    if step == "stress":
        text = server.burn(when, site.chance, faulty=faulty)
    else:
        text = server.snapshot(when, site.chance, dead_link=dead)
    if step == "baseline-inventory":
        text += server.all_reduce(when, site.chance)
    return Measurement(
        "log", step, rack, text.splitlines(), when, {"nvlink": dead, "stress": faulty}.get(step, False)
    )
