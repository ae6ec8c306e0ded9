"""A loopback BMC that can also page, stall, drip, cut off, refuse and change its certificate."""

import json
import ssl
import threading
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from fieldkit.actions.plans import edits
from fieldkit.instruments.redfish import simulator
from fieldkit.rules.model.plan import Device

DETECTORS = "/redfish/v1/Chassis/Chassis_0/ThermalSubsystem/LeakDetection/LeakDetectors"
FIRST = simulator.COMPUTE_DETECTORS[0]


def capture(folder):
    """A real capture's files by path. Flat ones are found by their own @odata.id."""
    tree = {}
    for file in folder.rglob("*.json"):
        own = "/".join(("/redfish/v1", *file.parent.relative_to(folder).parts))
        path = own if file.name == "index.json" else json.loads(file.read_bytes())["@odata.id"]
        tree[path.rstrip("/")] = file.read_bytes()
    return tree


class Bmc(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, tree, folder, *, tls=False, login=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.tree, self.folder, self.login, self.context = tree, folder, login, None
        self.tricks, self.requests, self.connections, self.page = {}, [], 0, 0
        self.over = threading.Event()
        self.url = f"http{'s' * tls}://127.0.0.1:{self.server_address[1]}"
        if tls:
            self.new_certificate()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def new_certificate(self):
        key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
        name = x509.Name.from_rfc4514_string("CN=bmc")
        made = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(1))
        certificate, pem = made.sign(key, hashes.SHA256()), serialization.Encoding.PEM
        secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (file := self.folder / "bmc.pem").write_bytes(secret + certificate.public_bytes(pem))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(file)
        self.context = context
        self.fingerprint = sha256(certificate.public_bytes(serialization.Encoding.DER)).hexdigest()

    def finish_request(self, request, client_address):
        self.connections += 1
        with self.context.wrap_socket(request, server_side=True) if self.context else request as stream:
            super().finish_request(stream, client_address)

    def handle_error(self, request, client_address):
        pass

    def close(self):
        self.over.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def parse_request(self):
        if parsed := super().parse_request():
            self.server.requests.append((self.command, self.path, self.headers.get("Authorization")))
        return parsed

    def do_GET(self):
        bmc = self.server
        path, _, query = self.path.partition("?$skip=")
        path, wanted = path.rstrip("/"), bmc.login and f"Basic {b64encode(bmc.login.encode()).decode()}"
        if wanted and path != "/redfish/v1" and self.headers.get("Authorization") != wanted:
            return self.reply(b"", 401)
        if trick := bmc.tricks.get(path):
            return trick(self)
        if (body := bmc.tree.get(path)) is None:
            return self.reply(b"{}", 404)
        if bmc.page and "Members" in (whole := json.loads(body) if isinstance(body, bytes) else body):
            start = int(query or 0)
            body = {**whole, "Members": whole["Members"][start : start + bmc.page]}
            if start + bmc.page < len(whole["Members"]):
                body["Members@odata.nextLink"] = f"{path}?$skip={start + bmc.page}"
        return self.reply(body if isinstance(body, bytes) else json.dumps(body).encode())

    def reply(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def stall(handler):
    handler.server.over.wait()


def drip(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
    while not handler.server.over.wait(0.02):
        handler.wfile.write(b"x")


def cut_off(handler):
    handler.reply(b'{"DetectorState": "OK"}', **{"Content-Length": 500})
    handler.close_connection = True


def plan_devices(project, rack, *devices, supervisor=None):
    edits.edit(project, [edits.Edit(rack, devices={one.name: one for one in devices})], supervisor=supervisor)


def two_trays(project, rack, serve, **how):
    """Two dry trays, on their own servers and in the rack's plan."""
    bmcs = [serve(simulator.tray(f"SN{n}", slot=n), **how) for n in (1, 2)]
    for n, bmc in enumerate(bmcs, 1):
        plan_devices(project, rack, Device(f"tray-{n}", "node", f"1{n}", "", "", bmc.url, "4"))
    return bmcs
