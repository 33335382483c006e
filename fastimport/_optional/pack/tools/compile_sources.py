"""Run by the recorded interpreter: compile the sources that come on stdin, one after another."""

import marshal
import sys
import warnings


def body_for(path: str, source: bytes) -> bytes | None:
    """Return what a cache entry's body would be."""
    with warnings.catch_warnings(record=True, action="always") as warned:
        try:
            code = marshal.dumps(compile(source, path, "exec", dont_inherit=True))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None
    return bytes([bool(warned)]) + code


if __name__ == "__main__":
    from importlib.util import MAGIC_NUMBER

    bodies = [body_for(*pair) for pair in marshal.loads(sys.stdin.buffer.read())]
    sys.stdout.buffer.write(marshal.dumps((MAGIC_NUMBER, bodies), 2))
