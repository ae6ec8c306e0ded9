"""Tells a steady CDU from one that keeps repeating an old reading.

It stops the watch as it runs, and the stop is an event of the attempt. So every release judges that attempt
inconclusive, and no stored pass changes.
"""

from collections.abc import Mapping
from decimal import Decimal

from fieldkit.rules.extras.redfish.tray import SupplySensor
from fieldkit.rules.steps.shared.timed_samples import TYPED_EVERY_SECONDS, TYPED_GRACE_SECONDS, minutes

DATED_SECONDS = Decimal(60)
# A steady loop may well read the same for a while, so this is the longest gap that typed readings may have.
UNDATED_SECONDS = TYPED_EVERY_SECONDS + TYPED_GRACE_SECONDS
_SHARE_OF_WATCH = Decimal("0.6")  # so that a short watch cannot end first
_WAY_ON = "use a thermometer: live, from its log, or typed."


class SignsOfLife:
    """Follows one watch, from its first reading."""

    def __init__(self, needed_seconds: Decimal) -> None:
        self._longest = needed_seconds * _SHARE_OF_WATCH
        self._loop: Mapping[str, Decimal] = {}
        self._times: set[str] = set()  # only ever compared: a CDU's clock is often wrong
        self._measured = self._moved = Decimal(0)  # when the temperature was last new, and when anything was

    def doubt(self, now: Decimal, loop: Mapping[str, Decimal], sensor: SupplySensor) -> str | None:
        """Take the connector's values at a moment. Returns why they cannot be taken for live, if so."""
        last, self._loop = self._loop, loop
        # The connector has a copy of the sensor's reading. A new time says nothing of a copy that differs.
        agrees = sensor.celsius is None or _alike(sensor.celsius, loop["supply_c"])
        new_time = sensor.time and sensor.time not in self._times
        if loop["supply_c"] != last.get("supply_c") or (new_time and agrees):
            self._measured = self._moved = now
        elif any(last.get(name, value) != value for name, value in loop.items()):
            self._moved = now
        if sensor.time:
            self._times.add(sensor.time)
        if self._times and (old := now - self._measured) > min(DATED_SECONDS, self._longest):
            return (
                f"The CDU's supply sensor has given no new reading for {minutes(old)}, so the temperature "
                f"may be an old one. Have the CDU checked, or {_WAY_ON}"
            )
        if (still := now - self._moved) > min(UNDATED_SECONDS, self._longest):
            return (
                f"The CDU has repeated the very same flow and temperatures for {minutes(still)}, and does "
                "not say when it measured them, so they may be old. If the loop is that steady, watch again "
                f"and trim the flow within its range now and then, or {_WAY_ON}"
            )
        return None


def _alike(one: Decimal, other: Decimal) -> bool:
    """Whether they differ by no more than the coarser one's last digit."""
    return abs(one - other) <= Decimal(1).scaleb(
        max(int(value.as_tuple().exponent) for value in (one, other))
    )
