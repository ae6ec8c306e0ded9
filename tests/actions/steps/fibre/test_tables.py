"""Every column and row of a table of losses is read, or leaves a doubt."""

import io

import pytest
import xlsxwriter

from fieldkit.actions.steps.fibre.importing import import_results
from fieldkit.common.errors import BadInput
from fieldkit.instruments.simulators.sor_writer import write_sor
from fieldkit.readers.archives import ArchiveFile
from fieldkit.readers.column_choices import ColumnsInDoubt
from fieldkit.readers.fibre_tables import read_results
from fieldkit.rules.steps.fibre.connectors import LinkLayout
from fieldkit.rules.steps.fibre.loss import FibreLimits, judge_fibres, verdict_on
from fieldkit.rules.steps.fibre.shots import Shot, shots_in, to_readings
from tests.support import SERIAL, misjudged

PAIRS = {"pair 1": ["0.31", "0.22", "0.18", "0.27"], "pair 2": "0.24"}


def table(columns, above="", below=""):
    """Trunk T01's four fibres."""
    columns = {"trunk": "T01", "fibre": list("1234"), **columns}
    rows = [",".join(one if isinstance(one, str) else one[at] for one in columns.values()) for at in range(4)]
    return "\n".join([above + ",".join(columns), *rows, below]).encode()


def third(text, otherwise):
    return [otherwise, otherwise, text, otherwise]


def judged(content, budget=None, **choice):
    """From the stored readings alone."""
    shots = [
        Shot(one.fibre, one.nm or 850, losses=one.losses, flaw=one.error or one.doubt, stated=one.stated)
        for one in read_results(content, "r.csv", choice)
    ]
    terms = FibreLimits(750, LinkLayout(2, 30_000), (850,), budget, 4)
    judgement = verdict_on(terms, judge_fibres(terms, shots_in(to_readings(shots))))
    return judgement.facts["map"] + " marginal" * judgement.marginal, " ".join(judgement.reasons)


@pytest.mark.parametrize(
    "more",
    [
        {"Result": "PASS", "Limit (dB)": "0.75", "Margin (dB)": "0.44", "Polarity": "B"},
        {"#": list("1234"), "Date": "2026-11-03", "Operator": "Technician", "Comment": "no faults"},
        {"Reflectance (dB)": "-52.1", "ORL": "38.2", "Length (ft)": "98", "Total loss": "0.66", "Spare": ""},
    ],
)
def test_harmless_columns_pass_with_no_question(more):
    content = table(PAIRS | more, "Pass/Fail report\nFailed: 0\n", "Overall result:,PASS")
    assert (judged(content), read_results(content, "r.csv")[0].question) == (("PPPP", ""), None)


@pytest.mark.parametrize(
    ("title", "cells", "letters"),
    [
        ("Result", third("FAIL", "PASS"), "PPFP"),
        ("P/F", third("F", "P"), "PPFP"),
        ("Pass", third("no", "yes"), "PPFP"),
        ("Margin (dB)", third("-0.02", "0.2"), "PPFP"),
        ("Endface", third("failed", "passed"), "??F?"),
        ("Status", third("Saturation error", "OK"), "PP?P"),
        ("Comment", third("broken", ""), "PP?P"),
    ],
)
def test_a_rows_own_fail_or_error_is_never_overruled(title, cells, letters):
    found, reasons = judged(table(PAIRS | {title: cells}))
    assert (found, repr(title) in reasons) == (letters, True)
    with pytest.raises(BadInput, match="cannot be ignored"):
        judged(table(PAIRS | {title: cells}), ignore=title)


def test_a_rows_own_pass_counts_for_nothing():
    assert judged(table(PAIRS | {"pair 2": third("0.751", "0.2"), "Result": "PASS"}))[0] == "PPFP"


def test_a_fail_on_one_pairs_row_fails_the_fibre():
    assert judged(b"fibre,pair,loss,status\n1,1,0.21,OK\n1,2,0.32,FAIL\n")[0] == "FMMM"


@pytest.mark.parametrize("around", [{"above": "Overall: FAIL\n"}, {"below": "Total,4,1.1,0.9,FAIL"}])
def test_a_summarys_fail_needs_a_row_that_explains_it(around):
    assert judged(table(PAIRS | {"Result": "PASS"}, **around))[0] == "????"
    assert judged(table(PAIRS | {"Result": third("FAIL", "PASS")}, **around))[0] == "PPFP"


def test_results_on_a_hidden_sheet_leave_doubt():
    saved = io.BytesIO()
    with xlsxwriter.Workbook(saved) as book:
        for sheet in (book.add_worksheet(), book.add_worksheet("Old")):
            for at, row in enumerate(table(PAIRS).decode().splitlines()):
                sheet.write_row(at, 0, row.split(","))
        sheet.hide()
    found, reasons = judged(saved.getvalue())
    assert (found, "hidden sheet 'Old'" in reasons) == ("????", True)


@pytest.mark.parametrize("more", [{"Tray": "7"}, {"Status": third("retest", "OK")}, {"Loss (dB/km)": "2.9"}])
def test_an_unknown_column_is_named_until_a_person_sets_it_aside(more):
    [title] = more
    found, reasons = judged(table(PAIRS | more))
    assert (found, f"ignore={title}" in reasons) == ("????", True)
    found, reasons = judged(table(PAIRS | more), ignore=title)
    assert (found, f"ignored {title!r} by choice" in reasons) == ("PPPP", True)


@pytest.mark.parametrize("title", ["Measured", "Splice loss", "Loss 1300", "Result"])
def test_a_high_loss_cannot_be_ignored_into_a_pass(title):
    assert judged(table(PAIRS | {title: third("1.2", "0.3")}), ignore=title)[0] == "PP?P"


def test_a_pair_cannot_be_left_out_by_choice():
    content = table(PAIRS | {"pair 3": third("0.9", "0.1")})
    with pytest.raises(BadInput, match="gives the loss, so it cannot be ignored"):
        judged(content, ignore="pair 3")
    assert judged(content, loss="pair 1,pair 2", ignore="pair 3")[0] == "PP?P"


def test_the_person_says_which_columns_are_the_losses():
    content = table({"Near": PAIRS["pair 1"], "Far": third("0.8", "0.2"), "Limit": "0.75", "Margin": "0.1"})
    with pytest.raises(ColumnsInDoubt, match="loss=COLUMN") as asked:
        judged(content)
    answers = [one["loss"] for _, one in asked.value.question.options]
    assert answers == ["Near", "Far", "Near,Far"]
    found, reasons = judged(content, loss="Near,Far")
    assert (found, "as the loss (chosen)" in reasons) == ("PPFP", True)
    for title in ("Limit", "Margin"):
        with pytest.raises(BadInput, match="cannot be read as the loss"):
            judged(content, loss=title)


@pytest.mark.parametrize(
    "text", ["fibre,Loss (%)\n1,0.3\n", "fibre,Attenuation\n-,dB/km\n1,0.3\n", "fibre,Limit (dB)\n1,0.3\n"]
)
def test_what_is_no_connectors_loss_is_not_taken_for_one(text):
    with pytest.raises(BadInput, match="no column is named for the loss"):
        judged(text.encode())


def test_a_chosen_column_keeps_the_wavelength_in_its_title():
    assert read_results(b"fibre,IL 1300 nm\n1,0.31\n", "r.csv", {"loss": "IL 1300 nm"})[0].nm == 1300


def test_a_second_table_with_other_columns_is_refused():
    with pytest.raises(BadInput, match="row 3: the columns change"):
        judged(b"fibre,loss,margin\n1,0.3,0.45\nfibre,margin,loss\n2,0.1,0.65\n")


def test_the_total_and_the_length_must_bear_out_the_pairs():
    assert judged(table(PAIRS | {"Loss": third("3.1", "0.6")}))[0] == "PP?P"
    assert judged(table(PAIRS | {"Link loss (dB)": third("1.1", "0.6")}), budget=1000)[0] == "PPFP"
    assert judged(table(PAIRS | {"Length (km)": third("0.012", "0.030")}))[0] == "PP?P"


@pytest.mark.parametrize(
    ("losses", "letters"),
    [
        ("0", "????"),
        ("0.00", "????"),
        (third("1", "0"), "??F?"),
        (third("0.5", "0.0"), "PP?P"),
        (third("0.6", "0.2"), "PPPP"),
    ],
)
def test_losses_must_be_fine_enough_to_show_the_limit(losses, letters):
    assert judged(table({"pair 1": losses, "pair 2": losses}))[0] == letters


def test_a_step_of_over_a_quarter_of_the_limit_is_marginal():
    [result] = read_results(b"fibre,loss\n1,0.1\n", "r.csv")
    terms = FibreLimits(300)
    judgement = verdict_on(terms, judge_fibres(terms, [Shot(1, 850, losses=(100,), stated=result.stated)]))
    assert (judgement.passed, judgement.marginal) == (True, True)


@pytest.mark.parametrize("stated", [[], [{"step": "1"}], [{"other": 1}], [3], 3])
def test_damaged_stored_readings_are_refused(stated):
    with pytest.raises(BadInput, match="not usable"):
        shots_in({"shots": [{"fibre": 1, "nm": 850, "losses": [1]}], "stated": stated})


def record(project, rack, *members):
    [attempt] = import_results(project, rack, "otdr", members, serial=SERIAL).recorded
    assert not misjudged(project, rack)
    return attempt.facts["map"]


def test_a_tables_fail_outlasts_a_retest_of_other_fibres(project, rack):
    header = b"trunk,fibre,pair 1,pair 2\n"
    assert (
        record(project, rack, ArchiveFile("a.csv", table(PAIRS | {"Result": third("FAIL", "PASS")})))
        == "PPFP"
    )
    assert record(project, rack, ArchiveFile("b.csv", header + b"T01,1,0.12,0.13\n")) == "PPFP"
    assert record(project, rack, ArchiveFile("c.csv", header + b"T01,3,0.14,0.15\n")) == "PPPP"


def test_a_summary_beside_traces_is_not_overruled(project, rack):
    traces = [ArchiveFile(f"T01_F{n}.sor", write_sor(serial=SERIAL, tiny=True)) for n in range(1, 5)]
    summary = ArchiveFile("summary.csv", table(PAIRS | {"Result": third("FAIL", "PASS")}))
    assert record(project, rack, *traces, summary) == "PP?P"


def test_a_script_settles_a_column_in_doubt(cli, project, rack, tmp_path):
    path = tmp_path / "r.csv"
    path.write_bytes(table(PAIRS | {"Tray": "7"}))
    words = "--data", project.folder, "step", "A01", "otdr", "--by", "Technician", f"serial={SERIAL}"
    first = cli(*words, f"file={path}")
    assert (first.status, "ignore=Tray" in first.out) == (3, True)
    second = cli(*words, f"file={path}", "item=A01-T01", "ignore=Tray")
    assert (second.status, "ignored 'Tray' by choice" in second.out) == (0, True)


@pytest.mark.parametrize(
    ("column", "remarked"),
    [
        ({"Date": "2017-05-04"}, True),
        ({"Test date": "04.05.2017 10:31"}, True),
        ({"Date": third("", "May 4 2017")}, True),
        ({"Cal date": "2017-05-04"}, False),
        ({"Date": "04/05/2017"}, False),
    ],
)
def test_a_table_with_an_old_date_passes_with_a_remark(cli, project, rack, tmp_path, column, remarked):
    path = tmp_path / "r.csv"
    path.write_bytes(table(PAIRS | column))
    words = "--data", project.folder, "step", "A01", "otdr", "--by", "Technician", f"serial={SERIAL}"
    result = cli(*words, f"file={path}", "item=A01-T01")
    assert (result.status, "The result is dated 2017-05-04" in result.out) == (0, remarked)


def test_a_retest_dated_by_day_alone_is_not_older_than_that_mornings_fail(project, rack):
    today = str(project.clock.now().date())
    failed = table({"pair 1": ["0.31", "0.22", "0.98", "0.27"], "pair 2": "0.24", "Date": f"{today} 09:00"})
    retest = f"trunk,fibre,pair 1,pair 2,Date\nT01,3,0.14,0.15,{today}\n".encode()
    assert record(project, rack, ArchiveFile("a.csv", failed)) == "PPFP"
    assert record(project, rack, ArchiveFile("b.csv", retest)) == "PPPP"
