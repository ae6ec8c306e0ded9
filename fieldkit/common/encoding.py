"""Decodes users' text files. chardet detects the encoding."""

import codecs
from dataclasses import dataclass

from fieldkit.common.errors import BadInput

# What Windows and Excel for Mac save. Thai and Big5 are left out, since chardet takes "°C" for them.
ENCODINGS = (
    *("utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp1258", "cp932", "cp949", "gb18030", "mac-roman"),
)
_DETECTED = (*ENCODINGS, "ascii", "utf-8-sig", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")


@dataclass(frozen=True)
class Decoded:
    """A file's text, and the encoding that it was read in."""

    text: str
    encoding: str


def decode(content: bytes, name: str, encoding: str = "") -> Decoded:
    """Decode a file, in the detected encoding unless one is given. `name` is for messages."""
    codec = encoding or _detect(content)
    try:
        return Decoded(content.decode(codec).replace("\ufeff", ""), codecs.lookup(codec).name)
    except UnicodeError:
        if encoding:
            raise BadInput(f"{name} is not in the encoding {encoding}. Choose another.") from None
        raise BadInput(
            f"{name} is not a text file, or is damaged or cut off. Check the file, and save or copy it again."
        ) from None
    except (LookupError, ValueError):
        raise BadInput(f"{encoding!r} is not an encoding. Use one such as utf-8, cp1252 or cp1250.") from None


def _detect(content: bytes) -> str:
    import chardet

    found = chardet.detect(
        content, max_bytes=len(content) or 1, include_encodings=_DETECTED, compat_names=False
    )
    # It also takes some UTF-8 for binary: a log full of colour codes, or a list that begins with "BMC".
    return found["encoding"] or "utf-8"
