"""Getting a source file's code: a valid .pyc the short way, and anything else by stock's rules."""

import _io
import sys

from fastimport._core.counters import counters
from fastimport._core.finding.finder import listing_of, probed_listing
from fastimport._core.loading.compiling import compile_source, idle_reason
from fastimport._core.loading.packed import pack_trouble, packed_code
from fastimport._core.state import Feature, active, state
from fastimport._core.stock.finders import invalidations
from fastimport._core.stock.known import unknown
from fastimport._core.stock.names import CodeType, SourceFileLoader
from fastimport._core.stock.places import code_place
from fastimport._core.stock.pyc import (
    bytecode_path_for,
    code_in,
    is_current,
    is_hash_based,
    keeps_bytecode,
    pycache_name,
)
from fastimport._core.stock.watch import compiler_parts, loader_parts
from fastimport._core.stores.bundles import store_bundles
from fastimport._core.system.borrowed import WINDOWS, system
from fastimport._core.system.calls import source_stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

# Those that we bypass. Others may be set on a loader, as ddtrace sets get_code.
LOADER_METHODS = frozenset(("get_filename", "get_data", "path_stats", "source_to_code"))


class Loading(Feature):
    name = "loader"

    def install(self) -> None:
        loader_parts.patched()  # A first look raises audit events, which an import must not.
        code_place.take(get_code)

    def remove(self) -> None:
        code_place.give_back()

    def obstacle(self) -> str | None:
        return loader_obstacle()


class Caching(Feature):
    """The loader's way of compiling, while there is a cache."""

    name = "cache"

    def install(self) -> None:
        if active.store is not None:
            compiler_parts.patched()

    def remove(self) -> None:
        store_bundles(False)

    def obstacle(self) -> str | None:
        cache = active.cache
        return None if cache is None else compiler_obstacle() or cache.failure or idle_reason(cache)


class Packing(Feature):
    name = "pack"

    def obstacle(self) -> str | None:
        return None if active.pack is None else compiler_obstacle() or pack_trouble()


def loader_obstacle() -> str | None:
    is_ours = SourceFileLoader.get_code is code_place.ours
    return unknown(loader_parts.patched() if is_ours else "get_code")


def compiler_obstacle() -> str | None:
    return loader_obstacle() or unknown(compiler_parts.patched())


def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
    """Stand in for SourceLoader.get_code, for plain SourceFileLoaders."""
    if not is_plain(self, fullname):
        return code_place.stock(self, fullname)
    path = self.path
    code = packed_code(path)
    if code is not None:
        return code
    bytecode_path = bytecode_path_for(path)
    if lacks_pycache(path):
        return code_place.stock(Replay(self, bytecode_path, None, None), fullname)
    stamp = source_stamp(path)
    if stamp is None:
        return code_place.stock(self, fullname)
    bytecode = read_pyc(bytecode_path)
    if is_current(bytecode, stamp):
        counters.pyc_reads += 1
        return code_in(bytecode, fullname, bytecode_path, path)
    usable = bytecode if is_hash_based(bytecode) else None
    return code_place.stock(Replay(self, bytecode_path, usable, stamp), fullname)


def read_pyc(path: str) -> bytes:
    try:
        with _io.open_code(path) as file:
            return file.read()
    except OSError:
        return b""


def has_valid_pyc(source: str) -> bool:
    """Say whether a source file would be loaded from its .pyc. A hash is taken on trust."""
    bytecode, stamp = read_pyc(bytecode_path_for(source)), source_stamp(source)
    return is_hash_based(bytecode) or (stamp is not None and is_current(bytecode, stamp))


def is_plain(loader: SourceFileLoader, fullname: str) -> bool:
    return (
        state.enabled
        and type(loader) is SourceFileLoader
        and (len(loader.__dict__) == 2 or LOADER_METHODS.isdisjoint(loader.__dict__))
        and type(loader.path) is str
        and type(fullname) is str
        and loader.name == fullname
        and keeps_bytecode()
        and loader_parts.patched() is None
    )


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
        and pycache_name() not in listing.names
        and invalidations() == state.invalidations
        and sys.pycache_prefix is None
    )


def is_writable(directory: str) -> bool:
    return system.access(directory, 2, effective_ids=True)  # W_OK


class Replay:
    """The loader as stock's get_code() sees it, answering with what has been read already."""

    def __init__(
        self,
        loader: SourceFileLoader,
        bytecode_path: str,
        bytecode: bytes | None,
        stamp: bytes | None,
    ) -> None:
        self.loader = loader
        self.bytecode_path = bytecode_path
        self.bytecode = bytecode
        self.stamp = stamp

    def __getattr__(self, name: str) -> object:
        return getattr(self.loader, name)

    def path_stats(self, path: str) -> "Mapping[str, float]":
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
        if active.cache is None or WINDOWS or sys.pycache_prefix is not None:
            return False
        pycache = self.bytecode_path.rpartition("/")[0]
        return not (is_writable(pycache.rpartition("/")[0] or ".") or is_writable(pycache))

    def get_data(self, path: str) -> bytes:
        if path != self.bytecode_path:
            return self.loader.get_data(path)
        if self.bytecode is None:
            raise OSError
        return self.bytecode

    def source_to_code(self, source: bytes, path: str, *fullname: str) -> CodeType:
        return compile_source(self.loader.source_to_code, source, path, fullname)
