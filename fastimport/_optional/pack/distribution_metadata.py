"""Answering importlib.metadata, and its backport, from a pack's sealed directories."""

from fastimport._core.patching.importlib_names import FunctionType, ModuleType
from fastimport._core.patching.patches import FunctionProxy
from fastimport._core.state import active, state
from fastimport._core.system.unpatched import SEPARATOR, unpatched
from fastimport._optional.module_hook import ModulePatcher, awaited_modules
from fastimport._optional.pack.contents import PackedDirectory
from fastimport._optional.pack.recorder import (
    NOTE_DIRECTORY,
    NOTE_METADATA,
    NOTE_PATH_ENTRY,
    Recorder,
)
from fastimport._optional.pack.serving import ServingPack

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


class MetadataMethods:
    """The stand-ins for one module. Each takes the instance that stock's method would."""

    def __init__(self, module: ModuleType) -> None:
        self.module = module
        self.stock: dict[str, Any] = {}
        self.replacements: list[tuple[type, str, object]] = []
        self.is_known = True
        for owner, name, known in METADATA_METHODS:
            method: Any = getattr(getattr(module, owner, None), "__dict__", {}).get(name)
            is_own = type(method) is FunctionType and method.__globals__ is vars(module)
            if is_own and set(known.split()).issuperset(method.__code__.co_names):
                self.stock[name] = method
                ours = method_for(getattr(self, f"our_{name.lstrip('_')}"), method)
                self.replacements.append((getattr(module, owner), name, ours))
            elif not name.startswith("_"):
                self.is_known = False

    def stand_in(self) -> None:
        for owner, name, ours in self.replacements if self.is_known else ():
            setattr(owner, name, ours)

    def leave(self) -> None:
        for owner, name, ours in self.replacements:
            if vars(owner).get(name) is ours:
                setattr(owner, name, self.stock[name])

    def pack(self) -> ServingPack | None:
        is_plain = getattr(self.module.os, "listdir", None) is unpatched.listdir
        pack = active.pack
        return pack if isinstance(pack, ServingPack) and state.enabled and is_plain else None

    def sealed_directory(self, path: object) -> PackedDirectory | None:
        pack = self.pack()
        directory = (
            pack.directory(path) if pack is not None and type(path) is str and path else None
        )
        if pack is None or directory is None:
            return None
        return directory if pack.is_sealed(directory) else None

    def our_children(self, entry: "Any") -> object:
        note_if_recording(NOTE_DIRECTORY, entry.root)
        note_if_recording(NOTE_PATH_ENTRY, entry.root)
        directory = self.sealed_directory(entry.root)
        return self.stock["children"](entry) if directory is None else directory.names[:]

    def our_search(self, entry: "Any", name: "Any") -> object:
        if self.sealed_directory(entry.root) is not None:
            return entry.lookup((id(active.pack), state.generation)).search(name)  # for the mtime
        return self.stock["search"](entry, name)

    def our_has_metadata(self, distribution: "Any") -> object:
        directory = self.sealed_directory(home_of(distribution))
        is_there = directory is not None and "METADATA" in directory.names
        return is_there or self.stock["_has_metadata"](distribution)

    def our_read_text(self, distribution: "Any", filename: str) -> object:
        pack, home = self.pack(), home_of(distribution)
        if home and type(filename) is str and is_plain_name(filename):
            path, directory = f"{home}{SEPARATOR}{filename}", self.sealed_directory(home)
            note_if_recording(NOTE_METADATA, path)
            if pack is not None and directory is not None:
                if filename.lower() not in map(str.lower, directory.names):  # It may ignore case.
                    return None
                text = pack.content(path, True)
                if text is not None:
                    return str(text, "utf-8")
        return self.stock["read_text"](distribution, filename)


def is_plain_name(filename: str) -> bool:
    return filename.strip(".") != "" and "/" not in filename and SEPARATOR not in filename


def note_if_recording(word: str, text: object) -> None:
    recorder = active.pack
    if isinstance(recorder, Recorder):
        recorder.note(word, text)


def home_of(distribution: "Any") -> str | None:
    """Return the directory of a distribution's metadata, unless an archive or a mock has it."""
    path = distribution._path  # noqa: SLF001
    reader = getattr(getattr(type(path), "read_text", None), "__globals__", {}).get("__name__", "")
    is_plain = type(path).__name__ in ("PosixPath", "WindowsPath") and reader.startswith("pathlib")
    home = str(path) if is_plain else None
    note_if_recording(NOTE_DIRECTORY, home)
    return home


def method_for(bound: "Any", original: "Any") -> object:
    def method(*args: object, **kwargs: object) -> object:
        return bound(*args, **kwargs)

    method.__name__, method.__doc__ = original.__name__, original.__doc__
    method.__dict__["__wrapped__"] = original
    return FunctionProxy(method)


class PackedMetadataFeature(ModulePatcher):
    name = "packed_metadata"

    def __init__(self) -> None:
        self.patched_modules: dict[str, MetadataMethods] = {}

    def install(self) -> None:
        self.remove()
        pack = active.pack
        if isinstance(pack, Recorder) or (isinstance(pack, ServingPack) and pack.index["guards"]):
            self.patch_when_loaded(METADATA_MODULES)

    def patch_module(self, target: str, module: ModuleType) -> None:
        if target in self.patched_modules:
            self.patched_modules[target].leave()
        self.patched_modules[target] = MetadataMethods(module)
        self.patched_modules[target].stand_in()

    def remove(self) -> None:
        for target in METADATA_MODULES:
            awaited_modules.pop(target, None)
            if target in self.patched_modules:
                self.patched_modules.pop(target).leave()

    def obstacle(self) -> str | None:
        for target, methods in self.patched_modules.copy().items():
            if not methods.is_known:
                return f"{target} is patched, or not a version that fastimport knows"
        return None
