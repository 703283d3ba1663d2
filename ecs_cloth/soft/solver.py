"""What the solvers of solids share: their strain and stress, by particle and in the history."""

import math
from typing import Any, NamedTuple, Self

from ecs_cloth import Cloth, World
from ecs_cloth.ext import Solver
from ecs_cloth.ext.checks import Floats
from ecs_cloth.ext.simd import Vector, along, dot, get_point, inline, kernel, padded_points

from .solid import COLUMNS


class Fields(NamedTuple):
    """By particle, in arrays (n, 4). A symmetric tensor is two of them: (xx, yy, zz) and (xy, yz, zx)."""

    stretch: tuple[Floats, Floats]  # F Fᵀ
    stress: tuple[Floats, Floats]  # Pa, Cauchy's
    forces: Floats  # N

    @classmethod
    def empty(cls, count: int) -> Self:
        """For so many particles."""
        a, b, c, d, forces = (padded_points(count) for _ in range(5))
        return cls((a, b), (c, d), forces)


class SolidSolver(Solver):
    """The base of a solid's solver. A subclass writes `job` and `survey`."""

    cloth: Any

    def __init__(self, cloth: Cloth) -> None:
        super().__init__(cloth)
        self._fields = Fields.empty(len(cloth.run_state.shape.points))

    def survey(self, fields: Fields) -> float:
        """Fill these in for the solid as it is now, and return its elastic energy in J."""
        raise NotImplementedError(f"{type(self).__name__} must define survey(self, fields)")

    @classmethod
    def fields_of(cls, solid: Cloth) -> Fields:
        """As it is now."""
        cls(solid).survey(fields := Fields.empty(len(solid.positions)))
        return fields

    def follow(self, world: World) -> None:
        cloth = self.cloth
        if (cloth.rest_lengths != cloth.initial_lengths).any() or (cloth.stiffness_scale != 1).any():
            raise ValueError(
                f"{cloth.run_state.label}: a solid's stiffness is not in its edges, "
                "so their rest_lengths and stiffness_scale cannot be changed"
            )

    def measure(self, world: World) -> float:
        entity, energy = self.cloth.run_state.entity, self.survey(self._fields)
        strains, stresses = (world.particles[column][self.cloth.rows] for column in COLUMNS)
        _reduce(self._fields, strains, stresses)
        world.record("peak_principal_strain", strains.max(), entity)
        world.record("peak_stress", stresses.max(), entity)
        world.record("volume", self.cloth.volume, entity)
        return energy


@kernel
def _reduce(fields: Fields, strains: Floats, stresses: Floats) -> None:
    for i in range(len(strains)):
        square = _greatest_eigenvalue(get_point(fields.stretch[0], i), get_point(fields.stretch[1], i))
        strains[i] = math.sqrt(max(square, 0.0)) - 1.0
        diagonal, off = get_point(fields.stress[0], i), get_point(fields.stress[1], i)
        diagonal -= (along(diagonal, 0) + along(diagonal, 1) + along(diagonal, 2)) / 3
        stresses[i] = math.sqrt(1.5 * dot(diagonal, diagonal) + 3.0 * dot(off, off))


@inline
def _greatest_eigenvalue(diagonal: Vector, off: Vector) -> float:
    """By the cubic's trigonometric solution."""
    mean = (along(diagonal, 0) + along(diagonal, 1) + along(diagonal, 2)) / 3
    xx, yy, zz = along(diagonal, 0) - mean, along(diagonal, 1) - mean, along(diagonal, 2) - mean
    xy, yz, zx = along(off, 0), along(off, 1), along(off, 2)
    radius = math.sqrt((xx * xx + yy * yy + zz * zz + 2 * dot(off, off)) / 6) + 1e-60
    determinant = xx * yy * zz + 2 * xy * yz * zx - xx * yz * yz - yy * zx * zx - zz * xy * xy
    return float(mean + 2 * radius * math.cos(math.acos(min(max(determinant / (2 * radius**3), -1.0), 1.0)) / 3))
