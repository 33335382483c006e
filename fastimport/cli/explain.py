"""`fastimport explain`: where a name resolves, found without importing it or its parents."""

import json
import pkgutil
import re
import sys
from argparse import Namespace
from dataclasses import asdict, dataclass, field
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from fastimport.cli import Failure, search_path
from fastimport.cli.output import GREEN, YELLOW, counted, paint, print_rows

SHIM = re.compile(rb"^[^#\n]*\b(extend_path|declare_namespace)\(\s*(\w+=)?__", re.MULTILINE)


def locations_of(spec: ModuleSpec) -> list[str] | None:
    """Return a package's __path__, as it would be after a shim that merges its copies has run."""
    if spec.submodule_search_locations is None:
        return None
    locations = list(spec.submodule_search_locations)
    try:
        source = spec.loader.get_data(spec.origin)  # type: ignore[union-attr]
    except (AttributeError, OSError):
        return locations
    if not SHIM.search(source):
        return locations
    own_path, sys.path = sys.path, search_path()
    try:
        return pkgutil.extend_path(locations, spec.name)
    finally:
        sys.path = own_path


@dataclass
class Resolution:
    name: str
    entries: int  # in the path that was searched: sys.path, or the parent's __path__
    found: bool = False
    kind: str | None = None
    origin: str | None = None
    locations: list[str] | None = None  # where its submodules are looked for
    finder: str | None = None
    entries_searched: int = 0
    shadowed: list[str] = field(default_factory=list)

    def offer(self, spec: ModuleSpec, finder: object) -> None:
        """Take note of a copy. They are offered in the order in which they would win."""
        if self.found:
            places = [spec.origin] if spec.origin else spec.submodule_search_locations or []
            self.shadowed += [place for place in places if place not in (self.locations or [])]
            return
        self.found, self.origin, self.locations = True, spec.origin, locations_of(spec)
        self.finder = getattr(finder, "__name__", type(finder).__name__)
        package = "package" if spec.origin else "namespace package"
        self.kind = "module" if self.locations is None else package


def offer_path(resolution: Resolution, path: list[str]) -> None:
    """Do PathFinder's search, but on to the end of the path."""
    portions = ModuleSpec(resolution.name, None, is_package=True)
    assert portions.submodule_search_locations is not None
    seen = set()
    for entry in path:
        resolution.entries_searched += not resolution.found
        finder = pkgutil.get_importer(entry)
        spec = None if finder is None else finder.find_spec(resolution.name)
        if spec is not None and spec.loader is None:
            portions.submodule_search_locations += spec.submodule_search_locations or []
        elif spec is not None and spec.origin not in seen:
            seen.add(spec.origin)
            resolution.offer(spec, PathFinder)
    if portions.submodule_search_locations:
        resolution.offer(portions, PathFinder)


def resolve(name: str) -> Resolution:
    parent_name = name.rpartition(".")[0]
    path = None
    if parent_name:
        path = resolve(parent_name).locations or []
        # A namespace path looks its parent up, so one has to be there. It runs no code.
        stand_in = ModuleType(parent_name)
        stand_in.__path__ = path
        sys.modules.setdefault(parent_name, stand_in)
    entries = search_path() if path is None else path
    resolution = Resolution(name, len(entries))
    for finder in list(sys.meta_path):
        if finder is PathFinder:
            offer_path(resolution, entries)
        elif hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path)):
            resolution.offer(spec, finder)
    if not resolution.found and (spec := getattr(sys.modules.get(name), "__spec__", None)):
        resolution.offer(spec, ModuleType("sys.modules"))  # an alias, such as os.path
    return resolution


def explain(options: Namespace) -> int:
    name = options.name.strip()
    if not all(name.split(".")) or "/" in name or "\\" in name:
        raise Failure(f"{name!r} is not a module's full name; give one like json or xml.dom", 2)
    result = resolve(name)
    searched = f"{result.entries_searched} of {counted(result.entries, 'entry', 'entries')}"
    if options.json:
        print(json.dumps(asdict(result), indent=2))
    elif not result.found:
        print(f"{name} is {paint('not found', YELLOW)}, after {searched}")
        if "." in name:
            print("Its parent was not run, and might add it or extend its own __path__.")
    else:
        places = [result.origin] if result.origin else result.locations or []
        merged = (result.locations or [])[1:] if result.origin else []
        print(f"{paint(name, GREEN)} is a {result.kind}")
        print_rows(
            [
                *(("from", place) for place in places),
                *(("extends into", place) for place in merged),
                ("found by", f"{result.finder}, after {searched}"),
                *(("shadows", place) for place in result.shadowed or ["nothing"]),
            ]
        )
    return 0 if result.found else 1
