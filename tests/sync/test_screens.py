"""Sync, the board and the crew, by keys."""

from fieldkit.actions.project.paths import DATABASE
from fieldkit.actions.sync import membership, sync_report, syncing
from fieldkit.actions.work import attempts
from fieldkit.tui.services import syncing as service
from tests.support import PASSPHRASE, advance, do, supervisor
from tests.sync.laptops import ids, meet
from tests.tui.driver import drive


async def test_one_key_syncs_and_a_background_merge_raises_the_alarm(
    project, other, rack, stick, monkeypatch
):
    monkeypatch.setattr(service, "EVERY_SECONDS", 0)
    other.switch_person("Night [/shift]")
    attempts.report_leak(other, rack, "at the [return] coupling")
    advance(project, rack, until="switches-on")
    async with drive(project) as ui:
        await ui.see(f"{len(ids(project))} only here")
        await ui.press("f5")
        await ui.choose("A USB stick")
        await ui.fill(stick)
        await ui.see("The stick can be pulled")
        await ui.see("synced")
        assert syncing.only_here(project).records == 0

        syncing.sync(other, stick)
        await ui.see("Technician powered on A01 while another laptop held a failed")
        assert sync_report.pending(project).alarms
        await ui.press("space")
        await ui.until(lambda: not sync_report.pending(project).alarms)
        await ui.see("F5: read sync")
        await ui.press("f5")
        await ui.see("CONFLICT A01 pressure-hold")
        await ui.see("FAIL by Night [/shift]")
        await ui.press("space")
        await ui.menu("Sync places")
        await ui.see("Only on this laptop nothing")
        await ui.press("escape", "b")
        await ui.see("Powered on over a failed hold: A01")
        await ui.see("pressure-hold conflict")


async def test_a_supervisor_invites_and_a_new_laptop_joins(project, tmp_path):
    card = tmp_path / "crew.invite"
    async with drive(project) as ui:
        await ui.menu("Invite a laptop")
        await ui.fill(PASSPHRASE)
        await ui.see("Save the invitation")
        await ui.fill(str(card))
        await ui.see("Invitation written")
    async with drive(tmp_path / "new") as ui:
        await ui.press("j")
        await ui.fill(str(card))
        await ui.see("Join Test move")
        await ui.fill("Night shift")
        await ui.see("A01")
        assert (ui.app.project.person, membership.has_joined(ui.app.project)) == ("Night shift", True)


async def test_a_supervisor_adds_a_deputy_and_revokes_a_laptop(project, other, rack, stick):
    do(other, rack, "identify")
    meet(stick, other, project)
    sync_report.acknowledge(project)
    async with drive(project) as ui:
        await ui.menu("Laptops and supervisors")
        await ui.see("Add a deputy or a recovery key")
        await ui.press("down", "x")
        await ui.see("It worked on A01.")
        await ui.fill("Left on a train", "")
        await ui.press("y")
        await ui.fill(PASSPHRASE)
        await ui.see("REVOKED")
        await ui.press("d")
        await ui.fill(PASSPHRASE)
        await ui.choose("A deputy who signs on this laptop")
        await ui.fill("Second", "another phrase", "another phrase")
        await ui.press("y")
        await ui.see("Second is now a supervisor")
    assert not project.state.trust_store.active(other.key.public)
    assert project.unlock("another phrase").public != supervisor(project).public


async def test_a_damaged_database_is_named_and_recovered(project, stick):
    syncing.sync(project, stick)
    everything = ids(project)
    project.close()
    (project.folder / DATABASE).write_bytes(b"junk" * 2000)
    async with drive(project.folder) as ui:
        await ui.see("damaged")
        await ui.press("r")
        await ui.choose("A USB stick")
        await ui.fill(stick)
        await ui.see("The old database is kept")
        await ui.press("space")
        await ui.menu("Verify the records")
        await ui.see("VERIFIED")
        assert (ui.shows("NOT VERIFIED"), ids(ui.app.project)) == (False, everything)
