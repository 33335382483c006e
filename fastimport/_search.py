"""Searching a path: the loop over its entries, and the hook that gives them finders."""

import sys

from fastimport._finder import (
    adopt,
    attach,
    audited,
    candidates_for,
    fast_finder,
    find,
    list_as_stock,
    listing_of,
    namespace_spec,
    new_finder,
    probed_listing,
    serving,
)
from fastimport._listing import is_frozen, read_listing, sketch_key
from fastimport._state import state
from fastimport._stock import (
    HAS_LEGACY_FINDERS,
    NamespacePath,
    PathFinder,
    hook_parts,
    is_absolute,
    zipimporter,
)
from fastimport._syscalls import count_unchanged, directory_mtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

LONG_RUN = 8  # For fewer entries than this, sketches cost more than they save.
STAMP_BATCH = 512  # the most directories that are checked in one call


def _get_spec(cls: "Any", fullname: str, path: "Any", target: "Any" = None) -> "ModuleSpec":
    """Stand in for PathFinder._get_spec. Namespace paths pickle this by its name."""
    if cls is PathFinder and type(fullname) is str and serving():
        entries = path._recalculate() if type(path) is NamespacePath else path
        if type(entries) is list:
            return search(fullname, entries, target)
        if type(entries) is tuple:
            return search(fullname, list(entries), target)
    # Any other iterable could notice us reading ahead.
    return state.replaced["_get_spec"](cls, fullname, path, target)


def search(fullname: str, entries: "list[Any]", target: "Any") -> "ModuleSpec":
    state.lookups += 1
    tail = fullname.rpartition(".")[2]
    key, skip = -1, False
    portions: list[str] = []
    index = 0
    # By index, as a list's iterator goes: finders and other threads may edit the path.
    while index < len(entries):
        try:
            if skip:
                key = sketch_key(tail) if key < 0 else key
                index = skip_misses(entries, index, tail, key)
                if index == len(entries):
                    break
            entry = entries[index]
        except IndexError:  # Another thread has just shortened the path.
            skip = False
            continue
        listings = state.listings
        spec = search_entry(entry, fullname, tail, target)
        index += 1
        # Where one directory had to be listed, the next will likely stop a run too.
        skip = spec is None and len(entries) - index >= LONG_RUN and state.listings == listings
        if spec is None:
            continue
        if spec.loader is not None:
            return spec
        if spec.submodule_search_locations is None:
            raise ImportError("spec missing loader")
        portions.extend(spec.submodule_search_locations)
    return namespace_spec(fullname, portions)


def skip_misses(entries: "list[Any]", index: int, tail: str, key: int) -> int:
    """Return the first index from *index* on whose entry needs a closer look.

    This runs nobody else's code and changes nothing, so it is free to read ahead and check
    a whole run of directories for changes in one call.
    """
    if type(sys.path_importer_cache) is not dict:
        return index
    finders = sys.path_importer_cache
    byte, bit = key >> 3, 1 << (key & 7)
    stamps: list[tuple[str, float]] = []
    positions = []
    while index < len(entries) and len(stamps) < STAMP_BATCH:
        entry = entries[index]
        if type(entry) is not str or entry == "":
            break
        finder: Any = finders.get(entry, False)
        if finder is not None:
            listing = listing_of(finder)
            if listing is None:
                break
            if not listing.sketched:
                listing.draw_sketch()
            if listing.sketch[byte] & bit and candidates_for(finder, listing, tail):
                break
            if not listing.frozen:
                stamps.append(listing.stamp)
                positions.append(index)
        index += 1
    unchanged = count_unchanged(stamps) if stamps else 0
    return positions[unchanged] if unchanged < len(stamps) else index


def search_entry(entry: object, fullname: str, tail: str, target: "Any") -> "ModuleSpec | None":
    if not isinstance(entry, str):
        return None
    finder: Any = False
    if type(entry) is str and entry != "" and type(sys.path_importer_cache) is dict:
        finders = sys.path_importer_cache
        finder = finders.get(entry, False)
        if type(finder) is fast_finder:
            return find(finder, fullname, tail, target, None)
        if finder is False and is_absolute(entry) and hooks_are_stock():
            # For a directory the hooks' verdict is known, and listing it shows that it is one.
            listing = probed_listing(entry) or read_listing(entry, is_frozen(entry))
            mtime = directory_mtime(entry) if listing is None else listing.mtime
            if mtime != -1:
                finder = finders[entry] = new_finder(entry, state.replaced["loader_details"])
                if listing is None:
                    return find(finder, fullname, tail, target, list_as_stock(finder, mtime))
                return find(finder, fullname, tail, target, attach(finder, audited(listing)))
    if finder is False:
        finder = PathFinder._path_importer_cache(entry)
    if finder is None:
        return None
    adopt(finder)
    if type(finder) is fast_finder:
        return find(finder, fullname, tail, target, None)
    if HAS_LEGACY_FINDERS and not hasattr(finder, "find_spec"):
        return PathFinder._legacy_get_spec(fullname, finder)
    return finder.find_spec(fullname, target)


def hooks_are_stock() -> bool:
    """Say whether a directory would reach the default hook past only zipimporter and us."""
    hooks: Any = sys.path_hooks
    return (
        type(hooks) is list
        and len(hooks) >= 3
        and hooks[0] is zipimporter
        and hooks[1] is path_hook
        and hooks[2] is state.replaced["default_hook"]
        and hook_parts.patched() is None
    )


def path_hook(path: str) -> "Any":
    """Answer as the default hook would, if that is next in line, but with a FastFinder.

    It asks no other hook, since that one may be asking all the others in turn.
    """
    default = state.replaced["default_hook"]
    if not state.enabled:  # We may just have been removed, which makes our caller skip a hook.
        return default(path)
    previous = None
    for hook in sys.path_hooks:
        if previous is path_hook and hook is default:
            if type(path) is str and serving() and hook_parts.patched() is None:
                # Adopting the default hook's finder would raise an audit event.
                return new_finder(default(path).path, state.replaced["loader_details"])
        previous = hook
    raise ImportError("left to the hooks that follow", path=path)
