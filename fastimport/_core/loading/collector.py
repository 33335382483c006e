"""Sparing the garbage collector its scans of what imports create, which lives until exit.

Between two modules, what has survived a young collection goes straight to the oldest
generation. That also resets the counts that would bring on the older collections. No setting
is touched, so nothing has to be put back, and once imports stop the collector runs as usual.
"""

import sys

from fastimport._core.counters import counters
from fastimport._core.state import Feature, active
from fastimport._core.stock.names import ModuleSpec
from fastimport._core.stock.places import module_place
from fastimport._core.system.borrowed import BuiltinType, system

# Promoted objects bring no full collection nearer, so garbage among them waits. To bound it,
# only this many are promoted for each module that there is. Real ones need up to half of that.
OBJECTS_PER_MODULE = 600
DEFAULT_THRESHOLDS = ((700, 10, 10), (2000, 10, 10))
HAS_GENERATIONS = "free-threading" not in sys.version and not (3, 14) <= sys.version_info < (
    3,
    14,
    5,
)
# 3.12 keeps a few hundred immortal objects frozen. A program that freezes takes thousands along.
INTERPRETERS_FROZEN = 1000 if sys.version_info[:2] == (3, 12) else 0


class Deferral(Feature):
    name = "collector"

    def __init__(self) -> None:
        self.promoted = 0  # at most
        self.program_froze = False
        self.wanted = False

    def install(self) -> None:
        if "gc" not in vars(self):  # A copy, which is not in sys.modules and which nobody patches.
            self.gc = system.create_builtin(ModuleSpec("gc", None))
            system.exec_builtin(self.gc)
        self.program_froze = False
        self.wanted = active.defer_gc is not False and HAS_GENERATIONS

    def obstacle(self) -> str | None:
        """A program that tunes its collector has no trouble, unless it has asked for this too."""
        return (active.defer_gc and (module_place.obstacle() or self.reason_to_leave())) or None

    def reason_to_leave(self) -> str | None:
        gc = self.gc
        if not HAS_GENERATIONS:
            return "this interpreter's collector has no generations"
        if self.program_froze:
            return "the program has called gc.freeze()"
        if not gc.isenabled() or gc.get_debug() or gc.get_threshold() not in DEFAULT_THRESHOLDS:
            return "the program has changed the collector's settings"
        return None

    def promote(self) -> None:
        gc = self.gc
        young, young_collections, _ = gc.get_count()
        promoted = self.promoted + young + young_collections * gc.get_threshold()[0]
        if promoted > OBJECTS_PER_MODULE * len(sys.modules) or self.reason_to_leave():
            return
        gc.collect(0)  # Young garbage, such as a class that was replaced, goes as under stock.
        if INTERPRETERS_FROZEN and gc.get_freeze_count() < INTERPRETERS_FROZEN:
            gc.unfreeze()
        # Only the first returns anything, and no thread or signal handler can come between them.
        if any(map(BuiltinType.__call__, (gc.get_freeze_count, gc.freeze, gc.unfreeze))):
            self.program_froze = True  # Thawing would take its objects too.
        else:
            self.promoted = promoted
            counters.promotions += 1


deferral = Deferral()


def spare_older_generations() -> None:
    if deferral.wanted and deferral.gc.get_count()[1]:
        deferral.promote()
