"""FASTIMPORT_STATS: one line at exit that says whether fastimport worked."""

from fastimport._core.finder.frozen import INSTALLED
from fastimport._core.parsing import complain, is_vetoed
from fastimport._core.patching.module_internals import private_copy
from fastimport._core.state import state
from fastimport._core.stats import stats
from fastimport._core.system.unpatched import unpatched

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class ExitReport:
    def __init__(self) -> None:
        self.arranged = self.cancelled = False

    def arrange(self, ask: "Callable[[], dict[str, str]]", settings: dict[str, object]) -> None:
        """At exit, *ask* for the obstacles, and look at the *settings* that are then in force."""
        if not self.arranged:
            self.arranged = True
            private_copy("atexit").register(self.report, ask, settings)

    def report(self, ask: "Callable[[], dict[str, str]]", settings: dict[str, object]) -> None:
        if not self.cancelled:
            parts = troubles(ask(), settings.get("frozen")) if state.enabled else [why_not(ask())]
            counts = " ".join([f"{name}={count}" for name, count in vars(stats()).items()])
            complain("; ".join([*parts, counts]).replace("\n", " "))


def troubles(found: dict[str, str], roots: object) -> list[str]:
    parts = [f"{part} steps aside: {reason}" for part, reason in found.items()]
    for root in roots if isinstance(roots, list) else ():
        if root != INSTALLED and not unpatched.access(root, 0):
            parts.append(f"the frozen directory {root} does not exist")
    return ["on", *(parts or ["no obstacles"])]


def why_not(found: dict[str, str]) -> str:
    if is_vetoed():
        return "off, since FASTIMPORT=0 is set"
    cause = "disable() was called" if state.generation > 1 else "nothing set FASTIMPORT=1"
    return f"off, since {found.get('finder', cause)}"


exit_report = ExitReport()
