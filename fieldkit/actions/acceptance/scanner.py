"""Checks a scanner against a code that is changed by every keyboard layout that changes a label."""

from fieldkit.actions.acceptance.report import DeviceCheck, in_hex
from fieldkit.instruments.transport import Chunk
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.records.ids import id_in
from fieldkit.rules.records.keyboards import wrong_layout

SCANNER = "scanner"
# Two codes, so that a scan of the screen says nothing for the printer.
ON_SCREEN, ON_LABEL = "$CYZAQWM014579", "$CZYQAMW975410"
_ALIKE = 4  # characters in their places


def qr_rows() -> list[str]:
    """The test code, to show in black on white."""
    from fieldkit.writers.qr_code import blocks

    return blocks(ON_SCREEN)


def layout_of(typed: str, code: str) -> str:
    return wrong_layout(typed, lambda permanent: permanent == id_in(code))


def resembles(typed: str, code: str) -> bool:
    """Whether a scan is of this test code. Any other is not kept: it may be a badge, or a passphrase."""
    alike = sum(a == b for a, b in zip(reversed(typed.upper()), reversed(code), strict=False))
    return len(typed) <= 2 * len(code) and (alike >= _ALIKE or bool(layout_of(typed, code)))


def check_scanner(typed: str) -> DeviceCheck:
    """Judge what the scanner typed for the code on the screen or on the test label."""
    typed, check = typed.strip(), DeviceCheck(name=SCANNER, sort="scanner")
    if not typed:
        return check.concluded(
            Verdict.INCONCLUSIVE, "Nothing was scanned. Set it to send Enter after a code."
        )
    codes = [code for code in (ON_SCREEN, ON_LABEL) if resembles(typed, code)]
    if not codes:
        return check.concluded(Verdict.INCONCLUSIVE, "That is not the test code, so it was not kept. Repeat.")
    check.answers, check.bytes = {"scan": typed}, in_hex([Chunk(False, typed.encode(errors="replace"))])
    if typed in codes:
        return check.concluded(Verdict.PASS, "It types the test code exactly.")
    if typed.upper() in codes:
        return check.concluded(Verdict.PASS, "It types the test code. Switch Caps Lock off: keys need that.")
    if fault := next(filter(None, (layout_of(typed, code) for code in codes)), ""):
        return check.concluded(Verdict.FAIL, fault)
    return check.concluded(
        Verdict.FAIL,
        f"It typed {typed}, not {codes[0]}. Set it to the laptop's keyboard layout, with no prefix and no "
        "suffix but Enter. If characters are missing, lengthen its delay.",
    )
