"""FASTIMPORT_STATS: one line at exit that says whether fastimport worked."""

from fastimport._core.activation import features
from fastimport._core.finder.frozen import INSTALLED
from fastimport._core.parsing import complain, is_vetoed
from fastimport._core.shutdown.short_exit import short_exit
from fastimport._core.state import state
from fastimport._core.stats import stats
from fastimport._core.system.unpatched import unpatched

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class ExitReport:
    cancelled = False

    def arrange(self, ask: "Callable[[], dict[str, str]]", settings: dict[str, object]) -> None:
        """At exit, *ask* for the obstacles, and look at the *settings* that are then in force."""
        self.ask, self.settings = ask, settings
        short_exit.report = self.report
        short_exit.register()

    def report(self, teardown_reason: str | None) -> None:
        if self.cancelled:
            return
        if state.enabled:
            parts = troubles(self.ask(), self.settings.get("frozen"))
            parts += filter(None, [feature.summary() for feature in features])
            parts.append(
                "exit=fast" if teardown_reason is None else f"exit=full ({teardown_reason})"
            )
        else:
            parts = [why_not(self.ask())]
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
