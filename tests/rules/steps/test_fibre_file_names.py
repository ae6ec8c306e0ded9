from dataclasses import replace

import pytest

from fieldkit.common.errors import BadInput
from fieldkit.instruments.simulators.sor_writer import write_sor
from fieldkit.readers.sor import read_sor
from fieldkit.rules.model.plan import Cable, CableKind, End, RackPlan
from fieldkit.rules.steps.fibre.file_names import TrunkNames

BLANK = read_sor(write_sor(tiny=True))


def names(*labels):
    cables = {
        f"id{at}": Cable(
            f"id{at}", CableKind.FIBRE, End("A01", "", "tor", f"p{at}"), End("S1", "", "spine"), label
        )
        for at, label in enumerate(labels, 1)
    }
    return TrunkNames(RackPlan("rack", {"name": "A01"}, cables), ["A01", "B07", "S1", "F1"])


NAMES = names("A01-T01", "A01-T02", "A01-T01-2")


@pytest.mark.parametrize(
    ("path", "inside", "place"),
    [
        ("A01-T02_F07.sor", {}, ("id2", 7, "A")),
        ("a1_t2f7.SOR", {}, ("id2", 7, "A")),
        ("job 12 A01-T02 007 850nm 2026-03-01 (2).sor", {}, ("id2", 7, "A")),
        ("A01/T02/Fiber1.sor", {}, ("id2", 1, "A")),
        ("A01-T01-2_03.sor", {}, ("id3", 3, "A")),
        ("A01 tor p2 - 03.sor", {}, ("id2", 3, "A")),
        ("A01-T01_03_A2B.sor", {}, ("id1", 3, "A")),
        ("A01-T01_03_B2A.sor", {}, ("id1", 3, "B")),
        ("S1_A01-T01_03.sor", {}, ("id1", 3, "A")),
        ("rev 2/A01-T01_03.sor", {}, ("id1", 3, "A")),
        ("reverse/A01-T01_03.sor", {}, ("id1", 3, "B")),
        ("A01-T01_03.sor", {"locations": ("S1", "A01")}, ("id1", 3, "B")),
        ("A01-T01_03.sor", {"locations": ("A01", "S1")}, ("id1", 3, "A")),
        ("A01-T01_03.sor", {"cable_id": "0", "fibre_id": "0"}, ("id1", 3, "A")),
        ("trace0415.sor", {"cable_id": "a01-t02", "fibre_id": "009"}, ("id2", 9, "A")),
        ("x.sor", {"fibre_id": "A01-T02-11"}, ("id2", 11, "A")),
    ],
)
def test_a_trace_is_placed_by_its_ids_or_its_name(path, inside, place):
    assert NAMES.place(path, replace(BLANK, **inside)) == place


@pytest.mark.parametrize(
    ("path", "inside", "cause"),
    [
        ("A01-T09_F01.sor", {}, "neither its name nor"),
        ("A01-T02B_F01.sor", {}, "neither its name nor"),
        ("A01-T02.sor", {}, "does not say which fibre"),
        ("A01-T02_3_4.sor", {}, "does not say which fibre"),
        ("A01-T02_F13.sor", {}, "fibre 13, and A01-T02 has 12"),
        ("B07-T02_F01.sor", {}, "named for rack B07"),
        ("B07/T02/F01.sor", {}, "named for rack B07"),
        ("A01-T02_F01.sor", {"cable_id": "B07-T02"}, "named for rack B07"),
        ("A01-T02_F01.sor", {"cable_id": "A01-T01"}, "says A01-T01 inside"),
        ("A01-T02_F01.sor", {"fibre_id": "2"}, "says fibre 2 inside"),
    ],
)
def test_a_doubtful_name_is_not_guessed(path, inside, cause):
    with pytest.raises(BadInput, match=cause):
        NAMES.place(path, replace(BLANK, **inside))


def test_a_named_trunk_takes_traces_that_name_none():
    assert NAMES.place("0005.sor", BLANK, "id2") == ("id2", 5, "A")
    assert NAMES.place("A01-T01_05.sor", BLANK, "id2").trunk == "id1"


def test_labels_that_are_bare_numbers():
    numbered = names("5", "12")
    assert numbered.place("12_05.sor", BLANK) == ("id2", 5, "A")
    assert numbered.place("12/F05.sor", BLANK) == ("id2", 5, "A")
    with pytest.raises(BadInput, match="fits 2 trunks"):
        names("T1", "T01").place("T1_F1.sor", BLANK)


def test_a_permanent_id_that_spells_another_rack_is_still_its_own_trunk():
    cable = Cable("C9B7X2", CableKind.FIBRE, End("A01"), End("S1"), "A01-T01")
    known = TrunkNames(RackPlan("rack", {"name": "A01"}, {cable.id: cable}), ["A01", "B07"])
    assert known.trunk_in("C9B7X2") == (cable.id, "")
    with pytest.raises(BadInput, match="named for rack B07"):
        known.trunk_in("B07 C9B7X2")
