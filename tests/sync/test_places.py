"""One contract, for a folder and for a real S3 server."""

from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest

from fieldkit.common.errors import BadInput
from fieldkit.sync import pack
from fieldkit.sync.layout import RemoteLayout, file_name, folder_name, number_of
from fieldkit.sync.opening import open_place
from fieldkit.sync.remote import MARKER, Unreachable, Unreadable
from tests.needs import need_module
from tests.sync.seaweed import KEYS


def started(site):
    shelf = RemoteLayout(open_place(site.address))
    shelf.start()
    return shelf


def test_a_blob_reads_back_and_a_missing_one_is_none(site):
    place = started(site).place
    place.write("files/ab/one", b"12345")
    assert (place.read("files/ab/one", 5), place.size("files/ab/one")) == (b"12345", 5)
    assert (place.read("files/ab/two", 5), place.size("files/ab/two")) == (None, None)
    assert list(place.entries("packs")) == []
    assert (place.read_range("files/ab/one", 1, 3), place.read_range("files/ab/two", 1, 3)) == (b"23", None)
    with pytest.raises(Unreadable, match="larger than the limit"):
        place.read("files/ab/one", 4)


def test_the_stamp_changes_with_the_blob(site):
    place = started(site).place
    place.write("packs/000000/a.pack", b"whole")
    (before,) = place.entries("packs")
    assert list(place.entries("packs")) == [before]
    place.write("packs/000000/a.pack", b"who")
    (after,) = place.entries("packs")
    assert (after.name, after.size) == ("packs/000000/a.pack", 3)
    assert after.stamp != before.stamp


def test_a_place_has_an_identity_once_started(site):
    shelf = RemoteLayout(open_place(site.address))
    assert shelf.identity() is None
    assert shelf.start() == RemoteLayout(open_place(site.address)).identity()
    shelf.place.write(MARKER, b'{"format":2}')
    with pytest.raises(BadInput, match="newer fieldkit"):
        shelf.identity()


def test_listing_past_a_thousand_packs(site):
    shelf = started(site)
    names = [f"{folder_name(n // 100)}/{n:08}-{pack.digest(b'%d' % n)}.pack" for n in range(1, 1051)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: shelf.place.write(name, b"x"), names))
    assert [entry.name for entry in shelf.packs()] == names
    assert [entry.name for entry in shelf.packs(9)] == names[899:]
    assert [entry.name for entry in shelf.packs_in(3)] == names[299:399]
    assert number_of(shelf.add(b"next").name) == 1051


def test_a_writer_that_fell_behind_writes_again_where_others_look(site):
    sleeper = started(site)
    sleeper.place.write(f"{folder_name(5)}/00000500-{'0' * 64}.pack", b"x")
    assert number_of(sleeper.add(b"late").name) == 501


def test_a_damaged_attachment_is_never_handed_over(site):
    shelf = started(site)
    sha256 = pack.digest(b"trace")
    assert shelf.read_file(sha256, 100) is None
    shelf.add_file(sha256, b"trace")
    assert shelf.file_size(sha256) == 5
    assert shelf.read_file(sha256, 100) == b"trace"
    shelf.place.write(file_name(sha256), b"tra")
    assert shelf.file_size(sha256) == 3
    with pytest.raises(Unreadable):
        shelf.read_file(sha256, 100)


def test_a_pulled_stick_leaves_nothing_under_its_mount_point(folder):
    shelf = started(folder)
    folder.stop()
    with pytest.raises(Unreachable, match="Plug in the stick"):
        shelf.add(b"pack")
    assert not Path(folder.address).exists()


def test_our_own_folder_on_a_stick_is_the_same_place(folder):
    started(folder)
    assert open_place(f"{folder.address}/fieldkit/").address == folder.address


@pytest.mark.parametrize("address", ["", "https://example.invalid/x", "s3://", "s3://a b/c"])
def test_an_address_that_is_no_place_is_refused(address):
    with pytest.raises(BadInput):
        open_place(address)


def test_s3_without_keys_is_refused_before_any_client_exists(monkeypatch):
    need_module("obstore")
    monkeypatch.setattr("fieldkit.sync.bucket.S3Store", lambda *_, **__: pytest.fail("made a client"))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "only-half")
    with pytest.raises(BadInput, match="AWS_SECRET_ACCESS_KEY"):
        open_place("s3://moves")


def test_s3_signs_with_the_given_keys_and_asks_nobody_for_others(monkeypatch):
    need_module("obstore")
    asked = []

    class Recorder(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append((self.command, self.path, self.headers["Authorization"]))
            self.send_error(403)

        do_PUT = do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Recorder) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        here = f"http://127.0.0.1:{server.server_port}"
        # Every other source of keys is this server too, so a fall back would show in `asked`.
        others = ("AWS_METADATA_ENDPOINT", "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_ENDPOINT_URL_STS")
        for name, value in {
            **KEYS,
            "AWS_ENDPOINT_URL": here,
            **dict.fromkeys(others, f"{here}/keys"),
        }.items():
            monkeypatch.setenv(name, value)
        try:
            place = open_place("s3://moves")
            assert place._store.config.items() >= {"access_key_id": "test-key", "endpoint": here}.items()
            assert place._store.config["secret_access_key"] == "test-secret"
            with pytest.raises(Unreachable, match="refused the keys"):
                place.read(MARKER, 100)
        finally:
            server.shutdown()
    (_, check, _), (method, path, signature) = asked
    assert check.startswith("/moves/fieldkit/region-check?") and "Credential=test-key" in check
    assert (method, path) == ("GET", "/moves/fieldkit/place.json")
    assert "Credential=test-key/" in signature


def test_wrong_keys_and_a_missing_bucket_are_named(bucket, monkeypatch):
    with pytest.raises(Unreachable, match="no such bucket"):
        RemoteLayout(open_place("s3://absent")).identity()
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(Unreachable, match="refused the keys"):
        RemoteLayout(open_place(bucket.address)).identity()
