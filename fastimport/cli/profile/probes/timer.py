"""The probe of the first run, which is timed."""

import builtins
import gc
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from fastimport.cli.profile.probes.base import (
        Function,
        Probe,
        frame_at,
        hidden,
        importlib,
        namespaces,
        this_thread,
    )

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
FILE_PHASES = ("finding", "reading")
clock = time.perf_counter  # All processes share it, and on Windows monotonic() can step by 15 ms.


def importing_line() -> tuple[str, int]:
    frame = frame_at(1)
    while frame.f_back and (
        frame.f_code.co_filename.startswith("<frozen importlib")
        or str(frame.f_globals.get("__name__")).partition(".")[0] == "importlib"
        or frame.f_globals is globals()
        or "start_probe" in frame.f_globals  # our sitecustomize, which stands for site
    ):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def counter_of_sleeps() -> "Callable[[], float]":
    """Return a function whose value changes when this thread goes to sleep of its own.

    It does that to wait for a file, and not when a busy processor is taken from it.
    """
    finder = sys.modules["_frozen_importlib_external"].PathFinder
    extensions = [entry for entry in sys.path if entry.endswith("lib-dynload")]
    spec = importlib.BuiltinImporter.find_spec("resource") or finder.find_spec(
        "resource", extensions
    )
    if spec is None:  # On Windows, any time in a file's phase counts as waiting.
        return clock
    resource = importlib.module_from_spec(spec)
    spec.loader.exec_module(resource)
    usage, who = resource.getrusage, getattr(resource, "RUSAGE_THREAD", resource.RUSAGE_SELF)
    return lambda: usage(who).ru_nvcsw


class Timer(Probe):
    """Charges each moment of the main thread to one phase and one module.

    No wrapper's frame stays on the stack while a module runs, so chains can be as deep as stock's.
    """

    def watch(self) -> None:
        # Each one's name, parent's index, own seconds, those of compiling, file and line.
        self.modules: list[list[Any]] = [["", 0, 0.0, 0.0, "", 0]]
        self.latest: dict[str, int] = {}  # the index of each name's last row
        self.seconds: dict[str, float] = {}
        self.waiting = dict.fromkeys(FILE_PHASES, 0.0)
        self.stack = [("program", 0)]
        self.in_other_threads = 0  # imports, which are not timed
        self.last_pyc = ""  # that the importer tried to write
        self.count_sleeps = counter_of_sleeps()
        self.sleeps = self.count_sleeps()
        for name in ("_ModuleLockManager", "_HierarchicalLockManager"):
            if hasattr(importlib, name):
                self.time_imports(getattr(importlib, name))
        importlib._call_with_frames_removed = self.timed_execution()  # noqa: SLF001
        for name in TIMED:
            self.wrap(name)
        gc.callbacks.append(self.collecting)
        self.started = self.last = clock()

    def switch(self) -> None:
        (phase, module), now = self.stack[-1], clock()
        elapsed, self.last = now - self.last, now
        self.seconds[phase] = self.seconds.get(phase, 0) + elapsed
        if phase != "collection":  # It is the whole heap's doing, wherever it lands.
            self.modules[module][2] += elapsed
        if phase == "compiling":
            self.modules[module][3] += elapsed
        elif phase in FILE_PHASES and self.count_sleeps() != self.sleeps:
            self.waiting[phase] += elapsed

    def enter(self, phase: str, module: int) -> None:
        self.switch()
        self.stack.append((phase, module))
        if phase in FILE_PHASES:
            self.sleeps = self.count_sleeps()

    def leave(self) -> None:
        self.switch()
        self.stack.pop()
        if self.stack[-1][0] in FILE_PHASES:
            self.sleeps = self.count_sleeps()

    def collecting(self, stage: str, details: dict[str, int]) -> None:
        if this_thread() == self.thread:
            if stage == "start":
                self.enter("collection", self.stack[-1][1])
            else:
                self.leave()

    def new_row(self, name: str) -> int:
        self.modules.append([name, self.stack[-1][1], 0.0, 0.0, *importing_line()])
        self.latest[name] = len(self.modules) - 1
        return self.latest[name]

    def row_for(self, name: object) -> int:
        """Return the row of a module that a loader works on, perhaps outside any import of it."""
        current = self.stack[-1][1]
        if type(name) is not str or name == self.modules[current][0]:
            return current
        row = self.latest.get(name)
        return row if row is not None and self.modules[row][1] == current else self.new_row(name)

    def time_imports(self, manager: "Any") -> None:
        """An import lasts as long as importlib holds the lock for its name."""
        acquire, release = manager.__enter__, manager.__exit__

        @hidden
        def enter(lock: "Any") -> None:
            acquire(lock)
            name = lock._name  # noqa: SLF001
            lock.is_timed = name not in sys.modules and this_thread() == self.thread
            if lock.is_timed:
                self.enter("modules", self.new_row(str(name)))
            else:
                self.in_other_threads += name not in sys.modules

        @hidden
        def leave(lock: "Any", *exception: object) -> None:
            release(lock, *exception)
            if lock.is_timed:
                if lock._name in TIMED:  # noqa: SLF001
                    self.wrap(lock._name)  # noqa: SLF001
                self.leave()

        manager.__enter__, manager.__exit__ = enter, leave

    def timed_execution(self) -> "Function":
        """Return a stand-in for the function through which every loader runs a module's code."""

        @hidden
        def _call_with_frames_removed(f: "Function", *args: "Any", **kwds: object) -> object:
            if f is not exec or this_thread() != self.thread:
                return f(*args, **kwds)
            self.enter("modules", self.row_for(args[1].get("__name__")))
            try:
                return f(*args, **kwds)
            finally:
                self.leave()

        return _call_with_frames_removed

    def timed_call(self, function: "Function", phase: str) -> "Function":
        name = getattr(function, "__name__", "")

        @hidden
        def timed(*args: object, **options: object) -> object:
            module = self.stack[-1][1]
            if this_thread() != self.thread or not (module or phase != "generated"):
                return function(*args, **options)
            if name == "set_data":
                self.last_pyc = str(args[1])
            elif name == "get_code" and args[1:]:
                module = self.row_for(args[1])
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
            "path": [each for each in sys.path if type(each) is str],
            "waiting": self.waiting,
            "files": files_of_modules(),
            "version": tuple(sys.version_info[:2]),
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


def files_of_modules() -> dict[str, tuple[str, str]]:
    """Return each module's source file, and the package that its relative imports start from."""
    found = {}
    for name, names in namespaces().items():
        # The interpreter takes a script's __file__ away as it ends.
        file = names.get("__file__") or (
            name == "__main__" and getattr(names.get("__loader__"), "path", None)
        )
        package = names.get("__package__")
        if type(file) is str and name in ("__main__", names.get("__name__")):  # not an alias
            found[name] = file, package if type(package) is str else ""
    return found
