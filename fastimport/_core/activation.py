"""Putting the features into the import system, and taking them out again."""

from fastimport._core.compilers.builtin_calls import generated_code, zip_files
from fastimport._core.compilers.pytest_modules import pytest_modules
from fastimport._core.compilers.regexes import regexes
from fastimport._core.finding.metadata import Metadata
from fastimport._core.finding.packed_metadata import PackedMetadata
from fastimport._core.finding.search import Finding
from fastimport._core.loading.bytecode import Caching, Loading, Packing
from fastimport._core.loading.collector import deferral
from fastimport._core.loading.modules import Making
from fastimport._core.state import active, state
from fastimport._core.system.borrowed import system

FINDING = Finding()
FEATURES = (
    FINDING,
    Metadata(),
    Making(),
    Loading(),
    deferral,
    Caching(),
    Packing(),
    PackedMetadata(),
    regexes,
    generated_code,
    zip_files,
    pytest_modules,
)


def reason_to_stay_off() -> str | None:
    """Where we cannot find, nothing else runs either."""
    return None if state.enabled else FINDING.obstacle()


def activate(prepared: dict[str, object]) -> None:
    try:
        system.acquire_lock()  # No import searches meanwhile, and no other thread switches.
        vars(active).update(prepared)
        active.store = (
            active.cache if active.pack is None else active.pack.stand_behind(active.cache)
        )
        for feature in FEATURES:
            feature.install()
        state.enabled = True
    finally:
        system.release_lock()


def deactivate() -> None:
    if not state.enabled:
        return
    try:
        system.acquire_lock()
        state.enabled = False
        for feature in FEATURES:
            feature.remove()
    finally:
        system.release_lock()


def current_obstacles() -> dict[str, str | None]:
    return {feature.name: feature.obstacle() for feature in FEATURES if state.enabled}
