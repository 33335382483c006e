"""A pack as a file: an index, and pieces that are read in the order of their recording.

docs/formats.md describes the format and the reasons for it.
"""

from fastimport._core.parsing import complain
from fastimport._core.system.files import (
    prefetch,
    read_exactly,
    stamp_of,
)
from fastimport._core.system.permissions import open_mount_hint
from fastimport._core.system.unpatched import (
    SEPARATOR,
    WINDOWS,
    CallRefused,
    call_unless_refused,
    unpatched,
)
from fastimport._optional.cache.entries import digest
from fastimport._optional.pack.launch import is_reader_running
from fastimport._optional.pack.opening import with_pack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import stat_result
    from typing import Any

PACK_FORMAT = b"fip\x02"
HEADER = 28  # the format, the head's checksum, the file's size and the index's
HEAD = 1 << 16  # The index is checked as the pack opens, and so is all up to here.
WIDEST_WINDOW = 1 << 19
WIDEST_WINDOW_WITH_READER = 1 << 21  # Each opening is then a round trip, but the reading is not.
MOST_WINDOWS = 8  # A program takes its modules from several of the recorded runs in turn.


def number_in(data: bytes) -> int:
    return int.from_bytes(data, "little")


def location_of(offset: int, piece: bytes) -> bytes:
    """Return what PackFile.piece() takes, for a piece at this distance from the index's end."""
    return offset.to_bytes(8, "little") + len(piece).to_bytes(4, "little") + digest(b"", piece)


def pack_parts(index: bytes, pieces: list[bytes]) -> list[bytes]:
    """Return a pack's bytes, in parts."""
    size = HEADER + len(index) + sum(map(len, pieces))
    head = size.to_bytes(8, "little") + len(index).to_bytes(8, "little") + index
    checked = head
    for piece in pieces:
        checked += piece[: max(0, HEAD - 12 - len(checked))]
    return [PACK_FORMAT, digest(b"", checked), head, *pieces]


def looks_like_pack(head: bytes) -> bool:
    """Say whether a file that starts like this is, or once was, a pack of some version."""
    return head[:3] == PACK_FORMAT[:3] and b"\0" < head[3:4] < b"\t"  # No text goes on like that.


class PackFile:
    """Opened anew for each window, since daemons close descriptors and mapped files can vanish."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.failure: str | None = None  # why it has stopped serving
        self.serves_imports = False  # The command line reports failures in its own way.
        try:
            head = call_unless_refused(with_pack, path, self.read_head)
            self.index: dict[str, Any] = call_unless_refused(
                unpatched.loads, memoryview(head)[HEADER:]
            )
        except CallRefused as refusal:
            kind = type(refusal.args[0]) if isinstance(refusal.args[0], OSError) else OSError
            raise kind(f"pack {path!r}: {refusal.cause()}") from None
        self.windows = [(0, head)]

    def read_head(self, descriptor: int) -> bytes:
        status = unpatched.fstat(descriptor)
        if status.st_mode & 0o170000 != 0o100000:
            raise OSError(0, "it is not a file")
        if not WINDOWS and self.is_anyones(status):
            reason = "any user could have written it; use chmod o-w, or move it"
            raise PermissionError(0, reason + open_mount_hint(status.st_mode))
        head = read_exactly(descriptor, min(HEAD, status.st_size))
        if not looks_like_pack(head):
            raise OSError(0, "it is not a pack; `fastimport pack create` makes one")
        if head[3:4] > PACK_FORMAT[3:]:
            raise OSError(0, "its format is that of a later fastimport; upgrade, or create it anew")
        self.size, self.start = number_in(head[12:20]), HEADER + number_in(head[20:28])
        if self.start <= self.size == status.st_size:
            head += read_exactly(descriptor, self.start - len(head))
            if head[4:12] == digest(b"", memoryview(head)[12:]):
                self.format = head[3]
                self.stamp = stamp_of(status)
                return head
        raise OSError(0, "it is damaged or cut short; create it anew")

    def is_anyones(self, status: "stat_result") -> bool:
        if status.st_mode & 0o002:
            return True
        is_foreign = status.st_uid not in (0, unpatched.geteuid())
        directory = self.path.rpartition(SEPARATOR)[0] + SEPARATOR
        return is_foreign and bool(unpatched.stat(directory).st_mode & 0o002)

    def piece(self, location: bytes) -> memoryview | None:
        """Return a piece whose checksum holds. After one that fails, the pack serves no more."""
        if self.failure is not None:
            return None
        offset, size = self.start + number_in(location[:8]), number_in(location[8:12])
        try:
            start, data = self.window_for(offset, size)
        except CallRefused as refusal:
            self.failure = f"pack {self.path!r} could no longer be read: {refusal.cause()}"
            return None
        piece = memoryview(data)[offset - start : offset - start + size]
        if digest(b"", piece) == location[12:]:
            return piece
        if self.is_replaced():
            self.failure = f"pack {self.path!r} was replaced while the program ran"
        else:
            self.failure = f"pack {self.path!r}: it is damaged; create it anew"
            if self.serves_imports:
                complain(f"{self.failure} (running without a pack)")
        return None

    def window_for(self, offset: int, size: int) -> tuple[int, bytes]:
        """Return a part of the file that has this range, and where that part starts."""
        width, others = HEAD, []
        for start, data in self.windows:
            if start <= offset <= offset + size <= start + len(data):
                return start, data
            # A run that follows a recording gets ever more at once. One that jumps does not.
            if start <= offset <= start + 2 * len(data):
                widest = WIDEST_WINDOW_WITH_READER if is_reader_running() else WIDEST_WINDOW
                width = max(width, min(widest, 2 * len(data)))
            else:
                others.append((start, data))
        width = max(width, size)
        data = call_unless_refused(with_pack, self.path, self.read_window, offset, width)
        self.windows = [(offset, data), *others[: MOST_WINDOWS - 1]]
        return offset, data

    def read_window(self, descriptor: int, offset: int, width: int) -> bytes:
        unpatched.lseek(descriptor, offset, 0)
        data = read_exactly(descriptor, min(width, self.size - offset))
        end = offset + width  # The next window arrives while the program works.
        if not is_reader_running():
            prefetch(descriptor, end, min(self.size, end + 2 * width, end + WIDEST_WINDOW))
        return data

    def is_replaced(self) -> bool:
        try:
            status = call_unless_refused(with_pack, self.path, unpatched.fstat)
        except CallRefused:
            return True
        return stamp_of(status) != self.stamp

    def loaded(self, location: bytes | None) -> "Any":
        """Return the value in a marshalled piece, or None."""
        piece = None if location is None else self.piece(location)
        try:
            return None if piece is None else call_unless_refused(unpatched.loads, piece)
        except CallRefused:
            return None
