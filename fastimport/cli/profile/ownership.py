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
    if script.parent.suffix.lower() == ".exe":  # On Windows it is zipped into a program.
        return True
    beside = [path.name for path in Path(os.path.realpath(script)).parent.glob("python*")]
    return script.parent.name in ("bin", "Scripts") and (bool(beside) or ".local" in script.parts)


def started_project(timings: Timings, tops: dict[str, Path]) -> set[Path]:
    """Return the top-level packages of the distribution that the command starts."""
    started = {tops[name] for name in tops.keys() & {"__main__"}}
    if any(map(is_launcher, started)):
        place = f"{started.pop()}:"
        names = {node.name for node in timings.root.children if node.imported_at.startswith(place)}
        started = {tops[name] for name in names & tops.keys()}
    return started.union(
        top.parent / name
        for top in started
        for names in distributions_in(top.parent)
        for name in names
        if top.name in names
    )


def own_modules(timings: Timings) -> dict[str, Path]:
    """Return the user's modules, each with its top_of().

    A program that has none outside its installation is itself an installed project of the user's.
    """
    tops = {
        name: top
        for name, (file, package) in timings.files.items()
        for top in [top_of(f"{package}.{name}" if name == "__main__" and package else name, file)]
        if is_installed(top) or not top.is_relative_to(timings.stdlib)
    }
    own = {
        name: top
        for name, top in tops.items()
        if not is_installed(top) and not (name == "__main__" and is_launcher(top))
    }
    if own.keys() & {"__main__", *(node.name for node in timings.imports)} - {"sitecustomize"}:
        return own
    project = started_project(timings, tops)
    return {name: top for name, top in tops.items() if top in project}
