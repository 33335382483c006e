"""Threads, forks, other interpreters, faults and leaks."""

import errno
import gc
import os
import sys
import tracemalloc
import weakref
from importlib.machinery import PathFinder
from unittest import mock

import pytest

from tests.support import faults, layouts
from tests.support.compiling import compile_embedder, needs_libpython
from tests.support.implementations import fresh_import_system
from tests.support.venvs import run

pytestmark = pytest.mark.lengthy

LONG_PATH = f"""
{faults.IMPORTABLE}
import importlib, importlib.metadata, os, threading
from importlib.machinery import PathFinder
from tests.support import faults, layouts
path = layouts.synthetic(".", layouts.bazel, 40)
sys.path += path
switch_on()
"""


def on_long_path(program):
    return LONG_PATH + "if True:" + program


def test_threads_import_while_files_and_settings_change(same_process, mode):
    program = f"""
        import fastimport, itertools, sysconfig
        sys.setswitchinterval(1e-5)
        done = threading.Event()
        def churn():
            for turn in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
                scratch = f"{{path[turn % 40]}}/scratch.py"
                os.mknod(scratch), os.remove(scratch)
                for finder in list(sys.path_importer_cache.values()) * (turn % 7 == 0):
                    finder and finder.invalidate_caches()
                if turn % 11 == 0:
                    fastimport.disable()
                    fastimport.enable(frozen={mode == "frozen"}, cache={same_process.cache!r})
        def work(number):
            for turn in range(25):
                name = f"module_{{number}}_{{turn}}"
                layouts.write(path[number], {{name + ".py": f"value = {{turn}}"}})
                with lock:  # Stock's own invalidation is not safe against itself.
                    importlib.invalidate_caches()
                assert PathFinder.find_spec("absent") is None
                assert importlib.import_module(f"project_{{turn % 20}}.core")
                assert PathFinder.find_spec("late") and PathFinder.find_spec("shared")
        lock = threading.Lock()
        threads = [threading.Thread(target=work, args=[n]) for n in range(8)]
        threads.append(threading.Thread(target=churn))
        [thread.start() for thread in threads]
        [thread.join() for thread in threads[:-1]]
        done.set(), threads[-1].join()
        importlib.invalidate_caches()
        print(sum(__import__(f"module_{{n}}_24").value for n in range(8)))
        assert fastimport.stats().cache_hits or not (fastimport.is_enabled() and {mode == "cache"})
        assert not sysconfig.get_config_var("Py_GIL_DISABLED") or not sys._is_gil_enabled()
    """
    # What a first run imports while fastimport is off is left for the second to compile.
    assert same_process(on_long_path(program), uncacheable=mock.ANY) == "192\n"


STRESS = """
    import collections, fastimport, gc, random, time
    sys.setswitchinterval(1e-5)
    sys.path_importer_cache.clear()
    PathFinder.find_spec("absent", path)
    finders = [sys.path_importer_cache[entry] for entry in path]
    shared = [*finders, *path]
    spare = shared * 10_000  # so that a lost reference is counted, and does not crash
    def references():
        sys.path_importer_cache.update(zip(path, finders))
        fastimport.enable(), fastimport.disable()
        gc.collect(), gc.collect()
        return list(map(sys.getrefcount, shared))
    def search(entries):
        assert PathFinder.find_spec("absent", entries) is None
        assert PathFinder.find_spec("late", entries).origin == path[-1] + "/late.py"
        package = PathFinder.find_spec("project_3", entries).submodule_search_locations
        spec = PathFinder.find_spec("project_3.core", package)
        assert spec.loader.get_code(spec.name)
        sys.path_importer_cache.pop(package[0], None)
    def hook():
        assert PathFinder._path_hooks(path[0]) is not None
    def invalidate():
        for finder in filter(None, map(sys.path_importer_cache.get, path)):
            finder.invalidate_caches()
        sys.path_importer_cache.pop(random.choice(path), None)
        time.sleep(0.002)
    def switch(frozen, cache):
        fastimport.enable(frozen=frozen, cache=cache)
        fastimport.obstacles()
        time.sleep(0.01)
        frozen or fastimport.disable()
    def repeat(action, *arguments):
        while time.monotonic() < end:
            action(*arguments)
    jobs = [(search, path), (search, path[::-1])] * 2
    jobs += [(hook,), (invalidate,), (switch, True, False), (switch, False, "cache")]
    jobs += [(switch, ".", False)]
    for seconds in (0.5, float(sys.argv[1])):
        before = references()
        end = time.monotonic() + seconds
        threads = [threading.Thread(target=repeat, args=job) for job in jobs]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
    drift = collections.Counter(a - b for a, b in zip(references(), before))
    print(dict(drift), len(sys.path_hooks), fastimport.stats().lookups > 100)
"""


def test_threads_lose_no_reference(python, root):
    """STRESS_SECONDS=600 (`make stress`) gives the long mode, for a free-threaded build."""
    program = LONG_PATH.replace("switch_on()", "") + "if True:" + STRESS
    process = python("-Bc", program, os.environ.get("STRESS_SECONDS", "2"))
    assert (process.stdout, process.stderr) == ("{0: 80} 2 True\n", "")


def test_smallest_thread_stack(same_process):
    program = """
        PathFinder.find_spec("absent")
        def work():
            print(bool(PathFinder.find_spec("late")), bool(PathFinder.find_spec("project_3")))
        threading.stack_size(32768 if sys.version_info < (3, 14) else 2**18)
        thread = threading.Thread(target=work)
        thread.start(), thread.join()
    """
    assert same_process(on_long_path(program)) == "True True\n"


@pytest.mark.parametrize("frozen", [False, True])
def test_dropped_finder_is_freed_at_once(fastimport, root, frozen):
    path = layouts.synthetic(root, layouts.eggs, 12)
    layouts.write(path[3], {f"project_3/m{number}.py": "" for number in range(2000)})
    layouts.write(path[3], {f"m{number}.py": "" for number in range(2000)})
    fastimport.enable(frozen=frozen)
    with fresh_import_system(path):
        tracemalloc.start()
        for name in ("absent", "absent", "project_3"):
            PathFinder.find_spec(name)
        before = tracemalloc.get_traced_memory()[0]
        finder = weakref.ref(sys.path_importer_cache.pop(path[3]))
        after = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
    assert finder() is None and after < 50_000 and before > 200_000


def test_path_shrinks_under_a_search(same_process):
    program = """
        sys.setswitchinterval(1e-6)
        def look():
            print({PathFinder.find_spec("absent") for _ in range(1500)})
        thread = threading.Thread(target=look)
        thread.start()
        while thread.is_alive():
            sys.path.append(path[0]), sys.path.pop()
    """
    assert same_process(on_long_path(program)) == "{None}\n"


def test_fork_in_the_middle_of_lookups(same_process):
    program = """
        done = threading.Event()
        def look():
            while not done.is_set():
                PathFinder.find_spec("absent")
        threading.Thread(target=look).start()
        for _ in range(20):
            if os.fork() == 0:
                import project_7.core
                os._exit(7)
            print(os.waitstatus_to_exitcode(os.wait()[1]), end="")
        done.set()
    """
    assert same_process(on_long_path(program), flags=["-Wignore"]) == "7" * 20


def test_spawn(python, root):
    program = """if True:
        import fastimport, multiprocessing
        def served():
            import colorsys
            return fastimport.stats().lookups > 0
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.apply(served))
    """
    layouts.write(root, {"main.py": program})
    assert python("main.py", FASTIMPORT="1").stdout == "True\n"


def test_subinterpreters(python, implementation):
    program = """if True:
        import fastimport, importlib.util
        names = ("_interpreters", "_xxsubinterpreters")
        interpreters = __import__(next(filter(importlib.util.find_spec, names)))
        for _ in range(2):
            other = interpreters.create()
            interpreters.run_string(other, "import fastimport as f, colorsys; "
                "print(f.implementation(), f.stats().lookups > 0, flush=True)")
            interpreters.destroy(other)
        before = fastimport.stats().lookups
        import colorsys
        print(fastimport.implementation(), fastimport.stats().lookups > before)
    """
    process = python("-c", program, FASTIMPORT="1")
    assert process.stdout == f"python True\npython True\n{implementation} True\n"
    assert not process.stderr


EMBEDDER = """
#include <Python.h>
int main(int count, char **arguments) {
    for (int turn = 0; turn < 3; turn++) {
        Py_Initialize();
        if (PyRun_SimpleString(arguments[1]) || Py_FinalizeEx())
            return 1;
    }
    return 0;
}
"""


@needs_libpython
def test_interpreter_initialised_again(venv, root):
    compile_embedder(EMBEDDER, root / "embed")
    program = "import fastimport as f; f.enable(); import colorsys; print(f.stats().lookups > 0)"
    environment = venv.environment(PYTHONHOME=sys.base_prefix, PYTHONPATH=venv.packages)
    assert run("./embed", program, env=environment).stdout == "True\n" * 3


def test_imports_at_shutdown(same_process):
    program = """
        atexit.register(lambda: print(__import__("late").__name__))
        class Last:
            def __del__(self, write=os.write, find=PathFinder.find_spec):
                for attempt in (lambda: __import__("early"), lambda: find("early", path).name):
                    try:
                        write(1, repr(attempt()).encode())
                    except Exception as error:
                        write(1, repr(error).encode())
        sys.last = Last()
    """
    assert "late" in same_process(on_long_path(program))


def test_signals_during_lookups(same_process):
    program = """
        import signal
        class Alarm(Exception):
            pass
        def ring(*_):
            raise Alarm
        signal.signal(signal.SIGALRM, ring)
        descriptors = len(os.listdir("/dev/fd"))
        def look_until_interrupted(turn):
            signal.setitimer(signal.ITIMER_REAL, (1 + turn) * 5e-6)
            while True:
                os.utime(path[turn % 40])
                assert PathFinder.find_spec("late")
        for turn in range(300):
            try:
                look_until_interrupted(turn)
            except Alarm:
                pass
        print(len(os.listdir("/dev/fd")) - descriptors, PathFinder.find_spec("late").name)
    """
    assert same_process(on_long_path(program)) == "0 late\n"


ATTEMPTS = """
        for name in ("absent", "late", "project_3", "shared"):
            try:
                print(bool(PathFinder.find_spec(name)), flush=True)
            except OSError as error:
                print(repr(error), error.filename, flush=True)
"""


@pytest.mark.parametrize("warm", [True, False])
@pytest.mark.parametrize("spare", [0, 1])
def test_no_descriptors_left(same_process, warm, spare):
    program = f"""
        import contextlib, resource
        {warm} and (PathFinder.find_spec("absent"), PathFinder.find_spec("absent"))
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        held = []
        with contextlib.suppress(OSError):
            while True:
                held.append(os.dup(1))
        {spare} and os.close(held.pop())
        {ATTEMPTS}
        os.close(held.pop())
    """
    assert ("Too many open files" in same_process(on_long_path(program))) == (
        not warm and not spare
    )


@pytest.mark.skipif(not faults.AVAILABLE, reason="needs seccomp")
@pytest.mark.parametrize("mode", ["default"])
@pytest.mark.parametrize("error", [errno.EIO, errno.EINTR, errno.EACCES, errno.ESTALE])
@pytest.mark.parametrize("call", ["list", "stat"])
def test_errors_from_the_file_system(same_process, call, error):
    program = f"""
        PathFinder.find_spec("absent"), PathFinder.find_spec("absent")
        os.utime(path[-1])
        if os.fork():  # The parent stays able to report.
            sys.exit(os.wait()[1])
        faults.fail({call!r}, error={error})
        {ATTEMPTS}
        os._exit(0)
    """
    assert same_process(on_long_path(program)).splitlines()[1] != "True"


def collect():
    gc.collect(), gc.collect()  # A free-threaded build frees some memory a collection later.


def growth(action):
    action()
    collect()
    blocks, descriptors = sys.getallocatedblocks(), len(os.listdir("/dev/fd"))
    action(scale=100)
    tracemalloc.start()  # It sees large buffers too, but is too slow for the whole run.
    action(scale=5)
    collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert len(os.listdir("/dev/fd")) == descriptors
    return sys.getallocatedblocks() - blocks, held


@pytest.mark.parametrize("frozen", [False, True])
def test_a_million_lookups_leak_nothing(fastimport, root, frozen):
    path = layouts.synthetic(root / "é", layouts.eggs, 10)
    references = sys.getrefcount(path[0])

    def look(scale=1):
        for _ in range(scale):
            sys.path_importer_cache.clear()
            for name in ("absent", "late", "project_3", "shared"):
                PathFinder.find_spec(name)
            finder = sys.path_importer_cache[path[0]]
            for name in ("early", "absent") * 2500:  # Half a million in each mode
                finder.find_spec(name)

    fastimport.enable(frozen=frozen)
    before = fastimport.stats().lookups
    with fresh_import_system(path):
        blocks, held = growth(look)
    assert fastimport.stats().lookups - before > 500_000
    assert blocks < 200 and held < 100_000 and sys.getrefcount(path[0]) < references + 10


def test_ten_thousand_cycles_leak_nothing(fastimport, root):
    path = layouts.synthetic(root, layouts.eggs, 10)

    def cycle(scale=1):
        for turn in range(scale * 100):
            fastimport.enable(frozen=turn % 2 == 0)
            PathFinder.find_spec("late")
            fastimport.disable()

    with fresh_import_system(path):
        blocks, held = growth(cycle)
    assert blocks < 200 and held < 100_000
