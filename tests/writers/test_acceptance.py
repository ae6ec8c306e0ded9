import hashlib
import re
import shutil
from datetime import UTC, datetime

import pytest

from fieldkit.actions.outputs import acceptance, export, signoff
from fieldkit.actions.project import details, key_files
from fieldkit.actions.sync import membership, witnesses
from fieldkit.actions.verify import documents
from fieldkit.actions.work import attempts
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.text import local_time
from fieldkit.common.zones import zone_called, zone_name
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.records.signing import SigningKey, fingerprint
from fieldkit.rules.signoff.witnessing import REASON, acceptances
from fieldkit.writers.pdf import pades
from tests.support import supervisor
from tests.tui.driver import drive
from tests.writers.racks import ODD, pages

WHO = ("--name", "Site manager", "--company", "Example Cloud")
MANAGER = witnesses.declared("Site manager", "Example Cloud")
PHRASE = "the witness's own"


def with_key(project, out=None):
    _, path = witnesses.add(project, MANAGER, PHRASE, out, supervisor=supervisor(project))
    return witnesses.unlock(project, path, PHRASE)


def test_local_time_carries_its_offset():
    # The hour that the end of summer time repeats.
    first, second = (datetime(2031, 10, 26, hour, 30, tzinfo=UTC) for hour in (0, 1))
    oslo = zone_called(zone_name(" europe/OSLO"))
    assert [local_time(one, oslo) for one in (first, second)] == [
        f"2031-10-26 02:30 +0{n}:00" for n in (2, 1)
    ]
    assert local_time(first, zone_called("America/St_Johns")) == "2031-10-25 22:00 -02:30"
    for unknown in ("", "Mars/Olympus", "../../etc/passwd", "America/"):
        assert local_time(first, zone_called(unknown)) == "2031-10-26 00:30 UTC"
    for typed, way in (("Oslo", "Europe/Oslo"), ("EST", "IANA"), ("+02:00", "IANA")):
        with pytest.raises(BadInput, match=way):
            zone_name(typed)


def test_only_a_supervisor_sets_the_details(cli, monkeypatch):
    assert cli("init", "Hall B", "--supervisor", "Supervisor", "--zone", "Nowhere").status == 2
    assert cli("init", "Hall B", "--supervisor", "Supervisor", "--customer", "Example Cloud").status == 0
    now = cli("project", "--order", "CHG-1", "--zone", "asia/kolkata", "--json").json
    assert now == {"name": "Hall B", "customer": "Example Cloud", "order": "CHG-1", "zone": "Asia/Kolkata"}
    monkeypatch.delenv("FIELDKIT_PASSPHRASE")
    assert cli("project", "--customer", "Another").status == 1
    assert cli("project", "--json").json == now


def test_a_witness_s_key_does_nothing_else(project, tmp_path):
    key = with_key(project, tmp_path / "witness.key").key
    for action in (
        lambda: details.change(project, {"order": "1"}, supervisor=key),
        lambda: membership.invite(project, tmp_path / "a.invite", supervisor=key),
        lambda: membership.install_key(project, tmp_path / "witness.key", PHRASE),
    ):
        with pytest.raises(Refused, match="no supervisor's"):
            action()
    shutil.copy(tmp_path / "witness.key", key_files.supervisor_key_path(project.folder, key.public))
    with pytest.raises(Refused, match="no supervisor's"):
        project.unlock(PHRASE)
    # Nor does a record count that it endorsed past those checks.
    other = SigningKey().public
    project.append(None, RecordKind.SETTING, {"name": "order", "value": "1"}, endorser=key)
    project.append(None, RecordKind.SUPERVISOR, {"name": "Deputy", "key": other}, endorser=key)
    admits = {"name": "witness", "value": other, "witness": {"name": "A", "company": "B"}}
    project.append(None, RecordKind.SETTING, admits, endorser=key)
    assert not project.state.order and not project.state.trust_store.active(other)


@pytest.mark.slow
def test_a_declared_acceptance_names_the_hash_and_is_superseded_with_it(signed, pdfs, cli, tmp_path):
    cli("project", "--customer", "Example Cloud", "--order", "CHG-1042", "--zone", "Asia/Kolkata")
    sha256, out = hashlib.sha256(pdfs["A01"]).hexdigest(), tmp_path / "accepted.pdf"
    (made,) = cli("countersign", "A01", *WHO, "--remark", "<b>Door</b> to follow", "--json").json["racks"]
    assert (made["sha256"], made["declared"], made["state"]) == (sha256, True, "current")
    assert signoff.make_report(signed, signed.rack("A01")).content == pdfs["A01"]
    assert cli("countersign", ODD, "A01", *WHO).status == 1
    assert not acceptances(signed.progress(signed.rack(ODD)))  # all or none
    assert cli("report", "A01", "--acceptance", "--out", out).status == 0
    (text,) = pages(out.read_bytes())
    assert all(
        part in text for part in (sha256, "only declared", "<b>Door</b>", "CHG-1042", "+05:30", "in ink")
    )
    known = fingerprint(supervisor(signed).public)
    assert cli("verify", out, "--trust", known, "--json").json["facts"]["trusted"]
    assert cli("verify", out, "--trust", "0" * 32).status == 1

    opened = pades.open_signed(out.read_bytes())
    page = signoff.make_report(signed, signed.rack("A01"), draft=True).content
    (tmp_path / "other.pdf").write_bytes(pades.sign(page, SigningKey(), "X", opened.reason, opened.files))
    assert opened.reason == REASON + made["record"] and not documents.verify_pdf(tmp_path / "other.pdf").ok

    attempts.fail(signed, signed.rack("A01"), "pressure-hold", "A drip at the manifold.")
    assert cli("status", "A01", "--json").json["acceptances"][0]["state"] == "superseded"
    assert "SUPERSEDED" in cli("report", "A01", "--acceptance", "--out", out).err
    assert "SUPERSEDED" in cli("countersign", "A01", *WHO).err
    export.export(signed, [signed.rack("A01")], tmp_path / "pack")
    assert (
        tmp_path / "pack/racks/A01/superseded/A01-moved-r1-acceptance.pdf"
    ).read_bytes() == out.read_bytes()
    findings = documents.verify_export(tmp_path / "pack")
    assert findings.ok and any("SUPERSEDED" in warning for warning in findings.warnings)


@pytest.mark.slow
def test_a_witness_attests_and_countersigns_until_revoked(ready, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDKIT_WITNESS_PASSPHRASE", PHRASE)
    key, rack = tmp_path / "witness.key", ready.rack("A01")
    known = cli("crew", "witness", *WHO[1:], "--out", key, "--json").json["fingerprint"]
    assert "--declared" in cli("attest", "A01", *WHO).err
    assert cli("attest", "A01", "--name", "Another", *WHO[2:], "--key", key).status == 1
    assert cli("attest", "A01", *WHO, "--key", key, "--json").json["fingerprint"] == known
    assert "no sign-off" in cli("countersign", "A01", *WHO, "--key", key).err
    signoff.sign(ready, [rack], supervisor(ready))
    text = " ".join(pages(signoff.make_report(ready, rack).content))
    assert "Witnessed by Site manager" in text and known in text and "in ink" in text
    assert cli("countersign", "A01", *WHO, "--key", key).status == 0
    export.export(ready, [rack], tmp_path / "pack")
    findings = documents.verify_export(tmp_path / "pack")
    assert findings.ok and findings.facts["acceptances"][0]["fingerprint"] == known
    alone = documents.verify_pdf(tmp_path / "pack/racks/A01/A01-moved-r1-acceptance.pdf", [known])
    assert alone.ok and alone.facts["fingerprint"] == known

    own = witnesses.unlock(ready, key, PHRASE).key
    assert cli("crew", "revoke", "Site manager", "--json").json["role"] == "witness"
    assert cli("countersign", "A01", *WHO, "--key", key, "--remark", "Again").status == 1
    # What a laptop that had not heard of it, or had no checks, would write.
    data = acceptances(ready.progress(rack))[0].record.data
    ready.append(rack, RecordKind.NOTE, data, endorser=own)
    ready.append(rack, RecordKind.NOTE, data, endorser=supervisor(ready))
    ready.append(rack, RecordKind.NOTE, {**data, "acceptance": {**data["acceptance"], "sha256": "0" * 64}})
    assert [one.standing for one in acceptances(ready.progress(rack))] == ["current", *["invalid"] * 3]
    export.export(ready, [rack], tmp_path / "later")
    assert documents.verify_export(tmp_path / "later").ok


@pytest.mark.slow
def test_an_acceptance_from_a_laptop_that_had_not_heard_of_a_fail_arrives_superseded(signed, cli, tmp_path):
    stick, other = tmp_path / "stick", ("--data", tmp_path / "other")
    stick.mkdir()
    cli("invite", "--out", tmp_path / "a.invite")
    cli("sync", stick)
    cli("join", tmp_path / "a.invite", "--name", "Technician", *other)
    cli("sync", stick, *other)
    attempts.fail(signed, signed.rack("A01"), "pressure-hold", "A drip.")
    assert cli("countersign", "A01", *WHO, *other).status == 0
    cli("sync", stick, *other)
    assert "SUPERSEDED" in cli("sync", stick).out
    assert [one.standing for one in acceptances(signed.progress(signed.rack("A01")))] == ["superseded"]


@pytest.mark.slow
def test_the_pack_names_everyone_who_accepted_once_and_a_key_first(signed, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDKIT_WITNESS_PASSPHRASE", PHRASE)
    with_key(signed)
    auditor = "--name", "Auditor", *WHO[2:]
    for words in (auditor, WHO, (*auditor, "--remark", "Again")):
        assert cli("countersign", "A01", *words).status == 0
    export.export(signed, [signed.rack("A01")], tmp_path / "pack")
    summary = " ".join(pages((tmp_path / "pack/summary.pdf").read_bytes()))
    for text in (summary, (tmp_path / "pack/index.html").read_text("utf-8")):
        assert re.findall(r"Countersigned \(moved\) by (\w+)", text) == ["Site", "Auditor"]
        assert "verify.html" in text


@pytest.mark.slow
def test_a_fail_while_the_customer_reads_stops_the_acceptance(signed):
    shown = acceptance.to_accept(signed, rack := signed.rack("A01"))
    attempts.fail(signed, rack, "pressure-hold", "A drip.")
    with pytest.raises(Refused, match="SUPERSEDED"):
        acceptance.countersign(signed, [shown], MANAGER)


@pytest.mark.slow
async def test_the_customer_signs_in_the_app(signed):
    async with drive(signed) as ui:
        await ui.menu("Customer and time zone")
        await ui.fill("Example Cloud", "CHG-1042", "Europe/Oslo")
        await ui.press("y")
        await ui.fill("practice")
        await ui.see("Paper now reads")
        await ui.menu("Give a witness a key")
        await ui.fill("practice")
        await ui.choose("On this laptop")
        await ui.fill("Site manager", "", PHRASE, PHRASE)
        await ui.press("y")
        await ui.see("Site manager has a key")
        await ui.press("escape")
        await ui.open(signed.rack("A01"))
        await ui.menu("Attest the hold")
        await ui.choose("Someone with no key")
        await ui.fill("Engineer", "", "")
        await ui.press("y")
        await ui.see("Engineer attested the hold, name only declared")
        await ui.press("escape")
        await ui.menu("Countersign")
        await ui.choose("All that wait")
        await ui.choose("Site manager")
        await ui.fill(PHRASE, "")
        await ui.press("y")
        await ui.see("accepted 2 racks")
        await ui.open(signed.rack("A01"), "sign-moved")
        await ui.see("Countersigned by Site manager")
        await ui.press("c")
        await ui.see("Who is it?")
    assert all(acceptances(signed.progress(rack.id))[0].key for rack in signed.racks())
