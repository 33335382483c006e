"""What the command line does with a cache. It is never compiled, and no import runs it."""

import collections
import contextlib
import os
import warnings
from importlib.machinery import SourceFileLoader
from pathlib import Path

from fastimport._core.patching.detection import compiler_parts
from fastimport._optional.cache.directory import HOW_TO_SHARE, CacheDirectory, remove_unless_in_use
from fastimport._optional.cache.entries import BUNDLE, FORMAT, REWRITTEN, SOURCE, WARNED, ZIPPED
from fastimport._optional.cache.feature import open_cache
from fastimport._optional.cache.interpreter_identity import python_name
from fastimport._optional.cache.source import code_key, load_code, save_code
from fastimport._optional.cache.warning_filters import noting_warnings

__all__ = [
    "CacheDirectory",
    "advice_on",
    "count_kinds",
    "empty",
    "open_cache",
    "python_name",
    "warm_file",
]

KIND_NAMES = {SOURCE: "source", ZIPPED: "zip", REWRITTEN: "pytest"}


def warm_file(cache: CacheDirectory, path: str) -> str:
    """Store a file's code ahead of its import, and return what came of it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return warm(cache, Path(path).read_bytes(), path) if os.path.isfile(path) else "skipped"
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        return "skipped"


def warm(cache: CacheDirectory, source: bytes, path: str) -> str:
    if compiler_parts.patched():
        return "patched"
    key = code_key(source, b"")
    if key is None:
        return "other codec"
    if load_code(cache, key, path, SOURCE) is not None:
        cache.leave_mark()  # The entries that 0.1.0 stored came without one.
        return "already cached"
    code, warned = noting_warnings(SourceFileLoader("", path).source_to_code, (source, path), {})
    return "compiled" if save_code(cache, key, code, SOURCE, warned) else "not stored"


def kinds_in(entry: bytes) -> dict[str, int]:
    """Count what an entry holds, going by its first 17 bytes."""
    kind = entry[12] & ~WARNED if entry[:4] == FORMAT and entry[12:] else -1
    if kind == BUNDLE:
        counts = [int.from_bytes(entry[start : start + 2], "little") for start in (13, 15)]
        return {"regex": counts[0], "generated": counts[1]}
    return {KIND_NAMES.get(kind, "unreadable"): 1}


def count_kinds(cache: CacheDirectory) -> collections.Counter[str]:
    counts: collections.Counter[str] = collections.Counter()
    for _, _, path in cache.entries():
        start = b""
        with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:
            start = file.read(17)
        counts.update(kinds_in(start))
    return counts


def empty(cache: CacheDirectory) -> int:
    """Remove every entry, and return how many there were."""
    removed = [remove_unless_in_use(path) for _, _, path in cache.entries()]
    if not all(removed):
        raise OSError(f"entries of {cache.directory} are in use, and stay: {removed.count(False)}")
    for python in cache.pythons():
        with contextlib.suppress(OSError):
            os.rmdir(cache.mark(python))
    return len(removed)


def advice_on(directory: str) -> list[str]:
    """Say why a cache may not serve this interpreter."""
    if not os.path.lexists(directory):
        return []
    try:
        cache = open_cache(directory)
    except OSError as error:
        return [f"The {error}."]
    if reason := cache.other_pythons():
        remedy = "Programs will fill it" if cache.writable else "Warm it with this very interpreter"
        return [f"The cache may not serve: {reason}. {remedy}."]
    if not cache.pythons() and any(map(os.path.isdir, cache.shards())) and cache.entries():
        return [
            "The cache's entries may be for another Python. `fastimport cache warm` settles it."
        ]
    if all(os.access(shard, os.X_OK) for shard in cache.shards() if os.path.exists(shard)):
        return []
    return [f"You cannot read the entries in {directory}. Its owner can run {HOW_TO_SHARE} on it."]
