"""Making a module from its spec."""

from fastimport._core.compilers.interception import await_module, awaited
from fastimport._core.counters import counters
from fastimport._core.loading.collector import spare_older_generations
from fastimport._core.state import Feature, state
from fastimport._core.stock.known import unknown
from fastimport._core.stock.modules import fill_in, is_blank, is_from_source
from fastimport._core.stock.names import ModuleSpec, ModuleType
from fastimport._core.stock.places import module_place
from fastimport._core.stock.watch import module_parts
from fastimport._core.stores.bundles import store_bundles


class Making(Feature):
    name = "modules"

    def install(self) -> None:
        module_parts.patched()  # A first look raises audit events, which an import must not.
        module_place.take(init_module)

    def remove(self) -> None:
        module_place.give_back()

    def obstacle(self) -> str | None:
        return module_place.obstacle() or unknown(module_parts.patched())


def init_module(spec: ModuleSpec, module: ModuleType, *, override: bool = False) -> ModuleType:
    """Stand in for the function that gives every module its attributes, whatever its loader."""
    if state.enabled:
        spare_older_generations(spec)
        if awaited:  # There is a cache or a pack.
            store_bundles(True)
            await_module(spec)
        if (
            not override
            and is_from_source(spec)
            and is_blank(module)
            and not module_parts.patched()
        ):
            counters.modules += 1
            fill_in(module, spec)
            return module
    return module_place.stock(spec, module, override=override)
