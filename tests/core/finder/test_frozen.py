"""Frozen trees: which directories are frozen, and that they cost no system call."""

import importlib
import os
import sys
from pathlib import Path

import pytest

from tests.support import faults, layouts
from tests.support.comparison import find, origin
from tests.support.implementations import fresh_import_system
from tests.support.platforms import (
    HAS_SYMLINKS,
    case,
    needs_linux,
    needs_symlinks,
    needs_windows,
    require,
)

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
    monkeypatch.setenv("USERPROFILE", str(root))
    layouts.age(layouts.write(root, {"my deps/inner/": "", "my deps2/": "", "app/": ""}))
    return root


@pytest.mark.parametrize(
    "typed",
    [
        *("{}/my deps", "{}/my deps/", "my deps", "./app/../my deps", "~/my deps", " my deps "),
        case(needs_symlinks, " link "),
        *(case(needs_windows, each) for each in ("%HOME%\\my deps", "MY DEPS", '"{}\\my deps\\"')),
        *("$HOME/my deps", "'~/my deps'"),
    ],
)
@pytest.mark.parametrize("form", ["str", "path", "list", "variable"])
def test_a_directory_covers_all_below_it_and_nothing_else(
    fastimport, tree, monkeypatch, typed, form
):
    typed = typed.format(tree)
    if HAS_SYMLINKS:
        (tree / "link").symlink_to("my deps")
    items = os.pathsep.join(["", "/other", " ", typed, ""])
    monkeypatch.setenv("FASTIMPORT_FROZEN", items if form == "variable" else "all")
    forms = {"str": typed, "path": Path(typed), "list": iter(["", "/other", typed])}
    fastimport.enable(frozen=forms.get(form))
    assert is_frozen(tree / "my deps") and is_frozen(tree / "my deps/inner")
    assert not is_frozen(tree / "my deps2") and not is_frozen(f"{tree}/my deps/../app")


@pytest.mark.parametrize(("word", "meaning"), [("all", True), ("none", False), ("on", True)])
def test_word_is_no_directory_even_if_there_is_one(fastimport, tree, word, meaning):
    (tree / word).mkdir()
    fastimport.enable(frozen=word)
    assert is_frozen(tree / "app") == is_frozen(tree / word) == meaning
    fastimport.enable(frozen=f"./{word}")
    assert is_frozen(tree / word) and not is_frozen(tree / "app")


@pytest.mark.parametrize("word", ["all", " ALL ", f"/other{os.pathsep}All", "1"])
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


IN_A_NEW_ROOT = """if True:
    import ctypes, fastimport, os, sys
    from importlib.machinery import PathFinder
    try:
        os.geteuid() and ctypes.CDLL(None).unshare(0x10000000)  # a user namespace
        os.chroot(".")
    except PermissionError:
        sys.exit(77)
    def seal(*directories):
        for directory in directories:
            os.chmod(directory, 0o555), os.utime(directory, (1, 1))
    def found(name, entry):
        return PathFinder.find_spec(name, [entry]) is not None
"""


@pytest.fixture
def in_a_new_root(python):
    require(needs_linux)

    def run(program):
        process = python("-c", IN_A_NEW_ROOT + "if True:" + program, check=False)
        if process.returncode == 77:
            pytest.skip("needs root, or user namespaces that allow chroot")
        assert process.returncode == 0, process.stderr
        return process.stdout.split()

    return run


@pytest.mark.parametrize("store", ["/nix/store", "/gnu/store"])
def test_only_sealed_store_paths_are_frozen(in_a_new_root, root, store):
    entries = {
        "sealed": f"{store}/sealed/lib",
        "building": f"{store}/building/lib",
        "copied": f"{store}/sealed/writable",
        "copied-into-a-build": f"{store}/unsealed/lib",
        "linked": f"{store}/sealed/link",
        "climbing": f"{store}/sealed/../../outside",
        "outside": "/outside",
    }
    layouts.write(root, {f".{e}/": "" for e in entries.values() if not e.endswith("link")})
    layouts.write(root, {"target/": ""})
    os.symlink("/target", f".{entries['linked']}")
    program = f"""
        for frozen, name in ((None, "a"), (False, "b")):
            fastimport.enable(frozen=frozen)
            seal("{store}/sealed", "{store}/building", *{list(entries.values())})
            os.utime("{entries["building"]}", (2, 2)), os.chmod("{entries["copied"]}", 0o755)
            for kind, entry in {entries}.items():
                found(name, entry)
                os.mknod(f"{{entry}}/{{name}}.py")  # Root can.
                found(name, entry) or print(kind)
    """
    assert in_a_new_root(program) == ["sealed"]


@pytest.mark.parametrize("listed_by_stock", [False, True])
def test_links_out_of_a_store_are_followed_each_time(in_a_new_root, root, listed_by_stock):
    layouts.write(root, {"nix/store/env/": "", "home/": ""})
    for name in ("module.py", "package"):
        os.symlink(f"/home/{name}", f"nix/store/env/{name}")
    program = f"""
        seal("/nix/store/env")
        look = lambda: print(*(int(found(n, "/nix/store/env")) for n in ("module", "package")))
        {listed_by_stock} and found("absent", "/nix/store/env")
        fastimport.enable()
        look()
        os.mknod("/home/module.py"), os.mkdir("/home/package"), seal("/home/package")
        look()
        os.remove("/home/module.py"), os.rmdir("/home/package")
        look()
        print(fastimport.stats().lookups)
    """
    assert in_a_new_root(program) == list("0011006")


NO_CALLS = """if True:
    import fastimport, os, sys
    from importlib.machinery import PathFinder
    from tests.support import faults, layouts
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


@pytest.mark.parametrize("route", ["argument", "variable"])
def test_installed_means_the_library_and_entries_with_a_distribution(
    fastimport, root, monkeypatch, route
):
    trees = ["wheel", "wheel/package", "named", "own", "own/vendor"]
    layouts.write(root, {"wheel/a-1.dist-info/": "", "own/a.egg-info/": "", "installed/": ""})
    layouts.write(root, {"own/vendor/b-1.dist-info/": ""})
    layouts.age(layouts.write(root, {f"{tree}/": "" for tree in trees}))
    monkeypatch.setenv("FASTIMPORT_FROZEN", f" Installed {os.pathsep}named")
    with fresh_import_system([str(root / "wheel"), str(root / "own")]):
        fastimport.enable(frozen=["installed", "named"] if route == "argument" else None)
        paths = [[str(root / tree)] for tree in trees]
        assert not any(origin("new", path) for path in paths)
        layouts.write(root, {f"{tree}/new.py": "" for tree in trees})
        assert [bool(origin("new", path)) for path in paths] == [False, False, False, True, True]
        importlib.invalidate_caches()
        assert all(origin("new", path) for path in paths)
    assert fastimport._running.FROZEN.prepare(["installed"]).is_frozen(os.path.dirname(os.__file__))


@pytest.mark.parametrize(("beside", "frozen"), [("a.egg-info/", False), ("a-1.dist-info/", True)])
def test_linked_package_is_installed_only_if_its_target_is(fastimport, root, beside, frozen):
    layouts.age(
        layouts.write(root, {"site/a-1.dist-info/": "", "far/a/b/": "", f"far/{beside}": ""})
    )
    (root / "site/a").symlink_to(root / "far/a")
    fastimport.enable(frozen="installed")
    with fresh_import_system([str(root / "site")]):
        assert find("a") and find("a.b.new", [str(root / "site/a/b")]) is None
        (root / "far/a/b/new.py").touch(), (root / "far/a/__init__.py").touch()
        assert (find("a.b.new", [str(root / "site/a/b")]) is None) == frozen
        assert (origin("a") is None) == frozen
