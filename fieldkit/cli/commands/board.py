from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime

from fieldkit.actions.outputs import board
from fieldkit.actions.outputs.board import Board, phase_of
from fieldkit.cli import access, console, request_output
from fieldkit.common.text import age


def command() -> int:
    """Show every rack by wave and phase, what holds it back, and what needs someone now."""
    with access.opened() as project:
        seen, now = board.board(project), project.clock.now()
        title = project.title
        requests = [request_output.to_data(project, queued) for queued in seen.requests]
        queue = request_output.table(project, seen.requests)
    console.emit(
        {
            "racks": [rack.to_data() | {"phase": phase_of(rack)} for rack in seen.racks],
            "waves": seen.waves,
            "alarms": [asdict(alarm) for alarm in seen.alarms],
            "running": [rack.name for rack in seen.running],
            "pressurised": [rack.name for rack in seen.pressurised],
            "failed": [rack.name for rack in seen.failed],
            "punch": [rack.name for rack in seen.punched],
            "waiting": sum(seen.waiting.values()),
            "requests": requests,
            "people": [
                {"name": p.person, "rack": p.rack.name, "place": p.rack.place, "time": p.time}
                for p in seen.people(now)
            ],
            "laptops": [asdict(laptop) for laptop in seen.laptops],
        },
        title,
        *_lines(seen, now),
        *(["", *queue] if queue else ()),
    )
    return 1 if seen.alarms else 0


def _lines(seen: Board, now: datetime) -> Iterator[str]:
    yield from (f"ALARM  {alarm.text}" for alarm in seen.alarms)
    yield from console.table((title, ", ".join(names)) for title, names in seen.attention().items() if names)
    planned = any(rack.crew or rack.planned_finish for rack in seen.racks)
    rows = [
        (
            r.wave or "-",
            phase_of(r),
            r.name,
            board.standing(r),
            *((r.crew or "-", r.planned_finish or "-") if planned else ()),
            *((r.last_work[0], age(r.last_work[1], now)) if r.last_work else ("-", "")),
        )
        for r in seen.racks
    ]
    yield ""
    plan = ("CREW", "DUE") if planned else ()
    yield from console.table([("WAVE", "PHASE", "RACK", "HELD BY, OR NEXT", *plan, "LAST WORK", ""), *rows])
    if people := [(p.person, p.rack.name, p.rack.place, age(p.time, now)) for p in seen.people(now)]:
        yield ""
        yield from console.table([("WHO", "AT RACK", "WHERE", "LAST WORK"), *people])
    yield ""
    laptops = [(m.name, m.fingerprint[:9], age(m.latest, now), m.remark) for m in seen.laptops]
    yield from console.table([("LAPTOP", "", "LAST RECORD", ""), *laptops])
