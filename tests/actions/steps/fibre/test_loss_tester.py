"""A loss tester's results at the `otdr` step, under the rules of evidence."""

import json
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import pytest

from fieldkit.actions.instruments import register
from fieldkit.actions.plans import edits
from fieldkit.actions.steps.fibre.importing import import_results
from fieldkit.common.errors import Refused
from fieldkit.readers.archives import ArchiveFile
from fieldkit.rules.signoff.checks_not_made import unchecked
from fieldkit.rules.signoff.review import for_review, worst_readings
from tests.pxm import pxm, reading
from tests.support import SERIAL, add_rack, advance, misjudged, supervisor

PAIRS = "trunk,fibre,pair 1,pair 2\n" + "".join(f"T01,{n},0.2{n % 7},0.31\n" for n in range(1, 13))


def enter_meter(project, accuracy="0.1"):
    today = project.clock.now().date()
    register.enter(project, "meter", "M1", "PXM", today, today + timedelta(300), Decimal(accuracy))


@pytest.fixture
def rack(project):
    rack = add_rack(project)
    planned = {"budget_db": Decimal("1.9"), "polarity": "B"}
    cables = {key: replace(one, **planned) for key, one in project.plan(rack).trunks.items()}
    edits.edit(project, [edits.Edit(rack, cables=cables)])
    advance(project, rack, until="otdr")
    return rack


@pytest.fixture
def give(project, rack):
    def give(*contents, **options):
        files = [ArchiveFile(f"r{at}", content) for at, content in enumerate(contents)]
        done = import_results(project, rack, "otdr", files, **options)
        assert not misjudged(project, rack)
        return done

    enter_meter(project)
    return give


def states(project, rack):
    return [str(cell.state) for cell in project.progress(rack)["otdr"].cells.values()]


def choose(project, rack, method):
    kind = project.plan(rack).text("type")
    edits.set_rack_type(
        project, kind, {"fibre_method": method}, under_way=True, supervisor=supervisor(project)
    )


def test_the_budget_serves_only_while_a_supervisor_chooses_it(project, rack, give):
    files = pxm(), pxm("A01-T02", top=1.4, method="3-Cord")
    _, doubted = give(*files).recorded
    assert states(project, rack) == ["passed", "inconclusive"]
    assert "fibre_method=budget" in doubted.reasons[0] and "one cord or by OTDR" in doubted.reasons[0]
    choose(project, rack, "budget")
    assert len(give(*files).recorded) == 1
    assert states(project, rack) == ["passed", "passed"]
    progress = project.progress(rack)
    assert any("not measured one by one" in text for text in unchecked(progress.steps.values()))
    worst = worst_readings(progress)[-1]
    assert (worst.value, worst.flags) == (Decimal("0.6"), ("by budget",))
    assert any(one.text.endswith("Passed later, from the same files.") for one in for_review(progress))
    choose(project, rack, "pairs")
    assert states(project, rack) == ["passed", "stale"]


def test_the_meter_is_held_to_the_register(project, rack):
    def give(seed):
        return import_results(project, rack, "otdr", [ArchiveFile("r.opm", pxm(seed=seed))], serial=SERIAL)

    with pytest.raises(Refused, match="loss tester M1 is not in the register"):
        give(0)
    enter_meter(project)
    assert give(0).recorded[0].passed
    enter_meter(project, "0.8")
    assert "too coarse" in project.progress(rack)["otdr"].cells[give(1).recorded[0].item].why[0]
    register.recall(project, "meter", "M1", "Dropped", supervisor=supervisor(project))
    assert "passed" not in states(project, rack)


def test_one_test_serves_one_trunk(project, rack, give):
    renamed = pxm().replace(b"A01-T01", b"A01-T02")
    assert all("used twice" in one.reasons[0] for one in give(pxm(), renamed).recorded)
    add_rack(project, "A02")
    done = give(
        pxm(seed=1), json.dumps({"brief": json.loads(pxm(seed=1))}).encode(), pxm("A02-T02"), b'{"a":1}'
    )
    assert [one.kind for one in (*done.strays, *done.unused)] == ["duplicate", "unmatched", "unused"]
    assert states(project, rack) == ["passed", "inconclusive"]


@pytest.mark.parametrize(
    "first", [pxm(top=2.4), pxm(top=-0.4), pxm(method="3-Cord"), pxm(polarity="A")], ids=range(4)
)
def test_a_result_cannot_be_edited_into_a_pass(project, rack, give, first):
    give(first)
    with pytest.raises(Refused, match="already served"):
        give(pxm())
    assert give(pxm(seed=1)).recorded[0].passed


def test_an_otdr_settles_what_a_tester_left_open_but_not_polarity(project, rack, give):
    give(pxm(method="3-Cord"), pxm("A01-T02", polarity="A"))
    give(
        PAIRS.encode(),
        PAIRS.replace("T01", "T02").replace("0.31", "0.4").replace("0.2", "0.1").encode(),
        serial=SERIAL,
    )
    assert states(project, rack) == ["passed", "failed"]


def test_a_bad_reference_spoils_the_fibres_that_were_not_retested(give):
    assert give(pxm(change=reading(Value=-0.5))).recorded[0].facts["map"] == "?" * 12
    retest = b"cable,fibre,nm,loss,polarity\nT01,3,850,0.41,B\n"
    [attempt] = give(retest, serial="M1", choice={"reference": "1-cord"}).recorded
    assert attempt.facts["map"] == "MMPMMMMMMMMM"


def test_a_dry_run_shows_the_verdicts_and_records_nothing(cli, project, rack, give, tmp_path):
    (folder := tmp_path / "stick").mkdir()
    for name, content in {"a.opm": pxm(), "b.json": pxm("A01-T02", top=2.2), "report.pdf": b"%PDF"}.items():
        (folder / name).write_bytes(content)
    words = "--data", project.folder, "step", "A01", "otdr", "--by", "Technician", f"file={folder}"
    result = cli(*words, "--dry-run", "--json")
    shown = json.loads(result.out)
    assert (result.status, [one["verdict"] for one in shown["attempts"]]) == (1, ["pass", "fail"])
    assert "report.pdf" in shown["skipped"][0]
    assert states(project, rack) == ["ready", "ready"]


def test_a_new_polarity_reopens_only_what_a_tester_passed(project, rack, give):
    give(pxm())
    give(PAIRS.replace("T01", "T02").encode(), serial=SERIAL)
    cables = {key: replace(one, polarity="A") for key, one in project.plan(rack).trunks.items()}
    edits.edit(project, [edits.Edit(rack, cables=cables)], supervisor=supervisor(project))
    assert states(project, rack) == ["stale", "passed"]
