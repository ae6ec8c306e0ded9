"""An Omega PX409-USBH that reads in psi."""

from fieldkit.common.units import BAR_PER_UNIT
from fieldkit.instruments.simulators.physics import GaugeSimulator

_PSI = float(BAR_PER_UNIT["psi"])


class OmegaSimulator(GaugeSimulator):
    def answer(self, request: bytes) -> bytes:
        command = request.strip().decode("latin-1")
        if command == "PS":
            return b""
        bar = self.range_bar if self.failing else min(self.bar, self.range_bar)
        reply = {
            "P": f"{bar / _PSI:.3f} PSI G",
            "SNR": f"SERIAL NUMBER = {self.serial}",
            "ENQ": f"USBPX2\r\n1.02.03.0004\r\n0.000 to {self.range_bar / _PSI:.3f} PSI G",
        }.get(command, f"\r\n@{command} unsupported")
        return f"{reply}\r\n>".encode("latin-1")


SIMULATOR = OmegaSimulator
