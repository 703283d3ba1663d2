"""A material of a plug-in's own."""

from dataclasses import dataclass
from typing import Any, ClassVar

import ecs_cloth as ec
from ecs_cloth import ext


@ec.component("rubber")
@dataclass
class Rubber(ext.Material):
    """A thin, incompressible, neo-Hookean membrane, with no stiffness in bending. The defaults are a party balloon."""

    shear_modulus: float = 4e5  # Pa
    thickness: float = 2.5e-4  # m, at rest
    density: float = 0.23  # kg/m²
    friction: float = 0.8
    field_checks: ClassVar = {
        **dict.fromkeys(("shear_modulus", "thickness", "density"), ext.checks.positive),
        "friction": ext.checks.non_negative,
    }

    def check_shape(self, shape: Any) -> None:
        if not len(shape.triangles) or shape.triangle_edges.min() < 0:
            raise ValueError("Rubber needs a cloth of triangles; make it with Cloth.from_mesh or Cloth.from_file")
