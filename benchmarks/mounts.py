"""File systems that are read-only, or slow."""

import os
import shutil
import struct
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

HAS_BINDFS = bool(shutil.which("bindfs")) and os.access("/dev/fuse", os.W_OK)


@contextmanager
def between(start, end, **options):
    subprocess.run(start, check=True, **options)
    try:
        yield
    finally:
        subprocess.run(end, check=True)


def read_only(directory):
    if os.geteuid() == 0:  # Root ignores permissions.
        return between(["mount", "-o", "bind,ro", directory, directory], ["umount", directory])
    chmod = ["find", directory, "-type", "d", "-exec", "chmod"]
    return between([*chmod, "a-w", "{}", "+"], [*chmod, "u+w", "{}", "+"])


def mirrored(directory, mirror, seconds, *arguments, **options):
    os.makedirs(mirror, exist_ok=True)
    timeouts = ",".join(f"{kind}_timeout={seconds}" for kind in ("attr", "entry", "negative"))
    mount = ["bindfs", "--no-allow-other", "-o", timeouts, *arguments, directory, mirror]
    return between(mount, ["fusermount", "-uz", mirror], **options)


def slow_mirror(directory, mirror):
    """Show a directory at *mirror*, where every step of every path is a round trip."""
    return mirrored(directory, mirror, 0)


class Share(ExitStack):
    """A network share as a new node meets it: each first touch of a file is a round trip."""

    def __init__(self, mirrors, seconds=0.0005):
        super().__init__()
        self.mirrors = mirrors  # where each directory shows
        self.library = Path(self.enter_context(tempfile.TemporaryDirectory()), "latency.so")
        source = Path(__file__).with_name("latency.c")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", self.library, source], check=True)
        self.state = self.library.with_name("state")
        self.delay = round(seconds * 1e9)
        self.state.write_bytes(struct.pack("ll", self.delay, 0))
        self.mounts = self.enter_context(ExitStack())

    def mount_afresh(self):
        """Forget all that the kernel has cached. From then on it keeps things, as NFS does."""
        self.mounts.close()
        slow = os.environ | {"LD_PRELOAD": str(self.library), "SHARE_STATE": str(self.state)}
        options = ["--multithreaded", "--xattr-none", "-o", "kernel_cache"]
        for directory, mirror in self.mirrors.items():
            self.mounts.enter_context(mirrored(directory, mirror, 60, *options, env=slow))

    @contextmanager
    def without_delay(self):
        """Mount it for work that is not timed, and afterwards afresh."""
        with self.state.open("r+b", buffering=0) as state:
            os.pwrite(state.fileno(), struct.pack("l", 0), 0)
            self.mount_afresh()
            yield
            os.pwrite(state.fileno(), struct.pack("l", self.delay), 0)
        self.mount_afresh()

    def requests(self):
        """Count the round trips so far."""
        return struct.unpack("ll", self.state.read_bytes())[1]

    def mount_image(self, image, directory):
        """Mount a squashfs image until the share is mounted afresh. It takes root."""
        mount = ["mount", "-o", "loop,ro", image, directory]
        self.mounts.enter_context(between(mount, ["umount", directory]))
