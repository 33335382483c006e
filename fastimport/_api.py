"""The public functions."""

from fastimport._activation import activate, current_obstacles, deactivate
from fastimport._cache import Cache
from fastimport._finder import FastFinder as FastFinder
from fastimport._settings import (
    cache_argument,
    cache_variable,
    complain,
    coverage,
    frozen_argument,
    frozen_variable,
    size_variable,
    switch,
    vetoed,
)
from fastimport._state import state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from os import PathLike
    from typing import Any, Literal

    Directory = str | PathLike[str]

reasons: dict[str, str | None] = {}  # why a part is not at work, by its name
routes: list[str] = []  # what switched fastimport on at start-up
installed_settings: "dict[str, Any]" = {}  # those given to `fastimport install`
in_force: "dict[str, Any]" = {}


def enable(
    *,
    frozen: "bool | Directory | Iterable[Directory] | None" = None,
    cache: "Directory | Literal[False] | None" = None,
) -> None:
    """Serve this process's imports. Calling it again applies the new settings.

    *frozen* names the trees that do not change while the program runs: a directory, several,
    True for every directory or False for none. *cache* is the bytecode cache's directory, or
    False for none. None takes the setting from FASTIMPORT_FROZEN or FASTIMPORT_CACHE.
    """
    trees = None if frozen is None else frozen_argument(frozen, "frozen")
    directory = None if cache is None else cache_argument(cache, "cache")
    switch("FASTIMPORT")  # Reports a word that may have been meant as "off".
    if vetoed():
        disable()
        reasons["finder"] = "FASTIMPORT=0 is set"
        return

    if trees is None:
        trees = frozen_variable(installed_settings.get("frozen", []))
    if cache is None:
        directory = cache_variable(installed_settings.get("cache"))
    try:
        opened = None if directory is None else open_cache(directory)
    except OSError as error:
        if cache is not None:
            raise
        complain(f"{error} (running without a cache)")
        opened = directory = None
    reasons["finder"] = activate(coverage(trees), trees is not False, opened)
    in_force.update(frozen=trees, cache=directory)


def open_cache(directory: str) -> Cache:
    return Cache(directory, size_variable("FASTIMPORT_CACHE_SIZE"))


def start(route: str = "FASTIMPORT", **installed: "Any") -> None:
    """Switch on at start-up, where nothing may raise. Installed files call this: keep its form."""
    if route == "FASTIMPORT" and not switch("FASTIMPORT"):
        return
    if not routes or (installed and not installed_settings):
        routes.append(route)
        installed_settings.update(installed)
        try:
            enable()
            state.startup_generation = state.generation
        except Exception as error:
            complain(f"staying off: {error!r}")


def disable() -> None:
    """Make the import system stock again."""
    in_force.clear()
    reasons.pop("finder", None)
    deactivate()


def is_enabled() -> bool:
    """Say whether fastimport is switched on."""
    return state.enabled


def implementation() -> 'Literal["native", "python"]':
    """Say whether the compiled extension or the Python fallback is in use."""
    return "native" if __name__ == "fastimport._native" else "python"


def obstacles() -> dict[str, str]:
    """Say why parts of fastimport are not at work, by the name of the part."""
    found = {**reasons, **(current_obstacles() if state.enabled else {})}
    return {part: reason for part, reason in found.items() if reason}


class Stats:
    """The counters at one moment, since the process began."""

    lookups: int  # searches that fastimport served
    deferred: int  # calls passed to stock because the importer was patched
    listings: int  # directories that fastimport listed
    pyc_reads: int  # .pyc files that fastimport read by itself
    compiles: int  # source files that had to be compiled
    cache_hits: int  # source files whose code came from the bytecode cache
    cache_misses: int  # source files that the bytecode cache was asked for in vain

    def __init__(self) -> None:
        vars(self).update(
            lookups=state.lookups,
            deferred=state.deferred,
            listings=state.listings,
            pyc_reads=state.pyc_reads,
            compiles=state.compiles,
            cache_hits=state.cache_hits,
            cache_misses=state.cache_misses,
        )

    def __setattr__(self, name: str, value: object = None) -> None:
        raise AttributeError(f"{name} is read-only")

    __delattr__ = __setattr__

    def __repr__(self) -> str:
        counts = [f"{name}={count}" for name, count in vars(self).items()]
        return f"Stats({', '.join(counts)})"


def stats() -> Stats:
    """Return the counters."""
    return Stats()
