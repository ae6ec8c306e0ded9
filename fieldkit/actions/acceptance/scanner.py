"""Checks a scanner against a code that is changed by every layout that changes a label, a serial or a lot."""

from fieldkit.actions.acceptance import short_codes
from fieldkit.actions.acceptance.report import DeviceCheck, in_hex
from fieldkit.instruments.transport import Chunk
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.records.barcodes import closest

SCANNER = "scanner"
CODE = "code"  # in a check's settings: the code that was shown. A check of a short code may lack it
# Two codes, so that a scan of the screen says nothing for the printer. The first has every character. The
# second has all the punctuation, and as many of the rest as fit a small label.
# No letter follows a mark, which may arrive as a dead key. `#_` come last, so that the QR fits 24 rows.
ON_SCREEN = "$CYZAQWM-0/1.4:7+9BDEFGHIJKLNOPRSTUVX23568#_"
ON_LABEL = "$ZYQAM-9/7.5_4:1+0#2"
_ALIKE = 0.6  # the share of characters that match
_MISREAD = (
    "Set it to the laptop's keyboard layout, with no prefix and no suffix but Enter. "
    "If characters are missing, lengthen its delay."
)
_SHORT = (
    "That test code has no punctuation, so it cannot prove the scanner's layout: it is from an earlier "
    "release, or from a very small label. Scan the code on the screen, or print a new, larger test label."
)


def qr_rows() -> list[str]:
    """The test code, to show in black on white."""
    from fieldkit.writers.qr_code import blocks

    return blocks(ON_SCREEN, mixed=True)


def read(typed: str, code: str) -> tuple[bool, str]:
    """Whether a scan is of this test code, and any wrong layout that it shows.

    Any other scan is not kept: it may be a badge, or a passphrase.
    """
    if code in short_codes.ALL:
        return short_codes.resembles(typed, code), short_codes.layout_of(typed, code)
    if len(typed) > 2 * len(code):
        return False, ""
    alike, fault = closest(typed, code)
    return (True, fault) if alike >= _ALIKE else (False, "")


def check_scanner(typed: str, codes: tuple[str, ...] = (ON_SCREEN, ON_LABEL)) -> DeviceCheck:
    """Judge what the scanner typed for a test code. Only a replay gives `codes`: those of its report."""
    typed, check = typed.strip(), DeviceCheck(name=SCANNER, sort="scanner")
    if not typed:
        return check.concluded(
            Verdict.INCONCLUSIVE, "Nothing was scanned. Set it to send Enter after a code."
        )
    if short_codes.is_one(typed, besides=codes):
        return check.concluded(Verdict.INCONCLUSIVE, _SHORT)
    found = {code: fault for code in codes for alike, fault in [read(typed, code)] if alike}
    if not found:
        return check.concluded(Verdict.INCONCLUSIVE, "That is not the test code, so it was not kept. Repeat.")
    code = typed.upper() if typed.upper() in found else max(found, key=lambda one: bool(found[one]))
    check.settings = {CODE: code}
    check.answers, check.bytes = {"scan": typed}, in_hex([Chunk(False, typed.encode(errors="replace"))])
    if typed == code:
        return check.concluded(Verdict.PASS, "It types the test code exactly.")
    if is_read(typed, code):
        return check.concluded(Verdict.PASS, "It types the test code. Switch Caps Lock off: keys need that.")
    return check.concluded(Verdict.FAIL, found[code] or f"It typed {typed}, not {code}. {_MISREAD}")


def is_read(typed: str, code: str) -> bool:
    """In either case, but not as Turkish's dotless small I, which no serial would match."""
    return typed.isascii() and typed.upper() == code
