"""A profile for people: on one screen, and as a page."""

import json
import os
import re
import shlex
import textwrap
from pathlib import Path
from typing import Any

from fastimport.cli.output import GREEN, paint, print_advice
from fastimport.cli.profile.advice import milliseconds
from fastimport.cli.profile.timings import PHASES, Import

PACKAGES, UNUSED = 5, 3  # the rows that the terminal gets
BAR = 30


def short(place: str) -> str:
    """Drop the start of a path that the reader knows, and whatever would steer a terminal."""
    place = re.sub(r".*(-packages|python3\.\d+t?)[/\\]", "", place)
    place = place.removeprefix(os.getcwd() + os.sep)
    return place if place.isprintable() else ascii(place)


def print_report(report: dict[str, Any]) -> None:
    total = report["seconds"]
    print(f"{'Under the stock importer':<32}{milliseconds(total):>10}")
    for name, seconds in report["phases"].items():
        if seconds >= 0.0005:
            share, bar = seconds / total, "#" * round(BAR * seconds / total)
            print(f"  {PHASES[name]:<30}{milliseconds(seconds):>10}{share:>5.0%}  {bar}".rstrip())

    if report["packages"]:
        print(f"\n{'Slowest packages':<22}{'own':>10}{'cumulative':>12}  first imported at")
    for each in report["packages"][:PACKAGES]:
        times = f"{milliseconds(each['seconds']):>10}{milliseconds(each['cumulative']):>12}"
        print(f"  {short(each['name']):<20}{times}  {short(each['imported_at'])}")

    if report["unused"]:
        print("\nCandidates to make lazy, since this run used none of their code")
    elif report["looked_for_unused"]:
        print("\nThis run used all of its costly imports.")
    for each in report["unused"][:UNUSED]:
        more = f" and {len(each['also_at'])} more" * bool(each["also_at"])
        place = short(each["imported_at"]) + more
        print(f"  {short(each['name']):<32}{milliseconds(each['seconds']):>10}  {place}")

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
        rows.append([node.name, parent, node.seconds, node.cumulative, node.imported_at])
    data = report | {"command": shlex.join(report["command"]), "labels": PHASES, "imports": rows}
    template = Path(__file__).with_name("page.html").read_text("utf-8")
    return template.replace("REPORT_AS_JSON", json.dumps(data).replace("<", "\\u003c"))
