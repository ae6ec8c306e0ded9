from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldkit.common.errors import BadInput
from fieldkit.rules.model.plan import Cable, CableKind, End, RackPlan
from fieldkit.writers.labels.content import Wording
from fieldkit.writers.labels.layout import lay_out
from fieldkit.writers.labels.pattern import Pattern
from fieldkit.writers.labels.stock import built_in, find_stock


def rack(name, position, *cables, **figures):
    return RackPlan(f"R{name}", {"name": name, "position": position, **figures}, {c.id: c for c in cables})


def trunk(name, unit, port, kind=CableKind.FIBRE):
    return Cable(name, kind, End("B", "7", "spine", "1"), End("A", unit, "", port))


def test_each_end_names_itself_first_and_a_shared_cable_is_printed_once():
    cable = trunk("C1", "U35", "4")
    racks = [rack("A", "1A.AD02", cable), rack("B", "1A.AG03", cable)]
    near, far = (label for label in Wording(racks, Pattern()).labels(racks) if label.item == "C1")
    assert near.texts[:2] == ["1A.AD02-35:04 /", "1A.AG03-07:01"]
    assert far.texts[:2] == ["1A.AG03-07:01 /", "1A.AD02-35:04"]
    assert near.code == far.code == "$C1"


def test_a_move_prints_old_and_new_and_changes_the_digest_but_not_the_code():
    racks = [rack("A", "1A.AD02", trunk("C1", "35", "4"), **new) for new in ({}, {"new_position": "2B.C03"})]
    stays, moves = (Wording([one], Pattern()).labels([one])[2] for one in racks)
    assert [(block.tag, block.lines[0]) for block in moves.blocks[:2]] == [
        ("OLD", "1A.AD02-35:04 /"),
        ("NEW", "2B.C03-35:04 /"),
    ]
    assert (stays.code, stays.digest == moves.digest) == (moves.code, False)


@pytest.mark.parametrize(
    ("unit", "device", "text"),
    [
        ("", "a08-dgx-01", "a08-dgx-01:01"),
        ("", "a081-dgx", "A08-a081-dgx:01"),
        ("7", "a08-dgx-01", "A08-07:01"),
    ],
)
def test_a_device_named_after_its_rack_does_not_repeat_it(unit, device, text):
    one = rack("A08", "", Cable("C1", CableKind.FIBRE, End("A08", unit, device, "1"), End("S", "9", "", "2")))
    assert Wording([one], Pattern()).labels([one])[2].cells["near"] == text


def test_pull_order_is_by_kind_then_down_the_rack_then_along_the_ports():
    cables = [trunk("feed", "48", "1", CableKind.POWER), trunk("low", "9", "1")]
    one = rack("A", "", *cables, trunk("ten", "35", "p10"), trunk("two", "35", "p2"))
    assert [label.item for label in Wording([one], Pattern()).labels([one])[::2]] == [
        "RA", "two", "ten", "low", "feed",
    ]  # fmt: skip


def test_a_pattern_drops_an_empty_field_with_its_separator():
    pattern = Pattern("+{Site}.{rack}={unit}:{port}")
    assert pattern.fill({"site": "DC", "rack": "C03", "unit": "4", "port": "1/1/31"}) == "+DC.C03=04:1/1/31"
    assert pattern.fill({"rack": "C03", "port": "{unit}"}) == "+C03:{unit}"


@pytest.mark.parametrize("text", ["{row}", "{rack", "plain", "{rack.__class__}", "{0}"])
def test_a_bad_pattern_lists_the_fields(text):
    with pytest.raises(BadInput, match="position"):
        Pattern(text)


OWN = 'page = "A4"\r\nWidth =\xa0"70,0"\r\nheight = 37\r\ncolumns = 3\r\nrows = 8\r\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_stock_of_ones_own(tmp_path, encoding):
    (tmp_path / "own.toml").write_bytes(OWN.encode(encoding))
    stock = find_stock(str(tmp_path / "own.toml"))
    assert (stock.per_page, stock.corner(23)) == (24, (140, 259))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (OWN + "top = 5", "4.0 mm off the page"),
        (OWN + "pitch_x = 60", "overlap"),
        (OWN + "colour = 1", "'colour' is not a setting"),
        ("width = 2\nheight = 1", "not inches"),
        ("width = nan\nheight = 20", "not a number"),
        ("width: 20", "not valid TOML"),
    ],
)
def test_a_bad_stock_names_the_file_and_the_cause(tmp_path, text, message):
    (tmp_path / "own.toml").write_bytes(text.encode())
    with pytest.raises(BadInput, match=rf"own\.toml.*{message}"):
        find_stock(str(tmp_path / "own.toml"))


@settings(max_examples=60)
@given(
    table=st.dictionaries(
        st.sampled_from(["rows", "margin", "printable", "shape", "qr", "page", "left", "width"]),
        st.sampled_from(["0", "1", "9.5", "-1", "1e9", "true", "false", '"flag"', '"a4"', "[]", "{}"]),
        max_size=3,
    )
)
def test_any_stock_file_lays_out_or_gives_a_clear_error(tmp_path, table):
    lines = (f"{key} = {value}" for key, value in {"width": 40, "height": 20, **table}.items())
    (tmp_path / "own.toml").write_text("\n".join(lines), encoding="utf-8")
    one = rack("A", "1A.AD02", trunk("C1", "35", "4"))
    with suppress(BadInput):
        stock = find_stock(str(tmp_path / "own.toml"))
        assert lay_out(Wording([one], Pattern()).labels([one])[2], stock).marks


@settings(max_examples=40)
@given(name=st.text(max_size=200), stock=st.sampled_from(list(built_in().values())))
def test_any_name_stays_on_the_label(name, stock):
    one = RackPlan("R1", {"name": name, "position": name})
    for mark in lay_out(Wording([one], Pattern()).labels([one])[0], stock).marks:
        assert mark.x + getattr(mark, "width", 0) <= stock.width
        assert mark.top + getattr(mark, "height", 0) <= stock.height
