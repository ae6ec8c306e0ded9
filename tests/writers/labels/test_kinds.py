"""Labels by wave and by kind, each on its own stock, on tape, and as a table."""

import csv
from dataclasses import replace
from io import BytesIO
from itertools import product

import pypdfium2
import pytest
import zplkit
import zxingcpp
from PIL import Image

from fieldkit.actions.outputs import label_stocks
from fieldkit.actions.outputs.labels import save_setup
from fieldkit.rules.model.ports import port_id
from fieldkit.rules.records.ids import code
from fieldkit.writers.labels.content import LabelBlock, Wording
from fieldkit.writers.labels.layout import Code, LabelText, lay_out
from fieldkit.writers.labels.pattern import Pattern
from fieldkit.writers.labels.stock import built_in
from tests.support import add_rack
from tests.tui.driver import drive
from tests.writers.racks import pages
from tests.writers.zebra_mock import mock_zebra


@pytest.fixture
def run(project, cli):
    add_rack(project, "A01", wave="1")
    add_rack(project, "A02", position="A02", wave="2")
    return lambda *words: cli("labels", *words, "--data", project.folder)


def decoded(pdf, dpi=180):
    """Each page's codes, as a thermal head of this resolution would print them."""
    pictures = (page.render(scale=dpi / 72, grayscale=True).to_pil() for page in pypdfium2.PdfDocument(pdf))
    inked = (picture.convert("L").point(lambda grey: 255 * (grey > 127)) for picture in pictures)
    return [[one.text for one in zxingcpp.read_barcodes(picture)] for picture in inked]


def table(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def test_a_wave_and_a_kind_choose_the_labels_and_their_stock(project, run, tmp_path):
    made = run("--wave", "2", "--kind", "coolant", "--out", tmp_path / "a.pdf", "--json").json
    assert (made["labels"], made["stock"], made["warnings"]) == (4, "wrap", [])
    hoses = [key for key, one in project.plan(project.rack("A02")).cables.items() if one.kind == "coolant"]
    assert decoded(tmp_path / "a.pdf") == [[code(key)] for key in hoses for _ in "ab"]
    assert run("--kind", "fiber", "--out", tmp_path / "a.zpl", "--json").json["stock"] == "flag"
    assert "coolant labels are on flags" in run("A01", "--stock", "flag", "--out", tmp_path / "a.zpl").err


@pytest.mark.slow
def test_each_stock_gets_a_file_and_a_printer_takes_one(run, tmp_path):
    kept = run("--stock", "fibre=flag", "--stock", "power,coolant=wrap", "--json").json["kinds"]
    assert kept == {"fibre": "flag", "power": "wrap", "coolant": "wrap"}
    (tmp_path / "a-fibre.zpl").write_text("my own")
    assert run("A01", "--out", tmp_path / "a.zpl").status == 2 and not (tmp_path / "a-rack.zpl").exists()
    parts = run("A01", "--out", tmp_path / "a.zpl", "--force", "--json").json["parts"]
    assert [(one["stock"], one["labels"]) for one in parts] == [("roll-2x1", 2), ("flag", 4), ("wrap", 8)]
    assert (tmp_path / "a-power-coolant.zpl").read_text().count("^PW406^LL457") == 8
    with mock_zebra() as printer:
        assert (
            "4 fibre labels on flag" in run("A01", "--printer", printer.address).err and not printer.printed
        )
        assert run("A01", "--kind", "fibre", "--printer", printer.address).status == 0
    # One plain stock is for everything, as in release 0.1.
    assert run("A01", "--stock", "5160", "--out", tmp_path / "b.pdf", "--json").json["labels"] == 14


@pytest.mark.parametrize(("stock", "printable"), [("tape-12", 70), ("tape-18", 112), ("tape 24 mm", 128)])
def test_tape_decodes_at_180_dpi_and_keeps_to_the_head(project, run, tmp_path, stock, printable):
    plan, out = project.plan(project.rack("A01")), tmp_path / "a.pdf"
    cable = next(iter(plan.cables.values()))
    for only, wanted in (("A01-T01", cable.id), ("A01 T1", port_id(project.id, cable.a))):
        assert not run("--only", only, "--end", "near", "--stock", stock, "--out", out).err
        assert decoded(out) == [[code(wanted)]]
        picture = pypdfium2.PdfDocument(out)[0].render(scale=2.5, grayscale=True).to_pil().convert("L")
        _, top, _, bottom = picture.point(lambda grey: grey < 128).getbbox()
        assert min(top, picture.height - bottom) >= (picture.height - printable) / 2 - 1


@pytest.mark.slow
def test_port_labels_decode_from_zpl(project, run, tmp_path):
    assert run("A01", "--kind", "port", "--out", tmp_path / "a.zpl", "--json").json["labels"] == 12
    drawn = zplkit.render((tmp_path / "a.zpl").read_text(), zplkit.Options(profile="zd621")).labels
    found = [zxingcpp.read_barcodes(Image.open(BytesIO(one.png())).convert("L"))[0].text for one in drawn]
    cables = project.plan(project.rack("A01")).cables.values()
    assert set(found[:6]) == {code(port_id(project.id, one.a)) for one in cables}
    assert set(found[6:]) == {code(port_id(project.id, one.b)) for one in cables}
    assert "3 dots" in run("A01", "--stock", "tape-12", "--out", tmp_path / "a.zpl").err


@pytest.mark.slow
def test_a_permanent_label_has_no_old_address_and_one_end_prints_alone(run, tmp_path):
    out, one = tmp_path / "a.pdf", ("--only", "A01-T01", "--stock", "roll-4x2")
    run(*one, "--end", "far", "--out", out)
    (text,) = pages(out.read_bytes())
    assert "OLD" in text and text.index("Spine") < text.index("B07")
    assert run("A01", "--permanent", "--changed", "--out", out, "--json").json["labels"] == 14
    (text,) = pages(out.read_bytes())
    assert "OLD" not in text and "Hall 1" not in text and "A01:T1" not in text and "B07:T1" in text
    for words in (("--end", "front"), ("--end", "top"), ("--kind", "hose"), ("--wave", "9")):
        assert run(*one, *words, "--out", out).status == 2


def test_the_table_has_a_row_for_each_label_and_runs_no_formula(project, run, tmp_path):
    assert run("A01", "--out", tmp_path / "a.csv", "--json").json["format"] == "csv"
    rows = table(tmp_path / "a.csv")
    near, far = (row for row in rows if row["name"] == "A01-T01")
    assert (len(rows), near["near"], near["old_near"], near["far"]) == (14, "B07:T1", "A01:T1", far["near"])
    assert near["code"] == far["code"] == code(next(iter(project.plan(project.rack("A01")).cables)))
    add_rack(project, '=Łódź, "1"')
    assert "formula" in run('=Łódź, "1"', "--out", tmp_path / "b.csv").err
    assert table(tmp_path / "b.csv")[0]["name"] == '\'=Łódź, "1"'


def test_cut_text_is_always_reported(project):
    plan = project.plan(add_rack(project))
    label = Wording([plan], Pattern()).labels([plan])[2]
    for stock, optional in product(built_in().values(), (True, False)):
        for length in (3, 70, 400):
            text = "…" + "w" * length
            drawing = lay_out(
                replace(label, blocks=(*label.blocks[:1], LabelBlock((text,), optional=optional))), stock
            )
            shown = "".join(mark.text for mark in drawing.marks if isinstance(mark, LabelText))
            assert (text in shown) == (not drawing.cut and not drawing.left_off)
            assert any(isinstance(mark, Code) for mark in drawing.marks) == stock.qr


@pytest.mark.slow
async def test_the_app_asks_for_each_stock_in_turn(project, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    label_stocks.save(project, {"power": "wrap"})
    with mock_zebra() as printer:
        save_setup(project, {"printer": printer.address})
        async with drive(project) as ui:
            await ui.menu("Print a wave's labels")
            await ui.choose("Wave 2")
            await ui.see("14 labels for Wave 2")
            await ui.press("y")
            await ui.see("Load roll-2x1")
            await ui.press("y")
            await ui.see("4 power labels on wrap")
            assert len(printer.printed) == 10
            await ui.press("escape", "k")
            await ui.choose("Port")
            await ui.see("12 port labels")
            await ui.press("v")
            await ui.see("labels.csv")
            await ui.press("enter")
            await ui.see("Saved 12")
    assert {row["kind"] for row in table(tmp_path / "labels.csv")} == {"port"}
