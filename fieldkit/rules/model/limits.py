"""The limits that readings are judged by. A value exactly on a limit passes."""

from dataclasses import dataclass
from decimal import Decimal


@dataclass(frozen=True)
class Limits:
    """The default limits, copied into each new project. Only a supervisor can change them."""

    level_mm: Decimal = Decimal(2)
    hold_factor: Decimal = Decimal("1.5")
    hold_seconds: Decimal = Decimal(900)
    hold_drop_bar: Decimal = Decimal("0.1")
    connector_db: Decimal = Decimal("0.75")
    coolant_min_c: Decimal = Decimal(15)
    coolant_max_c: Decimal = Decimal(35)
    coolant_drift_k: Decimal = Decimal(1)
    coolant_seconds: Decimal = Decimal(600)
    dew_margin_k: Decimal = Decimal(2)
    headroom: Decimal = Decimal("1.2")
    breaker_share: Decimal = Decimal("0.8")
    stress_seconds: Decimal = Decimal(1800)
    soak_seconds: Decimal = Decimal(86400)
    bandwidth_loss: Decimal = Decimal("0.05")


_LOOSER_WHEN_LOWER = frozenset(
    ("hold_factor", "hold_seconds", "coolant_min_c", "coolant_seconds", "dew_margin_k", "headroom",
     "stress_seconds", "soak_seconds")
)  # fmt: skip


def looser(name: str, value: Decimal) -> bool:
    """Whether this value of a limit is looser than the default."""
    default: Decimal = getattr(Limits, name)
    return value < default if name in _LOOSER_WHEN_LOWER else value > default
