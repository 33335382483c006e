"""`pytest --benchmark-only`: one table per scenario, one row per importer."""

import pytest

from benchmarks.scenarios import SCENARIOS, VARIANTS


@pytest.fixture(scope="session")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("layouts")


@pytest.mark.benchmark(max_time=0.1)
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("title", SCENARIOS)
def test_lookup(benchmark, root, title, variant):
    scenario = SCENARIOS[title]
    benchmark.group, benchmark.name = title, variant
    with scenario.under(variant, root) as call:
        if scenario.first:
            benchmark.pedantic(call, setup=scenario.forget, rounds=7)
        else:
            benchmark(call)
