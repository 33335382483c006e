"""Installing into a new venv, in each of the ways that people do."""

import os
import shutil
import sys

import pytest

from fastimport._optional.pack.tools.locking import one_at_a_time
from tests.support import layouts
from tests.support.implementations import clean_environment
from tests.support.venvs import Venv, run

pytestmark = pytest.mark.slow

QUICK = {"FASTIMPORT_BUILD": "quick"}
REPORT = """if True:
    import sys
    loaded = "fastimport" in sys.modules
    import fastimport, json
    print(loaded, fastimport.implementation(), fastimport.stats().lookups > 0)
"""


def installer(tool, venv, action, *arguments, **settings):
    if tool == "uv":
        command = ["uv", "pip", action, "--python", venv.executable]
    else:
        command = ["pip", "--python", venv.executable, action, *["-y"] * (action == "uninstall")]
    run(sys.executable, "-m", *command, *arguments, env=clean_environment(**QUICK | settings))


@pytest.fixture(scope="module")
def dist(checkout, tmp_path_factory):
    """An sdist, and a wheel built from it. The first of xdist's workers builds them for all."""
    base = tmp_path_factory.getbasetemp()
    directory = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "dist"
    with one_at_a_time(directory):
        if not list(directory.glob("*.whl")):
            build = ["-m", "build", "--outdir", directory, checkout]
            run(sys.executable, *build, env=clean_environment(**QUICK))
    return directory


@pytest.mark.parametrize(
    ("tool", "source"),
    [
        *(("pip", source) for source in ("wheel", "sdist", "git", "editable")),
        *(("uv", source) for source in ("wheel", "sdist", "editable")),
    ],
)
def test_install_and_uninstall(root, checkout, dist, tool, source):
    if source == "git" and not shutil.which("git"):
        pytest.skip("needs git")
    arguments = {
        "wheel": [*dist.glob("*.whl")],
        "sdist": [*dist.glob("*.tar.gz")],
        "git": [f"git+file://{checkout}"],
        "editable": ["-e", shutil.copytree(checkout, root / "clone")],
    }[source]
    venv = Venv(root / "venv")
    before = venv.contents()
    installer(tool, venv, "install", *arguments, UV_CACHE_DIR=root / "uv")
    assert venv.python("-c", REPORT).stdout == "False native False\n"
    settings = {"FASTIMPORT": "1", "FASTIMPORT_CACHE": root / "cache"}
    process = venv.python("-c", REPORT, **settings)
    assert (process.stdout, process.stderr) == ("True native True\n", "")
    command = run(venv.scripts / "fastimport", "run", "--", venv.executable, "-c", REPORT)
    assert command.stdout == "True native True\n"

    installer(tool, venv, "uninstall", "fastimport-finder", UV_CACHE_DIR=root / "uv")
    assert {k: v for k, v in venv.contents().items() if k.name != ".lock"} == before
    assert not venv.python("-c", "pass", FASTIMPORT="1").stderr


def test_without_a_compiler(root, dist):
    venv = Venv(root / "venv")
    arguments = ("pip", venv, "install", "--no-cache-dir", *dist.glob("*.tar.gz"))
    with pytest.raises(AssertionError, match="no-such-compiler"):
        installer(*arguments, CC="no-such-compiler", FASTIMPORT_BUILD="strict")
    installer(*arguments, CC="no-such-compiler")
    assert venv.python("-c", REPORT, FASTIMPORT="1").stdout == "True python True\n"
    assert (venv.packages / "fastimport/py.typed").exists()


def test_portable_build(root, dist):
    """The extension as it is built where there is no csrc/syscalls.c."""
    venv = Venv(root / "venv")
    sources = ("--no-cache-dir", *dist.glob("*.tar.gz"))
    installer("pip", venv, "install", *sources, FASTIMPORT_BUILD="portable,strict,quick")
    path = ":".join(layouts.synthetic(root, layouts.eggs, 20))
    program = REPORT + "    import late, shared.part_7, project_9.core"
    for frozen in ("none", "all"):
        settings = {"FASTIMPORT": "1", "FASTIMPORT_FROZEN": frozen, "PYTHONPATH": path}
        assert venv.python("-c", program, **settings).stdout == "True native True\n"
    for setting, ending in ("1", "exit=fast"), ("auto", "exit=full (the check needs"):
        settings = {"FASTIMPORT": "1", "FASTIMPORT_STATS": "1", "FASTIMPORT_FAST_EXIT": setting}
        assert ending in venv.python("-c", "pass", **settings).stderr
