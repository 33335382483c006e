"""The reports and the cache commands."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time

import pytest

from fastimport.cli.compare import speedup
from tests.support import layouts
from tests.support.platforms import (
    NOT_PYTHON,
    SHELL,
    UNUSABLE,
    WINDOWS,
    case,
    listed,
    native,
    needs,
    needs_permissions,
    needs_sh,
    needs_signals,
)


def report(venv, *arguments, **settings):
    command, *rest = arguments
    return json.loads(venv.fastimport(command, "--json", *rest, **settings).stdout)


def test_help_and_version(venv):
    assert "fastimport compare -- " in venv.fastimport().stdout
    assert "example" in venv.fastimport("cache", "warm", "--help").stdout
    assert venv.fastimport("--version").stdout.startswith("fastimport 0.")


@pytest.mark.parametrize(
    ("arguments", "exit_code", "cause"),
    [
        (["run"], 2, "no command given"),
        (["run", "--", "no-such-command"], 127, "command not found"),
        (["run", "--", ""], 127, "command not found"),
        case(needs_permissions, ["run", "--", "/dev/null"], 126, "Permission denied"),
        (["run", "--frozen", listed("ab:c"), "--", "true"], 1, listed("contains ':'")),
        (["run", "--cache", UNUSABLE, "--", "true"], 1, "cache directory"),
        (["compare", "--", "no-such-command"], 127, "command not found"),
        (["compare", "-n", "0", "--", "true"], 2, "whole number"),
        (["compare", "--", *SHELL, "echo oops && exit 4"], 1, "exit code 4 in a stock run"),
        (["run", "--cache", "on", "--", "true"], 2, "name a directory"),
        (["run", "--frozen", " ", "--", "true"], 2, "--frozen is empty"),
        (["run", "--frozen", "/absent", "--", *NOT_PYTHON], 0, "does not exist"),
        (["profile", "--on", "--", "true"], 2, "unrecognized arguments: --on"),
        (["cache", "info", "--js"], 2, "unrecognized arguments: --js"),
        (["explain", ".relative"], 2, "full name"),
        (["cache", "info"], 1, "FASTIMPORT_CACHE"),
        (["cache", "clear", "--cache", "absent"], 1, "no cache at"),
        (["cache", "warm", "--cache", "c", "absent"], 1, "does not exist"),
    ],
)
def test_bad_input_names_its_cause(venv, arguments, exit_code, cause):
    process = venv.fastimport(*arguments, check=False)
    assert process.returncode == exit_code
    assert cause in process.stderr and "Traceback" not in process.stderr


def test_status(venv, root, implementation):
    off = report(venv, "status")
    assert (off["enabled"], off["route"], off["implementation"]) == (False, None, implementation)
    assert ("extension" in off["obstacles"]) == (implementation == "python")

    layouts.write(root, {"deps/a/": "", "deps/b/": "", "app/": ""})
    path = {
        "PYTHONPATH": listed("deps/a:deps/b:app:absent:app/"),
        "FASTIMPORT_FROZEN": listed("deps:typo"),
    }
    on = report(venv, "status", FASTIMPORT="1", **path)
    growth = {kind: on["path"][kind] - off["path"][kind] for kind in on["path"]}
    assert on["enabled"] and growth == {"entries": 4, "frozen": 2, "missing": 1, "repeated": 1}
    assert native(f"{root}/typo does not exist") in on["advice"][0]
    assert "off: FASTIMPORT=0" in venv.fastimport("status", FASTIMPORT="0").stdout


def test_recompiling_is_pointed_out(venv, root):
    layouts.write(root / "deps", {f"m{n}.py": "" for n in range(5)})
    settings = {"PYTHONPATH": "deps", "PYTHONDONTWRITEBYTECODE": "1"}
    command = ("-n", "1", "--", venv.executable, "-c", "import m0, m1, m2, m3, m4")
    assert "--cache DIR" in venv.fastimport("status", **settings).stdout
    assert "recompiles 5 modules" in venv.fastimport("compare", *command, **settings).stdout
    [advice] = report(venv, "compare", *command, PYTHONPATH="deps")["advice"]
    assert "untimed first run compiled" in advice
    assert not report(venv, "compare", *command, PYTHONPATH="deps")["advice"]


def test_explain(venv, root):
    explode = "raise SystemExit('ran')"
    files = ["two/p/__init__.py", "two/p/n/inner/m.py", "three/p.py", "three/sys.py"]
    layouts.write(root, dict.fromkeys(files, explode) | {"one/p/": "", "one/n/": "", "two/n/": ""})

    def explain(name):
        return report(venv, "explain", name, PYTHONPATH=listed("one:two:three"), check=False)

    package = explain("p")
    assert (package["origin"], package["kind"]) == (native(f"{root}/two/p/__init__.py"), "package")
    assert package["entries_searched"] == 3  # the working directory, one and two
    assert package["shadowed"] == [native(f"{root}/three/p.py"), native(f"{root}/one/p")]
    assert explain("p.n.inner.m")["origin"] == native(f"{root}/two/p/n/inner/m.py")
    assert explain("n")["locations"] == [native(f"{root}/one/n"), native(f"{root}/two/n")]
    assert (explain("sys")["origin"], explain("sys")["entries_searched"]) == ("built-in", 0)
    assert explain("sys")["shadowed"] == [native(f"{root}/three/sys.py")]
    assert not explain("absent.child")["found"] and not explain("colorsys.json")["found"]
    assert "shadows" in venv.fastimport("explain", "p", PYTHONPATH=listed("two:three")).stdout
    assert venv.fastimport("explain", "absent", check=False).returncode == 1


def test_explain_follows_shims_and_aliases(venv, root):
    shim = "__path__ = __import__('pkgutil').extend_path(__path__, __name__)"
    layouts.write(root, {"a/g/__init__.py": shim, "b/g/__init__.py": shim, "b/g/proto.py": ""})
    assert report(venv, "explain", "g.proto", PYTHONPATH=listed("a:b"))["origin"] == native(
        f"{root}/b/g/proto.py"
    )
    assert report(venv, "explain", "os.path")["found"]


@pytest.mark.parametrize(
    "init",
    [
        "__path__ = __import__('pkgutil').extend_path(__path__, __name__)",
        "from pkgutil import extend_path\n__path__ = extend_path(\n    __path__, __name__\n)",
        "# __path__ = extend_path(__path__, __name__)",
    ],
    ids=["plain", "wrapped", "commented out"],
)
@pytest.mark.parametrize("first", ["a", "a.zip"])
def test_explain_merges_the_copies_that_an_import_merges(venv, root, init, first):
    packages = ["a/g", "a/g/sub", "b/g", "b/g/sub", "c/g"]
    layouts.write(root, {native(f"{package}/__init__.py"): init for package in packages})
    layouts.write(root, dict.fromkeys(["a/g/m.py", "b/g/m.py", "g/sub/", "bare/g/"], ""))
    layouts.write(root, {"c/g.pkg": native(f"{root}/listed")})
    shutil.make_archive("a", "zip", "a")
    path = {"PYTHONPATH": listed(f"{first}:bare:b:c")}
    for name in ("g", "g.m", "g.sub"):
        program = (
            f"import json, {name} as m; print(json.dumps([m.__file__, vars(m).get('__path__')]))"
        )
        imported = json.loads(venv.python("-c", program, **path).stdout)
        explained = report(venv, "explain", name, **path)
        assert [explained["origin"], explained["locations"]] == imported
        assert not set(explained["shadowed"]) & set(explained["locations"] or [])
    shown = venv.fastimport("explain", "g", **path).stdout
    assert (native(f"extends into    {root}/b/g\n") in shown) == (not init.startswith("#"))


@needs_permissions
def test_status_points_out_a_cache_that_would_be_refused(venv, root):
    layouts.write(root, {"cache/": ""}).joinpath("cache").chmod(0o777)
    assert "another user" in venv.fastimport("status", FASTIMPORT_CACHE="cache").stdout


def test_compare_interleaves_distinct_variants(venv, root):
    venv.fastimport("install", "--frozen", "all", "--cache", "installed")
    program = """if True:
        import fastimport, colorsys
        settings = fastimport._running.settings_in_force
        flags = fastimport.is_enabled(), settings.get("frozen") is True, bool(settings.get("cache"))
        print(*map(int, flags), sep="", file=open("log", "a"))
    """
    result = report(venv, "compare", "-n2", "--cache", "c", "--", venv.executable, "-c", program)
    log = (root / "log").read_text().split()
    assert log[:5] == ["100", "110", "101", "111", "000"] and log[5:10] == log[1:5] + log[:1]
    assert list(result["results"]) == ["stock", "default", "frozen", "cache", "frozen+cache"]
    assert len(log) == 15 and result["lookups"] > 0


@needs_sh
def test_compare_looks_the_program_up_and_freezes_only_real_directories(venv):
    script = 'test "$0" = "$(command -v sh)" && test -d "${FASTIMPORT_FROZEN#1}/"'
    venv.fastimport("compare", "-n1", "--cache", "c", "--", "sh", "-c", script)


def test_compare_says_when_fastimport_took_no_part(venv):
    output = venv.fastimport("compare", "-n", "1", "--", *NOT_PYTHON).stdout
    assert "within the noise" in output and "No process reported" in output


def test_noise_is_told_from_a_difference():
    stock = [1.0, 1.2, 0.9, 1.1, 1.0]
    assert speedup(stock, [1.1, 1.0, 1.0, 0.9, 1.0])["within_noise"]
    clear = speedup(stock, [0.5, 0.55, 0.5, 0.5, 0.52])
    assert not clear["within_noise"] and 1.7 < clear["interval"][0] < 2 < clear["interval"][1] < 2.3


@pytest.mark.parametrize("no_color", ["", "1"])
@needs(hasattr(os, "openpty"), "a pseudo-terminal")
def test_colour_and_progress_only_on_a_terminal(venv, no_color):
    def on_terminal(*arguments):
        ours, theirs = os.openpty()
        command = [venv.executable, "-m", "fastimport", *arguments]
        environment = venv.environment(NO_COLOR=no_color, TERM="xterm")
        subprocess.run(command, env=environment, stdout=theirs, stderr=theirs, check=True)
        with open(ours, "rb", 0) as screen, open(theirs, "wb"):
            return os.read(screen.fileno(), 9999)

    assert (b"\x1b[33m" in on_terminal("status")) == (not no_color)
    assert b"Timing [" in on_terminal("compare", "-n1", "--", "true")
    piped = venv.fastimport("compare", "-n1", "--", "true")
    assert "\x1b" not in piped.stdout and not piped.stderr


def test_cache_warm_info_and_clear(venv, root):
    files = {"a.py": "import p.b", "p/b.py": "x = 1 is 1", "broken.py": "def (", "nul.py": "\0"}
    layouts.write(root / "src", files)
    layouts.write(root, dict.fromkeys(["random.py", "queue.py"], "raise SystemExit('shadowed')"))
    (root / "src/loop").symlink_to(".")
    cache = {"FASTIMPORT_CACHE": "cache"}
    first, second = (venv.fastimport("cache", "warm", "src", **cache) for _ in range(2))
    assert first.stdout.startswith("4 files: 2 compiled, 0 already cached, 2 skipped")
    assert "0 compiled, 2 already cached" in second.stdout and not first.stderr

    settings = {"FASTIMPORT": "1", "PYTHONPATH": "src", **cache}
    program = "import fastimport, a; print(fastimport.stats().cache_hits)"
    assert venv.python("-Bc", program, **settings).stdout == "2\n"
    assert "SyntaxError" in venv.python("-Werror", "-Bc", program, check=False, **settings).stderr
    info = json.loads(venv.fastimport("cache", "info", "--json", **cache).stdout)
    assert info["kinds"]["source"] == 2 and len(info["pythons"]) == 1

    strangers = {"notes.txt": "", "00/notes.fic": "", f"mine/{'0' * 16}.fic": ""}
    layouts.write(root / "cache", strangers)
    assert f"Removed {info['entries']} entries" in venv.fastimport("cache", "clear", **cache).stdout
    left = {str(p.relative_to(root / "cache")) for p in (root / "cache").rglob("*") if p.is_file()}
    assert left == set(strangers)


def test_cache_warm_reaches_the_bottom_of_a_deep_tree(venv):
    with contextlib.ExitStack() as cleanup:  # rmtree recurses too.
        for depth in range(1, 1101):
            os.mkdir(directory := "d/" * depth)
            cleanup.callback(os.rmdir, directory)
        open(directory + "m.py", "x").close()
        cleanup.callback(os.remove, directory + "m.py")
        assert "1 compiled" in venv.fastimport("cache", "warm", "--cache", "c", "d").stdout


@pytest.mark.parametrize(
    "name", ["SIGTERM", case(needs_signals, "SIGHUP"), case(needs_signals, "SIGKILL")]
)
def test_cache_warm_leaves_no_worker_behind(venv, root, name):
    sources = {f"m{n}.py": f"def f(a): return a + {n}\n" * 1000 for n in range(300)}
    layouts.write(root / "src", sources)
    command = [venv.executable, "-m", "fastimport", "cache", "warm", "--cache", "c", "src"]
    options = {"env": venv.environment(), "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen(command, **options) as process:
        while process.poll() is None and not any(root.glob("c/*/*")):
            time.sleep(0.01)
        process.send_signal(signal.Signals[name])
        try:
            process.communicate(timeout=20)  # The pipe stays open while any worker lives.
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    assert process.returncode == (1 if WINDOWS else -signal.Signals[name])
