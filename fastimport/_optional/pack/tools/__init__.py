"""What the command line does with packs. It is never compiled, and no import runs it.

Each function raises OSError with a message for the user.
"""

from fastimport._optional.pack.serving import PACK_IS_IDLE
from fastimport._optional.pack.tools.commands import add, create, refresh
from fastimport._optional.pack.tools.inspection import (
    comparison,
    open_for_inspection,
    slowdowns,
    summary,
)

__all__ = [
    "PACK_IS_IDLE",
    "add",
    "comparison",
    "create",
    "open_for_inspection",
    "refresh",
    "slowdowns",
    "summary",
]
