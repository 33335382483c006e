"""Sparing importlib.metadata the frozen path entries that cannot hold a distribution."""

import sys

from fastimport._finder import listing_of, serving
from fastimport._listing import SKETCH_LIMIT
from fastimport._search import LONG_RUN
from fastimport._state import state
from fastimport._stock import FunctionType, bare
from fastimport._system import system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def find_distributions(*args: "Any", **kwargs: "Any") -> "Any":
    """Stand in for PathFinder.find_distributions: narrow the path, and let stock do the rest."""
    metadata = sys.modules.get("importlib.metadata")
    if len(args) == 1 and is_plain_query(args[0], metadata) and serving():
        context = args[0]
        wanted = squash(context.name)
        narrowed = [entry for entry in context.path if may_hold(entry, wanted)]
        if len(narrowed) < len(context.path):
            args = (type(context)(**{**vars(context), "path": narrowed}),)
    return state.replaced["find_distributions"](*args, **kwargs)


def is_plain_query(context: "Any", metadata: "Any") -> bool:
    """Say whether this asks for one name on a long path, and only stock would notice."""
    try:
        return (
            type(context) is metadata.DistributionFinder.Context
            and type(context.name) is str
            and context.name != ""
            and type(context.path) is list
            and len(context.path) >= LONG_RUN
            and metadata.os.listdir is system.listdir
            and metadata.os.stat is system.stat
            and is_unpatched(metadata.MetadataPathFinder, "find_distributions", metadata)
            and is_unpatched(metadata.MetadataPathFinder, "_search_paths", metadata)
            and is_unpatched(metadata.FastPath, "search", metadata)
            and is_unpatched(metadata.FastPath, "children", metadata)
        )
    except AttributeError:
        return False


def is_unpatched(owner: "Any", name: str, module: "Any") -> bool:
    function = bare(owner.__dict__.get(name))
    return type(function) is FunctionType and function.__globals__ is module.__dict__


def squash(name: str) -> str:
    """Drop all that any version's normalisation could treat as insignificant."""
    return name.lower().replace("-", "").replace("_", "").replace(".", "")


def may_hold(entry: object, wanted: str) -> bool:
    listing = listing_of(sys.path_importer_cache.get(entry)) if type(entry) is str else None
    if (
        listing is None
        or not listing.frozen  # Stock's index may be newer than the listing, at the same mtime.
        or listing.path != entry  # importlib.metadata resolves a relative entry anew.
        or not 0 < len(listing.names) <= SKETCH_LIMIT  # Unreadable, or stock's index is quicker.
    ):
        return True
    for name in listing.names:
        if name[-1] in "oO":
            lowered = name.lower()
            if lowered == "egg-info":
                return True
            if lowered.endswith((".dist-info", ".egg-info")):
                if squash(lowered.rpartition(".")[0].partition("-")[0]) == wanted:
                    return True
    return False
