"""FASTIMPORT_PATH: entries that join sys.path only after the interpreter has searched it."""

import sys

from fastimport._core.parsing import absolute_path, complain, items_of
from fastimport._core.system.borrowed import Refused, attempt, system

PATH_VARIABLE = "FASTIMPORT_PATH"

added_entries: list[str] = []


def late_entries() -> list[str]:
    entries = []
    for item in items_of(PATH_VARIABLE):
        try:
            entries.append(absolute_path(item, PATH_VARIABLE))
        except ValueError as error:
            complain(f"ignoring {error}")
    return entries


def extend_path() -> None:
    """Put the entries behind PYTHONPATH's, once, and drop the repeats as `site` does."""
    entries = [] if added_entries else late_entries()
    if not entries:
        return
    import os.path

    added_entries.extend(entries)
    archive = "python{}{}".format(*sys.version_info)
    stdlib = getattr(sys, "_stdlib_dir", None)
    names = [os.path.basename(entry) if type(entry) is str else "" for entry in sys.path]
    places = [n for n, name in enumerate(names) if name in (archive + ".zip", archive + "t.zip")]
    place = (places or [sys.path.index(stdlib) if stdlib in sys.path else len(names)])[-1]
    earlier = {entry for entry in sys.path[:place] if type(entry) is str}
    new = dict.fromkeys([entry for entry in entries if entry not in earlier])
    later = [entry for entry in sys.path[place:] if type(entry) is not str or entry not in new]
    sys.path[place:] = [*new, *later]
    tell_site(set(map(os.path.normcase, new)))


def tell_site(entries: set[str]) -> None:
    """If `site` is still reading .pth files, keep it from adding these a second time."""
    try:
        frame = attempt(system._getframe)  # noqa: SLF001
    except Refused:
        return
    while frame is not None:
        if frame.f_globals.get("__name__") == "site":
            known = frame.f_locals.get("known_paths")
            if type(known) is set:
                known.update(entries)
        frame = frame.f_back
