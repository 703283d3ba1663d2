"""The mouse on a live world: it pulls, or it cuts."""

from functools import partial
from typing import Any

import numpy as np

from ...checks import Floats
from ...io.solids import capsule
from .inbox import Inbox
from .session import Live

FAR = 300  # sizes of the scene, to the unseen ball round it on which a stroke may begin


class Hand:
    def __init__(self, server: Any, inbox: Inbox, live: Live, around: Floats) -> None:
        self._scene, self._inbox, self.live = server.scene, inbox, live
        self._tool = server.gui.add_dropdown("Tool", ("pull", "cut"))
        self._stroke: Floats | None = None  # m: a point under the mouse, as far as it has cut
        inbox.on(self._tool.on_update, self._add_backdrop)
        self.surround(around)

    def surround(self, around: Floats) -> None:
        middle = around.mean(axis=0)
        self._ball = capsule(middle, middle, FAR * float(np.ptp(around, axis=0).max()), sides=8)
        self._add_backdrop()

    @property
    def is_cutting(self) -> bool:
        """The world waits meanwhile. Cloth that moved between two samples of a stroke would slip through uncut."""
        return self._stroke is not None

    def listen(self, entity: int | None, node: Any, keys: tuple[str | None, ...] = (None, "shift")) -> None:
        for modifier in keys:
            self._inbox.on(node.on_drag("left", modifier=modifier), partial(self._drag, entity))

    def let_go(self) -> None:
        self._stroke = None
        self.live.let_go()

    def _add_backdrop(self, _: object = None) -> None:
        """A drag that nothing listens for turns the view."""
        if old := self._scene.get_handle_by_name("/backdrop"):
            old.remove()
        looks = {"opacity": 0.0, "side": "back", "cast_shadow": False, "receive_shadow": False, "material": "toon3"}
        node = self._scene.add_mesh_simple("/backdrop", *self._ball, **looks)
        self.listen(None, node, (None, "shift") if self._tool.value == "cut" else ("shift",))

    def _drag(self, entity: int | None, event: Any) -> None:
        start, point = np.array(event.start_position), np.array(event.end_position)
        if event.modifier or self._tool.value == "cut" or entity is None:
            last = start if event.phase == "start" or self._stroke is None else self._stroke
            self.live.cut(np.array(event.client.camera.position), last, point)
            self._stroke = point
        elif event.phase == "start":
            self.live.grab(entity, start)
        else:
            self.live.pull(point)
        if event.phase == "end":
            self.let_go()
