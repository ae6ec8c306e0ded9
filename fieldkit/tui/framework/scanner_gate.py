"""Tells a person's key presses and taps from a scanner's bursts, a held key's repeats and a slip of the hand.

All input passes through one queue, and each item is dealt with before the next is looked at. So scans sent
back to back cannot run together, or race with a change of screen. Of 20 sent to a plain Textual `Input`,
none arrived intact.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from statistics import median
from typing import Protocol

from fieldkit.rules.records import barcodes, transit_sheet
from fieldkit.rules.records.ids import CODE_LENGTH, PREFIX, id_in
from fieldkit.rules.records.keyboards import may_begin_label
from fieldkit.tui.framework.keys import KeyPress, now

# Seconds. Nobody in gloves presses two keys closer together than this; scanners and key repeat do.
# A shortcut waits this long to be sure that it does not begin a barcode, or longer beside a slower scanner.
BURST_GAP = 0.15
# Between the characters of the slowest scanner that can be told from a person.
SLOWEST_SCANNER = 0.35
# A search is typed at once, and records nothing.
_SEARCH, _SEARCH_WAIT = "/", 0.03
# A held key first repeats after 0.66 s at most by default. Later repeats are a burst.
REPEAT_DELAY = 0.7
LONGEST_SCAN = 1000  # a transit sheet's code is the longest

_ENDS = ("enter", "tab")  # what a scanner can be set to send after a code
_MARGIN = 1.5  # on a scanner's pace
_FEWEST_GAPS = 4  # to know a pace by
_LABEL_GAP = 1.0  # between the characters of what has begun as a label in a wrong keyboard layout
_HELD = "A held or doubled key confirms nothing. Let go, then press it once."
_HASTY = "That tap came too soon. Read the screen, then tap again."
_NOTHING = KeyPress("", "", float("-inf"))


def _scannable(stroke: KeyPress) -> bool:
    return stroke.key != "paste" and not stroke.tap and bool(stroke.character or stroke.key in _ENDS)


def _may_grow(text: str) -> bool:
    """Whether what follows a `$` in a text field can still be one of our codes."""
    sheet = text.upper().startswith(PREFIX + transit_sheet.PREFIX)
    return len(text) < (LONGEST_SCAN if sheet else CODE_LENGTH)


def _text(strokes: list[KeyPress]) -> str:
    return "".join(stroke.character for stroke in strokes)


class _Field(Protocol):
    @property
    def password(self) -> bool: ...


class Receiver(Protocol):
    """What the gate asks about the screen, and hands its input to."""

    @property
    def shown_at(self) -> float: ...  # when the page or step on show arrived
    @property
    def keys_moved_at(self) -> float: ...  # when the footer last changed
    @property
    def tests_scanner(self) -> bool: ...  # the page wants a scan just as it came
    async def settled(self) -> None: ...
    def editor(self) -> _Field | None: ...
    def offers(self, stroke: KeyPress) -> bool: ...
    def confirms(self, stroke: KeyPress) -> bool: ...
    def pressed(self, stroke: KeyPress) -> None: ...
    def scanned(self, text: str, /) -> None: ...
    def garbled(self, text: str, why: str) -> None: ...
    def pasted(self, text: str) -> bool: ...
    def ignored(self, why: str) -> None: ...
    def capturing(self, text: str) -> None: ...


class Gate:
    """The queue of input, and the rules for what counts as a key, a scan or nothing."""

    def __init__(self, receiver: Receiver) -> None:
        self.timed = True  # False without a keyboard: each key is then taken as deliberate
        self.idle = True
        self.mistyped: Callable[[str], bool] = lambda _: False  # one of our labels, in a wrong layout
        self._to = receiver
        self._typed = ""  # the last characters that went into a text field
        self._run: list[KeyPress] = []  # those of them that came at a scanner's pace
        self._strokes: deque[KeyPress] = deque()
        self._arrived = asyncio.Event()
        self._last = self._before = _NOTHING
        self._confirmed = _NOTHING
        self._wait = BURST_GAP

    def feed(self, stroke: KeyPress) -> None:
        self._strokes.append(replace(stroke, key="enter") if stroke.key == "ctrl+j" else stroke)
        self.idle = False
        self._arrived.set()

    async def run(self) -> None:
        while True:
            await self._to.settled()
            stroke = await self._next()
            await self._to.settled()
            await self._take(stroke)

    async def _next(self) -> KeyPress:
        while not self._strokes:
            self.idle = True
            self._arrived.clear()
            await self._arrived.wait()
        self._before, self._last = self._last, self._strokes.popleft()
        return self._last

    async def _follower(self, within: float) -> KeyPress | None:
        """The next stroke, left in the queue, if it comes this soon after the last."""
        until = self._last.time + within
        if not self._strokes:
            self._arrived.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._arrived.wait(), max(until - now(), 0.001))
            await self._to.settled()  # a key that was read during a slow redraw is still on its way
        return self._strokes[0] if self._strokes and self._strokes[0].time <= until else None

    async def _take(self, stroke: KeyPress) -> None:
        editor = self._to.editor()
        if stroke.tap:
            self._tap(stroke)
        elif stroke.key == "paste":
            await self._paste(stroke, editor)
        elif stroke.character == PREFIX and not (editor and editor.password):
            await self._capture([stroke], typing=editor is not None)
        elif not self.timed:
            await self._type(stroke)
        elif stroke.key == self._before.key == "enter" and self._gap < self._wait:
            pass  # the line feed after a carriage return, or a held Enter
        elif self._repeats(stroke):
            self._confirmed = stroke
            self._to.ignored(_HELD)
        elif editor or not stroke.character:
            await self._type(stroke)
        elif self._begins_label(stroke):
            await self._burst([self._before, stroke])
        elif await self._in_burst(stroke):
            await self._burst([stroke])
        elif self._to.confirms(stroke):
            self._confirm(stroke)
        else:
            self._to.pressed(stroke)

    async def _type(self, stroke: KeyPress) -> None:
        """Press a key. A label or a barcode in a wrong layout is taken out of a text field again."""
        field, typed = self._to.editor(), self._typed
        typing = field is not None and not field.password
        self._typed = (typed + stroke.character)[-CODE_LENGTH:] if typing and stroke.character else ""
        run = self._run if self._run and stroke.time - self._run[-1].time < self._wait else []
        self._run = [*run[-LONGEST_SCAN:], stroke] if typing and stroke.character and self.timed else []
        if typing and stroke.key in _ENDS:
            if len(typed) == CODE_LENGTH and self.mistyped(typed):
                await self._take_back(typed, stroke)
                return self._to.scanned(typed)
            # Only what was scanned is doubted, so a serial that truly has such a character can be typed.
            if why := barcodes.looks_garbled(scan := _text(run)):
                await self._take_back(scan, stroke)
                return self._to.garbled(scan, why)
        return self._to.pressed(stroke)

    async def _take_back(self, typed: str, end: KeyPress) -> None:
        for _ in typed:
            self._to.pressed(KeyPress("backspace", "", end.time))
            await self._to.settled()

    def _begins_label(self, stroke: KeyPress) -> bool:
        """A wrong layout changes the `$`, so a slow scanner's label is known by its first two characters."""
        before = self._before
        return (
            self._gap < _LABEL_GAP
            and _scannable(before)
            and may_begin_label(before.character + stroke.character)
            and not (self._to.offers(before) and self._to.offers(stroke))
        )

    def _patience(self, strokes: list[KeyPress]) -> float:
        return _LABEL_GAP if may_begin_label(_text(strokes)) else max(self._wait, SLOWEST_SCANNER)

    def _tap(self, tap: KeyPress) -> None:
        """A tap lands on whatever is under the finger, so it confirms only once all has been still."""
        if not self.timed:
            self._to.pressed(tap)
        elif not self._to.confirms(tap):
            if tap.time > self._to.shown_at + BURST_GAP:  # else it was aimed at the screen before
                self._to.pressed(tap)
        elif tap.time < max(self._before.time, self._to.shown_at, self._to.keys_moved_at) + REPEAT_DELAY:
            self._to.ignored(_HASTY)
        else:
            self._confirm(tap)

    async def _paste(self, paste: KeyPress, field: _Field | None) -> None:
        if transit_sheet.is_code(paste.character.strip()) and not (field and field.password):
            self._to.scanned(paste.character.strip())  # whole, though a messenger broke its lines
            return
        lines = [line for line in paste.character.splitlines() if line.strip()]
        if field and lines and (field.password or not id_in(lines[0])):
            self._to.pressed(replace(paste, character="".join(filter(str.isprintable, " ".join(lines)))))
            return
        if lines and not id_in(lines[0]) and self._to.pasted(paste.character):
            return
        for line in lines[:LONGEST_SCAN]:
            self._to.scanned(line[:LONGEST_SCAN].strip())
            await self._to.settled()

    @property
    def _gap(self) -> float:
        return self._last.time - self._before.time

    def _repeats(self, stroke: KeyPress) -> bool:
        return self._before is self._confirmed and stroke.key == self._before.key and self._gap < REPEAT_DELAY

    def _wait_for(self, stroke: KeyPress) -> float:
        if not self._to.offers(stroke):  # most barcodes begin so, and nobody is waiting for it to act
            return max(self._wait, SLOWEST_SCANNER)
        if stroke.character == _SEARCH:
            return _SEARCH_WAIT
        if self._to.confirms(stroke) and self._before.character and self._gap < SLOWEST_SCANNER:
            return max(self._wait, self._gap * _MARGIN)  # the character before may have begun a barcode
        return self._wait

    async def _in_burst(self, stroke: KeyPress) -> bool:
        if self._gap < self._wait and _scannable(self._before):
            return True
        follower = await self._follower(self._wait_for(stroke))
        return follower is not None and _scannable(follower)

    def _confirm(self, stroke: KeyPress) -> None:
        self._confirmed = stroke
        if stroke.key == self._before.key and self._gap < REPEAT_DELAY:
            self._to.ignored(_HELD)
        elif any(later.handler for later in self._strokes):  # taps reach the queue a little late
            self._to.ignored("That came together with a tap on a row. Check the row, then press again.")
        elif stroke.time < self._to.shown_at:
            self._to.ignored("That key came before this was on the screen. Read it, then press again.")
        else:
            self._to.pressed(stroke)

    async def _burst(self, strokes: list[KeyPress]) -> None:
        """Read a burst to its end: a barcode that is not ours, a paste, or a held key."""
        whole = self._to.tests_scanner  # a prefix that a label survives would spoil a maker's serial
        while follower := await self._follower(self._patience(strokes)):
            if not _scannable(follower):
                break
            stroke = await self._next()
            # Some scanners send a prefix of their own first. In a wrong layout, though, `$` may be a digit.
            if stroke.character == PREFIX and not (whole or may_begin_label(_text(strokes) + PREFIX)):
                return await self._capture([stroke], typing=False)
            if stroke.key in _ENDS:
                last = strokes[-CODE_LENGTH:]
                ours = last[0].character == PREFIX and id_in(_text(last))
                return self._scanned(last if ours and not whole else strokes)
            if len(strokes) < LONGEST_SCAN:
                strokes.append(stroke)
        return self._to.ignored("Keys that fast are taken for a scanner or a held key, and do nothing.")

    def _scanned(self, strokes: list[KeyPress]) -> None:
        """Pass a scan on, and learn the scanner's pace. A code typed by hand is too uneven or too slow."""
        gaps = [later.time - earlier.time for earlier, later in pairwise(strokes)]
        if len(gaps) >= _FEWEST_GAPS and (pace := median(gaps)) < SLOWEST_SCANNER:
            wait = max(BURST_GAP, pace * _MARGIN)
            self._wait = wait if max(gaps) < wait else self._wait
        self._to.scanned(_text(strokes))

    async def _capture(self, strokes: list[KeyPress], *, typing: bool) -> None:
        """Read from `$` to Enter. In a text field, whatever is not one of our codes is typed as text."""
        while strokes:
            text = _text(strokes)
            if not self._strokes:
                self._to.capturing(text)
            stroke = await self._next()
            if stroke.tap and (stroke.handler or stroke.key in _ENDS):
                continue  # a tap on a row must not cut a slow scan in two
            if stroke.tap:
                self._to.capturing("")
                return self._tap(stroke)
            if stroke.key in _ENDS and (id_in(text) or transit_sheet.is_code(text) or not typing):
                self._to.capturing("")
                return self._scanned(strokes)
            if stroke.key == "backspace":
                strokes.pop()
            elif typing and not (stroke.character.isalnum() and _may_grow(text)):
                self._to.capturing("")
                for typed in (*strokes, stroke):
                    await self._type(typed)
                return None
            elif stroke.key == "escape":
                break
            elif stroke.key.startswith("f") and stroke.key[1:].isdigit():  # a stray $ must not hold up a leak
                self._to.capturing("")
                return self._to.pressed(stroke)
            elif stroke.character == PREFIX and not self._to.tests_scanner:  # the code before was cut off
                strokes = [stroke]
            elif stroke.character and len(text) < LONGEST_SCAN:
                strokes.append(stroke)
        return self._to.capturing("")
