"""`fastimport profile`. Sleeps stand for costs, and only their lower bounds are asserted."""

import json
import re
import shutil
import signal
import subprocess

import pytest

from fastimport.cli.profile.advice import advice_for
from fastimport.cli.profile.timings import PHASES, Timings
from tests.support import layouts
from tests.support.endings import needs_walk
from tests.support.venvs import Venv, run

pytestmark = pytest.mark.parametrize("implementation", ["native"])

SLOW = "import time; time.sleep({})\n"
FILES = {
    "app.py": "import used\nimport idle\nimport base\nclass A(base.B): pass\nprint(used.f())",
    "used/__init__.py": SLOW.format(0.05) + "from .core import f",
    "used/core.py": "import shared\ndef f(): return 'output'",
    "idle.py": SLOW.format(0.2) + "import atexit, shared, helper\natexit.register(helper.g)",
    "shared.py": SLOW.format(0.3),
    "helper.py": SLOW.format(0.1) + "def g(): pass",
    "base.py": SLOW.format(0.05) + "class B: pass",
}


def profile(venv, *command, **settings):
    return json.loads(venv.fastimport("profile", "--json", *command, **settings).stdout)


def by_name(items):
    return {each["name"]: each for each in items}


def test_packages_and_unused_imports(venv, root):
    layouts.write(root, FILES)
    report = profile(venv, "--", Venv(root / "bare").executable, "app.py")
    assert sum(report["phases"].values()) == pytest.approx(report["seconds"])
    assert report["phases"]["modules"] >= 0.7 and min(report["phases"].values()) >= 0
    own = [each["seconds"] for each in report["packages"]]
    assert own == sorted(own, reverse=True)
    packages = by_name(report["packages"])
    assert packages["shared"]["imported_at"] == f"{root}/used/core.py:1"
    assert packages["used"]["cumulative"] >= packages["used"]["seconds"] + 0.3

    # `shared` is wanted anyway, `helper` goes with `idle`, and `base` is needed at once.
    assert set(by_name(report["unused"])) == {"idle", "shared"}
    idle = by_name(report["unused"])["idle"]
    assert (idle["imported_at"], idle["also_at"]) == (f"{root}/app.py:2", [])
    alone = packages["idle"]["seconds"] + packages["helper"]["seconds"]
    assert alone <= idle["seconds"] <= 1.5 * alone


@pytest.mark.parametrize(
    "use", ["idle.helper.g()", "t = threading.Thread(target=idle.helper.g); t.start(); t.join()"]
)
def test_import_whose_helpers_ran_is_used(venv, root, use):
    layouts.write(root, FILES | {"app.py": f"import threading, idle\ndef main(): {use}\nmain()"})
    assert set(by_name(profile(venv, "app.py")["unused"])) - {"threading"} == {"shared"}


def test_unused_import_that_touches_what_was_loaded_before(venv, root):
    layouts.write(root, {"idle.py": SLOW.format(0.1) + "import asyncio, encodings.idna"})
    program = "import sys, idle; 'a'.encode('koi8-r')"
    assert profile(venv, "-c", program)["unused"][0]["name"] == "idle"


def test_module_that_starts_a_pool(venv, root):
    program = """if __name__ == "__main__":
        import multiprocessing, used
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            assert pool.apply(abs, [-1]) == 1
    """
    layouts.write(root, FILES | {"pooled.py": program})
    assert profile(venv, "--once", "-m", "pooled")["packages"]


@pytest.mark.parametrize(
    ("program", "note"),
    [
        ("import idle, sys; sys.setprofile(None); idle.helper.g()", "profiler of its own"),
        ("import idle, sys; sys.stdin.read() == 'x' and idle.helper.g()", "reads its input"),
        ("import threading; threading.Thread(target=__import__, args=['idle']).start()", "threads"),
    ],
)
def test_what_cannot_be_seen_is_said(venv, root, program, note):
    layouts.write(root, FILES | {"input": "x"})
    command = [venv.executable, "-m", "fastimport", "profile", "--json", "-c", program]
    report = json.loads(run(*command, input="x", env=venv.environment()).stdout)
    assert note in report["notes"][0] and "idle" not in by_name(report["unused"])
    if "stdin" in program:
        with open("input") as file:
            report = json.loads(run(*command, stdin=file, env=venv.environment()).stdout)
        assert report["looked_for_unused"] and "idle" not in by_name(report["unused"])


def test_each_phase_is_seen(venv, root):
    source = (
        "import dataclasses, re, zlib, _ctypes\nre.compile('a+'); kept = [[] for _ in range(99999)]"
    )
    layouts.write(root, {"own.py": source})
    report = profile(venv, "--once", "-c", "import own")
    assert list(report["phases"]) == list(PHASES) and min(report["phases"].values()) > 0
    assert not report["looked_for_unused"]


def test_program_sees_what_it_would_without(venv, root):
    program = "import sys, warns; print(sys.path, sys.argv, __name__); import absent"
    layouts.write(
        root, {"app.py": program, "warns.py": "import warnings; warnings.warn('w', stacklevel=2)"}
    )
    stock = venv.python("app.py", "-x", check=False)
    ours = venv.fastimport("profile", "app.py", "-x", check=False, FASTIMPORT="1")
    assert sorted(ours.stderr.splitlines()) == sorted((stock.stdout + stock.stderr).splitlines())
    assert ours.returncode == 1 and "failed with exit code 1" in ours.stdout


def test_report_fits_a_screen(venv):
    lines = venv.fastimport(
        "profile", "-c", "import asyncio, json, email.parser"
    ).stdout.splitlines()
    assert len(lines) <= 30 and any("asyncio" in line for line in lines)


def test_wrappers_forks_and_os_exit(venv, root):
    program = "import json, os\nif os.fork(): os.wait(); os._exit(0)\nimport asyncio"
    layouts.write(root, {"app.py": program})
    report = profile(venv, f"{venv.executable} -c pass && {venv.executable} app.py")
    assert "json" in by_name(report["packages"]) and "asyncio" not in by_name(report["packages"])
    assert "Of 2 Python processes" in report["notes"][0]


def test_server_that_is_stopped_with_ctrl_c(venv):
    program = "import csv, time; print('up', flush=True); time.sleep(99)"
    command = [venv.executable, "-m", "fastimport", "profile", "--json", "-c", program]
    options = {"env": venv.environment(), "start_new_session": True, "text": True}
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stdout=-1, stderr=-1, **options) as process:
        assert process.stderr.readline() == "up\n"
        process.send_signal(signal.SIGINT)
        assert "csv" in by_name(json.loads(process.communicate(timeout=60)[0])["packages"])


@needs_walk
@pytest.mark.parametrize("is_installed", [True, False])
def test_kind_of_exit_is_told(venv, root, is_installed):
    python = (venv if is_installed else Venv(root / "bare")).executable
    report = profile(venv, "--once", "--", python, "-c", "import json, logging")
    assert report["exit"] == "fast" and "fastimport" not in by_name(report["packages"])
    report = profile(venv, "--once", "--", python, "-c", "log = open('log', 'w')")
    assert report["exit"] == f"full ({root}/log is open for writing)"
    assert len(report["notes"]) == 1 and report["exit"] in report["notes"][0]
    assert profile(venv, "--once", "--", python, "-c", "import os; os._exit(0)")["exit"] is None


def advised(path=(), exit=None, **seconds):
    modules = [["", 0, 0, "", 0]] + [[f"m{n}", 0, 0.001, "app.py", 1] for n in range(500)]
    findings = {
        "started": 0,
        "ended": 0.8,
        "checking": 0,
        "exit": exit,
        "seconds": seconds,
        "modules": modules,
        "wrote_pyc": False,
    }
    timings = Timings(findings | {"path": list(map(str, path)), "stdlib": "/lib"}, 0, 1)
    return advice_for(timings, ["python", "my app.py"])[0]


def test_advice_follows_from_the_figures(root, implementation):
    assert advised(finding=0.01)["line"] is None
    assert advised(collection=0.3, exit="full (a reason)")["line"] is None
    short = advised(finding=0.01, exit="fast")
    assert (
        short["line"] == "fastimport run -- python 'my app.py'" and "exit=fast" in short["reason"]
    )
    assert short["seconds"] == pytest.approx(0.21)
    compiling = advised(compiling=0.5, finding=0.1)
    assert "--cache ~/.cache/fastimport --" in compiling["line"] and compiling["seconds"] == 0.6
    assert advised(reading=0.5)["line"].startswith("fastimport pack create -o app.pack")

    entries = [layouts.write(root / f"repo/team{n}", {"./": ""}) for n in range(30)]
    assert f"--frozen installed --frozen {root}/repo --" in advised(entries, finding=0.4)["line"]
    for entry in entries:
        (entry / "a-1.dist-info").mkdir()
    site = layouts.write(root / "site-packages", {"fastimport.pth": ""})
    line = advised([*entries, site], finding=0.4)["line"]
    assert line == "FASTIMPORT=1 FASTIMPORT_FROZEN=installed python 'my app.py'"


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_page_in_a_browser(venv, root):
    markup = "</script><img src=x onerror=document.title='ran'>"
    layouts.write(root, {f"{markup}/{name}": text for name, text in FILES.items()})
    venv.fastimport("profile", "--html", "page.html", f"./{markup}/app.py", markup)
    assert not re.search(r"https?:|src=(?!x)", (root / "page.html").read_text())

    def shown(fragment):
        options = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
        url = f"file://{root}/page.html{fragment}"
        dom = run("chromium", *options, f"--user-data-dir={root}/browser", url).stdout
        assert "<title>fastimport profile" in dom and "&lt;/script&gt;&lt;img" in dom
        return {
            name: link
            for link, name in re.findall(r'<a [^>]*href="(#\d+)".*?>([\w. ]+) [\d.]+ ms', dom)
        }

    whole = shown("")
    assert {"all imports", "idle", "helper", "used.core"} <= set(whole)
    zoomed = shown(whole["idle"])
    assert zoomed["idle"] == "#0" and "helper" in zoomed and "used" not in zoomed
