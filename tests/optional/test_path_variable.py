"""FASTIMPORT_PATH gives the sys.path that PYTHONPATH would."""

import importlib.util
import os
import sysconfig

import pytest

from tests.support import layouts
from tests.support.platforms import listed, native
from tests.support.venvs import Venv

SHOW = "import sys; print(sys.path)"
CHILD = f"{SHOW}; import subprocess; subprocess.run([sys.executable, '-c', {SHOW!r}])"


@pytest.mark.parametrize("switch", ["1", "0", ""])
def test_path_is_that_of_pythonpath(venv, root, switch):
    layouts.write(root, {"early/": "", "late/": "", "one/sitecustomize.py": "print('custom')"})
    layouts.write(venv.packages, {"a.pth": f"{root}/early", "z.pth": f"{root}/late"})
    entries = listed("one:{}/two/:late:early:one:first:{}").format(
        root, os.path.dirname(os.__file__)
    )
    expected = venv.python("-uc", CHILD, PYTHONPATH=listed("first:") + entries).stdout
    ours = {"PYTHONPATH": "first", "FASTIMPORT_PATH": entries, "FASTIMPORT": switch}
    assert venv.python("-uc", CHILD, **ours).stdout == expected
    assert expected.count("custom") == 2
    assert venv.python("-Ec", SHOW, **ours).stdout == venv.python("-Ec", SHOW).stdout


@pytest.mark.parametrize("switch", ["0", ""])
def test_run_brings_it_to_an_environment_without_fastimport(venv, root, switch):
    bare = Venv(root / "bare")
    command = ["run", "--", bare.executable, "-uc", CHILD]
    ours = venv.fastimport(*command, FASTIMPORT_PATH="one:two", FASTIMPORT=switch)
    assert ours.stdout == bare.python("-uc", CHILD, PYTHONPATH="one:two").stdout


def test_enable_adds_the_entries_once(venv, root):
    (venv.packages / "fastimport.pth").unlink()
    program = "import fastimport as f, sys; f.enable(); print(sys.path.pop(1)); f.enable(); " + SHOW
    messy = {
        "FASTIMPORT_PATH": listed(': "~/one" ::$NO_SUCH_PLACE'),
        "HOME": root,
        "USERPROFILE": root,
    }
    process = venv.python("-c", program, **messy)
    assert process.stdout == native(f"{root}/one\n") + venv.python("-c", SHOW).stdout
    assert process.stderr.count("\n") == 1 and "$NO_SUCH_PLACE" in process.stderr


def test_interpreter_does_not_list_the_entries_before_we_start(venv, root):
    entries = [str(layouts.write(root / f"e{n}", {"./": ""})) for n in range(20)]
    program = "import fastimport; print(fastimport.stats().listings)"
    settings = {"FASTIMPORT": "1", "FASTIMPORT_FROZEN": "all"}
    late = venv.python("-c", program, FASTIMPORT_PATH=os.pathsep.join(entries), **settings)
    early = venv.python("-c", program, PYTHONPATH=os.pathsep.join(entries), **settings)
    assert int(late.stdout) - int(early.stdout) == 20


BACKEND = """
import importlib.util, sys
def build_wheel(*arguments, **options):
    sys.exit(f"found {[name for name in ('late', 'csv') if importlib.util.find_spec(name)]}")
"""
PYPROJECT = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""


@pytest.mark.parametrize("switch", ["1", ""])
def test_entries_stay_out_of_pips_isolated_builds(venv, root, switch):
    layouts.write(
        root, {"entry/late.py": "", "p/backend.py": BACKEND, "p/pyproject.toml": PYPROJECT}
    )
    (venv.packages / "pip").symlink_to(
        importlib.util.find_spec("pip").submodule_search_locations[0]
    )
    settings = {
        "FASTIMPORT": switch,
        "FASTIMPORT_PATH": f"{root}/entry:{sysconfig.get_path('stdlib')}",
    }
    venv.python("-c", "import late", **settings)
    command = ["-m", "pip", "wheel", "--no-index", "--no-cache-dir", "./p"]
    assert "found ['csv']" in venv.python(*command, check=False, **settings).stderr


def test_reading_the_pth_file_again_repeats_no_entry(venv, root):
    program = f"import site; site.addsitedir({str(venv.packages)!r}); {SHOW}"
    entries = f"{layouts.write(root / 'one', {'./': ''})}:{root}/absent"
    expected = venv.python("-c", program, PYTHONPATH=entries).stdout
    assert venv.python("-c", program, FASTIMPORT_PATH=entries).stdout == expected
