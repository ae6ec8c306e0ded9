"""An as-built pack fits Windows' paths, wherever it was made."""

import json
import shutil
from random import Random

import pytest

from fieldkit.actions.outputs import staging
from fieldkit.actions.outputs.export import export
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.verify.documents import verify_export
from fieldkit.actions.work import attempts
from fieldkit.common.errors import BadInput
from fieldkit.files import safe_name
from fieldkit.writers.asbuilt import manifest
from fieldkit.writers.asbuilt.paths import LONGEST, Paths, length, longest_in
from tests.needs import WINDOWS
from tests.support import add_rack


@pytest.mark.parametrize("longest", [100, LONGEST])
@pytest.mark.parametrize("seed", range(8))
def test_any_names_fit_and_stay_apart(seed, longest):
    dice = Random(seed)
    rack, step, name, *items = (
        "".join(dice.choices("aA. -:/é😀架", k=dice.choice((1, 30, 400)))) for _ in range(6)
    )
    paths = Paths(longest)
    folder = paths.rack(rack)
    made = [paths.file(paths.evidence(folder, step, item), f"{name}.sor") for item in items * 3]
    assert len({path.casefold() for path in made}) == len(made)
    for path in made:
        assert length(path) <= longest and path.endswith(".sor")
        assert not any(part.endswith((".", " ")) or not part for part in path.split("/"))


def test_short_names_are_as_they_were():
    paths, item = Paths(), "A01 node-01:mlx5_0 to leaf-01:swp12"
    place = paths.evidence(paths.rack("A01"), "otdr", item)
    assert place == f"racks/A01/evidence/otdr/{safe_name(item)}"
    names = [
        paths.file(place, name).rpartition("/")[2] for name in ("f01.sor", "F01.SOR", "Thumbs.db", "con.sor")
    ]
    assert names == ["f01.sor", "F01-2.SOR", "_Thumbs.db", "_con.sor"]


def test_a_long_name_keeps_both_ends_and_cables_keep_their_own_folders():
    paths = Paths()
    items = [f"leaf-{'x' * 70}{middle}{'x' * 70}-swp7" for middle in "12"]
    one, other, again = (paths.evidence("racks/A01", "otdr", item) for item in (*items, items[0]))
    assert one == again != other and "/leaf-x" in one and one.endswith("x-swp7")
    assert (
        paths.evidence("racks/A01", "otdr", "t1").lower() != paths.evidence("racks/A01", "otdr", "T1").lower()
    )


def test_a_deep_folder_on_windows_gets_shorter_names_or_is_refused():
    assert [longest_in("C" * size) for size in (10, 98, 130)] == [160, 160, 128]
    with pytest.raises(BadInput, match="42 characters too long"):
        longest_in("C" * 200)


def test_a_pack_of_long_names_verifies_even_in_a_deep_folder(project, tmp_path):
    rack = add_rack(project, "Łódź hall " * 6 + "A01", trunks=1)
    files = [Attachment(f"{'front of the rack ' * 10}{number}.txt", b"%d" % number) for number in (1, 2)]
    attempts.fail(project, rack, "identify", "The label is torn", files=files)
    export(project, [], tmp_path / "pack")
    listed = json.loads((tmp_path / "pack" / manifest.NAME).read_bytes())["racks"][0]["files"]
    room = longest_in(str(staging.folder_for(tmp_path / "pack"))) if WINDOWS else LONGEST
    assert room - 1 <= max(map(length, listed)) <= room
    deep = tmp_path / ("d" * 70)
    shutil.move(tmp_path / "pack", deep)
    assert verify_export(deep).problems == []
