"""An entry: bytes of some kind, under a key that is made from what they were compiled from.

docs/formats.md describes the format and the reasons for it.
"""

from fastimport._core.system.unpatched import unpatched

FORMAT = b"fic\x01"
# The first byte of a body. Code adds WARNED to it if compiling gave a warning.
SOURCE, ZIPPED, REWRITTEN, BUNDLE = 0, 2, 4, 6
WARNED = 1


class EntryStorage:
    """Where entries are kept: a cache directory, or a pack."""

    writable: bool

    def read(self, key: bytes) -> memoryview | None:
        """Return the body of an entry, unless it is missing, damaged or not to be trusted."""
        raise NotImplementedError

    def write(self, key: bytes, body: bytes, source: str | None) -> bool:
        """Write an entry whole or not at all, and say which. Only *source*'s readers see it."""
        raise NotImplementedError

    def note_origin(self, key: bytes, file: object) -> None:
        """Hear of a file whose text may show in an entry."""

    def accepts_pattern(self, key: bytes, pattern: object) -> bool:
        """Say whether a regular expression that is being compiled may go into an entry."""
        return True


def digest(key: bytes, data: "bytes | memoryview") -> bytes:
    """Return SipHash-1-3 of *data*, as for hash-based .pyc files. Windows' key has 32 bits."""
    return unpatched.source_hash(int.from_bytes(key[:4], "little", signed=True), data)


def key_for(context: bytes, content: bytes) -> bytes:
    """Return an entry's key. *context* holds its kind, and all else that it depends on."""
    seeds = digest(b"", context)
    return digest(seeds[:4], content) + digest(seeds[4:], content) + seeds


def checksum(key: bytes, body: "bytes | memoryview") -> bytes:
    return digest(b"", key + digest(b"", body))


def entry_with(key: bytes, body: bytes) -> bytes:
    return FORMAT + checksum(key, body) + body


def body_of(key: bytes, entry: bytes) -> memoryview | None:
    """Return an entry's body, unless it is damaged or belongs to another key."""
    body = memoryview(entry)[12:]
    return body if entry[:12] == FORMAT + checksum(key, body) else None
