"""The bytecode cache."""

import builtins
import importlib
import os
import random
import shutil
import signal
import struct
import subprocess
import sys
import time
import warnings
from importlib.machinery import SourceFileLoader
from pathlib import Path
from unittest import mock

import pytest

from tests.support import layouts
from tests.support.auditing import audited
from tests.support.comparison import NOBODY, unprivileged
from tests.support.implementations import clean_environment, selecting
from tests.support.platforms import (
    WINDOWS,
    case,
    needs_fifos,
    needs_linux,
    needs_permissions,
    needs_rlimits,
    needs_root,
    needs_signals,
)

SOURCE = '"""Doc."""\ndef f(x):\n    assert x\n    return lambda: 1 / x\n'
WARNS = "value = 1 is 1"


@pytest.fixture
def cache(root):
    return root / "cache"


def entries(cache):
    return sorted(cache.glob("*/*.fic"))


@pytest.fixture
def load(fastimport, root, cache, monkeypatch):
    """Write a source file, and return its code and whether the cache had it."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    fastimport.enable(cache=cache)

    def load(source, name="a.py", loader=SourceFileLoader):
        path = layouts.write(root, {name: source}) / name
        os.utime(path, (1, 1))
        before = fastimport.stats().cache_hits
        code = loader("a", str(path)).get_code("a")
        return code, fastimport.stats().cache_hits > before

    return load


def file_names(code):
    inner = (file_names(c) for c in code.co_consts if isinstance(c, type(code)))
    return {code.co_filename}.union(*inner)


def test_same_source_elsewhere_is_not_compiled_again(fastimport, load, root):
    before = fastimport.stats()
    assert not load(SOURCE)[1]
    code, hit = load(SOURCE, "other/b.py")
    assert hit and code == compile(SOURCE, "", "exec")
    assert file_names(code) == {str(root / "other/b.py")}
    after = fastimport.stats()
    assert (after.cache_misses, after.compiles) == (before.cache_misses + 1, before.compiles + 1)


def test_edit_that_keeps_size_and_mtime(load):
    load("value = 1")
    assert load("value = 2") == (compile("value = 2", "", "exec"), False)


def test_valid_pyc_comes_first_and_pycache_is_still_written(load, root, cache):
    load(SOURCE)
    assert not (root / "__pycache__").exists()
    with mock.patch.object(sys, "dont_write_bytecode", False):
        assert load(SOURCE)[1]
    assert list(root.glob("__pycache__/a.*.pyc")) and not load(SOURCE)[1]


@pytest.mark.parametrize("flag", ["-O", "-OO", "-Xno_debug_ranges", "-Xint_max_str_digits=640"])
def test_compiler_settings_never_mix(python, root, cache, flag):
    layouts.write(root, {"a.py": SOURCE + f"number = {'9' * 700}"})
    program = "import a; c = a.f.__code__; print(a.__doc__, c.co_code, list(c.co_positions()))"

    def results(**settings):
        runs = [python(*f, "-Bc", program, check=False, **settings) for f in ([flag], [], [flag])]
        return [(run.stdout, run.stderr) for run in runs]

    expected = results()
    assert expected[0] != expected[1]
    assert results(FASTIMPORT="1", FASTIMPORT_CACHE=cache) == expected and entries(cache)


def test_patched_compilers_and_instrumenting_loaders_never_mix(fastimport, load, cache):
    instrumented = compile("value = 'instrumented'", "", "exec")

    class Instrumenting(SourceFileLoader):
        def source_to_code(self, *arguments):
            return instrumented

    def instrument_all():
        assert load(SOURCE, loader=Instrumenting)[0] is instrumented
        for owner, name in ((builtins, "compile"), (SourceFileLoader, "source_to_code")):
            with mock.patch.object(owner, name, lambda *args, **kwargs: instrumented):
                assert load(SOURCE)[0] is instrumented
                assert name in fastimport.obstacles()["cache"]

    instrument_all()
    assert not entries(cache)
    load(SOURCE)
    instrument_all()
    assert load(SOURCE) == (compile(SOURCE, "", "exec"), True)


@pytest.mark.parametrize(
    ("head", "cached"),
    [
        (b"# -*- coding: UTF-8 -*-", True),
        (b"#!/bin/sh\n# vim: set fileencoding=latin-1 :", True),
        (b"# coding: latin1", True),
        (b"# coding: latin_1", True),
        (b"# coding: utf-8-sig", True),
        (b"'Encoding: explained'", True),
        (b"#!/bin/sh\r# coding=unicode_escape", False),
    ],
)
def test_source_that_names_its_own_codec_is_not_cached(load, head, cached):
    load(head + b"\nvalue = 1\n")
    assert load(head + b"\nvalue = 1\n")[1] == cached


@pytest.mark.parametrize("source", [WARNS, r"value = '\d'"])
@pytest.mark.parametrize("first", ["ignore", "default"])
def test_warning_that_is_an_error_stays_one(load, source, first):
    with warnings.catch_warnings(record=True):
        warnings.resetwarnings()
        warnings.simplefilter(first)
        filters = warnings.filters[:]
        assert [load(source)[1], load(source)[1]] == [False, True]
        assert warnings.filters == filters
    with warnings.catch_warnings(action="error"):
        with pytest.raises(SyntaxError):
            load(source)
        assert [load(SOURCE)[1], load(SOURCE)[1]] == [False, True]


@pytest.mark.parametrize("flags", [[], ["-X", "context_aware_warnings=1"]])
def test_warning_as_error_in_another_process(python, root, cache, flags):
    layouts.write(root, {"a.py": WARNS})
    settings = {"FASTIMPORT": "1", "FASTIMPORT_CACHE": cache}
    assert "SyntaxWarning" in python(*flags, "-Bc", "import a", **settings).stderr
    strict = "import warnings\nwith warnings.catch_warnings(action='error'): import a"
    for arguments in (["-Werror", "-Bc", "import a"], ["-Bc", strict]):
        assert "SyntaxError" in python(*flags, *arguments, check=False, **settings).stderr


def damaged(data, other, chance):
    at = chance.randrange(len(data))
    return chance.choice(
        [
            data[:at],
            data[:at] + bytes([data[at] ^ 1 << chance.randrange(8)]) + data[at + 1 :],
            data[:at] + chance.randbytes(9) + data[at:],
            data + b"\0",
            bytes(len(data)),
            other,
            data[:13] + other[13:],
        ]
    )


def test_a_thousand_damaged_entries_cost_only_a_recompile(load, cache):
    load("value = 'other'")
    [other] = entries(cache)
    load(SOURCE)
    [entry] = set(entries(cache)) - {other}
    chance, expected = random.Random(5), (compile(SOURCE, "", "exec"), False)
    with audited("marshal.loads") as unmarshalled:
        for _ in range(1000):
            entry.write_bytes(damaged(entry.read_bytes(), other.read_bytes(), chance))
            assert load(SOURCE) == expected
        assert not unmarshalled and load(SOURCE)[1] and unmarshalled


@pytest.mark.parametrize(
    "make",
    [
        os.mkdir,
        case(needs_fifos, getattr(os, "mkfifo", None)),
        lambda path: os.symlink("/dev/zero", path),
    ],
)
def test_something_else_in_an_entrys_place(load, cache, make):
    load(SOURCE)
    [entry] = entries(cache)
    entry.unlink()
    make(entry)
    assert load(SOURCE) == (compile(SOURCE, "", "exec"), False)
    assert [path.name for path in entry.parent.iterdir()] == [entry.name]


@needs_rlimits
def test_full_disk_leaves_nothing_behind(python, root, cache):
    layouts.write(root, {"a.py": SOURCE})
    program = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (50, 50)); import a"
    assert not python("-Bc", program, FASTIMPORT="1", FASTIMPORT_CACHE=cache).stderr
    assert list(cache.iterdir()) and not list(cache.glob("*/*"))


def test_many_writers_some_killed(implementation, python, root, cache):
    layouts.write(root, {f"m{n}.py": f"value = {n}\n" + SOURCE * 20 for n in range(150)})
    program = """if True:
        import fastimport, os, sys
        print(flush=True)
        for n in sorted(range(150), key=lambda n: hash((n, os.getpid()))):
            assert __import__(f"m{n}").value == n
        print(fastimport.stats().cache_misses)
    """
    settings = {"FASTIMPORT": "1", "FASTIMPORT_CACHE": cache}
    environment = clean_environment(**settings, **selecting(implementation))
    command = [sys.executable, "-Bc", program]
    writers = [
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(32)
    ]
    for victim in writers[::2]:
        victim.stdout.readline()
        victim.kill()
        time.sleep(0.002)
    for writer in writers:
        writer.communicate()
    assert {writer.returncode for writer in writers[1::2]} == {0}
    assert {writer.returncode for writer in writers[::2]} - {0} == {
        1 if WINDOWS else -signal.SIGKILL
    }
    assert python("-Bc", program, **settings).stdout.split() == ["0"]


@needs_permissions
def test_created_private(load, cache):
    load(SOURCE)
    assert {path.stat().st_mode & 0o777 for path in (cache, *cache.rglob("*"))} == {0o700, 0o600}


@pytest.mark.parametrize("bits", [0o777, 0o1777, 0o770])
@needs_permissions
def test_shared_directory_is_refused(fastimport, python, cache, bits):
    cache.mkdir()
    cache.chmod(bits)
    with pytest.raises(PermissionError, match="another user could write"):
        fastimport.enable(cache=cache)
    process = python("-c", "import json", FASTIMPORT="1", FASTIMPORT_CACHE=cache)
    [line] = process.stderr.splitlines()
    assert "another user could write" in line and not list(cache.iterdir())


@needs_root
def test_another_users_files_are_not_trusted(fastimport, load, cache):
    load(SOURCE)
    os.chown(entries(cache)[0], NOBODY, -1)
    assert not load(SOURCE)[1]
    os.chown(cache, NOBODY, -1)
    with pytest.raises(PermissionError):
        fastimport.enable(cache=cache)


@needs_permissions
def test_entry_that_others_can_write_is_not_trusted(load, cache):
    load(SOURCE)
    entries(cache)[0].chmod(0o666)
    assert not load(SOURCE)[1]


@needs_permissions
def test_read_only_cache_in_an_image(fastimport, load, root, cache):
    load(SOURCE)
    image = shutil.copytree(cache, root / "image")
    layouts.write(root, {"new.py": "value = 1"})
    subprocess.run(["chmod", "-R", "a+rX,a-w", image], check=True)
    with unprivileged():
        fastimport.enable(cache=image)
        before = fastimport.stats().cache_hits
        for name in ("a", "new"):
            assert SourceFileLoader(name, f"{root}/{name}.py").get_code(name)
    assert fastimport.stats().cache_hits == before + 1 and len(entries(image)) == 1


@pytest.mark.parametrize(
    ("command", "mode"),
    [
        ("true", 0o644),
        ("chmod 711 real", 0o644),
        ("chmod 600 real/inner/a.py", 0o600),
        ("chmod 700 real", 0o600),
        ("chmod 705 real", 0o600),
        ("chmod 750 real", 0o640),
        (f"chmod 750 real && chgrp {NOBODY} real", 0o600),
        (f"setfacl -m user:{NOBODY}:- real", 0o600),
    ],
)
@pytest.mark.parametrize("name", ["real/inner/a.py", "link.py", "folder/a.py"])
def test_entry_is_as_private_as_its_source(fastimport, load, root, cache, command, mode, name):
    layouts.write(root, {"real/inner/a.py": ""})
    os.symlink("folder/a.py", "link.py"), os.symlink(root / "real/inner", "folder")
    if subprocess.run(command, shell=True, capture_output=True).returncode:
        pytest.skip(f"cannot run {command}")
    cache.chmod(0o755)
    fastimport.enable(cache=cache)
    load(SOURCE, name)
    assert [path.stat().st_mode & 0o777 for path in entries(cache)] == [mode]


def disk_space(status):
    return -(-status.st_size // 4096) * 4096 if WINDOWS else status.st_blocks * 512


def test_size_is_bounded_and_only_our_files_are_pruned(fastimport, load, cache, monkeypatch):
    strangers = {f"{n:02x}/{name}": "" for n in range(64) for name in ("notes.fic", "0" * 16)}
    layouts.write(cache, strangers)
    monkeypatch.setenv("FASTIMPORT_CACHE_SIZE", " 1 mb ")
    fastimport.enable(cache=cache)
    for number in range(1500):
        load(source := f"value = {number}, {'x' * 2000!r}")
    taken = sum(disk_space(path.stat()) for path in [*entries(cache), *cache.glob("??")])
    assert 2**19 < taken <= 2**20
    assert load(source)[1] and all((cache / name).exists() for name in strangers)


@pytest.mark.parametrize("flags", ["-B", "-Bb"])
def test_entries_of_the_first_release_are_served(python, root, cache, flags):
    lines = Path(__file__).with_name("released_entries.txt").read_text().splitlines()
    [(name, data)] = [line.split()[1:] for line in lines if line.startswith(sys.version[:4])]
    layouts.write(root, {"a.py": "value = 42\n", f"cache/{name}": bytes.fromhex(data)})
    program = """if True:
        import sys
        sys.version = "pinned"
        import fastimport
        fastimport.enable(cache="cache")
        import a
        print(a.value, fastimport.stats().cache_hits)
    """
    assert python(flags, "-c", program).stdout == "42 1\n"
    (cache / name).write_bytes(b"fic\x02" + bytes.fromhex(data)[4:])
    assert python(flags, "-c", program).stdout == "42 0\n"
    assert (cache / name).read_bytes()[:4] == b"fic\x01"


def test_pruning_goes_by_last_use_whatever_the_mount_records(fastimport, load, cache, monkeypatch):
    monkeypatch.setenv("FASTIMPORT_CACHE_SIZE", "1M")
    fastimport.enable(cache=cache)
    load(SOURCE)
    [used] = entries(cache)
    unused = [used.with_name(f"{number:016x}.fic") for number in range(2)]
    for age, path in enumerate([used, *unused]):
        path.write_bytes(used.read_bytes())
        os.utime(path, (age, age))
    assert load(SOURCE)[1]
    os.utime(used, (0, used.stat().st_mtime))  # as under noatime
    for number in range(2000):
        if not unused[0].exists():
            break
        load(f"value = {number}")
    assert used.exists() and not unused[0].exists()


def test_misses_seldom_count_the_entries(load, cache):
    with audited("os.listdir") as listings:
        for number in range(200):
            load(f"value = {number}")
    assert len(entries(cache)) == 200 and len(listings) < 10


@pytest.mark.lengthy
def test_limit_holds_where_pruning_is_left_to_chance(fastimport, load, cache, monkeypatch):
    monkeypatch.setenv("FASTIMPORT_CACHE_SIZE", "16M")
    for number in range(8000):
        number % 10 or fastimport.enable(cache=cache)  # as many short processes would
        load(f"value = {number}")
    assert 12 * 2**20 < len(entries(cache)) * 4096 <= 16 * 2**20


@pytest.mark.parametrize("error", [RuntimeError, PermissionError, SystemExit])
@pytest.mark.parametrize(
    "event", ["open", "os.mkdir", "os.rename", "os.utime", "marshal.dumps", "marshal.loads"]
)
def test_audit_hook_that_refuses_the_cache(fastimport, load, cache, event, error):
    def refuse(arguments):
        if event.startswith("marshal") or str(arguments[0]).startswith(str(cache)):
            raise error("refused")

    with audited(event, refuse) as refusals:
        assert [load(SOURCE)[0], load(SOURCE)[0]] == [compile(SOURCE, "", "exec")] * 2
    assert refusals and not list(cache.glob("*/*.fic.*"))
    if event in ("open", "os.mkdir", "os.rename"):
        assert "refused" in fastimport.obstacles()["cache"]
        assert [load(SOURCE)[1], load(SOURCE)[1]] == [False, True]
    assert "cache" not in fastimport.obstacles()


def test_warnings_module_is_a_mock(load):
    with mock.patch.dict(sys.modules, warnings=(stand_in := mock.Mock())):
        assert load(SOURCE)[0] == load(SOURCE)[0] == compile(SOURCE, "", "exec")
    assert not stand_in.mock_calls


@pytest.mark.parametrize("error", ["KeyboardInterrupt", "RuntimeError"])
@needs_signals
def test_interrupts_reach_the_program_and_leak_nothing(python, root, cache, error):
    program = f"""if True:
        import fastimport, glob, os, signal, time, warnings
        from importlib.machinery import SourceFileLoader
        def interrupt(*_):
            raise {error}
        signal.signal(signal.SIGALRM, interrupt)
        warnings.simplefilter("ignore")
        def leaks():
            return len(os.listdir("/dev/fd")), glob.glob("cache/*/*.fic.*"), len(warnings.filters)
        with open("a.py", "w") as file:
            file.write("value = None")
        start = time.perf_counter()
        SourceFileLoader("a", "a.py").get_code("a")
        step = max(3e-7, (time.perf_counter() - start) / 3000)  # An emulator needs longer.
        before = leaks()
        for turn in range(1500):
            with open("a.py", "w") as file:
                file.write(f"value = {{turn}}")
            try:
                signal.setitimer(signal.ITIMER_REAL, (1 + turn) * step + 1e-6)
                SourceFileLoader("a", "a.py").get_code("a")
                for _ in range(5000):
                    time.sleep(0.001)
                raise SystemExit("an interrupt was swallowed")
            except {error}:
                pass
        print(leaks() == before, fastimport.stats().cache_misses > 100)
    """
    assert python("-Bc", program, FASTIMPORT="1", FASTIMPORT_CACHE=cache).stdout == "True True\n"


def test_bytes_warning_that_is_an_error_stays_one(python, root, cache):
    layouts.write(root, {"a.py": "def f(x):\n    return x in {'a', b'a'}"})
    program = "import a; print(a.f.__code__.co_consts[0], len(a.f.__code__.co_code))"

    def results(**settings):
        runs = [python(f, "-Bc", program, check=False, **settings) for f in ("-P", "-bb") * 2]
        return [(run.returncode, run.stdout) for run in runs]

    assert results(FASTIMPORT="1", FASTIMPORT_CACHE=cache, PYTHONPATH=root) == results(
        PYTHONPATH=root
    )
    assert entries(cache)


def test_columns_do_not_depend_on_how_fastimport_was_compiled(venv, root, cache):
    shutil.rmtree(venv.packages / "fastimport/__pycache__", ignore_errors=True)
    layouts.write(root, {"a.py": SOURCE})
    program = """if True:
        import sys
        sys.dont_write_bytecode = True
        import a
        print(list(a.f.__code__.co_positions()))
    """
    settings = {"FASTIMPORT": "1", "FASTIMPORT_CACHE": cache}
    venv.python("-Xno_debug_ranges", "-c", program, **settings)
    assert venv.python("-c", program, **settings).stdout == venv.python("-c", program).stdout
    assert len(entries(cache)) >= 2


@pytest.mark.parametrize("word", ["none", " OFF ", "'no'"])
def test_words_for_no_cache(fastimport, root, monkeypatch, word):
    monkeypatch.setenv("FASTIMPORT_CACHE", "cache")
    fastimport.enable(cache=word)
    assert fastimport.is_enabled() and not list(root.iterdir())


@pytest.mark.parametrize(
    "typed", ["~/cache", " cache/ ", "./x/../cache", '"~/cache"', "${HOME}/cache"]
)
def test_directory_as_people_type_it(fastimport, root, cache, monkeypatch, typed):
    monkeypatch.setenv("HOME", str(root))
    monkeypatch.setenv("USERPROFILE", str(root))
    monkeypatch.setenv("FASTIMPORT_CACHE", typed)
    monkeypatch.syspath_prepend(layouts.write(root / "elsewhere", {"a.py": ""}))
    fastimport.enable()
    os.chdir("elsewhere")
    with mock.patch.dict(sys.modules):
        importlib.import_module("a")
    assert entries(cache)


def test_audit_hook_that_refuses_only_the_pruning(fastimport, load, cache, monkeypatch):
    def refuse(arguments):
        if str(cache) in str(arguments[0]):
            raise RuntimeError("no listing")

    monkeypatch.setenv("FASTIMPORT_CACHE_SIZE", "8M")  # Half of the writes prune.
    fastimport.enable(cache=cache)
    with audited("os.listdir", refuse) as seen:
        for number in range(60):
            load(f"value = {number}")
    assert seen and 0 < len(entries(cache)) < 60


def test_filter_for_several_categories(load):
    with warnings.catch_warnings(action="ignore"):
        load(WARNS)
        warnings.simplefilter("error", (SyntaxWarning, UserWarning))
        with pytest.raises(SyntaxError):
            load(WARNS)


def test_mocked_flags_do_not_spoil_later_keys(python, root, cache):
    layouts.write(root, {"a.py": "", "b.py": "print(__debug__)"})
    program = """if True:
        import fastimport, sys, types
        fastimport.enable(cache="cache")
        flags, sys.flags = sys.flags, types.SimpleNamespace(optimize=0, verbose=0, bytes_warning=0)
        sys.flags.ignore_environment = 0
        import a
        sys.flags = flags
        import b
    """
    assert [python(flag, "-c", program).stdout for flag in ("-BO", "-B")] == ["False\n", "True\n"]
    assert len(entries(cache)) == 4


@needs_linux
def test_default_access_list_shows_no_private_source(fastimport, load, root, cache):
    rules = [(1, 7, -1), (2, 5, NOBODY), (4, 5, -1), (16, 5, -1), (32, 5, -1)]
    access_list = struct.pack("<I" + "HHi" * 5, 2, *sum(rules, ()))  # setfacl -dm u:nobody:rx
    cache.chmod(0o755)
    try:
        os.setxattr(cache, "system.posix_acl_default", access_list)
    except OSError:
        pytest.skip("needs access control lists")
    fastimport.enable(cache=cache)
    layouts.write(root, {"a.py": ""}).joinpath("a.py").chmod(0o640)
    load("secret = 1")
    assert [entry.stat().st_mode & 0o077 for entry in entries(cache)] == [0]


def test_entry_that_is_too_large_is_named(fastimport, load, cache, monkeypatch):
    monkeypatch.setenv("FASTIMPORT_CACHE_SIZE", "1M")
    fastimport.enable(cache=cache)
    load(f"value = '{'x' * 20_000}'")
    assert "a.py is too large" in fastimport.obstacles()["cache"]


def test_warm_stores_nothing_from_a_patched_compiler(python, root, cache):
    patch = "from importlib.machinery import SourceFileLoader as L; f = L.source_to_code\n"
    patch += "L.source_to_code = lambda *a, **k: f(*a, **k)"
    layouts.write(root, {"site/sitecustomize.py": patch, "src/a.py": ""})
    command = ("-m", "fastimport", "cache", "warm", "--cache", cache, "src")
    assert "patched" in python(*command, PYTHONPATH=root / "site", check=False).stderr
    assert not entries(cache)
