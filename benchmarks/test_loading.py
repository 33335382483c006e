"""Getting a module's code, where there is a .pyc and where there is none."""

import argparse
import colorsys
import py_compile
import shutil
import sys
from contextlib import nullcontext
from importlib.machinery import SourceFileLoader

import pytest

from tests.support.implementations import enabled, load

# name: (implementation, where the bytecode is)
VARIANTS = {
    "stock, no .pyc": (None, None),
    "stock, precompiled": (None, "pyc"),
    "stock, PYTHONPYCACHEPREFIX": (None, "prefix"),
    "fallback, precompiled": ("python", "pyc"),
    "fallback, cache": ("python", "cache"),
    "native, precompiled": ("native", "pyc"),
    "native, cache": ("native", "cache"),
}


@pytest.mark.benchmark(max_time=0.2)
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("module", [colorsys, argparse], ids=["small", "large"])
def test_get_code(benchmark, tmp_path, monkeypatch, module, variant):
    implementation, bytecode = VARIANTS[variant]
    benchmark.group, benchmark.name = f"the code of {module.__name__}.py", variant
    source = shutil.copy(module.__file__, tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(sys, "pycache_prefix", f"{tmp_path}/pyc" if bytecode == "prefix" else None)
    if bytecode in ("pyc", "prefix"):
        py_compile.compile(source)
    fastimport = load(implementation or "native")
    cache = bytecode == "cache" and tmp_path / "cache"
    hits = fastimport.stats().cache_hits
    with enabled(fastimport, cache=cache) if implementation else nullcontext():
        benchmark(SourceFileLoader("module", str(source)).get_code, "module")
    assert (fastimport.stats().cache_hits > hits) == bool(cache)
