from pathlib import Path

import pytest

from tests.support.compiling import compile_c
from tests.support.endings import Endings


@pytest.fixture(scope="session")
def owner(tmp_path_factory):
    directory = tmp_path_factory.mktemp("owner")
    compile_c(Path(__file__).with_name("owner.c"), directory / "owner.so", "-shared", "-fPIC")
    return directory


@pytest.fixture
def ending(root, owner):
    return Endings(root, owner)
