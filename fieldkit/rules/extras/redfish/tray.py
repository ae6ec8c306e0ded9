"""What one tray, power shelf or CDU says of itself."""

from dataclasses import dataclass, field
from decimal import Decimal

from fieldkit.rules.extras.redfish.replies import Capture


@dataclass
class Detector:
    """A leak detector. A BMC can give it in several places, and each must say that it is dry."""

    name: str
    state: str = ""
    wet: str = ""  # what says that it is
    doubt: str = ""  # what keeps it from counting as dry
    volts: Decimal | None = None

    @property
    def dry(self) -> bool:
        return self.state == "OK" and not self.wet and not self.doubt


@dataclass(frozen=True)
class SupplySensor:
    """The Sensor resource from which a CDU's connector copies its supply temperature."""

    time: str = ""  # its ReadingTime: when the reading was acquired, not when it was asked for
    celsius: Decimal | None = None
    off: str = ""  # its state, unless that is Enabled


@dataclass
class Tray:
    capture: Capture
    model: str = ""
    serials: list[str] = field(default_factory=list)  # of the whole tray, the likeliest first
    slots: list[str] = field(default_factory=list)  # several if its cable cartridges disagree
    power: str = ""
    watts: Decimal | None = None
    detectors: dict[tuple[str, str], Detector] = field(default_factory=dict)  # by chassis and ID
    cuts_power: bool | None = None  # on a leak; None if it does not say
    loops: dict[str, dict[str, Decimal]] = field(default_factory=dict)  # a CDU's rack side, by connector
    supply: SupplySensor = field(default_factory=SupplySensor)  # read only for a connector under watch
    room: dict[str, Decimal] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)
    dead_links: list[str] = field(default_factory=list)  # that might have led to detectors
    warnings: list[str] = field(default_factory=list)  # failed pumps and power supplies
    wants: str = ""  # "login" or "cert", where it answered and a person must act. Not stored

    @property
    def serial(self) -> str:
        return next(iter(self.serials), "")

    @property
    def slot(self) -> str:
        return "/".join(self.slots)

    @property
    def wet(self) -> list[Detector]:
        return [one for one in self.detectors.values() if one.wet]

    @property
    def dry(self) -> int:
        return sum(one.dry for one in self.detectors.values())
