"""Recognises makers' serials and lots as a scanner types them in a wrong keyboard layout.

They have no fixed form and no checksum. So one is known by the value that it should have been, or else by a
character that no serial holds. Nothing here makes a scan count as the value that was meant.
"""

from difflib import SequenceMatcher
from functools import cache, lru_cache
from string import ascii_letters, digits
from unicodedata import normalize

from fieldkit.rules.records.ids import fold
from fieldkit.rules.records.keyboards import FACTORY, Mismatch, advice, as_typed, mismatches

PUNCTUATION = "-/._:+#"
CHARACTERS = ascii_letters + digits + PUNCTUATION
LENGTHS = range(4, 61)
_PLAIN = frozenset(CHARACTERS + " ")
# Lost characters, and dead keys, which type nothing on some systems.
_SILENT = str.maketrans("", "", " `\xb4^~\xa8")
_BARE = str.maketrans("", "", PUNCTUATION)
_HINT = " A scanner that is not set to the laptop's keyboard layout changes it in just this way."


def is_plain(text: str) -> bool:
    """Whether it has only the characters of serials and lots."""
    return _PLAIN.issuperset(text)


@lru_cache(maxsize=256)
def _changed(meant: str) -> dict[str, list[Mismatch]]:
    """What arrives of a barcode under each mismatch that changes it. Its letters may be in either case."""
    found: dict[str, list[Mismatch]] = {}
    if len(meant) <= LENGTHS[-1]:
        for mismatch in mismatches():
            for words in dict.fromkeys((meant, meant.upper())):
                typed = [as_typed(word, mismatch) for word in words.split()]
                if all(typed) and fold(text := " ".join(filter(None, typed))) != fold(meant):
                    found.setdefault(text, []).append(mismatch)
    return found


def _causes(typed: str, meant: str) -> list[Mismatch]:
    return [cause for text, why in _changed(meant).items() if fold(text) == fold(typed) for cause in why]


def garblings(meant: str) -> set[str]:
    """The forms in which a barcode can arrive that cannot be another serial or lot."""
    return {text for text in _changed(meant) if not is_plain(normalize("NFKC", text))}


def garbled(typed: str, meant: str) -> str:
    """The cause and the cure if this is `meant` in a wrong layout and no other serial, or else ""."""
    causes = _causes(typed, meant)
    if is_plain(typed):  # Y12 and Z12 may be two seals, but S+12 and S-12 are not
        same = fold(typed).translate(_BARE) == fold(meant).translate(_BARE)
        causes = [cause for cause in causes if same and cause.scanner == FACTORY]
    return advice(causes) if causes else ""


def layout_hint(one: str, other: str) -> str:
    """A sentence to add where two values differ as a wrong layout would make them, or else ""."""
    # Only with the usual mismatch: some rare pair of layouts explains many an honest difference.
    causes = (*_causes(one, other), *_causes(other, one))
    return _HINT if any(cause.scanner == FACTORY and not cause.caps_lock for cause in causes) else ""


@cache
def _undoings() -> list[tuple[Mismatch, dict[str, str]]]:
    """For each layout beside US, either way round: the character that was meant by each that arrives."""
    usual = (one for one in mismatches() if FACTORY in (one.scanner, one.laptop) and not one.caps_lock)
    scanned = [character for character in CHARACTERS if not character.islower()]
    return [(one, {as_typed(meant, one) or "": meant for meant in scanned}) for one in usual]


def looks_garbled(typed: str) -> str:
    """The cause and the cure if this is no serial, yet is one in a wrong layout. Or else ""."""
    if len(typed) not in LENGTHS or is_plain(typed) or " " in typed:
        return ""
    causes = [
        mismatch
        for mismatch, meant in _undoings()
        if all(character in meant for character in typed)
        and sum(meant[character].isdigit() for character in typed) > 1  # O'NEIL is not O4NEIL
    ]
    return advice(causes) if causes else ""


def closest(typed: str, code: str) -> tuple[float, str]:
    """How like a code a scan is, from 0 to 1, and the cause and cure if a wrong layout fits it best."""
    matcher = SequenceMatcher(b=typed.lower().translate(_SILENT), autojunk=False)

    def likeness(text: str) -> float:
        matcher.set_seq1(text.lower().translate(_SILENT))
        return matcher.ratio()

    own, changed = likeness(code), _changed(code)
    if own == 1:
        return own, ""
    scores = {text: likeness(text) for text in changed}
    if (best := max(scores.values())) <= own:
        return own, ""
    causes = [cause for text, why in changed.items() if scores[text] == best for cause in why]
    # A character that is merely lost is more often the scanner's speed than a rare pair of layouts.
    lost = SequenceMatcher(None, code, typed.upper()).get_opcodes()
    return best, "" if all(change in ("equal", "delete") for change, *_ in lost) else advice(causes)
