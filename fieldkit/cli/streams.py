"""The standard streams, made to behave alike on every system."""

import errno
import io
import os
import sys
from typing import TextIO


def is_terminal(stream: TextIO | None) -> bool:
    """Whether a person is at this stream. To Windows' isatty, NUL and a serial port are terminals too."""
    if stream is None or not stream.isatty():
        return False
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(ctypes.c_ulong())))
    return True


def use_utf8() -> None:
    """Write UTF-8 to files and pipes, where Windows would use a code page that lacks most letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            chosen = os.environ.get("PYTHONIOENCODING") or is_terminal(stream)
            stream.reconfigure(encoding=None if chosen else "utf-8", errors="replace")


def reader_has_gone(error: OSError) -> bool:
    """Whether a write failed because the pipe was closed. Windows reports that as EINVAL."""
    return isinstance(error, BrokenPipeError) or (sys.platform == "win32" and error.errno == errno.EINVAL)
