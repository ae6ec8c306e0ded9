"""A phone's folder is sorted by label, and a step that requires a photo gets a fresh one of its own."""

from io import BytesIO

import pypdfium2
import pytest
from PIL import Image

from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.steps.form import confirm
from fieldkit.actions.sync.merge import merge
from fieldkit.actions.work import attempts, corrections
from fieldkit.common.errors import BadInput, Refused
from fieldkit.readers.photos import read_photo
from fieldkit.rules.records.kinds import RecordKind
from tests.phone import HEIC, folder, jpeg, photo, require_photos
from tests.support import (
    add_rack,
    advance,
    all_records,
    answers_for,
    carry,
    hold_entry,
    second_laptop,
    state,
    supervisor,
)
from tests.tui.driver import drive

FIRST, SECOND = "isolate", "halt-hosts"


def at_first(project, tmp_path, *names):
    require_photos(project, tmp_path / "site.toml", FIRST, SECOND)
    racks = [add_rack(project, name) for name in names]
    for rack in racks:
        advance(project, rack, FIRST)
    return racks


def tick(project, rack, step, *files):
    progress = project.progress(rack)
    return confirm(project, rack, step, answers_for(progress, progress[step].step), files=files)


def phone(project, top):
    a, b = add_rack(project), add_rack(project, "A02")
    trunk = next(iter(project.plan(b).trunks))
    return folder(
        top,
        {
            "DCIM/100/IMG_1.JPG": jpeg(1, a, sideways=True),
            "DCIM/100/IMG_1 (1).JPG": jpeg(1, a, sideways=True),
            "DCIM/100/IMG_2.jpg": jpeg(2, trunk),
            "DCIM/101/IMG_3.jpg": jpeg(3, a, b),
            "DCIM/101/IMG_4.jpg": jpeg(4),
            "DCIM/101/IMG_5.HEIC": HEIC,
            "DCIM/101/IMG_5.MOV": b"video",
            "DCIM/101/IMG_6.jpg": jpeg(6, a)[:2000],
            "DCIM/101/.trashed-1-IMG_7.jpg": jpeg(7, a),
            "DCIM/.thumbnails/1.jpg": jpeg(8, a),
        },
    )


def test_a_phone_s_folder_is_sorted_by_label_and_the_rest_is_named(project, cli, tmp_path):
    top = phone(project, tmp_path / "phone")

    def run(*words):
        done = cli("--data", project.folder, "photos", top, "--by", "Technician", "--json", *words)
        files = {one["file"].replace("\\", "/").split("/")[-1]: one for one in done.json["files"]}
        return done, {name: one["left_out"] or [*one["racks"], *one["items"]] for name, one in files.items()}

    before = project.version
    done, went = run("--dry-run")
    assert (done.status, project.version) == (3, before)
    assert went == {
        "IMG_1.JPG": ["A01"],
        "IMG_1 (1).JPG": "Same photo as IMG_1.JPG",
        "IMG_2.jpg": ["A02", "A02-T01"],
        "IMG_3.jpg": "Labels of A01, A02",
        "IMG_4.jpg": "No label found",
        "IMG_5.HEIC": "HEIC: label not read",
        "IMG_5.MOV": "A video",
        "IMG_6.jpg": "IMG_6.jpg is not a whole picture. Copy it again, as a JPEG or PNG.",
        ".trashed-1-IMG_7.jpg": "Deleted on the phone",
        ".thumbnails": "Thumbnails",
    }
    assert run()[1] == went and project.version == before + 2
    done, went = run("--rack", "A02")
    assert [name for name, where in went.items() if where == ["A02"]] == [
        "IMG_3.jpg",
        "IMG_4.jpg",
        "IMG_5.HEIC",
    ]
    done, went = run("--rack", "A01")
    assert went["IMG_4.jpg"] == "Attached already to A02"
    assert cli("--data", project.folder, "photos", top / "DCIM/101/IMG_5.MOV").status == 2


def test_a_photo_is_known_again_after_it_is_stripped_or_shrunk():
    first = read_photo("a", jpeg(1)).identities
    assert set(first) & set(read_photo("b", jpeg(1, exif=False)).identities)
    assert set(first) & set(read_photo("c", jpeg(1, size=(200, 100))).identities)
    assert not set(first) & set(read_photo("d", jpeg(2)).identities)
    with pytest.raises(BadInput, match="not a whole picture"):
        read_photo("e", HEIC[:-1])


def test_a_required_photo_is_real_of_this_rack_and_serves_once(project, tmp_path):
    a, b = at_first(project, tmp_path, "A01", "A02")
    refusals = {
        "needs a photo": (),
        "x.jpg is not a whole picture": (Attachment("x.jpg", b"text"),),
        "label of another rack": (photo(9, b),),
    }
    for why, files in refusals.items():
        with pytest.raises(Refused, match=why):
            tick(project, a, FIRST, *files)
    passed = tick(project, a, FIRST, photo(1))
    with pytest.raises(Refused, match=f"already served for {FIRST}"):
        tick(project, a, SECOND, photo(1, exif=False))
    with pytest.raises(Refused, match=f"already served for {FIRST} on A01"):
        tick(project, b, FIRST, photo(1))
    corrections.void(project, a, passed.id, "It was the other rack")
    assert tick(project, b, FIRST, photo(1)).passed

    corrections.note(project, a, "", step_id=FIRST, files=[photo(2)])
    attempts.fail(project, a, FIRST, "One host is up", files=[photo(3)])
    for why, files in {
        "on record before the latest work or fail": (),
        "given with a fail": (photo(3),),
    }.items():
        with pytest.raises(Refused, match=why):
            tick(project, a, FIRST, *files)
    corrections.note(project, a, "", step_id=FIRST, files=[photo(4)])
    assert [one["name"] for one in tick(project, a, FIRST).data["photos"]] == ["IMG_0004.jpg"]
    assert state(project, a, FIRST) == "passed"


def test_other_laptops_work_the_rule_out_again(project, tmp_path):
    a, b = at_first(project, tmp_path, "A01", "A02")
    with second_laptop(project, tmp_path / "other") as other:
        tick(project, a, FIRST, photo(1))
        honest = tick(other, b, FIRST, photo(1))
        carry(other, project)
        assert [state(project, rack, FIRST) for rack in (a, b)] == ["stale", "stale"]
        corrections.void(other, b, honest.id, "Wrong rack")
        carry(other, project)
        assert state(project, a, FIRST) == "passed"

        # Release 0.1 does not know the rule, and records a bare pass.
        bare = {key: value for key, value in honest.data.items() if key not in ("photos", "files")}
        other.append(b, RecordKind.ATTEMPT, bare, judged=True)
        carry(other, project)
        assert state(project, b, FIRST) == "inconclusive"
        other.append(b, RecordKind.ATTEMPT, {**bare, "photos": [{"name": "x", "sha256": "0" * 64}]})
        merge(project, all_records(other))
        assert "x is not attached" in project.progress(b)[FIRST].why


@pytest.mark.slow
def test_holds_items_and_waivers_under_the_rule(project, tmp_path, cli):
    require_photos(project, tmp_path / "site.toml", "pressure-hold", "trace-links")
    rack = add_rack(project)
    first, second = advance(project, rack, "pressure-hold").plan.trunks
    with pytest.raises(Refused, match="needs a photo"):
        attempts.start(project, rack, "pressure-hold")
    with pytest.raises(Refused, match="needs a photo"):
        attempts.record(project, rack, "pressure-hold", hold_entry())
    corrections.note(project, rack, "The gauge", step_id="pressure-hold", files=[photo(1, sideways=True)])
    began = attempts.start(project, rack, "pressure-hold")
    assert attempts.finish(project, began, hold_entry()).passed
    advance(project, rack, "trace-links")

    top = folder(tmp_path / "phone", {"1.jpg": jpeg(2, first), "2.jpg": jpeg(3, first, second)})
    assert cli("--data", project.folder, "photos", top, "--step", "trace-links").status == 0
    assert confirm(project, rack, "trace-links", item=first, scanned=True).passed
    again = cli("--data", project.folder, "photos", top, "--step", "connect-mpo", "--json")
    assert again.json["attached"] == 0  # the folder's earlier photos stay with their step
    with pytest.raises(Refused, match="needs a photo of A01-T02"):
        confirm(project, rack, "trace-links", item=second, scanned=True)
    with pytest.raises(Refused, match="label of another cable"):
        confirm(project, rack, "trace-links", item=second, files=[photo(4, first)])
    corrections.waive(project, rack, "trace-links", "No cameras here", supervisor=supervisor(project))
    advance(project, rack, "sign-moved")
    assert cli("--data", project.folder, "sign", "A01").status == 0

    out = tmp_path / "a.pdf"
    assert cli("--data", project.folder, "report", "A01", "--out", out).status == 0
    pages = list(pypdfium2.PdfDocument(out))
    text = "".join(page.get_textpage().get_text_range() for page in pages)
    assert text.count("Required by the step") == 2 and "Trace the links · A01-T01 · 1.jpg" in text
    sizes = [one.get_px_size() for one in pages[-1].get_objects() if isinstance(one, pypdfium2.PdfImage)]
    assert sizes and set(sizes) == {(400, 200)}  # upright
    assert cli("--data", project.folder, "verify").status == 0
    assert cli("--data", project.folder, "verify", out).status == 0


@pytest.mark.slow
def test_a_small_label_is_found_in_twelve_megapixels():
    label = "R0123456789AB"
    content = jpeg(1, label, size=(4032, 3024), module=4, sideways=True)
    assert Image.open(BytesIO(content)).size == (3024, 4032)
    assert read_photo("a.jpg", content).labels == (label,)


@pytest.mark.slow
async def test_the_app_previews_a_folder_and_asks_for_a_required_photo(project, tmp_path):
    require_photos(project, tmp_path / "site.toml", FIRST)
    top = phone(project, tmp_path / "phone")
    rack, before = project.rack("A01"), project.version
    async with drive(project) as ui:
        await ui.menu("Attach photos")
        await ui.fill(str(top))
        await ui.see("2 to attach 3 not sorted 5 left out")
        assert project.version == before and "▀" in ui.text
        await ui.press("r")
        await ui.choose("A02")
        await ui.press("y")
        await ui.see("3 photos attached. 2 not sorted")

        advance(project, rack, FIRST)
        await ui.open(rack)
        await ui.see("It needs a photo. Answer first")
        await ui.fill("Permit 7")
        await ui.see("It needs a photo. Press a")
        await ui.press("a")
        await ui.fill(str(top / "DCIM/101/IMG_4.jpg"))
        await ui.see(f"A01 · {FIRST}")
        await ui.press("y")
        await ui.see("Photo attached: IMG_4.jpg")
        await ui.press("y")
        assert state(project, rack, FIRST) == "passed"
