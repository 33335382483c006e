"""What `pack create`, `pack add` and `pack refresh` do."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from fastimport._optional.pack.recorder import NOTE_MODULE
from fastimport._optional.pack.tools.building import Builder
from fastimport._optional.pack.tools.locking import one_at_a_time
from fastimport._optional.pack.tools.notes import Recording, record
from fastimport._optional.pack.tools.reopening import Reopened
from fastimport._optional.pack.tools.writing import check_destination, check_mount, write_whole

# Runs the command with more variables, and raises if it fails.
Run = Callable[[dict[str, str]], None]


def create(output: str, seal: bool | list[str], run: Run) -> list[str]:
    """Record a command in a new pack, and return what the user should know about that."""
    path = Path(output)
    check_destination(path)
    check_mount(path.parent)
    with scratch_directory() as scratch:
        (recording, *others), running = record(run, scratch)
        builder = Builder(recording, scratch, output, seal)
    check_destination(path)  # The command may have made a file of that name.
    return advice_on(builder, write_whole(path, builder), others, running)


def add(file: str, run: Run) -> list[str]:
    """Record a command, and put that into a pack beside the runs that it has."""
    path = real_place(file)
    check_destination(path)
    check_mount(path.parent)
    if is_begun(path):
        Reopened(str(path))  # to fail before the command runs
    with scratch_directory() as scratch:
        recordings, running = record(run, scratch)
        with one_at_a_time(path):
            check_destination(path)
            if is_begun(path):
                pack = Reopened(str(path))
                recording = pack.choose(recordings)
                builder = Builder(recording, scratch, str(path), pack.seal(), pack.contents())
            else:
                builder = Builder(recording := recordings[0], scratch, str(path), False)
            culprit = write_whole(path, builder)
    others = [each for each in recordings if each is not recording]
    return advice_on(builder, culprit, others, running)


def refresh(file: str) -> list[str]:
    """Build a pack anew from the files as they are now, without running anything of theirs."""
    path = real_place(file)
    Reopened(str(path))  # to name the trouble with the pack, and not with its lock
    check_destination(path)
    with one_at_a_time(path), scratch_directory() as scratch:
        pack = Reopened(str(path))
        recording = pack.recording_of_nothing()
        builder = Builder(recording, scratch, str(path), pack.seal(), pack.contents())
        if pack.index["counts"]["module"] and not builder.sources:
            raise OSError(f"none of the modules of {path} is where it was, so it was left as it is")
        return advice_on(builder, write_whole(path, builder), [], [])


def real_place(file: str) -> Path:
    """A link to a pack stays a link."""
    return Path(file).resolve() if os.path.islink(file) else Path(file)


def is_begun(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def scratch_directory() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="fastimport-", ignore_cleanup_errors=True)


def advice_on(
    builder: Builder, culprit: str | None, others: list[Recording], running: list[str]
) -> list[str]:
    advice = [
        f"The command also ran Python {other.release}, which this pack does not serve."
        for other in others
    ]
    if running:
        advice.append(
            f"The command left a process running (number {running[0]}), and the pack lacks what "
            "that imports from now on. To record a server, keep it in the foreground."
        )
    if not any(word == NOTE_MODULE for word, _ in builder.contents):
        advice.append("The pack holds no module, since the command imported none from a .py file.")
    if dropped := builder.dropped():
        advice.append(
            f"Modules whose files are gone were dropped: {len(dropped)}, such as {dropped[0]}."
        )
    if culprit:
        advice.append(f"Not all users can read {culprit}, so neither can they read the pack.")
    if builder.seal and not builder.depths:
        advice.append("Nothing was sealed, since the command imported nothing from those trees.")
    return advice
