"""`python -m sandpit` is the sandpit command."""

import os
import signal
import subprocess
import sys

from ._binary import find_binary
from .errors import ServerStartError


def main() -> None:
    try:
        command = [find_binary(), *sys.argv[1:]]
        if sys.platform == "win32":
            # Windows has no true exec. The console gives Ctrl-C to the command too.
            signal.signal(signal.SIGINT, lambda *_: None)
            sys.exit(subprocess.call(command))
        # Python ignores these, which the command and its children would inherit.
        for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored, signal.SIG_DFL)
        os.execv(command[0], command)
    except (ServerStartError, OSError) as error:
        sys.exit(f"sandpit: {error}")


if __name__ == "__main__":
    main()
