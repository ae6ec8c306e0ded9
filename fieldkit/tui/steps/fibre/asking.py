"""The fibre panel's questions."""

from functools import partial

from fieldkit.actions.steps.fibre.manual import losses_in, record_losses
from fieldkit.actions.steps.fibre.trunks import fibres_due
from fieldkit.common.errors import Refused
from fieldkit.common.numbers import plain
from fieldkit.rules.engine.calibration import called
from fieldkit.rules.model.step import Step
from fieldkit.rules.steps.fibre.shots import Cords, length_in
from fieldkit.rules.steps.fibre.trace import thousandths
from fieldkit.tui.kit import Ask, Shell


def registered(app: Shell, sort: str) -> dict[str, str]:
    """The models of the registered instruments of one type, by serial number."""
    return {one.serial: one.model for one in app.project.state.register.of_sort(sort)}


async def pick_instrument(app: Shell, *sorts: str) -> str:
    """Ask which registered instrument of these types was used, and return its serial number."""
    known, noun = {k: v for sort in sorts for k, v in registered(app, sort).items()}, called(sorts[0])
    if not known:
        raise Refused(f"The register has no {noun}. Add it under Instruments, with its calibration dates.")
    choices = [(serial, serial, model) for serial, model in known.items()]
    return str(await app.pick(f"Which {noun} measured this?", choices))


async def ask_cords(app: Shell, cords: Cords) -> Cords:
    """Ask for the lengths of the launch and receive cords."""

    def ask(name: str, title: str, length: int | None) -> Ask:
        value = "" if length is None else plain(thousandths(length))
        return Ask(name, title, value, "m", optional=True, check=lambda text: length_in({name: text}, name))

    asks = [ask("launch_m", "Launch cord", cords.launch), ask("receive_m", "Receive cord", cords.receive)]
    text = "Type 0 for no cord. Left empty, a cord is found from the trace and the trunk's planned length."
    return Cords.typed(await app.form("Test cords", asks, text, confirms=False))


async def type_losses(app: Shell, rack: str, step: Step, item: str) -> None:
    """Ask for a trunk's losses, and record them as typed."""
    progress = app.project.progress(rack)
    trunk, wanted = progress.plan.trunks[item], fibres_due(progress, step, item)
    serials, wavelengths = tuple(registered(app, "otdr")), tuple(map(str, trunk.wavelengths_nm))
    check = partial(losses_in, pairs=trunk.pairs)
    asks = [
        Ask("reason", "Why it is typed"),
        Ask("serial", "OTDR's serial", serials[0] if len(serials) == 1 else "", suggestions=serials),
        *([Ask("nm", "Wavelength", unit="nm", choices=wavelengths)] if len(wavelengths) > 1 else []),
        *(Ask(str(number), f"Fibre {number}", unit="dB", check=check) for number in wanted),
    ]

    def submit(answers: dict[str, str]) -> None:
        typed = {number: answers[str(number)] for number in wanted}
        nm = int(answers["nm"]) if "nm" in answers else None
        record_losses(
            app.project, rack, step.id, item, typed, serial=answers["serial"], reason=answers["reason"], nm=nm
        )

    example = " ".join(["0.35"] * trunk.pairs)
    text = f"One loss for each pair, from end A, like {example}. It will be marked TYPED."
    await app.form(f"Type the losses of {trunk.name}", asks, text, "Record", submit=submit)
