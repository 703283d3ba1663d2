"""Grid stiffness: that of each yarn, cell and joint, and the fastest vibration that they allow."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ...checks import Floats, Ints
from ...components.cloth_state import ClothState
from ...components.fabric import Fabric
from ...geometry.grid import GridShape
from ...kernels.arguments import packed
from ...kernels.jit import inline, kernel
from ...kernels.memory import padded, padded_copy, whole_lanes
from ...kernels.wavefront import MOST_WORKERS
from ..change_detection import Inputs
from .cycle import grid_energy, relax_grid
from .grid_damage import GridDamage, follow_damage
from .grid_forces import LONGEST_STRIDE, SCRATCH_ROWS, Grid
from .laws import SHORTEST_REST, SHORTEST_TANGENT, Cell, SolverState
from .measured import SHEAR, WARP, WAYS, WEFT, Law
from .model import Limits, Model, Tuning, added_up, most_by_region, softening, sum_at
from .moduli import Moduli

ROWS_A_WORKER = 20  # each must keep a stride and a little more behind the last
LEAST_SHARED = 2000  # particles; fewer would spend the time saved on passing rows between cores


class Yarns(NamedTuple):
    """Pairs are for the weft and the warp."""

    rows: int
    columns: int
    links: Ints  # (2, n) each particle's right and down edge, or -1
    cells: Ints  # (2, n) how many cells lie along each of those, but at least 1
    step: tuple[float, float]  # m
    shortest: tuple[float, float]  # m; an edge drawn in further gets no stiffer
    half_width: tuple[float, float]  # m


@inline
def _width(yarns: Yarns, inputs: Inputs, way: int, particle: int) -> float:
    edge = yarns.links[way, particle]
    return float(yarns.cells[way, particle] * yarns.half_width[way]) if edge >= 0 and inputs.live[edge] else 0.0


@inline
def _at(values: Floats, index: int) -> float:
    return float(values[index]) if index >= 0 else 0.0


@kernel
def _tune(
    grid: Grid, yarns: Yarns, inputs: Inputs, m: SolverState, regions: Ints, moduli: Floats, rigidities: Floats
) -> tuple[float, float, float]:
    """Returns bounds on the squared frequency of stretch with shear, of bending, and of shear, in 1/s².

    They are row sums of the stiffness matrix (Gershgorin's theorem), so they hold however the cloth lies.
    `regions` are (WAYS, slots), and the last two are by region and way.
    """
    fastest = fastest_bend = fastest_shear = 0.0
    for row in range(yarns.rows):
        for column in range(yarns.columns):
            particle, at = row * yarns.columns + column, row * grid.pitch + column
            whole, stretching, bending, shearing = True, 0.0, 0.0, 0.0
            for way in range(2):
                edge, width = yarns.links[way, particle], _width(yarns, inputs, way, particle)
                step, onward, sideways = (grid.pitch, yarns.columns, 1) if way else (1, 1, yarns.columns)
                rest = inputs.rest_length[edge] if width else yarns.step[way]
                length = max(rest, yarns.shortest[way])
                grid.rest[way, at], modulus = rest, moduli[regions[way, at], way]
                grid.stretch[way, at] = modulus * inputs.stiffness_scale[edge] * width / length if width else 0.0
                whole = whole and width > 0.0 and row + 1 < yarns.rows and column + 1 < yarns.columns
                whole = whole and _width(yarns, inputs, way, particle + sideways) > 0.0

                stiffness, next_width = 0.0, _width(yarns, inputs, way, particle + onward) if width else 0.0
                next_rest = inputs.rest_length[yarns.links[way, particle + onward]] if next_width else 0.0
                if min(rest, next_rest) >= yarns.shortest[way]:  # an edge that is drawn in has no direction to bend
                    rigidity = min(rigidities[regions[way, at], way], rigidities[regions[way, at + step], way])
                    stiffness = rigidity * min(width, next_width) * 2 / (rest + next_rest)
                grid.bend[way, at] = stiffness

                stretching += 2 * (grid.stretch[way, at] + _at(grid.stretch[way], at - step))
                for back in range(3):  # the three joints that it belongs to
                    start = at - back * step
                    if start >= 0 and grid.bend[way, start]:
                        before, after = (
                            1 / grid.rest[way, start],
                            1 / (grid.rest[way, start + step] if back else next_rest),
                        )
                        share = before * (back < 2) + after * (back > 0)
                        bending += grid.bend[way, start] * 2 * (before + after) * share / SHORTEST_TANGENT**2
            grid.shear[at] = moduli[regions[SHEAR, at], SHEAR] * whole
            for cell in (at, at - 1, at - grid.pitch, at - grid.pitch - 1):
                shearing += 4 * _at(grid.shear, cell)
            if m.free[at]:
                fastest = max(fastest, (stretching + shearing) * m.inverse_mass[at])
                fastest_shear = max(fastest_shear, shearing * m.inverse_mass[at])
                fastest_bend = max(fastest_bend, bending * m.inverse_mass[at])
    return fastest, fastest_bend, fastest_shear


class GridModel(Model):
    longest_stride, edge_work, kernels = LONGEST_STRIDE, 1.0, (relax_grid, grid_energy)

    def __init__(self, grid: GridShape) -> None:
        self.columns, self.pitch = grid.columns, whole_lanes(grid.columns)
        self.slots = grid.rows * self.pitch
        if len(grid.points) >= LEAST_SHARED:
            self.workers = min(max(grid.rows // ROWS_A_WORKER, 1), MOST_WORKERS)
        self.dashpots = padded(3, self.slots)
        across, down = grid.step
        shortest, halves = (
            (SHORTEST_REST * across, SHORTEST_REST * down),
            (grid.cell_area / 2 / across, grid.cell_area / 2 / down),
        )
        self._yarns = packed(
            Yarns(grid.rows, grid.columns, grid.links, grid.cells_by_yarn(), grid.step, shortest, halves)
        )
        squares, lean = across**2 + down**2, 2 * across * down * grid.cosine / (across**2 + down**2)
        least, self._grid = 0.004 * squares, grid
        self._cell = Cell(1 - lean, 1 + lean, least, unit=4 * grid.cell_area / math.sqrt(4 * squares + least))

    def set_precision(self, dtype: DTypeLike) -> None:
        size, self.precision = self.slots + self.pitch, dtype
        rest, stretch, bend, tautest = (padded(2, size, dtype=dtype) for _ in range(4))
        shear, scratch = padded(size, dtype=dtype), padded(self.workers, SCRATCH_ROWS, 3, self.pitch, dtype=dtype)
        tautest[:] = math.inf
        self._elements = packed(Grid(self.pitch, rest, stretch, bend, shear, tautest, self._cell, scratch))

    def named_dashpots(self) -> dict[str, Floats]:
        """By the particle at which the edge or the cell starts."""
        return dict(zip(("weft", "warp", "shear"), self.unpadded(self.dashpots), strict=True))

    def tune(self, fabric: Fabric, moduli: Moduli, inputs: Inputs, state: SolverState, limits: Limits) -> Tuning:
        elements, regions = self._elements, self._regions_of(moduli)
        linear = moduli.linear * (1, 1, self._grid.cell_area / self._cell.unit**2)
        fastest, fastest_bend, shearing = _tune(elements, self._yarns, inputs, state, regions, linear, moduli.bend)
        fastest *= 1 + (moduli.coupling / np.sqrt(moduli.linear[:, :SHEAR].prod(axis=1))).max()
        soft, soft_bend = softening(fastest, limits.hard), softening(fastest_bend, limits.hard)
        for values, factor in ((elements.stretch, soft), (elements.shear, soft), (elements.bend, soft_bend)):
            if factor < 1:
                values *= factor
        self._sound: Floats | None = None
        tuning = Tuning(elements, fastest * soft, fastest_bend * soft_bend, soft, soft_bend < 1, shearing * soft)
        if not moduli.needs_law:
            return tuning
        steepened = added_up(tuning.stretching, self._shares(moduli, regions, state))
        tuning = tuning._replace(regions=regions, steepened=steepened)
        if not moduli.poisson:
            return tuning
        coupling, grid = np.zeros(self.slots), self._grid
        whole = np.append(inputs.live, True)[grid.triangle_edges].reshape(-1, 6).all(axis=1)
        coupling[self.slot_of(grid.triangles[::2, 0])] = soft * grid.cell_area * whole
        return tuning._replace(weave=padded_copy(np.tile(coupling * moduli.coupling[regions[SHEAR]], (2, 1))))

    def _regions_of(self, moduli: Moduli) -> Ints:
        """(WAYS, slots)"""
        regions, grid = np.zeros((WAYS, self.slots), np.int16), self._grid
        if len(moduli.linear) > 1:
            regions[grid.is_warp * 1, self.slot_of(grid.edges[:, 0])] = moduli.of_edges
            regions[SHEAR, self.slot_of(grid.triangles[::2, 0])] = moduli.of_faces.reshape(-1, 2).min(axis=1)
        return regions

    def _shares(self, moduli: Moduli, regions: Ints, state: SolverState) -> Floats:
        """(regions, WAYS) 1/s²: each way's part in the row sums of `_tune`."""
        shares, pitch, elements = [], self.pitch, self._elements
        for way, stiffness, corners in (
            (WEFT, 2 * elements.stretch[WEFT], (0, 1)),
            (WARP, 2 * elements.stretch[WARP], (0, pitch)),
            (SHEAR, 4 * elements.shear, (0, 1, pitch, pitch + 1)),
        ):
            used = np.flatnonzero(stiffness)
            slots = used + np.array(corners)[:, None]
            sums = sum_at(slots, stiffness[used], len(state.free)) * state.inverse_mass * state.free
            shares.append(most_by_region(moduli, regions[way, used], sums[slots].max(axis=0)))
        return np.transpose(shares)

    def follow_damage(
        self, cloth: ClothState, tuning: Tuning, state: SolverState, is_sound: bool, law: Law | None
    ) -> GridDamage:
        grid, yarns, edges = self._elements, self._yarns, cloth.damage()
        given = edges, yarns.links, yarns.cells, yarns.half_width, self.dashpots
        if is_sound:
            return GridDamage._make([*given, *np.zeros((3, 2, 0)), law])
        if self._sound is None:
            self._sound = np.vstack([grid.stretch, grid.bend, grid.shear])
        damage = GridDamage(*given, padded(2, self.slots), np.ones((2, self.slots + self.pitch)), self._sound, law)
        rest = self.unpadded(grid.rest)
        limit = np.where(yarns.links < 0, np.inf, 1 + edges.threshold[yarns.links]).reshape(rest.shape)
        # A little early, so that rounding cannot hide a yarn.
        np.divide((1 + 1e-12) / limit, rest, out=self.unpadded(damage.trigger), where=rest > 0)
        if edges.damage.any():
            follow_damage(grid, packed(damage), state)
        return damage
