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
from fastimport._core.exit_report import exit_report
from fastimport._core.finding.finder import FastFinder
from fastimport._core.late_path import late_entries
from fastimport._core.loading.bytecode import has_valid_pyc
from fastimport._core.loading.compiling import names_a_codec, other_pythons, warm
from fastimport._core.loading.packed import PACK_IS_IDLE, PYTHON_CHANGED, lost_gain
from fastimport._core.parsing import absolute_path, complain, is_vetoed, switch
from fastimport._core.settings import CACHE, FROZEN, PACK, SETTINGS
from fastimport._core.stores.entries import kinds_in
from fastimport._core.stores.identity import PYC_KIND, python_name
from fastimport._core.stores.journal import RECORDING_VARIABLE, WHOLE_MARK
from fastimport._core.stores.pack import (
    FEW_GUARDS,
    PTH_NAME,
    UNSEALED,
    Pack,
    content_hash,
    has_content,
    has_stamp,
    homes_of,
    name_in_pack,
)
from fastimport._core.stores.pack_file import PACK_FORMAT, location_of, looks_like_pack, pack_parts
from fastimport._core.system.files import (
    OPEN_MOUNT,
    audience,
    has_access_list,
    readers,
    stamp_of,
    steps_to,
)

__all__ = ["FastFinder", "disable", "enable", "implementation", "is_enabled", "obstacles", "stats"]
# For start-up:
__all__ += ["reasons", "start"]
# For the command line:
__all__ += ["CACHE", "FROZEN", "PACK", "SETTINGS", "Stats", "absolute_path", "complain", "switch"]
__all__ += ["exit_report", "has_valid_pyc", "in_force", "is_vetoed", "late_entries", "routes"]
__all__ += ["PACK_IS_IDLE", "PTH_NAME", "kinds_in", "other_pythons", "python_name", "warm"]
# For making and inspecting packs:
__all__ += ["PACK_FORMAT", "PYC_KIND", "RECORDING_VARIABLE", "UNSEALED", "Pack", "audience"]
__all__ += ["content_hash", "has_access_list", "has_content", "homes_of", "location_of"]
__all__ += ["name_in_pack", "names_a_codec", "pack_parts", "readers", "stamp_of"]
__all__ += ["FEW_GUARDS", "WHOLE_MARK", "looks_like_pack", "steps_to"]
__all__ += ["OPEN_MOUNT", "PYTHON_CHANGED", "has_stamp", "lost_gain"]
