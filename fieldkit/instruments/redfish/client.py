"""A Redfish client that can only read. It uses http.client, which knows no proxy and follows no redirect."""

import io
import socket
import ssl
import time
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, field
from hashlib import sha256
from http.client import HTTPConnection, HTTPException, IncompleteRead
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

from fieldkit.common.errors import InstrumentFault
from fieldkit.rules.extras.redfish.replies import Reply
from fieldkit.rules.model.bmc import BmcAddress

MAX_REPLY_BYTES = 1_000_000
MAX_READING_BYTES = 8_000_000
REPLY_SECONDS = 10.0
READING_SECONDS = 120.0
_MOST_REDIRECTS = 3
_REDIRECTS = (301, 302, 303, 307, 308)


@dataclass(frozen=True)
class Login:
    user: str
    password: str = field(repr=False)


class LoginRefused(InstrumentFault):
    """The BMC wants a login, or another one."""


class CertificateChanged(InstrumentFault):
    """The BMC's certificate is not the pinned one. Nothing was sent."""


class _Deadline(io.RawIOBase):
    """A socket's input, with a time limit on the whole reply: a socket's own starts again at each byte."""

    def __init__(self, sock: socket.socket, until: float) -> None:
        self._sock, self._until = sock, until
        self._file = sock.makefile("rb", buffering=0)  # keeps it open until the reply is read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        if (left := self._until - time.monotonic()) <= 0:
            raise TimeoutError
        self._sock.settimeout(left)
        return self._file.readinto(buffer)

    def close(self) -> None:
        self._file.close()
        super().close()


class _Socket:
    """What http.client needs of a socket."""

    def __init__(self, sock: socket.socket) -> None:
        self._sock, self.close = sock, sock.close

    def sendall(self, data: bytes) -> None:
        self._sock.settimeout(REPLY_SECONDS)
        self._sock.sendall(data)

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(_Deadline(self._sock, time.monotonic() + REPLY_SECONDS))


class Client:
    """One reading of one BMC. `get` raises InstrumentFault when the reading cannot go on."""

    def __init__(
        self,
        address: BmcAddress,
        login: Login | None,
        check_certificate: Callable[[str], None],
        via: tuple[str, int] | None = None,
    ) -> None:
        """`check_certificate` gets each connection's SHA-256 before any request. `via` is a simulator."""
        self._address, self._check, self._via = address, check_certificate, via
        self._login = login if address.scheme == "https" else None
        self._connection = HTTPConnection(address.host, address.port)
        self._connection.auto_open = 0  # or it would connect again by itself, without TLS
        self._until, self._bytes = time.monotonic() + READING_SECONDS, 0

    def close(self) -> None:
        self._connection.close()

    def get(self, link: str) -> Reply:
        base = f"{self._address}/redfish/v1/"
        for _ in range(_MOST_REDIRECTS + 1):
            if (path := self._own_path(base, link)) is None:
                return ["leads away from this BMC's Redfish service, and was not followed"]
            status, location, body = self._ask(path)
            if status not in _REDIRECTS or not location:
                break
            base, link = f"{self._address}{path}", location
        if status in (401, 403):
            raise LoginRefused(self._refusal())
        if status != 200:
            return status
        if len(body) > MAX_REPLY_BYTES:
            return [f"is larger than {MAX_REPLY_BYTES // 1_000_000} MB"]
        return body.decode("utf-8-sig", errors="replace")

    def _refusal(self) -> str:
        if self._address.scheme == "http":
            return "It wants a login, and no password is sent over http. Use its https address."
        if self._login is None:
            return "It wants a login."
        return "It refused the login. That is not tried again, since it could lock the account."

    def _own_path(self, base: str, link: str) -> str | None:
        try:
            parts = urlsplit(urljoin(base, link))
            port = parts.port or (443 if parts.scheme == "https" else 80)
            path = quote(parts.path + (parts.query and f"?{parts.query}"), safe="/?&=$%:;,+@()*!'~")
        except ValueError:
            return None
        own = (parts.scheme, parts.hostname, port) == self._address and "@" not in parts.netloc
        return path if own and path.startswith("/redfish/") and len(path) < 2000 else None

    def _ask(self, path: str) -> tuple[int, str, bytes]:
        if time.monotonic() > self._until or self._bytes > MAX_READING_BYTES:
            limit = f"{READING_SECONDS:g} s and {MAX_READING_BYTES // 1_000_000} MB"
            raise InstrumentFault(f"Its replies passed the limit of {limit}, so the reading stopped.")
        reused = self._connection.sock is not None
        try:
            if not reused:
                self._connect()
            return self._exchange(path, reused) or self._ask(path)
        except TimeoutError:
            why = f"It did not answer within {REPLY_SECONDS:g} s."
        except ssl.SSLError as error:
            why = f"Its TLS failed ({error.reason or 'cut off'})."
        except (IncompleteRead, ConnectionResetError, ConnectionAbortedError):
            why = "Its reply was cut off."
        except HTTPException:
            why = "Its reply is not HTTP."
        except OSError as error:
            why = f"It cannot be reached ({error.strerror})."
        self.close()
        raise InstrumentFault(f"{why} A silent BMC proves nothing: check its power, cable and address.")

    def _connect(self) -> None:
        address = self._address
        sock = socket.create_connection(self._via or (address.host, address.port), REPLY_SECONDS)
        try:
            if address.scheme == "https":
                # BMCs sign their own certificates, so the pin stands in for an authority.
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
                context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
                sock = secured = context.wrap_socket(sock, server_hostname=address.host)
                self._check(sha256(secured.getpeercert(binary_form=True) or b"").hexdigest())
        except BaseException:
            sock.close()
            raise
        self._connection.sock = _Socket(sock)

    def _exchange(self, path: str, reused: bool) -> tuple[int, str, bytes] | None:
        """Send one GET. None if the BMC had closed a kept connection, on which it had accepted the login."""
        headers = {"Host": self._address.authority, "Accept": "application/json", "OData-Version": "4.0"}
        if self._login:
            pair = f"{self._login.user}:{self._login.password}".encode(errors="surrogateescape")
            headers["Authorization"] = f"Basic {b64encode(pair).decode()}"
        try:
            self._connection.request("GET", path, headers=headers)
            response = self._connection.getresponse()
        except (ConnectionError, ssl.SSLEOFError):
            if not reused:
                raise
            self.close()
            return None
        with response:
            if response.status in (401, 403):  # known as a refusal even if its body never comes
                self.close()
                return response.status, "", b""
            body = response.read(MAX_REPLY_BYTES + 1)
            self._bytes += len(body)
            if len(body) > MAX_REPLY_BYTES:
                self.close()
            elif response.length:
                raise IncompleteRead(body)
            return response.status, response.getheader("Location", ""), body
