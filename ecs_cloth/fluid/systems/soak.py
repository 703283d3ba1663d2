"""Cloth that takes up water, and lets it go."""

import math

import numpy as np

from ecs_cloth import Cloth, Priority, World
from ecs_cloth.ext import state_of
from ecs_cloth.ext.checks import Bools, Floats, Ints
from ecs_cloth.ext.simd import particles_of

from ..components import Absorbent
from ..fluid import Fluid, liquids
from ..kernels.sheets import measure_gaps
from ..kernels.soaking import wick
from ..placing import is_reachable
from ..stains import Stain
from ..step import columns_of
from ..store import water_store
from .base import WaterSystem, check_water, frame_of
from .pour import remove_water

TOUCHING = 0.8  # spacings
DROP_GAP = 0.9  # spacings below the cloth


class Soak(WaterSystem):
    """Soak, wick and drip. The particle column "absorbed" holds the water, in kg, which also counts in the masses."""

    priority = Priority.TEAR  # before a user's system can remove particles
    checkpoint_id = "ecs_cloth.fluid.soak"
    requires = (Cloth, Absorbent)

    def process(self, world: World, dt: float) -> None:
        if not (towels := world.get_components(Cloth, Absorbent)):
            return
        state_of(world).check_cloths()
        check_water(world)
        for name in ("absorbed", "wetness"):
            world.particles.add_column(name, float, 0.0)
        store, fluids = water_store(world), dict(liquids(world))
        rows, corners = _touching(world)
        taken, drops = np.zeros(len(store), bool), list[tuple[Fluid, Floats, Floats, float]]()
        gravity = math.hypot(*world.gravity)
        down = world.gravity / (gravity or 1.0)
        for entity, (cloth, towel) in towels:
            held, stain = world.particles["absorbed"][cloth.rows], Stain(world, cloth, towel, fluids)
            room = towel.capacity * cloth.run_state.shape.shares()
            own = (corners[:, 0] >= cloth.rows.start) & (corners[:, 0] < cloth.rows.stop) & ~taken[rows]
            wet = np.zeros(len(held), bool)
            wet[corners[own] - cloth.rows.start] = True
            stain.rinse(rows[own], corners[own] - cloth.rows.start, held, dt)
            wanted = wet * np.maximum(room - held, 0.0) * -math.expm1(-towel.rate * dt)
            # The particles that touch the thirstiest cloth go first.
            thirst = np.bincount(rows[own], wanted[corners[own] - cloth.rows.start].sum(axis=1), len(store))
            order = np.argsort(-thirst, kind="stable")[: np.count_nonzero(thirst)]
            masses = np.zeros(max(fluids, default=0) + 1)
            masses[list(fluids)] = [fluid.particle_mass for fluid in fluids.values()]
            offered = masses[store.owner[order]]
            if len(chosen := order[np.cumsum(offered) - offered < wanted.sum() - towel.run_state.taken]):
                taken[chosen], towel.run_state.source = True, int(store.owner[chosen[0]])
                towel.run_state.taken += float(offered[: len(chosen)].sum())
                stain.take(chosen)
            if soaked := min(towel.run_state.taken, float(wanted.sum())):
                stain.soak_in(gains := wanted * (soaked / wanted.sum()))
                held += gains
                towel.run_state.taken -= soaked
            wick(
                cloth.positions.T.copy(),
                np.array(cloth.edges, np.int64),
                room,
                held,
                stain.dye,
                down,
                (towel.spread, towel.retention, towel.seep),
                dt,
            )
            if (fluid := fluids.get(towel.run_state.source)) is not None:
                drops += [(fluid, *drop) for drop in _drip(world, cloth, towel, stain, fluid, held, room, wet, down)]
            cloth.run_state.carry(held)
            stain.show(room)
            world.particles["wetness"][cloth.rows] = np.divide(held, room, out=np.zeros(len(held)), where=room > 0)
            towel.run_state.absorbed = float(held.sum()) + towel.run_state.taken + towel.run_state.gathered
            world.record("absorbed", towel.run_state.absorbed, entity)
        remove_water(world, taken)
        for fluid, place, velocity, concentration in drops:
            fluid.run_state.add(place[None], velocity, concentration)


def _touching(world: World) -> tuple[Ints, Ints]:
    """Pairs of a particle's row in the water's store, and the rows (k, 3) of a face that it touches."""
    step = (now := frame_of(world)).step
    intact = now.weighed and len(water_store(world)) and len(water_store(world)) == step.water.size
    if not intact or step.sheets is None or not len(step.sheets.face):
        return np.zeros(0, np.int64), np.zeros((0, 3), np.int64)
    rows = np.repeat(step.rows, np.diff(step.sheets.first[:-1]))
    corners = step.sheets.corners[step.sheets.face]
    gaps = np.empty(len(rows))
    measure_gaps(columns_of(world).position, rows, particles_of(world).position, step.sheets, gaps)
    touching = gaps < TOUCHING * step.water.spacing
    return rows[touching], corners[touching]


def _drip(
    world: World,
    cloth: Cloth,
    towel: Absorbent,
    stain: Stain,
    fluid: Fluid,
    held: Floats,
    room: Floats,
    wet: Bools,
    down: Floats,
) -> list[tuple[Floats, Floats, float]]:
    """What overfills the cloth is gathered, and falls in whole particles from where it came, as there is room."""
    over = np.maximum(held - room, 0.0)
    stain.run_out(over, held)
    held -= over
    towel.run_state.taken += float(over[wet].sum())  # under water it only goes round again
    towel.run_state.gathered += float(over[~wet].sum())
    if towel.run_state.taken > 2 * fluid.particle_mass:
        towel.run_state.gathered, towel.run_state.taken = (
            towel.run_state.gathered + towel.run_state.taken - fluid.particle_mass,
            fluid.particle_mass,
        )
    chances, drops = over * ~wet, list[tuple[Floats, Floats, float]]()
    count = min(int(towel.run_state.gathered / fluid.particle_mass), int(np.count_nonzero(chances)))
    others = water_store(world).position
    for index in world.rng.choice(len(over), count, replace=False, p=chances / chances.sum()) if count else ():
        ways = np.array([down, -down]) * DROP_GAP * fluid.spacing  # on top, if the cloth lies on something
        clear = is_reachable(world, cloth.positions[index] + 1e-3 * ways, cloth.positions[index] + 1.3 * ways)
        place = cloth.positions[index] + ways[clear.argmax()]
        nearest = np.linalg.norm(np.vstack([others, *(drop[0] for drop in drops)]) - place, axis=1).min(initial=np.inf)
        if clear.any() and nearest > TOUCHING * fluid.spacing:
            drops.append((place, cloth.velocities[index].copy(), stain.drip(fluid)))
            towel.run_state.gathered -= fluid.particle_mass
    return drops
