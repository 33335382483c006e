"""The settings and counters that the parts of the hot path share."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class State:
    """Other threads read this while enable() runs, so its containers are never rebound."""

    def __init__(self) -> None:
        self.enabled = False
        self.freeze_stores = False
        self.settings: dict[str, Any] = {}
        self.replaced: dict[str, Any] = {}  # the stock functions behind ours, by name

        self.generation = 0  # A listing of an earlier generation must be checked again.
        self.startup_generation = -1  # the first one, if it began while the interpreter started
        self.epoch = 0  # importlib's count of invalidations, when we last looked

        self.lookups = 0
        self.deferred = 0
        self.listings = 0
        self.pyc_reads = 0
        self.compiles = 0
        self.cache_hits = 0
        self.cache_misses = 0


state = State()
