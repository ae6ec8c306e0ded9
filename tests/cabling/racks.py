"""A project of two racks that have reached `fabric`."""

import tempfile
from functools import cache
from pathlib import Path

from fieldkit.actions.plans import importing
from tests.cabling.fabrics import LEAF, PLANNED, plan
from tests.support import add_rack, advance, new_project

OTHER = {f"A02-T{n + 1}": ((f"m1 mlx5_{n}", 1), (LEAF, 17 + n)) for n in (0, 1)}
WHOLE = PLANNED | OTHER


@cache
def cabled_project():
    """The folder, made once. Copy it."""
    home, files = tempfile.TemporaryDirectory(), tempfile.TemporaryDirectory()
    cables, devices = Path(files.name, "cables.csv"), Path(files.name, "devices.csv")
    header, *rows = plan({label: link for label, link in WHOLE.items() if label[0] == "A"}).splitlines()
    cables.write_text(
        "\n".join((f"{header},length_m,new_length_m", *(f"{row},30,30" for row in rows))), encoding="utf-8"
    )
    devices.write_text("rack,device,role\nA01,n1,node\nA01,n2,node\nA02,m1,node\n", encoding="utf-8")
    with files, new_project(home.name) as project:
        racks = [
            add_rack(project, name, trunks=0, nodes=n, ports="2") for name, n in (("A01", "2"), ("A02", "1"))
        ]
        importing.apply(
            project, importing.preview(project, project.folder, importing.Request((cables, devices)))
        )
        for rack in racks:
            advance(project, rack, "fabric")
    return home
