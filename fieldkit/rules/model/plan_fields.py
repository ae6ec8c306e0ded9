"""Every value that a rack's plan can hold, and who may change it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from enum import Enum

from fieldkit.common.errors import BadInput
from fieldkit.common.numbers import number, plain
from fieldkit.common.units import quantity
from fieldkit.common.user_input import MAX_TEXT
from fieldkit.rules.model.limits import Limits


class Guard(Enum):
    """Who may change a plan value."""

    OPEN = "anyone"
    IN_RUN = "a supervisor, once a run has begun"
    ALWAYS = "a supervisor"


@dataclass(frozen=True)
class PlanField:
    """One field of a rack's plan, with its unit and allowed values."""

    name: str
    title: str
    unit: str | None = None  # None for text, "" for a bare number
    guard: Guard = Guard.OPEN
    choices: tuple[str, ...] = ()
    whole: bool = False
    most: int = 1_000_000

    def clean(self, typed: str) -> str:
        """Validate and normalise a typed value, so that equal values compare equal on every laptop."""
        text = " ".join(typed.split())
        if self.choices:
            if text.lower() not in self.choices:
                raise BadInput(f"{self.title} is {text!r}. Use one of: {', '.join(self.choices)}.")
            return text.lower()
        if self.unit is None:
            if len(text) > MAX_TEXT:
                raise BadInput(f"{self.title} is longer than {MAX_TEXT} characters. Shorten it.")
            return text
        value = quantity(text, self.unit) if self.unit else number(text)
        if not 0 < value <= self.most or (self.whole and value % 1):
            kind = "a whole number" if self.whole else "a number"
            raise BadInput(f"{self.title} is {text}. It must be {kind} above 0, at most {self.most}.")
        return plain(value)


_RUN = Guard.IN_RUN
_LIMITS = {
    "level_mm": ("Level limit", "mm"),
    "hold_factor": ("Test pressure over operating", "×"),
    "hold_seconds": ("Hold time", "s"),
    "hold_drop_bar": ("Largest pressure drop", "bar"),
    "connector_db": ("Loss per connector pair", "dB"),
    "coolant_min_c": ("Coldest coolant", "°C"),
    "coolant_max_c": ("Warmest coolant", "°C"),
    "coolant_drift_k": ("Largest coolant drift", "K"),
    "coolant_seconds": ("Coolant watch time", "s"),
    "dew_margin_k": ("Margin above dew point", "K"),
    "headroom": ("Power and cooling headroom", "×"),
    "breaker_share": ("Sustained share of breaker", "×"),
    "stress_seconds": ("Stress time", "s"),
    "soak_seconds": ("Soak time", "s"),
    "bandwidth_loss": ("Largest share of bandwidth lost", "×"),
}

FIGURES = {
    figure.name: figure
    for figure in (
        PlanField("name", "Name"),
        PlanField("type", "Rack type", guard=_RUN),
        PlanField("procedure", "Procedure", guard=_RUN),
        PlanField("wave", "Wave"),
        PlanField("site", "Site now"),
        PlanField("position", "Position now"),
        PlanField("new_site", "New site"),
        PlanField("new_position", "New position"),
        PlanField("cdu", "CDU now"),
        PlanField("new_cdu", "New CDU"),
        PlanField("weight_kg", "Total weight", "kg"),
        PlanField("lifter_kg", "Lifter rating", "kg"),
        # What the rack needs.
        PlanField("power_kw", "Power needed", "kW"),
        PlanField("volts", "Voltage needed", "V"),
        PlanField("phases", "Phases needed", "", whole=True, most=3),
        PlanField("amps", "Plug rating", "A"),
        # What the new position offers.
        PlanField("new_volts", "Voltage offered", "V"),
        PlanField("new_phases", "Phases offered", "", whole=True, most=3),
        PlanField("new_amps", "Breaker of each circuit", "A"),
        PlanField("new_feeds", "Feeds offered", "", whole=True, most=64),
        PlanField("new_circuits", "Circuits on each feed", "", whole=True, most=64),
        PlanField("new_circuit_kw", "Power of each circuit", "kW"),
        PlanField("new_cooling_kw", "Cooling offered", "kW"),
        # From the rack maker. A rack type gives these, and the plan can override them.
        PlanField("cooling", "Cooling", guard=_RUN, choices=("liquid", "air")),
        PlanField("cords", "Power cords on each feed", "", _RUN, whole=True, most=64),
        PlanField("operating_bar", "Operating pressure", "bar", _RUN),
        PlanField("ceiling_bar", "Never-exceed pressure", "bar", _RUN),
        PlanField("flow_min_lpm", "Lowest coolant flow", "L/min", _RUN),
        PlanField("flow_max_lpm", "Highest coolant flow", "L/min", _RUN),
        PlanField("torque_nm", "Fitting torque", "N·m", _RUN),
        PlanField("width_mm", "Width", "mm", _RUN),
        PlanField("depth_mm", "Depth", "mm", _RUN),
        PlanField("spine", "Copper NVLink spine", guard=_RUN, choices=("yes", "no")),
        PlanField("cooling_last", "Stop cooling last", guard=_RUN, choices=("yes", "no")),
        PlanField("nodes", "Nodes", "", _RUN, whole=True, most=256),
        PlanField("gpus", "GPUs per node", "", _RUN, whole=True, most=256),
        PlanField("nvlinks", "NVLinks per GPU", "", _RUN, whole=True),
        PlanField("nvlink_gbs", "Lowest NVLink rate", "GB/s", _RUN),
        PlanField("pcie_gen", "PCIe generation", "", _RUN, whole=True),
        PlanField("pcie_width", "PCIe width", "lanes", _RUN, whole=True),
        PlanField("ports", "Fabric ports per node", "", _RUN, whole=True),
        PlanField("port_gbps", "Fabric port rate", "Gb/s", _RUN),
        PlanField("fabric", "Fabric", guard=_RUN, choices=("infiniband", "roce")),
        PlanField("prove_cabling", "Cabling must be proved", guard=_RUN, choices=("yes", "no")),
        PlanField("bios", "The cluster's BIOS version", guard=_RUN),
        PlanField("bmc", "The cluster's BMC version", guard=_RUN),
        PlanField("vbios", "The cluster's VBIOS version", guard=_RUN),
        PlanField("driver", "The cluster's driver version", guard=_RUN),
        PlanField("min_busbw", "All-reduce floor", "GB/s", _RUN),
        *(PlanField(limit.name, *_LIMITS[limit.name], Guard.ALWAYS) for limit in fields(Limits)),
        PlanField("fibre_method", "Fibre judged by", guard=Guard.ALWAYS, choices=("pairs", "budget")),
    )
}


def figure(name: str) -> PlanField:
    if name not in FIGURES:
        raise BadInput(f"A rack has no value called {name!r}. Known: {', '.join(FIGURES)}.")
    return FIGURES[name]


def type_figures(typed: Mapping[str, str]) -> dict[str, str]:
    """Validate a rack type's values. Every limit is stored, so that later defaults change nothing."""
    figures = {name: plain(value) for name, value in asdict(Limits()).items()}
    figures |= {name: figure(name).clean(value) for name, value in typed.items()}
    if own := [name for name in ("name", "type", "procedure") if name in figures]:
        raise BadInput(f"{own[0]} belongs to one rack, not to a type. Set it in the rack's plan.")
    if "cooling" not in figures:
        raise BadInput("A rack type needs its cooling. Give cooling as liquid or air.")
    return figures
