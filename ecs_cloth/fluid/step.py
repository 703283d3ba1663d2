"""One step of the water, as its systems share it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecs_cloth import World
from ecs_cloth.ext import state_of
from ecs_cloth.ext.checks import Bools, Floats, Ints, read_only
from ecs_cloth.ext.simd import by_axis, padded, padded_points

from .contacts import WallContacts
from .fluid import Fluid, viscosity_of, water_store
from .kernels import cells as cell_kernels
from .kernels import pressure as pressure_kernels
from .kernels import walls as wall_kernels
from .kernels.cells import Columns, Water
from .kernels.sheets import Sheets
from .kernels.smoothing import REACH
from .lists import Lists
from .solids import Surroundings
from .sorting import NO_PERIOD, cells_for


def columns_of(world: World) -> Columns:
    return Columns(*(by_axis(water_store(world), name) for name in Columns._fields))


class WaterStep:
    """The particles as a step begins, in order of their cells. `fluid.step_of(world)` gives it to a system.

    A pressure solver reads `fills` and `accelerations`, and leaves `velocities` and `pressures`. The members that have
    no docstring are for water's own systems.
    """

    dt: float  # s

    def __init__(self) -> None:
        self.dt, self.water = 0.0, _water(0)
        self.lists, self.contacts = Lists(), WallContacts()
        self.corner, self.period = np.zeros(3), NO_PERIOD
        self.sheets: Sheets | None = None
        self.speed = 0.0  # m/s, of the fastest particle or wall
        self.is_enclosed = False
        self.spare = np.zeros(0)
        self.trial = padded_points(0)

    @property
    def rows(self) -> Ints:
        """(n,) each particle's row in the store."""
        return read_only(self.water.row[: self.water.size])

    @property
    def positions(self) -> Floats:
        """(n, 3) m"""
        return read_only(self._view(self.water.point))

    @property
    def velocities(self) -> Floats:
        """(n, 3) m/s, writable. The particles move with whatever it holds when `Advect` runs."""
        return self._view(self.water.velocity)

    @property
    def accelerations(self) -> Floats:
        """(n, 3) m/s², writable: gravity, forces and viscosity. The pressure solver applies them."""
        return self._view(self.water.acceleration)

    @property
    def fills(self) -> Floats:
        """(n,) density over the rest density, walls included."""
        return read_only(self._view(self.water.density_ratio))

    @property
    def pressures(self) -> Floats:
        """(n,) Pa, writable. It starts as the last step left it."""
        return self._view(self.water.pressure)

    def fill_rates(self) -> Floats:
        """(n,) 1/s: how fast `fills` rise at the present velocities, which is minus their divergence."""
        water, size = self.water, self.water.size
        wall_kernels.close_in(water, self.around.walls, self.contacts.found, self.contacts.count)
        rates = np.empty(size)
        self.lists.each(pressure_kernels.measure_rates, water, rates)
        return rates

    def apply_pressures(self, pressures: Floats) -> None:
        """Change `velocities` by these pressures (n,) over the step, and push the walls back."""
        own = np.array(np.broadcast_to(pressures, self.water.size), float, order="C")
        self.lists.each(pressure_kernels.push, self.water, own, self.dt, self.trial)
        self.water.velocity[: self.water.size] = self.trial[: self.water.size]
        wall_kernels.press(self.water, self.around.walls, self.contacts.found, self.contacts.count, own, self.dt)

    def is_near_cloth(self) -> Bools:
        if self.sheets is None or not len(self.sheets.face):
            return np.zeros(self.water.size, bool)
        return np.diff(self.sheets.first[:-1]) > 0

    def _view(self, values: NDArray[Any]) -> Floats:
        return values[: self.water.size, :3] if values.ndim == 2 else values[: self.water.size]

    def sort(self, world: World) -> None:
        # Take the particles in from the store, and find the walls near them.
        fluids, size, store = world.get_component(Fluid), len(water_store(world)), columns_of(world)
        if len(self.water.row) < size:
            self.water = _water(room := size * 5 // 4 if self.water.size else size)
            self.spare, self.trial = padded(room), padded_points(room)
        water = self.water = self.water._replace(size=size, spacing=fluids[0][1].spacing)
        self.cells, self.bounds = cells_for(
            store.position, size, REACH * water.spacing, water.row, self.corner, self.period
        )
        densities, viscosities = np.ones((2, fluids[-1][0] + 1))
        for entity, fluid in fluids:
            densities[entity], viscosities[entity] = fluid.density, viscosity_of(fluid)
        cell_kernels.take_in(water, store, world.gravity, densities, viscosities)
        self.around = Surroundings(world)
        reach = water.spacing + 2 * (self.speed + self.around.speed) * self.dt
        self.contacts.find(self.around.poses, water, self.cells, self.bounds, reach, state_of(world).threads)


def _water(room: int) -> Water:
    points = {name: padded_points(room) for name in ("point", "velocity", "acceleration", "gradient")}
    numbers = {
        name: padded(room) for name in ("mobility", "viscosity", "density_ratio", "stiffness", "closing", "pressure")
    }
    return Water(size=0, spacing=1.0, row=np.zeros(room, np.int64), position=padded(3, room), **points, **numbers)
