"""Telling users whether fastimport is working, and taking commands as they type them."""

import json
import os
import shutil
import sys

import pytest

from fastimport.cli.compare import speedup
from tests.support import layouts
from tests.support.compiling import needs_libpython
from tests.support.platforms import QUOTE, SHELL, WINDOWS, case, needs_sh
from tests.support.venvs import Venv, run

native_only = pytest.mark.parametrize("implementation", ["native"])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"FASTIMPORT": "1"}, "fastimport: on; "),
        ({}, "off, since nothing set FASTIMPORT=1"),
        ({"FASTIMPORT": "0"}, "off, since FASTIMPORT=0 is set"),
        ({"FASTIMPORT": "1", "FASTIMPORT_FROZEN": "/absent"}, "absent does not exist"),
        ({"FASTIMPORT": "1", "PATCH": "1"}, "loader steps aside: the importer's get_data"),
    ],
)
def test_one_line_at_exit(venv, settings, expected):
    program = """if True:
        import csv, importlib.machinery as m, os
        if "PATCH" in os.environ: m.SourceFileLoader.get_data = None
    """
    [line] = venv.python("-c", program, FASTIMPORT_STATS="Yes", **settings).stderr.splitlines()
    assert expected in line and "pack_hits=0" in line
    assert ("lookups=0" in line) == ("off" in expected)
    assert venv.python("-c", program, FASTIMPORT_STATS="0", **settings).stderr == ""


def test_line_after_disable(venv):
    settings = {"FASTIMPORT": "1", "FASTIMPORT_STATS": "1"}
    process = venv.python("-c", "import fastimport; fastimport.disable()", **settings)
    assert "off, since disable() was called" in process.stderr


@native_only
@pytest.mark.parametrize("name", ["tool.py", "bin/my tool"])
@needs_sh
def test_program_on_the_path_is_run_as_it_is(venv, root, name):
    path = layouts.write(root, {name: "#!/bin/sh\necho shell"}) / name
    path.chmod(0o755)
    assert venv.fastimport("run", path.name, PATH=path.parent).stdout == "shell\n"


def test_the_line_is_the_programs_alone(venv):
    command = ["run", "--", venv.executable, "-c", "import fastimport as f; f.enable()"]
    assert venv.fastimport(*command, FASTIMPORT_STATS="1").stderr.count("\n") == 1
    assert venv.fastimport("status", FASTIMPORT_STATS="1").stderr == ""


@native_only
def test_status_in_a_target_tree(venv, root):
    target = shutil.copytree(venv.packages, root / "target")
    settings = {"PYTHONPATH": target, "FASTIMPORT": "1", "FASTIMPORT_CACHE": "cache"}
    output = Venv(root / "bare").fastimport("status", **settings).stdout
    assert f"FASTIMPORT=1 is set, but Python runs no .pth file in {target}" in output
    assert "do nothing: FASTIMPORT_CACHE." in output
    assert "do nothing" not in venv.fastimport("status", **settings).stdout


@native_only
def test_status_in_a_venv_without_bytecode(venv):
    layouts.write(venv.packages, {f"package{n}/__init__.py": "" for n in range(5)})
    assert "no .pyc yet" in venv.fastimport("status").stdout
    venv.python("-m", "compileall", "-q", venv.packages)
    assert "no .pyc yet" not in venv.fastimport("status").stdout


def compare(venv, *arguments):
    return json.loads(venv.fastimport("compare", "-n", "2", "--json", *arguments).stdout)


@native_only
def test_compare_prepares_each_run(venv, root):
    layouts.write(root, {"app.py": "import a, b, c", "a.py": "", "b.py": "", "c.py": ""})
    assert "--prepare" in compare(venv, "app.py")["advice"][0]
    remove = "rmdir /s /q" if WINDOWS else "rm -r"
    report = compare(venv, "--prepare", f"{remove} __pycache__ && echo x>> log", "app.py")
    assert (root / "log").read_text() == "x\n" * 9 and report["recompiled"] >= 3
    process = venv.fastimport("compare", "-p", "echo oops && exit 3", "app.py", check=False)
    assert process.returncode == 1 and "--prepare command failed with exit code 3" in process.stderr


@native_only
def test_compare_reports_the_variants_that_work(venv):
    program = "import os; assert os.environ.get('FASTIMPORT_FROZEN') != '1', 'the reason'"
    report = compare(venv, "-c", program)
    assert list(report["results"]) == ["stock", "default"]
    assert "the reason" in report["failures"]["frozen"] and "installed" in report["advice"][0]


def test_interval_that_says_nothing_is_left_out():
    assert speedup([1, 1], [0.5, 3])["interval"] is None
    assert speedup([1, 1], [0.5, 0.501])["interval"] is not None


@native_only
@pytest.mark.parametrize(
    "words",
    [
        ["app.py", "-m"],
        ["--", "./app.py", "-m"],
        ["-m", "app", "-m"],
        ["--frozen", "installed", "-m", "app", "-m"],
        ['app.py "-m"'],
        ["--", "{python} app.py -m"],
        ["app.py -m&& exit"],
        ["-u", "app.py", "-m"],
        case(needs_sh, ["--", "A=1", "B=2", "app.py", "-m"]),
    ],
    ids=str,
)
def test_commands_as_people_type_them(venv, root, words):
    program = "import fastimport, sys; print(fastimport.is_enabled(), sys.prefix, sys.argv[1:])"
    layouts.write(root, {"app.py": program})
    words = [word.format(python=venv.executable) for word in words]
    assert venv.fastimport("run", *words).stdout == f"True {venv.root} ['-m']\n"


@native_only
def test_tool_environment_runs_scripts_with_the_users_python(venv, root):
    bare = Venv(root / "bare")
    layouts.write(root, {"app.py": "import sys; print(sys.prefix)", "venv/uv-receipt.toml": ""})
    path = f"{bare.executable.parent}{os.pathsep}{os.defpath}"
    assert venv.fastimport("run", "app.py", PATH=path).stdout == f"{bare.root}\n"


@native_only
@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["-V"], "fastimport 0."),
        (["help"], "why is my start slow?"),
        (["help", "pack", "create"], "--seal"),
        (["stauts"], "did you mean `fastimport status`?"),
        (["pack", "Craete"], "did you mean `fastimport pack create`?"),
        ([*SHELL, "a b"], f"type: fastimport run -- {' '.join(SHELL)} {QUOTE}a b{QUOTE}"),
        (["--", "python", "a.py"], "type: fastimport run -- python a.py"),
        (["run", "absent.py"], "there is no file 'absent.py'"),
        case(needs_sh, ["run", "python 'a"], "no closing quotation"),
    ],
    ids=str,
)
def test_help_and_remedies(venv, words, expected):
    process = venv.fastimport(*words, check=False)
    assert expected in process.stdout + process.stderr and "Traceback" not in process.stderr


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("objdump"), reason="PyInstaller needs binutils")
@needs_libpython
def test_pyinstaller_takes_the_extension(root):
    program = (
        "import fastimport as f; f.enable(cache='c'); print(f.implementation(), f.is_enabled())"
    )
    layouts.write(root, {"app.py": program})
    run(sys.executable, "-m", "PyInstaller", "app.py")
    assert run(root / "dist/app/app").stdout == "native True\n"
