"""The scanner's check passes only a scanner that types labels, serials and lots as they are printed."""

from pathlib import Path

import pypdfium2
import pytest
import zxingcpp
from PIL import Image

from fieldkit.actions.acceptance import printer, short_codes
from fieldkit.actions.acceptance.replay import replay
from fieldkit.actions.acceptance.report import DeviceCheck, read_report
from fieldkit.actions.acceptance.scanner import ON_LABEL, ON_SCREEN, check_scanner
from fieldkit.rules.records.barcodes import CHARACTERS, PUNCTUATION
from fieldkit.rules.records.keyboard_tables import LAYOUTS
from fieldkit.rules.records.keyboards import as_typed, mismatches
from fieldkit.writers.labels.stock import built_in
from tests.tui.driver import drive
from tests.tui.framework.test_scanner_gate import Desk, spaced, through
from tests.writers.labels.test_rendering import zpl_picture
from tests.writers.zebra_mock import mock_zebra
from tests.xkb import through_xkb

CODES = (ON_SCREEN, ON_LABEL)
EVERYTHING = "$" + CHARACTERS
REPORTS = Path(__file__).with_name("reports")


def test_the_codes_hold_what_serials_use_and_show_every_layout_that_changes_one():
    assert set(ON_SCREEN) == set(EVERYTHING.upper()) and set(ON_LABEL) > set(PUNCTUATION)
    for mismatch in mismatches():
        if typed := as_typed(EVERYTHING, mismatch):
            for code in CODES:
                unchanged = typed.lower() == EVERYTHING.lower()
                assert (as_typed(code, mismatch).upper() == code) == unchanged, mismatch


@pytest.mark.parametrize("laptop", LAYOUTS)
def test_a_us_scanner_fails_on_any_other_laptop_and_passes_once_it_is_set(laptop):
    for code in CODES:
        check = check_scanner(through_xkb(code, "US", laptop))
        if laptop != "US":
            assert check.verdict == "fail" and laptop in check.reasons[0], check
            assert "Set the scanner to the laptop's layout" in check.reasons[0]
        assert replay(check) == (check, [])
        if typed := through_xkb(code, laptop, laptop):  # Russian and Ukrainian have no Latin letters
            assert check_scanner(typed).verdict == "pass"


@pytest.mark.slow
def test_no_pair_of_layouts_passes_and_changes_a_serial():
    for scanner in LAYOUTS:
        for laptop in LAYOUTS:
            if serial := through_xkb(EVERYTHING, scanner, laptop):
                check = check_scanner(through_xkb(ON_LABEL, scanner, laptop))
                assert check.verdict == ("pass" if serial == EVERYTHING else "fail"), (scanner, laptop)
                assert serial == EVERYTHING or "laptop's" in check.reasons[0], (scanner, laptop)


@pytest.mark.parametrize("laptop", ["Spanish", "Italian", "Portuguese"])
def test_the_layouts_that_change_only_punctuation(laptop):
    assert through_xkb("TR-88213/A", "US", laptop) == "TR'88213-A"
    for code in short_codes.ALL:
        assert check_scanner(through_xkb(code, "US", laptop)).verdict == "inconclusive"
    assert f"US and the laptop to {laptop}." in check_scanner(through_xkb(ON_SCREEN, "US", laptop)).reasons[0]


@pytest.mark.parametrize("code", CODES)
def test_other_faults_are_not_blamed_on_a_layout(code):
    assert "Caps Lock" in check_scanner(code.lower()).reasons[0]
    for typed in (f"]Q1{code}", code.replace("#", ""), code.replace("+", ""), code[:-3], code[1:]):
        check = check_scanner(typed)
        assert check.verdict == "fail" and "no prefix" in check.reasons[0], check
    for typed in ("TR-88213/A", "correct horse battery staple", "$RYZAQWM014578", "0123456789"):
        check = check_scanner(typed)
        assert check.verdict == "inconclusive" and not check.bytes and not check.answers


@pytest.mark.parametrize(
    "typed", [f"]Q1{ON_SCREEN}", f"]Q1{short_codes.SMALL_LABEL}", "$CYZAQWM6)>!<$_%", "4CYZ)à!&$'M("]
)
def test_the_gate_hands_the_check_a_scan_whole(typed):
    desk = Desk()
    desk.tests_scanner = True
    assert through(spaced(typed + "\r", 0.01), desk).scans == [typed]


@pytest.mark.parametrize("earlier", short_codes.EARLIER)
def test_a_label_printed_earlier_passes_nothing(earlier, cli, tmp_path):
    with mock_zebra() as zebra:
        done = cli(
            "acceptance", f"scanner={earlier}", f"label={earlier}", "whole=yes", "--printer", zebra.address,
            "--out", tmp_path / "report.json",
        )  # fmt: skip
    assert done.status == 3 and "PASS" not in done.out
    assert "no punctuation" in done.out and "earlier print" in done.out
    assert cli("acceptance", "--replay", tmp_path / "report.json").status == 0


@pytest.mark.parametrize("name", ["simulated", "simulated-layouts"])
def test_reports_of_the_earlier_codes_replay_word_for_word(name):
    for then in read_report(REPORTS / f"{name}.json").checks:
        if then.sort in ("scanner", "printer"):
            now, problems = replay(then)
            assert (now.verdict, now.reasons, problems) == (then.verdict, then.reasons, [])


def decoded(picture):
    return {one.text for one in zxingcpp.read_barcodes(picture, formats=zxingcpp.BarcodeFormat.QRCode)}


@pytest.mark.parametrize("name", [name for name, stock in built_in().items() if stock.qr])
def test_the_printed_label_decodes_and_passes(name):
    stock = built_in()[name]
    code = short_codes.SMALL_LABEL if name == "tape-12" else ON_LABEL
    assert decoded(pypdfium2.PdfDocument(printer._drawn(stock, None))[0].render(200 / 72).to_pil()) == {code}
    with mock_zebra() as zebra:
        check = printer.print_test(zebra.address, name)
    assert decoded(zpl_picture(printer._drawn(stock, 203), stock, 203)) == {code}
    assert printer.judge_label(check, code, "yes").verdict == "pass"
    assert printer.judge_label(check, ON_SCREEN, "yes").verdict == "inconclusive"
    assert check_scanner(code).verdict == ("inconclusive" if name == "tape-12" else "pass")


def test_a_label_scanned_in_a_wrong_layout_does_not_blame_the_printer():
    check = DeviceCheck(name="printer", sort="printer", settings={"code": ON_LABEL})
    judged = printer.judge_label(check, through_xkb(ON_LABEL, "US", "Italian"), "yes")
    assert judged.verdict == "inconclusive" and "Italian" in judged.reasons[1]
    assert printer.judge_label(check, f"]Q1{ON_LABEL}", "yes").verdict == "pass"


@pytest.mark.slow
async def test_the_code_decodes_from_the_screen_at_80_by_24(tmp_path):
    async with drive(tmp_path / "empty") as ui:
        await ui.press("a", "enter")
        await ui.see("Waiting for a scan")
        box, rows = ui.page.query_one("#qr").region, ui.text.split("\n")
        assert ui.page.query_one("#box").content_region.contains_region(box)  # with all its quiet zone
        picture = Image.new("L", (box.width, 2 * box.height), 255)
        for y in range(box.height):
            for x, cell in enumerate(rows[box.y + y][box.x : box.right]):
                picture.putpixel((x, 2 * y), 0 if cell in "▀█" else 255)
                picture.putpixel((x, 2 * y + 1), 0 if cell in "▄█" else 255)
        (code,) = decoded(picture.resize((8 * picture.width, 8 * picture.height), Image.Resampling.NEAREST))
        await ui.scan(through_xkb(code, "US", "Spanish"))
        assert ui.shows("scanner: FAIL") and ui.shows("laptop to Spanish") and ui.shows("scan again"), ui.text
        await ui.press("enter")
        await ui.scan(code)
        assert ui.shows("scanner: PASS"), ui.text
