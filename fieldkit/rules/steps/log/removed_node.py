"""Tells which node a replacement takes out, where the plan has no host names.

Logs then fill the free slots in order. So while some are missing, a node's slot may not be its tray.
"""

import re
from typing import NamedTuple

from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.text import some
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.model.plan import Node, host_of
from fieldkit.rules.records.ids import fold
from fieldkit.rules.steps.log.baseline import baseline_attempts
from fieldkit.rules.steps.log.checks import running
from fieldkit.rules.steps.log.earlier_attempts import EarlierAttempts


class Removed(NamedTuple):
    slot: str
    host: str = ""  # only where the slot alone would not tell which node it was


class NodeNames:
    """The host names that logs and earlier replacements give to a rack's slots."""

    def __init__(self, progress: RackProgress) -> None:
        past, self._rack, self._nodes = EarlierAttempts(progress), progress.name, progress.plan.nodes
        self._awaited = awaited = {slot: host for host, slot in past.awaited().items()}
        self._hosts = {slot: fold(host) or awaited.get(slot, "") for slot, host in past.hosts().items()}
        # A name in the plan outranks the logs that its slot took before the plan had it.
        self._hosts |= {slot: fold(host_of(node)) for slot, node in self._nodes.items() if host_of(node)}
        self._free = [slot for slot, host in self._hosts.items() if not host]
        self._baseline = {one.item: fold(one.readings.get("host") or "") for one in past.displaced}
        self._unplaced = [host for host in past.unplaced() if self._free and host not in self._hosts.values()]
        self._failing, history = past.failing(), progress.history
        self._asked_before = any(one.host for one in history.replacements.all)
        self._baseline_to_come = bool(
            history.run.begins_at
            and running(history.procedure.steps.values(), "baseline-inventory")
            and not baseline_attempts(history)
        )

    def hosts(self) -> list[str]:
        return sorted({*filter(None, self._hosts.values()), *self._unplaced})

    def slot_of(self, host: str) -> str | None:
        """A known host's slot, which is the first free one if only its baseline names it."""
        host = _short(host)
        held = (slot for slot, name in self._hosts.items() if host and name == host)
        return next(held, self._free[0] if host in self._unplaced else self._failing.get(host))

    def in_doubt(self, slot: str) -> bool:
        """Whether a technician who names this slot may mean another node than the one that it stands for."""
        listed = any(one.host for one in self._nodes.values())
        if listed:
            return False
        if not any(self._hosts.values()):
            # The first log to come would take this slot, and with it the replacement.
            return self._baseline_to_come and len(self._nodes) > 1
        if self._free or self._asked_before or not _in_order(list(self._hosts.values())):
            return True
        return self._baseline.get(slot, "") not in ("", self._hosts[slot])

    def removed(self, slot: str, host: str) -> Removed:
        """The node that came out. A host name outranks the slot."""
        if not host:
            if self.in_doubt(slot):
                raise Refused(
                    f"{self._rack}'s slots are numbered by its logs, so {slot} may not be that tray. "
                    "Give the host name of the node that came out, with --old-host."
                )
            return Removed(slot)
        if found := self.slot_of(host):
            if found != slot and (planned := self._nodes[slot].host):
                raise BadInput(f"{planned} and {host} are two nodes. Name the one that came out.")
            if self._hosts[found] and _short(host) not in self._unplaced:
                host = self._hosts[found]  # a spare that only failed stands for the node that it replaced
            return Removed(found, _short(host) if self.in_doubt(found) or found in self._free else "")
        # With no baseline, a node that has given no log is known to the technician alone.
        again = slot in self._awaited and not self._baseline  # to correct a mistyped name
        if (len(self._free) <= len(self._unplaced) and not again) or not _short(host):
            raise BadInput(f"{self._rack} has no node called {host[:60]!r}. It has {some(self.hosts(), 18)}.")
        return Removed(slot if again or slot in self._free else self._free[0], _short(host))


def _in_order(hosts: list[str]) -> bool:
    """Whether the names count upwards. One from another series, such as a spare's, could be any tray's."""
    series = {re.sub(r"[0-9]+", "", host) for host in hosts}
    return len(series) == 1 and hosts == sorted(hosts, key=_by_number)


def _by_number(host: str) -> str:
    """Sort key: n2 before n10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(18), host)


def _short(host: str) -> str:
    return fold(host_of(Node("", host.strip())))
