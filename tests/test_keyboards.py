"""Labels as scanners type them through other keyboard layouts."""

import pytest

from fieldkit.common import codes
from fieldkit.rules.model.ports import port_id
from fieldkit.rules.records.ids import code, id_in, rack_id
from fieldkit.rules.records.keyboard_tables import LAYOUTS
from fieldkit.rules.records.keyboards import Mismatch, as_typed, mismatches, wrong_layout
from tests.support import add_rack
from tests.tui.driver import drive
from tests.tui.framework.test_scanner_gate import Desk, spaced, through
from tests.xkb import through_xkb

LABEL = "$RYZAQWM014579"
FRENCH, GERMAN = Mismatch("US", "French"), Mismatch("US", "German")


def said(typed, label=LABEL):
    return wrong_layout(typed, label[1:].__eq__)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("$RZYAQWM014579", "US and the laptop to German, or the reverse"),
        ("$rzyaqwm014579", "US and the laptop to German"),
        ("4RYWQAZ?à&'(èç", "US and the laptop to French"),
        ("çRZYAQWM014579", "US and the laptop to Swiss"),
        ("¤RYZAQWM014579", "Swedish/Finnish, Norwegian or Danish"),
        (";КНЯФЙЦЬ014579", "US and the laptop to Russian"),
        ("]RYWQAZ:)!$%&(", "French or Belgian and the laptop to US"),
        ("\\RZYAQWM014579", "Swiss and the laptop to US"),
        ("£ryzaqwmà&'(èç", "Caps Lock is on"),
    ],
)
def test_the_layout_is_named(typed, words):
    assert words in said(typed)


def test_every_mismatch_is_harmless_or_recognised():
    for at, mismatch in enumerate(mismatches()):
        label = code(rack_id("project", str(at)))
        if typed := as_typed(label, mismatch):
            assert id_in(typed) == label[1:] or "scan again" in said(typed, label), (mismatch, typed)


@pytest.mark.parametrize("mismatch", [GERMAN, FRENCH, Mismatch("US", "Russian")])
def test_a_transit_sheet_or_an_approval_is_known_by_its_checksum(mismatch):
    for whole in ("$" + codes.encode("FKT", bytes(range(200))), codes.encode("FKA", bytes(range(99)))):
        assert mismatch.laptop in said(as_typed(whole, mismatch))
        assert not said(whole) and not said(as_typed(whole[:-1], mismatch))


def test_nothing_else_is_blamed_on_the_layout():
    assert not any(map(said, (LABEL, LABEL.lower(), "$RZYAQWM014578", "pressure-hold", "")))
    assert not wrong_layout(LABEL, lambda _: True)  # both it and its twin with Y and Z swapped exist


def test_xkb_itself_types_what_is_recognised():
    """Key events go through libxkbcommon's own state machine, with Caps Lock off and on."""
    for name in LAYOUTS:
        for lock in (False, True):
            typed = through_xkb(LABEL, "US", name, caps_lock=lock)
            assert id_in(typed) == LABEL[1:] or name in said(typed), (name, lock, typed)


@pytest.mark.parametrize("gap", [0.005, 0.2, 0.6])
@pytest.mark.parametrize("typed", ["çrzyaqwm014579", "4RYWQAZ?à&'(èç", "]RYWQAZ:)!$%&("])
def test_such_a_label_is_one_scan_and_no_shortcut(typed, gap):
    class Offering(Desk):
        def offers(self, stroke):
            return stroke.character.isascii() and stroke.character.islower()

    desk = through(spaced(typed + "\r", gap), Offering())
    assert desk.scans == [typed] and set(desk.keys) <= {typed[0]}


def changed_by(mismatch, project):
    names = (f"B{n}" for n in range(99))
    name = next(name for name in names if "Y" in rack_id(project.id, name))
    rack = add_rack(project, name, trunks=1)
    return name, rack, as_typed(code(rack), mismatch)


def test_commands_name_the_layout_and_record_nothing(project, cli):
    name, rack, typed = changed_by(GERMAN, project)
    data, cable = ("--data", project.folder), next(iter(project.plan(rack).cables.values()))
    step = cli(*data, "step", name, "identify", f"code={typed}", "--by", "Technician")
    assert step.status == 1 and "German" in step.err and "Stop" not in step.err
    for label in (rack, cable.id, port_id(project.id, cable.a)):
        done = cli(*data, "scan", name, "disconnect", as_typed(code(label), FRENCH), "--by", "Technician")
        assert done.status == 2 and "French" in done.err
    assert not project.progress(rack).history.attempts


@pytest.mark.slow
async def test_the_app_names_the_layout_on_a_step_and_in_a_text_field(project):
    _, rack, typed = changed_by(GERMAN, project)
    async with drive(project) as ui:
        await ui.open(rack, "identify")
        await ui.scan(typed)
        assert ui.shows("laptop to German") and not ui.shows("W R O N G"), ui.text
        await ui.press("space", "t", "B")
        await ui.scan(as_typed(code(rack), Mismatch("French", "US")))
        assert ui.shows("scanner is set to French"), ui.text
        await ui.press("space")
        assert ui.app.dispatch.editor().value == "B"
        await ui.press("escape")
        await ui.scan(typed)
        assert not project.progress(rack).history.attempts
        await ui.scan(code(rack))
        assert project.progress(rack).history.attempts
