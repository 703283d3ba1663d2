"""What makes a collider fall, and a cloth meet itself."""

from dataclasses import dataclass
from typing import Any, ClassVar

from .. import checks
from .base import Bound
from .checked import Checked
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
            if isinstance(part, Motion | Holder):
                raise ValueError(f"a RigidBody moves by itself, so it cannot also have a {type(part).__name__}")
        checks.tame("velocity", self.velocity)
        checks.tame("angular_velocity", self.angular_velocity)


@dataclass
class SelfCollision(Checked):
    """Makes a cloth collide with itself."""

    field_checks: ClassVar = {}
