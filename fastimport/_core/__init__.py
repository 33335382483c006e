"""The core: all that is compiled into the extension, and all that the rest may use of it.

`fastimport._core` is the extension where that loads, and this package where it does not.
"""

from fastimport._core.api import (
    disable,
    enable,
    implementation,
    in_force,
    is_enabled,
    obstacles,
    reasons,
    routes,
    start,
)
from fastimport._core.counters import Stats, stats
from fastimport._core.finding.finder import FastFinder
from fastimport._core.loading.bytecode import has_valid_pyc
from fastimport._core.loading.compiling import other_pythons, python_name, warm
from fastimport._core.parsing import absolute_path, complain, is_vetoed
from fastimport._core.settings import CACHE, FROZEN, SETTINGS
from fastimport._core.stores.entries import kinds_in

__all__ = ["FastFinder", "disable", "enable", "implementation", "is_enabled", "obstacles", "stats"]
__all__ += ["reasons", "start"]  # for start-up
__all__ += ["CACHE", "FROZEN", "SETTINGS", "Stats", "absolute_path", "complain"]
__all__ += ["has_valid_pyc", "in_force", "is_vetoed", "routes", "warm"]  # for the command line
__all__ += ["kinds_in", "other_pythons", "python_name"]
