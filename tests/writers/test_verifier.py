"""The verifier's page, in real browsers. It must agree with `fieldkit verify` about every document."""

import base64
import re
import shutil
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest

from fieldkit.actions.verify.records import verify_path
from fieldkit.actions.workstation import Workstation
from fieldkit.common.errors import BadInput
from fieldkit.rules.records.signing import SigningKey, fingerprint
from fieldkit.writers.verifier import page
from tests import browsers
from tests.tui.driver import drive
from tests.writers import forgeries
from tests.writers.racks import ODD
from tests.writers.test_proof import TRUSTED
from tests.writers.zips import files_of

CARDS = "return [...document.querySelectorAll('article')].map((card) => [card.className, card.textContent])"
PASTE = """
    const box = document.querySelector("#fingerprint");
    box.value = arguments[0];
    box.dispatchEvent(new Event("input"));
"""
WITH_THE_FINGERPRINT = {
    "~$readings.xlsx": "good",
    "Deputy signed for": "bad",
    "Its remark: <b>Dent</b>": "open",  # the witness's key is still to compare
    "Said to be accepted byAuditor": "warn",
    "Not signed off": "warn",
    "Recorded since it was signed: a recall": "warn",
}
# A script cannot make a folder to drop, so each file has its path for a name.
DROP = """
    const dataTransfer = new DataTransfer();
    for (const [name, content] of Object.entries(arguments[0])) {
        dataTransfer.items.add(new File([Uint8Array.from(atob(content), (one) => one.charCodeAt(0))], name));
    }
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
"""
EACH_CHANGED = """
    const pdf = Uint8Array.from(atob(arguments[0]), (one) => one.charCodeAt(0));
    return (async () => {
        const opened = [];
        for (const at of arguments[1]) {
            pdf[at] ^= 1;
            await window.openSigned(pdf).then(() => opened.push(at), () => {});
            pdf[at] ^= 1;
        }
        return opened;
    })();
"""


def test_the_command_writes_one_page_that_allows_no_request(cli, tmp_path):
    out = tmp_path / "verify.html"
    answer = cli("verifier", "--out", out, "--json").json
    assert answer == {"out": str(out), "sha256": sha256(page()).hexdigest()}
    text = out.read_text(encoding="utf-8")
    policy = re.search(r'"Content-Security-Policy" content="([^"]+)"', text)[1]
    assert re.sub(r"'sha256-[^']+'", "HASH", policy).startswith(
        "default-src 'none'; script-src HASH; style-src HASH; base-uri 'none'; form-action 'none'"
    )
    assert not re.search(r"https?:|\b(src|href)=|innerHTML", text)
    out.write_text(text.replace("Unaltered", "Fine"), encoding="utf-8")
    assert [cli("verifier", "--out", out, *force).status for force in ((), ("--force",))] == [2, 0]
    assert cli("verifier", "--out", tmp_path / "verify.pdf").status == 2


async def test_the_menu_saves_it(project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with drive(project) as ui:
        await ui.menu("Save the verifier")
        await ui.see("verify.html")
        await ui.press("enter")
        await ui.see("Saved")
    assert (tmp_path / "verify.html").read_bytes() == page()


@pytest.fixture(scope="module")
def documents(_worked, pdfs, exported, tmp_path_factory):
    """Paths, each with whether `verify` passes it and the page's words."""
    home = tmp_path_factory.mktemp("documents")
    with Workstation(shutil.copytree(_worked / "signed", home / "data")) as project:
        made = [*forgeries.signoffs(pdfs, project.key), *forgeries.acceptances(project)]
        made += forgeries.packs(exported, project, home)
    made += [*forgeries.of_two_crews(home), *forgeries.by_the_first_rules(home)]
    found = []
    for number, (content, sound, words) in enumerate(made):
        (path := home / f"document-{number}").write_bytes(content)
        try:
            problems = verify_path(path).problems
        except BadInput as error:
            problems = [str(error)]
        assert (not problems) == sound, (number, words, problems)
        found.append((path, sound, words))
    return found


@pytest.mark.slow
@pytest.mark.parametrize("start", [browsers.chromium, browsers.firefox])
def test_in_a_browser(start, documents, exported, tmp_path):
    (html := tmp_path / "verify.html").write_bytes(page())
    with start(tmp_path) as browser:
        browser.open(html)
        agrees_with_verify(browser, documents)
        no_changed_byte_passes(browser)
        takes_a_folder(browser, html, exported)
        is_good_only_with_the_fingerprint(browser)
        can_request_nothing(browser)
        the_index_searches_and_keeps_text_as_text(browser, exported)


def result(browser):
    ((tone, text),) = browsers.until(lambda: browser.run(CARDS))
    return tone, text


def agrees_with_verify(browser, documents):
    browser.type("#file", "\n".join(str(path) for path, _, _ in documents))
    cards = browsers.until(lambda: browser.run(CARDS))
    assert [
        (path.name, words, text[:300])
        for (path, sound, words), (tone, text) in zip(documents, cards, strict=True)
        if tone != ("open" if sound else "bad") or words not in text
    ] == []
    assert browser.run("return document.querySelector('article :is(img, li b, h3 b)')") is None
    browser.run(PASTE, TRUSTED[0])
    tones = {words: tone for (_, _, words), (tone, _) in zip(documents, browser.run(CARDS), strict=True)}
    assert {tones[words] for _, sound, words in documents if not sound} == {"bad"}
    assert {words: tones[words] for words in WITH_THE_FINGERPRINT} == WITH_THE_FINGERPRINT


def no_changed_byte_passes(browser):
    """The signature's own bytes are the ones that it cannot cover, so try every one."""
    pdf = (forgeries.FROZEN / "signoff.pdf").read_bytes()
    start, end = re.search(rb"/Contents <([0-9A-F]+?)0{99}", pdf).span(1)
    places = [-1, *range(start - 1, end + 9, 2), *range(0, len(pdf), 1499)]
    assert browser.run(EACH_CHANGED, base64.b64encode(pdf).decode(), places) == [-1]


def takes_a_folder(browser, html, pack):
    if browser.name == "chromium":  # Marionette can neither choose a folder nor drag one
        browser.open(html)
        browser.type("#folder", pack)
        assert "2 of 2" in result(browser)[1]
    browser.open(html)
    if browser.name == "chromium":
        drag = {"x": 200, "y": 200, "data": {"items": [], "files": [str(pack)], "dragOperationsMask": 1}}
        for step in ("dragEnter", "dragOver", "dragOver", "drop"):
            browser.send("goog/cdp/execute", "", cmd="Input.dispatchDragEvent", params=drag | {"type": step})
    else:
        browser.run(
            DROP, {f"pack/{name}": base64.b64encode(one).decode() for name, one in files_of(pack).items()}
        )
    assert "2 of 2" in result(browser)[1]


def is_good_only_with_the_fingerprint(browser):
    ours = TRUSTED[0].lower().replace("-", " ")
    tones = []
    for typed in (fingerprint(SigningKey().public), f"\n{ours[:-1]}", ours[-1]):
        browser.type("#fingerprint", typed)
        tones.append(result(browser)[0])
    assert tones == ["bad", "open", "good"]
    assert "Whether the work passed" in browser.text("#limits")


def can_request_nothing(browser):
    assert browser.run("return window.fetch('data:,').then(() => 'fetched', () => 'refused')") == "refused"


def the_index_searches_and_keeps_text_as_text(browser, pack):
    shown = (
        "return [...document.querySelectorAll('.rack:not([hidden]) > summary b')].map((b) => b.textContent)"
    )
    browser.open(pack / "index.html")
    assert sorted(browser.run(shown)) == sorted(["A01", ODD])  # its <b> made no element
    links = browser.run("return [...document.links].map((link) => link.href)")
    linked = {Path(url2pathname(urlsplit(link).path)) for link in links}
    assert linked == {pack / name for name in files_of(pack)} - {pack / "index.html"}
    browser.type("#words", "стойка <b>E")
    assert (browser.run(shown), browser.text("#count")) == ([ODD], "1 of 2")
    browser.type("#words", " nowhere")
    assert (browser.run(shown), browser.text("#none")) == ([], "No rack matches.")
