"""Which interpreter something was compiled by."""

from fastimport._core.patching.importlib_names import FROZEN_CODE, MAGIC_NUMBER
from fastimport._core.system.unpatched import FLAGS, VERSION
from fastimport._optional.cache.entries import FORMAT, digest

BUILD = (FORMAT, MAGIC_NUMBER, VERSION, FLAGS.optimize)
PYC_KIND = (BUILD[1], BUILD[3])  # all that a .pyc is tied to
RELEASE = f"{VERSION.partition(' ')[0]}{'-' * bool(BUILD[3])}{'O' * BUILD[3]}"

identities: list[bytes] = []


def build_identity() -> bytes:
    """Describe all that changes what compile() returns, and that is fixed at start-up."""
    if not identities:
        # A copy of frozen code, which has columns, loses them under -X no_debug_ranges.
        spans = FROZEN_CODE.replace().co_positions()
        columns = any(span[2] is not None for span in spans)
        identities.append(repr((*BUILD, columns)).encode())
    return identities[0]


def python_name() -> str:
    """Name the interpreters that can use this one's entries."""
    return f"{RELEASE}-{digest(b'', build_identity())[:4].hex()}"
