"""What is timed: an environment with its settings."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field

from tests.support.venvs import Venv

ON = {"FASTIMPORT": "1"}
FROZEN = {"FASTIMPORT": "1", "FASTIMPORT_FROZEN": "all"}


@dataclass
class Contestant:
    name: str
    site: Venv
    settings: dict = field(default_factory=dict)
    prepare: Callable = lambda program: {}  # Runs untimed before each run, and may add settings.
    counters: tuple = ()  # those that must rise in each timed run, beside `lookups`
    arguments: Callable = lambda program: [program]
    directory: object = None  # in which it runs

    def environment(self, program):
        return self.site.environment(**self.settings | self.prepare(program))


def packed(name, site, seal, settings=(), share=None):
    """Return a contestant that starts from a pack in its venv, recorded at its first run."""

    def prepare(program):
        pack = site.root / f"{program.stem}-{seal}.pack"
        if pack not in recorded:
            options = ["-o", pack, "--seal", seal, "--", site.executable, program]
            with share.without_delay() if share else nullcontext():
                site.fastimport("pack", "create", *options, **dict(settings))
            recorded.add(pack)
        elif share:
            share.mount_afresh()
        return {"FASTIMPORT_PACK": pack}

    recorded = set()  # A look at the file would warm the share.
    return Contestant(name, site, ON | dict(settings), prepare, ("pack_hits",))
