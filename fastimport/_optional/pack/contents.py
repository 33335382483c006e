"""What a pack has recorded of directories and files, and whether each is still as it was."""

import sys

from fastimport._core.patching.importlib_names import LANDMARK, STANDARD_LIBRARY
from fastimport._core.patching.loader_internals import pycache_name
from fastimport._core.patching.module_internals import outermost_import
from fastimport._core.settings import INSTALLED_PTH
from fastimport._core.system.files import READ, read_whole, with_file
from fastimport._core.system.paths import components
from fastimport._core.system.unpatched import (
    FILE_NAME_CODEC,
    SEPARATOR,
    WINDOWS,
    CallRefused,
    call_unless_refused,
)
from fastimport._optional.cache.entries import key_for
from fastimport._optional.pack.file import PackFile
from fastimport._optional.pack.stamps import current_stamp, has_stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from fastimport._core.system.files import Stamp

UNSEALED = -1
HOME = "." + SEPARATOR  # stands for the directory of the pack


def homes_of(path: str) -> list[str]:
    """Return the ways to spell the directory of the pack at *path*, each ending in a separator."""
    given = path.rpartition(SEPARATOR)[0] + SEPARATOR
    if SEPARATOR != "/":
        return [given]
    real = "/".join(["", *components(given, True), ""])
    return [given] if real == given else [given, real]


def plain(path: str) -> str:
    """Drop the separator at a directory's end, unless it is the root of all or of a drive."""
    path = path.rstrip(SEPARATOR)
    return path + SEPARATOR if not path or (WINDOWS and path[1:] == ":") else path


def folded(path: str) -> str:
    """Return the same text for all the spellings that Windows takes for one path."""
    return path.replace("/", SEPARATOR).lower() if WINDOWS else path


def name_in_pack(path: str, home: str) -> str | None:
    """Return what a directory is filed under, if it moves with a pack in *home*."""
    path += SEPARATOR
    return HOME + path[len(home) :] if folded(path[: len(home)]) == folded(home) else None


def content_hash(content: bytes) -> bytes:
    return key_for(b"pack", content)[:16]


def has_content(path: str, expected: bytes) -> bool:
    try:
        return content_hash(call_unless_refused(with_file, path, READ, 0, read_whole)) == expected
    except CallRefused:
        return False


def joined_names(names: "Iterable[str]") -> bytes:
    return "/".join(names).encode(*FILE_NAME_CODEC)


def names_in(joined: bytes) -> list[str]:
    return joined.decode(*FILE_NAME_CODEC).split("/") if joined else []


class PackedDirectory:
    """A directory as the pack has it."""

    def __init__(self, path: str, record: "tuple[Any, ...]") -> None:
        self.path = path
        self.stamp: Stamp | None = record[0]  # None if an equal one would prove nothing
        self.depth: int = record[1]  # below the path entry that guards it, or UNSEALED
        self.entry = plain(path.rsplit(SEPARATOR, max(0, self.depth))[0])
        self.names, self.not_files = names_in(record[2]), names_in(record[3])
        # Each packed file's location, stamp and hash, by its name.
        self.files: dict[str, tuple[bytes, Stamp | None, bytes]] = record[4]
        # The stamp of its __pycache__, and the sources that had a valid .pyc there.
        self.pycache_stamp: Stamp | None = record[5][0] if record[5:] else None
        self.with_pyc = set(names_in(record[5][1] if record[5:] else b""))
        # A name whose `stat` tells whether to read ahead, and where its modules come in each run.
        self.probe: str | None = record[6] if record[6:] else None
        self.places: Any = record[7] if record[7:] else {}
        self.pycache_checked: object = None  # the import during which that stamp last matched
        self.guarded = 0  # the generation in which its names last matched
        self.touched = False  # It is a path entry in which names have been made anew since.

    def is_standard_library(self) -> bool:
        is_below = folded(self.path).startswith(folded(f"{STANDARD_LIBRARY}{SEPARATOR}"))
        return LANDMARK in self.names or (is_below and "site-packages" not in self.path)

    def was_touched(self) -> bool:
        """Say whether this is the very directory that was recorded, and was changed later."""
        now = None if self.stamp is None else current_stamp(self.path, False)
        return bool(now and self.stamp and now[3] == self.stamp[3] and now[1] > self.stamp[1])

    def is_original(self) -> bool:
        """Say whether a package has not been reinstalled. Gaining a __pycache__ does not count."""
        stamps = [(f"{self.path}{SEPARATOR}{name}", file[1]) for name, file in self.files.items()]
        return has_stamp(self.path, self.stamp, False) or (
            bool(stamps) and all(has_stamp(path, stamp, False) for path, stamp in stamps)
        )

    def has_valid_pyc(self, name: str) -> bool:
        """Say whether a file, if it seems unchanged, is one that stock would not open."""
        is_moved = sys.pycache_prefix is not None
        if name not in self.with_pyc or self.pycache_stamp is None or is_moved:
            return False
        current = outermost_import()
        if current is None or current is not self.pycache_checked:
            # Another machine that has run an edited file has replaced its .pyc, which stock opens.
            if not has_stamp(f"{self.path}{SEPARATOR}{pycache_name()}", self.pycache_stamp, True):
                self.pycache_stamp = None
                return False
            self.pycache_checked = current
        return True


class PackContents:
    """A pack's index, and its directories as they are read."""

    def __init__(self, path: str) -> None:
        self.file = PackFile(path)
        self.index = self.file.index
        # The later ones are for a link to a pack, and for a pack that has moved without its trees.
        target = "/".join(["", *components(path, True)]) if SEPARATOR == "/" else path
        self.homes = list(dict.fromkeys([*homes_of(path), *homes_of(target), *self.index["homes"]]))
        self.directories: dict[str, PackedDirectory] = {}
        recorded = self.index["directories"] if WINDOWS else ()
        self.spellings: dict[str, str] = {folded(name): name for name in recorded}

    def directory(self, path: str) -> PackedDirectory | None:
        path = path.rstrip(SEPARATOR)
        if path.startswith("."):  # It is relative to the working directory, not to the pack.
            return None
        if path not in self.directories:
            names = [*[name_in_pack(path, home) for home in self.homes], path + SEPARATOR]
            record = next(filter(None, map(self.record_for, filter(None, names))), None)
            if record is None:
                return None
            self.directories[path] = PackedDirectory(plain(path), record)
        return self.directories[path]

    def record_for(self, name: str) -> "tuple[Any, ...] | None":
        locations = self.index["directories"]
        recorded = name if name in locations else self.spellings.get(folded(name))
        record = self.file.loaded(locations.get(recorded))
        if recorded is not None and record is not None and recorded != name:
            # A directory can heed letter case. A guard or a stamp would show that, except below a
            # sealed path entry, where the names come from imports and so never vary.
            below = slice(-1 - max(0, record[1]), None)
            if name.split(SEPARATOR)[below] != recorded.split(SEPARATOR)[below]:
                return None
        return record

    def differences(self, directory: PackedDirectory, names: "Iterable[str]") -> set[str]:
        """Return the names that have come or gone. Ours, and `__pycache__`, do not count."""
        changed = set(names).symmetric_difference(directory.names) - {pycache_name(), INSTALLED_PTH}
        if folded(directory.path.rstrip(SEPARATOR) + SEPARATOR) not in map(folded, self.homes):
            return changed
        ours = (folded(self.file.path.rpartition(SEPARATOR)[2]), folded(self.index["name"]))
        return {name for name in changed if folded(name.partition(".fip-")[0]) not in ours}
