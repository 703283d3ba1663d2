"""Drag and lift."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..checks import Floats
from ..components.air import Wind
from ..components.cloth import Cloth
from ..components.fabric import Fabric
from ..core.schedule import MAX_SUBSTEPS, Priority
from ..errors import WildInput
from ..kernels.air import Air, Faces, add_wind
from .base import BuiltIn
from .relax import force_step

if TYPE_CHECKING:
    from ..world import World


class _Exposed(NamedTuple):
    faces: Faces
    field: Floats  # (3, n) m/s
    air: Air
    most: float  # kg/(m² s); more would turn the cloth's motion round within one step
    max_dt: float


class Blow(BuiltIn):
    """Add the force of each `Wind` on the faces that are whole."""

    priority = Priority.FORCES
    checkpoint_id = "ecs_cloth.blow"

    def __init__(self) -> None:
        self._exposed: list[_Exposed] = []

    def process(self, world: World, dt: float) -> None:
        for cloth in self._exposed:
            add_wind(world._tables.p, world._tables.e.live, cloth.faces, cloth.field, cloth.air, cloth.most)

    def max_dt(self, world: World) -> float:
        return min((cloth.max_dt for cloth in self._exposed), default=math.inf)

    def _before_substeps(self, world: World) -> None:
        self._exposed = []
        if not (winds := world._entities.with_one(Wind)):
            return
        world._check_particles()
        everywhere = [wind for entity, wind in winds if world.try_component(entity, Cloth) is None]
        if len(everywhere) > 1:
            raise ValueError("the world has two Winds that blow on every cloth; add their velocities into one")
        for _, cloth in world._entities.with_one(Cloth):
            wind = cloth._companion(Wind) or next(iter(everywhere), None)
            if wind is not None and len(cloth._shape.triangles):
                self._exposed.append(_expose(world, cloth, wind))
        for _, wind in winds:
            wind._drift += wind.velocity * world.dt


def _expose(world: World, cloth: Cloth, wind: Wind) -> _Exposed:
    shape, field = cloth._shape, wind._field(cloth.positions, world.rng, world.dt)
    air = Air(*(0.5 * wind.density * coefficient for coefficient in (wind.drag, wind.lift, wind.skin)))
    area, longest = float(shape.shares().sum()), math.inf
    density = float(cloth.masses.sum()) / area
    if isinstance(cloth._material, Fabric):
        # A substep must be short against the air's damping, and against the ripples that its pull
        # makes quick: a damping that came half a ripple late would drive it.
        speed = float(np.linalg.norm(field - cloth.velocities, axis=1)[shape.keep].max())
        damping = 2 * max(air) * speed / density
        ripple = math.sqrt(damping * speed * math.sqrt(area) / 4) / shape.spacing
        longest = 1 / max(1 / force_step(world), 4 * damping, 1.5 * ripple)
        if world.dt > MAX_SUBSTEPS * longest:
            raise world._diverged(cloth._entity, f"it meets the air at {speed:.3g} m/s, too fast to follow", WildInput)
    return _Exposed(cloth._faces(), np.array(field.T, order="C"), air, density / min(longest, world.dt), longest)
