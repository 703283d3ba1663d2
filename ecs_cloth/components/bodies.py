"""What makes a collider fall or push, and a cloth meet itself."""

from dataclasses import dataclass
from typing import Any, ClassVar

from .. import checks
from ..checks import Floats
from .base import Bound
from .checked import Checked, StateOf, floats, stored
from .cloth_state import BoundState
from .colliders import Collider, RoundCollider
from .grip import Holder
from .motion import Motion
from .solids import BoxCollider


@dataclass(eq=False)
class RigidBody(Bound):
    """Makes the sphere, box or capsule on its entity a solid of even density, which falls and is pushed."""

    mass: float = 1.0  # kg
    velocity: Any = (0.0, 0.0, 0.0)  # (3,) m/s
    angular_velocity: Any = (0.0, 0.0, 0.0)  # (3,) rad/s
    field_checks: ClassVar = {"mass": checks.positive, "velocity": checks.vector, "angular_velocity": checks.vector}

    def check_values(self) -> None:
        shapes = [part for part in self.run_state.companions.values() if isinstance(part, Collider)]
        if len(shapes) != 1 or not isinstance(shapes[0], RoundCollider | BoxCollider):
            raise ValueError("a RigidBody needs one sphere, box or capsule collider on its entity")
        for part in self.run_state.companions.values():
            if isinstance(part, Holder) or (isinstance(part, Motion) and self.run_state.companion(Drive) is None):
                unless = ", unless it has a Drive" * isinstance(part, Motion)
                raise ValueError(f"a RigidBody moves by itself, so it cannot also have a {type(part).__name__}{unless}")
        checks.tame("velocity", self.velocity)
        checks.tame("angular_velocity", self.angular_velocity)

    def on_collider_placed(self) -> None:
        self.velocity[:] = self.angular_velocity[:] = 0.0


@dataclass(eq=False)
class DriveState(BoundState):
    home: Floats | None = stored(None, floats(3), None)  # m, where it stays if its Motion has no position
    turns: Floats | None = stored(None, floats(2, 3, 3), None)  # how it should be turned, at the frame's start and end
    rail: Floats | None = stored(None, floats(3), None, optional=True)  # the way in which it is held back
    path: Floats | None = None  # (2, 3) m: where it should be as this frame begins, and as it ends


@dataclass(eq=False)
class Drive(Bound):
    """Makes the `RigidBody` on its entity follow the `Motion` there, as far as `max_force` allows.

    Like a robot's finger, it bears its own weight apart from that, and turns as it is told whatever resists.
    """

    max_force: float  # N
    field_checks: ClassVar = {"max_force": checks.non_negative}
    run_state = StateOf(DriveState)

    def check_values(self) -> None:
        if missing := [kind.__name__ for kind in (RigidBody, Motion) if self.run_state.companion(kind) is None]:
            raise ValueError(f"a Drive needs a {' and a '.join(missing)} on its entity")

    def on_collider_placed(self) -> None:
        self.run_state.home = self.run_state.rail = self.run_state.turns = None

    def on_detach(self) -> None:
        self.on_collider_placed()
        self.run_state.path = None


@dataclass
class CountCrossings(Checked):
    """Adds the column "crossings" to the history of the world, and of each cloth: the count of `world.crossings()`."""

    field_checks: ClassVar = {}


@dataclass
class SelfCollision(Checked):
    """Makes a cloth collide with itself."""

    field_checks: ClassVar = {}
