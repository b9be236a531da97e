"""Taking back remote writes, also those of a writer that was just dropped."""

import atexit
import functools
import os
import threading
import weakref
from collections.abc import Callable

_pending: "weakref.WeakSet[Cleanup]" = weakref.WeakSet()


class Cleanup:
    """Calls `action` once: when asked to, when garbage-collected, or at exit.

    Unlike `__del__`, this keeps what `action` refers to from being finalised first.
    """

    def __init__(
        self, action: Callable[[], None], in_child: Callable[[], None] = lambda: None
    ) -> None:
        """A forked child owns nothing, and calls `in_child` instead."""
        process = os.getpid()

        def clean_up() -> None:
            (action if os.getpid() == process else in_child)()

        self._clean_up = clean_up
        self._finalizer = weakref.finalize(self, _call_from_collector, clean_up)
        _pending.add(self)
        _run_all_at_exit()

    def run(self) -> None:
        if self._finalizer.detach():
            self._clean_up()


def _call_from_collector(action: Callable[[], None]) -> None:
    if threading.current_thread() is threading.main_thread():
        action()
    else:  # it may be the thread that makes the requests, which cannot wait for one
        threading.Thread(target=action, name="parquetx-cleanup", daemon=False).start()


@functools.cache
def _run_all_at_exit() -> None:
    """Registered after `weakref`'s hook so as to run before it, as that closes the connections."""

    @atexit.register
    def run_all() -> None:
        for cleanup in list(_pending):
            cleanup.run()
