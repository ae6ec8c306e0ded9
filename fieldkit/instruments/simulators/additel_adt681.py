"""An Additel ADT681 that reads in kPa."""

from fieldkit.instruments.simulators.physics import GaugeSimulator


class AdditelSimulator(GaugeSimulator):
    request = rb"\d{1,3}:[RW]:[^\0\r\n]+[\0\r\n]"

    def answer(self, request: bytes) -> bytes:
        command = request.split(b":")[2].decode("latin-1")
        if command == "MRMD":
            reply = "E:MRMD:1000" if self.failing else f"F:MRMD:{self.bar * 100:.2f}:KPA"
        else:
            reply = f"F:OCODE:{self.serial}" if command == "OCODE" else f"E:{command}:1018"
        return f"001:{reply}\0".encode("latin-1")


SIMULATOR = AdditelSimulator
