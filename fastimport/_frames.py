"""Keeping the fallback out of tracebacks and warnings, as csrc/frameless.h does the extension."""

from fastimport import _finder, _loading, _metadata, _search
from fastimport._stock import FunctionType, external


def pass_as_importlib() -> None:
    """Give importlib's file name to the functions that run between importlib's own.

    CPython knows importlib's frames by that name, and trims them only in an unbroken run.
    """
    filename = external._path_stat.__code__.co_filename
    for owner in (_finder, _finder.FastFinder, _search, _loading, _loading.Replay, _metadata):
        for value in vars(owner).values():
            if type(value) is FunctionType and value.__module__.startswith("fastimport."):
                value.__code__ = value.__code__.replace(co_filename=filename)
