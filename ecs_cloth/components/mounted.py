"""Things that ride on a collider."""

from dataclasses import dataclass

import numpy as np

from ..checks import Floats, read_only
from .checked import StateOf, floats, stored
from .colliders import Collider
from .motion import Movable, MovableState


@dataclass(eq=False)
class MountState(MovableState):
    mount: Floats | None = stored(None, floats(4, 3), None)  # the collider's pivot, and how it was turned, at last look


class Mounted(Movable):
    """On a collider's entity it goes wherever the collider does, however that is moved."""

    run_state = StateOf(MountState)

    @property
    def is_mounted(self) -> bool:
        return self.run_state.companion(Collider) is not None

    def follow_mount(self) -> None:
        last, collider = self.run_state.mount, self.run_state.companion(Collider)
        now = None if collider is None else read_only(np.vstack([collider.get_pivot(), collider.run_state.turned]))
        if last is not None and now is not None and (last != now).any():
            turn = now[1:] @ last[1:].T
            self.move_about(now[0] + turn @ (self.get_pivot() - last[0]), turn)
        self.run_state.mount = now

    def on_companions(self) -> None:
        self.follow_mount()

    def on_collider_placed(self) -> None:
        self.follow_mount()

    def on_detach(self) -> None:
        self.run_state.mount = None
