"""Ways to spoil a valid input, at the level of its bytes, its words, its lines and its structure."""

import gzip
import io
import json
import re
import zipfile
from contextlib import suppress

WORDS = (
    "", " ", "0", "-0", "-1", "00", "1e99", "1e-99", "1e999999", "NaN", "inf", "0x10", "1,250", "1.2.3",
    ".", "-", "9" * 14, "9" * 20, "9" * 5000, "0." + "0" * 29 + "1", "²", "٣", "①", "½", "１", "ß", "İ", "\0",
    "\n", "\r", "\t", "\x1b[", "\u2028", "\u202e", "\ufeff", "\udc80", '"', "'", "\\", "[", "]", "{", "}",
    "%s", "<", "&", "=", ",", ";", ":", "/", "..", "~x", "#", "N/A", "null", "true", "[]", "{}", "0000-00-00",
    "0001-01-01", "9999-12-31", "2026-02-30", "24:60:61", "+24:00", "1-999999999", "(a*)*", "[" * 3000,
    "(", "1_0",
)  # fmt: skip
VALUES = (None, True, 0, -1, 2**70, "", "x", "NaN", "9" * 40, "\0", [], {}, [[]], [None], {"x": None})
_TOKEN = re.compile(rb"[0-9]+(?:\.[0-9]+)?|[A-Za-z_]+")


def mutated(content, chance):
    if chance.random() < 0.8:
        with suppress(ValueError, OSError, EOFError, zipfile.BadZipFile):
            if content.startswith(b"PK"):
                return _in_zip(content, chance)
            if content.startswith(b"\x1f\x8b"):
                return gzip.compress(mutated(gzip.decompress(content), chance), 1, mtime=0)
            if content[:1] in b"[{" and chance.random() < 0.7:
                return json.dumps(reshaped(json.loads(content), chance)).encode()
    binary = content.count(b"\0") > 3
    for _ in range(chance.choice((1, 1, 1, 2, 3, 6))):
        ways = (
            (_byte, _byte, _field, _field, _cut) if binary else (_token, _token, _token, _word, _line, _byte)
        )
        content = chance.choice(ways if chance.random() < 0.9 else (_cut, _run))(content, chance)
    return content


def reshaped(value, chance):
    """A JSON value with one part replaced or left out."""
    if not isinstance(value, dict | list) or not value or chance.random() < 0.15:
        return chance.choice(VALUES if chance.random() < 0.7 else WORDS)
    value = value.copy()
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.1:
        del value[key]
    else:
        value[key] = reshaped(value[key], chance)
    return value


def _in_zip(content, chance):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(out, "w") as new:
        chosen = chance.choice(old.namelist())
        for name in old.namelist():
            new.writestr(name, mutated(old.read(name), chance) if name == chosen else old.read(name))
    return out.getvalue()


def _place(content, chance):
    """Often near the start or the end, where headers and indexes are."""
    near = chance.randint(0, min(len(content), 700))
    return chance.choice((near, len(content) - near, *[chance.randint(0, len(content))] * 2))


def _nasty(chance):
    return chance.choice(WORDS).encode(errors="surrogateescape")


def _byte(content, chance):
    at = _place(content, chance)
    return content[:at] + chance.randbytes(1) + content[at + 1 :]


def _field(content, chance):
    at, size = _place(content, chance), chance.choice((2, 4))
    edge = chance.choice((0, 1, 256**size - 1, 256**size // 2, 256**size // 2 - 1))
    return content[:at] + edge.to_bytes(size, "little") + content[at + size :]


def _cut(content, chance):
    at = _place(content, chance)
    return content[:at] + content[at + chance.choice((1, 8, 200, len(content))) :]


def _word(content, chance):
    at = _place(content, chance)
    return content[:at] + _nasty(chance) + content[at:]


def _token(content, chance):
    found = _TOKEN.search(content, _place(content, chance))
    other = _TOKEN.search(content, _place(content, chance))
    if not found:
        return content + _nasty(chance)
    new = other[0] if other and chance.random() < 0.3 else _nasty(chance)
    if chance.random() < 0.15:
        return re.sub(rb"\b%s\b" % re.escape(found[0]), lambda _: new[:50], content)
    return content[: found.start()] + new + content[found.end() :]


def _line(content, chance):
    lines = content.split(b"\n")
    moved = lines.pop(chance.randrange(len(lines)))
    for _ in range(chance.randrange(3)):
        lines.insert(chance.randint(0, len(lines)), moved)
    return b"\n".join(lines)


def _run(content, chance):
    """A long run of one short piece, which is what makes a pattern backtrack."""
    at = _place(content, chance)
    piece = content[at : at + chance.choice((1, 1, 2, 3, 12))] or b" "
    return content[:at] + piece * (60_000 // len(piece)) + content[at:]
