"""Watching, while a pack is recorded, which files a program touches other than by importing."""

import sys

from fastimport._core.patching.module_internals import private_copy
from fastimport._core.system.files import READ, read_exactly, with_file
from fastimport._core.system.unpatched import (
    FILE_NAME_CODEC,
    CallRefused,
    call_unless_refused,
    posix,
    unpatched,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

NOTE_STAT, NOTE_LIST, NOTE_READ = "stat", "list", "read"
NOTE_BLOCK = "block"  # the number of a block of a shared library that was used, and its path
LIBRARY_BLOCK = 1 << 17
UNAUDITED_CALLS = ("stat", "lstat", "access", "readlink")


class WatchedCall:
    """Stands for a function of `os`. Like that, it does not bind, and is in os.supports_fd."""

    def __init__(self, function: "Any") -> None:
        self.__wrapped__ = function
        self.__module__ = "os"  # for pickle

    def __call__(self, *args: object, **kwargs: object) -> object:
        if args:
            touch_watcher.touch(NOTE_STAT, args[0])
        return self.__wrapped__(*args, **kwargs)

    def __getattr__(self, name: str) -> object:
        return getattr(self.__wrapped__, name)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.__wrapped__

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __reduce__(self) -> str:
        return self.__wrapped__.__name__


class TouchWatcher:
    note: "Callable[[str, str], None] | None" = None

    def __init__(self) -> None:
        self.has_new_library = False
        self.source_to_skip: str | None = None  # The loader's read of it is what the pack spares.
        self.path: list[object] = []
        self.roots: tuple[str, ...] = ()

    def start(self, note: "Callable[[str, str], None]") -> None:
        """Call *note* with a word and a path for each touch, until the process ends."""
        if self.note is None and sys.platform == "linux" and "os" in sys.modules:
            self.page_size = posix.sysconf("SC_PAGE_SIZE")
            for name in UNAUDITED_CALLS:
                setattr(sys.modules["os"], name, WatchedCall(getattr(sys.modules["os"], name)))
            sys.addaudithook(self.hear)
            private_copy("atexit").register(self.note_libraries)
        self.note = note

    def hear(self, event: str, arguments: "tuple[Any, ...]") -> None:
        if event == "ctypes.dlopen":
            self.has_new_library = True
        elif event in ("os.listdir", "os.scandir") and arguments:
            self.touch(NOTE_LIST, arguments[0])
        elif event == "open" and len(arguments) == 3 and type(arguments[2]) is int:
            if type(arguments[0]) is str and arguments[0] == self.source_to_skip:
                self.source_to_skip = None
            elif not arguments[2] & (posix.O_WRONLY | posix.O_RDWR):
                self.touch(NOTE_READ, arguments[0])

    def touch(self, word: str, path: "Any") -> None:
        if type(path).__name__ == "PosixPath":  # Any other class could run the program's code.
            path = str(path)
        elif type(path) is bytes:
            path = path.decode(*FILE_NAME_CODEC)
        if type(path) is str and self.note is not None and self.may_belong(path):
            self.note(word, path)

    def may_belong(self, path: str) -> bool:
        """Keep the notes of a program that opens a million files short. The builder is stricter."""
        if unpatched.is_finalizing():  # sys is being taken apart.
            return False
        if type(sys.path) is list and self.path != sys.path:
            self.path = list(sys.path)
            roots = [sys.prefix, sys.base_prefix, *self.path]
            self.roots = tuple([each for each in roots if type(each) is str and each[:1] == "/"])
        return path.startswith(self.roots) and "__pycache__" not in path

    def note_libraries(self) -> None:
        """Note each block of a mapped file of which the process has used a page."""
        self.has_new_library = False
        if "page_size" in vars(self):
            try:
                maps = call_unless_refused(
                    with_file, "/proc/self/maps", READ, 0, read_exactly, 1 << 24
                )
                call_unless_refused(
                    with_file, "/proc/self/pagemap", READ, 0, self.note_blocks, maps
                )
            except CallRefused:
                pass

    def note_blocks(self, pagemap: int, maps: bytes) -> None:
        size, pages = self.page_size, max(1, LIBRARY_BLOCK // self.page_size)
        for line in maps.decode(*FILE_NAME_CODEC).splitlines():
            fields = line.split(None, 5)
            if len(fields) < 6 or ".so" not in fields[5] or self.note is None:
                continue
            start, end = [int(address, 16) // size for address in fields[0].split("-")]
            first = int(fields[2], 16) // size
            unpatched.lseek(pagemap, 8 * start, 0)
            # Eight bytes describe each page. The top bit says that it is present.
            flags = read_exactly(pagemap, 8 * (end - start))[
                7 if sys.byteorder == "little" else 0 :: 8
            ]
            for block in range(first // pages, (first + end - start - 1) // pages + 1):
                if not flags[max(0, block * pages - first) : (block + 1) * pages - first].isascii():
                    self.note(NOTE_BLOCK, f"{block} {fields[5]}")


touch_watcher = TouchWatcher()
