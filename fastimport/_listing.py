"""What is known about one directory, and when that can be trusted without looking."""

from fastimport._state import state
from fastimport._stock import FOLDS_CASE, join
from fastimport._syscalls import UNCHECKED, first_present, read_directory
from fastimport._system import SEPARATOR, system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

STORES = ("/nix/store/", "/gnu/store/")

SKETCH_BITS = 1021  # a prime that fits the sketch's 128 bytes
SKETCH_LIMIT = 64  # More names than this would set most of the bits.
FULL_SKETCH = b"\xff" * 128

sealed_directories: set[str] = set()  # those in the stores that we have checked


def sketch_step(key: int, code_point: int) -> int:
    return (key * 131 + code_point) % SKETCH_BITS


def sketch_key(name: str) -> int:
    """Return the bit that a sketch has set if some file's name starts with *name*."""
    key = 0
    for character in name:
        key = sketch_step(key, ord(character))
    return key


def is_sealed(path: str) -> bool:
    """Say whether Nix or Guix has sealed a directory, and each one on the way to it.

    Sealing sets the mtime to 1 and takes away write permission. A copy can keep the mtime, and
    a link can lead out of the store, so neither counts.
    """
    if not path.startswith(STORES):
        return False
    names = path.rstrip("/").split("/")
    directory = "/".join(names[:3])
    for name in names[3:]:
        directory = f"{directory}/{name}"
        if directory not in sealed_directories:
            try:
                status = system.lstat(directory)
            except (OSError, ValueError):
                return False
            if name in ("", ".", "..") or status.st_mtime != 1 or status.st_mode != 0o040555:
                return False
            sealed_directories.add(directory)
    return len(names) > 3


def is_promised(path: str) -> bool:
    """Say whether the user has named this directory as frozen."""
    covers = state.settings["frozen"]
    return covers is not None and covers(path)


def is_frozen(path: str) -> bool:
    return is_promised(path) or (state.freeze_stores and is_sealed(path))


def forget_listings() -> None:
    state.generation += 1
    sealed_directories.clear()


class Listing:
    """A directory's names at one mtime. Threads share it, so no object field is ever rebound."""

    __slots__ = (
        "files",
        "frozen",
        "generation",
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
        self, path: str, mtime: float, names: set[str], files: dict[str, bool] | None, frozen: bool
    ) -> None:
        self.path = path
        self.mtime = mtime
        self.stamp = (path, mtime)
        self.names = names
        self.generation = state.generation
        self.frozen = frozen
        self.sketch: bytes | bytearray = FULL_SKETCH
        self.sketched = False
        if frozen:
            # If the listing came with types, a name that `files` lacks is a regular file.
            self.typed = files is not None
            self.files = {} if files is None else files
            self.packages: dict[str, Listing | None] = {}

    def __reduce__(self) -> "tuple[Any, ...]":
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
        present = first_present(self.path, UNCHECKED, [(name, None)]) == 0
        if present and is_promised(self.path):  # In a store, this may be a link that leads out.
            self.files[name] = True
        return present

    def package(self, name: str) -> "Listing | None":
        """Return the listing of a subdirectory, if it is frozen too and can be listed."""
        if name not in self.packages:
            path = join(self.path, name)
            self.packages[name] = read_listing(path, True) if is_frozen(path) else None
        return self.packages[name]


def read_listing(path: str, frozen: bool) -> Listing | None:
    """List a directory, or return None to leave that to the stock finder."""
    if FOLDS_CASE:  # There the stock finder edits the names, and stat ignores their case.
        return None
    generation = state.generation  # Another thread may invalidate while we read.
    names: set[str] = set()
    files: dict[str, bool] | None = {} if frozen else None
    mtime = read_directory(path, names, files)
    if mtime == -1:
        return None
    state.listings += 1
    listing = Listing(path, mtime, names, files, frozen)
    listing.generation = generation
    return listing
