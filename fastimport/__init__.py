"""Faster imports with the stock importer's answers: `import fastimport; fastimport.enable()`."""

from fastimport import _settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from os import PathLike
    from typing import Any, Literal

    Directory = str | PathLike[str]

__all__ = [
    "FastFinder",
    "disable",
    "enable",
    "implementation",
    "is_enabled",
    "obstacles",
    "stats",
]
__version__ = "0.1.0"

_why_python: str | None = None
_why_off: str | None = None
_route: str | None = None  # what switched fastimport on at start-up
_installed: "dict[str, Any]" = {}  # the settings given to `fastimport install`
_in_force: "dict[str, Any]" = {}

try:
    if _settings.switch("FASTIMPORT_PURE"):
        raise ImportError("FASTIMPORT_PURE is set")
    import fastimport._native as _core
except ImportError as _error:
    _why_python = str(_error)
    import fastimport._fallback as _core  # type: ignore[no-redef]

FastFinder = _core.FastFinder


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
    global _why_off
    trees = None if frozen is None else _settings.frozen_argument(frozen)
    directory = None if cache is None or cache is False else _settings.directory(cache, "cache")
    _settings.switch("FASTIMPORT")  # Reports a word that may have been meant as "off".
    if _settings.vetoed():
        disable()
        _why_off = "FASTIMPORT=0 is set"
        return

    if trees is None:
        trees = _settings.frozen_variable(_installed.get("frozen", []))
    if cache is None:
        directory = _settings.cache_variable(_installed.get("cache"))
    try:
        opened = None if directory is None else _open_cache(directory)
    except OSError as error:
        if cache is not None:
            raise
        _settings.complain(f"{error} (running without a cache)")
        opened = directory = None
    _why_off = _core.activate(_settings.coverage(trees), trees is not False, opened)
    _in_force.update(frozen=trees, cache=directory)


def _open_cache(directory: str) -> object:
    from fastimport._cache import Cache

    return Cache(directory)


def _start(route: str = "FASTIMPORT", **installed: "Any") -> None:
    """Switch on at start-up, where nothing may raise. Installed files call this: keep its form."""
    global _route
    if route == "FASTIMPORT" and not _settings.switch("FASTIMPORT"):
        return
    if _route is None or (installed and not _installed):
        _route = route
        _installed.update(installed)
        try:
            enable()
        except Exception as error:
            _settings.complain(f"staying off: {error!r}")


def disable() -> None:
    """Make the import system stock again."""
    global _why_off
    _why_off = None
    _core.deactivate()


def is_enabled() -> bool:
    """Say whether fastimport is switched on."""
    return _core.is_active()


def implementation() -> 'Literal["native", "python"]':
    """Say whether the compiled extension or the Python fallback is in use."""
    return "native" if _why_python is None else "python"


def obstacles() -> dict[str, str]:
    """Say why parts of fastimport are not at work, by the name of the part."""
    parts = _core.current_obstacles() if is_enabled() else {"finder": _why_off}
    reasons = {"extension": _why_python, **parts}
    return {part: reason for part, reason in reasons.items() if reason}


class Stats:
    """The counters at one moment, since the process began."""

    lookups: int  # searches that fastimport served
    deferred: int  # searches passed to stock because the importer was patched
    listings: int  # directories that fastimport listed
    compiles: int  # source files that had to be compiled
    cache_hits: int  # source files whose code came from the bytecode cache
    cache_misses: int  # source files that the bytecode cache was asked for in vain

    def __init__(self) -> None:
        vars(self).update(_core.counters())

    def __setattr__(self, name: str, value: object = None) -> None:
        raise AttributeError(f"{name} is read-only")

    __delattr__ = __setattr__

    def __repr__(self) -> str:
        return f"Stats({', '.join(f'{name}={count}' for name, count in vars(self).items())})"


def stats() -> Stats:
    """Return the counters."""
    return Stats()
