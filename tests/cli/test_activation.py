"""Switching on without touching the program: .pth, sitecustomize, install and run."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from tests.support import layouts
from tests.support.comparison import NOBODY
from tests.support.platforms import listed, needs_permissions, needs_sh, needs_signals
from tests.support.venvs import Venv, run

SERVED = (
    "import colorsys, sys; f = sys.modules.get('fastimport'); print(f and f.stats().lookups > 0)"
)
HOSTILE = "a b'é);import os;os._exit(9)#" + ('"\\\n\udcff' if sys.platform == "linux" else "%^&")


def is_served(venv, *flags, **settings):
    process = venv.python(*flags, "-c", SERVED, **settings)
    assert not process.stderr
    return process.stdout == "True\n"


def status(venv, **settings):
    return json.loads(venv.fastimport("status", "--json", **settings).stdout)


@pytest.mark.parametrize("word", ["1", "true", " YES ", "On"])
def test_variable_switches_on(venv, word):
    assert is_served(venv, FASTIMPORT=word)
    assert status(venv, FASTIMPORT=word)["route"] == "FASTIMPORT"


@pytest.mark.parametrize("word", ["", "0", "False", " off"])
def test_otherwise_nothing_is_imported(venv, word):
    program = "import sys; print(sorted(sys.modules))"
    with_ours = venv.python("-c", program, FASTIMPORT=word).stdout
    (venv.packages / "fastimport.pth").write_text("# any .pth file")
    assert with_ours == venv.python("-c", program).stdout


@pytest.mark.parametrize("module", ["sitecustomize", "usercustomize"])
def test_one_liner(root, implementation, module):
    venv = Venv(root / "venv", {"PYTHONPATH": root}, system_site_packages=True).with_fastimport()
    layouts.write(root, {f"{module}.py": "import fastimport; fastimport.enable()"})
    assert is_served(venv) and status(venv)["route"] == "enable"


def needs_own_sitecustomize(venv):
    if venv.python("-c", "import sitecustomize", check=False).returncode == 0:
        pytest.skip("this Python has a sitecustomize of its own")


@pytest.mark.parametrize("options", [[], ["--sitecustomize"]])
def test_install_and_uninstall(venv, root, options):
    options and needs_own_sitecustomize(venv)
    before = venv.contents()
    settings = ["--frozen", HOSTILE, "--frozen", "~/x/", "--cache", HOSTILE]
    first = venv.fastimport("install", *options, *settings, HOME=root, USERPROFILE=root).stdout
    [path] = set(venv.contents()) - set(before)
    assert first == f"Wrote {path}\n"
    assert (
        "Already"
        in venv.fastimport("install", *options, *settings, HOME=root, USERPROFILE=root).stdout
    )
    assert is_served(venv) and is_served(venv, "-I") and not is_served(venv, FASTIMPORT="0")
    expected = {
        "frozen": [str(root / HOSTILE), str(root / "x")],
        "cache": str(root / HOSTILE),
        "pack": None,
        "defer_gc": None,
        "fast_exit": None,
    }
    assert (status(venv)["route"], status(venv)["settings"]) == ("install", expected)
    assert status(venv, FASTIMPORT_FROZEN="all")["settings"] == expected | {"frozen": True}
    assert "state" in venv.fastimport("status").stdout

    assert str(path) in venv.fastimport("uninstall").stdout
    assert venv.contents() == before and not is_served(venv)
    assert "Nothing" in venv.fastimport("uninstall").stdout


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"x = 1",
        b"x = 1\r\n\r\n",
        b"# coding: latin-1\nfrom __future__ import annotations\nif 1:\n    x = '\xe9'  # end",
    ],
)
def test_existing_sitecustomize_keeps_every_byte(venv, root, content):
    needs_own_sitecustomize(venv)
    real = layouts.write(root, {"real.py": content}) / "real.py"
    real.chmod(0o640)
    (venv.packages / "sitecustomize.py").symlink_to(real)
    for directory in ("/one", "/two"):
        venv.fastimport("install", "--sitecustomize", "--frozen", directory)
    assert real.read_bytes().startswith(content) and real.read_bytes().count(b"_start(") == 1
    assert status(venv)["settings"]["frozen"] == ["/two"]
    venv.fastimport("uninstall")
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (content, 0o640)
    assert (venv.packages / "sitecustomize.py").is_symlink()


def test_lines_added_after_ours_survive(venv):
    needs_own_sitecustomize(venv)
    venv.fastimport("install", "--sitecustomize")
    path = venv.packages / "sitecustomize.py"
    path.write_text(path.read_text() + "x = 1\n")
    venv.fastimport("install")  # The other route replaces it.
    assert path.read_text() == "x = 1\n" and is_served(venv)


RESAVED = {
    "BOM": lambda text: b"\xef\xbb\xbf" + text,
    "no final newline": bytes.rstrip,
    "trailing spaces": lambda text: text.replace(b"\n", b" \t\n"),
    "CRLF": lambda text: text.replace(b"\n", b"\r\n"),
    "CRLF but for the end": lambda text: text.replace(b"\n", b"\r\n").rstrip(),
    "CR": lambda text: text.replace(b"\n", b"\r"),
    "a linter's comment": lambda text: text.replace(b"`\n", b"`  # noqa: E702\n"),
}


@pytest.mark.lengthy
@pytest.mark.parametrize("save", RESAVED.values(), ids=RESAVED)
@pytest.mark.parametrize("own", [None, b"x = 1\n"])
def test_line_is_found_after_an_editor_saved_the_file(venv, save, own):
    needs_own_sitecustomize(venv)
    path = venv.packages / "sitecustomize.py"
    own and path.write_bytes(own)
    venv.fastimport("install", "--sitecustomize", "--frozen", HOSTILE)
    path.write_bytes(saved := save(path.read_bytes()))
    assert "Removed" in venv.fastimport("uninstall").stdout
    assert (path.read_bytes() == save(own)) if own else not path.exists()

    path.write_bytes(saved)
    venv.fastimport("install", "--sitecustomize")
    assert path.read_bytes().count(b"_start(") == 1 and status(venv)["settings"]["frozen"] == []


CALL = repr(
    "try: from fastimport import _start\nexcept ImportError: pass\n"
    "else: _start('install', frozen=True, cache=None, defer_gc=None)"
)
MARK = "  # line added by `fastimport install`\n"


@pytest.mark.parametrize(
    ("content", "number"),
    [
        (f"import sys\n\nexec(\n    {CALL},\n    {{}},\n){MARK}", 4),
        (f"if True:\n    import sys; exec({CALL}, {{}}){MARK}", 2),
        (f"import sys; exec({CALL}, {{}}); mine = 1{MARK}", 1),
    ],
    ids=["formatted", "indented", "shared"],
)
def test_a_rewritten_line_is_pointed_out_and_left(venv, content, number):
    needs_own_sitecustomize(venv)
    layouts.write(venv.packages, {"sitecustomize.py": content})
    before = venv.contents()
    for command in (["uninstall"], ["install"], ["install", "--sitecustomize"]):
        process = venv.fastimport(*command, check=False)
        assert (process.returncode, process.stdout, venv.contents()) == (1, "", before)
        assert "sitecustomize.py" in process.stderr and f"line {number} " in process.stderr


def test_a_line_that_is_commented_out_is_no_obstacle(venv):
    layouts.write(venv.packages, {"sitecustomize.py": f"# import sys; exec({CALL}, {{}}){MARK}"})
    assert "Nothing" in venv.fastimport("uninstall").stdout


def test_uninstall_points_out_a_copy_of_the_line(venv):
    venv.fastimport("install")
    shutil.copy(venv.packages / "fastimport-install.pth", venv.packages / "copy.pth")
    process = venv.fastimport("uninstall", check=False)
    assert process.returncode == 1 and "copy.pth" in process.stderr


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.pth": "import sys; sys.path_hooks = type('L', (list,), {})(sys.path_hooks)"}, "plain"),
        ({"a.pth": f"import sys; exec({CALL}, {{}})"}, "a.pth"),
        ({"z.pth": "import fastimport; fastimport.enable(frozen=True)"}, "frozen=True"),
        ({"z.pth": "import fastimport; fastimport.disable()"}, "z.pth"),
    ],
    ids=["obstacle", "older line", "later settings", "switched off"],
)
def test_install_names_what_defeats_it(venv, files, cause):
    layouts.write(venv.packages, files)
    before = venv.contents()
    process = venv.fastimport("install", check=False)
    assert (process.returncode, process.stdout, venv.contents()) == (1, "", before)
    assert cause in process.stderr and "Traceback" not in process.stderr


def test_failed_install_keeps_the_earlier_one(venv):
    needs_own_sitecustomize(venv)
    venv.fastimport("install")
    layouts.write(venv.packages, {"sitecustomize.py": "1 / 0\n"})
    before = venv.contents()
    process = venv.fastimport("install", "--sitecustomize", check=False)
    assert "ZeroDivisionError" in process.stderr and venv.contents() == before


def test_install_is_not_misled_by_its_surroundings(venv):
    needs_own_sitecustomize(venv)
    layouts.write(venv.packages, {"a.pth": "import atexit; print('{'); atexit.register(print, 1)"})
    venv.fastimport("install", "--frozen", "all")
    install = [venv.executable, "-m", "fastimport", "install", "--sitecustomize"]
    output = venv.fastimport("run", "--", *install, FASTIMPORT_FROZEN="all").stdout
    assert "Wrote" in output and "FASTIMPORT_FROZEN is set" in output


def test_someone_elses_sitecustomize_is_not_displaced(venv, root):
    layouts.write(root, {"other/sitecustomize.py": ""})
    layouts.write(venv.packages, {"other.pth": str(root / "other")})
    before = venv.contents()
    process = venv.fastimport("install", "--sitecustomize", check=False)
    assert process.returncode == 1 and "sitecustomize is" in process.stderr
    assert venv.contents() == before


def test_install_for_the_user(root, venv):
    assert "leave out --user" in venv.fastimport("install", "--user", check=False).stderr
    shared = Venv(
        root / "shared", {"PYTHONUSERBASE": root / ".local"}, system_site_packages=True
    ).with_fastimport()
    assert str(root / ".local") in shared.fastimport("install", "--user").stdout
    assert is_served(shared) and not is_served(shared, "-s")
    shared.fastimport("uninstall")
    assert not [path for path in (root / ".local").rglob("*") if path.is_file()]


@pytest.mark.parametrize("options", [[], ["--sitecustomize"]])
def test_silent_once_the_package_is_gone(venv, options):
    options and needs_own_sitecustomize(venv)
    venv.fastimport("install", *options)
    shutil.rmtree(venv.packages / "fastimport")
    assert not is_served(venv)


def test_line_written_by_release_0_1_still_works(venv):
    line = (
        r"""import sys; exec("try: from fastimport import _start\nexcept ImportError: pass\n"""
        r"""else: _start('install', frozen=['/deps'], cache=None)", {})"""
        "  # file created by `fastimport install`\n"
    )
    layouts.write(venv.packages, {"fastimport-install.pth": line})
    assert status(venv)["settings"]["frozen"] == ["/deps"]
    assert "Removed" in venv.fastimport("uninstall").stdout and not is_served(venv)


@needs_permissions
def test_unwritable_site_packages(venv):
    program = f"""if True:
        import os, sys, fastimport.cli.arguments, fastimport.cli.install
        sys.argv[1:] = ["install"]
        fastimport.cli.arguments.parse(["install"]), fastimport.cli.install.startup_files(False)
        os.geteuid() or os.setuid({NOBODY})
        sys.exit(fastimport.cli.main())
    """
    venv.packages.chmod(0o555)
    process = venv.python("-c", program, check=False)
    [line] = process.stderr.splitlines()
    assert process.returncode == 1 and "Permission denied" in line and "--user" in line


@pytest.fixture
def bare(root):
    """An interpreter that does not have fastimport installed."""
    return Venv(root / "bare")


def test_run_reaches_children_of_other_interpreters(venv, bare, implementation):
    program = SERVED + "; print(f.implementation(), f._running.settings_in_force)"
    elsewhere = "import subprocess, sys; subprocess.run(sys.argv[1:], cwd='/')"
    shell = [sys.executable, "-Ic", elsewhere, bare.executable, "-c", program]
    output = venv.fastimport("run", "--frozen", "a b", "--", *shell).stdout
    settings = {"frozen": [os.path.abspath("a b")], "cache": None, "pack": None, "defer_gc": None}
    settings["fast_exit"] = None
    assert output == f"True\n{implementation} {settings}\n"


def test_run_falls_back_where_the_extension_does_not_fit(venv, bare):
    [extension] = venv.packages.glob("fastimport/_native.*-*")
    extension.rename(extension.with_name("_native.cpython-399.so"))
    program = SERVED + "; print(f.implementation())"
    assert venv.fastimport("run", "--", bare.executable, "-c", program).stdout == "True\npython\n"


def test_run_leaves_an_unrelated_fastimport_importable(venv, bare):
    layouts.write(bare.packages, {"fastimport/__init__.py": "parses = 'git streams'"})
    program = "import fastimport as f, sys; print(f.parses, len(sys.path_hooks))"
    assert venv.fastimport("run", "--", bare.executable, "-c", program).stdout == "git streams 3\n"


@pytest.mark.parametrize("pythonpath", [None, "", "own", listed(":own")])
def test_run_changes_nothing_that_the_program_sees(venv, bare, root, pythonpath):
    layouts.write(root, {"own/sitecustomize.py": "print('own ran')"})
    program = """if True:
        import sys
        print(sys.path, sys.argv, sys.stdin.read(), sys.modules.get("sitecustomize"))
        print("to stderr", file=sys.stderr)
        sys.exit(3)
    """
    command = [bare.executable, "-c", program, "--", "--frozen", HOSTILE, ""]
    settings = {} if pythonpath is None else {"PYTHONPATH": pythonpath}

    def result(*command):
        process = run(*command, input="typed", env=venv.environment(**settings), check=False)
        return process.returncode, process.stdout.splitlines()[-2:], process.stderr

    expected = result(*command)
    code, lines, errors = result(venv.executable, "-m", "fastimport", "run", "--", *command)
    assert (code, lines, errors) == expected and code == 3
    assert ("own ran" in lines) == bool(pythonpath)


@needs_signals
def test_run_passes_signals_as_they_are(venv):
    wrapper = [venv.executable, "-m", "fastimport", "run", "--"]
    assert run(*wrapper, "sh", "-c", "kill -PIPE $$", check=False).returncode == -signal.SIGPIPE
    waiting = [sys.executable, "-uc", "print(); input()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*wrapper, *waiting], **pipes) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait() == -signal.SIGTERM


@needs_sh
def test_run_starts_commands_as_a_shell_does(venv, root):
    layouts.write(root, {"plain": "echo ${LC_CTYPE-unset} $1", "bad": "#!/absent"})
    os.chmod("plain", 0o755), os.chmod("bad", 0o755)
    wrapper = [venv.executable, "-m", "fastimport", "run", "--"]
    c_locale = {k: v for k, v in venv.environment().items() if not k.startswith(("LC_", "LANG"))}
    assert run(*wrapper, "./plain", "word", env=c_locale).stdout == "unset word\n"
    assert "#! line" in run(*wrapper, "./bad", check=False).stderr


def test_run_takes_python_from_the_path(venv):
    """By itself, Windows would first look beside the interpreter that a venv was made from."""
    command = ["run", "--", "python", "-c", "import sys; print(sys.prefix)"]
    assert venv.fastimport(*command, PATH=venv.scripts).stdout == f"{venv.root}\n"


def test_run_respects_the_veto(venv):
    process = venv.fastimport("run", "--", venv.executable, "-c", SERVED, FASTIMPORT="0")
    assert process.stdout == "None\n" and "FASTIMPORT=0" in process.stderr
