"""A probe wraps parts of the stock importer, and writes what it has seen as the process ends."""

import _thread
import atexit
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

    Function = Callable[..., Any]

IMPORTLIB = "<frozen importlib._bootstrap>"
ModuleType = type(sys)
this_thread, frame_at = _thread.get_ident, sys._getframe  # noqa: SLF001
importlib: "Any" = sys.modules["_frozen_importlib"]


def hidden(function: "Function") -> "Function":
    """Have warnings and tracebacks skip a wrapper, as they skip importlib."""
    function.__code__ = function.__code__.replace(co_filename=IMPORTLIB)
    return function


def namespaces() -> "dict[str, dict[str, Any]]":
    """Return each module's names, without running the code of one that loads lazily."""
    return {
        name: object.__getattribute__(module, "__dict__")
        for name, module in sys.modules.copy().items()
        if type(name) is str and issubclass(type(module), ModuleType)
    }


class Probe:
    def start(self, with_fastimport: "Function") -> None:
        self.with_fastimport = with_fastimport
        self.skips_teardown = False
        self.pid, self.thread = os.getpid(), this_thread()
        self.directory = os.environ["FASTIMPORT_PROBE_DIRECTORY"]
        atexit.register(self.finish)
        self.exit, os._exit = os._exit, self.finish_and_exit
        self.watch()

    def finish_and_exit(self, status: int) -> "NoReturn":
        self.skips_teardown = True
        self.finish()
        self.exit(status)

    def watch(self) -> None:
        raise NotImplementedError

    def findings(self) -> dict[str, object]:
        raise NotImplementedError

    def finish(self) -> None:
        if os.getpid() == self.pid:  # A forked child has its parent's figures.
            try:
                data = marshal.dumps(self.findings(), 2)
                with open(os.path.join(self.directory, f"{self.pid}.report"), "wb") as file:
                    file.write(data)
            except OSError:
                pass  # The process has outlived the command.
