"""Doing what stock's finders do, with their private attributes and helpers."""

import sys

from fastimport._core.patching.importlib_names import (
    FOLDS_CASE,
    FileFinder,
    NamespacePath,
    PathFinder,
    bootstrap,
    external,
)
from fastimport._core.system.unpatched import WINDOWS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

    from fastimport._core.patching.importlib_names import LoaderClass, LoaderDetails

BYPASSED_METHODS = frozenset(("find_spec", "_get_spec", "_fill_cache", "invalidate_caches"))
SEARCH_METHODS = frozenset(("_path_importer_cache", "_path_hooks", "_legacy_get_spec"))
HAS_LEGACY_FINDERS = sys.version_info < (3, 12)
NOT_LISTED = -1  # a finder's mtime before its first look, and after an invalidation


def join(directory: str, name: str) -> str:
    if WINDOWS:
        return external._path_join(directory, name)
    if directory[-1] == "/":
        directory = directory.rstrip("/")
    return f"{directory}/{name}"


def is_absolute(path: str) -> bool:
    if type(path) is not str:
        return external._path_isabs(path)
    if WINDOWS:  # Stock's helper would refuse a NUL in other words than stock's search does.
        return "\0" not in path and external._path_isabs(path)
    return path.startswith("/")


def ignores_case() -> bool:
    return FOLDS_CASE and external._relax_case()


def invalidations() -> int:
    """Count the calls of importlib.invalidate_caches()."""
    return NamespacePath._epoch


def count_invalidation() -> None:
    NamespacePath._epoch += 1


def entries_of(path: object) -> object:
    return path._recalculate() if type(path) is NamespacePath else path


def searches_as_stock(cls: type) -> bool:
    """Say whether a subclass of PathFinder has left its way of getting finders alone."""
    for base in cls.__mro__:
        if base is PathFinder:
            return True
        if not SEARCH_METHODS.isdisjoint(base.__dict__):
            break
    return False


def finder_for(entry: str) -> "Any":
    """Return a path entry's finder, from the cache or else from the hooks."""
    return PathFinder._path_importer_cache(entry)


def ask_finder(finder: "Any", fullname: str, target: object) -> "ModuleSpec | None":
    if HAS_LEGACY_FINDERS and not hasattr(finder, "find_spec"):
        return PathFinder._legacy_get_spec(fullname, finder)
    return finder.find_spec(fullname, target)


def new_finder(finder_class: "type[FileFinder]", path: str, details: "LoaderDetails") -> FileFinder:
    """Do finder_class(path, *details) for an absolute path, without running __setattr__."""
    finder = object.__new__(finder_class)
    attributes = finder.__dict__
    attributes["_loaders"] = [(suffix, loader) for loader, each in details for suffix in each]
    attributes["path"] = path
    attributes["_path_mtime"] = NOT_LISTED
    attributes["_path_cache"] = set()
    attributes["_relaxed_path_cache"] = set()
    return finder


def loaders_of(finder: FileFinder) -> "list[tuple[str, LoaderClass]]":
    """Return each suffix with its loader's class, in the order of precedence."""
    return finder._loaders


def listed_names(finder: FileFinder) -> set[str]:
    return finder._path_cache


def listed_mtime(finder: FileFinder) -> float:
    return finder._path_mtime


def set_listed(finder: FileFinder, names: set[str], mtime: float) -> None:
    attributes = finder.__dict__
    attributes["_path_cache"] = names
    if FOLDS_CASE:  # Stock goes by these once PYTHONCASEOK is set.
        attributes["_relaxed_path_cache"] = {name.lower() for name in names}
    attributes["_path_mtime"] = mtime


def set_not_listed(finder: FileFinder) -> None:
    attributes = finder.__dict__
    attributes["_path_mtime"] = NOT_LISTED


def list_as_stock(finder: FileFinder) -> set[str]:
    finder._fill_cache()
    return finder._path_cache


def file_spec(
    loader_class: "LoaderClass", fullname: str, location: str, search_locations: list[str] | None
) -> "ModuleSpec | None":
    loader = loader_class(fullname, location)
    if loader is None:  # Stock then picks one by the suffix.
        return external.spec_from_file_location(
            fullname, location, submodule_search_locations=search_locations
        )
    spec = bootstrap.ModuleSpec(fullname, loader)
    spec.origin = location
    spec._set_fileattr = True
    spec.submodule_search_locations = search_locations
    return spec


def namespace_spec(fullname: str, portions: list[str]) -> "ModuleSpec":
    spec = bootstrap.ModuleSpec(fullname, None)
    spec.submodule_search_locations = portions
    return spec
