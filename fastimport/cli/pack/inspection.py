"""`fastimport pack info` and `pack check`."""

import json
import os
from argparse import Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from fastimport import _core
from fastimport.cli import Failure
from fastimport.cli.environment import settings_in_force
from fastimport.cli.output import counted, print_advice, print_rows

if TYPE_CHECKING:
    from fastimport._core.stores.pack import Recorded

IMPORTABLE = ("", ".py", ".pyc", ".so", ".pyd", ".dist-info", ".egg-info")
SHOWN = 20  # differences, unless as JSON


def named_pack(options: Namespace) -> _core.Pack:
    path = options.file or settings_in_force()["pack"]
    if path is None:
        raise Failure("no pack is set; name its file")
    return _core.Pack(path)


def summary(pack: _core.Pack) -> dict[str, Any]:
    index, counts = pack.index, pack.index["counts"]
    return {
        "file": pack.file.path,
        "format": _core.PACK_FORMAT[-1],
        "bytes": pack.file.size,
        "python": index["python"],
        "for_this_python": index["kind"] == _core.PYC_KIND,
        "modules": counts["module"],
        "directories": counts["directory"],
        "metadata_files": counts["metadata"],
        "cache_entries": counts["entry"],
        "sealed": ["all"] if index["seal"] is True else index["seal"] or [],
        "sealed_path_entries": index["guards"],
    }


def print_summary(report: dict[str, Any]) -> None:
    entries = counted(report["sealed_path_entries"], "path entry", "path entries")
    sealed = f"{', '.join(report['sealed'])} ({entries})"
    print_rows(
        [
            ("pack", f"{report['file']} ({report['bytes'] / 2**20:,.1f} MiB)"),
            ("for Python", report["python"] + " (not this one)" * (not report["for_this_python"])),
            ("holds", counted(report["modules"], "module")),
            ("", counted(report["directories"], "directory listing")),
            ("", counted(report["metadata_files"], "metadata file")),
            ("", counted(report["cache_entries"], "cache entry", "cache entries")),
            ("sealed", sealed if report["sealed"] else "nothing; all is checked as it is used"),
        ]
    )


def info(options: Namespace) -> int:
    report = summary(named_pack(options))
    if options.json:
        print(json.dumps(report, indent=2))
    else:
        print_summary(report)
    return 0


def directories_in(pack: _core.Pack, home: str) -> list["Recorded"]:
    """Return the directories, with those that move with the pack taken to be below *home*."""
    paths = [home + name[2:] if name[0] == "." else name for name in pack.index["directories"]]
    return list(filter(None, map(pack.directory, paths)))


def home_of_trees(pack: _core.Pack) -> str:
    """Return the pack's directory, unless nothing shows that its trees have come along."""

    def has_trees(home: str) -> bool:
        below = [name[2:] for name in pack.index["directories"] if name[0] == "." and name[2:]]
        itself = pack.directory(home)
        names = [name.partition(os.sep)[0] for name in below] + (itself.names if itself else [])
        return any(os.path.lexists(home + name) for name in set(names) - {pack.index["name"]})

    return next(filter(has_trees, pack.homes), pack.homes[0])


def differences_in(
    pack: _core.Pack, directory: "Recorded", guards: set[str]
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
        if name in names and not _core.has_content(path, expected):
            yield path, "changed"


def slowdowns(pack: _core.Pack) -> list[str]:
    """Say what makes a pack slower than it was meant to be, although it serves the right code."""
    directories = directories_in(pack, home_of_trees(pack))
    checked = [each for each in directories if each.depth == _core.UNSEALED]
    compared = sum(
        not _core.has_stamp(os.path.join(directory.path, name), stamp, False)
        for directory in checked
        for name, (_, stamp, _) in directory.files.items()
    )
    reasons = [_core.lost_gain(compared, pack.index["counts"]["module"])]
    # The recorded command may run another Python than this one, with a library of its own.
    ours = pack.directory(os.path.dirname(os.__file__))
    if ours is not None and ours.depth != _core.UNSEALED and pack.is_other_pythons(ours):
        reasons.append(_core.PYTHON_CHANGED)
    return [f"The pack is slower than it could be: {reason}." for reason in reasons if reason]


def check(options: Namespace) -> int:
    pack = named_pack(options)
    home = home_of_trees(pack)
    directories = directories_in(pack, home)
    guards = {each.entry for each in directories if each.depth != _core.UNSEALED}
    found = [change for each in directories for change in differences_in(pack, each, guards)]
    for location in pack.index["entries"].values():
        pack.file.piece(location)
    if pack.file.failure:
        raise Failure(pack.file.failure)
    report = summary(pack)
    report["slowdowns"] = slowdowns(pack)
    if options.json:
        differences = [{"path": path, "change": change} for path, change in found]
        print(
            json.dumps(
                report | {"ok": not found, "trees": home, "differences": differences}, indent=2
            )
        )
        return int(bool(found))
    print_rows((change, path) for path, change in found[:SHOWN])
    if found:
        rest = f" The first {SHOWN} are shown, and --json has all." * (len(found) > SHOWN)
        print(f"{counted(len(found), 'difference')} from the disk; create the pack anew.{rest}")
    else:
        print(f"{report['file']} matches the disk: {counted(report['modules'], 'module')}.")
    print_advice(report["slowdowns"])
    if home != pack.homes[0]:
        print_advice([f"Its trees are not beside it, so it was compared with those in {home}."])
    if not report["for_this_python"]:
        print_advice([f"It is for Python {report['python']}, and would not serve this one."])
    return int(bool(found))
