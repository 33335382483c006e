"""Searching a path: the loop over its entries."""

import sys

from fastimport._core.finder.fast_finder import (
    can_serve,
    current_listing,
    fast_finder,
    find_in_listing,
    listing_of,
    make_fast,
    make_stock,
    may_find,
)
from fastimport._core.finder.listing import (
    filter_bit,
    forget_listings,
)
from fastimport._core.finder.path_hook import first_visit, install_hook, remove_hook
from fastimport._core.patching.detection import finder_parts, hook_parts
from fastimport._core.patching.finder_internals import (
    ask_finder,
    entries_of,
    finder_for,
    ignores_case,
    invalidations,
    namespace_spec,
    searches_as_stock,
)
from fastimport._core.patching.importlib_names import (
    FileFinder,
    PathFinder,
    missing_names,
)
from fastimport._core.patching.known_versions import SUPPORTED, patch_obstacle
from fastimport._core.patching.patches import (
    postponed_patches,
    retry_postponed_patches,
    search_patch,
)
from fastimport._core.state import Feature, active, state
from fastimport._core.stats import counters
from fastimport._core.system.calls import count_unchanged
from fastimport._core.system.unpatched import never_unpatched

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

LONG_RUN = 8  # For fewer entries than this, prefix filters cost more than they save.
BATCH = 512  # the most directories that are checked in one call


class FinderFeature(Feature):
    name = "finder"

    def install(self) -> None:
        hook_parts.patched()  # A first look raises audit events, which an import must not.
        state.invalidations = invalidations()
        forget_listings()
        search_patch.apply(get_spec)
        install_hook()
        for finder in list(sys.path_importer_cache.values()):
            make_fast(finder)

    def remove(self) -> None:
        search_patch.undo()
        remove_hook()
        for finder in list(sys.path_importer_cache.values()):
            make_stock(finder)

    def obstacle(self) -> str | None:
        if not SUPPORTED:
            return "this interpreter is not CPython 3.11 to 3.15"
        if sys.flags.verbose:
            return "-v asks for the stock importer's messages"
        if type(sys.path_hooks) is not list or type(sys.path_importer_cache) is not dict:
            return "sys.path_hooks or sys.path_importer_cache is not a plain list or dict"
        part = missing_names[0] if missing_names else never_unpatched() or finder_parts.patched()
        if part is not None:
            return patch_obstacle(part)
        if ignores_case():
            return "PYTHONCASEOK is set"
        return search_patch.obstacle() if state.enabled or not search_patch.holds_stock() else None


def get_spec(
    cls: type, fullname: str, path: object, target: "ModuleType | None" = None
) -> "ModuleSpec":
    """Stand in for the loop behind PathFinder.find_spec()."""
    if postponed_patches:
        retry_postponed_patches()
    if (cls is PathFinder or searches_as_stock(cls)) and type(fullname) is str and can_serve():
        entries = entries_of(path)
        if type(entries) is list or type(entries) is tuple:
            spec = search(fullname, entries if type(entries) is list else list(entries), target)
            pack = active.pack
            if pack is not None:
                pack.search_ended(fullname, path, spec)
            return spec
    # Any other iterable could notice us reading ahead.
    return search_patch.stock(cls, fullname, path, target)


def search(fullname: str, entries: list[object], target: "ModuleType | None") -> "ModuleSpec":
    counters.lookups += 1
    tail = fullname.rpartition(".")[2]
    skip, reach = False, BATCH
    portions: list[str] = []
    index = 0
    # By index, as a list's iterator goes: finders and other threads may edit the path.
    while index < len(entries):
        try:
            if skip:
                start, index = index, skip_misses(entries, index, tail, reach)
                reach = min(BATCH, 2 * (index - start) + 2)  # What is read ahead may be wasted.
                if index == len(entries):
                    break
            entry = entries[index]
        except IndexError:  # Another thread has just shortened the path.
            skip = False
            continue
        listings = counters.listings
        spec = search_entry(entry, fullname, tail, target)
        index += 1
        # Where one directory had to be listed, the next will likely stop a run too.
        skip = spec is None and len(entries) - index >= LONG_RUN and counters.listings == listings
        if spec is None:
            continue
        if spec.loader is not None:
            return spec
        if spec.submodule_search_locations is None:
            raise ImportError("spec missing loader")
        portions.extend(spec.submodule_search_locations)
    return namespace_spec(fullname, portions)


def skip_misses(entries: list[object], index: int, tail: str, reach: int) -> int:
    """Return the first index from *index* on whose entry needs a closer look.

    This runs nobody else's code and changes nothing, so it is free to read ahead and check
    a whole run of directories for changes in one call.
    """
    # Stock takes "" for the working directory, so a finder under that key must not be used.
    if type(sys.path_importer_cache) is not dict or "" in sys.path_importer_cache:
        return index
    finders = sys.path_importer_cache
    key = filter_bit(tail)
    byte, bit = key >> 3, 1 << (key & 7)
    to_check: list[tuple[str, float]] = []
    positions = []
    while index < len(entries) and len(to_check) < reach:
        entry = entries[index]
        if type(entry) is not str:
            break
        finder: Any = finders.get(entry, False)
        if finder is not None:
            listing = listing_of(finder)
            if listing is None:
                break
            if not listing.has_filter:
                listing.fill_filter()
            if listing.prefix_filter[byte] & bit and may_find(finder, listing, tail):
                break
            if not listing.frozen:
                to_check.append(listing.path_and_mtime)
                positions.append(index)
        index += 1
    unchanged = count_unchanged(to_check) if to_check else 0
    return positions[unchanged] if unchanged < len(to_check) else index


def search_entry(
    entry: object, fullname: str, tail: str, target: "ModuleType | None"
) -> "ModuleSpec | None":
    if not isinstance(entry, str):
        return None
    finder: Any = False
    if type(entry) is str and entry != "" and type(sys.path_importer_cache) is dict:
        finders = sys.path_importer_cache
        finder = finders.get(entry, False)
        visit = first_visit(entry) if finder is False else None
        if visit is not None:
            return find_in_listing(visit[0], visit[1], fullname, tail)
    if finder is False:
        finder = finder_for(entry)
    if type(finder) is FileFinder:
        make_fast(finder)
    if type(finder) is not fast_finder:
        return None if finder is None else ask_finder(finder, fullname, target)
    listing = current_listing(finder)
    if listing is None:
        return FileFinder.find_spec(finder, fullname, target)
    return find_in_listing(finder, listing, fullname, tail)
