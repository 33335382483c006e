"""File objects, whose finalizer closes them."""

import _io
import sys

from fastimport._core.shutdown.inspection import (
    GetSetDescriptor,
    MethodDescriptor,
    SlotWrapper,
    has_plain_attributes,
    is_idle,
    is_inherited,
    name_of_class,
)
from fastimport._core.shutdown.process import (
    filters_last_used,
    open_for_writing,
    shows_resource_warnings,
)
from fastimport._core.system.heap import class_attribute, native_attribute
from fastimport._core.system.unpatched import FLAGS, unpatched

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Saved, since programs replace the module's attributes.
IOBase: type = _io._IOBase  # noqa: SLF001
FileIO, TextIOWrapper = _io.FileIO, _io.TextIOWrapper
BUFFERED = (_io.BufferedReader, _io.BufferedWriter, _io.BufferedRandom)
RAW_FILES = (FileIO, getattr(_io, "_WindowsConsoleIO", FileIO))
INNERMOST = (*RAW_FILES, _io.BytesIO, _io.StringIO, IOBase)

owned_descriptors: set[int] = set()  # those that the files seen in this walk would close


def layers_of(stream: object) -> "list[tuple[Any, Any]] | None":
    """Return a stream and those that it wraps, each with the class of io that it derives from.

    The last has another class than those in INNERMOST if it is known to be closed or detached.
    None means that asking whether it is closed would run other code than io's.
    """
    layers: list[tuple[Any, Any]] = []
    while stream is not None:  # A detached stream wraps None, or refuses to say.
        kind = type(stream)
        closed = class_attribute(kind, "closed")
        if type(closed) is property and is_idle(stream, closed):
            return [*layers, (stream, None)]
        if type(closed) is not GetSetDescriptor or not has_plain_attributes(kind):
            return None
        owner = closed.__objclass__  # type: ignore[attr-defined]
        layers.append((stream, owner))
        if owner in INNERMOST:
            break
        if (owner is not TextIOWrapper and owner not in BUFFERED) or len(layers) > 8:
            return None
        try:
            stream = native_attribute(stream, owner, "buffer" if owner is TextIOWrapper else "raw")
        except ValueError:
            break
    return layers


def is_unaltered(layers: "list[tuple[Any, Any]]") -> bool:
    """Say whether closing these would run only io's code."""
    for stream, owner in layers[1:]:
        if (
            type(stream) is not owner
            or owner is IOBase
            or stream.__dict__.keys() - {"mode", "name"}
        ):
            return False
    stream = layers[0][0]
    for name in ("close", "flush"):
        is_native = type(class_attribute(type(stream), name)) is MethodDescriptor
        if not (is_native and is_inherited(stream, name)):
            return False
    return type(class_attribute(type(stream), "__setattr__")) is SlotWrapper  # for _finalizing


def is_flushed_standard_stream(stream: object) -> bool:
    for name in ("stdout", "stderr"):
        standard: Any = sys.__dict__.get(name)
        layers = layers_of(standard) or []
        if id(stream) in [id(each) for each, _ in layers] and is_unaltered(layers):
            try:
                standard.flush()  # If the interpreter's flush has failed, closing would report it.
            except (OSError, RuntimeError):
                return False
            return True
    return False


def check_stream(stream: object, native: type) -> str | None:
    layers = layers_of(stream)
    if layers is not None:
        innermost, owner = layers[-1]
        if owner not in INNERMOST or native_attribute(innermost, owner, "closed"):
            return None
    if layers is None or not is_unaltered(layers):
        return f"a file object ({name_of_class(type(stream))}) may be open"
    return check_open_file(stream, innermost, owner) if owner in RAW_FILES else None


def check_open_file(stream: object, raw: object, kind: type) -> str | None:
    descriptor = native_attribute(raw, kind, "fileno")()
    is_owner = native_attribute(raw, kind, "closefd")
    if native_attribute(raw, kind, "writable")():
        if is_owner or descriptor not in (1, 2):
            return open_for_writing(descriptor)
        if not is_flushed_standard_stream(stream):
            name = "sys.stdout" if descriptor == 1 else "sys.stderr"
            return f"{name} has been replaced or wrapped again, or cannot be flushed"
    if not is_owner or stream is not raw:
        return None
    try:
        unpatched.fstat(descriptor)
    except OSError:
        owned_descriptors.add(descriptor)
    if descriptor in owned_descriptors:
        return f"descriptor {descriptor} would be closed twice"
    owned_descriptors.add(descriptor)
    if getattr(FLAGS, "context_aware_warnings", 0) or shows_resource_warnings(filters_last_used()):
        return "a file is open, and ResourceWarning may be shown"
    return None
