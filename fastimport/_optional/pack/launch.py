"""Starting the reader, and telling it what to read: what csrc/launch.c offers.

Python cannot start a process unnoticed. Where HAS_READER is false, no reader ever runs.
"""

HAS_READER = False
WOULD_BE_NOTICED = -1


def is_cold(path: bytes) -> bool:
    """Say whether a `stat` of the path waits for a round trip, and a second one does not."""
    raise NotImplementedError


def start_reader(program: bytes, pack: bytes, inode: int, home: bytes, script: bytes) -> int:
    """Start csrc/reader.c for a pack whose relative paths are below *home*.

    Return 0, an errno, or WOULD_BE_NOTICED.
    """
    raise NotImplementedError


def is_reader_running() -> bool:
    """Say whether it is, and tell it that the program is still importing."""
    return False


def was_refreshed(path: bytes) -> bool:
    """Say whether the reader that is running has asked the server about this path."""
    raise NotImplementedError


def was_listed(path: bytes, names: bytes) -> bool:
    """Say whether the reader that is running found just these names, which slashes separate."""
    raise NotImplementedError


def post_request(offset: int, size: int, start: int, end: int) -> None:
    """Ask the reader for a range of the steps of the plan at this place in the pack."""
    raise NotImplementedError


def steps_taken() -> int:
    """Count the steps of all this process's readers."""
    raise NotImplementedError
