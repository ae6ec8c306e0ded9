"""Tells a person's key presses from a scanner's bursts and a held key's repeats.

Every key passes through one queue, and each is dealt with before the next is looked at. So scans sent
back to back cannot run together, or race with a change of screen.
"""

import asyncio
from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from textual.message import Message

from fieldkit.rules.codes import PREFIX, code, id_in, rack_id
from fieldkit.tui.keys import Editor, Stroke

# Seconds. A shortcut waits this long to be sure that it does not begin a burst.
LOOK_AHEAD = 0.03
# Nobody in gloves presses two keys closer together than this; scanners and key repeat do.
BURST_GAP = 0.08
# A held key first repeats after 0.66 s at most by default, and after 1 s on the slowest setting.
REPEAT_DELAY, SLOWEST_DELAY, REPEAT_GAP = 0.7, 1.1, 0.12
LONGEST_SCAN = 500

_ENDS = ("enter", "tab")  # what a scanner can be set to send after a code
_CODE_LENGTH = len(code(rack_id("", "")))
_HELD = "A held or doubled key confirms nothing. Let go, then press it once."
_NOTHING = Stroke("", "", float("-inf"))


def now() -> float:
    """By the clock that Textual stamps keys with, which differs between systems."""
    return Message().time


def _scannable(stroke: Stroke) -> bool:
    return stroke.key != "paste" and bool(stroke.character or stroke.key in _ENDS)


class Receiver(Protocol):
    shown_at: float  # when the page or step on show arrived

    async def settled(self) -> None: ...
    def editor(self) -> Editor | None: ...
    def confirms(self, stroke: Stroke) -> bool: ...
    def pressed(self, stroke: Stroke) -> None: ...
    def scanned(self, text: str, /) -> None: ...
    def pasted(self, text: str) -> bool: ...
    def ignored(self, why: str) -> None: ...
    def capturing(self, text: str) -> None: ...


class Gate:
    def __init__(self, receiver: Receiver) -> None:
        self.timed = True  # False without a keyboard: each key is then taken as deliberate
        self.idle = True
        self._to = receiver
        self._strokes: deque[Stroke] = deque()
        self._arrived = asyncio.Event()
        self._last = self._before = _NOTHING
        self._confirmed = _NOTHING

    def feed(self, stroke: Stroke) -> None:
        self._strokes.append(replace(stroke, key="enter") if stroke.key == "ctrl+j" else stroke)
        self.idle = False
        self._arrived.set()

    async def run(self) -> None:
        while True:
            await self._to.settled()
            stroke = await self._next()
            await self._to.settled()
            await self._take(stroke)

    async def _next(self) -> Stroke:
        while not self._strokes:
            self.idle = True
            self._arrived.clear()
            await self._arrived.wait()
        self._before, self._last = self._last, self._strokes.popleft()
        return self._last

    async def _follower(self, within: float) -> Stroke | None:
        """The next stroke, left in the queue, if it comes this soon after the last."""
        until = self._last.time + within
        if not self._strokes:
            self._arrived.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._arrived.wait(), max(until - now(), 0.001))
            await self._to.settled()  # a key that was read during a slow redraw is still on its way
        return self._strokes[0] if self._strokes and self._strokes[0].time <= until else None

    async def _take(self, stroke: Stroke) -> None:
        editor = self._to.editor()
        if stroke.key == "paste":
            await self._paste(stroke, typing=editor is not None)
        elif stroke.character == PREFIX and not (editor and editor.secret):
            await self._capture([stroke], typing=editor is not None)
        elif not self.timed:
            self._to.pressed(stroke)
        elif stroke.key == self._before.key == "enter" and self._gap < BURST_GAP:
            pass  # the line feed after a carriage return, or a held Enter
        elif self._repeats(stroke):
            self._confirmed = stroke
            self._to.ignored(_HELD)
        elif editor or not stroke.character:
            self._to.pressed(stroke)
        elif await self._in_burst():
            await self._burst(stroke)
        elif self._to.confirms(stroke):
            await self._confirm(stroke)
        else:
            self._to.pressed(stroke)

    async def _paste(self, paste: Stroke, *, typing: bool) -> None:
        lines = [line[:LONGEST_SCAN] for line in paste.character.splitlines() if line.strip()]
        if typing and lines and not id_in(lines[0]):
            for character in filter(str.isprintable, " ".join(lines)[:LONGEST_SCAN]):
                self._to.pressed(Stroke(character, character, paste.time))
            return
        if lines and not id_in(lines[0]) and self._to.pasted(paste.character):
            return
        for line in lines[:LONGEST_SCAN]:
            self._to.scanned(line.strip())
            await self._to.settled()

    @property
    def _gap(self) -> float:
        return self._last.time - self._before.time

    def _repeats(self, stroke: Stroke) -> bool:
        return self._before is self._confirmed and stroke.key == self._before.key and self._gap < REPEAT_DELAY

    async def _in_burst(self) -> bool:
        if self._gap < BURST_GAP and _scannable(self._before):
            return True
        follower = await self._follower(LOOK_AHEAD)
        return follower is not None and _scannable(follower)

    async def _confirm(self, stroke: Stroke) -> None:
        again = stroke.key == self._before.key
        self._confirmed = stroke
        if again and (self._gap < REPEAT_DELAY or (self._gap < SLOWEST_DELAY and await self._held(stroke))):
            self._to.ignored(_HELD)
        elif stroke.time < self._to.shown_at:
            self._to.ignored("That key came before this was on the screen. Read it, then press again.")
        else:
            self._to.pressed(stroke)

    async def _held(self, stroke: Stroke) -> bool:
        follower = await self._follower(REPEAT_GAP)
        return follower is not None and follower.key == stroke.key

    async def _burst(self, first: Stroke) -> None:
        """Somebody else's barcode, a paste, or a held key."""
        text = first.character
        while follower := await self._follower(BURST_GAP):
            if not _scannable(follower):
                break
            stroke = await self._next()
            if stroke.character == PREFIX:  # some scanners send a prefix of their own first
                return await self._capture([stroke], typing=False)
            if stroke.key in _ENDS:
                return self._to.scanned(text)
            text = (text + stroke.character)[:LONGEST_SCAN]
        return self._to.ignored("Keys that fast are taken for a scanner or a held key, and do nothing.")

    async def _capture(self, strokes: list[Stroke], *, typing: bool) -> None:
        """From `$` to Enter. In a text field, what proves to be none of our codes is text after all."""
        while strokes:
            text = "".join(stroke.character for stroke in strokes)
            if not self._strokes:
                self._to.capturing(text)
            stroke = await self._next()
            if stroke.key in _ENDS and (id_in(text) or not typing):
                self._to.capturing("")
                return self._to.scanned(text)
            if stroke.key == "backspace":
                strokes.pop()
            elif typing and not (stroke.character.isalnum() and len(text) < _CODE_LENGTH):
                self._to.capturing("")
                for typed in (*strokes, stroke):
                    self._to.pressed(typed)
                return None
            elif stroke.key == "escape":
                break
            elif stroke.key.startswith("f") and stroke.key[1:].isdigit():  # a stray $ must not hold up a leak
                self._to.capturing("")
                return self._to.pressed(stroke)
            elif stroke.character == PREFIX:  # the code before was cut off
                strokes = [stroke]
            elif stroke.character and len(text) < LONGEST_SCAN:
                strokes.append(stroke)
        return self._to.capturing("")
