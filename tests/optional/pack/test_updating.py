"""`pack add` and `pack refresh`."""

import base64
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import layouts
from tests.support.packs import distribution, edit_in_secret
from tests.support.platforms import SHELL, native, needs

pytestmark = pytest.mark.parametrize("implementation", ["native"])  # The tools are plain Python.
TOOL = distribution("tool", "1.0")
INSTALLED = ("--seal", "installed")


def pack_command(project, action, *arguments, **options):
    return project.venv.fastimport("pack", action, project.pack, *arguments, **options)


def add(project, program, **options):
    return pack_command(project, "add", "--", project.venv.executable, "-c", program, **options)


def info(project):
    return json.loads(pack_command(project, "info", "--json").stdout)


def test_added_run_is_served_beside_the_first_under_its_seal(project):
    source = {"tool/core.py": "import re; value = re.compile('a+b')"}
    project.write("import tool", (), TOOL | source | distribution("other", "1")).record(*INSTALLED)
    add(project, "import other")
    assert (info(project)["runs"], info(project)["sealed"]) == (2, ["installed"])
    project.write("import other, tool").run()
    assert (project.counters["pack_misses"], project.obstacles) == (0, {})
    assert project.counters["regex_hits"] and project.counters["pack_listings"]
    add(project, "import other")
    assert info(project)["runs"] == 2  # The same run again takes the place of the first.


def test_adds_at_once_lose_nothing(project, root):
    project.write(
        "import " + ", ".join(f"m{n}" for n in range(6)), (), {f"m{n}.py": "" for n in range(6)}
    )
    command = [project.venv.executable, "-m", "fastimport", "pack", "add", project.pack]
    options = {"env": project.venv.environment(), "stdout": subprocess.DEVNULL}
    processes = [subprocess.Popen([*command, "-c", f"import m{n}"], **options) for n in range(6)]
    assert [each.wait() for each in processes] == [0] * 6
    project.run()
    assert (project.counters["pack_hits"], info(project)["runs"]) == (6, 6)
    assert [path.name for path in root.glob("app.pack*")] == ["app.pack"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["add", "-c", "raise SystemExit(3)"], "exit code 3"),
        (["add", "-O", "-c", "import tool"], "a pack of its own"),
        (["add", "-c", "print('ran')"], "not a pack"),
        (["add", "--seal", "all", "--", "true"], "has no options"),
        (["refresh"], "not a pack"),
        (["refresh"], "damaged"),
        (["refresh"], "none of the modules"),
    ],
)
def test_failure_leaves_the_file_as_it_was(project, root, arguments, cause):
    project.write("import own", {"own.py": f"text = '{'x' * 99999}y'"}, TOOL).record()
    if cause == "not a pack":
        project.pack.write_text("notes")
    elif cause == "damaged":
        project.pack.write_bytes(project.pack.read_bytes().replace(b"xy", b"xz"))
    elif cause == "none of the modules":
        shutil.rmtree(root / "app")
    before = project.pack.read_bytes()
    process = pack_command(project, *arguments, check=False)
    assert process.returncode and cause in process.stderr and not process.stdout
    assert project.pack.read_bytes() == before and len(list(root.glob("app.pack*"))) == 1


@pytest.mark.parametrize("options", [(), INSTALLED], ids=str)
def test_refresh_follows_upgrades_and_edits_without_running_anything(project, root, options):
    program = "import own, tool; open('ran', 'w').close(); print(own.value, tool.core.value)"
    project.write(f"import gone\n{program}", {"own.py": "value = 1", "gone.py": ""}, TOOL)
    sealed = project.record(*options) and info(project)["sealed"]
    shutil.rmtree(project.venv.packages / "tool-1.0.dist-info")
    project.write(program, (), distribution("tool", "2.0", "2"))
    edit_in_secret(root / "app/own.py", "value = 7")
    os.unlink("ran"), os.unlink("app/gone.py")
    assert pack_command(project, "check", check=False).returncode == 1
    assert (
        native(f"dropped: 1, such as {root}/app/gone.py") in pack_command(project, "refresh").stdout
    )
    assert not os.path.exists("ran") and "matches" in pack_command(project, "check").stdout
    assert project.run() == "7 2\n" and info(project)["sealed"] == sealed
    assert (project.counters["pack_hits"], project.obstacles) == (3, {})
    assert bool(project.counters["pack_listings"]) == bool(options)


@pytest.mark.parametrize("options", [(), ("--seal", "app")], ids=str)
def test_refresh_takes_up_a_copy(project, root, options):
    own = {f"m{n}.py": "" for n in range(12)}
    project.write("[__import__(f'm{n}') for n in range(12)]", own).record(*options)
    shutil.copytree(root / "app", root / "copy/app")
    project.root, project.pack = root / "copy", Path(shutil.copy(project.pack, root / "copy"))
    pack_command(project, "refresh")
    project.run()
    assert (project.counters["pack_hits"], project.obstacles) == (12, {})
    assert info(project)["sealed"] == [native(f"{root}/copy/app")] * bool(options)


def test_refresh_compiles_only_what_has_changed(project, root):
    project.write("import same, edited", {"same.py": "", "edited.py": ""}).record()
    (root / "app/edited.py").write_text("value = 1")
    spy = """if True:
        import sys
        from fastimport._optional.pack.tools import building, refresh
        real = building.compiled
        building.compiled = lambda kind, sources: print(*sources) or real(kind, sources)
        refresh(sys.argv[1])
    """
    assert project.venv.python("-c", spy, project.pack).stdout == native(f"{root}/app/edited.py\n")


def test_update_keeps_a_link_and_admits_no_new_reader(project, root):
    project.write("import own", {"own.py": ""}).record()
    project.pack.chmod(0o600)
    (root / "link.pack").symlink_to(project.pack)
    project.venv.fastimport("pack", "refresh", FASTIMPORT_PACK="link.pack")
    assert (root / "link.pack").is_symlink() and project.pack.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "arguments", [["--", "python", "-c", "1"], [SHELL[0], "x"], ["-o", "p"], []]
)
def test_add_needs_the_packs_name_first(project, root, arguments):
    before = os.listdir()
    process = project.venv.fastimport("pack", "add", *arguments, check=False)
    assert "name the pack first" in process.stderr and os.listdir() == before


@needs(sys.platform == "linux", "reading ahead, which is for Linux")
def test_run_that_reads_other_files_is_another_run(project):
    project.write("", (), TOOL | {"tool/a": "", "tool/b": ""})
    for name in "aba":
        add(project, f"import tool; open(tool.__path__[0] + '/{name}').close()")
    assert info(project)["runs"] == 2


def test_seal_of_all_does_not_reach_what_is_added(project, root):
    project.write("import own", {"own.py": ""}).record("--seal", "all")
    layouts.write(root, {"app/mine/job.py": "import helper", "app/mine/helper.py": "print(1)"})
    pack_command(project, "add", "--", project.venv.executable, "app/mine/job.py")
    pack_command(project, "refresh")
    (root / "app/mine/helper.py").write_text("print(22)")
    settings = {"FASTIMPORT": "1", "FASTIMPORT_PACK": project.pack}
    assert project.venv.python("app/mine/job.py", **settings).stdout == "22\n"
    project.run()
    assert project.counters["pack_listings"]


def test_link_in_the_place_of_the_lock_is_not_followed(project, root):
    project.write("import own", {"own.py": ""}).record()
    (root / "mine").touch(0o600)
    (root / "app.pack.fip-lock").symlink_to("mine")
    assert "app.pack.fip-lock" in pack_command(project, "refresh", check=False).stderr
    assert (root / "mine").stat().st_mode & 0o777 == 0o600


def test_pack_of_format_1_is_refreshed_by_its_own_python(project, root):
    data = base64.b64decode(Path(__file__).with_name("released_pack.txt").read_text())
    layouts.write(root, {"app.pack": data, "tree/m.py": "value = 'on disk'"})
    process = pack_command(project, "refresh", check=False)
    if sys.version_info >= (3, 12):
        assert "refresh it with that Python" in process.stderr and info(project)["format"] == 1
    else:
        assert (info(project)["format"], info(project)["modules"]) == (2, 1)
        assert b"on disk" in project.pack.read_bytes() and info(project)["sealed"]
