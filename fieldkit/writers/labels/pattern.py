"""Identifiers in TIA-606-B style, from a pattern that the project sets."""

import re
from collections.abc import Mapping

from fieldkit.common.errors import BadInput

DEFAULT_PATTERN = "{position}-{unit}:{port}"
FIELDS = ("site", "position", "rack", "unit", "device", "port")


class Pattern:
    """A label pattern, such as "{position}-{unit}:{port}"."""

    def __init__(self, text: str = "") -> None:
        text = text.strip() or DEFAULT_PATTERN
        parts = re.split(r"\{([^{}]*)\}", text)
        self._literals = parts[::2]
        self.fields = [name.strip().lower() for name in parts[1::2]]
        if not self.fields or set(self.fields) - set(FIELDS) or re.search("[{}]", "".join(self._literals)):
            known = ", ".join(f"{{{name}}}" for name in FIELDS)
            raise BadInput(f"Cannot use the label pattern {text!r}. Build it from {known}.")

    def fill(self, values: Mapping[str, str]) -> str:
        """Fill in the fields. An empty one is dropped with the separator before it."""
        text = ""
        for separator, name in zip(["", *self._literals[1:-1]], self.fields, strict=True):
            if value := values.get(name, ""):
                padded = value.zfill(2) if name in ("unit", "port") and value.isdecimal() else value
                text += (separator if text else "") + padded
        return text and self._literals[0] + text + self._literals[-1]
