"""What the tracer uses to see who has changed whom: a walk of the heap, and a watch on state."""

import _signal  # type: ignore[import-not-found]
import gc
import os
import sys
from _weakref import ref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from fastimport.cli.profile.probes.base import ModuleType, namespaces

FunctionType = type(lambda: None)
# What these hold is remembered, or shared by all, and says nothing of their holder.
OPAQUE_TYPES = {"_lru_cache_wrapper", "_abc_data", "frame", "Logger", "RootLogger", "ModuleSpec"}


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
                    if type(each) is FunctionType and definer_of(each) not in standard:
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


def loaded(module: str) -> "dict[str, Any]":
    found = sys.modules.get(module)
    return vars(found) if type(found) is ModuleType else {}


def state_of_process() -> object:
    """Return what no library changes as it loads, unless that is its purpose."""
    handlers = getattr(loaded("logging").get("root"), "handlers", ())
    return list(handlers), list(map(_signal.getsignal, _signal.valid_signals())), sys.excepthook


def settings_of_process() -> object:
    """Return what libraries change for their own sake, but a program's module for everyone's."""
    root = loaded("logging").get("root")
    loggers = [root, *getattr(getattr(root, "manager", None), "loggerDict", {}).values()]
    handlers = [each for logger in loggers for each in getattr(logger, "handlers", ())]
    return (
        [each for each in handlers if type(each).__name__ != "NullHandler"],
        dict(getattr(os.environ, "_data", os.environ)),
        [*sys.path, *sys.meta_path, *sys.path_hooks, sys.stdout, sys.stderr],
        list(loaded("warnings").get("filters", ())),
    )


class StateWatch:
    """Is told whenever another module begins or resumes to run, and blames the last one."""

    def __init__(self) -> None:
        self.changes: set[tuple[str, str]] = set()  # whose state, "" for all, and who changed it
        self.state, self.settings = state_of_process(), settings_of_process()
        # The dicts, lists and sets of the user's modules, which may be registries.
        self.containers: list[Any] = []
        self.sizes: list[int] = []
        self.owners: dict[int, str] = {}

    def has_run(self, name: str, is_own: bool) -> None:
        state, settings = state_of_process(), settings_of_process()
        if state != self.state or (is_own and settings != self.settings):
            self.changes.add(("", name))
        self.state, self.settings = state, settings
        if is_own:
            sizes = list(map(len, self.containers))
            if sizes != self.sizes:
                for container, now, before in zip(self.containers, sizes, self.sizes, strict=False):
                    if now != before:
                        self.changes.add((self.owners[id(container)], name))
            self.sizes = sizes
            self.watch_containers_of(name)

    def watch_containers_of(self, name: str) -> None:
        names = loaded(name or "__main__")
        classes = [each for each in list(names.values()) if issubclass(type(each), type)]
        own_classes = [each for each in classes if definer_of(each) == names.get("__name__")]
        for scope in [names, *map(attributes_of, own_classes)]:
            for key, value in list(scope.items()):
                is_new = type(value) in (dict, list, set) and id(value) not in self.owners
                if is_new and not key.startswith("__"):
                    self.owners[id(value)] = name
                    self.containers.append(value)
                    self.sizes.append(len(value))
