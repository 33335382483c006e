"""Using the operating system amid other people's mocks and audit hooks."""

import _imp
import marshal
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import SimpleNamespace
    from typing import TypeVar

    Result = TypeVar("Result")

WINDOWS = sys.platform == "win32"
SEPARATOR = "\\" if WINDOWS else "/"

# Taken as we load, since the optional features may load while these are mocked.
VERSION, VERSION_INFO, FLAGS = sys.version, sys.version_info, sys.flags
FILE_NAME_CODEC = (sys.getfilesystemencoding(), sys.getfilesystemencodeerrors())

BuiltinType = type(len)
posix = sys.modules["nt" if WINDOWS else "posix"]

# All that we call, but stock does not. Programs patch modules, and freezegun and pyfakefs
# also patch every global that holds such a function. Nobody looks in here.
unpatched: "SimpleNamespace" = type(sys.implementation)()  # type: ignore[assignment]
UNPATCHED_NAMES = (
    (posix, "access close fstat getcwd getegid geteuid getpid listdir listxattr lseek lstat mkdir"),
    (posix, "open posix_fadvise read readlink replace scandir stat unlink urandom utime write"),
    (posix, "strerror"),
    (sys, "_getframe audit get_int_max_str_digits intern is_finalizing"),
    (getattr(sys, "monitoring", sys), "get_tool"),
    (marshal, "dumps loads"),
    (_imp, "_fix_co_filename acquire_lock create_builtin exec_builtin"),
    (_imp, "create_dynamic exec_dynamic release_lock source_hash"),
)


def save_unpatched_functions() -> str | None:
    """Fill `unpatched`, or name a function whose original we have never seen."""
    saved, lacking = unpatched.__dict__, None
    for module, names in UNPATCHED_NAMES:
        for name in names.split():
            function = module.__dict__.get(name)  # None where the platform lacks it
            if function is None or type(function) is BuiltinType:
                saved.setdefault(name, function)
            elif name not in saved:
                lacking = f"{module.__name__}.{name}"
    return lacking


def never_unpatched() -> str | None:
    """Name a function that has been patched each time that we looked."""
    return patched_at_load and save_unpatched_functions()


class CallRefused(Exception):
    """The system, or an audit hook, did not let us do something that stock would not do."""

    def cause(self) -> str:
        return getattr(self.args[0], "strerror", None) or repr(self.args[0])


def call_unless_refused(action: "Callable[..., Result]", *arguments: object) -> "Result":
    """Return action(*arguments), or raise CallRefused.

    A hook can raise anything, and so can a signal handler, whose exception belongs to the
    program. Only the hook will raise it a second time, so *action* must repeat its calls.
    """
    try:
        return action(*arguments)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        if isinstance(error, OSError) and error.errno is not None:
            raise CallRefused(error) from None
        try:
            action(*arguments)
        except type(error):
            raise CallRefused(error) from None
        except OSError:
            pass
        raise


patched_at_load = save_unpatched_functions()
# gevent replaces this one early, which must not keep us off. All threads are then number 0.
thread_number = sys.modules["_thread"].get_ident
unpatched.get_ident = thread_number if type(thread_number) is BuiltinType else int
