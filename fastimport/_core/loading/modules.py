"""A hook that runs before each module, for the features that need one."""

from fastimport._core.compilers.interception import await_module, awaited
from fastimport._core.loading.collector import spare_older_generations
from fastimport._core.state import Feature, active, state
from fastimport._core.stock.names import ModuleSpec, ModuleType
from fastimport._core.stock.places import module_place
from fastimport._core.stores.bundles import store_bundles


class Making(Feature):
    name = "modules"

    def install(self) -> None:
        return module_place.take(init_module) if self.is_needed() else self.remove()

    def is_needed(self) -> bool:
        return active.store is not None or bool(active.defer_gc)

    def remove(self) -> None:
        module_place.give_back()

    def obstacle(self) -> str | None:
        return module_place.obstacle() if self.is_needed() else None


def init_module(spec: ModuleSpec, module: ModuleType, *, override: bool = False) -> ModuleType:
    """Stand in for the function that gives every module its attributes, whatever its loader."""
    if state.enabled:
        spare_older_generations(spec)
        if awaited:  # There is a cache or a pack.
            store_bundles(True)
            await_module(spec)
    return module_place.stock(spec, module, override=override)
