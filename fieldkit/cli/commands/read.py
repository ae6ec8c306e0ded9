from pathlib import Path

from fieldkit.actions.instruments import setup
from fieldkit.cli import console


def command(driver: str, port: str, /, *options: str, settings: Path | None = None) -> None:
    """Take one reading from a gauge, a level or a thermometer. It needs no project.

    Parameters
    ----------
    driver
        `fieldkit instrument drivers` lists them.
    port
        Such as /dev/ttyUSB0, COM12 or socket://HOST:PORT.
    options
        NAME=VALUE: reference, atmosphere_bar, axes, address or baud.
    settings
        A TOML file of such settings. The text driver needs one.
    """
    reading, probe = setup.read_once(driver, port, setup.gathered(settings, console.pairs(options)))
    tried = probe.driver.tried_on_hardware
    about = {"driver": probe.driver.name, "serial": probe.serial, "verified_on_hardware": tried}
    console.emit(
        setup.as_data(reading) | about,
        setup.in_words(reading),
        " ".join(
            filter(None, (probe.driver.model, probe.serial, "" if tried else "(not verified on hardware)"))
        ),
    )
