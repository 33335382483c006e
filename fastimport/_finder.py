"""Finding a module in one directory, by the stock finder's rules."""

import _frozen_importlib_external
import sys

from fastimport._listing import Listing, forget_listings, is_frozen, read_listing
from fastimport._state import state
from fastimport._stock import (
    FOLDS_CASE,
    FileFinder,
    NamespacePath,
    bootstrap,
    external,
    finder_parts,
    is_absolute,
    join,
)
from fastimport._syscalls import CHANGED, UNCHECKED, directory_mtime, first_present
from fastimport._system import SEPARATOR, system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

BYPASSED_METHODS = frozenset(("find_spec", "_get_spec", "_fill_cache"))

usual_loaders: "list[tuple[str, Any]]" = []


class FastFinder(_frozen_importlib_external.FileFinder):
    """A FileFinder that gives the same answers sooner.

    The inherited attributes are the truth. `_listing` is a copy of them that is quick to
    read, and is dropped whenever one of them is set.
    """

    __module__ = "fastimport"

    def find_spec(self, fullname: str, target: "Any" = None) -> "ModuleSpec | None":
        if type(self) is FastFinder and type(fullname) is str and serving():
            state.lookups += 1
            return find(self, fullname, fullname.rpartition(".")[2], target, None)
        return FileFinder.find_spec(self, fullname, target)

    def __setattr__(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)
        detach(self)
        if name in BYPASSED_METHODS:
            release(self)

    def __reduce__(self) -> "tuple[Any, ...]":
        """Pickle and copy without the listing, as the stock finder that this stands for."""
        attributes = dict(self.__dict__)
        attributes.pop("_listing", None)
        return FileFinder if type(self) is FastFinder else type(self), (self.path,), attributes


fast_finder: "Any" = FastFinder  # In the extension this is a C variable, read without a lookup.
finder_parts.also_expect(FastFinder, "find_spec")


def adopt(finder: "Any") -> None:
    """Turn a plain FileFinder into a FastFinder, in place, since others may hold it."""
    if type(finder) is FileFinder and BYPASSED_METHODS.isdisjoint(finder.__dict__):
        detach(finder)
        finder.__class__ = FastFinder


def new_finder(path: str, loader_details: "tuple[Any, ...]") -> "Any":
    """Do FastFinder(path, *loader_details) for an absolute path, without running __setattr__."""
    loaders = [(suffix, loader) for loader, suffixes in loader_details for suffix in suffixes]
    shared = usual_loaders[:]  # Sharing the pairs saves a quarter of a finder's memory.
    if loaders != shared:
        usual_loaders[:] = shared = loaders
    finder = object.__new__(FastFinder)
    attributes = finder.__dict__
    attributes["_loaders"] = shared
    attributes["path"] = path
    attributes["_path_mtime"] = -1
    attributes["_path_cache"] = set()
    attributes["_relaxed_path_cache"] = set()
    return finder


def release(finder: "Any") -> None:
    if type(finder) is fast_finder:
        finder.__class__ = FileFinder


def serving() -> bool:
    """Say whether a lookup that starts now is ours to answer."""
    if not state.enabled:
        return False
    if finder_parts.patched() is not None or (FOLDS_CASE and external._relax_case()):
        state.deferred += 1
        return False
    epoch = NamespacePath._epoch
    if epoch != state.epoch:
        state.epoch = epoch
        forget_listings()
    return True


def listing_of(finder: "Any") -> Listing | None:
    """Return a FastFinder's listing, unless it has none from this generation."""
    listing = finder.__dict__.get("_listing") if type(finder) is fast_finder else None
    return listing if listing is not None and listing.generation == state.generation else None


def probed_listing(path: str) -> Listing | None:
    """Return the listing that a frozen package got when it was probed for its __init__."""
    parent, _, name = path.rpartition(SEPARATOR)
    listing = listing_of(sys.path_importer_cache.get(parent))
    listing = listing.packages.get(name) if listing is not None and listing.frozen else None
    return listing if listing is not None and listing.path == path else None


def detach(finder: "Any") -> None:
    finder.__dict__.pop("_listing", None)


def attach(finder: "Any", listing: Listing) -> Listing:
    attributes = finder.__dict__
    attributes["_path_cache"] = listing.names
    attributes["_path_mtime"] = listing.stamp[1]
    attributes["_listing"] = listing
    return listing


def refresh(finder: "Any") -> Listing | None:
    """Bring the finder's listing up to date, or return None where stock must look."""
    path = finder.path
    if type(path) is not str or not is_absolute(path) or type(finder._path_cache) is not set:
        return None
    mtime, frozen = -1.0, is_frozen(path)
    if finder._path_mtime != -1:
        trusted = frozen and state.generation == state.startup_generation
        mtime = finder._path_mtime if trusted else directory_mtime(path)
        if mtime == finder._path_mtime:
            return attach(finder, Listing(path, mtime, finder._path_cache, None, frozen))
    listing = read_listing(path, frozen)
    if listing is not None:
        return attach(finder, audited(listing))
    return list_as_stock(finder, directory_mtime(path) if mtime == -1 else mtime)


def audited(listing: Listing) -> Listing:
    """Raise the event of stock's listdir(), and take a refusal as stock does."""
    try:
        system.audit("os.listdir", listing.path)
    except (FileNotFoundError, PermissionError, NotADirectoryError):
        return Listing(listing.path, listing.mtime, set(), None, listing.frozen)
    return listing


def list_as_stock(finder: "Any", mtime: float) -> Listing | None:
    if mtime == -1:
        return None
    finder._fill_cache()
    state.listings += 1
    path = finder.path
    return attach(finder, Listing(path, mtime, finder._path_cache, None, is_frozen(path)))


def candidates_for(finder: "Any", listing: Listing, tail: str) -> "list[tuple[str, Any]]":
    """List what could provide a module, with its loader, in the order of precedence."""
    names = listing.names
    candidates = []
    if tail in names:  # a package
        for suffix, loader_class in finder._loaders:
            candidates.append((f"{tail}{SEPARATOR}__init__{suffix}", loader_class))
    for suffix, loader_class in finder._loaders:  # a module
        filename = tail + suffix
        if filename in names:
            candidates.append((filename, loader_class))
    if tail in names:  # a portion of a namespace package
        candidates.append((tail + SEPARATOR, None))
    return candidates


def find(
    finder: "Any", fullname: str, tail: str, target: "Any", fresh: Listing | None
) -> "ModuleSpec | None":
    """Do FileFinder.find_spec(). *fresh* is the finder's listing if it has just been made."""
    listing: Listing | None = fresh or listing_of(finder)
    if listing is not None:
        candidates = candidates_for(finder, listing, tail)
        if listing.frozen:
            index = listing.first_known(candidates)
        else:
            mtime = UNCHECKED if listing is fresh else listing.mtime
            index = first_present(listing.path, mtime, candidates)
        if index == len(candidates):
            return None
        if index != CHANGED:
            name, loader_class = candidates[index]
            if SEPARATOR not in name:
                return file_spec(loader_class, fullname, join(listing.path, name), None)
            locations = [join(listing.path, tail)]
            if name.endswith(SEPARATOR):
                return namespace_spec(fullname, locations)
            return file_spec(loader_class, fullname, join(listing.path, name), locations)

    listing = refresh(finder)
    if listing is None:
        return FileFinder.find_spec(finder, fullname, target)
    return find(finder, fullname, tail, target, listing)


def file_spec(
    loader_class: "Any", fullname: str, location: str, search_locations: list[str] | None
) -> "ModuleSpec | None":
    loader = loader_class(fullname, location)
    if loader is None:  # Stock then picks one by the suffix.
        return external.spec_from_file_location(
            fullname, location, submodule_search_locations=search_locations
        )
    spec = bootstrap.ModuleSpec(fullname, loader)
    spec.origin = location
    spec._set_fileattr = True
    spec.submodule_search_locations = search_locations
    return spec


def namespace_spec(fullname: str, portions: list[str]) -> "ModuleSpec":
    spec = bootstrap.ModuleSpec(fullname, None)
    spec.submodule_search_locations = portions
    return spec
