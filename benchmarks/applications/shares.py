"""The set-ups on a cold network share."""

import copy
import os
import shutil
import sys
import zipfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks.applications.contestants import FROZEN, Contestant, packed
from benchmarks.applications.workspace import probed_venv, say
from benchmarks.mounts import HAS_BINDFS, Share
from tests.support import layouts
from tests.support.venvs import run

LEARNING = ("pytorch-cpu", "transformers")
# These are pure Python, but open their own files by name.
NOT_ZIP_SAFE = {
    "boto3",
    "botocore",
    "django",
    "djangorestframework",
    "pytest",
    "pytz",
    "setuptools",
}


def on_share(workspace, site):
    """Return a venv as it shows on the share."""
    shown = copy.copy(site)
    local, mirror = str(workspace.sites), str(workspace.root / "share")
    for name in ("root", "executable", "packages"):
        setattr(shown, name, Path(str(getattr(site, name)).replace(local, mirror)))
    shown.settings = {name: text.replace(local, mirror) for name, text in site.settings.items()}
    return shown


def share_setup(contestants, seconds=0.0005):
    """Make a set-up of a function that takes the workspace, the share and a way to make it cold."""

    def setup(workspace):
        if not HAS_BINDFS:
            say("Skipping the cold share: it needs bindfs and FUSE")
            yield []
            return
        workspace.sites.mkdir(exist_ok=True)
        with Share({workspace.sites: workspace.root / "share"}, seconds) as mounted:
            yield contestants(workspace, mounted, lambda program: mounted.mount_afresh() or {})

    setup.__name__, setup.__doc__ = contestants.__name__, contestants.__doc__
    return contextmanager(setup)


def far_share_setup(contestants):
    return share_setup(contestants, 0.005)


def zipped_venv(workspace):
    """Make a venv in which all that can be imported from a zip file is in one, with bytecode."""
    site = probed_venv(workspace.sites / "mostly-zipped")
    with zipfile.ZipFile(site.packages / "packages.zip", "w") as archive:
        names = set()
        for distribution in workspace.distributions():
            files = [path for path in distribution.rglob("*") if path.is_file()]
            if distribution.name in NOT_ZIP_SAFE or any(".so" in file.suffixes for file in files):
                layouts.place(distribution, site.packages)
                continue
            for file in files:
                name = file.relative_to(distribution)
                if file.suffix == ".pyc" and name.parent.name == "__pycache__":
                    name = name.parent.parent / (name.name.partition(".")[0] + ".pyc")
                if name not in names:
                    names.add(name)
                    archive.write(file, name)
    layouts.write(site.packages, {"packages.pth": "packages.zip"})
    return site


def squashed(workspace, mounted, site):
    """Return a contestant whose venv is an image on the share. Mounting it is not timed."""
    image = f"{site.root.name}.squashfs"
    if not (workspace.sites / image).exists():
        options = ["-comp", "zstd", "-Xcompression-level", "3", "-quiet"]
        run("mksquashfs", site.root, workspace.sites / image, *options)
    inside, there = copy.copy(site), str(workspace.root / "image")
    inside.executable = Path(there, "bin/python")
    inside.settings = {k: text.replace(str(site.root), there) for k, text in site.settings.items()}
    inside.executable.parents[1].mkdir(exist_ok=True)

    def prepare(program):
        mounted.mount_afresh()
        mounted.mount_image(workspace.root / "share" / image, workspace.root / "image")
        return {}

    return Contestant("squashfs", inside, prepare=prepare)


def packs_and_rivals(workspace, mounted, cold, local):
    site = on_share(workspace, local)
    can_squash = shutil.which("mksquashfs") and os.geteuid() == 0
    return [
        Contestant("stock", site, prepare=cold),
        packed("checked pack", site, "none", share=mounted),
        packed("sealed pack", site, "installed", share=mounted),
        *([squashed(workspace, mounted, local)] if can_squash else []),
        Contestant("warm local disk", local),
    ]


@share_setup
def share(workspace, mounted, cold):
    """An ordinary venv on a cold network share"""
    local = workspace.site(layouts.flat)
    return [
        *packs_and_rivals(workspace, mounted, cold, local),
        Contestant("frozen", on_share(workspace, local), FROZEN, cold),
        Contestant("zip", on_share(workspace, zipped_venv(workspace)), prepare=cold),
    ]


@share_setup
def share_learning(workspace, mounted, cold):
    """PyTorch and Transformers on a cold network share"""
    return packs_and_rivals(workspace, mounted, cold, workspace.conda_site(*LEARNING))


@far_share_setup
def far_share(workspace, mounted, cold):
    """An ordinary venv on a cold share that is 5 ms away"""
    return packs_and_rivals(workspace, mounted, cold, workspace.site(layouts.flat))


@far_share_setup
def far_share_learning(workspace, mounted, cold):
    """PyTorch and Transformers on a cold share that is 5 ms away"""
    return packs_and_rivals(workspace, mounted, cold, workspace.conda_site(*LEARNING))


@share_setup
def share_path(workspace, mounted, cold):
    """A prefix per package on a cold network share"""
    local = workspace.site(layouts.prefixes)
    site = on_share(workspace, local)
    late = {"FASTIMPORT_PATH": site.settings["PYTHONPATH"], "PYTHONPATH": ""}
    return [
        Contestant("stock", site, prepare=cold),
        Contestant("frozen", site, FROZEN, cold),
        packed("checked pack", site, "none", share=mounted),
        packed("with FASTIMPORT_PATH", site, "none", late, mounted),
        Contestant("warm local disk", local),
    ]


@share_setup
def share_interpreter(workspace, mounted, cold):
    """An ordinary venv and its interpreter on a cold network share"""
    local = workspace.site(layouts.flat, name="with-interpreter")
    prefix = mounted.mirrors[sys.base_prefix] = workspace.root / "interpreter"
    python = prefix / Path(os.path.realpath(sys.executable)).relative_to(
        os.path.realpath(sys.base_prefix)
    )
    local.executable.unlink()
    local.executable.symlink_to(python)
    layouts.write(
        local.root,
        {"pyvenv.cfg": f"home = {python.parent}\ninclude-system-site-packages = false\n"},
    )
    site = on_share(workspace, local)
    return [
        Contestant("stock", site, prepare=cold),
        packed("checked pack", site, "none", share=mounted),
        packed("sealed pack", site, "installed", share=mounted),
        Contestant("warm local disk", workspace.site(layouts.flat)),
    ]
