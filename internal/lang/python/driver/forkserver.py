"""The fork server: a started Python that forks the driver once for each run.

Its arguments are the modules to import.
"""

import gc
import os
import sys

from _sandpit import forking, preimport, serve, warmup


def prepare(modules: list[str]) -> None:
    warmup.load_driver()
    for name in modules:
        __import__(name)
    if "matplotlib" in sys.modules:
        from _sandpit import figure_fonts, figures  # noqa: F401
    preimport.load(lambda: False)
    # A collection in a fork would copy every page that it looked at.
    gc.collect()
    warmup.rehearse(serve.run)
    gc.freeze()


prepare(sys.argv[1:])
os.write(4, b"ready\n")
forking.fork_for_each_guest()
if "numpy.random" in sys.modules:
    sys.modules["numpy.random"].seed()
serve.serve()
