"""A private esper context.

esper keeps its current context in module globals, shared by every thread. So a context is entered
under one lock, and the caller's is put back on leaving.
"""

import itertools
import threading
from typing import Any

import esper

_LOCK = threading.RLock()
_NUMBERS = itertools.count(1)


class Context:
    """Re-entrant. Inside `with context:`, esper's functions act on this context."""

    def __init__(self) -> None:
        self._name = f"ecs_cloth.{next(_NUMBERS)}"
        self._outer: list[str] = []
        # While not entered, the data is held here and not by esper, whose globals would keep a
        # dropped world alive through any component or callback that refers to it.
        self._parked: Any = None

    def __enter__(self) -> None:
        _LOCK.acquire()
        if self._parked is not None:
            esper._context_map[self._name], self._parked = self._parked, None
        self._outer.append(esper.current_world)
        esper.switch_world(self._name)

    def __exit__(self, *_: object) -> None:
        try:
            esper.switch_world(self._outer.pop())
            if not self._outer:
                self._parked = esper._context_map.pop(self._name)
        finally:
            _LOCK.release()
