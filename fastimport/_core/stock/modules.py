"""A module on its way in: the attributes that stock gives it, and its lock."""

import sys

from fastimport._core.stock.names import ModuleSpec, ModuleType, bootstrap, external
from fastimport._core.stock.pyc import bytecode_path_for, keeps_bytecode
from fastimport._core.system.borrowed import system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from weakref import ref

SETS_CACHED = sys.version_info < (3, 15)


def private_copy(name: str) -> ModuleType:
    """Make a copy of a built-in module, which is not in sys.modules and which nobody patches."""
    module = system.create_builtin(ModuleSpec(name, None))
    system.exec_builtin(module)
    return module


def imports_under_way() -> "dict[str, ref[object]]":
    """Return each one's lock, which dies as the import ends. The outermost comes first."""
    return bootstrap._module_locks.copy()


def outermost_import() -> "ref[object] | None":
    return next(iter(imports_under_way().values()), None)


def this_thread() -> int:
    return system.get_ident()


def current_import() -> "tuple[str, ref[object]] | None":
    """Return the name and the lock of this thread's innermost import."""
    locks = imports_under_way()
    thread = this_thread()
    for name in reversed(locks):
        if getattr(locks[name](), "owner", None) == thread and type(name) is str:
            return name, locks[name]
    return None


def file_of(name: str) -> object:
    """Return the __file__ of a module in sys.modules, without waking a lazy one."""
    module = sys.modules.get(name)
    return module.__dict__.get("__file__") if type(module) is ModuleType else None


def is_from_source(spec: ModuleSpec) -> bool:
    """Say whether this is the spec of a .py file, as a finder has just made it."""
    return (
        type(spec) is ModuleSpec
        and type(spec.name) is str
        and spec.loader is not None
        and spec._set_fileattr is True
        and spec._cached is None
        and type(spec.origin) is str
        and spec.origin.endswith(".py")
        and ".py" in external.SOURCE_SUFFIXES
        and keeps_bytecode()
    )


def is_blank(module: ModuleType) -> bool:
    if type(module) is not ModuleType:
        return False
    attributes = module.__dict__
    return (
        len(attributes) == 5
        and attributes.get("__name__") is not None
        and attributes.get("__doc__", False) is None
        and attributes.get("__loader__", False) is None
        and attributes.get("__package__", False) is None
        and "__spec__" in attributes
    )


def fill_in(module: ModuleType, spec: ModuleSpec) -> None:
    """Give a blank module its attributes, from the spec of a source file."""
    attributes, locations = module.__dict__, spec.submodule_search_locations
    attributes["__loader__"] = spec.loader
    attributes["__package__"] = spec.name.rpartition(".")[0] if locations is None else spec.name
    attributes["__spec__"] = spec
    if locations is not None:
        attributes["__path__"] = locations
    attributes["__file__"] = spec.origin
    if SETS_CACHED:
        attributes["__cached__"] = spec._cached = bytecode_path_for(attributes["__file__"])
