from io import BytesIO

import pytest
import qrcode
from PIL import Image, ImageOps

from fieldkit.common.errors import BadInput
from fieldkit.readers.qr_codes import qr_texts


def saved(picture, kind="PNG"):
    picture.save(out := BytesIO(), kind)
    return out.getvalue()


def code(text):
    return qrcode.make(text, box_size=4).get_image().convert("L")


def test_each_code_is_read_once():
    picture = Image.new("L", (1700, 400), 200)
    for at, text in enumerate(["ONE", "TWO", "ONE"]):
        picture.paste(code(text), (100 + 500 * at, 100))
    assert sorted(qr_texts(saved(picture, "JPEG"))) == ["ONE", "TWO"]
    assert qr_texts(saved(Image.new("RGB", (50, 50)))) == []


def test_a_dark_screen_and_a_clear_background_are_read():
    assert qr_texts(saved(ImageOps.invert(code("DARK")))) == ["DARK"]
    clear = Image.new("RGBA", code("CLEAR").size)
    clear.putalpha(ImageOps.invert(code("CLEAR")))
    assert qr_texts(saved(clear)) == ["CLEAR"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a whole picture"),
        (saved(code("CUT"), "JPEG")[:900], "not a whole picture"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "HEIC"),
        (b"GIF89a\xff\xff\xff\xff\0\0\0,\0\0\0\0\1\0\1\0\0\2\0;", "120 megapixels"),
    ],
    ids=["empty", "cut", "heic", "huge"],
)
def test_what_cannot_be_read_is_named(content, cause):
    with pytest.raises(BadInput, match=f"a.jpg .*{cause}"):
        qr_texts(content, "a.jpg")
