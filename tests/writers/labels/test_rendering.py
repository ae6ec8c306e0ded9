"""Every stock is rendered by someone else's renderer, and judged by its pixels."""

from dataclasses import replace
from decimal import Decimal
from io import BytesIO
from itertools import combinations

import pypdfium2
import pytest
import zplkit
import zxingcpp
from PIL import Image, ImageDraw, ImageOps

from fieldkit.common.errors import BadInput
from fieldkit.rules.model.plan import Cable, CableKind, End, RackPlan
from fieldkit.rules.records import ids
from fieldkit.writers.labels.content import Wording
from fieldkit.writers.labels.layout import SMALLEST, Code, LabelText, calibration, lay_out
from fieldkit.writers.labels.pattern import Pattern
from fieldkit.writers.labels.pdf import to_pdf
from fieldkit.writers.labels.stock import Stock, built_in, find_stock
from fieldkit.writers.labels.zpl import dots_per_mm, to_zpl
from fieldkit.writers.pdf import fonts, qr

STOCKS = list(built_in().values())
NAMES = ["A01", "^XZ~JA <b>[/x] & _5E\\", "Стойка-Ωμέγα-Łódź 机柜", "a-very-long-rack-name-" * 8]


def labels_called(name):
    cable = Cable(
        ids.cable_id("p", [name]),
        CableKind.FIBRE,
        End(name, "35", f"tor-{name}", "1/1/31"),
        End("SPINE-1", "12", "spine-01", "7"),
        label=f"T-{name}",
        new_b=End("SPINE-9", "14", "spine-09", "7"),
        medium="OM4",
        length_m=Decimal(30),
    )
    figures = {"name": name, "type": "nvl72", "site": "Hall 1", "position": name, "new_position": "2B.AG03"}
    rack = RackPlan(ids.rack_id("p", name), figures, {cable.id: cable})
    return Wording([rack], Pattern(), practice=name == "A01").labels([rack])


LABELS = [label for name in NAMES for label in labels_called(name)[1:3]]


def page_picture(pdf, dots_per_mm, page=0):
    return pypdfium2.PdfDocument(pdf)[page].render(scale=dots_per_mm * 25.4 / 72, grayscale=True).to_pil()


def zpl_picture(zpl, stock, dpi):
    scale = dots_per_mm(dpi)
    size = {"width": round(stock.width * scale), "height": round(stock.height * scale)}
    (label,) = zplkit.render(zpl.decode(), zplkit.Options(profile="specification", dpi=dpi, **size)).labels
    return Image.open(BytesIO(label.png())).convert("L")


def box(mark, quiet=0):
    if isinstance(mark, LabelText):
        return mark.x, mark.top, mark.x + mark.width, mark.top + mark.height
    side, edge = len(qr.modules(mark.payload)) * mark.module, quiet * mark.module
    return mark.x - edge, mark.top - edge, mark.x + side + edge, mark.top + side + edge


def check(picture, scale, label, drawing, stock):
    """The codes decode. The marks are apart and on the label, each has ink, and no ink is outside them."""
    wanted = 0 if not stock.qr else 2 if stock.shape == "flag" else 1
    found = zxingcpp.read_barcodes(picture, formats=zxingcpp.BarcodeFormat.QRCode)
    assert [code.text for code in found] == [label.code] * wanted
    ink = ImageOps.invert(picture.convert("L")).point(lambda grey: 255 * (grey > 127))
    left = ink.copy()
    for mark in drawing.marks:
        x, top, right, bottom = box(mark)
        assert min(x, top) >= stock.margin - 0.01
        assert right <= stock.width - stock.margin + 0.01
        assert bottom <= (stock.printable or stock.height) - stock.margin + 0.01
        assert isinstance(mark, Code) or mark.size >= SMALLEST
        pixels = (x * scale - 2, top * scale - 2, right * scale + 2, bottom * scale + 2)
        assert ink.crop(pixels).getbbox()
        ImageDraw.Draw(left).rectangle(pixels, 0)
    assert left.getbbox() is None
    for one, other in combinations([box(mark, qr.QUIET) for mark in drawing.marks], 2):
        assert any(min(one[at + 2], other[at + 2]) - max(one[at], other[at]) < 0.01 for at in (0, 1))


@pytest.mark.parametrize("stock", STOCKS, ids=lambda stock: stock.name)
def test_pdf_labels_decode_and_keep_to_their_places(stock):
    # The last places of the sheet, where any drift has added up.
    first, scale = max(0, stock.per_page - len(LABELS)), 8
    drawings = [lay_out(label, stock) for label in LABELS]
    pdf = to_pdf(drawings, stock, start=first + 1)
    pages = [page_picture(pdf, scale, page) for page in range(len(pypdfium2.PdfDocument(pdf)))]
    assert pages[0].size == pytest.approx([side * scale for side in stock.page_size], abs=1.1)
    for count, (label, drawing) in enumerate(zip(LABELS, drawings, strict=True), first):
        page, place = divmod(count, stock.per_page)
        x, y = stock.corner(place)
        picture = pages[page].crop([side * scale for side in (x, y, x + stock.width, y + stock.height)])
        check(picture, scale, label, drawing, stock)


@pytest.mark.parametrize("dpi", [203, 300])
@pytest.mark.parametrize("stock", STOCKS, ids=lambda stock: stock.name)
def test_zpl_labels_decode_and_keep_to_their_places(stock, dpi):
    for label in LABELS:
        drawing = lay_out(label, stock, dots_per_mm(dpi))
        zpl = to_zpl(drawing, stock, dpi)
        assert (zpl.count(b"^XZ"), zpl.count(b"~")) == (1, 0)
        check(zpl_picture(zpl, stock, dpi), dots_per_mm(dpi), label, drawing, stock)


def test_names_come_out_as_the_same_text():
    stock = find_stock("5163")
    pdf = to_pdf([lay_out(labels_called(name)[0], stock) for name in (NAMES[1], "Стойка Ωμ Łódź")], stock)
    text = pypdfium2.PdfDocument(pdf)[0].get_textpage().get_text_range()
    assert NAMES[1] in text
    assert "Стойка Ωμ Łódź" in text


def test_a_name_that_cannot_fit_keeps_its_port_and_is_reported():
    drawing = lay_out(LABELS[-1], find_stock("roll-2x1"))
    assert drawing.cut
    assert any(mark.text.endswith("1/1/31 /") for mark in drawing.marks if isinstance(mark, LabelText))
    assert not lay_out(LABELS[1], find_stock("roll-2x1")).cut


def test_the_offset_moves_the_print():
    stock = find_stock("roll-2x1")
    drawing = lay_out(LABELS[0], stock, 8)

    def corners(offset):
        pdf, zpl = to_pdf([drawing], stock, offset=offset), to_zpl(drawing, stock, 203, offset)
        pictures = page_picture(pdf, 8).convert("L"), zpl_picture(zpl, stock, 203)
        return [side for picture in pictures for side in ImageOps.invert(picture).getbbox()[:2]]

    moved = [new - old for old, new in zip(corners((0, 0)), corners((1, -0.5)), strict=True)]
    assert moved == pytest.approx([8, -4, 8, -4], abs=1)


def test_the_calibration_page_frames_the_last_label_of_the_sheet():
    stock = find_stock("Avery L7160")
    picture = page_picture(to_pdf([calibration(stock, at + 1) for at in range(21)], stock), 8).convert("L")
    edges = [side / 8 for side in ImageOps.invert(picture).getbbox()]
    assert edges == pytest.approx([9.21, 17.15, 200.79, 279.85], abs=0.2)


def test_a_flag_leaves_room_for_its_cable():
    drawing = lay_out(replace(LABELS[1], diameter_mm=6), find_stock("flag"))
    first, second = (mark for mark in drawing.marks if isinstance(mark, Code))
    assert second.x - first.x == pytest.approx((101.6 + 3.1416 * 6 + 2) / 2, abs=0.01)


def test_a_label_too_small_for_a_code_is_refused():
    with pytest.raises(BadInput, match="no room for a QR"):
        lay_out(LABELS[0], Stock("tiny", 44.45, 12.7), 8)


def test_a_glyph_that_no_font_has_is_named_and_drawn_as_a_stand_in():
    assert not fonts.warnings_for(["Стойка Ωμέγα Łódź"])
    (warning,) = fonts.warnings_for(["rack \U0010fffd"])
    assert "U+10FFFD" in warning
    assert "".join(part for _, part in fonts.runs("A\U0010fffd", fonts.Face.BOLD)) == "A" + fonts.STAND_IN


@pytest.mark.parametrize("fitting", ["K11-U12:OSFP3", "K11-U12:OSFP3 "])
def test_the_slash_between_a_cables_ends_gets_no_row_of_its_own(fitting):
    room = fonts.ems(fitting, fonts.Face.BOLD) + 1e-6
    assert fonts.wrapped("K11-U12:OSFP3 /", fonts.Face.BOLD, room, 9) == ["K11-U12:", "OSFP3 /"]
