"""Serving a pack to the finder, the loader and the cache, as _core/interfaces.pyi describes."""

from fastimport._core.finder.listing import NEVER_LISTED, Listing, frozen_trees, read_listing
from fastimport._core.patching.detection import compiler_parts
from fastimport._core.patching.importlib_names import CodeType
from fastimport._core.state import Feature, active, state
from fastimport._core.stats import counters
from fastimport._core.system.calls import mtime_of
from fastimport._core.system.unpatched import SEPARATOR, WINDOWS
from fastimport._optional.cache.entries import BUNDLE, SOURCE, EntryStorage
from fastimport._optional.cache.feature import compiler_obstacle
from fastimport._optional.cache.interpreter_identity import PYC_KIND, RELEASE
from fastimport._optional.cache.source import code_from
from fastimport._optional.pack.contents import PackContents, PackedDirectory, has_content
from fastimport._optional.pack.read_ahead import ReadAhead
from fastimport._optional.pack.seals import SealedContents
from fastimport._optional.pack.stamps import has_stamp

PACK_IS_IDLE = "it has served no module: it is for another program, or for trees that are elsewhere"
REFRESH = "run `fastimport pack refresh`"
PYTHON_CHANGED = (
    "it sealed the standard library of another build of Python, so that part is checked; " + REFRESH
)


def open_pack(path: str) -> "ServingPack":
    pack = ServingPack(path)
    if pack.index["kind"] != PYC_KIND:
        reason = f"it is for Python {pack.index['python']}, not for {RELEASE}; create it anew"
        raise OSError(f"pack {path!r}: {reason}")
    pack.file.serves_imports = True
    return pack


class ServingPack(SealedContents):
    def __init__(self, path: str) -> None:
        SealedContents.__init__(self, path)
        self.early: dict[str, Listing | None] = {}  # of packages that have no finder yet, by path
        self.compared = 0  # files that have lost their stamp, and were read to find them unchanged
        self.read_ahead = ReadAhead(self)

    def code(self, path: str) -> CodeType | None:
        if compiler_parts.patched():
            return None
        code = code_from(self.content(path), path, SOURCE)
        if code is not None:
            counters.pack_hits += 1
        else:
            counters.pack_misses += 1
        return code

    def content(self, path: str, unchecked: bool = False) -> memoryview | None:
        """Return what the pack holds for a file, unless the file has changed."""
        parent, _, name = path.rpartition(SEPARATOR)
        directory = self.directory(parent)
        if directory is None or name not in directory.files or self.file.failure:
            return None
        self.read_ahead.reach(directory, name)
        location, stamp, expected = directory.files[name]
        if unchecked or (self.is_sealed(directory) and not directory.touched):
            return self.file.piece(location)
        if WINDOWS and name not in directory.with_pyc:
            stamp = None  # Stock would read it, and its times can lag while a writer has it open.
        afresh = stamp is not None and (
            self.read_ahead.has_ended() or not directory.has_valid_pyc(name)
        )
        if has_stamp(path, stamp, afresh):
            return self.file.piece(location)
        if not has_content(path, expected):
            return None
        self.compared += stamp is not None  # `pack create` has told of those that never had one.
        return self.file.piece(location)

    def listing(self, path: str, names: set[str] | None) -> Listing | None:
        directory = self.directory(path)
        if directory is None:
            return None
        self.read_ahead.reach(directory, "")
        if names is not None and directory.depth == 0 and not WINDOWS:  # There stock edits them.
            self.passes_guard(directory, names)
        if not self.is_sealed(directory):
            return self.early_listing(path, directory) or self.confirmed_listing(path, directory)
        counters.pack_listings += 1
        listing = Listing(path, NEVER_LISTED, set(directory.names), True, set(directory.not_files))
        frozen_trees().add_installed(directory.path, directory.depth)
        return listing

    def package_listing(self, path: str) -> Listing | None:
        if self.directory(path) is None:  # On a share, each absent __init__ is a round trip.
            return None
        listing = self.early[path] = read_listing(path, frozen_trees().is_frozen(path))
        return listing

    def early_listing(self, path: str, directory: PackedDirectory) -> Listing | None:
        """Return what package_listing() saw, if listing again could show nothing else."""
        listing = self.early.pop(path, None)
        if listing is None or listing.generation != state.generation:
            return None
        # The recorded stamp is a tick old, so any change alters it.
        afresh = not self.read_ahead.is_running()  # Else that listing is as fresh as its work.
        return listing if has_stamp(path, directory.stamp, afresh) else None

    def confirmed_listing(self, path: str, directory: PackedDirectory) -> Listing | None:
        """Spare the program the round trips of a listing that the reader has just made."""
        if not self.read_ahead.confirms_names(directory):
            return None
        parent = path.rpartition(SEPARATOR)[0]
        if frozen_trees().is_frozen(path) or frozen_trees().is_frozen(parent):
            return None  # There a listing is kept for good, and has the names' types.
        mtime = mtime_of(path)
        if not has_stamp(path, directory.stamp, False):  # This machine has changed it since.
            return None
        counters.pack_listings += 1
        return Listing(path, mtime, set(directory.names), False, None)

    def search_ended(self, fullname: str, path: object, spec: object) -> None:
        pass

    def storage_behind(self, cache: EntryStorage | None) -> EntryStorage:
        return PackedEntries(self, cache)


class PackedEntries(EntryStorage):
    """A pack's entries stand behind the cache, which may have added to what was recorded."""

    def __init__(self, pack: PackContents, cache: EntryStorage | None) -> None:
        self.pack, self.cache = pack, cache
        self.writable = cache is not None and cache.writable

    def read(self, key: bytes) -> memoryview | None:
        body = None if self.cache is None else self.cache.read(key)
        if body is None and key in self.pack.index["entries"]:
            body = self.pack.file.piece(self.pack.index["entries"][key])
            if body is not None and body[0] != BUNDLE:
                counters.pack_hits += 1
        return body

    def write(self, key: bytes, body: bytes, source: str | None) -> bool:
        return self.cache is not None and self.cache.write(key, body, source)


class PackFeature(Feature):
    name = "pack"

    def obstacle(self) -> str | None:
        pack = active.pack
        return compiler_obstacle() or trouble_with(pack) if isinstance(pack, ServingPack) else None


class ReadAheadFeature(Feature):
    name = "read_ahead"

    def obstacle(self) -> str | None:
        pack = active.pack
        return pack.read_ahead.obstacle() if isinstance(pack, ServingPack) else None

    def summary(self) -> str | None:
        pack = active.pack
        return f"read_ahead={pack.read_ahead.summary()}" if isinstance(pack, ServingPack) else None


def trouble_with(pack: ServingPack) -> str | None:
    if pack.file.failure:
        return pack.file.failure
    if pack.python_changed:
        return PYTHON_CHANGED
    if pack.broken:
        entries = ", ".join(sorted(pack.broken))
        return f"the contents of {entries} have changed since they were sealed; {REFRESH}"
    if counters.pack_misses and not counters.pack_hits:
        return PACK_IS_IDLE
    return lost_gain(pack.compared, counters.pack_hits)


def lost_gain(compared: int, total: int) -> str | None:
    """Say so if many of a pack's files are checked by their content."""
    if compared < max(10, total // 10):
        return None
    return (
        f"{compared} source files have to be read and compared on each start, since their times "
        "and inode numbers prove nothing, as after an upgrade, or in an image or a copied tree; "
        f"{REFRESH} where the pack is used, or seal an image"
    )
