"""What a pack has recorded of directories and files, and whether that still holds."""

import sys

from fastimport._core.counters import counters
from fastimport._core.state import state
from fastimport._core.stock.modules import outermost_import
from fastimport._core.stock.names import LANDMARK, STANDARD_LIBRARY
from fastimport._core.stock.pyc import pycache_name
from fastimport._core.stores.entries import BUNDLE, Store, key_for
from fastimport._core.stores.identity import RELEASE, VERSION
from fastimport._core.stores.pack_file import PackFile
from fastimport._core.system.borrowed import FILE_NAME_CODEC, SEPARATOR, Refused, attempt, system
from fastimport._core.system.calls import file_stamp
from fastimport._core.system.files import READ, components, read_ahead, read_whole, with_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from fastimport._core.system.files import Stamp

UNSEALED = -1
PTH_NAME = "fastimport-install.pth"  # It sorts after __editable__* and before fastimport.pth.
MOST_FETCHED = 8 << 20  # Of a larger extension module, little is likely to run.
FEW_GUARDS = 16  # So few path entries are all compared with the disk at first sight.


def homes_of(path: str) -> list[str]:
    """Return the ways to spell the directory of the pack at *path*, each ending in a separator."""
    given = path.rpartition(SEPARATOR)[0] + SEPARATOR
    if SEPARATOR != "/":
        return [given]
    real = "/".join(["", *components(given, True), ""])
    return [given] if real == given else [given, real]


def name_in_pack(path: str, home: str) -> str | None:
    """Return what a directory is filed under, if it moves with a pack in *home*."""
    path += SEPARATOR
    return "." + SEPARATOR + path[len(home) :] if path.startswith(home) else None


def content_hash(content: bytes) -> bytes:
    return key_for(b"pack", content)[:16]


def has_stamp(path: str, stamp: "Stamp | None", afresh: bool) -> bool:
    return stamp is not None and file_stamp(path, afresh) == stamp


def has_content(path: str, expected: bytes) -> bool:
    try:
        return content_hash(attempt(with_file, path, READ, 0, read_whole)) == expected
    except Refused:
        return False


def fetch_start(descriptor: int) -> None:
    read_ahead(descriptor, 0, min(system.fstat(descriptor).st_size, MOST_FETCHED))


def names_in(joined: bytes) -> list[str]:
    return joined.decode(*FILE_NAME_CODEC).split("/") if joined else []


class Recorded:
    """A directory as the pack has it."""

    def __init__(self, path: str, record: "tuple[Any, ...]") -> None:
        self.path = path
        self.stamp: Stamp | None = record[0]  # None if an equal one would prove nothing
        self.depth: int = record[1]  # below the path entry that guards it, or UNSEALED
        self.entry = path.rsplit(SEPARATOR, max(0, self.depth))[0] or SEPARATOR
        self.names, self.not_files = names_in(record[2]), names_in(record[3])
        # Each packed file's location, stamp and hash, by its name.
        self.files: dict[str, tuple[bytes, Stamp | None, bytes]] = record[4]
        # The stamp of its __pycache__, and the sources that had a valid .pyc there.
        self.pycache_stamp: Stamp | None = record[5][0] if record[5:] else None
        self.with_pyc = set(names_in(record[5][1] if record[5:] else b""))
        self.pycache_checked: object = None  # the import during which that stamp last matched
        self.guarded = 0  # the generation in which its names last matched
        self.touched = False  # It is a path entry in which names have been made anew since.

    def is_standard_library(self) -> bool:
        is_below = self.path.startswith(f"{STANDARD_LIBRARY}{SEPARATOR}")
        return LANDMARK in self.names or (is_below and "site-packages" not in self.path)

    def was_touched(self) -> bool:
        """Say whether this is the very directory that was recorded, and was changed later."""
        now = None if self.stamp is None else file_stamp(self.path, False)
        return bool(now and self.stamp and now[3] == self.stamp[3] and now[1] > self.stamp[1])

    def is_original(self) -> bool:
        """Say whether a package has not been reinstalled. Gaining a __pycache__ does not count."""
        stamps = [(f"{self.path}{SEPARATOR}{name}", file[1]) for name, file in self.files.items()]
        return has_stamp(self.path, self.stamp, False) or (
            bool(stamps) and all(has_stamp(path, stamp, False) for path, stamp in stamps)
        )

    def has_valid_pyc(self, name: str) -> bool:
        """Say whether a file, if it seems unchanged, is one that stock would not open."""
        if name not in self.with_pyc or sys.pycache_prefix is not None:
            return False
        current = outermost_import()
        if current is None or current is not self.pycache_checked:
            # Another machine that has run an edited file has replaced its .pyc, which stock opens.
            if not has_stamp(f"{self.path}{SEPARATOR}{pycache_name()}", self.pycache_stamp, True):
                self.with_pyc = set()
                return False
            self.pycache_checked = current
        return True


class Pack(Store):
    """As a store, it stands behind the cache, which may have added to what was recorded."""

    def __init__(self, path: str) -> None:
        self.file = PackFile(path)
        self.index = self.file.index
        # The later ones are for a link to a pack, and for a pack that has moved without its trees.
        target = "/".join(["", *components(path, True)]) if SEPARATOR == "/" else path
        self.homes = list(dict.fromkeys([*homes_of(path), *homes_of(target), *self.index["homes"]]))
        self.directories: dict[str, Recorded] = {}
        self.broken: set[str] = set()  # sealed path entries and packages that have changed
        self.python_changed = False  # The standard library is among those.
        self.compared = 0  # files that have lost their stamp, and were read to find them unchanged
        self.heeded = 0  # how many of those a failed search has been repeated for
        self.stand_behind(None)

    def stand_behind(self, cache: Store | None) -> Store:
        self.cache = cache
        self.writable = cache is not None and cache.writable
        return self

    def read(self, key: bytes) -> memoryview | None:
        body = None if self.cache is None else self.cache.read(key)
        if body is None and key in self.index["entries"]:
            body = self.file.piece(self.index["entries"][key])
            if body is not None and body[0] != BUNDLE:
                counters.pack_hits += 1
        return body

    def write(self, key: bytes, body: bytes, source: str | None) -> bool:
        return self.cache is not None and self.cache.write(key, body, source)

    def directory(self, path: str) -> Recorded | None:
        path = path.rstrip(SEPARATOR)
        if path.startswith("."):  # It is relative to the working directory, not to the pack.
            return None
        if path not in self.directories:
            locations = self.index["directories"]
            names = [*[name_in_pack(path, home) for home in self.homes], path + SEPARATOR]
            record = self.file.loaded(next(filter(None, map(locations.get, names)), None))
            if record is None:
                return None
            self.directories[path] = Recorded(path or SEPARATOR, record)
        return self.directories[path]

    def is_sealed(self, directory: Recorded) -> bool:
        """Say whether a directory was sealed, and its path entry has the names that it had."""
        if directory.depth == UNSEALED:
            return False
        entry = self.directory(directory.entry)
        if entry is None or not self.passes_guard(entry, None):
            return False
        if directory is entry or not entry.touched:
            return True
        package = self.directory(directory.path.rsplit(SEPARATOR, directory.depth - 1)[0])
        if package is None or package.path in self.broken:
            return False
        if package.guarded != state.generation and not package.is_original():
            self.broken.add(package.path)
            return False
        package.guarded = state.generation
        return True

    def is_other_pythons(self, entry: Recorded) -> bool:
        """Say whether an entry is a standard library that an upgrade may have changed."""
        if self.index.get("build") == VERSION or not entry.is_standard_library():
            return False
        if "build" in self.index:
            return True
        return self.index["python"] != RELEASE or not has_stamp(entry.path, entry.stamp, False)

    def seals(self, path: str) -> bool:
        directory = self.directory(path)
        return directory is not None and self.is_sealed(directory)

    def may_wait(self, directory: Recorded) -> bool:
        """Say whether a sealed directory may be believed, short of a module, before its guard."""
        is_long_path = self.index["guards"] > FEW_GUARDS
        return is_long_path and directory.depth != UNSEALED and directory.entry not in self.broken

    def passes_guard(self, entry: Recorded, names: "Iterable[str] | None") -> bool:
        """Compare a path entry's names, which the caller may have just seen, with the recorded."""
        if entry.path in self.broken:
            return False
        if entry.guarded == state.generation:
            return True
        if names is None:  # A stamp would not show what a lower layer of an overlay has gained.
            try:
                names = attempt(system.listdir, entry.path)
            except Refused:
                names = [""]  # It matches nothing.
        is_other_pythons = self.is_other_pythons(entry)
        self.python_changed |= is_other_pythons
        if is_other_pythons or self.differences(entry, names):
            self.broken.add(entry.path)
            return False
        entry.touched = entry.was_touched()
        entry.guarded = state.generation
        return True

    def differences(self, directory: Recorded, names: "Iterable[str]") -> set[str]:
        """Return the names that have come or gone. Ours, and `__pycache__`, do not count."""
        changed = set(names).symmetric_difference(directory.names) - {pycache_name(), PTH_NAME}
        if directory.path.rstrip(SEPARATOR) + SEPARATOR not in self.homes:
            return changed
        ours = (self.file.path.rpartition(SEPARATOR)[2], self.index["name"])
        return {name for name in changed if name.partition(".fip-")[0] not in ours}

    def fetch_extension(self, path: str) -> None:
        """Spare an extension module a round trip for each of its page faults."""
        if self.directory(path.rpartition(SEPARATOR)[0]) is not None:
            try:
                attempt(with_file, path, READ, 0, fetch_start)
            except Refused:
                pass

    def content(self, path: str, unchecked: bool = False) -> memoryview | None:
        """Return what the pack holds for a file, unless the file has changed."""
        parent, _, name = path.rpartition(SEPARATOR)
        directory = self.directory(parent)
        if directory is None or name not in directory.files or self.file.failure:
            return None
        location, stamp, expected = directory.files[name]
        if unchecked or (self.is_sealed(directory) and not directory.touched):
            return self.file.piece(location)
        if stamp is not None and has_stamp(path, stamp, not directory.has_valid_pyc(name)):
            return self.file.piece(location)
        if not has_content(path, expected):
            return None
        self.compared += stamp is not None  # `pack create` has told of those that never had one.
        return self.file.piece(location)
