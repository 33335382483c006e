"""The public functions."""

from fastimport._core.activation import (
    activate,
    current_obstacles,
    deactivate,
    optional,
    reason_to_stay_off,
)
from fastimport._core.parsing import complain, is_vetoed, switch, variable
from fastimport._core.settings import RECORDING_VARIABLE, SETTINGS
from fastimport._core.state import COMPILED, state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from os import PathLike
    from typing import Any, Literal

    Directory = str | PathLike[str]

startup_obstacles: dict[str, str | None] = {}  # why the extension or the finder is not in use
refused_settings: dict[str, str] = {}  # why a variable's cache or pack is not in use
start_routes: list[str] = []  # what switched fastimport on at start-up
installed_settings: dict[str, object] = {}  # those given to `fastimport install`
settings_in_force: "dict[str, Any]" = {}  # each setting's value, by its name


def enable(
    *,
    frozen: "bool | Directory | Iterable[Directory] | None" = None,
    cache: "Directory | Literal[False] | None" = None,
    pack: "Directory | Literal[False] | None" = None,
    defer_gc: bool | None = None,
    fast_exit: 'bool | Literal["auto"] | None' = None,
) -> None:
    """Serve this process's imports. Calling it again applies the new settings.

    *frozen* names the trees that do not change while the program runs: a directory, several,
    "installed", True for every directory or False for none. *cache* is the cache's directory, and
    *pack* a file from `fastimport pack create`; either can be False for none. With *defer_gc*
    True, full garbage collections are put off while imports run. *fast_exit* skips the
    interpreter's teardown: "auto", the default, where it would only free memory, and True always.
    None takes a setting from its variable, such as FASTIMPORT_FROZEN.
    """
    paths = {"frozen": frozen, "cache": cache, "pack": pack}
    apply_settings({**paths, "defer_gc": defer_gc, "fast_exit": fast_exit})


def apply_settings(arguments: dict[str, object]) -> None:
    """Take each setting from its argument, or else its variable, or else `fastimport install`."""
    given = {
        setting.name: setting.from_argument(arguments[setting.name], setting.name)
        for setting in SETTINGS
        if arguments.get(setting.name) is not None
    }
    follow_variables()
    if not switch("FASTIMPORT") and is_vetoed():  # The first reports a word that is not known.
        disable()
        startup_obstacles["finder"] = "FASTIMPORT=0 is set"
        return
    startup_obstacles["finder"] = reason = reason_to_stay_off()
    recorder = optional.load().open_recorder() if variable(RECORDING_VARIABLE) else None
    if recorder is not None:
        given |= {"cache": recorder.directory, "pack": None}
    values, prepared, refused = dict(given), {}, {}
    for setting in SETTINGS:
        name = setting.name
        if name not in given:
            otherwise = installed_settings.get(name, setting.default)
            values[name] = setting.from_variable(otherwise)
            if values[name] is not otherwise:
                setting.pin_variable(values[name])
        try:
            prepared[name] = reason or setting.prepare(values[name])
        except OSError as error:
            if name in given:
                raise
            refused[name] = str(error)
            complain(f"{error} (running without a {name})")
            values[name], prepared[name] = setting.default, setting.prepare(setting.default)
    if reason is None:
        activate(prepared if recorder is None else prepared | {"pack": recorder})
    settings_in_force.update(values)
    refused_settings.clear()
    refused_settings.update(refused)


def follow_variables() -> None:
    """Do what holds even while fastimport is off: that must not break a program, or be silent."""
    try:
        if variable("FASTIMPORT_PATH"):
            optional.load().extend_path()
        if switch("FASTIMPORT_STATS"):
            optional.load().exit_report.arrange(obstacles, settings_in_force)
    except OSError as error:
        complain(f"{error} (running without FASTIMPORT_PATH and FASTIMPORT_STATS)")


def start(route: str = "FASTIMPORT", **installed: object) -> None:
    """Switch on at start-up, where nothing may raise. Installed files call this: keep its form."""
    try:
        if optional.exports is not None:
            optional.exports.repeat_for_site()
        if route == "FASTIMPORT" and not switch("FASTIMPORT"):
            follow_variables()
        elif not start_routes or (installed and not installed_settings):
            start_routes.append(route)
            installed_settings.update(installed)
            apply_settings({})
            state.startup_generation = state.generation
    except Exception as error:
        complain(f"staying off: {error!r}")


def disable() -> None:
    """Make the import system stock again."""
    settings_in_force.clear()
    refused_settings.clear()
    startup_obstacles.pop("finder", None)
    deactivate()


def is_enabled() -> bool:
    """Say whether fastimport is switched on."""
    return state.enabled


def implementation() -> 'Literal["native", "python"]':
    """Say whether the compiled extension or the Python fallback is in use."""
    return "native" if COMPILED else "python"


def obstacles() -> dict[str, str]:
    """Say why parts of fastimport are not at work, by the name of the part."""
    found = {**startup_obstacles, **current_obstacles(), **refused_settings}
    return {part: reason for part, reason in found.items() if reason}
