"""The `fast_exit` setting: when the question is asked, and how the teardown is skipped.

Py_FinalizeEx() calls the exit handlers, drops them, stops other threads, flushes stdout and stderr,
and begins the teardown with a full collection. We hear of the drop, and then of that collection.
"""

import builtins
import sys

from fastimport._core.patching.module_internals import private_copy
from fastimport._core.shutdown.process import (
    descriptors,
    reason_among_onlookers,
    reason_in_collector,
    reason_in_process,
)
from fastimport._core.shutdown.verdicts import reason_in_heap
from fastimport._core.state import Feature, active, state
from fastimport._core.system.heap import CAN_WALK_HEAP, is_called_by_python
from fastimport._core.system.unpatched import unpatched

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MODULES = sys.modules  # The interpreter keeps this one, even if the name is rebound.
CANNOT_WALK = "the check needs the extension, Linux or Windows, and a release build with the GIL"


class ExitHandler:
    """atexit drops its handlers once it has called the last, whenever that was registered."""

    was_called = False

    def __call__(self) -> None:
        self.was_called = True

    def __del__(self) -> None:
        short_exit.is_registered = False
        if self.was_called:  # atexit._clear() drops them uncalled.
            short_exit.after_handlers()


class ShortExit(Feature):
    name = "exit"
    is_registered = False
    report: "Callable[[str | None], None] | None" = None  # hears the reason for a full teardown

    def install(self) -> None:
        if CAN_WALK_HEAP and active.fast_exit is None:
            descriptors.note_inherited()
        if active.fast_exit or (CAN_WALK_HEAP and active.fast_exit is None):
            self.register()

    def register(self) -> None:
        if not self.is_registered:
            self.is_registered = True
            private_copy("atexit").register(ExitHandler())

    def reason_in_settings(self) -> str | None:
        if not state.enabled:
            return "fastimport is off"
        if active.fast_exit is None:
            return None if CAN_WALK_HEAP else CANNOT_WALK
        return None if active.fast_exit else "fast_exit is off"

    def after_handlers(self) -> None:
        reason = self.reason_in_settings()
        if reason is None and is_called_by_python():
            reason = "the program ran the exit handlers itself"
        if reason is None and active.fast_exit:
            self.gc = private_copy("gc")
            self.gc.enable()
        elif reason is None and (reason := reason_among_onlookers()) is None:
            self.gc = private_copy("gc")
            reason = reason_in_collector(self.gc)
        if reason is None:
            self.gc.callbacks.append(self)
        elif self.report is not None:
            self.report(reason)

    def __call__(self, phase: str, details: dict[str, int]) -> None:
        """Decide, if this is the collection that begins the teardown."""
        if details["generation"] < 2 or not unpatched.is_finalizing() or is_called_by_python():
            return
        self.gc.callbacks[:] = [each for each in self.gc.callbacks if each is not self]
        reason = self.reason_in_settings() or (None if active.fast_exit else teardown_reason())
        if self.report is not None:
            self.report(reason)
        if reason is None:
            if active.fast_exit:
                flush_original_streams()
            skip_teardown(self.gc)


def teardown_reason() -> str | None:
    """Say why the teardown would be needed if the program ended now, whatever the settings."""
    if not CAN_WALK_HEAP:
        return CANNOT_WALK
    descriptors.note_inherited()
    try:
        if reason := reason_among_onlookers():
            return reason
        gc = private_copy("gc")
        return reason_in_collector(gc) or reason_in_process(gc) or reason_in_heap(gc)
    except Exception as error:
        return f"the check failed with {type(error).__name__}"


def flush_original_streams() -> None:
    """If the program has replaced them, only the teardown would flush them."""
    for stream in sys.__dict__.get("__stdout__"), sys.__dict__.get("__stderr__"):
        try:
            stream.flush()  # type: ignore[union-attr]
        except Exception:
            pass  # It is closed or missing, or the interpreter has just reported this.


def skip_teardown(gc: "Any") -> None:
    """Leave the interpreter no module to take apart, and the collector nothing to scan."""
    kept: list[object] = [MODULES.copy(), sys.__dict__.copy(), builtins.__dict__.copy()]
    kept.append(kept)  # A cycle is never freed once it is frozen.
    MODULES.clear()
    gc.freeze()


short_exit = ShortExit()
