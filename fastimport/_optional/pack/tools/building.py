"""Turning a recording into the bytes of a pack. docs/pack.md describes them."""

import io
import marshal
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable

from fastimport._core.finder.frozen import FrozenTrees
from fastimport._optional.cache.directory import CacheDirectory
from fastimport._optional.cache.entries import SOURCE, WARNED
from fastimport._optional.cache.interpreter_identity import PYC_KIND
from fastimport._optional.cache.source import names_a_codec
from fastimport._optional.pack.contents import (
    UNSEALED,
    content_hash,
    homes_of,
    joined_names,
    name_in_pack,
)
from fastimport._optional.pack.file import location_of, pack_parts
from fastimport._optional.pack.recorder import (
    NOTE_BUILD,
    NOTE_COMPILED,
    NOTE_DIRECTORY,
    NOTE_ENTRY,
    NOTE_METADATA,
    NOTE_MODULE,
    NOTE_PATH_ENTRY,
    NOTE_PYC,
    NOTE_STDLIB,
)
from fastimport._optional.pack.tools import compile_sources
from fastimport._optional.pack.tools.notes import Recording
from fastimport._optional.pack.tools.snapshot import SECOND, snapshot

MARSHAL_VERSION = 2  # Every Python reads it, and equal shapes take equal room.
LARGEST_FILE = 1 << 30  # A piece's size has 32 bits.
NOWHERE = location_of(0, b"")

Item = tuple[str, str]  # a note's word, and the path or key that it names


def compiled(recording: Recording, sources: dict[str, bytes]) -> dict[str, bytes]:
    """Compile each source that compiles. A .pyc might be stale, so none is used."""
    magic, optimize = recording.kind
    python = sys.executable if magic == PYC_KIND[0] else recording.executable
    command = [python, "-ISb" + "O" * optimize, compile_sources.__file__]
    request = marshal.dumps(list(sources.items()), MARSHAL_VERSION)
    child = subprocess.run(command, input=request, stdout=subprocess.PIPE)
    used, bodies = (None, []) if child.returncode else marshal.loads(child.stdout)
    if used != magic:
        raise OSError(f"{python} could not compile for Python {recording.release}")
    return {path: body for path, body in zip(sources, bodies, strict=True) if body}


def as_text(content: bytes) -> bytes | None:
    """Do to a file what importlib.metadata's reading does."""
    try:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8").read().encode()
    except UnicodeError:
        return None


def plain(path: str) -> str:
    return path.rstrip(os.sep) or os.sep


def pycache_of(source: str) -> str:
    return os.path.join(os.path.dirname(source), "__pycache__")


def file_behind(path: str) -> str | None:
    """Return the file itself or the archive that holds it, unless that is gone."""
    while not os.path.exists(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return path if os.path.isfile(path) else None


def in_order_of_use(recording: Recording) -> list[Item]:
    items = []
    for word, text in recording.notes:
        if word == NOTE_ENTRY:
            items.append((word, text))
        elif word in (NOTE_DIRECTORY, NOTE_MODULE, NOTE_METADATA) and os.path.isabs(text):
            items.append(
                (NOTE_DIRECTORY, plain(text if word == NOTE_DIRECTORY else os.path.dirname(text)))
            )
            items += [(word, text)] * (word != NOTE_DIRECTORY)
    return list(dict.fromkeys(items))


class Builder:
    def __init__(self, recording: Recording, scratch: str, path: str, seal: bool | list[str]):
        self.recording, self.path, self.seal = recording, path, seal
        self.items = in_order_of_use(recording)
        paths = [text for word, text in self.items if word != NOTE_ENTRY]
        self.seen = snapshot([*paths, *(pycache_of(text) for text in recording.noted(NOTE_MODULE))])
        self.directories = {
            text: self.seen[text]
            for word, text in self.items
            if word == NOTE_DIRECTORY and text in self.seen and os.path.isdir(text)
        }
        self.trees = FrozenTrees(seal)
        self.depths = self.seal_directories()
        # A sealed directory has no checked files, so the user's own that are linked in stay out.
        self.linked_in = {
            link
            for directory in self.depths
            for name in self.directories[directory].links
            if not self.trees.is_frozen_by_user(link := os.path.join(directory, name))
        }
        self.guards = len({path.rsplit(os.sep, depth)[0] for path, depth in self.depths.items()})
        # Nobody can tell who was allowed to read a file that is gone, so its entries stay out.
        origins = {key: list(map(file_behind, each)) for key, each in recording.origins().items()}
        self.origins = {key: list(filter(None, each)) for key, each in origins.items() if all(each)}
        self.contents = self.modules() | self.metadata() | self.entries(scratch)
        # A .pyc that only the recording wrote says nothing of how the program is usually run.
        precompiled = self.files(NOTE_MODULE).keys() - recording.noted(NOTE_COMPILED)
        self.with_pyc = set(filter(self.has_valid_pyc, precompiled))

    def has_valid_pyc(self, source: str) -> bool:
        """Say whether the recorded interpreter would go by this file's size and mtime alone."""
        stamp, pycache = self.seen[source].stamp, self.seen.get(pycache_of(source))
        name = os.path.basename(source).rpartition(".")[0] + "".join(self.recording.noted(NOTE_PYC))
        if stamp is None or pycache is None or name not in pycache.names:
            return False
        numbers = (0, stamp[1] // SECOND, stamp[0])
        header = b"".join((number % 2**32).to_bytes(4, "little") for number in numbers)
        try:
            with open(os.path.join(pycache_of(source), name), "rb") as file:
                return file.read(16) == self.recording.kind[0] + header
        except OSError:
            return False

    def files(self, word: str) -> dict[str, bytes]:
        return {
            text: self.seen[text].content
            for each, text in self.items
            if each == word and text in self.seen and os.path.isfile(text)
            if plain(os.path.dirname(text)) in self.directories and text not in self.linked_in
            if len(self.seen[text].content) <= LARGEST_FILE
        }

    def seal_directories(self) -> dict[str, int]:
        """Return how far each sealed directory is below the path entry that guards it."""
        trees = self.trees
        if isinstance(self.seal, list) and "installed" in self.seal:
            for library in self.recording.noted(NOTE_STDLIB):  # It may not be ours.
                trees.add_installed(library, 0)
        entries = set(map(plain, self.recording.noted(NOTE_PATH_ENTRY)))
        for path, seen in self.directories.items():
            trees.notice_installation(path, seen.names, entries)
        depths = {}
        for path in filter(trees.is_frozen_by_user, self.directories):
            top, depths[path] = path, 0
            while top not in entries and (parent := plain(os.path.dirname(top))) != top:
                if parent not in self.directories:
                    break
                top, depths[path] = parent, depths[path] + 1
        return depths

    def modules(self) -> dict[Item, bytes]:
        files = self.files(NOTE_MODULE)
        sources = {path: files[path] for path in files if not names_a_codec(files[path])}
        return {
            (NOTE_MODULE, path): body for path, body in compiled(self.recording, sources).items()
        }

    def metadata(self) -> dict[Item, bytes]:
        return {
            (NOTE_METADATA, path): text
            for path, content in self.files(NOTE_METADATA).items()
            if os.path.dirname(path) in self.depths and (text := as_text(content)) is not None
        }

    def entries(self, scratch: str) -> dict[Item, bytes]:
        """Return the cache's entries, other than those for plain source files."""
        cache = CacheDirectory(scratch, 1 << 40)
        bodies = {key: cache.read(bytes.fromhex(key)) for key in self.origins}
        return {
            (NOTE_ENTRY, key): bytes(body)
            for key, body in bodies.items()
            if body and body[0] & ~WARNED != SOURCE
        }

    def shown(self) -> list[str]:
        """Return each file and directory whose name or content is in the pack."""
        files = [
            path
            for word, text in self.contents
            for path in (self.origins[text] if word == NOTE_ENTRY else [text])
        ]
        roots = list(filter(os.path.isabs, self.seal)) if isinstance(self.seal, list) else []
        return [*self.directories, *files, *roots]

    def record_of(self, path: str, files: list[Item], locate: Callable[[Item], bytes]) -> bytes:
        seen = self.directories[path]
        packed = {
            os.path.basename(text): (
                locate((word, text)),
                self.seen[text].stamp,
                content_hash(self.seen[text].content),
            )
            for word, text in files
        }
        unsure = [name for name in seen.links if os.path.join(path, name) in self.linked_in]
        names = [joined_names(each) for each in (seen.names, seen.not_files + unsure)]
        depth = self.depths.get(path, UNSEALED)
        with_pyc = [text for _, text in files if text in self.with_pyc]
        pycache = (
            self.seen[pycache_of(with_pyc[0])].stamp if with_pyc else None,
            joined_names(map(os.path.basename, with_pyc)),
        )
        return marshal.dumps((seen.stamp, depth, *names, packed, pycache), MARSHAL_VERSION)

    def pieces(self, locate: Callable[[Item], bytes]) -> dict[Item, bytes]:
        files: dict[str, list[Item]] = {path: [] for path in self.directories}
        for word, text in self.contents:
            if word != NOTE_ENTRY:
                files[plain(os.path.dirname(text))].append((word, text))
        records = {
            (NOTE_DIRECTORY, path): self.record_of(path, files[path], locate) for path in files
        }
        everything = self.contents | records
        return {item: everything[item] for item in self.items if item in everything}

    def parts(self) -> list[bytes]:
        # A directory comes before its files but holds their locations, so its room is found first.
        offsets, end = {}, 0
        for item, piece in self.pieces(lambda item: NOWHERE).items():
            offsets[item], end = end, end + len(piece)
        pieces = self.pieces(lambda item: location_of(offsets[item], self.contents[item]))
        locations = {item: location_of(offsets[item], pieces[item]) for item in pieces}
        return pack_parts(
            marshal.dumps(self.index(locations), MARSHAL_VERSION), list(pieces.values())
        )

    def index(self, locations: dict[Item, bytes]) -> dict[str, object]:
        homes = [
            home
            for home in homes_of(self.path)
            if any(name_in_pack(path.rstrip(os.sep), home) for path in self.directories)
        ]

        def name_of(path: str) -> str:
            path = path.rstrip(os.sep)
            return next(filter(None, [name_in_pack(path, home) for home in homes]), path + os.sep)

        counts = Counter(word for word, _ in locations)
        return {
            "kind": self.recording.kind,
            "python": self.recording.release,
            "build": "\0".join(self.recording.noted(NOTE_BUILD)),  # Several match no interpreter.
            "homes": homes,
            "name": os.path.basename(self.path),
            "seal": self.seal,
            "guards": self.guards,
            "counts": {word: counts[word] for word in ("module", "directory", "metadata", "entry")},
            "directories": {
                name_of(text): at
                for (word, text), at in locations.items()
                if word == NOTE_DIRECTORY
            },
            "entries": {
                bytes.fromhex(text): at
                for (word, text), at in locations.items()
                if word == NOTE_ENTRY
            },
        }
