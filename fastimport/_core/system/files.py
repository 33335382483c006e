"""Files and paths, without the `os` module and whatever has been done to it."""

from fastimport._core.system.borrowed import SEPARATOR, WINDOWS, posix, system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from os import stat_result

    from fastimport._core.system.borrowed import Result

    Stamp = tuple[int, int, int, int]

LINK_LIMIT = 40  # as in Linux
ADVICE_STEP = 1 << 17  # By default, Linux reads no more than this ahead for one call.

OPEN_MOUNT = (
    "its mount may show every file as mode 777, as WSL's and CIFS mounts can; then use another "
    "file system, or mount with the option metadata (WSL) or file_mode=0644,dir_mode=0755 (CIFS)"
)

BINARY = getattr(posix, "O_BINARY", 0)
READ = posix.O_RDONLY | BINARY | getattr(posix, "O_NONBLOCK", 0)  # A FIFO must not hang us.
CREATE = posix.O_WRONLY | BINARY | posix.O_CREAT | posix.O_EXCL
APPEND = posix.O_WRONLY | BINARY | posix.O_CREAT | posix.O_APPEND
WILL_NEED = getattr(posix, "POSIX_FADV_WILLNEED", None)


def components(path: str, follow_links: bool) -> list[str]:
    """Return the names that lead from the root to an absolute path."""
    return walk(path, follow_links, [])


def steps_to(path: str) -> list[str]:
    """Return the real path of each directory and link on the way to a file, and of the file."""
    steps: list[str] = []
    walk(path if path.startswith("/") else f"{system.getcwd()}/{path}", True, steps)
    return steps


def walk(path: str, follow_links: bool, steps: list[str]) -> list[str]:
    names: list[str] = []
    pending = path.replace(SEPARATOR, "/").split("/")[::-1]
    links = 0 if follow_links and not WINDOWS else LINK_LIMIT
    while pending:
        name = pending.pop()
        if name == "..":
            del names[-1:]
        elif name and name != ".":
            names.append(name.lower() if WINDOWS else name)
            if links < LINK_LIMIT:
                steps.append("/" + "/".join(names))
                try:
                    target = system.readlink(steps[-1])
                except (OSError, ValueError):
                    continue
                links += 1
                del names[0 if target.startswith("/") else -1 :]
                pending += target.split("/")[::-1]
    return names


def with_file(
    path: str, flags: int, mode: int, action: "Callable[..., Result]", *rest: object
) -> "Result":
    """Return action(descriptor, *rest), and close the file whatever a signal handler raises."""
    opened: list[int] = []
    try:
        opened.extend(map(system.open, [path], [flags], [mode]))  # No handler runs within this.
        return action(opened[0], *rest)
    finally:
        if opened:
            system.close(opened[0])


def stamp_of(status: "stat_result") -> "Stamp":
    """Return what any change to a file alters."""
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def write_all(descriptor: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[system.write(descriptor, view) :]


def remove_file(path: str) -> None:
    try:
        system.unlink(path)
    except FileNotFoundError:
        pass


def make_directory(path: str) -> None:
    """Create what is missing of a path, and all of that private, unlike os.makedirs()."""
    if path and not system.access(path, 0):
        make_directory(path.rpartition(SEPARATOR)[0])
        try:
            system.mkdir(path, 0o700)
        except FileExistsError:
            pass  # Another process was quicker.


def read_whole(descriptor: int) -> bytes:
    return read_exactly(descriptor, system.fstat(descriptor).st_size + 1)


def read_exactly(descriptor: int, size: int) -> bytes:
    """Return *size* bytes, or all that are left."""
    data = b""
    while len(data) < size and (more := system.read(descriptor, size - len(data))):
        data += more
    return data


def read_ahead(descriptor: int, start: int, end: int) -> None:
    """Have the system fetch a part of a file, without waiting for it."""
    for offset in range(start, end, ADVICE_STEP) if WILL_NEED is not None else ():
        try:
            system.posix_fadvise(descriptor, offset, ADVICE_STEP, WILL_NEED)
        except OSError:
            return


def audience(source: str, group: int | None, seen: dict[str, int]) -> int:
    """Return the read bits for a copy of a file and of its path, that show nobody anything new.

    *seen* keeps what was learnt of each path, for further calls with the same *group*.
    """
    bits = 0o044
    for path in steps_to(source):
        if path not in seen:
            try:
                status = system.lstat(path)
            except NotADirectoryError:  # The rest of the way is inside an archive.
                break
            is_directory = status.st_mode & 0o170000 == 0o040000
            # A directory must be searchable, and the file itself readable.
            allowed = readers(status.st_mode << 2 * is_directory, status.st_gid == group)
            seen[path] = 0 if has_access_list(path) else allowed
        bits &= seen[path]
    return bits


def readers(mode: int, is_same_group: bool) -> int:
    """Return the read bits that admit nobody whom *mode* keeps out."""
    return 0o044 if mode & 0o044 == 0o044 else mode & 0o040 if is_same_group else 0


def open_mount_hint(mode: int) -> str:
    return f". If chmod has no effect, {OPEN_MOUNT}" if mode & 0o7777 == 0o777 else ""


def has_access_list(path: str, kind: str = "access") -> bool:
    try:
        names = system.listxattr(path) if system.listxattr else []
    except OSError:
        return False
    return f"system.posix_acl_{kind}" in names
