"""Faster imports with the stock importer's answers: `import fastimport; fastimport.enable()`."""

from fastimport import _settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from os import PathLike
    from typing import Literal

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

try:
    if _settings.switch("FASTIMPORT_PURE"):
        raise ImportError("FASTIMPORT_PURE is set")
    import fastimport._native as _core
except ImportError as _error:
    _why_python = str(_error)
    import fastimport._fallback as _core  # type: ignore[no-redef]

FastFinder = _core.FastFinder


def enable(*, frozen: "bool | Directory | Iterable[Directory] | None" = None) -> None:
    """Serve this process's imports. Calling it again applies the new settings.

    *frozen* names the trees that do not change while the program runs: a directory, several,
    True for every directory or False for none. None takes FASTIMPORT_FROZEN.
    """
    global _why_off
    trees = _settings.frozen_variable() if frozen is None else _settings.frozen_argument(frozen)
    _settings.switch("FASTIMPORT")  # Reports a word that may have been meant as "off".
    if _settings.vetoed():
        disable()
        _why_off = "FASTIMPORT=0 is set"
    else:
        _why_off = _core.activate(_settings.coverage(trees or False), trees is not False)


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
    reasons = {"extension": _why_python, "finder": _core.obstacle() if is_enabled() else _why_off}
    return {part: reason for part, reason in reasons.items() if reason}


class Stats:
    """The counters at one moment, since the process began."""

    lookups: int  # searches that fastimport served
    deferred: int  # calls passed to stock because the importer was patched
    listings: int  # directories that fastimport listed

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
