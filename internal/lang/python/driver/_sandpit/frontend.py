"""Has the libraries that expect a notebook around them work without one."""

import sys

from . import patches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_watching = False


def watch() -> None:
    global _watching
    if not _watching:
        _watching = True
        patches.after_import("IPython.core.display_functions", _patch_ipython)
        patches.after_import("tqdm.notebook", _patch_tqdm)


def _patch_ipython(module: "Any") -> None:
    from .display import display

    def replace(name: str, ours: "Any") -> None:
        theirs = getattr(module, name)

        def choose(*args: object, **options: object) -> object:
            # A program may start an IPython of its own.
            shells = sys.modules.get("IPython.core.interactiveshell")
            has_shell = shells and shells.InteractiveShell.initialized()
            return (theirs if has_shell else ours)(*args, **options)

        setattr(module, name, choose)

    replace("display", display)
    replace("publish_display_data", lambda data, *_, **__: display(data, raw=True))
    # What was printed cannot be taken back.
    replace("clear_output", lambda wait=False: None)


def _patch_tqdm(module: "Any") -> None:
    """Draw a notebook's progress bars as text."""

    def start(bar: object, *args: object, display: bool = True, **options: object) -> None:
        module.std_tqdm.__init__(bar, *args, **options)

    module.tqdm = module.tqdm_notebook = type("tqdm", (module.std_tqdm,), {"__init__": start})
