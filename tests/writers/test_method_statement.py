import re

import pytest

from fieldkit.actions.plans import edits, procedures
from fieldkit.readers.procedures import BUILT_IN, built_in_path
from tests.support import add_rack, supervisor
from tests.tui.driver import drive
from tests.writers.racks import pages, script_names

OWN = """
name = "own"
title = "Grease <b>&amp; go"

[[step]]
id = "grease"
phase = "Only"
title = "Grease [/] the seals"
instruction = "Wipe each seal."
reason = "A dry seal twists."
on_fail = "Fit another."
field = [
    { name = "seal_count", title = "Seals", type = "number" },
    { name = "grams", title = "Grease used", type = "number", unit = "g", max = "0.5 * seal_count" },
    MORE
]
"""


def printed(cli, tmp_path, *words):
    done = cli("procedure", "export", *words, "--out", tmp_path / "method.PDF")
    assert done.status == 0, done.err
    content = (tmp_path / "method.PDF").read_bytes()
    assert not script_names(content)
    return pages(content)


def reference(found):
    (one,) = {re.search(r"Reference (\S+)", page)[1] for page in found}
    return one


@pytest.mark.slow
@pytest.mark.parametrize("name", BUILT_IN)
def test_every_step_is_there_to_approve_and_to_tick(cli, tmp_path, name):
    found = printed(cli, tmp_path, name, "--data", tmp_path / "no project")
    assert "Approved for the customer" in found[0] and reference(found) in found[0]
    text, steps = " ".join(found), procedures.built_in(name).steps.values()
    for step in steps:
        for said in (
            step.title,
            step.instruction,
            step.reason,
            step.on_fail,
            *(f.title for f in step.fields),
        ):
            assert re.sub(r"\W", "", said) in re.sub(r"\W", "", text)
    assert text.count("Pass Fail") == len(steps)
    assert text.count("SAFETY-CRITICAL") == sum(step.safety for step in steps)
    assert not (tmp_path / "no project").exists()


def test_a_racks_copy_has_its_figures_and_the_approved_reference(project, cli, tmp_path):
    data = "--data", project.folder
    add_rack(project, operating_bar="3", ceiling_bar="6", new_amps="100")
    blank, filled = printed(cli, tmp_path, *data), printed(cli, tmp_path, "--rack", "A01", *data)
    assert reference(blank) == reference(filled)
    for said in ("Hold 1.5 × the operating pressure for 15 min", "Only if the cooling is liquid"):
        assert said in " ".join(blank)
    for said in ("Hold 4.5 bar", "above 6 bar", "at most 80 A", "A01-T02", "node-18", "Does not apply"):
        assert said in " ".join(filled)
    assert (
        cli("procedure", "export", "install", "--rack", "A01", "--out", tmp_path / "a.pdf", *data).status == 2
    )


@pytest.mark.slow
def test_a_changed_limit_is_shown_and_changes_the_reference(project, cli, tmp_path):
    before = printed(cli, tmp_path, "--data", project.folder)
    edits.set_rack_type(project, "nvl72", {"hold_drop_bar": "0.2"}, supervisor=supervisor(project))
    after = printed(cli, tmp_path, "--data", project.folder)
    assert reference(before) != reference(after)
    for said in ("0.2 bar for nvl72", "The standard is 0.1 bar", "more than the largest pressure drop"):
        assert said in " ".join(after)


def test_paper_invites_nothing_that_the_app_would_refuse(project, cli, tmp_path):
    data = "--data", project.folder
    add_rack(project, operating_bar="5", ceiling_bar="6")
    text = " ".join(printed(cli, tmp_path, "--rack", "A01", *data))
    assert "DO NOT TEST: 7.5 bar" in text and "Hold 7.5" not in text
    add_rack(project, "A02", type=None)
    refused = cli("procedure", "export", "--rack", "A02", "--out", tmp_path / "a.pdf", *data)
    assert (refused.status, "Give it a type" in refused.err) == (2, True)


def test_a_sites_own_file_prints_before_it_is_loaded(cli, tmp_path):
    many = "".join(f'{{ name = "f{n}", title = "Torque {n}." }},' for n in range(48))
    (tmp_path / "own.toml").write_text(OWN.replace("MORE", many))
    text = " ".join(printed(cli, tmp_path, tmp_path / "own.toml", "--data", tmp_path / "none"))
    for said in ("Grease <b>&amp; go", "Grease [/] the seals", "at most 0.5 × the seals", "Torque 47."):
        assert said in text


def test_other_endings_still_get_toml(cli, tmp_path):
    assert cli("procedure", "export", "move", "--out", tmp_path / "site.txt").status == 0
    assert (tmp_path / "site.txt").read_bytes() == built_in_path("move").read_bytes()
    assert cli("procedure", "export", "--rack", "A01", "--out", tmp_path / "a.toml").status == 2
    assert cli("procedure", "export", "nothing", "--out", tmp_path / "a.pdf").status == 2
    (tmp_path / "mine.pdf").write_bytes(b"%PDF- my own")
    assert "--force" in cli("procedure", "export", "--out", tmp_path / "mine.pdf").err


@pytest.mark.slow
async def test_the_app_saves_one_for_the_rack_in_view(project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    add_rack(project)
    async with drive(project) as ui:
        await ui.menu("Method statement")
        await ui.choose("Rack A01")
        await ui.see("A01-method-statement.pdf")
        await ui.press("enter")
        await ui.see("Saved")
    assert "Method statement · A01" in pages((tmp_path / "A01-method-statement.pdf").read_bytes())[0]
