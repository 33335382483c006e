"""Putting fastimport into the import system, and taking it out again."""

import sys

from fastimport._finder import adopt, release
from fastimport._listing import forget_listings
from fastimport._search import _get_spec, path_hook
from fastimport._state import state
from fastimport._stock import (
    FOLDS_CASE,
    SUPPORTED,
    PathFinder,
    default_hook_details,
    external,
    finder_parts,
    hook_parts,
    is_stock,
    unbound,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def obstacle() -> str | None:
    """Say why fastimport cannot serve lookups now, if it cannot."""
    if not SUPPORTED:
        return "this interpreter is not CPython 3.11 to 3.15"
    if sys.flags.verbose:
        return "-v asks for the stock importer's messages"
    if FOLDS_CASE and external._relax_case():
        return "PYTHONCASEOK is set"
    if type(sys.path_hooks) is not list or type(sys.path_importer_cache) is not dict:
        return "sys.path_hooks or sys.path_importer_cache is not a plain list or dict"
    part = finder_parts.patched()
    loop = unbound(PathFinder, "_get_spec")
    if not (state.enabled or loop is _get_spec or is_stock(loop, "_get_spec")):
        part = "PathFinder._get_spec"
    return part and f"{part} is patched, or not a version that fastimport knows"


def activate(frozen: "Callable[[str], bool] | None", freeze_stores: bool) -> str | None:
    """Switch on with these settings, or say why not."""
    if not state.enabled:
        finder_parts.start()
        hook_parts.start()
        reason = obstacle()
        if reason is not None:
            return reason
    state.settings["frozen"] = frozen
    state.freeze_stores = freeze_stores
    forget_listings()

    if not state.enabled and unbound(PathFinder, "_get_spec") is not _get_spec:
        state.replaced["_get_spec"] = unbound(PathFinder, "_get_spec")
        PathFinder._get_spec = classmethod(_get_spec)
    install_hook()
    state.enabled = True
    for finder in list(sys.path_importer_cache.values()):
        adopt(finder)
    return None


def install_hook() -> None:
    """Go just ahead of the default hook: programs count on zipimporter being first."""
    state.replaced.setdefault("default_hook", None)
    hooks = sys.path_hooks
    for index in reversed(range(len(hooks))):
        details = default_hook_details(hooks[index])
        if details is not None:
            state.replaced.update(loader_details=details, default_hook=hooks[index])
            if path_hook not in hooks:
                hooks.insert(index, path_hook)
            return


def deactivate() -> None:
    """Switch off. Where someone has wrapped a function of ours, it stays and calls stock."""
    state.enabled = False
    forget_listings()
    if unbound(PathFinder, "_get_spec") is _get_spec:
        PathFinder._get_spec = classmethod(state.replaced["_get_spec"])
    while path_hook in sys.path_hooks:
        sys.path_hooks.remove(path_hook)
    for finder in list(sys.path_importer_cache.values()):
        release(finder)


def is_active() -> bool:
    return state.enabled


def counters() -> dict[str, int]:
    return {"lookups": state.lookups, "deferred": state.deferred, "listings": state.listings}
