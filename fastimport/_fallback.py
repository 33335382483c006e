"""Setting up the hot path as plain Python, where the extension is not used."""

from fastimport import _api, _finder, _loading, _metadata, _search
from fastimport._stock import FunctionType, PathFinder, external


def pass_as_importlib() -> None:
    """Do for the fallback's tracebacks and warnings what csrc/cython_hooks.h describes."""
    filename = external._path_stat.__code__.co_filename
    for owner in (_finder, _finder.FastFinder, _search, _loading, _loading.Replay, _metadata):
        for value in vars(owner).values():
            if type(value) is FunctionType and value.__module__.startswith("fastimport."):
                value.__code__ = value.__code__.replace(co_filename=filename)


def load(reason: str) -> object:
    """Return the API: that of a copy still at work, if sys.modules was purged, or else ours."""
    pass_as_importlib()
    _api.reasons["extension"] = reason
    vars(_search._get_spec)["fastimport_api"] = _api
    return getattr(PathFinder._get_spec, "fastimport_api", _api)
