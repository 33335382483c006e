"""Writing for people: colour, tables and progress."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import TypeVar

    Item = TypeVar("Item")

GREEN, YELLOW = 32, 33


def paint(text: str, colour: int) -> str:
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    if sys.platform == "win32":  # An old console would show the codes as text.
        plain = plain or not (os.environ.get("WT_SESSION") or os.environ.get("TERM_PROGRAM"))
    return f"\x1b[{colour}m{text}\x1b[0m" if sys.stdout.isatty() and not plain else text


def print_rows(rows: Iterable[tuple[str, str]]) -> None:
    for label, text in rows:
        print(f"{label:<16}{text}")


def print_advice(advice: Iterable[str]) -> None:
    for text in advice:
        print(f"\n{paint('Note:', YELLOW)} {text}")


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def progress(items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    """Yield the items, and meanwhile draw a bar on stderr if that is a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return
    line = ""
    try:
        for done, item in enumerate(items):
            bar = "#" * (30 * done // total)
            line = f"{label} [{bar:<30}] {done}/{total}"
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
            yield item
    finally:
        print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)
