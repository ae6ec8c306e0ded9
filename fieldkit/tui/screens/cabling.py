"""A rack's cabling against its plan: what to do, shown on the face of the switch."""

from collections.abc import Iterator
from contextlib import suppress

from textual.app import ComposeResult
from textual.content import Content

from fieldkit.common.errors import BadInput
from fieldkit.rules.cabling.comparing import CableVerdict
from fieldkit.rules.cabling.faces import SwitchFace, faces, number_of
from fieldkit.rules.cabling.instructions import Instruction
from fieldkit.rules.cabling.links import port_words
from fieldkit.rules.engine.states import State
from fieldkit.rules.extras.cabling import attempts_in, comparison, standing, step_in
from fieldkit.rules.model.plan import End
from fieldkit.rules.model.verdict import Verdict
from fieldkit.tui.kit import (
    Column,
    KeyBinding,
    Label,
    MenuItem,
    Page,
    Rows,
    Shell,
    Text,
    badge,
    counted,
    joined,
    tone_of,
    toned,
)  # fmt: skip
from fieldkit.tui.widgets.switch_face import LEGEND, drawn, look_of

_HOW = (
    "Run ibnetdiscover on any host of the fabric, or `sudo sh fieldkit-collect.sh cabling`, and press i to "
    "give its output. For Ethernet, give each switch's LLDP table, or lldpcli from each host."
)


class CablingPage(Page):
    """Lists a dump's faults, or else its switches, above a picture of the one under the cursor."""

    help = f"{_HOW} The picture is by port number, and the switch's own layout may differ."
    DEFAULT_CSS = """
    CablingPage Rows { height: 1fr; min-height: 3; }
    CablingPage #todo { height: auto; max-height: 4; border-top: solid $line; }
    CablingPage #face { height: auto; text-wrap: nowrap; }
    """

    def __init__(self, rack: str) -> None:
        super().__init__()
        self.rack = rack
        columns = [Column("", 1), Column("Cables"), Column("Found", 15), Column("At", 26)]
        self._rows = Rows(columns, on_move=self._show_one)
        self._verdict, self._todo, self._face = Label(), Label(id="todo"), Label(id="face")
        self._todos: list[Instruction] = []
        self._faces: dict[str, SwitchFace] = {}
        self._shown: object = None

    def body(self) -> ComposeResult:
        yield from (self._verdict, self._rows, self._todo, self._face)

    def keys(self) -> Iterator[KeyBinding]:
        if step := self._reopened():
            yield KeyBinding("w", "Rework", lambda: self.app.open_rack(self.rack, step))
        if self.project.practice:
            yield KeyBinding("y", "Practice dump", self._practice, confirms=True)
        yield KeyBinding("i", "Dump", self._from_file)
        yield KeyBinding("a", "All racks", lambda: give_to_every_rack(self.app))
        yield from self._rows.keys()

    def _reopened(self) -> str | None:
        progress = self.project.progress(self.rack)
        step = step_in(progress)
        failed = (one for one in (step.rests_on if step else ()) if progress[one].state is State.FAILED)
        return next(failed, None)

    def update(self) -> None:
        progress = self.project.progress(self.rack)
        if self._shown is progress:
            return
        self._shown, self.heading = progress, f"Cabling of {progress.name}"
        verdict, words = standing(progress)
        word = "PROVED" if verdict is Verdict.PASS else verdict.upper() if verdict else "NOT PROVED"
        said: list[Text] = [joined(badge(word, tone_of(verdict or "")), words.partition(": ")[2], by=" ")]
        self._todos, self._faces = [], {}
        for latest in [one for one in attempts_in(progress) if one.readings and not one.void][-1:]:
            with suppress(BadInput):
                found = comparison(progress.plan, latest.readings)
                self._todos, self._faces = found.instructions, faces(found)
                said += (toned(doubt, "warn") for doubt in found.doubts[:1])
            if latest.facts.get("synthetic"):
                said[0] = joined(said[0], badge("SYNTHETIC", "warn"), by=" ")
        self._verdict.show(joined(*said, by="\n"))
        self._rows.display = bool(self._todos or self._faces)
        self._rows.show_lazily(range(len(self._todos)) if self._todos else self._faces, self._cells)
        self._show_one()

    def _cells(self, value: int | str) -> list[Text]:
        if isinstance(value, str):
            face = self._faces[value]
            return [toned("✓", "pass"), counted(len(face.ports), "cable"), "as planned", face.end.device]
        todo = self._todos[value]
        mark, tone = look_of(kind := todo.outcomes[0].kind)
        names = ", ".join(one.cable.name for one in todo.outcomes)
        found = "swapped" if len(todo.outcomes) > 1 else kind.words
        at = ", ".join(dict.fromkeys(one.end.device for one in todo.at))
        return [toned(mark, tone), names, toned(found, tone), at]

    def _show_one(self) -> None:
        value, lines = self._rows.current, list[Content]()
        if isinstance(value, int):
            todo = self._todos[value]
            self._todo.show(toned(todo.text, "strong"))
            lines = list(self._picture(todo))
        else:
            self._todo.show("" if value else _HOW)
            lines = drawn(self._faces[value], ()) if value else []
        self._face.show(Content("\n").join([*lines, LEGEND] if lines else []))

    def _picture(self, todo: Instruction) -> Iterator[Content]:
        chosen: dict[str, set[int]] = {}
        on_switch = any(planned.on_switch for planned in todo.at)
        for planned in todo.at if on_switch else (end for one in todo.outcomes for end in one.ends):
            if planned.device in self._faces and (number := number_of(planned)) is not None:
                chosen.setdefault(planned.device, set()).add(number)
        first = todo.outcomes[0]
        if (
            len(todo.outcomes) == 1
            and first.kind is CableVerdict.WRONG_PORT
            and first.found
            and on_switch
            and chosen
        ):
            # It is in another port of this switch, which is picked out too.
            now = todo.at[0]._replace(end=End(port=first.found.far.name), keys=())
            chosen.get(now.device, set()).update(number for number in [number_of(now)] if number is not None)
        for device, numbers in chosen.items():
            yield from drawn(self._faces[device], numbers, 2 // len(chosen))
        if len(todo.outcomes) > 1 and len(chosen) < 2:
            for planned, own, other in zip(todo.at, todo.outcomes, todo.outcomes[::-1], strict=True):
                port = toned(f"  {port_words(planned.end.port):9}", "strong")
                now_has, needs = toned(other.cable.name, "fail"), toned(own.cable.name, "pass")
                yield joined(port, "take out", now_has, "→ plug in", needs, by=" ")

    async def _from_file(self) -> None:
        from fieldkit.actions.extras.cabling.check import dumps_in
        from fieldkit.actions.extras.cabling.record import Evidence, give_with_logs

        path = await self.app.pick_path("A dump of the fabric: a file, folder or archive", either=True)
        await self.app.work(
            "Comparing with the plan",
            lambda _: give_with_logs(self.project, self.rack, Evidence(dumps_in([path])), None),
        )

    async def _practice(self) -> None:
        from fieldkit.actions.extras.cabling.practice import give_practice_dump

        await self.app.work("Making a synthetic dump", lambda _: give_practice_dump(self.project, self.rack))


async def give_to_every_rack(app: Shell) -> None:
    """Give one dump to every rack that is in it, after showing what it would record."""
    from fieldkit.actions.extras.cabling.check import dumps_in
    from fieldkit.actions.extras.cabling.every_rack import RackResult, give_to_racks
    from fieldkit.actions.extras.cabling.record import Evidence
    from fieldkit.actions.work.dry_run import dry_run
    from fieldkit.common.reporter import Reporter

    def preview(report: Reporter) -> list[RackResult]:
        with dry_run(app.project):
            results = give_to_racks(app.project, evidence, report=report)
        return results  # noqa: RET504 - the dry run ends by raising, which would undo a return

    path = await app.pick_path("A dump of the whole fabric: a file, folder or archive", either=True)
    evidence = await app.work("Reading the dump", lambda _: Evidence(dumps_in([path])))
    results = await app.work("Comparing with the plans", preview)
    lines = (
        joined(
            one.name, badge(one.attempt.verdict.upper()), str(one.attempt.facts.get("summary", "")), by=" "
        )
        if one.attempt
        else toned(f"{one.name} is left out. {one.why}", "muted")
        for one in sorted(
            results, key=lambda one: (not one.attempt, bool(one.attempt and one.attempt.passed))
        )
    )
    if not (count := sum(bool(one.attempt) for one in results)):
        return await app.tell("Nothing to record", joined(*lines, by="\n"))
    await app.confirm("One dump for every rack", joined(*lines, by="\n"), f"Record {counted(count, 'rack')}")
    await app.work("Recording", lambda report: give_to_racks(app.project, evidence, report=report))
    return app.say(f"Recorded for {counted(count, 'rack')}.", "pass")


def _open(app: Shell) -> None:
    assert app.rack
    app.show(CablingPage(app.rack))


MENU = [
    MenuItem("Cabling", _open, "Rack", "As cabled against the plan, on the switch's face", rack=True),
    MenuItem(
        "Cabling of all racks", give_to_every_rack, "Plan", "One dump of the fabric for every rack in it"
    ),
]
