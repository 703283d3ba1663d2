"""Drag and lift."""

import math
from typing import NamedTuple

import numpy as np

from ..checks import Floats, read_only
from ..components.air import Wind
from ..components.cloth import Cloth
from ..core.schedule import MAX_SUBSTEPS, Priority, System
from ..errors import WildInput
from ..geometry.volume import VolumeShape
from ..world import World, state_of
from .kernels.air import Air, Faces, add_wind, faces_of

GUST_WAVES = 12  # enough for no pattern to be seen


class _Exposed(NamedTuple):
    faces: Faces
    field: Floats  # (3, n) m/s
    air: Air
    most: float  # kg/(m² s); more would turn the cloth's motion round within one step
    max_dt: float


class Blow(System):
    """Add the force of each `Wind` on the faces that are whole."""

    priority = Priority.FORCES
    checkpoint_id = "ecs_cloth.blow"
    requires = (Wind,)
    _exposed: list[_Exposed] | None = None  # during the substeps

    def process(self, world: World, dt: float) -> None:
        storage = state_of(world).storage
        for cloth in _all_exposed(world) if self._exposed is None else self._exposed:
            add_wind(storage.p, storage.e.damage, cloth.faces, cloth.field, cloth.air, cloth.most)

    def max_dt(self, world: World) -> float:
        exposed = _all_exposed(world) if self._exposed is None else self._exposed
        return min((cloth.max_dt for cloth in exposed), default=math.inf)

    def before_substeps(self, world: World) -> None:
        self._exposed = _all_exposed(world)
        for _, wind in world.get_component(Wind):
            wind.run_state.drift += wind.velocity * world.dt

    def after_substeps(self, world: World) -> None:
        del self._exposed


def _all_exposed(world: World) -> list[_Exposed]:
    state_of(world).check_cloths()
    everywhere = [wind for entity, wind in world.get_component(Wind) if world.try_component(entity, Cloth) is None]
    if len(everywhere) > 1:
        raise ValueError("the world has two Winds that blow on every cloth; add their velocities into one")
    cloths = (cloth for _, cloth in world.get_component(Cloth) if len(cloth.run_state.shape.triangles))
    winds = ((cloth, cloth.run_state.companion(Wind) or next(iter(everywhere), None)) for cloth in cloths)
    return [_expose(world, cloth, wind) for cloth, wind in winds if wind is not None]


def _field(wind: Wind, points: Floats, rng: np.random.Generator, dt: float) -> Floats:
    """(n, 3) m/s, halfway through `dt`. Each wave swirls across itself, so no air piles up (Kraichnan 1970)."""
    if not wind.gust:
        return np.broadcast_to(wind.velocity, points.shape)
    if (waves := wind.run_state.waves) is None:
        heading, swirl = rng.normal(size=(2, GUST_WAVES, 3))
        swirl = np.cross(heading, swirl)
        heading, swirl = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (heading, swirl))
        sizes, phases = np.geomspace(0.5, 2, GUST_WAVES)[:, None], rng.uniform(0, 2 * np.pi, (GUST_WAVES, 1))
        waves = wind.run_state.waves = read_only(np.hstack([heading * sizes, swirl, phases]))
    along = (points - wind.run_state.drift - wind.velocity * dt / 2) @ waves[:, :3].T * (2 * np.pi / wind.gust_size)
    strength = wind.gust * np.linalg.norm(wind.velocity) * np.sqrt(2 / GUST_WAVES)
    field: Floats = wind.velocity + strength * np.sin(along + waves[:, 6]) @ waves[:, 3:6]
    return field


def _expose(world: World, cloth: Cloth, wind: Wind) -> _Exposed:
    shape, field = cloth.run_state.shape, _field(wind, cloth.positions, world.rng, world.dt)
    air = Air(*(0.5 * wind.density * coefficient for coefficient in (wind.drag, wind.lift, wind.skin)))
    area, longest = float(shape.shares().sum()), math.inf
    density = float(cloth.masses.sum()) / area
    if isinstance(shape, VolumeShape):  # whose shares are volumes; in one step the air moves only its surface
        density = float(cloth.masses[shape.exposed].sum()) / (area := float(shape.areas.sum()))
    if not cloth.run_state.once_a_frame:
        # A substep must be short against the air's damping, and against the ripples that its pull
        # makes quick: a damping that came half a ripple late would drive it.
        speed = float(np.linalg.norm(field - cloth.velocities, axis=1)[shape.keep].max())
        damping = 2 * max(air) * speed / density
        ripple = math.sqrt(damping * speed * math.sqrt(area) / 4) / shape.spacing
        longest = 1 / max(1 / state_of(world).force_dt(), 4 * damping, 1.5 * ripple)
        if world.dt > MAX_SUBSTEPS * longest:
            raise state_of(world).diverged(
                cloth.run_state.entity, f"it meets the air at {speed:.3g} m/s, too fast to follow", WildInput
            )
    return _Exposed(
        faces_of(cloth.run_state), np.array(field.T, order="C"), air, density / min(longest, world.dt), longest
    )
