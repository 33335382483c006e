"""From sys.meta_path to a module's attributes, as stock does it."""

import importlib
import importlib.metadata
import importlib.util
import os
import sys
import types
from importlib import _bootstrap as bootstrap
from importlib.machinery import (
    FileFinder,
    PathFinder,
)
from unittest import mock

import pytest

from tests.support.comparison import describe, origin, outcome

FILES = {"a.py": "", "p/__init__.py": "", "p/b.py": "", "n/c.py": ""}


def attributes(module):
    spec = vars(module)["__spec__"]
    items = [
        (k, type(v) if k in ("__loader__", "__spec__") else repr(v))
        for k, v in vars(module).items()
    ]
    return (
        [item for item in items if item[0] != "__builtins__"],
        vars(spec)["_cached"],
        describe(spec),
    )


def test_attributes_of_new_modules(same_in_each_mode):
    def scenario():
        for name in ("a", "p", "p.b", "n.c"):
            yield attributes(importlib.import_module(name))
        yield sys.modules["p"].__path__ is sys.modules["p"].__spec__.submodule_search_locations
        yield attributes(importlib.reload(sys.modules["a"]))

    same_in_each_mode(scenario, FILES)


@pytest.mark.parametrize("position", [0, 2, 3])
def test_other_finders_are_asked_in_turn_under_the_lock(same, position):
    def scenario():
        asked = []

        class Finder:
            def find_spec(self, name, path, target):
                depth, frame = 0, sys._getframe()
                while frame.f_code is not scenario.__code__:
                    depth, frame = depth + 1, frame.f_back
                asked.append(
                    (name, path, target and target.__name__, bootstrap._imp.lock_held(), depth)
                )

        sys.meta_path.insert(position, Finder())
        for name in ("a", "p.b", "absent", "__hello__", "_symtable"):
            sys.modules.pop(name, None)
            yield outcome(lambda name: importlib.import_module(name).__spec__.origin, name)
        importlib.reload(sys.modules["a"])
        yield asked, bootstrap._imp.lock_held()

    assert same(scenario, FILES)[3:5] == ["frozen", "built-in"]


def test_running_module_sees_the_frames_of_stock(same_process):
    frames = "import traceback; print([frame.name for frame in traceback.extract_stack()])"
    assert "exec_module" in same_process("import p.b", {"p/__init__.py": frames, "p/b.py": frames})


def test_subclass_of_path_finder_is_served(fastimport, same_in_each_mode):
    lookups = []

    def scenario():
        sys.meta_path[-1] = type("Finder", (PathFinder,), {})
        before = fastimport.stats().lookups
        yield importlib.import_module("a").__spec__
        lookups.append(fastimport.stats().lookups - before)

    same_in_each_mode(scenario, FILES)
    assert lookups[-1] == 1  # Stock's loop would ask each of three finders.


def test_patch_that_costs_speed_is_named(fastimport):
    fastimport.enable()
    assert "invalidation" not in fastimport.obstacles()
    with mock.patch.object(PathFinder, "invalidate_caches"):
        assert "invalidate_caches" in fastimport.obstacles()["invalidation"]


def test_subclass_with_finders_of_its_own(same):
    def scenario():
        hidden = type("Finder", (PathFinder,), {"_path_importer_cache": lambda entry: None})
        yield origin("a"), hidden.find_spec("a")

    assert same(scenario, FILES) == [("a.py", None)]


def test_loader_with_get_code_set_on_it_is_served(same_in_each_mode):
    def scenario():
        loader = PathFinder.find_spec("a").loader
        loader.get_code = lambda name, inner=loader.get_code: inner(name)
        yield loader.get_code("a")

    with mock.patch("sys.dont_write_bytecode", True):
        same_in_each_mode(scenario, FILES, counters=["compiles"])


@pytest.mark.parametrize(
    "target", ["SourceLoader.get_code", "cache_from_source", "SourceFileLoader.get_data"]
)
def test_loader_works_once_a_patch_from_before_has_ended(python, root, target):
    (root / "a.py").touch()
    program = f"""if True:
        import fastimport
        from unittest import mock
        with mock.patch("importlib._bootstrap_external.{target}"):
            fastimport.enable()
            print("loader" in fastimport.obstacles())
        import a
        print("loader" in fastimport.obstacles(), fastimport.stats().compiles)
    """
    assert python("-c", program).stdout == "True\nFalse 1\n"


@pytest.mark.parametrize("patched", [None, "instance", "class", "base"])
def test_invalidation_reaches_every_finder(same_in_each_mode, patched):
    def scenario():
        finders, calls = sys.path_importer_cache, []
        sys.path += ["p", "/missing"]
        origin("absent")
        finder = finders[sys.path[2]]
        finders[os.path.abspath("/foreign")] = types.SimpleNamespace(
            invalidate_caches=lambda: calls.append(1)
        )
        finders[os.path.abspath("/silent")] = object()
        owners = {"instance": finder, "class": type(finder), "base": FileFinder}
        with mock.patch.object(owners.get(patched, mock.Mock()), "invalidate_caches") as spy:
            PathFinder.invalidate_caches()
        yield list(finders), finder._path_mtime, calls, bool(spy.call_count)

    [(entries, mtime, calls, called)] = same_in_each_mode(scenario, FILES)
    assert "p" not in entries and calls == [1] and called == bool(patched) == (mtime != -1)
