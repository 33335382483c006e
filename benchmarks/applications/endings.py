"""`make endings`: which real programs take the short exit, and what each one gains."""

import argparse
import re
import shutil
import tomllib
from pathlib import Path

from benchmarks.applications.contestants import ON, Contestant
from benchmarks.applications.report import ratio
from benchmarks.applications.setups import FULL_EXIT
from benchmarks.applications.timing import race, run
from benchmarks.applications.workspace import HERE, Workspace
from tests.support import layouts

CATALOGUE = tomllib.loads((HERE / "endings.toml").read_text())
PROGRAMS = CATALOGUE["first"] | CATALOGUE["later"]


def contestant(name, site, settings):
    directory = site.root / "project"

    def prepare(program):
        shutil.rmtree(directory, ignore_errors=True)
        layouts.write(directory, CATALOGUE["files"])
        if isinstance(PROGRAMS[program.name], str):
            layouts.write(directory, {"main.py": PROGRAMS[program.name]})
        return {"HOME": site.root}

    def arguments(program):
        return ["main.py"] if isinstance(PROGRAMS[program.name], str) else PROGRAMS[program.name]

    return Contestant(name, site, settings, prepare, arguments=arguments, directory=directory)


def ending_of(site, program):
    _, process = run(contestant("report", site, ON | {"FASTIMPORT_STATS": "1"}), program)
    return re.findall(r"; exit=(.*); ", process.stderr)[-1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PROGRAMS, default=PROGRAMS)
    parser.add_argument("--rounds", type=int, default=7, help="0 only says how each program ends")
    parser.add_argument("--work", default=".work/bench", help="where to keep the distributions")
    options = parser.parse_args()

    site = Workspace(options.work, (HERE / "requirements.txt").read_text()).site(layouts.flat)
    settings = {"stock": {}, "default": ON, "fast_exit=False": FULL_EXIT}
    contestants = [contestant(name, site, each) for name, each in settings.items()]
    print("| Program | Exit | Against stock | Against `fast_exit=False` |\n|---|---|--:|--:|")
    for program in map(Path, options.only):
        cells = [program.name, ending_of(site, program)]
        if options.rounds:
            results = race(program.name, contestants, [program], options.rounds, warm_up=False)
            others = (results["stock"], results["fast_exit=False"])
            cells += [ratio(*results["default"].speedup(other)) for other in others]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
