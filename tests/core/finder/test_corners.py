"""The stock finder's corners. Each scenario must go the same way under fastimport."""

import copy
import importlib
import os
import pickle
import py_compile
import sys
import warnings
from importlib.machinery import (
    EXTENSION_SUFFIXES,
    SOURCE_SUFFIXES,
    FileFinder,
    ModuleSpec,
    PathFinder,
    SourceFileLoader,
)
from pathlib import Path
from unittest import mock

import pytest

from tests.support import layouts
from tests.support.comparison import find, origin, outcome, unprivileged
from tests.support.platforms import needs_deleting_in_use, needs_fifos, needs_linux


def finder_for(entry=""):
    find("absent")
    find("absent")  # The second search is the one that skips ahead.
    return sys.path_importer_cache[str(Path(entry).absolute())]


def test_package_beats_module_beats_portion(same_in_each_mode):
    files = {"a/__init__.py": "", "a.py": "", "b/": "", "b.py": "", "c/": ""}
    seen = same_in_each_mode(lambda: [*map(origin, "ab"), *map(find, "abc")], files)
    assert seen[:2] == ["a/__init__.py", "b.py"]


def test_suffix_order(same_in_each_mode):
    files = dict.fromkeys(["a.py", "a.pyc", "a" + EXTENSION_SUFFIXES[-1], "b.pyc", "b.py"], "")
    files |= {"c/__init__.pyc": "", "c/__init__.py": "", "d.pyc": ""}
    seen = same_in_each_mode(lambda: [*map(origin, "bcd"), *map(find, "abcd")], files)
    assert seen[:3] == ["b.py", "c/__init__.py", "d.pyc"]


def test_module_in_later_entry_beats_earlier_portion(same_in_each_mode):
    files = {"one/a/": "", "two/a.py": ""}
    assert same_in_each_mode(lambda: [origin("a")], files, ["one", "two"]) == ["two/a.py"]


def test_new_module_shadows_at_once(same):
    def scenario():
        yield from (origin("a"), origin("a"))
        Path("two/a.py").touch()
        yield origin("a")

    files = {"one/": "", "two/": "", "three/a.py": ""}
    assert same(scenario, files, ["one", "two", "three"])[-1] == "two/a.py"


def test_change_is_noticed_in_a_package(same):
    def scenario():
        path = [os.path.abspath("p")]
        yield origin("p.a", path)
        layouts.write("p", {"a/__init__.py": ""})
        yield origin("p.a", path)

    assert same(scenario, {"p/a.py": ""}) == ["p/a.py", "p/a/__init__.py"]


@pytest.mark.parametrize("changed", [0, 511, 512, 513, 1099])
def test_change_is_noticed_anywhere_in_a_very_long_path(same, changed):
    def scenario():
        yield from (origin("a"), origin("a"))
        Path(f"é{changed}/a.py").touch()
        yield origin("a")

    entries = [f"é{number}" for number in range(1100)]
    assert same(scenario, {f"{entry}/": "" for entry in entries}, entries)[-1] is not None


def test_new_init_is_seen_at_once(same):
    def scenario():
        yield origin("a")
        Path("a/__init__.py").touch()
        yield origin("a")

    assert same(scenario, {"a/": ""}) == [None, "a/__init__.py"]


def test_link_target_is_followed_on_every_hit(same):
    def scenario():
        os.symlink("store/real.py", "a.py")
        yield origin("a")
        Path("store/real.py").touch()
        yield origin("a")
        os.remove("store/real.py")
        yield origin("a")

    assert same(scenario, {"store/": ""}) == [None, "a.py", None]


def test_hit_is_confirmed_when_the_mtime_hides_a_deletion(same):
    def scenario():
        yield origin("a")
        os.remove("a.py")
        layouts.age(".")
        yield origin("a")

    assert same(scenario, {"a.py": ""}) == ["a.py", None]


def test_swapped_link_to_the_entries_parent(same):
    def scenario():
        os.symlink("old", "current")
        sys.path[:] = [os.path.abspath(f"current/{number}") for number in range(30)]
        yield from (origin("a"), origin("a"))
        os.remove("current")
        os.symlink("new", "current")
        os.utime("new/20")
        yield origin("a")

    files = {f"{side}/{number}/": "" for side in ("old", "new") for number in range(30)}
    assert same(scenario, files | {"new/20/a.py": ""})[-1] == "current/20/a.py"


@needs_fifos
def test_only_regular_files_are_modules(same_in_each_mode):
    def scenario():
        os.mkfifo("b.py")
        os.symlink("nowhere", "c.py")
        os.symlink("d.py", "d.py")
        os.symlink("nowhere", "e/__init__.py")
        os.symlink("real/x.py", "g.py")
        os.symlink("real", "h")
        yield from map(origin, "abcdefg")
        yield from map(find, "efgh")

    seen = same_in_each_mode(scenario, {"a.py/": "", "e/": "", "f": "", "real/x.py": ""})
    assert seen[:7] == [None] * 6 + ["g.py"]


@pytest.mark.parametrize("bits", [0o111, 0o444, 0o000], ids=oct)
def test_permissions(same_in_each_mode, bits):
    def scenario():
        os.chmod("p", bits)
        os.chmod("entry", bits)
        with unprivileged():
            return [origin("p"), find("p"), find("a"), find("p.b", [os.path.abspath("p")])]

    files = {"p/__init__.py": "", "p/b.py": "", "entry/a.py": ""}
    seen = same_in_each_mode(scenario, files, ["", "entry"])
    assert seen[0] == ("p/__init__.py" if bits == 0o111 else None)
    assert seen[2:] == [None, None]


def test_empty_entry_follows_the_working_directory(same_in_each_mode):
    def scenario():
        sys.path[4:4] = ["", "two"]
        yield from (origin("a"), origin("b"))
        os.chdir("one")
        yield from (origin("a"), origin("b"))

    seen = same_in_each_mode(scenario, {"one/a.py": "", "two/b.py": ""}, [])
    assert seen == [None, "two/b.py", "a.py", "../two/b.py"]


@needs_deleting_in_use
def test_deleted_working_directory(same_in_each_mode):
    def scenario():
        os.chdir("gone")
        os.rmdir("../gone")
        for entry in ("", ".", "relative"):
            yield find("a", [entry, *sys.path])

    assert same_in_each_mode(scenario, {"gone/": "", "a.py": ""})[0] is not None


def test_deleted_entry(same):
    def scenario():
        yield origin("a")
        os.rename("one", "elsewhere")
        yield from (origin("a"), origin("a"))
        os.rename("elsewhere", "one")
        yield origin("a")

    assert same(scenario, {"one/a.py": ""}, ["one"]) == ["one/a.py", None, None, "one/a.py"]


def test_missing_entry_stays_missing_until_invalidation(same_in_each_mode):
    def scenario():
        yield origin("a")
        layouts.write("later", {"a.py": ""})
        yield origin("a")
        importlib.invalidate_caches()
        yield origin("a")

    assert same_in_each_mode(scenario, {}, ["later"]) == [None, None, "later/a.py"]


def test_odd_entries(same_in_each_mode):
    class Text(str):
        pass

    def scenario():
        here = os.getcwd()
        for entry in (None, 3, Path(here), here.encode(), Text(here), here + "//", here + "/./"):
            yield find("a", [*sys.path, entry])
        for entry in ("nul\0", "/nul\0", "/\ud800", "/" + "long/" * 2000, here + "/a.py", "/"):
            yield find("a", [*sys.path, entry])

    seen = same_in_each_mode(scenario, {"a.py": ""}, [])
    assert seen[:4] == [None] * 4 and seen[4] and seen[8][0] is ValueError


def test_odd_names(same_in_each_mode):
    names = ("", "a.", ".a", "p/b", "nul\0", "\ud800", "x" * 5000, "..", "A", 3, None, b"a")
    seen = same_in_each_mode(lambda: map(find, names * 2), {"a.py": "", ".py": "", "p/b.py": ""})
    assert seen[0] is not None and seen[3:7] == [None] * 4


def test_names_and_paths_beyond_ascii_and_utf8(same_in_each_mode):
    names = ("naïve", "模块", "caf\udce9" if sys.platform == "linux" else "\U0001f40d")
    files = {f"{folder}/{name}.py": "" for folder, name in zip(names, names[::-1], strict=True)}
    assert all(same_in_each_mode(lambda: map(find, names * 2), files, names))


@needs_linux
def test_path_too_long_to_name_a_file(same):
    def scenario():
        deep = os.getcwd()
        while len(deep) < 4080:
            deep = os.path.join(deep, "d" * min(90, 4090 - len(deep)))
        os.makedirs(deep)
        os.chdir(deep)
        layouts.write(".", {"too_long_by_now.py": ""})
        yield find("too_long_by_now", [deep])

    assert same(scenario, {}) == [None]


def test_path_is_any_iterable_and_is_read_lazily(same_in_each_mode):
    def scenario():
        yield find("a", tuple(sys.path))
        entries = iter(sys.path)
        yield find("a", entries)
        yield len(list(entries))
        yield find("a", 3)

    assert same_in_each_mode(scenario, {"a.py": ""})[2] > 0


def test_finder_edits_the_path_and_the_cache_mid_search(same_in_each_mode):
    class Meddler:
        def find_spec(self, name, target=None):
            sys.path.insert(3, os.path.abspath("late"))
            sys.path_importer_cache = {}

    def scenario():
        finder_for()
        sys.path_importer_cache[sys.path[2]] = Meddler()
        yield origin("a")
        yield sorted(sys.path_importer_cache)

    assert same_in_each_mode(scenario, {"late/a.py": ""})[0] == "late/a.py"


def test_spec_without_loader_or_locations(same):
    def scenario():
        sys.path_importer_cache[sys.path[5]] = mock.Mock(find_spec=lambda n, t: ModuleSpec(n, None))
        yield find("a")

    assert same(scenario, {}) == [(ImportError, "spec missing loader")]


def test_legacy_finder(same):
    class Legacy:
        def find_loader(self, name):
            return None, ["somewhere"]

    def scenario():
        sys.path_importer_cache[sys.path[5]] = Legacy()
        with warnings.catch_warnings(record=True, action="always") as caught:
            yield find("a")
        yield len(caught)

    assert same(scenario, {})[1] == (sys.version_info < (3, 12))


def test_suffix_table_edited_in_place(same_in_each_mode):
    def scenario():
        loaders = finder_for()._loaders
        yield origin("a")
        loaders.append(("_v2.txt", SourceFileLoader))
        yield origin("a")
        loaders.insert(0, (".pyc", lambda name, path: None))
        yield find("b")
        loaders.sort(key=lambda pair: pair[0])
        yield find("b")
        yield finder_for("other")._loaders

    files = {"a_v2.txt": "", "b.py": "", "b.pyc": "", "other/": ""}
    assert same_in_each_mode(scenario, files, ["", "other"])[:2] == [None, "a_v2.txt"]


def test_source_suffixes_changed(same_in_each_mode):
    def scenario():
        finder_for()
        SOURCE_SUFFIXES.insert(0, ".hy")
        try:
            sys.path_importer_cache.clear()
            return [origin("a"), find("a")]
        finally:
            SOURCE_SUFFIXES.remove(".hy")

    assert same_in_each_mode(scenario, {"a.hy": "", "a.py": ""})[0] == "a.hy"


def test_finder_attributes_stay_truthful_and_can_be_set(same_in_each_mode):
    def scenario():
        finder = finder_for()
        yield finder.path, finder._path_cache, finder._path_mtime, repr(finder)
        finder.path = os.path.abspath("other")
        finder.invalidate_caches()
        yield origin("b")
        finder._path_cache = set()
        yield origin("b")

    assert same_in_each_mode(scenario, {"other/b.py": ""})[1:] == ["other/b.py", None]


def test_specs_and_loaders_are_never_shared(same_in_each_mode):
    def scenario():
        spec = PathFinder.find_spec("p")
        spec.loader.path = spec.origin = "spoiled"
        spec.submodule_search_locations.append("spoiled")
        yield find("p")

    assert "spoiled" not in repr(same_in_each_mode(scenario, {"p/__init__.py": ""}))


def test_finder_by_itself(same_in_each_mode):
    def scenario():
        finder = finder_for()
        yield from (outcome(finder.find_spec, name) for name in ("a", "x.p", "n", "absent", 3))
        yield finder.find_spec(fullname="a", target=None)
        for clone in (copy.copy(finder), pickle.loads(pickle.dumps(finder))):
            yield type(clone), vars(clone)

    seen = same_in_each_mode(scenario, {"a.py": "", "p/__init__.py": "", "n/": ""})
    assert seen[-1][0] is FileFinder


@pytest.mark.skipif(sys.version_info < (3, 15), reason="new in 3.15")
def test_discover(same_in_each_mode):
    def scenario():
        return sorted(finder_for().discover(), key=lambda spec: spec.name)

    assert len(same_in_each_mode(scenario, {"a.py": "", "p/__init__.py": ""})) == 2


def test_sourceless_module_loads(same_in_each_mode):
    def scenario():
        py_compile.compile("source/a.py", "a.pyc")
        yield importlib.import_module("a").value

    assert same_in_each_mode(scenario, {"source/a.py": "value = 7"}) == [7]
