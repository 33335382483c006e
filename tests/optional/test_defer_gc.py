"""The collector is left alone by default, and `defer_gc` stays within its bounds."""

import json
import textwrap

import pytest

from tests.support import layouts
from tests.support.implementations import HAS_GENERATIONS
from tests.support.platforms import needs_fork

pytestmark = pytest.mark.skipif(not HAS_GENERATIONS, reason="this collector has no generations")

# 150 modules that each keep 500 objects: enough for several older collections under stock.
FILES = {f"p/m{number}.py": "kept = [[] for _ in range(500)]" for number in range(150)}
FILES |= {
    f"p/g{n}.py": "import " + ", ".join(f"p.m{n}{m}".replace("m0", "m") for m in range(10))
    for n in range(15)
}
PRELUDE = """
import fastimport, gc, json, sys, weakref
def load(numbers=range(15)):
    for number in numbers:
        __import__(f"p.g{number}")
def older():
    return sum(generation["collections"] for generation in gc.get_stats()[1:])
def report(*values):
    print(json.dumps([fastimport.stats().promotions, *values]))
class Node:
    def __init__(self):
        self.cycle = self
"""


@pytest.fixture
def observe(python, root):
    """Return what a program reports, with the number of promotions first."""

    def observe(program, files=(), **settings):
        layouts.write(root, FILES | dict(files))
        settings = {"FASTIMPORT": "1", "FASTIMPORT_DEFER_GC": "1"} | settings
        return json.loads(python("-c", PRELUDE + textwrap.dedent(program), **settings).stdout)

    return observe


@pytest.fixture
def as_stock(observe):
    def as_stock(program, files=(), promotes=True):
        (none, *stock), (promotions, *ours) = (observe(program, files, FASTIMPORT=s) for s in "01")
        assert ours == stock and not none and (promotions > 10) == promotes
        return stock

    return as_stock


COUNT_FULL = """
def full():
    return gc.get_stats()[2]["collections"]
sys.modules.update({f"many{n}": sys for n in range(2000)})
before, start = full(), fastimport.stats().promotions
load()
report(full() - before, fastimport.obstacles().get("collector"), start)
"""
LARGE = {f"p/m{number}.py": "kept = [[] for _ in range(2500)]" for number in range(150)}


def test_full_collections_wait(observe):
    promotions, collections, obstacle, _ = observe(COUNT_FULL, LARGE)
    assert promotions > 10 and collections == 0 and obstacle is None


@pytest.mark.parametrize(
    ("call", "setting"),
    [
        ("", ""),
        ("", " No "),
        ("fastimport.enable(defer_gc=False)", "1"),
        ("fastimport.disable()", "1"),
    ],
    ids=["by default", "variable", "argument", "disabled"],
)
def test_collector_is_left_alone(observe, call, setting):
    promotions, collections, obstacle, start = observe(
        call + COUNT_FULL, LARGE, FASTIMPORT_DEFER_GC=setting
    )
    assert promotions == start and collections and obstacle is None


def test_modules_see_stock_settings_and_nothing_frozen(as_stock):
    look = "import gc; seen = gc.get_threshold(), gc.isenabled(), gc.get_debug(), gc.callbacks[:]"
    look += ", gc.get_freeze_count() > 1000"
    program = "load(range(9)); import look; load(); report(look.seen, gc.get_freeze_count() > 1000)"
    [seen, frozen] = as_stock(program, {"look.py": look})
    assert seen[1:] == [True, 0, [], False] and not frozen


@pytest.mark.parametrize(
    "change",
    ["set_threshold(5000, 20, 20)", "disable()", "freeze()", "set_debug(gc.DEBUG_SAVEALL)"],
)
def test_what_a_module_sets_lasts(as_stock, observe, change):
    program = """
        import tune
        load()
        report(gc.get_threshold(), gc.isenabled(), gc.get_debug(), gc.get_freeze_count() > 1000)
    """
    files = {"tune.py": f"import gc; gc.{change}"}
    as_stock(program, files, promotes=False)
    asked = observe("import tune" + COUNT_FULL, files)
    assert "the program has" in asked[2]


def test_garbage_that_a_module_leaves_is_not_promoted(observe):
    """Each class outlives a young collection before it is dropped."""
    module = "import __main__\nclass C(__main__.Node): pass\n[[] for _ in range(5000)]\ndel C"
    program = """
        for group in range(9):
            __import__(f"q.g{group}")
        import p.m0
        report(len(Node.__subclasses__()))
    """
    files = {f"q/m{n}.py": module for n in range(90)}
    files |= {
        f"q/g{n}.py": f"[__import__(f'q.m{{m}}') for m in range({n}, 90, 9)]" for n in range(9)
    }
    promotions, classes = observe(
        "sys.modules.update({f'{n}': sys for n in range(2000)})" + textwrap.dedent(program), files
    )
    assert promotions > 50 and classes == 0


def test_modules_that_are_made_by_hand_bring_no_promotion(observe):
    worker = """if True:
        import fastimport, importlib.util as util
        before = fastimport.stats().promotions
        for _ in range(100):
            spec = util.spec_from_file_location("task", "p/m0.py")
            spec.loader.exec_module(util.module_from_spec(spec))
            kept = [[] for _ in range(5000)]
    """
    program = "load(); import worker; report(worker.before)"
    promotions, before = observe(program, {"worker.py": worker})
    assert promotions == before > 0


def test_promoted_garbage_is_collected_and_finalized(as_stock, python):
    program = """
        node = Node()
        alive = weakref.ref(node)
        load()
        del node
        gc.collect()
        report(alive() is None)
    """
    assert as_stock(program) == [True]
    at_exit = PRELUDE + "Node.__del__ = lambda self: print('gone'); node = Node(); load(); del node"
    assert python("-c", at_exit, FASTIMPORT="1", FASTIMPORT_DEFER_GC="1").stdout == "gone\n"


CHURN = """
import collections, sys, weakref
from __main__ import Node
ring, alive, peak = collections.deque(maxlen=3000), weakref.WeakSet(), [0]
def churn():
    for number in range(3000):
        ring.append(node := Node())
        if number % 100 == 0:
            alive.add(node)
    peak[0] = max(peak[0], 100 * len(alive))
"""


@pytest.mark.parametrize(
    "life",
    [
        "for _ in range(400): churn()",
        "for _ in range(400): churn(); import p.m0; del sys.modules['p.m0']",
        """
        import threading
        thread = threading.Thread(target=lambda: [churn() for _ in range(400)])
        thread.start()
        while thread.is_alive(): import p.m0; del sys.modules['p.m0']
        """,
    ],
    ids=["inside an import", "importing for ever", "in another thread"],
)
def test_garbage_stays_bounded(observe, life):
    """1,200,000 objects outlive a young collection and then die."""
    files = {"life.py": CHURN + textwrap.dedent(life)}
    promotions, peak = observe("load(range(2)); import life; report(life.peak[0])", files)
    assert promotions and peak < 450_000


@pytest.mark.parametrize("start", ["import jobs; jobs.work()", "import living"])
def test_loop_over_plugins_holds_few_of_its_jobs(observe, start):
    jobs = """if True:
        import weakref
        from __main__ import Node
        alive, peak = weakref.WeakSet(), [0]
        def work():
            for number in range(300):
                alive.add(job := Node())
                __import__(f"plugin{number}")
                peak[0] = max(peak[0], len(alive))
    """
    files = {f"plugin{number}.py": FILES["p/m0.py"] for number in range(300)}
    files |= {"jobs.py": jobs, "living.py": "import jobs; jobs.work()"}
    program = f"{start}; import jobs; report(jobs.peak[0], fastimport.obstacles().get('collector'))"
    promotions, peak, obstacle = observe(program, files)
    assert promotions and peak < 130 and "safe" in obstacle


def test_rare_imports_do_not_starve_full_collections(observe):
    program = """
        sys.modules.update({f"many{n}": sys for n in range(500)})
        import life
        before = gc.get_stats()[2]["collections"]
        for number in range(30):
            for _ in range(gc.get_threshold()[0] // 60):
                life.churn()
            __import__(f"p.m{number}")
        report(gc.get_stats()[2]["collections"] - before)
    """
    promotions, full = observe(program, {"life.py": CHURN})
    assert promotions and full >= 5


@needs_fork
def test_through_exceptions_threads_and_fork(as_stock):
    program = """
        import os, threading
        try:
            import failing
        except ZeroDivisionError:
            pass
        threads = [threading.Thread(target=load, args=[range(n, 15, 3)]) for n in range(3)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        import forking
        before = older()
        kept = [[] for _ in range(100_000)]
        if forking.child:
            os.wait()
        else:
            report(older() > before, gc.isenabled(), gc.get_freeze_count() > 1000)
    """
    files = {"failing.py": "import __main__; __main__.load(range(5)); 1 / 0"}
    files["forking.py"] = "import os; child = os.fork()"
    assert as_stock(program, files) == [True, True, False]


def test_patched_gc_module_is_never_called(as_stock):
    program = """
        for name in ("collect", "freeze", "unfreeze", "get_count", "get_threshold", "isenabled"):
            setattr(gc, name, None)
        load()
        report()
    """
    as_stock(program)
