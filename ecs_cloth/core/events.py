"""Events. esper's own are not used: it holds handlers weakly, and calls them in no fixed order."""

from collections.abc import Callable
from typing import Any

from .. import checks
from .entities import check_type


class Events:
    def __init__(self) -> None:
        self._handlers: dict[type, dict[object, Callable[[Any], object]]] = {}

    def subscribe(self, kind: type, handler: Callable[[Any], object]) -> Callable[[], None]:
        check_type(kind)
        checks.function("handler", handler)
        handlers, token = self._handlers.setdefault(kind, {}), object()
        handlers[token] = handler

        def unsubscribe() -> None:
            handlers.pop(token, None)

        return unsubscribe

    def wanted(self, kind: type) -> bool:
        return bool(self._handlers.get(kind))

    def emit(self, event: object) -> None:
        for handler in tuple(self._handlers.get(type(event), {}).values()):
            handler(event)

    def clear(self) -> None:
        self._handlers.clear()
