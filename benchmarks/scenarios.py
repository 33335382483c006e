"""The lookups that are timed, and the importers that they are timed under."""

import functools
import importlib.metadata
import importlib.util
import itertools
import os
import py_compile
import sys
from collections.abc import Callable
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path

from tests.support import layouts
from tests.support.implementations import enabled, fresh_import_system, load

# name: (implementation, frozen)
VARIANTS = {
    "stock": (None, False),
    "fallback": ("python", False),
    "native": ("native", False),
    "frozen": ("native", True),
}
LAYOUTS = (layouts.bazel, layouts.prefixes, layouts.eggs, layouts.monorepo)
CLOCK = itertools.count(layouts.LONG_AGO + 1)
SIZES = (5, 50, 500, 5000)

# Scenarios take the standard library off the path, so its lazy imports are done here.
importlib.metadata.version("fastimport-finder")


@functools.cache
def long_path(root, layout, entries):
    path = layouts.synthetic(Path(root, f"{layout.__name__}{entries}"), layout, entries)
    for module in (Path(path[0], "early.py"), Path(path[-1], "late.py")):
        py_compile.compile(module)
    return path


@functools.cache
def huge_directory(root):
    files = {f"module_{number}.py": "" for number in range(100_000)}
    return [str(layouts.write(Path(root, "huge"), files))]


def by_path_finder(name):
    return lambda: PathFinder.find_spec(name)


def by_find_spec(name):
    return lambda: importlib.util.find_spec(name)


def by_import(name):
    def run():
        with suppress(ModuleNotFoundError):
            __import__(name)
        return sys.modules.pop(name, None)

    return run


def by_entry_finder(name):
    PathFinder.find_spec(name)
    return functools.partial(sys.path_importer_cache[sys.path[0]].find_spec, name)


def in_package(name):
    path = PathFinder.find_spec(name.partition(".")[0]).submodule_search_locations
    return functools.partial(PathFinder.find_spec, name, path)


def in_namespace(name):
    path = list(PathFinder.find_spec("shared").submodule_search_locations)
    return functools.partial(PathFinder.find_spec, name, path)


def by_version(name):
    PathFinder.find_spec("absent")  # As in any program that has imported something.
    return functools.partial(importlib.metadata.version, name)


def by_invalidation(name):
    PathFinder.find_spec(name)
    return PathFinder.invalidate_caches


def touch_every_other(path):
    for entry in path[::2]:
        os.utime(entry, (now := next(CLOCK), now))


def remove_all(path):
    for entry in path:
        os.makedirs(entry, exist_ok=True)
    PathFinder.find_spec("absent")
    for entry in path:
        os.rmdir(entry)


def bare_path(root):
    path = [f"{root}/bare/{number}" for number in range(2000)]
    for entry in path:
        os.makedirs(entry, exist_ok=True)
    return path


@dataclass
class Scenario:
    title: str
    make_path: Callable
    interface: Callable
    name: str
    first: bool = False  # Time a lookup in directories that no finder has seen.
    disturb: Callable | None = None  # It is given the path before each timed call.

    def forget(self):
        if self.disturb:
            self.disturb(sys.path)
        if self.first:
            sys.path_importer_cache.clear()
            PathFinder.invalidate_caches()

    @contextmanager
    def under(self, variant, root):
        """Yield the call to time, and check that the right importer gave the right answer."""
        implementation, frozen = VARIANTS[variant]
        fastimport = load(implementation or "native")
        importer = enabled(fastimport, frozen=frozen) if implementation else nullcontext()
        path = self.make_path(root)
        with importer, fresh_import_system(path):
            before = fastimport.stats().lookups
            call = self.interface(self.name)
            assert (call() is None) == (self.name == "absent")
            assert (fastimport.stats().lookups > before) == bool(implementation)
            yield call


def on_path(layout, entries, interface, name, first=False):
    how = interface.__name__.replace("_", " ")
    title = f"{layout.__name__} x{entries}: {'first ' * first}{name}, {how}"
    make_path = functools.partial(long_path, layout=layout, entries=entries)
    return Scenario(title, make_path, interface, name, first)


def all_scenarios():
    for entries in SIZES:
        for layout in LAYOUTS:
            yield on_path(layout, entries, by_path_finder, "absent")
            yield on_path(layout, entries, by_path_finder, "late")
            yield on_path(layout, entries, by_path_finder, "absent", first=True)
        for interface in (by_find_spec, by_import):
            for name in ("absent", "early", "late"):
                yield on_path(layouts.bazel, entries, interface, name)
        yield on_path(layouts.eggs, entries, by_path_finder, "shared")
        yield on_path(layouts.eggs, entries, in_namespace, f"shared.part_{entries - 1}")
    for layout in (layouts.bazel, layouts.flat):
        yield on_path(layout, 500, in_package, "project_0.core")
    for name in ("project_0", "project_259"):
        yield on_path(layouts.prefixes, 260, by_version, name)
    for first in (False, True):
        yield on_path(layouts.flat, 500, by_path_finder, "project_7", first)
    for name in ("absent", "early", "project_0"):
        yield on_path(layouts.flat, 5, by_entry_finder, name)
    for event, interface, disturb in (
        ("every other one changed", by_path_finder, touch_every_other),
        ("all just removed", by_path_finder, remove_all),
        ("invalidate_caches()", by_invalidation, lambda path: PathFinder.find_spec("absent")),
    ):
        yield Scenario(f"2,000 entries: {event}", bare_path, interface, "absent", disturb=disturb)
    for name, first in (("absent", False), ("module_7", False), ("module_7", True)):
        title = f"100,000 files: {'first ' * first}{name}"
        yield Scenario(title, huge_directory, by_path_finder, name, first)


SCENARIOS = {scenario.title: scenario for scenario in all_scenarios()}
