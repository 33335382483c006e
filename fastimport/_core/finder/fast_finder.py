"""Finding a module in one directory, by the stock finder's rules."""

import sys

from fastimport._core.finder.listing import (
    NEVER_LISTED,
    Listing,
    forget_listings,
    frozen_trees,
    packed_listing,
    read_listing,
)
from fastimport._core.patching.detection import finder_parts
from fastimport._core.patching.finder_internals import (
    BYPASSED_METHODS,
    NOT_LISTED,
    file_spec,
    ignores_case,
    invalidations,
    is_absolute,
    join,
    list_as_stock,
    listed_mtime,
    listed_names,
    loaders_of,
    namespace_spec,
    set_listed,
)
from fastimport._core.patching.importlib_names import FileFinder
from fastimport._core.state import state
from fastimport._core.stats import counters
from fastimport._core.system.calls import UNREACHABLE, directory_mtime, is_file, mtime_of
from fastimport._core.system.unpatched import SEPARATOR, CallRefused, call_unless_refused, unpatched

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType


class FastFinder(FileFinder):
    """A FileFinder that gives the same answers sooner.

    The inherited attributes are the truth. `_listing` is a copy of them that is quick to
    read, and is dropped whenever one of them is set.
    """

    __module__ = "fastimport"
    _listing: Listing | None = None

    def find_spec(self, fullname: str, target: "ModuleType | None" = None) -> "ModuleSpec | None":
        if type(self) is fast_finder and type(fullname) is str and can_serve():
            counters.lookups += 1
            listing = current_listing(self)
            if listing is not None:
                return find_in_listing(self, listing, fullname, fullname.rpartition(".")[2])
        return FileFinder.find_spec(self, fullname, target)

    def __setattr__(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)
        detach(self)
        if name in BYPASSED_METHODS:
            make_stock(self)

    def __reduce__(self) -> tuple[type, tuple[str], dict[str, object]]:
        """Pickle and copy without the listing, as the stock finder that this stands for."""
        attributes = dict(self.__dict__)
        attributes.pop("_listing", None)
        return FileFinder if type(self) is FastFinder else type(self), (self.path,), attributes


fast_finder = FastFinder  # In the extension this is a C variable, read without a lookup.
finder_parts.also_expect(FastFinder, "find_spec")


def can_serve() -> bool:
    """Say whether a lookup that starts now is ours to answer."""
    if not state.enabled:
        return False
    if finder_parts.patched() is not None or ignores_case():
        counters.deferred += 1
        return False
    count = invalidations()
    if count != state.invalidations:
        state.invalidations = count
        forget_listings()
    return True


def find_in_listing(
    finder: FileFinder, listing: Listing, fullname: str, tail: str
) -> "ModuleSpec | None":
    """Apply the rules of FileFinder.find_spec(), in their order."""
    directory = join(listing.path, tail) if tail in listing.names else None
    package = None if directory is None else listing.package(tail)
    if directory is not None:
        for suffix, loader_class in loaders_of(finder):
            name = "__init__" + suffix
            if is_file(join(directory, name)) if package is None else package.has_file(name):
                return file_spec(loader_class, fullname, join(directory, name), [directory])
    for suffix, loader_class in loaders_of(finder):
        name = tail + suffix
        if listing.has_file(name):
            return file_spec(loader_class, fullname, join(listing.path, name), None)
    if directory is not None and (package is not None or directory_mtime(directory) != UNREACHABLE):
        return namespace_spec(fullname, [directory])
    return None


def may_find(finder: FileFinder, listing: Listing, tail: str) -> bool:
    """Say whether find_in_listing() could have an answer, going by the names alone."""
    for suffix, _ in loaders_of(finder):
        if tail + suffix in listing.names:
            return True
    return tail in listing.names


def current_listing(finder: FileFinder) -> Listing | None:
    """Return what the finder's directory holds now, or None where stock must look."""
    listing = listing_of(finder)
    if listing is not None:
        if listing.frozen:
            return listing
        mtime = mtime_of(listing.path)
        return listing if mtime == listing.mtime else list_anew(finder, listing.path, mtime)

    # In this order, since another thread that is listing it sets the names first.
    path, listed, names = finder.path, listed_mtime(finder), listed_names(finder)
    if type(path) is not str or not is_absolute(path) or type(names) is not set:
        return None
    is_fresh = (
        listed not in (NOT_LISTED, NEVER_LISTED) and state.generation == state.startup_generation
    )
    listing = packed_listing(path, names if is_fresh else None)
    if listing is not None and listed == NOT_LISTED:
        return attach(finder, with_listdir_event(listing))
    if listing is not None and listing.frozen:  # Otherwise stock goes by what it has listed.
        return attach(finder, listing)
    frozen = frozen_trees().is_frozen(path)
    if listed == NOT_LISTED:
        listing = read_listing(path, frozen)  # It brings the mtime along.
        if listing is not None:
            return attach(finder, with_listdir_event(listing))
    elif frozen and is_fresh:
        return attach_copy(finder, Listing(path, listed, names, True, None))
    mtime = mtime_of(path)
    if mtime != listed:
        return list_anew(finder, path, mtime)
    if mtime == UNREACHABLE and not path.isprintable():  # Stock raises if it cannot be encoded.
        return None
    return attach_copy(finder, Listing(path, mtime, names, frozen and mtime != UNREACHABLE, None))


def list_anew(finder: FileFinder, path: str, mtime: float) -> Listing:
    """List a directory whose mtime has changed to *mtime*."""
    frozen = mtime != UNREACHABLE and frozen_trees().is_frozen(path)
    listing = None if mtime == UNREACHABLE else read_listing(path, frozen)
    if listing is not None:
        return attach(finder, with_listdir_event(listing))
    return attach(finder, stock_listing(finder, mtime, frozen))


def stock_listing(finder: FileFinder, mtime: float, frozen: bool) -> Listing:
    counters.listings += 1
    return Listing(finder.path, mtime, list_as_stock(finder), frozen, None)


def with_listdir_event(listing: Listing) -> Listing:
    """Raise the event of stock's listdir(), and take a refusal as stock does."""
    try:
        unpatched.audit("os.listdir", listing.path)
    except (FileNotFoundError, PermissionError, NotADirectoryError):
        return Listing(listing.path, listing.mtime, set(), listing.frozen, None)
    return listing


def listing_of(finder: object) -> Listing | None:
    """Return a FastFinder's listing, unless it has none from this generation."""
    if type(finder) is not fast_finder:
        return None
    listing = finder._listing  # noqa: SLF001
    if listing is None or listing.generation != state.generation:
        return None
    return listing


def probed_listing(path: str) -> Listing | None:
    """Return the listing that a frozen package got when it was probed for its __init__."""
    parent, _, name = path.rpartition(SEPARATOR)
    listing = listing_of(sys.path_importer_cache.get(parent))
    listing = listing.packages.get(name) if listing is not None and listing.frozen else None
    return listing if listing is not None and listing.path == path else None


def attach(finder: FileFinder, listing: Listing) -> Listing:
    set_listed(finder, listing.names, listing.path_and_mtime[1])
    return attach_copy(finder, listing)


def attach_copy(finder: FileFinder, listing: Listing) -> Listing:
    """Attach a copy of what the finder knows. Writing that back could undo an invalidation."""
    finder.__dict__["_listing"] = listing
    return listing


def detach(finder: FileFinder) -> None:
    attributes = finder.__dict__
    attributes.pop("_listing", None)


def make_fast(finder: object) -> None:
    """Turn a plain FileFinder into a FastFinder, in place, since others may hold it."""
    if type(finder) is FileFinder and BYPASSED_METHODS.isdisjoint(finder.__dict__):
        detach(finder)
        try:
            call_unless_refused(setattr, finder, "__class__", FastFinder)
        except CallRefused:
            pass


def make_stock(finder: object) -> None:
    if type(finder) is fast_finder:
        finder.__class__ = FileFinder  # type: ignore[assignment]
