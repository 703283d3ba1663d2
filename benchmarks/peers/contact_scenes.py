"""Scenes with contact, written against the first release's names so that it can run them too.

Garments need `ECS_CLOTH_MESHES`, a folder with `diffcloth_tshirt.obj`, `diffcloth_dress.obj` and `crane_spot.obj`.
"""

import os
from pathlib import Path

import numpy as np

import ecs_cloth as ec

MESHES = Path(os.environ.get("ECS_CLOTH_MESHES", Path(__file__).parents[3] / "shared" / "meshes"))


def icosphere(levels):
    """Of radius 1, with 20 times 4 to the power of `levels` triangles."""
    golden = (1 + 5**0.5) / 2
    points = np.array([np.roll([0, a, b * golden], k) for k in range(3) for a in (-1, 1) for b in (-1, 1)])
    near = np.linalg.norm(points[:, None] - points, axis=2) < 2.1
    faces = np.array([own for own in np.argwhere(near[:, :, None] & near & near[:, None]) if all(np.diff(own) > 0)])
    faces = np.where(np.linalg.det(points[faces])[:, None] > 0, faces, faces[:, ::-1])
    for _ in range(levels):
        sides = np.sort(np.stack([faces, np.roll(faces, -1, axis=1)], axis=2).reshape(-1, 2))
        edges, middles = np.unique(sides, axis=0, return_inverse=True)
        corners = np.hstack([faces, len(points) + middles.reshape(-1, 3)])
        faces = corners[:, [0, 3, 5, 1, 4, 3, 2, 5, 4, 3, 4, 5]].reshape(-1, 3)
        points = np.vstack([points, points[edges].mean(axis=1)])
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    return points, faces


def _sheet(world, *others, height=0.0):
    cloth = ec.Cloth.grid(48, 48, origin=(-0.5, -0.5, height), v=(0, 1, 0))
    world.create_entity(cloth, ec.Fabric.preset("cotton"), *others)


def bare(world):
    _sheet(world, ec.Pins(range(48)))


def bare_mesh(world):
    grid = ec.Cloth.grid(48, 48, v=(0, 1, 0))
    world.create_entity(ec.Cloth.from_mesh(grid.positions, grid.faces), ec.Fabric.preset("cotton"), ec.Pins(range(48)))


def itself(world):
    _sheet(world, ec.Pins(range(48)), ec.SelfCollision())


def second_sheet(world):
    """It swings into one that hangs a tenth of its length behind its pins."""
    bare(world)
    hanging = ec.Cloth.grid(48, 48, origin=(-0.5, -0.6, 0), v=(0, 0, -1))
    world.create_entity(hanging, ec.Fabric.preset("cotton"), ec.Pins(range(48)))


def box(world):
    _sheet(world, height=0.3)
    world.create_entity(ec.BoxCollider(center=(0, 0, 0), size=(0.5, 0.5, 0.5)))


def ball(world):
    _sheet(world, height=0.3)
    points, faces = icosphere(4)
    world.create_entity(ec.MeshCollider(0.25 * points, faces))


def shirt(world):
    cloth = ec.Cloth.from_file(MESHES / "diffcloth_tshirt.obj", scale=0.062, up="y", origin=(0, -0.25, 0.72))
    world.create_entity(cloth, ec.Fabric.preset("cotton"), ec.SelfCollision(), ec.Drag(1))
    world.create_entity(ec.MeshCollider.from_file(MESHES / "crane_spot.obj", scale=0.6, up="y"))


def dress(world):
    """It hangs by the highest vertex in each quarter."""
    cloth = ec.Cloth.from_file(MESHES / "diffcloth_dress.obj", scale=0.03, up="y")
    quarters = (cloth.positions[:, :2] > cloth.positions[:, :2].mean(axis=0)) @ [1, 2]
    pins = [np.where(quarters == k, cloth.positions[:, 2], -np.inf).argmax() for k in range(4)]
    world.create_entity(cloth, ec.Fabric.preset("cotton"), ec.Pins(pins), ec.Drag(10))


def balls(world, count):
    """At rest on a floor, each clear of the next."""
    world.create_entity(ec.PlaneCollider())
    for place in 0.15 * np.column_stack(np.divmod(np.arange(count), round(count**0.5))):
        world.create_entity(ec.SphereCollider(center=(*place, 0.05), radius=0.05), ec.RigidBody(mass=1))


def deforming(world, count):
    """A ball of so many vertices, which sways and twists once a second. The release has no such body."""
    from scipy.spatial import ConvexHull

    z, turn = np.linspace(-1, 1, count), np.arange(count) * np.pi * (3 - 5**0.5)
    ring, frames = np.sqrt(1 - z * z) * np.exp(1j * turn), []
    for swing in np.sin(np.arange(30) * 2 * np.pi / 30):
        moved = ring * np.exp(0.3j * swing * z) * (1 + 0.1 * swing) + 0.15 * swing * (1 + z)
        frames.append(0.25 * np.c_[moved.real, moved.imag, z])
    _sheet(world, height=0.3)
    world.create_entity(ec.MeshCollider.from_frames(frames, ConvexHull(frames[0]).simplices, 30, loop=True))


def sewn_shirt(world, fabric="knit"):
    """As `scenes/shirt.toml`."""
    cloth = ec.Cloth.from_pattern(MESHES / "garmentcode_shirt.json", 0.015)
    world.create_entity(ec.MeshCollider.from_file(MESHES / "garmentcode_body.obj", up="y"))
    world.create_entity(cloth, ec.Fabric.preset(str(fabric)), ec.Sewing(), ec.SelfCollision(), ec.Drag(5))
