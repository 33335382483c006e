"""Running one scenario under the stock importer and under fastimport."""

import ast
import contextlib
import importlib
import os
import re
import shutil
import sys
import sysconfig
import textwrap
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from unittest import mock

from tests.support import layouts, venvs
from tests.support.implementations import clean_environment, enabled, fresh_import_system
from tests.support.platforms import IS_ROOT, WINDOWS, needs_permissions, require

STDLIB = [sysconfig.get_path("stdlib")]
STDLIB += [entry for entry in sys.path if entry.endswith(("lib-dynload", "DLLs"))]
NOBODY = 65534
STOCK_RUNS = {}


def describe(value):
    """Reduce a spec to plain values, with every attribute of it and of its loader."""
    if not isinstance(value, ModuleSpec):
        return value
    attributes = dict(vars(value))
    locations = value.submodule_search_locations
    attributes["submodule_search_locations"] = (
        type(locations),
        getattr(locations, "_path", locations),
    )
    attributes["loader"] = type(value.loader), getattr(value.loader, "__dict__", None)
    return type(value), list(attributes.items()), value.cached, value.parent


def outcome(function, *arguments):
    try:
        return describe(function(*arguments))
    except Exception as error:
        return type(error), str(error)


def find(name, path=None):
    return outcome(PathFinder.find_spec, name, path)


def origin(name, path=None):
    spec = PathFinder.find_spec(name, path)
    return spec and spec.origin and os.path.relpath(spec.origin).replace(os.sep, "/")


@contextlib.contextmanager
def unprivileged():
    """Root ignores permissions, so become someone who does not."""
    require(needs_permissions)
    if IS_ROOT:
        os.seteuid(NOBODY)
    try:
        yield
    finally:
        if IS_ROOT:
            os.seteuid(0)


def rebuild(directory, files):
    os.chdir(directory.parent)
    if directory.exists():
        for parent, children, names in os.walk(directory):
            for child in children + names * WINDOWS:  # There a read-only file is not removed.
                if not os.path.islink(path := os.path.join(parent, child)):
                    os.chmod(path, 0o755)
        shutil.rmtree(directory)
    directory.mkdir()
    layouts.age(layouts.write(directory, files))
    os.chdir(directory)


class Comparison:
    """Calls a generator under each importer, and requires that it yields the same."""

    def __init__(self, fastimport, root, mode):
        self.fastimport = fastimport
        self.root = root
        self.tree = root / "tree"
        self.settings = {"frozen": mode == "frozen", "cache": mode == "cache" and root / "cache"}

    def observe(self, scenario, files, entries):
        rebuild(self.tree, files)
        # Enough entries ahead and behind that both the long and the short search take part.
        padding = [str(layouts.write(self.root / f"pad{n}", {"./": ""})) for n in range(12)]
        path = [*padding[:2], *(str(self.tree / entry) for entry in entries), *padding[2:], *STDLIB]
        with fresh_import_system(path), mock.patch.dict(sys.modules):
            return list(map(describe, scenario()))

    def __call__(self, scenario, files, entries=("",), counters=("lookups",), uncacheable=0):
        """Run in a tree of *files*, as its working directory, with *entries* on the path.

        Each of the *counters* must rise, to show that the part under test served.
        """
        expected = self.observe(scenario, files, entries)
        start = vars(self.fastimport.stats())
        with enabled(self.fastimport, **self.settings):
            # A cache is filled by one run, and used by the next.
            for _ in range(2 if self.settings["cache"] else 1):
                before = vars(self.fastimport.stats())
                assert self.observe(scenario, files, entries) == expected
        after = vars(self.fastimport.stats())
        assert [name for name in counters if after[name] == start[name]] == []
        if self.settings["cache"]:
            assert_cache_served({name: after[name] - before[name] for name in after}, uncacheable)
        return expected


def assert_cache_served(counters, uncacheable):
    """A second run compiles only the files that no cache can hold, such as those with errors."""
    assert counters["compiles"] == uncacheable


class ProcessComparison:
    """Runs a program under each importer, and requires the same output and exit code.

    The program calls switch_on(), or else that is done for it first.
    """

    PRELUDE = """
        import atexit, sys
        def switch_on():
            sys.path.append({home!r})
            if {pure}:
                import _imp  # Under -I no variable can ask for the fallback.
                def refuse(spec):
                    raise ImportError
                create, _imp.create_dynamic = _imp.create_dynamic, refuse
            import fastimport
            if {pure}:
                _imp.create_dynamic = create
            sys.path.remove({home!r})
            fastimport.enable(**{settings!r})
            def report():
                with open({report!r}, "a") as file:
                    print([fastimport.implementation(), vars(fastimport.stats())], file=file)
            atexit.register(report)
    """

    def __init__(self, implementation, root, mode):
        self.implementation = implementation
        self.tree = root / "tree"
        self.report = root / "report"
        self.cache = mode == "cache" and str(root / "cache")
        self.pack = mode == "pack" and str(root / "app.pack")
        settings = {"frozen": mode == "frozen", "cache": self.cache, "pack": self.pack}
        self.prelude = textwrap.dedent(self.PRELUDE).format(
            home=str(Path(importlib.import_module("fastimport").__file__).parents[1]),
            pure=implementation == "python",
            settings=settings,
            report=str(self.report),
        )

    def observe(self, program, files, flags, switch):
        rebuild(self.tree, {**files, "main.py": self.prelude + program})
        self.report.write_text("")
        environment = clean_environment(FASTIMPORT=switch, HOME=self.tree, USERPROFILE=self.tree)
        process = venvs.run(sys.executable, *flags, "main.py", check=False, env=environment)
        streams = (re.sub(r"\b0x[0-9a-fA-F]+", "0x", s) for s in (process.stdout, process.stderr))
        return process.returncode, *streams

    def observe_stock(self, program, files, flags):
        """Stock does the same in each mode, so one run serves all unless it prints its place."""
        key = repr((self.implementation, program, files, flags))
        result = STOCK_RUNS.get(key) or self.observe(program, files, flags, "0")
        if self.tree.parent.name not in result[1] + result[2]:
            STOCK_RUNS[key] = result
        return result

    def __call__(self, program, files=(), flags=(), exit_code=0, uncacheable=0):
        program = textwrap.dedent(program)
        program = program if "switch_on()" in program else "switch_on()\n" + program
        expected = self.observe_stock(program, dict(files), flags)
        assert expected[0] == exit_code, expected[1] + expected[2]
        if self.pack:
            rebuild(self.tree, {**dict(files), "main.py": self.prelude + program})
            create = ["-Pm", "fastimport", "pack", "create", "-o", self.pack, "--"]
            venvs.run(sys.executable, *create, sys.executable, "main.py", env=clean_environment())
        for _ in range(2 if self.cache else 1):  # once to fill it, once to use it
            assert self.observe(program, dict(files), flags, "") == expected
            reports = list(map(ast.literal_eval, self.report.read_text().splitlines()))
            assert {name for name, _ in reports} == {self.implementation}
            assert all(counters["lookups"] for _, counters in reports)
        if self.cache:
            assert_cache_served(reports[-1][1], uncacheable)
        assert not self.pack or reports[-1][1]["pack_hits"]
        return expected[1] + expected[2]
