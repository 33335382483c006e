"""Following a program through the recorded runs, so that the reader stays a little ahead of it.

A run's *plan* lists what it touched, in order, as steps. docs/read-ahead.md has the design.
"""

from fastimport._core.activation import optional
from fastimport._core.patching.module_internals import file_of
from fastimport._core.state import state
from fastimport._core.system.unpatched import (
    FILE_NAME_CODEC,
    SEPARATOR,
    CallRefused,
    call_unless_refused,
    unpatched,
)
from fastimport._optional.pack.contents import PackContents, PackedDirectory, joined_names
from fastimport._optional.pack.file import number_in
from fastimport._optional.pack.launch import (
    HAS_READER,
    WOULD_BE_NOTICED,
    is_cold,
    is_reader_running,
    post_request,
    start_reader,
    steps_taken,
    was_listed,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    # Where a module or a directory comes in a run: the run's number, how many modules it had
    # imported by then, its step, the end of the steps of its import, and a later module's step.
    # Last comes the next step outside the run's packages, which an older pack may lack.
    PlaceInRun = tuple[int, ...]

FURTHEST_AHEAD = 2048  # steps, or about a second. NFS may keep attributes for only three.
STRIDE = 64  # Requests for steps that may not be needed grow by this many at once.
LIKENESS = 0.9  # the share of a run's modules so far that make a program likely to follow it
MOST_READERS = 8  # A reader ends when it is idle, and a later import may start another.


class ReadAhead:
    def __init__(self, pack: PackContents) -> None:
        self.pack = pack
        self.plans: list[bytes] = pack.index.get("plans", []) if HAS_READER else []
        self.met = [0] * len(self.plans)  # how many of each run's modules have been imported
        self.passed = [0] * len(self.plans)  # how many the run had, up to the latest of those
        self.asked = [(0, 0)] * len(self.plans)  # the last range of each run's steps
        self.unfollowed: list[tuple[PackedDirectory, str]] = []  # imported while no reader ran
        self.readers = self.error = 0
        self.generation = 0  # in which the last reader started

    def reach(self, directory: PackedDirectory, name: str) -> None:
        """Hear that the program has come to a module, or with "" to its directory."""
        if not self.plans:
            return
        if not name and directory.probe is not None and not is_reader_running():
            self.start_if_cold(directory)
        if self.is_running():
            unfollowed, self.unfollowed = self.unfollowed, []
            for earlier_directory, earlier_name in unfollowed:
                self.meet(earlier_directory, earlier_name)
            self.follow(self.meet(directory, name))
        elif name:
            self.unfollowed.append((directory, name))

    def is_running(self) -> bool:
        return bool(self.readers) and is_reader_running()

    def has_ended(self) -> bool:
        """Say whether the kernel may hold what a reader fetched a while ago."""
        return bool(self.readers) and not is_reader_running()

    def confirms_names(self, directory: PackedDirectory) -> bool:
        """Say whether the reader has found the recorded names, since the last invalidation."""
        if not self.is_running() or self.generation != state.generation:
            return False
        return was_listed(directory.path.encode(*FILE_NAME_CODEC), joined_names(directory.names))

    def start_if_cold(self, directory: PackedDirectory) -> None:
        probe, directory.probe = f"{directory.path}{SEPARATOR}{directory.probe}", None
        if self.readers == MOST_READERS or self.error:
            return
        if is_cold(probe.encode(*FILE_NAME_CODEC)):
            file = self.pack.file
            program = f"{optional.source.__spec__.origin.rpartition(SEPARATOR)[0]}/_reader"
            homes = [home for home in self.pack.homes if probe.startswith(home)] or self.pack.homes
            paths = [each.encode(*FILE_NAME_CODEC) for each in (program, file.path, homes[0])]
            script = file_of("__main__")
            name = script.encode("utf-8", "replace") if type(script) is str else b""
            generation = state.generation
            self.error = start_reader(paths[0], paths[1], file.stamp[3], paths[2], name)
            if not self.error:
                self.readers += 1
                self.generation = generation
                self.asked = [(0, 0)] * len(self.plans)

    def meet(self, directory: PackedDirectory, name: str) -> "list[PlaceInRun]":
        if type(directory.places) is bytes:  # A warm start never needs them.
            try:
                directory.places = call_unless_refused(unpatched.loads, directory.places)
            except CallRefused:
                return []
        places = directory.places.pop(name, [])
        if name:
            for run, earlier, *_ in places:
                self.met[run] += 1
                self.passed[run] = max(self.passed[run], earlier + 1)
        return places

    def follow(self, places: "list[PlaceInRun]") -> None:
        """Ask for what this import needed in each run, and for more of a run that it resembles."""
        likeliest = self.met.index(max(self.met))
        for run, earlier, start, end, soon, *detour in places:
            end = min(end, start + FURTHEST_AHEAD)
            if run == likeliest and self.met[run] >= LIKENESS * earlier:
                # If the program parts ways, a quarter of what it has used is read in vain.
                guess = (start + min(start // 4 + STRIDE, FURTHEST_AHEAD)) // STRIDE * STRIDE
                guess = max(guess, soon if earlier >= STRIDE else 0)
                if detour and self.met[run] < self.passed[run]:  # It has skipped a module.
                    guess = min(guess, detour[0])
                end = max(end, guess)
            self.ask(run, start, end)

    def ask(self, run: int, start: int, end: int) -> None:
        low, high = self.asked[run]
        is_continued = low <= start <= high
        if end > high or not is_continued:
            self.asked[run] = (low if is_continued else start, end)
            plan = self.plans[run]
            offset = self.pack.file.start + number_in(plan[:8])
            post_request(offset, number_in(plan[8:12]), high if is_continued else start, end)

    def obstacle(self) -> str | None:
        if self.error == WOULD_BE_NOTICED:
            return (
                "a reader would be noticed, since Python is process 1, a subreaper or about to "
                "enter a PID namespace; in a container, use an init, as with `docker run --init`"
            )
        return f"the reader cannot start: {unpatched.strerror(self.error)}" if self.error else None

    def summary(self) -> str:
        """Say for FASTIMPORT_STATS whether it ran."""
        if not HAS_READER:
            return "no (it needs the extension, on Linux)"
        if not self.plans:
            return "no (the pack has no plan; record it anew)"
        if self.obstacle():
            return "no (see the obstacle)"
        return (
            f"yes ({steps_taken()} steps)"
            if self.readers
            else "no (the files were not cold and slow)"
        )
