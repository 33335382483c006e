"""Setting up the core and the optional features as plain Python, where no extension is used."""

import builtins
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType

PACKAGES = ("fastimport._core", "fastimport._optional")
IMPORTLIB = "<frozen importlib._bootstrap_external>"

# CPython knows importlib's frames by their file name. It hides an unbroken run of them from a
# traceback, and a warning's stacklevel skips them. So the functions through which a finder,
# a loader, a compiler or a module's code is called must have that file name too.
AMID_IMPORTLIB = """
    get_spec search search_entry ask_finder finder_for entries_of path_hook FastFinder.find_spec
    find_in_listing file_spec FunctionProxy.__call__ get_code code_in PrereadLoader.source_to_code
    SourceCache.code_for noting_warnings ExecThenPatch.__call__ Interceptor.__call__
    Interceptor.serve_alone Interceptor.pass_on BuiltinInterceptor.pass_on RegexInterceptor.serve
    GeneratedCodeInterceptor.serve ZipInterceptor.serve PytestInterceptor.serve
""".split()


def pass_for_importlib(function: "Callable[..., object]") -> None:
    """Take importlib's file name, and say in the function's name that it is ours."""
    if "__compiled__" not in globals():  # Nuitka's functions cannot be changed.
        name = f"{function.__module__}.{function.__qualname__}"
        function.__code__ = function.__code__.replace(co_filename=IMPORTLIB, co_name=name)


def behave_as_compiled(module: "ModuleType") -> None:
    """Give one of our modules three traits that the extension has."""
    # Under -X lazy_imports=all, a first use would start an import in the middle of another.
    values = [getattr(module, name) for name in list(vars(module))]
    # Programs patch builtins too.
    vars(module).update(vars(builtins) | vars(module))
    classes = [value for value in values if type(value) is type]
    for value in values + [member for each in classes for member in vars(each).values()]:
        is_own = type(value) is type(load) and value.__globals__ is vars(module)
        if is_own and value.__code__.co_qualname in AMID_IMPORTLIB:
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
    # Both at once, since after a purge the optional features would import a second core.
    from fastimport._core import exports as core
    from fastimport._core.finder.path_hook import path_hook
    from fastimport._optional import exports as optional
    from fastimport._optional.cache.compilers.interception import Interceptor

    done: set[str] = set()
    while pending := {name for name in list(sys.modules) if name.startswith(PACKAGES)} - done:
        done |= pending
        for name in pending:
            behave_as_compiled(sys.modules[name])
    Interceptor.__call__ = without_our_frames(Interceptor.__call__)  # type: ignore[method-assign]
    core.optional.source = optional
    core.startup_obstacles["extension"] = reason
    vars(path_hook)["fastimport_core"] = core
    marks = [
        vars(hook).get("fastimport_core") for hook in sys.path_hooks if type(hook) is type(load)
    ]
    return next(filter(None, marks), core)


def show_bundlers_the_extensions() -> None:
    """Nothing calls this. PyInstaller and Nuitka read it, since they cannot follow __init__.py."""
    import fastimport._native  # type: ignore[import-not-found]
    import fastimport._native_optional  # type: ignore[import-not-found]  # noqa: F401
