"""Reasons for the full teardown that need no walk of the heap."""

import sys

from fastimport._core.patching.module_internals import private_copy
from fastimport._core.system.heap import (
    descriptor_target,
    executable_path,
    is_audited,
    is_only_thread,
    is_traced,
    writable_descriptors,
)
from fastimport._core.system.unpatched import (
    FLAGS,
    SEPARATOR,
    VERSION_INFO,
    WINDOWS,
    posix,
    unpatched,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# 3.12 keeps a few hundred immortal objects frozen. A program that freezes takes thousands along.
INTERPRETERS_FROZEN = 1000 if VERSION_INFO[:2] == (3, 12) else 0
MONITORING_TOOLS = 6 if VERSION_INFO >= (3, 12) else 0
MALLOC_STATS = "PYTHONMALLOCSTATS" if WINDOWS else b"PYTHONMALLOCSTATS"


class Descriptors:
    """Knows the writable descriptors that the process has only inherited, as under make."""

    inherited: list[tuple[int, int, int, int]] | None = None

    def note_inherited(self) -> None:
        if self.inherited is None:
            self.inherited = [each for each in writable_descriptors() or () if each[1]]

    def reason(self) -> str | None:
        found = writable_descriptors()
        if found is None:
            return "/proc/self/fd cannot be listed"
        for each in found:
            if each not in (self.inherited or ()):
                return open_for_writing(each[0])
        return None


def open_for_writing(descriptor: int) -> str:
    target = descriptor_target(descriptor)
    kinds = {"pipe": "a pipe", "socket": "a socket", "anon_inode": "an event loop's descriptor"}
    return f"{kinds.get(target.partition(':')[0], target)} is open for writing"


def reason_among_onlookers() -> str | None:
    """Ask this first, since they would notice the other questions."""
    if not is_only_thread():
        return "another thread or interpreter is still running"
    if is_audited():
        return "there is an audit hook"
    tools = [number for number in range(MONITORING_TOOLS) if unpatched.get_tool(number) is not None]
    return "a tracer or profiler is active" if tools or is_traced() else None


def reason_in_collector(gc: "Any") -> str | None:
    if not gc.isenabled():
        return "the program has disabled the collector"
    return "the collector has callbacks or debug flags" if gc.callbacks or gc.get_debug() else None


def reason_in_process(gc: "Any") -> str | None:
    if gc.get_freeze_count() > INTERPRETERS_FROZEN:  # The walk would not see those objects.
        return "the program has called gc.freeze()"
    if FLAGS.verbose or FLAGS.dev_mode or MALLOC_STATS in posix.environ:
        return "Python was asked to report on its teardown"
    if shows_resource_warnings(filters_in_force()):
        return "ResourceWarning is shown"
    return descriptors.reason() or reason_in_executable()


def filters_in_force() -> object:
    module = sys.modules.get("warnings")
    return module.__dict__.get("filters") if type(module) is type(sys) else filters_last_used()


def filters_last_used() -> object:
    """Once the warnings module is gone, these hold. They may be those of a catch_warnings()."""
    return private_copy("_warnings").filters


def shows_resource_warnings(filters: object) -> bool:
    for each in filters if type(filters) is list else ():
        if type(each) is not tuple or type(each[0]) is not str:
            return True
        action, message, category, module, line = each
        is_plain = type(category) is type  # A metaclass can claim any warning.
        if action != "ignore":
            if not is_plain or issubclass(ResourceWarning, category):
                return True
        elif is_plain and issubclass(ResourceWarning, category):
            if message is None and module is None and type(line) is int and not line:
                return False
    return True


def reason_in_executable() -> str | None:
    """Another program may go on after Py_FinalizeEx(), and need the memory or start Python anew."""
    name = executable_path().rpartition(SEPARATOR)[2]
    is_python = name.lower().removesuffix(".exe").rstrip("0123456789.") in ("python", "pythonw")
    return None if is_python else f"Python is embedded in {name}"


descriptors = Descriptors()
