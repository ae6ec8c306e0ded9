"""The work that is killed, and what must be true afterwards.

Each workload lays out a folder once. A trial copies it, kills `work` in the copy, and calls `prove`.
"""

import io
import json
import shutil
import time
from contextlib import redirect_stderr, redirect_stdout
from decimal import Decimal
from types import SimpleNamespace

from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.steps import hold
from fieldkit.actions.steps.fibre.practice import synthetic_traces
from fieldkit.actions.work import corrections
from fieldkit.actions.workstation import Workstation
from fieldkit.cli import main
from fieldkit.common.clock import Clock
from fieldkit.files import asset
from fieldkit.rules.steps.shared.timed_phases import Stage
from tests.faults.victim import say
from tests.loops import HOLD, practice, rack_at
from tests.support import SERIAL, add_rack, advance, all_records, answers_for, misjudged, new_project
from tests.sync.laptops import ids, invited


def fieldkit(folder, *arguments):
    """A command in this process, as the next one after the kill."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main([*map(str, arguments), "--data", str(folder), "--json"])
    return SimpleNamespace(status=status, json=json.loads(out.getvalue()), err=err.getvalue())


def must(folder, *arguments):
    done = fieldkit(folder, *arguments)
    assert done.status == 0, f"`{arguments[0]}` ends with {done.status}: {done.json}"
    return done


def prove_sound(home):
    """What holds after any kill."""
    data, stick = home / "data", home / "stick"
    facts = must(data, "verify").json["facts"]
    assert must(data, "sync", stick).json["only_here"] == 0, "The next sync left records behind."
    assert must(data, "verify", stick).json["facts"]["records"] >= facts["records"]
    assert not (data / "errors.log").exists(), "An unexpected error was logged."
    with Workstation(data) as project:
        named = [file["sha256"] for record in all_records(project) for file in record.files]
        assert not project.store.attachments.lacking(named), "A record is here without its evidence."
        for rack in project.racks():
            assert not misjudged(project, rack.id), "A pass lacks the readings for it."


class Script:
    """Commands in a row. After a kill, the project is as an unbroken run left it after some whole command."""

    def __init__(self, home):
        self.commands = list(self.lay_out(home))
        shutil.copytree(home / "data", unbroken := home.with_suffix(".unbroken"))
        self.states = [self.state(unbroken)]
        for command in self.commands:
            done = fieldkit(unbroken, *command)
            self.states.append(self.state(unbroken))
            assert self.states[-1] != self.states[-2], f"{command} recorded nothing: {done.json}"

    @staticmethod
    def state(folder):
        with Workstation(folder) as project:
            records = [
                (record.rack, record.kind, *map(record.data.get, ("step", "item", "verdict", "cables")))
                for record in all_records(project)
            ]
            return records, project.store.attachments.last_seq(), [rack.state for rack in project.racks()]

    def work(self, home, chance):
        for command in self.commands:
            main([*map(str, command), "--data", str(home / "data"), "--json"])

    def prove(self, home, said):
        data, done = home / "data", len(said)
        state = self.state(data)
        with Workstation(data) as project:
            shown = {attempt["id"] for answer in said for attempt in answer.get("attempts", ())}
            kept = shown <= ids(project) and len(state[0]) >= len(self.states[done][0])
        assert kept, "An acknowledged record is lost."
        assert state in self.states[done : done + 2], f"Command {done + 1} is half-written."
        if state == self.states[done] and done < len(self.commands):
            fieldkit(data, *self.commands[done])
            assert self.state(data) == self.states[done + 1], f"Command {done + 1} cannot be repeated."
        return {"acknowledged commands": done}


class Steps(Script):
    """Ticks, scans of many cables, a fail with a photo, a leak, and a signature with its PDF."""

    def lay_out(self, home):
        (home / "photo.jpg").write_bytes(bytes(range(256)) * 2000)
        with new_project(home / "data") as project:
            add_rack(project, "A01")
            progress = advance(project, add_rack(project, "A02", trunks=12), "disconnect-mpo")
            anchoring = project.progress(rack_at(project, "anchor", "A03"))
            rack_at(project, "sign-moved", "A04")
        by = ("--by", "Technician")
        yield "step", "A01", "identify", "--fail", "No label", f"file={home / 'photo.jpg'}", *by
        yield "step", "A01", "identify", "code=A01", *by
        yield "step", "A02", "disconnect-mpo", *(f"item={trunk}" for trunk in progress.plan.trunks), *by
        answers = answers_for(anchoring, anchoring["anchor"].step)
        yield "step", "A03", "anchor", *map("=".join, answers.items()), *by
        yield "sign", "A04"
        yield "leak", "A04", *by


class Imports(Script):
    """A plan of several racks, a rack's traces, and a gauge's log that fails."""

    def lay_out(self, home):
        (traces := home / "traces").mkdir()
        log = (f"{seconds},{Decimal('4.6') - Decimal(seconds) / 4000}\n" for seconds in range(0, 901, 5))
        (home / "gauge.csv").write_text("seconds,bar\n" + "".join(log), encoding="utf-8")
        with new_project(home / "data") as project:
            rack_at(project, HOLD, "B01")
            progress = advance(project, add_rack(project, "B02", trunks=3), "otdr")
            for trace in synthetic_traces(progress.plan, progress["otdr"].step, serial=SERIAL):
                (traces / trace.name).write_bytes(trace.content)
        by = ("--by", "Technician")
        yield "import", asset("demo", "racks.csv"), asset("demo", "cables.csv")
        yield "step", "B02", "otdr", f"file={traces}", "launch_m=100", "receive_m=100", *by
        yield "step", "B01", HOLD, f"file={home / 'gauge.csv'}", f"serial={SERIAL}", *by


class Holds:
    """A live hold, through the gauge's real driver. Half of the loops leak."""

    def __init__(self, home):
        with practice(home / "data") as project:
            self.rack = rack_at(project, HOLD)

    def work(self, home, chance):
        leaks = chance.random() < 0.5
        say({"leaks": leaks})
        with Workstation(home / "data", clock=Clock(3000)) as project:
            project.instruments.simulator("gauge-1").leak(
                hold.PRACTICE_LEAK_BAR_PER_MINUTE / 2 if leaks else 0
            )
            watch, shown = hold.begin(project, self.rack), 0
            say({"began": watch.began.id})
            while not watch.ended.is_set():
                view = watch.view  # all that the hold's panel draws from
                if view.stage is Stage.RUNNING and view.samples[shown:]:
                    say({"samples": [sample.to_data() for sample in view.samples[shown:]]})
                    shown = len(view.samples)
                time.sleep(0.001)
            say({"ended": watch.result().id})

    def prove(self, home, said):
        told = {name: value for one in said for name, value in one.items()}
        shown = [sample for one in said for sample in one.get("samples", ())]
        with Workstation(home / "data") as project:
            cut_short = project.progress(self.rack)[HOLD].state == "running"
        warning = must(home / "data", "status").err
        with Workstation(home / "data") as project:
            here, step = ids(project), project.progress(self.rack)[HOLD]
        assert {told.get("began"), told.get("ended")} <= {None, *here}, "An acknowledged record is lost."
        assert step.state != "running", "A dead hold still shows as running."
        if not step.attempts:
            assert "began" not in told, "A hold vanished."
            return {}
        (attempt,) = step.attempts
        samples = attempt.readings["samples"]
        assert samples[: len(shown)] == shown, "A sample that was shown is lost."
        whole = bool(samples) and Decimal(samples[-1][0]) >= 900
        assert not attempt.passed or (whole and not told["leaks"] and not cut_short), "A pass was invented."
        if cut_short:
            assert "Interrupted" in warning and "pressurised" in warning, "Nobody is told of the dead hold."
        return {"samples shown": len(shown), "interrupted holds": cut_short}


class Syncs:
    """Two laptops have each worked and taken photos. One is killed while it syncs with their stick."""

    def __init__(self, home):
        with new_project(home / "data") as ours, invited(ours, home / "other") as theirs:
            for number, laptop in enumerate((ours, theirs)):
                rack = add_rack(laptop, f"A0{number}")
                for photo, step in enumerate(("isolate", "drain", "dispatch")):
                    advance(laptop, rack, step)
                    evidence = Attachment("photo.jpg", bytes([number, photo]) * 100_000)
                    corrections.note(laptop, rack, "As found", files=[evidence])
                    if laptop is theirs:
                        must(home / "other", "sync", home / "stick")
            self.own, self.all = ids(ours), ids(ours) | ids(theirs)

    def work(self, home, chance):
        main(["sync", str(home / "stick"), "--data", str(home / "data"), "--json"])

    def prove(self, home, said):
        data, other, stick = home / "data", home / "other", home / "stick"
        with Workstation(data) as project:
            here = ids(project)
        assert (self.all if said else self.own) <= here, "An acknowledged record is lost."
        assert here <= self.all, "A record was invented."
        must(data, "verify")
        must(other, "sync", stick)  # the stick travels on as the kill left it
        for laptop in (data, other):
            must(laptop, "sync", stick)
            with Workstation(laptop) as project:
                whole = ids(project) == self.all and project.store.attachments.last_seq() == 6
            assert whole, "The next sync did not bring everything."
        return {}


WORKLOADS = {"steps": Steps, "holds": Holds, "imports": Imports, "syncs": Syncs}
