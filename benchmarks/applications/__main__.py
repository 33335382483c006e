"""`make bench`: time real programs in every set-up, and write the results into docs/."""

import argparse
import platform
import sys
from pathlib import Path

from benchmarks.applications import report
from benchmarks.applications.setups import OWN_PROGRAMS, SETUPS
from benchmarks.applications.timing import race
from benchmarks.applications.workspace import HERE, PROGRAMS, Workspace, say


def main():
    by_name = {setup.__name__: setup for setup in SETUPS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=by_name, help="time only these set-ups")
    parser.add_argument("--rounds", type=int, help="instead of each set-up's own number")
    parser.add_argument("--work", default=".work/bench", help="where to keep the distributions")
    parser.add_argument("--write", action="store_true", help="write docs/ even with --only")
    options = parser.parse_args()

    workspace = Workspace(options.work, (HERE / "requirements.txt").read_text())
    programs = sorted(PROGRAMS.glob("*.py"))
    stem = Path(HERE.parents[1], f"docs/results/applications-3.{sys.version_info.minor}")
    sections = report.sections_in(Path(f"{stem}.md"))  # Those that are not run stay.
    for name in options.only or by_name:
        setup = by_name[name]
        rounds = options.rounds or SETUPS[setup]
        warm_up = not ("slow" in name or "share" in name)  # That is slow, and nothing stays warm.
        with setup(workspace) as contestants:
            if contestants:
                say(f"Timing: {setup.__doc__}")
                own_programs = OWN_PROGRAMS.get(setup, programs)
                results = race(name, contestants, own_programs, rounds, warm_up)
                sections[setup.__doc__] = f"Rounds: {rounds}\n\n{report.table(results)}"
                print(f"\n## {setup.__doc__}\n\n{sections[setup.__doc__]}\n", flush=True)
    if options.only and not options.write:
        return

    python = f"CPython {platform.python_version()}"
    sections = {each.__doc__: sections[each.__doc__] for each in SETUPS if each.__doc__ in sections}
    stem.parent.mkdir(exist_ok=True)
    introduction = (
        f"# Real applications on {python}\n\nWritten by `make bench`, with "
        f"{len(workspace.distributions())} distributions. See [the method](../benchmarks.md)."
    )
    parts = [f"## {heading}\n\n{text}" for heading, text in sections.items()]
    Path(f"{stem}.md").write_text("\n\n".join([introduction, *parts]) + "\n")
    title = f"Whole-process speed-up, geometric mean of the programs, {python}"
    Path(f"{stem}.svg").write_text(report.chart(title, sections))
    say(f"Wrote {stem}.md and {stem}.svg")


if __name__ == "__main__":
    main()
