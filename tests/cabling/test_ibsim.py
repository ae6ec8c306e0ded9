"""The real ibnetdiscover and iblinkinfo, on a fabric that ibsim simulates from a plan with random faults."""

import os
import random
import subprocess
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from fieldkit.actions.extras.cabling.check import check_cabling
from tests.cabling import fabrics
from tests.needs import need_program

pytestmark = pytest.mark.slow

LINKS = fabrics.fat_tree(12, per_leaf=16)
COMMANDS = (["ibnetdiscover"], ["ibnetdiscover", "-p"], ["iblinkinfo"], ["iblinkinfo", "-l"])


@contextmanager
def simulated(links, folder):
    """Yields a function that runs a tool on the fabric. The preloaded library hides any real adapter."""
    ibsim = need_program("ibsim", "ibsim-utils")
    library = next(Path("/usr/lib").glob("**/umad2sim/libumad2sim.so"))
    (folder / "fabric.net").write_text(fabrics.ibnetdiscover(links, lid=0))
    env = {"PATH": f"{os.environ['PATH']}:/usr/sbin", "IBSIM_SOCKNAME": f"fieldkit-{uuid.uuid4().hex[:12]}"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([ibsim, "-s", "fabric.net"], cwd=folder, env=env, text=True, **pipes) as server:
        try:
            assert any("ready" in line for line in server.stdout), "ibsim did not start"
            yield (
                lambda words: (
                    subprocess.run(
                        words,
                        cwd=folder,
                        env=env | {"LD_PRELOAD": str(library)},
                        capture_output=True,
                        timeout=60,
                        check=True,
                    ).stdout
                )
            )
        finally:
            server.kill()


@pytest.mark.parametrize("seed", range(6))
def test_exactly_the_planted_faults_are_found(tmp_path, seed):
    chance, links = random.Random(seed), LINKS
    labels = chance.sample([label for label in LINKS if label[0] == "A"], 3 * seed)
    swaps, pulled = list(zip(labels[:seed], labels[seed : 2 * seed], strict=True)), labels[2 * seed :]
    pulled += ["S01-U2"] * (seed % 2)
    for pair in swaps:
        links = fabrics.swapped(links, *pair, side=chance.randrange(2))
    (plan := tmp_path / "plan.csv").write_text(fabrics.plan(LINKS))
    with simulated(fabrics.without(links, *pulled), tmp_path) as run:
        for words in COMMANDS:
            (dump := tmp_path / "dump.txt").write_bytes(run(words))
            found = check_cabling(dump, [plan], {})
            faults = {one["cable"]: one["swap_with"] or one["kind"] for one in found.facts["faults"]}
            assert faults == dict(swaps) | {b: a for a, b in swaps} | dict.fromkeys(pulled, "missing"), words
            assert found.verdict == ("fail" if seed else "pass")
            assert (found.facts["as_planned"], len(found.reasons)) == (
                len(LINKS) - len(faults),
                seed + len(pulled),
            )
