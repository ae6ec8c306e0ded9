"""Cables are scanned where they are unplugged and plugged in, and a wrong port never gets a tick."""

import shutil
from dataclasses import replace

import pypdfium2
import pytest
import zxingcpp

from fieldkit.actions.outputs import signoff
from fieldkit.actions.plans import edits
from fieldkit.actions.steps.shared import cable_scans
from fieldkit.actions.verify import documents
from fieldkit.actions.work import attempts
from fieldkit.actions.workstation import Workstation
from fieldkit.common.errors import BadInput, NeedsSupervisor, Refused
from fieldkit.rules.engine.cable_scans import Demand
from fieldkit.rules.engine.summary import RackSummary
from fieldkit.rules.model.plan import Cable, CableKind, End
from fieldkit.rules.model.ports import check_options, handling, port_id
from fieldkit.rules.records.ids import cable_id, code
from fieldkit.rules.records.kinds import RecordKind
from fieldkit.rules.signoff.cable_checks import cable_checks
from tests.support import add_rack, advance, carry, do, new_project, second_laptop, state, supervisor
from tests.tui.driver import drive
from tests.writers.racks import pages


class Site:
    """Rack A01 and its labels."""

    def __init__(self, project):
        self.project, self.rack = project, project.rack("A01")

    def cable(self, name):
        return next(one for one in self.project.plan(self.rack).cables.values() if one.label == f"A01-{name}")

    def label(self, name):
        return code(self.cable(name).id)

    def port(self, name, end=0):
        return code(port_id(self.project.id, self.cable(name).new_ends[end]))

    def scan(self, step, *codes, **options):
        return cable_scans.scan_all(self.project, self.rack, step, codes, **options)

    def counts(self, step):
        progress = self.project.progress(self.rack)
        return cable_checks(progress, [progress[step]])[0].counts

    def ticked(self, name):
        return bool(self.project.progress(self.rack)["connect-mpo"].cells[self.cable(name).id].sound)

    def demand(self, demand):
        cable_scans.set_demand(self.project, demand, supervisor=supervisor(self.project))


@pytest.fixture(scope="module")
def _stages(tmp_path_factory):
    home = tmp_path_factory.mktemp("scans")
    with new_project(home / "data") as project:
        rack = add_rack(project, nodes="1", fibres=2)
        add_rack(project, "A02", nodes="1")
        copper = {"C01": End("Mgmt", device="switch", port="7"), "C02": End("A01", device="tray", port="1")}
        for name, far in copper.items():
            near = End("A01", device="bmc", port=name)
            cable = Cable(
                cable_id(project.id, (str(near), str(far))), CableKind.COPPER, near, far, f"A01-{name}"
            )
            edits.edit(project, [edits.Edit(rack, cables={cable.id: cable})])
    for step in ("leave-nvlink", "connect-power", "connect-mpo"):
        with Workstation(home / "data") as project:
            advance(project, rack, step)
        shutil.copytree(home / "data", home / step)
    return home


@pytest.fixture
def at(_stages, tmp_path):
    opened = []

    def open_at(step):
        opened.append(Workstation(shutil.copytree(_stages / step, tmp_path / step)))
        return Site(opened[-1])

    yield open_at
    for project in opened:
        project.close()


@pytest.mark.slow
def test_printed_port_labels_check_each_trunk(at, cli, tmp_path):
    site = at("connect-mpo")
    data = ("--data", site.project.folder)
    cli("labels", "A01", "--kind", "port", "--stock", "l7160", "--out", tmp_path / "ports.pdf", *data)
    picture = pypdfium2.PdfDocument(tmp_path / "ports.pdf")[0].render(scale=2).to_pil()
    printed = {one.text for one in zxingcpp.read_barcodes(picture)}
    assert len(printed) == 16 and {site.port("T01"), site.port("T02", 1)} <= printed

    step = ("step", "A01", "connect-mpo", "--by", "Technician", "item=A01-T01", *data)
    wrong = cli(*step, f"port={site.port('T02')}")
    assert (wrong.status, site.ticked("T01")) == (1, False)
    assert "A01-T01 belongs in A01 T1. A01 T2 takes A01-T02." in wrong.err
    assert cli(*step).status == 1  # leaving the port out is no way round
    assert cli(*step, f"port={site.port('T01')}").status == 0

    done = cli(
        "scan", "A01", "connect-mpo", site.port("T02"), site.label("T02"), "--by", "T", "--json", *data
    )
    (found,) = done.json["steps"]
    assert (found["state"], found["ports_checked"], found["wrong_ports"]) == ("passed", 2, 1)


def test_the_right_port_at_the_other_end_does_not_mend_a_wrong_one(at):
    site = at("connect-mpo")
    assert site.scan("connect-mpo", site.port("T02", 1), site.label("T01"))[0].wrong
    site.scan("connect-mpo", site.port("T01"), site.label("T01"))
    assert not site.ticked("T01")
    site.scan("connect-mpo", "Spine A01/T1", site.label("T01"))  # a port with no label is named
    assert site.ticked("T01")
    assert (site.counts("connect-mpo")["ports_checked"], site.counts("connect-mpo")["far_ports_checked"]) == (
        1,
        0,
    )


def test_ports_of_other_racks_and_of_no_plan_are_wrong(at):
    site = at("connect-mpo")
    theirs = code(port_id(site.project.id, End("A02", port="T1")))
    found = site.scan("connect-mpo", theirs, "A01-T01", "$P000000000000", "A01-T02", "A01-T02")
    assert "A02 T1 takes A02-T01" in found[0].wrong and "No cable is planned" in found[1].wrong
    assert not site.ticked("T01") and not site.ticked("T02")
    for codes in ([theirs], [theirs, theirs, "A01-T01"], ["nothing"]):
        with pytest.raises(BadInput):
            site.scan("connect-mpo", *codes)
    with pytest.raises(Refused, match="A01-P01 is a power cable"):
        site.scan("connect-mpo", site.label("P01"))


def test_correcting_the_plan_is_a_way_on(at):
    site = at("connect-power")
    site.scan("connect-power", site.port("P02", 1), site.label("P01"))
    with pytest.raises(Refused, match="belongs in Spine A01/P1"):
        do(site.project, site.rack, "connect-power")
    one, two = site.cable("P01"), site.cable("P02")
    swapped = {one.id: replace(one, new_b=two.b), two.id: replace(two, new_b=one.b)}
    edits.edit(site.project, [edits.Edit(site.rack, cables=swapped)])
    do(site.project, site.rack, "connect-power")
    assert state(site.project, site.rack, "connect-power") == "passed"


def test_a_wrong_port_on_another_laptop_takes_the_tick_back(at, tmp_path):
    site = at("connect-power")
    with second_laptop(site.project, tmp_path / "other") as other:
        Site(other).scan("connect-power", site.port("P02"), site.label("P01"))
        do(site.project, site.rack, "connect-power")
        carry(other, site.project)
    assert state(site.project, site.rack, "connect-power") == "stale"
    assert site.project.summary(site.rack).state == RackSummary.of(site.project.progress(site.rack)).state
    site.scan("connect-power", site.port("P01"), site.label("P01"))
    assert state(site.project, site.rack, "connect-power") == "stale"  # the cord was moved since
    do(site.project, site.rack, "connect-power")
    assert state(site.project, site.rack, "connect-power") == "passed"


def test_a_demand_needs_a_supervisor_and_fresh_scans_for_each_pass(at):
    site = at("connect-power")
    project, rack = site.project, site.rack
    with pytest.raises(NeedsSupervisor):
        cable_scans.set_demand(project, Demand.CABLES)
    site.demand(Demand.PORTS)
    edits.set_setting(project, "scan-demand", "none")  # unsigned, so it counts for nothing
    assert state(project, rack, "leave-nvlink") == "passed"
    site.scan("connect-power", site.port("P01"), site.label("P01"), site.label("P02"))
    with pytest.raises(Refused, match="Left: A01-P02"):
        do(project, rack, "connect-power")
    site.scan("connect-power", site.port("P02"), site.label("P02"))
    do(project, rack, "connect-power")
    with pytest.raises(Refused, match="A01-P01, A01-P02"):
        do(project, rack, "connect-power")


def test_a_tick_from_a_laptop_that_ignores_the_demand_does_not_hold(at):
    site = at("connect-power")
    site.demand(Demand.CABLES)
    tick = {"run": 1, "step": "connect-power", "item": None, "verdict": "pass", "source": "tick"}
    site.project.append(site.rack, RecordKind.ATTEMPT, tick)
    assert state(site.project, site.rack, "connect-power") == "stale"
    site.demand(Demand.NONE)
    assert state(site.project, site.rack, "connect-power") == "passed"


def test_a_trunk_is_scanned_and_not_ticked_when_that_is_demanded(at):
    site = at("connect-mpo")
    site.demand(Demand.CABLES)
    with pytest.raises(Refused, match="demands a scan"):
        attempts.record(
            site.project, site.rack, "connect-mpo", attempts.Submission(item=site.cable("T01").id)
        )
    site.scan("connect-mpo", site.label("T01"))
    site.demand(Demand.PORTS)
    with pytest.raises(Refused, match="port in this rack"):
        site.scan("connect-mpo", site.label("T02"))
    site.scan("connect-mpo", site.port("T02"), site.label("T02"))
    assert site.ticked("T01") and site.ticked("T02")


def test_a_replaced_cord_is_scanned_afresh(at, cli):
    site = at("connect-power")
    site.scan("connect-power", site.label("P01"), site.label("P02"))
    words = ("A01", "A01-P01", "--by", "Technician", "--reason", "Cut", "--data", site.project.folder)
    assert cli("replace", *words).status == 0
    assert site.counts("connect-power")["scanned"] == 1


def test_a_blocked_step_takes_no_scan_and_a_procedure_names_its_own_steps(at):
    site = at("leave-nvlink")
    with pytest.raises(Refused, match="blocked"):
        site.scan("connect-power", site.label("P01"))
    step = site.project.progress(site.rack)["anchor"].step
    assert handling(replace(step, options={"connects": ["copper"]})).kinds == ("copper",)
    with pytest.raises(BadInput, match="list of these"):
        check_options(replace(step, options={"connects": ["coper"]}))


@pytest.mark.slow
async def test_the_app_lists_cords_and_copper_where_they_are_unplugged(at):
    site = at("leave-nvlink")
    async with drive(site.project) as ui:
        await ui.open(site.rack, "leave-nvlink")
        assert ui.shows("0 of 3 scanned") and ui.shows("stays in") and ui.shows("Done, 3 not scanned")
        await ui.scan(site.label("P01"), site.label("P01"), site.label("C01"), site.label("W01"))
        assert ui.shows("2 of 3 scanned") and ui.shows("is a coolant cable")
        await ui.press("y")
        assert ui.page.step == "drain"
    assert site.counts("leave-nvlink")["scanned"] == 2


@pytest.mark.slow
async def test_the_app_gives_a_wrong_port_no_tick(at):
    site = at("connect-mpo")
    async with drive(site.project) as ui:
        await ui.open(site.rack, "connect-mpo")
        await ui.scan(site.port("T02"))
        assert ui.shows("A01 T2 takes A01-T02")
        await ui.scan(site.label("T01"))
        assert ui.shows("A01-T01 belongs in A01 T1. A01 T2 takes A01-T02.")
        await ui.scan(site.label("T01"))
        assert not site.ticked("T01")
        await ui.scan(site.port("T01"), site.label("T01"), site.port("T02"), site.label("T02"))
        assert ui.page.step == "bend-radius" and ui.presses == 0
        await ui.scan(site.port("C01"), site.label("C01"))  # while a field has the cursor
        assert ui.shows("port checked")


@pytest.mark.slow
def test_the_sign_off_says_which_checks_were_made(at, tmp_path):
    site = at("connect-mpo")
    project, rack = site.project, site.rack
    site.scan("connect-mpo", site.port("T02"), site.label("T01"), site.port("T01"), site.label("T01"))
    site.scan("connect-mpo", site.label("T02"))
    advance(project, rack, "sign-moved")
    signoff.sign(project, [rack], supervisor(project))
    (tmp_path / "a.pdf").write_bytes(content := signoff.make_report(project, rack).content)
    first, *rest = (" ".join(page.split()) for page in pages(content))
    assert "plugged in: 2 of 7. Ports checked: 1 of 7." in first
    assert "A01-T01 was scanned in A01 T2, and belongs in A01 T1." in " ".join(rest)
    assert "some ports were not scanned" in " ".join(rest)
    assert documents.verify_pdf(tmp_path / "a.pdf").ok
    site.scan("connect-mpo", site.port("T01"), site.label("T02"))
    assert not project.progress(rack).signature("moved")
