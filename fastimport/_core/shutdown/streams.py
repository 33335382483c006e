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
    native_attribute,
)
from fastimport._core.shutdown.process import (
    filters_last_used,
    open_for_writing,
    shows_resource_warnings,
)
from fastimport._core.system.heap import class_attribute
from fastimport._core.system.unpatched import FLAGS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Saved, since programs replace the module's attributes.
IOBase: type = _io._IOBase  # noqa: SLF001
FileIO, TextIOWrapper = _io.FileIO, _io.TextIOWrapper
BUFFERED = (_io.BufferedReader, _io.BufferedWriter, _io.BufferedRandom)
INNERMOST = (FileIO, _io.BytesIO, _io.StringIO, IOBase)


def layers_of(stream: object) -> "list[tuple[Any, Any]] | None":
    """Return a stream and those that it wraps, each with the class of io that it derives from.

    None means that asking whether it is closed would run other code than io's.
    """
    layers = []
    while stream is not None:  # A detached stream wraps None, or refuses to say.
        kind = type(stream)
        closed = class_attribute(kind, "closed")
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
    names = ["close", "flush"]
    for stream, _ in layers:
        kind = type(stream)
        for name in names:
            if type(class_attribute(kind, name)) is not MethodDescriptor or not is_inherited(
                stream, name
            ):
                return False
        if type(class_attribute(kind, "__setattr__")) is not SlotWrapper:  # It is told _finalizing.
            return False
        names = ["close", "flush", "write", "seek"]  # The layer above may flush into it.
    return True


def is_flushed_standard_stream(stream: object) -> bool:
    for name in ("stdout", "stderr"):
        standard: Any = sys.__dict__.get(name)
        layers = layers_of(standard) or []
        if True in [stream is each for each, _ in layers] and is_unaltered(layers):
            try:
                standard.flush()  # If the interpreter's flush has failed, closing would report it.
            except (OSError, RuntimeError):
                return False
            return True
    return False


def check_stream(stream: object, native: type) -> str | None:
    if is_idle(stream, class_attribute(type(stream), "closed")):
        return None
    layers = layers_of(stream)
    if layers is not None:
        innermost, owner = layers[-1]
        if owner not in INNERMOST or native_attribute(innermost, owner, "closed"):
            return None
    if layers is None or not is_unaltered(layers):
        return f"a file object ({name_of_class(type(stream))}) may be open"
    if owner is not FileIO:
        return None
    is_writable = native_attribute(innermost, FileIO, "writable")()
    owns_descriptor = native_attribute(innermost, FileIO, "closefd")
    if is_writable and (owns_descriptor or not is_flushed_standard_stream(stream)):
        return open_for_writing(native_attribute(innermost, FileIO, "fileno")())
    if owns_descriptor and (
        getattr(FLAGS, "context_aware_warnings", 0) or shows_resource_warnings(filters_last_used())
    ):
        return "a file is open, and ResourceWarning may be shown"
    return None
