"""Giving a path entry its finder."""

import sys

from fastimport._core.finder.fast_finder import (
    attach,
    fast_finder,
    probed_listing,
    stock_listing,
    with_listdir_event,
)
from fastimport._core.finder.listing import (
    Listing,
    frozen_trees,
    packed_listing,
    read_listing,
)
from fastimport._core.patching.detection import finder_parts, hook_parts
from fastimport._core.patching.finder_internals import is_absolute, new_finder
from fastimport._core.patching.importlib_names import zipimporter
from fastimport._core.patching.known_versions import default_hook_details
from fastimport._core.state import state
from fastimport._core.system.calls import UNREACHABLE, directory_mtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from fastimport._core.patching.importlib_names import FileFinder, LoaderDetails


class DefaultHook:
    """The hook that gives directories their FileFinders, and the loaders that it was made with."""

    function: "Callable[[str], Any] | None" = None
    details: "LoaderDetails"


default_hook = DefaultHook()


def install_hook() -> None:
    """Go just ahead of the default hook: programs count on zipimporter being first."""
    hooks = sys.path_hooks
    for index in reversed(range(len(hooks))):
        details = default_hook_details(hooks[index])
        if details is not None:
            default_hook.details, default_hook.function = details, hooks[index]
            if path_hook not in hooks:
                hooks.insert(index, path_hook)
            return


def remove_hook() -> None:
    while path_hook in sys.path_hooks:
        sys.path_hooks.remove(path_hook)


def path_hook(path: str) -> "FileFinder":
    """Answer as the default hook would, if that is next in line, but with a FastFinder.

    It asks no other hook, since that one may be asking all the others in turn.
    """
    default = default_hook.function
    assert default is not None
    hooks = [*sys.path_hooks, None]
    following = [hooks[index + 1] for index, hook in enumerate(hooks) if hook is path_hook]
    if following and following[0] is not default:
        raise ImportError("left to the hooks that follow", path=path)
    # Another thread may be removing us, and then our caller would skip the default hook.
    if not state.enabled or type(path) is not str:
        return default(path)
    if finder_parts.patched() or hook_parts.patched():
        raise ImportError("left to the default hook", path=path)
    # Adopting the default hook's finder would raise an audit event.
    return new_finder(fast_finder, default(path).path, default_hook.details)


def hooks_are_stock() -> bool:
    """Say whether a directory would reach the default hook past only zipimporter and us."""
    hooks: list[Any] = sys.path_hooks[:3] if type(sys.path_hooks) is list else []
    return (
        len(hooks) == 3
        and hooks[0] is zipimporter
        and hooks[1] is path_hook
        and hooks[2] is default_hook.function
        and hook_parts.patched() is None
    )


def first_visit(entry: str) -> "tuple[FileFinder, Listing] | None":
    """Give a directory its finder and listing. The hooks' verdict on a directory is known."""
    if not is_absolute(entry) or not hooks_are_stock():
        return None
    listing = probed_listing(entry) or packed_listing(entry, None)
    frozen = listing is not None or frozen_trees().is_frozen(entry)
    listing = listing or read_listing(entry, frozen)  # Only a directory has one.
    mtime = directory_mtime(entry) if listing is None else listing.mtime
    if mtime == UNREACHABLE:
        return None
    finder = sys.path_importer_cache[entry] = new_finder(fast_finder, entry, default_hook.details)
    listing = (
        stock_listing(finder, mtime, frozen) if listing is None else with_listdir_event(listing)
    )
    return finder, attach(finder, listing)
