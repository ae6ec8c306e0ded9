"""What the pack and the sign-off say was built."""

import hashlib
import json
from html.parser import HTMLParser
from urllib.parse import unquote

import pytest
from python_calamine import CalamineWorkbook

from fieldkit.actions.outputs.export import export
from fieldkit.actions.plans import edits
from fieldkit.actions.work import attempts, punch
from fieldkit.actions.work.replacing import replace_part
from fieldkit.rules.model.plan import Device
from fieldkit.rules.signoff.assets import asset_list
from fieldkit.rules.signoff.cable_schedule import cable_schedule
from fieldkit.writers.asbuilt import index_page
from tests import browsers
from tests.support import add_rack, do
from tests.writers.racks import ODD, pages
from tests.writers.test_export import rows


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], set(), ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links.update(unquote(value) for name, value in attrs if name in ("href", "src"))

    def handle_data(self, data):
        self.text += data


def paths(pack):
    return {path.relative_to(pack).as_posix() for path in pack.rglob("*") if path.is_file()}


def test_the_checksums_and_the_index_cover_every_file_and_are_signed(exported):
    sums = {line[66:]: line[:64] for line in (exported / "SHA256SUMS").read_text("utf-8").splitlines()}
    assert paths(exported) - sums.keys() == {"SHA256SUMS", "manifest.json", "manifest.sig"}
    assert all(hashlib.sha256((exported / name).read_bytes()).hexdigest() == sums[name] for name in sums)
    assert {"SHA256SUMS", "index.html"} <= json.loads((exported / "manifest.json").read_bytes())[
        "summaries"
    ].keys()
    page = Page(exported / "index.html")
    assert page.links == paths(exported) - {"index.html"}
    assert ODD in page.text


def test_cables_and_devices_are_in_the_pack_and_the_pdf(exported, pdfs):
    cables = {row["label"]: row for row in rows(exported / "PRACTICE-cables.csv") if row["rack"] == "A01"}
    assert [cables[f"A01-{kind}01"]["result"] for kind in "TPW"] == ["pass", "connected", "pass"]
    fibres = rows(exported / "PRACTICE-fibres.csv")
    worst = max(r["loss_db"] for r in fibres if (r["rack"], r["step"]) == ("A01", "otdr"))
    assert cables["A01-T01"]["worst_loss_db"] == worst
    node = next(row for row in rows(exported / "PRACTICE-devices.csv") if row["rack"] == "A01")
    assert node["serial"] and node["vbios"] and node["vbios"] in node["firmware"]
    text = " ".join(pages(pdfs["A01"]))
    assert all(part in text for part in ("Front elevation", node["serial"], f"30 m {worst} dB PASS"))


def test_nothing_of_a_part_taken_out_or_a_failed_step_is_shown_as_good(signed):
    rack = signed.rack("A01")
    do(signed, rack, "make-safe")
    replace_part(signed, rack, "A01-T01", "Crushed")
    replace_part(signed, rack, "node-01", "Dead", serial="NEW-1")
    attempts.fail(signed, rack, "pressure-hold", "A drip.")
    progress = signed.progress(rack)
    trunk, *_, hose = cable_schedule(progress)
    assert (trunk.result, trunk.loss, trunk.marks, hose.result) == ("stale", None, ("replaced",), "fail")
    new, old = asset_list(progress)
    assert (new.serial, new.serial_from, new.firmware, bool(old.firmware)) == (
        "NEW-1",
        "replacement",
        "",
        True,
    )


def test_own_columns_punch_items_and_parts_stay_text(project, tmp_path):
    rack, odd = add_rack(project), "=</script><img src=x>"
    cable = next(iter(project.plan(rack).cables))
    own = {f"cable:{cable}": {odd: odd, "Result": "mine"}, "device:tor": {"Asset tag": "007"}}
    edits.edit(project, [edits.Edit(rack, devices={"tor": Device("tor", unit="44")}, own_fields=own)])
    punch.add(project, rack, odd)
    replace_part(project, rack, "A01-T01", odd, lot="L1")
    export(project, [], pack := tmp_path / "pack")
    first = rows(pack / "cables.csv")[0]
    assert (first[f"'{odd}"], first["own:Result"], first["result"]) == (f"'{odd}", "mine", "not done")
    book = CalamineWorkbook.from_path(pack / "readings.xlsx")
    sheets = {
        name: book.get_sheet_by_name(name).to_python() for name in ("cables", "devices", "punch", "parts")
    }
    assert odd in sheets["cables"][0] and odd in sheets["punch"][1] and "L1" in sheets["parts"][1]
    assert sheets["devices"][1][-1] == "007"
    page = Page(pack / "index.html")
    assert (odd in page.text, "img" in page.tags, page.tags.count("script")) == (True, False, 1)


@pytest.mark.slow
def test_the_index_searches_and_lists_long_evidence_in_a_browser(signed, tmp_path, monkeypatch):
    monkeypatch.setattr(index_page, "_MOST_LINKS", 0)
    export(signed, [], pack := tmp_path / "pack")
    shown = "return [...document.querySelectorAll('.rack:not([hidden]) summary b')].map(b => b.textContent)"
    with browsers.chromium(tmp_path) as browser:
        browser.open(pack / "index.html")
        assert set(browser.run(shown)) == {"A01", ODD}
        browser.run("document.querySelectorAll('details').forEach(one => one.open = true)")
        browsers.until(lambda: browser.run("return !document.querySelector('[data-files]')"))
        links = browser.run("return [...document.links].map(a => a.getAttribute('href'))")
        assert set(map(unquote, links)) == paths(pack) - {"index.html"}
        browser.type("#words", "a01-t01")
        assert browser.run(shown) == ["A01"]
        browser.type("#words", "x")
        assert browser.run(shown) == []
