"""Random histories of a file tree and a path, seen by the stock importer and by fastimport.

DIFFERENTIAL_STEPS=500000 (`make fuzz`) gives the long mode, with a new seed each time.
"""

import collections
import contextlib
import gc
import importlib
import os
import shutil
import sys
import tempfile
import time
from importlib.machinery import EXTENSION_SUFFIXES, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from unittest import mock

import hypothesis
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from fastimport._core.patching.importlib_names import FOLDS_CASE
from tests.support import comparison, layouts, mounts
from tests.support.auditing import audited
from tests.support.comparison import find, outcome
from tests.support.implementations import HAS_GENERATIONS, fresh_import_system
from tests.support.packs import edit_in_secret, pack_tree
from tests.support.platforms import HAS_SYMLINKS, WINDOWS

STOCK_FUNCTIONS = [
    (owner, name, vars(owner)[name])
    for owner, name in (
        (PathFinder, "_get_spec"),
        (importlib._bootstrap, "_init_module_attrs"),
        (importlib._bootstrap_external.SourceLoader, "get_code"),
    )
]
LONG_MODE = int(os.environ.get("DIFFERENTIAL_STEPS", 0))

NAMES = ("a", "b", "é")
SUFFIXES = (".py", ".pyc", EXTENSION_SUFFIXES[0], "_v2.py")
KINDS = {"file": lambda path: open(path, "x").close(), "folder": os.mkdir}
KINDS["fifo"] = getattr(os, "mkfifo", os.mkdir)
# Where letter case is ignored, names and path entries also come in other spellings.
MISCASED = ["A.py", "a.PY", "B", "a/__INIT__.py", "b/__init__.PY", "B/b.py"] * FOLDS_CASE
RESPELLED = ["{root}/ONE", "{root}/Two/A", "{slashed}/one", "{slashed}/two/"] * FOLDS_CASE
unprivileged = contextlib.nullcontext if WINDOWS else comparison.unprivileged
WAY = "long/way/down/to/the/tree"
BUSY = ("one", "two", "three")
QUIET = [f"quiet{number}" for number in range(9)]
MOCKED = {
    time: ["time", "time_ns", "monotonic"],
    os: ["stat", "lstat", "listdir", "scandir", "getcwd", "fspath", "readlink", "sep"],
    os.path: ["normpath", "realpath", "isdir", "join"],
}

leaves = st.sampled_from([name + suffix for name in NAMES[:2] for suffix in SUFFIXES] + ["é.py"])
packages = st.sampled_from(NAMES)
inside = st.sampled_from(["__init__.py", "__init__.pyc", "b.py", "b/__init__.py", "b"])
members = leaves | packages | st.builds("{}/{}".format, packages, inside)
members = members | st.sampled_from(MISCASED) if MISCASED else members
places = st.builds("{}/{}".format, st.sampled_from(BUSY), members)
anywhere = places | st.sampled_from([*BUSY, "link", "missing"])
entries = st.sampled_from(
    [
        *("{root}/" + name for name in (*BUSY, "link", "missing", "one/", "one/a", "two/../one")),
        *("", ".", "one", "./two", "{root}/one/a.py", "nul\0", b"bytes", None),
        *RESPELLED,
    ]
)


class Importers(RuleBasedStateMachine):
    """Two import systems side by side: each has its own hooks, finders and search loop."""

    def __init__(self, fastimport, tally, on_overlay):
        super().__init__()
        self.fastimport, self.tally = fastimport, tally
        self.scratch = tempfile.TemporaryDirectory()
        os.chmod(self.scratch.name, 0o777)
        self.layers, self.overlay = contextlib.ExitStack(), contextlib.ExitStack()
        self.on_overlay = on_overlay
        if on_overlay:
            self.layers.enter_context(mounts.memory(Path(self.scratch.name, "layers")))
            self.mount_over("old", [])
        # Deep enough that directories are opened and worked below.
        self.root = Path(self.scratch.name, *WAY.split("/"))
        with unprivileged():
            for name in (*BUSY, *QUIET):
                (self.root / name).mkdir(parents=True)
        os.chdir(self.root)
        self.path = [str(self.root / name) for name in (*QUIET[:2], *BUSY, *QUIET[2:])]
        self.stock = {"path_hooks": list(sys.path_hooks), "path_importer_cache": {}}
        self.ours = {"path_hooks": list(sys.path_hooks), "path_importer_cache": {}}
        self.changed = self.frozen = self.was_frozen = self.mocking = False
        self.refusals = {}
        self.pack = False

    def teardown(self):
        with self.acting_as(self.ours):
            self.fastimport.disable()
        os.chdir("/")
        self.overlay.close()
        self.layers.close()
        self.scratch.cleanup()

    def mount_over(self, base, files):
        """Put the same top layer, and so the same stamps, over a base that has these files."""
        os.chdir("/")
        self.overlay.close()
        layers, (top, _, below) = Path(self.scratch.name, "layers"), WAY.partition("/")
        with unprivileged():
            layouts.write(layers, {"top/": "", "work/": "", f"{base}/": ""})
            for place in files:
                with contextlib.suppress(OSError):
                    layouts.write(layers / base / below, {place: "value = 'base'"})
        options = f",upperdir={layers}/top,workdir={layers}/work"
        merged = Path(self.scratch.name, top)
        self.overlay.enter_context(mounts.overlay(merged, layers / base, options=options))

    @contextlib.contextmanager
    def acting_as(self, side):
        with contextlib.ExitStack() as stack:
            common = {"path": self.path, "meta_path": [PathFinder], "dont_write_bytecode": True}
            stack.enter_context(mock.patch.multiple(sys, **common, **side))
            for patch in STOCK_FUNCTIONS if side is self.stock else ():
                stack.enter_context(mock.patch.object(*patch))
            stack.enter_context(unprivileged())
            stack.enter_context(audited("os.listdir", self.refuse))
            for module, names in MOCKED.items() if self.mocking else ():
                stack.callback(vars(module).update, {name: vars(module)[name] for name in names})
                vars(module).update(dict.fromkeys(names))
            yield

    def refuse(self, arguments):
        if error := self.refusals.get(arguments[0].replace("\\", "/").rpartition("/")[2]):
            raise error("refused")

    def on_both(self, action):
        before = self.fastimport.stats().lookups
        with self.acting_as(self.stock):
            expected = action()
        assert self.fastimport.stats().lookups == before
        with self.acting_as(self.ours):
            actual = action()
        self.tally["served"] += self.fastimport.stats().lookups - before
        return expected, actual

    @contextlib.contextmanager
    def changing(self, place, then_look):
        self.changed = True
        with unprivileged(), contextlib.suppress(OSError):
            yield self.root / place
        if then_look:
            self.look_up_everything()

    @invariant()
    def count_step(self):
        self.tally["steps"] += 1

    @initialize(
        frozen=st.booleans(),
        files=st.lists(places, min_size=3, max_size=10),
        gained=st.lists(places, min_size=1, max_size=6),
        packed=st.sampled_from([False, False, True]),
    )
    def start(self, frozen, files, gained, packed):
        for place in files:
            self.create(place, "file", False)
        if packed or self.on_overlay:
            self.pack = pack_tree(self.root, Path(self.scratch.name, "before-the-changes.pack"))
        if self.on_overlay:
            self.mount_over("new", gained)
            os.chdir(self.root)
        self.enable(frozen)
        self.invalidate()
        for name in NAMES:
            self.load(name)

    @rule(
        place=anywhere, kind=st.sampled_from(["file", "file", "folder", "fifo"]), look=st.booleans()
    )
    def create(self, place, kind, look):
        with self.changing(place, look) as path:
            path.parent.mkdir(parents=True, exist_ok=True)
            KINDS[kind](path)
            if kind == "file" and path.suffix == ".py":
                path.write_text("value = 1")

    @rule(pick=st.integers(0, 99), value=st.integers(2, 9), name=st.sampled_from(NAMES))
    def edit(self, pick, value, name):
        with self.changing(self.existing(pick), False) as path:
            if path.is_file() and path.stat().st_size == len("value = 1"):
                edit_in_secret(path, f"value = {value}")
        self.load(name)

    @rule(name=st.sampled_from([*NAMES, "a.b", "b.b"]))
    def load(self, name):
        self.compare(lambda: load(name))

    def existing(self, pick):
        found = sorted(
            os.path.join(parent, name)
            for parent, folders, files in os.walk(self.root)
            for name in folders + files
            if name not in QUIET
        )
        return found[pick % len(found)] if found else "missing"

    @rule(pick=st.integers(0, 99), hide=st.booleans(), look=st.booleans())
    def delete(self, pick, hide, look):
        with self.changing(self.existing(pick), look) as path:
            before = path.parent.stat()
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
            if hide:  # as a coarse clock would
                os.utime(path.parent, ns=(before.st_atime_ns, before.st_mtime_ns))

    @rule(pick=st.integers(0, 99), place=anywhere, look=st.booleans())
    def rename(self, pick, place, look):
        with self.changing(self.existing(pick), look) as path:
            path.rename(self.root / place)

    @rule(pick=st.integers(0, 99), mode=st.sampled_from([0o700, 0o500, 0o400, 0o100, 0]))
    def chmod(self, pick, mode):
        with self.changing(self.existing(pick), True) as path:
            path.chmod(mode)

    @precondition(lambda self: HAS_SYMLINKS)
    @rule(place=anywhere, pick=st.integers(0, 99), dangling=st.booleans(), look=st.booleans())
    def relink(self, place, pick, dangling, look):
        target = self.root / "nowhere" if dangling else self.existing(pick)
        with self.changing(place, look) as path:
            path.unlink(missing_ok=True)
            path.symlink_to(target)

    @rule(entry=entries, index=st.integers(0, 14), rebind=st.booleans())
    def add_entry(self, entry, index, rebind):
        self.path = list(self.path) if rebind else self.path
        if type(entry) is str:
            entry = entry.replace("/", os.sep).format(root=self.root, slashed=self.root.as_posix())
        self.path.insert(index, entry)
        self.look_up_everything()

    @rule(index=st.integers(0, 14))
    def drop_entry(self, index):
        del self.path[index : index + 1]
        self.look_up_everything()

    @rule(place=st.sampled_from(["", *BUSY, "one/a"]))
    def change_directory(self, place):
        with self.changing(place, True) as path:
            os.chdir(path)

    @rule()
    def invalidate(self):
        self.on_both(PathFinder.invalidate_caches)
        self.changed, self.was_frozen = False, self.frozen
        self.look_up_everything()

    @rule()
    def forget_finders(self):
        self.on_both(lambda: sys.path_importer_cache.clear())

    @rule(entry=st.sampled_from([*BUSY, "one/a", QUIET[4]]))
    def drop_finder(self, entry):
        key = str(self.root / entry)
        self.on_both(lambda: sys.path_importer_cache.pop(key, None))
        self.look_up_everything()

    @rule()
    def switch_mocks(self):
        self.mocking = not self.mocking

    @rule(
        name=st.sampled_from([*BUSY, *NAMES]),
        error=st.sampled_from([None, PermissionError, NotADirectoryError, OSError]),
    )
    def refuse_listing(self, name, error):
        self.changed = True
        self.refusals[name] = error

    @rule(position=st.sampled_from([0, -1, 99, None]))
    def place_delegating_hook(self, position):
        for side in (self.stock, self.ours):
            hooks = side["path_hooks"]
            hooks[:] = [hook for hook in hooks if hook is not delegating_hook]
            if position is not None:
                hooks.insert(position, delegating_hook)

    @rule(folder=st.sampled_from(BUSY), reverse=st.booleans())
    def edit_suffixes(self, folder, reverse):
        key = str(self.root / folder)

        def edit():
            loaders = getattr(sys.path_importer_cache.get(key), "_loaders", [])
            loaders.reverse() if reverse else loaders.append(("_v2.py", SourceFileLoader))

        if not (self.changed and self.was_frozen):  # Then only one side may have that finder.
            self.on_both(edit)

    @rule(frozen=st.booleans())
    def enable(self, frozen):
        mocking = self.mocking and not self.pack  # A path in a setting is read with `os`.
        with mock.patch.object(self, "mocking", mocking), self.acting_as(self.ours):
            self.fastimport.enable(frozen=frozen, pack=self.pack)
        assert self.fastimport.is_enabled()
        self.frozen = frozen
        self.was_frozen |= frozen

    @rule(again=st.booleans())
    def disable(self, again):
        with self.acting_as(self.ours):
            self.fastimport.disable()
        self.look_up_everything()
        if again:
            self.enable(self.frozen)

    @rule(name=st.sampled_from([*NAMES, "", "a/b", "nul\0", "\ud800", "absent"]))
    def look_up(self, name):
        self.compare(lambda: search(name))

    def look_up_everything(self):
        self.compare(lambda: [search(name) for name in NAMES])

    def compare(self, action):
        expected, actual = self.on_both(action)
        if not (self.changed and self.was_frozen):
            assert actual == expected
            self.tally["compared"] += 1


def delegating_hook(path):
    for hook in sys.path_hooks:
        if hook is not delegating_hook:
            with contextlib.suppress(ImportError):
                return hook(path)
    raise ImportError


def search(name):
    """Look for a name, and for a submodule of it."""
    results = [find(name)]
    with contextlib.suppress(ValueError, OSError):
        spec = PathFinder.find_spec(name)
        if spec is not None and spec.submodule_search_locations is not None:
            parent = ModuleType(name)
            parent.__path__ = spec.submodule_search_locations
            sys.modules[name] = parent
            results.append(find(f"{name}.b", parent.__path__))
            del sys.modules[name]
    return results


def value_of(name):
    module = outcome(importlib.import_module, name)
    for each in (name, name.partition(".")[0]):
        sys.modules.pop(each, None)
    return module if type(module) is tuple else vars(module).get("value")


def load(name):
    """Import a module, and return its value with all that a program can see of the collector."""
    if not HAS_GENERATIONS:  # Each collection would be a full one, and nothing can be deferred.
        return value_of(name)

    def collector():
        settings = gc.isenabled(), gc.get_threshold(), gc.get_debug(), gc.get_freeze_count()
        return settings, gc.callbacks[:], gc.get_count()[1:], gc.get_stats()[1:]

    gc.collect(1)
    survivor = []
    gc.collect(0)  # Now it is in the middle generation, and far from that one's next collection.
    before = collector()
    value = value_of(name)
    return value, collector() == before, any(each is survivor for each in gc.get_objects(1))


@pytest.mark.skipif(not HAS_GENERATIONS, reason="this collector has no generations")
def test_comparison_would_notice_a_deferred_collector(fastimport, root):
    with fresh_import_system([str(layouts.write(root, {"a.py": "value = 1"}))]):
        assert load("a") == (1, True, True)
        fastimport.enable(defer_gc=True)
        assert load("a") == (1, False, False)


def test_pack_does_not_bring_back_a_listing_that_was_refused(fastimport, root):
    importers = Importers(fastimport, collections.Counter(), on_overlay=False)
    try:
        importers.start(frozen=False, files=["one/b/b.py"], gained=[], packed=True)
        importers.refuse_listing("b", PermissionError)
        importers.invalidate()
        importers.enable(frozen=False)
        importers.look_up("b")
        assert importers.on_both(lambda: search("b")[1]) == (None, None)
    finally:
        importers.teardown()


@pytest.mark.parametrize(
    "on_overlay", [False, pytest.param(True, marks=pytest.mark.lengthy)], ids=["plain", "overlay"]
)
def test_random_histories_agree_with_stock(fastimport, root, on_overlay):
    if on_overlay:
        with mounts.memory(root / "trial"):  # It skips where nothing can be mounted.
            pass
    packed = fastimport.stats().pack_hits
    tally = {"steps": 0, "served": 0, "compared": 0}
    settings = hypothesis.settings(
        max_examples=40 if on_overlay else 120,
        stateful_step_count=40,
        deadline=None,
        derandomize=not LONG_MODE,
        database=None,
        # Explaining a failure looks for a repository around the working directory, and fails in /.
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    while tally["steps"] <= LONG_MODE // (10 if on_overlay else 1):
        run_state_machine_as_test(
            lambda: Importers(fastimport, tally, on_overlay), settings=settings
        )
    print(tally)
    assert fastimport.stats().pack_hits > packed
    assert tally["served"] > tally["steps"] / 2 and tally["compared"] > tally["steps"] / 5
