import sys
from pathlib import Path

import pytest

# Last on the path, so that the installed fastimport is tested and not the unbuilt source.
ROOT = Path(__file__).parent
sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != ROOT.resolve()]
sys.path.append(str(ROOT))


pytest.register_assert_rewrite("tests.support.comparison", "tests.support.packs")


def pytest_ignore_collect(collection_path, config):
    """Collect the benchmarks under --benchmark-only, and the tests otherwise."""
    unwanted = "tests" if config.getoption("benchmark_only", False) else "benchmarks"
    return collection_path.is_relative_to(ROOT / unwanted) or None


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    chosen = any("--benchmark-columns" in str(word) for word in config.invocation_params.args)
    if not chosen:  # Few enough to read the ratios off.
        config.option.benchmark_columns = ["min", "median", "iqr"]


def pytest_sessionstart():
    from tests.support.implementations import load

    reason = load("native").obstacles().get("extension")
    if reason:
        raise pytest.UsageError(f"the extension is not built ({reason}): run `pip install .`")
