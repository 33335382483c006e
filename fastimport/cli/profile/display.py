"""A profile for people: on one screen, and as a page."""

import json
import os
import re
import textwrap
from collections import defaultdict
from pathlib import Path
from typing import Any

from fastimport.cli import shell
from fastimport.cli.output import GREEN, paint, print_advice
from fastimport.cli.profile.advice import milliseconds
from fastimport.cli.profile.timings import PHASES, Import

ROWS = 5  # of packages, and of candidates, that the terminal gets
BAR = 30
NO_LAZY_LINE = "(A line would delay other imports too, so move these by hand.)"


def short(place: str) -> str:
    """Drop the start of a path that the reader knows, and whatever would steer a terminal."""
    place = re.sub(r".*(-packages|python3\.\d+t?|\\Lib)[/\\]", "", place)
    place = place.removeprefix(os.getcwd() + os.sep)
    return place if place.isprintable() else ascii(place)


def instruction(change: dict[str, Any]) -> str:
    """Say where an import is to go."""
    places = change["places"]
    starts = [f"{each['function']}()" for each in places if not each["before"]]
    parts = [f"to the start of {', '.join(starts)}"] if starts else []
    for each in places:
        if each["before"]:
            function = f", in {each['function']}()" if each["function"] else ""
            parts.append(f"to just before line {each['before']}{function}")
    parts += ["under `if TYPE_CHECKING:`, for annotations"] * change["is_in_annotations"]
    return f"Move it {', and '.join(parts)}."


def moves_of(candidate: dict[str, Any]) -> list[tuple[str, str, str]]:
    """Return each place, statement and instruction. Names that go the same way share one."""
    names = defaultdict(list)
    for change in candidate["changes"]:
        start, name = re.split(r"(?<=\bimport) ", change["import"])
        names[f"{short(change['file'])}:{change['line']}", start, instruction(change)].append(name)
    return [(at, f"{start} {', '.join(each)}", text) for (at, start, text), each in names.items()]


def print_candidates(candidates: list[dict[str, Any]]) -> None:
    print("\nImports that can wait. Each saving assumes the moves above it.")
    lazy_lines: dict[str, str | None] = {}
    for each in candidates:
        print(f"  {short(each['name']):<30}{milliseconds(each['seconds']):>10}")
        for place, statement, text in moves_of(each):
            print(f"    {place}  {statement}\n{textwrap.indent(textwrap.fill(text, 73), ' ' * 6)}")
        lazy_lines |= each["lazy_modules"]
    if any(lazy_lines.values()):
        print("\nOn Python 3.15, you can give each file this line instead, above its imports.")
        for file, line in lazy_lines.items():
            print(f"  {short(file)}  {line or NO_LAZY_LINE}")


def print_report(report: dict[str, Any]) -> None:
    total = report["seconds"]
    print(f"{'Under the stock importer':<32}{milliseconds(total):>10}")
    for name, seconds in report["phases"].items():
        if seconds >= 0.0005:
            share, bar = seconds / total, "#" * round(BAR * seconds / total)
            print(f"  {PHASES[name]:<30}{milliseconds(seconds):>10}{share:>5.0%}  {bar}".rstrip())

    if report["packages"]:
        print(f"\n{'Slowest packages':<22}{'own':>10}{'cumulative':>12}  first imported at")
    for each in report["packages"][:ROWS]:
        times = f"{milliseconds(each['seconds']):>10}{milliseconds(each['cumulative']):>12}"
        print(f"  {short(each['name']):<20}{times}  {short(each['imported_at'])}")

    if report["unused"]:
        print_candidates(report["unused"][:ROWS])
    elif report["looked_for_unused"]:
        print("\nNo costly import in your files can wait.")

    best = report["advice"][0]
    print(f"\n{textwrap.fill(best['reason'], 79)}")
    if best["line"] is not None:
        print(f"This could save up to {milliseconds(best['seconds'])}:")
        print(f"  {paint(best['line'], GREEN)}")
    print_advice(report["notes"])


def page(report: dict[str, Any], root: Import) -> str:
    """Return the template with the data in it. Its script puts that on the page as text."""
    nodes, rows = [(root, -1)], []
    for index, (node, parent) in enumerate(nodes):
        nodes += [(child, index) for child in node.children]
        rows.append([node.name, parent, node.seconds, node.cumulative, short(node.imported_at)])
    candidates = [
        each
        | {
            "changes": moves_of(each),
            "lazy_modules": [
                [short(file), line or NO_LAZY_LINE] for file, line in each["lazy_modules"].items()
            ],
        }
        for each in report["unused"]
    ]
    packages = [each | {"imported_at": short(each["imported_at"])} for each in report["packages"]]
    data = report | {"command": shell.join(report["command"]), "labels": PHASES, "imports": rows}
    data |= {"unused": candidates, "packages": packages}
    template = Path(__file__).with_name("page.html").read_text("utf-8")
    return template.replace("REPORT_AS_JSON", json.dumps(data).replace("<", "\\u003c"))
