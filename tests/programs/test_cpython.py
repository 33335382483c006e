"""CPython's own tests, from the installed `test` package, must go as they do under stock."""

import functools
import importlib.util
import json
import os
import shutil
from pathlib import Path

import pytest

from tests.support import layouts
from tests.support.endings import needs_walk
from tests.support.venvs import Venv, run

SUITES = [
    *("test_importlib", "test_import", "test_pkgutil", "test_pkg", "test_runpy"),
    *("test_zipimport", "test_site", "test_modulefinder", "test_cmd_line_script"),
    *("test_gc", "test_weakref"),
]
WITH_CHILDREN = {"test_import", "test_runpy", "test_site", "test_cmd_line_script"}
# The cache serves only source files that are imported and have no valid .pyc.
NO_CACHE_HITS = {
    "test_modulefinder",  # modulefinder compiles its files and never imports them.
    "test_site",  # It writes .pth files. Only some versions also write a module.
    "test_weakref",  # It imports only the standard library.
}

# A .pth file, because most of the tests' child processes run under -I.
COUNT_AT_EXIT = (
    "import atexit, fastimport, os; atexit.register(lambda o=os, f=fastimport: ("
    "s := f.stats(), d := o.open({!r}, o.O_WRONLY | o.O_APPEND), "
    "o.write(d, b'%d,%d,%d ' % (o.getpid(), s.lookups, s.cache_hits)), o.close(d)))"
)
# The line of FASTIMPORT_STATS would disturb the tests, so the kind of exit goes to a file.
NOTE_EXIT = (
    "import fastimport, os; r = fastimport._running.optional.load().exit_report; "
    "r.report = lambda reason, o=os: o.write(o.open({!r}, o.O_WRONLY | o.O_APPEND), "
    "b'%d' % (reason is None)); r.arrange(None, None)"
)

needs_test_package = pytest.mark.skipif(
    not (importlib.util.find_spec("test") and importlib.util.find_spec("test.test_importlib")),
    reason="this Python lacks CPython's test package; `make suites` fetches ones that have it",
)
pytestmark = [pytest.mark.slow, needs_test_package]


@pytest.fixture(scope="module")
def run_suite(tmp_path_factory):
    @functools.cache
    def run_suite(suite, variant):
        root = tmp_path_factory.mktemp(variant)
        venv = Venv(root / "venv").with_fastimport()
        if variant == "python":
            os.remove(*venv.packages.glob("fastimport/_native.*so"))
        if variant != "stock":
            venv.fastimport("install", *["--cache", root / "cache"] * (variant == "cache"))
        counts = layouts.write(root, {"counts": "", "work/": ""}) / "counts"
        layouts.write(venv.packages, {"zz.pth": COUNT_AT_EXIT.format(str(counts))})
        exits = layouts.write(root, {"exits": ""}) / "exits"
        if variant == "exits":
            layouts.write(venv.packages, {"zzz.pth": NOTE_EXIT.format(str(exits))})
        runner = shutil.copy(Path(__file__).parents[1] / "support/cpython_runner.py", root / "work")
        environment = venv.environment()

        def once():
            counts.write_text("")
            out = root / "out"
            run(venv.executable, runner, suite, out, cwd=root / "work", env=environment)
            report = json.loads(out.read_text()) | {"exits": exits.read_text()}
            # By process, since site can run a venv's .pth files twice.
            rows = [map(int, row.split(",")) for row in counts.read_text().split()]
            children = {pid: (lookups, hits) for pid, lookups, hits in rows}
            del children[report["pid"]]  # The runner counts only what happens within the tests.
            report["child_lookups"] = sum(lookups for lookups, _ in children.values())
            report["cache_hits"] += sum(hits for _, hits in children.values())
            return report

        # The first run fills the cache, and the second is served from it.
        return [once(), once()] if variant == "cache" and suite not in NO_CACHE_HITS else [once()]

    return run_suite


@pytest.mark.parametrize("variant", ["native", "python", "cache"])
@pytest.mark.parametrize("suite", SUITES)
def test_outcomes_equal_stock(run_suite, suite, variant):
    [stock], runs = run_suite(suite, "stock"), run_suite(suite, variant)
    for ours in runs:
        new = [text for name, text in ours["details"].items() if name not in stock["details"]]
        assert ours["outcomes"] == stock["outcomes"], "\n".join(new)
    assert list(stock["outcomes"].values()).count("passed") > len(stock["outcomes"]) / 2

    assert not any(stock["lookups"].values()) and not stock["child_lookups"]
    assert any(ours["lookups"].values())
    assert ours["implementation"] == ("python" if variant == "python" else "native")
    if variant == "cache" and suite not in NO_CACHE_HITS:
        assert ours["cache_hits"] > 0
    if suite in WITH_CHILDREN:
        assert ours["child_lookups"] > 0
    if suite == "test_importlib":
        direct = [n for name, n in ours["lookups"].items() if "Frozen_FinderTestsPEP451" in name]
        assert sum(map(bool, direct)) >= 10


EXIT_SUITES = "finalization atexit gc weakref io threading tempfile".split()
EXIT_SUITES += ["multiprocessing_fork", "multiprocessing_spawn"]


@needs_walk
@pytest.mark.skipif("EXIT_SUITES" not in os.environ, reason="`make suites` runs these long ones")
@pytest.mark.parametrize("name", EXIT_SUITES)
def test_outcomes_equal_stock_where_children_exit_the_short_way(run_suite, name):
    if importlib.util.find_spec(f"test.test_{name}") is None:
        pytest.skip("this Python's test package lacks the suite")
    [stock], [ours] = run_suite(f"test_{name}", "stock"), run_suite(f"test_{name}", "exits")
    new = [text for name, text in ours["details"].items() if name not in stock["details"]]
    assert ours["outcomes"] == stock["outcomes"], "\n".join(new)
    assert list(stock["outcomes"].values()).count("passed") > len(stock["outcomes"]) / 3
    short, full = map(ours["exits"].count, "10")
    print(len(ours["outcomes"]), "tests,", short, "short exits and", full, "full ones")
    assert short > 0


# Each suite compiles these kinds of thing as it is imported, or as its tests import.
COMPILER_SUITES = {
    "test_re": "regex_hits",
    "test_dataclasses": "generated_hits",
    "test_typing": "generated_hits",
    "test_zipimport": "zip_hits",
}


@pytest.mark.parametrize("implementation", ["native", "python"])
@pytest.mark.parametrize("suite", COMPILER_SUITES)
def test_outcomes_equal_stock_where_all_is_compiled_inside_an_import(venv, root, suite):
    """Only there does the cache serve patterns and generated code, so the suite runs in one."""
    shutil.copy(Path(__file__).parents[1] / "support/cpython_runner.py", root)
    layouts.write(
        root, {"running.py": f"import cpython_runner; cpython_runner.main({suite!r}, 'out')"}
    )

    def once(switch):
        venv.python("-c", "import running", FASTIMPORT=switch, FASTIMPORT_CACHE=root / "cache")
        return json.loads((root / "out").read_text())

    stock, empty, warm = once("0"), once("1"), once("1")
    for ours in (empty, warm):
        new = [text for name, text in ours["details"].items() if name not in stock["details"]]
        assert ours["outcomes"] == stock["outcomes"], "\n".join(new)
    counter = COMPILER_SUITES[suite]
    assert warm["counters"][counter] > max(4, empty["counters"][counter])
