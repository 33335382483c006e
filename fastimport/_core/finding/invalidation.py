"""Telling every finder to look again. Stock's loop would run each one's slow __setattr__."""

import sys

from fastimport._core.finding.finder import fast_finder
from fastimport._core.finding.listing import forget_listings
from fastimport._core.state import Feature, state
from fastimport._core.stock.finders import count_invalidation, is_absolute, set_not_listed
from fastimport._core.stock.known import unknown
from fastimport._core.stock.names import FileFinder
from fastimport._core.stock.places import invalidation_place
from fastimport._core.stock.watch import invalidation_parts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Invalidating(Feature):
    name = "invalidation"

    def install(self) -> None:
        invalidation_parts.patched()  # A first look raises audit events.
        invalidation_place.take(invalidate_caches)

    def remove(self) -> None:
        invalidation_place.give_back()

    def obstacle(self) -> str | None:
        return invalidation_place.obstacle() or unknown(invalidation_parts.patched())


def invalidate_caches() -> None:
    """Stand in for PathFinder.invalidate_caches."""
    finders: dict[str, Any] = sys.path_importer_cache
    if (
        not state.enabled
        or type(finders) is not dict
        or invalidation_parts.patched()
        or fast_finder.invalidate_caches is not FileFinder.invalidate_caches
    ):
        return invalidation_place.stock()
    forget_listings()
    for entry, finder in finders.copy().items():
        if finder is None or not is_absolute(entry):
            del finders[entry]
        elif type(finder) is fast_finder:
            set_not_listed(finder)
        elif hasattr(finder, "invalidate_caches"):
            finder.invalidate_caches()
    count_invalidation()
    if invalidation_place.stock_uses("MetadataPathFinder"):
        from importlib.metadata import MetadataPathFinder

        MetadataPathFinder.invalidate_caches()
