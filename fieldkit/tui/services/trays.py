"""Keeps watching a rack's BMCs during power-up, behind any screen, and raises the leak alarm."""

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from fieldkit.common.errors import FieldkitError
from fieldkit.common.text import some
from fieldkit.rules.engine.advice import MAKE_IT_SAFE
from fieldkit.rules.model.step import ENERGISED
from fieldkit.tui.dialogs.base import Dialog
from fieldkit.tui.kit import Ask, KeyBinding, Shell, Text, fitted, joined, toned

if TYPE_CHECKING:
    from fieldkit.rules.extras.redfish.tray import Tray

_TICK_SECONDS = 0.5
_AFTER_SECONDS = 30 * 60  # how long the watch goes on after the servers have started


@dataclass
class _Watch:
    viewers: int = 0
    powering_up: bool = False
    started_at: float | None = None  # when `servers-on` was first seen done
    asked: bool = False  # for a login
    wet: set[tuple[str, str]] = field(default_factory=set)  # the detectors that have raised the alarm
    shown: "dict[str, Tray]" = field(default_factory=dict)


def _watches(app: Shell) -> dict[str, _Watch]:
    watches: dict[str, _Watch] = app.shared.setdefault("trays", {})
    return watches


async def start(app: Shell) -> None:
    app.set_interval(_TICK_SECONDS, partial(_tick, app))


def at_risk(app: Shell) -> str:
    racks = [rack for rack, one in _watches(app).items() if one.powering_up and one.started_at is None]
    names = some(app.project.plan(rack).name for rack in racks)
    return f"The leak detectors of {names} are being watched. Quitting ends that." if names else ""


def view(app: Shell, rack: str, keys: Collection[str] | None = None, *, powering_up: bool = False) -> None:
    """Watch these BMCs until `leave`. A watch for power-up outlasts that."""
    watch = _watches(app).setdefault(rack, _Watch())
    watch.viewers += 1
    watch.powering_up |= powering_up
    app.project.bmcs.watch(rack, keys)


def leave(app: Shell, rack: str) -> None:
    if watch := _watches(app).get(rack):
        watch.viewers -= 1


async def log_in(app: Shell, rack: str) -> None:
    """Ask for a login, for the BMCs that want one."""
    bmcs = app.project.bmcs
    roles = {role or "no role": role for role in bmcs.roles_wanting_login(rack)}
    text = f"For {some(bmcs.wanting_login(rack), 3)}. It is kept in memory only, until the app closes."
    if refused := [key for key, bmc in bmcs.of(rack).items() if bmc.wants_login and bmc.login]:
        names = some((app.project.plan(rack).devices[key].name for key in refused), 3)
        text = f"{text} The last one was refused by {names}: too many tries can lock an account."

    async def submit(answers: dict[str, str]) -> None:
        one = roles.get(answers.get("role", ""))
        bmcs.log_in(rack, answers["user"], answers["password"], roles.values() if one is None else [one])
        if watch := _watches(app).get(rack):
            watch.asked = False  # another role may want one, or this one may be mistyped
        keys = list(bmcs.watching(rack))
        bmcs.stop(rack)  # so that they are read again at once
        bmcs.watch(rack, keys)

    asks = [Ask("user", "User"), Ask("password", "Password", secret=True)]
    if len(roles) > 1:  # each wrong try brings an account nearer to being locked
        asks.append(Ask("role", "It is for", choices=["all", *roles]))
    await app.form("BMC login", asks, text, verb="Log in", confirms=False, submit=submit)


def _tick(app: Shell) -> None:
    if not (watches := _watches(app)):
        return
    with app.project.if_free() as free, suppress(FieldkitError):  # the work in hand reports a bad disk
        if free:
            chips = [_follow(app, rack, watch) for rack, watch in list(watches.items())]
            app.set_status("trays", joined(*[chip for chip in chips if chip][:2]))


def _follow(app: Shell, rack: str, watch: _Watch) -> Text:
    from fieldkit.rules.extras.redfish.elevation import elevation
    from fieldkit.rules.extras.redfish.evidence import SERVERS_ON

    bmcs, progress = app.project.bmcs, app.project.progress(rack)
    trays = bmcs.latest(rack)
    alarm_if_wet(app, rack, trays)
    started = SERVERS_ON in progress.steps and progress[SERVERS_ON].done
    watch.started_at = (watch.started_at or time.monotonic()) if started else None
    over = watch.started_at and time.monotonic() - watch.started_at > _AFTER_SECONDS
    watch.powering_up &= ENERGISED in progress.hazards and not over
    if watch.viewers <= 0 and not watch.powering_up:
        bmcs.stop(rack)
        del _watches(app)[rack]
        return ""
    if watch.powering_up:
        bmcs.watch(rack)  # an address may have been added or corrected
    if watch.viewers and trays != watch.shown:
        watch.shown = trays
        app.changed()
    watched = bmcs.watching(rack)
    if (
        watch.viewers
        and not watch.asked
        and not isinstance(app.page, Dialog)
        and bmcs.wanting_login(rack, watched)
    ):
        watch.asked = True
        app.launch(partial(log_in, app, rack))
    words = {row.word for row in elevation(progress.history, trays) if row.key in watched} - {"ok"}
    name = fitted(progress.name, 10).plain.rstrip()
    if "wet" in words:
        return toned(f"{name} WET", "fail")
    if not watch.powering_up or "unread" in words:
        return ""
    return toned(f"{name} trays dry", "pass") if words <= {"dry"} else toned(f"{name} trays?", "warn")


def alarm_if_wet(app: Shell, rack: str, trays: "dict[str, Tray]") -> None:
    """Record a leak and sound the alarm, once for each detector that turns wet."""
    from fieldkit.actions.telemetry.recording import leak_step, record_leak
    from fieldkit.rules.extras.redfish.verdict import leaks_in

    known = _watches(app).setdefault(rack, _Watch()).wet
    wet = {(key, one.name) for key, tray in trays.items() for one in tray.wet}
    if wet <= known:
        return
    known |= wet
    progress = app.project.progress(rack)
    try:
        record_leak(app.project, rack, trays)
        said = "It is on record as a leak, and may also be a faulty sensor."
    except FieldkitError as error:
        said = f"It could not be recorded: {error}"
    first = MAKE_IT_SAFE if ENERGISED in progress.hazards else "Keep people and power away from the coolant."
    where = f"{progress.name}: {leaks_in(progress.plan, trays)}"
    text = joined(toned(where, "strong"), toned(first, "fail", bold=True), said, by="\n\n")
    keys = [KeyBinding("w", "Go there", partial(app.open_rack, rack, leak_step(progress)))]
    app.launch(partial(app.alarm, "Leak", text, [] if isinstance(app.page, Dialog) else keys))
