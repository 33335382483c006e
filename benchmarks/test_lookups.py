"""`pytest --benchmark-only`: one table per scenario, one row per importer."""

import pytest

from benchmarks.mounts import HAS_BINDFS, slow_mirror
from benchmarks.scenarios import SCENARIOS, VARIANTS


def measure(benchmark, root, scenario, variant, group):
    benchmark.group, benchmark.name = group, variant
    with scenario.under(variant, root) as call:
        if scenario.first:
            benchmark.pedantic(call, setup=scenario.forget, rounds=7)
        else:
            benchmark(call)


@pytest.mark.benchmark(max_time=0.1)
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("title", SCENARIOS)
def test_lookup(benchmark, root, title, variant):
    measure(benchmark, root, SCENARIOS[title], variant, title)


@pytest.fixture(scope="module")
def slow_root(tmp_path_factory):
    if not HAS_BINDFS:
        pytest.skip("needs bindfs and FUSE")
    mirror = tmp_path_factory.mktemp("mirror")
    with slow_mirror(tmp_path_factory.mktemp("real"), mirror):
        yield mirror


@pytest.mark.benchmark(max_time=0.1)
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("title", [title for title in SCENARIOS if "prefixes x50:" in title])
def test_lookup_on_a_slow_file_system(benchmark, slow_root, title, variant):
    measure(benchmark, slow_root, SCENARIOS[title], variant, f"bindfs, {title}")
