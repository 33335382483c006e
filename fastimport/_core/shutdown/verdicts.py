"""Judging each type by what destroying its instances would run. What is unknown is not harmless."""

from fastimport._core.patching.importlib_names import ModuleSpec
from fastimport._core.shutdown.callbacks import check_weak_reference
from fastimport._core.shutdown.generators import (
    check_async_generator,
    check_coroutine,
    check_generator,
    idle_places,
)
from fastimport._core.shutdown.harmless import HARMLESS_TYPES, HIDDEN_ATTRIBUTES
from fastimport._core.shutdown.inspection import (
    is_idle,
    is_listed,
    is_pythons,
    name_of_class,
)
from fastimport._core.shutdown.natives import (
    check_array,
    check_capsule,
    check_cffi_library,
    check_connection,
    check_dtype,
    check_future,
    check_module,
    check_pybind11_object,
    check_socket,
    check_unknown,
)
from fastimport._core.shutdown.streams import IOBase, check_stream, owned_descriptors
from fastimport._core.system.heap import (
    class_attribute,
    native_attribute,
    type_destructor,
    walk_heap,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from fastimport._core.system.heap import Check

HAVE_GC = 1 << 14
CHECKS: "dict[str, Check]" = {
    "generator": check_generator,
    "coroutine": check_coroutine,
    "async_generator": check_async_generator,
    "module": check_module,
    "PyCapsule": check_capsule,
    "_asyncio.Future": check_future,
    "_asyncio.Task": check_future,
    "_socket.socket": check_socket,
    "sqlite3.Connection": check_connection,
    "_cffi_backend.Lib": check_cffi_library,
    "numpy.ndarray": check_array,
    "numpy.dtype": check_dtype,
}


def reason_in_heap(gc: "Any") -> str | None:
    owned_descriptors.clear()
    idle_places.clear()
    return walk_heap(judge, ModuleSpec, gc.get_objects)


def judge(kind: type, native: type, has_finalizer: bool) -> "Check | None":
    check = check_for(native)
    if not has_finalizer or check is check_unknown:
        return check
    if check is not None and class_attribute(kind, "__del__") is class_attribute(native, "__del__"):
        return check  # It is the native type's own finalizer, which that check knows.
    return check_del if check is None or check is check_stream else check_finalizer


def check_for(native: type) -> "Check | None":
    library, name = type_destructor(native)
    if name == "pybind11_object":
        return check_pybind11_object
    if not (is_listed(HARMLESS_TYPES, (library, name)) or is_of_harmless_kind(native, library)):
        return check_unknown
    if name.startswith("weakref."):
        return check_weak_reference
    if name in HIDDEN_ATTRIBUTES:
        return class_attribute(native, HIDDEN_ATTRIBUTES[name])
    return check_stream if issubclass(native, IOBase) else CHECKS.get(name)


def is_of_harmless_kind(native: type, library: str) -> bool:
    """Know CPython's exceptions and struct sequences, and the classes that mypyc has compiled."""
    if is_pythons(library):
        return issubclass(native, (BaseException, tuple))
    shows_its_fields = native_attribute(native, type, "__flags__") & HAVE_GC
    return bool(shows_its_fields) and class_attribute(native, "__mypyc_attrs__") is not None


def check_finalizer(instance: object, native: type) -> str:
    return f"{name_of_class(type(instance))} has a finalizer"


def check_del(instance: object, native: type) -> str | None:
    is_harmless = is_idle(instance, class_attribute(type(instance), "__del__"))
    return None if is_harmless else check_finalizer(instance, native)
