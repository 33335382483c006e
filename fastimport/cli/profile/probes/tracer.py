"""The probe of the second run, which notes what the program uses. It is too slow to be timed."""

import builtins
import gc
import marshal
import os
import sys
from _weakref import ref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType
    from typing import Any

    from fastimport.cli.profile.probes.base import (
        Function,
        ModuleType,
        Probe,
        hidden,
        importlib,
        namespaces,
        this_thread,
    )

CALLED_BY_PYTHON = ("__del__", "__subclasshook__")  # for objects that the program may never touch
CO_OPTIMIZED = 1
FunctionType = type(lambda: None)
# What these hold is remembered, or shared by all, and says nothing of their holder.
OPAQUE_TYPES = {"_lru_cache_wrapper", "_abc_data", "frame", "Logger", "RootLogger", "ModuleSpec"}


class Tracer(Probe):
    def watch(self) -> None:
        with open(os.path.join(self.directory, "own files"), "rb") as file:
            self.lines: dict[str, set[int]] = {path: set() for path in marshal.load(file)}
        # The importer, the module, and the line of the importer's top level that was running.
        self.imports: dict[tuple[str, str, int], None] = {}
        self.calls: set[tuple[str | None, int, str]] = set()  # a position(), and whose code ran
        self.top_levels: dict[tuple[int, str | None], FrameType] = {}  # of the user's modules
        # By thread: the module that is loading, "" for the program, or None for neither's doing.
        self.behalf: dict[int, str | None] = {}
        self.preloaded = set(map(id, sys.modules.values()))  # No lazy import can spare these.
        self.containers: dict[int, list[Any]] = {}  # of own modules: owner, object and last size
        self.additions: set[tuple[str, str]] = set()  # whose container, and who changed its size
        self.has_begun = False
        importlib._find_and_load = self.on_behalf(importlib._find_and_load, True)  # noqa: SLF001
        importlib._find_spec = self.on_behalf(importlib._find_spec, False)  # noqa: SLF001
        builtins.__import__ = self.noting(builtins.__import__)
        sys.setrecursionlimit(2 * sys.getrecursionlimit())  # for the frames of those wrappers
        self.follow_threads()
        sys.settrace(self.on_call)

    def follow_threads(self) -> None:
        if "threading" in sys.modules:
            sys.modules["threading"].settrace(self.on_call)

    def position(self) -> tuple[str | None, int]:
        """Return on whose behalf this thread runs, and if that is the user's module, its line."""
        name = self.behalf.get(thread := this_thread(), "")
        frame = self.top_levels.get((thread, name))
        return name, frame.f_lineno if frame else 0

    def note(self, name: str) -> None:
        if id(sys.modules.get(name, self)) not in self.preloaded:
            importer, line = self.position()
            self.imports[importer or "", str(name), line] = None

    def on_behalf(self, function: "Function", is_import: bool) -> "Function":
        @hidden
        def wrapper(name: str, *rest: object, **options: object) -> object:
            thread = this_thread()
            before = self.behalf.get(thread, "")
            if is_import:
                self.note(name)
                self.note_additions(before)
            self.behalf[thread] = str(name) if is_import else None
            try:
                return function(name, *rest, **options)
            finally:
                if is_import:
                    self.note_additions(name)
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
            name = getattr(module, "__name__", name) if level else name
            for each in (name, *[f"{name}.{item}" for item in fromlist or ()]):
                if each in sys.modules:
                    self.note(each)
            return module

        return wrapper

    def note_additions(self, name: str | None) -> None:
        """Blame a module of the user's that has been running for each registry that has grown."""
        module = sys.modules.get(name or "__main__")
        names = vars(module) if type(module) is ModuleType else {}
        loader = names.get("__loader__")
        if (names.get("__file__") or getattr(loader, "path", None)) not in self.lines:
            return
        for entry in list(self.containers.values()):
            if len(entry[1]) != entry[2]:
                entry[2] = len(entry[1])
                self.additions.add((entry[0], name or ""))
        for key, value in list(names.items()):
            if type(value) in (dict, list, set) and not key.startswith("__"):
                self.containers.setdefault(id(value), [name or "", value, len(value)])

    def on_call(self, frame: "FrameType", event: str, argument: object) -> "Function | None":
        code, owner = frame.f_code, frame.f_globals.get("__name__")
        if frame.f_back is None and this_thread() == self.thread:
            if self.has_begun:  # Exit handlers run whether a module was of use or not.
                self.behalf[self.thread] = None
            self.has_begun |= owner in ("__main__", "runpy")
        if type(owner) is str and code.co_name not in CALLED_BY_PYTHON:
            self.calls.add((*self.position(), owner))
        if code.co_name == "<module>" and code.co_filename in self.lines:
            self.top_levels[this_thread(), "" if owner == "__main__" else owner] = frame
        is_in_function = code.co_flags & CO_OPTIMIZED or "<locals>" in code.co_qualname
        return self.on_line if is_in_function and code.co_filename in self.lines else None

    def on_line(self, frame: "FrameType", event: str, argument: object) -> "Function":
        if event == "line":
            self.lines[frame.f_code.co_filename].add(frame.f_lineno)
        return self.on_line

    def findings(self) -> dict[str, object]:
        is_whole = sys.gettrace() == self.on_call
        sys.settrace(None)
        imported = {name for _, name, _ in self.imports.copy()}
        heap = HeapWalk(  # Others are second names for a module, or made by one.
            {
                name: names
                for name, names in namespaces().items()
                if name in imported or id(sys.modules.get(name)) in self.preloaded
            }
        )
        return {
            "is_whole": is_whole,
            "imports": list(self.imports),
            "lines": self.lines,
            "calls": [call for call in self.calls.copy() if call[0] is not None],
            "additions": self.additions,
            "holdings": heap.holdings,
            "bases": heap.bases,
            "with_getattr": [
                name for name, names in namespaces().items() if "__getattr__" in names
            ],
        }


def definer_of(value: "Any") -> str | None:
    """Name the module that has defined a function or a class."""
    name = None
    if type(value) is FunctionType:
        name = value.__globals__.get("__name__")
    elif issubclass(type(value), type):
        name = attributes_of(value).get("__module__")
    return name if type(name) is str else None


def attributes_of(cls: type) -> "dict[str, Any]":
    return vars(type)["__dict__"].__get__(cls)


class HeapWalk:
    """Finds whose functions and classes each module holds. That shows who has registered where."""

    def __init__(self, modules: "dict[str, dict[str, Any]]") -> None:
        self.holdings: set[tuple[str, str, str]] = set()  # holder, its name for it, and definer
        self.bases: set[tuple[str, str]] = set()  # the definers of a class and of its subclass
        self.seen = set(map(id, namespaces().values()))
        standard = {name for name in modules if name.partition(".")[0] in sys.stdlib_module_names}
        for name in standard:  # Every library registers with these, so only patches count.
            for value in list(modules[name].values()):
                self.seen.add(id(value))
                is_class = issubclass(type(value), type)
                for each in [value, *(attributes_of(value).values() if is_class else ())]:
                    if type(each) is FunctionType:
                        self.hold(name, "", each)
        for name, names in modules.items():
            for key, value in [] if name in standard else list(names.items()):
                if type(key) is str and not key.startswith("__"):
                    for each in self.reached_from(value):
                        self.hold(name, key, each)

    def hold(self, holder: str, key: str, value: object) -> None:
        definer = definer_of(value)
        if definer and definer != holder:
            self.holdings.add((holder, key, definer))

    def reached_from(self, start: object) -> "Iterator[object]":
        """Yield objects, but go on only from those that no earlier module has led to."""
        pending: list[Any] = [start]
        while pending:
            yield (value := pending.pop())
            kind = type(value)
            if not gc.is_tracked(value) or id(value) in self.seen:
                continue
            self.seen.add(id(value))
            if issubclass(kind, ModuleType) or kind.__name__ in OPAQUE_TYPES:
                continue
            pending += gc.get_referents(value)
            if issubclass(kind, ref):  # Signals hold their receivers weakly.
                pending.append(ref.__call__(value))
            elif issubclass(kind, type) and (definer := definer_of(value)):
                for base in vars(type)["__mro__"].__get__(value):
                    self.bases.add((definer_of(base) or "", definer))
