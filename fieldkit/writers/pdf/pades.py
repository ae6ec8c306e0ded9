"""A PDF's PAdES signature, and the files embedded under it."""

import hashlib
import logging
import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from io import BytesIO
from typing import Any

from asn1crypto import keys as asn1_keys
from asn1crypto import x509 as asn1_x509
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID
from pyhanko.pdf_utils import embed, generic
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign import fields, signers
from pyhanko.sign.validation import validate_pdf_signature
from pyhanko.sign.validation.status import SignatureCoverageLevel
from pyhanko_certvalidator import ValidationContext
from pyhanko_certvalidator.registry import SimpleCertificateStore

from fieldkit.rules.records.signing import SigningKey, fingerprint, public_hex
from fieldkit.writers.pdf.fonts import printable

# pyHanko logs a traceback for every fault that it finds. They are reported in words instead.
for _name in ("pyhanko", "pyhanko_certvalidator"):
    logging.getLogger(_name).addHandler(logging.NullHandler())

_USAGE = ("digital_signature", "content_commitment")
_OTHER_USAGE = ("key_encipherment", "data_encipherment", "key_agreement", "key_cert_sign", "crl_sign")


def certificate(key: SigningKey, person: str) -> x509.Certificate:
    """Make a self-signed certificate. It is deterministic, so a viewer need trust it only once."""
    name = x509.Name(
        [
            x509.NameAttribute(
                NameOID.COMMON_NAME, printable(person).encode()[:64].decode(errors="ignore") or "Supervisor"
            ),
            x509.NameAttribute(NameOID.ORGANIZATIONAL_UNIT_NAME, fingerprint(key.public)),
        ]
    )
    usage = dict.fromkeys(_USAGE, True) | dict.fromkeys(
        (*_OTHER_USAGE, "encipher_only", "decipher_only"), False
    )
    return (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.private.public_key())
        .serial_number(
            int.from_bytes(hashlib.sha256(key.public.encode() + name.public_bytes()).digest()[:16])
        )
        # Always valid: clocks may be wrong, and a sign-off may be disputed years later.
        .not_valid_before(datetime(1970, 1, 1, tzinfo=UTC))
        .not_valid_after(datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC))
        .add_extension(x509.KeyUsage(**usage), critical=True)
        .sign(key.private, hashes.SHA256(), ecdsa_deterministic=True)
    )


class _SavableFile(embed.FileSpec):
    """An attachment that viewers show as `.gzip`, since Acrobat refuses to save a `.gz`.

    Its key in the PDF's list of attachments keeps the `.gz`: release 0.1 finds it by that.
    """

    def as_pdf_object(self) -> generic.DictionaryObject:
        spec = super().as_pdf_object()
        spec["/F"] = spec["/UF"] = generic.pdf_string(re.sub(r"\.gz$", ".gzip", self.file_spec_string))
        spec["/EF"]["/UF"] = spec["/EF"].raw_get("/F")
        return spec


def sign(
    pdf: bytes,
    key: SigningKey,
    person: str,
    reason: str,
    files: Mapping[str, bytes],
    *,
    field: str = "Supervisor",
) -> bytes:
    """Embed the files in a PDF, and sign it."""
    writer = IncrementalPdfFileWriter(BytesIO(pdf))
    for name, content in files.items():
        # Stored as they are: a reader then never inflates anything whose size it cannot bound.
        data = embed.EmbeddedFileObject.from_file_data(
            writer, content, compress=False, mime_type="application/gzip"
        )
        embed.embed_file(writer, _SavableFile(name, embedded_data=data))
    der = serialization.Encoding.DER
    secret = key.private.private_bytes(der, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    signer = signers.SimpleSigner(
        asn1_x509.Certificate.load(certificate(key, person).public_bytes(der)),
        asn1_keys.PrivateKeyInfo.load(secret),
        SimpleCertificateStore(),  # type: ignore[no-untyped-call]
    )
    about = signers.PdfSignatureMetadata(
        field_name=field,
        md_algorithm="sha256",
        name=printable(person),
        reason=printable(reason),
        subfilter=fields.SigSeedSubFilter.PADES,
    )
    # pyHanko starts an event loop, which a thread that runs the app's cannot do.
    with ThreadPoolExecutor(1) as thread:
        signed: BytesIO = thread.submit(signers.sign_pdf, writer, about, signer=signer).result()
    return signed.getvalue()


@dataclass(frozen=True)
class Opened:
    """The result of verifying a signed PDF."""

    problem: str = ""  # empty when one signature covers every byte
    key: str = ""  # the signer's public key; the caller decides whether to trust it
    files: Mapping[str, bytes] = field(default_factory=dict)
    reason: str = ""


def open_signed(pdf: bytes) -> Opened:
    """Verify a PDF's signature, and extract its embedded files."""
    try:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(_open, pdf).result()
    except Exception as error:  # a damaged PDF can make its parser raise anything
        return Opened(f"The PDF or its signature is damaged ({type(error).__name__}).")


def _open(pdf: bytes) -> Opened:
    reader = PdfFileReader(BytesIO(pdf))
    signatures = reader.embedded_signatures
    if not signatures:
        return Opened("The PDF has no signature. It is a draft, or the signature was removed.")
    signature = signatures[0]
    # The certificate is its own root: whose key it holds is settled by fingerprint.
    context = ValidationContext(trust_roots=[signature.signer_cert], allow_fetching=False)
    status = validate_pdf_signature(signature, context, skip_diff=True)
    public = serialization.load_der_public_key(signature.signer_cert.public_key.dump())
    if not isinstance(public, ec.EllipticCurvePublicKey) or public.curve.name != "secp256r1":
        return Opened("The PDF is signed with a kind of key that fieldkit never uses.")
    key = public_hex(public)
    if not (status.intact and status.valid):
        return Opened("The PDF was changed after it was signed: its signature does not match.", key)
    if status.coverage != SignatureCoverageLevel.ENTIRE_FILE or len(signatures) > 1:
        return Opened("Content was added to the PDF after it was signed.", key)
    if not status.bottom_line or not _only_signature_unsigned(pdf, signature.sig_object):
        return Opened("The PDF's signature was tampered with.", key)
    return Opened("", key, _embedded(reader), str(signature.sig_object.get("/Reason", "")))


def _only_signature_unsigned(pdf: bytes, signature: Any) -> bool:
    """Check that the unsigned gap holds only the signature and zero padding."""
    _, start, end, _ = signature["/ByteRange"]
    gap = pdf[start + 1 : end - 1]
    held = bytes.fromhex(gap.decode())
    used = len(asn1_x509.Sequence.load(held).dump())
    return not any(held[used:]) and gap == held.hex().upper().encode()


def _embedded(reader: PdfFileReader) -> dict[str, bytes]:
    try:
        listed = reader.root["/Names"]["/EmbeddedFiles"]["/Names"]
    except KeyError:
        return {}
    streams = {str(listed[at]): listed[at + 1].get_object()["/EF"]["/F"] for at in range(0, len(listed), 2)}
    return {name: bytes(stream.encoded_data) for name, stream in streams.items()}
