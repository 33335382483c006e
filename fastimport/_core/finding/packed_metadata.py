"""Answering importlib.metadata, and its backport, from a pack's sealed directories."""

from fastimport._core.compilers.interception import Patcher, awaited
from fastimport._core.finding.metadata import is_metadata_of, squash
from fastimport._core.state import active, state
from fastimport._core.stock.names import FunctionType, ModuleType
from fastimport._core.stock.places import Method
from fastimport._core.stores.journal import NOTE_DIRECTORY, NOTE_METADATA, NOTE_PATH_ENTRY, journal
from fastimport._core.stores.pack import Pack, Recorded
from fastimport._core.system.borrowed import SEPARATOR, system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

METADATA_MODULES = ("importlib.metadata", "importlib_metadata")
# The methods that we stand in for, with the names that they use in the versions that we know.
METADATA_METHODS = (
    ("FastPath", "children", "suppress Exception os listdir root zip_children"),
    ("FastPath", "search", "lookup mtime search"),
    (
        "PathDistribution",
        "read_text",
        """suppress FileNotFoundError IsADirectoryError KeyError NotADirectoryError PermissionError
        _path joinpath read_text""",
    ),
    ("PathDistribution", "_has_metadata", "_path joinpath exists is_file"),  # in the newest only
)


class MetadataReader:
    """The stand-ins for one module. Each takes the instance that stock's method would."""

    def __init__(self, module: ModuleType) -> None:
        self.module = module
        self.stock: dict[str, Any] = {}
        self.taken: list[tuple[type, str, object]] = []
        self.is_known = True
        for owner, name, known in METADATA_METHODS:
            method: Any = getattr(getattr(module, owner, None), "__dict__", {}).get(name)
            is_own = type(method) is FunctionType and method.__globals__ is vars(module)
            if is_own and set(known.split()).issuperset(method.__code__.co_names):
                self.stock[name] = method
                ours = method_for(getattr(self, f"our_{name.lstrip('_')}"), method)
                self.taken.append((getattr(module, owner), name, ours))
            elif not name.startswith("_"):
                self.is_known = False

    def stand_in(self) -> None:
        for owner, name, ours in self.taken if self.is_known else ():
            setattr(owner, name, ours)

    def leave(self) -> None:
        for owner, name, ours in self.taken:
            if vars(owner).get(name) is ours:
                setattr(owner, name, self.stock[name])

    def pack(self) -> Pack | None:
        is_plain = getattr(self.module.os, "listdir", None) is system.listdir
        return active.pack if state.enabled and is_plain else None

    def trusted(self, path: object) -> Recorded | None:
        """Return a sealed directory. On a long path, its guard need not have run."""
        pack = self.pack()
        directory = (
            pack.directory(path) if pack is not None and type(path) is str and path else None
        )
        if pack is None or directory is None:
            return None
        return directory if pack.may_wait(directory) or pack.is_sealed(directory) else None

    def our_children(self, entry: "Any") -> object:
        journal.note(NOTE_DIRECTORY, entry.root)
        journal.note(NOTE_PATH_ENTRY, entry.root)
        directory = self.trusted(entry.root)
        return self.stock["children"](entry) if directory is None else directory.names[:]

    def our_search(self, entry: "Any", name: "Any") -> object:
        pack, directory = self.pack(), self.trusted(entry.root)
        if pack is not None and directory is not None:
            wanted = squash(name.name) if name else None
            holds_it = wanted and any(is_metadata_of(each, wanted) for each in directory.names)
            if not holds_it or pack.is_sealed(directory):
                return entry.lookup((id(pack), state.generation)).search(name)  # for the mtime
        return self.stock["search"](entry, name)

    def our_has_metadata(self, distribution: "Any") -> object:
        directory = self.trusted(home_of(distribution))
        is_there = directory is not None and "METADATA" in directory.names
        return is_there or self.stock["_has_metadata"](distribution)

    def our_read_text(self, distribution: "Any", filename: str) -> object:
        pack, home = self.pack(), home_of(distribution)
        if home and type(filename) is str and filename.strip(".") and "/" not in filename:
            path, directory = f"{home}{SEPARATOR}{filename}", self.trusted(home)
            journal.note(NOTE_METADATA, path)
            if pack is not None and directory is not None:
                if filename not in directory.names:
                    return None
                text = pack.content(path, True)
                if text is not None:
                    return str(text, "utf-8")
        return self.stock["read_text"](distribution, filename)


def home_of(distribution: "Any") -> str | None:
    """Return the directory of a distribution's metadata, unless an archive or a mock has it."""
    path = distribution._path  # noqa: SLF001
    reader = getattr(getattr(type(path), "read_text", None), "__globals__", {}).get("__name__", "")
    is_plain = type(path).__name__ in ("PosixPath", "WindowsPath") and reader.startswith("pathlib")
    home = str(path) if is_plain else None
    journal.note(NOTE_DIRECTORY, home)
    return home


def method_for(bound: "Any", original: "Any") -> object:
    def method(*args: object, **kwargs: object) -> object:
        return bound(*args, **kwargs)

    method.__name__, method.__doc__ = original.__name__, original.__doc__
    method.__dict__["__wrapped__"] = original
    return Method(method)


class PackedMetadata(Patcher):
    name = "packed_metadata"

    def __init__(self) -> None:
        self.readers: dict[str, MetadataReader] = {}

    def install(self) -> None:
        self.remove()
        if journal.on or (active.pack is not None and active.pack.index["guards"]):
            self.await_all(METADATA_MODULES)

    def intercept(self, target: str, module: ModuleType) -> None:
        if target in self.readers:
            self.readers[target].leave()
        self.readers[target] = MetadataReader(module)
        self.readers[target].stand_in()

    def remove(self) -> None:
        for target in METADATA_MODULES:
            awaited.pop(target, None)
            if target in self.readers:
                self.readers.pop(target).leave()

    def obstacle(self) -> str | None:
        for target, reader in self.readers.copy().items():
            if not reader.is_known:
                return f"{target} is patched, or not a version that fastimport knows"
        return None
