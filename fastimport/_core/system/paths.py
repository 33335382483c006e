"""Following a path, without the `os` module and whatever has been done to it."""

from fastimport._core.system.unpatched import SEPARATOR, WINDOWS, unpatched

LINK_LIMIT = 40  # as in Linux


def components(path: str, follow_links: bool) -> list[str]:
    """Return the names that lead from the root to an absolute path."""
    return walk(path, follow_links, [])


def walk(path: str, follow_links: bool, steps: list[str]) -> list[str]:
    """Do components(), and add the real path of each directory and link on the way to *steps*."""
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
                    target = unpatched.readlink(steps[-1])
                except (OSError, ValueError):
                    continue
                links += 1
                del names[0 if target.startswith("/") else -1 :]
                pending += target.split("/")[::-1]
    return names
