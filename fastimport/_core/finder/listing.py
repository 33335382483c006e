"""What is known about one directory."""

import sys

from fastimport._core.finder.frozen import FrozenTrees
from fastimport._core.finder.spelling import adapt_to_windows, has_miscased_dunder
from fastimport._core.patching.finder_internals import join
from fastimport._core.patching.loader_internals import pycache_name
from fastimport._core.state import active, state
from fastimport._core.stats import counters
from fastimport._core.system.calls import UNREACHABLE, is_file, read_directory
from fastimport._core.system.unpatched import WINDOWS

FILTER_BITS = 1021  # a prime that fits the filter's 128 bytes
SMALL_LISTING = 64  # More names than this would set most of a filter's bits.
FULL_FILTER = b"\xff" * 128
NEVER_LISTED = -2.0  # the mtime of a pack's listing, which stock must not take for current


def extend_prefix(key: int, code_point: int) -> int:
    return (key * 131 + code_point) % FILTER_BITS


def filter_bit(name: str) -> int:
    """Return the bit that a prefix filter has set if some file's name starts with *name*."""
    key = 0
    for character in name:
        key = extend_prefix(key, ord(character))
    return key


def frozen_trees() -> FrozenTrees:
    return active.frozen


def forget_listings() -> None:
    state.generation += 1
    frozen_trees().forget()


class Listing:
    """A directory's names at one mtime. Threads share it, so no object field is ever rebound."""

    def __init__(
        self, path: str, mtime: float, names: set[str], frozen: bool, not_files: set[str] | None
    ) -> None:
        if WINDOWS and not_files is not None:  # Without types, the names are stock's already.
            adapt_to_windows(path, names, not_files)
        self.path = path
        self.mtime = mtime
        self.path_and_mtime = (path, mtime)
        self.names = names
        self.generation = state.generation
        self.frozen = frozen = frozen_trees().notice_installation(path, names, sys.path) or frozen
        self.prefix_filter: bytes | bytearray = FULL_FILTER
        self.has_filter = False
        if frozen:
            # The names that only a stat can show to be files: all, if we have no types.
            self.unconfirmed = set(names) if not_files is None else not_files
            self.packages: dict[str, Listing | None] = {}
            self.may_have_pycache = pycache_name() in names or has_miscased_dunder(names)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Become None where someone copies or pickles a finder's attributes."""
        return type(None), ()

    def fill_filter(self) -> None:
        """Set a bit for every module name that the directory could provide.

        Programs add suffixes in place, and a suffix need not start with a dot. So every
        prefix of a file's name counts, and the filter holds whatever the suffixes become.
        """
        self.has_filter = True
        if len(self.names) > SMALL_LISTING:
            return
        bits = bytearray(128)
        bits[0] = 1  # the empty name
        for name in self.names:
            key = 0
            for character in name:
                if character == ".":
                    break
                key = extend_prefix(key, ord(character))
                bits[key >> 3] |= 1 << (key & 7)
        self.prefix_filter = bits

    def has_file(self, name: str) -> bool:
        if name not in self.names:
            return False
        if self.frozen and name not in self.unconfirmed:
            return True
        found = is_file(join(self.path, name))
        # In the Nix store, this may be a link that leads out of it.
        if found and self.frozen and frozen_trees().is_frozen_by_user(self.path):
            self.unconfirmed.discard(name)
        return found

    def package(self, child: str) -> "Listing | None":
        """Return the listing of a subdirectory, where that is cheaper than probing for names."""
        if not self.frozen:
            pack = active.pack
            return None if pack is None else if_exact(pack.package_listing(join(self.path, child)))
        if child not in self.packages:
            path = join(self.path, child)
            listing = packed_listing(path, None)
            if listing is None and frozen_trees().is_frozen(path):
                listing = read_listing(path, True)
            self.packages[child] = if_exact(listing)
        return self.packages[child]


def if_exact(package: Listing | None) -> Listing | None:
    """Stock asks for a package's __init__ by name, and many file systems ignore letter case."""
    return None if package is None or has_miscased_dunder(package.names) else package


def packed_listing(path: str, names: set[str] | None) -> Listing | None:
    pack = active.pack
    return None if pack is None else pack.listing(path, names)


def read_listing(path: str, frozen: bool) -> Listing | None:
    """List a directory, or return None to leave that to the stock finder."""
    generation = state.generation  # Another thread may invalidate while we read.
    listing = packed_listing(path, None) or disk_listing(path, frozen)
    if listing is not None:
        listing.generation = generation
    return listing


def disk_listing(path: str, frozen: bool) -> Listing | None:
    names: set[str] = set()
    not_files: set[str] | None = set() if frozen else None
    mtime = read_directory(path, names, not_files)
    if mtime == UNREACHABLE:
        return None
    counters.listings += 1
    return Listing(path, mtime, names, frozen, not_files)
