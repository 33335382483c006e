"""A pack on file systems whose stamps prove less than stock's `open` does."""

import os
import py_compile
import re
import shutil
from unittest import mock

import pytest

from fastimport._optional.pack.tools import open_for_inspection, slowdowns
from tests.support import layouts, mounts
from tests.support.packs import distribution, pack_tree
from tests.support.platforms import needs_stamps
from tests.support.shares import STRACE
from tests.support.venvs import run

ON_MOUNT = "import os, sys; sys.path.insert(0, os.path.abspath('mount'))\n"


@pytest.mark.parametrize("options", [(), ("--seal", "mount")], ids=str)
def test_what_a_lower_layer_gains_is_seen(project, root, options):
    program = """if True:
        import importlib.metadata as metadata, importlib.util as util, mine, space
        print(bool(util.find_spec("added")), bool(util.find_spec("space.added")), space.__file__)
        print(metadata.distribution("tool").read_text("RECORD"))
    """
    layouts.write(root / "top/mount", {"mine.py": "", "space/a.py": ""} | distribution("tool", "1"))
    gained = ["added.py", "space/added.py", "space/__init__.py", "tool-1.dist-info/RECORD"]
    layouts.write(root / "new/mount", dict.fromkeys(gained, "'new'"))
    layouts.write(root / "old", {"./": ""})
    (root / "mount").symlink_to("merged/mount")
    with mounts.overlay(root / "merged", root / "top", root / "old"):
        project.write(ON_MOUNT + program).record(*options)
        assert project.run() == "False False None\nNone\n"
    with mounts.overlay(root / "merged", root / "top", root / "new"):
        assert project.run() == f"True True {root}/mount/space/__init__.py\n'new'\n"
    assert project.counters["pack_hits"] > 1


@pytest.mark.parametrize("recompiled", [False, True], ids=["no pyc", "pyc replaced"])
def test_edit_that_stat_does_not_show_yet_is_seen(project, root, implementation, recompiled):
    if implementation == "python":
        pytest.skip("it asks by opening the file, which refreshes a stamp on NFS but not on FUSE")
    source = layouts.write(root / "server", {"m.py": "print('old')"}) / "m.py"
    if recompiled:
        py_compile.compile(source, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    with mounts.mirror(root / "mount", root / "server"):
        project.write(ON_MOUNT + "import m").record()
        assert project.run() == "old\n" and project.counters["pack_hits"] == 1
        stale = os.stat(root / "mount/m.py")
        source.write_text("print('new')")
        if recompiled:
            py_compile.compile(source)
        assert os.stat(root / "mount/m.py").st_mtime_ns == stale.st_mtime_ns
        settings = {"FASTIMPORT": "1", "FASTIMPORT_PACK": project.pack}
        assert project.venv.python("app/main.py", **settings).stdout == "new\n"


@pytest.mark.parametrize("recording_writes_pyc", [False, True])
def test_server_is_asked_about_sources_that_were_not_precompiled(project, recording_writes_pyc):
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    files = {f"p/{name}.py": "" for name in ("__init__", "compiled", "bare")}
    project.write("import p.compiled, p.bare", files)
    project.venv.python("-m", "compileall", "app/p/__init__.py", "app/p/compiled.py")
    project.record(PYTHONDONTWRITEBYTECODE="" if recording_writes_pyc else "1")

    def asked(**settings):
        settings |= {"FASTIMPORT": "1", "FASTIMPORT_PACK": project.pack}
        command = [*STRACE, "-e", "statx,?open,openat", project.venv.executable, "app/main.py"]
        calls = run(*command, env=project.venv.environment(**settings)).stderr
        assert "'pack_hits': 3" in calls
        return set(re.findall(r'/app/p/([^"]+)"', calls))

    assert asked() == {"__pycache__", "bare.py"}
    assert asked(PYTHONPYCACHEPREFIX="elsewhere") == {"__init__.py", "compiled.py", "bare.py"}


def test_module_that_a_package_writes_as_it_loads_is_found(project, root):
    package = "import os; os.getenv('MAKE') and open(__path__[0] + '/made.py', 'w').close()"
    program = "import importlib.util, p; print(bool(importlib.util.find_spec('p.made')))"
    project.write(program, {"p/__init__.py": package}).record()
    settings = {"FASTIMPORT": "1", "FASTIMPORT_PACK": project.pack, "MAKE": "1"}
    assert project.venv.python("app/main.py", **settings).stdout == "True\n"


@pytest.mark.parametrize("copy", [shutil.copy2, os.link])
@needs_stamps
def test_pack_that_must_read_every_source_says_so(project, root, copy):
    own = {f"m{n}.py": "" for n in range(12)}
    project.write("[__import__(f'm{n}') for n in range(12)]", own)
    project.venv.python("-m", "compileall", "-q", "app")
    project.record()
    project.run()
    assert project.obstacles == {}
    shutil.copytree(root / "app", root / "copy/app", copy_function=copy)
    project.root, project.pack = root / "copy", shutil.copy(project.pack, root / "copy")
    project.run()
    assert project.counters["pack_hits"] == 12
    reason = project.obstacles["pack"]
    assert reason.startswith("12 source files have to be read")
    assert reason in project.venv.fastimport("pack", "check", project.pack, check=False).stdout
    assert reason in project.venv.fastimport("status", FASTIMPORT_PACK=project.pack).stdout


def test_mount_that_shows_mode_777_is_named(project, root):
    project.write("import own", {"own.py": ""}).record()
    shutil.copy(project.pack, layouts.write(root / "server", {"./": ""}))
    with mounts.mirror(root / "mount", root / "server", "--perms=a+rwx"):
        project.pack = root / "mount/app.pack"
        project.run(FASTIMPORT_CACHE="mount/cache")
        refusals = [*project.complaints, project.record(check=False).stderr]
    assert [("mode 777" in each, "file_mode=" in each) for each in refusals] == [(True, True)] * 3


def test_cache_keeps_private_code_off_a_mount_that_shows_all(project, root):
    project.write("import public, secret", {"public.py": "'open'", "secret.py": "'hunter2'"})
    (root / "app/secret.py").chmod(0o600)
    with mounts.mirror(root / "mount", layouts.write(root / "server", {"./": ""}), "--perms=a+rX"):
        project.run(FASTIMPORT_PACK="none", FASTIMPORT_CACHE="mount")
    stored = b"".join(path.read_bytes() for path in root.glob("server/*/*"))
    assert b"open" in stored and b"hunter2" not in stored
    assert "private entry" in project.obstacles["cache"]


def test_create_says_when_files_have_times_that_prove_nothing(root):
    tree = layouts.write(root / "tree", {f"m{n}.py": "" for n in range(12)})
    assert slowdowns(open_for_inspection(str(pack_tree(tree, root / "a.pack")))) == []
    with mock.patch("fastimport._optional.pack.tools.snapshot.trusted_stamp", return_value=None):
        [note] = slowdowns(open_for_inspection(str(pack_tree(tree, root / "a.pack"))))
    assert "12 source files" in note


@pytest.mark.parametrize("settings", [{}, {"FASTIMPORT_CACHE": "cache"}], ids=["default", "cache"])
def test_other_modes_follow_an_overlays_lower_layer(python, root, settings):
    program = ON_MOUNT + "import fastimport, m, importlib.util as u; "
    program += "print(m.value, bool(u.find_spec('added')), fastimport.stats().lookups > 0)"
    layouts.write(root / "top/mount", {"mine.py": ""})
    layouts.write(root / "old/mount", {"m.py": "value = 'old'"})
    layouts.write(root / "new/mount", {"m.py": "value = 'new'", "added.py": ""})
    for layer in ("old", "new"):  # Images give all files one time.
        os.utime(root / layer / "mount/m.py", (1, 1))
    (root / "mount").symlink_to("merged/mount")
    for layer, expected in ("old", "old False True\n"), ("new", "new True True\n"):
        with mounts.overlay(root / "merged", root / "top", root / layer):
            assert python("-Bc", program, FASTIMPORT="1", **settings).stdout == expected
    assert bool(list(root.glob("cache/*/*"))) == bool(settings)
