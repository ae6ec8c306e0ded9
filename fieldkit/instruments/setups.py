"""Loads and saves this laptop's instrument set-ups."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from fieldkit.common.errors import BadInput
from fieldkit.files import MB, parse_toml, read_limited, write_atomic
from fieldkit.instruments.ports import Port
from fieldkit.rules.model.readings import Identity, InstrumentType


@dataclass(frozen=True)
class Setup:
    """One instrument as it is set up on this laptop."""

    name: str
    sort: InstrumentType
    driver: str
    model: str
    serial: str
    adapter: Port
    tells_serial: str = ""  # what it answers when asked who it is, which its plate may spell differently
    options: Mapping[str, str] = field(default_factory=dict)
    simulated: bool = False

    @property
    def port(self) -> str:
        return self.adapter.device

    @property
    def identity(self) -> Identity:
        return Identity(self.driver, self.model, self.serial, self.simulated)

    @property
    def title(self) -> str:
        return f"{self.model} {self.serial}"


def load(path: Path) -> list[Setup]:
    """Load the saved set-ups."""
    if not path.exists():
        return []
    try:
        return TypeAdapter(list[Setup]).validate_json(read_limited(path, MB), strict=True)
    except ValidationError:
        raise BadInput(f"{path} is damaged. Delete it and set the instruments up again.") from None


def save(path: Path, setups: Iterable[Setup]) -> None:
    """Save the set-ups."""
    write_atomic(path, json.dumps([asdict(setup) for setup in setups], indent=2).encode())


def parse_settings(text: str, name: str) -> dict[str, str]:
    """Parse a driver's options from TOML. `name` is for messages."""
    table = parse_toml(text, name, "Put a pattern in 'straight single quotes'.")
    for key, value in table.items():
        if isinstance(value, dict | list):
            raise BadInput(f"{name}: {key} must be one value. Write each setting as name = value.")
    return {key: str(value) for key, value in table.items()}
