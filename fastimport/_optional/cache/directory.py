"""The cache directory: a file for each entry, trusted by its permissions, kept within a size."""

from fastimport._core.system.files import (
    CREATE,
    READ,
    make_directory,
    remove_file,
    with_file,
    write_all,
)
from fastimport._core.system.permissions import has_access_list, open_mount_hint, safe_read_bits
from fastimport._core.system.unpatched import (
    SEPARATOR,
    WINDOWS,
    CallRefused,
    call_unless_refused,
    unpatched,
)
from fastimport._optional.cache.entries import EntryStorage, body_of, entry_with
from fastimport._optional.cache.interpreter_identity import python_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import stat_result

SUFFIX = ".fic"
MARK = "for-python-"
SHARDS = 64
DEFAULT_LIMIT = 1 << 30
BLOCK = 4096
HOUR = 3600
SHARING_VIOLATION = 32  # Windows removes no file that is open.
HOW_TO_SHARE = "icacls /grant" if WINDOWS else "chmod -R a+rX"


def is_entry_name(name: str) -> bool:
    """Say whether we could have made this file, as an entry or on the way to one."""
    key, suffix, rest = name.partition(SUFFIX)
    digits = key + rest.removeprefix(".")
    return len(key) == 16 and suffix != "" and not digits.strip("0123456789abcdef")


def on_disk(size: int) -> int:
    return (size + BLOCK - 1) // BLOCK * BLOCK


def entries_in(shard: str) -> list[tuple[float, int, str]]:
    """Return the last use, disk space and path of each of our files in a shard."""
    found = []
    try:
        is_directory = unpatched.lstat(shard).st_mode & 0o170000 == 0o040000
        names = unpatched.listdir(shard) if is_directory else []
    except OSError:
        return []
    for name in filter(is_entry_name, names):
        path = f"{shard}{SEPARATOR}{name}"
        try:
            status = unpatched.lstat(path)
        except OSError:
            continue  # Another process pruned it.
        if status.st_mode & 0o170000 == 0o100000:
            found.append((max(status.st_atime, status.st_mtime), on_disk(status.st_size), path))
    return found


def remove_unless_in_use(path: str) -> bool:
    try:
        remove_file(path)
    except PermissionError as error:
        if getattr(error, "winerror", None) != SHARING_VIOLATION:
            raise
        return False
    return True


class CacheDirectory(EntryStorage):
    """A cache directory, checked and ready for use."""

    def __init__(self, directory: str, limit: int | None) -> None:
        self.directory = directory
        self.limit = limit or DEFAULT_LIMIT
        self.user = 0 if WINDOWS else unpatched.geteuid()
        self.now = float("inf")  # by the file system's clock, when we last saw it
        self.failure: str | None = None  # of the last write
        self.denied = False  # whether we have met an entry that we may not read
        self.marked = False  # whether it says that this interpreter has stored entries
        try:
            make_directory(directory)
            status = unpatched.stat(f"{directory}{SEPARATOR}.")
        except OSError as error:
            reason = f"{error.strerror}; name one of your own, or have it shared by {HOW_TO_SHARE}"
            raise type(error)(f"cache directory {directory!r}: {reason}") from None
        if not self.is_private(status):
            reason = "another user could write to it; use one of your own, after chmod go-w"
            reason += open_mount_hint(status.st_mode)
            raise PermissionError(f"cache directory {directory!r} refused: {reason}")
        self.mode = status.st_mode & 0o755 | 0o700
        self.writable = unpatched.access(directory, 2)  # W_OK

    def is_private(self, status: "stat_result") -> bool:
        return WINDOWS or (status.st_uid in (0, self.user) and not status.st_mode & 0o022)

    def shard(self, number: int) -> str:
        return f"{self.directory}{SEPARATOR}{number % SHARDS:02x}"

    def shards(self) -> list[str]:
        return [self.shard(number) for number in range(SHARDS)]

    def entries(self) -> list[tuple[float, int, str]]:
        return [entry for shard in self.shards() for entry in entries_in(shard)]

    def pythons(self) -> list[str]:
        """Name the interpreters that have stored entries. Each has left an empty directory."""
        try:
            names = call_unless_refused(unpatched.listdir, self.directory)
        except CallRefused:
            return []
        return sorted([name.removeprefix(MARK) for name in names if name.startswith(MARK)])

    def other_pythons(self) -> str | None:
        """Say so if only other interpreters have stored entries."""
        pythons = self.pythons()
        if not pythons or python_name() in pythons:
            return None
        return f"its entries are for another Python ({', '.join(pythons)}), not for {python_name()}"

    def mark(self, python: str) -> str:
        return f"{self.directory}{SEPARATOR}{MARK}{python}"

    def path(self, key: bytes) -> str:
        return f"{self.shard(key[0])}{SEPARATOR}{key[:8].hex()}{SUFFIX}"

    def read(self, key: bytes) -> memoryview | None:
        path = self.path(key)
        try:
            return body_of(
                key, call_unless_refused(with_file, path, READ, 0, self.read_open_file, path)
            )
        except CallRefused as refusal:
            self.denied |= type(refusal.args[0]) is PermissionError
            return None

    def read_open_file(self, descriptor: int, path: str) -> bytes:
        # Checked on the open file, since a directory above ours could be swapped.
        status = unpatched.fstat(descriptor)
        if not self.is_private(status) or status.st_size > self.limit:
            return b""
        data = unpatched.read(descriptor, status.st_size)
        if self.writable and max(status.st_atime, status.st_mtime) < self.now - HOUR:
            try:  # Pruning goes by last use, which many mounts do not record.
                call_unless_refused(unpatched.utime, path)
                self.now = unpatched.fstat(descriptor).st_mtime
            except CallRefused:
                self.now = 0
        return data

    def write(self, key: bytes, body: bytes, source: str | None) -> bool:
        data = entry_with(key, body)
        if not self.writable:
            return False
        if on_disk(len(data)) > self.limit // SHARDS - BLOCK:
            self.failure = (
                f"{source or 'an entry'} is too large for it; raise FASTIMPORT_CACHE_SIZE"
            )
            return False
        try:
            call_unless_refused(
                self.write_file, key, data, source, call_unless_refused(unpatched.urandom, 8)
            )
        except CallRefused as refusal:
            self.failure = f"cannot write to {self.directory}: {refusal.args[0]!r}"
            return False
        self.failure = None
        return True

    def write_file(self, key: bytes, data: bytes, source: str | None, chance: bytes) -> None:
        shard = self.shard(key[0])
        self.make(shard)
        self.leave_mark()
        # Counting a shard is slow, and no process knows what the others have added. Left to
        # chance, it happens once for each sixteenth of its share that they all add.
        size = on_disk(len(data))
        if int.from_bytes(chance, "little") % (self.limit // SHARDS // 16) < size:
            self.prune(shard, size)
        path = self.path(key)
        temporary = f"{path}.{chance.hex()}"
        try:
            mode = self.mode_for(source, shard)
            with_file(temporary, CREATE, mode, self.write_open_file, mode, data)
            unpatched.replace(temporary, path)
        except BaseException as error:
            if not unpatched.access(temporary, 0):
                raise
            remove_unless_in_use(temporary)
            # Windows keeps an entry that another process has stored meanwhile, and is reading.
            if not (WINDOWS and type(error) is PermissionError and unpatched.access(path, 0)):
                raise

    def write_open_file(self, descriptor: int, mode: int, data: bytes) -> None:
        keeps_out = 0 if WINDOWS else self.mode & 0o044 & ~mode
        if keeps_out and unpatched.fstat(descriptor).st_mode & keeps_out:
            raise PermissionError(0, "its mount would show a private entry to other users")
        write_all(descriptor, data)

    def leave_mark(self) -> None:
        if not self.marked:
            self.make(self.mark(python_name()))
            self.marked = True

    def make(self, directory: str) -> None:
        if not unpatched.access(directory, 0):
            try:
                unpatched.mkdir(directory, self.mode)
            except FileExistsError:
                pass

    def mode_for(self, source: str | None, shard: str) -> int:
        if WINDOWS or source is None or not self.mode & 0o044:
            return 0o600
        status = unpatched.stat(shard)
        # Systems differ in whose group a new file gets, and an access list would add to the group.
        certain = status.st_mode & 0o2000 or status.st_gid == unpatched.getegid()
        group = status.st_gid if certain and not has_access_list(shard, "default") else None
        return 0o600 | self.mode & safe_read_bits(source, group, {})

    def prune(self, shard: str, size: int) -> None:
        """Drop the least recently used entries, until *size* and an eighth of the share is free."""
        share = self.limit // SHARDS
        free = share - on_disk(unpatched.stat(shard).st_size) - max(size, share // 8)
        for _, taken, path in sorted(entries_in(shard), reverse=True):
            free -= taken
            if free < 0:
                remove_unless_in_use(path)
