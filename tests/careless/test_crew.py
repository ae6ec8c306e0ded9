"""The short form. `python -m tests.careless` is the long one: see docs/maintainer/testing.md."""

import pytest

from fieldkit.actions.work import attempts, signatures
from fieldkit.common.errors import Refused
from fieldkit.rules.engine.states import State
from tests.careless import measuring, play
from tests.careless.hands import END, Hands
from tests.careless.moves import CARELESS
from tests.careless.truth import Claim


def played_with_no_finding(story):
    here = story.play()
    for kind in here.findings:
        pytest.fail(play.account(story, kind), pytrace=False)
    return here


@pytest.mark.parametrize(
    ("move", "hand_over"), [*((move, False) for move in CARELESS), ("borrow leak", True)]
)
def test_no_one_move_gets_a_bad_rack_powered_or_signed(move, hand_over):
    start = "receive" if move == "receive_again" else "pressure-hold"
    turn = play.Turn(move, "A01", "first", move, hand_over)
    here = played_with_no_finding(play.Story(move, start, (turn,), finish=False))
    assert here.truth.faults or here.truth.claims, "The move never came to its point."


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(0, len(CARELESS), 13))
def test_several_moves_get_no_false_pass_and_leave_a_way_on(seed):
    played_with_no_finding(play.story_of(seed))


def test_a_story_goes_on_when_the_pack_to_cut_off_has_been_merged():
    moves = [
        ("reuse_after link retouched", "A01", "first"),
        ("repair", "A02", "first"),
        ("cut_off_pack for now", "A02", "second"),
        ("repair", "A01", "first"),
        ("sync", "A01", "first"),
        ("cut_off_pack for now", "A01", "second"),
    ]
    story = play.Story(5735, END, tuple(play.Turn(*one, f"5735 {n}") for n, one in enumerate(moves)))
    assert "merged into a later one" in "\n".join(played_with_no_finding(story).diary)


def test_a_stale_retest_does_not_let_a_pass_stand_that_never_saw_the_leak():
    def story(here):
        first, second = (Hands(here, laptop, "A01") for laptop in here.laptops.values())
        second.do("pressure-hold")
        theirs = here.world.used[-1]
        first.tried("reports a leak", attempts.report_leak, first.id, "at the manifold")
        assert first.reach("pressure-hold")
        assert first.give(theirs, Claim("the other laptop's log"))[0].passed
        here.sync_all()
        for hands in (first, second):
            assert hands.progress["pressure-hold"].state is State.STALE
        assert first.work()

    play.run(story, "pressure-hold", 0)


def test_a_shared_trunk_retested_with_another_laptops_old_table_reopens_both_racks_at_the_sync():
    def story(here):
        first, second = (Hands(here, laptop, "A02") for laptop in here.laptops.values())
        second.give(measuring.fibres(here, "LINK-9", form="table"))
        theirs = here.world.used[-1]
        here.truth.spoil("dirt", "LINK-9", 4)
        assert not first.give(measuring.fibres(here, "LINK-9", form="table"))[0].passed
        assert first.give(theirs, Claim("the other laptop's table", frozenset([theirs.record])))[0].passed
        assert first.work() and first.at("A01").work()  # this laptop cannot tell it from a retest
        here.sync_all()
        for hands in (first, second):
            for rack in ("A01", "A02"):
                progress = hands.at(rack).progress
                assert not progress["otdr"].done and not progress.signature("moved")
        here.check_standing()

    assert not play.run(story, END, 0).findings


def test_a_bad_rack_that_is_signed_is_found():
    def story(here):
        hands = Hands(here, here.laptops["first"], "A01")
        here.truth.spoil("gpu", "A01")
        hands.do("stress")
        here.check_standing()
        assert not here.findings
        hands.waive("stress", "No time to mend it.")
        assert hands.work()

    assert list(play.run(story, END, 0).findings) == ["a fail at stress"]


@pytest.mark.slow
def test_a_dead_end_is_found_and_told_without_needless_moves(monkeypatch):
    def refuse(*_, **__):
        raise Refused("Never.")

    story = play.Story(7, "pressure-hold", (play.Turn("sync", "A01", "first", "1"),))
    assert not story.play().findings
    monkeypatch.setattr(signatures, "sign", refuse)
    told = play.account(story, "dead end at sign-moved").splitlines()
    assert told[0].startswith("seed 7") and told[-1].endswith("Never.") and "sync" not in told
