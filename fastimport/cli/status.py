"""`fastimport status`: what is in force in this environment, and what its path is like."""

from __future__ import annotations

import importlib.util
import itertools
import json
import os
import site
import sys

import fastimport
from fastimport import _running
from fastimport.cli import search_path
from fastimport.cli.environment import missing_directories, settings_in_force
from fastimport.cli.output import GREEN, YELLOW, counted, paint, print_advice, print_rows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Iterator
    from typing import Any

CACHE_REMEDY = "Keep the bytecode with --cache DIR or FASTIMPORT_CACHE=DIR."
ROUTES = {
    "FASTIMPORT": "FASTIMPORT=1",
    "install": "`fastimport install`",
    "run": "`fastimport run`",
    "enable": "a call of enable() at start-up, as from sitecustomize",
}
SAMPLED_ENTRIES, SAMPLED_PER_ENTRY = 24, 8


def describe_path(frozen: bool | list[str]) -> tuple[dict[str, int], list[str]]:
    """Count the kinds of entries in sys.path, and return its directories too."""
    entries = [os.path.abspath(entry) for entry in search_path()]
    trees = _running.FROZEN.prepare(frozen)
    counts = {"entries": len(entries), "frozen": 0, "missing": 0}
    directories = []
    for entry in dict.fromkeys(entries):
        if not os.path.isdir(entry):
            counts["missing"] += not os.path.exists(entry)
            continue
        directories.append(entry)
        trees.notice_installation(entry, names_in(entry), [entry])
        counts["frozen"] += trees.is_frozen(entry)
    # site has dropped the repeats in PYTHONPATH, but whoever set it may want to know.
    given = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    repeats = len(given) - len(set(map(os.path.abspath, given))) + len(entries) - len(set(entries))
    return {**counts, "repeated": repeats}, directories


def names_in(directory: str) -> Iterator[str]:
    yield from os.listdir(directory) if os.access(directory, os.R_OK) else []


def sources_in(directory: str) -> Iterator[str]:
    for name in names_in(directory):
        source = os.path.join(directory, name if name.endswith(".py") else f"{name}/__init__.py")
        if os.path.isfile(source):
            yield source


def can_get_pyc(source: str) -> bool:
    bytecode = importlib.util.cache_from_source(source)
    while not os.path.exists(bytecode := os.path.dirname(bytecode) or "."):
        pass
    return not sys.dont_write_bytecode and os.access(bytecode, os.W_OK)


def sample_bytecode(directories: list[str]) -> dict[str, int]:
    """Count the sampled modules that are compiled on every start, and those that will be once."""
    spread = directories[:: len(directories) // SAMPLED_ENTRIES + 1]
    samples = {each: list(itertools.islice(sources_in(each), SAMPLED_PER_ENTRY)) for each in spread}
    counts = {"sampled": sum(map(len, samples.values())), "recompiled": 0, "not_yet_compiled": 0}
    for entry, sample in samples.items():
        writable = [can_get_pyc(source) for source in sample if not _running.has_valid_pyc(source)]
        counts["recompiled"] += writable.count(False)
        # A few modules that were never imported are no sign of an installer that compiles none.
        if entry != os.path.dirname(os.__file__) and 3 * len(writable) >= len(sample):
            counts["not_yet_compiled"] += writable.count(True)
    return counts


def bytecode_advice(counts: dict[str, int]) -> list[str]:
    if counts["recompiled"]:
        return [
            "{recompiled} of {sampled} sampled modules have no valid .pyc and cannot get one, so "
            "programs recompile them on every start. ".format(**counts)
            + CACHE_REMEDY
        ]
    if counts["not_yet_compiled"]:
        return [
            "{not_yet_compiled} of {sampled} sampled modules have no .pyc yet, as in a new uv "
            "venv, so the first run compiles them. If each run gets a new environment, that is "
            "every run. ".format(**counts)
            + CACHE_REMEDY
        ]
    return []


def why_off() -> str:
    """Say why nothing has switched fastimport on in this process, and what would."""
    if sys.flags.ignore_environment and os.environ.get("FASTIMPORT"):
        return "Python's -E or -I hides FASTIMPORT; use `fastimport install`"
    if not _running.switch("FASTIMPORT"):
        remedy = "`fastimport install`, `fastimport run` or FASTIMPORT=1"
        return f"switch on with {'`fastimport run` or enable()' if pth_trouble() else remedy}"
    cause = pth_trouble() or "something has called disable()"
    return f"FASTIMPORT=1 is set, but {cause}; use `fastimport run`, or call fastimport.enable()"


def pth_trouble() -> str | None:
    if sys.flags.no_site:
        return "Python runs no .pth file under -S"
    sites = site.getsitepackages() + [site.getusersitepackages()] * bool(site.ENABLE_USER_SITE)
    if any(os.path.exists(os.path.join(each, "fastimport.pth")) for each in sites):
        return None
    home = os.path.dirname(os.path.dirname(fastimport.__file__))
    if home in sites:
        return f"fastimport.pth is missing from {home}"
    return f"Python runs no .pth file in {home}, which is not a site-packages directory"


def cache_advice(directory: str) -> list[str]:
    from fastimport._optional.cache import tools

    return tools.advice_on(directory)


def pack_advice(path: str, obstacles: dict[str, str]) -> list[str]:
    from fastimport._optional.pack import tools

    if obstacles.get("pack") == tools.PACK_IS_IDLE:  # It was not made for this command.
        del obstacles["pack"]
    try:
        _running.PACK.prepare(path)
        return tools.slowdowns(tools.open_for_inspection(path))
    except OSError as error:
        return [f"The {error}."]


def gather() -> dict[str, Any]:
    settings = settings_in_force()
    obstacles = fastimport.obstacles()
    if _running.is_vetoed():
        obstacles["finder"] = "FASTIMPORT=0 is set"
    path, directories = describe_path(settings["frozen"])
    bytecode = sample_bytecode([entry for entry in directories if entry != os.getcwd()])
    advice = [
        f"The frozen directory {root} does not exist."
        for root in missing_directories(settings["frozen"])
    ]
    advice += pack_advice(settings["pack"], obstacles) if settings["pack"] else []
    advice += cache_advice(settings["cache"]) if settings["cache"] else []
    if not (fastimport.is_enabled() and (settings["cache"] or settings["pack"])):
        advice += bytecode_advice(bytecode)
    idle = [each.variable() for each in _running.SETTINGS if settings[each.name]]
    if idle and not fastimport.is_enabled():
        advice.insert(0, f"While fastimport is off, these settings do nothing: {', '.join(idle)}.")
    return {
        "version": fastimport.__version__,
        "python": sys.executable,
        "implementation": fastimport.implementation(),
        "enabled": fastimport.is_enabled(),
        "route": [*_running.start_routes, "enable"][0] if fastimport.is_enabled() else None,
        "why_off": None if fastimport.is_enabled() else obstacles.get("finder") or why_off(),
        "obstacles": obstacles,
        "settings": settings,
        "path": path,
        "bytecode": bytecode,
        "advice": advice,
    }


def status(options: Namespace) -> int:
    report = gather()
    if options.json:
        print(json.dumps(report, indent=2))
        return 0
    obstacles, settings, path = report["obstacles"], report["settings"], report["path"]
    why = obstacles.pop("extension", "the compiled extension loaded")
    if report["enabled"]:
        state = f"{paint('on', GREEN)}, by {ROUTES[report['route']]}"
    else:
        obstacles.pop("finder", None)
        state = f"{paint('off', YELLOW)}: {report['why_off']}"
    kinds = "{frozen} frozen, {missing} missing, {repeated} repeated".format(**path)
    print_rows(
        [
            ("fastimport", f"{report['version']} in {report['python']}"),
            ("implementation", f"{report['implementation']} ({why})"),
            ("state", state),
            *((part, f"steps aside: {reason}") for part, reason in obstacles.items()),
            *((each.name, each.describe(settings[each.name])) for each in _running.SETTINGS),
            ("sys.path", f"{counted(path['entries'], 'entry', 'entries')}: {kinds}"),
        ]
    )
    print_advice(report["advice"])
    return 0
