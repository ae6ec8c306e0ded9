"""The preview of a microscope's files: what each trunk would get, and what is left out."""

from collections import Counter
from collections.abc import Collection, Iterable
from functools import partial

from textual.app import ComposeResult

from fieldkit.actions.steps.shared import microscope
from fieldkit.actions.steps.shared.microscope import Inspection, ScopePreview
from fieldkit.actions.steps.shared.scope_files import ScopeFiles, ScopeResult, read_scope_files
from fieldkit.common.errors import BadInput
from fieldkit.rules.engine.end_faces import BOTH, ENDS, FAIL, PASS, deciding
from fieldkit.rules.model.step import Step
from fieldkit.tui.kit import Column, KeyBinding, Label, Page, Rows, Shell, Text, Tone, counted, joined, toned
from fieldkit.tui.steps.shared.form import asks_for, readings_of

_TONES: dict[str, Tone] = {PASS: "pass", FAIL: "fail"}
_MIXED = "One end has a fail and a pass. If the pass came after cleaning, press c."

_Line = Inspection | tuple[ScopeResult | None, str]


class ScopePreviewPage(Page):
    """Shows the verdicts that a microscope's files give, and records them on `y`."""

    DEFAULT_CSS = """ScopePreviewPage {
        Rows { margin-top: 1; }
        #detail { height: 5; border-top: solid $line; }
    }"""
    help = (
        "Nothing is recorded until you press y. Name each file like TRUNK_A_PASS.jpg, or add a table of "
        "trunk, end and verdict. For a file that does not say, press e and give the microscope's own "
        "verdict. A trunk passes when both its ends do. fieldkit never grades a picture."
    )

    def __init__(self, rack: str, step: Step, files: ScopeFiles, redone: Collection[str]) -> None:
        super().__init__()
        self.rack, self._step, self._files, self._redone = rack, step, files, redone
        self._cleaned: set[str] = set()
        self._found, self._lines = ScopePreview(), list[_Line]()
        self._version: int | None = None
        self._detail = Label(id="detail")
        self._rows = Rows([Column("", 12), Column("Trunk or file"), Column("End A", 9), Column("End B", 9)])

    def rack_in_view(self) -> str:
        return self.rack

    def body(self) -> ComposeResult:
        yield from (self._rows, self._detail)

    def _preview(self) -> ScopePreview:
        results, cleaned = self._files.results, self._cleaned
        return microscope.preview(
            self.project, self.rack, self._step, results, cleaned=cleaned, redone=self._redone
        )

    def update(self) -> None:
        if self._version != self.project.version:
            self._version, self._found = self.project.version, self._preview()
            trunks = sorted(self._found.inspections, key=lambda one: (one.judgement.passed, not one.mixed))
            troubled = sum(not one.judgement.passed for one in trunks)
            unread = ((None, why) for why in self._files.left_out)
            self._lines = [*trunks[:troubled], *self._found.left_out, *unread, *trunks[troubled:]]
            self._rows.show((at, self._cells(line)) for at, line in enumerate(self._lines))
        counts = Counter(str(one.judgement.verdict) for one in self._found.inspections)
        counts["left out"] = len(self._lines) - len(self._found.inspections)
        tally = (
            toned(f"{count:,} {word}", _TONES.get(word, "warn")) for word, count in counts.items() if count
        )
        self.heading = joined("Microscope", self.project.plan(self.rack).name, *tally)
        self._detail.show(self._about(self._lines[self._rows.current]))

    def _cells(self, line: _Line) -> list[Text]:
        if not isinstance(line, Inspection):
            return [toned("LEFT OUT", "warn", bold=True), line[0].where if line[0] else line[1], "", ""]
        faces = (deciding(line.faces, end) for end in ENDS)
        words = (line.judgement.verdict, *(face.verdict if face else "" for face in faces))
        verdict, *ends = (toned(word.upper() or "–", _TONES.get(word, "warn")) for word in words)
        return [verdict.stylize("bold"), self.project.plan(self.rack).item_name(line.trunk), *ends]

    def _about(self, line: _Line) -> Text:
        if not isinstance(line, Inspection):
            return joined(toned(line[0].where, "strong") if line[0] else "", line[1], by="\n")
        hint = toned(_MIXED, "accent") if line.mixed and line.trunk not in self._cleaned else ""
        files = toned(", ".join(dict.fromkeys(face.file for face in line.faces)), "muted")
        said = " ".join(line.judgement.reasons) or line.judgement.facts["summary"]
        return joined(said, hint, files, by="\n")

    def keys(self) -> Iterable[KeyBinding]:
        if count := len(self._found.inspections):
            yield KeyBinding("y", f"Record {counted(count, 'trunk')}", self._record, confirms=True)
        line = self._lines[self._rows.current] if self._lines else (None, "")
        one = None if isinstance(line, Inspection) else line[0]
        if isinstance(line, Inspection) and line.mixed:
            label = "Undo" if line.trunk in self._cleaned else "Passed after cleaning"
            yield KeyBinding("c", label, partial(self._toggle_cleaned, line.trunk), confirms=True)
        elif one and not (one.trunk and one.face.end and one.face.verdict in (PASS, FAIL)):
            yield KeyBinding("e", "Say what it shows", partial(self._describe, one))
        elif one and not isinstance(line, Inspection) and line[1] == microscope.WITH_A_FAIL:
            yield KeyBinding(
                "c", "Passed after cleaning", partial(self._toggle_cleaned, one.trunk), confirms=True
            )
        yield from self._rows.keys()

    def _toggle_cleaned(self, trunk: str) -> None:
        self._cleaned ^= {trunk}
        self._version = None

    async def _describe(self, one: ScopeResult) -> None:
        app, name = self.app, one.file.name
        trunks = [(key, trunk.name) for key, trunk in self.project.plan(self.rack).trunks.items()]
        trunk = one.trunk or await app.pick(f"Which trunk is in {name}?", trunks)
        cable = self.project.plan(self.rack).trunks[trunk]
        ends = [(end, f"End {end}", str(place)) for end, place in zip(ENDS, cable.new_ends, strict=True)]
        end = one.face.end or await app.pick(f"Which end is in {name}?", [*ends, (BOTH, "Both", "")])
        verdict = one.face.verdict
        if verdict not in (PASS, FAIL):
            verdict = await app.pick("What did the microscope say?", [(PASS, "PASS"), (FAIL, "FAIL")])
        results = self._files.results
        results[results.index(one)] = one.stated(trunk, end, verdict)
        self._version = None

    async def _record(self) -> None:
        project, plan, answers = self.project, self.project.plan(self.rack), {}
        if asks := asks_for(self._step, plan):
            answers = await self.app.form(self._step.title, asks, verb="Done")
        readings = readings_of(self._step, plan, answers)

        def record(_: object) -> list[bool]:
            with project.writing():  # judged again, in case a sync came in between
                made = microscope.record(project, self.rack, self._step, self._preview(), readings)
            return [attempt.passed for attempt in made]

        passed = await self.app.work("Recording", record)
        self.close()
        text = f"Recorded {counted(len(passed), 'trunk')}: {sum(passed):,} passed."
        self.app.say(text, "pass" if all(passed) else "fail")


async def import_microscope(app: Shell, rack: str, step: Step, redone: Collection[str] = ()) -> None:
    """Ask for a microscope's file, folder or zip, and preview it."""
    path = await app.pick_path("Microscope pictures and reports: a file, folder or zip", either=True)
    names = microscope.trunk_names(app.project, rack)
    files = await app.work("Reading the files", partial(read_scope_files, [path], names))
    if not (files.results or files.left_out):
        raise BadInput(f"{path} holds no files. Check that it is the right one.")
    app.show(ScopePreviewPage(rack, step, files, redone))
