import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldkit.common.errors import BadInput
from fieldkit.readers.fibre_tables import read_results

LONG = "trunk,fibre,wavelength,pair,loss\nT1,1,850,1,0.31\nT1,1,850,2,0.751\nT1,2,850,2,1.250\n"


def read(text, encoding="utf-8"):
    return [(r.trunk, r.fibre, r.nm, r.end, r.losses) for r in read_results(text.encode(encoding), "r.csv")]


@pytest.mark.parametrize(
    "text",
    [
        LONG,
        LONG.rstrip(),
        LONG.replace("loss\n", "loss\n-,-,nm,-,dB\n") + "Total,4,2550,5,2.311\n",
        "Rack A01\n\nCable ID;Fiber #;λ (nm);Pair 1 (dB);Pair 2 (dB)\r\n"
        "T1;1;850;0,31;0,751\r\nT1;2;850;;1,250\r\n",
        "LOSS 2\tLOSS 1\tCore\tTrunk\tnm\n0.751 dB\t0.31 dB\tF01\tT1\t850 nm\n1.25\tn/a\t2.0\tT1\t850\nEnd\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_table_reads_alike_however_it_is_saved(text, encoding):
    assert read(text, encoding) == [("T1", 1, 850, "A", (310, 751)), ("T1", 2, 850, "A", (None, 1250))]


def test_a_repeated_pair_is_a_second_result_and_directions_stay_apart():
    text = "trunk,fibre,direction,pair,loss\nT1,1,AB,1,0.9\nT1,1,AB,1,0.2\nT1,1,B to A,1,0.3\n"
    assert [row[3:] for row in read(text)] == [("A", (900,)), ("A", (200,)), ("B", (300,))]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rack,type\nA01,nvl72\n", "neither a SOR trace nor a table"),
        (LONG + "T1,3,850,1,high\n", "row 5: 'high' is not a number"),
        (LONG + "T1,3,850,1,0,82\n", "row 5: it has more cells"),
        (LONG + "T1,3,850,1,0.7", "row 5: the file may be cut off"),
        (LONG + "T1,0,850,1,0.2\n", "row 5: '0' is not a fibre"),
        (LONG + "T1,3,850,99,0.2\n", "row 5: Pairs count"),
        (LONG + "T1,3,0.85,1,0.2\n", "row 5: '0.85' is not a whole"),
        (LONG + "T1,3,850,1,820\n", "row 5: '820' is not a connector's loss"),
        ("fibre,pair 1,pair 2\n1,-0.9,-0.3\n", "negative"),
        ("fibre,loss,IL\n1,0.9,0.3\n", "mean the same"),
    ],
)
def test_a_bad_table_names_its_row_and_cause(text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text)


@given(st.integers(0, len(LONG)), st.integers(0, 5), st.text('01.,;"\n-eT é', max_size=8))
def test_damage_gives_results_or_a_clear_error(at, removed, added):
    try:
        assert read(LONG[:at] + added + LONG[at + removed :])
    except BadInput as error:
        assert "r.csv" in str(error)
