"""Searching a path: the loop over its entries."""

import sys

from fastimport._core.counters import counters
from fastimport._core.finding.finder import (
    adopt,
    current_listing,
    fast_finder,
    find,
    listing_of,
    may_find,
    release,
    serving,
)
from fastimport._core.finding.hook import first_visit, install_hook, remove_hook
from fastimport._core.finding.listing import (
    finds_broken_seal,
    forget_listings,
    on_trust,
    sketch_key,
)
from fastimport._core.state import Feature, active, state
from fastimport._core.stock.finders import (
    ask,
    count_invalidation,
    entries_of,
    finder_for,
    ignores_case,
    invalidations,
    namespace_spec,
    searches_as_stock,
)
from fastimport._core.stock.known import SUPPORTED, unknown
from fastimport._core.stock.names import ExtensionFileLoader, FileFinder, PathFinder, missing_names
from fastimport._core.stock.places import search_place, take_vacated_places, waiting
from fastimport._core.stock.watch import finder_parts, hook_parts, invalidation_parts
from fastimport._core.stores.journal import journal
from fastimport._core.system.borrowed import borrow_functions
from fastimport._core.system.calls import count_unchanged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

LONG_RUN = 8  # For fewer entries than this, sketches cost more than they save.
BATCH = 512  # the most directories that are checked in one call


class Finding(Feature):
    name = "finder"

    def install(self) -> None:
        hook_parts.patched()  # A first look raises audit events, which an import must not.
        invalidation_parts.patched()
        state.invalidations = invalidations()
        forget_listings()
        search_place.take(get_spec)
        install_hook()
        for finder in list(sys.path_importer_cache.values()):
            adopt(finder)

    def remove(self) -> None:
        search_place.give_back()
        remove_hook()
        for finder in list(sys.path_importer_cache.values()):
            release(finder)

    def obstacle(self) -> str | None:
        if not SUPPORTED:
            return "this interpreter is not CPython 3.11 to 3.15"
        if sys.flags.verbose:
            return "-v asks for the stock importer's messages"
        if type(sys.path_hooks) is not list or type(sys.path_importer_cache) is not dict:
            return "sys.path_hooks or sys.path_importer_cache is not a plain list or dict"
        part = missing_names[0] if missing_names else borrow_functions() or finder_parts.patched()
        if part is not None:
            return unknown(part)
        if ignores_case():
            return "PYTHONCASEOK is set"
        return search_place.obstacle() if state.enabled or not search_place.is_free() else None


def get_spec(
    cls: type, fullname: str, path: object, target: "ModuleType | None" = None
) -> "ModuleSpec":
    """Stand in for the loop behind PathFinder.find_spec()."""
    if waiting:
        take_vacated_places()
    if (cls is PathFinder or searches_as_stock(cls)) and type(fullname) is str and serving():
        entries = entries_of(path)
        if type(entries) is list or type(entries) is tuple:
            spec = search(fullname, entries if type(entries) is list else list(entries), target)
            # What is missing may be new in a sealed entry, unless its package is in one place.
            if on_trust and spec.loader is None and not spec.submodule_search_locations:
                if ("." not in fullname or entries is not path) and finds_broken_seal(fullname):
                    count_invalidation()  # Namespace packages then look for their portions again.
                    return get_spec(cls, fullname, path, target)
            return spec
    # Any other iterable could notice us reading ahead.
    return search_place.stock(cls, fullname, path, target)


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
        skip = skip and not journal.on  # A recording must see each entry.
        if spec is None:
            continue
        if spec.loader is not None:
            if type(spec.loader) is ExtensionFileLoader and active.pack is not None:
                active.pack.fetch_extension(str(spec.origin))
            return spec
        if spec.submodule_search_locations is None:
            raise ImportError("spec missing loader")
        portions.extend(spec.submodule_search_locations)
    if not portions:
        journal.note_missing(fullname)
    return namespace_spec(fullname, portions)


def skip_misses(entries: list[object], index: int, tail: str, reach: int) -> int:
    """Return the first index from *index* on whose entry needs a closer look.

    This runs nobody else's code and changes nothing, so it is free to read ahead and check
    a whole run of directories for changes in one call.
    """
    if type(sys.path_importer_cache) is not dict:
        return index
    finders = sys.path_importer_cache
    key = sketch_key(tail)
    byte, bit = key >> 3, 1 << (key & 7)
    to_check: list[tuple[str, float]] = []
    positions = []
    while index < len(entries) and len(to_check) < reach:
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
            if listing.sketch[byte] & bit and may_find(finder, listing, tail):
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
            return find(visit[0], visit[1], fullname, tail)
    if finder is False:
        finder = finder_for(entry)
    if type(finder) is FileFinder:
        adopt(finder)
    if type(finder) is not fast_finder:
        return None if finder is None else ask(finder, fullname, target)
    listing = current_listing(finder)
    if listing is None:
        return FileFinder.find_spec(finder, fullname, target)
    return find(finder, listing, fullname, tail)
