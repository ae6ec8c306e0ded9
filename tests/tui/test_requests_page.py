"""Requests in the app."""

import textwrap

import pytest

from fieldkit.actions.approvals import approving, asking
from fieldkit.actions.work import corrections, request_queue
from fieldkit.common import codes
from fieldkit.rules.records.requests import write_approval
from tests.support import PASSPHRASE, add_rack, advance, carry, second_laptop, supervisor
from tests.tui.driver import drive

STEP = "map-topology"


async def ask_to_waive(ui, rack, offer, *keys):
    await ui.open(rack, STEP)
    await ui.press("o")
    await ui.choose("Waive this step")
    await ui.press(*keys)
    assert ui.shows(offer) and ui.shows("makes a request"), ui.text
    await ui.fill("No access")
    await ui.press("y")
    await ui.see("QR 1 of 2")
    return ui.page.code


async def approve(ui):
    await ui.see("Reason: No access")
    await ui.press("y")
    await ui.fill(PASSPHRASE)
    await ui.see("Send it back")
    return ui.page.code


@pytest.mark.slow
async def test_a_waiver_by_scan_and_paste(project, tmp_path):
    rack = add_rack(project)
    with second_laptop(project, tmp_path / "far", "Technician") as far:
        advance(far, rack, STEP)
        async with drive(far) as ui:
            request = await ask_to_waive(ui, rack, "No supervisor's key")
            await ui.press("space")
            assert not ui.shows("Reason")
        async with drive(project) as ui:
            second, first = reversed(codes.split(request, 154))
            await ui.scan(second)
            await ui.see("Still to come: 1")
            await ui.scan(first)
            await ui.see("lacks the latest records of A01")
            approval = await approve(ui)
        async with drive(far) as ui:
            await ui.paste("\n".join(textwrap.wrap(approval.lower(), 50)))
            await ui.see("and recorded: Waive")
        assert far.progress(rack)[STEP].waived


@pytest.mark.slow
async def test_the_queue_on_the_board(project, tmp_path):
    rack = add_rack(project)
    with second_laptop(project, tmp_path / "far", "Technician") as far:
        advance(far, rack, STEP)
        async with drive(far) as ui:
            await ask_to_waive(ui, rack, "No supervisor's key")
        carry(far, project)
        async with drive(project) as ui:
            await ui.menu("Board")
            assert ui.shows("Requests (1) Waive map-topology"), ui.text
            await ui.press("r", "a")
            await approve(ui)
        carry(project, far)
        async with drive(far) as ui:
            await ui.see("1 to redeem")
            await ui.menu("Requests")
            await ui.press("y")
            await ui.see("redeemed")
        assert far.progress(rack)[STEP].waived


@pytest.mark.slow
async def test_a_laptop_with_a_key_offers_a_request_before_the_reason(project):
    advance(project, rack := add_rack(project), STEP)
    async with drive(project) as ui:
        await ask_to_waive(ui, rack, "The supervisor is elsewhere", "f4")
    assert len(request_queue.queue(project)) == 1 and not project.progress(rack)[STEP].waived


@pytest.mark.slow
@pytest.mark.parametrize("way", ["paste", "scan"])
async def test_a_code_is_no_answer_to_a_step(project, way):
    advance(project, rack := add_rack(project), "position")
    request = asking.ask(
        project, lambda key: corrections.waive(project, rack, "position", "No marks", supervisor=key)
    )
    async with drive(project) as ui:
        await ui.open(rack, "position")
        await getattr(ui, way)(write_approval(request, supervisor(project), "Supervisor"))
        await ui.see("and recorded: Waive")
    assert project.progress(rack)["position"].waived


@pytest.mark.slow
async def test_an_import_that_supersedes_warns_the_asker_once_and_the_supervisor_too(project, tmp_path):
    advance(project, rack := add_rack(project, procedure="move-only"))
    (tmp_path / "racks.csv").write_text("rack,operating_bar\nA01,3.5\n")
    with second_laptop(project, tmp_path / "far", "Technician") as far:
        async with drive(far) as ui:
            await ui.menu("Import a plan")
            await ui.fill(str(tmp_path / "racks.csv"))
            for question in ("needs a supervisor", "Supersede the signature?", "from afar?"):
                await ui.see(question)
                await ui.press("y")
            await ui.see("Send it to a supervisor")
            await ui.press("space")
            await ui.see("Nothing is imported until")
            seen = approving.examine(project, request_queue.queue(far)[0].request)
            assert "A01 is signed" in seen.warnings[-1]
            await ui.paste(approving.approve(project, seen, supervisor(project)))
            await ui.see("and recorded: Change the plan")
        assert not far.summary(rack).signed
