"""Sparing importlib.metadata the path entries that cannot hold a distribution."""

import sys

from fastimport._finder import listing_of, serving
from fastimport._listing import SKETCH_LIMIT, Listing
from fastimport._search import LONG_RUN
from fastimport._state import state
from fastimport._stock import system
from fastimport._syscalls import directory_ctime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def find_distributions(*args: "Any", **kwargs: "Any") -> "Any":
    """Stand in for PathFinder.find_distributions: narrow the path, and let stock do the rest."""
    metadata = sys.modules.get("importlib.metadata")
    if len(args) == 1 and is_plain_query(args[0], metadata) and serving():
        context = args[0]
        narrowed = filter(Wanted(context.name).may_be_in, context.path)
        args = (type(context)(**{**vars(context), "path": narrowed}),)
    return state.replaced["find_distributions"](*args, **kwargs)


def is_plain_query(context: "Any", metadata: "Any") -> bool:
    """Say whether this asks for one name on a long path, and in the real file system."""
    try:
        return (
            type(context) is metadata.DistributionFinder.Context
            and type(context.name) is str
            and context.name != ""
            and type(context.path) is list
            and len(context.path) >= LONG_RUN
            and metadata.os.listdir is system.listdir
            and metadata.os.stat is system.stat
        )
    except AttributeError:
        return False


def squash(name: str) -> str:
    """Drop all that any version's normalisation could treat as insignificant."""
    return name.lower().replace("-", "").replace("_", "").replace(".", "")


class Wanted:
    def __init__(self, name: str) -> None:
        self.name = squash(name)

    def may_be_in(self, entry: object) -> bool:
        listing = listing_of(sys.path_importer_cache.get(entry)) if type(entry) is str else None
        if (
            listing is None
            or listing.path != entry  # importlib.metadata resolves a relative entry anew.
            or len(listing.names) > SKETCH_LIMIT  # Stock's own index is quicker there.
        ):
            return True
        for name in listing.names:
            lowered = name.lower()
            if lowered == "egg-info":
                return True
            if lowered.endswith((".dist-info", ".egg-info")):
                if squash(lowered.rpartition(".")[0].partition("-")[0]) == self.name:
                    return True
        return not (listing.frozen or is_untouched(listing))


def is_untouched(listing: Listing) -> bool:
    """Say whether a directory is as listed. Stock may look afresh, so an mtime is not enough."""
    changed = directory_ctime(listing.path, listing.mtime)
    tick = 2 if changed % 1 == 0 else 0.05  # more than a step of the file system's clock
    return changed != -1 and listing.made - max(changed, listing.mtime) > tick
