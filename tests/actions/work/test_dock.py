"""A dock with no sync: the transit sheet, and beginning at receive."""

import random
import shutil
from dataclasses import replace

import pypdfium2
import pytest
import zxingcpp

from fieldkit.actions.outputs import signoff, transit_sheet
from fieldkit.actions.scripted import record_step
from fieldkit.actions.verify import documents
from fieldkit.actions.work import attempts, corrections, dock, punch, runs, signatures
from fieldkit.actions.workstation import Workstation
from fieldkit.common import codes
from fieldkit.common.errors import BadInput, NeedsSupervisor, Refused
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.signing import SigningKey
from fieldkit.rules.records.transit_sheet import MOST_CHARACTERS, PREFIX, decode, encode
from fieldkit.rules.signoff.exceptions import exceptions
from tests.support import add_rack, advance, carry, do, new_project, second_laptop, state, supervisor

SENT = {
    "shock_sensor": "SW-40417", "temperature_sensor": "TL-90233", "sensors": "armed", "seal": "0048213",
    "carrier": "Northern Freight", "condition": "sound",
}  # fmt: skip
READ = {
    "shock": "clear",
    "temperature": "clear",
    "seal": "0048213",
    "seal_state": "intact",
    "condition": "sound",
}


@pytest.fixture(scope="module")
def _sites(tmp_path_factory):
    home = tmp_path_factory.mktemp("sites")
    with new_project(home / "source") as source:
        rack = add_rack(source, trunks=1, procedure="move-only")
        add_rack(source, "A02", trunks=1)
        with second_laptop(source, home / "dock") as there:
            carry(there, source)
        shutil.copytree(home / "dock", home / "midway")
        advance(source, rack, "isolate")
        with Workstation(home / "midway") as there:
            carry(source, there)
        advance(source, rack, "dispatch")
    return home


def _laptop(name):
    @pytest.fixture
    def laptop(_sites, tmp_path):
        with Workstation(shutil.copytree(_sites / name, tmp_path / name)) as opened:
            yield opened

    return laptop


# The dock has the plan alone. `midway` is the same laptop after a sync during the preparation.
source, there, midway = map(_laptop, ("source", "dock", "midway"))


@pytest.fixture
def rack(source):
    return source.rack("A01")


def dispatch(source, rack, **changes):
    record_step(source, rack, "dispatch", SENT | changes)
    return dock.code_of(source, rack)


def again(source, rack, **changes):
    corrections.void(source, rack, source.progress(rack)["dispatch"].valid_passes[0].id, "Resealed")
    return dispatch(source, rack, **changes)


def receive(project, rack, **changes):
    return record_step(project, rack, "receive", READ | changes).attempts[0]


def said(project, rack):
    return " ".join(one.text for one in exceptions(project.progress(rack)) if one.sort == "source")


def scanned(pdf, dpi=150):
    (page,) = pypdfium2.PdfDocument(pdf)
    (found,) = zxingcpp.read_barcodes(page.render(dpi / 72).to_pil())
    return found.text, page.get_textpage().get_text_range()


def test_a_scan_is_not_work_but_skipping_the_source_is_on_record(there, midway, rack):
    do(there, rack, "identify")
    assert not there.progress(rack).dispatched
    runs.begin_run(there, rack, at_receive=True)
    assert there.progress(rack).next.id == "receive" and "began at receive" in said(there, rack)
    with pytest.raises(NeedsSupervisor):
        runs.begin_run(midway, rack, at_receive=True)
    run = midway.history(rack).run.records[0].data
    midway.append(rack, RecordKind.RUN, {**run, "begins_at": "receive"})
    assert not midway.progress(rack).dispatched


@pytest.mark.slow
def test_the_printed_code_opens_receive_and_the_records_merge_cleanly(source, midway, rack):
    punch.add(source, rack, "Rear door <b>dented", grade="C")
    with pytest.raises(Refused, match="Pass dispatch first"):
        dock.code_of(source, rack)
    dispatch(source, rack)
    code, text = scanned(transit_sheet.make(source, rack).content)
    for shown in ("0048213", "SW-40417", "TL-90233", "No hazard on record", "Rear door <b>dented"):
        assert shown in text
    assert dock.read_sheet(midway, code).began and not dock.read_sheet(midway, code.lower()).began
    assert len(midway.history(rack).sheets) == 1
    assert receive(midway, rack).readings["@earlier"] == {"seal": "0048213"}
    assert "began at receive" in said(midway, rack) and "Rear door" in said(midway, rack)
    carry(source, midway), carry(midway, source)
    for laptop in (source, midway):
        progress = laptop.progress(rack)
        assert (said(laptop, rack), progress.troubled, progress.next.id) == ("", [], "position")


@pytest.mark.parametrize("read", [{"seal": "0048218"}, {"shock_sensor": "SW-1"}])
def test_a_seal_or_sensor_that_differs_is_a_final_fail(source, there, rack, read):
    attempt = receive(there, rack, sheet=dispatch(source, rack), **read)
    assert attempt.final and "at dispatch" in attempt.reasons[0]
    with pytest.raises(Refused, match="supervisor decides"):
        receive(there, rack)


def test_a_sheet_read_too_late_still_shows_the_seal_that_differs(source, there, rack):
    runs.begin_run(there, rack, at_receive=True)
    receive(there, rack, seal="999")
    text = "Seal number is 999, but is 0048213 on the transit sheet."
    assert dock.read_sheet(there, dispatch(source, rack)).warnings == [text] and text in said(there, rack)


def test_altered_and_foreign_sheets_record_nothing(source, there, rack):
    code, before, rng = dispatch(source, rack), there.version, random.Random(15)
    payload = codes.decode(PREFIX, code, "")
    for at in rng.sample(range(len(payload)), 40):  # with the checksum put right
        changed = payload[:at] + bytes([payload[at] ^ 1]) + payload[at + 1 :]
        with pytest.raises(codes.Altered):
            dock.read_sheet(there, codes.encode(PREFIX, changed))
    with pytest.raises(codes.Altered):
        dock.read_sheet(there, code[:-9])
    with pytest.raises(Refused, match="sheet of A01, and this is A02"):
        receive(there, there.rack("A02"), sheet=code)
    for change, why in (({"project": "0" * 8}, "another project"), ({"rack": "R1"}, "plan lacks A01")):
        with pytest.raises(Refused, match=why):
            dock.read_sheet(there, encode(replace(decode(code), **change), source.key))
    with pytest.raises(BadInput, match="needs"):
        record_step(there, rack, "receive", {"sheet": code})
    assert there.version == before and not there.progress(rack).dispatched


@pytest.mark.slow
def test_an_old_sheet_is_refused_when_known_and_reported_when_it_comes_out(source, there, midway, rack):
    old = dispatch(source, rack)
    carry(source, midway)
    new = again(source, rack, seal="777")
    dock.read_sheet(midway, new)  # later than the dispatch that this laptop has
    assert receive(midway, rack, seal="777").passed
    with pytest.raises(Refused, match="is old"):
        dock.read_sheet(source, old)
    assert receive(there, rack, sheet=old).passed
    carry(source, there)
    assert "out of date" in said(there, rack)
    assert "Seal number is 0048213 on the transit sheet, but 777 at dispatch." in said(there, rack)
    runs.begin_run(there, rack, reason="Back again", supervisor=supervisor(there))
    with pytest.raises(Refused, match="of run 1"):
        dock.read_sheet(there, new)


def test_a_voided_dispatch_gives_the_source_no_way_on(source, rack):
    code = dispatch(source, rack)
    dock.read_sheet(source, code)
    corrections.void(source, rack, source.progress(rack)["dispatch"].valid_passes[0].id, "Opened again")
    with pytest.raises(NeedsSupervisor):
        runs.begin_run(source, rack, at_receive=True)


def test_a_sheet_does_not_pass_over_a_fail_that_the_dock_knows(source, midway, rack):
    attempts.fail(midway, rack, "drain", "Still wet")
    with pytest.raises(NeedsSupervisor):
        dock.read_sheet(midway, dispatch(source, rack))
    assert not midway.history(rack).sheets


@pytest.mark.slow
def test_a_supervisor_can_agree_from_afar(source, midway, rack, cli):
    attempts.fail(midway, rack, "baseline-fibre", "Dark", item=next(iter(midway.plan(rack).trunks)))
    at_dock = ("--data", midway.folder)
    asked = cli(
        *at_dock, "transit", "read", dispatch(source, rack), "--by", "Technician", "--request", "--json"
    )
    given = cli("--data", source.folder, "approve", asked.json["request"], "--yes", "--json")
    assert cli(*at_dock, "redeem", given.json["approval"]).status == 0
    assert receive(midway, rack).readings["@earlier"] == {"seal": "0048213"}


@pytest.mark.slow
def test_an_unknown_key_checks_the_seal_but_grants_nothing(source, there, midway, rack, tmp_path):
    with second_laptop(source, tmp_path / "late") as late:
        code = dispatch(late, rack)
        with pytest.raises(NeedsSupervisor):
            dock.read_sheet(midway, code)
        assert "not proved" in dock.read_sheet(there, code).warnings[0]
        assert receive(there, rack).readings["@earlier"] and "not proved" in said(there, rack)
        carry(late, there)
    assert said(there, rack) == ""


def test_a_stranger_cannot_outrank_the_records(source, rack):
    sheet = decode(dispatch(source, rack))
    forged = replace(sheet, dispatch="f" * 12, number=9, answers={**sheet.answers, "seal": "666"})
    assert not receive(source, rack, sheet=encode(forged, SigningKey()), seal="666").passed


def test_a_revoked_laptop_proves_nothing(source, midway, rack):
    code = dispatch(source, rack)
    data = {"key": source.key.public, "keep": sorted(midway.history(rack).dag.heads)}
    midway.append(None, RecordKind.REVOKE, data, endorser=supervisor(midway))
    with pytest.raises(NeedsSupervisor):
        dock.read_sheet(midway, code)


def test_a_hazard_on_the_sheet_is_in_force_at_the_dock(source, there, rack):
    code = encode(replace(decode(dispatch(source, rack)), hazards=("pressurised",)), source.key)
    assert "HAZARD" in dock.read_sheet(there, code).warnings[0]
    receive(there, rack)
    assert "pressurised" in there.progress(rack).obstacles("position")[0]
    do(there, rack, "make-safe")
    assert state(there, rack, "position") == "ready"


@pytest.mark.slow
def test_a_second_move_joins_the_sources_run(source, there, rack):
    runs.begin_run(source, rack, reason="Start again", supervisor=supervisor(source))
    advance(source, rack, "dispatch")
    code = dispatch(source, rack)
    with pytest.raises(NeedsSupervisor):
        dock.read_sheet(there, code)
    dock.read_sheet(there, code, supervisor=supervisor(there))
    receive(there, rack)
    carry(source, there)
    assert (there.progress(rack).run.number, said(there, rack), state(there, rack, "drain")) == (
        2,
        "",
        "passed",
    )


@pytest.mark.slow
def test_an_a_on_the_sheet_blocks_signing_before_its_records_come(source, there, rack, tmp_path):
    punch.add(source, rack, "Manifold bracket cracked", grade="A")
    receive(there, rack, sheet=dispatch(source, rack))
    assert there.summary(rack).punch == {"A": 1} and not punch.items(there)
    assert [one["text"] for one in punch.awaited(there)] == ["Manifold bracket cracked"]
    advance(there, rack, "sign-moved")
    assert "Manifold bracket cracked" in signatures.unsignable(there, rack, "moved")[0]
    item = punch.add(there, rack, "manifold bracket cracked", grade="A")
    assert there.summary(rack).punch == {"A": 1} and not punch.awaited(there)
    punch.fix(there, item.id)
    there.switch_person("Second technician")
    punch.close(there, item.id)
    signoff.sign(there, [rack], supervisor(there))
    signoff.save_report(there, rack, tmp_path / "a.pdf")
    assert documents.verify_pdf(tmp_path / "a.pdf").ok


@pytest.mark.slow
def test_a_crowded_sheet_stays_one_page_and_scans(source, rack, tmp_path):
    rng = random.Random(15)
    for n in range(60):
        words = " ".join("".join(rng.choices("абвгдежзabcdefgh", k=7)) for _ in range(25))
        punch.add(source, rack, words, grade="A" if n == 59 else "C")
    dispatch(source, rack, carrier="Very long " * 30, seal="S" * 80)
    code, text = scanned(transit_sheet.save(source, rack, tmp_path / "s.pdf").content, dpi=200)
    sheet = decode(code)
    assert len(code) <= MOST_CHARACTERS + 1 and sheet.answers["seal"] == "S" * 80
    assert sheet.punch[0].grade == "A" and len(sheet.punch) + sheet.more_punch == 60
    assert "compare by eye: Carrier" in text


@pytest.mark.slow
def test_the_command_line(source, there, midway, cli, tmp_path):
    def answers(given):
        return [*(f"{name}={value}" for name, value in given.items()), "--by", "Technician"]

    at_source, pdf = ("--data", source.folder), tmp_path / "sheet.pdf"
    assert cli(*at_source, "transit", "print", "A01").status == 1
    code = cli(*at_source, "step", "A01", "dispatch", *answers(SENT), "--json").json["sheet"]
    assert cli(*at_source, "transit", "print", "A01", "--out", pdf).status == 0
    pypdfium2.PdfDocument(pdf)[0].render(2).to_pil().rotate(7, fillcolor="white").save(tmp_path / "photo.jpg")
    (tmp_path / "code.txt").write_text(f"{code[:200]}\r\n{code[200:]}\r\n", encoding="utf-16")
    for given in (code, pdf, tmp_path / "photo.jpg", tmp_path / "code.txt"):
        read = cli("--data", midway.folder, "transit", "read", given, "--by", "Technician", "--json")
        assert (read.json["dispatch"], read.json["proved"], read.json["next"]) == (SENT, True, "receive")
    at_dock = ("--data", there.folder)
    for given, status in ((code[:-1], 1), ("nonsense", 2), (tmp_path / "none.pdf", 2), (code, 0)):
        assert cli(*at_dock, "step", "A01", "receive", *answers(READ | {"sheet": given})).status == status
    assert cli(*at_dock, "step", "A02", "identify", *answers({"code": "A02"})).status == 0
    assert (
        cli(*at_dock, "run", "A02", "--at-receive", "--by", "Technician", "--json").json["next"] == "receive"
    )
    assert cli(*at_dock, "verify").status == 0
