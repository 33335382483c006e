"""Loading `fastimport._native_optional`, perhaps amid mocks or after a purge of sys.modules."""

import builtins
import sys

from fastimport._core.patching.importlib_names import ModuleSpec, ModuleType
from fastimport._core.system.unpatched import unpatched

# An extension looks up its builtins once, as it loads. csrc/cython_hooks.h sends it here.
BUILTINS_AT_LOAD = builtins.__dict__.copy()


def load_second_extension(core: ModuleType) -> ModuleType:
    """Load the one that lies beside *core*, or raise OSError."""
    before, _, suffix = str(core.__spec__ and core.__spec__.origin).rpartition("_native")
    spec = ModuleSpec(
        "fastimport._native_optional", None, origin=f"{before}_native_optional{suffix}"
    )
    saved_builtins = ModuleType("builtins")
    saved_builtins.__dict__.update(BUILTINS_AT_LOAD)
    other_core = sys.modules.get("fastimport._native")
    try:
        sys.modules.update({"fastimport._native": core, "fastimport._builtins": saved_builtins})
        module = unpatched.create_dynamic(spec)
        module.__spec__ = spec
        unpatched.exec_dynamic(module)
    except Exception as error:
        raise OSError(f"cannot load {spec.name}: {error}; install fastimport again") from None
    finally:
        sys.modules.pop("fastimport._builtins", None)
        if other_core is not None:
            sys.modules["fastimport._native"] = other_core
    return module
