"""`make advice`: follow a profile's top five candidates in real applications, and test those."""

import argparse
import json
import re
import shutil
import statistics
import sys
import time
from pathlib import Path

from benchmarks.applications.report import ratio_of
from benchmarks.applications.workspace import say
from tests.support.advice import move_imports
from tests.support.venvs import Venv, run

# Each one's release, its command, where its tests are, and what those need.
APPLICATIONS = {
    "bandit==1.9.4": (
        "bandit --help",
        "tests",
        "testtools testscenarios fixtures beautifulsoup4 gitpython",
    ),
    "cookiecutter==2.7.1": ("cookiecutter --help", "tests", "pytest-mock pytest-cov freezegun"),
    "khal==0.11.3": ("khal --help", "tests", "freezegun hypothesis packaging"),
    "papermill==2.7.0": ("papermill --help", "papermill/tests", "ipykernel pytest-mock"),
    "sqlite-utils==4.4": ("sqlite-utils --help", "tests", "hypothesis cogapp"),
    "towncrier==26.9.0": ("towncrier --help", "src/towncrier/test", "twisted incremental"),
}
ROUNDS = 21


class Checkout:
    """An application's source, installed in place."""

    def __init__(self, root, requirement):
        self.command, self.tests, extras = map(str.split, APPLICATIONS[requirement])
        self.venv, self.source = Venv(root / "venv"), root / "source"
        pip = [sys.executable, "-m", "pip", "--quiet"]
        name = requirement.partition("==")[0]
        run(*pip, "download", "--no-deps", "--no-binary", name, "-d", root, requirement)
        shutil.unpack_archive(*root.glob("*.tar.gz"), root / "unpacked")
        next((root / "unpacked").iterdir()).rename(self.source)
        run(*pip, "--python", self.venv.executable, "install", "-e", self.source, "pytest", *extras)
        self.command[0] = str(root / "venv/bin" / self.command[0])
        self.options = {"cwd": self.source, "env": self.venv.environment(HOME=root)}

    def start(self):
        began = time.perf_counter()
        run(*self.command, **self.options)
        return time.perf_counter() - began

    def candidates(self):
        profile = [sys.executable, "-m", "fastimport", "profile", "--json", "--", *self.command]
        return json.loads(run(*profile, **self.options).stdout)["unused"][:5]

    def outcomes(self):
        pytest = [self.venv.executable, "-m", "pytest", "-rA", "--continue-on-collection-errors"]
        output = run(*pytest, "--color=no", *self.tests, check=False, **self.options).stdout
        return sorted(re.findall(r"^(PASSED|FAILED|ERROR) (\S+\.py\S*)", output, re.MULTILINE))


def saving(candidates):
    return sum(each["seconds"] for each in candidates)


def trial(root, requirement):
    shutil.rmtree(root, ignore_errors=True)
    say(f"Installing and testing {requirement}")
    checkout = Checkout(root, requirement)
    expected = checkout.outcomes()
    checkout.start()
    candidates = checkout.candidates()
    old, new = root / "old", root / "new"
    shutil.copytree(checkout.source, old, symlinks=True)
    move_imports(candidates)
    found = checkout.outcomes()
    checkout.start()
    checkout.source.rename(new)

    times = {old: [], new: []}
    predictions = []  # They take turns with the starts, since a machine's speed drifts.
    for turn, version in enumerate([old, new] * ROUNDS):
        version.rename(checkout.source)
        if turn % 6 == 0:
            predictions.append(saving(checkout.candidates()))
        times[version].append(checkout.start())
        checkout.source.rename(version)
    old.rename(checkout.source)
    before, after = map(statistics.median, times.values())
    passed = sum(outcome == "PASSED" for outcome, _ in expected)
    differences = sorted(set(found) ^ set(expected))
    return [
        " ".join([Path(checkout.command[0]).name, *checkout.command[1:]]),
        str(sum(len(each["changes"]) for each in candidates)),
        f"{before * 1000:.0f} ms",
        f"{statistics.median(predictions) * 1000:.0f} ms",
        f"{(before - after) * 1000:.0f} ms",
        ratio_of(times[old], times[new]),
        f"{passed:,} of {len(expected):,}",
        "the same" if found == expected else f"different: {differences[:9]}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[""], help="the starts of applications' names")
    parser.add_argument("--work", default=".work/advice", type=Path)
    options = parser.parse_args()
    print("| Command | Imports moved | Start | Predicted saving | Measured saving", end="")
    print(" | Speed-up | Tests that pass before | Outcomes after |\n|---" + "|--:" * 6 + "|---|")
    for requirement in APPLICATIONS:
        if requirement.startswith(tuple(options.only)):
            root = options.work.absolute() / requirement.partition("==")[0]
            print(f"| {' | '.join(trial(root, requirement))} |", flush=True)


if __name__ == "__main__":
    main()
