"""Imported into every timed process, stock's too. It reports on the process as its program ends."""

import atexit
import os
import sys
import time


@atexit.register
def report():
    ended = time.time()
    if "BENCHMARK_REPORT" not in os.environ:
        return
    fastimport = sys.modules.get("fastimport")
    with open("/proc/self/status") as status:
        [peak] = [int(line.split()[1]) for line in status if line.startswith("VmHWM")]
    is_on = fastimport and fastimport.is_enabled()  # The profile imports it only to ask a question.
    served = (vars(fastimport.stats()), fastimport.obstacles()) if is_on else None
    with open(os.environ["BENCHMARK_REPORT"], "w") as file:
        file.write(repr((ended, peak, served)))
    # The two ways in which programs shorten their exit by hand.
    if os.environ.get("BENCHMARK_ENDING") == "freeze":
        __import__("gc").freeze()
    elif os.environ.get("BENCHMARK_ENDING") == "_exit":
        sys.stdout.flush()
        os._exit(0)
