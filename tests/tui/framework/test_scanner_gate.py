"""The gate by itself, on strokes stamped with the times that real keyboards and scanners give."""

import asyncio
from dataclasses import dataclass
from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldkit.tui.framework.keys import KeyBinding, KeyPress, now
from fieldkit.tui.framework.scanner_gate import Gate

CODE = "$C0123456789AB"


@dataclass
class Field:
    password: bool = False
    text: str = ""


class Desk:
    """`y` confirms, capitals do nothing, and every other key is a plain shortcut."""

    shown_at = keys_moved_at = float("-inf")
    tests_scanner = False

    def __init__(self, field=None):
        self.field, self.keys, self.scans, self.ignores = field, [], [], 0

    async def settled(self):
        await asyncio.sleep(0)

    def editor(self):
        return self.field

    def offers(self, stroke):
        return not stroke.character.isupper()

    def confirms(self, stroke):
        return stroke.key == "y"

    def pressed(self, stroke):
        if self.field and stroke.character:
            self.field.text += stroke.character
        else:
            self.keys.append(stroke.key)

    def scanned(self, code):
        self.scans.append(code)

    def garbled(self, text, why):
        self.scans.append(why)

    def pasted(self, text):
        return False

    def ignored(self, why):
        self.ignores += 1

    def capturing(self, text):
        pass


def spaced(keys, gap, start=0.0):
    return [("enter" if key == "\r" else key, start + at * gap) for at, key in enumerate(keys)]


def through(timed, desk=None):
    desk, began = desk or Desk(), now() - 10_000

    async def run():
        gate = Gate(desk)
        for key, at in timed:
            if key.startswith("tap"):  # "tap y" is on the footer, and "tap" on a row
                gate.feed(KeyPress(key[4:], "", began + at, tap=True, handler=None if key[4:] else print))
            else:
                gate.feed(KeyPress(key, key if len(key) == 1 else "", began + at))
        task = asyncio.create_task(gate.run())
        while not gate.idle:
            assert not task.done(), task.exception()
            await asyncio.sleep(0)
        task.cancel()

    asyncio.run(run())
    return desk


def test_deliberate_presses_all_count():
    assert through(spaced("yyny", 0.8)).keys == list("yyny")
    assert through(spaced("1y", 0.2)).keys == list("1y")


@pytest.mark.parametrize("gap", [0, 0.005, 0.06, 0.5])
def test_our_code_is_captured_at_any_speed(gap):
    desk = through(spaced(f"{CODE}\r$cyyyyyyyyyyyy\r", gap))
    assert (desk.scans, desk.keys) == ([CODE, "$cyyyyyyyyyyyy"], [])


@pytest.mark.parametrize("gap", [0, 0.002, 0.025, 0.05, 0.1, 0.14])
@pytest.mark.parametrize("barcode", ["yq-serial-y", "y", "q1", "1y", "XA01-T1", "lot7", " y"])
def test_another_barcode_is_a_scan_and_never_a_shortcut(barcode, gap):
    desk = through(spaced([*barcode, "\r", "ctrl+j"], gap))
    assert (desk.scans, desk.keys) == ([barcode], [])


@pytest.mark.parametrize("gap", [0.15, 0.2, 0.33])
@pytest.mark.parametrize("earlier", [CODE, "SN447y"])
def test_a_slower_scanner_is_known_from_one_scan_and_then_no_barcode_is_a_key(earlier, gap):
    desk = through(spaced(f"{earlier}\r", gap) + spaced("yl\r\r", gap, 10) + [("y", 20)])
    assert (desk.scans, desk.keys) == ([earlier, "yl"], ["y"])


@pytest.mark.parametrize("gap", [0.2, 0.33])
def test_a_slower_scanner_that_is_not_known_confirms_nothing_after_its_first_character(gap):
    assert through(spaced("1y2y\r", gap)).keys == ["1"]


def test_keys_stay_quick_after_a_code_typed_by_hand_or_a_faster_scanner():
    quick = spaced("ns", 0.2, 30)
    by_hand = spaced(CODE[:7], 0.25) + spaced(f"{CODE[7:]}\r", 0.25, 2.5)
    assert through(by_hand + quick).keys == list("ns")
    assert through(spaced(f"{CODE}\r", 0.3) + spaced(f"{CODE}\r", 0.005, 10) + quick).keys == list("ns")


@settings(max_examples=100)
@given(
    st.lists(st.sampled_from([*"y$nq1 C/", "\r"]), min_size=2, max_size=20),
    st.lists(st.floats(0, 0.14), min_size=20, max_size=20),
)
def test_no_uneven_barcode_fires_a_shortcut_but_a_search(keys, gaps):
    timed = [(key, at) for (key, _), at in zip(spaced(keys, 0), accumulate(gaps), strict=False)]
    assert set(through(timed).keys) <= {"enter", "/"}


def test_a_burst_with_no_enter_does_nothing():
    desk = through(spaced("yes quit", 0.002))
    assert (desk.scans, desk.keys, desk.ignores) == ([], [], 1)


@pytest.mark.parametrize("ending", [["tab"], ["enter", "ctrl+j"], ["ctrl+j"]])
def test_every_usual_scanner_suffix_ends_one_scan(ending):
    desk = through(spaced([*"]Q1", *CODE, *ending], 0.002))
    assert (desk.scans, desk.keys) == ([CODE], [])


def test_a_cut_off_code_does_not_spoil_the_next():
    assert through(spaced(f"$C012{CODE}\r", 0.002)).scans == [CODE]


@pytest.mark.parametrize(
    ("delay", "gap"), [(0.25, 0.033), (0.5, 0.083), (0.66, 0.04), (1.0, 0.033), (0.5, 0.5)]
)
@pytest.mark.parametrize("repeats", [2, 50])
def test_a_held_key_confirms_once(delay, gap, repeats):
    assert through([("y", 0), *spaced("y" * repeats, gap, delay)]).keys == ["y"]


def test_a_key_let_go_after_one_repeat_confirms_once_and_then_works_again():
    assert through([("y", 0), ("y", 0.5)]).keys == ["y"]
    assert through([("y", 0), ("y", 0.5), ("y", 2)]).keys == ["y", "y"]


def test_a_key_pressed_before_the_step_was_on_show_confirms_nothing():
    desk = Desk()
    desk.shown_at = now()
    assert through([("y", 0), ("n", 1)], desk).keys == ["n"]


@pytest.mark.parametrize(
    ("typed", "text", "scans"),
    [
        ("SN-4471y", "SN-4471y", []),
        ("costs $5 each", "costs $5 each", []),
        (f"ab{CODE}\rc", "abc", [CODE]),
    ],
)
def test_a_text_field_takes_everything_but_our_codes(typed, text, scans):
    desk = through(spaced(typed, 0.002), Desk(Field()))
    assert (desk.field.text, desk.scans, desk.keys) == (text, scans, [])


def test_a_passphrase_may_look_like_a_code():
    desk = through(spaced(CODE + "\r", 0.1), Desk(Field(password=True)))
    assert (desk.field.text, desk.scans, desk.keys) == (CODE, [], ["enter"])


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*"y$nq1 C", "\r"]), min_size=2, max_size=40), st.floats(0, 0.029))
def test_no_burst_fires_a_shortcut(keys, gap):
    # An Enter by itself only moves about, so a burst may begin with one.
    assert set(through(spaced(keys, gap)).keys) <= {"enter"}


@pytest.mark.parametrize("gap", [0.002, 0.1])
def test_a_barcode_with_a_line_break_cannot_fill_a_field_and_confirm_it(gap):
    class OneField(Desk):
        def pressed(self, stroke):
            super().pressed(stroke)
            self.field = None if stroke.key == "enter" else self.field

    assert through(spaced("SN1\ry", gap), OneField(Field())).keys == ["enter"]


def test_a_stray_dollar_does_not_hold_up_the_leak_key():
    assert through(spaced(["$", "f9"], 1)).keys == ["f9"]


@pytest.mark.parametrize(
    ("timed", "keys"),
    [
        (spaced(["tap y", "tap y"], 0.8), ["y", "y"]),
        (spaced(["tap y"] * 5, 0.3), ["y"]),
        (spaced(["y", "tap y"], 0.3), ["y"]),
        (spaced(["tap y", "y"], 0.3), ["y"]),
        (spaced(["tap n", "tap y"], 0.3), ["n"]),
        (spaced(["y", "tap"], 0.01), [""]),
        (spaced(["$", "C", "tap y"], 0.01), []),
        (spaced(["$", "tap l"], 1), ["l"]),
    ],
)
def test_a_tap_confirms_only_after_a_pause(timed, keys):
    assert through(timed).keys == keys


@pytest.mark.parametrize("change", ["shown_at", "keys_moved_at"])
def test_a_tap_does_not_confirm_what_has_just_come_under_the_finger(change):
    desk = Desk()
    setattr(desk, change, now() - 10_000)
    assert through([("tap y", 0.4), ("tap y", 5)], desk).keys == ["y"]


def test_a_tap_on_a_row_does_not_spoil_a_slow_scan():
    desk = through(spaced([*CODE[:5], "tap", "tap enter", *CODE[5:], "\r"], 0.5))
    assert (desk.scans, desk.keys) == ([CODE], [])


def test_enter_cannot_be_made_to_confirm():
    with pytest.raises(ValueError, match="scanner"):
        KeyBinding("enter", "Done", print, confirms=True)
