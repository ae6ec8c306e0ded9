"""Planning calculators: bandwidth, send or ship, schedules, budget and waves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from math import ceil
from typing import Any

from fieldkit.common.amounts import bytes_text
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.numbers import short, tenths
from fieldkit.common.text import format_duration

OVERHEAD = Decimal("1.3")
CONTINGENCY = Decimal("0.2")
PREPARATION = 3  # preparation time, as a multiple of hands-on time
_GIGA = 10**9

Span = tuple[Decimal, Decimal]  # days, at best and at worst

MIGRATION = {
    "planning": (60, 90),
    "procurement": (30, 45),
    "staging": (15, 30),
    "execution": (30, 60),
    "validation": (15, 30),
}
HARDWARE_DAYS, FACILITY_DAYS = (28, 112), (42, 84)
# Days counted from delivery. Each stage begins on the day that the one before it ends.
INSTALLATION = {"racking": (1, 3), "fabric": (3, 5), "admission": (5, 7)}


@dataclass(frozen=True)
class Worked:
    """A calculation's result, and the lines that show its working."""

    result: dict[str, Any]
    working: list[str]


def bandwidth(checkpoint: Decimal, window: Decimal, gpus: int | None) -> Worked:
    """The bandwidth to copy a checkpoint in `window`. `checkpoint` is per GPU, unless `gpus` is None."""
    total = checkpoint * (gpus or 1)
    bare = total / window
    needed = bare * OVERHEAD
    gbps = needed * 8 / _GIGA
    links = ceil(gbps / 100)
    size = bytes_text(total)
    data = f"{bytes_text(checkpoint)} × {gpus} GPUs = {size}" if gpus else f"{size} in total"
    return Worked(
        {"bytes": total, "seconds": window, "gb_per_s": needed / _GIGA, "gbps": gbps, "links_100g": links},
        [
            f"Data      {data}",
            f"Rate      {bytes_text(total)} / {tenths(window)} s = {bytes_text(bare, '/s')}",
            f"Plus 30%  {bytes_text(bare, '/s')} × {OVERHEAD} = {bytes_text(needed, '/s')}",
            f"Needed    {short(gbps)} Gbps, or {links} × 100 Gbps",
        ],
    )


def send_or_ship(data: Decimal, link: Decimal, courier: Decimal | None, copy: Decimal | None) -> Worked:
    """Compare sending data with shipping drives. `copy` is the rate onto and off the drives."""
    bare = data / link
    send = bare * OVERHEAD
    result: dict[str, Any] = {"send_hours": bare / 3600, "send_hours_with_overhead": send / 3600}
    working = [
        f"Send      {bytes_text(data)} × 8 / {short(link * 8 / _GIGA)} Gbps "
        f"= {format_duration(bare, 'decimal')}",
        f"Plus 30%  {format_duration(send, 'decimal')}",
    ]
    if courier is None:
        return Worked(
            result | {"ship_hours": None, "choice": None}, [*working, "Ship if door to door is quicker."]
        )
    ship = courier + (2 * data / copy if copy else 0)
    copying = (
        f" + 2 × {format_duration(data / copy, 'decimal')} of copying = {format_duration(ship, 'decimal')}"
        if copy
        else ", door to door"
    )
    choice = "send" if send <= ship else "ship"
    return Worked(
        result | {"ship_hours": ship / 3600, "choice": choice},
        [
            *working,
            f"Ship      {format_duration(courier, 'decimal')}{copying}",
            f"So {choice}: it saves {format_duration(abs(send - ship), 'decimal')}.",
        ],
    )


def migration(given: Mapping[str, Span], hands_on: Span | None, start: date | None) -> Worked:
    """Estimate the schedule of a migration."""
    stages = {name: given.get(name) or _span(days) for name, days in MIGRATION.items()}
    if hands_on:
        # Preparation is planning plus staging. If they are too short, planning is lengthened.
        needed = (hands_on[0] * PREPARATION, hands_on[1] * PREPARATION)
        planning, staging = stages["planning"], stages["staging"]
        least = max(planning[0], needed[0] - staging[0])
        stages["planning"] = (least, max(least, planning[1], needed[1] - staging[1]))
        stages["execution"] = given.get("execution") or hands_on
        notes = [f"Preparation is {PREPARATION} × {_days(hands_on)} hands-on = {_days(needed)}."]
    else:
        notes = [f"Allow {PREPARATION} × the hands-on time for preparation."]
    return _schedule(stages, list(stages), start, notes)


def expansion(hardware: Span | None, facility: Span | None, start: date | None) -> Worked:
    """Estimate the schedule of an expansion. `facility` is None if it needs no facility work."""
    lead = {"hardware": hardware or _span(HARDWARE_DAYS)} | ({"facility": facility} if facility else {})
    at_best, at_worst = (max(lead, key=lambda name: lead[name][end]) for end in (0, 1))
    stages, done = dict(lead), 0
    for name, (_, last) in INSTALLATION.items():
        stages[name], done = _span((last - done, last - done)), last
    days = ", ".join(f"{name} on days {first}-{last}" for name, (first, last) in INSTALLATION.items())
    notes = [f"{days.capitalize()}."]
    if facility:
        notes.insert(
            0, f"Hardware and facility work run side by side: {at_best} decides at best, {at_worst} at worst."
        )
    total = (lead[at_best][0] + done, lead[at_worst][1] + done)
    return _schedule(stages, [at_worst, *INSTALLATION], start, notes, total)


def _schedule(
    stages: Mapping[str, Span],
    path: list[str],
    start: date | None,
    notes: list[str],
    total: Span | None = None,
) -> Worked:
    low, high = total or (sum((span[end] for span in stages.values()), Decimal(0)) for end in (0, 1))
    working = [f"{name.capitalize():<13}{_days(span)}" for name, span in stages.items()]
    working += [f"{'Total':<13}{_days((low, high))}", *notes, f"Critical path: {' > '.join(path)}"]
    result: dict[str, Any] = {
        "stages": [{"name": name, "min_days": span[0], "max_days": span[1]} for name, span in stages.items()],
        "min_days": low,
        "max_days": high,
        "critical_path": path,
    }
    if start:
        try:
            result |= {"earliest": start + timedelta(ceil(low)), "latest": start + timedelta(ceil(high))}
        except OverflowError:
            raise BadInput("That schedule ends past the calendar. Check its durations.") from None
        working.append(f"From {start}, it ends between {result['earliest']} and {result['latest']}.")
    return Worked(result, working)


def budget(items: Mapping[str, tuple[Decimal, str]]) -> Worked:
    """Total the costs, each an amount and a currency, and add the contingency."""
    currencies = {currency for _, currency in items.values()} - {""}
    if len(currencies) > 1:
        raise BadInput(f"The figures mix {' and '.join(sorted(currencies))}. Convert them to one currency.")
    if not items:
        raise BadInput(
            "A budget needs a figure for services, temporary infrastructure, network or logistics."
        )
    amounts = {name: amount for name, (amount, _) in items.items()}
    subtotal = sum(amounts.values(), Decimal(0))
    contingency = subtotal * CONTINGENCY
    sums = {"subtotal": subtotal, "contingency": contingency, "total": subtotal + contingency}
    currency = next(iter(currencies), "")
    titles = {"contingency": "Contingency, 20%", "temporary": "Temporary infrastructure"}
    working = [
        f"{titles.get(n, n.capitalize()):<26}{v:>16,.2f} {currency}".rstrip()
        for n, v in (amounts | sums).items()
    ]
    return Worked({"items": amounts, **sums, "currency": currency}, working)


def waves(racks: Sequence[tuple[str, int]], minimum: int, per_wave: int | None = None) -> Worked:
    """Group racks, each a name and a GPU count, into waves that keep `minimum` GPUs running.

    The source provides that minimum for as long as it can. Its last racks move once the destination can.
    """
    total = sum(gpus for _, gpus in racks)
    if not racks:
        raise BadInput("There are no racks to group. Import a plan, or give the number of racks.")
    if any(total - gpus < minimum for _, gpus in racks):
        raise Refused(
            f"{total} GPUs cannot keep {minimum} running while a rack is on the road. Lower the minimum."
        )
    groups: list[dict[str, Any]] = []
    source, moved, left = total, 0, list(racks)
    while left:
        carried_by_source = source - left[0][1] >= minimum
        room = (source if carried_by_source else source + moved) - minimum
        names: list[str] = []
        gpus = 0
        while left and gpus + left[0][1] <= room and len(names) != per_wave:
            name, count = left.pop(0)
            names.append(name)
            gpus += count
        source -= gpus
        running = {"source_gpus": source, "destination_gpus": moved}
        groups.append({"wave": len(groups) + 1, "racks": names, "gpus": gpus, **running})
        moved += gpus
    working = [f"{len(racks)} racks hold {total} GPUs. At least {minimum} must keep running."]
    for group in groups:
        names = group["racks"]
        which = ", ".join(names) if len(names) < 4 else f"{names[0]} to {names[-1]} ({len(names)} racks)"
        both = (
            f" and {group['destination_gpus']} at the destination" if group["source_gpus"] < minimum else ""
        )
        working.append(
            f"Wave {group['wave']}: {which}, {group['gpus']} GPUs. "
            f"{group['source_gpus']} run at the source{both}."
        )
    if late := [group["wave"] for group in groups if group["source_gpus"] < minimum]:
        working.append(f"From wave {late[0]} the source is below its minimum. Swing the workload over first.")
    return Worked({"gpus": total, "minimum": minimum, "waves": groups}, working)


def _span(days: tuple[int, int]) -> Span:
    return Decimal(days[0]), Decimal(days[1])


def _days(span: Span) -> str:
    return f"{tenths(span[0])} days" if span[0] == span[1] else f"{tenths(span[0])}-{tenths(span[1])} days"
