"""CPython's import tests, from the installed `test` package, must go as they do under stock."""

import functools
import importlib.util
import json
import os
import shutil
from pathlib import Path

import pytest

from tests import layouts
from tests.venvs import Venv, run

SUITES = [
    *("test_importlib", "test_import", "test_pkgutil", "test_pkg", "test_runpy"),
    *("test_zipimport", "test_site", "test_modulefinder", "test_cmd_line_script"),
    *("test_gc", "test_weakref"),
]
WITH_CHILDREN = {"test_import", "test_runpy", "test_site", "test_cmd_line_script"}

# A .pth file, because most of the tests' child processes run under -I.
COUNT_AT_EXIT = (
    "import atexit, fastimport, os; atexit.register(lambda o=os, f=fastimport: ("
    "o.write(d := o.open({!r}, o.O_WRONLY | o.O_APPEND), b'%d ' % f.stats().lookups), o.close(d)))"
)

pytestmark = pytest.mark.skipif(
    not (importlib.util.find_spec("test") and importlib.util.find_spec("test.test_importlib")),
    reason="this build of Python has no test package",
)


@pytest.fixture(scope="module")
def run_suite(tmp_path_factory):
    @functools.cache
    def run_suite(suite, variant):
        root = tmp_path_factory.mktemp(variant)
        venv = Venv(root / "venv").with_fastimport()
        if variant == "python":
            os.remove(*venv.packages.glob("fastimport/_native*.so"))
        if variant != "stock":
            venv.fastimport("install", *["--cache", root / "cache"] * (variant == "cache"))
        counts = layouts.write(root, {"counts": "", "work/": ""}) / "counts"
        layouts.write(venv.packages, {"zz.pth": COUNT_AT_EXIT.format(str(counts))})
        runner = shutil.copy(Path(__file__).with_name("cpython_runner.py"), root / "work")
        run(venv.executable, runner, suite, root / "out", cwd=root / "work", env=venv.environment())
        report = json.loads((root / "out").read_text())
        return report | {"processes": [int(count) for count in counts.read_text().split()]}

    return run_suite


@pytest.mark.parametrize("variant", ["native", "python", "cache"])
@pytest.mark.parametrize("suite", SUITES)
def test_outcomes_equal_stock(run_suite, suite, variant):
    stock, ours = run_suite(suite, "stock"), run_suite(suite, variant)
    new_failures = [text for name, text in ours["details"].items() if name not in stock["details"]]
    assert ours["outcomes"] == stock["outcomes"], "\n".join(new_failures)
    assert list(stock["outcomes"].values()).count("passed") > len(stock["outcomes"]) / 2

    assert not any(stock["processes"]) and sum(ours["lookups"].values()) > 0
    if suite in WITH_CHILDREN:
        assert sum(map(bool, ours["processes"])) > 2
    if suite == "test_importlib":
        direct = [n for name, n in ours["lookups"].items() if "Frozen_FinderTestsPEP451" in name]
        assert sum(map(bool, direct)) >= 10
