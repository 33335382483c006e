"""Switching the cache on, and saying why it does not serve."""

from fastimport._core.loader.get_code import loader_obstacle
from fastimport._core.parsing import complain, variable
from fastimport._core.patching.detection import compiler_parts
from fastimport._core.patching.importlib_names import ModuleSpec
from fastimport._core.patching.known_versions import patch_obstacle
from fastimport._core.state import Feature, active
from fastimport._core.stats import counters
from fastimport._optional.cache.bundles import save_bundles
from fastimport._optional.cache.directory import HOW_TO_SHARE, CacheDirectory
from fastimport._optional.cache.entries import EntryStorage
from fastimport._optional.cache.source import SourceCache
from fastimport._optional.module_hook import module_listeners

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def open_cache(directory: str) -> SourceCache:
    return SourceCache(directory, size_variable("FASTIMPORT_CACHE_SIZE"))


def size_variable(name: str) -> int | None:
    """Read a number of bytes, such as 500M or 1.5 GB."""
    text = variable(name)
    number = text.upper().removesuffix("B").removesuffix("I")
    power = "KMGT".find(number[-1:]) + 1 if number else 0
    try:
        size = int(float(number[:-1] if power else number) * 1024**power)
    except (ValueError, OverflowError):
        size = 0
    if text and size < 1 << 20:
        complain(f"ignoring {name}={text!r}: use a size of 1M or more, such as 500M or 2G")
        return None
    return size or None


class CacheFeature(Feature):
    name = "cache"

    def __init__(self) -> None:
        self.storage: EntryStorage | None = None  # for compilers/. A pack alone provides one too.

    def install(self) -> None:
        cache: Any = active.cache
        self.storage = cache if active.pack is None else active.pack.storage_behind(cache)
        if self.storage is None:
            return self.remove()
        compiler_parts.patched()  # A first look raises audit events, which an import must not.
        module_listeners[self] = self.before_module

    def before_module(self, spec: ModuleSpec) -> None:
        save_bundles(True)

    def remove(self) -> None:
        module_listeners.pop(self, None)
        save_bundles(False)

    def obstacle(self) -> str | None:
        cache: Any = active.cache
        return None if cache is None else compiler_obstacle() or cache.failure or idle_reason(cache)


cache_feature = CacheFeature()


def compiler_obstacle() -> str | None:
    return loader_obstacle() or patch_obstacle(compiler_parts.patched())


def idle_reason(cache: CacheDirectory) -> str | None:
    """Say why a cache that cannot be filled does not serve."""
    if cache.denied and not cache.writable:
        return f"some of its entries are private to its owner, who can share them by {HOW_TO_SHARE}"
    if cache.writable or counters.cache_hits or counters.regex_hits or counters.generated_hits:
        return None
    if counters.cache_misses and not cache.pythons():
        return "it is read-only and has served nothing: it is empty, or for another Python"
    return cache.other_pythons()
