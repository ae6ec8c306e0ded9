"""Validates typed input: lines of text and NAME=VALUE answers."""

from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal

from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import number
from fieldkit.common.units import quantity

_YES_NO = dict.fromkeys(("yes", "y", "true"), "yes") | dict.fromkeys(("no", "n", "false"), "no")
_BASE_BY_SUFFIX = {"bar": "bar", "c": "°C", "lpm": "L/min"}

MAX_TEXT = 200


def line(text: str, what: str, most: int = MAX_TEXT) -> str:
    """Clean a name or a reason into one line. An empty or overlong one is refused."""
    text = " ".join("".join(c if c.isprintable() or c in "\u200c\u200d" else " " for c in text).split())
    if not text:
        raise BadInput(f"{what} is empty. Give one.")
    if len(text) > most:
        raise BadInput(f"{what} is longer than {most} characters. Shorten it.")
    return text


def yes_or_no(typed: str) -> str | None:
    """Return "yes", "no" or None. 1 and 0 are not accepted, since at a step they may be a count."""
    return _YES_NO.get(typed.strip().lower())


def only(given: Iterable[str], known: Collection[str], what: str) -> None:
    """Refuse unknown names, since the value of a misspelt one would never be checked."""
    if unknown := [name for name in given if name not in known]:
        raise BadInput(f"{what} takes no {unknown[0]}=. It takes: {', '.join(known)}.")


def numbers(answers: Mapping[str, str], names: Collection[str]) -> dict[str, Decimal]:
    """Parse those of the named answers that were given. One such as operating_bar may carry any unit."""
    found = {}
    for name in names:
        try:
            if answers.get(name, "").strip():
                base = _BASE_BY_SUFFIX.get(name.rpartition("_")[2])
                found[name] = quantity(answers[name], base) if base else number(answers[name])
        except BadInput as error:
            raise BadInput(f"{name}: {error}") from None
    return found
