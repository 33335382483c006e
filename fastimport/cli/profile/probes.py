"""What runs inside the profiled program. It imports nothing that the program might.

Each probe wraps parts of the stock importer, and writes what it has seen as the process ends.
"""

import _thread
import atexit
import builtins
import gc
import marshal
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any, NoReturn

    Function = Callable[..., Any]

IMPORTLIB = "<frozen importlib._bootstrap>"
# Each module's functions, by the phase that they belong to. A builtin is shadowed in that module.
TIMED = {
    "_frozen_importlib": {"finding": "_find_spec"},
    "_frozen_importlib_external": {
        "reading": "SourceLoader.get_code SourcelessFileLoader.get_code",
        "compiling": "SourceLoader.source_to_code _code_to_timestamp_pyc SourceFileLoader.set_data",
        "unmarshalling": "_compile_bytecode",
        "extensions": "ExtensionFileLoader.create_module ExtensionFileLoader.exec_module",
    },
    "zipimport": {
        "reading": "_get_data",
        "compiling": "_compile_source",
        "unmarshalling": "_unmarshal_code",
    },
    "_pytest.assertion.rewrite": {
        "compiling": "_rewrite_test _write_pyc",
        "unmarshalling": "_read_pyc",
    },
    "re._compiler": {"generated": "compile"},
    "dataclasses": {"generated": "exec"},
    "collections": {"generated": "eval"},
    "typing": {"generated": "compile"},
    "annotationlib": {"generated": "compile"},
    "attr._make": {"generated": "compile"},
}
CALLED_BY_PYTHON = ("__del__", "__subclasshook__")  # for objects that the program may never touch

clock, this_thread, frame_at = time.monotonic, _thread.get_ident, sys._getframe  # noqa: SLF001
importlib: "Any" = sys.modules["_frozen_importlib"]


def hidden(function: "Function") -> "Function":
    """Have warnings and tracebacks skip a wrapper, as they skip importlib."""
    function.__code__ = function.__code__.replace(co_filename=IMPORTLIB)
    return function


def importing_line() -> tuple[str, int]:
    frame = frame_at(1)
    while frame.f_back and (
        frame.f_code.co_filename.startswith("<frozen importlib")
        or str(frame.f_globals.get("__name__")).partition(".")[0] == "importlib"
        or "start_probe" in frame.f_globals  # our sitecustomize, which stands for site
    ):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


class Probe:
    def start(self, with_fastimport: "Function") -> None:
        self.with_fastimport = with_fastimport
        self.skips_teardown = False
        self.pid, self.thread = os.getpid(), this_thread()
        self.path = os.path.join(os.environ["FASTIMPORT_PROBE_DIRECTORY"], str(self.pid))
        atexit.register(self.finish)
        self.exit, os._exit = os._exit, self.finish_and_exit
        self.watch()

    def finish_and_exit(self, status: int) -> "NoReturn":
        self.skips_teardown = True
        self.finish()
        self.exit(status)

    def watch(self) -> None:
        raise NotImplementedError

    def findings(self) -> dict[str, object]:
        raise NotImplementedError

    def finish(self) -> None:
        if os.getpid() == self.pid:  # A forked child has its parent's figures.
            try:
                data = marshal.dumps(self.findings(), 2)
                with open(self.path, "wb") as file:
                    file.write(data)
            except OSError:
                pass  # The process has outlived the command.


class Timer(Probe):
    """Charges each moment of the main thread to one phase and one module."""

    def watch(self) -> None:
        # Each one's name, parent's index, own seconds, file and line.
        self.modules: list[list[Any]] = [["", 0, 0.0, "", 0]]
        self.seconds: dict[str, float] = {}
        self.stack = [("program", 0)]
        self.in_other_threads = 0  # imports, which are not timed
        self.last_pyc = ""  # that the importer tried to write
        importlib._find_and_load = self.timed_import(importlib._find_and_load)  # noqa: SLF001
        for name in TIMED:
            self.wrap(name)
        gc.callbacks.append(self.collecting)
        self.started = self.last = clock()

    def switch(self) -> None:
        (phase, module), now = self.stack[-1], clock()
        elapsed, self.last = now - self.last, now
        self.seconds[phase] = self.seconds.get(phase, 0) + elapsed
        self.modules[module][2] += elapsed

    def enter(self, phase: str, module: int) -> None:
        self.switch()
        self.stack.append((phase, module))

    def leave(self) -> None:
        self.switch()
        self.stack.pop()

    def collecting(self, stage: str, details: dict[str, int]) -> None:
        if this_thread() == self.thread:
            if stage == "start":
                self.enter("collection", self.stack[-1][1])
            else:
                self.leave()

    def timed_import(self, function: "Function") -> "Function":
        @hidden
        def timed(name: str, *rest: object, **options: object) -> object:
            if this_thread() != self.thread or name in sys.modules:
                self.in_other_threads += name not in sys.modules
                return function(name, *rest, **options)
            self.modules.append([str(name), self.stack[-1][1], 0.0, *importing_line()])
            self.enter("modules", len(self.modules) - 1)
            try:
                return function(name, *rest, **options)
            finally:
                if name in TIMED:
                    self.wrap(name)
                self.leave()

        return timed

    def timed_call(self, function: "Function", phase: str) -> "Function":
        writes_pyc = getattr(function, "__name__", "") == "set_data"

        @hidden
        def timed(*args: object, **options: object) -> object:
            module = self.stack[-1][1]
            if this_thread() != self.thread or not (module or phase != "generated"):
                return function(*args, **options)
            if writes_pyc:
                self.last_pyc = str(args[1])
            self.enter(phase, module)
            try:
                return function(*args, **options)
            finally:
                self.leave()

        return timed

    def wrap(self, module: str) -> None:
        for phase, names in TIMED[module].items() if module in sys.modules else ():
            for path in names.split():
                scope, _, name = path.rpartition(".")
                owner = getattr(sys.modules[module], scope) if scope else sys.modules[module]
                function = getattr(owner, name, getattr(builtins, name, None))
                if function is not None:
                    setattr(owner, name, self.timed_call(function, phase))

    def findings(self) -> dict[str, object]:
        self.switch()
        if self.collecting in gc.callbacks:
            gc.callbacks.remove(self.collecting)
        findings: dict[str, object] = {
            "started": self.started,
            "ended": self.last,
            "seconds": self.seconds,
            "modules": self.modules,
            "path": [os.path.abspath(entry) for entry in sys.path if type(entry) is str],
            "in_other_threads": self.in_other_threads,
            "wrote_pyc": os.path.exists(self.last_pyc),
            "stdlib": os.path.dirname(os.__file__),
        }
        self.thread, ended = 0, self.last  # No thread has that number, so nothing more is timed.
        findings["exit"] = self.kind_of_exit()
        return findings | {"checking": clock() - ended}

    def kind_of_exit(self) -> str | None:
        """Say how this process would end under fastimport, as FASTIMPORT_STATS would."""
        if self.skips_teardown:
            return None
        try:
            reason = self.with_fastimport(lambda ours: ours._running.teardown_reason())  # noqa: SLF001
        except Exception:  # The program has broken its importer, or has an older fastimport.
            return None
        return "fast" if reason is None else f"full ({reason})"


class Tracer(Probe):
    """Notes who imports whom, and whose code runs on whose behalf. It is too slow to be timed."""

    def watch(self) -> None:
        self.imports: dict[tuple[str, str, str, int], None] = {}  # importer, module, file and line
        self.uses: set[tuple[str | None, object]] = set()  # on whose behalf, and whose code
        # By thread: the module that is loading, "" for the program, or None while finders run.
        self.behalf: dict[int, str | None] = {}
        self.preloaded = set(map(id, sys.modules.values()))  # No lazy import can spare these.
        self.saw_the_end = False
        importlib._find_and_load = self.on_behalf(importlib._find_and_load, True)  # noqa: SLF001
        importlib._find_spec = self.on_behalf(importlib._find_spec, False)  # noqa: SLF001
        builtins.__import__ = self.noting(builtins.__import__)
        self.follow_threads()
        sys.setprofile(self.event)

    def follow_threads(self) -> None:
        if "threading" in sys.modules:
            sys.modules["threading"].setprofile(self.event)

    def note(self, name: str, line: tuple[str, int]) -> None:
        if id(sys.modules.get(name, self)) not in self.preloaded:
            self.imports[self.behalf.get(this_thread()) or "", str(name), *line] = None

    def on_behalf(self, function: "Function", is_import: bool) -> "Function":
        @hidden
        def wrapper(name: str, *rest: object, **options: object) -> object:
            thread = this_thread()
            before = self.behalf.get(thread, "")
            if is_import:
                self.note(name, importing_line())
            self.behalf[thread] = str(name) if is_import else None
            try:
                return function(name, *rest, **options)
            finally:
                self.behalf[thread] = before
                if name == "threading" and is_import:
                    self.follow_threads()

        return wrapper

    def noting(self, function: "Function") -> "Function":
        """An import of what is already loaded reaches only this function."""

        @hidden
        def wrapper(
            name: str,
            globals: object = None,
            locals: object = None,
            fromlist: "Any" = (),
            level: int = 0,
        ) -> object:
            module = function(name, globals, locals, fromlist, level)
            name, line = getattr(module, "__name__", name) if level else name, importing_line()
            for each in (name, *[f"{name}.{item}" for item in fromlist or ()]):
                if each in sys.modules:
                    self.note(each, line)
            return module

        return wrapper

    def event(self, frame: "FrameType", event: str, argument: object) -> None:
        if event == "call":
            if frame.f_code.co_name in CALLED_BY_PYTHON:
                return
            owner = frame.f_globals.get("__name__")
        elif event == "c_call":
            owner = getattr(argument, "__module__", None)
        else:
            is_last = event == "return" and frame.f_back is None
            if is_last and frame.f_globals.get("__name__") in ("__main__", "runpy"):
                self.saw_the_end = True
                sys.setprofile(None)  # Exit handlers run whether a module was of use or not.
            return
        if type(owner) is str:
            self.uses.add((self.behalf.get(this_thread(), ""), owner))

    def findings(self) -> dict[str, object]:
        is_whole = self.saw_the_end or sys.getprofile() == self.event
        sys.setprofile(None)
        uses = [use for use in self.uses.copy() if use[0] is not None]
        return {"modules": list(self.imports), "uses": uses, "is_whole": is_whole}
