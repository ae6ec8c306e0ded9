"""Instruments as this laptop knows them, and the files that say so."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, astuple, dataclass, field
from pathlib import Path
from typing import Any

from fieldkit.common.errors import BadInput
from fieldkit.files import MB, parse_toml, read_limited, write_atomic
from fieldkit.instruments.ports import Port
from fieldkit.rules.model.readings import Identity, InstrumentType


@dataclass(frozen=True)
class Setup:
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
    if not path.exists():
        return []
    try:
        return [_setup(entry) for entry in json.loads(read_limited(path, MB))]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise BadInput(f"{path} is damaged. Delete it and set the instruments up again.") from None


def _setup(entry: dict[str, Any]) -> Setup:
    parsed: dict[str, Any] = {"sort": InstrumentType(entry["sort"]), "adapter": Port(**entry["adapter"])}
    setup = Setup(**entry | parsed)
    names = setup.name, setup.driver, setup.model, setup.serial, setup.tells_serial
    if not all(isinstance(text, str) for text in (*names, *astuple(setup.adapter), *setup.options.values())):
        raise TypeError(entry)
    return setup


def save(path: Path, setups: Iterable[Setup]) -> None:
    write_atomic(path, json.dumps([asdict(setup) for setup in setups], indent=2).encode())


def parse_settings(text: str, name: str) -> dict[str, str]:
    """A driver's options from TOML. `name` is for messages."""
    table = parse_toml(text, name, "Put a pattern in 'straight single quotes'.")
    for key, value in table.items():
        if isinstance(value, dict | list):
            raise BadInput(f"{name}: {key} must be one value. Write each setting as name = value.")
    return {key: str(value) for key, value in table.items()}
