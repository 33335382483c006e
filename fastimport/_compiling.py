"""Compiling source through the cache, with the result and the errors that stock would give."""

import _warnings
import sys

from fastimport._cache import FORMAT, Cache, key_for
from fastimport._stock import external, zipimporter
from fastimport._system import Refused, attempt, system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any

# As the tokenizer spells them, with "-" for "_". Any other codec could rewrite the source.
PLAIN_ENCODINGS = (b"utf-8", b"utf8", b"ascii", b"us-ascii", b"latin-1", b"latin1", b"iso-8859-1")

identities: list[bytes] = []


def compiler_identity() -> bytes:
    """Describe all that changes what compile() returns, other than the source."""
    if not identities:
        # A copy of frozen code, which has columns, loses them under -X no_debug_ranges.
        spans = zipimporter.get_filename.__code__.replace().co_positions()
        columns = any(span[2] is not None for span in spans)
        fixed = (FORMAT, external.MAGIC_NUMBER, sys.version, sys.flags.optimize, columns)
        identities.append(repr(fixed).encode())
    identity = identities[0] + b"%d" % system.get_int_max_str_digits()
    # Only under -b does the compiler warn of bytes, so other entries cannot say if it would.
    return identity + b"-b" if sys.flags.bytes_warning and insists_on(BytesWarning) else identity


def names_a_codec(source: bytes) -> bool:
    """Say whether a coding comment names a codec that could return anything."""
    head = source[: source.find(b"\n", source.find(b"\n") + 1) + 1 or None]
    for line in head.splitlines()[:2]:
        if line.lstrip().startswith(b"#"):
            for declared in line.replace(b"coding=", b"coding:").split(b"coding:")[1:2]:
                words = declared.replace(b";", b" ").replace(b":", b" ").lower().split()
                name = words[0].replace(b"_", b"-") if words else b""
                if name not in PLAIN_ENCODINGS and not name.startswith(b"utf-8-"):
                    return True
    return False


def warning_settings() -> "dict[str, Any]":
    module = sys.modules.get("warnings")
    return module.__dict__ if type(module) is type(sys) else {}


def warning_filters() -> "list[Any] | None":
    """Return the very list that the interpreter consults, unless a mock is in the way."""
    variable = _warnings.__dict__.get("_warnings_context")  # from 3.14
    context = None if variable is None else variable.get(None)
    if context is not None:
        filters = context._filters
    elif "warnings" in sys.modules:
        filters = warning_settings().get("filters")
    else:
        filters = _warnings.filters
    return filters if type(filters) is list else None


def insists_on(*categories: type) -> bool:
    """Say whether a warning of these kinds could be an error, or is wanted every time."""
    filters = warning_filters()
    if filters is None:
        return True
    default = (warning_settings().get("defaultaction"), None, Warning)
    for rule in [*filters, default]:
        if type(rule) is not tuple or len(rule) < 3:
            return True
        if rule[0] in ("error", "always", "all"):
            if any(rule[2] in category.__mro__ for category in categories):
                return True
    return False


class Spy:
    """A pattern for a warning filter that never matches, and so sees each warning."""

    def __init__(self) -> None:
        self.messages: list[str] = []
        # A C function, so that no other thread is paused in it when the filter is taken out.
        self.match = self.messages.append


def noting_warnings(function: "Callable[..., Any]", *arguments: object) -> "tuple[Any, bool]":
    """Return function(*arguments), and whether it may have warned."""
    filters = warning_filters()
    if filters is None:
        return function(*arguments), True
    spy = Spy()
    rule = ("ignore", spy, Warning, None, 0)
    try:
        filters.insert(0, rule)
        result = function(*arguments)
        for other in filters[:] if warning_filters() is filters else []:
            if other is rule:
                return result, bool(spy.messages)
            if type(other) is not tuple or type(other[1]) is not Spy:
                break
        return result, True  # Another thread changed the filters meanwhile.
    finally:
        if rule in filters:
            filters.remove(rule)
        copy = warning_filters()
        if copy is not None and rule in copy:
            copy.remove(rule)


def code_key(source: bytes) -> bytes | None:
    """Return the key for a source's code, or None if that must not be cached."""
    if type(source) is not bytes or names_a_codec(source):
        return None
    try:
        return key_for(attempt(compiler_identity), source)
    except Refused:
        return None


def load_code(cache: Cache, key: bytes, filename: str) -> "CodeType | None":
    body = cache.read(key)
    if body is None or (body[0] and insists_on(SyntaxWarning, DeprecationWarning, BytesWarning)):
        return None
    try:
        code = attempt(system.loads, body[1:])
    except Refused:
        return None
    system._fix_co_filename(code, filename)
    return code


def store_code(cache: Cache, key: bytes, code: "CodeType", warned: bool) -> bool:
    try:
        body = bytes([warned]) + attempt(system.dumps, code) if cache.writable else b""
    except Refused:  # as when the code is nested too deeply
        return False
    return cache.write(key, body, code.co_filename)
