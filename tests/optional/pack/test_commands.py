"""`fastimport pack`, and --pack on the other commands."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

from tests.support import layouts
from tests.support.packs import distribution, edit_in_secret
from tests.support.platforms import (
    NOT_PYTHON,
    SHELL,
    case,
    native,
    needs_fork,
    needs_rlimits,
    needs_root,
    needs_signals,
)

pytestmark = pytest.mark.parametrize("implementation", ["native"])  # The rest of it is the same.
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1)); import csv"


@pytest.fixture
def recorded(project):
    project.write("import own, tool", {"own.py": "v = 1"}, distribution("tool", "1.0"))
    project.output = project.record("--seal", "installed").stdout
    return project


def test_create_and_info_say_what_is_in_it(recorded):
    assert "3 modules" in recorded.output and "installed (" in recorded.output
    summary = recorded.output.partition("\nNote:")[0]
    assert recorded.venv.fastimport("pack", "info", "app.pack").stdout == summary
    report = recorded.venv.fastimport("pack", "info", "--json", FASTIMPORT_PACK="app.pack").stdout
    expected = {"modules": 3, "sealed": ["installed"], "for_this_python": True, "format": 2}
    assert expected.items() <= json.loads(report).items()


def test_check_names_what_differs(recorded, root):
    packages = recorded.venv.packages
    layouts.write(root / "app", {"out.log": "", "__pycache__/": ""})
    assert "matches" in recorded.venv.fastimport("pack", "check", "app.pack").stdout
    edit_in_secret(packages / "tool/core.py", "value = 2")
    (root / "app/own.py").rename(root / "app/new.py")
    process = recorded.venv.fastimport("pack", "check", "--json", "app.pack", check=False)
    found = {each["change"]: each["path"] for each in json.loads(process.stdout)["differences"]}
    assert process.returncode == 1 and found == {
        "changed": native(f"{packages}/tool/core.py"),
        "removed": native(f"{root}/app/own.py"),
        "added": native(f"{root}/app/new.py"),
    }
    assert (
        "3 differences" in recorded.venv.fastimport("pack", "check", "app.pack", check=False).stdout
    )


def test_check_reads_the_whole_pack(project):
    project.write("import own", {"own.py": f"v = '{'x' * 99999}'"}).record()
    project.pack.write_bytes(project.pack.read_bytes()[:-9] + bytes(9))
    process = project.venv.fastimport("pack", "check", "app.pack", check=False)
    assert process.returncode == 1 and process.stderr.count("damaged") == 1


@pytest.mark.parametrize(
    ("arguments", "exit_code", "cause"),
    [
        (["-o", "app.pack", "--", *SHELL, "exit 4"], 4, "exit code 4"),
        (["-o", "app.pack", "--", *NOT_PYTHON], 1, "no Python process"),
        (["-o", "app.pack", "--", "absent"], 127, "not found"),
        (["-o", "app.pack"], 2, "no command"),
        (["-o", "app.pack", "--seal", "instaled", "--", "true"], 2, "not a directory"),
        (["-o", "app/main.py", "--", "true"], 1, "not a pack"),
        (["-o", "fips.txt", "--", "true"], 1, "not a pack"),
        case(needs_rlimits, ["-o", "app.pack", "--", sys.executable, "-c", FULL_DISK], 1, "TMPDIR"),
        (["-o", "absent/app.pack", "--", "true"], 1, "cannot write"),
    ],
)
def test_failure_changes_nothing(recorded, root, arguments, exit_code, cause):
    def state():
        return sorted(os.listdir()), recorded.pack.read_bytes(), (root / "app/main.py").read_text()

    (root / "fips.txt").write_text("fips mode is on")
    before = state()
    process = recorded.venv.fastimport("pack", "create", *arguments, check=False)
    assert process.returncode == exit_code and cause in process.stderr
    assert state() == before


@needs_signals
@pytest.mark.parametrize("send", ["killpg", "kill"])
def test_server_that_is_stopped_with_ctrl_c(project, send):
    project.write("import own, time; print('up', flush=True); time.sleep(99)", {"own.py": ""})
    python = project.venv.executable
    command = [python, "-m", "fastimport", "pack", "create", "-o", "p", "--", python, "app/main.py"]
    options = {"env": project.venv.environment(), "start_new_session": True, "text": True}
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stdout=-1, stderr=-1, **options) as process:
        assert process.stdout.readline() == "up\n"
        getattr(os, send)(process.pid, signal.SIGINT)
        assert " module" in process.communicate(timeout=60)[0] and process.returncode == 0
    project.pack = project.root / "p"
    project.write("import own").run()
    assert project.counters["pack_hits"] == 1


def test_children_are_recorded_and_the_program_may_name_the_pack(project):
    program = """
        import fastimport, os, subprocess, sys
        fastimport.enable(pack="app.pack")
        subprocess.run([sys.executable, "-c", "import first, os; os._exit(0)"], cwd="app")
        if not hasattr(os, "fork"):
            __import__("threading").Thread(target=__import__, args=["second"]).start()
            sys.exit()
        if not os.fork():
            import second
            os._exit(0)
        os.wait()
    """
    project.write(program, {"first.py": "one = 1", "second.py": "two = 2"}).record()
    project.write("import first, second").run()
    assert project.counters["pack_hits"] == 2


def test_run_install_compare_and_status_take_a_pack(recorded):
    venv, command = recorded.venv, ["--", recorded.venv.executable, "app/main.py"]
    assert "'pack_hits': 3" in venv.fastimport("run", "--pack", "app.pack", *command).stderr
    missing = "No such file|not find|not found"
    assert re.search(missing, venv.fastimport("run", "--pack", "absent", *command).stderr)
    assert re.search(missing, venv.fastimport("status", FASTIMPORT_PACK="absent").stdout)
    report = venv.fastimport("compare", "-n1", "--json", "--pack", "app.pack", *command).stdout
    assert json.loads(report)["pack_hits"] == 3 and "pack" in json.loads(report)["results"]
    assert venv.fastimport("install", "--pack", "absent", check=False).returncode == 1
    assert "steps aside" not in venv.fastimport("install", "--pack", "app.pack").stdout
    assert "'pack_hits': 3" in venv.python("app/main.py").stderr
    assert str(recorded.pack) in venv.fastimport("status").stdout


def test_check_of_a_copy_does_not_fall_back_on_the_original(project, root):
    project.write("import own", {"own.py": ""}).record()
    shutil.copytree(root / "app", root / "copy/app")
    shutil.copy(project.pack, root / "copy")
    (root / "copy/app/own.py").unlink()
    process = project.venv.fastimport("pack", "check", "copy/app.pack", check=False)
    assert process.returncode == 1 and native(f"{root}/copy/app/own.py") in process.stdout


def test_check_names_whatever_breaks_a_seal(project, root):
    project.write("import vendor", {"vendor/__init__.py": ""}).record("--seal", "app/vendor")
    (root / "app/run.log").touch()
    assert "run.log" in project.venv.fastimport("pack", "check", "app.pack", check=False).stdout


def test_file_that_the_command_writes_under_the_packs_name_is_kept(project):
    process = project.write("open('app.pack', 'w').write('results')").record(check=False)
    assert process.returncode == 1 and project.pack.read_text() == "results"


DAEMON = """
    import os, time
    if os.fork() or os.setsid() or os.fork():
        os._exit(0)
    os.closerange(0, 3)
    time.sleep(0.5)
    import late
    time.sleep({})
    os._exit(0)
"""


@pytest.mark.parametrize("seconds", [0, 30])
@needs_fork
def test_daemon_is_waited_for_while_it_imports(project, seconds):
    output = project.write(DAEMON.format(seconds), {"late.py": ""}).record().stdout
    running = re.findall(r"left a process running \(number (\d+)", output)
    for number in running:
        os.kill(int(number), signal.SIGKILL)
    assert "1 module\n" in output and len(running) == bool(seconds)


def test_empty_pack_is_pointed_out(project):
    assert "holds no module" in project.write("").record().stdout


@needs_root
def test_process_that_gives_up_root_says_that_it_is_not_recorded(project):
    process = project.write("import os; os.setuid(65534); import own", {"own.py": ""}).record()
    assert process.stderr.count("fastimport: cannot record this process") == 1
