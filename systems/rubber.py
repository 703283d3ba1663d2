"""The solver of `Rubber`. Importing this is all that it takes: `Relax` runs every material's solver.

The energy for each unit of rest area is `mu h (I + 1 / J² - 3) / 2` (Treloar, "The Physics of Rubber Elasticity",
1975). With `G` and `g` the dot products of two sides of a triangle, at rest and now, `I = tr(g / G)` and
`J² = det(g / G)`.
"""

from typing import Any

import numpy as np

import ecs_cloth as ec
from components.rubber import Rubber
from ecs_cloth import ext

LEAST_SQUARED_AREA = 0.5  # of J²; squashed further a membrane wrinkles, and would only shorten the stable step
STIFFEST = 6.0  # times mu h: the modulus for equal stretch both ways, at rest
VISCOSITY = 0.2  # times the stable step; it quiets the vibrations that the mesh cannot resolve


@ext.inline
def sides(values: Any, corners: Any) -> Any:
    first = ext.get(values, corners[0])
    return ext.get(values, corners[1]) - first, ext.get(values, corners[2]) - first


@ext.kernel
def stretch_rubber(cycle: ext.Cycle, cloth: ext.ClothArrays, faces: Any, rest: Any, lag: float) -> None:
    for face in range(len(faces)):
        (a, b), (da, db) = sides(cloth.previous, faces[face]), sides(cloth.velocity, faces[face])
        aa, bb = ext.dot(a, a + da * (2 * lag)), ext.dot(b, b + db * (2 * lag))  # `g`, a moment ahead
        ab = ext.dot(a, b) + lag * (ext.dot(a, db) + ext.dot(da, b))
        over_aa, over_ab, over_bb, over_det, stiffness = rest[face]
        thinning = over_det / max((aa * bb - ab * ab) * over_det, LEAST_SQUARED_AREA) ** 2
        coupling = over_ab + thinning * ab
        on_second = (a * (over_aa - thinning * bb) + b * coupling) * -stiffness
        on_third = (a * coupling + b * (over_bb - thinning * aa)) * -stiffness
        ext.push(cloth, faces[face, 0], -(on_second + on_third), cycle.dt)
        ext.push(cloth, faces[face, 1], on_second, cycle.dt)
        ext.push(cloth, faces[face, 2], on_third, cycle.dt)


@ext.kernel
def stored_energy(cycle: ext.Cycle, cloth: ext.ClothArrays, faces: Any, rest: Any) -> float:
    energy = 0.0
    for face in range(len(faces)):
        a, b = sides(cloth.position, faces[face])
        aa, ab, bb = ext.dot(a, a), ext.dot(a, b), ext.dot(b, b)
        over_aa, over_ab, over_bb, over_det, stiffness = rest[face]
        area = (aa * bb - ab * ab) * over_det
        limited = max(area, LEAST_SQUARED_AREA)  # below it, `1 / J²` goes on along its tangent
        energy += stiffness / 2 * (aa * over_aa + 2 * ab * over_ab + bb * over_bb + (2 - area / limited) / limited - 3)
    return energy


@ext.solves(Rubber)
class RubberSolver(ext.Solver):
    def follow(self, world: ec.World) -> None:
        cloth, shape = self.cloth, self.cloth.run_state.shape
        whole = cloth.live[shape.triangle_edges].all(axis=1)  # a triangle with a torn edge carries nothing
        self.faces, edges = shape.triangles[whole], shape.triangle_edges[whole]
        opposite, bb, aa = cloth.rest_lengths[edges].T ** 2
        det = aa * bb - (ab := (aa + bb - opposite) / 2) ** 2
        if not (det > 0).all():
            raise ValueError(f"{cloth.run_state.label}: the rest lengths of a Rubber's triangle must enclose an area")
        modulus = self.material.shear_modulus * self.material.thickness * cloth.stiffness_scale[edges].mean(axis=1)
        stiffness = modulus * np.sqrt(det) / 2  # J
        self.rest = np.column_stack([bb / det, -ab / det, aa / det, 1 / det, stiffness])  # 1 / G, and its determinant

        # No particle vibrates faster than all its triangles' stiffest modes together would make it.
        modes = STIFFEST * stiffness * (aa + bb + opposite) / det  # N/m
        rates = np.bincount(self.faces.ravel(), np.repeat(modes, 3), len(cloth.masses)) / cloth.masses
        self.max_dt = min(1 / np.sqrt(rates.max(initial=1.0)), 1 / 2000)

    def job(self, world: ec.World) -> ext.Job:
        arguments = ext.arrays(self.cloth), self.faces, self.rest, VISCOSITY * self.max_dt
        return ext.Job(stretch_rubber, arguments, [self.cloth.run_state.entity], self.max_dt, every_pass=False)

    def energy(self, world: ec.World) -> ext.Job:
        return ext.Job(stored_energy, (ext.arrays(self.cloth), self.faces, self.rest), [self.cloth.run_state.entity])


def plugin(world: ec.World) -> None:
    """It needs no system."""
