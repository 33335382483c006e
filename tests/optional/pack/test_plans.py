"""What a recording notes for the reader, and what the reader makes of a damaged plan."""

import mmap
import os
import random
import struct
import subprocess
import sys
from pathlib import Path

import pytest

import fastimport
from fastimport._optional.pack.tools import plans
from fastimport._optional.pack.tools.plans import Step
from fastimport._optional.pack.tools.reopening import Reopened
from tests.support import layouts
from tests.support.compiling import compile_c
from tests.support.packs import distribution
from tests.support.shares import soon

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux reads ahead")
DAMAGED_PLANS = int(os.environ.get("DAMAGED_PLANS", "200"))


def steps_below(project, directory):
    [steps] = Reopened(str(project.pack)).contents().runs
    return [each for each in steps if each.path.startswith(f"{directory}/")]


def test_each_kind_of_touch_is_recorded(project):
    program = """
        import os, pathlib, shutil, tool
        home = pathlib.Path(tool.__file__).parent
        (home / "read.txt").read_text(), os.listdir(home / "listed"), (home / "seen").exists()
        os.path.isfile(f"{home}/absent/core.json"), os.path.realpath(home / "link")
        (home / "written").write_text("")
        print(os.stat in os.supports_dir_fd, shutil.rmtree.avoids_symlink_attacks, os.stat.__name__)
    """
    files = {"tool/read.txt": "", "tool/listed/": "", "tool/seen": "", "tool/core.py": "'absent'"}
    project.write(program, (), distribution("tool", "1") | files)
    (project.venv.packages / "tool/link").symlink_to("seen")
    assert project.record().stdout.startswith("True True stat\n")
    found = steps_below(project, project.venv.packages / "tool")
    assert [(each.word, os.path.basename(each.path)) for each in found] == [
        *[("module", "__init__.py"), ("module", "core.py"), ("read", "read.txt")],
        *[("list", "listed"), ("stat", "seen"), ("stat", "absent"), ("stat", "link")],
    ]


def test_only_the_used_parts_of_a_library_are_recorded(project, root):
    home = layouts.write(project.venv.packages, distribution("tool", "1")) / "tool"
    layouts.write(root, {"inner.c": "const char table[40 << 20] = {1};"})
    layouts.write(
        root, {"outer.c": "extern const char table[]; int at(int i) { return table[i]; }"}
    )
    compile_c("inner.c", home / "libinner.so.1.2", "-shared", "-fPIC", "-Wl,-soname,libinner.so.1")
    (home / "libinner.so.1").symlink_to("libinner.so.1.2")
    compile_c(
        "outer.c",
        home / "outer.so",
        "-shared",
        "-fPIC",
        home / "libinner.so.1",
        "-Wl,-rpath,$ORIGIN",
    )
    project.write(f"import ctypes, tool; ctypes.CDLL('{home}/outer.so').at(30 << 20)").record()
    found = steps_below(project, home)
    assert ("stat", f"{home}/libinner.so.1") in [each[:2] for each in found]
    blocks = [each for each in found if each.path.endswith(".so.1.2")]
    assert any(each.offset <= (30 << 20) + 8192 < each.offset + each.size for each in blocks)
    assert sum(each.size for each in blocks) < 10 << 20


@pytest.mark.parametrize("home_is_installed", [False, True])
def test_users_own_names_stay_out(project, root, home_is_installed):
    layouts.write(root, {"elsewhere/editable.egg-info/": ""})
    program = """
        import os, tool
        os.path.exists(os.path.join(tool.__path__[0], os.environ["TOKEN"]))
        for folder in ("app/data", "elsewhere/data", "venv/data"):
            open(os.path.abspath(f"{folder}/{os.listdir(folder)[0]}")).close()
    """
    data = {f"{folder}/data/customer": "" for folder in ("app", "elsewhere", "venv")}
    layouts.write(root, data | ({"app/own-1.dist-info/": ""} if home_is_installed else {}))
    project.write(program, (), distribution("tool", "1"))
    project.record(TOKEN="hunter2", PYTHONPATH=root / "elsewhere")
    assert not [word for word in (b"ustomer", b"unter2") if word in project.pack.read_bytes()]


def test_recorded_program_can_pickle_stat_and_use_it_in_a_finalizer(project, root):
    program = """
        import os, pickle
        assert pickle.loads(pickle.dumps(os.stat)) is os.stat
        class Last:
            def __del__(self, exists=os.path.exists, open=open):
                open("saved", "w").close() if exists(".") else None
        last = Last()
    """
    project.write(program).record()
    assert (root / "saved").exists()


def test_next_import_is_no_part_of_the_last_however_long_its_name(project, root):
    files = {"first.py": "import inner", "inner.py": "", "a/__init__.py": "", "a/b/c.py": ""}
    project.write("import first, a.b.c", files).record()
    modules = [each for each in steps_below(project, root / "app") if each.word == "module"]
    assert [each.depth for each in modules] == [1, 2, 1, 1]


def test_import_ends_where_its_importer_goes_on():
    steps = [Step("module", "a", 1), Step("module", "b", 2), Step("read", "b's", 2)]
    steps += [Step("read", "a's", 1), Step("read", "the program's", 0), Step("module", "c", 1)]
    assert plans.ends_of_imports(steps) == {0: 4, 1: 3, 5: 6}
    assert list(plans.decode(plans.encode(steps))) == steps


def run_reader(pack, size, start, end):
    """Start the reader by hand on the plan at byte 1, and return its exit code and its steps."""
    board = os.open(pack.with_name("board"), os.O_RDWR | os.O_CREAT | os.O_TRUNC)
    os.ftruncate(board, 1 << 20)
    with mmap.mmap(board, 0) as memory, subprocess.Popen(["cat"], stdin=-1) as program:
        head = struct.pack(
            "iQ4096s4096sQI", program.pid, pack.stat().st_ino, bytes(pack), b"/", 0, 1
        )
        memory.write(head + bytes(4) + struct.pack("QIII", 1, size, start, end))
        reader = subprocess.Popen([Path(fastimport.__file__).with_name("_reader")], stdin=board)
        os.close(board)
        taken = len(head) + 4 + 1024 * 24 + 8
        soon(lambda: memory[taken] or reader.poll() is not None, 0.02 if start else 20)
        program.stdin.close()
        return reader.wait(20), memory[taken]


def test_damaged_plans_do_not_crash_the_reader(root):
    files = layouts.write(root, {f"tree/{n}/file": "text" for n in range(5)})
    steps = [
        Step("stat", str(path), 1, 0, 9, n % 32) for n, path in enumerate([*files.rglob("*")] * 3)
    ]
    whole, chance = (
        plans.encode([*steps, Step("read", f".{root}/pack", 1, 0, 9, 4)]),
        random.Random(0),
    )
    (root / "pack").write_bytes(b"-" + whole)
    exit_code, taken = run_reader(root / "pack", len(whole), 0, 99)
    assert exit_code == 0 and taken > 0
    for _ in range(DAMAGED_PLANS):
        plan = bytearray(whole)
        for _ in range(chance.choice([1, 1, 3, 20])):
            plan[chance.randrange(len(plan))] = chance.choice([0, 15, 255, chance.randrange(256)])
        (root / "pack").write_bytes(b"-" + plan)
        size = chance.choice([len(plan), len(plan), chance.randrange(2 * len(plan)), 2**32 - 1])
        assert run_reader(root / "pack", size, 1, chance.choice([99, 2**32 - 1]))[0] == 0
