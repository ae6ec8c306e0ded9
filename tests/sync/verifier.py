"""A verifier written from docs/reference/formats.md. It imports nothing of fieldkit.

python verifier.py PLACE|INVITATION  prints what it proved as JSON, or stops with the first fault.
"""

import gzip
import json
import sys
import zipfile
from graphlib import TopologicalSorter
from hashlib import sha256
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec


class Invalid(Exception):
    pass


def need(condition, what):
    if not condition:
        raise Invalid(what)


def canonical(value):
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def check_signature(key, signature, message):
    point = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), bytes.fromhex(key))
    try:
        point.verify(bytes.fromhex(signature), message, ec.ECDSA(hashes.SHA256()))
    except InvalidSignature:
        raise Invalid("signature") from None


def read_pack(name, content):
    need(name.endswith(f"{sha256(content).hexdigest()}.pack"), "name")
    first, *lines, last = gzip.decompress(content).split(b"\n")
    header = json.loads(first)
    need(
        (header["fieldkit"], header["format"], header["records"], last) == ("pack", 1, len(lines), b""),
        "header",
    )
    for line in lines:
        signature, body = line.split(b" ", 1)
        record = json.loads(body)
        need(canonical(record) == body and record["project"] == header["project"], "form")
        check_signature(record["key"], signature.decode(), b"fieldkit record\n" + body)
        endorsement = record.pop("endorsement", None)
        if endorsement:
            message = b"fieldkit endorsement\n" + canonical(record)
            check_signature(endorsement["key"], endorsement["signature"], message)
        yield sha256(body).hexdigest(), record | {"endorser": endorsement and endorsement["key"]}


def check_crew(records):
    """Gives the founding record. `known` holds what each record and its ancestors admit."""
    need(all(parent in records for record in records.values() for parent in record["parents"]), "parent")
    known, founding = {}, None
    for key in TopologicalSorter({key: r["parents"] for key, r in records.items()}).static_order():
        record = records[key]
        data, endorser = record["data"], record["endorser"]
        admitted = set().union(*(known[parent] for parent in record["parents"]))
        kind = record["kind"] if record["rack"] is None else None
        need(all(records[parent]["rack"] in (None, record["rack"]) for parent in record["parents"]), "rack")
        if not record["parents"]:
            need(kind == "found" and endorser == data["supervisor"] and founding is None, "founding")
            need(record["project"] == sha256(canonical(data)).hexdigest()[:32], "founding")
            founding, admitted = record, {("laptop", record["key"]), ("supervisor", endorser)}
        elif kind == "join" and admitted & {("invite", endorser), ("supervisor", endorser)}:
            admitted.add(("laptop", record["key"]))
        need(("laptop", record["key"]) in admitted and record["project"] == founding["project"], "uninvited")
        if kind in ("invite", "supervisor") and ("supervisor", endorser) in admitted:
            admitted.add((kind, data["key"]))
        known[key] = admitted
    return founding


def read_bundle(file):
    content = file.read_bytes()
    need(content.startswith(b"fieldkit bundle 2\n"), "bundle")
    end = at = 22 + 36 * int.from_bytes(content[18:22])
    need(file.name.endswith(f"-{sha256(content[:end]).hexdigest()}.bundle"), "bundle")
    for row in range(22, end, 36):
        size = int.from_bytes(content[row + 32 : row + 36])
        need(sha256(content[at : at + size]).digest() == content[row : row + 32], "attachment")
        at += size
        yield content[row : row + 32].hex()


def verify(path):
    if path.is_dir():
        packs = {
            file.name: file.read_bytes()
            for file in path.glob("fieldkit/packs/**/*.pack")
            if not file.parent.name.startswith("Attachments here")
        }
    else:
        with zipfile.ZipFile(path) as archive:
            packs = {
                name: archive.read(name) for name in json.loads(archive.read("invitation.json"))["packs"]
            }
    records = dict(pair for name, content in packs.items() for pair in read_pack(name, content))
    digest = sha256(bytes.fromhex(check_crew(records)["data"]["supervisor"])).hexdigest()[:32].upper()
    files, bundled = (
        0,
        {key for file in path.glob("fieldkit/bundles/*/*/*.bundle") for key in read_bundle(file)},
    )
    for file in (file for record in records.values() for file in record["data"].get("files", ())):
        stored = path / "fieldkit" / "files" / file["sha256"][:2] / file["sha256"]
        if file["sha256"] in bundled:
            files += 1
        elif stored.exists():
            need(sha256(stored.read_bytes()).hexdigest() == file["sha256"], "attachment")
            files += 1
    founder = "-".join(digest[at : at + 4] for at in range(0, 32, 4))
    return {"records": sorted(records), "attachments": files, "founder": founder}


if __name__ == "__main__":
    print(json.dumps(verify(Path(sys.argv[1]))))
