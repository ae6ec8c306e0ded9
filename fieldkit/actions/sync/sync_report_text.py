"""The sync report as styled lines of text, for the app and the command line."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Literal

from fieldkit.actions.sync.run import Refusal, SyncOutcome
from fieldkit.actions.sync.sync_report import RackNews, SyncReport
from fieldkit.common.text import counted, some, utc
from fieldkit.rules.engine.states import State
from fieldkit.rules.sync_report import MergeProblem
from fieldkit.sync.pack import DAMAGE
from fieldkit.sync.remote import is_bucket

Line = tuple[Literal["plain", "strong", "muted", "pass", "fail", "warn"], str]

_MOST = 20  # lines shown of each list; the board has the rest


def account(outcomes: Sequence[SyncOutcome], arrived: SyncReport) -> list[Line]:
    """The report on these syncs and what they merged, most urgent first."""
    parts: list[Iterable[Line]] = [[("fail", f"ALARM  {alarm.text}")] for alarm in arrived.alarms]
    parts += _troubles(arrived.troubles)
    parts.append([("fail", text) for text in arrived.warnings[:_MOST]])
    parts.append([("warn", f"HELD UP  {text}") for text in arrived.waiting[:_MOST]])
    advice = "Times decide nothing, but reports show them."
    parts.append([("warn", f"WRONG CLOCK  {text} {advice}") for text in arrived.clocks])
    parts += map(_place, outcomes)
    parts.append(_arrived(arrived))
    lines: list[Line] = []
    for part in filter(None, map(list, parts)):
        lines += [("plain", ""), *part]
    return lines[1:]


def needs_reading(outcomes: Sequence[SyncOutcome], arrived: SyncReport) -> bool:
    if any(o.error or o.refused or o.notes or o.waiting or o.files_missing for o in outcomes):
        return True
    return any(
        (arrived.alarms, arrived.troubles, arrived.warnings, arrived.waiting, arrived.clocks, arrived.notices)
    )


def _troubles(troubles: Sequence[MergeProblem]) -> Iterator[list[Line]]:
    # One leak makes a dozen steps stale, so show only each rack's first stale step in full.
    followers: dict[str, list[str]] = {}
    shown = []
    for trouble in troubles:
        if trouble.state == State.STALE and trouble.rack in followers:
            followers[trouble.rack].append(trouble.step)
            continue
        shown.append(trouble)
        if trouble.state == State.STALE:
            followers[trouble.rack] = []
    for trouble in shown[:_MOST]:
        heading = trouble.state.upper(), trouble.name, trouble.step or "plan", some(trouble.items, 3)
        title = "  ".join(filter(None, heading))
        lines: list[Line] = [("fail" if trouble.state in (State.CONFLICT, State.FAILED) else "warn", title)]
        if trouble.why and all(trouble.why != side.gist for side in trouble.sides):
            lines.append(("plain", f"  {trouble.why}"))
        for side in trouble.sides:
            step = "" if side.step == trouble.step else f" at {side.step}"
            who = f"{side.person}, {utc(datetime.fromisoformat(side.time))}, laptop {side.laptop}"
            lines.append(("plain", f"  {'WAIVED' if side.waived else side.verdict.upper()}{step} by {who}"))
            lines += [("muted", f"    {side.gist}")] if side.gist else []
        if trouble.state == State.STALE and followers[trouble.rack]:
            lines.append(("plain", f"  Stale too: {some(followers[trouble.rack], 6)}."))
        yield [*lines, ("strong", f"  {trouble.settle}")]
    if shown[_MOST:]:
        yield [("warn", f"And {len(shown) - _MOST:,} more. The board lists every rack in trouble.")]


def _place(outcome: SyncOutcome) -> Iterator[Line]:
    came, went = _amount(outcome.received, outcome.files_received), _amount(outcome.sent, outcome.files_sent)
    yield "strong", f"{outcome.place} (a new place)" if outcome.started else outcome.place
    yield "plain", f"  In: {came}. Out: {went}."
    for refusal in outcome.refused[:_MOST]:
        yield "muted" if refusal.mended else "warn", f"  {refusal.name} {refusal.message}{_advice(refusal)}"
    if outcome.refused[_MOST:]:
        yield "warn", f"  And {len(outcome.refused) - _MOST:,} more packs were refused."
    for note in outcome.notes[:_MOST]:
        yield "warn", f"  {note}"
    if outcome.waiting:
        waiting = counted(outcome.waiting, "record")
        yield "warn", f"  Waiting for earlier records: {waiting}. Have the others sync here."
    if outcome.files_missing:
        missing = counted(outcome.files_missing, "attachment")
        yield "warn", f"  Not in this place yet: {missing}. Signing needs them."
    if outcome.error:
        yield "fail", f"  STOPPED  {outcome.error} Nothing is lost, and the next sync goes on from here."
    elif outcome.own_disk:
        yield "warn", "  Synced, but to this laptop's own disk. If the laptop is lost, so is this copy."
    else:
        yield "pass", "  Synced and flushed. The stick can be pulled." if on_a_stick(outcome) else "  Synced."


def on_a_stick(outcome: SyncOutcome) -> bool:
    """Whether the remote is a USB stick or a network share. The two cannot be told apart."""
    return not (outcome.own_disk or is_bucket(outcome.place))


def _advice(refusal: Refusal) -> str:
    if refusal.mended:
        return " Its records have been written again."
    if refusal.fault in DAMAGE:
        return " Nothing was taken from it. A laptop that has its records repairs this when it syncs here."
    return ""


def _amount(records: int, files: int) -> str:
    parts = [counted(count, noun) for count, noun in ((records, "record"), (files, "attachment")) if count]
    return " and ".join(parts) or "nothing"


def _arrived(arrived: SyncReport) -> Iterator[Line]:
    if arrived.records:
        people = some([f"{person} ({count:,})" for person, count in arrived.people.items()], 4)
        yield "strong", f"Arrived: {counted(arrived.records, 'record')}, by {people}"
    for notice in arrived.notices[:_MOST]:
        yield "plain", f"  {notice}"
    for news in arrived.racks[:_MOST]:
        yield "plain", f"  {_rack(news)}"
    if arrived.racks[_MOST:]:
        yield "muted", f"  And {len(arrived.racks) - _MOST:,} more racks."


def _rack(news: RackNews) -> str:
    done = {"passed": [step for step in news.passed if step not in news.waived], "waived": news.waived}
    what = "; ".join(f"{word} {some(steps, 3)}" for word, steps in done.items() if steps)
    what = what or counted(news.records, "record")
    return f"{news.name}: {what}. Now {news.state}" + (f", next {news.next}." if news.next else ".")
