"""Putting the features into the import system, and taking them out again."""

from fastimport._core.finding.metadata import Metadata
from fastimport._core.finding.search import Finding
from fastimport._core.loading.bytecode import Caching, Loading
from fastimport._core.state import active, state
from fastimport._core.system.borrowed import system

FINDING = Finding()
FEATURES = (FINDING, Metadata(), Loading(), Caching())


def activate(prepared: dict[str, object]) -> str | None:
    """Switch on with these settings, or say why not. Where we cannot find, nothing else runs."""
    reason = None if state.enabled else FINDING.obstacle()
    if reason is not None:
        return reason
    try:
        system.acquire_lock()  # No import searches meanwhile, and no other thread switches.
        vars(active).update(prepared)
        for feature in FEATURES:
            feature.install()
        state.enabled = True
    finally:
        system.release_lock()
    return None


def deactivate() -> None:
    try:
        system.acquire_lock()
        state.enabled = False
        for feature in FEATURES:
            feature.remove()
    finally:
        system.release_lock()


def current_obstacles() -> dict[str, str | None]:
    return {feature.name: feature.obstacle() for feature in FEATURES if state.enabled}
