import os
from pathlib import Path

import pytest

from tests.support.compiling import compile_extension
from tests.support.endings import Endings


@pytest.fixture(scope="session")
def owner(tmp_path_factory):
    if "PREBUILT_EXTENSIONS" in os.environ:
        return Path(os.environ["PREBUILT_EXTENSIONS"])
    directory = tmp_path_factory.mktemp("owner")
    compile_extension(Path(__file__).with_name("owner.c"), directory / "owner")
    return directory


@pytest.fixture
def ending(root, owner):
    return Endings(root, owner)
