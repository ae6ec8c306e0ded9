"""gpu_burn as it really prints: through forks and wrappers, run after run, and at length."""

import gzip
import hashlib
import re
import tarfile
import zipfile

import pytest

from fieldkit.actions.steps.log.check_file import check_file, judge_logs
from fieldkit.actions.steps.log.load import read_paste, read_paths
from fieldkit.common.errors import BadInput
from fieldkit.readers.node_logs import gpu_burn
from fieldkit.readers.node_logs.shared import Section
from fieldkit.readers.node_logs.shared.sections import clean
from fieldkit.readers.node_logs.shared.thinning import thin_text
from tests.readers.node_logs.burning import LISTING, log, opening, record, started
from tests.support import add_rack

SETTINGS = {"gpus": "2", "min_seconds": "1800"}
FAULTS = {
    "wrong": "GPU 1 gave wrong results",
    "dies": "GPU 1: its gpu_burn worker died",
    "hot": "GPU 1 reached 9",
}
GPUS = "".join(map(LISTING.format, (0, 1)))
HEALTHY = log(records=100)


def judged(text, **settings):
    return judge_logs(read_paste(text), SETTINGS | settings)


def each_line(prefix, text):
    return "".join(f"{prefix}{line}\n" for line in text.split("\n"))


def srun(text):
    pieces = (piece for line in text.split("\n") for piece in re.findall(".{1,1024}", line))
    return each_line("0: ", "\n".join(pieces))


WRAPPERS = {
    "none": str,
    "pdsh": lambda text: each_line("gpu07: ", text),
    "srun": srun,
    "mpirun": lambda text: each_line("[1,0]<stdout>:", text).replace(" \r", " [1,0]<stdout>:\r"),
    "kubectl": lambda text: each_line("[pod/burn-x7/burn] ", text),
    "lines": lambda text: each_line("2026-03-02T00:00:00.1Z ", text.replace("\r", "\n")),
    "terminal": lambda text: text.replace("\n", "\r\n"),
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_a_wrapper_changes_no_result(wrap):
    assert judged(wrap(HEALTHY)).verdict == "pass"
    for fault, reason in FAULTS.items():
        text = wrap(log(20, 400, fault=fault))
        assert [one[: len(reason)] for one in judged(text, min_seconds="20").reasons] == [reason]
        assert len(thin_text(text)) < len(text) / 4


@pytest.mark.parametrize("fault", ["", *FAULTS])
def test_a_thinned_log_reads_exactly_as_the_whole(fault):
    text = log(100, 1500, fault=fault)
    whole, thinned = (list(gpu_burn.read(Section(clean(one), "log"))) for one in (text, thin_text(text)))
    assert (whole == thinned, len(whole)) == (True, 1)


def test_two_nodes_in_one_file_are_told_apart():
    other = log(records=100, fault="wrong").replace("0a1a", "0b1b")
    lines = zip(each_line("n1: ", HEALTHY).split("\n"), each_line("n2: ", other).split("\n"), strict=True)
    (reason,) = judged("\n".join(line for pair in lines for line in pair)).reasons
    assert reason.startswith("n2: GPU 1 gave wrong results")


@pytest.mark.parametrize(
    ("earlier", "verdict"),
    [
        (log(60), "pass"),
        (GPUS, "pass"),
        (log(60, fault="wrong"), "fail"),
        (log(fault="dies")[:-2000] + "^C\n", "fail"),
        (HEALTHY[:3000] + "^C\n", "inconclusive"),
        (opening(1800) + GPUS + "^C\n" + opening(1800), "inconclusive"),
        (GPUS + opening(1800) + record(0, 283, [0, 0], [40, 40]) + "\n", "inconclusive"),
    ],
    ids=["short", "a listing", "wrong", "died", "aborted", "aborted at once", "aborted at 0%"],
)
def test_every_run_in_a_file_counts(earlier, verdict):
    assert judged(earlier + HEALTHY).verdict == verdict


def test_a_short_run_does_not_take_the_time_of_another():
    assert [run["asked_seconds"] for run in judged(HEALTHY + log(60)).facts["outputs"]] == [1800, 60]


@pytest.mark.parametrize(
    ("cause", "verdict", "words"),
    [
        ("Error in couldn't find compare kernel: compare.ptx", "inconclusive", "from its own folder"),
        ('Error in "load module": CUDA_ERROR_FILE_NOT_FOUND', "inconclusive", "from its own folder"),
        ("the provided PTX was compiled with an unsupported toolchain", "inconclusive", "Build it"),
        ("Error in C alloc (drv.cpp:190): out of memory", "inconclusive", "End the other jobs"),
        ("Error (drv.cpp:110): uncorrectable ECC error encountered", "fail", "worker died"),
    ],
)
def test_a_worker_that_cannot_start_blames_the_right_thing(cause, verdict, words):
    failed = "".join(f"Couldn't init a GPU test: {cause}\n{opening(1800)}{started(gpu)}" for gpu in (0, 1))
    result = judged(
        GPUS + failed + record(0, 0, [None, None], [30, 30]) + "\nNo clients are alive!  Aborting"
    )
    assert (result.verdict, words in " ".join(result.reasons)) == (verdict, True)


@pytest.mark.parametrize("message", ["Failure during compute: unspecified launch failure", "Bus error"])
def test_a_message_after_a_record_is_no_pass(message):
    result = judged(HEALTHY.replace(" \r55.", f" {message}\n\r55.", 1))
    assert (result.verdict, message in " ".join(result.reasons)) == ("inconclusive", True)


def test_a_run_on_one_gpu_names_that_gpu_and_misses_no_other():
    text = GPUS + opening(9) + started(1) + record(100, 9, [0], [60]) + "\nTested 1 GPUs:\nGPU 0: OK"
    assert "Run it without -i" in judged(text).reasons[0]
    assert judged(text.replace("OK", "FAULTY")).reasons[0].startswith("GPU 1 gave wrong results")


@pytest.fixture
def long_log(tmp_path, monkeypatch):
    """A log that is over the limits, which are made small."""
    monkeypatch.setattr("fieldkit.readers.node_logs.shared.thinning.WHOLE_BYTES", 10_000)
    monkeypatch.setattr("fieldkit.actions.steps.log.load.MAX_BYTES", 100_000)
    path = tmp_path / "logs" / "node-01.log"
    path.parent.mkdir()
    path.write_bytes(log(60, 1500, fault="wrong").encode())
    return path


@pytest.mark.parametrize("form", ["plain", "folder", "gz", "tar.gz", "zip", "zip of tar.gz", "utf-16"])
def test_a_long_log_is_thinned_in_any_packing(long_log, tmp_path, form):
    content, given = long_log.read_bytes(), tmp_path / f"given.{form.split()[0]}"
    if form == "utf-16":
        given.write_bytes(content := content.decode().encode("utf-16"))
    elif form == "gz":
        given.write_bytes(gzip.compress(content))
    elif form in ("plain", "folder"):
        given = long_log if form == "plain" else long_log.parent
    else:
        with tarfile.open(tmp_path / "given.tar.gz", "w:gz") as tar:
            tar.add(long_log, "burn.log")
        with zipfile.ZipFile(tmp_path / "given.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            inner = long_log if form == "zip" else tmp_path / "given.tar.gz"
            archive.write(inner, inner.name)
    result = check_file(given, {"gpus": "2"})
    (original,) = result.facts["thinned"]
    assert result.reasons[0].startswith(FAULTS["wrong"])
    assert (original["size"], original["sha256"]) == (len(content), hashlib.sha256(content).hexdigest())


def test_a_project_keeps_the_thinned_log_and_says_so(long_log, project, cli):
    rack = add_rack(project, nodes="1", gpus="2")
    given = cli("--data", project.folder, "step", "A01", "stress", "--by", "Technician", f"file={long_log}")
    assert given.status == 1, given.out + given.err
    (attempt,) = project.progress(rack)["stress"].attempts
    (file,) = attempt.record.files
    sha256 = hashlib.sha256(long_log.read_bytes()).hexdigest()
    original = {"name": "node-01.log", "size": long_log.stat().st_size, "sha256": sha256}
    assert (file["name"], attempt.readings["thinned"]) == ("node-01.log.thinned.log", [original])
    kept = project.store.attachments.read(file["sha256"]).decode()
    assert sha256 in kept
    assert judged(kept).facts["outputs"] == check_file(long_log, SETTINGS).facts["outputs"]


def test_a_log_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr("fieldkit.actions.steps.log.load.MAX_STREAMED_BYTES", 10_000)
    (tmp_path / "burn.log").write_bytes(HEALTHY.encode())
    with pytest.raises(BadInput, match=r"larger than the limit of 0\.01 MB"):
        read_paths([tmp_path / "burn.log"])
