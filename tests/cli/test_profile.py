"""`fastimport profile`. Sleeps stand for costs, and only their lower bounds are asserted."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from benchmarks.mounts import Share
from fastimport.cli.profile.advice import advice_for
from fastimport.cli.profile.command import RUNS_TWICE
from fastimport.cli.profile.timings import PHASES, Timings
from tests.support import layouts
from tests.support.endings import needs_walk
from tests.support.platforms import (
    QUOTE,
    WINDOWS,
    case,
    native,
    needs_deleting_in_use,
    needs_fork,
    needs_root,
    needs_signals,
)
from tests.support.shares import needs_share
from tests.support.venvs import Venv, run

pytestmark = pytest.mark.parametrize("implementation", ["native"])

SLOW = "import time; time.sleep({})\n"
FILES = {
    "app.py": "import used\nimport idle\nimport base\nclass A(base.B): pass\nprint(used.f())\n"
    "def other(): idle.helper.g()",
    "used/__init__.py": SLOW.format(0.05) + "from .core import f",
    "used/core.py": "import shared\ndef f(): return 'output'",
    "idle.py": SLOW.format(0.2) + "import shared, helper",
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
    assert packages["shared"]["imported_at"] == native(f"{root}/used/core.py:1")
    assert packages["used"]["cumulative"] >= packages["used"]["seconds"] + 0.3

    # `shared` is wanted anyway, `helper` goes with `idle`, and `base` is needed at once.
    assert set(by_name(report["unused"])) == {"idle"}
    idle = by_name(report["unused"])["idle"]
    assert (idle["imported_at"], idle["also_at"]) == (native(f"{root}/app.py:2"), [])
    alone = packages["idle"]["seconds"] + packages["helper"]["seconds"]
    assert 0.9 * alone <= idle["seconds"] <= 1.5 * alone


def test_unused_import_that_touches_what_was_loaded_before(venv, root):
    program = "import sys, idle\n'a'.encode('koi8-r')\ndef other(): idle"
    idle = SLOW.format(0.1) + "import asyncio, encodings.idna"
    layouts.write(root, {"idle.py": idle, "app.py": program})
    assert profile(venv, "app.py")["unused"][0]["name"] == "idle"


def test_collection_is_not_charged_to_the_module_that_it_lands_in(venv, root):
    large = "rows = [[] for _ in range(300_000)]"
    layouts.write(
        root, {"large.py": large, "small.py": "import gc\nfor _ in 'abcde': gc.collect()"}
    )
    report = profile(venv, "--once", "-c", "import large, small")
    total = sum(each["seconds"] for each in report["packages"])
    in_imports = set(PHASES) - {"start", "collection", "program", "exit"}
    assert report["phases"]["collection"] > 0
    assert total == pytest.approx(sum(report["phases"][name] for name in in_imports))


@pytest.mark.parametrize("loader", ["spec.loader", "util.LazyLoader(spec.loader)"])
def test_module_that_a_loader_runs_is_charged_for_it(venv, root, loader):
    program = f"""if True:
        from importlib import util
        spec = util.spec_from_file_location("plugin", "helper.py")
        spec.loader = {loader}
        spec.loader.exec_module(plugin := util.module_from_spec(spec))
        import bystander
    """
    layouts.write(root, FILES | {"bystander.py": "import __main__; __main__.plugin.g"})
    assert by_name(profile(venv, "--once", "-c", program)["packages"])["plugin"]["seconds"] >= 0.1


def test_chain_of_imports_as_deep_as_stock_can_follow(venv, root):
    link = "import os; os.environ['DEPTH'] = '{0}'\nif {0} < int(os.environ['LAST']): import m{1}"
    layouts.write(root, {f"m{n}.py": link.format(n, n + 1) for n in range(400)})
    program = "import os\ntry: import m0\nexcept RecursionError: print(os.environ['DEPTH'])"
    last = int(venv.python("-c", program, LAST="399").stdout) - 2
    report = profile(venv, "-c", "import m0", LAST=str(last))
    assert f"m{last}" in by_name(report["packages"]) and report["looked_for_unused"]


@pytest.mark.parametrize(
    "ending",
    [
        case(needs_deleting_in_use, "os.mkdir('gone'), os.chdir('gone'), os.rmdir('../gone')"),
        case(needs_root, "os.setuid(65534)"),
    ],
)
def test_program_that_loses_its_directory_or_its_rights(venv, ending):
    report = profile(venv, "-c", f"import csv, os; {ending}", TMPDIR="/tmp")
    assert "csv" in by_name(report["packages"]) and report["looked_for_unused"]


@needs_share
def test_only_sleeping_for_files_is_taken_for_a_slow_file_system(venv, root):
    layouts.write(root / "server", {f"m{n}.py": "" for n in range(60)})
    venv.python("-m", "compileall", "-q", root / "server")
    command = ["--once", "-c", "for n in range(60): __import__(f'm{n}')"]
    with Share({root / "server": root / "mount"}, 0.002) as share:
        share.mount_afresh()
        advice = profile(venv, *command, PYTHONPATH=root / "mount")["advice"]
    assert "pack create" in advice[0]["line"] and "seal" not in str(advice)

    core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    with subprocess.Popen([*core, "sh", "-c", "while :; do :; done"]) as busy:
        try:
            command[1:1] = ["--", *core, "nice", venv.executable]
            advice = profile(venv, *command, PYTHONPATH=root / "server")["advice"]
        finally:
            busy.kill()
    assert "pack create" not in str(advice)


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
        ("import idle, sys; sys.settrace(None); idle.helper.g()", "tracer of its own"),
        ("import idle, sys; sys.stdin.read() == 'x' and idle.helper.g()", "reads its input"),
        ("import threading; threading.Thread(target=__import__, args=['idle']).start()", "threads"),
    ],
)
def test_what_cannot_be_seen_is_said(venv, root, program, note):
    layouts.write(root, FILES | {"input": "x"})
    command = [venv.executable, "-m", "fastimport", "profile", "--json", "-c", program]
    report = json.loads(run(*command, input="x", env=venv.environment()).stdout)
    assert note in str(report["notes"]) and not report["unused"]
    if "stdin" in program:
        with open("input") as file:
            report = json.loads(run(*command, stdin=file, env=venv.environment()).stdout)
        assert report["looked_for_unused"]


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
    assert ours.stderr.startswith(RUNS_TWICE)
    assert sorted(ours.stderr.splitlines()[2:]) == sorted(
        (stock.stdout + stock.stderr).splitlines()
    )
    assert ours.returncode == 1 and "failed with exit code 1" in ours.stdout


def test_report_fits_a_screen(venv):
    lines = venv.fastimport(
        "profile", "-c", "import asyncio, json, email.parser"
    ).stdout.splitlines()
    assert len(lines) <= 30 and any("asyncio" in line for line in lines)


@needs_fork
def test_wrappers_forks_and_os_exit(venv, root):
    program = "import json, os\nif os.fork(): os.wait(); os._exit(0)\nimport asyncio"
    layouts.write(root, {"app.py": program})
    report = profile(venv, f"{venv.executable} -c pass && {venv.executable} app.py")
    assert "json" in by_name(report["packages"]) and "asyncio" not in by_name(report["packages"])
    assert "Of 2 Python processes" in report["notes"][0]


@needs_signals
def test_server_that_is_stopped_with_ctrl_c(venv):
    program = "import csv, time; print('up', flush=True); time.sleep(99)"
    command = [venv.executable, "-m", "fastimport", "profile", "--json", "-c", program]
    options = {"env": venv.environment(), "start_new_session": True, "text": True}
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stdout=-1, stderr=-1, **options) as process:
        assert "up\n" in iter(process.stderr.readline, "")
        process.send_signal(signal.SIGINT)
        assert "csv" in by_name(json.loads(process.communicate(timeout=60)[0])["packages"])


@needs_walk
@pytest.mark.parametrize("is_installed", [True, False])
def test_kind_of_exit_is_told(venv, root, is_installed):
    python = (venv if is_installed else Venv(root / "bare")).executable
    report = profile(venv, "--once", "--", python, "-c", "import json, logging")
    assert report["exit"] == "fast" and "fastimport" not in by_name(report["packages"])
    report = profile(venv, "--once", "--", python, "-c", "log = open('log', 'w')")
    assert report["exit"] == native(f"full ({root}/log is open for writing)")
    assert len(report["notes"]) == 1 and report["exit"] in report["notes"][0]
    assert profile(venv, "--once", "--", python, "-c", "import os; os._exit(0)")["exit"] is None


def advised(path=(), exit=None, is_slow=False, **seconds):
    modules = [["", 0, 0, 0, "", 0]] + [[f"m{n}", 0, 0.001, 0, "app.py", 1] for n in range(500)]
    findings = {
        "started": 0,
        "ended": 0.8,
        "checking": 0,
        "exit": exit,
        "seconds": seconds,
        "modules": modules,
        "wrote_pyc": False,
        "waiting": {name: seconds.get(name, 0) * is_slow for name in ("finding", "reading")},
        "files": {},
        "version": (3, 15),
    }
    timings = Timings(findings | {"path": list(map(str, path)), "stdlib": "/lib"}, 0, 1)
    return advice_for(timings, ["python", "my app.py"])[0]


def test_advice_follows_from_the_figures(root, implementation):
    assert advised(finding=0.01)["line"] is None
    assert advised(collection=0.3, exit="full (a reason)")["line"] is None
    short = advised(finding=0.01, exit="fast")
    assert (
        short["line"] == f"fastimport run -- python {QUOTE}my app.py{QUOTE}"
        and "exit=fast" in short["reason"]
    )
    assert short["seconds"] == pytest.approx(0.21)
    compiling = advised(compiling=0.5, finding=0.1)
    assert "--cache ~/.cache/fastimport --" in compiling["line"] and compiling["seconds"] == 0.6
    assert advised(reading=0.5)["line"] is advised(finding=0.5, is_slow=True)["line"] is None
    assert advised(reading=0.5, is_slow=True)["line"].startswith(
        "fastimport pack create -o app.pack"
    )

    entries = [layouts.write(root / f"repo/team{n}", {"./": ""}) for n in range(30)]
    assert (
        native(f"--frozen installed --frozen {root}/repo --")
        in advised(entries, finding=0.4)["line"]
    )
    for entry in entries:
        (entry / "a-1.dist-info").mkdir()
    site = layouts.write(root / "site-packages", {"fastimport.pth": ""})
    line = advised([*entries, site], finding=0.4)["line"]
    on_posix = "FASTIMPORT=1 FASTIMPORT_FROZEN=installed python 'my app.py'"
    on_windows = 'fastimport run --frozen installed -- python "my app.py"'
    assert line == (on_windows if WINDOWS else on_posix)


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
            for link, name in re.findall(r'<a [^>]*href="(#\d+)" title="([\w. ]+): ', dom)
        }

    whole = shown("")
    assert {"all imports", "idle", "helper", "used.core"} <= set(whole)
    zoomed = shown(whole["idle"])
    assert zoomed["idle"] == "#0" and "helper" in zoomed and "used" not in zoomed
