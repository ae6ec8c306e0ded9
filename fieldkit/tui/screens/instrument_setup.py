"""Setting up an instrument: which it is, where it is, a trial reading, and its serial number."""

from fieldkit.actions.instruments import setup
from fieldkit.actions.instruments.manager import Setup
from fieldkit.actions.instruments.setup import DriverInfo, Probe
from fieldkit.common.errors import InstrumentFault
from fieldkit.rules.model.readings import InstrumentType
from fieldkit.tui.kit import Ask, Shell, toned
from fieldkit.tui.text import joined

_ASKS = (
    Ask("reference", "It reads", choices=("gauge", "absolute"), hint="Its plate says which"),
    Ask("atmosphere_bar", "Air pressure", unit="bar", optional=True, hint="If absolute: 1.013 at sea level"),
    Ask("axes", "Axes", "x,y", hint="Its axis across the width, then along the depth, such as -y,x"),
    Ask("address", "Bus address", optional=True, hint="Only if it is not alone on its cable"),
    Ask("baud", "Baud rate", optional=True, hint="Only if it was changed from the factory's"),
)
_CHECKS = {
    InstrumentType.GAUGE: "Open to the air, it must read 0.",
    InstrumentType.LEVEL: "Lifting its right edge must raise the first angle, and its rear any second one.",
}
_ROWS_OF_BYTES = 6


async def pick_driver(app: Shell) -> tuple[str, dict[str, str]]:
    """Ask for a driver and its settings."""
    choices = [
        (info, info.model, f"{info.sort.noun}, {info.framing}" if info.sort else "from a settings file")
        for info in setup.known_drivers()
    ]
    info: DriverInfo = await app.pick("Which instrument?", choices)
    return info.name, await _options(app, info)


async def set_up_instrument(app: Shell) -> Setup:
    """Ask for a driver and a port, take a trial reading, and save the set-up."""
    name, options = await pick_driver(app)
    while True:
        probe = Probe(name, await pick_port(app), options)
        try:
            await _try(app, probe)
            break
        except InstrumentFault as fault:
            heard = list(setup.dump(probe.traffic))[-_ROWS_OF_BYTES:]
            await app.tell("No reading", joined(str(fault), *(toned(row, "muted") for row in heard), by="\n"))

    driver, made = probe.driver, []
    said = f"It reads {setup.in_words(probe.reading)}." if probe.reading else "It answers."
    await app.form(
        f"Set up this {driver.sort.noun}",
        [
            Ask("serial", "Serial number", probe.serial or "", hint="As on its plate"),
            Ask("model", "Model", driver.model),
        ],
        text=f"{said} {_CHECKS.get(driver.sort, '')}",
        submit=lambda answers: made.append(setup.set_up(app.project.instruments, probe, **answers)),
    )
    return made[0]


async def _options(app: Shell, info: DriverInfo) -> dict[str, str]:
    if info.sort is None:
        options = setup.read_settings(await app.pick_path("Its settings file", suffixes=(".toml",)))
        Probe(info.name, "", options)
        return options
    answers = await app.form(
        info.model,
        [ask for ask in _ASKS if ask.name in info.options],
        verb="Next",
        confirms=False,
        submit=lambda answers: Probe(info.name, "", _given(answers)),
    )
    return _given(answers)


def _given(answers: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in answers.items() if value}


async def pick_port(app: Shell) -> str:
    while True:
        choices = [(port.device, port.device, port.description) for port in setup.ports()]
        text = "" if choices else "This laptop has no serial port. Plug the instrument in."
        choices += [("", "Look again", ""), ("?", "Type a port", "such as socket://HOST:PORT")]
        port: str = await app.pick("Which port?", choices, text)
        if port == "?":
            return (await app.form("Which port?", [Ask("port", "Port")], verb="Try", confirms=False))["port"]
        if port:
            return port


async def _try(app: Shell, probe: Probe) -> None:
    def work(_report: object) -> None:
        app.project.instruments.wait_for_ports()
        probe.run()

    await app.work(f"Asking {probe.port}", work)
