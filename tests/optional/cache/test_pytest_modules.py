"""The modules that pytest rewrites, from the cache, in the oldest pytest and in newer ones."""

import json
import re
import shutil
import sys

import pytest

from tests.support import layouts
from tests.support.implementations import clean_environment
from tests.support.venvs import run

pytestmark = pytest.mark.lengthy

CONFTEST = """
import fastimport, json, os, pytest
pytest_plugins = ["plugin"]
def pytest_assertion_pass(orig):
    print("passed:", orig)
def pytest_unconfigure():
    with open(os.environ["REPORT"], "a") as file:
        report = vars(fastimport.stats()) | {"obstacles": fastimport.obstacles()}
        print(json.dumps(report), file=file)
"""
FILES = {
    "pytest.ini": "",
    "conftest.py": CONFTEST,
    "plugin.py": "import pytest\n@pytest.fixture\ndef checked():\n    assert [1] == [2]",
    "test_a.py": "def test_a():\n    assert 2 > 1\n    assert {'a': 1} == {'a': 2}\n"
    "def test_b(checked): pass",
    "test_warns.py": "def test_c():\n    assert (0, 'always true')",
    "test_broken.py": "def (",
}
# 7.0 cannot rewrite on 3.14, whose ast lacks classes that it uses.
OLDEST = (
    "7.0.1" if sys.version_info < (3, 12) else "7.4.4" if sys.version_info < (3, 14) else "8.0.2"
)


@pytest.fixture(
    scope="module",
    params=[
        None,
        *(pytest.param(each, marks=pytest.mark.slow) for each in (f"pytest=={OLDEST}", "pytest")),
    ],
    ids=["installed", "oldest", "newest"],
)
def version(request, tmp_path_factory):
    if request.param is None:
        return {}
    target = tmp_path_factory.mktemp("pytest")
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--target",
        target,
        request.param,
        env=clean_environment(),
    )
    return {"PYTHONPATH": target}


@pytest.fixture
def in_new_checkout(python, root, version):
    """Run pytest in a new copy of a project. Return its report, and each process's counters."""
    numbers = iter(range(10, 99))

    def in_new_checkout(*arguments, files=FILES, flags="-b", **settings):
        checkout = layouts.write(root / f"checkout{next(numbers)}", files)
        settings = {"FASTIMPORT": "1", "FASTIMPORT_CACHE": root / "cache"} | version | settings
        settings |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "REPORT": root / "report"}
        program = f"import os, pytest, sys; os.chdir({checkout.name!r})"
        program += "; sys.path.append(os.getcwd()); pytest.main()"
        options = ("-qs", "--continue-on-collection-errors", *arguments)
        output = python(flags, "-c", program, *options, check=False, **settings).stdout
        reports = list(map(json.loads, (root / "report").read_text().splitlines()))
        (root / "report").unlink(), shutil.rmtree(checkout)
        return re.sub(r"in [\d.]+s|0x\w+|gw\d", "", output.replace(checkout.name, "HERE")), reports

    return in_new_checkout


@pytest.mark.parametrize("flags", ["-b", "-B"])
def test_reports_are_stocks_in_any_checkout(in_new_checkout, flags):
    expected, _ = in_new_checkout(flags=flags, FASTIMPORT="0")
    assert all(
        text in expected for text in ("Differing items", "always true", "SyntaxError", "[1] == [2]")
    )
    for hits in (0, 3):  # not the one that warns, nor the broken one
        output, [counters] = in_new_checkout(flags=flags)
        assert output == expected and "pytest" not in counters["obstacles"]
        assert (counters["pytest_hits"], counters["pytest_misses"]) == (hits, 5 - hits)


def test_option_of_the_rewriter_is_part_of_the_key(in_new_checkout):
    option = ("-o", "enable_assertion_pass_hook=true")
    outputs = [in_new_checkout(*arguments)[0] for arguments in ((), option, option, ())]
    assert ["passed: 2 > 1" in output for output in outputs] == [False, True, True, False]


@pytest.mark.parametrize(
    "patch",
    [
        "r.AssertionRewriter.visit_Assert = lambda self, node: [node]",
        "r.AssertionRewriter.visit_Dict = lambda self, node: self.generic_visit(node)",
        "r.rewrite_asserts = lambda *arguments: None",
    ],
)
def test_patched_rewriter_neither_reads_nor_writes(in_new_checkout, patch):
    files = FILES | {"conftest.py": f"import _pytest.assertion.rewrite as r; {patch}{CONFTEST}"}
    expected, patched = (in_new_checkout(files=each, FASTIMPORT="0")[0] for each in (FILES, files))
    for _ in range(2):
        output, [counters] = in_new_checkout(files=files)
        assert output == patched and "patched" in counters["obstacles"]["pytest"]
        assert counters["pytest_hits"] + counters["pytest_misses"] == 1  # the conftest itself
        assert in_new_checkout()[0] == expected


@pytest.mark.parametrize("version", [None], indirect=True)
def test_under_xdist(in_new_checkout):
    in_new_checkout()
    output, reports = in_new_checkout("-p", "xdist.plugin", "-n2", PYTHONDONTWRITEBYTECODE="1")
    assert "Differing items" in output and len(reports) == 3
    assert sum(counters["pytest_hits"] >= 3 for counters in reports) >= 2


def test_unknown_version_is_left_alone(python):
    program = """if True:
        import _pytest, fastimport
        _pytest.__version__ = "10.0.0"
        import _pytest.assertion.rewrite as rewrite
        print(type(rewrite._rewrite_test).__name__, fastimport.obstacles()["pytest"])
    """
    output = python("-c", program, FASTIMPORT="1", FASTIMPORT_CACHE="cache").stdout
    assert output.startswith("function") and "pytest 10.0.0" in output


@pytest.mark.slow
def test_suite_of_a_real_project(python, root):
    run(sys.executable, "-m", "pip", "install", "--no-compile", "--target", root, "networkx==3.5")
    layouts.write(root, {"reporting.py": CONFTEST.replace('["plugin"]', "[]")})
    settings = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "REPORT": root / "report"}
    settings["FASTIMPORT_CACHE"] = root / "cache"
    command = ("-Bm", "pytest", "-v", "-p", "reporting", "networkx/classes", "networkx/utils")
    stock, empty, warm = (
        re.findall(r"^\S+::\S+ [A-Z]+", python(*command, FASTIMPORT=on, **settings).stdout, re.M)
        for on in "011"
    )
    assert stock == empty == warm and len(stock) > 1000
    counters = json.loads((root / "report").read_text().splitlines()[-1])
    assert counters["pytest_hits"] > 20 and counters["regex_hits"] and not counters["pytest_misses"]
