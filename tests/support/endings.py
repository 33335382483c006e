"""Programs whose result depends on the interpreter's teardown, and comparing how they end."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import pytest

from tests.support import layouts
from tests.support.implementations import clean_environment

needs_walk = pytest.mark.skipif(
    sys.platform not in ("linux", "win32") or bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
    reason="needs the check of the heap, which is for Linux and Windows with the GIL",
)

PRELUDE = """
import _io, _thread, _weakref, atexit, gc, os, sys, owner
def say(text="finalized", write=os.write): write(1, text.encode() + b"\\n")
class Loud:
    def __del__(self, say=say): say()
class Box: pass
class Slotted: __slots__ = ("item",)
def started(generator): next(generator); return generator
def guarded(say=say):
    try: yield
    finally: say()
def catching(say=say):
    try: yield
    except GeneratorExit: say()
class Manager:
    def __enter__(self): pass
    def __exit__(self, *error, say=say): say()
def managing():
    with Manager(): yield
class Closable:
    def __iter__(self): return self
    def __next__(self): pass
    def close(self, say=say): say()
def delegating(): yield from Closable()
def idle(item=None):
    try: pass
    finally: pass
    yield
    try: yield
    finally: say()
async def never_awaited(): pass
async def streaming(say=say):
    try: yield
    finally: say()
def advanced(generator):
    try: generator.asend(None).send(None)
    except StopIteration: return generator
def written(file, data): file.write(data); return file
def late_del():
    kind = type("Late", (), {}); instance = kind(); kind.__del__ = Loud.__del__
    return instance
def watched(make):
    # The references outlive this module, and their callback does not keep it alive.
    callback = eval("lambda _: write(1, b'gone')", dict(__name__="watcher", write=os.write))
    target = Box(); references.append(make(target, callback)); owner.keep_in_thread(references)
    return target
def boxed(item, kind=Box): box = kind(); box.item = item; return box
def in_cycle(item): box = boxed(item); box.cycle = box; return box
def in_local(item): return boxed(item, _thread._local)
def in_closure(item): return lambda: item
def in_default(item): return lambda item=item: None
def in_traceback(item):
    try: raise ValueError
    except ValueError as error: return error.__traceback__
def in_cache(item):
    items = [item]
    cache = __import__("_functools")._lru_cache_wrapper(lambda key: items.pop(), 8, False, tuple)
    cache(0); return cache
def in_context(item):
    variables = __import__("_contextvars"); context = variables.Context()
    context.run(variables.ContextVar("v").set, item); return context
def in_code(item): return (lambda: 0).__code__.replace(co_consts=(None, item))
def in_module(item):
    module = sys.modules[f"m{len(sys.modules)}"] = type(sys)("m"); module.item = item
def deeply(item):
    for _ in range(100): item = (item,)
    return item
references = []
gc.collect()
"""

# Each expression makes something that a skipped teardown would show, with the reason that it gives.
HAZARDS = {
    "Loud()": "__main__.Loud has a finalizer",
    "type('Meta', (type,), {'__del__': Loud.__del__})('Class', (), {})": "Meta has a finalizer",
    "late_del()": "Late has a finalizer",
    "type('Tuple', (tuple, Loud), {})()": "Tuple has a finalizer",
    "started(guarded())": "generator guarded is suspended",
    "started(catching())": "generator catching is suspended",
    "started(managing())": "generator managing is suspended",
    "started(delegating())": "generator delegating is suspended",
    "started(started(idle()))": "generator idle is suspended",
    "never_awaited()": "coroutine never_awaited is unfinished",
    "advanced(streaming())": "generator streaming is unfinished",
    "written(open('text', 'a'), 'unflushed')": "/text is open for writing",
    "written(open(1, 'w', closefd=False), 'second wrapper')": "sys.stdout has been replaced",
    "type('Memory', (_io.BytesIO,), {'close': Closable.close})()": "Memory) may be open",
    "watched(_weakref.ref)": "callback watcher:<lambda>",
    "watched(_weakref.proxy)": "callback watcher:<lambda>",
    "owner.Owner()": "destructor of owner.Owner",
    "type('Heir', (owner.Owner,), {})()": "destructor of owner.Owner",
    "owner.impostor()": "destructor of collections.impostor",
    "owner.capsule()": "a capsule (unnamed)",
    "owner.stateful()": "the module stateful",
}
HARMLESS = [
    "'text'",
    "Box()",
    "owner.Plain()",
    "idle()",
    "guarded()",
    "started(idle())",
    "started(n for n in (1, 2))",
    "written(_io.BytesIO(), b'data')",
    "written(_io.TextIOWrapper(_io.BytesIO()), 'text')",
    "type('Stream', (_io._IOBase,), {})()",
    "open('main.py')",
    "_weakref.ref(Box)",
    "ValueError(os.stat('.'))",
]
# Each takes an expression, and gives one that holds it.
PLACES = {
    "global": "{}",
    "list": "[{}]",
    "untracked tuple": "({}, 1)",
    "untracked dict": "dict(key={})",
    "deep tuples": "deeply({})",
    "attribute": "boxed({})",
    "slot": "boxed({}, Slotted)",
    "class attribute": "type('Holder', (), dict(item={}))",
    "cycle": "in_cycle({})",
    "garbage": "in_cycle({}) and None",
    "thread-local": "in_local({})",
    "closure": "in_closure({})",
    "default": "in_default({})",
    "traceback": "in_traceback({})",
    "generator": "started(idle({}))",
    "cache": "in_cache({})",
    "context": "in_context({})",
    "code": "in_code({})",
    "module": "in_module({})",
    "sys": "setattr(sys, f'kept{{len(vars(sys))}}', {})",
}


class Endings:
    """Runs a program in an empty directory, and notes all that it leaves behind."""

    def __init__(self, root, library):
        self.directory, self.library = root / "program", library

    def observe(self, program, flags=(), command=None, stdout=subprocess.PIPE, **settings):
        shutil.rmtree(self.directory, ignore_errors=True)
        layouts.write(self.directory, {"main.py": PRELUDE + textwrap.dedent(program)})
        process = subprocess.run(
            command or [sys.executable, "-B", *flags, "main.py"],
            cwd=self.directory,
            env=clean_environment(PYTHONPATH=self.library, PYTHONUTF8="1", **settings),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
            timeout=120,
        )
        self.exits = re.findall(
            r"fastimport: on; .*exit=(.*); ", process.stderr.replace(os.sep, "/")
        )
        self.stdout = process.stdout
        errors = re.sub(r"fastimport: on; .*\n|\b0x[0-9a-fA-F]+", "", process.stderr)
        paths = [path for path in Path(self.directory).iterdir() if path.name != "main.py"]
        files = {path.name: path.is_file() and path.read_bytes() for path in paths}
        return process.returncode, process.stdout, errors, files

    def __call__(self, program, exit_code=0, **options):
        """Require stock's ending, and return "fast" or "full (REASON)"."""
        self.stock = self.observe(program, **options)
        assert self.stock[0] == exit_code, self.stock
        assert self.observe(program, FASTIMPORT="1", FASTIMPORT_STATS="1", **options) == self.stock
        return self.exits[-1] if self.exits else None

    def needs_teardown(self, program, **options):
        """Return the reason, after showing that a blind skip would have changed the ending."""
        ending = self(program, **options)
        blind = self.observe(program, FASTIMPORT="1", FASTIMPORT_FAST_EXIT="1", **options)
        assert blind != self.stock
        return ending
