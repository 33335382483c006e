"""Packs that are missing, damaged, replaced or not to be trusted cost only time."""

import base64
import contextlib
import os
import random
import re
import subprocess
import sys
import time
import tracemalloc
from importlib.machinery import SourceFileLoader
from pathlib import Path
from unittest import mock

import pytest

from fastimport._optional.files_in_use import when_free
from fastimport._optional.pack.opening import CAN_SHARE
from fastimport._optional.pack.serving import ServingPack
from fastimport._optional.pack.tools import snapshot
from tests.support import layouts
from tests.support.auditing import audited
from tests.support.comparison import NOBODY, origin
from tests.support.implementations import clean_environment, fresh_import_system, selecting
from tests.support.packs import edit_in_secret, pack_tree
from tests.support.platforms import (
    WINDOWS,
    needs,
    needs_fifos,
    needs_permissions,
    needs_root,
    needs_stamps,
    require,
)

COUNT = 12


def sources(version):
    """Together these are larger than the part of a pack that is checked as it opens."""
    return {f"m{n}.py": f"value = {n}, {version}\ntext = '{'x' * 20000}'" for n in range(COUNT)}


@pytest.fixture
def pack(root, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    return pack_tree(layouts.write(root / "tree", sources(1)), root / "app.pack", True)


def value_of(path):
    namespace = {}
    exec(SourceFileLoader("m", str(path)).get_code("m"), namespace)
    assert namespace["text"] == "x" * 20000
    return namespace["value"]


def load_all(root, numbers=range(COUNT)):
    with fresh_import_system([str(root / "tree")]):
        for number in numbers:
            assert value_of(root / origin(f"m{number}")) == (number, 1)


SPOILERS = {
    "No such file": lambda path: path.unlink(),
    "not a pack": lambda path: path.write_bytes(b""),
    "not a file": lambda path: (path.unlink(), os.mkfifo(path)),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-1]),
    "damaged": lambda path: path.write_bytes(path.read_bytes().replace(b"x", b"y", 99)),
    "later fastimport": lambda path: path.write_bytes(b"fip\3" + path.read_bytes()[4:]),
    "any user": lambda path: path.chmod(0o666),
}


@pytest.mark.parametrize("cause", SPOILERS)
def test_bad_pack_is_refused_with_its_cause(fastimport, python, pack, cause):
    if cause in ("not a file", "any user"):
        require(needs_fifos if cause == "not a file" else needs_permissions)
    SPOILERS[cause](pack)
    if WINDOWS and cause == "No such file":
        cause = "(No such file|not find|not found)"
    with pytest.raises(OSError, match=f"app.pack.*{cause}"):
        fastimport.enable(pack=pack)
    assert not fastimport.is_enabled()
    program = "import fastimport as f; print(f.is_enabled(), f.obstacles()['pack'])"
    process = python("-Pc", program, FASTIMPORT="1", FASTIMPORT_PACK=pack)
    assert process.stdout.startswith("True") and re.search(cause, process.stdout)
    assert process.stderr.count("\n") == 1 and re.search(cause, process.stderr)


@needs_root
def test_anothers_pack_is_accepted_unless_anyone_could_have_put_it_there(fastimport, pack, root):
    os.chown(pack, NOBODY, NOBODY)
    fastimport.enable(pack=pack)
    root.chmod(0o1777)
    with pytest.raises(PermissionError, match="any user"):
        fastimport.enable(pack=pack)


def damaged(data, chance):
    start = chance.choice(
        [chance.randrange(40), chance.randrange(2000), chance.randrange(len(data))]
    )
    size = chance.choice([1, 1, 4, 8, 500])
    middle = chance.choice([chance.randbytes(size), b"\xff" * size, bytes(size), b""])
    return data[:start] + middle + data[start + size :] * (chance.random() > 0.1)


def test_a_thousand_damaged_packs_give_the_right_code(fastimport, pack, root, capsys):
    whole, chance, outcomes = pack.read_bytes(), random.Random(0), []
    for _ in range(1000):
        data = damaged(whole, chance)
        pack.write_bytes(data)
        try:
            fastimport.enable(pack=pack)
        except OSError:
            outcomes.append("refused")
            continue
        load_all(root)
        outcomes.append(fastimport.obstacles().get("pack", "whole").rpartition(": ")[2])
        assert (outcomes[-1] == "whole") == (data == whole)
    assert outcomes.count("refused") > 100 < outcomes.count("it is damaged; create it anew")
    assert capsys.readouterr().err.count("\n") == 1


@pytest.mark.parametrize("start", [12, 20])
def test_huge_length_allocates_nothing(fastimport, pack, start):
    data = pack.read_bytes()
    pack.write_bytes(data[:start] + (1 << 33).to_bytes(8, "little") + data[start + 8 :])
    tracemalloc.start()
    with pytest.raises(OSError, match="damaged"):
        fastimport.enable(pack=pack)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 20


def open_descriptors():
    def is_open(number):
        with contextlib.suppress(OSError):
            return os.fstat(number)

    return list(filter(is_open, range(1024)))


def test_any_order_is_served_and_no_descriptor_is_held(fastimport, pack, root):
    descriptors, before = open_descriptors(), fastimport.stats().pack_hits
    fastimport.enable(pack=pack)
    load_all(root, random.Random(0).sample(range(COUNT), COUNT))
    assert fastimport.stats().pack_hits == before + COUNT
    assert open_descriptors() == descriptors


@pytest.mark.parametrize("event", ["_winapi.CreateFile" if CAN_SHARE else "open", "marshal.loads"])
def test_audit_hook_that_refuses_the_pack(fastimport, pack, root, event):
    def refuse(arguments):
        if event == "marshal.loads" or arguments[0] == str(pack):
            raise RuntimeError("refused")

    fastimport.enable(pack=pack)
    with audited(event, refuse) as seen:
        load_all(root)
    assert seen


def test_replaced_pack_stops_serving(fastimport, pack, root):
    fastimport.enable(pack=pack)
    load_all(root, [0])
    pack_tree(layouts.write(root / "other", sources(2)), root / "new.pack").replace(pack)
    load_all(root)
    assert "replaced" in fastimport.obstacles()["pack"]


def test_64_processes_start_while_the_pack_is_replaced(implementation, pack, root):
    layouts.write(root / "tree/first", sources(2))  # The same modules then lie elsewhere in it.
    versions = [pack_tree(root / "tree", pack).read_bytes()]
    layouts.write(root / "tree", {"a.py": "shift = 1"})
    versions.append(pack_tree(root / "tree", pack).read_bytes())
    program = f"""if True:
        import fastimport
        assert all(__import__(f"m{{n}}").value == (n, 1) for n in range({COUNT}))
        print(fastimport.stats().pack_hits)
    """
    settings = {"FASTIMPORT": "1", "FASTIMPORT_PACK": pack, "PYTHONPATH": root / "tree"}
    options = {"env": clean_environment(**settings, **selecting(implementation)), "text": True}
    command = [sys.executable, "-BPc", program]
    children = [subprocess.Popen(command, stdout=-1, stderr=-1, **options) for _ in range(64)]
    while any(child.poll() is None for child in children):
        versions.reverse()
        (root / "next").write_bytes(versions[0])
        when_free(lambda: (root / "next").replace(pack), pack)
        time.sleep(0.01)  # Within one tick, a third file could pass for the first.
    outputs = [child.communicate() for child in children]
    assert {errors for _, errors in outputs} == {""}
    assert sum(int(hits) for hits, _ in outputs) > 0


@needs_stamps
def test_made_up_times_prove_nothing(root):
    assert snapshot.trusted_stamp(str(root)) is not None
    for ctime, is_trusted in ((10**9, False), (10**9 + 1, True)):
        with mock.patch.object(snapshot, "current_stamp", return_value=(0, 10**9, ctime, 0)):
            assert bool(snapshot.trusted_stamp(str(root))) == is_trusted


def test_file_that_changes_as_it_is_recorded_gets_no_stamp(root):
    path = layouts.write(root, {"a.py": "1"}) / "a.py"
    sleep = time.sleep
    with mock.patch("time.sleep", lambda tick: (sleep(tick), edit_in_secret(path, "2"))):
        seen = snapshot.snapshot([str(path)])[str(path)]
    assert (seen.stamp, seen.content) == (None, b"2")


@needs(not WINDOWS, "the paths of POSIX, which that pack has")
def test_format_1_still_opens(root):
    """This pack was made by the first release that had them, on Python 3.11."""
    data = base64.b64decode(Path(__file__).with_name("released_pack.txt").read_text())
    layouts.write(root, {"app.pack": data, "tree/m.py": "value = 'on disk'"})
    pack = ServingPack(str(root / "app.pack"))
    assert b"recorded" in bytes(pack.content(str(root / "tree/m.py")))  # It is sealed.
    assert pack.index["kind"] == (b"\xa7\r\r\n", 0) and pack.index["counts"]["module"] == 1
