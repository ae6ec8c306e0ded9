"""Runs today's drivers against the bytes of an acceptance report."""

from collections import deque
from threading import Event
from typing import NamedTuple

from fieldkit.actions.acceptance import printer, short_codes
from fieldkit.actions.acceptance.comparing import DISPLAY, compared
from fieldkit.actions.acceptance.instrument import converse
from fieldkit.actions.acceptance.report import DeviceCheck, in_hex
from fieldkit.actions.acceptance.scanner import CODE, check_scanner
from fieldkit.instruments import drivers
from fieldkit.instruments.errors import NoReading
from fieldkit.instruments.playback import Playback
from fieldkit.instruments.transport import Chunk, SerialLine
from fieldkit.rules.model.readings import Cause
from fieldkit.rules.model.verdict import Verdict

_SPEED = 50  # for the waits that hardware needs


class Replayed(NamedTuple):
    """A check as it comes out today, and why a maintainer must look at it."""

    check: DeviceCheck
    problems: list[str]


def replay(then: DeviceCheck, *, tcp: bool = False) -> Replayed:
    """An instrument that failed in the field is a problem until its driver agrees with the display."""
    problems = []
    if then.sort == "scanner":
        typed = b"".join(chunk.content for chunk in then.traffic).decode(errors="replace")
        now = check_scanner(typed) if CODE in then.settings else check_scanner(typed, short_codes.EARLIER)
    elif then.sort == "printer":
        again = _printer(then) if then.driver == "zebra" and then.bytes else then
        now = printer.judge_label(
            again, *(then.answers.get(name, "") for name in (printer.LABEL, printer.WHOLE))
        )
    elif not then.bytes or then.cause in (Cause.PORT, Cause.UNPLUGGED):  # no driver's doing
        now = then.model_copy(update={"readings": [], "fault": then.fault or "The report holds no bytes."})
        now = compared(now, "")
    else:
        now = compared(_instrument(then, tcp), then.answers.get(DISPLAY, ""))
        if now.verdict is Verdict.FAIL:
            problems += now.reasons
        elif then.verdict is Verdict.FAIL:
            return Replayed(now, [] if now.readings and not now.fault else now.reasons)
        elif (now.readings, now.told_serial) != (then.readings, then.told_serial):
            problems.append(
                f"It read {then.told_serial} {then.readings}, and now {now.told_serial} {now.readings}."
            )
    if not then.fault and _requests(now) != _requests(then):
        problems.append("The driver no longer sends the requests that the device answered.")
    if now.verdict is not then.verdict:
        problems.append(f"The verdict was {then.verdict}, and is now {now.verdict}.")
    return Replayed(now, problems)


def _requests(check: DeviceCheck) -> bytes:
    return b"".join(content for sent, content in check.traffic if sent)


def _instrument(then: DeviceCheck, tcp: bool) -> DeviceCheck:
    driver = drivers.driver(then.driver, then.settings)
    now = then.model_copy(update={"readings": [], "told_serial": None, "fault": "", "cause": ""})
    traffic: deque[Chunk] = deque()
    with (
        Playback(then.traffic, tcp=tcp) as playback,
        SerialLine(playback.port, driver.framing, speed=_SPEED, traffic=traffic) as driver.line,
    ):
        playback.start()
        try:
            converse(driver, now, Event())
        except NoReading as error:
            now.fault, now.cause = str(error), error.cause.value
    now.bytes = in_hex(traffic)
    return now


def _printer(then: DeviceCheck) -> DeviceCheck:
    # The recorded label is sent again, so that a new font or layout does not spoil old reports.
    requests = _requests(then)
    label = requests[requests.find(b"^XA") :].partition(b"~HS")[0]
    with Playback(then.traffic, tcp=True) as playback:
        port = int(playback.port.rpartition(":")[2])
        return printer.over_tcp(then, "127.0.0.1", port, lambda _: label, playback.start)
