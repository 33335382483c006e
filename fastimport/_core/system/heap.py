"""Looking at the process as it ends: what csrc/heap.h declares.

Python cannot do most of this. Only the first function is used unless CAN_WALK_HEAP is true.
"""

from fastimport._core.system.unpatched import unpatched

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    # Takes an object and the base whose code destroys it. Returns why it needs the teardown, or
    # else what it owns out of the collector's sight, in a tuple or as a flat buffer of pointers.
    Check = Callable[[Any, type], str | tuple[object, ...] | memoryview | None]
    # The library that has the code, or "" for the interpreter, and the name of what it destroys.
    Destructor = tuple[str, str]

CAN_WALK_HEAP = False


def is_called_by_python() -> bool:
    """Say whether any Python code but our own is on this thread's stack."""
    try:
        frame = unpatched._getframe()  # noqa: SLF001
    except ValueError:  # Compiled code has no frames.
        return False
    while frame is not None and frame.f_globals is not None:  # 3.15 has an empty one at the bottom.
        if not str(frame.f_globals.get("__name__")).startswith("fastimport._"):
            return True
        frame = frame.f_back
    return False


def walk_heap(
    judge: "Callable[[type, type, bool], Check | None]", python_class: type, get_objects: object
) -> str | None:
    """Check every object, and return the first reason that a check gives.

    *judge* gets a type, the base whose code destroys its instances, and whether it has a finalizer.
    It returns the check for those instances, or None if all of them are harmless. If they are
    harmless but for one hidden attribute, it can return that attribute's native descriptor.
    """
    raise NotImplementedError


def is_only_thread() -> bool:
    """Say whether there is no other Python thread, and no other interpreter."""
    raise NotImplementedError


def is_audited() -> bool:
    """Say whether there is an audit hook, without calling it."""
    raise NotImplementedError


def is_traced() -> bool:
    """Say whether this thread has a trace or profile function."""
    raise NotImplementedError


def executable_path() -> str:
    raise NotImplementedError


def descriptor_target(descriptor: int) -> str:
    """Return the path of a descriptor's file, or else what the system calls it."""
    raise NotImplementedError


def writable_descriptors() -> list[tuple[int, int, int, int]] | None:
    """Return each one's number, whether it is inheritable, and two numbers that name its file.

    The standard streams are left out. None means that the descriptors cannot be listed.
    """
    raise NotImplementedError


def class_attribute(kind: type, name: str) -> "Any":
    """Return what the class or a base holds under this name, or None. No descriptor is called."""
    raise NotImplementedError


def native_attribute(instance: object, kind: type, name: str) -> "Any":
    """Return the attribute as the native class *kind* gives it, whatever a subclass says."""
    raise NotImplementedError


def callback_of(reference: object) -> "Any":
    """Return the callback of a weak reference or proxy whose object is alive, or None."""
    raise NotImplementedError


def type_destructor(kind: type) -> "Destructor":
    raise NotImplementedError


def capsule_destructor(capsule: object) -> "Destructor | None":
    raise NotImplementedError


def state_destructor(module: object) -> "Destructor | None":
    raise NotImplementedError
