"""One step of the water, as its systems share it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..checks import Bools, Floats, Ints, read_only
from ..kernels.memory import padded, padded_points
from .contacts import WallContacts
from .fluid import Fluid, water_store
from .kernels import cells as cell_kernels
from .kernels import pressure as pressure_kernels
from .kernels import walls as wall_kernels
from .kernels.cells import Columns, Water
from .kernels.sheets import Sheets
from .kernels.smoothing import REACH
from .lists import Lists
from .solids import Surroundings
from .sorting import NO_PERIOD, cells_for

if TYPE_CHECKING:
    from ..world import World


def columns_of(world: World) -> Columns:
    columns = water_store(world._tables)._columns
    return Columns(*(columns[name].data for name in Columns._fields))


class WaterStep:
    """The particles as a step begins, in order of their cells. `fluid.step_of(world)` gives it to a system.

    A pressure solver reads `fills` and `accelerations`, and leaves `velocities` and `pressures`.
    """

    dt: float  # s

    def __init__(self) -> None:
        self.dt, self._water = 0.0, _water(0)
        self._lists, self._contacts = Lists(), WallContacts()
        self._corner, self._period = np.zeros(3), NO_PERIOD
        self._sheets: Sheets | None = None
        self._speed = 0.0  # m/s, of the fastest particle or wall
        self._is_enclosed = False
        self._spare = np.zeros(0)
        self._trial = padded_points(0)

    @property
    def rows(self) -> Ints:
        """(n,) each particle's row in the store."""
        return read_only(self._water.row[: self._water.size])

    @property
    def positions(self) -> Floats:
        """(n, 3) m"""
        return read_only(self._view(self._water.point))

    @property
    def velocities(self) -> Floats:
        """(n, 3) m/s, writable. The particles move with whatever it holds when `Advect` runs."""
        return self._view(self._water.velocity)

    @property
    def accelerations(self) -> Floats:
        """(n, 3) m/s², writable: gravity, forces and viscosity. The pressure solver applies them."""
        return self._view(self._water.acceleration)

    @property
    def fills(self) -> Floats:
        """(n,) density over the rest density, walls included."""
        return read_only(self._view(self._water.fill))

    @property
    def pressures(self) -> Floats:
        """(n,) Pa, writable. It starts as the last step left it."""
        return self._view(self._water.pressure)

    def fill_rates(self) -> Floats:
        """(n,) 1/s: how fast `fills` rise at the present velocities, which is minus their divergence."""
        water, size = self._water, self._water.size
        wall_kernels.close_in(water, self._around.walls, self._contacts.found, self._contacts.count)
        rates = np.empty(size)
        self._lists.each(pressure_kernels.measure_rates, water, rates)
        return rates

    def apply_pressures(self, pressures: Floats) -> None:
        """Change `velocities` by these pressures (n,) over the step, and push the walls back."""
        own = np.array(np.broadcast_to(pressures, self._water.size), float, order="C")
        self._lists.each(pressure_kernels.push, self._water, own, self.dt, self._trial)
        self._water.velocity[: self._water.size] = self._trial[: self._water.size]
        wall_kernels.press(self._water, self._around.walls, self._contacts.found, self._contacts.count, own, self.dt)

    def _is_near_cloth(self) -> Bools:
        if self._sheets is None or not len(self._sheets.face):
            return np.zeros(self._water.size, bool)
        return np.diff(self._sheets.first[:-1]) > 0

    def _view(self, values: NDArray[Any]) -> Floats:
        return values[: self._water.size, :3] if values.ndim == 2 else values[: self._water.size]

    def _sort(self, world: World, moving: bool = True) -> None:
        """Take the particles in from the store, and find the walls near them."""
        fluids, size, store = world.get_component(Fluid), len(water_store(world._tables)), columns_of(world)
        if len(self._water.row) < size:
            self._water = _water(room := size * 5 // 4 if self._water.size else size)
            self._spare, self._trial = padded(room), padded_points(room)
        water = self._water = self._water._replace(size=size, spacing=fluids[0][1].spacing)
        self._cells, self._bounds = cells_for(
            store.position, size, REACH * water.spacing, water.row, self._corner, self._period
        )
        densities, viscosities = np.ones((2, fluids[-1][0] + 1))
        for entity, fluid in fluids:
            densities[entity], viscosities[entity] = fluid.density, fluid._viscosity
        cell_kernels.take_in(water, store, world.gravity, densities, viscosities)
        self._around = Surroundings(world, moving)
        reach = water.spacing + 2 * (self._speed + self._around.speed) * self.dt
        self._contacts.find(self._around.poses, water, self._cells, self._bounds, reach, world._thread_count)


def _water(room: int) -> Water:
    points = {name: padded_points(room) for name in ("point", "velocity", "acceleration", "gradient")}
    numbers = {name: padded(room) for name in ("mobility", "viscosity", "fill", "stiffness", "closing", "pressure")}
    return Water(size=0, spacing=1.0, row=np.zeros(room, np.int64), position=padded(3, room), **points, **numbers)
