"""FASTIMPORT_PATH: entries that join sys.path only after the interpreter has searched it."""

import sys

from fastimport._core.parsing import absolute_path, complain, items_in, variable
from fastimport._core.patching.importlib_names import STANDARD_LIBRARY
from fastimport._core.system.unpatched import CallRefused, call_unless_refused, unpatched

added_entries: dict[str, bool] = {}  # each with whether it was new to sys.path


def late_entries() -> list[str]:
    entries = []
    for item in items_in(variable("FASTIMPORT_PATH")):
        try:
            entries.append(absolute_path(item, "FASTIMPORT_PATH"))
        except ValueError as error:
            complain(f"ignoring {error}")
    return entries


def extend_path() -> None:
    """Put the entries behind PYTHONPATH's, once, and drop the repeats as `site` does."""
    entries = [] if added_entries else late_entries()
    if not entries:
        return
    import os.path

    present = {entry for entry in sys.path if type(entry) is str}
    added_entries.update({entry: entry not in present for entry in entries})
    archive = "python{}{}".format(*sys.version_info)
    stdlib = STANDARD_LIBRARY
    names = [os.path.basename(entry) if type(entry) is str else "" for entry in sys.path]
    places = [n for n, name in enumerate(names) if name in (archive + ".zip", archive + "t.zip")]
    place = (places or [sys.path.index(stdlib) if stdlib in sys.path else len(names)])[-1]
    earlier = {entry for entry in sys.path[:place] if type(entry) is str}
    new = dict.fromkeys([entry for entry in entries if entry not in earlier])
    later = [entry for entry in sys.path[place:] if type(entry) is not str or entry not in new]
    sys.path[place:] = [*new, *later]
    for known in paths_known_to_site():  # It must not add them a second time.
        known.update(map(os.path.normcase, new))


def repeat_for_site() -> None:
    """If `site` is reading our .pth file again, give it the entries as if the file listed them.

    That is how pip finds out what an environment adds to the path, to keep it out of a build.
    """
    for known in paths_known_to_site()[:1] if added_entries else ():
        import os.path

        for entry, was_new in added_entries.items():
            if was_new and os.path.normcase(entry) not in known and os.path.exists(entry):
                known.add(os.path.normcase(entry))
                sys.path.append(entry)


def paths_known_to_site() -> list[set[str]]:
    """Return the `known_paths` of each function of `site` that is running, the innermost first."""
    try:
        frame = call_unless_refused(unpatched._getframe)  # noqa: SLF001
    except CallRefused:
        return []
    found = []
    while frame is not None:
        if frame.f_globals.get("__name__") == "site":
            found.append(frame.f_locals.get("known_paths"))
        frame = frame.f_back
    return [known for known in found if type(known) is set]
