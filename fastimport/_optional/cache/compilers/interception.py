"""Standing in for a function of a module that we do not import, once someone else has."""

import sys

from fastimport._core.patching.importlib_names import (
    FunctionType,
    ModuleType,
)
from fastimport._core.patching.module_internals import this_thread
from fastimport._core.state import state
from fastimport._optional.cache.feature import cache_feature
from fastimport._optional.module_hook import ModulePatcher, awaited_modules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from fastimport._optional.cache.entries import EntryStorage

    Arguments = tuple[Any, ...]
    Keywords = dict[str, Any]


class Interceptor:
    """A module's global that answers from the cache. Tracebacks do not show it."""

    def __init__(self, module: ModuleType, name: str) -> None:
        self.namespace = module.__dict__
        self.name = name
        self.original: Any = self.namespace.get(name)  # None for a builtin
        self.expected: list[tuple[Mapping[str, object], str, object]] = []
        self.unknown: str | None = None  # what keeps us out for good
        self.busy: set[int] = set()  # the threads that are in here, and whose audit hooks may be
        self.__module__, self.__name__ = "builtins", name  # for tools that look at a module's names

    def __call__(self, *args: object, **kwargs: object) -> object:
        storage, thread = cache_feature.storage, this_thread()
        if not state.enabled or storage is None or thread in self.busy or self.patched():
            return self.pass_on(args, kwargs)
        return self.serve_alone(thread, storage, args, kwargs)

    def serve_alone(
        self, thread: int, storage: "EntryStorage", args: "Arguments", kwargs: "Keywords"
    ) -> object:
        try:
            self.busy.add(thread)
            return self.serve(storage, args, kwargs)
        finally:
            self.busy.discard(thread)

    def is_in_place(self) -> bool:
        return self.namespace.get(self.name) is self

    def leave(self) -> None:
        if self.is_in_place() and self.original is None:
            del self.namespace[self.name]
        elif self.is_in_place():
            self.namespace[self.name] = self.original

    def serve(self, storage: "EntryStorage", args: "Arguments", kwargs: "Keywords") -> object:
        raise NotImplementedError

    def pass_on(self, args: "Arguments", kwargs: "Keywords") -> "Any":
        return self.original(*args, **kwargs)

    def patched(self) -> str | None:
        """Name something that the cache's answers depend on, and that is not as we know it."""
        for namespace, name, value in self.expected:
            if namespace.get(name) is not value:
                return name
        return self.unknown

    def depend_on(self, namespace: "Mapping[str, object]", package: str) -> None:
        """Watch each function and class here. All must be *package*'s or the standard library's."""
        for name, value in list(namespace.items()):
            if callable(value) and not (namespace is self.namespace and name == self.name):
                self.expected.append((namespace, name, value))
            if callable(value) and not belongs_to(value, package):
                self.unknown = name


def belongs_to(value: object, package: str) -> bool:
    if type(value) is FunctionType:
        home = value.__globals__.get("__name__")  # functools.wraps() copies __module__.
    else:
        home = (value if issubclass(type(value), type) else type(value)).__module__
    top = str(home).partition(".")[0]
    return top == package or (top in sys.stdlib_module_names and top != "unittest")


class CompilerFeature(ModulePatcher):
    """One kind of thing that is compiled, and the modules that compile it."""

    def __init__(
        self, name: str, targets: "dict[str, Callable[[ModuleType], Interceptor]]"
    ) -> None:
        self.name = name
        self.targets = targets
        self.interceptors: dict[str, Interceptor] = {}

    def install(self) -> None:
        return (
            self.remove() if cache_feature.storage is None else self.patch_when_loaded(self.targets)
        )

    def patch_module(self, target: str, module: ModuleType) -> None:
        earlier = self.interceptors.get(target)
        if earlier is None or module.__dict__.get(earlier.name) is not earlier:
            if earlier is not None:
                earlier.leave()
            interceptor = self.interceptors[target] = self.targets[target](module)
            if interceptor.unknown is None:
                module.__dict__[interceptor.name] = interceptor

    def remove(self) -> None:
        for target in self.targets:
            awaited_modules.pop(target, None)
            interceptor = self.interceptors.pop(target, None)
            if interceptor is not None:
                interceptor.leave()

    def obstacle(self) -> str | None:
        for target in self.targets:
            module, interceptor = sys.modules.get(target), self.interceptors.get(target)
            if target not in awaited_modules or module is None:
                continue
            if interceptor is None:
                return f"{target} was loaded in a way that fastimport does not see"
            part = interceptor.patched() or (
                None if interceptor.is_in_place() else interceptor.name
            )
            if part is not None:
                return f"{part} in {target} is patched, or not a version that fastimport knows"
        return None
