"""Run CPython's own import tests, and write each one's outcome to a JSON file."""

import importlib
import json
import sys
import unittest

import fastimport

if fastimport.is_enabled():  # For the tests that construct a FileFinder themselves.
    importlib._bootstrap_external.FileFinder = fastimport.FastFinder


class Outcomes(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.lookups = {}

    def startTest(self, test):
        self.before = fastimport.stats().lookups

    def stopTest(self, test):
        self.lookups[test.id()] = fastimport.stats().lookups - getattr(self, "before", 0)


def main(suite, destination):
    result = Outcomes()
    unittest.defaultTestLoader.loadTestsFromName(f"test.{suite}").run(result)
    outcomes = dict.fromkeys(result.lookups, "passed")
    for kind in ("errors", "failures", "skipped"):
        outcomes |= {test.id(): kind for test, _ in getattr(result, kind)}
    details = {test.id(): text for test, text in result.errors + result.failures}
    with open(destination, "w") as file:
        json.dump({"outcomes": outcomes, "lookups": result.lookups, "details": details}, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
