import json
import shutil

from fieldkit import __version__


def test_another_python_is_ignored(windows, tmp_path):
    (tmp_path / "json.py").write_text("raise SystemExit('another Python')", "ascii")
    done = windows.launch("--version", PYTHONHOME="C:\\Python27", PYTHONPATH=".")
    assert (done.status, done.out.strip()) == (0, __version__)


def test_a_command_keeps_its_status_and_never_pauses(windows):
    done = windows.launch("status")
    assert done.status == 2 and "no project" in done.err and "any key" not in done.out


def test_the_window_stays_open_when_the_app_cannot_start(windows):
    done = windows.launch()  # with no terminal
    assert done.status == 2 and "any key" in done.out


def test_a_launcher_run_from_inside_the_zip_says_to_unzip(windows):
    alone = windows.drive / "Temp (1)"
    alone.mkdir(exist_ok=True)
    shutil.copy(windows.kit / "fieldkit.cmd", alone)
    done = windows.launch(kit=alone)
    assert done.status == 2 and "Extract All" in done.out + done.err


def test_the_app_opens_in_windows_terminal(windows, tmp_path):
    # Python stands in for wt.exe: it takes `-d .` to mean "run this folder's __main__.py".
    apps = tmp_path / "Microsoft" / "WindowsApps"
    shutil.copytree(windows.kit / "python", apps, ignore=shutil.ignore_patterns("site-packages", "tools"))
    (apps / "python.exe").rename(apps / "wt.exe")
    (tmp_path / "__main__.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))", "ascii")
    launcher = "\\".join(("C:", *windows.kit.relative_to(windows.drive).parts))
    script = '@set "LOCALAPPDATA=%CD%"\r\n@"%KIT%\\fieldkit.cmd"\r\n'
    (tmp_path / "click.cmd").write_text(script, "ascii")
    done = windows.run("cmd", "/c", "click.cmd", KIT=launcher)
    assert json.loads(done.out) == [f"{launcher}\\python\\python.exe", "-m", "fieldkit"]
