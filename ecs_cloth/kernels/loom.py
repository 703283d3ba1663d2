"""Working out a grid's stiffness, in place."""

from typing import NamedTuple

from ..checks import Floats, Ints
from .elastic import SHORTEST_TANGENT, Motion
from .jit import inline, kernel
from .upkeep import Inputs
from .weave import Weave


class Loom(NamedTuple):
    """Pairs are for the weft and the warp."""

    rows: int
    columns: int
    links: Ints  # (2, n) each particle's right and down edge, or -1
    cells: Ints  # (2, n) how many cells lie along each of those, but at least 1
    step: tuple[float, float]  # m
    shortest: tuple[float, float]  # m; an edge drawn in further gets no stiffer
    half_width: tuple[float, float]  # m


@inline
def _width(loom: Loom, inputs: Inputs, way: int, particle: int) -> float:
    edge = loom.links[way, particle]
    return float(loom.cells[way, particle] * loom.half_width[way]) if edge >= 0 and inputs.live[edge] else 0.0


@inline
def _at(values: Floats, index: int) -> float:
    return float(values[index]) if index >= 0 else 0.0


@kernel
def tune(
    weave: Weave, loom: Loom, inputs: Inputs, m: Motion, moduli: tuple[float, float], shear: float, rigidity: float
) -> tuple[float, float]:
    """Returns bounds on the squared frequency of stretch and of bending, in 1/s².

    They are row sums of the stiffness matrix, so they hold however the cloth is turned or folded.
    """
    fastest = fastest_bend = 0.0
    for row in range(loom.rows):
        for column in range(loom.columns):
            particle, at = row * loom.columns + column, row * weave.pitch + column
            whole, stretching, bending = True, 0.0, 0.0
            for way in range(2):
                edge, width = loom.links[way, particle], _width(loom, inputs, way, particle)
                step, onward, sideways = (weave.pitch, loom.columns, 1) if way else (1, 1, loom.columns)
                rest = inputs.rest_length[edge] if width else loom.step[way]
                length = max(rest, loom.shortest[way])
                weave.rest[way, at] = rest
                weave.stretch[way, at] = moduli[way] * inputs.stiffness_scale[edge] * width / length if width else 0.0
                whole = whole and width > 0.0 and row + 1 < loom.rows and column + 1 < loom.columns
                whole = whole and _width(loom, inputs, way, particle + sideways) > 0.0

                stiffness, next_width = 0.0, _width(loom, inputs, way, particle + onward) if width else 0.0
                next_rest = inputs.rest_length[loom.links[way, particle + onward]] if next_width else 0.0
                if min(rest, next_rest) >= loom.shortest[way]:  # an edge that is drawn in has no direction to bend
                    stiffness = rigidity * min(width, next_width) * 2 / (rest + next_rest)
                weave.bend[way, at] = stiffness

                stretching += 2 * (weave.stretch[way, at] + _at(weave.stretch[way], at - step))
                for back in range(3):  # the three joints that it belongs to
                    start = at - back * step
                    if start >= 0 and weave.bend[way, start]:
                        before, after = (
                            1 / weave.rest[way, start],
                            1 / (weave.rest[way, start + step] if back else next_rest),
                        )
                        share = before * (back < 2) + after * (back > 0)
                        bending += weave.bend[way, start] * 2 * (before + after) * share / SHORTEST_TANGENT**2
            weave.shear[at] = shear * whole
            for cell in (at, at - 1, at - weave.pitch, at - weave.pitch - 1):
                stretching += 4 * _at(weave.shear, cell)
            if m.free[at]:
                fastest = max(fastest, stretching * m.inverse_mass[at])
                fastest_bend = max(fastest_bend, bending * m.inverse_mass[at])
    return fastest, fastest_bend
