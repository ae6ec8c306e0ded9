"""`fieldkit check cabling`: each tool's output against a plan."""

import json
import re

import pytest

from fieldkit.actions.extras.cabling.check import check_cabling
from fieldkit.common.errors import BadInput
from tests.cabling import fabrics
from tests.cabling.fabrics import LEAF, PLANNED, guid, ibnetdiscover, plan, swapped, without

WRITERS = [ibnetdiscover, fabrics.port_list, fabrics.iblinkinfo]
UNNAMED = "MT4129 ConnectX7   Mellanox Technologies"
HEADER = "label,from_device,from_port,to_device,to_port\n"


@pytest.fixture
def check(tmp_path):
    def run(dump, cables=None, name="dump.txt", **settings):
        if isinstance(dump, str):
            (tmp_path / name).write_text(dump, encoding="utf-8")
            dump = tmp_path / name
        (tmp_path / "plan.csv").write_text(cables or plan(PLANNED))
        return check_cabling(dump, [tmp_path / "plan.csv"], settings)

    return run


def kinds(judgement):
    return judgement.verdict, {fault["cable"]: fault["kind"] for fault in judgement.facts["faults"]}


@pytest.mark.parametrize("write", WRITERS)
def test_each_form_passes_as_planned_and_finds_a_swap_and_a_pulled_cable(check, write):
    extra = {"x": (("n9 mlx5_0", 1), (LEAF, 20))}
    clean = check(write(PLANNED | extra))
    assert (clean.verdict, clean.facts["as_planned"], clean.facts["unlisted"]) == ("pass", 5, 1)
    found = check(write(without(swapped(PLANNED, "A01-T07", "A01-T09"), "A01-T10")))
    assert kinds(found) == ("fail", {"A01-T07": "wrong-port", "A01-T09": "wrong-port", "A01-T10": "missing"})
    assert found.reasons[0] == "Swap A01-T07 and A01-T09 at leaf-04 (rack S01, U39), ports 7 and 9."
    assert len(found.reasons) == 2


@pytest.mark.parametrize("write", WRITERS)
def test_a_file_cut_anywhere_is_never_miscabled_and_passes_only_with_every_link(tmp_path, write):
    from fieldkit.readers.fabric_dumps import read_dumps

    text = write(PLANNED)
    last = max(text.rfind(sign) + len(sign) for sign in ("4xNDR", "' )", '"leaf-04" ( )'))
    for cut in range(0, last, 7):
        for dump in read_dumps(text[:cut].encode(), "dump.txt"):
            assert dump.doubts or not dump.links, text[:cut]


def test_a_cut_off_file_is_inconclusive_even_with_a_swap_in_it(check):
    text = ibnetdiscover(swapped(PLANNED, "A01-T07", "A01-T09"))
    verdict, faults = kinds(check(text[: text.rindex("\nvendid")]))
    assert (verdict, set(faults.values())) == ("inconclusive", {"peer-unknown"})
    assert check(ibnetdiscover(PLANNED) + "ibwarn: [1] mad_rpc: timed out\n").verdict == "inconclusive"


def test_wrong_port_wrong_device_and_a_stranger_in_a_planned_port(check):
    moved = PLANNED | {
        "A01-T07": (("n1 mlx5_0", 1), (LEAF, 11)),
        "A01-T08": (("n1 mlx5_1", 1), ("spine-1", 8)),
        "A01-T09": (("n7 mlx5_0", 1), (LEAF, 9)),
    }
    found = check(ibnetdiscover(moved))
    assert kinds(found)[1] == {"A01-T07": "wrong-port", "A01-T08": "wrong-device", "A01-T09": "wrong-device"}
    assert found.reasons[0] == "Move A01-T07 from port 11 to leaf-04 port 7 (rack S01, U39)."


def test_a_swap_is_named_where_both_ends_are_on_one_device(check):
    rails = PLANNED | {"A01-T08": (("n1 mlx5_1", 1), ("spine-1", 8))}
    found = check(ibnetdiscover(swapped(rails, "A01-T07", "A01-T08")), plan(rails))
    assert found.reasons == ("Swap A01-T07 and A01-T08 at n1 (rack A01, U12), ports mlx5_0 and mlx5_1.",)


def test_narrow_or_slow_by_the_plan_or_by_the_other_links(check):
    slow = ibnetdiscover(PLANNED, {"A01-T07": "2xNDR", "S01-U1": "4xHDR"})
    assert kinds(check(slow))[1] == {"A01-T07": "narrow-or-slow", "S01-U1": "narrow-or-slow"}
    assert check(slow, port_gbps="200").passed
    assert check(ibnetdiscover(PLANNED), port_gbps="800").facts["as_planned"] == 0


@pytest.mark.parametrize("name", [UNNAMED, "localhost mlx5_0", "ubuntu HCA-1"])
def test_an_unnamed_peer_is_unknown_until_the_plan_gives_its_guid(check, name):
    names = {"n1 mlx5_0": name, "n2 mlx5_0": name}
    dump = ibnetdiscover(PLANNED, names=names)
    assert kinds(check(dump)) == ("inconclusive", dict.fromkeys(("A01-T07", "A01-T09"), "peer-unknown"))
    header, *rows = plan(PLANNED).splitlines()
    cells = (f"{row},0x{guid(PLANNED[row.split(',')[0]][0][0])}" for row in rows)
    with_guids = "\n".join((f"{header},From GUID", *cells))
    assert check(dump, with_guids).passed
    crossed = swapped(PLANNED, "A01-T07", "A01-T09")
    assert check(ibnetdiscover(crossed, names=names), with_guids).reasons[0].startswith("Swap A01-T07")
    # The GUID counts before a name that was given to the wrong machine.
    misnamed = {"n1 mlx5_0": "n2 mlx5_0", "n2 mlx5_0": "n1 mlx5_0"}
    assert check(ibnetdiscover(crossed, names=misnamed), with_guids).verdict == "fail"


@pytest.mark.parametrize(
    "spell",
    [
        lambda n: f"P{n:02}",
        lambda n: f"Port {n}",
        lambda n: f"IB1/{n}",
        lambda n: f"1/{(n + 1) // 2}/{2 - n % 2}",
        lambda n: f"sw{(n + 1) // 2}p{2 - n % 2}",
    ],
)
def test_a_switch_port_has_several_spellings(check, spell):
    assert check(ibnetdiscover(PLANNED), plan(PLANNED, spell).replace(LEAF, "LEAF-04.example.com")).passed
    assert (
        check(ibnetdiscover(swapped(PLANNED, "A01-T07", "A01-T08")), plan(PLANNED, spell)).verdict == "fail"
    )


def test_a_host_port_that_cannot_be_compared_is_unknown(check):
    dump = ibnetdiscover(PLANNED)
    assert check(dump, plan(PLANNED).replace("mlx5_0", "HCA-1").replace("mlx5_1", "HCA-2")).passed
    for first, second in (("OSFP1", "OSFP2"), ("1", "2"), ("HCA-2", "HCA-3")):
        assert check(dump, plan(PLANNED).replace("mlx5_0", first).replace("mlx5_1", second)).verdict != "pass"
    assert check(dump, plan(PLANNED).replace("mlx5_", "OSFP")).verdict == "inconclusive"
    single = without(PLANNED, "A01-T08", "A01-T10")
    assert check(ibnetdiscover(single), plan(single).replace("mlx5_0", "1")).passed


def test_what_is_on_another_fabric(check):
    dump, rows = ibnetdiscover(PLANNED), plan(PLANNED)
    others = "M1,copper,A01,12,n1,bmc,S01,1,oob,3\nP1,power,A01,,PDU,in,Busway,,feed,1\n"
    found = check(dump, rows + others)
    assert (found.verdict, found.facts["not_judged"]) == ("pass", 1)
    assert kinds(check(dump, rows + "T,fibre,A01,12,n1,mlx5_7,S01,1,storage,3\n"))[1] == {"T": "peer-unknown"}
    assert kinds(check(dump, rows + f"D,copper,A01,12,n3,mlx5_0,S01,1,{LEAF},3\n"))[1] == {"D": "missing"}
    # A leaf that is off takes its hosts out of the dump with it.
    assert check(dump, rows + "D,copper,A01,12,n3,mlx5_0,S01,1,leaf-05,3\n").verdict == "inconclusive"


def test_the_ports_after_the_move_count_unless_asked(check):
    rows = HEADER.replace("\n", ",new_to_port\n") + f"T,n1,mlx5_0,{LEAF},1,7\n"
    assert check(ibnetdiscover(PLANNED), rows).passed
    assert check(ibnetdiscover(PLANNED), rows, when="before").verdict == "fail"


def test_the_later_of_two_dumps_counts(check, tmp_path):
    (folder := tmp_path / "dumps").mkdir()
    (folder / "a.txt").write_text(ibnetdiscover(without(PLANNED, "A01-T07"), day=7))
    (folder / "b.txt").write_bytes(ibnetdiscover(PLANNED).replace("\n", "\r\n").encode("utf-16"))
    assert kinds(check(folder)) == ("fail", {"A01-T07": "missing"})
    (folder / "a.txt").write_text(fabrics.iblinkinfo(without(PLANNED, "A01-T07")))
    assert check(folder).verdict == "inconclusive"


def test_a_damaged_file_beside_a_dump_is_a_doubt_and_a_photo_is_not(check, tmp_path):
    (folder := tmp_path / "dumps").mkdir()
    (folder / "a.txt").write_text(ibnetdiscover(PLANNED), encoding="utf-8")
    (folder / "rack.jpg").write_bytes(b"\xff\xd8CA \x81\x00\xff")
    assert check(folder).passed
    (folder / "later.tar.gz").write_bytes(b"\x1f\x8b\x08cut")
    found = check(folder)
    assert (found.verdict, "later.tar.gz" in found.reasons[0]) == ("inconclusive", True)


def _json0(peers):
    def entry(name, peer, port):
        chassis = {"id": [{"type": "mac", "value": "0c:29:ef:d9:1c:20"}], "name": [{"value": peer}]}
        ids = {"id": [{"type": "mac", "value": "0c:29:ef:d9:1c:21"}], "descr": [{"value": port}]}
        return {"name": name, "via": "LLDP", "chassis": [chassis], "port": [ids]}

    return json.dumps({"lldp": [{"interface": [entry(*peer) for peer in peers]}]}, indent=1)


def _json(peers):
    def entry(peer, port):
        return {
            "via": "LLDP",
            "chassis": {peer: {"id": {}}},
            "port": {"id": {"type": "ifname", "value": port}},
        }

    return json.dumps({"lldp": {"interface": [{name: entry(*far)} for name, *far in peers]}})


def _rows(header, row, footer=""):
    return lambda peers: header + "".join(row.format(*peer) for peer in peers) + footer.format(len(peers))


RULE = "-" * 79 + "\n"
LLDP = {
    "json0": _json0,
    "json": _json,
    "keyvalue": _rows(
        "", "lldp.{0}.via=LLDP\nlldp.{0}.chassis.name={1}\nlldp.{0}.port.ifname={2}\nlldp.{0}.port.ttl=120\n"
    ),
    "plain": _rows(
        f"{RULE}LLDP neighbors:\n{RULE}",
        "Interface:    {0}, via: LLDP\n  SysName:  {1}\n  PortID:   ifname {2}\n" + RULE,
    ),
    "arista": _rows(
        "Port       Neighbor Device ID     Neighbor Port ID    TTL\n", "{0:10} {1:22} {2:19} 120\n"
    ),
    "cisco": _rows(
        "Device ID            Local Intf      Hold-time  Capability  Port ID\n",
        "{1:21}{0:16}120        BR          {2}\n",
        "Total entries displayed: {}\n",
    ),
    "junos": _rows(
        "Local Interface    Parent Interface    Chassis Id          Port info     System Name\n",
        "{0:18} -                   2c:6b:f5:57:7e:c0   {2:13} {1}\n",
    ),
    "sonic": _rows(
        "LocalPort    RemoteDevice        RemotePortID    Capability    RemotePortDescr\n-----------  ---\n",
        "{0:12} {1:19} {2:15} BR            uplink\n",
        "-----\nTotal entries displayed:  {}\n",
    ),
    "cumulus": _rows(
        "Interface  Speed  Type  Remote Host         Remote Port\n---------  -----\n"
        "lo                loopback\n",
        "{0:10} 400G   swp   {1:19} {2}\n",
    ),
}
ETHERNET = (
    HEADER
    + "T1,tor,Ethernet1/1,spine-1,swp1\nT2,tor,Ethernet1/2,spine-1,2\nT3,tor,Ethernet1/3,spine-2,swp1\n"
)


@pytest.mark.parametrize("form", LLDP)
def test_lldp(check, form):
    def listing(*ports):
        peers = (("spine-1.example.com", "swp1"), ("spine-1", "swp2"), ("spine-2", "swp1"))
        return LLDP[form]([(f"Et1/{port}", *peer) for port, peer in zip(ports, peers, strict=False)])

    assert check(listing(1, 2, 3), ETHERNET).passed
    assert check(f"admin@tor:~$ lldpcli show neighbors\n{listing(1, 2, 3)}", ETHERNET).reasons == ()
    found = check(f"tor#show lldp neighbors\n{listing(2, 1)}\ntor#\n", ETHERNET)
    assert kinds(found)[1] == {"T1": "wrong-port", "T2": "wrong-port", "T3": "missing"}
    assert found.reasons[0].startswith("Swap T1 and T2 at ")
    assert check(listing(1, 2, 3), ETHERNET, device="other").verdict == "fail"


@pytest.mark.parametrize("form", ["json0", "json", "keyvalue", "plain", "arista", "cisco", "sonic"])
def test_lldp_that_is_cut_off_is_inconclusive(check, form):
    text = LLDP[form]([("Et1/1", "spine-1", "swp1"), ("Et1/2", "spine-1", "swp2")])
    assert check(text[: text.index("swp2") + 2], ETHERNET).verdict == "inconclusive"


@pytest.mark.parametrize("form", ["keyvalue", "plain", "arista", "junos", "cumulus"])
def test_lldp_that_may_be_cut_between_rows_shows_no_fault_unless_it_runs_past_the_port(check, form):
    one, two, three = ("Et1/1", "spine-1", "swp1"), ("Et1/2", "spine-1", "swp2"), ("Et1/3", "spine-2", "swp1")
    cut = check(LLDP[form]([one, two]), ETHERNET)
    assert kinds(cut) == ("inconclusive", {"T3": "peer-unknown"})
    assert "dump.txt ends at Et1/2 without T3, and may be cut off" in cut.reasons[0]
    assert check(LLDP[form]([three, one]), ETHERNET).verdict == "inconclusive"  # in no order
    assert kinds(check(LLDP[form]([one, three]), ETHERNET)) == ("fail", {"T2": "missing"})
    assert kinds(check(LLDP[form]([one, two, ("Ma1", "oob", "7")]), ETHERNET)) == ("fail", {"T3": "missing"})


@pytest.mark.parametrize(
    ("form", "title", "changed"),
    [
        ("cumulus", "Remote Port", "Remote Ports"),
        ("cumulus", "Type  Remote Host         Remote Port", "Type Remote Host Remote Port"),
        ("junos", "Port info     System Name", "Port info System Name"),
    ],
)
def test_lldp_with_a_title_that_heads_no_column_is_inconclusive(check, form, title, changed):
    text = LLDP[form]([("Et1/1", "spine-1", "swp1"), ("Et1/2", "spine-1", "swp2")]).replace(title, changed)
    found = check(f"tor#show lldp neighbors\n{text}\ntor#\n", ETHERNET)
    assert found.verdict == "inconclusive"
    assert "not understood" in found.reasons[0]


def test_lldp_must_say_whose_it_is_where_the_plan_does_not_settle_it(check):
    text, rows = _json([("p0", "tor", "swp1")]), HEADER + "T1,n1,p0,tor,swp1\nT2,n2,p0,tor,swp2\n"
    assert "does not say whose" in check(text, rows).reasons[0]
    assert kinds(check(text, rows, name="lldp_n2.json"))[1]["T2"] == "wrong-port"


def test_the_command(cli, tmp_path):
    (dump := tmp_path / "dump.txt").write_text(ibnetdiscover(swapped(PLANNED, "A01-T07", "A01-T09")))
    (before := tmp_path / "before.txt").write_text(ibnetdiscover(PLANNED, names={"n1 mlx5_0": UNNAMED}))
    (rows := tmp_path / "plan.csv").write_text(plan(PLANNED))
    ran = cli("check", "cabling", dump, f"plan={rows}", "--json")
    assert (ran.status, ran.json["verdict"], ran.json["facts"]["as_planned"]) == (1, "fail", 3)
    assert "Swap leaf-04:7 and leaf-04:9 at leaf-04" in cli("check", "cabling", dump, f"plan={before}").out
    assert cli("check", "cabling", before, f"plan={before}").status == 0
    for wrong in ([dump], [rows, f"plan={rows}"], [dump, "plan=absent.csv"], [dump, f"plan={rows}", "x=1"]):
        assert cli("check", "cabling", *wrong).status == 2


def test_a_plan_with_a_bad_row_is_refused(check):
    with pytest.raises(BadInput, match=r"plan\.csv, row 7"):
        check(ibnetdiscover(PLANNED), plan(PLANNED) + "T,glue,A01,1,a,1,A01,2,b,2\n")


def test_the_real_fabric(check, samples):
    path = samples / "cabling/ibnetdiscover-ndr-8-racks.txt"
    text, rows, unnamed = path.read_text(), [], 0
    for switch, block in re.findall(r'(?m)^Switch.*"MF0;(.*?):.*\n((?:\[.*\n)+)', text):
        for port, name in re.findall(r'(?m)^\[(\d+)\]\t"H-.*# "(.*)"', block):
            if "-p1-" in name.lower():
                rows.append(f"{switch}/{port},{','.join(name.split())},{switch},{port}\n")
            elif "Aggregation" not in name:
                rows.append(f"{switch}/{port},host-{len(rows)},mlx5_0,{switch},{port}\n")
                unnamed += 1
    found = check(path, HEADER + "".join(rows))
    assert (len(rows), found.facts["links"], found.facts["as_planned"]) == (542, 1074, 542 - unnamed)
    assert (found.verdict, set(kinds(found)[1].values())) == ("inconclusive", {"peer-unknown"})
    assert check_cabling(path, [path], {}).facts["as_planned"] == 1074


def test_the_other_real_captures(check, samples):
    folder = samples / "cabling"
    assert check(folder / "ibnetdiscover-no-links.txt").verdict == "inconclusive"
    edr = check(folder / "ibnetdiscover-ports-edr.txt", HEADER + "T,o0001,HCA-1,ib-i1l1s01,10\n")
    assert (edr.facts["as_planned"], edr.verdict) == (1, "inconclusive")  # its spine has no lines
    rows = HEADER + "A,node01,mlx5_0,leaf01,1\nB,node02,1,leaf01,2\nC,leaf01,7,spine01,1\n"
    for name in ("simulated-iblinkinfo.txt", "simulated-iblinkinfo-line-no-sm.txt"):
        assert check(folder / name, rows).passed
    arista = (
        HEADER + "A,sw,Ethernet3/1,tg104,Et3/2\nB,sw,Management1/1,dc1-rack11-tor1,1/1\nC,sw,Et1,n1,Et1\n"
    )
    assert kinds(check(folder / "arista-lldp-neighbors.txt", arista)) == (
        "inconclusive",
        {"C": "peer-unknown"},
    )
    dpu = HEADER + "A,dpu,p0,RNO1-M03-B17-IPMI-01,swp7\nB,dpu,p1,RNO1-M03-B17-IPMI-01,swp8\n"
    assert kinds(check(folder / "lldpcli-json-three-ports.json", dpu))[1] == {
        "A": "peer-unknown",
        "B": "wrong-port",
    }


@pytest.mark.parametrize(
    "pager",
    [
        " --More-- \r\x1b[K",
        f" --More-- {chr(8) * 10}{' ' * 10}{chr(8) * 10}",
        "---(more 50%)---\r\n",
        "--More--\n",
    ],
)
@pytest.mark.parametrize(
    ("rest", "status"), [("Et2  n2  eth0  120\ntor-1#", 0), ("tor-1#", 3), ("tor-1# show clock now\n", 3)]
)
def test_a_pager_is_passed_over_unless_the_listing_was_quit_there(cli, tmp_path, pager, rest, status):
    rows = (f"E{n},fibre,S01,tor-1,Ethernet{n},A01,n{n},eth0\n" for n in ((1,) if status else (1, 2)))
    head = "label,kind,from_rack,from_device,from_port,to_rack,to_device,to_port\n"
    (tmp_path / "plan.csv").write_text(head + "".join(rows))
    table = "Port  Neighbor Device ID  Neighbor Port ID  TTL\nEt1  n1  eth0  120\n"
    (tmp_path / "log.txt").write_bytes(f"tor-1#show lldp neighbors\n{table}{pager}{rest}".encode())
    assert cli("check", "cabling", tmp_path / "log.txt", f"plan={tmp_path / 'plan.csv'}").status == status
