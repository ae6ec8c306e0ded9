"""An S3 bucket as a sync remote."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from obstore import sign
from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import S3Store

from fieldkit.common.errors import BadInput
from fieldkit.sync.redirects import Redirect, redirect_of, region_in
from fieldkit.sync.remote import ROOT, BlobInfo, Unreachable, Unreadable

if TYPE_CHECKING:
    from obstore.store import S3Config

_ADDRESS = re.compile(r"s3://([a-z0-9][a-z0-9._-]*)((?:/[^/]+)*)/?", re.IGNORECASE)
# S3's error codes for a wrong region, and obstore's words for a 301 that has no Location.
_WRONG_REGION = re.compile("PermanentRedirect|IllegalLocationConstraint|redirect without LOCATION")


class Bucket:
    """A remote under a prefix of an S3 bucket."""

    def __init__(self, address: str) -> None:
        found = _ADDRESS.fullmatch(address)
        if not found:
            raise BadInput(f"{address!r} is not a bucket. Write it as s3://BUCKET or s3://BUCKET/PREFIX.")
        self.address = f"s3://{found[1]}{found[2]}"
        config = _config()
        self._region = config.get("region", "us-east-1")
        try:
            self._store = S3Store(
                found[1],
                prefix=f"{found[2]}/{ROOT}".lstrip("/"),
                config=config,
                client_options={
                    "allow_http": config.get("endpoint", "").startswith("http://"),
                    "connect_timeout": "5s",
                    "read_timeout": "60s",
                    "timeout": "30m",
                },
                # Out of reach is a laptop's usual state, so say so soon.
                retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=10)},
            )
        except (BaseError, ValueError) as error:
            raise BadInput(f"Cannot use {address}: {_first_line(error)}. Check its name.") from error

    def create(self) -> None:
        """Do nothing: a prefix needs no creating, and the bucket must already exist."""

    def entries(self, folder: str, start: str = "") -> Iterator[BlobInfo]:
        with self._asking():
            # Given a bare folder as the offset, SeaweedFS skips all that is in it.
            for page in self._store.list(folder, offset=f"{folder}/{start}/-" if start else None):
                for blob in page:
                    stamp = f"{blob['size']}:{blob['e_tag'] or blob['last_modified']}"
                    yield BlobInfo(blob["path"], blob["size"], stamp)

    def size(self, name: str) -> int | None:
        with self._asking():
            try:
                return self._store.head(name)["size"]
            except FileNotFoundError:
                return None

    def read(self, name: str, limit: int) -> bytes | None:
        with self._asking():
            try:
                answer = self._store.get(name)
            except FileNotFoundError as error:
                if "NoSuchBucket" in str(error):
                    raise
                return None
            if answer.meta["size"] > limit:
                raise Unreadable(f"{name} is larger than the limit of {limit:,} bytes.")
            return answer.bytes().to_bytes()

    def read_range(self, name: str, start: int, end: int) -> bytes | None:
        with self._asking():
            try:
                return self._store.get_range(name, start=start, end=end).to_bytes()
            except FileNotFoundError as error:
                if "NoSuchBucket" in str(error):
                    raise
                return None

    def write(self, name: str, *parts: bytes) -> None:
        with self._asking():
            self._store.put(name, b"".join(parts), use_multipart=False)

    @cached_property
    def _redirect(self) -> Redirect:
        return redirect_of(sign(self._store, "GET", "region-check", timedelta(minutes=5)))

    def _region_advice(self, right: str) -> str:
        cause = f"says that the bucket is not in the region {self._region}"
        if right and right != self._region:
            return f"{cause}, but in {right}. Set AWS_REGION={right}"
        return f"{cause}, or not at this endpoint. Check AWS_REGION and AWS_ENDPOINT_URL"

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            if self._redirect.host:
                cause = f"redirects to {self._redirect.host}, which is not followed. Check AWS_ENDPOINT_URL"
                if self._redirect.region not in ("", self._region):
                    cause = self._region_advice(self._redirect.region)
                raise Unreachable(f"The server of {self.address} {cause}.")
            yield
        except (BaseError, OSError, ValueError) as error:
            right = region_in(str(error)) or self._redirect.region
            # The answer to a HEAD has no body, so a bare 400 is all that it says.
            refused = "400 Bad Request" in str(error) and right not in ("", self._region)
            if refused or _WRONG_REGION.search(str(error)):
                cause = self._region_advice(right)
            elif "NoSuchBucket" in str(error):
                cause = "has no such bucket. Check its name, or create it first"
            elif isinstance(error, PermissionDeniedError | UnauthenticatedError) or "403 Forb" in str(error):
                cause = "refused the keys. Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and the clock"
            else:
                cause = f"gave no usable answer. Check the network, then sync again ({_first_line(error)})"
            raise Unreachable(f"The server of {self.address} {cause}.") from error


def _config() -> "S3Config":
    """With both keys given, obstore tries no other source, so instance metadata is never asked."""
    key, secret = os.environ.get("AWS_ACCESS_KEY_ID"), os.environ.get("AWS_SECRET_ACCESS_KEY")
    if not key or not secret:
        raise BadInput("S3 needs its keys. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
    config: S3Config = {"access_key_id": key, "secret_access_key": secret}
    if token := os.environ.get("AWS_SESSION_TOKEN"):
        config["session_token"] = token
    if region := os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION"):
        config["region"] = region
    # obstore panics on text that cannot go into a request.
    if not re.fullmatch(r"[!-~]+", key + (token or "")) or not re.fullmatch(
        r"[\w-]*", region or "", re.ASCII
    ):
        raise BadInput("AWS_ACCESS_KEY_ID, AWS_SESSION_TOKEN or AWS_REGION has a stray character. Retype it.")
    names = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
    if endpoint := next(filter(None, map(os.environ.get, names)), None):
        if not _is_url(endpoint):
            raise BadInput(f"The S3 endpoint {endpoint!r} is not a URL. Write it as https://HOST:PORT.")
        config["endpoint"] = endpoint.rstrip("/")
    return config


def _is_url(text: str) -> bool:
    try:
        return bool(re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./-]*)?", text, re.ASCII)) and (
            urlsplit(text).port != 0
        )
    except ValueError:
        return False


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rpartition(" - ")[2][:160]
