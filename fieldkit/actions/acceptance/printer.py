"""Prints a test label for the acceptance check, and judges what came out."""

import re
from collections.abc import Callable
from dataclasses import replace

from fieldkit.actions.acceptance import scanner, short_codes
from fieldkit.actions.acceptance.report import DeviceCheck, in_hex
from fieldkit.actions.instruments.setup import joined
from fieldkit.common.errors import BadInput
from fieldkit.common.user_input import line, yes_or_no
from fieldkit.instruments.transport import Chunk
from fieldkit.rules.model.verdict import Verdict
from fieldkit.rules.records.ids import PREFIX, id_in
from fieldkit.writers.labels import queues, zebra
from fieldkit.writers.labels.content import LabelBlock, LabelContent
from fieldkit.writers.labels.layout import lay_out
from fieldkit.writers.labels.pdf import to_pdf
from fieldkit.writers.labels.stock import Stock, find_stock
from fieldkit.writers.labels.zpl import DOTS_PER_MM, dots_per_mm, to_zpl
from fieldkit.writers.pdf.fonts import Face

PRINTER, LABEL, WHOLE = "printer", "label", "whole"
ROLL, SHEET = "roll-2x1", "avery-l7160"
QUESTION = "Are its QR and its text whole, sharp and within one label?"

_BLOCKS = (LabelBlock(("TEST",), Face.BOLD, 1.8), LabelBlock(("Acceptance check", "Scan this label")))
# The last frame of the reply to ~HS is the printer's password, and a flag.
_PASSWORD = re.compile(rb"\x02[^,\x02\x03]*(?=,\d\x03)")


def _label(code: str) -> LabelContent:
    return LabelContent(code.removeprefix(PREFIX), "front", "Test", _BLOCKS)


def _code_for(stock: Stock) -> str:
    """The code that tests a scanner too, if the stock has room for it on any printer."""
    try:
        for scale in (None, *DOTS_PER_MM.values()):
            lay_out(_label(scanner.ON_LABEL), stock, scale)
    except BadInput:
        return short_codes.SMALL_LABEL
    return scanner.ON_LABEL


def _drawn(stock: Stock, dpi: int | None) -> bytes:
    label = _label(_code_for(stock))
    if dpi is None:
        return to_pdf([lay_out(label, stock)], stock)
    if stock.page:  # one label of the sheet's size, on a roll
        stock = replace(stock, page="", columns=1, rows=1, left=0, top=0)
    return to_zpl(lay_out(label, stock, dots_per_mm(dpi)), stock, dpi)


def print_test(printer: str, stock_name: str = "", dpi: int | None = None) -> DeviceCheck:
    """Print one label on a Zebra's address or a queue. A queue gets ZPL with a `dpi`, and else a PDF."""
    address = zebra.address(printer := line(printer, "The printer's name"))
    stock = find_stock(stock_name or (ROLL if address or dpi else SHEET))
    if not stock.qr:
        raise BadInput("That stock has no QR, so its label cannot be scanned. Choose another.")
    check = DeviceCheck(name=PRINTER, sort="printer", driver="zebra" if address else "queue")
    check.settings = {"stock": f"{stock.width:g} x {stock.height:g} mm", scanner.CODE: _code_for(stock)}
    if address:
        return over_tcp(check, *address, lambda found: _drawn(stock, found))
    content = _drawn(stock, dpi)
    check.line, check.bytes = f"ZPL, {dpi} dpi" if dpi else "PDF", in_hex([Chunk(True, content)])
    try:
        queues.send(printer, content, stock, raw=dpi is not None)
    except zebra.PrinterFault as fault:
        check.fault = re.sub(rf"(?<!\w){re.escape(printer)}(?!\w)", "…", str(fault))
    return check


def over_tcp(
    check: DeviceCheck,
    host: str,
    port: int,
    label: Callable[[int], bytes],
    connected: Callable[[], None] = lambda: None,
) -> DeviceCheck:
    """Ask a Zebra for its status and resolution, and print `label(dpi)`. A replay runs this too."""
    traffic: list[Chunk] = []
    check = check.model_copy(update={"fault": ""})
    try:
        with zebra.Zebra(host, port, heard=lambda *chunk: traffic.append(Chunk(*chunk))) as device:
            connected()
            device.ready()
            dpi = device.dpi()
            check.line = f"ZPL, {dpi} dpi"
            list(device.print([label(dpi)]))
    except zebra.PrinterFault as fault:
        check.fault = str(fault).replace(f" at {host}:{port}", "")
    check.bytes = in_hex(
        Chunk(sent, content if sent else _PASSWORD.sub(b"\x020000", content))
        for sent, content in joined(traffic)
    )
    return check


def whole_in(typed: str) -> str:
    if typed.strip() and not yes_or_no(typed):
        raise BadInput(f"{WHOLE} is {typed[:20]!r}. Answer yes or no.")
    return yes_or_no(typed) or ""


def _scans(scan: str, code: str) -> bool:
    if code == short_codes.EARLIER_LABEL:  # a stored report, which is judged as it was then
        return id_in(scan) == id_in(code)
    return scanner.is_read(scan[-len(code) :], code)  # a prefix is for the scanner's own check to fail


def judge_label(check: DeviceCheck, scan: str, whole: str) -> DeviceCheck:
    """A pass needs the label to scan, and a person's word that none of it is cut off."""
    scan, whole = scan.strip(), whole_in(whole)
    code = check.settings.get(scanner.CODE, short_codes.EARLIER_LABEL)
    other = short_codes.is_one(scan, besides=(code,))
    alike, fault = (False, "") if other else scanner.read(scan, code)
    scan = scan if alike else ""
    check = check.model_copy(update={"answers": {LABEL: scan, WHOLE: whole}})
    if check.fault:
        return check.concluded(Verdict.INCONCLUSIVE, check.fault)
    if whole == "no":
        advice = "Check the stock, the resolution and the darkness. labels --calibrate measures the offset."
        return check.concluded(Verdict.FAIL, f"The label is not whole and sharp. {advice}")
    if other:
        return check.concluded(
            Verdict.INCONCLUSIVE,
            "That is a test label from an earlier print. Scan the one that just came out.",
        )
    if not _scans(scan, code):
        why = fault or "If it will not scan, print darker and slower."
        return check.concluded(Verdict.INCONCLUSIVE, "The test label's code was not read.", why)
    if not whole:
        return check.concluded(Verdict.INCONCLUSIVE, "The label scans, but nobody said that it is whole.")
    return check.concluded(Verdict.PASS, "The test label is whole, and it scans.")
