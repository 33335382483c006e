"""An entry: bytes of some kind, under a key that is made from what they were compiled from.

docs/cache.md describes the format and the reasons for it.
"""

from fastimport._core.system.borrowed import system

FORMAT = b"fic\x01"


def digest(key: bytes, data: "bytes | memoryview") -> bytes:
    """Return SipHash-1-3 of *data*, as for hash-based .pyc files. Windows' key has 32 bits."""
    return system.source_hash(int.from_bytes(key[:4], "little", signed=True), data)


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
