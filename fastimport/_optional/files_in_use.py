"""Waiting for a file that Windows refuses while it is open elsewhere. No import does this."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")

PATIENCE = 10  # seconds, which outlast a start that reads the file, or a virus scanner


def when_free(action: Callable[[], Result], path: str | Path) -> Result:
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            return action()
        except PermissionError as error:
            if os.name != "nt":
                raise
            if time.monotonic() > deadline:
                reason = "another program keeps it open, or you may not change it"
                raise PermissionError(error.errno, reason, str(path)) from None
        time.sleep(0.01)
