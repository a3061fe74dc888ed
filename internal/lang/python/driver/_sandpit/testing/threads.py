"""Hears of the assertions of test code that fail in other threads, where nothing catches them."""

from .. import patches, places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# By the future that holds each, or by itself if it ended a thread.
failures: "dict[object, BaseException]" = {}


def watch(path: str) -> None:
    def note(holder: object, error: "BaseException | None") -> None:
        if isinstance(error, AssertionError) and _is_from(path, error):
            failures[holder] = error

    def patch_threads(threading: "Any") -> None:
        previous = threading.excepthook

        def excepthook(ending: "Any") -> None:
            note(ending.exc_value, ending.exc_value)
            previous(ending)

        threading.excepthook = excepthook

    def patch_futures(futures: "Any") -> None:
        def set_exception(future: object, exception: "BaseException | None") -> None:
            note(future, exception)
            plain_set(future, exception)

        def reading(plain: "Any") -> "Any":
            def read(future: "Any", timeout: "float | None" = None) -> object:
                try:
                    return plain(future, timeout)
                finally:
                    if future.done():
                        failures.pop(future, None)  # It is now up to whoever asked.

            return read

        kind = futures.Future
        plain_set, kind.set_exception = kind.set_exception, set_exception
        kind.result, kind.exception = reading(kind.result), reading(kind.exception)

    patches.after_import("threading", patch_threads)
    patches.after_import("concurrent.futures", patch_futures)


def _is_from(path: str, error: BaseException) -> bool:
    """The solution's own assertions are its own business."""
    entry, last = error.__traceback__, ""
    while entry:
        file = entry.tb_frame.f_code.co_filename
        last = file if places.is_programs(file) else last
        entry = entry.tb_next
    return last == path
