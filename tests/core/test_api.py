"""enable() and its companions, and stepping aside."""

import importlib
import inspect
import os
import sys
import zipimport
from importlib import _bootstrap as bootstrap
from importlib import _bootstrap_external as external
from importlib.machinery import FileFinder, PathFinder, SourceFileLoader
from unittest import mock

import pytest

from tests.support import layouts
from tests.support.comparison import find, origin
from tests.support.implementations import fresh_import_system
from tests.support.platforms import (
    UNUSABLE,
    case,
    needs_deleting_in_use,
    needs_permissions,
    needs_windows,
)


def import_system():
    classes = (PathFinder, FileFinder, SourceFileLoader, external.SourceLoader, external, bootstrap)
    functions = [{k: getattr(v, "__func__", v) for k, v in vars(c).items()} for c in classes]
    finders = {entry: (f, type(f), set(getattr(f, "__dict__", ()))) for entry, f in cached()}
    return functions, list(sys.path_hooks), list(sys.meta_path), finders


def cached():
    return sys.path_importer_cache.items()


def test_disable_restores_everything(fastimport):
    find("absent")
    before = import_system()
    for _ in range(2):
        fastimport.enable()
        find("absent")
    assert fastimport.is_enabled() and import_system() != before
    assert len(sys.path_hooks) == len(before[1]) + 1 and sys.path_hooks[0] is zipimport.zipimporter
    for _ in range(2):
        fastimport.disable()
    assert not fastimport.is_enabled() and import_system() == before


def test_cached_finders_are_taken_over_with_their_listings(fastimport, root):
    with fresh_import_system([str(layouts.write(root, {"a.py": ""}))]):
        find("a")
        finder = sys.path_importer_cache[str(root)]
        fastimport.enable()
        assert type(finder) is fastimport.FastFinder and isinstance(finder, FileFinder)
        before = fastimport.stats()
        assert origin("a") == "a.py"
        after = fastimport.stats()
        assert (after.lookups, after.listings) == (before.lookups + 1, before.listings)


def test_hook_gives_fast_finders(fastimport, root):
    fastimport.enable()
    hook = sys.path_hooks[1]
    assert type(hook(str(root))) is fastimport.FastFinder
    assert hook.__qualname__ and "FileFinder" not in repr(hook)


def test_stats_are_read_only(fastimport):
    with pytest.raises(AttributeError):
        fastimport.stats().lookups = 0


def test_stand_ins_have_the_stock_signatures(fastimport):
    def names():
        functions = (PathFinder._get_spec, SourceFileLoader.get_code, PathFinder.find_distributions)
        return [(f.__name__, list(inspect.signature(f).parameters)) for f in functions]

    expected = names()
    fastimport.enable()
    assert names() == expected


@pytest.mark.parametrize(
    ("argument", "value", "error"),
    [
        ("frozen", 1, TypeError),
        ("frozen", b"/bytes", TypeError),
        ("frozen", ["/fine", None], TypeError),
        ("frozen", "nul\0", ValueError),
        ("cache", True, TypeError),
        ("cache", "", ValueError),
        ("cache", "yes", ValueError),
        ("cache", "$NO_SUCH_VARIABLE/cache", ValueError),
        ("cache", "$(HOME)/cache", ValueError),
        case(needs_permissions, "frozen", "~no-such-user/lib", ValueError),
        case(needs_windows, "cache", "%NO_SUCH_VARIABLE%/cache", ValueError),
        ("cache", UNUSABLE, OSError),
        ("defer_gc", "maybe", ValueError),
        ("defer_gc", [], TypeError),
        ("fast_exit", [], TypeError),
        ("frozne", True, TypeError),
    ],
)
def test_wrong_argument_is_named_and_changes_nothing(fastimport, argument, value, error):
    before = import_system()
    with pytest.raises(error, match=argument):
        fastimport.enable(**{argument: value})
    assert not fastimport.is_enabled() and import_system() == before


@pytest.mark.parametrize("word", ["0", "false", " No ", '"OFF"'])
@pytest.mark.parametrize("flags", ["-P", "-I"])
def test_veto(python, word, flags):
    program = "import fastimport as f; f.enable(); print(f.is_enabled(), f.obstacles()['finder'])"
    assert python(flags, "-c", program, FASTIMPORT=word).stdout == "False FASTIMPORT=0 is set\n"


def test_word_for_none_beside_a_directory(fastimport, monkeypatch):
    monkeypatch.setenv("FASTIMPORT_FROZEN", f"none{os.pathsep}/usr")
    fastimport.enable()
    assert fastimport._running.settings_in_force["frozen"] == [os.path.abspath("/usr")]


def test_other_variables_are_ignored_under_dash_e(python, root):
    program = "import fastimport as f; print(f.is_enabled()); f.enable()"
    program += "; print(f._running.settings_in_force)"
    settings = {"FASTIMPORT": "1", "FASTIMPORT_FROZEN": "all", "FASTIMPORT_CACHE": root}
    output = python("-E", "-c", program, **settings).stdout
    unset = dict.fromkeys(["cache", "pack", "defer_gc", "fast_exit"])
    assert output == f"False\n{dict(frozen=[], **unset)}\n"


@pytest.mark.parametrize(
    "name", ["FASTIMPORT", "FASTIMPORT_PURE", "FASTIMPORT_CACHE", "FASTIMPORT_CACHE_SIZE"]
)
def test_bad_variable_gets_one_line_and_the_program_runs(venv, root, name):
    settings = {"FASTIMPORT": "1", "FASTIMPORT_CACHE": root / "cache", name: f"{UNUSABLE}/may\nbe"}
    process = venv.python("-c", "print('ran')", **settings)
    assert process.stdout == "ran\n"
    [line] = process.stderr.splitlines()
    assert line.startswith("fastimport: ") and "may\\nbe" in line


@pytest.mark.parametrize(
    "setting",
    [
        {"FASTIMPORT_CACHE": "1"},
        {"FASTIMPORT_CACHE": "/tmp/${NO_SUCH_VARIABLE}"},
        {"FASTIMPORT_FROZEN": "everything"},
        case(needs_deleting_in_use, {"FASTIMPORT_CACHE": "./relative"}),
        case(needs_deleting_in_use, {"FASTIMPORT_FROZEN": "./relative"}),
    ],
)
def test_setting_that_cannot_be_resolved(python, setting):
    program = "import os, fastimport as f; "
    if "./relative" in setting.values():
        program += "os.mkdir('x'); os.chdir('x'); os.rmdir('../x'); "
    process = python("-c", program + "f.enable(); print(f.is_enabled())", **setting)
    [line] = process.stderr.splitlines()
    assert process.stdout == "True\n" and next(iter(setting)) in line


def test_steps_aside_when_a_part_is_deleted(python):
    program = (
        f"import {os.name}, fastimport as f; del {os.name}.listdir; print(f.obstacles()['finder'])"
    )
    assert "listdir" in python("-c", program, FASTIMPORT="1").stdout


def test_second_import_after_a_purge_controls_the_first(python):
    program = """if True:
        import sys
        for name in [name for name in sys.modules if name.startswith("fastimport")]:
            del sys.modules[name]
        import fastimport
        print(fastimport.is_enabled(), fastimport.disable(), len(sys.path_hooks))
    """
    assert python("-c", program, FASTIMPORT="1").stdout == "True None 2\n"


def test_missing_extension_falls_back_and_says_why(venv):
    [extension] = venv.packages.glob("fastimport/_native.*-*")
    extension.write_bytes(b"damaged")
    program = "import fastimport as f, json; print(f.implementation(), f.stats().lookups > 0)"
    assert venv.python("-c", program, FASTIMPORT="1").stdout == "python True\n"
    assert "extension" in venv.python("-c", "import fastimport as f; print(f.obstacles())").stdout


def spy_on(owner, name, calls):
    original = inspect.getattr_static(owner, name)
    function = getattr(original, "__func__", original)

    def spy(*args, **kwargs):
        calls.append(name)
        return function(*args, **kwargs)

    wrapper = type(original)(spy) if isinstance(original, (classmethod, staticmethod)) else spy
    return mock.patch.object(owner, name, wrapper)


PARTS = [
    *((FileFinder, name) for name in ("find_spec", "_get_spec", "_fill_cache", "__init__")),
    *((bootstrap, name) for name in ("_find_spec", "_init_module_attrs")),
    (bootstrap._ImportLockContext, "__enter__"),
    (bootstrap._imp, "is_builtin"),
    *((PathFinder, name) for name in ("_get_spec", "_path_importer_cache", "_path_hooks")),
    *((external, name) for name in ("_path_stat", "_path_isfile", "_path_join", "_relax_case")),
    *((external, name) for name in ("spec_from_file_location", "cache_from_source")),
    *((SourceFileLoader, name) for name in ("get_code", "get_data", "path_stats")),
    *((SourceFileLoader, name) for name in ("get_filename", "source_to_code")),
    (external.SourceLoader, "get_code"),
    (external.FileLoader, "get_data"),
    (external._os, "stat"),
    (external._io, "open_code"),
    (zipimport.zipimporter, "__init__"),
]


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize(("owner", "name"), PARTS, ids=lambda part: getattr(part, "__name__", part))
def test_patches_are_called_as_under_stock(fastimport, root, owner, name, when):
    layouts.write(root, {"p/__init__.py": "", "p/a.py": ""})

    def calls_with(enable):
        calls = []
        if when == "after":
            enable()
        with spy_on(owner, name, calls), fresh_import_system([str(root)]):
            if when == "before":
                enable()
            with mock.patch.dict(sys.modules), mock.patch("sys.dont_write_bytecode", True):
                calls.clear()
                importlib.import_module("p.a")
                return len(calls)

    expected = calls_with(lambda: None)
    assert calls_with(fastimport.enable) == expected > 0


def test_serves_again_when_a_patch_is_gone(fastimport):
    fastimport.enable()
    before = fastimport.stats()
    with spy_on(FileFinder, "find_spec", []):
        assert "find_spec" in fastimport.obstacles()["finder"]
        find("absent")
    assert fastimport.stats().lookups == before.lookups
    assert fastimport.stats().deferred > before.deferred
    find("absent")
    assert fastimport.stats().lookups > before.lookups and "finder" not in fastimport.obstacles()


@pytest.mark.parametrize("target", [lambda finder: finder, type], ids=["instance", "class"])
def test_patched_finder_is_called(fastimport, root, target):
    fastimport.enable()
    with fresh_import_system([str(root)] * 12):
        find("absent"), find("absent")
        finder = sys.path_importer_cache[str(root)]
        with mock.patch.object(target(finder), "find_spec", return_value=None) as find_spec:
            find("absent")
    assert find_spec.call_count == 12


def test_disable_leaves_a_wrapper_of_ours_in_place(fastimport, root):
    fastimport.enable()
    with spy_on(PathFinder, "_get_spec", calls := []):
        fastimport.disable()
        before = fastimport.stats().lookups
        assert find("json") and calls and fastimport.stats().lookups == before


def test_every_part_is_recognised_here(fastimport, root):
    fastimport.enable(cache=root / "cache")
    assert set(fastimport.obstacles()) <= {"extension"}
    assert os.path.isdir(root / "cache")
