"""Ctrl-C that gets through soon, but never while files are being written."""

import contextlib
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Self

GRACE_SECONDS = 0.25  # for a frame to end by itself, so that it need not be taken back


class Interruption:
    """Ctrl-C, or a request to terminate, sets `asked`. It becomes a `KeyboardInterrupt` only within `allowed`."""

    def __init__(self) -> None:
        self.asked, self._over, self._allowed = threading.Event(), threading.Event(), False
        self._watcher = threading.Thread(target=self._ask_again, daemon=True)

    def __enter__(self) -> Self:
        self._before = {kind: signal.signal(kind, self._handle) for kind in (signal.SIGINT, signal.SIGTERM)}
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._allowed = False
        self._over.set()
        self.asked.set()
        self._watcher.join()
        for kind, handler in self._before.items():
            signal.signal(kind, handler)

    @contextlib.contextmanager
    def allowed(self) -> Iterator[None]:
        try:
            self._allowed = True
            if self.asked.is_set():
                raise KeyboardInterrupt
            yield
        finally:
            self._allowed = False

    def _handle(self, *_: object) -> None:
        if not self.asked.is_set():
            self.asked.set()
        elif self._allowed and not isinstance(sys.exception(), KeyboardInterrupt):  # not while a frame is taken back
            raise KeyboardInterrupt

    def _ask_again(self) -> None:
        self.asked.wait()
        if self._over.wait(GRACE_SECONDS):
            return
        if sys.platform == "win32":
            signal.raise_signal(signal.SIGINT)
        else:  # to the main thread, which may be waiting
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
