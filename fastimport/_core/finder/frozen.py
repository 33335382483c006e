"""Which directories are trusted not to change."""

from fastimport._core.patching.importlib_names import LANDMARK, STANDARD_LIBRARY
from fastimport._core.system.paths import components
from fastimport._core.system.unpatched import (
    SEPARATOR,
    WINDOWS,
    CallRefused,
    call_unless_refused,
    unpatched,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable

NIX_STORES = ("/nix/store/", "/gnu/store/")
INSTALLED = "installed"  # Among roots, which are absolute, this stands for what installers made.


def normalised_directory(path: str, follow_links: bool) -> str:
    return "/".join([*components(path, follow_links), ""])


def has_distribution(names: "Iterable[str]") -> bool:
    for name in names:
        if name.endswith(".dist-info"):
            return True
    return False


class FrozenTrees:
    """The `frozen` setting: every directory, none, or the Nix stores and some other trees."""

    def __init__(self, setting: bool | list[str]) -> None:
        roots = [] if isinstance(setting, bool) else setting
        self.installed = INSTALLED in roots
        roots = [root for root in roots if root != INSTALLED]
        self.everything = setting is True
        self.trusts_nix = setting is not False
        self.roots = tuple(
            {normalised_directory(root, real) for root in roots for real in (False, True)}
        )
        self.finished: set[str] = set()  # what is_finished_in_nix() has accepted
        # What is known to be installed, each with its depth below the top of its installation.
        self.depths: dict[str, int] = {}
        self.link_roots: dict[str, bool] = {}  # where links lead, and if that is an installation
        self.forget()

    def forget(self) -> None:
        self.finished.clear()
        self.depths.clear()
        self.link_roots.clear()
        if self.installed and STANDARD_LIBRARY:
            self.add_installed(STANDARD_LIBRARY, 0)

    def add_installed(self, path: str, depth: int) -> None:
        self.depths[path.rstrip(SEPARATOR)] = depth

    def notice_installation(
        self, path: str, names: "Iterable[str]", entries: "Container[object]"
    ) -> bool:
        """Say whether a directory is frozen for being one of the *entries* with a distribution."""
        if self.installed and has_distribution(names) and path in entries:
            self.add_installed(path, 0)
            return True
        return False

    def is_frozen(self, path: str) -> bool:
        return self.is_frozen_by_user(path) or (self.trusts_nix and self.is_finished_in_nix(path))

    def is_frozen_by_user(self, path: str) -> bool:
        """Say whether the user has named this directory as frozen."""
        # Only the file system knows where ".." leads after a symbolic link.
        if self.everything or (
            self.roots and normalised_directory(path, ".." in path).startswith(self.roots)
        ):
            return True
        return len(self.depths) > 0 and self.is_installed(path)

    def is_installed(self, path: str) -> bool:
        directory, below = path.rstrip(SEPARATOR), []
        while (depth := self.depths.get(directory)) is None:
            directory, _, name = directory.rpartition(SEPARATOR)
            if not directory or name == ".." or "/" in name:  # Windows takes either slash.
                return False
            below.append(name)
        for name in reversed(below):
            directory, depth = f"{directory}{SEPARATOR}{name}", depth + 1
            if self.leads_to_own_source(directory, depth):
                return False
            self.depths[directory] = depth
        return True

    def leads_to_own_source(self, path: str, depth: int) -> bool:
        """Say whether this is a link to anything but the same place in another installation.

        Bazel, Spack and uv link one installation to another. `flit install --symlink` does not.
        """
        try:
            unpatched.readlink(path)
        except (OSError, ValueError):
            return False
        root = "/" + "/".join(components(path, True)[:-depth])
        if not WINDOWS and root not in self.link_roots:
            try:
                names = call_unless_refused(unpatched.listdir, root)
            except CallRefused:
                return True
            self.link_roots[root] = has_distribution(names) or LANDMARK in names
        return not self.link_roots.get(root)

    def is_finished_in_nix(self, path: str) -> bool:
        """Say whether Nix or Guix has finished a directory, and each one on the way to it.

        They then set the mtime to 1 and take away write permission. A copy can keep the mtime, and
        a link can lead out of the Nix store, so neither counts.
        """
        if not path.startswith(NIX_STORES):
            return False
        names = path.rstrip("/").split("/")
        directory = "/".join(names[:3])
        for name in names[3:]:
            directory = f"{directory}/{name}"
            if directory not in self.finished:
                try:
                    status = unpatched.lstat(directory)
                except (OSError, ValueError):
                    return False
                if name in ("", ".", "..") or status.st_mtime != 1 or status.st_mode != 0o040555:
                    return False
                self.finished.add(directory)
        return len(names) > 3
