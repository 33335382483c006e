"""A pytest run of one test."""

import os
import sys

import pytest


def test_template():
    import jinja2

    assert jinja2.Template("{{ 6 * 7 }}").render() == "42"


if __name__ == "__main__":
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    options = ["-qq", "-c", os.devnull, "--noconftest", "-p", "no:cacheprovider"]
    sys.exit(pytest.main([*options, "--rootdir", os.path.dirname(__file__), __file__]))
