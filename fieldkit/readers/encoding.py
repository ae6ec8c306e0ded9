"""Bytes to text, in whichever encoding a person's computer saved them."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

from fieldkit.common.errors import BadInput
from fieldkit.files import read_limited

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_OTHER_SCRIPTS = ["cp1251", "cp1253", "gb18030", "cp932", "cp949", "cp950"]
# Bytes that are rare signs in Windows-1252 and common accented letters on an old Mac.
_MAC_LETTER = re.compile(
    rb"[a-z][\x81\x86-\x90\x9d\x9f]|[\x81\x87-\x89\x8d\x8f\x90\x9d\x9f][a-z]|[A-Z][\x8a\x8e][a-z]"
)
_CONTROL = re.compile(rb"[\x00-\x07\x0e-\x19\x1c-\x1f]")
_SAMPLE = 65_536


@dataclass(frozen=True)
class Decoded:
    text: str
    guessed: str = ""  # the legacy encoding, where the bytes did not settle it


def read_text(path: Path, limit: int) -> str:
    return decode(read_limited(path, limit), path.name).text


def decode(content: bytes, name: str) -> Decoded:
    """Line ends are left as they are. `name` is for messages."""
    if wide := _wide_encoding(content):
        try:
            return Decoded(content.decode(wide).replace("\ufeff", ""))
        except UnicodeDecodeError:
            raise BadInput(f"{name} is damaged or cut off in mid-character. Save or copy it again.") from None
    head = content[:_SAMPLE]
    if len(_CONTROL.findall(head)) > max(2, len(head) // 50):
        raise BadInput(f"{name} is not a text file. Check that it is the right file.")
    text = content.decode("utf-8", errors="replace")
    broken = text.count("\ufffd") - content.count("\ufffd".encode())
    # Legacy text is seldom valid UTF-8 by chance, so a few bad bytes among many good ones are damage.
    if not broken or content.startswith(codecs.BOM_UTF8) or _non_ascii(text) > 5 * broken:
        return Decoded(text.replace("\ufeff", ""))
    encoding = _legacy_encoding(content)
    return Decoded(content.decode(encoding, errors="replace"), encoding)


def _non_ascii(text: str) -> int:
    return len(text) - len(text.encode("ascii", errors="ignore"))


def _wide_encoding(content: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    head = content[:_SAMPLE]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 8 and min(even, odd) < max(even, odd) / 8:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _legacy_encoding(content: bytes) -> str:
    lines = [line for line in content.splitlines() if not line.isascii()]
    sample = b"\n".join(lines[:500])
    runs = re.findall(rb"[\x80-\xff]+", sample)
    # Western accents stand alone among plain letters. Detectors misjudge such text when it is short.
    if sum(len(run) for run in runs if len(run) > 2) < sum(map(len, runs)) / 3:
        if len(re.findall(rb"[\x81-\x83][\x40-\x96]", sample)) > len(runs) / 2 > 1:
            return "cp932"  # kana, whose second byte is often a plain letter
        return "mac-roman" if _MAC_LETTER.search(sample) else "cp1252"

    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=_OTHER_SCRIPTS).best()
    return best.encoding if best else "cp1252"
