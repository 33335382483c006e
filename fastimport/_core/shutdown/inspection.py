"""Asking objects about themselves, and looking them up in the tables of harmless.py.

No code of the program's may run, so a class is never hashed, compared or asked for an attribute,
and isinstance() is not used.
"""

from fastimport._core.patching.importlib_names import STANDARD_LIBRARY, FunctionType, ModuleSpec
from fastimport._core.patching.module_internals import file_of
from fastimport._core.shutdown.harmless import IDLE_STATES, NOT_NONE, ORIGINAL
from fastimport._core.system.heap import class_attribute
from fastimport._core.system.unpatched import SEPARATOR, WINDOWS, BuiltinType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from fastimport._core.system.heap import Destructor

GetSetDescriptor: type = type(FunctionType.__code__)
MethodDescriptor: type = type(list.append)
MethodType: type = type(ModuleSpec("", None).__repr__)
SlotWrapper: type = type(object.__init__)
ABSENT = object()


def name_of_class(kind: type) -> str:
    return type.__repr__(kind).removeprefix("<class '").removesuffix("'>")


def origin_of(function: "Any") -> str:
    """Return "module:qualified name" for a Python function or a property's getter, or else ""."""
    function = function.fget if type(function) is property else function
    module = dict.get(function.__globals__, "__name__") if type(function) is FunctionType else None
    return f"{module}:{function.__code__.co_qualname}" if type(module) is str else ""


def has_plain_attributes(kind: type) -> bool:
    return (
        type(class_attribute(kind, "__getattribute__")) is SlotWrapper
        and class_attribute(kind, "__getattr__") is None
    )


def plain_attribute(instance: object, name: str) -> "Any":
    """Return an attribute, or ABSENT if it is missing or if the program's code would give it."""
    kind = type(instance)
    in_class = type(class_attribute(kind, name))
    is_inert = in_class is FunctionType or in_class is MethodDescriptor
    is_inert = is_inert or in_class is bool or in_class is type(None)
    return getattr(instance, name, ABSENT) if is_inert and has_plain_attributes(kind) else ABSENT


def is_inherited(instance: object, name: str) -> bool:
    """Say whether an instance has the method of its class, and no replacement of its own."""
    method, bound = class_attribute(type(instance), name), plain_attribute(instance, name)
    if type(method) is MethodDescriptor and issubclass(type(bound), BuiltinType):
        return bound.__self__ is instance and bound.__name__ == name
    is_bound = type(bound) is MethodType
    return type(method) is property or (is_bound and bound.__func__ is method)


def is_idle(instance: object, function: object) -> bool:
    """Say whether this is a known function of a finalizer, which would find nothing to do."""
    origin = origin_of(function)
    if origin not in IDLE_STATES:
        return False
    module = origin.partition(":")[0]
    for name, expected in IDLE_STATES[origin].items():
        if expected is ORIGINAL:
            method = origin_of(class_attribute(type(instance), name))
            holds = method.partition(":")[0] == module and is_inherited(instance, name)
        else:
            holds = has_value(instance, name, expected)
        if not holds:
            return False
    return True


def has_value(value: object, path: str, expected: object) -> bool:
    for name in path.split("."):
        value = plain_attribute(value, name)
    if expected is NOT_NONE:
        return value is not None and value is not ABSENT
    return type(value) is type(expected) and value == expected


class Names:
    """The names that a table lists for one package. Each has at most two stars."""

    def __init__(self, text: str) -> None:
        self.exact = set(text.split())
        self.patterns = [name.split("*") for name in self.exact if "*" in name]

    def has(self, name: str) -> bool:
        if name in self.exact:
            return True
        for parts in self.patterns:
            if name.startswith(parts[0]) and name.endswith(parts[-1]) and parts[1] in name:
                return True
        return False


parsed_names: dict[str, Names] = {}  # Few of them are ever needed, and none before the exit.


def is_pythons(library: str) -> bool:
    directory = library.rpartition(SEPARATOR)[0]
    if WINDOWS and library:
        return directory.lower() == f"{STANDARD_LIBRARY}".lower().removesuffix("lib") + "dlls"
    return not library or directory.endswith("/lib-dynload")


def is_listed(table: dict[str, str], destructor: "Destructor") -> bool:
    library, name = destructor
    for package in ("python", "") if is_pythons(library) else table:
        text = table.get(package)
        if text is not None and is_library_of(package, library):
            names = parsed_names.get(text) or parsed_names.setdefault(text, Names(text))
            if names.has(name):
                return True
    return False


def is_library_of(package: str, library: str) -> bool:
    if package == "python":
        return is_pythons(library)
    if package == "mypyc":
        return "__mypyc." in library.rpartition(SEPARATOR)[2]
    file = file_of(package)
    if type(file) is not str:
        return not package
    directory, is_package, _ = file.rpartition(f"{SEPARATOR}__init__.")
    return library.startswith(directory + SEPARATOR) if is_package else library == file
