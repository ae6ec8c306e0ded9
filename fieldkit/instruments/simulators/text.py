"""A Mitutoyo Pro 3600 with its request pin held high: one axis, streamed."""

from fieldkit.instruments.simulators.physics import StreamingLevel


class Pro3600Simulator(StreamingLevel):
    request = rb"."

    def frame(self, x_deg: float, y_deg: float) -> bytes:
        return f"{'-' if x_deg < 0 else '+'}{abs(x_deg):6.2f}\r\n".encode()


SIMULATOR = Pro3600Simulator
