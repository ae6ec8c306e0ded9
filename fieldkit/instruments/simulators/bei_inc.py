"""A BEI INC 15."""

from fieldkit.instruments.simulators.physics import StreamingLevel


class BeiSimulator(StreamingLevel):
    request = rb"."

    def frame(self, x_deg: float, y_deg: float) -> bytes:
        return f"X={x_deg:+07.3f}\r\nY={y_deg:+07.3f}\r\n".encode()


SIMULATOR = BeiSimulator
