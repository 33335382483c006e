"""`make demo`: a Django application on a long path, without and with fastimport."""

import subprocess
import sys

from benchmarks.applications.workspace import HERE, PROGRAMS, Workspace, say
from tests.support import layouts

# Left out for their download size. The application imports none of them.
LARGE = """
    aiohttp azure-storage-blob babel black botocore contourpy cryptography dask docutils
    elasticsearch faker fonttools jedi kiwisolver kubernetes matplotlib mkdocs networkx numpy
    pandas pillow pymongo scipy sphinx sqlalchemy sympy twisted virtualenv xarray
""".split()

lines = (HERE / "requirements.txt").read_text().splitlines()
requirements = "\n".join(line for line in lines if line.partition("==")[0] not in LARGE)
workspace = Workspace(".work/demo", requirements)
site = workspace.site(layouts.prefixes)
say(f"\nDjango's first response, with {len(workspace.distributions())} entries on PYTHONPATH:\n")
command = [site.executable, "-Pm", "fastimport", "compare", "-n", "5", "--"]
sys.exit(subprocess.call([*command, site.executable, PROGRAMS / "web.py"], env=site.environment()))
