"""Audit hooks that last for one block."""

import contextlib
import functools
import sys

listeners = {}


@functools.cache
def install_hook():
    """A hook cannot be removed, so one serves all tests."""
    sys.addaudithook(lambda event, arguments: event in listeners and listeners[event](arguments))


@contextlib.contextmanager
def audited(event, react=lambda arguments: None):
    """Yield a list of the arguments of each such event. *react* may raise, to refuse one."""
    seen = []
    install_hook()
    listeners[event] = lambda arguments: (seen.append(arguments), react(arguments))
    try:
        yield seen
    finally:
        del listeners[event]
