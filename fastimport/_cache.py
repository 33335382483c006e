"""The bytecode cache: compiled code, stored by the content of its source.

docs/cache.md describes the format and the reasons for it.
"""

import _imp
import _warnings
import marshal
import os
import stat
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

# Not through os: programs replace its functions, and the cache is in the real file system.
system: "Any" = sys.modules[os.name]

FORMAT = b"fic\x01"
SUFFIX = ".fic"
HEADER_SIZE = 13  # the format, a checksum, and whether compiling gave a warning
SHARDS = 64
DEFAULT_LIMIT = 1 << 30

BINARY = getattr(os, "O_BINARY", 0)
READ = os.O_RDONLY | BINARY | getattr(os, "O_NONBLOCK", 0)  # A FIFO must not hang us.
CREATE = os.O_WRONLY | BINARY | os.O_CREAT | os.O_EXCL
PLAIN_ENCODINGS = (b"utf-8", b"utf8", b"utf_8", b"ascii", b"us-ascii", b"latin-1", b"iso-8859-1")


def digest(key: bytes, data: "bytes | memoryview") -> bytes:
    """Return SipHash-1-3 of *data*, as for hash-based .pyc files. Windows' key has 32 bits."""
    return _imp.source_hash(int.from_bytes(key[:4], "little", signed=True), data)


def compiler_identity() -> bytes:
    """Describe all that changes what compile() returns and is fixed for the process."""
    # A new code object keeps its columns unless -X no_debug_ranges is in force.
    columns = any(span[2] is not None for span in digest.__code__.replace().co_positions())
    magic = sys.modules["_frozen_importlib_external"].MAGIC_NUMBER
    return repr((FORMAT, magic, sys.version, sys.flags.optimize, columns)).encode()


def names_a_codec(source: bytes) -> bool:
    """Say whether a coding comment names a codec that could return anything."""
    head = source[: source.find(b"\n", source.find(b"\n") + 1) + 1 or None]
    for line in head.splitlines()[:2]:
        if line.lstrip().startswith(b"#"):
            for declared in line.replace(b"coding=", b"coding:").split(b"coding:")[1:2]:
                words = declared.replace(b";", b" ").replace(b":", b" ").lower().split()
                if not words or words[0] not in PLAIN_ENCODINGS:
                    return True
    return False


def warning_filters() -> "list[Any]":
    """Return the very list that the interpreter consults."""
    module: Any = sys.modules.get("warnings", _warnings)
    if hasattr(module, "_get_filters"):  # From 3.14, the list may belong to the context.
        return module._get_filters()
    return getattr(module, "filters", _warnings.filters)


def insists_on_warnings() -> bool:
    """Say whether a warning from the compiler could be an error, or is wanted every time."""
    filters = [(rule[0], rule[2]) for rule in warning_filters()]
    filters.append((getattr(sys.modules.get("warnings"), "defaultaction", "default"), Warning))
    return any(
        action in ("error", "always", "all") and issubclass(warning, category)
        for action, category in filters
        for warning in (SyntaxWarning, DeprecationWarning, BytesWarning)
    )


def is_entry_name(name: str) -> bool:
    """Say whether we could have made this file, as an entry or on the way to one."""
    key, suffix, rest = name.partition(SUFFIX)
    digits = key + rest.removeprefix(".")
    return len(key) == 16 and suffix != "" and not digits.strip("0123456789abcdef")


def shard_name(number: int) -> str:
    return f"{number % SHARDS:02x}"


def make_directory(path: str) -> None:
    """Create what is missing of a path, and all of that private, unlike os.makedirs()."""
    if not system.access(path, os.F_OK):
        if os.path.dirname(path) != path:
            make_directory(os.path.dirname(path))
        try:
            system.mkdir(path, 0o700)
        except FileExistsError:
            pass  # Another process was quicker.


class Cache:
    """A cache directory, checked and ready for use."""

    def __init__(self, directory: str, limit: int | None) -> None:
        self.directory = directory
        self.limit = limit or DEFAULT_LIMIT
        self.identity = compiler_identity()
        self.owners = (0, system.geteuid()) if os.name == "posix" else None
        self.room: dict[str, int] = {}  # bytes that each shard can take before we count again
        try:
            make_directory(directory)
            status = system.stat(directory + os.sep + ".")
        except OSError as error:
            reason = f"{error.strerror}; name one of your own, or have it shared by chmod -R a+rX"
            raise type(error)(f"cache directory {directory!r}: {reason}") from None
        if not self.is_private(status):
            reason = "another user could write to it; use one of your own, after chmod go-w"
            raise PermissionError(f"cache directory {directory!r} refused: {reason}")
        self.mode = stat.S_IMODE(status.st_mode) & 0o755 | 0o700
        self.writable = system.access(directory, os.W_OK)

    def is_private(self, status: os.stat_result) -> bool:
        return self.owners is None or (status.st_uid in self.owners and not status.st_mode & 0o022)

    def entry_for(self, source: bytes) -> "Entry | None":
        if type(source) is not bytes or names_a_codec(source):
            return None
        keys = digest(b"", self.identity + b"%d" % sys.get_int_max_str_digits())
        return Entry(self, digest(keys[:4], source), digest(keys[4:], source) + keys)

    def shards(self) -> list[str]:
        return [f"{self.directory}{os.sep}{shard_name(number)}" for number in range(SHARDS)]

    def entries_in(self, shard: str) -> list[tuple[float, int, str]]:
        """Return the last use, size and path of each of our files in a shard."""
        found = []
        try:
            names = system.listdir(shard) if stat.S_ISDIR(system.lstat(shard).st_mode) else []
        except OSError:
            return []
        for name in filter(is_entry_name, names):
            try:
                status = system.lstat(path := f"{shard}{os.sep}{name}")
            except OSError:
                continue  # Another process pruned it.
            if stat.S_ISREG(status.st_mode):
                found.append((max(status.st_atime, status.st_mtime), status.st_size, path))
        return found

    def make_room(self, shard: str, size: int) -> bool:
        """Keep one shard within its share of the limit, so that pruning is never a long job."""
        share = self.limit // SHARDS
        if size > share:
            return False
        if self.room.get(shard, -1) < size:
            try:
                system.mkdir(shard, self.mode)
                entries = []
            except FileExistsError:
                entries = sorted(self.entries_in(shard), reverse=True)
            free = share - sum(entry[1] for entry in entries)
            wanted = max(size, share // 8)  # No more, since other processes write too.
            while free < wanted:
                _, freed, path = entries.pop()
                remove(path)
                free += freed
            self.room[shard] = wanted
        self.room[shard] -= size
        return True


def remove(path: str) -> None:
    try:
        system.unlink(path)
    except FileNotFoundError:
        pass


class Entry:
    """The place of one source in the cache. As a context, it notes the compiler's warnings."""

    def __init__(self, cache: Cache, name: bytes, proof: bytes) -> None:
        self.cache = cache
        self.shard = f"{cache.directory}{os.sep}{shard_name(name[0])}"
        self.path = f"{self.shard}{os.sep}{name.hex()}{SUFFIX}"
        self.proof = name + proof
        self.warned = False

    def checksum(self, body: "bytes | memoryview") -> bytes:
        """Bind the body to the source, so that an entry under another's name fails too."""
        return digest(b"", self.proof + digest(b"", body))

    def load(self, filename: str) -> "CodeType | None":
        try:
            descriptor = system.open(self.path, READ)
            try:
                status = system.fstat(descriptor)
                # Checked on the open file, since a directory above ours could be swapped.
                if not self.cache.is_private(status) or status.st_size > self.cache.limit:
                    return None
                data = system.read(descriptor, status.st_size)
            finally:
                system.close(descriptor)
        except OSError:
            return None
        view = memoryview(data)
        if data[:4] != FORMAT or data[4:12] != self.checksum(view[12:]):
            return None
        if data[12] and insists_on_warnings():
            return None
        code = marshal.loads(view[HEADER_SIZE:])
        _imp._fix_co_filename(code, filename)  # type: ignore[attr-defined]
        return code

    def __enter__(self) -> None:
        # A filter that never matches sees each warning and changes none. Its match() is a C
        # function, so no other thread is paused inside it when it is taken out again.
        self.messages: list[str] = []
        self.match = self.messages.append
        self.spy = ("ignore", self, Warning, None, 0)
        self.filters = warning_filters()
        self.filters.insert(0, self.spy)

    def __exit__(self, *exception: object) -> None:
        filters = warning_filters()
        ahead = filters[: filters.index(self.spy)] if self.spy in filters else [(None, None)]
        missed = any(type(rule[1]) is not Entry for rule in ahead)  # Filters changed meanwhile.
        self.warned = missed or bool(self.messages)
        for candidates in (self.filters, filters):
            if self.spy in candidates:
                candidates.remove(self.spy)
        del self.spy

    def store(self, code: "CodeType", source_path: str) -> bool:
        """Write the entry whole or not at all, and say which."""
        if not self.cache.writable:
            return False
        temporary = f"{self.path}.{system.urandom(8).hex()}"
        try:
            body = bytes([self.warned]) + marshal.dumps(code)
            data = FORMAT + self.checksum(body) + body
            if not self.cache.make_room(self.shard, len(data)):
                return False
            mode = 0o600
            if self.cache.mode & 0o044:  # Others may read only what they can read as source.
                mode |= self.cache.mode & system.stat(source_path).st_mode & 0o044
            descriptor = system.open(temporary, CREATE, mode)
            try:
                try:
                    whole = system.write(descriptor, data) == len(data)
                finally:
                    system.close(descriptor)
                if not whole:
                    raise OSError("short write")
                system.replace(temporary, self.path)
            except BaseException:
                remove(temporary)
                raise
        except (OSError, ValueError):  # marshal refuses code that is nested too deeply.
            return False
        return True
