"""Faster imports with the stock importer's answers: `import fastimport; fastimport.enable()`."""

# Every start-up pays for this file, often without a .pyc. The rest is in the extension.
import _frozen_importlib
import _frozen_importlib_external
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType


def _extension() -> "ModuleType":
    os, posix = sys.modules.get("os"), sys.modules.get("posix")  # Under -S there is no os.
    pure = (
        os.environ.get("FASTIMPORT_PURE")
        if os
        else not posix or b"FASTIMPORT_PURE" in posix.environ
    )
    if pure and pure != "0":
        from fastimport._core.parsing import switch

        if switch("FASTIMPORT_PURE"):
            raise ImportError("FASTIMPORT_PURE is set")
    # By its file name, since an import statement would first list this directory.
    name = "fastimport._native"
    # Nuitka renames extensions to the shortest suffix.
    suffix = _frozen_importlib_external.EXTENSION_SUFFIXES[-("__compiled__" in globals())]
    path = __file__.rpartition("__init__")[0] + "_native" + suffix
    loader = _frozen_importlib_external.ExtensionFileLoader(name, path)
    spec = _frozen_importlib.ModuleSpec(name, loader, origin=path)
    module = loader.create_module(spec)
    module.__spec__ = spec
    loader.exec_module(module)
    module.optional.source = module
    return sys.modules.setdefault(name, module)


if TYPE_CHECKING:
    from fastimport._core import exports as _running
else:
    try:
        _running = _extension()
    except Exception as _error:
        from fastimport._fallback import load

        _running = load(str(_error))
        del load

__all__ = ["FastFinder", "disable", "enable", "implementation", "is_enabled", "obstacles", "stats"]
__version__ = "0.2.0"

FastFinder = _running.FastFinder
disable = _running.disable
enable = _running.enable
implementation = _running.implementation
is_enabled = _running.is_enabled
obstacles = _running.obstacles
stats = _running.stats
_start = _running.start
