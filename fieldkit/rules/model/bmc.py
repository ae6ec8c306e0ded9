"""What a plan says of a device's BMC: its address, its leak detectors and its slot."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from fieldkit.common.errors import BadInput

BMC_FIELDS = {"bmc_address": "BMC address", "detectors": "Leak detectors", "bmc_slot": "BMC slot"}
MAX_DETECTORS = 256
_PORTS = {"https": 443, "http": 80}
_HOST = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*\.?|[0-9a-f.]*:[0-9a-f:.]+(%\w+)?")


class BmcAddress(NamedTuple):
    scheme: str
    host: str
    port: int

    @classmethod
    def of(cls, typed: str) -> "BmcAddress":
        """Read a URL, or a bare host, which means https. An error never repeats it: it may hold a login."""
        text = typed.strip()
        if "@" in text:
            raise BadInput(
                "A BMC's address cannot hold a login. Give the host alone: the login is asked for."
            )
        try:
            bare_v6 = text.count(":") > 1 and not {"[", "/"}.intersection(text)
            parts = urlsplit(text if "://" in text else f"https://[{text}]" if bare_v6 else f"https://{text}")
            port = _PORTS[parts.scheme] if parts.port is None else parts.port
            whole = parts.scheme in _PORTS and re.fullmatch(r"(/redfish(/v1)?)?/?", parts.path)
            if (
                whole
                and port
                and len(text) < 300
                and not parts.query
                and _HOST.fullmatch(parts.hostname or "")
            ):
                return cls(parts.scheme, parts.hostname or "", port)
        except (ValueError, KeyError):
            pass
        raise BadInput("That is not a BMC's address. Write a host or a URL, such as https://192.0.2.7.")

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _PORTS[self.scheme] else f"{host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


def detector_count(typed: str) -> int:
    found = re.fullmatch(r"([0-9]{1,3})(\.0+)?", typed.strip())
    if not found or int(found[1]) > MAX_DETECTORS:
        raise BadInput(f"detectors is {typed[:20]!r}. Give a whole number from 0 to {MAX_DETECTORS}.")
    return int(found[1])


def clean_bmc_field(name: str, typed: str) -> str:
    """Validate and normalise one of `BMC_FIELDS`. Any other value is returned as it is."""
    if not typed or name not in BMC_FIELDS:
        return typed
    if name == "bmc_slot":
        return str(int(found[1])) if (found := re.fullmatch(r"([0-9]{1,6})(\.0+)?", typed)) else typed
    return str(BmcAddress.of(typed) if name == "bmc_address" else detector_count(typed))


def eases(old: Mapping[str, Any] | None, new: Mapping[str, Any] | None) -> bool:
    """Whether this change to a stored device could remove a check of its BMC."""
    if not old or not old.get("bmc_address"):
        return False
    if not new or not new.get("bmc_address"):
        return True
    return any(name in old and old[name] != new.get(name) for name in ("detectors", "bmc_slot"))
