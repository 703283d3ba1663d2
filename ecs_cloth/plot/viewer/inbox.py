"""The browser's requests. They wait here, so that one thread owns the world."""

import contextlib
import queue
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

TYPING_SECONDS = 0.7  # on the way from "15%" to "18%" lies "1%", which would tear the cloth
Action = Callable[[], object]


class Inbox:
    def __init__(self) -> None:
        # Not a `SimpleQueue`: in Python 3.11 its `get` can miss a short timeout, and then waits for ever.
        self._requests: queue.Queue[tuple[object, Action]] = queue.Queue()
        self._typed: dict[object, Action] = {}
        self._typed_at = 0.0

    def on(self, subscribe: Callable[..., Any], action: Callable[[Any], object], typed_in: object = None) -> None:
        """What is `typed_in` a field waits until the typing stops, or something else is asked."""

        async def enqueue(event: Any) -> None:  # viser keeps coroutines in order, but not plain functions
            if event.client is not None:
                self._requests.put((typed_in, partial(action, event)))

        subscribe(enqueue)

    @property
    def is_empty(self) -> bool:
        return self._requests.empty() and not self._typed

    def take(self, wait: float) -> Iterator[Action]:
        """Those that are due, after a `wait` of at most so many seconds for the first."""
        requests = []
        with contextlib.suppress(queue.Empty):
            requests.append(self._requests.get(timeout=wait))
            requests += [self._requests.get_nowait() for _ in range(self._requests.qsize())]
        for field, action in requests:
            if field is None:
                yield from self._take_typed()
                yield action
            else:
                self._typed[field], self._typed_at = action, time.monotonic()
        if time.monotonic() > self._typed_at + TYPING_SECONDS:
            yield from self._take_typed()

    def _take_typed(self) -> list[Action]:
        actions, self._typed = list(self._typed.values()), {}
        return actions
