"""The systems of shallow water."""

from typing import Any

import numpy as np

from ecs_cloth import Cloth, Priority, System, World
from ecs_cloth.ext import ClothState, CompiledSystem, Job, arrays, state_of
from ecs_cloth.ext.geometry import area_vectors

from .floating import Floaters, buoy, pay_water
from .pond import Pond
from .water import ShallowWater

THINNEST = 0.05  # of a cell's side: the least height over which cloth goes under, or every ripple would uncover it


class FlowShallow(System):
    """Step each `ShallowWater`, with the colliders that float in it or stand in it, and add a row to its history."""

    priority = Priority.FORCES
    checkpoint_id = "ecs_cloth.fluid.flow_shallow"
    requires = (ShallowWater,)

    def __init__(self) -> None:
        self._ponds: dict[ShallowWater, Pond] = {}
        self._floaters: list[tuple[Pond, Cloth, Floaters]] = []

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_ponds": {}, "_floaters": []}

    def get_state(self) -> dict[str, Any]:
        """All that it holds is worked out again."""
        return {}

    def set_state(self, state: Any) -> None:
        self._floaters = []

    def before_substeps(self, world: World) -> None:
        self._ponds = {own: self._ponds.get(own) or Pond(own) for _, own in world.get_component(ShallowWater)}
        for pond in self._ponds.values():
            pond.begin(world)
        cloths = [cloth for _, cloth in world.get_component(Cloth)]
        self._floaters = [
            (pond, cloth, _floaters(cloth.run_state, min(pond.grid.sides)))
            for pond in self._ponds.values()
            for cloth in cloths
        ]

    def max_dt(self, world: World) -> float:
        return min(pond.longest_step(world) for pond in self._ponds.values())

    def process(self, world: World, dt: float) -> None:
        self._pay_water()
        for pond in self._ponds.values():
            pond.advance(world, dt)

    def after_substeps(self, world: World) -> None:
        self._pay_water()
        for water, pond in self._ponds.items():
            pond.end(world)
            squares, state = np.square(water.velocities).sum(axis=2), water.run_state
            columns = {
                "volume": water.volume,
                "inflow": state.inflow,
                "kinetic_energy": water.density / 2 * (water.depths * squares).sum() * state.sides.prod(),
                "peak_speed": np.sqrt(squares.max()),
            }
            for name, value in columns.items():
                state_of(world).record(name, float(value), state.entity)

    def floating_jobs(self) -> list[Job]:
        """For `Buoy`."""
        return [
            Job(
                buoy,
                (arrays(cloth), parts, pond.grid, pond.water.density, pond.gravity),
                (cloth.run_state.entity,),
                every_pass=False,
            )
            for pond, cloth, parts in self._floaters
        ]

    def _pay_water(self) -> None:
        for pond, cloth, parts in self._floaters:
            pay_water(pond.grid, cloth.positions.T.copy(), parts.owed)


class Buoy(CompiledSystem):
    """Give cloth, ropes and soft solids the buoyancy and the drag of each `ShallowWater`."""

    priority = Priority.RELAX - 20
    checkpoint_id = "ecs_cloth.fluid.buoy"
    requires = (ShallowWater,)

    def jobs(self, world: World) -> list[Job]:
        return [] if (flow := world.get_system(FlowShallow)) is None else flow.floating_jobs()


def _floaters(cloth: ClothState, side: float) -> Floaters:
    if cloth.once_a_frame:
        raise ValueError(f"{cloth.label}: {type(cloth.material).__name__} has no units, so it cannot float; use Fabric")
    shape, shares, thickness = (
        cloth.shape,
        cloth.shape.shares() * cloth.shape.keep,
        getattr(cloth.material, "thickness", 0.0),
    )
    normals, heights = np.zeros((3, len(shares))), np.full(len(shares), max(thickness, THINNEST * side))
    if shape.is_solid:  # each particle has its part in the drag on a cube of the same volume
        volumes, areas, heights = shares, shares / np.cbrt(shares.sum()), np.maximum(heights, np.cbrt(shares.max()))
    elif shape.has_faces:
        volumes, areas, faces = shares * thickness, shares, area_vectors(cloth.positions, shape.triangles)
        normals[:] = [np.bincount(shape.triangles.ravel(), own.repeat(3), len(shares)) for own in faces.T]
        normals /= np.linalg.norm(normals, axis=0).clip(1e-300)
    else:
        volumes, areas = shares * np.pi / 4 * thickness**2, shares * thickness
    return Floaters(volumes, heights, areas, normals, np.zeros_like(normals))
