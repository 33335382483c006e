"""Starting from a pack: checked, sealed, moved, and with metadata and other entries."""

import importlib.metadata
import os
import re
import shutil
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from tests.support import layouts
from tests.support.packs import distribution, edit_in_secret
from tests.support.platforms import listed, native
from tests.support.venvs import run

# These get one `stat` if the run went on to touch enough to be worth reading ahead.
COLD_PROBES = {".", "tool/__init__.py"}
TOOL = distribution("tool", "1.0")
INSTALLED = ("--seal", "installed")
SHOW = """
    import traceback, own, tool, space.part
    for module in (own, tool, tool.core, space.part):
        spec = module.__spec__
        print(module.__file__, type(spec.loader), vars(spec.loader), spec.cached, spec.parent)
    print(own.value, tool.core.value, tool.__path__, list(space.__path__))
    try:
        own.fail()
    except ZeroDivisionError:
        print(traceback.format_exc())
"""
OWN = {"own.py": "value = 1\ndef fail(): 1 / 0", "space/part.py": ""}
METADATA = """
    import importlib.metadata as metadata
    print(metadata.version("tool"), metadata.metadata("tool").as_string())
    print([(each.value, type(each.dist)) for each in metadata.entry_points(group="tools")])
    print(metadata.distribution("tool").read_text("RECORD"))
"""


def files_named(project, below, **settings):
    """Return the paths below a directory that a start names in system calls, other than ours."""
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    log = project.root / "calls"
    environment = project.venv.environment(FASTIMPORT="1", FASTIMPORT_PACK=project.pack, **settings)
    program = [project.venv.executable, project.root / "app/main.py"]
    run("strace", "-e", "%file", "-o", log, *program, env=environment)
    paths = re.findall(rf'"{re.escape(str(below))}/([^"]+)"', log.read_text())
    return [path for path in paths if not path.startswith("fastimport")]


@pytest.mark.parametrize("options", [(), INSTALLED, ("--seal", "ALL")], ids=str)
def test_modules_are_stocks(project, options):
    project.write(SHOW, OWN, TOOL).record(*options)
    assert "1 / 0" in project.run()
    assert project.counters["pack_hits"] >= 5
    assert bool(project.counters["pack_listings"]) == bool(options)
    assert (project.counters["pack_misses"], project.counters["compiles"]) == (0, 0)
    assert (project.obstacles, project.complaints) == ({}, [])


def test_checked_pack_is_never_stale(project, root):
    project.write(SHOW + "    import late", OWN, TOOL | {"late.py": "print('installed')"}).record()
    edit_in_secret(project.venv.packages / "tool/core.py", "value = 2")
    assert "\n1 2 " in project.run()
    assert project.counters["pack_misses"] == 1

    before = (root / "app").stat()
    layouts.write(root / "app", {"late.py": "print('shadow')"})
    os.utime(root / "app", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.run().endswith("shadow\n")
    layouts.write(root / "app", {"space/__init__.py": "print('a package now')"})
    assert project.run().startswith("a package now")


def test_stale_pyc_does_not_get_into_a_pack(project, root):
    project.write("import own; print(own.value)", {"own.py": "value = 1"})
    project.venv.python("-m", "compileall", root / "app/own.py")
    edit_in_secret(root / "app/own.py", "value = 2")
    project.record()
    shutil.rmtree(root / "app/__pycache__")
    assert project.run() == "2\n" and project.counters["pack_hits"] == 1


def test_what_the_pack_lacks_is_imported_as_usual(project):
    project.write("import tool", (), TOOL | {"tool/rare/__init__.py": ""}).record(*INSTALLED)
    project.write("import tool.rare, csv; print(tool.rare, csv)").run()
    assert project.counters["pack_hits"] == 2 and project.counters["pack_misses"] >= 2


def test_sealed_tree_costs_only_the_question_whether_it_is_cold(project):
    project.write("import tool\n" + METADATA.replace("    ", ""), (), TOOL).record(*INSTALLED)
    assert "('tool.core:value', <class 'importlib.metadata.PathDistribution'>)" in project.run()
    assert set(files_named(project, project.venv.packages)) <= {".", "tool/__init__.py"}
    project.record()
    assert "tool/core.py" in files_named(project, project.venv.packages)


def test_checked_metadata_is_never_stale(project):
    project.write(METADATA, (), TOOL).record()
    home = project.venv.packages / "tool-1.0.dist-info"
    edit_in_secret(home / "METADATA", "Name: tool\r\nVersion: 7.0\r\n")
    layouts.write(home, {"RECORD": "added"})
    assert re.fullmatch("7.0 .*added\n", project.run(), re.S)


def test_own_source_stays_checked_beside_sealed_packages(project, root):
    project.write(SHOW, OWN, TOOL).record(*INSTALLED)
    edit_in_secret(root / "app/own.py", OWN["own.py"].replace("= 1", "= 7"))
    layouts.write(project.venv.packages, {"__pycache__/": ""})
    assert "\n7 1 " in project.run() and project.obstacles == {}


def upgrade(directory, name):
    shutil.rmtree(directory / f"{name}-1.0.dist-info")
    layouts.write(directory, distribution(name, "2.0", "2"))


def test_seal_notices_an_upgrade(project):
    project.write(METADATA + "    import tool; print(tool.core.value)", (), TOOL).record(*INSTALLED)
    upgrade(project.venv.packages, "tool")
    assert re.fullmatch(r"2\.0 .*\n2\n", project.run(), re.S)
    assert str(project.venv.packages) in project.obstacles["pack"]


def test_seal_notices_an_install_after_invalidation(project):
    program = """
        import importlib, os, tool
        path = os.path.join(os.path.dirname(tool.__path__[0]), "extra.py")
        open(path, "w").close()
        importlib.invalidate_caches()
        import extra
        os.unlink(path)
    """
    project.write(program, (), TOOL).record(*INSTALLED)
    project.run()
    assert project.counters["pack_hits"] and "have changed" in project.obstacles["pack"]


@pytest.fixture
def long_path(project, root):
    entries = [layouts.write(root / f"store/{n}", distribution(f"p{n}", "1.0")) for n in range(30)]
    project.venv.settings["FASTIMPORT_PATH"] = os.pathsep.join(map(str, entries))
    program = """
        import importlib.metadata as metadata, importlib.util, os, p20
        print(p20.core.value, metadata.version("p25"), len(metadata.entry_points(group="tools")))
        print(getattr(importlib.util.find_spec(os.environ.get("WANTED", "absent")), "origin", None))
    """
    project.write(program).record(*INSTALLED)
    return entries


def test_long_sealed_path_costs_only_its_guards(project, long_path, root):
    assert project.run() == "1 1.0 30\nNone\n"
    named = {path.removesuffix("/.") for path in files_named(project, root / "store")}
    assert named - {"20/p20/__init__.py"} == set(map(str, range(30)))


def test_long_sealed_path_notices_what_the_recording_missed(project, long_path):
    layouts.write(long_path[5], {"absent.py": ""} | distribution("p25", "3.0"))
    assert re.match(r"1 3.0 30\n.*5.absent.py", project.run())


def test_long_sealed_path_notices_upgrades_and_installs(project, long_path):
    upgrade(long_path[20], "p20"), upgrade(long_path[25], "p25")
    layouts.write(long_path[5], {"extra.py": ""})
    assert re.match(r"2 2.0 30\n.*5.extra.py", project.run(WANTED="extra"))


@pytest.mark.parametrize("options", [(), ("--seal", "app")], ids=str)
def test_pack_moves_with_its_trees_or_alone(project, root, options):
    project.write(SHOW, OWN, TOOL).record(*options)
    (root / "moved").mkdir()
    project.pack = project.pack.rename(root / "moved/renamed.pack")
    project.run()
    assert (project.counters["pack_misses"], project.obstacles) == (0, {})
    output = project.venv.fastimport("pack", "check", project.pack).stdout
    assert "matches" in output and native(f"with those in {root}/.") in output

    shutil.copytree(root / "app", root / "moved/app")
    shutil.rmtree(root / "app")
    project.root = root / "moved"
    assert native(f'File "{root}/moved/app/own.py"') in project.run()
    assert (project.counters["pack_misses"], project.obstacles) == (0, {})


def test_other_kinds_of_entry_need_no_cache(project, root):
    source = """if True:
        import dataclasses, os, re
        literal, built = re.compile("[a-f]+x"), re.compile(os.environ["TOKEN"])
        Point = dataclasses.make_dataclass("Point", ["x"])
    """
    with zipfile.ZipFile(root / "lib.zip", "w") as archive:
        archive.writestr("zipped.py", "value = 3")
    settings = {"TOKEN": "hunter2hunter2", "PYTHONPATH": root / "lib.zip"}
    program = "import own, zipped; print(own.literal, own.built, own.Point(zipped.value))"
    project.write(program, {"own.py": source}).record(**settings)
    assert project.run(**settings).endswith("Point(x=3)\n")
    assert all(project.counters[f"{kind}_hits"] for kind in ("regex", "generated", "zip"))

    # What was built at run time is not even there in scrambled form.
    misses = project.counters["regex_misses"]
    project.run(**settings | {"TOKEN": "another"})
    assert project.counters["regex_misses"] == misses > 0
    for _ in range(2):
        project.run(**settings, FASTIMPORT_CACHE=root / "cache")
    assert project.counters["regex_misses"] == 0


def test_warning_that_is_an_error_is_still_raised(project):
    program = "try: import own\nexcept SyntaxError: print('refused')"
    project.write(program, {"own.py": "value = 1 is 1"}).record()
    assert project.run("-Werror") == "refused\n"
    assert project.run("-Wignore") == "" and project.counters["pack_hits"] == 1


def test_patched_compiler_is_not_bypassed(project):
    program = """
        import importlib.machinery as m, os
        if "PATCH" in os.environ:
            m.SourceFileLoader.source_to_code = lambda *_: compile("v=2", "", "exec")
        import own
        print(own.v)
    """
    project.write(program, {"own.py": "v = 1"}).record("--seal", "all")
    assert project.run(PATCH="1") == "2\n" and "source_to_code" in project.obstacles["pack"]


def test_disable_leaves_stock_with_the_truth(project):
    program = """
        import importlib.metadata as metadata, sys, tool
        if "fastimport" in sys.modules:
            sys.modules["fastimport"].disable()
        print(type(vars(metadata.FastPath)["search"]), metadata.version("tool"))
        import importlib.util
        print(getattr(importlib.util.find_spec("tool.added"), "origin", None))
    """
    project.write(program, (), TOOL).record(*INSTALLED)
    layouts.write(project.venv.packages, {"tool/added.py": ""})
    assert "added.py" in project.run() and project.counters["pack_hits"]


def test_backport_of_importlib_metadata(project):
    backport = importlib.metadata.distribution("importlib_metadata")
    project.venv.settings["PYTHONPATH"] = backport.locate_file("")
    project.write(METADATA.replace("importlib.metadata", "importlib_metadata"), (), TOOL)
    project.record(*INSTALLED)
    assert project.run().startswith("1.0 ") and project.obstacles == {}
    assert set(files_named(project, project.venv.packages)) <= {"."}


def test_pack_for_other_trees_says_so(project, root):
    project.write("import own", {"own.py": ""}).record()
    project.root = (root / "app").rename(layouts.write(root / "other", {"./": ""}) / "app").parent
    project.run()
    assert "served no module" in project.obstacles["pack"]


def test_optimised_pack_serves_only_that_level(project):
    project.write("import own", {"own.py": "print(__debug__)"})
    command = ["--", project.venv.executable, "-O", "app/main.py"]
    project.venv.fastimport("pack", "create", "-o", project.pack, *command)
    assert project.run("-O") == "False\n" and project.counters["pack_hits"] == 1
    assert project.run() == "True\n"
    [complaint] = project.complaints
    assert f"for Python {sys.version.split()[0]}-O, not for" in complaint
    assert project.obstacles["pack"] in complaint


@pytest.mark.parametrize("use", ["import tool; print(tool.core.value)", "print(m.version('tool'))"])
@pytest.mark.parametrize("entry", ["'app/lib'", "os.path.abspath('app/lib')"])
def test_entry_below_another_has_its_own_guard(project, root, entry, use):
    program = f"import importlib.metadata as m, csv, os, sys; sys.path.append({entry}); {use}"
    project.write(program, {f"lib/{name}": TOOL[name] for name in TOOL}).record(*INSTALLED)
    upgrade(root / "app/lib", "tool")
    assert project.run().startswith("2") and project.counters["pack_hits"]


def test_own_package_with_a_vendored_distribution_stays_checked(project, root):
    own = {"mine/__init__.py": "", "mine/m.py": "print(1)", "mine/a-1.dist-info/": ""}
    project.write("import mine.m", own).record(*INSTALLED)
    edit_in_secret(root / "app/mine/m.py", "print(2)")
    assert project.run() == "2\n" and project.counters["pack_hits"] == 1


def test_long_sealed_path_notices_a_new_portion(project, long_path):
    layouts.write(long_path[1], {"space/a.py": ""})
    project.write("import space.a").record(*INSTALLED)
    layouts.write(long_path[5], {"space/b.py": "print('new')"})
    assert project.write("import space.a, space.b").run() == "new\n"
    assert project.counters["pack_hits"] == 1


def test_package_that_is_named_like_the_pack_breaks_a_seal(project, root):
    project.pack = root / "extra"
    project.write("import tool", (), TOOL).record(*INSTALLED)
    project.write("import extra", (), {"extra/__init__.py": "print('new')"})
    assert project.run() == "new\n" and "have changed" in project.obstacles["pack"]


def test_mock_of_read_text_is_not_bypassed(project):
    program = """
        import importlib.metadata as metadata, unittest.mock
        print(metadata.version("tool"), metadata.PathDistribution.read_text.__name__)
        with unittest.mock.patch("pathlib.Path.read_text", return_value="Name: x\\nVersion: 9"):
            print(metadata.version("tool"))
    """
    project.write(program, (), TOOL).record(*INSTALLED)
    assert project.run() == "1.0 read_text\n9\n"


def test_pattern_from_text_without_a_file_is_left_out(project):
    misses = []
    for source in ("re.compile('secret')", """exec("re.compile('secret')")"""):
        project.write("import own", {"own.py": f"import re; {source}"}).record()
        project.run()
        misses.append(project.counters["regex_misses"])
    assert misses[1] == misses[0] + 1


def test_relative_settings_hold_in_a_child_that_starts_elsewhere(project, root):
    child = "import fastimport as f; hits = f.stats().pack_hits; import own"
    child += "; print(f.stats().pack_hits - hits, *f._running.settings_in_force.values())"
    program = f"""
        import own, subprocess, sys
        subprocess.run([sys.executable, "-c", {child!r}], cwd="app")
    """
    project.write(program, {"own.py": ""}).record()
    settings = {
        "FASTIMPORT_PACK": "app.pack",
        "FASTIMPORT_CACHE": "c",
        "FASTIMPORT_FROZEN": listed("app:installed"),
    }
    process = project.venv.python("app/main.py", FASTIMPORT="1", **settings)
    paths = f"{[str(root / 'app'), 'installed']} {root / 'c'} {root / 'app.pack'}"
    assert process.stdout == f"1 {paths} None None\n"
    assert "fastimport:" not in process.stderr and not (root / "app/c").exists()


@pytest.mark.parametrize("link", ["mine", "mine/__init__.py", "mine/inner", "mine/inner/m.py"])
def test_own_source_that_is_linked_in_stays_checked(project, root, link):
    files = {"mine/__init__.py": "print(1)", "mine/inner/m.py": "print(1)"}
    checkout, packages = layouts.write(root / "checkout", files), project.venv.packages
    others = {name: files[name] for name in files if not name.startswith(link)}
    project.write("import mine.inner.m, tool", (), TOOL | others)
    (packages / link).parent.mkdir(exist_ok=True)
    (packages / link).symlink_to(checkout / link)
    project.record(*INSTALLED)
    layouts.write(checkout, dict.fromkeys(files, "print(2)"))
    assert project.run().count("2") == 2 - len(others) and project.obstacles == {}
    named = {path for path in files_named(project, packages) if path.startswith("tool")}
    assert named <= COLD_PROBES


def test_links_to_another_installation_are_sealed(project, root):
    layouts.place(layouts.write(root / "wheel", TOOL), project.venv.packages, os.symlink)
    assert (project.venv.packages / "tool/core.py").is_symlink()
    project.write("import tool").record(*INSTALLED)
    project.run()
    assert project.counters["pack_hits"] == 2
    assert set(files_named(project, project.venv.packages)) <= COLD_PROBES


@pytest.mark.parametrize("options", [INSTALLED, ("--seal", "all")], ids=str)
def test_upgrade_of_python_unseals_its_library_and_nothing_else(project, root, options):
    """A private home stands for the installation, and a changed sys.version for the new binary."""
    stdlib = Path(sysconfig.get_path("stdlib"))
    home = layouts.write(root / "home/lib" / stdlib.name, {"xml/__init__.py": "print('old')"})
    for path in stdlib.iterdir():
        if path.name not in ("xml", "site-packages"):
            (home / path.name).symlink_to(path)
    project.venv.settings["PYTHONHOME"] = root / "home"
    project.write("import tool, xml", (), TOOL).record(*options)
    edit_in_secret(home / "xml/__init__.py", "print('new')")
    edit_in_secret(project.venv.packages / "tool/core.py", "value = 2")
    program = """if True:
        import sys
        sys.version += sys.argv[1]
        import fastimport
        fastimport.enable(pack="app.pack")
        import tool, xml
        print(tool.core.value, fastimport.obstacles().get("pack"))
    """
    assert project.venv.python("-Pc", program, "").stdout == "old\n1 None\n"
    upgraded = project.venv.python("-Pc", program, " rebuilt").stdout
    assert upgraded.startswith("new\n1 ") and "another build of Python" in upgraded


def test_seal_notices_that_the_same_version_is_reinstalled(project):
    others = distribution("other", "1.0") | {"single.py": "value = 1"}
    program = "import other, single, tool; print(tool.core.value, single.value)"
    project.write(program, (), TOOL | others).record(*INSTALLED)
    packages = project.venv.packages
    shutil.rmtree(packages / "tool"), (packages / "single.py").unlink()
    layouts.write(packages, distribution("tool", "1.0", "2") | {"single.py": "value = 2"})
    layouts.write(packages, {"other/__pycache__/": ""})
    assert project.run() == "2 2\n"
    assert native(f"of {packages}/tool have changed") in project.obstacles["pack"]
