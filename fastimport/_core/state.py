"""What all features share."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from fastimport._core.finder.frozen import FrozenTrees
    from fastimport._core.interfaces import Cache, Pack

COMPILED = __name__ == "fastimport._native"


class State:
    """Whether fastimport is on, and which listings are current."""

    def __init__(self) -> None:
        self.enabled = False
        self.generation = 1  # A listing of an earlier generation must be checked again.
        self.startup_generation = 0  # the one that began while the interpreter started, if any
        self.invalidations = 0  # importlib's count, when we last looked


class ActiveSettings:
    """The settings in force, ready for use. Threads see them rebound, so they are no C fields."""

    frozen: "FrozenTrees"
    cache: "Cache | None"
    pack: "Pack | None"
    defer_gc: bool
    fast_exit: bool | None  # None for "auto"


class Feature:
    """A part of fastimport that can be switched on and off by itself."""

    name: str  # its key in obstacles()

    def install(self) -> None:
        """Go to work under the active settings. It may be at work already."""

    def remove(self) -> None:
        """Leave things as they were. It may not have been installed."""

    def obstacle(self) -> str | None:
        """Say why it is not at work although the settings ask for it."""
        return None

    def summary(self) -> str | None:
        """Say what it has done, for FASTIMPORT_STATS, where no counter does."""
        return None


state = State()
active = ActiveSettings()
