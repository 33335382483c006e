"""What is known about one directory."""

import sys

from fastimport._core.counters import counters
from fastimport._core.finding.frozen import FrozenTrees
from fastimport._core.state import active, state
from fastimport._core.stock.finders import join
from fastimport._core.stock.names import FOLDS_CASE
from fastimport._core.stores.journal import NOTE_DIRECTORY, journal
from fastimport._core.stores.pack import has_stamp
from fastimport._core.system.calls import UNREACHABLE, is_file, read_directory

SKETCH_BITS = 1021  # a prime that fits the sketch's 128 bytes
SKETCH_LIMIT = 64  # More names than this would set most of the bits.
FULL_SKETCH = b"\xff" * 128
NEVER_SEEN = -2.0  # the mtime of a sealed listing, which stock must not take for current

on_trust: "dict[str, Listing]" = {}  # the unguarded listings, by path
early_listings: "dict[str, Listing | None]" = {}  # of packages that have no finder yet, by path


def sketch_step(key: int, code_point: int) -> int:
    return (key * 131 + code_point) % SKETCH_BITS


def sketch_key(name: str) -> int:
    """Return the bit that a sketch has set if some file's name starts with *name*."""
    key = 0
    for character in name:
        key = sketch_step(key, ord(character))
    return key


def frozen_trees() -> FrozenTrees:
    return active.frozen


def forget_listings() -> None:
    state.generation += 1
    frozen_trees().forget()
    on_trust.clear()
    early_listings.clear()


class Listing:
    """A directory's names at one mtime. Threads share it, so no object field is ever rebound."""

    def __init__(
        self, path: str, mtime: float, names: set[str], frozen: bool, not_files: set[str] | None
    ) -> None:
        self.path = path
        self.mtime = mtime
        self.path_and_mtime = (path, mtime)
        self.names = names
        self.generation = state.generation
        self.frozen = frozen = frozen_trees().notice(path, names, sys.path) or frozen
        self.unguarded = False  # It is a sealed path entry's, and has not been compared yet.
        self.sketch: bytes | bytearray = FULL_SKETCH
        self.sketched = False
        if frozen:
            # The names that only a stat can show to be files: all, if we have no types.
            self.unconfirmed = set(names) if not_files is None else not_files
            self.packages: dict[str, Listing | None] = {}
        journal.note(NOTE_DIRECTORY, path)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Become None where someone copies or pickles a finder's attributes."""
        return type(None), ()

    def draw_sketch(self) -> None:
        """Set a bit for every module name that the directory could provide.

        Programs add suffixes in place, and a suffix need not start with a dot. So every
        prefix of a file's name counts, and the sketch holds whatever the suffixes become.
        """
        self.sketched = True
        if len(self.names) > SKETCH_LIMIT:
            return
        bits = bytearray(128)
        bits[0] = 1  # the empty name
        for name in self.names:
            key = 0
            for character in name:
                if character == ".":
                    break
                key = sketch_step(key, ord(character))
                bits[key >> 3] |= 1 << (key & 7)
        self.sketch = bits

    def has_file(self, name: str) -> bool:
        if name not in self.names:
            return False
        if self.frozen and name not in self.unconfirmed:
            return True
        found = is_file(join(self.path, name))
        # In a store, this may be a link that leads out of it.
        if found and self.frozen and frozen_trees().is_promised(self.path):
            self.unconfirmed.discard(name)
        return found

    def package(self, child: str) -> "Listing | None":
        """Return the listing of a subdirectory, where that is cheaper than probing for names."""
        if journal.on:
            journal.note(NOTE_DIRECTORY, join(self.path, child))
        if not self.frozen:
            return None if active.pack is None else list_early(join(self.path, child))
        if child not in self.packages:
            path = join(self.path, child)
            listing = sealed_listing(path, None)
            if listing is None and frozen_trees().covers(path):
                listing = read_listing(path, True)
            self.packages[child] = listing
        return self.packages[child]


def list_early(path: str) -> Listing | None:
    """List a package that the pack knows. On a share, each absent __init__ is a round trip."""
    if active.pack is None or active.pack.directory(path) is None:
        return None
    listing = early_listings[path] = read_listing(path, frozen_trees().covers(path))
    return listing


def early_listing(path: str) -> Listing | None:
    """Return what list_early() saw, if listing the package again could show nothing else."""
    listing, pack = early_listings.pop(path, None), active.pack
    if listing is None or pack is None or listing.generation != state.generation:
        return None
    directory = pack.directory(path)  # Its stamp is a tick old, so any change alters it.
    return listing if directory is not None and has_stamp(path, directory.stamp, True) else None


def read_listing(path: str, frozen: bool) -> Listing | None:
    """List a directory, or return None to leave that to the stock finder."""
    if FOLDS_CASE:  # There the stock finder edits the names, and stat ignores their case.
        return None
    generation = state.generation  # Another thread may invalidate while we read.
    listing = sealed_listing(path, None) or disk_listing(path, frozen)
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


def sealed_listing(path: str, names: set[str] | None) -> Listing | None:
    """Return the pack's listing of a sealed directory, whose *names* may have just been seen."""
    pack = active.pack
    directory = None if pack is None or FOLDS_CASE else pack.directory(path)
    if pack is None or directory is None:
        return None
    if names is not None and directory.depth == 0:
        pack.passes_guard(directory, names)
    unguarded = names is None and directory.depth == 0 and pack.may_wait(directory)
    if not (unguarded or pack.is_sealed(directory)):
        return None
    counters.pack_listings += 1
    listing = Listing(path, NEVER_SEEN, set(directory.names), True, set(directory.not_files))
    listing.unguarded = unguarded
    if unguarded:
        on_trust[path] = listing
    else:
        frozen_trees().add_installed(directory.path, directory.depth)
    return listing


def guard(listing: Listing) -> bool:
    """Compare a sealed path entry with the disk at last. If it differs, its listing expires."""
    sealed = active.pack is not None and active.pack.seals(listing.path)
    if sealed:
        listing.unguarded = False
        frozen_trees().add_installed(listing.path, 0)
    else:
        listing.generation = 0
    on_trust.pop(listing.path, None)
    return sealed


def finds_broken_seal(name: str) -> bool:
    """Guard every entry, unless the recorded run missed this name too. Say if that brings news."""
    pack = active.pack
    if pack is None or name in pack.index["missing"]:
        return False
    for listing in on_trust.copy().values():
        guard(listing)
    heeded, pack.heeded = pack.heeded, len(pack.broken)
    return heeded != pack.heeded
