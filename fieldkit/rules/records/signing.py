"""ECDSA P-256 keys. A public key is written as the hex of its compressed point."""

import hashlib
from functools import lru_cache

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils

_ALGORITHM = ec.ECDSA(hashes.SHA256())


class SigningKey:
    """A private key, newly generated unless one is given."""

    def __init__(self, private: ec.EllipticCurvePrivateKey | None = None) -> None:
        self.private = private or ec.generate_private_key(ec.SECP256R1())
        self.public = public_hex(self.private.public_key())

    def sign(self, message: bytes) -> bytes:
        return self.private.sign(message, _ALGORITHM)

    def sign_digest(self, sha256: bytes) -> bytes:
        """Sign a message by its SHA-256, for one too large to keep in memory."""
        return self.private.sign(sha256, ec.ECDSA(utils.Prehashed(hashes.SHA256())))

    def to_pem(self, passphrase: str | None = None) -> bytes:
        encryption = (
            serialization.BestAvailableEncryption(passphrase.encode())
            if passphrase
            else serialization.NoEncryption()
        )
        return self.private.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption
        )

    @classmethod
    def from_pem(cls, pem: bytes, passphrase: str | None = None) -> "SigningKey":
        """Load a key. Raises ValueError for a wrong passphrase or anything but a P-256 key."""
        try:
            private = serialization.load_pem_private_key(pem, passphrase.encode() if passphrase else None)
        except (TypeError, UnsupportedAlgorithm) as error:
            raise ValueError(str(error)) from error
        if not isinstance(private, ec.EllipticCurvePrivateKey) or private.curve.name != "secp256r1":
            raise ValueError("not a P-256 key")
        return cls(private)


class StandIn(SigningKey):
    """Takes an absent supervisor's place in a transaction that is rolled back. Its signatures are void."""

    def __init__(self, public: str) -> None:
        super().__init__()
        self.public = public


def public_hex(key: ec.EllipticCurvePublicKey) -> str:
    return key.public_bytes(serialization.Encoding.X962, serialization.PublicFormat.CompressedPoint).hex()


@lru_cache(maxsize=1024)
def _load(public: str) -> ec.EllipticCurvePublicKey:
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), bytes.fromhex(public))


def signed_by(public: str, signature: bytes, message: bytes) -> bool:
    try:
        _load(public).verify(signature, message, _ALGORITHM)
    except (InvalidSignature, ValueError):
        return False
    return True


def digest_signed_by(public: str, signature: bytes, sha256: bytes) -> bool:
    """Check a signature by the message's SHA-256, for one too large to keep in memory."""
    try:
        _load(public).verify(signature, sha256, ec.ECDSA(utils.Prehashed(hashes.SHA256())))
    except (InvalidSignature, ValueError):
        return False
    return True


def fingerprint(public: str) -> str:
    """128 bits of the key's SHA-256, in groups that can be read out over a phone."""
    digest = hashlib.sha256(bytes.fromhex(public)).hexdigest()[:32].upper()
    return "-".join(digest[at : at + 4] for at in range(0, 32, 4))


def to_raw(signature: bytes) -> bytes:
    """A signature in 64 bytes, for a code."""
    return b"".join(half.to_bytes(32) for half in utils.decode_dss_signature(signature))


def from_raw(raw: bytes) -> bytes:
    return utils.encode_dss_signature(int.from_bytes(raw[:32]), int.from_bytes(raw[32:]))
