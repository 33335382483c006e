"""Whether a sealed directory can still be believed.

A path entry's *guard* is the comparison of its top-level names with the recorded ones.
"""

from fastimport._core.state import state
from fastimport._core.system.unpatched import (
    SEPARATOR,
    VERSION,
    CallRefused,
    call_unless_refused,
    unpatched,
)
from fastimport._optional.cache.interpreter_identity import RELEASE
from fastimport._optional.pack.contents import UNSEALED, PackContents, PackedDirectory
from fastimport._optional.pack.stamps import has_stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


class SealedContents(PackContents):
    def __init__(self, path: str) -> None:
        PackContents.__init__(self, path)
        self.broken: set[str] = set()  # sealed path entries and packages that have changed
        self.python_changed = False  # The standard library is among those.

    def is_sealed(self, directory: PackedDirectory) -> bool:
        """Say whether a directory was sealed, and its path entry has the names that it had."""
        if directory.depth == UNSEALED:
            return False
        entry = self.directory(directory.entry)
        if entry is None or not self.passes_guard(entry, None):
            return False
        if directory is entry or not entry.touched:
            return True
        package = self.directory(directory.path.rsplit(SEPARATOR, directory.depth - 1)[0])
        if package is None or package.path in self.broken:
            return False
        if package.guarded != state.generation and not package.is_original():
            self.broken.add(package.path)
            return False
        package.guarded = state.generation
        return True

    def is_other_pythons(self, entry: PackedDirectory) -> bool:
        """Say whether an entry is a standard library that an upgrade may have changed."""
        if self.index.get("build") == VERSION or not entry.is_standard_library():
            return False
        if "build" in self.index:
            return True
        return self.index["python"] != RELEASE or not has_stamp(entry.path, entry.stamp, False)

    def passes_guard(self, entry: PackedDirectory, names: "Iterable[str] | None") -> bool:
        """Compare a path entry's names, which the caller may have just seen, with the recorded."""
        if entry.path in self.broken:
            return False
        if entry.guarded == state.generation:
            return True
        if names is None:  # A stamp would not show what a lower layer of an overlay has gained.
            try:
                names = call_unless_refused(unpatched.listdir, entry.path)
            except CallRefused:
                names = [""]  # It matches nothing.
        is_other_pythons = self.is_other_pythons(entry)
        self.python_changed |= is_other_pythons
        if is_other_pythons or self.differences(entry, names):
            self.broken.add(entry.path)
            return False
        entry.touched = entry.was_touched()
        entry.guarded = state.generation
        return True
