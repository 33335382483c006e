"""Both implementations in one process, and an import system that is put back afterwards."""

import contextlib
import functools
import importlib.util
import os
import sys
from importlib.machinery import BuiltinImporter, FrozenImporter, PathFinder
from unittest import mock

IMPLEMENTATIONS = ("native", "python")
HAS_GENERATIONS = not ("free-threading" in sys.version or (3, 14) <= sys.version_info < (3, 14, 5))


def clean_environment(**settings):
    """Return this process's environment without anything that steers Python or fastimport."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "FASTIMPORT"))}
    # The sanitizer sees Python's objects only under the allocator that it was started with.
    kept |= {k: v for k, v in os.environ.items() if k == "PYTHONMALLOC"}
    return kept | {name: os.fspath(value) for name, value in settings.items()}


def selecting(implementation):
    return {"FASTIMPORT_PURE": "1"} if implementation == "python" else {}


@functools.cache
def load(implementation):
    """Return a private copy of the fastimport module that uses this implementation."""
    importlib.import_module("fastimport")
    spec = importlib.util.find_spec("fastimport")
    module = importlib.util.module_from_spec(spec)
    with mock.patch.dict(os.environ, clean_environment(**selecting(implementation)), clear=True):
        spec.loader.exec_module(module)
    return module


@contextlib.contextmanager
def fresh_import_system(path):
    """Run with this sys.path, no cached finders and none of the test runner's hooks."""
    with mock.patch.multiple(
        sys,
        path=list(path),
        path_hooks=list(sys.path_hooks),
        path_importer_cache={},
        meta_path=[BuiltinImporter, FrozenImporter, PathFinder],
    ):
        yield


@contextlib.contextmanager
def enabled(fastimport, **settings):
    fastimport.enable(**settings)
    try:
        assert fastimport.is_enabled(), fastimport.obstacles()
        yield
    finally:
        fastimport.disable()
