"""Who may read a copy of a file, and mounts that make permissions meaningless."""

from fastimport._core.system.paths import walk
from fastimport._core.system.unpatched import unpatched

OPEN_MOUNT = (
    "its mount may show every file as mode 777, as WSL's and CIFS mounts can; then use another "
    "file system, or mount with the option metadata (WSL) or file_mode=0644,dir_mode=0755 (CIFS)"
)


def steps_to(path: str) -> list[str]:
    """Return the real path of each directory and link on the way to a file, and of the file."""
    steps: list[str] = []
    walk(path if path.startswith("/") else f"{unpatched.getcwd()}/{path}", True, steps)
    return steps


def safe_read_bits(source: str, group: int | None, seen: dict[str, int]) -> int:
    """Return the read bits for a copy of a file and of its path, that show nobody anything new.

    *seen* keeps what was learnt of each path, for further calls with the same *group*.
    """
    bits = 0o044
    for path in steps_to(source):
        if path not in seen:
            try:
                status = unpatched.lstat(path)
            except NotADirectoryError:  # The rest of the way is inside an archive.
                break
            is_directory = status.st_mode & 0o170000 == 0o040000
            # A directory must be searchable, and the file itself readable.
            allowed = read_bits_within(status.st_mode << 2 * is_directory, status.st_gid == group)
            seen[path] = 0 if has_access_list(path) else allowed
        bits &= seen[path]
    return bits


def read_bits_within(mode: int, is_same_group: bool) -> int:
    """Return the read bits that admit nobody whom *mode* keeps out."""
    return 0o044 if mode & 0o044 == 0o044 else mode & 0o040 if is_same_group else 0


def open_mount_hint(mode: int) -> str:
    return f". If chmod has no effect, {OPEN_MOUNT}" if mode & 0o7777 == 0o777 else ""


def has_access_list(path: str | int, kind: str = "access") -> bool:
    try:
        names = unpatched.listxattr(path) if unpatched.listxattr else []
    except OSError:
        return False
    return f"system.posix_acl_{kind}" in names
