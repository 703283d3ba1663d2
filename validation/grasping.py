"""Fingers that pinch and let go, and cloth that has to find its way out."""

import numpy as np

import ecs_cloth as ec
from benchmarks.peers.contact_scenes import icosphere

from .common import G, Result
from .crossings import crossings, merged


def held_strip(force, friction, driven=2, preset=None):
    """A strip that hangs between two pads, each of which is told to go 2 mm past it."""
    world, pads = ec.World(), []
    strip = ec.Cloth.grid(5, 17, size=(0.04, 0.16), origin=(0, -0.02, 0.025), u=(0, 1, 0))
    fabric = (
        ec.Fabric.preset(preset, friction=friction)
        if preset
        else ec.Fabric(0.4, 5000, thickness=0.002, friction=friction)
    )
    entity = world.create_entity(strip, fabric, ec.Pins("top"), ec.Drag(5))
    for side in (-1, 1):
        pads.append(pad := ec.BoxCollider((side * 0.011, 0, 0), (0.02, 0.06, 0.035), friction=friction))
        path = ec.Motion([(0, (side * 0.02, 0, 0)), (0.2, (side * 0.009, 0, 0))])
        world.create_entity(pad, *(path, ec.RigidBody(0.05), ec.Drive(force)) * (side < 0 or driven == 2))
    world.run(seconds=0.5)
    world.remove_component(entity, ec.Pins)
    return world, strip, pads


def coulomb(force, friction, driven=2, preset=None):
    """The strip's lowest row is pulled ever harder, until the strip has slid by 2 mm."""
    world, strip, pads = held_strip(force, friction, driven, preset)
    world.run(seconds=0.2)
    squeezes, limit, load = [abs(pad.force[0]) for pad in pads], 2 * friction * force, 0.0
    held, lowest = np.linalg.norm(strip.positions, axis=1).argmin(), strip.select("bottom")
    start = strip.positions[held, 2]
    while start - strip.positions[held, 2] < 0.002 and load < 2 * limit:
        load += limit / 100
        strip.forces[lowest, 2] -= load / len(lowest)
        world.step()
    case = f"{force:g} N, friction {friction:g}, {driven} driven, {preset or 'felt'}"
    return [
        Result(f"force on a finger (N), {case}", max(squeezes, key=lambda own: abs(own - force)), force, 0.1),
        Result(f"load at which it slips (N), {case}", load + strip.masses.sum() * G, limit, 0.15),
    ]


def pinched_fold(gap):
    """Pads on set paths gather a fold from a table, close to `gap`, lift it by 0.23 m, and open."""
    world = ec.World()
    world.create_entity(ec.PlaneCollider(friction=0.1))
    cloth = ec.Cloth.grid(15, 15, size=(0.2, 0.2), origin=(-0.1, -0.1, 0.0005), v=(0, 1, 0))
    world.create_entity(cloth, ec.Fabric(stretch=500, shear=50), ec.SelfCollision(), ec.Drag(2))
    shut, times = 0.01 + gap / 2, (0, 0.15, 0.6, 1.2, 1.5, 1.6)
    path = np.array([(0.04, 0.04, shut, shut, shut, 0.05), [0] * 6, (0.03, 0.0202, 0.0202, 0.25, 0.25, 0.25)]).T
    for keys in (path, path * (-1, 1, 1)):
        pad = ec.BoxCollider(keys[0], (0.02, 0.03, 0.04), friction=2)
        world.create_entity(pad, ec.Motion(list(zip(times, keys, strict=True))))
    world.run(seconds=1.5)
    lifted, case = cloth.positions[:, 2].min(), f"gap of {1e3 * gap:g} mm"
    world.run(seconds=0.7)
    return [
        Result(f"how far it hangs below the pads (m), {case}", 0.23 - lifted, None, 0.18),
        Result(f"highest point once let go (m), {case}", cloth.positions[:, 2].max(), None, 0.1),
        Result(f"worst strain, {case}", world.history()["peak_strain"].max(), None, 0.2),
    ]


def starts_inside(depth, as_mesh=True):
    """A level sheet whose middle is within a ball of radius 0.15 m."""
    world, (points, faces) = ec.World(), icosphere(3)
    world.create_entity(ec.MeshCollider(0.15 * points, faces) if as_mesh else ec.SphereCollider((0, 0, 0), 0.15))
    cloth = ec.Cloth.grid(21, 21, size=(0.3, 0.3), origin=(-0.15, -0.15, 0.15 - depth), v=(0, 1, 0))
    world.create_entity(cloth, ec.Fabric(), ec.Drag(5))
    assert crossings(*merged((cloth.positions, cloth.faces), (0.15 * points, faces)))
    world.run(seconds=0.5)
    case = f"{1e3 * depth:g} mm into a {'mesh' if as_mesh else 'sphere'}"
    left = crossings(*merged((cloth.positions, cloth.faces), (0.15 * points, faces)))
    return [
        Result(f"crossings left, {case}", left, None, 0),
        Result(f"worst strain, {case}", world.history()["peak_strain"].max(), None, 0.1),
    ]


def edges_on(kind, radius, spacing=0.04):
    """A coarse sheet lies on a capsule or a sphere. Its faces are sampled at 231 points each."""
    world, ends = ec.World(), 0.5 * np.array([np.cos(0.3), np.sin(0.3), 0]) * (kind == "capsule")
    world.create_entity(
        ec.CapsuleCollider(-ends, ends, radius) if kind == "capsule" else ec.SphereCollider((0, 0, 0), radius)
    )
    half = 5.5 * spacing
    cloth = ec.Cloth.grid(12, 12, size=(2 * half, 2 * half), origin=(-half, -half, radius + 0.005), v=(0, 1, 0))
    world.create_entity(cloth, ec.Fabric(friction=1), ec.Drag(10))
    world.run(seconds=0.6)
    shares = np.array([(a, b, 20 - a - b) for a in range(21) for b in range(21 - a)]) / 20
    points = (shares @ cloth.positions[cloth.faces]).reshape(-1, 3)
    nearest = np.clip(points @ ends / (ends @ ends or 1), -1, 1)[:, None] * ends
    depth, case = radius - np.linalg.norm(points - nearest, axis=1).min(), f"{kind} of radius {1e3 * radius:g} mm"
    assert depth > -0.005, "it must lie there"
    return [Result(f"depth of the deepest point (mm), {case}", max(1e3 * depth, 0), None, 0.05)]
