"""Every parser that fieldkit has. Each function gives a reader of bytes, then valid inputs for it."""

import gzip
import io
import json
import os
import re
import shutil
import tarfile
import zipfile
from contextlib import suppress
from pathlib import Path
from threading import Event
from unittest.mock import patch

from fieldkit.actions.approvals import approving, asking, reading, redeeming
from fieldkit.actions.extras.cabling.check import check_cabling
from fieldkit.actions.instruments import register_text
from fieldkit.actions.instruments import setup as instruments
from fieldkit.actions.outputs import labels, signoff
from fieldkit.actions.outputs.export import export
from fieldkit.actions.plans import editing, edits, importing, procedures
from fieldkit.actions.project import key_files
from fieldkit.actions.project.paths import DATABASE
from fieldkit.actions.steps import fibre, hold
from fieldkit.actions.steps.fibre import manual
from fieldkit.actions.steps.fibre.check_loss import check_loss
from fieldkit.actions.sync import membership
from fieldkit.actions.sync.merge import merge
from fieldkit.actions.telemetry import pins
from fieldkit.actions.verify.records import verify_path
from fieldkit.actions.work import corrections, dock, runs
from fieldkit.actions.work.dry_run import dry_run
from fieldkit.actions.workstation import Workstation
from fieldkit.cli.formatting import attempt_line
from fieldkit.common import amounts, codes
from fieldkit.common.dates import parse_day
from fieldkit.common.errors import BadInput, FieldkitError
from fieldkit.common.numbers import number
from fieldkit.common.units import quantity
from fieldkit.common.user_input import line
from fieldkit.files import asset
from fieldkit.instruments import drivers, setups, transport
from fieldkit.instruments.drivers import topaz_7000
from fieldkit.instruments.errors import NoReading
from fieldkit.instruments.redfish.simulator import cdu, tray
from fieldkit.instruments.simulators.sor_writer import write_sor
from fieldkit.readers import scope_reports
from fieldkit.readers.archives import read_bundle
from fieldkit.readers.fibre_tables import read_results
from fieldkit.readers.fibre_tables.mapping import load_choices
from fieldkit.readers.gauge_logs import read_temperatures
from fieldkit.readers.photos import read_photo, thumbnail
from fieldkit.readers.plans import read_plans
from fieldkit.readers.plans.mapping import ColumnMap, load_maps
from fieldkit.rules.extras.redfish.replies import Capture
from fieldkit.rules.extras.redfish.verdict import judge_tray
from fieldkit.rules.extras.redfish.walk import tray_of
from fieldkit.rules.model.plan_fields import FIGURES
from fieldkit.rules.plan_import.cabling import from_text
from fieldkit.rules.records import ids, requests
from fieldkit.rules.records import transit_sheet as transit
from fieldkit.rules.records.ids import natural
from fieldkit.rules.records.record import Record, as_stored
from fieldkit.rules.records.signing import SigningKey, to_raw
from fieldkit.rules.signoff.exceptions import exceptions
from fieldkit.rules.steps.fibre.file_names import TrunkNames, fibre_in
from fieldkit.rules.steps.fibre.shots import loss_in
from fieldkit.sync import bundle, pack
from fieldkit.sync.bundle_layout import BundleLayout
from fieldkit.sync.layout import RemoteLayout
from fieldkit.sync.opening import open_place
from fieldkit.tui.resume import ResumePoint
from fieldkit.writers import qr_code
from fieldkit.writers.labels import zebra
from fieldkit.writers.labels.pattern import Pattern
from fieldkit.writers.labels.stock import find_stock
from fieldkit.writers.pdf.pictures import reduced
from tests import phone, plan_files
from tests.cabling import fabrics
from tests.cabling.test_check import LLDP
from tests.faults.mutations import reshaped
from tests.faults.workloads import fieldkit
from tests.instruments.support import PRO_3600
from tests.instruments.test_fuzz import FRAMES, Parrot
from tests.pxm import pxm
from tests.readers.node_logs import burning
from tests.readers.node_logs.outputs import HEALTHY, judged
from tests.support import PASSPHRASE, add_rack, advance, all_records, new_project, supervisor
from tests.writers.racks import trouble

PARSERS = {}


def parser(function):
    PARSERS[function.__name__.replace("_", "-")] = function
    return function


def from_file(path, read):
    def write_and_read(content):
        path.write_bytes(content)
        return read(path)

    return write_and_read


def from_keyboard(*readers):
    """Each reader gets each text, as a command line would hand it over."""

    def read(content):
        for reader in readers:
            with suppress(FieldkitError):
                reader(content.decode(errors="surrogateescape"))

    return read


def samples(pattern, read):
    """Real instruments' and tools' files, where there are any."""
    folder = os.environ.get("FIELDKIT_SAMPLES")
    for path in sorted(Path(folder).glob(pattern)) if folder else ():
        if len(content := path.read_bytes()) < 120_000:
            with suppress(BadInput):
                read(content)
                yield content


def storable(judgement):
    as_stored({"facts": judgement.facts, "reasons": judgement.reasons})
    return judgement


@parser
def plan(home):
    request = importing.Request((home / "plan.csv",))
    read = from_file(home / "plan.csv", lambda _: importing.preview(None, home, request))
    dated = "Rack,Start,Finish,Team\nA01,Mon 4/26/27 8:00 AM,5-May-27,Red\nA02,46502,2027-05-06,\n"
    netbox = "ID,Name,Status,Site,Location,Role,Height\n7,A01,Active,Hall 1,Room 2,Compute,48U\n"
    texts = (plan_files.RACKS, plan_files.DEVICES, plan_files.CABLES, dated, netbox)
    return (
        read,
        *map(str.encode, texts),
        asset("demo", "racks.csv").read_bytes(),
        *samples("plans/*.csv", read),
    )


@parser
def workbook(home):
    with new_project(home / "data") as project:
        add_rack(project)
        importing.write_plan(project, path := home / "plan.xlsx")
    read = from_file(path, lambda _: importing.preview(None, home, importing.Request((path,))))
    return read, path.read_bytes()


@parser
def microscope_report(home):
    def read(content):
        scope_reports.read_report(content, "report.txt")
        scope_reports.read_table(content, "ends.csv")

    return (
        read,
        b"Cable ID: T1\nEnd A: PASS\nEnd B\nResult: FAIL\n",
        b"<html><style>.fail{}</style><tr><td>Result</td><td>Pass</td></tr></html>",
        b"trunk,end,verdict,file,note\nT1,A,pass,1.jpg,\nT1,B,fail,2.jpg,dust\n",
    )


@parser
def redfish_reply(home):
    tree = {path: json.dumps(body) for path, body in (cdu("C1") | tray("SN1", slot=1)).items()}

    def read(content):
        for place in tree:
            replies = {**tree, place: content.decode(errors="replace")}
            found = tray_of(
                Capture("https://bmc"), lambda link, _, got=replies: got.get(link.rstrip("/"), 404)
            )
            storable(judge_tray(found, 4))

    return read, *(text.encode() for text in tree.values())


@parser
def gauge_log(home):
    def read(content):
        with suppress(BadInput):
            read_temperatures(content, "log.csv")
        (path := home / "log.csv").write_bytes(content)
        if storable(hold.check_file(path, {"operating_bar": "3"})).passed:
            assert not re.search(rb"\n[1-8]\d0,4\.3\d,20\r?\n", content), "A leaking loop passed."

    times = range(0, 901, 10)
    logs = (
        ("seconds,bar,degC", *(f"{seconds},{'4.60' if seconds < 450 else '4.30'},20" for seconds in times)),
        ("Gauge 7", "Time (s);Pressure (psi)", *(f"{seconds},0;66,7" for seconds in times)),
        ("seconds\tkPa", *(f"{seconds}\t460" for seconds in times)),
    )
    return read, *("".join(f"{row}\n" for row in rows).encode() for rows in logs)


@parser
def trace(home):
    settings = {"pairs": "2", "launch_m": "100", "receive_m": "100"}
    link = {"cable_id": "T1", "fibre_id": 1, "pairs": 2, "length_m": 30, "tiny": True}
    good, dirty = write_sor(**link), write_sor(**link, losses_db=["0.92", "0.27"])
    check = from_file(home / "trace.sor", lambda path: storable(fibre.check_file(path, settings)))

    def read(content):
        if check(content).passed:
            assert content[-2:] != dirty[-2:], "A dirty connector passed."

    return read, *[good, dirty] * 10, *samples("sor/*.sor", read)


@parser
def fibre_table(home):
    return (
        lambda content: read_results(content, "results.csv"),
        b"trunk,fibre,wavelength,pair,loss\nT1,1,850,1,0.31\nT1,1,850,2,0.751\nT1,2,850,2,1.250\n",
        b"Rack A01\n\nCable ID;Fiber #;nm;Pair 1 (dB);Pair 2 (dB)\r\nT1;F01;850 nm;0,31;0,751 dB\r\n",
    )


@parser
def loss_test(home):
    check = from_file(home / "loss", lambda path: storable(check_loss(path, {"budget_db": "1.9"})))
    table = b"Reference: 1-cord\ncable,fibre,IL 850,IL 1300,polarity\nT1,1,0.61,0.42,B\nT1,2,1.31,-0.05,B\n"
    wide = b"Cable,nm,Fibre 1,Fibre 2\nT1,850,0.61,>40\n,1300,0.42,LO\n"
    return check, pxm(fibres=2), pxm(fibres=1, top=2.5), table, wide


@parser
def log(home):
    def read(content):
        return storable(judged(content, gpus=2, ports=2, nvlinks=18, min_busbw=1, min_seconds=60))

    burn = burning.log(20, 12, fault="dies").encode()
    lost = b"Unable to determine the device handle for GPU0000:18:00.0: Unknown Error\n"
    healthy = (log.text.encode() for log in HEALTHY.values())
    return read, burn, lost, *healthy, *samples("commissioning/*/*", read)


@parser
def packing_list(home):
    return (
        lambda content: storable(judged(content, "packing.csv")),
        b"Host,Serial,BMC MAC,GUIDs\nn1,SN1,00:11:22:33:44:55,0x0011223344556677 0011223344556678\n",
        b"Order 7\n\nSlot;S/N;MAC\r\n1;SN1;0011.2233.4455\r\n2;SN2;00-11-22-33-44-56\r\n",
    )


@parser
def fabric_dump(home):
    (plan := home / "plan.csv").write_text(fabrics.plan(fabrics.PLANNED))
    crossed = fabrics.swapped(fabrics.PLANNED, "A01-T07", "A01-T09")

    def read(content):
        (path := home / "dump.txt").write_bytes(content)
        read_plans([path])
        assert not storable(check_cabling(path, [plan], {})).passed, "A swap passed."

    dumps = [write(crossed) for write in (fabrics.ibnetdiscover, fabrics.port_list, fabrics.iblinkinfo)]
    dumps += (f"n1#show lldp neighbors\n{write([('Et1', 'leaf-04', 'swp7')])}" for write in LLDP.values())
    return read, *(dump.encode() for dump in dumps)


@parser
def archive(home):
    zipped, tarred = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as out:
        out.writestr("node/gpus.log", "GPU 0\n" * 20)
    with tarfile.open(fileobj=tarred, mode="w", format=tarfile.PAX_FORMAT) as out:
        (member := tarfile.TarInfo("nöde/gpus.log")).size = 6
        out.addfile(member, io.BytesIO(b"GPU 0\n"))
    tar = tarred.getvalue()[:3072]
    return from_file(home / "logs", read_bundle), zipped.getvalue(), tar, gzip.compress(tar)


@parser
def procedure(home):
    paths = sorted(asset("procedures").glob("*.toml"))
    return from_file(home / "site.toml", procedures.check), *(path.read_bytes() for path in paths)


@parser
def transit_sheet(home):
    """Its content is changed before it is signed, since a signature stops any change after."""
    key = SigningKey()

    def read(content):
        body = bytes.fromhex(key.public) + codes.deflate(content, transit._LIKELY)
        code = codes.encode(transit.PREFIX, to_raw(key.sign(transit._SIGNED + body)) + body)
        from_keyboard(lambda text: transit.decode(dock.code_in(text)))(content)
        return transit.decode(dock.code_in(code))

    head = ["a" * 8, "R1", "A01", 1, "b" * 8, "c" * 12, 1, "Technician", "2026-01-01 03:00"]
    return read, json.dumps([*head, {"seal": "1"}, ["energised"], [["P1", "A", "Dent", "d" * 8]], 0]).encode()


@parser
def stock(home):
    tables = asset("stock.toml").read_bytes().split(b"\n[")[1:]
    return from_file(home / "stock.toml", lambda path: find_stock(str(path))), *(b"[" + one for one in tables)


@parser
def replies(home):
    @patch.object(topaz_7000, "_GRACE_SECONDS", -1000)
    @patch.multiple(transport, REPLY_SECONDS=-1, _open=None)  # only here: other parsers open real simulators
    def read(content):  # a port's buffer gives no more than 4096 bytes at once
        for name in FRAMES:
            driver = drivers.driver(name, PRO_3600 if name == "text" else {})
            transport._open = lambda *_, driver=driver: Parrot(content[:4096], not driver.interval)
            driver.line = transport.SerialLine("parrot", driver.framing, speed=1e9)
            with suppress(NoReading):
                driver.identify()
            with suppress(NoReading):
                driver.capture(Event()) if name == "topaz-7000" else driver.read()

    return read, *FRAMES.values()


@parser
def driver_settings(home):
    text = "".join(f"{name} = '{value}'\n" for name, value in PRO_3600.items())
    read = from_file(home / "text.toml", lambda path: drivers.driver("text", instruments.read_settings(path)))
    return read, text.encode()


@parser
def laptop_files(home):
    """The small JSON files in a data folder and a place."""
    with new_project(home / "data", practice=True) as project:
        setups.save(home / "setups", project.instruments.setups()[:1])
    (shelf := RemoteLayout(open_place(str(home / "stick")))).start()
    (marker,) = (home / "stick").rglob("*.json")

    def read(content):
        for path in (home / "place.json", home / "fibre-columns.json", home / pins.FILE, marker):
            path.write_bytes(content)
        ResumePoint.kept(home)
        with suppress(BadInput):
            shelf.identity()
        with suppress(BadInput):
            load_maps(marker)
        with suppress(BadInput):
            load_choices(home)
        with suppress(BadInput):
            pins.Pins(home).check("bmc", "ab" * 32)
        with suppress(BadInput):
            for setup in setups.load(marker):
                ids.fold(setup.name + setup.serial + setup.model + setup.driver + setup.adapter.device)

    others = b'{"cab|db": {"trunk": "Cab"}}', b'{"bmc": ["abab"]}'
    maps = b'[{"header": ["Cab"], "columns": {"Cab": "rack"}}]'
    place = b'{"rack": "R1", "step": "drain", "draft": {"seal": "1"}}'
    return read, (home / "setups").read_bytes(), marker.read_bytes(), maps, place, *others


@parser
def key_file(home):
    key = SigningKey()
    key_files.save_laptop_key(home, key)
    key_files.save_supervisor_key(path := home / "supervisor.key", key, PASSPHRASE)

    def read(content):
        (home / key_files.LAPTOP_KEY).write_bytes(content)
        path.write_bytes(content)
        with suppress(BadInput):
            return key_files.laptop_key(home).sign(b"")
        opened = key_files.open_supervisor_key(path, PASSPHRASE)
        assert opened is None or opened.public == key.public, "Another key came out."
        return None

    return read, path.read_bytes(), *[(home / key_files.LAPTOP_KEY).read_bytes()] * 3


@parser
def numbers_and_units(home):
    read = from_keyboard(
        *(
            number,
            amounts.size,
            amounts.rate,
            amounts.duration,
            amounts.days,
            amounts.money,
            loss_in,
            labels.offset_in,
        ),
        *(figure.clean for figure in {(f.unit, f.whole, f.choices): f for f in FIGURES.values()}.values()),
        *(lambda text, unit=unit: quantity(text, unit) for unit in ("m", "kg", "bar")),
        *(lambda text, unit=unit: register_text.accuracy_of(text, unit) for unit in ("bar", "deg")),
        lambda text: manual.losses_in(text, 2),
        manual.dark_in,
    )
    texts = (
        "4.5|1 250,5|1.5 TiB|100 Gbps|12 GB/s|1h30m|4-16 weeks|$1.2M|0.31 dB|1,-0.5|30 ft|65 psi|±0.5%|1-4, 9"
    )
    return read, *texts.encode().split(b"|")


@parser
def dates_and_names(home):
    with new_project(home / "data") as project:
        names = TrunkNames(project.plan(add_rack(project)), ["A01", "A02"])
    read = from_keyboard(
        *(parse_day, membership.time_in, ids.id_in, natural, zebra.address, names.trunk_in, fibre_in),
        *(lambda text, name=name: from_text(name, text) for name in ("kind", "unused", "wavelengths_nm")),
        lambda text: line(text, "The name"),
        lambda text: ColumnMap.typed([text]),
        lambda text: Pattern(text).fill({"position": "A01", "unit": text}),
    )
    texts = (
        "2026-03-02|2 Mar 2026|13/03/26|2026-03-02 14:05+01:00|$R0123456789AB|A01-T01_F03_850.sor|Cab=rack"
    )
    return read, *f"{texts}|{{position}}-{{unit}}:{{port}}|127.0.0.1:9100|1-4,9-12".encode().split(b"|")


def _signed(home):
    with new_project(home / "data", practice=True) as project:
        trouble(project, rack := add_rack(project, trunks=1, nodes="1"))
        signoff.sign(project, [rack], supervisor(project))
    return Workstation(home / "data"), rack


def _only_whole(path, whole, verified=None):
    """Whatever is signed verifies only as it was written."""

    def read(content):
        path.write_bytes(content)
        assert verify_path(verified or path).ok == (content == whole), "A changed file verified."

    return read, whole


@parser
def sign_off(home):
    project, rack = _signed(home)
    with project:
        return _only_whole(home / "signoff.pdf", signoff.make_report(project, rack).content)


@parser
def manifest(home):
    with _signed(home)[0] as project:
        export(project, [], home / "pack")
    return _only_whole(path := home / "pack" / "manifest.json", path.read_bytes(), home / "pack")


@parser
def zipped_pack(home):
    with _signed(home)[0] as project:
        export(project, [], home / "pack")
    path = Path(shutil.make_archive(home / "pack", "zip", home, "pack"))
    return from_file(path, verify_path), path.read_bytes()


@parser
def sync_pack(home):
    with new_project(home / "data") as project:
        advance(project, rack := add_rack(project, trunks=1), "isolate")
        records, header = project.history(rack).records, pack.PackHeader(project.id, project.name, False)

    def read(content):
        assert {r.id for r in pack.decode(content).records} <= {r.id for r in records}, (
            "A record was made up."
        )

    return read, pack.encode(header, records)


@parser
def sync_bundle(home):
    """Named for whatever index it has, as anyone who can write to a place could name it."""
    (shelf := RemoteLayout(open_place(str(home / "stick")))).start()
    bundles = BundleLayout(shelf.place, "0" * 32)
    contents = {pack.digest(content): content for content in (b"a trace" * 9, b"", b"a photo", b"a log" * 30)}

    def read(content):
        index = content
        with suppress(BadInput):
            index = content[: bundle.index_size(content)]
        path = home / "stick" / "fieldkit" / bundles.folder_name(0) / f"00000001-{pack.digest(index)}.bundle"
        shutil.rmtree(path.parent, ignore_errors=True)
        path.parent.mkdir(parents=True)
        path.write_bytes(content)
        (entry,) = bundles.bundles()
        for key, found in bundles.read(entry, bundles.index(entry)).items():
            assert contents.get(key) == found, "An attachment was made up."

    return read, bundle.encode_index(contents) + b"".join(contents.values())


@parser
def invitation(home):
    with new_project(home / "data") as project:
        membership.invite(project, path := home / "crew.invite", supervisor=supervisor(project))

    def join(path):
        shutil.rmtree(home / "new", ignore_errors=True)
        try:
            membership.join(home / "new", path, "Technician").close()
        except FieldkitError:
            assert not (home / "new" / DATABASE).exists(), "A refused invitation left a project."
            verify_path(path)

    return from_file(path, join), path.read_bytes()


@parser
def request_code(home):
    """With a good checksum but of any shape, as anyone could write one."""
    project = new_project(home / "data")
    rack = add_rack(project)
    advance(project, rack, "map-topology")
    actions = (
        lambda key: corrections.waive(project, rack, "map-topology", "No access", supervisor=key),
        lambda key: runs.begin_run(project, rack, reason="Rollback", supervisor=key),
        lambda key: editing.set_figures(project, rack, {"operating_bar": "2"}, supervisor=key),
        lambda key: edits.set_rack_type(project, "site", {}, like="nvl72", supervisor=key),
    )
    drafts = [asking.ask(project, action).drafts[0] for action in actions]
    wide = project.state.dag.records.__contains__

    def read(content):
        owner, kind, data = json.loads(content)
        made = [
            requests.Draft(owner, kind, data, tuple(filter(None if owner else wide, drafts[0].parents)), True)
        ]
        code = requests.write_request(
            project.id, project.key.public, "T", project.clock.now(), made, wide, str
        )
        seen = approving.examine(project, requests.read_request(code, project.id))
        with dry_run(project):
            redeeming.redeem(project, approving.approve(project, seen, supervisor(project)))

    def in_its_data(content, chance):
        *head, data = json.loads(content)
        return json.dumps([*head, reshaped(data, chance)]).encode()

    read.mutated = in_its_data
    return read, *(json.dumps([one.rack, one.kind, one.data]).encode() for one in drafts)


@parser
def record(home):
    """Properly signed but of any shape, as a faulty or later release might write one."""
    project, rack = _signed(home)
    signer, by_shape = supervisor(project), {}
    for one in all_records(project)[1:]:
        shape = one.kind, *one.data, *one.data.get("readings", ())
        by_shape[shape] = json.dumps([one.rack, one.kind, one.data]).encode()

    def read(content):
        of, kind, data = json.loads(content)
        parents = (project.history(of) if of else project.state).dag.heads
        made = Record.make(
            project.key, project=project.id, rack=of, kind=kind, data=data, person="Technician",
            time=project.clock.now(), parents=parents, endorser=signer,
        )  # fmt: skip
        with suppress(InterruptedError), project.writing():
            merge(project, [Record.checked(made.body, made.signature)])
            progress = project.progress(rack)
            exceptions(progress)
            if attempt := progress.history.attempts.get(made.id):
                attempt_line(progress.plan, attempt)
            raise InterruptedError  # takes it out again

    def in_its_data(content, chance):
        *head, data = json.loads(content)
        return json.dumps([*head, reshaped(data, chance)]).encode()

    read.mutated = in_its_data
    return read, *by_shape.values()


@parser
def acceptance_report(home):
    from fieldkit.actions.acceptance.report import read_report

    def read(content):
        (path := home / "report.json").write_bytes(content)
        return [check.traffic for check in read_report(path).checks]

    whole = json.loads((Path(__file__).parent.parent / "acceptance/reports/simulated.json").read_bytes())
    return read, json.dumps(whole | {"checks": whole["checks"][:2]}).encode()


@parser
def photo(home):
    shots = (phone.jpeg(1, "R0123456789AB", sideways=True), phone.jpeg(2, exif=False), phone.HEIC)
    phone.picture(3, size=(40, 30)).save(png := io.BytesIO(), "PNG")
    return lambda content: (read_photo("a.jpg", content), thumbnail(content, 64)), *shots, png.getvalue()


@parser
def logo(home):
    phone.picture(3, size=(40, 30)).convert("RGBA").save(png := io.BytesIO(), "PNG")
    return lambda content: reduced(content, 20, lossless=True), png.getvalue(), phone.jpeg(1, size=(40, 30))


@parser
def approval(home):
    """As a messenger hands it on: typed, in a text file, or as a picture of its QR."""
    project = new_project(home / "data")
    advance(project, rack := add_rack(project, trunks=1), "map-topology")
    asked = asking.ask(
        project, lambda key: corrections.waive(project, rack, "map-topology", "No access", supervisor=key)
    )
    code = requests.write_approval(asked, supervisor(project), "Supervisor")

    def read(content):
        (path := home / ("code.png" if content.startswith(b"\x89") else "code.txt")).write_bytes(content)
        given = reading.code_in([str(path)])
        with dry_run(project):
            redeeming.redeem(project, given)
        assert requests.read_approval(given) == requests.read_approval(code), "An altered approval held."

    return read, code.encode(), qr_code.png([code])


@parser
def database(home):
    """A few bytes spoilt anywhere. Commands say so, or give the true answer."""
    data, path = home / "data", home / "data" / DATABASE
    with new_project(data) as project:
        advance(project, add_rack(project, trunks=1), "refill")
    for command in (("sync", home / "stick"), ("leak", "A01", "--by", "Technician")):
        fieldkit(data, *command)
    truth, whole = fieldkit(data, "status", "A01").json["steps"], path.read_bytes()

    def read(content):
        for leftover in data.glob(f"{DATABASE}*"):
            leftover.unlink()
        path.write_bytes(content)
        answers = [fieldkit(data, *words) for words in (["status"], ["status", "A01"], ["sync", "--list"])]
        sound = fieldkit(data, "verify").status == 0
        if (log := data / "errors.log").exists():
            logged = log.read_text(encoding="utf-8")
            log.unlink()
            named = all("did not pass" in one.err for one in answers if "unexpected" in one.err)
            assert named and not sound, " ".join(logged.split())[-200:]
        assert not sound or not any(answer.status for answer in answers), "verify missed it."
        assert answers[1].status or answers[1].json["steps"] == truth, "Damage changed a step's state."

    def in_place(content, chance):
        content = bytearray(content)
        for _ in range(chance.choice((1, 2, 4))):
            page = chance.choice(pages) * 4096
            at = chance.choice([at for at in range(page, page + 4096) if content[at]])
            content[at] ^= 1 << chance.randrange(8)
        return bytes(content)

    # Most pages hold records, so those of the indexes and the small tables are chosen more often.
    kinds = [whole[at : at + 4096] for at in range(0, len(whole), 4096)]
    pages = [n for n, page in enumerate(kinds) for _ in range(1 if b'"parents"' in page else 5) if any(page)]
    read.mutated = in_place
    return read, whole
