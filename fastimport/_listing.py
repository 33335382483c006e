"""What is known about one directory, and when that can be trusted without looking."""

import time

from fastimport._state import state
from fastimport._stock import FOLDS_CASE, SEPARATOR, join
from fastimport._syscalls import UNCHECKED, first_present, read_directory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

STORES = ("/nix/store/", "/gnu/store/")
STORE_MTIME = 1

SKETCH_BITS = 1021  # a prime that fits the sketch's 128 bytes
SKETCH_LIMIT = 64  # More names than this would set most of the bits.
FULL_SKETCH = b"\xff" * 128

# Packages listed to probe for __init__, until the finder for their submodules takes over.
probed_packages: "dict[str, Listing]" = {}
# The listing last seen at each position of a long path: half the cost of asking its finder.
recent: "list[Listing | None]" = []


def sketch_step(key: int, code_point: int) -> int:
    return (key * 131 + code_point) % SKETCH_BITS


def sketch_key(name: str) -> int:
    """Return the bit that a sketch has set if some file's name starts with *name*."""
    key = 0
    for character in name:
        key = sketch_step(key, ord(character))
    return key


def is_store_directory(path: str, mtime: float) -> bool:
    """Say whether Nix or Guix guarantees that a directory never changes."""
    if mtime != STORE_MTIME or not path.startswith(STORES):
        return False
    below_store = path.split("/")[3:]
    return below_store[0] not in ("", ".") and ".." not in below_store


def is_frozen(path: str, mtime: float) -> bool:
    if state.freeze_stores and is_store_directory(path, mtime):
        return True
    covers = state.settings["frozen"]
    return covers is not None and covers(path)


def forget_listings() -> None:
    state.generation += 1
    probed_packages.clear()


class Listing:
    """A directory's names at one mtime."""

    __slots__ = (
        "files",
        "finder",
        "frozen",
        "generation",
        "made",
        "mtime",
        "names",
        "packages",
        "path",
        "sketch",
        "sketched",
        "stamp",
        "typed",
    )

    def __init__(
        self, path: str, mtime: float, names: set[str], files: dict[str, bool] | None
    ) -> None:
        self.path = path
        self.mtime = mtime
        self.stamp = (path, mtime)
        self.names = names
        self.finder: Any = None  # Set only for `recent`, since it makes a cycle.
        self.generation = state.generation
        self.frozen = is_frozen(path, mtime)
        self.made = time.time()
        self.sketch: bytes | bytearray = FULL_SKETCH
        self.sketched = False
        if self.frozen:
            # If the listing came with types, a name that `files` lacks is a regular file.
            self.typed = files is not None
            self.files = {} if files is None else files
            self.packages: dict[str, Listing | None] = {}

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

    def first_known(self, candidates: "list[tuple[str, Any]]") -> int:
        """Do first_present() for a frozen directory, from memory where possible."""
        index = 0
        for name, _ in candidates:
            if self.holds(name):
                break
            index += 1
        return index

    def holds(self, name: str) -> bool:
        """Say whether a listed name, or a name below one, exists in this frozen directory."""
        if SEPARATOR in name:
            child, _, below = name.partition(SEPARATOR)
            package = self.package(child)
            if package is not None:
                return not below or (below in package.names and package.holds(below))
            return first_present(self.path, UNCHECKED, [(name, None)]) == 0
        if self.files.get(name, self.typed):
            return True
        present = self.files[name] = first_present(self.path, UNCHECKED, [(name, None)]) == 0
        return present

    def package(self, name: str) -> "Listing | None":
        """Return the listing of a subdirectory, if it is frozen too and can be listed."""
        if name not in self.packages:
            listing = read_listing(join(self.path, name))
            if listing is not None and listing.frozen:
                self.packages[name] = probed_packages[listing.path] = listing
            else:
                self.packages[name] = None
        return self.packages[name]


def read_listing(path: str) -> Listing | None:
    """List a directory, or return None to leave that to the stock finder."""
    if FOLDS_CASE:  # There the stock finder edits the names, and stat ignores their case.
        return None
    generation = state.generation  # Another thread may invalidate while we read.
    names: set[str] = set()
    files: dict[str, bool] | None = {} if is_frozen(path, STORE_MTIME) else None
    mtime = read_directory(path, names, files)
    if mtime == -1:
        return None
    state.listings += 1
    listing = Listing(path, mtime, names, files)
    listing.generation = generation
    return listing
