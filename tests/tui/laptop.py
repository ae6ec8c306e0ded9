"""A person at the real app on a pseudo-terminal, who reads the screen before each key."""

import codecs
import os
import re
import select
import time

from fieldkit.tui.framework.scanner_gate import BURST_GAP, REPEAT_DELAY
from tests.tui.driver import DEADLINE
from tests.tui.terminal import FIELDKIT, Terminal

ENTER, ESC, F5 = "\r", "\x1b", "\x1b[15~"
# Textual places all text with absolute moves and line breaks. Other sequences change no character.
_TOKEN = re.compile(r"\x1b\[(\d+);(\d+)H|\x1b\[[0-?]*[ -/]*[@-~]|\x1b\].*?(?:\x07|\x1b\\)|[^\x1b]", re.DOTALL)


class Laptop(Terminal):
    """Keeps the whole 80x24 screen, since the app redraws only what changes."""

    def __init__(self, folder, script=FIELDKIT):
        super().__init__(folder, script)
        self._cells, self._row, self._column = [[" "] * 80 for _ in range(24)], 0, 0
        self._decoder, self._pending = codecs.getincrementaldecoder("utf-8")("replace"), ""
        self._last_key, self._acted_at = "", 0.0

    def read(self, seconds):
        while select.select([self._ours], [], [], seconds)[0]:
            self._pending += self._decoder.decode(os.read(self._ours, 1 << 16))
            at, seconds = 0, 0
            while token := _TOKEN.match(self._pending, at):
                self._draw(token)
                at = token.end()
            self._pending = self._pending[at:]

    def _draw(self, token):
        if token[1]:
            self._row, self._column = int(token[1]) - 1, int(token[2]) - 1
        elif token[0] == "\n":
            self._row, self._column = self._row + 1, 0
        elif token[0].isprintable() and self._row < 24 and self._column < 80:
            self._cells[self._row][self._column] = token[0]
            self._column += 1

    @property
    def screen(self):
        return "\n".join("".join(row).rstrip() for row in self._cells)

    def shows(self, text):
        """Wherever its lines happen to break."""
        return text in " ".join(self.screen.split())

    def until(self, condition, what):
        give_up = time.monotonic() + DEADLINE
        while not (found := condition()):
            assert time.monotonic() < give_up, f"No {what!r} on\n{self.screen}"
            self.read(0.2)
        return found

    def see(self, *texts):
        self.until(lambda: all(map(self.shows, texts)), texts)

    def press(self, keys, *then):
        """Send a key, or a field's text, and wait for one of the texts that only it can bring."""
        self.until(lambda: not any(map(self.shows, then)), f"screen without {then}")
        while True:
            # These pauses are the least that the app asks of a person. A longer one does no harm.
            pause = REPEAT_DELAY if keys == self._last_key else BURST_GAP
            time.sleep(max(self._acted_at + pause + 0.05 - time.monotonic(), 0))
            hasty = self.shows("Ignored")
            self.send(keys)
            self.until(lambda: any(map(self.shows, then)) or (self.shows("Ignored") and not hasty), then)  # noqa: B023
            self._last_key, self._acted_at = keys, time.monotonic()
            if any(map(self.shows, then)):
                return

    def enter(self, text, *then):
        """Type into a field, or scan: to the terminal they are the same."""
        self.press(text + ENTER, *then)

    def paste(self, text, *then):
        self.press(f"\x1b[200~{text}\x1b[201~", *then)

    def code(self, prefix):
        """The request or approval on show, copied from the screen."""
        self.press("t", "c Copy t QR")
        self.until(lambda: f"\n{prefix}" in self.screen, prefix)
        return re.search(rf"\n({prefix}[A-Z2-7\n]+)", self.screen)[1]
