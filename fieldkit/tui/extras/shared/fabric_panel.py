"""The `fabric` step's panel, which also takes a dump of the fabric."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from textual.content import Content

from fieldkit.actions.steps.log.load import Logs, read_paste, read_paths
from fieldkit.common.errors import BadInput
from fieldkit.rules.engine.states import ItemState, State
from fieldkit.rules.extras.cabling import CABLING, attempts_in, standing
from fieldkit.tui.kit import KeyBinding, tone_of, toned
from fieldkit.tui.screens.cabling import CablingPage
from fieldkit.tui.steps.log import LogPanel

if TYPE_CHECKING:
    from fieldkit.readers.dump_files import DumpFiles


class FabricPanel(LogPanel):
    """The nodes' logs as at any step, with a line on the cabling."""

    def _findings(self, cell: ItemState, *, reasons: bool = True) -> Iterator[Content]:
        yield from super()._findings(cell, reasons=reasons)
        verdict, words = standing(self.progress)
        own = self.progress[self.step.id].cells.get(CABLING)
        if own and own.state is not State.PASSED and not attempts_in(self.progress):
            yield toned("This rack also needs a dump of the fabric. Press b.", "warn")
        elif attempts_in(self.progress):
            yield toned(words, tone_of(verdict or "stale"))

    def keys(self) -> Iterable[KeyBinding]:
        for key in super().keys():
            yield key
            if key.key == "i":
                yield KeyBinding("b", "Cabling", lambda: self.app.show(CablingPage(self.rack)))

    async def _from_file(self) -> None:
        from fieldkit.readers.dump_files import DumpFiles, find_dumps

        def read(_: object) -> tuple[DumpFiles, Logs | None]:
            dumps, logs = DumpFiles(), None
            with suppress(BadInput):  # the reader of logs says what is wrong
                dumps = find_dumps([path])
            with suppress(*([BadInput] if dumps.dumps else [])):
                logs = read_paths([path])
            return dumps, logs

        path = await self.app.pick_path("Logs or a dump: a file, folder or archive", either=True)
        dumps, logs = await self.app.work("Reading the logs", read)
        await (self._give(logs) if logs and not dumps.dumps else self._give_dumps(dumps, logs))

    async def _pasted(self, text: str) -> None:
        from fieldkit.readers.dump_files import in_bytes

        dumps = await self.app.work(
            "Reading the paste", lambda _: in_bytes("pasted.log", text.encode(errors="replace"))
        )
        if not dumps.dumps:
            return await super()._pasted(text)
        logs = None
        with suppress(BadInput):
            logs = read_paste(text)
        await self.app.confirm(
            "Judge the paste?", f"It holds the output of {dumps.dumps[0].tool}.", verb="Judge"
        )
        return await self._give_dumps(dumps, logs)

    async def _give_dumps(self, dumps: "DumpFiles", logs: Logs | None) -> None:
        from fieldkit.actions.extras.cabling.record import Evidence, give_with_logs

        app, project, rack = self.app, self.project, self.rack
        done = await app.work(
            "Comparing with the plan", lambda _: give_with_logs(project, rack, Evidence(dumps), logs)
        )
        if any(one.item == CABLING and not one.passed for one in done.attempts):
            app.show(CablingPage(rack))
        elif done.skipped:
            app.say(f"Left out: {done.skipped[-1]}", "warn")
