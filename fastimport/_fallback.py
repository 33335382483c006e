"""Setting up the core as plain Python, where the extension is not used."""

import builtins
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType

CORE = "fastimport._core"
IMPORTLIB = "<frozen importlib._bootstrap_external>"


def pass_for_importlib(function: "Callable[..., object]") -> None:
    if "__compiled__" not in globals():  # Nuitka's functions cannot be changed.
        function.__code__ = function.__code__.replace(co_filename=IMPORTLIB)


def behave_as_compiled(module: "ModuleType") -> None:
    """Give a module of the core three traits that the extension has."""
    # Under -X lazy_imports=all, a first use would start an import in the middle of another.
    values = [getattr(module, name) for name in list(vars(module))]
    # Programs patch builtins too.
    vars(module).update(vars(builtins) | vars(module))
    # csrc/cython_hooks.h says why tracebacks must take us for importlib.
    classes = [value for value in values if type(value) is type]
    for value in values + [member for each in classes for member in vars(each).values()]:
        if type(value) is type(load) and value.__globals__ is vars(module):
            pass_for_importlib(value)


def without_our_frames(function: "Callable[..., object]") -> "Callable[..., object]":
    """Do for an interceptor what csrc/cython_hooks.h does in the extension."""

    def call(*args: object, **kwargs: object) -> object:
        try:
            return function(*args, **kwargs)
        except BaseException as error:
            first = error.__traceback__
            while first and str(first.tb_frame.f_globals.get("__name__")).startswith(
                "fastimport._"
            ):
                first = first.tb_next
            error.__traceback__ = first
            raise

    pass_for_importlib(call)  # Warnings skip such frames.
    return call


def load(reason: str) -> object:
    """Return the core: that of a copy still at work, if sys.modules was purged, or else ours."""
    __import__(CORE)
    done: set[str] = set()
    while pending := {name for name in list(sys.modules) if name.startswith(CORE)} - done:
        done |= pending
        for name in pending:
            behave_as_compiled(sys.modules[name])
    interceptor = sys.modules[f"{CORE}.compilers.interception"].Interceptor
    interceptor.__call__ = without_our_frames(interceptor.__call__)
    core = sys.modules[CORE]
    core.reasons["extension"] = reason
    vars(sys.modules[f"{CORE}.finding.hook"].path_hook)["fastimport_core"] = core
    marks = [
        vars(hook).get("fastimport_core") for hook in sys.path_hooks if type(hook) is type(load)
    ]
    return next(filter(None, marks), core)
