"""Setting up the core as plain Python, where the extension is not used."""

import builtins
import sys

from fastimport import _api, _search, _stock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

IMPORTLIB = "<frozen importlib._bootstrap_external>"


def behave_as_compiled(module: "ModuleType") -> None:
    """Give a module of the core three traits that the extension has."""
    # Under -X lazy_imports=all, a first use would start an import in the middle of another.
    values = [getattr(module, name) for name in list(vars(module))]
    # Programs patch builtins too.
    vars(module).update(vars(builtins) | vars(module))
    # csrc/cython_hooks.h says why tracebacks must take us for importlib.
    classes = [value for value in values if type(value) is type]
    for value in values + [member for each in classes for member in vars(each).values()]:
        if type(value) is _stock.FunctionType and value.__globals__ is vars(module):
            value.__code__ = value.__code__.replace(co_filename=IMPORTLIB)


def load(reason: str) -> object:
    """Return the API: that of a copy still at work, if sys.modules was purged, or else ours."""
    _api.reasons["extension"] = reason
    done = {__name__, "fastimport._native"}
    while pending := {name for name in list(sys.modules) if name.startswith("fastimport._")} - done:
        done |= pending
        for name in pending:
            behave_as_compiled(sys.modules[name])
    vars(_search._get_spec)["fastimport_api"] = _api
    return getattr(_stock.PathFinder._get_spec, "fastimport_api", _api)
