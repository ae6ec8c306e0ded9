from dataclasses import replace
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldkit.common.errors import BadInput
from fieldkit.rules.records.record import as_stored
from fieldkit.rules.steps.fibre.connectors import LinkLayout
from fieldkit.rules.steps.fibre.loss import FibreLimits, changes, judge_fibres, verdict_on
from fieldkit.rules.steps.fibre.shots import Shot, shots_in, to_readings
from fieldkit.rules.steps.fibre.trace import TraceEvent

TERMS = FibreLimits(750, LinkLayout(2, 30_000), (850,))


def event(metres, loss=0, code="1F"):
    return TraceEvent(int(metres * 1000), loss, -45_000 if code[0] != "0" else 0, code, 2300)


def shot(*events, **changed):
    """Through 100 m cords, with the launch cord as the OTDR's offset."""
    usual = {"fibre": 1, "nm": 850, "offset": 100_000, "receive": 100_000, "pulse": 5}
    return Shot(events=tuple(event(*one) for one in events), **usual | changed)


def trunk(near=300, far=300, **changed):
    return shot((0, near), (30, far), (130, 0, "1E"), **changed)


def judged(*shots, **changed):
    terms = replace(TERMS, **changed)
    return verdict_on(terms, judge_fibres(terms, shots))


def says(judgement, verdict, words=""):
    assert judgement.verdict == verdict, judgement.reasons
    assert words in " ".join(judgement.reasons)


@pytest.mark.parametrize("pair", ["near", "far"])
def test_750_passes_and_751_fails(pair):
    on_it, over = judged(trunk(**{pair: 750})), judged(trunk(**{pair: 751}))
    assert on_it.passed and on_it.marginal and not judged(trunk()).marginal
    says(over, "fail", "loses 0.751 dB, over the limit of 0.750")
    assert over.facts == {
        "map": "F",
        "loss": [751],
        "method": "one-way",
        "worst_db": Decimal("0.751"),
        "worst_fibre": 1,
        "summary": "worst 0.751 dB, on fibre 1; one-way",
    }


def test_the_total_is_judged_only_against_a_budget():
    says(judged(trunk(700, 700)), "pass")
    says(judged(trunk(700, 700), budget=1469), "pass")
    says(judged(trunk(700, 700), budget=1468), "fail", "the link loses 1.469 dB")


def test_a_launch_cord_counts_once_however_it_is_declared():
    on_the_trace = ((0, 5000), (100, 300), (130, 400), (230, 0, "1E"))
    for one in (
        trunk(300, 400, launch=100_000),
        shot(*on_the_trace, offset=0, launch=101_000),
        shot(*on_the_trace, offset=0, receive=None),
        shot((-100, 5000), (0, 300), (30, 400), (130, 0, "1E")),
    ):
        assert judged(one).passed
        assert [joint.loss for joint in judge_fibres(TERMS, [one])[0].links[0].joints] == [300, 400]


@pytest.mark.parametrize(
    ("one", "words"),
    [
        (shot((0, 100), (30, 300), (130, 0, "1E"), offset=0, launch=0), "no launch cord"),
        (shot((0, 100), (30, 300), (130, 0, "1E"), offset=0), "no launch cord's length was given"),
        (shot((500, 300), (42_000, 0, "1E"), offset=0, receive=None, pulse=1000), "pair 2 is not detected"),
        (shot((0, 300), (30, 300, "1E"), receive=None), "no receive cord"),
        (shot((0, 300), (30, 20_274, "1E")), "no receive cord after it"),
        (shot((0, 300), (28, 300), (30, 0, "1E"), receive=None), "no receive cord"),
        (shot((30, 300), (130, 0, "1E")), "pair 1 is not detected"),
        (shot((0, 300), (130, 0, "1E")), "pair 2 is not detected"),
        (shot((0, 300), (15, 300), (130, 0, "1E")), "pair 2 is not detected"),
        (trunk(300, 0), "pair 2 has no loss stored"),
        (shot((0, 300), (30, 300), (130, 0)), "does not reach the fibre's end"),
        (shot(), "no event table"),
        (shot((0, 300), (60, 300), (160, 0, "1E")), "it measures 60.0 m"),
        (shot((0, 300), (10, 300), (110, 0, "1E")), "it measures 10.0 m"),
        (shot((-50, 900), (0, 300), (30, 300), (130, 0, "1E")), "a test cord loses 0.900"),
        (trunk(nm=1310), "tested at 1310 nm, not at 850 nm"),
        (trunk(flaw="it was changed"), "it was changed"),
    ],
)
def test_what_was_not_measured_is_no_pass(one, words):
    says(judged(one), "inconclusive", words)


def test_a_short_fibre_is_a_break():
    says(judged(shot((0, 300), (12, 0, "1E"))), "fail", "ends at 12.0 m of 30.0 m")


@pytest.mark.parametrize(("loss", "verdict"), [(354, "pass"), (800, "fail"), (0, "inconclusive")])
def test_an_end_mark_on_the_far_connector_is_judged_when_the_cord_follows(loss, verdict):
    says(judged(shot((0, 300), (30, loss, "1E"), (130, 0))), verdict)


def test_events_past_the_end_are_ignored_and_a_ghost_is_no_pair():
    says(judged(shot((0, 300), (30, 300), (130, 0, "1E"), (360, 9000))), "pass")
    ghostly = shot((0, 300), (100, 4), (150, 300), (250, 0, "1E"))
    says(judged(ghostly, layout=LinkLayout(2, 150_000)), "pass", "looks like a ghost")
    says(judged(ghostly, layout=LinkLayout(3, 150_000)), "inconclusive", "1 of the 3 pairs cannot be found")


def test_an_extra_event_is_flagged_and_held_to_the_limit():
    def bent(loss):
        return judged(shot((0, 300), (12, loss, "0F"), (30, 300), (130, 0, "1E")))

    says(bent(200), "pass", "the event at 12.0 m loses 0.200 dB, and is no planned connector")
    says(bent(751), "fail")


@pytest.mark.parametrize(
    ("loss", "verdict"), [(750, "pass"), (751, "inconclusive"), (1500, "inconclusive"), (1501, "fail")]
)
def test_two_merged_pairs(loss, verdict):
    says(judged(shot((0, loss), (101.5, 0, "1E")), layout=LinkLayout(2, 1500)), verdict)


def test_a_hidden_pair_never_passes():
    layout = LinkLayout(3, 30_000)
    says(judged(shot((0, 300), (15, 300), (30, 300), (130, 0, "1E")), layout=layout), "pass")
    for near, verdict in ((300, "inconclusive"), (900, "inconclusive"), (1501, "fail")):
        says(judged(trunk(near), layout=layout), verdict)


def test_both_directions_are_averaged_with_their_signs_at_mirrored_places():
    says(judged(trunk(-900, 300)), "pass", "pair 1 is a gainer")
    both = judged(trunk(1000, 200), trunk(300, -400, end="B"))
    assert both.passed and (both.facts["method"], both.facts["loss"]) == ("two-way", [300])
    says(judged(trunk(-100, 200), trunk(300, 1700, end="B")), "fail", "pair 1 loses 0.800")
    says(judged(trunk(750, 200), trunk(300, 751, end="B")), "fail")


def test_each_end_can_measure_its_own_pair_without_a_receive_cord():
    one = shot((0, 300), (30, 0, "1E"), receive=None)
    both = judged(one, replace(one, end="B"))
    assert both.passed and both.facts["method"] == "one-way"


def test_unequal_cords_may_change_roles_from_the_far_end():
    back = shot(
        (0, 0), (50, 300), (80, 300), (180, 0, "1E"), end="B", offset=0, launch=100_000, receive=50_000
    )
    says(judged(back), "pass")


def test_every_planned_wavelength_is_needed_and_the_worst_decides():
    both = {"wavelengths": (850, 1300)}
    says(judged(trunk(), **both), "inconclusive", "missing at 1300 nm")
    says(judged(trunk(), trunk(nm=1310), **both), "inconclusive", "not at 1300 nm")
    says(judged(trunk(), trunk(600, nm=1300), **both), "pass", "look for a bend")
    says(judged(trunk(), trunk(800, nm=1300)), "fail", "at 1300 nm pair 1")
    says(judged(trunk(), trunk(800, nm=1550)), "pass", "1550 nm is not for this type of fibre")


def test_hand_edits_are_shown():
    says(judged(shot((0, 300, "1M"), (30, 300), (130, 0, "1E"))), "pass", "by hand")


def test_only_the_plan_excuses_a_fibre():
    shots = [trunk(fibre=number) for number in (1, 2, 3, 4, 9, 10, 11, 12)]
    missing = judged(*shots, fibres=12)
    assert (missing.verdict, missing.reasons) == ("inconclusive", ("Fibres 5-8: missing.",))
    excused = judged(*shots, fibres=12, unused=(5, 6, 7, 8))
    assert excused.passed and excused.facts["map"] == "PPPP----PPPP"
    says(judged(unused=(1,)), "inconclusive")


def test_one_trace_cannot_serve_two_fibres_and_a_second_result_hides_no_fail():
    says(judged(trunk(mark="x"), trunk(fibre=2, mark="x"), fibres=2), "inconclusive", "used twice")
    says(judged(trunk(820), trunk()), "fail", "the worst decides")


def test_typed_results_need_every_pair():
    says(judged(Shot(1, 850, losses=(750, 0))), "pass")
    says(judged(Shot(1, 850, losses=(300, 751))), "fail", "pair 2")
    says(judged(Shot(1, 850, losses=(300,))), "inconclusive", "pair 2 has no result")


def test_the_change_from_the_baseline_matches_pairs_though_the_length_changed():
    before = judge_fibres(TERMS, [trunk(300, 200)])
    longer = replace(TERMS, layout=LinkLayout(2, 50_000))
    after = judge_fibres(longer, [shot((0, 320), (20, 90, "0F"), (50, 610), (150, 0, "1E"), pulse=10)])
    assert vars(changes(before, after)[1]) == {"rise": 410, "cautions": ("pulse width",)}
    assert not changes(before, judge_fibres(TERMS, [trunk(nm=1300)]))


def test_readings_read_back_and_say_what_is_shared_once():
    shots = [trunk(mark="a", file=0), trunk(fibre=2, pulse=10), Shot(3, 850, losses=(1, None))]
    readings = as_stored(to_readings(shots))
    assert shots_in(readings) == shots and readings["setup"] == {"nm": 850}
    for row in ({"fibre": "1"}, {"fibre": 1, "events": [[1]]}, {"fibre": 1, "losses": ["x"]}, 7):
        with pytest.raises(BadInput):
            shots_in({"setup": {"nm": 850}, "shots": [row]})


@given(
    st.lists(
        st.tuples(
            st.sampled_from([-100, -3, 0, 1, 15, 29, 30, 33, 100, 130, 230]),
            st.sampled_from([-400, 0, 10, 300, 750, 751, 9000]),
            st.sampled_from(["1F", "1F", "0F", "1E"]),
        ),
        max_size=6,
    ),
    st.sampled_from([None, 0, 100_000]),
    st.sampled_from([None, 0, 100_000]),
    st.sampled_from("AB"),
)
def test_nothing_passes_with_a_bad_or_unmeasured_pair(events, launch, receive, end):
    for table in (events, [(0, 300), (30, 300), (130, 0, "1E"), *events[:2]]):
        [fibre] = judge_fibres(TERMS, [shot(*table, launch=launch, receive=receive, end=end)])
        if fibre.letter == "P":
            stop = min(one[0] for one in table if one[2:] == ("1E",))
            assert fibre.links[0].measured == 2
            assert all(loss <= 750 for at, loss, *_ in table if -100 < at < stop)
