"""A real S3 server on loopback."""

import json
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from fieldkit.sync.opening import open_place
from fieldkit.sync.remote import Unreachable

KEYS = {"AWS_ACCESS_KEY_ID": "test-key", "AWS_SECRET_ACCESS_KEY": "test-secret"}
BUCKET = "moves"


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


class Seaweed:
    def __init__(self, weed, folder):
        self.folder = folder
        (folder / "buckets").mkdir()
        credentials = [dict(zip(("accessKey", "secretKey"), KEYS.values(), strict=True))]
        identity = {"name": "test", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}), encoding="utf-8")
        flags = [
            f"{part}.port{side}" for part in ("master", "volume", "filer", "s3") for side in ("", ".grpc")
        ]
        self.ports = dict(zip(flags, free_ports(len(flags)), strict=True))
        self.environment = {**KEYS, "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.ports['s3.port']}"}
        self.command = [
            weed,
            "server",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-master.telemetry=false",
            "-master.peers=none",
            "-master.volumeSizeLimitMB=64",
            "-volume.max=32",
            "-volume.minFreeSpace=50MiB",
            "-filer.localSocket=filer.sock",
            "-dir=buckets",
            "-s3",
            "-s3.config=s3.json",
            "-s3.localSocket=s3.sock",
            "-s3.port.iceberg=0",
            *(f"-{flag}={port}" for flag, port in self.ports.items()),
        ]
        self.process = None

    def start(self):
        """Needs `environment` to be set. Does nothing to a running server."""
        if self.process:
            return
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=log, stderr=log)
        deadline = time.monotonic() + 180
        while True:
            try:
                # This server makes a bucket when its administrator first writes to it.
                open_place(f"s3://{BUCKET}/ready").write("probe", b"ready")
                return
            except Unreachable:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise
                time.sleep(0.2)

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None
            for flag, port in self.ports.items():
                # It leaves these behind when killed.
                Path(f"/tmp/seaweedfs-{flag.partition('.')[0]}-grpc-{port}.sock").unlink(missing_ok=True)
