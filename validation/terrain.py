"""Water on meshes and walls of particles, and ground that erodes."""

import numpy as np
import trimesh

import ecs_cloth as ec
from ecs_cloth import fluid
from ecs_cloth.fluid.kernels.mesh_walls import solid_shares
from ecs_cloth.fluid.kernels.sheets import Sheets
from scenes import fence as fence_scene

from . import garments
from .common import Result
from .water import dam, escaped, still_water, tank, wet_world

METHODS = (None, "triangles", "layer", "forces")


def spline(q):
    return np.where(q < 1, 1 - 1.5 * q**2 + 0.75 * q**3, 0.25 * np.maximum(2 - q, 0) ** 3) / np.pi


def integrals(points, vertices, faces):
    """At a spacing of 1, over every face."""
    count, out = len(faces), np.empty(len(points))
    lists = np.arange(len(points) + 2) * count, np.tile(np.arange(count), len(points)), np.zeros(0)
    solid_shares(
        np.array(points, float).T.copy(),
        Sheets(np.array(vertices, float).T.copy(), np.array(faces, np.int64), np.zeros(0), *lists, np.zeros((3, 0))),
        1.0,
        out,
    )
    return out


def half_space(cells=100):
    heights, random = np.array([0.05, 0.3, 0.5, 1.0, 1.5]), np.random.default_rng(0)
    points, r = np.c_[random.uniform(-1, 1, (5, 2)), heights], np.linspace(0, 2, 200_001)
    exact = [np.trapezoid(spline(r) * 2 * np.pi * r * np.maximum(r - z, 0), r) for z in heights]  # caps of spheres
    results = []
    for side in (1, cells):
        plane = ec.Cloth.grid(side + 1, side + 1, (8, 8), (-4, 4, 0), v=(0, -1, 0))
        found = integrals(points, plane.positions, plane.faces)
        results += [
            Result(f"half space of {2 * side**2:,} triangles, {z} spacings off", a, b, 0.01)
            for z, a, b in zip(heights, found, exact, strict=True)
        ]
    return results


def corners(cells=120):
    """Outside and inside a cube, at an edge and at a vertex, against a sum over a fine lattice."""
    cube, results = trimesh.creation.box((10, 10, 10)).apply_translation((-5, -5, -5)), []
    offsets = (np.indices((cells,) * 3).reshape(3, -1).T + 0.5) * 4 / cells - 2
    weights = spline(np.linalg.norm(offsets, axis=1)) * (4 / cells) ** 3
    places = {
        "convex edge": (0.3, 0.4, -5),
        "convex vertex": (0.2, 0.3, 0.1),
        "concave edge": (-0.5, -0.7, -5),
        "concave vertex": (-0.5, -0.4, -0.8),
    }
    for name, point in places.items():
        within, room = (point + offsets < 0).all(axis=1), "concave" in name
        (found,) = integrals([point], cube.vertices, cube.faces[:, ::-1] if room else cube.faces)
        results.append(Result(f"integral at a {name}", found, weights[within != room].sum(), 0.05))
    return results


def mesh_tank(*size, levels=2):
    box = trimesh.creation.box(size).apply_translation(np.divide(size, 2))
    for _ in range(levels):
        box = box.subdivide()
    return ec.MeshCollider(box.vertices, box.faces)


def still_in_a_mesh(width=0.4, depth=0.3, seconds=5):
    return still_water(width, depth, seconds=seconds, walls=mesh_tank(width, width, 2 * depth))


def leaks(method, across=16, seconds=1.5):
    size = (2, 0.25, 1.5)
    (world, water), lost = (
        dam(across, walls=(mesh_tank(*size) if method else tank(*size), fluid.Wall(method=method))),
        0,
    )
    while world.time < seconds:
        world.step()
        lost = max(lost, escaped(water, size))
    return [Result(f"particles outside a tank of {method or 'a formula'}, in any frame", lost, None, 0)]


def inside(points, vertices, faces):
    """By the winding number."""
    points, count = points[((points > vertices.min(axis=0)) & (points < vertices.max(axis=0))).all(axis=1)], 0
    for point in points:
        arms = vertices - point
        a, b, c = (arms / np.linalg.norm(arms, axis=1, keepdims=True))[faces.T]
        count += (
            abs(np.arctan2((np.cross(a, b) * c).sum(axis=1), 1 + (a * b + b * c + c * a).sum(axis=1)).sum()) > np.pi
        )
    return count


def dam_over(mesh, across=20, seconds=1.5):
    water = fluid.Fluid.block((0, 0, 0), (0.5, 0.5, 1), 0.5 / across)
    world, worst, push = wet_world(water, tank(2, 0.5, 1.5), mesh), 0, 0
    while world.time < seconds:
        world.run(10)
        worst, push = max(worst, inside(water.positions, mesh.vertices, mesh.faces)), max(push, mesh.force[0])
    assert push > 10
    return [Result("particles inside a mesh, in every tenth frame of a dam break", worst, None, 0)]


def dam_over_spot():
    spot = ec.MeshCollider.from_file(garments.FOLDER / "crane_spot.obj", scale=0.25, up="y")
    spot.vertices += np.array([1.1, 0.25, 0]) - np.array(
        [*spot.vertices[:, :2].mean(axis=0), spot.vertices[:, 2].min()]
    )
    return dam_over(spot)


def radial_forces():
    """Lone particles at rest, with no gravity, gain speed only from the wall."""
    random = np.random.default_rng(0)
    points = np.c_[
        0.2 + 0.1 * np.indices((6, 6)).reshape(2, -1).T + random.uniform(0, 0.02, (36, 2)),
        np.linspace(0.008, 0.018, 36),
    ]
    water = fluid.Fluid(0.02, points)
    wet_world(water, (tank(1, 1, 1), fluid.Wall(method="forces")), gravity=(0, 0, 0)).step()
    assert (water.velocities[:, 2] > 0).all()
    along = np.linalg.norm(water.velocities[:, :2], axis=1) / water.velocities[:, 2]
    return [Result("force along a flat wall of radial forces, over that across it", along.max(), None, 0.001)]


def gully(seconds=2.5, fence=False, **changes):
    world = fence_scene.build(fence, **changes)
    start = (ground := world.component_for_entity(2, ec.HeightfieldCollider)).heights.copy()
    least = 0.0
    while world.time < seconds:
        world.step()
        least = min(least, world.stores["water"].sediment.min(initial=0.0))
    history, change = world.history(1), ground.heights - start
    gained, moved = (1600 * np.trapezoid(np.trapezoid(values, dx=0.02), dx=0.02) for values in (change, np.abs(change)))
    balance = abs(gained + history["sediment"][-1] + history["sediment_out"][-1]) / moved
    return {"balance": balance, "least": least, "cut": world.history(2)["cut"][-1], "out": history["sediment_out"][-1]}


def erosion(seconds=2.5):
    changes = ({}, {"slope": 0.3}, {"speed": 1.0}, {"hardness": 3.0}, {"fence": True})
    usual, steep, fast, hard, fenced = runs = [gully(seconds=seconds, **change) for change in changes]
    return [
        Result("soil unaccounted for, over that moved", max(run["balance"] for run in runs), None, 1e-6),
        Result("most negative sediment (kg)", abs(min(run["least"] for run in runs)), None, 0),
        Result("soil cut, over that at twice the slope", usual["cut"] / steep["cut"], None, 0.9),
        Result("soil cut, over that at twice the flow", usual["cut"] / fast["cut"], None, 0.9),
        Result("soil cut at three times the hardness, over the usual", hard["cut"] / usual["cut"], None, 0.9),
        Result("soil lost past a silt fence, over the open gully's", fenced["out"] / usual["out"], None, 0.8),
    ]


def settling(width=0.24, depth=0.24):
    """Clear water rests on soil; it is then made evenly muddy, and soil reaches the bed at concentration x speed."""
    ground, soil = ec.HeightfieldCollider(np.zeros((9, 9)), (width, width)), fluid.Erodible(settling=0.04)
    water = fluid.Fluid.block((0, 0, 0), (width, width, depth), 0.02)
    world = wet_world(water, (ground, soil), ec.BoxCollider((width / 2, width / 2, 0), (width, width, 2), inside=True))
    world.run(seconds=2)
    eroded, store = np.abs(ground.heights).max(), world.stores["water"]
    store.sediment = 10 * 0.02**3
    world.run(seconds=2)
    speed = world.history(2)["fill"][-1] / (10 * width**2 * 2)
    store.sediment = np.abs(water.positions[:, 2] - 0.75 * depth) < 0.02
    before = np.average(water.positions[:, 2], weights=store.sediment)
    soil.density = 1e9  # so that this much soil leaves the bed as it is
    world.run(seconds=1)
    return [
        Result("height that still water erodes (m)", eroded, None, 0),
        Result("settling speed, from what reaches the bed (m/s)", speed, 0.04, 0.1),
        Result(
            "settling speed of a cloud (m/s)",
            before - np.average(water.positions[:, 2], weights=store.sediment),
            0.04,
            0.1,
        ),
    ]
