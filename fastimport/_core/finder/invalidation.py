"""Telling every finder to look again. Our __setattr__ would make stock's loop slower than it is."""

import sys

from fastimport._core.finder.fast_finder import fast_finder
from fastimport._core.finder.listing import forget_listings
from fastimport._core.patching.detection import invalidation_parts
from fastimport._core.patching.finder_internals import (
    count_invalidation,
    is_absolute,
    set_not_listed,
)
from fastimport._core.patching.importlib_names import FileFinder
from fastimport._core.patching.known_versions import patch_obstacle
from fastimport._core.patching.patches import invalidation_patch
from fastimport._core.state import Feature, state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class InvalidationFeature(Feature):
    name = "invalidation"

    def install(self) -> None:
        invalidation_parts.patched()  # A first look raises audit events.
        invalidation_patch.apply(invalidate_caches)

    def remove(self) -> None:
        invalidation_patch.undo()

    def obstacle(self) -> str | None:
        return invalidation_patch.obstacle() or patch_obstacle(invalidation_parts.patched())


def invalidate_caches() -> None:
    """Stand in for PathFinder.invalidate_caches."""
    finders: dict[str, Any] = sys.path_importer_cache
    if (
        not state.enabled
        or type(finders) is not dict
        or invalidation_parts.patched()
        or fast_finder.invalidate_caches is not FileFinder.invalidate_caches
    ):
        return invalidation_patch.stock()
    forget_listings()
    for entry, finder in finders.copy().items():
        if finder is None or not is_absolute(entry):
            del finders[entry]
        elif type(finder) is fast_finder:
            set_not_listed(finder)
        elif hasattr(finder, "invalidate_caches"):
            finder.invalidate_caches()
    count_invalidation()
    if "MetadataPathFinder" in invalidation_patch.stock_names:
        from importlib.metadata import MetadataPathFinder

        MetadataPathFinder.invalidate_caches()
