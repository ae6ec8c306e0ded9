import shutil

from fieldkit.actions.work import attempts
from tests.support import advance
from tests.sync.laptops import packs_in


def test_a_crew_from_invitation_to_recovery(cli, project, stick, tmp_path, monkeypatch):
    def on(name):
        return lambda *words: cli("--data", tmp_path / name, "--json", *words)

    founder, joiner, spare = on("data"), on("joiner"), on("spare")
    assert "No place is remembered" in founder("sync").json["error"]
    assert founder("invite", "--out", tmp_path / "crew.invite").status == 0
    assert joiner("join", tmp_path / "crew.invite", "--name", "Night [shift]").json["racks"] == 1
    assert joiner("step", "A01", "identify", "--by", "Night [shift]", "code=A01").status == 0
    assert joiner("sync", stick).json["only_here"] == 0
    arrived = founder("sync", stick).json["arrived"]
    assert (arrived["people"], arrived["racks"][0]["passed"]) == ({"Night [shift]": 3}, ["identify"])
    assert founder("sync", "--list").json["places"][0]["address"] == stick

    monkeypatch.setenv("FIELDKIT_NEW_PASSPHRASE", "another")
    assert founder("crew", "deputy", "Deputy", "--out", tmp_path / "deputy.key").status == 0
    assert founder("crew", "revoke", "night [shift]", "--since", "noon").status == 2
    assert founder("crew", "revoke", "night [shift]").status == 0
    listed = founder("crew").json
    assert [member["name"] for member in listed["members"] if not member["active"]] == ["Night [shift]"]
    assert founder("sync").json["sent"] == 2

    assert spare("recover", stick).json["joined"] is False
    monkeypatch.setenv("FIELDKIT_PASSPHRASE", "another")
    assert spare("crew", "install-key", tmp_path / "deputy.key").json == {"name": "Deputy"}
    assert spare("verify").json["ok"] is True

    path = packs_in(stick)[0]
    path.write_bytes(path.read_bytes()[:100])
    assert (spare("verify", path).status, spare("verify", tmp_path / "deputy.key").status) == (1, 2)
    mended = joiner("sync")
    assert (mended.status, mended.json["places"][0]["refused"][0]["fault"]) == (0, "cut-off")
    shutil.copy(path, path.with_name("stray.pack"))
    assert joiner("sync").status == 1
    assert joiner("sync", tmp_path / "no" / "stick").status == 2

    project.close()
    (tmp_path / "data" / "fieldkit.db").write_bytes(b"junk" * 2000)
    assert "fieldkit recover" in founder("status").json["error"]
    assert founder("verify").status == 1
    assert founder("recover", stick).json["joined"] is True


def test_an_alarm_is_printed_first_and_sets_the_exit_status(cli, project, other, rack, stick):
    attempts.report_leak(other, rack)
    advance(project, rack, until="switches-on")
    cli("--data", other.folder, "sync", stick)
    for command in (("sync", stick), ("board",)):
        result = cli("--data", project.folder, *command)
        assert result.status == 1
        assert "ALARM  Technician powered on A01" in "".join(result.out.splitlines()[:2])
    assert cli("--data", project.folder, "--json", "board").json["failed"] == ["A01"]
