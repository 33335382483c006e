"""Describing a pack, and comparing it with the disk."""

import os
from collections.abc import Iterator
from typing import Any

from fastimport._optional.cache.interpreter_identity import PYC_KIND
from fastimport._optional.pack.contents import UNSEALED, PackedDirectory, has_content
from fastimport._optional.pack.seals import SealedContents
from fastimport._optional.pack.serving import PYTHON_CHANGED, lost_gain
from fastimport._optional.pack.stamps import has_stamp

IMPORTABLE = ("", ".py", ".pyc", ".so", ".pyd", ".dist-info", ".egg-info")


def open_for_inspection(path: str) -> SealedContents:
    return SealedContents(path)


def summary(pack: SealedContents) -> dict[str, Any]:
    index, counts = pack.index, pack.index["counts"]
    return {
        "file": pack.file.path,
        "format": pack.file.format,
        "bytes": pack.file.size,
        "python": index["python"],
        "for_this_python": index["kind"] == PYC_KIND,
        "modules": counts["module"],
        "directories": counts["directory"],
        "metadata_files": counts["metadata"],
        "cache_entries": counts["entry"],
        "runs": len(index.get("plans", [])),
        "sealed": ["all"] if index["seal"] is True else index["seal"] or [],
        "sealed_path_entries": index["guards"],
    }


def directories_in(pack: SealedContents, home: str) -> list[PackedDirectory]:
    """Return the directories, with those that move with the pack taken to be below *home*."""
    paths = [home + name[2:] if name[0] == "." else name for name in pack.index["directories"]]
    return list(filter(None, map(pack.directory, paths)))


def home_of_trees(pack: SealedContents) -> str:
    """Return the pack's directory, unless nothing shows that its trees have come along."""

    def has_trees(home: str) -> bool:
        below = [name[2:] for name in pack.index["directories"] if name[0] == "." and name[2:]]
        itself = pack.directory(home)
        names = [name.partition(os.sep)[0] for name in below] + (itself.names if itself else [])
        return any(os.path.lexists(home + name) for name in set(names) - {pack.index["name"]})

    return next(filter(has_trees, pack.homes), pack.homes[0])


def differences_in(
    pack: SealedContents, directory: PackedDirectory, guards: set[str]
) -> Iterator[tuple[str, str]]:
    try:
        names = set(os.listdir(directory.path))
    except OSError:
        yield directory.path, "removed"
        return
    for name in sorted(pack.differences(directory, names)):
        # Any name breaks a seal. Elsewhere a log or a report is no difference to imports.
        is_importable = name[0] != "." and os.path.splitext(name)[1] in IMPORTABLE
        if is_importable or directory.path in guards:
            yield os.path.join(directory.path, name), "added" if name in names else "removed"
    for name, (location, _, expected) in directory.files.items():
        pack.file.piece(location)
        path = os.path.join(directory.path, name)
        if name in names and not has_content(path, expected):
            yield path, "changed"


def slowdowns(pack: SealedContents) -> list[str]:
    """Say what makes a pack slower than it was meant to be, although it serves the right code."""
    directories = directories_in(pack, home_of_trees(pack))
    checked = [each for each in directories if each.depth == UNSEALED]
    compared = sum(
        not has_stamp(os.path.join(directory.path, name), stamp, False)
        for directory in checked
        for name, (_, stamp, _) in directory.files.items()
    )
    reasons = [lost_gain(compared, pack.index["counts"]["module"])]
    # The recorded command may run another Python than this one, with a library of its own.
    ours = pack.directory(os.path.dirname(os.__file__))
    if ours is not None and ours.depth != UNSEALED and pack.is_other_pythons(ours):
        reasons.append(PYTHON_CHANGED)
    return [f"The pack is slower than it could be: {reason}." for reason in reasons if reason]


def comparison(pack: SealedContents) -> dict[str, Any]:
    """Read a whole pack, and say how the disk differs from it."""
    home = home_of_trees(pack)
    directories = directories_in(pack, home)
    guards = {each.entry for each in directories if each.depth != UNSEALED}
    found = [change for each in directories for change in differences_in(pack, each, guards)]
    for location in [*pack.index["entries"].values(), *pack.index.get("plans", [])]:
        pack.file.piece(location)
    if pack.file.failure:
        raise OSError(pack.file.failure)
    return {
        "ok": not found,
        "trees": home,
        "trees_are_elsewhere": home != pack.homes[0],
        "differences": [{"path": path, "change": change} for path, change in found],
    }
