"""Which directories are trusted not to change."""

import sys

from fastimport._core.system.borrowed import SEPARATOR, system
from fastimport._core.system.files import components

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable

STORES = ("/nix/store/", "/gnu/store/")
INSTALLED = "installed"  # Among roots, which are absolute, this stands for what installers made.


def spelling(path: str, follow_links: bool) -> str:
    return "/".join([*components(path, follow_links), ""])


class FrozenTrees:
    """The `frozen` setting: every directory, none, or the stores and the trees at some roots."""

    def __init__(self, setting: bool | list[str]) -> None:
        roots = [] if isinstance(setting, bool) else setting
        self.installed = INSTALLED in roots
        stdlib = getattr(sys, "_stdlib_dir", None)
        roots = list(filter(None, [stdlib if root == INSTALLED else root for root in roots]))
        self.everything = setting is True
        self.stores = setting is not False
        self.roots = tuple({spelling(root, real) for root in roots for real in (False, True)})
        self.sealed: set[str] = set()  # the directories in the stores that have passed
        self.noticed: set[str] = set()  # roots that have shown themselves as they were listed

    def notice(self, path: str, names: "Iterable[str]", entries: "Container[object]") -> bool:
        """Say whether a directory is frozen for being one of the *entries* with a distribution."""
        for name in names if self.installed else ():
            if name.endswith(".dist-info"):
                if path not in entries:
                    return False
                self.noticed.add(path.rstrip(SEPARATOR))
                return True
        return False

    def covers(self, path: str) -> bool:
        return self.is_promised(path) or (self.stores and self.is_sealed(path))

    def is_promised(self, path: str) -> bool:
        """Say whether the user has named this directory as frozen."""
        directory = path.rstrip(SEPARATOR) if self.noticed else ""
        while directory and directory not in self.noticed and not directory.endswith(".."):
            directory = directory.rpartition(SEPARATOR)[0]
        if directory and directory in self.noticed:
            return True
        if not self.roots:
            return self.everything
        # Only the file system knows where ".." leads after a symbolic link.
        return spelling(path, ".." in path).startswith(self.roots)

    def is_sealed(self, path: str) -> bool:
        """Say whether Nix or Guix has sealed a directory, and each one on the way to it.

        Sealing sets the mtime to 1 and takes away write permission. A copy can keep the mtime, and
        a link can lead out of the store, so neither counts.
        """
        if not path.startswith(STORES):
            return False
        names = path.rstrip("/").split("/")
        directory = "/".join(names[:3])
        for name in names[3:]:
            directory = f"{directory}/{name}"
            if directory not in self.sealed:
                try:
                    status = system.lstat(directory)
                except (OSError, ValueError):
                    return False
                if name in ("", ".", "..") or status.st_mtime != 1 or status.st_mode != 0o040555:
                    return False
                self.sealed.add(directory)
        return len(names) > 3
