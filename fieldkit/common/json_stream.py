"""Reads a JSON object that is too large for memory, a member at a time."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator

_SPACE = re.compile(r"[ \t\r\n]*")
_decode = json.JSONDecoder().raw_decode


class _Text:
    """The part of the text that has been read and not yet used."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._pieces, self._text, self._at = codecs.iterdecode(chunks, "utf-8"), "", 0

    def _read_more(self) -> bool:
        """Double what is held, so that a long value is not parsed many times."""
        pieces, size = [self._text[self._at :]], 0
        for piece in self._pieces:
            pieces.append(piece)
            if (size := size + len(piece)) > len(pieces[0]):
                break
        self._text, self._at = "".join(pieces), 0
        return size > 0

    def peek(self) -> str:
        """The next character that is not a space, or "" at the end."""
        while True:
            space = _SPACE.match(self._text, self._at)
            self._at = space.end() if space else self._at
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def take(self, allowed: str) -> str:
        if not (found := self.peek()) or found not in allowed:
            raise ValueError(f"expected one of {allowed}")
        self._at += 1
        return found

    def value(self) -> str:
        self.peek()
        while True:
            try:
                end = _decode(self._text, self._at)[1]
            except ValueError:
                end = len(self._text)
            # Something must follow it, or it could be the start of a longer number.
            if end < len(self._text) and self._text[end] in " \t\r\n,:]}":
                start, self._at = self._at, end
                return self._text[start:end]
            if not self._read_more():
                raise ValueError("a value is damaged or cut off")


def members(chunks: Iterable[bytes], array: str) -> Iterator[tuple[str, str]]:
    """Each key with its value as JSON. The key `array` comes once for each of its items.

    Raises ValueError for anything but one object in UTF-8, with no key twice and an item in any `array`.
    """
    text, keys = _Text(chunks), set[str]()
    text.take("{")
    while True:
        if not isinstance(key := json.loads(text.value()), str) or key in keys:
            raise ValueError("a key is no text, or comes twice")
        keys.add(key)
        text.take(":")
        if key == array:
            text.take("[")
        yield key, text.value()
        while key == array and text.take(",]") == ",":
            yield key, text.value()
        if text.take(",}") == "}":
            break
    if text.peek():
        raise ValueError("something follows the object")
