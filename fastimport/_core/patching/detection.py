"""Noticing when someone has patched a part of the importer that fastimport bypasses."""

import builtins

from fastimport._core.patching.importlib_names import (
    FileFinder,
    PathFinder,
    SourceFileLoader,
    bootstrap,
    external,
    zipimporter,
)
from fastimport._core.patching.known_versions import is_stock, underlying_function
from fastimport._core.system.unpatched import posix, unpatched

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from types import ModuleType

    Namespace = Mapping[str, object]


class PatchDetector:
    """Notices a patch on any of the stock functions that one shortcut of ours bypasses."""

    def __init__(self, *groups: tuple[object, str]) -> None:
        self.groups = groups  # each an owner and its attributes' names
        self.expected: list[tuple[Namespace, str, object]] = []
        self.inherited: list[tuple[Namespace, str]] = []  # Nobody may define these on the way.
        self.early: list[tuple[Namespace, str, object]] = []  # a patch that came before we looked
        self.started = False

    def also_expect(self, owner: object, name: str) -> None:
        """Watch an attribute of our own, which others can patch just as well."""
        self.expected.append((vars(owner), name, vars(owner)[name]))

    def start(self) -> str | None:
        """Note the originals, or name a part that is not one."""
        for namespace, name, value in self.early[:]:
            if namespace.get(name) is value:
                return name
        expected, inherited = [], []
        for owner, names in self.groups:
            scopes = owner.__mro__ if type(owner) is type else (owner, builtins)
            for name in map(
                unpatched.intern, names.split()
            ):  # Interned names are looked up sooner.
                for scope in scopes:
                    namespace = scope.__dict__
                    if name in namespace:
                        break
                    inherited.append((namespace, name))
                value = namespace.get(name)
                if not is_stock(underlying_function(value), name):
                    self.early[:] = [(namespace, name, value)]
                    return name
                expected.append((namespace, name, value))
        self.expected.extend(expected)
        self.inherited.extend(inherited)
        self.started = True
        return None

    def patched(self) -> str | None:
        """Name a part that is not stock now, if there is one."""
        if not self.started:
            return self.start()
        try:
            for namespace, name, value in self.expected:
                if namespace[name] is not value:
                    return name
        except KeyError:
            return name
        for namespace, name in self.inherited:
            if name in namespace:
                return name
        return None


def is_plain_metadata(metadata: "ModuleType") -> bool:
    """Say whether importlib.metadata searches a path with its own functions."""
    search, entry = metadata.MetadataPathFinder, metadata.FastPath
    for function in (search.find_distributions, search._search_paths, entry.search, entry.children):
        if getattr(function, "__globals__", None) is not metadata.__dict__:
            return False
    return metadata.os.listdir is unpatched.listdir and metadata.os.stat is unpatched.stat


finder_parts = PatchDetector(
    (FileFinder, "find_spec _get_spec _fill_cache"),
    (PathFinder, "_path_importer_cache"),
    (external, "_os _path_stat _path_isfile _path_isdir _path_is_mode_type _path_join"),
    (external, "_relax_case spec_from_file_location"),
    (bootstrap, "_verbose_message"),
    (posix, "stat listdir"),
)
hook_parts = PatchDetector(
    (PathFinder, "_path_hooks"), (zipimporter, "__init__"), (FileFinder, "__init__")
)
invalidation_parts = PatchDetector((FileFinder, "invalidate_caches"), (external, "_path_isabs"))
loader_parts = PatchDetector(
    (SourceFileLoader, "get_filename get_data path_stats"),
    (external, "_os _io _imp marshal cache_from_source _path_stat _path_join _path_split"),
    (external, "_classify_pyc _validate_timestamp_pyc _compile_bytecode"),
    (bootstrap, "_verbose_message"),
    (posix, "stat"),
)
compiler_parts = PatchDetector(
    (SourceFileLoader, "source_to_code"),
    (bootstrap, "_call_with_frames_removed"),
    (external, "compile"),
)
