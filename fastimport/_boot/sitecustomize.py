"""Put on PYTHONPATH by `fastimport run`: switch on, then make way for the real sitecustomize.

Any Python may meet this file, so its syntax is that of all of them, without annotations.
"""

import os
import sys

HERE = os.path.dirname(__file__)
PROBE_FILES = {"Timer": ["base.py", "timer.py"], "Tracer": ["base.py", "changes.py", "tracer.py"]}


def with_fastimport(action):
    """Return action(fastimport), with this environment's own copy or else the one that lent us."""
    from _frozen_importlib import module_from_spec
    from _frozen_importlib_external import PathFinder

    if "fastimport" in sys.modules:
        return action(sys.modules["fastimport"])
    own = PathFinder.find_spec("fastimport")
    home = own and own.origin and os.path.dirname(own.origin)
    if home and os.path.isdir(os.path.join(home, "_boot")):
        return action(__import__("fastimport"))  # Its extension suits this interpreter.

    lender = os.path.dirname(os.path.dirname(HERE))
    spec = PathFinder.find_spec("fastimport", [lender])
    assert spec is not None and spec.loader is not None
    module = sys.modules["fastimport"] = module_from_spec(spec)
    spec.loader.exec_module(module)
    result = action(module)
    if home:  # The name belongs to an unrelated package here, which must stay importable.
        for name in list(sys.modules):
            if name.partition(".")[0] == "fastimport":
                del sys.modules[name]
    return result


def start(fastimport):
    fastimport._start("run")
    if os.environ.get("FASTIMPORT_REPORT"):
        __import__("atexit").register(report, fastimport, os.environ["FASTIMPORT_REPORT"])


def report(fastimport, directory):
    """Tell `fastimport compare` what this process did."""
    counters = fastimport.stats()
    with open(os.path.join(directory, str(os.getpid())), "a") as file:
        file.write(
            " ".join(map(str, (counters.lookups, counters.compiles, counters.pack_hits, "\n")))
        )


def start_probe(name):
    """Load the probes of `fastimport profile`, and no more of fastimport until the program ends."""
    from _frozen_importlib_external import SourceFileLoader

    home, probes = (
        os.path.join(os.path.dirname(HERE), "cli", "profile", "probes"),
        type(sys)("probes"),
    )
    for file in PROBE_FILES[name]:
        code = SourceFileLoader("probes", os.path.join(home, file)).get_code("probes")
        assert code is not None
        exec(code, vars(probes))
    getattr(probes, name)().start(with_fastimport)


sys.path[:] = [entry for entry in sys.path if entry != HERE]
sys.path_importer_cache.pop(HERE, None)
if sys.version_info >= (3, 11):  # noqa: UP036
    try:
        if os.environ.get("FASTIMPORT_PROBE"):
            start_probe(os.environ["FASTIMPORT_PROBE"])
        else:
            with_fastimport(start)
    except Exception as error:
        sys.stderr.write("fastimport: staying off: " + repr(error) + "\n")

# If there is no other sitecustomize, site takes this ImportError to mean just that.
this_module = sys.modules.pop("sitecustomize")
__import__("sitecustomize")
