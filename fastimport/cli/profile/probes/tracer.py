"""The probe of the second run, which notes what the program uses. It is too slow to be timed."""

import builtins
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

    from fastimport.cli.profile.probes.base import (
        Function,
        Probe,
        hidden,
        importlib,
        namespaces,
        this_thread,
    )
    from fastimport.cli.profile.probes.changes import HeapWalk, StateWatch, loaded

CALLED_BY_PYTHON = ("__del__", "__subclasshook__")  # for objects that the program may never touch
CO_OPTIMIZED = 1


class Tracer(Probe):
    def watch(self) -> None:
        with open(os.path.join(self.directory, "own files"), "rb") as file:
            self.lines: dict[str, set[int]] = {path: set() for path in marshal.load(file)}
        self.top_lines: dict[str, set[int]] = {path: set() for path in self.lines}
        # The importer, the module, and the line of the importer's top level that was running.
        self.imports: dict[tuple[str, str, int], None] = {}
        self.calls: set[tuple[str | None, int, str]] = set()  # a position(), and whose code ran
        self.top_levels: dict[tuple[int, str | None], FrameType] = {}  # of the user's modules
        # By thread: the module that is loading, "" for the program, or None for neither's doing.
        self.behalf: dict[int, str | None] = {}
        self.preloaded = set(map(id, sys.modules.values()))  # No lazy import can spare these.
        self.state = StateWatch()
        self.paths: dict[str, list[str]] = {}  # sys.path, as each top-level module was searched for
        self.has_begun = False
        self.home = os.getcwd()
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
                self.has_run(before)
                if "." not in name:
                    self.paths.setdefault(name, list(sys.path))
            self.behalf[thread] = str(name) if is_import else None
            try:
                return function(name, *rest, **options)
            finally:
                if is_import:
                    self.has_run(name)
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

    def has_run(self, name: str | None) -> None:
        self.state.has_run(name or "", (this_thread(), name) in self.top_levels)

    def out_of_reach(self) -> list[str]:
        """Return the modules that were found through a path entry that is relative, or gone."""
        return [
            name
            for name, path in self.paths.copy().items()
            for entry in path
            if type(entry) is str and not (os.path.isabs(entry) and entry in sys.path)
            if str(loaded(name).get("__file__")).startswith(os.path.join(self.home, entry, name))
        ]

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
            return self.on_line
        is_in_function = code.co_flags & CO_OPTIMIZED or "<locals>" in code.co_qualname
        return self.on_line if is_in_function and code.co_filename in self.lines else None

    def on_line(self, frame: "FrameType", event: str, argument: object) -> "Function":
        if event == "line":
            lines = self.top_lines if frame.f_code.co_name == "<module>" else self.lines
            lines[frame.f_code.co_filename].add(frame.f_lineno)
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
            "changes": self.state.changes,
            "top_lines": self.top_lines,
            "out_of_reach": self.out_of_reach(),
            "holdings": heap.holdings,
            "bases": heap.bases,
            "with_getattr": [
                name for name, names in namespaces().items() if "__getattr__" in names
            ],
        }
