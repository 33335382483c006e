"""Which of a program's files the user can edit."""

import functools
import os
from pathlib import Path

from fastimport.cli.profile.timings import Timings

INSTALL_DIRECTORIES = {"site-packages", "dist-packages"}


@functools.cache
def distributions_in(entry: Path) -> list[set[str]]:
    """Return, for each distribution that is installed in a directory, its top-level names."""
    records = [path.read_text("utf-8", "replace") for path in entry.glob("*.dist-info/RECORD")]
    return [{line.split(",")[0].split("/")[0] for line in text.splitlines()} for text in records]


def top_of(name: str, file: str) -> Path:
    """Return a module's top-level package, or its file if it is in none."""
    steps = name.count(".") + (Path(file).name.startswith("__init__."))
    return [Path(file), *Path(file).parents][min(steps, len(Path(file).parents))]


def is_installed(top: Path) -> bool:
    return not INSTALL_DIRECTORIES.isdisjoint(top.parts) or any(
        top.name in names for names in distributions_in(top.parent)
    )


def is_launcher(script: Path) -> bool:
    """Say whether an installer has written this script, beside an interpreter."""
    beside = [path.name for path in Path(os.path.realpath(script)).parent.glob("python*")]
    return script.parent.name in ("bin", "Scripts") and (bool(beside) or ".local" in script.parts)


def own_modules(timings: Timings) -> dict[str, Path]:
    """Return the user's modules, each with its top_of().

    A program that has none outside its installation is itself an installed project of the user's.
    """
    tops = {
        name: top_of(f"{package}.__main__" if name == "__main__" and package else name, file)
        for name, (file, package) in timings.files.items()
    }
    script = tops.get("__main__")
    started = [script]
    if script is not None and is_launcher(script):
        del tops["__main__"]
        first = [
            node for node in timings.root.children if node.imported_at.startswith(f"{script}:")
        ]
        started = [tops.get(node.name) for node in first]
    tops = {
        name: top
        for name, top in tops.items()
        if is_installed(top) or not top.is_relative_to(timings.stdlib)
    }
    own = {name: top for name, top in tops.items() if not is_installed(top)}
    if own.keys() & {"__main__", *(node.name for node in timings.imports)} - {"sitecustomize"}:
        return own
    project = {top for top in started if top is not None}
    for top in list(project):
        for names in distributions_in(top.parent):
            project |= {top.parent / name for name in names if top.name in names}
    return {name: top for name, top in tops.items() if top in project}
