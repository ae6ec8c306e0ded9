"""The QR codes in a photo or a screenshot."""

import warnings
from io import BytesIO
from typing import TYPE_CHECKING

from fieldkit.common.errors import BadInput

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_PIXELS = 120_000_000
# Pillow knows many more, and hands some of them to other programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
SEARCH_PIXELS = 4096  # a larger JPEG is decoded at a half or a quarter, and stays at least this large
_SECOND_SEARCH_PIXELS = 1600


def is_heic(content: bytes) -> bool:
    """Whether these bytes begin as an iPhone's HEIC photo does."""
    return content[4:8] == b"ftyp" and content[8:12] in _HEIF_BRANDS


def open_picture(content: bytes, name: str, mode: str, pixels: int, *, upright: bool = True) -> "Image":
    """Decode a picture, upright and on white. A JPEG may come reduced, to no less than `pixels` long."""
    from PIL import Image, ImageOps

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of odd EXIF data, and of the size that is checked below
            picture: Image.Image = Image.open(BytesIO(content), formats=_FORMATS)
            if picture.width * picture.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            scale = pixels / max(picture.size)
            picture.draft(mode, (max(1, int(picture.width * scale)), max(1, int(picture.height * scale))))
            if upright:
                ImageOps.exif_transpose(picture, in_place=True)
            if picture.has_transparency_data:
                white = Image.new("RGBA", picture.size, "white")
                picture = Image.alpha_composite(white, picture.convert("RGBA"))
            return picture.convert(mode)
    except Image.DecompressionBombError:
        raise BadInput(
            f"{name} is larger than the limit of {MOST_PIXELS // 10**6} megapixels. Save a smaller copy."
        ) from None
    except Exception as error:  # Pillow's decoders raise many types on a damaged file
        if is_heic(content):
            raise BadInput(f"{name} is HEIC, which fieldkit cannot look into. Save it as a JPEG.") from error
        raise BadInput(f"{name} is not a whole picture. Copy it again, as a JPEG or PNG.") from error


def qr_texts(content: bytes, name: str = "The picture") -> list[str]:
    """Return the text of each QR code in a picture, once. Raise BadInput if it is no picture."""
    return texts_in(open_picture(content, name, "L", SEARCH_PIXELS))


def texts_in(picture: "Image") -> list[str]:
    """Return the text of each QR code in a decoded picture, once."""
    import zxingcpp
    from PIL import ImageOps

    # Grain, and a photographed screen's moiré, hide a large code at full size and average out in a copy.
    copies = [picture]
    if max(picture.size) > _SECOND_SEARCH_PIXELS and min(picture.size) > _SECOND_SEARCH_PIXELS // 10:
        copies.append(ImageOps.contain(picture, (_SECOND_SEARCH_PIXELS, _SECOND_SEARCH_PIXELS)))
    formats = zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.QRCode)
    found = (code for copy in copies for code in zxingcpp.read_barcodes(copy, formats))
    return list(dict.fromkeys(code.text for code in found))
