"""Cloth against colliders."""

import numpy as np

import ecs_cloth as ec
from components.torus import TorusCollider

from .common import G, Result, come_to_rest, scene
from .crossings import crossings, merged

WEIGHT = 0.15 * G  # N, of a square metre of cotton


def level(n, size=1.0, height=0.0, at=(0, 0)):
    return ec.Cloth.grid(n, n, size=(size, size), origin=(at[0] - size / 2, at[1] - size / 2, height), v=(0, 1, 0))


def ground(kind, friction=0.4):
    """Level, with its top at z = 0, in each way that a user can say so."""
    if kind == "plane":
        return ec.PlaneCollider(friction=friction)
    if kind == "box":
        return ec.BoxCollider((0, 0, -0.5), (8, 8, 1), friction=friction)
    if kind == "heightfield":
        return ec.HeightfieldCollider(np.zeros((9, 9)), (8, 8), (-4, -4, 0), friction)
    if kind == "mesh":
        return ec.MeshCollider([(-4, -4, 0), (4, -4, 0), (4, 4, 0), (-4, 4, 0)], [(0, 1, 2, 3)], friction)
    return TorusCollider((-1e6, 0, -1e5), 1e6, 1e5, friction)  # so large that its top is level


GROUNDS = ("plane", "box", "heightfield", "mesh", "own shape")
PROJECTILES = ("sphere", "plate", "driven sphere", "driven plate")
MISSILES = ("cloth", "sphere", "box", "capsule")


def incline(kind, seconds=10):
    """Friction 0.5, so it slips at 26.6 degrees. Gravity is tilted, rather than the ground."""

    def settled(degrees):
        world, _ = scene(cloth := level(6, 0.3, 0.004), ec.Fabric(friction=0.5))
        world.create_entity(collider := ground(kind, 0.5))
        world.run(seconds=0.2)
        world.gravity = G * np.array([np.sin(np.radians(degrees)), 0, -np.cos(np.radians(degrees))])
        world.run(seconds=0.2)
        return world, cloth, collider

    world, cloth, collider = settled(25)
    start = cloth.positions.copy()
    world.run(seconds=seconds)
    results = [
        Result(f"creep in {seconds} s at 25 degrees (m), {kind}", np.abs(cloth.positions - start).max(), None, 1e-4),
        Result(f"force on the {kind} (N)", np.linalg.norm(collider.force), WEIGHT * 0.09, 0.02),
    ]
    world, cloth, _ = settled(35)
    before = cloth.velocities[:, 0].mean()
    world.run(seconds=0.5)
    exact = G * (np.sin(np.radians(35)) - 0.5 * np.cos(np.radians(35)))
    return [
        *results,
        Result(f"acceleration at 35 degrees, {kind}", 2 * (cloth.velocities[:, 0].mean() - before), exact, 0.05),
    ]


def capstan(friction=0.3, radius=0.05, short=0.2, n=81):
    """The longer side's length at which a limp strip slips over a bar, by bisection."""

    def slips(long):
        length = short + np.pi * radius + long
        origin = (-short - np.pi * radius / 2, 0, 0)
        bar = (radius**2 - (length / (n - 1)) ** 2 / 2) ** 0.5  # so that no face starts within it
        cloth = ec.Cloth.grid(n, 2, size=(length, length / n), origin=origin, v=(0, 1, 0))
        along, across, _ = cloth.positions.T
        angle = np.clip(along / radius, -np.pi / 2, np.pi / 2)
        cloth.place(
            np.stack([radius * np.sin(angle), across, radius * np.cos(angle) - np.abs(along - angle * radius)], 1)
        )
        world, _ = scene(cloth, ec.Fabric(bend=0, thickness=0, friction=friction), ec.Drag(2))
        world.create_entity(ec.CapsuleCollider((0, -1, 0), (0, 1, 0), bar, friction))
        world.run(seconds=1.5)
        return cloth.positions[-1, 2] < -long - 0.01

    gain = np.exp(friction * np.pi)
    exact = short * gain + 2 * friction * radius * (1 + gain) / (1 + friction**2)
    low, high = 0.5 * exact, 1.6 * exact
    for _ in range(7):
        low, high = (low, middle) if slips(middle := (low + high) / 2) else (middle, high)
    return [Result("length at which it slips (m)", (low + high) / 2, exact, 0.1)]


def projectile(kind, n=24, **settings):
    """Something is fired at 30 m/s at a sheet that is held all round."""
    world, _ = scene(cloth := level(n), ec.Pins("top", "bottom", "left", "right"), gravity=(0, 0, 0), **settings)
    world.run(30 * bool(settings))  # for `extra_strain` to soften it
    start, worst = (0.013, 0.007, 0.4), -np.inf
    shape = ec.BoxCollider(start, (0.3, 0.3, 0.001)) if "plate" in kind else ec.SphereCollider(start, 0.05)
    driven = ec.Motion([(world.time, start), (world.time + 0.7 / 30, (0.013, 0.007, -0.3))])
    world.create_entity(shape, driven if "driven" in kind else ec.RigidBody(0.2, (0, 0, -30)))
    for _ in range(12):
        world.step()
        sight = shape.center + np.array([(0, 0, 0), (0, 0, -9), (1e-6, 0, -9)])
        over = np.abs(shape.center[:2]).max() < 0.3
        below = crossings(*merged((cloth.positions, cloth.faces), (sight, np.array([[0, 1, 2]]))))
        worst = max(worst, float(over and not below), float(shape.distance(cloth.positions)[0].min() < -1e-3))
    return [Result(f"whether a {kind} at 30 m/s got through", worst, None, 0)]


def thin_bar(material=None):
    """An 8 x 8 sheet, 14 cm between particles, falls on a bar of radius 2 mm that lies between two columns."""
    world, _ = scene(cloth := level(8, height=0.2), material or ec.Fabric(), ec.Drag(2))
    world.create_entity(bar := ec.CapsuleCollider((0, -1, 0), (0, 1, 0), 0.002))
    world.run(seconds=4)
    return [Result("force on a thin bar (N)", -bar.force[2], cloth.masses.sum() * G, 0.02)]


def pinched(seconds=5):
    world, _ = scene(cloth := ec.Cloth.grid(16, 16, size=(0.5, 0.5)), ec.Drag(2), gravity=(0, 0, 0))
    for side in (-1, 1):
        closing = ec.Motion([(0, (0.25, side * 0.03, -0.03)), (0.2, (0.25, side * 0.0105, -0.03))])
        world.create_entity(ec.BoxCollider((0.25, side * 0.03, -0.03), (0.12, 0.02, 0.1), friction=1), closing)
    world.run(seconds=0.25)
    world.gravity = (0, 0, -G)
    world.run(seconds=0.5)
    start = cloth.positions[23, 2]
    world.run(seconds=seconds)
    return [Result(f"creep between two pads in {seconds} s (m)", abs(cloth.positions[23, 2] - start), None, 1e-4)]


def dragged():
    """Over three overlapping boxes whose tops are level. A snag would show as a jump in the pull."""
    world, _ = scene(level(10, 0.3, 0.002), pins := ec.Pins("right"))
    for x in (0, 0.45, 0.9):
        world.create_entity(ec.BoxCollider((x, 0, -0.1), (0.5, 0.6, 0.2)))
    pulls = []
    for _ in range(150):
        pins.targets[:, 0] += 0.3 * min(world.time / 0.3, 1) * world.dt
        world.step()
        pulls.append(-pins.force[0])
    return [Result("greatest pull over the joins (N)", max(pulls[30:]), 0.4 * WEIGHT * 0.09 * (1 - 0.5 / 9), 0.15)]


def wrapped(n=24):
    """Leather, drawn down over two spheres until it is taut. There is no drag."""
    world, _ = scene(
        cloth := level(n, height=0.21), ec.Fabric.preset("leather"), pins := ec.Pins("top", "bottom", "left", "right")
    )
    for x in (-0.17, 0.17):
        world.create_entity(ec.SphereCollider((x, 0, 0), 0.2))
    for _ in range(60):
        pins.targets[:, 2] -= 0.12 / 60
        world.step()
    return [Result("time to rest over two spheres (s)", come_to_rest(world, cloth), None, 20)]


def hammock(n=16, mass=0.5):
    world, _ = scene(cloth := level(n), pins := ec.Pins("left", "right"), ec.Drag(20))
    world.create_entity(ball := ec.SphereCollider((0, 0, 0.11), 0.1), ec.RigidBody(mass), ec.Drag(10))
    return [
        Result("time to rest (s)", come_to_rest(world, cloth), None, 20),
        Result("force on the pins (N)", -pins.force[2], WEIGHT + mass * G, 0.02),
        Result("force on the ball (N)", ball.force[2], mass * G, 0.02),
    ]


def collision(other, n=12):
    """A free cloth is hit off centre."""
    world, _ = scene(cloth := level(n, 0.5), gravity=(0, 0, 0))
    velocity = np.array([0.3, 0, -2])
    if other == "cloth":
        world.create_entity(second := level(n + 1, 0.4, 0.1, at=(0.11, 0.07)))
        second.velocities = velocity
        mass = second.masses.sum()
    else:
        where = (0.1, 0.05, 0.15)
        shapes = {
            "sphere": ec.SphereCollider(where, 0.06),
            "box": ec.BoxCollider(where, (0.1, 0.15, 0.05), (0.3, 0.2, 0)),
        }
        shape = shapes.get(other) or ec.CapsuleCollider(where, np.add(where, (0.1, 0, 0.05)), 0.03)
        world.create_entity(shape, body := ec.RigidBody(mass := 0.05, velocity))
    world.run(seconds=0.5)
    given = cloth.masses @ cloth.velocities
    kept = second.masses @ second.velocities if other == "cloth" else mass * body.velocity
    error = np.linalg.norm(given + kept - mass * velocity) / np.linalg.norm(mass * velocity)
    return [Result(f"change in momentum, cloth and {other}", error if given[2] < -0.2 * mass else np.inf, None, 0.01)]


def stack(mass, seconds=20):
    """A cube is dropped 5 cm, off centre, on one of 1 kg that lies on the floor."""
    world = ec.World()
    world.create_entity(floor := ec.PlaneCollider())
    world.create_entity(ec.BoxCollider((0, 0, 0.101), (0.2, 0.2, 0.2)), ec.RigidBody(1))
    world.create_entity(top := ec.BoxCollider((0.01, 0.02, 0.35), (0.2, 0.2, 0.2)), ec.RigidBody(mass))
    world.run(seconds=seconds)
    off = np.linalg.norm(top.center - (0.01, 0.02, 0.3))
    return [
        Result(f"distance from its place after {seconds} s (m), {mass} kg on 1 kg", off, None, 0.005),
        Result(f"force on the floor (N), {mass} kg on 1 kg", -floor.force[2], (mass + 1) * G, 0.01),
    ]
