"""Getting a source file's code: a valid .pyc the short way, and anything else by stock's rules."""

import _imp
import _io
import marshal
import sys

from fastimport._compiling import code_key, load_code, noting_warnings, store_code
from fastimport._finder import listing_of, probed_listing
from fastimport._state import state
from fastimport._stock import (
    CodeType,
    NamespacePath,
    SourceFileLoader,
    compiler_parts,
    external,
    loader_parts,
)
from fastimport._syscalls import source_stamp
from fastimport._system import WINDOWS, system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def get_code(self: "Any", fullname: str) -> "Any":
    """Stand in for SourceLoader.get_code, for plain SourceFileLoaders."""
    stock = state.replaced["get_code"]
    if not is_plain(self, fullname):
        return stock(self, fullname)
    path = self.path
    bytecode_path = bytecode_path_for(path)
    if lacks_pycache(path):
        return stock(Replay(self, bytecode_path, None, None), fullname)
    stamp = source_stamp(path)
    if stamp is None:
        return stock(self, fullname)
    try:
        with _io.open_code(bytecode_path) as file:
            bytecode = file.read()
    except OSError:
        bytecode = b""

    timestamped = external.MAGIC_NUMBER + b"\0\0\0\0"
    if bytecode[:16] != timestamped + stamp:
        hash_based = bytecode if bytecode and bytecode[:8] != timestamped else None
        return stock(Replay(self, bytecode_path, hash_based, stamp), fullname)
    state.pyc_reads += 1
    code = marshal.loads(memoryview(bytecode)[16:])
    if type(code) is not CodeType:
        message = f"Non-code object in {bytecode_path!r}"
        raise ImportError(message, name=fullname, path=bytecode_path)
    _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
    return code


def _get_cached(filename: str) -> str | None:
    """Stand in for the function behind ModuleSpec.cached."""
    if (
        state.enabled
        and type(filename) is str
        and filename.endswith(".py")
        and ".py" in external.SOURCE_SUFFIXES
        and sys.implementation.cache_tag is not None
        and loader_parts.patched() is None
    ):
        return bytecode_path_for(filename)
    return state.replaced["_get_cached"](filename)


def is_plain(loader: "Any", fullname: str) -> bool:
    return (
        state.enabled
        and type(loader) is SourceFileLoader
        and len(loader.__dict__) == 2  # no method set on the instance
        and type(loader.path) is str
        and type(fullname) is str
        and loader.name == fullname
        and sys.implementation.cache_tag is not None
        and loader_parts.patched() is None
    )


def bytecode_path_for(path: str) -> str:
    """Do cache_from_source(), quickly in the usual case."""
    directory, _, filename = path.rpartition("/")
    if (
        WINDOWS
        or sys.pycache_prefix is not None
        or sys.flags.optimize
        or not directory
        or directory.endswith("/")
        or not filename.endswith(".py")
        or filename == ".py"
    ):
        return external.cache_from_source(path)
    pycache, suffix = external._PYCACHE, external.BYTECODE_SUFFIXES[0]
    return f"{directory}/{pycache}/{filename[:-3]}.{sys.implementation.cache_tag}{suffix}"


def lacks_pycache(path: str) -> bool:
    """Say whether a frozen listing shows that a source file has no .pyc."""
    if WINDOWS or type(sys.path_importer_cache) is not dict:  # There "/" is not the separator.
        return False
    directory, _, filename = path.rpartition("/")
    listing = listing_of(sys.path_importer_cache.get(directory)) or probed_listing(directory)
    return (
        listing is not None
        and listing.frozen
        and filename in listing.names
        and external._PYCACHE not in listing.names
        and NamespacePath._epoch == state.epoch
        and sys.pycache_prefix is None
    )


def is_writable(directory: str) -> bool:
    return system.access(directory, 2, effective_ids=True)  # W_OK


class Replay:
    """The loader as stock's get_code() sees it, answering with what has been read already."""

    def __init__(
        self, loader: "Any", bytecode_path: str, bytecode: bytes | None, stamp: bytes | None
    ) -> None:
        self.loader = loader
        self.bytecode_path = bytecode_path
        self.bytecode = bytecode
        self.stamp = stamp
        self.get_filename = loader.get_filename
        self._cache_bytecode = loader._cache_bytecode

    def path_stats(self, path: str) -> dict[str, float]:
        if self.bytecode is None and (sys.dont_write_bytecode or self.is_unwritable()):
            raise OSError  # Stock then neither reads nor prepares a .pyc.
        if self.stamp is None:
            return self.loader.path_stats(path)
        return {
            "mtime": int.from_bytes(self.stamp[:4], "little"),
            "size": int.from_bytes(self.stamp[4:], "little"),
        }

    def is_unwritable(self) -> bool:
        """Say whether writing the .pyc must fail. Only beside a cache is that worth asking."""
        if state.settings["cache"] is None or WINDOWS or sys.pycache_prefix is not None:
            return False
        pycache = self.bytecode_path.rpartition("/")[0]
        return not (is_writable(pycache.rpartition("/")[0] or ".") or is_writable(pycache))

    def get_data(self, path: str) -> bytes:
        if path != self.bytecode_path:
            return self.loader.get_data(path)
        if self.bytecode is None:
            raise OSError
        return self.bytecode

    def source_to_code(self, source: bytes, path: str, *fullname: str) -> "Any":
        cache = state.settings["cache"]
        key = None if cache is None or compiler_parts.patched() else code_key(source)
        code = None if key is None else load_code(cache, key, path)
        if code is not None:
            state.cache_hits += 1
            return code
        state.compiles += 1
        if key is None:
            return self.loader.source_to_code(source, path, *fullname)
        state.cache_misses += 1
        code, warned = noting_warnings(self.loader.source_to_code, source, path, *fullname)
        store_code(cache, key, code, warned)
        return code
