"""Whatever the teardown would run must be found, wherever the program keeps it."""

import os
import shutil

import hypothesis
import pytest
from hypothesis import strategies

from tests.support.endings import HARMLESS, HAZARDS, PLACES, needs_walk

pytestmark = needs_walk
PROGRAMS = int(os.environ.get("RANDOM_ENDINGS", "0"))
UNTRACK = "\ngc.disable(); gc.collect(); gc.collect(); gc.enable()"


@pytest.mark.parametrize("hazard", HAZARDS)
def test_each_hazard_gets_the_full_teardown(ending, hazard):
    assert HAZARDS[hazard] in ending.needs_teardown(f"kept = {hazard}")


@pytest.mark.parametrize("hazard", ["Loud()", "owner.Owner()", "owner.capsule()"])
@pytest.mark.parametrize("place", PLACES)
def test_hazard_is_found_in_each_place(ending, place, hazard):
    program = f"kept = {PLACES[place].format(hazard)}" + UNTRACK * (place != "garbage")
    assert HAZARDS[hazard] in ending(program)


@pytest.mark.parametrize("hazard", [each for each in HAZARDS if "'text'" not in each])
def test_each_hazard_catches_a_bare_freeze(ending, hazard):
    program = f"kept = in_cycle({hazard})\nif {'watched' in hazard}: del kept"
    assert ending.observe(program) != ending.observe(program + "\natexit.register(gc.freeze)")


def test_harmless_things_take_the_short_way_in_each_place(ending):
    things = f"[{', '.join(HARMLESS)}]"
    program = "".join(
        f"kept{n} = {place.format(things)}\n" for n, place in enumerate(PLACES.values())
    )
    assert ending(program) == "fast"


@pytest.mark.parametrize(
    ("program", "reason"),
    [
        ("kept = owner.Legacy()", "has a finalizer"),
        ("kept = owner.Cleared(); kept.append(kept)", "owner.Cleared"),
        ("owner.keep_in_thread(owner.Owner())", "owner.Owner"),
        ("kept = _io.BytesIO(); kept.close = say", "BytesIO) may be open"),
        ("it = open('main.py'); kept = open(it.fileno())", "would be closed twice"),
        ("kept = open('main.py'); os.close(kept.fileno())", "would be closed twice"),
        ("it = _io.BytesIO(b'data'); kept = it.getbuffer()", "_BytesIOBuffer"),
        ("raw = type('Raw', (_io._RawIOBase,), dict(writable=lambda self: True))()\n"
         "kept = written(_io.BufferedWriter(raw), b'data')", "BufferedWriter) may be open"),
        ("sys.stdout.close = say", "TextIOWrapper) may be open"),
        ("import datetime as d; kept = d.time(tzinfo=owner.zone(d.tzinfo)())", "owner.Zone"),
        ("import weakref; kept = Box(); weakref.finalize._registered_with_atexit = True; "
         "weakref.finalize(kept, say)", "callback weakref.finalize"),
        ("import weakref; it = Manager(); os.m = weakref.WeakMethod(it.__exit__, repr)", "repr"),
        ("import functools; os.r = _weakref.ref(Box, functools.partial(repr))", "repr"),
    ],
)  # fmt: skip
def test_rarer_hazards(ending, program, reason):
    assert reason in ending(program)


def test_directory_that_is_named_after_a_package_is_not_trusted(ending, root):
    ending.library = shutil.copytree(ending.library, root / "matplotlib")
    assert "a capsule" in ending.needs_teardown("kept = owner.capsule()")


def test_walk_runs_no_code_of_the_programs(ending):
    program = """
        def tell(*arguments):
            say("asked" * armed)
            return 1
        names = "__hash__ __eq__ __repr__ __bool__ __len__ __getattr__ __getattribute__".split()
        nosy = dict.fromkeys([*names, "__subclasscheck__", "__instancecheck__"], tell)
        armed = False
        Meta = type("Meta", (type,), nosy)
        bases = object, dict, _io.BytesIO, _weakref.ref, type(sys), ValueError
        kept = [Meta("Nosy", (base,), nosy | {"__class__": property(tell)}) for base in bases]
        kept += [kept[0](), kept[1](), kept[3](Box), kept[4]("name"), kept[5]()]
        last = %s
        armed = True
    """
    for last, expected in (
        ("None", "fast"),
        ("Meta('Last', (Loud,), nosy)()", "Last has a finalizer"),
    ):
        assert expected in ending(program % last) and "asked" not in ending.stdout


@pytest.mark.parametrize(
    "program",
    [
        "kept = 0\nfor _ in range(200): kept = (kept, kept)",
        "kept = 0\nfor _ in range(300_000): kept = (kept,)",
        "shared = tuple(range(100_000)); kept = [[shared] for _ in range(100_000)]",
        "kept = tuple(tuple((n, m) for m in range(2000)) for n in range(100))",
    ],
    ids=["doubling", "deep", "shared", "wide"],
)
def test_untracked_containers_are_walked_in_linear_time(ending, program):
    assert ending(program + UNTRACK) == "fast"


def test_hazard_is_found_at_the_far_end_of_large_containers(ending):
    program = """
        rows = [tuple((n, m) for m in range(2000)) for n in range(50)]
        kept = tuple([*rows, tuple([*rows[0], deeply(owner.Owner())])]); del rows
    """
    assert "owner.Owner" in ending(program + "    " + UNTRACK.strip())


def held_in(thing, places):
    for place in places:
        thing = f"({PLACES[place].format(thing)})"
    return thing


def test_random_object_graphs_end_as_under_stock(ending):
    things = strategies.sampled_from(HARMLESS * 6 + list(HAZARDS))
    places = strategies.lists(strategies.sampled_from(list(PLACES)), max_size=3)
    index = strategies.integers(0, 5)
    steps = strategies.one_of(
        strategies.builds(
            "nodes[{}].append({})".format, index, strategies.builds(held_in, things, places)
        ),
        strategies.builds(
            "nodes[{}].append({})".format, index, strategies.builds(held_in, things, places)
        ),
        strategies.builds("nodes[{}].append(nodes[{}])".format, index, index),
        strategies.builds("nodes[{}] = [tuple(nodes[{}])]".format, index, index),
        strategies.sampled_from(["gc.collect()", "gc.collect(0)", "print('printed')"]),
    )
    seen = []

    @hypothesis.settings(
        max_examples=PROGRAMS or 60,
        deadline=None,
        derandomize=not PROGRAMS,
        database=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(strategies.lists(steps, min_size=3, max_size=14))
    def compare(lines):
        seen.append(ending("\n".join(["nodes = [[] for _ in range(6)]", *lines]))[:4])

    compare()
    print(len(seen), "programs, of which took the short way:", seen.count("fast"))
    assert min(seen.count("fast"), seen.count("full")) > len(seen) / 10
