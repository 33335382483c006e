"""Reading and writing __pycache__, as stock does."""

import importlib.util
import marshal
import os
import py_compile
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from unittest import mock

import pytest

from tests.support.comparison import outcome

Mode = py_compile.PycInvalidationMode
PYC = Path(importlib.util.cache_from_source("a.py"))


@pytest.fixture
def same(same_in_each_mode, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    return same_in_each_mode


def value():
    sys.modules.pop("a", None)
    return importlib.import_module("a").value


def write_source(text, mtime=1_000_000):
    Path("a.py").write_text(text)
    os.utime("a.py", (mtime, mtime))


def written():
    return PYC.read_bytes()[:16], PYC.stat().st_mode


@pytest.mark.parametrize("kind", Mode, ids=lambda kind: kind.name)
@pytest.mark.parametrize(
    "edit", [("value = 2", 1_000_000), ("value = 2", 5), ("value = 22", 10**6)]
)
def test_pyc_is_validated_against_its_source(same, kind, edit):
    def scenario():
        write_source("value = 1")
        py_compile.compile("a.py", invalidation_mode=kind)
        yield value()
        write_source(*edit)
        yield value(), written()

    stale = kind is Mode.UNCHECKED_HASH or (kind is Mode.TIMESTAMP and edit == ("value = 2", 10**6))
    counters = ["pyc_reads"] * (kind is Mode.TIMESTAMP) + ["compiles"] * (not stale)
    assert (same(scenario, {}, counters=["lookups", *counters])[1][0] == 1) == stale


@pytest.mark.parametrize("mtime", [0, -5, 2**32 + 7, 1_700_000_000.9999999])
def test_pyc_is_written_and_then_used(same, mtime):
    def scenario():
        write_source("value = 1", mtime)
        os.chmod("a.py", 0o440)
        yield value(), written()
        PYC.write_bytes(PYC.read_bytes()[:16] + marshal.dumps(compile("value = 2", "", "exec")))
        importlib.invalidate_caches()
        yield value()

    assert same(scenario, {}, counters=["compiles", "pyc_reads"])[1] == 2


@pytest.mark.parametrize(
    ("damage", "counter"),
    [
        (lambda data: b"", "compiles"),
        (lambda data: data[:10], "compiles"),
        (lambda data: data[:20], "pyc_reads"),
        (lambda data: b"XX" + data[2:], "compiles"),
        (lambda data: data[:4] + b"\xff" + data[5:], "compiles"),
        (lambda data: data[:16] + marshal.dumps("no code"), "pyc_reads"),
    ],
)
def test_damaged_pyc(same, damage, counter):
    def scenario():
        write_source("value = 1")
        py_compile.compile("a.py", invalidation_mode=Mode.TIMESTAMP)
        PYC.write_bytes(damage(PYC.read_bytes()))
        yield outcome(value), PYC.read_bytes()[:16]

    [(result, _)] = same(scenario, {}, counters=[counter])
    assert result == 1 if counter == "compiles" else result[0] in (EOFError, ImportError)


def test_moved_pyc_gets_todays_file_name(same):
    def scenario():
        py_compile.compile("a.py", dfile="/built/elsewhere.py")
        yield os.path.relpath(value().__code__.co_filename)

    assert same(scenario, {"a.py": "value = lambda: 0"}, counters=["pyc_reads"]) == ["a.py"]


def test_loader_used_by_hand(same):
    def scenario():
        loader = importlib.util.find_spec("a").loader
        yield loader.get_code("a"), loader.get_code(None), loader.get_code(fullname="a")
        yield outcome(loader.get_code, "other")
        for path in ("missing.py", "script", "./a.py", ".//a.py", Path("a.py"), "nul\0.py"):
            yield outcome(SourceFileLoader("x", path).get_code, "x")
        with mock.patch.object(loader, "get_data", side_effect=[OSError, b"value = 'mocked'"]):
            yield loader.get_code("a").co_consts[0]

    files = {"a.py": "value = 1", "script": "value = 2"}
    assert same(scenario, files, counters=["compiles", "pyc_reads"])[-1] == "mocked"
