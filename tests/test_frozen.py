"""Frozen trees: which directories are frozen, and that they cost no system call."""

import importlib
import os
import sys
from pathlib import Path

import pytest

from tests import faults, layouts
from tests.comparison import find, origin
from tests.implementations import fresh_import_system

needs_seccomp = pytest.mark.skipif(not faults.AVAILABLE, reason="needs seccomp")


def is_frozen(entry, real=None):
    """Say whether a file that appears goes unnoticed until invalidation."""
    module = Path(real or entry, "newcomer.py")
    with fresh_import_system([os.fspath(entry)]):
        assert find("newcomer") is None
        module.touch()
        noticed = find("newcomer")
        importlib.invalidate_caches()
        assert find("newcomer")
    module.unlink()
    return not noticed


@pytest.fixture
def tree(root, monkeypatch):
    monkeypatch.setenv("HOME", str(root))
    layouts.age(layouts.write(root, {"my deps/inner/": "", "my deps2/": "", "app/": ""}))
    (root / "link").symlink_to("my deps")
    return root


@pytest.mark.parametrize(
    "typed", ["{}/my deps", "{}/my deps/", "my deps", "./app/../my deps", "~/my deps", " link "]
)
@pytest.mark.parametrize("form", ["str", "path", "list", "variable"])
def test_a_directory_covers_all_below_it_and_nothing_else(
    fastimport, tree, monkeypatch, typed, form
):
    typed = typed.format(tree)
    monkeypatch.setenv("FASTIMPORT_FROZEN", f":/other: :{typed}:" if form == "variable" else "all")
    forms = {"str": typed, "path": Path(typed), "list": iter(["", "/other", typed])}
    fastimport.enable(frozen=forms.get(form))
    assert is_frozen(tree / "my deps") and is_frozen(tree / "my deps/inner")
    assert not is_frozen(tree / "my deps2") and not is_frozen(f"{tree}/my deps/../app")


@pytest.mark.parametrize("word", ["all", " ALL ", "/other:All", "1"])
def test_everything(fastimport, tree, monkeypatch, word):
    monkeypatch.setenv("FASTIMPORT_FROZEN", word)
    fastimport.enable()
    assert is_frozen(tree / "app")
    fastimport.enable(frozen=False)
    assert not is_frozen(tree / "app")
    fastimport.enable(frozen="All")
    assert is_frozen(tree / "app")


def test_new_settings_apply_to_listings_already_made(fastimport, tree):
    fastimport.enable(frozen=True)
    with fresh_import_system([str(tree / "app")] * 12):
        find("a"), find("a")
        (tree / "app/a.py").touch()
        assert find("a") is None
        fastimport.enable(frozen=False)
        assert origin("a") == "app/a.py"


def test_a_stale_listing_is_not_frozen_in(fastimport, tree):
    with fresh_import_system([str(tree / "app")]):
        find("a")
        (tree / "app/a.py").touch()
        fastimport.enable(frozen=True)
        assert origin("a") == "app/a.py"


def test_invalidation_reaches_a_package_whose_finder_was_dropped(fastimport, tree):
    layouts.write(tree, {"app/p/__init__.py": ""})
    fastimport.enable(frozen=True)
    with fresh_import_system([str(tree / "app")]):
        find("p")
        sys.path_importer_cache.clear()
        (tree / "app/p/a.py").touch()
        importlib.invalidate_caches()
        assert origin("p.a", [str(tree / "app/p")]) == "app/p/a.py"


def test_invalidating_one_finder(fastimport, tree):
    fastimport.enable(frozen=True)
    with fresh_import_system([str(tree / "my deps"), str(tree / "app")] + [str(tree)] * 12):
        find("a"), find("a")
        (tree / "app/a.py").touch()
        sys.path_importer_cache[str(tree / "app")].invalidate_caches()
        assert origin("a") == "app/a.py"


@pytest.mark.parametrize("store", ["nix", "gnu"])
def test_stores_are_frozen_by_their_mtime(python, root, store):
    names = [f"{store}/store/{name}" for name in ("sealed/lib", "building/lib", "sealed/../../x")]
    layouts.write(root, {f"{name}/": "" for name in [*names, "elsewhere"]})
    program = f"""if True:
        import ctypes, fastimport, os, sys
        from importlib.machinery import PathFinder
        if os.geteuid() and ctypes.CDLL(None).unshare(0x10000000):  # a user namespace
            sys.exit(77)
        os.chroot(".")
        for frozen, name in ((None, "a"), (False, "b")):
            fastimport.enable(frozen=frozen)
            for entry in {["/" + name for name in [*names, "elsewhere"]]}:
                os.utime(entry, (2, 2) if "building" in entry else (1, 1))
                PathFinder.find_spec(name, [entry])
                os.mknod(f"{{entry}}/{{name}}.py")
                print(int(PathFinder.find_spec(name, [entry]) is None), end="")
    """
    process = python("-c", program, check=False)
    if process.returncode == 77:
        pytest.skip("needs root or user namespaces")
    assert process.stdout == "1000" + "0000", process.stderr


NO_CALLS = """if True:
    import fastimport, os, sys
    from importlib.machinery import PathFinder
    from tests import faults, layouts
    sys.path[:] = layouts.synthetic(".", layouts.{layout}, 40)
    fastimport.enable(frozen={frozen})
    inside = PathFinder.find_spec("project_3").submodule_search_locations
    PathFinder.find_spec("absent"), PathFinder.find_spec("shared")
    {confirm_links}
    faults.fail("stat", "open", "list")
    assert PathFinder.find_spec("absent") is None
    assert PathFinder.find_spec("late") and PathFinder.find_spec("project_3")
    assert PathFinder.find_spec("project_3.core", inside)
    assert len(PathFinder.find_spec("shared").submodule_search_locations) >= 20
    os._exit(0)
"""


@needs_seccomp
@pytest.mark.parametrize("frozen", [True, False])
@pytest.mark.parametrize("layout", ["prefixes", "bazel"])
def test_hits_and_misses_make_no_system_call(python, layout, frozen):
    confirm = "PathFinder.find_spec('project_3.core', inside)" if layout == "bazel" else ""
    program = NO_CALLS.format(layout=layout, frozen=frozen, confirm_links=confirm)
    process = python("-c", faults.IMPORTABLE + program, check=False)
    assert process.returncode == (0 if frozen else -31), process.stderr  # SIGSYS


def test_no_search_for_a_pyc_that_is_not_there(python, root):
    layouts.write(root, {"p/__init__.py": "", "p/a.py": ""})
    program = """if True:
        import fastimport, sys
        sys.addaudithook(lambda event, args: event == "open" and print(args[0][-3:], end=" "))
        import p.a
    """
    assert python("-Bc", program, FASTIMPORT="1").stdout == "pyc .py pyc .py "
    assert python("-Bc", program, FASTIMPORT="1", FASTIMPORT_FROZEN="all").stdout == ".py .py "
