"""The settings: those in force here, and how to hand others to a child process."""

import os

import fastimport
from fastimport import _running
from fastimport.cli import Failure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

BOOT = os.path.join(os.path.dirname(fastimport.__file__), "_boot")


def settings_in_force() -> "dict[str, Any]":
    """Return the settings that fastimport runs with, or would run with if it were on."""
    return _running.settings_in_force or {
        each.name: each.from_variable(each.default) for each in _running.SETTINGS
    }


def option(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def given_settings(options: dict[str, list[str]]) -> dict[str, object]:
    """Return the value of each setting whose option was used, or raise ValueError."""
    values = {}
    for setting in _running.SETTINGS:
        if items := options.get(setting.name):
            if not all(map(str.strip, items)):
                raise ValueError(f"{option(setting.name)} is empty")
            values[setting.name] = setting.from_text(items, option(setting.name))
    for root in missing_directories(values.get("frozen")):
        _running.complain(f"note that the frozen directory {root} does not exist")
    return values


def missing_directories(frozen: object) -> list[str]:
    roots = frozen if isinstance(frozen, list) else []
    return [root for root in roots if os.path.isabs(root) and not os.path.isdir(root)]


def path_list(directories: list[str], variable: str) -> str:
    for directory in directories:
        if os.pathsep in directory:
            raise Failure(
                f"{directory!r} cannot go into {variable}, since it contains {os.pathsep!r}; "
                "rename it, or reach it through a symbolic link"
            )
    return os.pathsep.join(directories)


def with_boot(variables: dict[str, str]) -> dict[str, str]:
    """Return an environment whose Python processes run our sitecustomize."""
    entries = [path_list([BOOT], "PYTHONPATH"), variables.get("PYTHONPATH")]
    return variables | {"PYTHONPATH": os.pathsep.join(filter(None, entries))}


def environment(settings: dict[str, object]) -> dict[str, str]:
    """Return this environment, with fastimport on and these settings in place of its own."""
    variables = with_boot(dict(os.environ, FASTIMPORT="1"))
    for setting in _running.SETTINGS:
        name = setting.variable()
        if setting.name in settings:
            value = settings[setting.name]
            if (
                setting is not _running.PACK
            ):  # It may be for another Python, and must cost only time.
                setting.prepare(value)  # to fail here, and not in each child
        elif not (value := setting.from_variable(None)):
            continue
        # Written out anew, since children may start in other directories.
        if isinstance(value, list):
            value = path_list(value, name)
        variables[name] = value if isinstance(value, str) else "1" if value else "0"
    return variables


def stock_environment() -> dict[str, str]:
    """Return this environment with fastimport off, also for interpreters that do not have it."""
    from fastimport._optional.path_variable import late_entries

    variables = dict(os.environ, FASTIMPORT="0")
    if entries := late_entries():
        paths = [variables.get("PYTHONPATH"), path_list(entries, "PYTHONPATH")]
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        del variables["FASTIMPORT_PATH"]
    return variables
