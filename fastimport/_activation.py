"""Putting fastimport into the import system, and taking it out again."""

import sys

from fastimport._finder import adopt, release
from fastimport._listing import forget_listings
from fastimport._loading import _get_cached, get_code
from fastimport._metadata import find_distributions
from fastimport._search import _get_spec, path_hook
from fastimport._state import state
from fastimport._stock import (
    FOLDS_CASE,
    SUPPORTED,
    Method,
    NamespacePath,
    PathFinder,
    SourceFileLoader,
    SourceLoader,
    bare,
    compiler_parts,
    default_hook_details,
    external,
    finder_parts,
    hook_parts,
    is_stock,
    loader_parts,
    missing,
)
from fastimport._system import borrow_functions, system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

STAND_INS: "tuple[tuple[Any, str, Any], ...]" = (
    (PathFinder, "_get_spec", classmethod(_get_spec)),
    (PathFinder, "find_distributions", staticmethod(find_distributions)),
    (SourceLoader, "get_code", Method(get_code)),
    (external, "_get_cached", _get_cached),
)


def unknown(name: str | None) -> str | None:
    return name and f"the importer's {name} is patched, or not a version that fastimport knows"


def finder_obstacle() -> str | None:
    if not SUPPORTED:
        return "this interpreter is not CPython 3.11 to 3.15"
    if sys.flags.verbose:
        return "-v asks for the stock importer's messages"
    if type(sys.path_hooks) is not list or type(sys.path_importer_cache) is not dict:
        return "sys.path_hooks or sys.path_importer_cache is not a plain list or dict"
    reason = unknown(missing[0] if missing else borrow_functions() or finder_parts.patched())
    if reason is None and FOLDS_CASE and external._relax_case():
        return "PYTHONCASEOK is set"
    return reason


def current_obstacles() -> dict[str, str | None]:
    """Say why each part steps aside now, if it does."""
    ours = bare(vars(PathFinder).get("_get_spec")) is _get_spec
    finder = finder_obstacle() or unknown(None if ours else "_get_spec")
    ours = type(SourceFileLoader.get_code) is Method
    loader = unknown(loader_parts.patched() if ours else "get_code")
    if external._get_cached is not _get_cached:
        loader = loader or unknown("_get_cached")
    cache = state.settings["cache"]
    cache = cache and (loader or unknown(compiler_parts.patched()) or cache.failures[0])
    return {"finder": finder, "loader": loader, "cache": cache}


def activate(
    frozen: "Callable[[str], bool] | None", freeze_stores: bool, cache: object
) -> str | None:
    """Switch on with these settings, or say why not."""
    if not state.enabled:
        loop = bare(vars(PathFinder).get("_get_spec"))
        known = loop is _get_spec or is_stock(loop, "_get_spec")
        reason = finder_obstacle() or unknown(None if known else "_get_spec")
        if reason is not None:
            return reason
    # A first look raises audit events, which an import must not.
    hook_parts.patched(), loader_parts.patched(), cache and compiler_parts.patched()
    try:
        system.acquire_lock()  # No import searches meanwhile, and no other thread switches.
        state.settings.update(frozen=frozen, cache=cache)
        state.freeze_stores = freeze_stores
        state.epoch = NamespacePath._epoch
        forget_listings()
        for owner, name, stand_in in STAND_INS:
            function = bare(vars(owner).get(name))
            if is_stock(function, name):
                state.replaced[name] = function
                setattr(owner, name, stand_in)
        install_hook()
        state.enabled = True
        for finder in list(sys.path_importer_cache.values()):
            adopt(finder)
    finally:
        system.release_lock()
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
    try:
        system.acquire_lock()
        state.enabled = False
        forget_listings()
        for owner, name, stand_in in STAND_INS:
            if bare(vars(owner).get(name)) is bare(stand_in):
                function = state.replaced[name]
                wrapped = bare(stand_in) is not stand_in
                setattr(owner, name, type(stand_in)(function) if wrapped else function)
        while path_hook in sys.path_hooks:
            sys.path_hooks.remove(path_hook)
        for finder in list(sys.path_importer_cache.values()):
            release(finder)
    finally:
        system.release_lock()
