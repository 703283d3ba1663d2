"""When the water takes a step."""

import math
from typing import Any, ClassVar

import numpy as np

from ecs_cloth import Cloth, Collider, World
from ecs_cloth.ext import MAX_SUBSTEPS, WildInput, checks, state_of

from ..components import Emitter, Periodic, Rain, Wall
from ..currents import ForceGauge, Inflow
from ..flatness import check_flat
from ..fluid import Fluid, liquids, viscosity_of
from ..kernels.smoothing import REACH
from ..ranks import ranks_of
from ..solids import Surroundings
from ..solutes import Porous, Solute
from ..sorting import NO_PERIOD
from ..store import refined_rows, water_store
from ..strays import brink_of, relative_speeds
from .base import WaterFrame, WaterSystem, check_rows, check_water
from .start import check_start

MOST_DRAG = 2.0  # of a porous box in a step, over the inertia. Its pressure takes about so many steps to settle.
MOST_THICKENING = 20.0  # the logarithm of the factor
SUBSTEPS = 4  # in a step, as the frame begins; so a splash within the frame can have shorter ones


class PaceWater(WaterSystem):
    """Begin a step of the water whenever the last has run out. One spans several substeps.

    In a step no particle goes further than `cfl` spacings; or, once it has fallen past everything, than that from those
    beside it.
    """

    priority = 590
    checkpoint_id = "ecs_cloth.fluid.pace_water"
    field_checks: ClassVar = {"cfl": checks.positive}

    def __init__(self, cfl: float = 0.4) -> None:
        self.cfl = cfl
        self._frame = WaterFrame()

    @property
    def water_frame(self) -> WaterFrame:
        """What water's other systems share."""
        return self._frame

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_frame": WaterFrame()}

    def process(self, world: World, dt: float) -> None:
        now, substep = self.water_frame, state_of(world).substep
        check_rows(world)
        now.begins = now.left <= 0
        if now.begins:
            ranks_of(water_store(world)).drop_ghosts(water_store(world))
            check_water(world)
            to_go = substep.total - substep.number
            longest = max(int(self._longest(world) / dt * (1 + 1e-9)), 1)
            now.left = math.ceil(to_go / math.ceil(to_go / longest))
            self.water_frame.step.dt, now.steps = now.left * dt, now.steps + 1
            self._wrap(world)
        now.left -= 1

    def max_dt(self, world: World) -> float:
        return world.dt / math.ceil(world.dt / self._longest(world)) / SUBSTEPS

    def before_substeps(self, world: World) -> None:
        now, fluids = self.water_frame, liquids(world)
        now.begins, now.left, now.steps, now.weighed = False, 0, 0, False
        now.sweeps, now.on_colliders, now.on_cloth = 0, {}, np.zeros((3, len(world.particles)))
        water_store(world).add_column("warm_unborne", np.float32)  # which an older checkpoint lacks
        self._check(world, fluids)
        state_of(world).check_cloths()
        check_water(world)
        around = Surroundings(world)
        check_flat(world, around)
        now.fastest_wall = around.speed, around.fastest
        now.brink = brink_of(world, [wall.pose for wall in around.poses], fluids[0][1].run_state.spacing)
        for entity, fluid in fluids:
            if not fluid.run_state.begun and ranks_of(water_store(world)).any(fluid.run_state.count):
                check_start(world, now.step, entity, fluid)
            fluid.run_state.begun = True

    def after_substeps(self, world: World) -> None:
        check_rows(world)
        check_water(world)
        self._wrap(world)
        self.water_frame.begins = False

    def _longest(self, world: World) -> float:
        """In s."""
        store = water_store(world)
        fluids, squares = liquids(world), np.einsum("ij,ij->i", store.velocity, store.velocity)
        spacing, brink = (
            fluids[0][1].run_state.spacing / (1 if refined_rows(world) is None else 2),
            self.water_frame.brink,
        )
        if len(squares) and brink.passed_by(store.position[row := squares.argmax()], store.velocity[row]):
            strays = np.flatnonzero(brink.passed_by(store.position, store.velocity))
            squares[strays] = relative_speeds(store.position[strays], store.velocity[strays], spacing, world.dt) ** 2
        speeds = [self.water_frame.fastest_wall, *((rain.speed, entity) for entity, rain in world.get_component(Rain))]
        if len(squares):
            speeds.append((math.sqrt(squares[row := squares.argmax()]), int(store.owner[row])))
        sources: list[tuple[int, Emitter | Inflow]] = [*world.get_component(Emitter), *world.get_component(Inflow)]
        for entity, source in sources:
            if source.start <= world.time + world.dt and world.time < source.stop:
                speeds.append((math.hypot(*source.velocity), entity))
        for speed, entity in speeds:
            if not speed * world.dt * SUBSTEPS < MAX_SUBSTEPS * self.cfl * spacing:
                raise state_of(world).diverged(
                    entity, f"at {speed:.3g} m/s it is too fast for water to follow", WildInput
                )
        falling = math.sqrt(math.hypot(*world.gravity) * spacing) * 4  # as a speed, for a column at rest
        pores = min((box.permeability for _, box in world.get_component(Porous)), default=math.inf)
        viscous = max(_thickest(fluid) for _, fluid in fluids) * max(10 / spacing**2, 1 / (MOST_DRAG * pores))
        ripples = math.sqrt(max(fluid.surface_tension / fluid.density for _, fluid in fluids) / spacing) * 4
        # Cloth answers a pressure only in the next step, so it must not get far in one.
        borne = store.warm_start[store.warm_unborne != 0].max(initial=0.0) / min(fluid.density for _, fluid in fluids)
        speed, viscous, borne = ranks_of(store).greatest(np.array([max(speeds)[0], viscous, borne])).tolist()
        self.water_frame.step.speed = speed
        return 1 / max(
            math.hypot(speed, falling, ripples, math.sqrt(borne)) / (self.cfl * spacing), viscous, 1 / world.dt
        )

    def _wrap(self, world: World) -> None:
        step = self.water_frame.step
        for axis in np.flatnonzero(step.period < np.inf):
            places = water_store(world).position[:, axis]
            places -= np.floor((places - step.corner[axis]) / step.period[axis]) * step.period[axis]

    def _check(self, world: World, fluids: list[tuple[int, Fluid]]) -> None:
        spacing, owners, step = fluids[0][1].run_state.spacing, water_store(world).owner, self.water_frame.step
        if len(set(spacings := [fluid.run_state.spacing for _, fluid in fluids])) > 1:
            note = ", counting a Flip's as doubled" * any(fluid.run_state.is_grouped for _, fluid in fluids)
            raise ValueError(f"all fluids in a world need one spacing, but they have {spacings}{note}")
        if (owners[1:] < owners[:-1]).any() or sum(fluid.run_state.count for _, fluid in fluids) != len(owners):
            raise ValueError('each row of the store "water" needs a Fluid as its owner, in ascending order')
        for cloth in (cloth for _, cloth in world.get_component(Cloth)):
            if cloth.run_state.once_a_frame:
                material = type(cloth.run_state.material).__name__
                raise ValueError(
                    f"{cloth.run_state.label}: {material} has no units, so water cannot meet it; use Fabric"
                )
        for entity, wall in world.get_component(Wall):
            if wall.method and not world.try_component(entity, Collider):
                raise ValueError(f"{state_of(world).label(entity)}: a Wall's method needs a box, mesh or heightfield")
        for entity, inflow in world.get_component(Inflow):
            if np.delete(inflow.upper - inflow.lower, inflow.axis).min() < spacing * (1 - 1e-6):
                name = state_of(world).label(entity)
                raise ValueError(f"{name}: each side of an Inflow must be at least a spacing, {spacing:g} m")
        for entity, _ in world.get_component(ForceGauge):
            if not (world.try_component(entity, Collider) or world.try_component(entity, Cloth)):
                raise ValueError(
                    f"{state_of(world).label(entity)}: a ForceGauge needs a collider or a Cloth on its entity"
                )
        step.period = NO_PERIOD.copy()
        for entity, box in world.get_component(Periodic):
            for axis in map("xyz".index, box.axes):
                step.corner[axis], step.period[axis] = box.lower[axis], box.upper[axis] - box.lower[axis]
                if step.period[axis] < 3 * REACH * spacing * (1 - 1e-12):
                    name = state_of(world).label(entity)
                    raise ValueError(f"{name}: a Periodic side must be at least 6 spacings, {6 * spacing:g} m")


def _thickest(fluid: Fluid) -> float:
    """Its greatest viscosity, in m²/s."""
    if (solute := fluid.run_state.companion(Solute)) is None or not solute.thinning:
        return viscosity_of(fluid)
    exponents = -solute.thinning * np.append(fluid.concentrations, solute.fresh)
    if exponents.max() > MOST_THICKENING:
        raise ValueError(
            f"{fluid.run_state.label}: a thinning of {solute.thinning:g} m³/kg multiplies its viscosity by "
            f"exp({exponents.max():.3g}), too much for any step"
        )
    return viscosity_of(fluid) * math.exp(exponents.max())
