"""The command line in cmd.exe, in PowerShell and on a console."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from fastimport.cli import shell
from tests.support import layouts, venvs
from tests.support.implementations import clean_environment
from tests.support.platforms import needs, require

SHOW = "import sys, fastimport; print(ascii([fastimport.is_enabled(), *sys.argv[1:]]))"
WORDS = ["a b", r"C:\my files\é.py", "a&b", "a|b", "(x)", "a;b", "a,b", "@x", "it's", "-x.y", "^"]


@pytest.mark.parametrize(
    "word", [*WORDS, 'say "hi"', "end\\", "a b\\", r"\\server\c$", "\u3000", ""]
)
def test_command_is_split_as_programs_split_it(word):
    assert shell.split(subprocess.list2cmdline(["x", word, "y"])) == ["x", word, "y"]


@pytest.mark.parametrize("rest", ["", " | sort", " && exit 0"])
def test_quoted_command_keeps_its_backslashes(python, root, rest):
    layouts.write(root, {"my app/show.py": SHOW})
    command = rf'".\my app\show.py" C:\x\ "a & b"{rest}'
    require(needs("sort" not in rest or shutil.which("sort"), "sort.exe"))
    output = python("-Pm", "fastimport", "run", "--", command).stdout
    assert output.strip() == ascii([True, "C:\\x\\", "a & b"])


@pytest.mark.parametrize("program", ["cmd", "pwsh"])
def test_line_to_paste_keeps_each_word(root, program):
    require(needs(shutil.which(program), program))
    layouts.write(root, {"show.py": SHOW})
    line = f"fastimport run -- {shell.join([sys.executable, 'show.py', *WORDS])}"
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    command = line if program == "cmd" else [program, "-NoProfile", "-Command", line]
    process = subprocess.run(
        command, shell=program == "cmd", env=clean_environment(PATH=path), capture_output=True
    )
    assert process.stdout.decode().strip() == ascii([True, *WORDS])


@pytest.mark.parametrize("word", ["%PATH%", "$x", "`n", 'a" & calc "', "a b\\", "\n", ""])
def test_word_that_a_shell_would_heed_is_left_for_the_user_to_type(word):
    assert shell.join(["python", word]) == "COMMAND"


def test_batch_file_gets_its_arguments_as_text(python, root):
    layouts.write(root, {"show.py": SHOW, "shim.bat": f'@"{sys.executable}" show.py %*\r\n'})
    command = ["-Pm", "fastimport", "run", "--", r".\shim.bat"]
    assert python(*command, "x>=1", "a&b").stdout.strip() == ascii([True, "x>=1", "a&b"])
    assert "would misread '%PATH%'" in python(*command, "%PATH%", check=False).stderr


def test_reader_that_leaves_early_is_no_error():
    command = [sys.executable, "-Pm", "fastimport", "status"]
    with subprocess.Popen(command, stdout=-1, stderr=-1, env=clean_environment()) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_script_is_run_by_python_although_windows_knows_its_suffix(python, root):
    layouts.write(root, {"SHOW.PY": SHOW})
    assert python("-Pm", "fastimport", "run", "SHOW.PY", PATHEXT=".EXE;.PY").stdout == "[True]\n"


@pytest.mark.parametrize("code", [3, 0xC000013A, 0xC0000005])
def test_exit_code_is_passed_on_whole(python, code):
    command = [sys.executable, "-c", f"import os; os._exit({code - 2**32 * (code > 255)})"]
    assert python("-Pm", "fastimport", "run", "--", *command, check=False).returncode == code


def test_launchers(root):
    ours, theirs = (
        os.path.join(sysconfig.get_path("scripts"), name) for name in ("fastimport", "pygmentize")
    )
    environment = clean_environment(FASTIMPORT_STATS="1")
    assert "fastimport: on" in venvs.run(ours, "run", "--", theirs, "-V", env=environment).stderr
    profile = venvs.run(ours, "profile", "--json", "--", theirs, "-V", env=clean_environment())
    report = json.loads(profile.stdout)
    assert any(each["seconds"] * 1000 % 1 > 0.001 for each in report["packages"])


def test_output_survives_a_code_page_that_lacks_a_character(python, root):
    process = python("-Pm", "fastimport", "status", FASTIMPORT_FROZEN=root / "模块", PYTHONUTF8="0")
    assert r"\u6a21\u5757 does not exist" in process.stdout


def on_a_console(*command, **settings):
    """Run with a console of its own, which gets its stdout. Return its exit code and stderr."""
    starter = "import subprocess, sys, signal; signal.signal(2, lambda *_: 0); sys.exit("
    starter += "subprocess.call(sys.argv[1:], stdout=open('CONOUT$', 'w'), stdin=open('CONIN$')))"
    process = venvs.run(
        *(sys.executable, "-Ic", starter, *command),
        check=False,
        env=clean_environment(**settings),
        creationflags=subprocess.CREATE_NO_WINDOW,
        timeout=120,
    )
    return process.returncode, process.stderr


def test_exit_is_short_on_a_console_unless_it_has_a_second_writer(root):
    def ending(program):
        program = f"import sys; assert 'Console' in repr(sys.stdout.buffer.raw); {program}"
        return on_a_console(sys.executable, "-c", program, FASTIMPORT="1", FASTIMPORT_STATS="1")[1]

    require(needs(not sysconfig.get_config_var("Py_GIL_DISABLED"), "the GIL"))
    assert "exit=fast" in ending("print('模块')")
    assert "is open for writing" in ending("kept = open('CONOUT$', 'w'); kept.write('text')")


@pytest.mark.parametrize("command", [["run"], ["pack", "create", "-o", "app.pack"]], ids=" ".join)
def test_ctrl_c_is_left_to_the_command(root, command):
    program = """if True:
        import ctypes, json, sys, time
        ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
        try:
            ctypes.windll.kernel32.GenerateConsoleCtrlEvent(0, 0)
            time.sleep(60)
        except KeyboardInterrupt:
            time.sleep(0.5)
            print("cleaned up", file=sys.stderr)
    """
    ours = [sys.executable, "-Pm", "fastimport", *command, "--"]
    assert on_a_console(*ours, sys.executable, "-c", program) == (0, "cleaned up\n")
    assert (root / "app.pack").exists() == ("pack" in command)
