from dataclasses import replace
from decimal import Decimal

import pytest

from fieldkit.rules.engine.history import UNPLACED
from fieldkit.rules.model.plan import Cable, CableKind, End, RackPlan
from fieldkit.rules.plan_import.preflight import preflight, verdict
from tests.support import FIGURES


def rack(name, *more, **figures):
    kinds = (CableKind.POWER, CableKind.COOLANT, CableKind.COOLANT)
    cables = [
        cable(f"{name}{at}", End(name, port=f"{at}"), End(device="far"), kind)
        for at, kind in enumerate(kinds)
    ]
    own = {
        "name": name,
        "cooling": "liquid",
        "cdu": "C1",
        "position": f"old {name}",
        "new_position": f"new {name}",
    }
    every = {key: value for key, value in (FIGURES | own | figures).items() if value}
    return RackPlan(name, every, {one.id: one for one in (*cables, *more)})


def cable(name, a, b, kind=CableKind.FIBRE, old=5, new=5):
    return Cable(name, kind, a, b, name, length_m=old and Decimal(old), new_length_m=new and Decimal(new))


TRUNK = cable("T", End("A", port="t"), End("B", port="t"))


def test_a_sound_plan_has_no_findings():
    inside = cable("I", End("A", port="x"), End("A", port="y"), old=None, new=None)
    elsewhere = rack("C", new_site="Hall 3", new_position="new A", operating_bar="4")
    assert preflight([rack("A", TRUNK, inside), rack("B", TRUNK), elsewhere]) == []


@pytest.mark.parametrize(
    ("plans", "level", "words"),
    [
        ([], "missing", "no racks"),
        ([rack("A", type="")], "missing", "no type"),
        ([rack("A", new_volts="400")], "fail", "offers 400 V"),
        ([rack("A", lifter_kg="1000")], "fail", "rated for 1000 kg"),
        ([rack("A", lifter_kg="")], "missing", "lifter_kg"),
        ([rack("A", operating_bar="4.01")], "fail", "6.015 bar is above the never-exceed pressure of 6 bar"),
        ([rack("A", ceiling_bar=""), rack("B", ceiling_bar="")], "missing", "ceiling_bar"),
        ([rack("A"), rack("B", new_position="NEW a")], "fail", "A, B are both planned for new A"),
        ([rack("A"), rack("B", new_position="new A", new_site="")], "fail", "both planned"),
        ([rack("A"), rack("B", new_site="Hall 1", new_position="old A")], "note", "A must leave first"),
        ([rack("A", wave="1"), rack("B", wave="2")], "note", "C1 cools racks of different waves"),
        ([rack("A", replace(TRUNK, new_length_m=Decimal(9)))], "note", "Order longer cables: T (5 → 9 m)"),
        ([rack("A", cdu="FAR", new_cdu="C7")], "note", "send A0, A1, A2 to FAR, but the new CDU is C7"),
        ([rack("A", replace(TRUNK, new_length_m=None))], "missing", "No length at the new site for T"),
        ([rack("A", replace(TRUNK, new_a=End("A", port="0")))], "note", "port A 0 takes 2 cables"),
        ([rack("A", TRUNK), rack("B")], "fail", "disagree on T"),
        ([rack("A"), RackPlan(UNPLACED, {}, {"T": TRUNK})], "missing", "no rack: T"),
        ([replace(rack("A"), conflicts={"weight_kg": ("1", "2")})], "fail", "changed weight_kg differently"),
    ],
)
def test_each_fault_is_found_once(plans, level, words):
    (finding,) = found = preflight(plans)
    assert finding.level == level and words in finding.message
    assert verdict(found) == {"fail": "fail", "missing": "inconclusive", "note": "pass"}[level]
