"""A wrong region, against a loopback server that answers as S3 documents."""

from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from fieldkit.sync.remote import Unreachable

pytest.importorskip("obstore")

MOVED = "<Error><Code>PermanentRedirect</Code><Endpoint>moves.s3.invalid</Endpoint></Error>"
MALFORMED = (
    "<Error><Code>AuthorizationHeaderMalformed</Code><Message>The authorization header is malformed; "
    "the region 'us-east-1' is wrong; expecting 'eu-west-2'</Message><Region>eu-west-2</Region></Error>"
)
REQUESTS = (
    lambda bucket: list(bucket.entries("packs")),
    lambda bucket: bucket.size("a"),
    lambda bucket: bucket.read("a", 10),
    lambda bucket: bucket.write("a", b"1"),
)


@contextmanager
def serving(status, headers, body=""):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            asked.append(self.path)
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(status)
            for pair in {**headers, "Content-Length": str(len(body))}.items():
                self.send_header(*pair)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body.encode())

        do_GET = do_HEAD = do_PUT = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


@pytest.fixture
def bucket_at(monkeypatch):
    from fieldkit.sync.bucket import Bucket

    def opened(endpoint):
        settings = {"ACCESS_KEY_ID": "k", "SECRET_ACCESS_KEY": "s", "REGION": "us-east-1"}
        for name, value in {**settings, "ENDPOINT_URL_S3": endpoint}.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        return Bucket("s3://moves")

    return opened


@pytest.mark.parametrize(
    ("status", "headers", "body", "says"),
    [
        (301, {"x-amz-bucket-region": "eu-west-2"}, MOVED, "but in eu-west-2. Set AWS_REGION=eu-west-2"),
        (400, {}, MALFORMED, "but in eu-west-2. Set AWS_REGION=eu-west-2"),
        (301, {}, MOVED, "not in the region us-east-1, or not at this endpoint"),
    ],
)
def test_a_wrong_region_says_so(bucket_at, status, headers, body, says):
    with serving(status, headers, body) as (endpoint, _):
        bucket = bucket_at(endpoint)
        for request in REQUESTS:
            with pytest.raises(Unreachable, match=says):
                request(bucket)


@pytest.mark.parametrize("status", [301, 307])
def test_a_redirect_to_another_server_is_not_followed(bucket_at, status):
    with serving(200, {}) as (other, asked), serving(status, {"Location": other}) as (endpoint, _):
        bucket = bucket_at(endpoint)
        for request in REQUESTS:
            with pytest.raises(Unreachable, match="which is not followed"):
                request(bucket)
    assert asked == []
