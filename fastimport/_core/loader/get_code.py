"""Getting a source file's code: a valid .pyc the short way, and anything else by stock's rules."""

import _io
import sys

from fastimport._core.finder.fast_finder import listing_of, probed_listing
from fastimport._core.patching.detection import loader_parts
from fastimport._core.patching.finder_internals import invalidations
from fastimport._core.patching.importlib_names import CodeType, SourceFileLoader
from fastimport._core.patching.known_versions import patch_obstacle
from fastimport._core.patching.loader_internals import (
    bytecode_path_for,
    code_in,
    is_current,
    is_hash_based,
    keeps_bytecode,
)
from fastimport._core.patching.patches import get_code_patch
from fastimport._core.state import Feature, active, state
from fastimport._core.stats import counters
from fastimport._core.system.calls import source_stamp
from fastimport._core.system.unpatched import SEPARATOR, WINDOWS, unpatched

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

# Those that we bypass. Others may be set on a loader, as ddtrace sets get_code.
LOADER_METHODS = frozenset(("get_filename", "get_data", "path_stats", "source_to_code"))


class LoaderFeature(Feature):
    name = "loader"

    def install(self) -> None:
        loader_parts.patched()  # A first look raises audit events, which an import must not.
        get_code_patch.apply(get_code)

    def remove(self) -> None:
        get_code_patch.undo()

    def obstacle(self) -> str | None:
        return loader_obstacle()


def loader_obstacle() -> str | None:
    is_applied = SourceFileLoader.get_code is get_code_patch.ours
    return patch_obstacle(loader_parts.patched() if is_applied else "get_code")


def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
    """Stand in for SourceLoader.get_code, for plain SourceFileLoaders."""
    if not is_plain(self, fullname):
        return get_code_patch.stock(self, fullname)
    path, pack = self.path, active.pack
    code = None if pack is None else pack.code(path)
    if code is not None:
        return code
    bytecode_path = bytecode_path_for(path)
    if lacks_pycache(path):
        return get_code_patch.stock(PrereadLoader(self, bytecode_path, None, None), fullname)
    stamp = source_stamp(path)
    if stamp is None:
        return get_code_patch.stock(self, fullname)
    bytecode = read_pyc(bytecode_path)
    if is_current(bytecode, stamp):
        counters.pyc_reads += 1
        return code_in(bytecode, fullname, bytecode_path, path)
    usable = bytecode if is_hash_based(bytecode) else None
    return get_code_patch.stock(PrereadLoader(self, bytecode_path, usable, stamp), fullname)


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
    if type(sys.path_importer_cache) is not dict:
        return False
    directory, _, filename = path.rpartition(SEPARATOR)
    listing = listing_of(sys.path_importer_cache.get(directory)) or probed_listing(directory)
    return (
        listing is not None
        and listing.frozen
        and filename in listing.names
        and not listing.may_have_pycache
        and invalidations() == state.invalidations
        and sys.pycache_prefix is None
    )


def is_writable(directory: str) -> bool:
    return unpatched.access(directory, 2, effective_ids=True)  # W_OK


class PrereadLoader:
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
        cache = active.cache
        if cache is not None:
            return cache.code_for(self.loader.source_to_code, source, path, fullname)
        counters.compiles += 1
        return self.loader.source_to_code(source, path, *fullname)
