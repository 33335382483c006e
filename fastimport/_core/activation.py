"""Putting the features into the import system, and taking them out again."""

from fastimport._core.finder.distribution_search import MetadataFeature
from fastimport._core.finder.invalidation import InvalidationFeature
from fastimport._core.finder.search import FinderFeature
from fastimport._core.loader.get_code import LoaderFeature
from fastimport._core.second_extension import load_second_extension
from fastimport._core.shutdown.short_exit import short_exit
from fastimport._core.state import COMPILED, Feature, active, state
from fastimport._core.system.unpatched import unpatched

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FINDER = FinderFeature()
features: list[Feature] = [
    FINDER,
    InvalidationFeature(),
    MetadataFeature(),
    LoaderFeature(),
    short_exit,
]


class OptionalFeatures:
    """The way to _optional/exports.py, which is not loaded until a setting needs it."""

    source: "Any"  # Whoever loads the core gives its extension, or in the fallback those exports.
    exports: "Any" = None

    def load(self) -> "Any":
        try:
            unpatched.acquire_lock()
            if self.exports is None:
                exports = load_second_extension(self.source) if COMPILED else self.source
                features.extend(exports.OPTIONAL_FEATURES)
                self.exports = exports
            return self.exports
        finally:
            unpatched.release_lock()


optional = OptionalFeatures()


def reason_to_stay_off() -> str | None:
    """Where we cannot find, nothing else runs either."""
    return None if state.enabled else FINDER.obstacle()


def activate(prepared: dict[str, object]) -> None:
    try:
        unpatched.acquire_lock()  # No import searches meanwhile, and no other thread switches.
        vars(active).update(prepared)
        for feature in features:
            feature.install()
        state.enabled = True
    finally:
        unpatched.release_lock()


def deactivate() -> None:
    if not state.enabled:
        return
    try:
        unpatched.acquire_lock()
        state.enabled = False
        for feature in features:
            feature.remove()
    finally:
        unpatched.release_lock()


def current_obstacles() -> dict[str, str | None]:
    return {feature.name: feature.obstacle() for feature in features if state.enabled}
