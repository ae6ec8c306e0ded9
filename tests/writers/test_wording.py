"""What a customer reads: corrected work apart from exceptions, and none of the names that scripts use."""

import re
from decimal import Decimal

import pypdfium2
import pytest

from fieldkit.actions.approvals import approving, asking, redeeming
from fieldkit.actions.instruments import register
from fieldkit.actions.outputs import programme, signoff, transit_sheet
from fieldkit.actions.plans import edits, procedures
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.work import attempts, corrections, punch, replacing, runs
from fieldkit.rules.engine.states import State
from fieldkit.rules.engine.summary import RackSummary
from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.signoff.findings import findings
from fieldkit.rules.signoff.wording import in_words
from fieldkit.writers.pdf.canvas import Letterhead, PdfDocument
from fieldkit.writers.signoff.text import flag
from tests.support import PASSPHRASE, SERIAL, add_rack, advance, do, level_entry, misjudged, supervisor
from tests.tui.driver import drive
from tests.writers.racks import LEVEL, ODD, pages, picture, script_names

SHORT_MOVE = """
name = "short"
title = "Across the aisle"

[[step]]
from = "move"
id = "level"
rests_on = []
phase = "Place"

[[step]]
from = "move"
id = "sign-moved"
"""


def short_move(project, tmp_path, name="A01", **figures):
    if "short" not in project.state.procedure_ids:
        (tmp_path / "short.toml").write_text(SHORT_MOVE)
        procedures.load(project, procedures.check(tmp_path / "short.toml"), supervisor=supervisor(project))
    return add_rack(project, name, procedure="short", trunks=0, **figures)


def page_one(project, rack):
    signoff.sign(project, [rack], supervisor(project))
    return pages(signoff.make_report(project, rack).content)[0]


def words(project, rack):
    found = findings(project.progress(rack))
    return [one.word for one in found.standing], [one.word for one in found.corrected]


def test_a_fail_that_was_retested_is_shown_but_is_no_exception(project, cli, tmp_path):
    rack, data = short_move(project, tmp_path, wave="Wave 1"), ("--data", project.folder)
    attempts.record(project, rack, "level", level_entry("3.1"))
    assert words(project, rack) == (["failed"], [])
    attempts.record(project, rack, "level", LEVEL)
    item = punch.add(project, rack, "A scratched door", grade="C")
    punch.fix(project, item.id)
    project.switch_person("Checker")
    punch.close(project, item.id)
    assert words(project, rack) == ([], ["corrected", "closed"])

    # Scripts of 0.1 still get the fail among the exceptions, and --clean still leaves its rack alone.
    (reviewed,) = cli("sign", "--review", "--json", *data).json["racks"]
    assert [(one["sort"], one["corrected"]) for one in reviewed["exceptions"]] == [("failed", True)]
    assert [one["sort"] for one in reviewed["corrected"]] == ["failed", "punch"]
    assert cli("sign", "--clean", *data).status == 1
    assert "no exceptions; 2 found and corrected" in cli("sign", "A01", "--review", *data).out

    first = page_one(project, rack)
    assert "Moved and signed 2 of 2 steps passed. No exceptions. 2 found and corrected." in first
    for text in ("3.10 mm out", "Now: +0.31 mm", "A scratched door", "Closed by Checker", "· Wave 1 ·"):
        assert text in first
    assert not re.search("FAILED|with exceptions|Installed|New rack|wave Wave", first)


def test_page_one_shortens_rows_before_it_leaves_any_out_and_page_two_repeats_none(project, tmp_path):
    rack = short_move(project, tmp_path)
    for mm in ("3.1", "3.2", "3.3", "3.4", "3.5", "3.6", "3.7", "3.8"):
        attempts.record(project, rack, "level", level_entry(mm))
    attempts.record(project, rack, "level", LEVEL)
    dent = punch.add(project, rack, "A dented door", grade="A")
    request = asking.ask(
        project, lambda key: punch.regrade(project, dent.id, "B", reason="It latches", supervisor=key)
    )
    seen = approving.examine(project, request)
    redeeming.redeem(project, approving.approve(project, seen, supervisor(project)))
    corrections.note(project, rack, "Wide", files=[Attachment("row.jpg", picture(size=(800, 100)))])
    signoff.sign(project, [rack], supervisor(project))
    pdf = signoff.make_report(project, rack).content
    first, *rest = pages(pdf)
    assert (first.count("mm out"), "more. All" in first, "In full from page 2" in first) == (
        8,
        False,
        True,
    )
    assert rest[0].count("Now: +0.31 mm") == 8
    assert " ".join(rest).count("A dented door") == 1
    assert all(f"It latches (asked by {project.person}" in text for text in (first, " ".join(rest)))

    last = pypdfium2.PdfDocument(pdf)[len(rest)]
    (photo,) = (one for one in last.get_objects() if isinstance(one, pypdfium2.PdfImage))
    text = last.get_textpage()
    caption = text.get_charbox(text.get_text_range().rindex("row.jpg"))
    assert 0 < photo.get_bounds()[1] - caption[3] < 12


def test_a_waiver_an_eased_plan_or_a_voided_fail_corrects_nothing(project, tmp_path):
    key = supervisor(project)
    racks = waived, eased, voided = [short_move(project, tmp_path, name) for name in ("A01", "A02", "A03")]
    fails = [attempts.record(project, rack, "level", level_entry("3.1")) for rack in racks]
    corrections.waive(project, waived, "level", "The floor slopes", supervisor=key)
    edits.edit(project, [edits.Edit(eased, {"level_mm": "9"})], supervisor=key)
    attempts.record(project, eased, "level", level_entry("3.2"))
    corrections.void(project, voided, fails[2].id, "Misread", supervisor=key)
    attempts.record(project, voided, "level", LEVEL)
    assert words(project, waived) == (["waiver", "failed"], [])
    assert words(project, eased) == (["override", "replanned", "failed", "typed"], [])
    assert words(project, voided) == (["voided"], [])
    assert "with exceptions 2 of 2 steps done, 1 of them waived. 2 exceptions." in page_one(project, waived)


@pytest.mark.parametrize(("mm", "close"), [("1.1", False), ("1.9", False), ("1.91", True), ("-1.91", True)])
def test_close_to_its_limit_goes_by_the_levels_accuracy(project, tmp_path, mm, close):
    rack, old = short_move(project, tmp_path), project.state.register.find("level", SERIAL)
    terms = old.model, old.calibrated, old.due, Decimal("0.01")  # 0.10 mm over the width
    register.enter(project, "level", SERIAL, *terms, supervisor=supervisor(project))
    attempt = attempts.record(project, rack, "level", level_entry(mm))
    assert (attempt.passed, attempt.marginal, "±0.10 mm" in "".join(attempt.reasons)) == (True, close, close)
    assert not misjudged(project, rack)


def test_a_rack_that_moves_with_no_dispatch_is_still_given_a_wave(project, tmp_path):
    rack = short_move(project, tmp_path)
    programme.plan_waves(project, 0, None, apply=True)
    assert project.plan(rack).text("wave") == "1"


def test_a_wave_is_signed_with_one_command(project, cli, tmp_path):
    data = "--data", project.folder
    for name, wave, mm in (
        ("A01", "Wave 1", 0),
        ("A02", "Wave 1", 1),
        ("A03", "Wave 1", None),
        ("A04", "2", 0),
    ):
        rack = short_move(project, tmp_path, name, wave=wave)
        if mm is not None:
            attempts.record(project, rack, "level", level_entry() if mm else LEVEL)
    looked = cli("sign", "--wave", "1", "--clean", "--review", "--json", *data).json
    assert [rack["name"] for rack in looked["racks"]] == ["A01"]
    done = cli("sign", "--wave", "Wave 1", "--json", *data)
    assert [(rack["name"], rack["revision"]) for rack in done.json["racks"]] == [("A01", 1), ("A02", 1)]
    assert [one["name"] for one in done.json["left"]] == ["A03"]
    assert "TYPED" in done.err and "Not signed now: A03. It waits for level" in done.err
    assert [rack.signed for rack in project.racks()] == ["moved", "moved", "", ""]
    assert [cli("sign", "--wave", wave, *data).status for wave in ("1", "9", "")] == [1, 2, 2]


@pytest.mark.slow
async def test_a_wave_is_read_and_signed_in_the_app(project, tmp_path):
    for name, entries in (("A01", [LEVEL]), ("A02", [level_entry("3.1"), level_entry()]), ("A03", [])):
        rack = short_move(project, tmp_path, name, wave="Wave [/]")
        for entry in entries:
            attempts.record(project, rack, "level", entry)
    async with drive(project) as ui:
        await ui.menu("Review and sign")
        await ui.see("1 typed; 1 found and corrected")
        await ui.press("w")
        for text in ("Sign Wave [/] as moved", "2 racks to sign, 1 with exceptions", "CORRECTED", "NOT NOW"):
            await ui.see(text)
        await ui.press("y")
        await ui.see("Passphrase")
        await ui.fill(PASSPHRASE)
        await ui.see("Signed 2 racks")
    assert [rack.signed for rack in project.racks()] == ["moved", "moved", ""]


def test_paper_counts_the_steps_as_the_screen_does(pdfs, signed):
    rack = RackSummary.of(signed.progress(signed.rack("A01")))
    assert f"{rack.passed} of {rack.total} steps passed" in pages(pdfs["A01"])[0]


@pytest.mark.parametrize(
    ("stored", "printed"),
    [
        (
            "Flow: the plan sets no limit (flow_min_lpm).",
            "Flow: the plan sets no limit (lowest coolant flow).",
        ),
        ("The plan lacks volts (Voltage needed).", "The plan lacks voltage needed."),
        ("It has no never-exceed pressure (ceiling_bar).", "It has no never-exceed pressure."),
        ("level failed after it was signed", "“Level the rack” failed after it was signed"),
        ("It served for pressure-hold.", "It served for “Hold the pressure”."),
        ("It was 7 at dispatch.", "It was 7 at “Dispatch”."),
        ("The level is out. Read pressure-hold.csv and logs/new_site.", None),
    ],
)
def test_stored_reasons_are_put_in_words(stored, printed):
    assert in_words(stored, procedures.built_in("move")) == (printed or stored)


def test_no_word_of_a_state_is_broken():
    pdf = PdfDocument(Letterhead(), "", "", ())
    for state in State:
        assert " ".join(row.text for row in pdf.lines(flag(state), 64, 7.5)) == flag(state).text


def test_no_step_id_or_key_reaches_a_signed_pdf(pdfs):
    assert not re.search(r"\b(identify|gpus|otdr)\b(?!-)", " ".join(pages(pdfs["A01"])))
    assert [script_names(pdf, ODD) for pdf in pdfs.values()] == [set(), set()]
    assert script_names(PdfDocument(Letterhead(), "flow_min_lpm, cdu-on", "", ()).finish()[0]) == {
        "flow_min_lpm",
        "cdu-on",
    }


@pytest.mark.slow
def test_no_step_id_or_key_reaches_the_pdfs_of_racks_in_trouble(project, cli, tmp_path):
    key = supervisor(project)
    leaky = add_rack(project, trunks=1, nodes="1", flow_min_lpm=None, flow_max_lpm=None)
    advance(project, leaky, "receive")
    made = [transit_sheet.make(project, leaky).content]
    advance(project, leaky, "sign-moved")
    corrections.note(project, leaky, "Dressed", step_id="bend-radius", files=[Attachment("a.jpg", picture())])
    punch.add(project, leaky, "A loose tie", step_id="connect-mpo")
    signoff.sign(project, [leaky], key)
    attempts.report_leak(project, leaky)
    do(project, leaky, "make-safe")
    replacing.replace_part(project, leaky, "A01-T01", "Crushed")

    late = add_rack(project, "A02", trunks=1, nodes="1")
    runs.begin_run(project, late, at_receive=True, reason="No records came", supervisor=key)
    unplanned = add_rack(project, "A03", **dict.fromkeys(name for name in FIGURES if name.startswith("new_")))
    advance(project, unplanned, "check-destination")
    do(project, unplanned, "check-destination")

    made += [signoff.make_report(project, rack).content for rack in (leaky, late, unplanned)]
    programme.write_report(project, tmp_path / "programme.pdf")
    assert cli("export", "--out", tmp_path / "pack", "--data", project.folder).status == 0
    assert cli("daily", "--out", tmp_path / "daily.pdf", "--data", project.folder).status == 0
    made += [path.read_bytes() for path in tmp_path.rglob("*.pdf")]
    assert set().union(*map(script_names, made)) == set()
    text = " ".join(page for pdf in made for page in pages(pdf))
    for said in (
        "(lowest coolant flow, highest coolant flow)",
        "“Hold the pressure” failed",
        "NOT RECORDED",
        "The plan lacks voltage",
    ):
        assert said in text
