import pytest

from fieldkit.readers.scope_reports import read_report, read_table, verdict_in_name


@pytest.mark.parametrize(
    ("verdict", "names"),
    [
        ("pass", ["T1_A_PASS", "t1 b passed (2)", "T1-A-ok"]),
        ("fail", ["T1_A_FAIL", "T1_Afailed", "T1 A not passed", "T1_A_NOK", "T1_A_dirty"]),
        ("unclear", ["T1_A_FAIL_PASS", "T1_A_no_pass", "T1 A pass error"]),
        ("", ["T1_A", "bypass", "T1_A_passive", "IMG_0001"]),
    ],
)
def test_the_verdict_in_a_name(verdict, names):
    assert {verdict_in_name(name) for name in names} == {verdict}


@pytest.mark.parametrize(
    ("text", "ends"),
    [
        ("Result: PASS", {"": "pass"}),
        ("End: B\r\nPass/Fail: Pass", {"B": "pass"}),
        ("End A: PASS\nEnd B: FAIL\nOverall result: FAIL", {"A": "pass", "B": "fail"}),
        ("Overall: FAIL\nEnd A: PASS\nEnd B: PASS", {"A": "fail", "B": "fail"}),
        ("End A\nResult: PASS\nEnd B\nResult: pending", {"A": "pass", "B": "unclear"}),
        ("End A: PASS\nEnd B: PASS\nOverall result: FAIL", {"A": "fail", "B": "fail"}),
        ("Result: PASS\nFibre 7 zone A: FAIL", {"": "fail"}),
        ("Result: PASS\nFocus error", {"": "unclear"}),
        ("Zone A: PASS\nThe ferrule must pass", {"": ""}),
        ("<html><style>.fail{}</style><tr><td>Result</td><td class=x>Pass</td></tr>", {"": "pass"}),
    ],
)
def test_a_reports_own_verdict(text, ends):
    assert {one.end: one.verdict for one in read_report(text.encode(), "r.txt")} == ends


@pytest.mark.parametrize(
    ("text", "second"),
    [
        ("Inspection\n\nCable ID;Side;Pass/Fail\nT1;a;Pass\nT1;End B;FAIL\n", "fail"),
        ("trunk,End A,End B,Result\nT1,PASS,FAIL,FAIL\n", "fail"),
        ("trunk,end,result,Zone B result\nT1,A,PASS,pass\nT1,B,PASS,fail\n", "fail"),
        ("trunk,end,result\nT1,A,PASS\nT1,B,pass?\n", "unclear"),
    ],
)
def test_a_table_of_verdicts(text, second):
    assert [row[:3] for row in read_table(text.encode(), "t.csv")] == [
        ("T1", "A", "pass"),
        ("T1", "B", second),
    ]
