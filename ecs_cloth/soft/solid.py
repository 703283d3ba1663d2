"""What every soft solid has, whatever it is built from."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from ecs_cloth import Cloth
from ecs_cloth.ext import ClothState, Material, StateOf, checks
from ecs_cloth.ext.checks import Bools, Floats, Ints
from ecs_cloth.ext.geometry import VolumeShape

COLUMNS = ("principal_strain", "von_mises")  # of `world.particles`


def _poisson(name: str, value: Any) -> float:
    if (ratio := checks.non_negative(name, value)) >= 0.5:
        raise ValueError(
            f"{name} must be below 0.5, not {ratio:g}: at 0.5 a solid cannot be compressed at all, "
            "so its bulk modulus is infinite. Rubber is well described by 0.45 to 0.49"
        )
    return ratio


class Elasticity(Material):
    """The base of a solid's material: `young` in Pa, `poisson`, `damping` in s, `friction`, and `thickness` in m."""

    young: float
    poisson: float
    damping: float
    is_solid = True
    field_checks: ClassVar = {
        **dict.fromkeys(("young", "thickness"), checks.positive),
        **dict.fromkeys(("damping", "friction"), checks.non_negative),
        "poisson": _poisson,
    }

    def lame(self) -> tuple[float, float]:
        """λ and μ, in Pa."""
        shear = self.young / (2 * (1 + self.poisson))
        return 2 * shear * self.poisson / (1 - 2 * self.poisson), shear


@dataclass(eq=False)
class SolidState(ClothState):
    """A solid's `run_state`."""

    shape: VolumeShape = field(init=False)

    def bulk(self) -> Bools:
        """(n,) the particles that bear its stress."""
        return self.shape.keep

    def fields(self) -> Any:
        self.owner.check_values()
        assert self.material is not None
        return self.material.solver_class.fields_of(self.owner)


class Solid(Cloth):
    """The base of soft bodies: particles throughout a volume, with a closed surface of `faces`.

    It is a `Cloth` to everything that pins, grips, touches, wets or draws one. Its edges are those of its surface.
    """

    run_state = StateOf(SolidState)
    scene_forms: ClassVar = {}

    def __init__(self, shape: VolumeShape | None = None, /) -> None:
        if not isinstance(shape, VolumeShape):
            ways = " or ".join(f"{type(self).__name__}.{method}" for method, _ in self.scene_forms.values())
            raise TypeError(f"make a solid with {ways or 'Tetrahedra, or with an Elastic on the entity of a Fluid'}")
        super().__init__(shape)

    @property
    def volume(self) -> float:
        """That which its surface now encloses, in m³."""
        a, b, c = (self.positions - self.positions[0])[self.run_state.shape.triangles.T]
        return float(np.einsum("ij,ij->", a, np.cross(b, c))) / 6 * self.run_state.shape.outward

    def strain_tensors(self) -> Floats:
        """(n, 3, 3) in the world's axes. The eigenvalues are `(length - rest) / rest` along the principal axes."""
        squares, axes = np.linalg.eigh(_matrices(*self.run_state.fields().stretch)[: len(self.positions)])
        return np.asarray(axes * (np.sqrt(squares.clip(0)) - 1)[:, None] @ axes.transpose(0, 2, 1))

    def stress_tensors(self) -> Floats:
        """(n, 3, 3) Pa: the elastic Cauchy stress in the world's axes. Tension is positive."""
        return _matrices(*self.run_state.fields().stress)[: len(self.positions)]

    def elastic_forces(self) -> Floats:
        """(n, 3) N: what its stress now does to each particle."""
        forces: Floats = self.run_state.fields().forces[: len(self.positions), :3]
        return forces

    def pieces(self) -> Ints:
        """(n,) all 0, as a solid does not tear."""
        return np.zeros(len(self.positions), np.int64)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.run_state.shape.points)} particles>"

    def check_values(self) -> None:
        if self.run_state.material is None:
            raise ValueError("a solid needs a material: add NeoHookean(young, poisson)")
        super().check_values()

    def on_attach(self) -> None:
        super().on_attach()
        for column in COLUMNS:
            self.run_state.stores.particles.add_column(column)


def _matrices(diagonal: Floats, off: Floats) -> Floats:
    (xx, yy, zz), (xy, yz, zx) = diagonal[:, :3].T, off[:, :3].T
    return np.stack([xx, xy, zx, xy, yy, yz, zx, yz, zz], axis=1).reshape(-1, 3, 3)
