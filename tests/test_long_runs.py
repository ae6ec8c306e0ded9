from argparse import ArgumentParser
from collections import Counter

from tests import long_runs


def test_a_long_run_is_split_and_resumed_and_keeps_its_failures(tmp_path):
    long_runs.add_options(parser := ArgumentParser())
    log, played = tmp_path / "log", []

    def play(_, number):
        played.append(number)
        return Counter(trials=6 // number), []

    def run(*words):
        options = parser.parse_args(["--log", str(log), *words])
        results, left = long_runs.run(play, [("all", number) for number in range(4)], options)
        total = long_runs.total(results)
        return total.tally["trials"], long_runs.status(total.failures, left)

    assert run("--minutes=-1") == (0, 3)
    assert run("--part=2/2") == (8, 0)
    log.write_text(log.read_text("utf-8")[:-5], "utf-8")  # stopped while it wrote
    assert run() == run() == (11, 1)
    assert played == [1, 3, 0, 2, 3]
