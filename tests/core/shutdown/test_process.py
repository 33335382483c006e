"""When the decision is made, who can forbid the short exit, and what still happens after it."""

import os
import signal
import sys
import sysconfig

import pytest

from tests.support import venvs
from tests.support.compiling import compile_embedder, needs_libpython
from tests.support.endings import needs_walk
from tests.support.implementations import clean_environment
from tests.support.platforms import WINDOWS, case, needs, needs_fork, needs_rlimits, needs_sh

# A callback that passes for a harmless one, and so shows whether the teardown took place.
WITNESS = r"""
code = (lambda reference: write(1, b"torn down\n")).__code__
code = code.replace(co_qualname="WeakSet.__init__.<locals>._remove")
callback = type(say)(code, dict(__name__="_weakrefset", write=os.write))
witness = Box()
owner.keep_in_thread(_weakref.ref(witness, callback))
"""


@needs_walk
def test_short_exit_really_skips_the_teardown(ending):
    assert ending.observe(WITNESS, FASTIMPORT="1")[1] == ""
    assert ending.observe(WITNESS)[1] == "torn down\n"
    assert ending.observe(WITNESS, FASTIMPORT="1", FASTIMPORT_FAST_EXIT=" OFF ")[1] == "torn down\n"


@needs_walk
@pytest.mark.parametrize(
    ("calls", "variable", "is_skipped"),
    [
        ("enable()", "", True),
        ("enable()", "Auto", True),
        ("enable(fast_exit='auto')", "0", True),
        ("enable(fast_exit=False)", "1", False),
        ("enable(); f.disable()", "", False),
        ("enable(fast_exit=True); f.disable()", "", False),
        ("enable(); f.enable(fast_exit=False)", "", False),
        ("enable(fast_exit=False); f.enable()", "", True),
        ("enable(); atexit.register(f.disable)", "", False),
        ("enable(); atexit._clear(); f.enable()", "", True),
    ],
)
def test_setting(ending, calls, variable, is_skipped):
    program = f"import fastimport as f; f.{calls}" + WITNESS
    output = ending.observe(program, FASTIMPORT_FAST_EXIT=variable)[1:3]
    assert output == ("" if is_skipped else "torn down\n", "")


def test_bad_setting(fastimport, python):
    with pytest.raises(ValueError, match="fast_exit='soon': use auto, yes or no"):
        fastimport.enable(fast_exit="soon")
    process = python("-c", "pass", FASTIMPORT="1", FASTIMPORT_FAST_EXIT="soon")
    assert (
        process.stderr == "fastimport: ignoring FASTIMPORT_FAST_EXIT='soon': use auto, yes or no\n"
    )


@pytest.mark.parametrize("setup", ["pass", "gc.disable()", "sys.stdout = io.StringIO()"])
def test_promise_skips_finalizers_but_keeps_the_output(python, setup):
    program = f"""if True:
        import atexit, gc, io, os, sys
        kept = sys.kept = type("Loud", (), dict(__del__=lambda self, w=os.write: w(1, b"gone")))()
        atexit.register(print, "handler", file=sys.stdout)
        print("program")
        {setup}
    """
    assert python("-c", program, FASTIMPORT="1").stdout.endswith("gone")
    process = python(
        "-c", program, FASTIMPORT="1", FASTIMPORT_FAST_EXIT="yes", FASTIMPORT_STATS="1"
    )
    assert process.stdout == "program\nhandler\n" and "; exit=fast; " in process.stderr


def test_fallback_takes_the_full_teardown(ending):
    assert "needs the extension" in ending(WITNESS, FASTIMPORT_PURE="1")


@needs_walk
@pytest.mark.parametrize(
    ("program", "exit_code"),
    [
        ("print('buffered'); sys.stderr.write('no newline')", 0),
        ("sys.exit(3)", 3),
        ("1 / 0", 1),
        ("raise KeyboardInterrupt", 0xC000013A if WINDOWS else -signal.SIGINT),
        ("sys.stdout.close()", 0),
        ("sys.stdout = _io.TextIOWrapper(sys.stdout.detach()); print('text')", 0),
        ("atexit.register(print, 'handler'); atexit.register(lambda: 1 / 0)", 0),
        ("import threading; threading.Timer(0.05, print, ['thread']).start()", 0),
        ("import weakref; kept = Box(); weakref.finalize(kept, say)", 0),
        ("class Log:\n def flush(self): say()\nsys.stdout = sys.__stdout__ = Log()", 0),
        ("os.environ = None; sys.modules.clear()", 0),
        case(needs_fork, "if os.fork(): os.wait()", 0),
    ],
)
def test_ordinary_endings_take_the_short_way(ending, program, exit_code):
    assert ending(program, exit_code) == "fast" and set(ending.exits) == {"fast"}


@needs_walk
def test_c_still_gets_its_exit(ending):
    assert ending("owner.arrange_exit()") == "fast"
    assert ending.stdout == "buffered in C\nPy_AtExit\natexit in C\n"


@needs_walk
@pytest.mark.parametrize("size", [10, 5000, 9000])
@pytest.mark.parametrize("replace", ["", "; sys.stdout = _io.StringIO()"])
@needs(os.path.exists("/dev/full") and not WINDOWS, "/dev/full")
def test_failed_flush_is_reported_as_under_stock(ending, size, replace):
    program = f"try: print('x' * {size}){replace}\nexcept OSError: pass"
    with open("/dev/full", "w") as full:
        exit_code = ending.observe(program, stdout=full)[0]
        assert exit_code == 120 or size > 10 or replace
        assert ending(program, exit_code, stdout=full)


@needs_walk
@pytest.mark.parametrize(
    "program",
    [
        "atexit.register(lambda: references.append(Loud()))\nimport fastimport as f; f.enable()",
        "class Out:\n def flush(self): os.kept = Loud()\nsys.stdout = Out()",
        "class Late:\n def __del__(self): os.kept = Loud()\natexit.register(id, Late())",
    ],
    ids=["earlier handler", "flush", "handler's argument"],
)
def test_what_is_made_at_the_last_moment_counts(ending, program):
    stock = ending.observe(program, FASTIMPORT="0")
    switch = "" if "fastimport" in program else "1"
    assert ending.observe(program, FASTIMPORT=switch) == stock and "finalized" in stock[1]
    assert ending.observe(program, FASTIMPORT=switch, FASTIMPORT_FAST_EXIT="1") != stock


@pytest.mark.parametrize("setting", ["auto", "1"])
@pytest.mark.parametrize("call", ["_run_exitfuncs", "_clear"])
def test_program_lives_on_after_handling_exit_by_hand(python, call, setting):
    program = f"""if True:
        import atexit, gc, sys
        frozen = gc.get_freeze_count()
        atexit.{call}()
        print(gc.callbacks, gc.collect() < 0, gc.get_freeze_count() > frozen + 999, end=" ")
        print("os" in sys.modules)
    """
    process = python("-c", program, FASTIMPORT="1", FASTIMPORT_FAST_EXIT=setting)
    assert (process.stdout, process.stderr) == ("[] False False True\n", "")


@needs_walk
@pytest.mark.parametrize(
    ("program", "flags", "reason"),
    [
        ("kept = open('main.py')", ["-Wdefault"], "ResourceWarning is shown"),
        ("kept = open('main.py')", ["-Xdev"], "asked to report"),
        ("import warnings; warnings.resetwarnings(); kept = open('main.py')", [], "Resource"),
        ("gc.callbacks.append(lambda phase, info, say=say: say(f'{len(gc.callbacks)}'))\n"
         "gc.set_threshold(10**6)", [], "the collector has callbacks"),
        ("sys.addaudithook(lambda event, _, say=say: say(event))", [], "an audit hook"),
        ("kept = in_cycle(None); kept.cycle = Loud(); gc.freeze()", [], "gc.freeze()"),
        ("gc.disable()", [], "disabled the collector"),
        # Where letter case is ignored, the line of FASTIMPORT_STATS calls one function of stock's.
        ("sys.setprofile(lambda f, *_: f.f_code.co_name == '_relax_case' or say(f.f_code.co_name))",
         [], "a tracer or profiler"),
        ("sys.settrace(lambda *_: None)", [], "a tracer or profiler"),
        ("import time; _thread.start_new_thread(time.sleep, (99,)); time.sleep(0.05)", [],
         "another thread"),
        ("kept = os.open('raw', os.O_WRONLY | os.O_CREAT)", [], "/raw is open for writing"),
        ("owner.open_in_c()", [], "/from-c is open for writing"),
        ("sys.stdout = _io.StringIO(); sys.__stdout__.write('text')", [], "been replaced"),
    ],
)  # fmt: skip
def test_reasons_in_the_process(ending, program, flags, reason):
    assert reason in ending(program, flags=flags)


@needs_walk
@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs sys.monitoring")
def test_monitoring_tool_is_a_reason(ending):
    assert "a tracer or profiler" in ending("sys.monitoring.use_tool_id(3, 'tool')")


@needs_walk
def test_collectors_report_of_the_teardown_is_whole(ending):
    program = "gc.set_debug(gc.DEBUG_STATS)"
    stock = ending.observe(program)[2]
    ours = ending.observe(program, FASTIMPORT="1", FASTIMPORT_STATS="1")[2]
    assert (
        "debug flags" in ending.exits[0] and ours.count("gc: done") == stock.count("gc: done") > 2
    )


@needs_walk
def test_filters_that_outlive_the_warnings_module_count(ending):
    program = """
        import warnings
        with warnings.catch_warnings(record=True):
            warnings.simplefilter("always")
            warnings.warn("noted")
    """
    assert ending(program) == "fast"
    assert "ResourceWarning may be shown" in ending(program + "    os.kept = open('main.py')")


@needs_walk
@needs_sh
def test_inherited_descriptor_is_no_reason_until_it_is_wrapped(ending):
    command = ["sh", "-c", '"$0" -B main.py 7>log', sys.executable]
    assert ending("os.write(7, b'direct')", command=command) == "fast"
    wrapped = "kept = written(open(7, 'w'), 'unflushed')"
    assert "/log is open for writing" in ending.needs_teardown(wrapped, command=command)
    assert "/from-c is open" in ending(
        "os.dup2(owner.open_in_c(), 7); os.close(3)", command=command
    )


@needs_walk
@needs_rlimits
def test_program_without_a_free_descriptor_takes_the_full_teardown(ending):
    assert "cannot be listed" in ending(
        "import resource as r; r.setrlimit(r.RLIMIT_NOFILE, (3, 3))"
    )


EMBEDDER = """
#include <Python.h>
int main(int count, char **words) { Py_BytesMain(count, words); return puts("on") < 0; }
"""


@needs_walk
@needs_libpython
def test_embedded_interpreter_takes_the_full_teardown(root):
    host = compile_embedder(EMBEDDER, root / "host")
    packages = sysconfig.get_path("platlib")
    program = f"import sys; sys.path.append({packages!r}); import fastimport; fastimport.enable()"
    environment = clean_environment(PYTHONHOME=sys.base_prefix, FASTIMPORT_STATS="1")
    process = venvs.run(host, "-Pc", program, env=environment)
    assert process.stdout == "on\n" and "exit=full (Python is embedded in host)" in process.stderr
