"""Cloth in motion."""

import numpy as np

import ecs_cloth as ec

from .common import DENSITY, G, Result, irregular_cloth, irregular_sheet, scene
from .explicit import Explicit


def swing(n=64, dt=1e-5, traces=None):
    """A level sheet hung by two corners swings for 1.5 s, and then settles under drag."""
    cloth, fabric = ec.Cloth.grid(n, n, v=(0, 1, 0)), ec.Fabric(DENSITY, 2000, shear=20)
    reference = Explicit.grid(n, cloth.positions, [0, n - 1], DENSITY, 2000, 20, fabric.bend, fabric.damping, dt)
    world, entity = scene(cloth, fabric, ec.Pins("top_corners"))
    rows = []
    for frame in range(240):
        drag = 6.0 * (frame >= 90)
        world.add_component(entity, ec.Drag(drag))
        world.step()
        reference.run(world.dt, drag)
        theirs = reference.peak_strain(cloth.all_edges, cloth.initial_lengths)
        rows.append((world.time, world.peak_strain(), theirs, cloth.positions[:, 1].mean(), reference.x[:, 1].mean()))
    time, ours, theirs, our_y, their_y = np.array(rows).T
    if traces is not None:
        traces.update(time=time, strain=(ours, theirs), y=(our_y, their_y))

    def first_pass(y):
        frame = np.argmax(y < 0)
        return np.interp(0, y[[frame, frame - 1]], time[[frame, frame - 1]])

    return [
        Result("settled peak strain", ours[-30:].mean(), theirs[-30:].mean(), 0.1),
        Result("worst strain in the swing", ours.max(), theirs.max(), 0.25),
        Result("time at which it passes under the pins (s)", first_pass(our_y), first_pass(their_y), 0.02),
    ]


def _sheet(mesh, n):
    return irregular_cloth(n, n, 1, 1, v=(0, 1, 0)) if mesh else ec.Cloth.grid(n, n, v=(0, 1, 0))


def _kind(mesh):
    return "mesh" if mesh else "grid"


def free_fall(damping, distance, mesh=False, **settings):
    cloth = _sheet(mesh, 12)
    cloth.positions += distance
    world, _ = scene(cloth, ec.Fabric(damping=damping), **settings)
    world.run(seconds=1)
    fall = distance - cloth.positions[:, 2].mean()
    return [Result(f"fall in 1 s (m), {_kind(mesh)}, damping {damping}, from {distance} m", fall, G / 2, 0.005)]


def sleeve(n=24):
    """A curved garment: most of a cone, with a ripple."""
    flat, faces = irregular_sheet(n, n, 5.5, 0.6)
    radius = 0.15 + 0.2 * flat[:, 1] + 0.01 * np.sin(5 * flat[:, 0])
    return ec.Cloth.from_mesh(
        np.stack([radius * np.cos(flat[:, 0]), radius * np.sin(flat[:, 0]), -flat[:, 1]], 1), faces
    )


def weightless(cloth, name, seconds=2):
    start = cloth.positions.copy()
    world, _ = scene(cloth, gravity=(0, 0, 0))
    world.run(seconds=seconds)
    return [Result(f"drift without gravity (m), {name}", float(np.abs(cloth.positions - start).max()), None, 1e-8)]


def _throw(mesh, n, damping, **settings):
    cloth = _sheet(mesh, n)
    world, _ = scene(cloth, ec.Fabric(damping=damping), gravity=(0, 0, 0), **settings)
    x, y, _ = cloth.positions.T
    cloth.velocities = np.cross([1.0, 0.5, 3.0], cloth.positions) + np.outer(
        np.sin(7 * x) * np.cos(5 * y), [0.1, 0.1, 1]
    )
    return world, cloth


def thrown(mesh, n=16, seconds=3, **settings):
    world, cloth = _throw(mesh, n, damping=0.3, **settings)

    def momenta():
        momentum = cloth.masses[:, None] * cloth.velocities
        return momentum.sum(axis=0), np.cross(cloth.positions, momentum).sum(axis=0)

    before = momenta()
    world.run(seconds=seconds)
    change = [np.linalg.norm(new - old) / np.linalg.norm(old) for old, new in zip(before, momenta(), strict=True)]
    return [
        Result(f"change in momentum, {_kind(mesh)}", change[0], None, 1e-6),
        Result(f"change in angular momentum, {_kind(mesh)}", change[1], None, 0.005),
    ]


def energy(mesh, damping, frames=10_000, n=16, traces=None):
    """A sheet that spins and flaps. The flight of its centre of mass is left out, as it could hide growth."""
    world, cloth = _throw(mesh, n, damping)
    cloth.velocities -= np.average(cloth.velocities, axis=0, weights=cloth.masses)
    start = 0.5 * cloth.masses @ (cloth.velocities**2).sum(axis=1)
    world.run(frames)
    history, name = world.history(), f"{_kind(mesh)}, damping {damping}"
    total = (history["kinetic_energy"] + history["elastic_energy"]) / start
    if traces is not None:
        traces[name] = (history["time"], total)
    rise = (total - np.minimum.accumulate(np.r_[1.0, total])[1:]).max()
    return [Result(f"greatest rise in energy over {frames} frames, {name}", rise, None, 0.01)]
