"""Who may read a pack: only those who could already read all that shows in it."""

import os
from collections.abc import Iterator

from fastimport._core.system.permissions import (
    has_access_list,
    read_bits_within,
    safe_read_bits,
    steps_to,
)


def limits(shown: list[str], home: str, group: int | None) -> Iterator[tuple[str, int]]:
    """Yield each path that matters, with the read bits that admit nobody whom it keeps out."""
    seen: dict[str, int] = {}
    known = set(steps_to(home))  # Whoever finds the pack knows these names.
    listed = set()
    for path in shown:
        try:
            yield path, safe_read_bits(path, group, seen)
            # A name is known only to those who can list its directory, which searching is not.
            holders = [os.path.dirname(step) for step in steps_to(path) if step not in known]
            for directory in holders + [path] * os.path.isdir(path):
                if directory not in listed:
                    listed.add(directory)
                    status = os.stat(directory)
                    yield directory, read_bits_within(status.st_mode, status.st_gid == group)
        except OSError:
            yield path, 0


def allowed_readers(shown: list[str], pack: int, home: str) -> tuple[int, str | None]:
    """Return the read bits for a file in *home*, and the last path that took one away."""
    group = None if has_access_list(pack) else os.fstat(pack).st_gid
    bits, culprit = 0o044, None
    for path, allowed in limits(shown, home, group):
        if bits & ~allowed:
            bits, culprit = bits & allowed, path
    return bits, culprit
