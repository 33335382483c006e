"""Weak references, whose callbacks run when their objects are destroyed."""

from fastimport._core.patching.importlib_names import FunctionType
from fastimport._core.shutdown.harmless import HARMLESS_CALLBACKS, HARMLESS_PYTHON_CALLBACKS
from fastimport._core.shutdown.inspection import (
    is_listed,
    name_of_class,
    origin_of,
)
from fastimport._core.system.heap import (
    callback_of,
    class_attribute,
    native_attribute,
    type_destructor,
)
from fastimport._core.system.unpatched import BuiltinType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

WEAK_METHOD = "weakref:WeakMethod.__new__.<locals>."
# Builtins that were found harmless, by the id of the type of their __self__ and by their name.
cleared_callbacks: set[tuple[int, str]] = set()


def check_weak_reference(reference: object, native: type) -> str | None:
    callback = callback_of(reference)
    name = None if callback is None else harmful_callback(callback, 0)
    return name and f"a weak reference has the callback {name}"


def harmful_callback(callback: "Any", depth: int) -> str | None:
    """Name the code that a callback would run, unless that is known bookkeeping."""
    kind = type(callback)
    if kind is BuiltinType:
        return harmful_builtin(callback)
    if kind is FunctionType:
        origin = origin_of(callback)
        if origin.startswith(WEAK_METHOD) and depth < 4:
            cell = callback.__closure__[callback.__code__.co_freevars.index("callback")]
            inner = cell.cell_contents
            return None if inner is None else harmful_callback(inner, depth + 1)
        return None if origin in HARMLESS_PYTHON_CALLBACKS else origin or "of a function"
    library, name = type_destructor(kind)
    if not library and name in ("method", "functools.partial") and depth < 4:
        inner = native_attribute(callback, kind, "__func__" if name == "method" else "func")
        return harmful_callback(inner, depth + 1)
    # Once its exit handler has run, a weakref.finalize calls nothing.
    is_finalize = origin_of(class_attribute(kind, "__call__")) == "weakref:finalize.__call__"
    if is_finalize and class_attribute(kind, "_shutdown") is True:
        return None
    return None if is_listed(HARMLESS_CALLBACKS, (library, name)) else name_of_class(kind)


def harmful_builtin(callback: "Any") -> str | None:
    owner = type(callback.__self__)
    key = id(owner), callback.__name__
    if key not in cleared_callbacks:  # Each abstract class has several.
        library, name = type_destructor(owner)
        if not is_listed(HARMLESS_CALLBACKS, (library, f"{name}.{callback.__name__}")):
            return f"{name}.{callback.__name__}"
        cleared_callbacks.add(key)
    return None
