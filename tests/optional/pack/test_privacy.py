"""A pack shows nobody a name or code that they could not read before, and keeps out nobody else."""

import os
import re
import shutil
import stat
import tempfile
import zipfile
from pathlib import Path

import pytest

from fastimport._optional.pack.tools.writing import write_whole
from tests.support import layouts, mounts
from tests.support.packs import builder_for
from tests.support.platforms import WINDOWS, needs_permissions, needs_root, needs_sh
from tests.support.venvs import run

WAY_TO_STDLIB = [*Path(os.__file__).parents, *Path(os.__file__).resolve().parents]
IS_PUBLIC = all(each.stat().st_mode & 0o005 == 5 for each in WAY_TO_STDLIB)
pytestmark = pytest.mark.parametrize("implementation", ["native"])  # The rest of it is the same.


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def project(project, root):
    """Where this interpreter's own library is private, the project gets a public copy."""
    if not IS_PUBLIC:
        stdlib = Path(os.__file__).parent
        ignored = shutil.ignore_patterns(
            "site-packages", "test", "__pycache__", "config-*", "idlelib"
        )
        shutil.copytree(stdlib, root / "home/lib" / stdlib.name, ignore=ignored)
        project.venv.settings["PYTHONHOME"] = root / "home"
    return project


def mode_of(project):
    return stat.S_IMODE(project.pack.stat().st_mode)


@pytest.mark.parametrize(
    ("path", "mode", "expected"),
    [
        ("own.py", 0o644, 0o644),
        ("own.py", 0o640, 0o640),
        ("own.py", 0o600, 0o600),
        ("", 0o711, 0o600),
        ("main.py", 0o600, 0o644),
    ],
)
@needs_permissions
def test_pack_is_as_private_as_its_sources(project, root, path, mode, expected):
    project.write("import own", {"own.py": ""})
    (root / "app" / path).chmod(mode)
    output = project.record().stdout
    assert mode_of(project) == expected
    assert (f"can read {root / 'app' / path}," in output) == (expected != 0o644)


@pytest.mark.parametrize("mode", [0o700, 0o711])
@pytest.mark.parametrize("use", ["entry", "link", "seal", "zip"])
def test_name_in_a_private_directory_makes_it_private(project, root, mode, use):
    layouts.write(root, {"lib/m.py": "", "private/client/": ""})
    (root / "private/client/lib").symlink_to(root / "lib")
    (root / "link").symlink_to("private/client")
    with zipfile.ZipFile(root / "private/lib.zip", "w") as archive:
        archive.writestr("m.py", "")
    (root / "private").chmod(mode)
    (root / "lib.zip").touch()  # Seen from here, the zip's relative name is a public file's.
    entry = {
        "entry": root / "private/client/lib",
        "link": root / "link/lib",
        "seal": root / "lib",
        "zip": "lib.zip",
    }[use]
    project.write(f"import os, sys; os.chdir('private'); sys.path.append('{entry}'); import m")
    project.record(*["--seal", "private/client"] * (use == "seal"))
    assert mode_of(project) == 0o600


def test_place_where_it_was_made_does_not_show(project, root):
    project.pack = layouts.write(root / "client", {"./": ""}) / "app.pack"
    project.write("import own", {"own.py": ""}).record()
    assert b"client" not in project.pack.read_bytes()


def test_failed_imports_do_not_show(project, root):
    project.write("import importlib.util as u, os; u.find_spec(os.environ['X'])")
    (root / "app/main.py").chmod(0o600)
    project.record("--seal", "installed", X="hunter2")
    assert b"hunter2" not in project.pack.read_bytes()
    assert WINDOWS or mode_of(project) == 0o644


@pytest.mark.parametrize("kept", [False, True])
@needs_permissions
def test_generated_code_and_patterns_go_with_their_module(project, kept):
    source = "import dataclasses, re; re.compile('a+b')"
    source += "; dataclasses.make_dataclass('Point', 'xy', repr=False, eq=False)"
    program = f"""
        import dataclasses, os, re
        os.umask(0o077)
        with open("app/made.py", "w") as file:
            file.write({source!r})
        import made
        {kept} or os.remove("app/made.py")
    """
    project.write(program).record()
    assert mode_of(project) == (0o600 if kept else 0o644)
    project.run()
    assert bool(project.counters["pack_hits"] > 1) and project.counters["generated_misses"] == (
        not kept
    )


def test_mount_that_would_show_a_private_pack_is_refused(project, root):
    project.write("import own", {"own.py": ""})
    (root / "app/own.py").chmod(0o600)
    with mounts.mirror(root / "mount", layouts.write(root / "server", {"./": ""}), "--perms=a+r"):
        project.pack = root / "mount/app.pack"
        process = project.record(check=False)
    assert process.returncode == 1 and "another file system" in process.stderr
    assert os.listdir(root / "server") == []


@needs_sh
def test_lambda_recipe_ships_a_pack_that_all_can_read(project, root):
    recipes = (Path(__file__).parents[3] / "docs/recipes.md").read_text()
    commands = re.search(r"## AWS Lambda.*?```sh\npip install .*?\n(.*?)```", recipes, re.S)[1]
    layouts.write(root, {"handler.py": "", "build/": ""}).chmod(0o700)
    path = f"{project.venv.root}/bin:{os.environ['PATH']}"
    run("sh", "-ec", commands, env=project.venv.environment(PATH=path))
    with zipfile.ZipFile("function.zip") as archive:
        assert archive.getinfo("app.pack").external_attr >> 16 & 0o777 == 0o644


@needs_permissions
def test_add_never_keeps_out_a_packs_readers(project, root):
    project.write("import own", {"own.py": ""}).record()
    layouts.write(root / "home2", {"job.py": "import secret", "secret.py": ""}).chmod(0o700)
    before = project.pack.read_bytes()
    process = project.venv.fastimport("pack", "add", project.pack, "home2/job.py", check=False)
    assert f"can read {root}/home2" in process.stderr and process.returncode == 1
    assert (project.pack.read_bytes(), mode_of(project)) == (before, 0o644)


@needs_root
def test_refresh_keeps_a_packs_owner_and_group(project):
    project.write("import own", {"own.py": ""}).record()
    os.chown(project.pack, 1234, 4321)
    project.pack.chmod(0o660)
    project.venv.fastimport("pack", "refresh", project.pack)
    status = project.pack.stat()
    assert (status.st_uid, status.st_gid, mode_of(project)) == (1234, 4321, 0o660)


@pytest.mark.parametrize("is_update", [False, True])
@needs_permissions
def test_link_swapped_in_for_the_temporary_file_opens_nothing(
    root, monkeypatch, implementation, is_update
):
    secret = layouts.write(root / "home", {"secret": ""}) / "secret"
    secret.chmod(0o400)
    builder = builder_for(layouts.write(root / "tree", {"own.py": ""}), root / "app.pack")
    builder.earlier.status = (root / "tree/own.py").stat() if is_update else None
    make = tempfile.mkstemp

    def make_and_swap(**options):
        descriptor, name = make(**options)
        os.unlink(name)
        os.symlink(secret, name)
        return descriptor, name

    monkeypatch.setattr(tempfile, "mkstemp", make_and_swap)
    write_whole(root / "app.pack", builder)
    assert stat.S_IMODE(secret.stat().st_mode) == 0o400
