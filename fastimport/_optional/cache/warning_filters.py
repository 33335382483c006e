"""Whether a compiler warned, and whether the program would have wanted to hear of it."""

import _warnings
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from fastimport._core.system.unpatched import Result


def warning_settings() -> dict[str, object]:
    module = sys.modules.get("warnings")
    return module.__dict__ if type(module) is type(sys) else {}


def warning_filters() -> "list[Any] | None":
    """Return the very list that the interpreter consults, unless a mock is in the way."""
    variable = _warnings.__dict__.get("_warnings_context")  # from 3.14
    context = None if variable is None else variable.get(None)
    if context is not None:
        filters = context._filters  # noqa: SLF001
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
            if type(rule[2]) is not type or any(rule[2] in each.__mro__ for each in categories):
                return True
    return False


class WarningListener:
    """A pattern for a warning filter that never matches, and so sees each warning."""

    def __init__(self) -> None:
        self.messages: list[str] = []
        # A C function, so that no other thread is paused in it when the filter is taken out.
        self.match = self.messages.append


def noting_warnings(
    function: "Callable[..., Result]", args: tuple[object, ...], kwargs: dict[str, object]
) -> "tuple[Result, bool]":
    """Return function(*args, **kwargs), and whether it may have warned."""
    filters = warning_filters()
    if filters is None:
        return function(*args, **kwargs), True
    listener = WarningListener()
    rule = ("ignore", listener, Warning, None, 0)
    try:
        filters.insert(0, rule)
        result = function(*args, **kwargs)
        for other in filters[:] if warning_filters() is filters else []:
            if other is rule:
                return result, bool(listener.messages)
            if type(other) is not tuple or type(other[1]) is not WarningListener:
                break
        return result, True  # Another thread changed the filters meanwhile.
    finally:
        if rule in filters:
            filters.remove(rule)
        copy = warning_filters()
        if copy is not None and rule in copy:
            copy.remove(rule)
