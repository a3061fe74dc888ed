"""Waits for a request and serves it."""

import gc
import os
import sys

from . import channel, ending, output, program

_NAMED = os.environ.get("PYTHONPATH", "")
_PYTHONPATH = [os.path.abspath(folder) for folder in _NAMED.split(os.pathsep)] if _NAMED else []

# Where the standard library and installed packages are, whatever the workspace later shadows.
STANDARD_PATH = [p for p in sys.path[1:] if p not in _PYTHONPATH or p.startswith(sys.base_prefix)]

# A call that is already waiting sends its request within this, and a rehearsal would only delay it.
_ANSWER_SECONDS = 0.003


def serve() -> None:
    """Serve on descriptors 3 to 5. Nothing of the process's state is read earlier."""
    channel.connect()
    output.install()
    channel.send("ready")
    if not channel.has_input(_ANSWER_SECONDS):
        from . import rehearsal

        rehearsal.rehearse()
    # What exists by now is none of the program's, so ending need not look at it.
    gc.freeze()
    sys.path[0] = os.getcwd()
    request = channel.receive()
    # Python looked in these as it started, before the request's files came.
    for folder in _PYTHONPATH:
        sys.path_importer_cache.pop(folder, None)
    if "session" in request:
        from . import session

        session.Session().serve(request)
    ending.end(program.run(request))
