"""One step of the water, as its systems share it."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ecs_cloth import World
from ecs_cloth.ext import checks, state_of
from ecs_cloth.ext.checks import Bools, Floats, Ints, read_only
from ecs_cloth.ext.simd import by_axis, padded, padded_points

from .contacts import WallContacts
from .flatness import flat_axis
from .fluid import liquids, viscosity_of
from .kernels import cells as cell_kernels
from .kernels import gradients as gradient_kernels
from .kernels import neighbours as neighbour_kernels
from .kernels import pressure as pressure_kernels
from .kernels import walls as wall_kernels
from .kernels.cells import Columns, Water
from .kernels.sheets import Sheets
from .kernels.shifting import accelerate
from .kernels.smoothing import REACH
from .kernels.viscosity import sum_moments
from .kernels.walls import Contacts, Walls
from .lists import Lists, spans_of
from .loads import load_walls
from .poisson import Convergence, Poisson
from .ranks import ALONE, ranks_of
from .solids import Surroundings
from .sorting import NO_PERIOD, cells_for
from .store import refined_rows, water_store

_ALIKE = np.zeros(0)
ONE_SIDED = 0.4  # of the area that could move; the rims of a drowned sheet seem less than this


def columns_of(world: World) -> Columns:
    return Columns(*(by_axis(water_store(world), name) for name in Columns._fields))


class WaterStep:
    """The particles as a step begins, in order of their cells. `fluid.step_of(world)` gives it to a system.

    A pressure solver reads `fills` and `accelerations`, and leaves `velocities` and `pressures`. The members that have
    no docstring are for water's own systems.
    """

    dt: float  # s

    def __init__(self, contacts: WallContacts | None = None) -> None:
        self.dt, self.water = 0.0, _water(0)
        self.lists, self.contacts = Lists(), contacts or WallContacts()  # which keeps the walls that it has built
        self.corner, self.period = np.zeros(3), NO_PERIOD
        self.sheets: Sheets | None = None
        self.speed = 0.0  # m/s, of the fastest particle or wall
        self.is_enclosed = False  # with no free surface, and nothing that gives way to even pressure; it may then suck
        self.has_outlet = False  # whether any water is beyond an `Outflow`
        self.gravity, self.threads = np.zeros(3), 1
        self.offsets: Floats | None = None
        self.is_even = True  # whether all particles have one density and viscosity
        self.on_solids: list[Ints] = []  # the contacts of each soft solid
        self.spare = np.zeros(0)
        self.trial = padded_points(0)
        self.ranks, self.volume, self.densest = ALONE, 0.0, 1.0  # of all the water: in spacings³, and in kg/m³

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

    @property
    def viscosities(self) -> Floats:
        """(n,) m²/s, writable until `Viscosity` runs. The step's length allows only for the fluids' own."""
        self.is_even = False
        return self._view(self.water.viscosity)

    @property
    def exposures(self) -> Floats:
        """(n,) 1 at a free surface, and 0 under it."""
        return read_only(self._view(self.water.exposure))

    def pairs(self) -> tuple[Ints, Ints]:
        """Each particle's number, once for each of its neighbours; and those neighbours' numbers."""
        return self.lists.pairs()

    def gradient(self, values: Floats) -> Floats:
        """(n, 3) of `values` (n,), per metre. Away from walls and surfaces it is exact for a linear field."""
        out = padded_points(self.water.size)
        self.lists.each(gradient_kernels.differentiate, self.water, self._each(values), out)
        self.ranks.share(out)
        return self._view(out)

    def accelerate(self) -> None:
        """Add the step's `accelerations` to `velocities`."""
        self.spans.each(accelerate, self.water, self.dt)

    def fill_rates(self) -> Floats:
        """(n,) 1/s: how fast `fills` rise at the present velocities, which is minus their divergence."""
        self.close_in(self.around.walls)
        rates = np.empty(self.water.size)
        self.lists.each(pressure_kernels.measure_rates, self.water, rates)
        self.ranks.share(rates)
        return rates

    def trial_fills(self, pressures: Floats) -> Floats:
        """(n,) the fills that these pressures would leave after the step, as bodies and cloth give way to them."""
        water, own, bodies = self.water, self._each(pressures), self.around.on_trial()
        self.try_pressures(water, own)
        wall_kernels.sway(water, bodies, *self.near, own, self.dt)
        self.close_in(bodies)
        rates = np.empty(water.size)
        self.lists.each(pressure_kernels.measure_rates, water._replace(velocity=self.trial), rates)
        self.ranks.share(rates)
        return self.fills + self.dt * (rates - self.dt * self._view(water.give) * (own - self.borne))

    def solve_poisson(
        self, excess: Floats, anchors: Floats, zero: Bools, enough: float, most: int
    ) -> tuple[Floats, Convergence]:
        """The change of pressure (n,), of either sign, that would take `excess` (n,) off the fills in the step.

        Each is tied towards zero by its `anchors`, a share of its neighbours' weight; or is zero, where `zero` is true.
        It goes on until the residual is cut tenfold or is under `enough`, or for `most` sweeps.
        """
        weights, none = self._each(anchors) * self._view(self.water.conductance), np.zeros(self.water.size)
        return self.solve_from(none, self._each(excess), weights, self._each(zero) > 0, False, enough, most)

    def solve_from(
        self, last: Floats, excess: Floats, anchors: Floats, given: Bools, is_sealed: bool, enough: float, most: int
    ) -> tuple[Floats, Convergence]:
        matrix = Poisson(self.lists, self.water, self.around.walls, self.contacts, anchors, self.ranks)
        source, given = excess / self.dt**2, given | self.held
        found, ending = matrix.solve(source, last, given, is_sealed, enough / self.dt**2, most)
        return found, ending._replace(residual=ending.residual * self.dt**2)

    def apply_pressures(self, pressures: Floats) -> None:
        """Change `velocities` by these pressures (n,) over the step, and push the walls and the cloth back."""
        own = self._each(pressures)
        self.try_pressures(self.water, own)
        self.water.velocity[: self.water.size] = self.trial[: self.water.size]
        wall_kernels.press(self.water, self.around.walls, *self.near, own, self.dt)

    def shift(self, offsets: Floats) -> None:
        """Have `Advect` move the particles by these (n, 3) m as well, short of any wall, at no change of velocity."""
        own = checks.broadcast("offsets", offsets, (self.water.size, 3))
        self.offsets = padded_points(self.water.size) if self.offsets is None else self.offsets
        self.offsets[: self.water.size, :3] += own

    @property
    def spacings(self) -> Floats | float:
        return self.water.spacing * self._view(self.water.scale) if len(self.water.scale) else self.water.spacing

    @property
    def borne(self) -> Floats:
        return self._view(self.water.borne)

    @property
    def held(self) -> Bools:
        return self.water.held[: self.water.size]

    @property
    def near(self) -> tuple[Contacts, int]:
        return self.contacts.found, self.contacts.count

    @property
    def is_sealed(self) -> bool:
        return self.is_enclosed and not self.has_outlet

    def can_swell(self) -> bool:
        # Whether even pressure would move something: a piston, or cloth that is dry behind.
        (c, count), bodies = self.near, self.around.on_trial()
        is_loose = (bodies.inverse_mass[c.wall[:count]] > 0) | (
            (c.wall[:count] == self.around.cloth) & (self.water.give[c.particle[:count]] > 0)
        )
        if not self.ranks.any(is_loose.any()):
            return False
        trial = c._replace(impulse=np.zeros_like(c.impulse))
        load_walls(
            self.water,
            bodies,
            trial,
            count,
            self.cells,
            self.spare,
            np.ones(self.water.size),
            np.zeros(3),
            0.0,
            1.0,
            self.ranks,
        )
        borne, areas = (np.linalg.norm(own[:, :count][:, is_loose], axis=0) for own in (trial.impulse, c.gradient))
        volumes = self.water.volume[c.particle[:count][is_loose]]
        return self.ranks.total(float(borne @ (volumes > 0) - ONE_SIDED * areas @ volumes * self.water.spacing**3)) > 0

    def try_pressures(self, water: Water, pressures: Floats) -> None:
        self.lists.each(pressure_kernels.push, water, pressures, self.dt, self.trial)
        self.ranks.share(self.trial)

    def mean(self, values: Floats) -> float:
        return self.ranks.steady_total(float((values * self.water.volume[: self.water.size]).sum())) / self.volume

    def laplacian_scale(self) -> float:
        # What makes the Laplacian right on average. It is 2% over on a lattice, and 3% under in disorder.
        (summed, volume), flat = (
            self.ranks.steady_total(np.array(sum_moments(self.water, self.spare))),
            self.water.flat_axis >= 0,
        )
        return min(max((3.0 - flat) / (summed / volume - flat), 0.9), 1.1) if volume else 1.0

    def close_in(self, walls: Walls) -> None:
        wall_kernels.close_in(
            self.water, self.ranks.whole(walls) if walls.inverse_mass.any() else walls, *self.near, True
        )

    def load_walls(self, walls: Walls, contacts: Contacts, pressures: Floats) -> Floats:
        least, count = -math.inf if self.is_enclosed else 0.0, self.contacts.count
        return load_walls(
            self.water,
            walls,
            contacts,
            count,
            self.cells,
            self.spare,
            pressures,
            self.gravity,
            least,
            self.dt,
            self.ranks,
            self.threads,
            self.on_solids,
        )

    def apply_smoothly(self, pressures: Floats, paired: Floats) -> None:
        # As `apply_pressures`, but by the corrected gradient, and on the walls' true areas.
        water, walls, gained = self.water, self.around.walls, np.zeros((3, len(self.lists)))
        before = walls.impulse.sum(axis=1)
        slopes = self.load_walls(walls, self.contacts.found, pressures)
        self.lists.each(gradient_kernels.push_smoothly, water, pressures, paired, slopes, self.dt, gained)
        self.ranks.share(water.velocity)
        if not self.has_outlet:  # these forces are not in pairs, so their sum is a little off
            made = gained.sum(axis=1) * water.spacing**3 + walls.impulse.sum(axis=1) - before
            most = self.mean(np.abs(pressures))  # so that those under pressure give it back much alike
            sums = self.ranks.steady_total(np.append(made, gradient_kernels.pressed_mass(water, pressures, most)))
            gradient_kernels.take_back(water, pressures, most, sums[:3] / (sums[3] or 1.0))
        water.smooth[: water.size] = pressures

    def average(self, values: Floats) -> Floats:
        out = np.empty(self.water.size)
        self.lists.each(neighbour_kernels.average, self.water, self._each(values), out)
        self.ranks.share(out)
        return out

    def _each(self, values: ArrayLike) -> Floats:
        own = np.asarray(values, float)
        return np.require(
            own if own.shape == (self.water.size,) else np.broadcast_to(own, self.water.size), None, ("C", "W")
        )

    def _view(self, values: NDArray[Any]) -> Floats:
        return values[: self.water.size, :3] if values.ndim == 2 else values[: self.water.size]

    def sort(self, world: World) -> None:
        # Take the particles in from the store, and find the walls near them.
        fluids, size, store = liquids(world), len(water_store(world)), columns_of(world)
        self.ranks, widest, refined = ranks_of(water_store(world)), fluids[0][1].run_state.spacing, refined_rows(world)
        if len(self.water.row) < size:
            room = size * 5 // 4 if self.water.size or self.ranks is not ALONE else size
            self.water, self.spare, self.trial = _water(room), padded(room), padded_points(room)
        is_mixed = refined is not None
        water = self.water = self.water._replace(
            size=size,
            label=self.water.row if self.ranks is ALONE else np.empty(size, np.int64),
            spacing=widest / 2 if is_mixed else widest,
            widest=widest,
            scale=padded(size) if is_mixed else _ALIKE,
            flat_axis=flat_axis(world),
            is_uniform=len({(fluid.density, viscosity_of(fluid)) for _, fluid in fluids}) == 1,
        )
        self.is_even = water.is_uniform
        self.gravity, self.offsets, self.threads = np.array(world.gravity), None, state_of(world).threads
        self.cells, self.bounds = cells_for(
            store.position, size, REACH * widest, water.row, self.corner, self.period, self.ranks
        )
        if refined is not None:
            water.scale[:size] = 2 - refined[self.rows]
        densities, viscosities = np.ones((2, fluids[-1][0] + 1))
        for entity, fluid in fluids:
            densities[entity], viscosities[entity] = fluid.density, viscosity_of(fluid)
        self.spans = spans_of(water, self.threads)
        self.spans.each(cell_kernels.take_in, water, store, world.gravity, densities, viscosities)
        self.ranks.follow(water_store(world), water)
        self.volume = self.ranks.total(float(water.volume[:size].sum(dtype=float)))
        self.densest = self.ranks.greatest(float(1 / water.mobility[:size].min()))
        self.around = Surroundings(world)
        if water.flat_axis >= 0:  # or the water would turn a body out of the plane
            self.around.walls.pivot[water.flat_axis] = water.position[water.flat_axis, 0]
        reach = widest + 2 * (self.speed + self.around.speed) * self.dt
        self.contacts.find(self.around, water, self.cells, self.bounds, reach, state_of(world).threads)


def _water(room: int) -> Water:
    points = ("point", "velocity", "acceleration", "gradient")
    numbers = "mobility viscosity density_ratio stiffness closing pressure smooth conductance exposure"
    arrays = {
        **{name: padded_points(room) for name in points},
        **{name: padded(room) for name in numbers.split()},
        **{name: padded(3, room, dtype=np.float32) for name in ("straight", "crossed")},
        **{name: padded(room, dtype=np.float32) for name in ("give", "borne", "volume")},
        "closure": padded_points(room, np.float32),
    }
    rows = np.zeros(room, np.int64)
    return Water(
        0, 1.0, 1.0, -1, True, rows, rows, scale=_ALIKE, position=padded(3, room), held=np.zeros(room, bool), **arrays
    )
