"""The subset that `pytest --quick` runs: a few files for each layer, under 20 s in all on two cores.

List only tests that start no server and do not wait for an instrument.
"""

from pathlib import Path

TESTS = Path(__file__).parent
PATHS = [
    TESTS / name
    for name in (
        "common",
        "rules/steps",
        "rules/plan_import/test_preflight.py",
        "test_files.py",
        "store",
        "sync/test_pack.py",
        "instruments/test_text.py",
        "readers/test_sor.py",
        "writers/test_pades.py",
        "actions/steps/fibre/test_check.py",
        "tui/steps/test_log.py",
        "cli/test_waivers.py",
        "frozen/test_release_0_1.py",
        "test_docs.py",
    )
]


def includes(path):
    """Whether it is a listed path, lies in one, or is a folder above one."""
    return any(path.is_relative_to(listed) or listed.is_relative_to(path) for listed in PATHS)
