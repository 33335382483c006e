"""A module on its way in: its lock, and who holds it."""

import sys

from fastimport._core.patching.importlib_names import ModuleSpec, ModuleType, bootstrap
from fastimport._core.system.unpatched import unpatched

TYPE_CHECKING = False
if TYPE_CHECKING:
    from weakref import ref


def private_copy(name: str) -> ModuleType:
    """Make a copy of a built-in module, which is not in sys.modules and which nobody patches."""
    module = unpatched.create_builtin(ModuleSpec(name, None))
    unpatched.exec_builtin(module)
    return module


def imports_under_way() -> "dict[str, ref[object]]":
    """Return each one's lock, which dies as the import ends. The outermost comes first."""
    return bootstrap._module_locks.copy()


def outermost_import() -> "ref[object] | None":
    return next(iter(imports_under_way().values()), None)


def this_thread() -> int:
    return unpatched.get_ident()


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


def is_loading(spec: object) -> bool:
    return getattr(spec, "_initializing", False) is True
