"""A crew at the command line, and the files that its instruments write."""

import random
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import count

from fieldkit.actions.plans import edits
from fieldkit.rules.model.plan import Cable, CableKind, End
from fieldkit.rules.records.ids import cable_id
from fieldkit.rules.signoff.exceptions import exceptions
from tests.support import SERIAL, add_rack, advance, state

HOLD = "pressure-hold"
_NAMES = count()


class Crew:
    def __init__(self, cli, project, folder):
        self.cli, self.project, self.folder = cli, project, folder

    def __call__(self, *words):
        return self.cli("--data", self.project.folder, *words)

    def rack(self, name="A01", until=None, **figures):
        rack = add_rack(self.project, name, **{"trunks": 1, "nodes": "1"} | figures)
        if until:
            self.advance(name, until)
        return rack

    def advance(self, name, until=None):
        advance(self.project, self.project.rack(name), until)

    def link(self, first, second):
        """A trunk of four fibres between two racks."""
        a, b = End(first, port="X1"), End(second, port="X1")
        key = cable_id(self.project.id, (str(a), str(b)))
        cable = Cable(
            key, CableKind.FIBRE, a, b, "LINK", length_m=Decimal(30), new_length_m=Decimal(30), fibres=4
        )
        edits.edit(
            self.project, [edits.Edit(self.project.rack(n), cables={key: cable}) for n in (first, second)]
        )

    def step(self, rack, step, *answers):
        return self("step", rack, step, *answers, "--by", "Technician")

    def give(self, rack, step, rows, *answers, serial=SERIAL):
        path = self.folder / f"file-{next(_NAMES)}.csv"
        path.write_text("\n".join(rows), encoding="utf-8")
        return self.step(rack, step, f"file={path}", f"serial={serial}", *answers)

    def state(self, rack, step):
        return state(self.project, self.project.rack(rack), step)

    def progress(self, rack):
        return self.project.progress(self.project.rack(rack))

    def exceptions(self, rack, sort):
        return [one.text for one in exceptions(self.progress(rack)) if one.sort == sort]

    def sign(self, rack):
        assert self("sign", rack).status == 0
        assert self("report", rack, "--out", self.folder / "signed.pdf").status == 0
        return self.folder / "signed.pdf"

    def sync(self):
        return self("sync", self.folder / "stick")


def hold_log(seed, drop=0.01, *, start=4.62, seconds=900, begins=0, noise=0.002, celsius=False, dated=None):
    chance, rows = random.Random(seed), []
    for at in range(0, seconds + 1, 5):
        time = f"{datetime.fromisoformat(dated) + timedelta(seconds=at)}" if dated else begins + at
        beside = f",{22 + chance.gauss(0, 0.03):.2f}" * celsius
        rows.append(f"{time},{start - drop * at / seconds + chance.gauss(0, noise):.3f}{beside}")
    return [f"{'time' if dated else 'seconds'},bar{',degC' * celsius}", *rows]


def loss_table(seed, trunk="A01-T01", fibres=range(1, 13), dirty=None):
    chance = random.Random(seed)
    rows = (
        f"{trunk},{n},{0.9 if n == dirty else chance.uniform(0.1, 0.4):.3f},{chance.uniform(0.1, 0.4):.3f}"
        for n in fibres
    )
    return ["trunk,fibre,pair 1,pair 2", *rows]


def said(result):
    return " ".join((result.out + result.err).split())
