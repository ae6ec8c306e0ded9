import subprocess

import pypdfium2
import pytest
import zxingcpp

from fieldkit.actions.outputs import signoff
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.verify import documents
from fieldkit.actions.work import attempts, corrections, runs, signatures
from fieldkit.common.errors import NeedsSupervisor, Refused
from fieldkit.rules.records import ids
from fieldkit.rules.records.signing import fingerprint
from fieldkit.rules.signoff.revisions import revisions
from fieldkit.writers.pdf import pades
from tests.needs import need_program
from tests.support import add_rack, advance, carry, do, second_laptop, state, supervisor
from tests.writers.racks import ODD, pages, picture, work


def test_page_one_of_a_clean_rack_stands_alone(pdfs, signed):
    first, *_ = pages(pdfs["A01"])
    for text in (
        "Hall 1 · A01",
        "Hall 2 · B07",
        "Moved and signed",
        "No exceptions.",
    ):
        assert text in first
    for text in (
        "0.42 mm",
        "limit ±2 mm",
        "0.022 bar",
        "limit 0.1 bar",
        "limit 0.75 dB",
        "laptops' clocks",
        "checks not made",
    ):
        assert text in first
    assert fingerprint(supervisor(signed).public) in first
    assert all("PRACTICE" in page and "DRAFT" not in page for page in pages(pdfs["A01"]))


def test_a_troubled_rack_hides_nothing(pdfs, signed):
    first, *rest = pages(pdfs[ODD])
    for text in (ODD, "with exceptions", "1 waiver, 1 deviation, 1 failed attempt, 1 typed, 1 marginal"):
        assert text in first
    assert "5 exceptions. 3 found and corrected." in first
    assert "0.820 dB, over the limit of 0.750. Passed on a retest." in " ".join((first, rest[0]))
    assert "The shock sensor had tripped. Waived later." in first
    body = " ".join(rest)
    progress = signed.progress(signed.rack(ODD))
    assert all(progress[step].step.title in body for step in progress.procedure.before["sign-moved"])
    for text in ("3.10 mm", "over 600 mm", "Hold 1", "Hold 2", "change from the baseline", "T01, fibre 7"):
        assert text in body
    for text in ("NVLinks up", "Shock sensor's serial", "Calibrated", "Receive · ../crate.jpg"):
        assert text in body
    last = pypdfium2.PdfDocument(pdfs[ODD])[len(rest)]
    assert any(isinstance(drawn, pypdfium2.PdfImage) for drawn in last.get_objects())


def test_poppler_finds_the_signature_valid(pdfs, tmp_path):
    pdfsig = need_program("pdfsig", "poppler")
    (tmp_path / "signoff.pdf").write_bytes(pdfs[ODD])
    said = subprocess.run([pdfsig, "-nocert", tmp_path / "signoff.pdf"], capture_output=True).stdout
    assert b"Signature is Valid" in said
    assert b"Total document signed" in said


def test_a_leak_supersedes_the_sign_off_and_the_next_revision_cites_it(signed, cli, tmp_path):
    rack, out = signed.rack("A01"), tmp_path / "out.pdf"
    first = signoff.make_report(signed, rack).content
    (code,) = zxingcpp.read_barcodes(pypdfium2.PdfDocument(first)[0].render(scale=2).to_pil())
    assert signoff.scanned(signed, ids.id_in(code.text)).current

    attempts.report_leak(signed, rack, "return coupling")
    assert "SUPERSEDED. pressure-hold failed after it was signed: Leak reported: return coupling" in (
        signoff.verdict(signoff.scanned(signed, ids.id_in(code.text)))
    )
    drafted = cli("report", "A01", "--out", out, "--json")
    assert (drafted.json["signed"], "SUPERSEDED" in drafted.err) == (False, True)
    assert all("DRAFT" in page for page in pages(out.read_bytes()))
    assert "no signature" in documents.verify_pdf(out).problems[0]

    do(signed, rack, "make-safe")
    work(signed, rack)
    (second,) = signoff.sign(signed, [rack], supervisor(signed))
    cli("report", "A01", "--out", out)
    assert second.number == 2
    assert f"It supersedes revision 1 ({code.text}). “Hold the pressure” failed" in pages(out.read_bytes())[0]
    assert documents.verify_pdf(out).facts["supersedes"] == code.text
    assert cli("report", "A01", "--out", out, "--code", code.text, "--json").json["current"] is False
    assert out.read_bytes() == first

    assert cli("export", "A01", "--out", tmp_path / "pack").status == 0
    assert (tmp_path / "pack/racks/A01/superseded/A01-moved-r1.pdf").read_bytes() == first
    assert documents.verify_export(tmp_path / "pack").ok


def test_acceptance_is_a_second_signature(signed, cli, tmp_path):
    assert "waits for quarantine" in cli("sign", "A01", "--stage", "accepted").err
    work(signed, signed.rack("A01"), "sign-accepted", logs=False)
    assert cli("sign", "A01", "--stage", "accepted").status == 0
    assert cli("report", "A01", "--out", tmp_path / "a.pdf", "--json").json["stage"] == "accepted"
    assert pages((tmp_path / "a.pdf").read_bytes())[0].count(fingerprint(supervisor(signed).public)) == 2
    assert documents.verify_pdf(tmp_path / "a.pdf").facts["stage"] == "accepted"
    assert (
        cli("report", "A01", "--out", tmp_path / "m.pdf", "--stage", "moved", "--json").json["stage"]
        == "moved"
    )


def test_clean_racks_are_signed_together_and_others_only_by_name(ready, cli):
    reviewed = cli("sign", "--review", "--json").json["racks"]
    assert {rack["name"]: len(rack["exceptions"]) for rack in reviewed} == {"A01": 0, ODD: 8}
    done = cli("sign", "--clean", "--json")
    assert [(rack["name"], rack["revision"]) for rack in done.json["racks"]] == [("A01", 1)]
    assert ODD in done.err
    again = cli("sign", ODD, "A01")
    assert (again.status, "already signed" in again.err) == (1, True)
    assert state(ready, ready.rack(ODD), "sign-moved") == "ready"


def test_signing_is_refused_until_every_step_is_passed(project, cli, tmp_path, monkeypatch):
    rack = add_rack(project, trunks=1, nodes="1")
    advance(project, rack, "stress")
    refused = cli("sign", "A01", "--data", project.folder)
    assert (refused.status, "waits for stress" in refused.err) == (1, True)
    do(project, rack, "stress")
    with pytest.raises(NeedsSupervisor):
        signoff.sign(project, [rack], None)
    monkeypatch.setenv("FIELDKIT_PASSPHRASE", "wrong")
    assert cli("sign", "A01", "--data", project.folder).status == 1
    assert not revisions(project.progress(rack))
    signoff.sign(project, [rack], supervisor(project))
    first = pages(signoff.make_report(project, rack).content)[0]
    assert ("Not measured" in first, "WAIVED" in first, "PRACTICE" in first) == (True, True, False)


def test_a_missing_attachment_blocks_signing_and_export(ready, tmp_path, cli):
    with second_laptop(ready, tmp_path / "other") as other:
        with pytest.raises(Refused, match=r"lacks .*attachments"):
            signoff.sign(other, [other.rack("A01")], supervisor(ready))
        refused = cli("export", "--out", tmp_path / "pack", "--data", other.folder)
        assert (refused.status, "Sync with attachments" in refused.err) == (1, True)
        signoff.sign(ready, [ready.rack("A01")], supervisor(ready))
        carry(ready, other)
        with pytest.raises(Refused, match="PDF is not on this laptop"):
            signoff.make_report(other, other.rack("A01"))


def test_an_exception_that_arrives_after_the_review_stops_the_signature(ready):
    review = signoff.review(ready, ready.rack("A01"), "moved")
    corrections.note(ready, review.rack, "Powered up early.", deviation=True)
    with pytest.raises(Refused, match="new exception"):
        signoff.sign_reviewed(ready, review, supervisor(ready))


def test_one_waiver_for_many_nodes_is_one_exception(project):
    rack = add_rack(project, trunks=1)
    advance(project, rack, "check-destination")
    review = signoff.review(project, rack, "moved")
    assert [(one.sort, one.item) for one in review.exceptions] == [("waiver", "18 nodes")]


def test_a_run_that_began_at_the_dock_says_so(project, tmp_path):
    rack = add_rack(project, trunks=1, nodes="1")
    runs.begin_run(project, rack, at_receive=True, reason="No records came", supervisor=supervisor(project))
    advance(project, rack, "sign-moved")
    signoff.sign(project, [rack], supervisor(project))
    first = pages(signoff.save_report(project, rack, tmp_path / "a.pdf").content)[0]
    assert "19 at the source not shown to hold" in first
    assert "The run began at “Receive”: 19 source steps have no record." in first
    assert documents.verify_pdf(tmp_path / "a.pdf").ok


def test_no_signature_is_kept_without_its_pdf(ready, monkeypatch):
    monkeypatch.setattr(pades, "sign", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        signoff.sign(ready, [ready.rack("A01")], supervisor(ready))
    assert not signatures.unsignable(ready, ready.rack("A01"), "moved")
    assert state(ready, ready.rack("A01"), "sign-moved") == "ready"


def test_the_letterhead_and_a_crowded_page_one(project, cli, tmp_path):
    rack, data = add_rack(project, "N" * 200, type="hgx-air"), ("--data", project.folder)
    (tmp_path / "logo.png").write_bytes(picture("PNG"))
    (tmp_path / "text.png").write_bytes(b"no picture")
    assert (
        "cannot be the logo"
        in cli("letterhead", "--company", "X", "--logo", tmp_path / "text.png", *data).err
    )
    assert cli("letterhead", "--json", *data).json == {"company": "", "logo": "", "paper": "a4"}
    cli(
        "letterhead", "--company", "R&D <b>Größe", "--logo", tmp_path / "logo.png", "--paper", "Letter", *data
    )
    with project.writing():
        do(project, rack, "identify")
        for count in range(25):
            corrections.note(project, rack, f"Deviation {count}: " + "long " * 390, deviation=True)
        corrections.note(project, rack, "", files=[Attachment("broken.jpg", b"no picture")])
    pdf = signoff.make_report(project, rack).content
    page = pypdfium2.PdfDocument(pdf)[0]
    assert page.get_size() == pytest.approx((612, 792))
    assert any(isinstance(drawn, pypdfium2.PdfImage) for drawn in page.get_objects())
    first, *rest = pages(pdf)
    for text in ("R&D <b>Größe", "Does not apply", "All are listed from page 2"):
        assert text in first
    assert " ".join(rest).count("long") == 25 * 390
    assert "cannot be shown" in rest[-1]
