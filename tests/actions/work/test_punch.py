"""The punch list's rules, on one laptop and across two."""

import pytest

from fieldkit.actions.sync import membership
from fieldkit.actions.verify import derived_tables
from fieldkit.actions.work import punch, signatures
from fieldkit.common.errors import BadInput, NeedsSupervisor, Refused
from fieldkit.rules.engine.punch import same_person
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.signoff.revisions import revisions
from fieldkit.rules.sync_report import punch_news
from tests.support import add_rack, advance, carry, new_project, second_laptop, supervisor


@pytest.fixture
def one(tmp_path):
    with new_project(tmp_path / "one") as project:
        add_rack(project, trunks=1)
        yield project


@pytest.fixture
def rack(one):
    return one.rack("A01")


def by(project, person):
    project.switch_person(person, remember=False)
    return project


def sign(project, rack):
    return signatures.sign(project, rack, "moved", supervisor=supervisor(project))


def ready(project, rack):
    advance(project, rack, project.progress(rack).procedure.with_role("moved").id)


def merged(one, two, item):
    carry(one, two)
    carry(two, one)
    here, there = (punch.find(project, item.id) for project in (one, two))
    assert punch.to_data(one, here) == punch.to_data(two, there)
    return here.grade, here.state


def test_an_a_blocks_signing_until_closed_and_supersedes_a_signature_that_missed_it(one, rack, tmp_path):
    ready(one, rack)
    punch.add(one, rack, "Scuffed panel", grade="c")
    before = derived_tables.recomputed(one, rack)
    item = punch.add(one, rack, "Rear door dented", grade="A")
    assert list(punch_news(before, one.progress(rack))) == [f"A01: punch item {item}"]
    with pytest.raises(Refused, match="Rear door dented"):
        sign(one, rack)
    punch.fix(by(one, "First Technician"), item.id)
    with pytest.raises(Refused, match="other than the fixer"):
        sign(one, rack)
    punch.close(by(one, "Second Technician"), item.id)
    with second_laptop(one, tmp_path / "two") as two:
        sign(one, rack)
        punch.add(one, rack, "Label peeling")
        assert one.summary(rack).signed == "moved"
        assert one.summary(rack).punch == {"B": 1, "C": 1}
        punch.reopen(two, item.id)
        punch.fix(two, item.id)
        punch.close(by(two, "Technician"), item.id)
        carry(two, one)
    assert item.id in revisions(one.progress(rack))[0].lapsed
    sign(one, rack)
    assert [revision.current for revision in revisions(one.progress(rack))] == [False, True]
    assert not derived_tables.differs(one, derived_tables.recomputed(one, rack))


def test_a_signature_made_past_an_open_a_does_not_hold(one, rack, monkeypatch):
    ready(one, rack)
    item = punch.add(one, rack, "Rear door dented", grade="A")
    with monkeypatch.context() as patch:
        patch.setattr(signatures, "unsignable", lambda *_: [])
        sign(one, rack)
    punch.regrade(one, item.id, "C", reason="Cosmetic", supervisor=supervisor(one))
    assert "was not closed when it was signed" in revisions(one.progress(rack))[0].lapsed


def test_the_fixer_cannot_close_under_any_spelling(one, rack):
    item = punch.add(one, rack, "Rear door dented")
    with pytest.raises(Refused, match="not fixed yet"):
        punch.close(one, item.id)
    punch.fix(by(one, "Night Technician"), item.id)
    for name in ("night  technician ", "NIGHTTECHNICIAN", "Night\u200d Techniçian.", "\uff2eight-Technician"):
        with pytest.raises(Refused, match="someone else"):
            punch.close(by(one, name), item.id)
    assert not same_person("Technician 1", "Technician 2")
    assert not same_person("राम", "रमा")


def test_lowering_takes_a_supervisor_and_raising_does_not(one, rack):
    item = punch.add(one, rack, "Rear door dented", grade="C")
    assert punch.regrade(one, item.id, "a").blocks
    with pytest.raises(NeedsSupervisor):
        punch.regrade(one, item.id, "B", reason="Cosmetic")
    lowered = punch.regrade(one, item.id, "B", reason="Cosmetic", supervisor=supervisor(one))
    assert (lowered.grade, lowered.lowering.person) == ("B", "Supervisor")


def test_records_that_break_a_rule_count_for_nothing(one, rack):
    item = punch.fix(one, punch.add(one, rack, "Rear door dented", grade="A").id)
    for change in (
        {"action": "close"},
        {"action": "grade", "grade": "C"},
        {"action": "grade"},
        {"action": 1},
    ):
        one.append(rack, RecordKind.NOTE, {"text": "x", "punch": {"of": item.raised.id, **change}})
    assert punch.find(one, item.id) == item


def test_changes_that_had_not_seen_each_other_resolve_to_the_less_closed(one, rack, tmp_path):
    reopened, regraded, twice = (punch.add(one, rack, text) for text in ("Door", "Rail", "Hose"))
    punch.fix(one, reopened.id)
    punch.fix(one, regraded.id)
    with second_laptop(one, tmp_path / "two") as two:
        punch.reopen(one, reopened.id)
        punch.close(two, reopened.id)
        punch.regrade(one, regraded.id, "A")
        punch.close(two, regraded.id)
        punch.regrade(one, twice.id, "C", reason="Minor", supervisor=supervisor(one))
        punch.regrade(two, twice.id, "A")
        assert merged(one, two, reopened) == ("B", "open")
        assert merged(one, two, regraded) == ("A", "fixed")
        assert merged(one, two, twice) == ("A", "open")
        punch.close(two, regraded.id)
        assert merged(one, two, regraded) == ("A", "closed")


def test_a_revoked_laptop_can_raise_but_not_close(one, rack, tmp_path):
    item = punch.fix(one, punch.add(one, rack, "Rear door dented", grade="A").id)
    with second_laptop(one, tmp_path / "two") as two:
        carry(two, one)
        membership.revoke(one, two.key.public, reason="Lost", supervisor=supervisor(one))
        punch.close(two, item.id)
        punch.add(two, rack, "Rail bent", grade="A")
        carry(two, one)
    assert [item.state for item in punch.items(one)] == ["fixed", "open"]


def test_only_an_a_is_stored_as_a_kind_that_stops_release_0_1(one, rack):
    minor = punch.reopen(one, punch.fix(one, punch.add(one, rack, "Scuff").id).id)
    assert {record.kind for record in minor.records} == {"note"}
    assert punch.regrade(one, minor.id, "A").records[-1].kind == "punch"


def test_ids_by_prefix_and_bad_input(one, rack):
    item = punch.add(one, rack, "Jacket nicked", item="a01-t01", due="14 March 2031", owner=" Cabling ")
    assert (item.item, item.due, item.owner) == ("A01-T01", "2031-03-14", "Cabling")
    assert punch.find(one, item.id[:3].lower()) == item
    for typed in ("", "P", "%", "PZZZZZZZZ"):
        with pytest.raises(BadInput):
            punch.find(one, typed)
    for bad in ({"grade": "D"}, {"due": "soon"}, {"item": "T99"}):
        with pytest.raises(BadInput):
            punch.add(one, rack, "Text", **bad)
    assert punch.items(one) == [item]
