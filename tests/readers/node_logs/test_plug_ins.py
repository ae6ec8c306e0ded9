"""A log format is one module, which is found without being listed and declares what it reads."""

import sys
from contextlib import contextmanager
from importlib import invalidate_caches

import pytest

from fieldkit.common import registry
from fieldkit.common.errors import BadInput
from fieldkit.readers import node_logs
from fieldkit.readers.node_logs.shared import LogFormat
from fieldkit.rules.steps.log.checks import judge_step
from fieldkit.rules.steps.log.outputs import FORMATS_0_1, TOOLS_0_1
from fieldkit.rules.steps.log.requirements import LogRequirements
from tests.actions.steps.test_log import Rack, said
from tests.readers.node_logs.outputs import HEALTHY, judged, unmarked
from tests.support import misjudged, new_project

TOY_GPUS = '''
"""`gpulist`: one line for each GPU, then `end`."""

import re
from collections.abc import Iterator

from fieldkit.readers.node_logs.shared import LogFormat, LogReader, Output, Section
from fieldkit.rules.steps.log.outputs import ListedGpu


def read(section: Section) -> Iterator[Output]:
    rows = re.findall(r"^card(\\d+) (GPU-\\S+)$", section.text, re.MULTILINE)
    if gpus := [ListedGpu(index=int(index), uuid=uuid) for index, uuid in rows]:
        yield {"format": "gpulist", "complete": section.lines[-1] == "end", "gpus": gpus}


READER = LogReader(read, [LogFormat("gpulist", "gpulist --all", {"gpus"})], ["gpulist"])
'''
TOY_PORTS = """
import re
from decimal import Decimal

from fieldkit.readers.node_logs.shared import LogFormat, LogReader
from fieldkit.rules.steps.log.outputs import FabricPort


def read(section):
    ports = [
        FabricPort(name=name, up=state == "up", state=state, gbps=Decimal(rate), layer="InfiniBand")
        for name, state, rate in re.findall(r"^port (\\S+) (up|down) (\\d+)G$", section.text, re.MULTILINE)
    ]
    if ports:
        yield {"format": "portlist", "complete": True, "ports": ports}


READER = LogReader(read, [LogFormat("portlist", "portlist", {"ports", "every-port"})], ["portlist"])
"""


@contextmanager
def plugged_in(folder, source):
    def forget():
        sys.modules.pop(f"{node_logs.__name__}.toy", None)
        invalidate_caches()
        registry._listed.cache_clear()
        node_logs.readers.cache_clear()

    (folder / "toy.py").write_text(source, encoding="utf-8")
    node_logs.__path__.append(str(folder))
    forget()
    try:
        yield
    finally:
        node_logs.__path__.remove(str(folder))
        forget()


def gpu_list(node, gpus=2):
    cards = "".join(f"card{gpu} {node.uuid(gpu)}\n" for gpu in range(gpus))
    return f"root@{node.host}:~# gpulist --all\n{cards}end\n"


def test_a_new_gpu_listing_passes_a_step_and_is_judged_alike_without_its_module(tmp_path):
    with new_project(tmp_path / "project") as project:
        rack = Rack(project).to("gpus")
        first, second, third = rack.nodes
        files = {"a.log": gpu_list(first), "b.log": gpu_list(second, 1), "c.log": gpu_list(third)[:-4]}
        with plugged_in(tmp_path, TOY_GPUS):
            whole, short, cut = rack.give("gpus", files).attempts
        assert whole.passed
        assert (whole.readings["host"], whole.facts["tools"]) == (first.host, ["gpulist --all"])
        assert "gpulist --all shows that the GPUs are there, and nothing of their health" in said(whole)
        assert said(short).startswith("fail: gpulist --all finds 1 of 2 GPUs")
        assert said(cut).startswith("inconclusive: The output of gpulist --all is cut off")

        with pytest.raises(BadInput, match="no log that is recognised"):
            rack.give("gpus", files)
        assert not misjudged(project, rack.id)


def test_a_new_port_listing_completes_a_step_and_its_name_is_no_host_name(tmp_path):
    ports = "port p0 up 400G\nport p1 up 400G\n"
    with new_project(tmp_path / "project") as project, plugged_in(tmp_path, TOY_PORTS):
        rack = Rack(project).to("fabric")
        files = {}
        for at, node in enumerate(rack.nodes):
            # Only the file beside it says whose each listing is.
            files[f"tray{at}-nvidia-smi.txt"] = f"{node.gpu_line(0)}\n{node.gpu_line(1)}\n"
            files[f"tray{at}-portlist.txt"] = ports.replace("p0", f"p{at + 2}")
        assert rack.give("fabric", files).verdict == "pass"
        assert rack.state("fabric") == "passed"
        down = judged(ports.replace("p1 up", "p1 down"), ports=2)
        assert (down.verdict, down.facts["tool"]) == ("fail", "portlist")
        with pytest.raises(BadInput, match=r"fieldkit reads nvidia-smi, .*, portlist\."):
            judged("nothing")


def test_a_capability_of_a_later_release_is_inconclusive():
    output = {"format": "later", "tool": "later", "complete": True, "gpus": [{"index": 0, "uuid": "GPU-1"}]}
    for capabilities, verdict in ((["gpus"], "pass"), (["gpus", "gpu-leaks"], "inconclusive")):
        report = judge_step("gpus", [output | {"capabilities": capabilities}], LogRequirements(gpus=1))
        assert report.judgement().verdict == verdict


@pytest.mark.parametrize("capabilities", [set(), {"gpu-health"}, {"every-port", "gpus"}])
def test_a_format_that_no_check_would_judge_is_refused(capabilities):
    with pytest.raises(ValueError, match="Log format toy"):
        LogFormat("toy", "toy", capabilities)


def test_format_names_are_unique_and_those_of_0_1_are_declared_as_they_are_judged():
    declared = [one for reader in node_logs.readers() for one in reader.formats]
    assert len({one.name for one in declared}) == len(declared)
    assert [(one.name, one.tool, one.capabilities) for one in declared if one.name in TOOLS_0_1] == [
        (name, tool, {capability for capability, names in FORMATS_0_1.items() if name in names})
        for name, tool in TOOLS_0_1.items()
    ]


def test_outputs_of_0_1_formats_are_stored_as_0_1_stored_them():
    for log in HEALTHY.values():
        for output in judged(unmarked(log.text)).facts["outputs"]:
            assert output["format"] not in TOOLS_0_1 or not output.keys() & {"tool", "capabilities"}
