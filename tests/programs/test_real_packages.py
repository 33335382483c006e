"""Packages that hook or inspect imports do their jobs, enabled before them and after."""

import sys
import textwrap
import zipfile
from typing import NamedTuple

import pytest

from tests.support import layouts
from tests.support.implementations import clean_environment
from tests.support.venvs import run

pytestmark = pytest.mark.lengthy


class Job(NamedTuple):
    setup: str  # installs the package's hooks
    work: str
    files: dict
    expected: str


CHECKED = {"app/__init__.py": "", "app/m.py": "def double(x: int) -> int:\n    return x * 2"}
CALL_WRONGLY = """
    import app.m, os
    try:
        app.m.double("x")
    except Exception as error:
        print(type(error).__name__)
    print(sorted(os.listdir("app/__pycache__")))
"""
DISTRIBUTION = {
    "site/tool-1.2.dist-info/METADATA": "Metadata-Version: 2.1\nName: tool\nVersion: 1.2\n",
    "site/tool-1.2.dist-info/entry_points.txt": "[plugins]\nmain = tool:value\n",
    "site/tool.py": "value = 'plugin'",
}
ADD_SITE = "import os; sys.path += [os.path.abspath('site'), *(f'/none/{n}' for n in range(9))]"
COLLECTION = "collections/ansible_collections/acme/tools/plugins/module_utils"
MIGRATION = "from django.db import migrations\nclass Migration(migrations.Migration): pass"

JOBS = {
    "pytest": Job(
        """
        import os, pytest
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        """,
        """
        import contextlib, io
        with contextlib.redirect_stdout(io.StringIO()) as output:
            pytest.main(["-c", os.devnull, "--rootdir=.", "t"])
        print([line for line in output.getvalue().splitlines() if line.startswith("E ")])
        """,
        {"t/test_a.py": "def test():\n    x = 1\n    assert x + 1 == 3"},
        "assert (1 + 1) == 3",
    ),
    "coverage": Job(
        "import coverage; c = coverage.Coverage(source_pkgs=['app'], data_file=None); c.start()",
        "import app.m; c.stop(); print(c.analysis2('app/m.py')[1:4])",
        CHECKED,
        "([1, 2], [], [2])",
    ),
    "beartype": Job(
        "import beartype.claw; beartype.claw.beartype_package('app')",
        CALL_WRONGLY,
        CHECKED,
        "BeartypeCallHintParamViolation",
    ),
    "typeguard": Job(
        "import typeguard; typeguard.install_import_hook('app')",
        CALL_WRONGLY,
        CHECKED,
        "TypeCheckError",
    ),
    "hy": Job(
        "import hy",
        "import lisp.sum, plain; print(lisp.sum.value + plain.value)",
        {"lisp/__init__.hy": "", "lisp/sum.hy": "(setv value (+ 1 2))", "plain.py": "value = 39"},
        "42",
    ),
    "wrapt": Job(
        "import wrapt; wrapt.register_post_import_hook(lambda m: print(m.__name__), 'app.m')",
        "import app.m; print(type(app.m.__loader__))",
        CHECKED,
        "app.m\n<class",
    ),
    "pyfakefs": Job(
        """
        from pyfakefs.fake_filesystem_unittest import Patcher
        patcher = Patcher(); patcher.setUp()
        """,
        """
        patcher.fs.create_file("/fake/data", contents="fake")
        import app.m
        with open("/fake/data") as file:
            print(app.m.double(file.read()))
        patcher.tearDown()
        """,
        CHECKED,
        "fakefake",
    ),
    "ansible": Job(
        """
        from ansible.utils.collection_loader._collection_finder import _AnsibleCollectionFinder
        import os
        _AnsibleCollectionFinder(paths=[os.path.abspath("collections")])._install()
        """,
        """
        from ansible_collections.acme.tools.plugins.module_utils import helper
        import ansible.module_utils.common.text.converters
        print(helper.value)
        """,
        {f"{COLLECTION}/helper.py": "value = 'from a collection'"},
        "from a collection",
    ),
    "pkg_resources": Job(
        ADD_SITE + "; import warnings; warnings.simplefilter('ignore'); import pkg_resources as p",
        """
        print([entry.load() for entry in p.WorkingSet().iter_entry_points("plugins")])
        import zone.b
        """,
        DISTRIBUTION
        | dict.fromkeys(
            ["zone/__init__.py", "site/zone/__init__.py"],
            "__import__('pkg_resources').declare_namespace(__name__)",
        )
        | {"site/zone/b.py": ""},
        "['plugin']",
    ),
    "importlib_metadata": Job(
        ADD_SITE + "; import importlib_metadata, importlib.metadata",
        """
        for module in (importlib_metadata, importlib.metadata):
            print([dist.version for dist in module.distributions(name="tool")], end="")
        import tool
        """,
        DISTRIBUTION,
        "['1.2']['1.2']",
    ),
    "django": Job(
        """
        import django, django.conf
        django.conf.settings.configure(INSTALLED_APPS=["shop", "django.contrib.contenttypes"])
        django.setup()
        """,
        """
        from django.db.migrations.loader import MigrationLoader
        print(sorted(MigrationLoader(None).disk_migrations))
        """,
        {"shop/migrations/__init__.py": "", "shop/migrations/0001_first.py": MIGRATION},
        "name'), ('shop', '0001_first')]",
    ),
}


@pytest.mark.parametrize("order", ["before", "after"])
@pytest.mark.parametrize("name", JOBS)
def test_package_does_its_job(same_process, name, order):
    setup, work, files, expected = JOBS[name]
    steps = ["switch_on()", setup] if order == "before" else [setup, "switch_on()"]
    # Only the lookups of the job itself count.
    before = "import fastimport; before = fastimport.stats().lookups"
    after = "assert fastimport.stats().lookups > before or not fastimport.is_enabled()"
    program = "\n".join(map(textwrap.dedent, [*steps, before, work, after]))
    uncacheable = 3 if name == "hy" else 0  # It patches the compiler, so the cache steps aside.
    assert expected in same_process(program, files, uncacheable=uncacheable)


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["pack"])
@pytest.mark.parametrize("name", JOBS)
def test_package_does_its_job_from_a_pack(same_process, name):
    test_package_does_its_job(same_process, name, "before")


SERVED = "import fastimport as f; assert f.stats().lookups"


@pytest.fixture
def settings(root, mode):
    extra = {"frozen": {"FASTIMPORT_FROZEN": "all"}, "cache": {"FASTIMPORT_CACHE": root / "cache"}}
    return {"FASTIMPORT": "1", **extra.get(mode, {})}


@pytest.fixture(scope="module")
def editable(tmp_path_factory):
    """The files that setuptools writes for an editable install that needs an import hook."""
    project = layouts.write(
        tmp_path_factory.mktemp("editable"),
        {
            "setup.py": "import setuptools; setuptools.setup(name='acme', "
            "packages=['acme.tools'], package_dir={'acme.tools': 'source'})",
            "source/__init__.py": "",
            "source/m.py": "",
        },
    )
    build = "import setuptools.build_meta as backend; backend.build_editable('.')"
    run(sys.executable, "-c", build, cwd=project)
    return next(project.glob("*.whl"))


@pytest.mark.parametrize("pth_name", ["AAA.pth", "fastimport.pth"], ids=["before", "after"])
def test_editable_install(venv, editable, settings, pth_name):
    zipfile.ZipFile(editable).extractall(venv.packages)
    assert list(venv.packages.glob("__editable__*finder.py"))
    (venv.packages / "fastimport.pth").rename(venv.packages / pth_name)
    program = "import acme.tools.m as m, acme; print(m.__file__, list(acme.__path__));"
    expected = venv.python("-c", program).stdout
    assert venv.python("-c", program + SERVED, **settings).stdout == expected
    assert "source/m.py" in expected


@pytest.fixture(scope="module")
def pex_file(tmp_path_factory):
    root = tmp_path_factory.mktemp("pex")
    main = """if True:
        import sys
        from importlib.machinery import PathFinder
        if sys.argv[1:]:  # PEX has replaced the path and purged sys.modules by now.
            sys.path.append(sys.argv[1])
            __import__("fastimport").enable()
        import wrapt
        print(wrapt.ObjectProxy(41) + 1, wrapt.__file__)
        print(type(sys.path_importer_cache[wrapt.__path__[0]]).__name__, file=sys.stderr)
    """
    layouts.write(root, {"source/main.py": main})
    options = ["--venv-repository", sys.prefix, "-D", root / "source", "-m", "main"]
    environment = clean_environment(PEX_ROOT=root / "cache")
    run(sys.executable, "-m", "pex", "wrapt", *options, "-o", root / "app.pex", env=environment)
    return root / "app.pex"


@pytest.fixture(scope="module")
def stock(pex_file):
    return run(sys.executable, pex_file, env=clean_environment(PEX_ROOT=pex_file.parent / "cache"))


@pytest.mark.parametrize("order", ["before", "after"])
def test_pex_file(venv, pex_file, stock, settings, order):
    home = {"PEX_ROOT": pex_file.parent / "cache"}
    if order == "before":
        ours = venv.python(pex_file, **home, **settings, PEX_INHERIT_PATH="fallback")
    else:
        ours = venv.python(pex_file, venv.packages, **home, **settings | {"FASTIMPORT": ""})
    assert ours.stdout == stock.stdout and ours.stdout.startswith("42 ")
    assert (stock.stderr, ours.stderr) == ("FileFinder\n", "FastFinder\n")
