"""Photos and logos, made small enough for a page."""

import warnings
from io import BytesIO

from PIL import Image, ImageOps

from fieldkit.common.errors import BadInput

PHOTO_ENDINGS = (
    ".jpg",
    ".jpeg",
    ".png",
    ".webp",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".heic",
    ".heif",
    ".avif",
    ".jfif",
)
MAX_PIXELS = 80_000_000

_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "BMP", "GIF", "TIFF")


def reduced(content: bytes, side: int, *, lossless: bool = False) -> bytes:
    """Convert a picture to be upright, on white, and at most `side` pixels each way."""
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(BytesIO(content), formats=_FORMATS) as opened,
        ):
            opened.draft("RGB", (side, side))  # so a JPEG counts as large as it is decoded
            if opened.width * opened.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            upright = ImageOps.exif_transpose(opened).convert("RGBA")
    except Image.DecompressionBombError:
        raise BadInput(f"It has over {MAX_PIXELS // 1_000_000} million pixels. Save it smaller.") from None
    except Exception as error:  # each decoder has errors of its own
        raise BadInput("It is not a picture that can be read. Save it as PNG or JPEG.") from error
    upright.thumbnail((side, side))
    picture = Image.new("RGB", upright.size, "white")
    picture.paste(upright, mask=upright)
    picture.save(file := BytesIO(), "PNG" if lossless else "JPEG", quality=80)
    return file.getvalue()
