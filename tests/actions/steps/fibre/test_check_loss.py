"""`fieldkit check loss`, and that a whole link's loss is never taken for a pair's."""

import json

import pytest

from fieldkit.actions.steps.fibre.check_loss import check_loss
from fieldkit.common.errors import BadInput
from fieldkit.readers.fibre_tables import read_results
from tests.pxm import pxm, reading

BUDGET = {"budget_db": "1.9"}
TABLE = "cable,fibre,wavelength,loss\nT1,1,850,0.62\nT1,2,850,{}\n"


@pytest.fixture
def check(tmp_path):
    def check(content, **settings):
        path = tmp_path / "result"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        judgement = check_loss(path, settings)
        return judgement.verdict, " ".join(judgement.reasons)

    return check


def crossed(data):
    data["Connectors"]["ActualConnectors"]["PolarityType"] = "MPO_A"


@pytest.mark.parametrize(
    ("content", "settings", "verdict", "cause"),
    [
        (pxm(top=0.75), {}, "pass", ""),
        (pxm(top=0.751), {}, "inconclusive", "budget_db="),
        (pxm(method="3-Cord"), {}, "inconclusive", "3-cord reference cannot prove"),
        (pxm(method="3-Cord"), {"reference": "1-cord"}, "inconclusive", "the file says 3-cord"),
        (pxm(), {"reference": "3-cord"}, "inconclusive", "3-cord"),
        (pxm(top=1.9, method="3-Cord"), BUDGET, "pass", "not measured one by one"),
        (pxm(top=1.901), BUDGET, "fail", "over its budget"),
        (pxm(), {"budget_db": "0.59"}, "fail", "over its budget"),
        (pxm(top=-0.1), BUDGET, "pass", ""),
        (pxm(top=-0.101), BUDGET, "inconclusive", "bad reference"),
        (pxm(), {"polarity": "B"}, "pass", ""),
        (pxm(), {"polarity": "a"}, "fail", "polarity is B"),
        (pxm(change=crossed), {}, "inconclusive", "polarity A where it expected B"),
        (pxm(), {"length_m": "50"}, "inconclusive", "its length as 30.2 m"),
        (pxm(change=reading(Status="Fail")), BUDGET, "fail", "Fibre 3: the tester itself"),
        (pxm(change=lambda data: data.update(Status="Fail")), BUDGET, "fail", "Fibres 1-12: the tester"),
        (pxm(change=reading(Status="Marginal")), BUDGET, "inconclusive", "'Marginal'"),
        (pxm(change=reading(Validity="Saturated", Value=9)), BUDGET, "inconclusive", "'Saturated'"),
        (pxm(change=reading(Value=float("nan"))), BUDGET, "inconclusive", "gives no loss"),
        (pxm(change=reading(Unit="dBm")), BUDGET, "inconclusive", "'dBm'"),
        (pxm(change=reading(Drift=3)), BUDGET, "inconclusive", "ignore=Drift"),
        (pxm(change=reading(Drift=3)), {"ignore": "Drift"}, "pass", ""),
        (pxm(change=lambda data: data["Measurements"].pop()), BUDGET, "inconclusive", "missing at 1300"),
        (pxm(change=lambda d: d.update(Measurements=d["Measurements"][:6])), {}, "inconclusive", "7-12"),
        (TABLE.format("0.5"), {}, "inconclusive", "none is stated"),
        (TABLE.format("0.5"), {"reference": "1-cord"}, "pass", "as declared"),
        ("Reference: 3 jumper\n" + TABLE.format("0.5"), {"reference": "1-cord"}, "inconclusive", "3-cord"),
        (TABLE.format("1.4"), BUDGET, "pass", ""),
        (TABLE.format("1.4") + "T2,1,850,2.1\n", BUDGET, "fail", "T2: Fibre 1"),
        (TABLE.format("-4.4"), BUDGET, "inconclusive", "bad reference"),
        (TABLE.format(""), BUDGET, "inconclusive", "gives no loss"),
        (TABLE.format("1.4"), BUDGET | {"polarity": "B"}, "inconclusive", "found_polarity="),
        ("fibre,loss,polarity\n1,0.62,Type A\n", BUDGET | {"polarity": "B"}, "fail", "polarity is A"),
        ("fibre,IL 850 nm,IL 1300 nm\n1,0.62,2.01\n", BUDGET, "fail", "at 1300 nm"),
        ("fibre,loss\n1,0\n2,0\n", {"reference": "1-cord"}, "inconclusive", "steps of"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_verdicts(check, content, settings, verdict, cause):
    found, reasons = check(content, **settings)
    assert (found, cause in reasons) == (verdict, True), reasons


def test_an_export_from_exchange_is_read_with_its_own_verdict(check):
    wrapped = {"brief": json.loads(pxm()), "globalVerdict": "Pass"}
    assert check(json.dumps(wrapped).encode("utf-16"))[0] == "pass"
    assert check(json.dumps(wrapped | {"globalVerdict": "Fail"}))[0] == "fail"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pxm()[:-40], "not whole JSON"),
        (pxm() + pxm(), "not whole JSON"),
        (b'{"a": 1}', "no result of an EXFO PXM"),
        (pxm(change=lambda data: data.update(Measurements=[])), "no readings"),
        (b"fibre,pair 1,pair 2\n1,0.3,0.2\n", "not a whole link's"),
    ],
    ids=range(5),
)
def test_bad_input(check, content, cause):
    with pytest.raises(BadInput, match=cause):
        check(content)


def test_the_command_lists_every_reading_and_keeps_a_mapping(cli, tmp_path):
    path = tmp_path / "r.csv"
    path.write_text("Kabel;Ader;Lambda;Wert\nT1;1;850;0,62\nT1;2;850;1,31\n")
    words = "--data", tmp_path / "data", "--json", "check", "loss", path, "budget_db=1.9"
    assert cli(*words).status == 2
    maps = "--map", "Kabel=cable", "--map", "Ader=fibre", "--map", "Wert=loss"
    assert cli(*words, *maps, "--save-map").status == 0
    rows = json.loads(cli(*words).out)["facts"]["fibres"]
    assert [(r["fibre"], r["wavelength_nm"], r["loss_db"]) for r in rows] == [(1, 850, 0.62), (2, 850, 1.31)]


@pytest.mark.parametrize(
    ("text", "choice"),
    [
        ("fibre,Insertion loss (dB)\n1,0.62\n", {}),
        ("fibre,Total loss\n1,0.62\n", {}),
        ("fibre,Measured\n1,0.62\n", {"loss": "Measured"}),
        ("fibre,Loss A-B,Loss B-A\n1,0.62,0.62\n", {}),
        ("fibre,Loss A-B,Loss B-A\n1,0.62,0.62\n", {"loss": "Loss A-B,Loss B-A"}),
        ("fibre,pair,loss\n1,,0.62\n", {}),
        ("fibre,pair,loss\n1,1,0.62\n3,2,0.62\n5,3,0.62\n", {}),
        ("fibre,connector,loss,Ref (dBm)\n1,1,0.62,-10.2\n", {}),
        ("fibre,Loss 1,Loss 2,Method\n1,0.62,0.62,3-cord\n", {}),
    ],
)
def test_a_whole_links_loss_is_not_read_as_a_pairs(text, choice):
    assert {(one.losses, one.link.loss) for one in read_results(text.encode(), "r.csv", choice)} == {
        (None, 620)
    }


@pytest.mark.parametrize(
    ("text", "loss"),
    [("fibre,Near,Total\n1,0.3,0.6\n", "Near,Total"), ("fibre,pair,Total\n1,1,0.6\n", "Total")],
)
def test_a_total_cannot_be_chosen_as_a_pair(text, loss):
    with pytest.raises(BadInput, match="whole link's loss, not a pair's"):
        read_results(text.encode(), "r.csv", {"loss": loss})


def test_a_row_with_no_pair_is_the_total_of_the_others():
    [result] = read_results(b"fibre,pair,loss\n1,1,0.41\n1,2,0.42\n1,,0.93\n", "r.csv")
    assert (result.losses, result.stated.total) == ((410, 420), 930)


WIDE = "Cable,nm,Fiber 1 (dB),Fiber 2 (dB),F3,Result\nT1,850,0.31,{},0.27,PASS\n"
DITTO = "cable,wavelength,fibre,loss\nT1,850,1,0.31\n,,2,{}\nT2,850,1,0.22\n,,2,0.41\n"


@pytest.mark.parametrize(
    ("content", "verdict", "cause"),
    [
        (WIDE.format("0.44"), "pass", ""),
        (WIDE.format("1.91"), "fail", "Fibre 2: the link loses 1.910"),
        (WIDE.format(""), "inconclusive", "Fibre 2: the tester gives no loss"),
        (WIDE.format("0.44").replace("PASS", "FAIL"), "fail", "'FAIL'"),
        (WIDE.format("0.44") + ",1300,0.21,2.52,0.33\n", "fail", "2.520"),
        (DITTO.format("0.44"), "pass", ""),
        (DITTO.format("1.91"), "fail", "Fibre 2: the link loses 1.910"),
        (WIDE.format("0.44") + "T2,850\n", "pass", ""),
        (WIDE.format("0.44") + "T1,1300,LO,LO,LO\n", "inconclusive", "'LO'"),
        (WIDE.format("0.44").replace("0.27", ""), "inconclusive", "gives no loss"),
        (TABLE.format(">40"), "fail", "Fibre 2: the link loses 40"),
        (TABLE.format("> 0.52"), "inconclusive", "off its scale"),
        (TABLE.format("LO"), "inconclusive", "Fibre 2: the tester reads 'LO'"),
    ],
)
def test_tables_as_people_type_them(check, content, verdict, cause):
    found, reasons = check(content, item="T1", **BUDGET)
    assert (found, cause in reasons) == (verdict, True), reasons


def test_a_row_that_could_be_any_cables_is_refused(check):
    with pytest.raises(BadInput, match="row 4 names no cable, and repeats a fibre of 'T1'"):
        check(TABLE.format("0.44") + ",1,850,2.52\n")
