"""Asking the finders on sys.meta_path in turn."""

import sys

from fastimport._core.state import COMPILED, Feature, state
from fastimport._core.stock.finders import ask_meta_path_finder
from fastimport._core.stock.known import unknown
from fastimport._core.stock.names import BuiltinImporter, FrozenImporter, ModuleType
from fastimport._core.stock.places import meta_path_place
from fastimport._core.stock.watch import meta_path_parts
from fastimport._core.system.borrowed import system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec


class Asking(Feature):
    name = "meta_path"

    def install(self) -> None:
        if not COMPILED:  # As Python it is no quicker, and other finders would see its frames.
            return
        meta_path_parts.patched()  # A first look raises audit events, which an import must not.
        meta_path_place.take(find_on_meta_path)

    def remove(self) -> None:
        meta_path_place.give_back()
        copy = getattr(sys.modules.get("importlib.util"), "__dict__", {})  # made as that loaded
        if copy.get(meta_path_place.name) is meta_path_place.ours:
            copy[meta_path_place.name] = meta_path_place.original

    def obstacle(self) -> str | None:
        return (
            (meta_path_place.obstacle() or unknown(meta_path_parts.patched())) if COMPILED else None
        )


def find_on_meta_path(
    name: str, path: object, target: ModuleType | None = None
) -> "ModuleSpec | None":
    """Stand in for the loop that every import starts with."""
    finders = sys.meta_path
    if (
        not (state.enabled and type(finders) is list and finders and type(name) is str)
        or meta_path_parts.patched()
    ):
        return meta_path_place.stock(name, path, target)
    is_reload = name in sys.modules
    for finder in finders[:] if meta_path_place.stock_uses("list") else finders:
        if finder is BuiltinImporter and not system.is_builtin(name):
            continue
        if finder is FrozenImporter and system.find_frozen(name) is None:
            continue
        system.acquire_lock()
        try:
            spec = ask_meta_path_finder(finder, name, path, target)
        finally:
            system.release_lock()
        if spec is not None:
            if is_reload or name not in sys.modules:
                return spec
            its_own = getattr(sys.modules[name], "__spec__", None)  # The finder has imported it.
            return spec if its_own is None else its_own
    return None
