"""Run CPython's own import tests, and write each one's outcome to a JSON file."""

import json
import os
import sys
import unittest
from importlib.machinery import FileFinder

from test import support

import fastimport


class Outcomes(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.lookups = {}
        self.cache_hits = 0
        self.before = fastimport.stats()

    def startTest(self, test):
        self.before = fastimport.stats()
        # The tests that construct a FileFinder take it from their own copy of this module.
        machinery = getattr(test, "machinery", None)
        if fastimport.is_enabled() and getattr(machinery, "FileFinder", None) is FileFinder:
            machinery.FileFinder = fastimport.FastFinder

    def stopTest(self, test):
        now = fastimport.stats()
        self.lookups[test.id()] = now.lookups - self.before.lookups
        self.cache_hits += now.cache_hits - self.before.cache_hits


def main(suite, destination):
    # As in `python -m test`. Otherwise the suites use the network and write files of over 4 GiB.
    support.use_resources = {}
    result = Outcomes()
    unittest.defaultTestLoader.loadTestsFromName(f"test.{suite}").run(result)
    outcomes = dict.fromkeys(result.lookups, "passed")
    for kind in ("errors", "failures", "skipped", "expectedFailures"):
        outcomes |= {test.id(): kind for test, _ in getattr(result, kind)}
    details = {test.id(): text for test, text in result.errors + result.failures}
    report = {
        "outcomes": outcomes,
        "details": details,
        "lookups": result.lookups,
        "cache_hits": result.cache_hits,
        "counters": vars(fastimport.stats()),
        "implementation": fastimport.implementation(),
        "pid": os.getpid(),
    }
    with open(destination, "w") as file:
        json.dump(report, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
