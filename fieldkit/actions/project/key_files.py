"""Reads and writes key files. A supervisor's key is encrypted with a passphrase. No key is synced."""

import hashlib
import json
import secrets
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from fieldkit.common.errors import BadInput, Refused
from fieldkit.files import clear_away, read_limited, write_atomic
from fieldkit.rules.records.signing import SigningKey, fingerprint

LAPTOP_KEY = "laptop.key"
SUPERVISOR_KEYS = "supervisors"
WITNESS_KEYS = "witnesses"
REQUESTED_KEYS = "requested"
SHORTEST = 8  # characters of a new passphrase

_FEWEST_DIFFERENT = 4
NO_SUPERVISOR_KEY = "This laptop holds no supervisor's key: `fieldkit crew install-key FILE` adds one."
_MAX_KEY_BYTES = 100_000
_SCRYPT = {"n": 2**15, "r": 8, "p": 1}


@dataclass
class _KeyFile:
    salt: str
    scrypt: dict[str, int]
    pem: str


def save_laptop_key(folder: Path, key: SigningKey) -> None:
    write_atomic(folder / LAPTOP_KEY, key.to_pem(), private=True)


def laptop_key(folder: Path) -> SigningKey:
    path = folder / LAPTOP_KEY
    try:
        return SigningKey.from_pem(read_limited(path, _MAX_KEY_BYTES))
    except (ValueError, BadInput) as error:
        raise BadInput(
            f"This laptop's key {path} is missing or damaged. Restore it from a backup, "
            "or run `fieldkit recover`, which keeps its records, and then join again."
        ) from error


def supervisor_key_path(folder: Path, public: str) -> Path:
    return folder / SUPERVISOR_KEYS / f"{fingerprint(public)}.key"


def witness_key_path(folder: Path, public: str) -> Path:
    return folder / WITNESS_KEYS / f"{fingerprint(public)}.key"


def _invitation_path(folder: Path, public: str) -> Path:
    return folder / REQUESTED_KEYS / f"{fingerprint(public)}.key"


def keep_invitation(folder: Path, key: SigningKey, out: Path) -> None:
    """Keep an invitation's key, and where its file goes, until a supervisor's approval comes."""
    content = json.dumps({"pem": key.to_pem().decode(), "out": str(out)})
    write_atomic(_invitation_path(folder, key.public), content.encode(), private=True)


def kept_invitation(folder: Path, public: str) -> tuple[SigningKey, Path]:
    try:
        content = json.loads(read_limited(_invitation_path(folder, public), _MAX_KEY_BYTES))
        return SigningKey.from_pem(content["pem"].encode()), Path(content["out"])
    except (BadInput, ValueError, KeyError, TypeError, AttributeError) as error:
        raise Refused("This laptop no longer has that invitation's key. Make a new request.") from error


def forget_invitation(folder: Path, public: str) -> None:
    clear_away(_invitation_path(folder, public))


def check_new_passphrase(passphrase: str) -> None:
    """Refuse a weak passphrase that a person is choosing. Scripts and existing keys are not checked."""
    typed = unicodedata.normalize("NFKC", passphrase).strip()
    if len(typed) < SHORTEST:
        raise BadInput(f"That is too short. Use {SHORTEST} characters or more.")
    if len(set(typed)) < _FEWEST_DIFFERENT:
        raise BadInput("That is too easy to guess. Use a few words.")


def save_supervisor_key(path: Path, key: SigningKey, passphrase: str) -> None:
    if not passphrase.strip():
        raise BadInput("The passphrase is empty. Choose one that you will remember: it cannot be reset.")
    salt = secrets.token_bytes(16)
    pem = key.to_pem(_stretched(passphrase, salt, _SCRYPT)).decode()
    content = {"format": 1, "public": key.public, "salt": salt.hex(), "scrypt": _SCRYPT, "pem": pem}
    write_atomic(path, json.dumps(content, indent=1).encode(), private=True)


def open_supervisor_key(path: Path, passphrase: str) -> SigningKey | None:
    """None for a wrong passphrase."""
    from pydantic import TypeAdapter

    try:
        content = TypeAdapter(_KeyFile).validate_json(read_limited(path, _MAX_KEY_BYTES), strict=True)
        secret = _stretched(passphrase, bytes.fromhex(content.salt), content.scrypt)
    except (ValueError, KeyError, TypeError, OverflowError) as error:  # scrypt refuses a wrong cost
        raise BadInput(
            f"{path} is not a supervisor's key, or is damaged. Restore it from a backup."
        ) from error
    try:
        return SigningKey.from_pem(content.pem.encode(), secret)
    except ValueError:
        return None


def holds_supervisor_key(folder: Path) -> bool:
    return any((folder / SUPERVISOR_KEYS).glob("*.key"))


def supervisor_keys(folder: Path, passphrase: str) -> list[SigningKey]:
    """Those on this laptop that the passphrase opens."""
    paths = sorted((folder / SUPERVISOR_KEYS).glob("*.key"))
    if not paths:
        raise Refused(NO_SUPERVISOR_KEY)
    keys, damaged = [], None
    for path in paths:
        try:
            keys.append(open_supervisor_key(path, passphrase))
        except BadInput as error:
            damaged = error
    if not any(keys):
        raise damaged or Refused("That passphrase opens no supervisor's key on this laptop. Try again.")
    return [key for key in keys if key]


def _stretched(passphrase: str, salt: bytes, cost: dict[str, int]) -> str:
    # PEM's own key derivation is too quick to slow down guessing.
    typed = unicodedata.normalize("NFKC", passphrase).encode(errors="surrogatepass")
    n, r, p = cost["n"], cost["r"], min(cost["p"], 16)
    return hashlib.scrypt(typed, salt=salt, n=n, r=r, p=p, maxmem=2**28, dklen=32).hex()
