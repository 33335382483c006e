import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support import platforms, venvs
from tests.support.comparison import Comparison, ProcessComparison
from tests.support.implementations import IMPLEMENTATIONS, clean_environment, load, selecting
from tests.support.packs import Project


@pytest.fixture(autouse=True)
def no_inherited_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("FASTIMPORT")]:
        monkeypatch.delenv(name)


@pytest.fixture(autouse=not platforms.HAS_SYMLINKS)
def skip_at_the_first_symlink(monkeypatch):
    monkeypatch.setattr(os, "symlink", lambda *_, **__: platforms.require(platforms.needs_symlinks))


@pytest.fixture(params=IMPLEMENTATIONS)
def implementation(request):
    return request.param


@pytest.fixture
def fastimport(implementation):
    module = load(implementation)
    assert module.implementation() == implementation
    yield module
    module.disable()


@pytest.fixture
def root(monkeypatch):
    """An empty directory that an unprivileged user can reach, unlike tmp_path."""
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        monkeypatch.chdir(directory)
        yield Path(directory).resolve()
        os.chdir(os.path.dirname(directory))  # Windows removes no working directory.


@pytest.fixture(params=["default", "frozen", "cache"])
def mode(request):
    return request.param


@pytest.fixture
def same(fastimport, root):
    return Comparison(fastimport, root, "default")


@pytest.fixture
def same_in_each_mode(fastimport, root, mode):
    return Comparison(fastimport, root, mode)


@pytest.fixture
def same_process(implementation, root, mode):
    return ProcessComparison(implementation, root, mode)


@pytest.fixture
def python(implementation, root):
    """Run Python in `root` with these arguments, and with these variables as keywords."""

    def run(*arguments, check=True, **settings):
        environment = clean_environment(**selecting(implementation), **settings)
        return venvs.run(sys.executable, *arguments, check=check, env=environment)

    return run


@pytest.fixture
def venv(implementation, root):
    """A new venv with a copy of the installed fastimport."""
    return venvs.Venv(root / "venv", selecting(implementation)).with_fastimport()


@pytest.fixture
def project(venv, root):
    return Project(venv, root)


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """A git repository that holds the source as it is now, and nothing built."""
    copy = tmp_path_factory.mktemp("checkout")
    ignored = shutil.ignore_patterns(".*", "build", "dist", "*.so", "*.egg-info", "__pycache__")
    shutil.copytree(Path(__file__).parents[1], copy, ignore=ignored, dirs_exist_ok=True)
    if shutil.which("git"):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Copy"]):
            subprocess.run(["git", *command], cwd=copy, check=True, capture_output=True)
    return copy
