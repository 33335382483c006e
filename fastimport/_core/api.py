"""The public functions."""

from fastimport._core.activation import activate, current_obstacles, deactivate, reason_to_stay_off
from fastimport._core.parsing import complain, is_vetoed, switch
from fastimport._core.settings import SETTINGS
from fastimport._core.state import COMPILED, state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from os import PathLike
    from typing import Any, Literal

    Directory = str | PathLike[str]

reasons: dict[str, str | None] = {}  # why a part is not at work, by its name
routes: list[str] = []  # what switched fastimport on at start-up
installed_settings: dict[str, object] = {}  # those given to `fastimport install`
in_force: "dict[str, Any]" = {}  # each setting's value, by its name


def enable(
    *,
    frozen: "bool | Directory | Iterable[Directory] | None" = None,
    cache: "Directory | Literal[False] | None" = None,
    defer_gc: bool | None = None,
) -> None:
    """Serve this process's imports. Calling it again applies the new settings.

    *frozen* names the trees that do not change while the program runs: a directory, several,
    True for every directory or False for none. *cache* is the bytecode cache's directory, or
    False for none. With *defer_gc* False, the garbage collector is left alone during imports.
    None takes a setting from its variable, such as FASTIMPORT_FROZEN.
    """
    apply({"frozen": frozen, "cache": cache, "defer_gc": defer_gc})


def apply(arguments: dict[str, object]) -> None:
    """Take each setting from its argument, or else its variable, or else `fastimport install`."""
    given = {
        setting.name: setting.from_argument(arguments[setting.name], setting.name)
        for setting in SETTINGS
        if arguments.get(setting.name) is not None
    }
    switch("FASTIMPORT")  # Reports a word that may have been meant as "off".
    if is_vetoed():
        disable()
        reasons["finder"] = "FASTIMPORT=0 is set"
        return
    reasons["finder"] = reason = reason_to_stay_off()
    values, prepared = dict(given), {}
    for setting in SETTINGS:
        name = setting.name
        if name not in given:
            values[name] = setting.from_variable(installed_settings.get(name, setting.default))
        try:
            prepared[name] = reason or setting.prepare(values[name])
        except OSError as error:
            if name in given:
                raise
            complain(f"{error} (running without a {name})")
            values[name], prepared[name] = setting.default, setting.prepare(setting.default)
    if reason is None:
        activate(prepared)
    in_force.update(values)


def start(route: str = "FASTIMPORT", **installed: object) -> None:
    """Switch on at start-up, where nothing may raise. Installed files call this: keep its form."""
    if route == "FASTIMPORT" and not switch("FASTIMPORT"):
        return
    if not routes or (installed and not installed_settings):
        routes.append(route)
        installed_settings.update(installed)
        try:
            apply({})
            state.startup_generation = state.generation
        except Exception as error:
            complain(f"staying off: {error!r}")


def disable() -> None:
    """Make the import system stock again."""
    in_force.clear()
    reasons.pop("finder", None)
    deactivate()


def is_enabled() -> bool:
    """Say whether fastimport is switched on."""
    return state.enabled


def implementation() -> 'Literal["native", "python"]':
    """Say whether the compiled extension or the Python fallback is in use."""
    return "native" if COMPILED else "python"


def obstacles() -> dict[str, str]:
    """Say why parts of fastimport are not at work, by the name of the part."""
    found = {**reasons, **current_obstacles()}
    return {part: reason for part, reason in found.items() if reason}
