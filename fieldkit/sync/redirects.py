"""Asks an S3 server where it would send a request. obstore hides a redirect's headers, or follows it."""

import re
from email.message import Message
from http.client import HTTPException
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.parse import urljoin, urlsplit
from urllib.request import HTTPRedirectHandler, build_opener

_REGION = r"[a-z0-9][a-z0-9-]{0,39}"
_NAMES_REGION = re.compile(rf"<Region>({_REGION})</Region>|is wrong; expecting \W(?:apos;|#39;)?({_REGION})")


class Redirect(NamedTuple):
    """What a server's answer says about where a bucket is."""

    host: str = ""  # another host that it redirects to
    region: str = ""


class _Unfollowed(HTTPRedirectHandler):
    def redirect_request(self, *_: object, **__: object) -> None:
        """Leave the redirect to be raised as an HTTPError."""


def region_in(error: str) -> str:
    """The region that the text of an S3 error asks for."""
    found = _NAMES_REGION.search(error)
    return found[1] or found[2] if found else ""


def redirect_of(url: str) -> Redirect:
    """Request a URL once, following nothing. A server out of reach gives an empty answer."""
    try:
        try:
            with build_opener(_Unfollowed).open(url, timeout=5):
                return Redirect()
        except HTTPError as answer:
            with answer:
                return _read(url, answer.code, answer.headers, answer.read(4096).decode(errors="replace"))
    except (OSError, HTTPException, ValueError):
        return Redirect()


def _read(url: str, status: int, headers: Message, body: str) -> Redirect:
    target = urlsplit(urljoin(url, headers.get("Location", ""))).netloc
    region = headers.get("x-amz-bucket-region", "")
    return Redirect(
        target[:100] if 300 <= status < 400 and target != urlsplit(url).netloc else "",
        region if re.fullmatch(_REGION, region) else region_in(body),
    )
