"""The directory layouts that users have, for tests and benchmarks alike.

A distribution is a directory as `pip install --target` leaves it. Each layout takes a root
and a list of distributions, and returns its sys.path entries.
"""

import hashlib
import os
import shutil
import sys
from pathlib import Path

SITE_PACKAGES = f"lib/python3.{sys.version_info.minor}/site-packages"
LONG_AGO = 1_600_000_000


def write(root, files):
    """Create files from {relative name: text or bytes}. A name ending in / is a directory."""
    for name, content in files.items():
        path = Path(root, name)
        (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
        if not name.endswith("/"):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(root)


def age(root):
    """Date a tree's directories back, so that any later change shows in their mtimes."""
    for directory, _, _ in os.walk(root):
        os.utime(directory, (LONG_AGO, LONG_AGO))


def place(distribution, destination, link=os.link):
    def link_once(source, target):  # Distributions may ship the same file, such as a README.
        if not os.path.lexists(target):
            link(source, target)

    shutil.copytree(distribution, destination, copy_function=link_once, dirs_exist_ok=True)
    return str(destination)


def bazel(root, distributions):
    """rules_python's runfiles: two long entries per wheel, and every file a symbolic link."""
    runfiles = Path(
        root,
        "_bazel_builder/6f1ed002ab5595859014ebf0951522d9/sandbox/linux-sandbox/42/execroot/_main",
        "bazel-out/k8-fastbuild/bin/services/billing/server.runfiles",
    )
    repositories = [runfiles / f"rules_python++pip+pypi_311_{d.name}" for d in distributions]
    packages = [
        place(distribution, repository / "site-packages", os.symlink)
        for distribution, repository in zip(distributions, repositories, strict=True)
    ]
    return packages + [str(repository) for repository in repositories]


def prefixes(root, distributions):
    """Nix, Spack and EasyBuild: a prefix per package, each on PYTHONPATH."""
    return [
        place(d, Path(root, "store", f"{digest(d.name)}-python3-{d.name}", SITE_PACKAGES))
        for d in distributions
    ]


def eggs(root, distributions):
    """buildout: a directory per egg, side by side."""
    return [place(d, Path(root, "eggs", f"{d.name}-1.0-py3.egg")) for d in distributions]


def monorepo(root, distributions):
    """Editable source roots, grouped by team."""
    return [
        place(d, Path(root, "repository", f"team{number // 20}", d.name, "src"))
        for number, d in enumerate(distributions)
    ]


def flat(root, distributions):
    """A venv or a container: everything in one directory."""
    return list({place(d, Path(root, SITE_PACKAGES)) for d in distributions})


def digest(name):
    return hashlib.sha256(name.encode()).hexdigest()[:32]


def synthetic(root, layout, entries):
    """Lay out made-up distributions so that the path has this many entries.

    The first entry holds `early`, the last one `late`, and each distribution a portion of
    the namespace package `shared`.
    """
    root = Path(root).absolute()
    count = (entries + 1) // 2 if layout is bazel else entries
    distributions = [
        write(
            Path(root, "wheels", f"project_{number}"),
            {
                f"project_{number}/__init__.py": "",
                f"project_{number}/core.py": "",
                f"project_{number}-1.0.dist-info/METADATA": (
                    f"Metadata-Version: 2.1\nName: project_{number}\nVersion: 1.{number}\n"
                ),
                f"shared/part_{number}.py": "",
            },
        )
        for number in range(count)
    ]
    path = layout(Path(root, "tree"), distributions)[:entries]
    write(path[0], {"early.py": ""})
    write(path[-1], {"late.py": ""})
    age(Path(root, "tree"))
    return path
