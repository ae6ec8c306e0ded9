import re
from pathlib import Path

import pytest

from fieldkit.actions.plans import procedures
from fieldkit.cli.parser import command_names, parser

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere_and_commands_exist(page):
    for path, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^):]+)\)", text_of(page))):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", text_of(target))
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
    code = "\n".join(
        re.findall(r"(?s)```sh\n(.*?)```", text_of(page)) + re.findall(r"`([^`\n]+)`", text_of(page))
    )
    assert set(re.findall(r"(?m)^fieldkit ([a-z]+)", code)) <= set(command_names())


def flags_of(command):
    own = command.assemble_argument_collection() if command.default_command else ()
    below = (flags_of(command[name]) for name in command if not name.startswith("-"))
    return {flag for argument in own for flag in argument.names}.union(*below)


def test_flags_belong_to_their_commands():
    app, text = parser(), "\n".join(map(text_of, PAGES))
    everywhere = {"--data", "--json", "--request", "--help"}
    flags = {name: flags_of(app[name]) | everywhere for name in command_names()}
    lines = re.findall(r"(?m)(?:^fieldkit |`(?:fieldkit )?)([a-z]+) ([^`#\n]*--[^`#\n]*)", text)
    used = {(name, flag) for name, rest in lines if name in flags for flag in re.findall(r"--[a-z-]+", rest)}
    assert used and {(name, flag) for name, flag in used if flag not in flags[name]} == set()


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "README.md"
    listed = {index.parent / link for link in re.findall(r"\]\((.+?)\)", text_of(index))}
    assert listed | {index, ROOT / "README.md"} == set(PAGES)


def test_pages_that_the_code_names_exist():
    sources = [
        path for folder in ("fieldkit", "packaging", "tests") for path in (ROOT / folder).rglob("*.py")
    ]
    named = {name for path in sources for name in re.findall(r"docs/[\w/-]+\.md", text_of(path))}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_every_command_is_in_the_reference():
    reference = text_of(ROOT / "docs" / "commands.md")
    assert [name for name in command_names() if f"`{name}" not in reference] == []


def test_the_example_procedure_is_sound(tmp_path):
    example = re.search(r"(?s)```toml\n(.*?)```", text_of(ROOT / "docs/supervisor/procedures.md"))[1]
    (tmp_path / "site.toml").write_text(example, encoding="utf-8")
    checked = procedures.check(tmp_path / "site.toml")
    assert "grease" in checked.procedure.before["pdu-on"] and not checked.warnings
