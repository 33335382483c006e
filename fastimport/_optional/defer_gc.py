"""The `defer_gc` setting: sparing the collector its full scans of what imports create.

Between two modules, the young and middle generations are collected, and the count that would bring
on a full collection is reset. No setting is touched, so nothing has to be put back, and once
imports stop the collector runs as usual.
"""

import sys

from fastimport._core.patching.importlib_names import ModuleSpec
from fastimport._core.patching.module_internals import imports_under_way, private_copy
from fastimport._core.patching.patches import module_patch
from fastimport._core.shutdown.process import INTERPRETERS_FROZEN
from fastimport._core.state import Feature, active
from fastimport._core.stats import counters
from fastimport._core.system.unpatched import VERSION, VERSION_INFO, BuiltinType
from fastimport._optional.module_hook import module_listeners

# Promoted objects bring no full collection nearer, so garbage among them waits. To bound it,
# only this many are promoted for each module that there is. Real ones need up to half of that.
OBJECTS_PER_MODULE = 600
# What an importer has in hand is promoted too, and may be a job that holds a file or a buffer.
# So a loop that imports, such as one over plugins, gets only this many turns.
TURNS_PER_IMPORTER = 48
DEFAULT_THRESHOLDS = (700 if VERSION_INFO < (3, 13) else 2000, 10, 10)
HAS_GENERATIONS = not ("free-threading" in VERSION or (3, 14) <= VERSION_INFO < (3, 14, 5))


class DeferGcFeature(Feature):
    name = "collector"

    def __init__(self) -> None:
        self.promoted = 0  # at most
        self.turns: dict[str | None, tuple[object, int]] = {}  # each importer's last, and how many
        self.program_froze = self.spent = False

    def install(self) -> None:
        if active.defer_gc and "gc" not in vars(self):
            self.gc = private_copy("gc")
        self.program_froze = False
        if active.defer_gc and HAS_GENERATIONS:
            module_listeners[self] = self.before_module
        else:
            self.remove()

    def remove(self) -> None:
        module_listeners.pop(self, None)

    def before_module(self, spec: ModuleSpec) -> None:
        # A module that a program makes by hand takes no turn, so nothing would limit its loop.
        if self.gc.get_count()[1] and spec.name in imports_under_way():
            self.promote()

    def obstacle(self) -> str | None:
        if not active.defer_gc:
            return None
        spent = "as much has been deferred as is safe" if self.spent else None
        return module_patch.obstacle() or self.reason_to_leave() or spent

    def reason_to_leave(self) -> str | None:
        gc = self.gc
        if not HAS_GENERATIONS:
            return "this interpreter's collector has no generations"
        if self.program_froze:
            return "the program has called gc.freeze()"
        if not gc.isenabled() or gc.get_debug() or gc.get_threshold() != DEFAULT_THRESHOLDS:
            return "the program has changed the collector's settings"
        return None

    def take_turns(self) -> bool:
        """Count the imports under way against their importers, unless one has had its share."""
        importer = None
        for name, lock in imports_under_way().items():
            last, turns = self.turns.get(importer, (None, 0))
            if last is not lock:
                if turns >= TURNS_PER_IMPORTER:
                    return False
                self.turns[importer] = (lock, turns + 1)
            importer = name
        return True

    def promote(self) -> None:
        gc = self.gc
        young, middle, old = gc.get_count()
        # The older counts are reset too, so what they stand for waits as well.
        promoted = self.promoted + young + (middle + old * 12) * DEFAULT_THRESHOLDS[0]
        if self.reason_to_leave():
            return
        self.spent = promoted > OBJECTS_PER_MODULE * len(sys.modules) or not self.take_turns()
        if self.spent:
            return
        gc.collect(1)  # What is garbage already, such as a replaced class, must not be promoted.
        if INTERPRETERS_FROZEN and gc.get_freeze_count() < INTERPRETERS_FROZEN:
            gc.unfreeze()
        # Only the first returns anything, and no thread or signal handler can come between them.
        if any(map(BuiltinType.__call__, (gc.get_freeze_count, gc.freeze, gc.unfreeze))):
            self.program_froze = True  # Thawing would take its objects too.
        else:
            self.promoted = promoted
            counters.promotions += 1
