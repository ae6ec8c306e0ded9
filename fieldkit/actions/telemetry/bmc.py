"""One BMC as this process knows it: its login, its pin and its last reading."""

import os
import re
import threading
from contextlib import closing
from copy import copy

from fieldkit.actions.telemetry.pins import SHORT, Pins
from fieldkit.common.errors import FieldkitError
from fieldkit.instruments.redfish.client import CertificateChanged, Client, LoginRefused
from fieldkit.instruments.redfish.client import Login as Login
from fieldkit.rules.extras.redfish.replies import Capture, Reply
from fieldkit.rules.extras.redfish.tray import Tray
from fieldkit.rules.extras.redfish.walk import ROOT, tray_of
from fieldkit.rules.model.bmc import BmcAddress

USER, PASSWORD = "FIELDKIT_BMC_USER", "FIELDKIT_BMC_PASSWORD"


def login_from_environment(role: str = "") -> Login | None:
    """The login for a role, such as FIELDKIT_BMC_USER_SWITCH, or else the one for all."""
    ending = f"_{re.sub('[^A-Z0-9]+', '_', role.upper())}"
    user, password = (os.environ.get(name + ending) or os.environ.get(name) for name in (USER, PASSWORD))
    return Login(user, password) if user and password else None


class Bmc:
    """Any thread may read it. Readings take turns, so that a wrong password is sent once."""

    def __init__(self, address: BmcAddress, pins: Pins, scope: str = "") -> None:
        """`scope` sets apart the pins of racks that use the same private addresses."""
        self.address, self._pins, self._name = address, pins, f"{scope} {address}".strip()
        self.login: Login | None = None
        self.via: tuple[str, int] | None = None  # a simulator's port
        self.trusted: tuple[str, ...] = ()  # certificates that a person has accepted in place of the pin
        self.offered = ""  # the certificate that it showed last, if that is not the pinned one
        self.watched = ""  # a CDU's connector, whose supply sensor is read as well
        self.latest: Tray | None = None
        self._refused: dict[Login | None, str] = {}
        self._turn = threading.Lock()

    @property
    def wants_login(self) -> bool:
        return self.address.scheme == "https" and self.login in self._refused

    def has_refused(self, login: Login) -> bool:
        return login in self._refused

    def twin(self) -> "Bmc":
        """The same BMC, with readings that wait for no other. A refused login is known to both."""
        twin = copy(self)
        twin._turn = threading.Lock()
        return twin

    def read(self, *, quick: bool = False) -> Tray:
        """Read it. A `quick` reading asks again only for what changes, and is never evidence."""
        with self._turn:
            capture, login, last = Capture(str(self.address)), self.login, self.latest
            sound = quick and last and not last.capture.fault and not last.doubts
            known = last.capture.replies if last and sound else {}
            capture.fault = self._refused.get(login, "")
            wants = "login" if capture.fault else ""
            client = Client(self.address, login, lambda shown: self._check(capture, shown), self.via)

            def get(link: str, changes: bool) -> Reply | None:
                nonlocal wants
                if capture.fault:
                    return capture.replies.get(link)
                # The root is always asked for, so that a BMC which has gone silent is noticed.
                if link in known and link != ROOT and (not changes or known[link] == 404):
                    return capture.replies.setdefault(link, known[link])
                try:
                    capture.replies[link] = client.get(link)
                except FieldkitError as error:
                    capture.fault = str(error)
                    if isinstance(error, LoginRefused):
                        self._refused[login], wants = capture.fault, "login"
                    elif isinstance(error, CertificateChanged):
                        wants = "cert"
                return capture.replies.get(link)

            with closing(client):
                tray = tray_of(capture, get, self.watched)
            tray.wants = wants
            self.latest = tray
            return tray

    def _check(self, capture: Capture, shown: str) -> None:
        pinned, before = self._pins.check(self._name, shown, self.trusted)
        self.offered = "" if pinned == shown else shown
        if self.offered:
            raise CertificateChanged(
                f"Its certificate has changed from {pinned[:SHORT]} to {shown[:SHORT]}, so nothing was sent. "
                "Check that this is the right rack. If the tray or its firmware is new, trust the new one."
            )
        capture.certificate, capture.replaces = shown, before
