"""What the cases share."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import Delaunay

import ecs_cloth as ec

G = 9.81
DENSITY = 0.2


@dataclass
class Result:
    """`measured` must be within `allowed` of `exact`, as a share of it; or at most `allowed`, with no `exact`.

    A `known_defect` is expected to miss that bound. Once it meets it, the mark and the docs' limit must go.
    """

    case: str
    measured: float
    exact: float | None
    allowed: float
    known_defect: bool = False

    @property
    def error(self):
        return self.measured if self.exact is None else abs(self.measured / self.exact - 1)

    @property
    def passed(self):
        return bool(self.error <= self.allowed)

    @property
    def as_expected(self):
        return self.passed != self.known_defect and not np.isnan(self.error)


def scene(cloth, *components, **settings):
    world = ec.World(**settings)
    return world, world.create_entity(cloth, *components)


def speed(cloth):
    """RMS, in m/s."""
    return float(np.sqrt((cloth.velocities**2).sum(axis=1).mean()))


def come_to_rest(world, cloth, limit=1e-3, seconds=20):
    """Run until the RMS speed has been under `limit` for a second. Returns when that second ended, or inf."""
    start = quiet_since = world.time
    while world.time - quiet_since < 1 - 1e-9:
        if world.time - start >= seconds:
            return np.inf
        world.step()
        if speed(cloth) >= limit:
            quiet_since = world.time
    return world.time - start


def irregular_sheet(columns, rows, width, length, seed=0, regular_rows=1):
    """Points (n, 2) shaken by 0.35 of their spacing, and their Delaunay triangles. The outline stays straight."""
    random = np.random.default_rng(seed)
    x, y = np.meshgrid(np.linspace(0, width, columns), np.linspace(0, length, rows))
    x[:, 1:-1] += random.uniform(-0.35, 0.35, x[:, 1:-1].shape) * width / (columns - 1)
    y[regular_rows:-1] += random.uniform(-0.35, 0.35, y[regular_rows:-1].shape) * length / (rows - 1)
    points = np.stack([x.ravel(), y.ravel()], axis=1)
    return points, Delaunay(points).simplices


def irregular_cloth(columns, rows, width, length, v=(0, 0, -1), **options):
    points, faces = irregular_sheet(columns, rows, width, length, **options)
    return ec.Cloth.from_mesh(points @ np.array([(1, 0, 0), v]), faces)


def rope(points):
    return ec.Cloth.from_edges(points, [(k, k + 1) for k in range(len(points) - 1)])


def area(vertices, faces):
    a, b, c = vertices[faces.T]
    return float(np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2)
