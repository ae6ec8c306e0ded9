import re
from datetime import timedelta

import pytest

from fieldkit.actions.project.paths import holds_project
from fieldkit.actions.sync import membership, syncing
from fieldkit.actions.verify.records import verify_path
from fieldkit.actions.work import attempts
from fieldkit.common.errors import BadInput, NeedsSupervisor, NotSaved, Refused
from fieldkit.rules.records.signing import fingerprint
from fieldkit.rules.signoff.review import for_review
from tests.support import PASSPHRASE, add_rack, advance, do, new_project, state, supervisor
from tests.sync.laptops import WrongClock, ids, invited, meet, told


def revoke(project, key, **more):
    return membership.revoke(project, key, "Lost", supervisor=supervisor(project), **more)


@pytest.fixture
def card(project, rack, tmp_path):
    path = tmp_path / "crew.invite"
    membership.invite(project, path, supervisor=supervisor(project))
    return path


def test_an_invitation_is_enough_to_start_work(project, rack, card, tmp_path):
    assert verify_path(card).ok
    with membership.join(tmp_path / "new", card, "Deputy") as laptop:
        do(laptop, rack, "identify")
        assert laptop.progress(rack)["identify"].attempts[0].record.person == "Deputy"
        assert ids(project) < ids(laptop)
        with pytest.raises(Refused, match="no supervisor's key"):
            laptop.unlock(PASSPHRASE)


def test_only_a_supervisor_invites_and_a_failed_invitation_leaves_nothing(project, tmp_path):
    before, plan = ids(project), tmp_path / "plan.csv"
    plan.write_bytes(b"rack,type")
    with pytest.raises(NeedsSupervisor):
        membership.invite(project, tmp_path / "crew.invite")
    with pytest.raises(BadInput, match="exists already"):
        membership.invite(project, plan, supervisor=supervisor(project))
    with pytest.raises(NotSaved):
        membership.invite(project, plan / "crew.invite", supervisor=supervisor(project))
    assert ids(project) == before


def test_a_damaged_invitation_makes_no_project(card, tmp_path):
    content = bytearray(card.read_bytes())
    content[content.rindex(b"\x1f\x8b\x08") + 30] ^= 1
    card.write_bytes(content)
    with pytest.raises(BadInput, match="damaged"):
        membership.join(tmp_path / "new", card, "Deputy")
    assert not holds_project(tmp_path / "new")


def test_joining_twice_is_harmless_and_another_project_is_left_alone(card, tmp_path):
    with membership.join(tmp_path / "new", card, "Deputy") as first:
        before = first.key.public, ids(first)
    with membership.join(tmp_path / "new", card, "Deputy") as again:
        assert (again.key.public, ids(again)) == before
    new_project(tmp_path / "practice", practice=True).close()
    with pytest.raises(Refused, match="another project"):
        membership.join(tmp_path / "practice", card, "Deputy")


def test_a_revoked_laptop_keeps_its_known_work_and_its_fails(project, other, rack, stick, tmp_path):
    do(other, rack, "identify")
    meet(stick, other, project)
    revoke(project, other.key.public)
    do(other, rack, "map-topology")
    attempts.report_leak(other, rack)
    meet(stick, other, project)
    for laptop in (project, other):
        states = [state(laptop, rack, step) for step in ("identify", "map-topology", "pressure-hold")]
        assert states == ["passed", "ready", "failed"]
    report = told(other)
    assert "THIS LAPTOP IS REVOKED" in report
    assert "REOPENED  A01  map-topology" in report
    with pytest.raises(Refused, match="revoked"):
        do(other, rack, "map-topology")

    membership.invite(project, tmp_path / "second.invite", supervisor=supervisor(project))
    membership.rejoin(other, tmp_path / "second.invite", "Deputy")
    do(other, rack, "map-topology")
    meet(stick, other, project)
    assert state(project, rack, "map-topology") == "passed"


def test_work_since_a_laptop_was_lost_can_be_disowned_though_it_is_backdated(project, other, rack, stick):
    do(other, rack, "identify")
    other.clock = WrongClock(hours=2)
    do(other, rack, "map-topology")
    other.clock = WrongClock(hours=-5)
    attempts.fail(other, rack, "identify", "To be covered")
    do(other, rack, "identify")
    meet(stick, other, project)
    revoke(project, other.key.public, since=project.clock.now() + timedelta(hours=1))
    assert [a.counts for a in project.progress(rack)["identify"].attempts] == [True, True, False]
    assert state(project, rack, "identify") == "failed"
    assert not project.progress(rack)["map-topology"].attempts[0].counts


def test_a_revoked_invitation_keeps_those_who_had_joined(project, rack, card, stick, tmp_path):
    with membership.join(tmp_path / "early", card, "Deputy") as early:
        meet(stick, early, project)
        revoke(project, membership.member_called(project, "crew").key)
        with membership.join(tmp_path / "late", card, "Stranger") as late:
            do(late, rack, "identify")
            meet(stick, late, project, early)
            assert (membership.has_joined(early), membership.has_joined(late)) == (True, False)
    assert state(project, rack, "identify") == "ready"
    assert "joined, but is revoked" in told(project)


def test_a_recovery_key_outlives_a_forgotten_passphrase(project, other, rack, stick, tmp_path):
    first, spare = supervisor(project), tmp_path / "safe.key"
    assert membership.needs_deputy(project)
    with pytest.raises(Refused, match="tells them apart"):
        membership.add_deputy(project, "Deputy", PASSPHRASE, supervisor=first)
    with pytest.raises(Refused, match="cannot revoke itself"):
        revoke(project, first.public)
    membership.add_deputy(project, "Recovery key", "in the safe", spare, supervisor=first)
    assert not membership.needs_deputy(project)
    with pytest.raises(Refused, match="Sync, then"):
        membership.install_key(other, spare, "in the safe")
    do(project, rack, "identify")
    meet(stick, project, other)
    assert membership.install_key(other, spare, "in the safe") == "Recovery key"
    for lost in (first.public, project.key.public):
        membership.revoke(other, lost, "Lost", supervisor=other.unlock("in the safe"))
    syncing.sync(other, stick)
    assert (state(other, rack, "identify"), state(other, rack, "map-topology")) == ("passed", "ready")
    assert not other.is_supervisor(first)
    assert not any(b"PRIVATE KEY" in path.read_bytes() for path in tmp_path.glob("stick/**/*.*"))


def test_members_are_found_by_name_or_fingerprint(project, other, stick, tmp_path):
    meet(stick, other, project)
    laptop = membership.member_called(project, " deputy")
    assert (laptop.key, laptop.records, laptop.here) == (other.key.public, 1, False)
    assert membership.member_called(project, laptop.fingerprint[:9].lower()) == laptop
    with pytest.raises(BadInput, match="any of these"):
        membership.member_called(project, "Supervisor")
    with invited(project, tmp_path / "third", "Technician") as third:
        assert [m.name for m in membership.members(third) if m.here] == ["Technician"]


def test_revoking_a_lost_laptop_names_the_racks_to_go_and_look_at(cli, project, other, rack, stick, tmp_path):
    add_rack(project, "A02")
    do(other, rack, "identify")
    meet(stick, other, project)
    name = project.state.trust_store.laptops[other.key.public].name
    membership.invite(project, tmp_path / "spare.invite", supervisor=supervisor(project))
    with membership.join(tmp_path / "spare", tmp_path / "spare.invite", name) as spare:
        meet(stick, spare, project)
        lost, new = (fingerprint(laptop.key.public)[:9] for laptop in (other, spare))
    unclear = cli("--data", project.folder, "crew", "revoke", name).err
    assert re.search(f"oldest first: laptop {lost}, added .*; laptop {new}, added ", unclear)
    said = cli("--data", project.folder, "crew", "revoke", lost).out
    assert "It worked on A01. " in said and "may be energised" in said
    assert cli("--data", project.folder, "crew", "revoke", new, "--json").json["racks"] == []


def test_a_found_laptop_s_work_reopens_steps_and_the_review_says_what_stands(project, other, rack, stick):
    def left_out():
        return [one.text for one in for_review(project.progress(rack)) if one.sort == "ignored"]

    advance(project, rack, "new-seals")
    meet(stick, project, other)
    revoke(project, other.key.public)
    advance(other, rack, "pressure-setup")
    do(project, rack, "new-seals")
    do(project, rack, "torque")
    meet(stick, other, project)
    assert state(project, rack, "torque") == "stale"  # its seals may be the ones that are in
    text = "One pass was left out: its key was revoked or not authorised."
    assert sorted(left_out()) == [text, f"{text} Another pass stands."]
    do(project, rack, "torque")
    assert left_out() == [f"{text} Another pass stands."] * 2


def test_a_laptop_with_no_supervisor_s_key_asks_for_no_passphrase(cli, other, monkeypatch):
    monkeypatch.delenv("FIELDKIT_PASSPHRASE")
    refused = cli("--data", other.folder, "waive", "A01", "identify", "--reason", "No label")
    assert refused.status == 1 and "passphrase" not in refused.err.lower()
    assert "holds no supervisor's key" in refused.err and "--request" in refused.err
