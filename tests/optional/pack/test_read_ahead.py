"""Reading ahead on a cold share: it fetches what the program will want, and goes unnoticed."""

import contextlib
import errno
import os
import re
import shutil
import signal
import subprocess
import textwrap

import pytest

from benchmarks.mounts import Share
from tests.support import layouts
from tests.support.packs import distribution
from tests.support.platforms import needs_clone
from tests.support.shares import STRACE, needs_share, readers_of, soon
from tests.support.venvs import run

pytestmark = [needs_share, needs_clone, pytest.mark.parametrize("implementation", ["native"])]

# A package that goes on to touch files of each kind, once its importer lets it.
PACKAGE = """
import builtins, os
getattr(builtins, "pause", id)(__name__)
home = os.path.dirname(__file__)
for number in range(12):
    __import__(f"{__name__}.m{number}")
    with open(f"{home}/data/{number}.txt") as file:
        file.read()
os.path.exists(f"{home}/data/absent.txt"), os.listdir(f"{home}/data/more")
"""
LONG_START = "asyncio, email.policy, http.server, pydoc, unittest.mock, xml.dom.minidom"
NAMES = ("one", "two")


class Cluster:
    """An environment on a share, with a local interpreter and a local pack."""

    def __init__(self, venv, root, share):
        self.venv, self.root, self.share, self.pack = venv, root, share, root / "env.pack"
        for name in NAMES:
            files = distribution(name, "1") | {
                f"{name}/__init__.py": PACKAGE,
                f"{name}/data/more/": "",
            }
            files |= {f"{name}/m{n}.py": "" for n in range(12)}
            layouts.write(root / "server", files | {f"{name}/data/{n}.txt": "x" for n in range(12)})
        venv.python("-m", "compileall", "-q", root / "server")
        venv.settings["PYTHONPATH"] = root / "mount"
        share.mount_afresh()

    def add(self, program):
        self.venv.fastimport("pack", "add", self.pack, "--", self.venv.executable, "-c", program)

    def options(self, **settings):
        settings = {
            "FASTIMPORT": "1",
            "FASTIMPORT_PACK": self.pack,
            "FASTIMPORT_STATS": "1",
        } | settings
        return {"env": self.venv.environment(**settings)}

    def run(self, program, wrapper=(), cold=True, **settings):
        if cold:
            self.share.mount_afresh()
        command = [*wrapper, self.venv.executable, "-Werror", "-c", textwrap.dedent(program)]
        process = run(*command, **self.options(**settings))
        self.report = "".join(re.findall(r"read_ahead=(.*?); ", process.stderr)[-1:])
        self.errors = process.stderr
        return process.stdout

    @contextlib.contextmanager
    def paused(self, program, **options):
        """Run a program up to the start of its first package, and wait until the reader rests."""
        self.share.mount_afresh()
        pause = "import builtins; builtins.pause = lambda name: (print(flush=True), input())\n"
        command = [self.venv.executable, "-c", pause + program]
        with subprocess.Popen(
            command, stdin=-1, stdout=-1, stderr=-1, **self.options(), **options
        ) as process:
            process.stdout.readline()
            try:
                yield process
            finally:
                process.kill()

    def is_fetched(self, path):
        """Say whether the kernel knows a name on the share without asking the server."""
        before = self.share.requests()
        os.path.exists(self.root / "mount" / path)
        return self.share.requests() == before


@pytest.fixture
def cluster(venv, root):
    with Share({root / "server": root / "mount"}, 0.001) as share:
        cluster = Cluster(venv, root, share)
        cluster.add("import one")
        yield cluster


def is_served(cluster):
    """A package has 13 modules, and some Pythons import linecache too, for -c."""
    return bool(re.search(r"pack_hits=1[34] ", cluster.errors))


def until_reader_ends(cluster):
    assert soon(lambda: readers_of(cluster.venv)) and soon(lambda: not readers_of(cluster.venv))


def test_fetches_what_this_program_will_touch_and_no_more(cluster):
    cluster.add("import two")
    with cluster.paused("import sys, two") as process:
        until_reader_ends(cluster)  # It ends with its list, while the program lives.
        assert process.poll() is None
        wanted = ["two/m11.py", "two/data/11.txt", "two/data/absent.txt", "two/data/more"]
        assert list(map(cluster.is_fetched, wanted)) == [True] * 4
        assert not cluster.is_fetched("one/m11.py") and not cluster.is_fetched("two/core.py")
        before = cluster.share.requests()
        assert (cluster.root / "mount/two/data/7.txt").read_text() == "x"
        assert cluster.share.requests() == before + 1  # to open it, and none to read it


def test_program_that_follows_a_run_gets_what_lies_beyond_its_import(cluster):
    cluster.add(f"import {LONG_START}, one, two")
    with cluster.paused(f"import {LONG_START}, one, two"):
        until_reader_ends(cluster)
        assert cluster.is_fetched("two/data/11.txt")
    with cluster.paused("import one"):
        until_reader_ends(cluster)
        assert cluster.is_fetched("one/data/11.txt") and not cluster.is_fetched("two/data/11.txt")


def test_similar_program_gets_nothing_of_packages_that_it_has_not_imported(cluster, root):
    search = f"; open('{root}/mount/two/data/3.txt').close()"
    cluster.add("import colorsys, asyncio, one" + search)
    for program, is_fetched in [("colorsys, asyncio, one", True), ("asyncio, one", False)]:
        with cluster.paused(f"import {program}"):
            until_reader_ends(cluster)
            assert cluster.is_fetched("one/data/11.txt")
            assert cluster.is_fetched("two/data/3.txt") == is_fetched


def test_only_a_cold_start_has_a_reader(cluster):
    cluster.run("import one")
    assert re.fullmatch(r"yes \(\d+ steps\)", cluster.report)
    cluster.run("import one", cold=False)
    assert cluster.report == "no (the files were not cold and slow)"
    cluster.run("import one", FASTIMPORT_PURE="1")
    assert cluster.report == "no (it needs the extension, on Linux)"


def test_busy_local_disk_has_no_reader(cluster):
    cluster.venv.settings["PYTHONPATH"] = cluster.root / "server"
    cluster.add("import two")
    core = str(min(os.sched_getaffinity(0)))
    with subprocess.Popen(["taskset", "-c", core, "sh", "-c", "while :; do :; done"]) as busy:
        try:
            for _ in range(5):
                cluster.run("import two", ["taskset", "-c", core, "nice"], cold=False)
                assert is_served(cluster) and "not cold" in cluster.report
        finally:
            busy.kill()


def test_nothing_goes_stale(cluster):
    (cluster.root / "server/one/m11.py").write_text("print('edited')")
    assert cluster.run("import one") == "edited\n" and cluster.report.startswith("yes")


@pytest.mark.parametrize("is_compiled", [False, True])
def test_edit_from_before_the_start_is_seen_through_cached_attributes(cluster, is_compiled):
    source = cluster.root / "server/one/m11.py"
    if not is_compiled:
        shutil.rmtree(source.with_name("__pycache__"))
        cluster.venv.settings["PYTHONDONTWRITEBYTECODE"] = "1"
    cluster.share.mount_afresh()
    cluster.venv.fastimport("pack", "refresh", cluster.pack)
    cluster.share.mount_afresh()
    for path in ("one/m11.py", "one/__pycache__"):  # as another process on this node would
        os.path.exists(cluster.root / "mount" / path)
    source.write_text("print('edited')")
    if is_compiled:
        cluster.venv.python("-m", "compileall", "-qf", source)
    program = "import builtins, time; builtins.pause = lambda _: time.sleep(0.5); import one"
    assert cluster.run(program, cold=False) == "edited\n" and cluster.report.startswith("yes")


ADD_MODULE = "open('{root}/%s/one/sub/late.py', 'w').close()"


@pytest.mark.parametrize(
    ("before", "during", "expected"),
    [
        ("0", "0", "False True"),
        (ADD_MODULE % "server", "0", "True False"),
        ("0", ADD_MODULE % "mount", "True False"),
        ("0", ADD_MODULE % "server" + ", importlib.invalidate_caches()", "True False"),
    ],
    ids=["unchanged", "before the start", "by the program", "by another machine"],
)
def test_listing_that_the_reader_has_made_is_not_made_again(
    cluster, root, before, during, expected
):
    files = {"one/sub/__init__.py": "", "one/__init__.py": PACKAGE + "from . import sub"}
    cluster.venv.python("-m", "compileall", "-q", layouts.write(root / "server", files))
    cluster.share.mount_afresh()
    cluster.add("import one")
    cluster.venv.python("-c", before.format(root=root))
    program = f"""
        import builtins, fastimport, importlib.util, time
        def pause(name):
            global earlier
            time.sleep(0.6), {during.format(root=root)}
            earlier = fastimport.stats().pack_listings
        builtins.pause = pause
        import one
        late = importlib.util.find_spec("one.sub.late")
        print(bool(late), fastimport.stats().pack_listings > earlier)
    """
    assert cluster.run(program) == expected + "\n"


def test_edit_is_seen_by_a_program_that_has_outwaited_its_reader(cluster):
    with cluster.paused("import one") as process:
        until_reader_ends(cluster)
        (cluster.root / "server/one/m11.py").write_text("print('edited')")
        assert process.communicate(b"\n", timeout=60)[0] == b"edited\n"


OBSERVER = """
    import ctypes, os, signal, sys, time
    heard = []
    signal.signal(signal.SIGCHLD, lambda *_: heard.append(1))
    def state():
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [])
        return os.listdir("/proc/self/fd"), len(os.listdir("/proc/self/task")), mask, os.getcwd()
    before = state()
    import one
    print(state() == before, heard)
    if not (child := os.fork()):  # With a second thread, this warns.
        os._exit(0)
    print(os.wait()[0] == child)
    heard.clear()
    time.sleep(float(os.environ.get("LINGER", 0)))  # until the reader has ended
    try:
        print(os.waitpid(-1, os.WNOHANG))
    except ChildProcessError:
        print("no child", heard)
    print(ctypes.CDLL(None).unshare(0x10000000))  # CLONE_NEWUSER
"""


def test_program_cannot_notice(cluster):
    expected = cluster.run(OBSERVER, FASTIMPORT="0")
    assert expected.startswith("True []\nTrue\nno child []\n")
    assert cluster.run(OBSERVER, LINGER="2.5") == expected
    assert re.fullmatch(r"yes \([1-9]\d+ steps\)", cluster.report)


@pytest.mark.parametrize(
    ("role", "prelude"),
    [
        ("subreaper", "libc.prctl(36, 1, 0, 0, 0)"),
        ("process 1", "pass"),
        ("worker of process 1", "os.fork() and os._exit(os.wait()[1])"),
        ("parent of a namespace", "libc.unshare(0x20000000)"),
    ],
)
def test_no_reader_starts_where_it_would_be_noticed(cluster, role, prelude):
    namespace = ["unshare", "--pid", "--fork", "--mount-proc"]
    if role != "subreaper" and run(*namespace, "true", check=False).returncode:
        pytest.skip("needs the right to make a PID namespace")
    program = f"import ctypes, os; libc = ctypes.CDLL(None); {prelude}" + textwrap.dedent(OBSERVER)
    output = cluster.run(program, namespace * ("process 1" in role))
    assert output.startswith("True []\nTrue\nno child []\n")
    assert "a reader would be noticed" in cluster.errors and is_served(cluster)


def test_reader_holds_nothing_and_dies_with_the_program(cluster):
    with (
        open("lock", "w") as lock,
        cluster.paused("import one", pass_fds=[lock.fileno()]) as process,
    ):
        [reader] = soon(lambda: readers_of(cluster.venv))
        held = [
            os.path.realpath(f"/proc/{reader}/fd/{n}") for n in os.listdir(f"/proc/{reader}/fd")
        ]
        assert not [each for each in held if "pipe:" in each or each.endswith("/lock")]
        assert os.readlink(f"/proc/{reader}/cwd") == "/" and os.getsid(reader) != os.getsid(0)
        assert not open(f"/proc/{reader}/environ").read()
        os.kill(reader, signal.SIGSTOP)  # A pipe that it held would now never close.
        process.kill()
        process.communicate(timeout=20)
        os.kill(reader, signal.SIGCONT)
        assert soon(lambda: not readers_of(cluster.venv), 1.5)


def test_share_that_hangs_under_the_reader_does_not_hold_the_program(cluster):
    other = layouts.write(cluster.root / "other", {"file": ""})
    with Share({other: cluster.root / "hanging"}) as hanging:
        hanging.mount_afresh()
        (cluster.root / "server/one/data/more").rmdir()
        (cluster.root / "server/one/data/more").symlink_to(cluster.root / "hanging/file")
        plain = {"PATH": os.environ["PATH"]}  # pgrep hangs if the sanitizer is preloaded.
        server = int(run("pgrep", "-f", f"^bindfs .*{other}", env=plain).stdout)
        os.kill(server, signal.SIGSTOP)
        try:
            with cluster.paused("import one") as process:
                assert soon(lambda: readers_of(cluster.venv))
                assert not soon(lambda: not readers_of(cluster.venv), 3)  # It is stuck.
                process.communicate(timeout=20)  # input() fails, which ends the program.
                assert soon(lambda: not readers_of(cluster.venv))
        finally:
            os.kill(server, signal.SIGCONT)


def test_path_that_has_become_a_fifo_is_not_opened(cluster):
    fifo = cluster.root / "fifo"
    os.mkfifo(fifo)
    (cluster.root / "server/one/data/3.txt").unlink()
    (cluster.root / "server/one/data/3.txt").symlink_to(fifo)
    with subprocess.Popen(["sh", "-c", 'echo > "$0"', fifo]) as writer:  # It waits for a reader.
        with cluster.paused("import one"):
            until_reader_ends(cluster)
            assert cluster.is_fetched("one/data/3.txt") and writer.poll() is None
        writer.kill()


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ("few processes", "Resource temporarily unavailable"),
        ("no descriptor to spare", os.strerror(errno.EMFILE)),
        ("small files", "File too large"),
        ("not executable", "Permission denied"),
        ("refused call", "Operation not permitted"),
    ],
)
def test_reader_that_cannot_start_costs_only_time(cluster, trouble, cause):
    if trouble in ("refused call", "no descriptor to spare") and not shutil.which("strace"):
        pytest.skip("needs strace")
    injection = [*STRACE, "-o", os.devnull, "-e", "trace=memfd_create,clone", "-e"]
    wrappers = {
        "few processes": ["prlimit", "--nproc=500"],
        "no descriptor to spare": [*injection, "inject=memfd_create:error=EMFILE"],
        "small files": ["prlimit", "--fsize=1000"],
        "refused call": [*injection, "inject=clone:error=EPERM"],
    }
    if trouble == "not executable":
        (cluster.venv.packages / "fastimport/_reader").chmod(0o644)
    assert cluster.run("import one; print(one.m11)", wrappers.get(trouble, ())).startswith(
        "<module"
    )
    assert f"read_ahead steps aside: the reader cannot start: {cause};" in cluster.errors


def test_old_kernel_without_close_range(cluster):
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    log = cluster.root / "log"
    refusals = "inject=close_range,pidfd_open:error=ENOSYS"
    program = "import os; os.dup2(1, 77), os.dup2(1, 1000); import one"
    cluster.run(
        program,
        [*STRACE, "-o", log, "-e", refusals, "-e", "trace=close,close_range,pidfd_open"],
    )
    assert all(re.search(rf"close\({number}\b", log.read_text()) for number in (1, 2, 77, 1000))
    assert cluster.report.startswith("yes")


def test_processes_that_start_together_share_one_readers_work(cluster):
    with cluster.paused("import one") as first:
        assert soon(lambda: readers_of(cluster.venv))
        [reader] = readers_of(cluster.venv)
        soon(lambda: cluster.is_fetched("one/data/more"))
        os.kill(reader, signal.SIGSTOP)  # so that it keeps its claim
        try:
            cluster.run("import one")
        finally:
            os.kill(reader, signal.SIGCONT)
        assert cluster.report == "yes (0 steps)" and first.poll() is None
