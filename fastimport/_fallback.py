"""The hot path as plain Python: the same source and the same names as the extension."""

from fastimport import _finder, _loading, _metadata, _search
from fastimport._activation import activate, deactivate
from fastimport._api import (
    disable,
    enable,
    implementation,
    in_force,
    is_enabled,
    obstacles,
    reasons,
    routes,
    start,
    stats,
)
from fastimport._finder import FastFinder
from fastimport._settings import complaints
from fastimport._stock import FunctionType, external

__all__ = [
    *("FastFinder", "activate", "complaints", "deactivate", "disable", "enable", "implementation"),
    *("in_force", "is_enabled", "obstacles", "reasons", "routes", "start", "stats"),
]


def pass_as_importlib(*owners: object) -> None:
    """Have tracebacks and warnings skip these functions as they skip importlib's own.

    CPython knows importlib's frames by file name, and trims them only in an unbroken run.
    """
    filename = external._path_stat.__code__.co_filename
    for owner in owners:
        for value in vars(owner).values():
            if type(value) is FunctionType and value.__module__.startswith("fastimport."):
                value.__code__ = value.__code__.replace(co_filename=filename)


pass_as_importlib(_finder, FastFinder, _search, _loading, _loading.Replay, _metadata)
