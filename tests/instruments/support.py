import time

from fieldkit.common.clock import Clock
from fieldkit.instruments import drivers
from fieldkit.instruments.simulators.base import Simulator
from fieldkit.instruments.transport import SerialLine
from fieldkit.rules.model.readings import InstrumentType

SPEED = 100
PRO_3600 = {"model": "Pro 3600", "sort": "level", "pattern": r"(?P<value>[+-] *\d+\.\d\d)", "unit": "deg"}


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


class Scripted(Simulator):
    """Answers from a table. A list of replies is used up in order, and its last one repeats."""

    sort = InstrumentType.GAUGE

    def __init__(self, replies, request=rb"[^\r]*\r"):
        super().__init__(Clock(), "")
        self.replies, self.request = replies, request
        self.replug()

    def answer(self, request):
        reply = self.replies.get(request, b"")
        return reply if isinstance(reply, bytes) else reply.pop(0) if len(reply) > 1 else reply[0]

    def say(self, content):
        until(lambda: getattr(self._wire, "_client", True))  # Windows' wire, a socket, has to accept first
        self._wire.write(content, wait=True)


def attached(name, port, options=None):
    """A driver with its line open. Close `driver.line`."""
    driver = drivers.driver(name, options)
    driver.line = SerialLine(port, driver.framing, speed=SPEED)
    return driver
