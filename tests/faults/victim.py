"""A fieldkit process to kill. It is forked from a warm parent, so no kill is spent on start-up."""

import json
import mmap
import os
import select
import signal
import sys
import time
import traceback
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from fieldkit import files
from fieldkit.store.database import Database

PHASES = ("between writes", "in a transaction", "in a commit", "writing a file", "opening or closing")
_BETWEEN, _TRANSACTION, _COMMIT, _FILE, _OPENING = range(len(PHASES))
_WRITE = b"\x00"  # on the victim's output: a write begins
_DEADLINE = 120


@dataclass
class Run:
    said: list = field(default_factory=list)  # every whole JSON value that it printed
    writes: int = 0
    seconds: float = 0
    killed_in: str | None = None  # None if it ended by itself


def say(value):
    print(json.dumps(value, default=str), flush=True)


def run(work, *, after_writes=0, delay=None, watch=True):
    """Kill it `delay` seconds after it has begun that many writes. With no delay, it runs to its end."""
    phase, (ours, theirs) = mmap.mmap(-1, 1), os.pipe()
    sys.stdout.flush()
    pid = os.fork()
    if not pid:
        _be_the_victim(work, theirs, phase if watch else None)
    os.close(theirs)
    heard, began = bytearray(os.read(ours, 1)), time.monotonic()  # it says when it is ready
    due = None
    while True:
        now = time.monotonic()
        if due is None and delay is not None and heard.count(_WRITE) >= after_writes:
            due = now + delay
        if now > (due or began + _DEADLINE):
            os.kill(pid, signal.SIGKILL)
            break
        if select.select([ours], [], [], (due or began + _DEADLINE) - now)[0]:
            if not (more := os.read(ours, 1 << 16)):
                break
            heard += more
    seconds, (_, status) = time.monotonic() - began, os.waitpid(pid, 0)
    with os.fdopen(ours, "rb") as rest:
        heard += rest.read()
    killed = os.WIFSIGNALED(status)
    text = heard.replace(_WRITE, b"").decode(errors="replace")
    assert (killed and due) or not status, f"The work hung or crashed: {text[-2000:]}"
    return Run(values(heard), heard.count(_WRITE), seconds, PHASES[phase[0]] if killed else None)


def values(output):
    """Every whole JSON value in it."""
    text, found = output.replace(_WRITE, b"").decode(errors="replace"), []
    decode = json.JSONDecoder().raw_decode
    with suppress(ValueError):  # the last may be cut off
        while text := text.lstrip():
            value, end = decode(text)
            text = text[end:]
            found.append(value)
    return found


def _be_the_victim(work, output, phase):
    try:
        os.dup2(output, 1)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        # The parent's streams may remember that they could seek.
        sys.stdout, sys.stderr = (os.fdopen(number, "w", encoding="utf-8") for number in (1, 2))
        if phase:
            _watch_writes(phase)
        os.write(1, b" ")
        work()
        os._exit(0)
    except BaseException:
        os.write(1, traceback.format_exc().encode())
    finally:
        os._exit(1)


def _watch_writes(phase):
    """Keeps the phase in memory that outlives the kill. The product's own code runs unchanged."""

    @contextmanager
    def during(which):
        was, phase[0] = phase[0], which
        os.write(1, _WRITE)
        try:
            yield
        finally:
            phase[0] = was

    sql, atomic = Database.sql, files.atomic

    def watched_sql(self, text, *rest):
        if text == "COMMIT":
            phase[0] = _BETWEEN
            with during(_COMMIT):
                return sql(self, text, *rest)
        if text.startswith("BEGIN"):
            phase[0] = _TRANSACTION
            os.write(1, _WRITE)
        return sql(self, text, *rest)

    @contextmanager
    def watched_atomic(*arguments, **named):
        with during(_FILE), atomic(*arguments, **named) as file:
            yield file

    Database.sql, files.atomic = watched_sql, watched_atomic
    os.replace = during(_FILE)(os.replace)  # an export moves its files into place
    Database.__init__ = during(_OPENING)(Database.__init__)
    Database.close = during(_OPENING)(Database.close)
