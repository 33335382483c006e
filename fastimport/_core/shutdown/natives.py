"""Checks for native objects that are harmless only in some states."""

import sys

from fastimport._core.patching.module_internals import file_of
from fastimport._core.shutdown.harmless import (
    HARMLESS_CAPSULES,
    HARMLESS_STATES,
    HARMLESS_TYPES,
)
from fastimport._core.shutdown.inspection import is_listed, name_of_class
from fastimport._core.system.heap import (
    capsule_destructor,
    class_attribute,
    native_attribute,
    state_destructor,
)


def unknown_destructor(what: str) -> str:
    return f"the destructor of {what} is not known"


def check_unknown(instance: object, native: type) -> str:
    return unknown_destructor(name_of_class(native))


def check_module(module: object, native: type) -> str | None:
    destructor = state_destructor(module)
    if destructor is None or is_listed(HARMLESS_STATES, destructor):
        return None
    return unknown_destructor(f"the module {destructor[1]}")


def check_capsule(capsule: object, native: type) -> str | None:
    destructor = capsule_destructor(capsule)
    if destructor is None or is_listed(HARMLESS_CAPSULES, destructor):
        return None
    return unknown_destructor(f"a capsule ({destructor[1]}) from {destructor[0] or 'Python'}")


def check_socket(socket: object, native: type) -> str | None:
    return None if native_attribute(socket, native, "fileno")() == -1 else "a socket is open"


def check_connection(connection: object, native: type) -> str | None:
    try:
        native_attribute(connection, native, "total_changes")
    except Exception as error:
        if "closed database" in str(error):
            return None
    return "an SQLite connection is open"


def check_future(future: object, native: type) -> str | None:
    is_done = native_attribute(future, native, "_state") != "PENDING"
    if is_done and not native_attribute(future, native, "_log_traceback"):
        return None
    return "an asyncio future is pending, or has an exception that nobody retrieved"


def check_pybind11_object(instance: object, native: type) -> str | None:
    """All of pybind11's classes share one destructor, which calls each one's own."""
    kind = type(instance)
    is_enum = class_attribute(kind, "__entries") is not None
    name = name_of_class(kind)
    library = file_of(name.rpartition(".")[0])
    if is_enum or (type(library) is str and is_listed(HARMLESS_TYPES, (library, name))):
        return None
    return unknown_destructor(name)


def check_cffi_library(library: object, native: type) -> str | None:
    """One that is compiled into a module stays loaded. dlclose() runs the others' destructors."""
    for module in sys.modules.copy().values():
        if module is library:
            return None
    return "cffi would unload a library"


def check_array(array: object, native: type) -> str | tuple[object, ...] | memoryview:
    base, dtype = native_attribute(array, native, "base"), native_attribute(array, native, "dtype")
    if base is not None:
        is_pending = native_attribute(array, native, "flags").writebackifcopy
        return "a NumPy array is waiting to be written back" if is_pending else (base, dtype)
    if not dtype.hasobject or dtype.kind == "T":  # That is for strings.
        return (dtype,)
    if dtype.kind == "O" and dtype.metadata is None:
        return memoryview(native_attribute(array, native, "view")(type=native).ravel("K"))
    return "a NumPy array has objects in its records or its dtype"


def check_dtype(dtype: object, native: type) -> tuple[object, ...]:
    metadata = native_attribute(dtype, native, "metadata") or {}
    fields = native_attribute(dtype, native, "fields") or {}
    return (*metadata.values(), *fields.values(), native_attribute(dtype, native, "base"))
