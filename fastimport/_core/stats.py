"""Counting what fastimport has done."""


class Counters:
    """The running counts. Users see copies of them, as Stats."""

    def __init__(self) -> None:
        self.lookups = self.deferred = self.listings = self.pyc_reads = self.compiles = 0
        self.cache_hits = self.cache_misses = self.promotions = 0
        self.pack_hits = self.pack_misses = self.pack_listings = 0
        self.zip_hits = self.zip_misses = self.pytest_hits = self.pytest_misses = 0
        self.regex_hits = self.regex_misses = self.generated_hits = self.generated_misses = 0


counters = Counters()


class Stats:
    """The counters at one moment, since the process began."""

    lookups: int  # searches that fastimport served
    deferred: int  # calls passed to stock because the importer was patched
    listings: int  # directories that fastimport listed
    promotions: int  # times that defer_gc put off the next full collection
    pyc_reads: int  # .pyc files that fastimport read by itself
    compiles: int  # source files that had to be compiled
    cache_hits: int  # source files whose code came from the bytecode cache
    cache_misses: int  # source files that the bytecode cache was asked for in vain
    zip_hits: int  # of those two, the files in zip archives
    zip_misses: int
    pytest_hits: int  # and the files that pytest rewrites
    pytest_misses: int
    regex_hits: int  # regular expressions that were compiled during an import
    regex_misses: int
    generated_hits: int  # pieces of generated code, such as a dataclass's methods
    generated_misses: int
    pack_hits: int  # source files whose code came from the pack
    pack_misses: int  # source files that it lacked, or that had changed
    pack_listings: int  # sealed directories whose names came from it

    def __init__(self) -> None:
        vars(self).update({name: getattr(counters, name) for name in Stats.__annotations__})

    def __setattr__(self, name: str, value: object = None) -> None:
        raise AttributeError(f"{name} is read-only")

    __delattr__ = __setattr__

    def __repr__(self) -> str:
        counts = [f"{name}={count}" for name, count in vars(self).items()]
        return f"Stats({', '.join(counts)})"


def stats() -> Stats:
    """Return the counters."""
    return Stats()
