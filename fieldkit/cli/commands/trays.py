import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from fieldkit.cli import access, console
from fieldkit.common.errors import BadInput, Refused
from fieldkit.rules.engine.advice import urgent
from fieldkit.rules.model.verdict import Verdict

if TYPE_CHECKING:
    from fieldkit.actions.workstation import Workstation
    from fieldkit.rules.extras.redfish.tray import Tray


def command(
    rack: str,
    /,
    *,
    by: str | None = None,
    baseline: bool = False,
    watch: bool = False,
    drop: str | None = None,
    trust: Annotated[tuple[str, ...], Parameter(negative=(), consume_multiple=False)] = (),
) -> int:
    """Read a rack's BMCs: dry or wet, power, serial and slot. A wet detector is recorded as a leak.

    Parameters
    ----------
    rack
        A rack's name or label.
    by
        The person who reads them.
    baseline
        Keep the serials and slots, to compare after the move.
    watch
        Keep reading until a detector is wet, or Ctrl+C.
    drop
        Take this device's address out of the plan, and read nothing. In a run, it needs a supervisor.
    trust
        Accept a changed certificate, by at least 16 digits of its SHA-256. It can be repeated.
    """
    from fieldkit.actions.telemetry.check import GIVE_A_LOGIN
    from fieldkit.actions.telemetry.pins import SHORT, fingerprint
    from fieldkit.actions.telemetry.recording import record_baseline, record_leak
    from fieldkit.rules.extras.redfish.elevation import elevation, judge_now

    if drop is not None:
        return _drop(rack, drop, by)
    if baseline and not by:
        raise BadInput("A baseline is a record, so it needs a name. Add --by NAME.")
    trusted = tuple(map(fingerprint, trust))
    with access.opened(by) as project:
        rack_id = project.rack(rack)
        if not (bmcs := project.bmcs.of(rack_id)):
            raise Refused(f"The plan gives no BMC address in {rack}. Add bmc_address to its device list.")
        for bmc in bmcs.values():
            bmc.trusted = trusted
        reading = project.bmcs.read_asking(rack_id, project.ask_login)
        trays = _watch(project, rack_id, dict(reading.trays)) if watch else reading.trays
        record_leak(project, rack_id, trays)
        kept = record_baseline(project, rack_id, reading) if baseline else 0
        progress = project.progress(rack_id)
        rows, judgement = elevation(progress.history, trays), judge_now(progress.history, trays)
        offered = " ".join(f"--trust {bmc.offered[:SHORT]}" for bmc in bmcs.values() if bmc.offered)
        reasons = [*judgement.reasons, *([f"To trust what has changed, add {offered}."] if offered else [])]
        reasons += [GIVE_A_LOGIN] if project.bmcs.wanting_login(rack_id) else []
        console.emit(
            {
                "rack": progress.name,
                "verdict": judgement.verdict,
                "reasons": reasons,
                "leak": "leak" in judgement.facts,
                "baseline": kept,
                "devices": [row.to_json() for row in rows],
            },
            *urgent(progress),
            *console.table(
                [("U", "Device", "State", "Dry", "Power", "Serial", "Slot"), *(r.cells for r in rows)]
            ),
            f"{judgement.verdict.upper()}  {judgement.facts['summary']}",
            *reasons,
            *(["The leak is on record."] if "leak" in judgement.facts else []),
            *([f"Kept the baseline of {kept}."] if kept else []),
        )
        return console.EXIT[Verdict(judgement.verdict)]


def _drop(rack: str, device: str, by: str | None) -> int:
    from fieldkit.actions.telemetry.recording import drop_address

    with access.opened(by) as project:
        rack_id = project.rack(rack)
        name = access.supervised(project, lambda key: drop_address(project, rack_id, device, supervisor=key))
        console.emit(
            {"rack": project.plan(rack_id).name, "dropped": name},
            f"{name} has no BMC address now, so its leak detectors are not judged.",
        )
        return 0


def _watch(project: "Workstation", rack: str, trays: "dict[str, Tray]") -> "dict[str, Tray]":
    """Follow the trays until one is wet or the person stops, and say whenever one changes."""
    from fieldkit.rules.extras.redfish.elevation import elevation

    console.tell("Watching. Ctrl+C stops.")
    project.bmcs.watch(rack)
    shown: dict[str, str] = {}
    with suppress(KeyboardInterrupt):
        while not any(tray.wet for tray in trays.values()):
            time.sleep(0.5)
            trays |= project.bmcs.latest(rack)
            for row in elevation(project.history(rack), trays):
                now = f"{row.word}, power {row.cells[4] or 'unknown'}"
                if shown.setdefault(row.key, now) != now:
                    shown[row.key] = now
                    console.tell(f"{row.device.name}: {now}")
    if any(tray.wet for tray in trays.values()):
        console.tell("\aLEAK")
    return trays
