"""Hearing of each module before it runs, and patching some of them afterwards."""

import sys

from fastimport._core.patching.importlib_names import (
    ModuleSpec,
    ModuleType,
    SourceFileLoader,
    external,
)
from fastimport._core.patching.patches import module_patch
from fastimport._core.state import Feature, state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

module_listeners: "dict[Feature, Callable[[ModuleSpec], None]]" = {}
awaited_modules: "dict[str, ModulePatcher]" = {}  # by the name of the module


class ModuleHook(Feature):
    name = "modules"

    def install(self) -> None:
        return module_patch.apply(init_module) if self.is_needed() else self.remove()

    def is_needed(self) -> bool:
        return bool(module_listeners or awaited_modules)

    def remove(self) -> None:
        module_patch.undo()

    def obstacle(self) -> str | None:
        return module_patch.obstacle() if self.is_needed() else None


def init_module(spec: ModuleSpec, module: ModuleType, *, override: bool = False) -> ModuleType:
    """Stand in for the function that gives every module its attributes, whatever its loader."""
    if state.enabled and type(spec) is ModuleSpec and type(spec.name) is str:
        for listener in module_listeners.copy().values():
            listener(spec)
        if spec.name in awaited_modules:
            if type(spec.loader) in (SourceFileLoader, external.SourcelessFileLoader):
                spec.loader.__dict__.setdefault("exec_module", ExecThenPatch(spec))
    return module_patch.stock(spec, module, override=override)


class ModulePatcher(Feature):
    """A feature that patches other people's modules, once someone else has imported them."""

    def patch_when_loaded(self, targets: "Iterable[str]") -> None:
        for target in targets:
            awaited_modules[target] = self
            if type(sys.modules.get(target)) is ModuleType:
                self.patch_module(target, sys.modules[target])

    def patch_module(self, target: str, module: ModuleType) -> None:
        raise NotImplementedError


class ExecThenPatch:
    """Is a loader's exec_module for one call, since importlib has no hook for a module's end."""

    def __init__(self, spec: ModuleSpec) -> None:
        self.spec = spec
        self.loader: Any = spec.loader

    def __call__(self, module: ModuleType) -> None:
        self.loader.__dict__.pop("exec_module", None)
        self.loader.exec_module(module)
        patcher = awaited_modules.get(self.spec.name)
        if patcher is not None and type(module) is ModuleType:
            patcher.patch_module(self.spec.name, module)
