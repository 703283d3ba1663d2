"""The material of tetrahedra, and its solver."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from ecs_cloth import Cloth, World
from ecs_cloth.ext import Job, StepLimit, checks, register_newcomer, solves
from ecs_cloth.ext.checks import Floats
from ecs_cloth.ext.geometry import VolumeShape, distinct_rows
from ecs_cloth.ext.simd import WIDTH, padded, padded_copy, padded_points, particles_of

from . import elements
from .elements import Elements, Law, Work
from .solid import Elasticity
from .solver import Fields, SolidSolver

RINGING = 0.1  # the least damping ratio of the mesh's highest mode; a slower one's is less in proportion
HEADROOM = 1.3  # the stiffening that one step a cycle can bear


def _axis(name: str, value: Any) -> str:
    if checks.text(name, value).lower() not in ("x", "y", "z"):
        raise ValueError(f'{name} must be "x", "y" or "z", not {value!r}')
    return str(value.lower())


@dataclass
class NeoHookean(Elasticity):
    """Rubber, foam or flesh, for `Tetrahedra`. At small strains it is Hooke's solid.

    In `plane_strain` each particle keeps its place at rest along that axis.
    """

    young: float  # Pa
    poisson: float
    density: float = 1000.0  # kg/m³
    _: KW_ONLY
    damping: float = 0.0  # s: a mode of ω rad/s has a damping ratio of `damping ω / 2`
    friction: float = 0.5
    thickness: float = 0.001  # m, of its surface in contact
    plane_strain: str | None = None
    field_checks: ClassVar = {
        **Elasticity.field_checks,
        "density": checks.positive,
        "plane_strain": checks.optional(_axis),
    }

    def check_shape(self, shape: Any) -> None:
        if not len(shape.tetrahedra):
            raise ValueError("NeoHookean needs Tetrahedra, and this solid has none")


@solves(NeoHookean)
class TetrahedraSolver(SolidSolver):
    checkpoint_id = "ecs_cloth.soft.tetrahedra"

    def __init__(self, cloth: Cloth) -> None:
        super().__init__(cloth)
        self._mesh: Elements = self.cloth.run_state.shape.derived(_elements)
        self._work = _work(self._mesh.particles)

    def follow(self, world: World) -> None:
        super().follow(world)
        material, shape = self.material, self.cloth.run_state.shape
        bulk, shear = material.lame()
        lightest = (self.cloth.masses / shape.volumes).min()
        frequency = math.sqrt(shape.derived(_highest_mode, round(bulk / shear, 9)) * shear / lightest)
        axis = "xyz".find(material.plane_strain or "?")
        self._law = Law(bulk, shear, max(material.damping, 2 * RINGING / frequency), frequency, axis)

    def job(self, world: World) -> Job:
        arguments = particles_of(world), self.cloth.rows.start, self._mesh, self._law, self._work
        return Job(
            elements.advance,
            arguments,
            (self.cloth.run_state.entity,),
            elements.stable_step(self._law, HEADROOM),
            work=12 * self._mesh.cells,
            every_pass=False,
            explain=self._explain,
        )

    def survey(self, fields: Fields) -> float:
        self._work.probe[: self._mesh.particles, :3] = self.cloth.positions
        return elements.survey(self._mesh, Law(*self.material.lame()), self._work, fields, padded(WIDTH))

    def _explain(self) -> StepLimit:
        if self._law.lag * self._law.frequency > 2:
            return StepLimit("the damping of its tetrahedra", "lower damping, and slow it with a Drag")
        return StepLimit("the stiffness of its smallest tetrahedra", "use larger ones, or a lower young or poisson")


def _work(count: int) -> Work:
    return Work(padded(count), padded(3, count), *(padded_points(count) for _ in range(4)))


def _elements(shape: VolumeShape) -> Elements:
    cells = shape.tetrahedra[np.argsort(shape.tetrahedra.min(axis=1), kind="stable")]
    cells = np.pad(cells, ((0, -len(cells) % WIDTH), (0, 0)), "edge")
    spans = shape.points[cells[:, 1:]] - shape.points[cells[:, :1]]
    volumes = np.linalg.det(spans) / 6 * (np.arange(len(cells)) < len(shape.tetrahedra))

    def in_eights(values: Any) -> Any:
        return values.reshape(len(cells) // WIDTH, WIDTH, -1).transpose(0, 2, 1).ravel()

    gradients, pattern = distinct_rows(in_eights(np.linalg.inv(spans).transpose(0, 2, 1)).reshape(-1, 9 * WIDTH))
    return Elements(
        padded_copy(in_eights(cells), np.int32),
        pattern * 9 * WIDTH,
        padded_copy(gradients.ravel()),
        padded_copy(volumes),
        padded_copy(1 / shape.volumes),
        padded_copy(shape.points.T),
        len(shape.tetrahedra),
        len(shape.points),
    )


def _highest_mode(shape: VolumeShape, bulk: float) -> float:
    """The square of its frequency, in 1/m², for a shear modulus and a density of 1."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    mesh, count = shape.derived(_elements), len(shape.points)
    work, scale, centred = _work(count), shape.volumes[:, None] ** -0.5, shape.points - shape.points.mean(axis=0)
    nudge = 1e-5 / np.abs(mesh.gradients).max() / scale.max()

    def stiffness(mode: Floats) -> Floats:
        work.probe[:count, :3] = centred + mode.reshape(-1, 3) * scale * nudge
        elements.find_forces(mesh, Law(bulk, 1.0), work)
        return np.ravel(work.force[:count, :3] * scale / -nudge)

    start = np.random.default_rng(0).normal(size=3 * count)
    operator = LinearOperator((3 * count, 3 * count), stiffness, dtype=float)
    (value,) = eigsh(operator, 1, which="LA", v0=start / np.linalg.norm(start), tol=1e-3, return_eigenvectors=False)
    return float(f"{value * 1.01:.3g}")  # rounded, so that a library's last bits do not change the step


register_newcomer("neo_hookean", NeoHookean)
