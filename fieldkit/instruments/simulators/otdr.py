"""The fibres behind a simulated OTDR."""

import random
from typing import Any

from fieldkit.common.clock import Clock
from fieldkit.instruments.simulators.base import Number, Simulator
from fieldkit.instruments.simulators.sor_writer import write_sor
from fieldkit.rules.model.readings import InstrumentType


class OtdrSimulator(Simulator):
    """Base class of simulated OTDRs."""

    sort = InstrumentType.OTDR

    def __init__(self, clock: Clock, serial: str, *, tcp: bool = False) -> None:
        super().__init__(clock, serial, tcp=tcp)
        self._link: dict[str, Any] = {"cable_id": "", "fibre_id": ""}
        self._dirt: dict[tuple[str | None, str | None], Number] = {}

    def connect(self, cable_id: str, fibre_id: str | int, **link: Any) -> None:
        """Plug in the fibre that the next capture measures. `link` is as for `write_sor`."""
        self._link = {"cable_id": cable_id, "fibre_id": str(fibre_id), **link}

    def dirty(
        self, cable_id: str | None = None, fibre_id: str | int | None = None, loss_db: Number = "0.82"
    ) -> None:
        """Soil the first connector pair of one fibre, one cable, or all of them."""
        with self.lock:
            self._dirt[cable_id, None if fibre_id is None else str(fibre_id)] = loss_db

    def clean(self, cable_id: str | None = None) -> None:
        with self.lock:
            self._dirt = {
                (cable, fibre): loss
                for (cable, fibre), loss in self._dirt.items()
                if cable_id is not None and cable not in (cable_id, None)
            }

    def trace(self) -> bytes:
        link = {"serial": self.serial, **self._link}
        for (cable, fibre), loss in self._dirt.items():
            if cable in (link["cable_id"], None) and fibre in (link["fibre_id"], None):
                clean = [random.randint(120, 420) / 1000 for _ in range(link.get("pairs", 2))]
                link["losses_db"] = [loss, *(link.get("losses_db") or clean)[1:]]
        return write_sor(**link)
