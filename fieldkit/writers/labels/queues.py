"""Prints through CUPS or the Windows spooler. Tested only against mocks."""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from fieldkit.writers.labels.stock import Stock
from fieldkit.writers.labels.zebra import PrinterFault

_TIMEOUT_S = 60
# CUPS's state reasons, and the spooler's PRINTER_STATUS bits.
_FAULTS = (
    ("media-empty", 0x10, "is out of paper. Load it"),
    ("media-jam", 0x08, "is jammed. Clear it"),
    ("offline", 0x80, "is offline. Switch it on and check its cable"),
    ("cover-open", 0x400000, "has a cover open. Close it"),
    ("paused", 0x01, "is paused. Resume it in the system's printer settings"),
)


def queue_names() -> list[str]:
    """List the CUPS queues. Empty on Windows, where the name is typed."""
    if not shutil.which("lpstat"):
        return []
    try:
        return _run(["lpstat", "-e"], "CUPS").split()
    except PrinterFault:
        return []


def send(queue: str, content: bytes, stock: Stock, *, raw: bool) -> None:
    """Send a job to a queue, unscaled: ZPL if `raw`, else a PDF."""
    if sys.platform != "win32":
        _cups(queue, content, stock, raw=raw)
    elif raw:
        spool(ctypes.WinDLL("winspool.drv"), queue, content)
    else:
        _sumatra(queue, content)


def _cups(queue: str, content: bytes, stock: Stock, *, raw: bool) -> None:
    if not shutil.which("lp"):
        raise PrinterFault(
            "This computer has no CUPS. Install it, or save the labels to a file and print that."
        )
    if queue.startswith("-"):
        raise PrinterFault(f"{queue!r} is not a queue's name. List them with lpstat -e.")
    state = _run(["lpstat", "-l", "-p", queue], f"The queue {queue}")
    alerts = " ".join(line for line in state.splitlines() if line.strip().startswith("Alerts:"))
    if f"{queue} disabled" in state:
        alerts += " paused"
    for reason, _, fault in _FAULTS:
        if reason in alerts:
            raise PrinterFault(f"The printer {queue} {fault}.")
    media = stock.page.capitalize() or f"Custom.{stock.width:g}x{stock.height:g}mm"
    options = ["-o", "raw"] if raw else ["-o", f"media={media}", "-o", "print-scaling=none"]
    _run(["lp", "-d", queue, "-t", "fieldkit labels", *options], f"The queue {queue}", content)


def _sumatra(queue: str, content: bytes) -> None:
    installed = os.pathsep.join(
        str(Path(os.environ.get(root, ""), "SumatraPDF")) for root in ("LOCALAPPDATA", "PROGRAMFILES")
    )
    program = shutil.which("SumatraPDF") or shutil.which("SumatraPDF", path=installed)
    if not program:
        raise PrinterFault(
            "Windows cannot print a PDF by itself. Install SumatraPDF, "
            'or save the labels to a file and print that at "Actual size".'
        )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        file = Path(folder, "labels.pdf")
        file.write_bytes(content)
        _run([program, "-print-to", queue, "-print-settings", "noscale", str(file)], f"The queue {queue}")


def _run(command: list[str], subject: str, content: bytes = b"") -> str:
    try:
        done = subprocess.run(
            command,
            input=content,
            capture_output=True,
            timeout=_TIMEOUT_S,
            env={**os.environ, "LC_ALL": "C"},
        )
    except subprocess.TimeoutExpired:
        raise PrinterFault(
            f"{subject} does not answer, so its status is unknown. Check the printer."
        ) from None
    except (OSError, ValueError) as error:
        raise PrinterFault(f"Cannot run {command[0]}: {error}. Save the labels to a file instead.") from error
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rstrip(".") or f"status {done.returncode}"
        raise PrinterFault(f"{subject} refused ({said}). Check its name in the system's printer settings.")
    return done.stdout.decode(errors="replace")


class _Document(ctypes.Structure):
    """DOC_INFO_1W."""

    _fields_ = (("name", ctypes.c_wchar_p), ("output", ctypes.c_wchar_p), ("datatype", ctypes.c_wchar_p))


def spool(winspool: Any, queue: str, content: bytes) -> None:
    """Pass bytes untouched through a Windows queue."""
    handle, status, count = ctypes.c_void_p(), ctypes.c_uint32(), ctypes.c_uint32()
    if not winspool.OpenPrinterW(queue, ctypes.pointer(handle), None):
        raise PrinterFault(
            f"Windows has no printer called {queue!r}. Copy its name from Printers & scanners."
        )
    try:
        winspool.GetPrinterW(handle, 6, ctypes.pointer(status), ctypes.sizeof(status), ctypes.pointer(count))
        for _, bit, fault in _FAULTS:
            if status.value & bit:
                raise PrinterFault(f"The printer {queue} {fault}.")
        sent = winspool.StartDocPrinterW(handle, 1, ctypes.pointer(_Document("fieldkit labels", None, "RAW")))
        if sent:
            winspool.StartPagePrinter(handle)
            sent = winspool.WritePrinter(handle, content, len(content), ctypes.pointer(count))
            winspool.EndPagePrinter(handle)
            winspool.EndDocPrinter(handle)
        if not sent or count.value != len(content):
            raise PrinterFault(
                f"The queue {queue} refused ZPL. It needs the ZDesigner or generic text driver."
            )
    finally:
        winspool.ClosePrinter(handle)
