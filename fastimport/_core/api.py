"""The public functions."""

from fastimport._core.activation import activate, current_obstacles, deactivate, reason_to_stay_off
from fastimport._core.exit_report import exit_report
from fastimport._core.late_path import extend_path, repeat_for_site
from fastimport._core.parsing import complain, is_vetoed, switch, variable
from fastimport._core.settings import SETTINGS
from fastimport._core.state import COMPILED, state
from fastimport._core.stores.journal import RECORDING_VARIABLE, journal
from fastimport._core.system.borrowed import system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from os import PathLike
    from typing import Any, Literal

    Directory = str | PathLike[str]

reasons: dict[str, str | None] = {}  # why a part is not at work, by its name
refusals: dict[str, str] = {}  # why a variable's cache or pack is not in use
routes: list[str] = []  # what switched fastimport on at start-up
installed_settings: dict[str, object] = {}  # those given to `fastimport install`
in_force: "dict[str, Any]" = {}  # each setting's value, by its name


def enable(
    *,
    frozen: "bool | Directory | Iterable[Directory] | None" = None,
    cache: "Directory | Literal[False] | None" = None,
    pack: "Directory | Literal[False] | None" = None,
    defer_gc: bool | None = None,
) -> None:
    """Serve this process's imports. Calling it again applies the new settings.

    *frozen* names the trees that do not change while the program runs: a directory, several,
    "installed", True for every directory or False for none. *cache* is the cache's directory, and
    *pack* a file from `fastimport pack create`; either can be False for none. With *defer_gc*
    True, full garbage collections are put off while imports run.
    None takes a setting from its variable, such as FASTIMPORT_FROZEN.
    """
    apply({"frozen": frozen, "cache": cache, "pack": pack, "defer_gc": defer_gc})


def apply(arguments: dict[str, object]) -> None:
    """Take each setting from its argument, or else its variable, or else `fastimport install`."""
    given = {
        setting.name: setting.from_argument(arguments[setting.name], setting.name)
        for setting in SETTINGS
        if arguments.get(setting.name) is not None
    }
    follow_variables()
    switch("FASTIMPORT")  # Reports a word that may have been meant as "off".
    if is_vetoed():
        disable()
        reasons["finder"] = "FASTIMPORT=0 is set"
        return
    reasons["finder"] = reason = reason_to_stay_off()
    given |= while_recording()
    values, prepared, refused = dict(given), {}, {}
    for setting in SETTINGS:
        name = setting.name
        if name not in given:
            setting.pin_variable()
            values[name] = setting.from_variable(installed_settings.get(name, setting.default))
        try:
            prepared[name] = reason or setting.prepare(values[name])
        except OSError as error:
            if name in given:
                raise
            refused[name] = str(error)
            complain(f"{error} (running without a {name})")
            values[name], prepared[name] = setting.default, setting.prepare(setting.default)
    if reason is None:
        activate(prepared)
    in_force.update(values)
    refusals.clear()
    refusals.update(refused)


def follow_variables() -> None:
    """Do what holds even while fastimport is off: that must not break a program, or be silent."""
    extend_path()
    if switch("FASTIMPORT_STATS"):
        exit_report.arrange(obstacles, in_force)


def while_recording() -> dict[str, object]:
    """Under `fastimport pack create`, open its journal, and return the settings that it needs."""
    directory = variable(RECORDING_VARIABLE)
    if not directory or not system.access(directory, 0):  # The recording may be over.
        return {}
    if not system.access(directory, 2):
        complain("cannot record this process, since it runs as another user")
        return {}
    journal.open(directory)
    return {"cache": directory, "pack": None}


def start(route: str = "FASTIMPORT", **installed: object) -> None:
    """Switch on at start-up, where nothing may raise. Installed files call this: keep its form."""
    repeat_for_site()
    if route == "FASTIMPORT" and not switch("FASTIMPORT"):
        return follow_variables()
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
    refusals.clear()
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
    found = {**reasons, **current_obstacles(), **refusals}
    return {part: reason for part, reason in found.items() if reason}
