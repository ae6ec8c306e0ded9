import datetime
import io
import zipfile

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldkit.common.encoding import decode
from fieldkit.common.errors import BadInput
from fieldkit.readers import plans, tables, workbook
from fieldkit.readers.tables import read_sheets, sheets


def cells(content):
    return [row.cells for row in sheets(content, "f.csv")[0].rows]


def book(fill):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as made:
        fill(made, made.add_worksheet("One"))
    return file.getvalue()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(
            ("rack,site\nA01,Zürich Süd\n", e)
            for e in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
        ),
        *(("rack,site\nA01,Zürich Süd\n", e) for e in ("utf-32", "cp1252", "mac-roman")),
        ("rack,site\nA01,Łódź\n", "cp1250"),
        ("BMC,rack\n1.2,Łódź\n", "utf-8"),
        ("a,b\nR+AOk-x,+ZeVnLIqe-\n", "utf-8"),
        pytest.param("a,b\n" * 60_000 + "A01,Łódź\n", "utf-8", id="late accent"),
        ("стойка,площадка\nА01,Москва, главный машинный зал\nА02,Новосибирск, второй этаж\n", "cp1251"),
        ("设备名,所在机柜,用途\n服务器一,机柜二,数据库服务\n交换机,机柜三,运行中\n", "gb18030"),
    ],
)
def test_text_reads_the_same_in_any_encoding(text, encoding):
    assert decode(text.encode(encoding), "f").text == text


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_separator_and_line_end_are_found(separator, end):
    text = end.join(["Plan", "", f"rack{separator} type ", f'02{separator}"a, b"{separator}{separator}'])
    rows = sheets(text.encode(), "f.csv")[0].rows
    assert [(row.number, row.cells) for row in rows] == [
        (1, ("Plan",)),
        (3, ("rack", "type")),
        (4, ("02", "a, b")),
    ]


def test_a_declared_separator_and_unseen_characters():
    assert cells("sep=;\na\u200b;b,c,d\u00a0\n".encode()) == [("a", "b,c,d")]


def test_the_file_settles_what_a_comma_in_a_number_means():
    assert sheets(b"a;b\n2,5;1,250\n", "f.csv")[0].decimal_comma is True
    assert sheets(b"a\tb\n2\t1,250\n", "f.csv")[0].decimal_comma is None


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b'a,b\n"c,d\ne,f\n', "row 2: a quotation mark"),
        (bytes(range(256)), "not a text file"),
        (b"\xd0\xcf\x11\xe0rest", "old or password-protected"),
        (b"PK\x03\x04rest", "not a readable xlsx"),
        ("a,b".encode("utf-16")[:-1], "cut off"),
    ],
)
def test_unusable_files_say_why(content, cause):
    with pytest.raises(BadInput, match=cause):
        sheets(content, "f.csv")


def test_workbook_cells_read_as_a_spreadsheet_shows_them():
    def fill(made, sheet):
        sheet.write_row(2, 1, [12, 0.1 + 0.2, "02"])
        sheet.write_datetime(2, 4, datetime.date(2025, 1, 3), made.add_format({"num_format": "d-mmm"}))
        sheet.write_formula(2, 5, "=1/0", None, "#DIV/0!")
        sheet.merge_range(3, 0, 4, 0, "A01")
        sheet.write_column(3, 1, ["x", "y"])
        hidden = made.add_worksheet("Old")
        hidden.write(0, 0, "x")
        hidden.hide()

    one, old = sheets(book(fill), "renamed.csv")
    assert (one.rows[0].number, one.rows[0].dates) == (3, (4,))
    assert [row.cells for row in one.rows] == [
        ("", "12", "0.3", "02", "2025-01-03", "#ERROR!"),
        ("A01", "x"),
        ("A01", "y"),
    ]
    assert old.hidden and not one.hidden


def test_each_size_limit_refuses(tmp_path, monkeypatch):
    path = tmp_path / "f.csv"
    path.write_text("a,b\n" * 10, "utf-8")
    with pytest.raises(BadInput, match="larger than the limit"):
        read_sheets(path, limit=10)
    with pytest.raises(BadInput, match="spans more than"):
        sheets(book(lambda made, sheet: sheet.write(1_000_000, 16_000, "stray")), "f.xlsx")
    monkeypatch.setattr(tables, "MAX_ROWS", 9)
    with pytest.raises(BadInput, match="limit of 9 rows"):
        read_sheets(path)
    monkeypatch.setattr(workbook, "MAX_UNPACKED", 1_000_000)
    bomb = io.BytesIO()
    with zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(2_000_000))
    with pytest.raises(BadInput, match="unpacks to more"):
        sheets(bomb.getvalue(), "f.xlsx")


def test_too_many_cells_are_refused_before_any_is_read():
    unreadable = b'"a"b\n'
    with pytest.raises(BadInput, match="limit of 5,000,000 cells"):
        sheets((b"1," * 989 + b"1\n") * 5100 + unreadable, "f.csv")


def test_a_workbooks_sheets_share_the_limit_on_cells(monkeypatch):
    def fill(made, sheet):
        for one in (sheet, made.add_worksheet()):
            one.write_row(0, 0, range(6))

    monkeypatch.setattr(tables, "MAX_CELLS", 10)
    with pytest.raises(BadInput, match="limit of 10 cells"):
        sheets(book(fill), "f.xlsx")


def test_the_files_of_one_plan_share_a_limit_on_rows(tmp_path, monkeypatch):
    path = tmp_path / "racks.csv"
    path.write_text("rack\nA01\nA02\n", "utf-8")
    monkeypatch.setattr(plans, "MAX_ROWS", 5)
    assert not plans.read_plans([path]).errors
    assert "limit of 5 rows" in str(plans.read_plans([path, path]).errors[0])


def rows_or_error(content):
    try:
        assert any(sheet.rows for sheet in sheets(content, "f"))
    except BadInput as error:
        assert str(error).startswith("f")


@given(st.binary(max_size=60) | st.text(',;\t"\r\n a1sep=é', max_size=40).map(str.encode))
def test_any_bytes_give_rows_or_a_clear_error(content):
    rows_or_error(content)


WORKBOOK = book(lambda made, sheet: (sheet.write_row(0, 0, ["a", 1]), sheet.merge_range(1, 0, 2, 0, "b")))


@settings(max_examples=60)
@given(st.sampled_from(["xl/workbook.xml", "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"]), st.data())
def test_a_damaged_workbook_gives_rows_or_a_clear_error(part, data):
    damaged = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(WORKBOOK)) as source, zipfile.ZipFile(damaged, "w") as target:
        for name in source.namelist():
            xml = source.read(name)
            if name == part:
                at = data.draw(st.integers(len(xml) // 3, len(xml) - 1))
                xml = (
                    xml[:at] + data.draw(st.sampled_from([b"", b"9", b"Z", b'"', b"<", b"0"])) + xml[at + 1 :]
                )
            target.writestr(name, xml)
    rows_or_error(damaged.getvalue())
