"""All that the rest of fastimport may use of the running core, which is `fastimport._running`."""

from fastimport._core.activation import optional
from fastimport._core.api import (
    disable,
    enable,
    implementation,
    is_enabled,
    obstacles,
    settings_in_force,
    start,
    start_routes,
    startup_obstacles,
)
from fastimport._core.finder.fast_finder import FastFinder
from fastimport._core.loader.get_code import has_valid_pyc
from fastimport._core.parsing import absolute_path, complain, is_vetoed, switch
from fastimport._core.settings import CACHE, FROZEN, INSTALLED_PTH, PACK, SETTINGS
from fastimport._core.shutdown.short_exit import teardown_reason
from fastimport._core.stats import Stats, stats

__all__ = ["FastFinder", "disable", "enable", "implementation", "is_enabled", "obstacles", "stats"]
__all__ += ["Stats"]  # so that it can be pickled
# For starting up:
__all__ += ["optional", "start", "startup_obstacles"]
# For the command line, to read settings as a start would:
__all__ += [
    "CACHE",
    "FROZEN",
    "PACK",
    "SETTINGS",
    "absolute_path",
    "complain",
    "is_vetoed",
    "switch",
]
# For the command line, to say what is going on:
__all__ += [
    "INSTALLED_PTH",
    "has_valid_pyc",
    "settings_in_force",
    "start_routes",
    "teardown_reason",
]
