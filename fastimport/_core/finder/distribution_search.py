"""Sparing importlib.metadata the frozen path entries that cannot hold a distribution."""

import sys

from fastimport._core.finder.fast_finder import can_serve, listing_of
from fastimport._core.finder.listing import SMALL_LISTING
from fastimport._core.finder.search import LONG_RUN
from fastimport._core.patching.detection import is_plain_metadata
from fastimport._core.patching.patches import metadata_patch
from fastimport._core.state import Feature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class MetadataFeature(Feature):
    """It names no obstacle, since importlib_metadata takes this search over by design."""

    name = "metadata"

    def install(self) -> None:
        metadata_patch.apply(find_distributions)

    def remove(self) -> None:
        metadata_patch.undo()


def find_distributions(*args: "Any", **kwargs: object) -> object:
    """Stand in for PathFinder.find_distributions: narrow the path, and let stock do the rest."""
    if len(args) == 1 and is_plain_query(args[0]) and can_serve():
        context = args[0]
        wanted = without_punctuation(context.name)
        narrowed = [entry for entry in context.path if may_hold(entry, wanted)]
        if len(narrowed) < len(context.path):
            args = (type(context)(**{**vars(context), "path": narrowed}),)
    return metadata_patch.stock(*args, **kwargs)


def is_plain_query(context: "Any") -> bool:
    """Say whether this asks for one name on a long path, and only stock would notice."""
    metadata: Any = sys.modules.get("importlib.metadata")
    try:
        return (
            type(context) is metadata.DistributionFinder.Context
            and type(context.name) is str
            and context.name != ""
            and type(context.path) is list
            and len(context.path) >= LONG_RUN
            and is_plain_metadata(metadata)
        )
    except AttributeError:
        return False


def without_punctuation(name: str) -> str:
    """Drop all that any version's normalisation could treat as insignificant."""
    return name.lower().replace("-", "").replace("_", "").replace(".", "")


def may_hold(entry: object, wanted: str) -> bool:
    listing = listing_of(sys.path_importer_cache.get(entry)) if type(entry) is str else None
    if (
        listing is None
        or not listing.frozen  # Stock's index may be newer than the listing, at the same mtime.
        or listing.path != entry  # importlib.metadata resolves a relative entry anew.
        or not 0 < len(listing.names) <= SMALL_LISTING  # Unreadable, or stock's index is quicker.
    ):
        return True
    for name in listing.names:
        if is_metadata_of(name, wanted):
            return True
    return False


def is_metadata_of(name: str, wanted: str) -> bool:
    """Say whether a file of this name could describe the distribution that is wanted."""
    if name[-1] not in "oO":
        return False
    lowered = name.lower()
    return lowered == "egg-info" or (
        lowered.endswith((".dist-info", ".egg-info"))
        and without_punctuation(lowered.rpartition(".")[0].partition("-")[0]) == wanted
    )
