"""Small fabrics, written as each tool would print them."""

import hashlib
from collections import defaultdict

# A link is two ends. An end is a node's description and a port; a description with a space is an adapter's.
LEAF = "leaf-04"
PLANNED = {
    "A01-T07": (("n1 mlx5_0", 1), (LEAF, 7)),
    "A01-T08": (("n1 mlx5_1", 1), (LEAF, 8)),
    "A01-T09": (("n2 mlx5_0", 1), (LEAF, 9)),
    "A01-T10": (("n2 mlx5_1", 1), (LEAF, 10)),
    "S01-U1": ((LEAF, 33), ("spine-1", 1)),
}


def guid(node):
    return hashlib.sha256(node.encode()).hexdigest()[:15] + "0"


def is_host(node):
    return " " in node


def swapped(links, one, other, side=1):
    first, second = list(links[one]), list(links[other])
    first[side], second[side] = second[side], first[side]
    return links | {one: tuple(first), other: tuple(second)}


def without(links, *labels):
    return {label: link for label, link in links.items() if label not in labels}


def _ports(links):
    nodes = defaultdict(dict)
    for label, (a, b) in links.items():
        nodes[a[0]][a[1]], nodes[b[0]][b[1]] = (*b, label), (*a, label)
    return dict(sorted(nodes.items(), key=lambda node: is_host(node[0])))  # the tools end where they began


def ibnetdiscover(links, rates=(), names=(), day=6, lid=5):
    """`rates` is by label, and `names` replaces a node's description."""
    rates, names = dict(rates), dict(names)
    lines = ["#", f"# Topology file: generated on Wed Aug {day:2} 16:11:23 2098", "#"]

    def called(node):
        return names.get(node, node if is_host(node) else f"MF0;{node}:MQM9701/U1")

    for node, ports in _ports(links).items():
        own = guid(node)
        lines += ["", "vendid=0x2c9", f"sysimgguid=0x{own}"]
        if is_host(node):
            lines += [f"caguid=0x{own}", f'Ca\t1 "H-{own}"\t\t# "{called(node)}"']
        else:
            lines += [f"switchguid=0x{own}({own})"]
            lines += [f'Switch\t65 "S-{own}"\t\t# "{called(node)}" enhanced port 0 lid {lid} lmc 0']
        for number, (peer, port, label) in sorted(ports.items()):
            far = f'"H-{guid(peer)}"[{port}]({guid(peer)}) ' if is_host(peer) else f'"S-{guid(peer)}"[{port}]'
            rate = rates.get(label, "4xNDR")
            near, address = (f"({own}) ", f"lid {lid} lmc 0 ") if is_host(node) else ("", "")
            lines.append(f'[{number}]{near}\t{far}\t\t# {address}"{called(peer)}" lid {lid} {rate}')
    return "\n".join(lines) + "\n"


def port_list(links):
    def end(node, port):
        return f"{'CA' if is_host(node) else 'SW'}     5 {port:2} 0x{guid(node)}"

    rows = (
        f"{end(node, number)} 4x NDR - {end(peer, port)} ( '{node}' - '{peer}' )\n"
        for node, ports in _ports(links).items()
        for number, (peer, port, _) in ports.items()
    )
    return f"{end(LEAF, 64)} 4x SDR                                    '{LEAF}'\n" + "".join(rows)


def iblinkinfo(links):
    lines = []
    for node, ports in _ports(links).items():
        lines.append(f"CA: {node}:" if is_host(node) else f"Switch: 0x{guid(node)} {node}:")
        for number, (peer, port, _) in ports.items():
            own = f"0x{guid(node)}" if is_host(node) else ""
            state = "4X        106.25 Gbps Active/  LinkUp"
            lines.append(
                f'      {own}      0 {number:4}[  ] ==( {state})==>       0 {port:4}[  ] "{peer}" ( )'
            )
        lines += (
            []
            if is_host(node)
            else ['           0   64[  ] ==(                Down/ Polling)==>             [  ] "" ( )']
        )
    return "\n".join(lines) + "\n"


def plan(links, spell=str):
    rows = ["label,kind,from_rack,from_unit,from_device,from_port,to_rack,to_unit,to_device,to_port"]
    for label, ends in links.items():
        cells = [
            (label[:3], "12", *node.split()) if is_host(node) else ("S01", "39", node, spell(port))
            for node, port in ends
        ]
        rows.append(",".join((label, "fibre", *cells[0], *cells[1])))
    return "\n".join(rows) + "\n"


def fat_tree(hosts, per_leaf=32):
    """Four adapters a host, and two uplinks a leaf."""
    links = {}
    for at in range(4 * hosts):
        leaf, port = divmod(at, per_leaf)
        links[f"A01-T{at}"] = (f"n{at // 4} mlx5_{at % 4}", 1), (f"leaf-{leaf}", port + 1)
    for at in range(2 * (leaf + 1)):
        links[f"S01-U{at}"] = (f"leaf-{at // 2}", 63 + at % 2), (f"spine-{at // 64}", at % 64 + 1)
    return links
