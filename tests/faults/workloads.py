"""The work that is killed, and what must be true afterwards.

Each workload lays out a folder once. A trial restores it, kills `work` or cuts its power, and calls `prove`.
"""

import io
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from decimal import Decimal
from types import SimpleNamespace

from fieldkit.actions.approvals import asking
from fieldkit.actions.outputs import signoff
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.steps import hold
from fieldkit.actions.steps.fibre.practice import synthetic_traces
from fieldkit.actions.sync import head_start, membership
from fieldkit.actions.sync.compaction import SPARE_FILES
from fieldkit.actions.verify.records import verify_path
from fieldkit.actions.work import corrections, punch
from fieldkit.actions.workstation import Workstation
from fieldkit.cli import main
from fieldkit.common.clock import Clock
from fieldkit.files import asset
from fieldkit.rules.model.ports import port_id
from fieldkit.rules.records.ids import code
from fieldkit.rules.records.requests import write_approval
from fieldkit.rules.steps.shared.timed_phases import Stage
from fieldkit.sync.invitation import Invitation
from tests import phone
from tests.faults.victim import say
from tests.loops import HOLD, practice, rack_at, until
from tests.support import (
    SERIAL,
    add_rack,
    advance,
    all_records,
    answers_for,
    misjudged,
    new_project,
    supervisor,
)
from tests.sync.laptops import bundles_in, ids, invited

BY = "--by", "Technician"


def signed_rack(project, name="A01"):
    signoff.sign(project, [rack := rack_at(project, "sign-moved", name)], supervisor(project))
    return rack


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
        must(data := home / "data", "sync", home / "stick")  # so that each proof's sync has little to send
        shutil.copytree(home, before := home.with_suffix(".before"))
        self.states = [self.state(data)]
        for command in self.commands:
            done = fieldkit(data, *command)
            self.states.append(self.state(data))
            assert self.states[-1] != self.states[-2], f"{command} recorded nothing: {done.json}"
        shutil.rmtree(home)
        before.rename(home)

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
        assert self.whole(state, done), f"Command {done + 1} is half-written."
        if done < len(self.commands) and state != self.states[done + 1]:
            fieldkit(data, *self.commands[done])
            assert self.state(data) == self.states[done + 1], f"Command {done + 1} cannot be repeated."
        return {"acknowledged commands": done}

    def whole(self, state, done):
        return state in self.states[done : done + 2]


class Steps(Script):
    """Ticks, scans of many cables, a fail with a photo, a leak, and a signature with its PDF."""

    def lay_out(self, home):
        (home / "photo.jpg").write_bytes(bytes(range(256)) * 2000)
        with new_project(home / "data") as project:
            add_rack(project, "A01")
            progress = advance(project, add_rack(project, "A02", trunks=12), "disconnect-mpo")
            anchoring = project.progress(rack_at(project, "anchor", "A03"))
            rack_at(project, "sign-moved", "A04")
        yield "step", "A01", "identify", "--fail", "No label", f"file={home / 'photo.jpg'}", *BY
        yield "step", "A01", "identify", "code=A01", *BY
        yield "step", "A02", "disconnect-mpo", *(f"item={trunk}" for trunk in progress.plan.trunks), *BY
        answers = answers_for(anchoring, anchoring["anchor"].step)
        yield "step", "A03", "anchor", *map("=".join, answers.items()), *BY
        yield "sign", "A04"
        yield "leak", "A04", *BY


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
        yield "import", asset("demo", "racks.csv"), asset("demo", "cables.csv")
        yield "step", "B02", "otdr", f"file={traces}", "launch_m=100", "receive_m=100", *BY
        yield "step", "B01", HOLD, f"file={home / 'gauge.csv'}", f"serial={SERIAL}", *BY


class Punch(Script):
    """An item raised with a photo, and another fixed, closed, reopened and graded."""

    def lay_out(self, home):
        (photo := home / "door.jpg").write_bytes(phone.jpeg(1))
        with new_project(home / "data") as project:
            item = punch.add(project, rack_at(project, "isolate"), "Hinge bent").id
        yield "punch", "add", "A01", "Rear door dented", "--grade", "A", "--file", photo, *BY
        yield "punch", "fix", item, "--note", "New hinge", *BY
        yield "punch", "close", item, "--by", "Supervisor"
        yield "punch", "reopen", item, "--reason", "It does not latch"
        yield "punch", "grade", item, "A", "--reason", "The door swings open"


class Replace(Script):
    """A trunk of a signed rack, which supersedes its sign-off, and a hose of another."""

    def lay_out(self, home):
        with new_project(home / "data") as project:
            signed_rack(project)
            rack_at(project, HOLD, "A02")
        yield "replace", "A01", "A01-T01", "--reason", "Scratched end face", "--serial", "TR-1", *BY
        yield "replace", "A02", "A02-W01", "--reason", "Kinked", "--lot", "2436", *BY


class Redeem(Script):
    """Approvals from afar: a waiver, and an invitation, whose file is written as it is redeemed."""

    def lay_out(self, home):
        self.invitation = home / "crew.invite"
        with new_project(home / "data") as project:
            rack = rack_at(project, "map-topology")
            actions = (
                lambda key: corrections.waive(project, rack, "map-topology", "No access", supervisor=key),
                lambda key: membership.invite(project, self.invitation, supervisor=key),
            )
            requests = [asking.ask(project, action) for action in actions]
            codes = [write_approval(one, supervisor(project), "Supervisor") for one in requests]
        return [("redeem", approval, *BY) for approval in codes]

    def prove(self, home, said):
        counts = super().prove(home, said)
        if self.state(home / "data") == self.states[-1]:
            assert self.invitation.exists(), "An approval is spent, and its invitation is lost."
            Invitation(self.invitation).check()
        return counts


class Photos(Script):
    """A phone's folder, sorted by label. Each photo is saved by itself, and a second try does the rest."""

    def lay_out(self, home):
        with new_project(home / "data") as project:
            racks = [add_rack(project, name, trunks=1) for name in ("A01", "A02")]
        shots = {f"IMG_{number}.jpg": phone.jpeg(number, racks[number % 2]) for number in range(5)}
        yield "photos", phone.folder(home / "DCIM", shots), *BY

    def whole(self, state, done):
        (records, files, _), (first, *_), (last, *_) = state, self.states[0], self.states[-1]
        return records == last[: len(records)] and files == self.states[0][1] + len(records) - len(first)


class Countersign(Script):
    """The customer accepts two racks at once, each with its PDF."""

    def lay_out(self, home):
        with new_project(home / "data") as project:
            signed_rack(project)
            signed_rack(project, "A02")
        yield "countersign", "A01", "A02", "--name", "Site manager", "--company", "Example Cloud"


class Scans(Script):
    """Cables scanned out, and one scanned into the wrong port and then the right one."""

    def lay_out(self, home):
        with new_project(home / "data") as project:
            advance(project, rack := add_rack(project, "A01", trunks=3), "connect-mpo")
            advance(project, other := add_rack(project, "A02", trunks=3), "disconnect-mpo")
            ours, theirs = (
                [project.plan(one).cables[key] for key in project.plan(one).trunks] for one in (rack, other)
            )
            ports = [code(port_id(project.id, cable.new_ends[0])) for cable in ours]
        yield "scan", "A02", "disconnect-mpo", code(theirs[0].id), *BY
        yield "scan", "A02", "disconnect-mpo", *(code(cable.id) for cable in theirs[1:]), *BY
        yield "scan", "A01", "connect-mpo", ports[1], code(ours[0].id), *BY
        yield "scan", "A01", "connect-mpo", ports[0], code(ours[0].id), ports[1], code(ours[1].id), *BY


class Holds:
    """A live hold, through the gauge's real driver. Half of the loops leak."""

    def __init__(self, home):
        with practice(home / "data") as project:
            self.rack = rack_at(project, HOLD)
        must(home / "data", "sync", home / "stick")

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
    """Two laptops have each worked and taken photos. One is killed while it syncs with their stick.

    The stick has as many small packs and bundles as are let be, so that sync merges them too.
    """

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
            while len(bundles_in(home / "stick")) < SPARE_FILES:
                evidence = Attachment("photo.jpg", b"%d" % theirs.version * 10_000)
                corrections.note(theirs, rack, "As left", files=[evidence])
                must(home / "other", "sync", home / "stick")
            self.own, self.all = ids(ours), ids(ours) | ids(theirs)
            self.files = sum(laptop.store.attachments.last_seq() for laptop in (ours, theirs))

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
        for laptop in (data, other) if said else ():
            assert self.has_all(laptop), "A record or a photo was shown as synced, and is lost."
        for laptop in (data, other):
            must(laptop, "sync", stick)
            assert self.has_all(laptop), "The next sync did not bring everything."
        found = verify_path(stick)
        assert (found.problems, found.facts["records"]) == ([], len(self.all)), "The stick is damaged."
        assert f"{self.files} of {self.files}." in found.checked[-1], "The stick lacks an attachment."
        return {}

    def has_all(self, laptop):
        with Workstation(laptop) as project:
            return ids(project) == self.all and project.store.attachments.last_seq() == self.files


class Fetches(Syncs):
    """The same, as if it were a long sync, in which a second process stores attachments meanwhile."""

    def work(self, home, chance):
        start, want = subprocess.Popen, head_start.HeadStart.want

        def want_and_wait(head, accepted):
            """Until it has stored something, or this small sync would be over before it had started."""
            attachments = head._run.project.store.attachments
            before, accepted = attachments.last_seq(), list(accepted)
            want(head, accepted)
            if any(record.files for record in accepted):
                head_start.HeadStart.want = want
                until(lambda: attachments.last_seq() > before)

        # Only the victim runs this, so nothing needs to be put back.
        head_start.LEAST_PACKS = head_start.LEAST_BYTES = 1
        head_start.HeadStart.want, os.cpu_count = want_and_wait, lambda: 2
        # It outlives a kill for a moment. Holding the victim's output makes the proof wait for its end.
        subprocess.Popen = lambda *given, **named: start(*given, **named | {"stderr": sys.stdout})
        super().work(home, chance)

    def prove(self, home, said):
        return super().prove(home, [one for one in said if isinstance(one, dict)])  # less its count of files


WORKLOADS = {
    workload.__name__.lower(): workload
    for workload in (
        Steps,
        Holds,
        Imports,
        Syncs,
        Fetches,
        Punch,
        Replace,
        Redeem,
        Photos,
        Countersign,
        Scans,
    )
}
