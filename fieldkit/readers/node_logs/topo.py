"""`nvidia-smi topo -m`. Only the GPU rows' first cells count, since the legend names every kind of link."""

import re
from collections import Counter
from collections.abc import Iterator

from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section

_LINK = re.compile(r"NV\d{1,3}|SYS|SOC|NODE|PHB|PXB|PIX")


def read(section: Section) -> Iterator[Output]:
    # A terminal that drops the escape character leaves the rest of the underline code.
    for _, block in section.blocks(r"^(?:\[4m)?GPU0[ \t]+(?:GPU1|NIC0|mlx\d|CPU)"):
        header, *lines = (line.split() for line in block.split("\n"))
        count = min(256, sum(bool(re.search(r"GPU\d", name)) for name in header))
        rows = [line[1 : count + 1] for at, line in enumerate(lines[:count]) if line[0] == f"GPU{at}"]
        whole = len(rows) == count and all(
            len(row) == count
            and all(cell == "X" if a == b else _LINK.fullmatch(cell) for b, cell in enumerate(row))
            for a, row in enumerate(rows)
        )
        cells = {
            (a, b): cell for a, row in enumerate(rows) for b, cell in enumerate(row) if _LINK.fullmatch(cell)
        }
        kinds = Counter(cell for (a, b), cell in cells.items() if a < b)
        usual = max(kinds, key=lambda kind: (kind.startswith("NV"), len(kind), kind), default="")
        odd = {(min(pair), max(pair), cell) for pair, cell in cells.items() if cell != usual}
        # Without a switch, a GPU's links are shared out among its peers.
        shares = [sum(int(cell[2:]) for cell in row if re.fullmatch(r"NV\d{1,3}", cell)) for row in rows]
        yield {
            "format": "topo",
            "complete": whole,
            "gpus": [{"index": index} for index in range(count)],
            "pairs": dict(kinds),
            "best": usual,
            "others": [list(pair) for pair in sorted(odd)],
            **({"peer_links": shares} if whole and count > 2 else {}),
        }


READER = LogReader(read, [LogFormat("topo", "nvidia-smi topo -m", {"nvlink-topology"})], ["nvidia-smi"])
