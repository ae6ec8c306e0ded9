"""Approval from afar, between a supervisor's laptop and one that holds no key."""

import textwrap
from dataclasses import replace
from functools import partial

import pytest

from fieldkit.actions.approvals import approving, asking, pictures, reading, redeeming
from fieldkit.actions.plans import editing
from fieldkit.actions.sync import membership
from fieldkit.actions.work import attempts, corrections, punch, request_queue, runs
from fieldkit.common import codes
from fieldkit.common.errors import BadInput, FieldkitError, Refused
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.requests import read_request, write_approval, write_request
from fieldkit.rules.records.signing import SigningKey
from fieldkit.rules.signoff.exceptions import exceptions
from tests.support import add_rack, advance, all_records, carry, do, second_laptop, state, supervisor

STEP = "map-topology"


@pytest.fixture
def rack(project):
    return add_rack(project)


@pytest.fixture
def far(project, rack, tmp_path):
    with second_laptop(project, tmp_path / "far", "Technician") as laptop:
        yield laptop


@pytest.fixture
def step(far, rack):
    """A step that has failed on the far laptop alone."""
    found = advance(far, rack, STEP).next.id
    attempts.fail(far, rack, found, "No camera allowed")
    return found


def ask(far, action, *args, **named):
    return asking.ask(far, lambda key: action(far, *args, **named, supervisor=key))


def examine(project, request):
    return approving.examine(project, read_request(request.code, project.id))


def approve(project, request):
    return approving.approve(project, examine(project, request), supervisor(project))


def test_a_waiver_is_approved_by_a_laptop_that_lacks_the_records(project, far, rack, step):
    before = len(far.history(rack).records)
    request = ask(far, corrections.waive, rack, step, "The site bans cameras")
    assert len(far.history(rack).records) == before and state(far, rack, step) == "failed"
    seen = examine(project, request)
    assert seen.lacks_records and seen.racks == ["A01"] and len(seen.warnings) == 2
    assert seen.asks[0].startswith(f"Waive {step}") and seen.asks[1:] == ["  Reason: The site bans cameras"]
    code = approve(project, request)
    assert len(code) == 117 and len(request.code) < 286 and (code + request.code).isalnum()
    (record,) = redeeming.redeem(far, "\n".join(textwrap.wrap(code.lower(), 30))).records
    assert Record.checked(record.body, record.signature).endorser == supervisor(project).public
    with pytest.raises(Refused, match="good once"):
        redeeming.redeem(far, code)
    carry(far, project)
    assert project.progress(rack)[step].waived and request_queue.queue(project) == []
    assert "asked by Technician" in exceptions(project.progress(rack))[-1].text


def test_a_second_approval_of_one_request_revives_no_voided_waiver(project, far, rack, step):
    request = ask(far, corrections.waive, rack, step, "Banned")
    first, second = (write_approval(request, supervisor(project), "Supervisor") for _ in range(2))
    corrections.void(far, rack, redeeming.redeem(far, first).records[0].id, "Wrong rack")
    with pytest.raises(Refused, match="good once"):
        redeeming.redeem(far, second)


def test_no_altered_code_is_taken(project, far, rack, step):
    request = ask(far, corrections.waive, rack, step, "Banned")
    code, count = approve(project, request), len(all_records(far))
    for text, read in (
        (code, partial(redeeming.redeem, far)),
        (request.code, partial(read_request, project=far.id)),
    ):
        for at, was in enumerate(text):
            for altered in (text[:at] + "AB"[was == "A"] + text[at + 1 :], text[:at]):
                with pytest.raises(FieldkitError):
                    read(altered)
    payload = codes.decode("FKA", code, "an approval")
    other = ask(far, corrections.waive, rack, step, "Another reason")
    forged = [
        codes.encode("FKA", payload[:-1] + bytes([payload[-1] ^ 1])),
        codes.encode("FKA", payload + payload[4:]),
        codes.encode(
            "FKA", codes.decode("FKA", write_approval(other, SigningKey(), ""), "")[:4] + payload[4:]
        ),
        write_approval(request, far.key, "Supervisor"),
    ]
    for altered in forged:
        with pytest.raises(codes.Altered):
            redeeming.redeem(far, altered)
    assert len(all_records(far)) == count + 1  # the other request


def test_new_trouble_on_the_step_ends_an_approval_and_other_work_does_not(project, far, rack, step):
    stale = ask(far, corrections.waive, rack, step, "Banned")
    code = approve(project, stale)
    attempts.fail(far, rack, step, "And the door is dented")
    with pytest.raises(Refused, match=r"has failed since.*dented"):
        redeeming.redeem(far, code)
    fresh = ask(far, corrections.waive, rack, step, "Banned")
    corrections.note(far, rack, "Waiting")
    redeeming.redeem(far, approve(project, fresh))
    assert far.progress(rack)[step].waived and request_queue.queue(far) == []


def test_a_fail_that_the_request_had_not_seen_is_never_waived(project, far, rack, step):
    carry(far, project)
    request = ask(far, corrections.waive, rack, step, "Banned")
    code = approve(project, request)
    attempts.fail(project, rack, step, "Found at the other site")
    assert "has failed since" in examine(project, request).blocks[0]
    redeeming.redeem(far, code)
    carry(project, far)
    assert state(far, rack, step) == "conflict"


@pytest.mark.parametrize("since", ["passed", "blocked", "new run", "withdrawn", "revoked"])
def test_the_rules_are_checked_again(project, far, rack, step, since):
    request = ask(far, corrections.waive, rack, step, "Banned")
    code = approve(project, request)
    if since == "passed":
        do(far, rack, step)
    elif since == "blocked":
        attempts.fail(far, rack, far.progress(rack).procedure.before[step][0], "Wrong")
    elif since == "new run":
        runs.begin_run(far, rack, reason="Again", supervisor=supervisor(project))
    elif since == "withdrawn":
        request_queue.close(far, request)
    else:
        carry(far, project)
        membership.revoke(project, far.key.public, "Lost", supervisor=supervisor(project))
        carry(project, far)
    count = len(all_records(far))
    with pytest.raises(Refused, match=since):
        redeeming.redeem(far, code)
    assert len(all_records(far)) == count


def test_an_action_of_several_records_is_stored_whole(project, far, rack):
    each = next(one.id for one in far.progress(rack).steps.values() if one.step.each and not one.step.safety)
    items = len(advance(far, rack, each)[each].cells)
    request = ask(far, corrections.waive, rack, each, "No printer")
    assert f"for {items} items" in examine(project, request).asks[0]
    records = redeeming.redeem(far, approve(project, request)).records
    assert len(records) == items > 1 and far.progress(rack)[each].waived
    assert all(Record.checked(record.body, record.signature) for record in records)


def test_a_plan_or_a_punch_item_that_has_changed_since_needs_a_new_request(project, far, rack, step):
    item = punch.add(far, rack, "Rear door dented", grade="A")
    lower = ask(far, punch.regrade, item.id, "C", reason="Cosmetic")
    assert examine(project, lower).asks[:2] == [
        f"Lower punch item {item.id} on A01 to grade C.",
        "  Reason: Cosmetic",
    ]
    change = ask(far, editing.set_figures, rack, {"operating_bar": "2"})
    punch.fix(far, item.id)
    editing.set_figures(far, rack, {"operating_bar": "2.5"}, supervisor=supervisor(project))
    for request in (lower, change):
        with pytest.raises(Refused, match="has changed"):
            redeeming.redeem(far, approve(project, request))


def test_a_handmade_request_hides_nothing_and_gets_no_signature(project, far, rack, step):
    (draft,) = ask(far, corrections.waive, rack, step, "Banned").drafts

    def handmade(**data):
        drafts = [replace(draft, data={**draft.data, **data})]
        wide = far.state.dag.records.__contains__
        code = write_request(
            far.id, far.key.public, "T\nApproved", far.clock.now(), drafts, wide, lambda _: "A02"
        )
        return approving.examine(project, read_request(code, far.id))

    seen = handmade(note="Fine\nWaive nothing", start="x")
    assert seen.asks[1:] == ["  Reason: Fine Waive nothing", "  start: x"] and seen.racks == ["A01"]
    assert "\n" not in seen.origin
    assert all("cannot be waived" in handmade(step=one).blocks[0] for one in ("pressure-hold", "sign-moved"))
    with pytest.raises(Refused, match="own laptop"):
        handmade(step="sign-moved", source="signature")
    with pytest.raises(BadInput, match="another project"):
        read_request(seen.request.code, "0" * 32)


def test_a_void_counts_only_for_the_step_that_was_shown(project, far, rack, step):
    fail = far.progress(rack)[step].attempts[0]
    request = ask(far, corrections.void, rack, fail.id, "Wrong rack")
    assert f"Void the fail result of {step}" in examine(project, request).asks[0]
    lie = {**request.drafts[0].data, "target": ["identify", "inconclusive"]}
    far.append(rack, request.drafts[0].kind, lie, endorser=supervisor(project))
    assert state(far, rack, step) == "failed"


def test_a_code_is_read_from_a_picture_or_from_its_parts(far, rack, step, tmp_path):
    code = ask(far, corrections.waive, rack, step, "Banned").code
    pictures.save(code, tmp_path / "qr.png")
    parts = codes.split(code, 154)
    assert reading.code_in([str(tmp_path / "qr.png")]) == reading.code_in(parts[::-1]) == code
    assert all(len(rows) <= 21 for rows in pictures.on_screen(code, 44, 21))
    with pytest.raises(codes.PartsMissing, match="come: 2"):
        reading.code_in(parts[:1])
