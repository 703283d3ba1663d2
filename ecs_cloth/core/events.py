"""Events. esper's own are not used: it holds handlers weakly, and calls them in no fixed order."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .. import checks
from .entities import check_type


class Events:
    def __init__(self) -> None:
        self._handlers: dict[type, dict[object, Callable[[Any], object]]] = {}
        self._renewed: set[object] = set()

    def subscribe(self, kind: type, handler: Callable[[Any], object]) -> Callable[[], None]:
        check_type(kind)
        checks.function("handler", handler)
        handlers, token = self._handlers.setdefault(kind, {}), object()
        handlers[token] = handler

        def unsubscribe() -> None:
            handlers.pop(token, None)

        return unsubscribe

    @contextmanager
    def renewable(self) -> Iterator[None]:
        """Handlers subscribed in this block come back by themselves when a checkpoint is loaded."""
        before = self._tokens()
        yield
        self._renewed |= self._tokens() - before

    def not_renewable(self) -> list[type]:
        return [kind for kind, handlers in self._handlers.items() if handlers.keys() - self._renewed]

    def handlers(self) -> list[Callable[[Any], object]]:
        return [handler for handlers in self._handlers.values() for handler in handlers.values()]

    def wanted(self, kind: type) -> bool:
        return bool(self._handlers.get(kind))

    def emit(self, event: object) -> None:
        for handler in tuple(self._handlers.get(type(event), {}).values()):
            handler(event)

    def clear(self) -> None:
        self._handlers.clear()

    def _tokens(self) -> set[object]:
        return {token for handlers in self._handlers.values() for token in handlers}
