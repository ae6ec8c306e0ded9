"""Workloads whose result is a file: keys, PDFs, exports, and a database made, rebuilt or upgraded."""

import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from fieldkit import file_marks
from fieldkit.actions.outputs import signoff
from fieldkit.actions.project import key_files
from fieldkit.actions.project.paths import DATABASE, holds_project
from fieldkit.actions.sync import membership, syncing
from fieldkit.actions.verify.records import verify_path
from fieldkit.actions.work import attempts
from fieldkit.actions.workstation import Workstation
from fieldkit.cli import main
from fieldkit.common.errors import BadInput, Damaged
from fieldkit.store import salvage
from fieldkit.store.checks import file_damage
from fieldkit.sync.invitation import Invitation
from tests.faults.workloads import BY, fieldkit, must, signed_rack
from tests.frozen.test_release_0_1 import FROZEN
from tests.support import add_rack, new_project, supervisor
from tests.sync.laptops import ids


class Output(NamedTuple):
    what: str
    command: tuple
    there: Callable[[], bool]  # whether its result is all there. It asserts that none is half-written
    data: str = "data"


class Outputs:
    """Commands in a row. What each has shown is there, and the one that was cut off can be repeated."""

    def __init__(self, home):
        self.outputs = list(self.lay_out(home))
        must(home / "data", "sync", home / "stick")

    def work(self, home, chance):
        for output in self.outputs:
            main([*map(str, output.command), "--data", str(home / output.data), "--json"])

    def prove(self, home, said):
        assert not [answer for answer in said if "error" in answer], f"A command was refused: {said}"
        for output in self.outputs[: len(said)]:
            assert output.there(), f"{output.what} was shown as saved, and is lost."
        for output in self.outputs[len(said) :][:1]:
            if not output.there():
                again = fieldkit(home / output.data, *output.command)
                assert output.there(), f"{output.what} cannot be made again: {again.json}"
        return {"acknowledged commands": len(said)}


def _key_in(path):
    """The public key of a whole key file, without the cost of its passphrase."""
    if not path.exists():
        return None
    try:
        content = json.loads(path.read_bytes())
    except ValueError:
        content = {}
    assert content.get("pem", "").endswith("KEY-----\n"), f"{path.name} is half-written."
    return content["public"]


class Keys(Outputs):
    """A new project, a witness, a deputy, an invitation and a laptop that joins, each in a new folder."""

    def lay_out(self, home):
        with new_project(home / "data") as project:
            add_rack(project, trunks=1)
            founder = supervisor(project).public
        deputy, invitation = home / "safe/keys/deputy.key", home / "mail/crew.invite"

        def trust():
            with Workstation(home / "data") as project:
                return project.state.trust_store

        def laptop(folder, *, founded):
            if not holds_project(folder):
                return False
            with Workstation(folder) as project:
                assert membership.has_joined(project), "A laptop lacks its key."
                for key in project.state.trust_store.supervisors if founded else ():
                    assert _key_in(key_files.supervisor_key_path(folder, key)), "A supervisor's key is lost."
                return founded or bool(project.racks())

        def witness():
            paths = [key_files.witness_key_path(home / "data", key) for key in trust().witnesses]
            assert all(map(_key_in, paths)), "A witness is admitted, and their key is lost."
            return bool(paths)

        def deputised():
            keys = set(trust().supervisors) - {founder}
            assert keys <= {_key_in(deputy)}, "A deputy is admitted, and their key is lost."
            return bool(keys)

        def invited():
            if not invitation.exists():
                return False
            (card := Invitation(invitation)).check()
            assert card.key.public in trust().invitations, "An invitation's record is lost."
            return True

        yield Output(
            "A new project",
            ("init", "Hall move", "--supervisor", "Supervisor"),
            partial(laptop, home / "first/fieldkit", founded=True),
            "first/fieldkit",
        )
        yield Output(
            "A witness's key", ("crew", "witness", "Site manager", "--company", "Example Cloud"), witness
        )
        yield Output("A deputy's key", ("crew", "deputy", "Deputy", "--out", deputy, "--force"), deputised)
        yield Output("An invitation", ("invite", "--out", invitation), invited)
        yield Output(
            "A joined laptop",
            ("join", invitation, "--name", "Technician"),
            partial(laptop, home / "second/fieldkit", founded=False),
            "second/fieldkit",
        )


class Papers(Outputs):
    """A sign-off into a new folder, a sign-off over its draft, and labels."""

    def lay_out(self, home):
        with new_project(home / "data") as project:
            rack = signed_rack(project)
            draft, signed = (signoff.make_report(project, rack, draft=one).content for one in (True, False))
        (old := home / "A01.pdf").write_bytes(draft)
        new, labels = home / "papers/wave 1/A01.pdf", home / "labels.zpl"

        def holds_signed(path, before):
            content = path.read_bytes() if path.exists() else None
            assert content in (before, signed), f"{path.name} is half-written."
            return content == signed

        def printable():
            paths = list(home.glob("labels*.zpl"))
            assert all(file_marks.is_intact(path.read_bytes()) for path in paths), "Labels are half-written."
            return bool(paths)

        yield Output("A sign-off", ("report", "A01", "--out", new), partial(holds_signed, new, None))
        yield Output("A sign-off", ("report", "A01", "--out", old), partial(holds_signed, old, draft))
        yield Output("A file of labels", ("labels", "A01", "--kind", "rack", "--out", labels), printable)


class Export(Outputs):
    """The as-built pack, into a new folder and into an empty one."""

    def lay_out(self, home):
        with new_project(home / "data") as project:
            signed_rack(project)
        new, empty = home / "customer/wave 1", home / "empty"
        empty.mkdir()

        def whole(folder):
            if folder == empty and not (folder / "manifest.json").exists():
                shutil.rmtree(folder)  # its entries arrive one by one, and the manifest last
                folder.mkdir()
                return False
            assert not folder.exists() or verify_path(folder).ok, "An export is half-written."
            return folder.exists()

        for folder in (new, empty):
            yield Output("An export", ("export", "--out", folder), partial(whole, folder))


class Recover(Outputs):
    """A damaged database, whose log alone holds a leak that was never synced."""

    def lay_out(self, home):
        with new_project(home / "data") as project:
            rack = add_rack(project, trunks=1)
            syncing.sync(project, str(home / "old stick"))
            project.store.database.sql("PRAGMA wal_checkpoint(TRUNCATE)")
            attempts.report_leak(project, rack)
            shutil.copytree(home / "data", folder := home / "damaged")
            every = ids(project)
        with (folder / DATABASE).open("r+b") as file:
            file.write(bytes(100))

        def rebuilt():
            with suppress(Damaged, BadInput), Workstation(folder) as project:
                return ids(project) == every
            return False

        yield Output("A rebuilt project", ("recover", home / "old stick"), rebuilt, folder.name)


class Upgrade(Outputs):
    """The first command on a project of release 0.1, which backs it up and migrates it."""

    def lay_out(self, home):
        new_project(home / "data").close()
        for name in ("old", "upgraded"):
            shutil.unpack_archive(FROZEN / "project.zip", home / name)
        with Workstation(home / "upgraded") as project:
            before, racks = ids(project), project.racks()
        shutil.rmtree(home / "upgraded")

        def noted():
            with Workstation(home / "old") as project:
                here = ids(project)
                assert before <= here, "A record of release 0.1 is lost."
                assert [rack.state for rack in project.racks()] == [rack.state for rack in racks]
                assert not file_damage(project.store.database), "The upgrade damaged the database."
            (backup,) = (home / "old").glob("*-schema-*.db")
            assert salvage.ask(backup, "SELECT count(*) FROM record") == [(len(before),)], (
                "The backup is lost."
            )
            return here != before

        yield Output("A note", ("note", "A05", "As found", *BY), noted, "old")


WORKLOADS = {workload.__name__.lower(): workload for workload in (Keys, Papers, Export, Recover, Upgrade)}
