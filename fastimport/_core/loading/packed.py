"""Getting a source file's code from a pack."""

from fastimport._core.counters import counters
from fastimport._core.loading.compiling import code_from
from fastimport._core.state import active
from fastimport._core.stock.names import CodeType
from fastimport._core.stock.watch import compiler_parts
from fastimport._core.stores.entries import SOURCE
from fastimport._core.stores.journal import NOTE_MODULE, journal

PACK_IS_IDLE = "it has served no module: it is for another program, or for trees that are elsewhere"
PYTHON_CHANGED = (
    "it sealed the standard library of another build of Python, so that part is checked; "
    "create the pack anew"
)


def packed_code(path: str) -> CodeType | None:
    """Return None to leave the file to the usual import."""
    pack = active.pack
    if (pack is None and not journal.on) or compiler_parts.patched():
        return None
    if pack is None:
        journal.note(NOTE_MODULE, path)
        return None
    code = code_from(pack.content(path), path, SOURCE)
    if code is not None:
        counters.pack_hits += 1
    else:
        counters.pack_misses += 1
    return code


def pack_trouble() -> str | None:
    pack = active.pack
    if pack is None:
        return None
    if pack.file.failure:
        return pack.file.failure
    if pack.python_changed:
        return PYTHON_CHANGED
    if pack.broken:
        entries = ", ".join(sorted(pack.broken))
        return (
            f"the contents of {entries} have changed since they were sealed; create the pack anew"
        )
    if counters.pack_misses and not counters.pack_hits:
        return PACK_IS_IDLE
    return lost_gain(pack.compared, counters.pack_hits)


def lost_gain(compared: int, total: int) -> str | None:
    """Say so if many of a pack's files are checked by their content."""
    if compared < max(10, total // 10):
        return None
    return (
        f"{compared} source files have to be read and compared on each start, since their times "
        "and inode numbers prove nothing, as in an image or a copied or hard-linked tree; create "
        "the pack where it is used, or seal the tree"
    )
