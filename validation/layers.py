"""Cloth against cloth."""

import warnings

import numpy as np
import trimesh

import ecs_cloth as ec

from . import garments
from .common import Result, irregular_sheet, scene, speed
from .crossings import crossings, merged


def _watch(world, name, seconds, worlds, must_rest=True):
    """Run until everything has rested for a second, counting crossings in every frame."""
    cloths, quiet_since, worst = [cloth for _, cloth in world.get_component(ec.Cloth)], 0.0, 0
    while world.time - quiet_since < 1 and world.time < seconds:
        world.step()
        worst = max(worst, crossings(*merged(*((cloth.positions, cloth.faces) for cloth in cloths))))
        if max(map(speed, cloths)) >= 1e-3:
            quiet_since = world.time
    if worlds is not None:
        worlds.append(world)
    rest = Result(f"time to rest (s), {name}", world.time if world.time - quiet_since >= 1 else np.inf, None, 20)
    return [Result(f"most crossings in a frame, {name}", worst, None, 0), *[rest] * must_rest]


def pile(n=32, drag=2, seconds=20, worlds=None):
    world = ec.World()
    for layer in range(3):
        u, v = (np.array([np.cos(angle), np.sin(angle), 0]) for angle in (0.4 * layer, 0.4 * layer + np.pi / 2))
        sheet = ec.Cloth.grid(n, n, origin=(0, 0, 0.55 + 0.05 * layer) - (u + v) / 2, u=u, v=v)
        world.create_entity(sheet, ec.SelfCollision(), ec.Drag(drag))
    world.create_entity(ec.SphereCollider((0, 0, 0.25), 0.25), ec.PlaneCollider())
    return _watch(world, "three sheets on a sphere", seconds, worlds)


def crumple(n=64, drag=0, seconds=20, worlds=None):
    """A rippled sheet falls edge first."""
    sheet = ec.Cloth.grid(n, n, origin=(0, 0, 1.05), u=(1, 0, 0.02), v=(0, 0.05, -1))
    sheet.positions[:, 1] += 0.02 * np.sin(9 * sheet.positions[:, 0])
    world, _ = scene(sheet, ec.SelfCollision(), ec.Drag(drag))
    world.create_entity(ec.PlaneCollider())
    return _watch(world, "a crumpled sheet", seconds, worlds)


def shirt_on_spot(seconds=2, worlds=None):
    spot = ec.MeshCollider.from_file(garments.FOLDER / "crane_spot.obj", scale=0.5, up="y", friction=0.8)
    shirt, top = garments.load("diffcloth_tshirt.obj"), spot.vertices[:, 2].max()
    x, y, z = (shirt.positions - shirt.positions.mean(axis=0)).T
    shirt.place(np.stack([x, z, y.max() - y + top + 0.02], axis=1))
    world, _ = scene(shirt, ec.SelfCollision(), ec.Drag(3))
    world.create_entity(spot)
    results = _watch(world, "a shirt on a mesh", seconds, worlds, must_rest=False)
    corners, inside = trimesh.Trimesh(spot.vertices, spot.faces).triangles, 0
    for point in shirt.positions:  # the winding number, from solid angles
        a, b, c = ((corners - point) / np.linalg.norm(corners - point, axis=2, keepdims=True)).transpose(1, 0, 2)
        inside += (
            abs(np.arctan2((np.cross(a, b) * c).sum(axis=1), 1 + (a * b + b * c + c * a).sum(axis=1)).sum()) > np.pi
        )
    through = crossings(*merged((shirt.positions, shirt.faces), (spot.vertices, spot.faces)))
    through -= crossings(spot.vertices, spot.faces) + crossings(shirt.positions, shirt.faces)
    return [
        *results,
        Result("particles inside the mesh, and crossings with it", inside + through, None, 0),
        Result("force on the mesh (N)", -spot.force[2], shirt.masses.sum() * 9.81, 0.05),
    ]


def tangled(n=24):
    """A sleeve whose wall runs through itself, as a figure of eight, is hung with self-collision on."""
    flat, faces = irregular_sheet(n, n, 6.0, 0.6)
    angle, depth = flat.T
    cloth = ec.Cloth.from_mesh(np.stack([0.3 * np.cos(angle), 0.15 * np.sin(2 * angle), -depth], axis=1), faces)
    assert crossings(cloth.positions, cloth.faces) > 0
    world, _ = scene(cloth, ec.SelfCollision(), ec.Pins(np.arange(n)), ec.Drag(5))
    with warnings.catch_warnings(action="ignore", category=ec.CrossingWarning):
        world.run(seconds=2)
    return [
        Result("RMS speed after 2 s (m/s), through itself at the start", speed(cloth), None, 0.05),
        Result("worst strain, through itself at the start", world.history()["peak_strain"].max(), None, 0.05),
    ]
