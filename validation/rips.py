"""Rips that run: their path, their force and their energy."""

import copy

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import ConvexHull, Delaunay

import ecs_cloth as ec
from ecs_cloth import fluid

from .common import DENSITY, Result, irregular_cloth, scene
from .water import wet_world

WEIGHTLESS = {"gravity": (0, 0, 0)}


def sheet(mesh, columns, rows, spacing, v=(0, 0, -1), seed=0):
    width, length = (columns - 1) * spacing, (rows - 1) * spacing
    if mesh:
        return irregular_cloth(columns, rows, width, length, v, seed=seed)
    return ec.Cloth.grid(columns, rows, size=(width, length), v=v)


def kind_of(mesh):
    return "mesh" if mesh else "grid"


def shares_of_mass(cloth):
    """By piece, the largest first."""
    return np.sort(np.bincount(cloth.pieces(), cloth.masses))[::-1] / cloth.masses.sum()


def notched_strip(mesh, speed, fps, columns=32, rows=64, seed=0, spacing=0.016):
    """Cotton with no toughness, notched through a quarter of its width."""
    cloth, pins = (
        sheet(mesh, columns, rows, spacing, seed=seed),
        ec.Pins(np.r_[:columns, -columns:0] % (columns * rows)),
    )
    world, _ = scene(cloth, ec.Fabric.preset("cotton"), pins, ec.Tearing(0.1), dt=1 / fps, **WEIGHTLESS)
    length, above = (rows - 1) * spacing, cloth.positions[:, 2] > -(rows - 1) * spacing / 2
    notch = cloth.cut((-1, 0, -length / 2), ((columns - 1) * spacing / 4, 0, -length / 2))
    straight = np.diff(above[cloth.all_edges]).sum() - notch
    while shares_of_mass(cloth)[0] > 0.9 and world.time * speed < 0.2 * length:
        pins.targets[columns:, 2] -= speed * world.dt
        world.step()
    world.run(seconds=0.05)
    case, shares = f"{kind_of(mesh)}{f' {seed}' * mesh} at {speed} m/s and {fps} fps", shares_of_mass(cloth)
    return [
        Result(f"edges lost over those of a straight cut, {case}", ((~cloth.live).sum() - notch) / straight, None, 1.5),
        Result(f"share of the mass in the larger piece, {case}", shares[0], None, 0.7),
        Result(f"share of the mass in crumbs, {case}", shares[2:].sum(), None, 0.01),
    ]


def many_notched_strips(count):
    """A fast rip with no toughness branches by chance."""
    lost = [notched_strip(True, 1, 30, seed=seed)[0].measured for seed in range(count)]
    case = "edges lost over those of a straight cut, at 1 m/s and 30 fps"
    return [Result(f"mean {case}", np.mean(lost), None, 1.5), Result(f"most {case}", max(lost), None, 1.5, True)]


def energy_lost_by_ball(mesh, fps, speed=100.0, n=24):
    """J, by 100 g that goes through a square metre of framed cotton."""
    cloth = sheet(mesh, n, n, 1 / (n - 1), v=(0, 1, 0))
    border = (np.abs(cloth.positions[:, :2] - 0.5) > 0.5 - 1e-9).any(axis=1)
    world, _ = scene(cloth, ec.Pins(border), ec.Tearing(0.2), dt=1 / fps, **WEIGHTLESS)
    world.create_entity(ec.SphereCollider((0.51, 0.52, 0.3), 0.05), body := ec.RigidBody(0.1, (0, 0, -speed)))
    world.run(seconds=1 / 30)
    assert body.velocity[2] < 0, "the ball bounced"
    return 0.05 * (speed**2 - body.velocity @ body.velocity)


def ball_through(mesh, rates=(30, 100, 300, 1000, 3000), **options):
    lost = [energy_lost_by_ball(mesh, fps, **options) for fps in rates]
    return [
        Result(f"most energy lost (J) at any frame rate, against the least, {kind_of(mesh)}", max(lost), min(lost), 0.2)
    ]


def clamped_strip(mesh, across, fabric=None, height=0.24, threshold=0.1):
    """Four times as long as it is high, and slit for one and a half heights. Rivlin and Thomas give its strain."""
    fabric, columns = fabric or ec.Fabric(DENSITY, 2000, shear=700), 4 * across
    modulus = fabric.stretch / (1 - 0.3**2 * mesh)
    toughness, cloth = fabric.stretch * threshold**2 * height / 4, sheet(mesh, columns, across, height / (across - 1))
    pins = ec.Pins(np.r_[:columns, -columns:0] % (columns * across))
    world, _ = scene(cloth, fabric, pins, ec.Tearing(threshold, toughness=toughness), **WEIGHTLESS)
    cloth.cut((-1, 0, -height / 2), (1.5 * height, 0, -height / 2))
    exact, rest = np.sqrt(2 * toughness / (modulus * height)), cloth.positions.copy()
    loads = {}
    for strain in exact * np.r_[0.05:0.85:0.05, 0.85:1.5:0.0025]:
        pins.targets[columns:, 2] = -height * (1 + strain)
        world.step()
        loads[strain] = pins.forces[columns:, 2].sum()
        if rest[cloth.all_edges[~cloth.live], 0].max() > 2.5 * height:
            break
    else:
        raise AssertionError("the strip did not rip")
    case = f"{kind_of(mesh)} of {across} across"
    return [
        Result(f"strain at the peak load, {case}", max(loads, key=loads.get), exact, 0.1),
        Result(f"strain once it has ripped for a height, {case}", strain, exact, 0.1),
    ]


def trouser(mesh, across, toughness=4.0, width=0.16, length=0.44, speed=0.1, drag=5.0, traces=None):
    """The legs are swung apart, out of the plane, and then drawn on at `speed` each."""
    rows, leg = round(length / width * across), 0.1
    cloth, pins = sheet(mesh, across, rows, width / (across - 1)), ec.Pins(np.arange(across))
    fabric, tearing = ec.Fabric(DENSITY, 2000, shear=700), ec.Tearing(0.1, toughness=toughness)
    world, entity = scene(cloth, fabric, pins, tearing, ec.Drag(drag), **WEIGHTLESS)
    cloth.cut((width / 2, 0, 1), (width / 2, 0, -leg))
    side, forces = np.sign(pins.targets[:, 0] - width / 2), []
    for turn in np.linspace(0, np.pi / 2, 20):
        pins.targets[:, 1], pins.targets[:, 2] = side * 0.95 * leg * np.sin(turn), 0.95 * leg * np.cos(turn) - leg
        world.step()
    start = world.frame
    while world.time < 1 / 3 + 0.24 / speed:
        pins.targets[:, 1] += side * speed * world.dt
        world.step()
        forces.append(-side @ pins.forces[:, 1] / 2)
    history = {name: column[start:] for name, column in world.history(entity).items()}
    forces, first = np.array(forces), round(0.08 / speed / world.dt)  # by then the tear is steady
    if traces is not None:
        traces[f"{kind_of(mesh)} of {across}"] = speed * world.dt * np.arange(len(forces)), forces
    work = 2 * forces[first + 1 :].sum() * speed * world.dt
    spent = {name: history[name][-1] - history[name][first] for name in history}
    dragged = 2 * drag * history["kinetic_energy"][first + 1 :].sum() * world.dt
    left = work - spent["kinetic_energy"] - spent["elastic_energy"] - dragged
    case = f"{kind_of(mesh)} of {across} across"
    torn = toughness * spent["tear_length"]
    return [
        Result(f"steady force (N), {case}", forces[first:].mean(), toughness / 2, 0.15),
        Result(f"work less stored energy and drag, against toughness times length (J), {case}", left, torn, 0.1),
        Result(f"the same against `tear_energy` (J), {case}", left, spent["tear_energy"], 0.1),
    ]


def lattice(pattern, degrees, n=32, size=0.4):
    """A square of regular triangles, "right" or "equilateral", whose lines are turned from its sides."""
    spacing, angle = size / (n - 1), np.radians(degrees)
    second = (0.5, np.sqrt(0.75)) if pattern == "equilateral" else (1e-3, 1)  # leaning, so all diagonals run one way
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    points = (np.mgrid[-2 * n : 2 * n, -2 * n : 2 * n].reshape(2, -1).T + 0.5) @ [(1, 0), second] @ turn * spacing
    border = np.mgrid[:n, :n].reshape(2, -1).T * spacing - size / 2
    points = np.vstack(
        [
            border[np.abs(border).max(axis=1) > size / 2 - 1e-9],
            points[np.abs(points).max(axis=1) < (size - spacing) / 2],
        ]
    )
    return ec.Cloth.from_mesh((points + size / 2) @ np.array([(1, 0, 0), (0, 0, -1)]), Delaunay(points).simplices)


def direction(pattern, degrees, n=32, size=0.4, worlds=None):
    """`degrees` is the seed of an "irregular" mesh."""
    cloth = (
        sheet(True, n, n, size / (n - 1), seed=degrees)
        if pattern == "irregular"
        else lattice(pattern, degrees, n, size)
    )
    rest = cloth.positions.copy()
    pins = ec.Pins(np.abs(rest[:, 2] + size / 2) > size / 2 - 1e-9)
    world, _ = scene(cloth, ec.Fabric(DENSITY, 2000), pins, ec.Tearing(0.1, toughness=0.8), **WEIGHTLESS)
    cloth.cut((-1, 0, -size / 2), (size / 4, 0, -size / 2))
    uncut = cloth.live.copy()
    while shares_of_mass(cloth)[0] > 0.9 and world.time < 2:
        pins.targets[pins.targets[:, 2] < -size / 2, 2] -= 0.05 * world.dt
        world.step()
    if worlds is not None:
        worlds.append(world)
    middles = rest[cloth.all_edges[uncut & ~cloth.live]].mean(axis=1)
    slope = np.polyfit(middles[:, 0], middles[:, 2], 1)[0]
    return [
        Result(
            f"angle from square to the pull (degrees), {pattern} {degrees}", abs(np.degrees(np.arctan(slope))), None, 10
        )
    ]


def rips_in(cloth, among):
    """The edge ids of each rip. Two edges are in one rip if they share a triangle, or a cell of a grid."""
    sides, torn = cloth.run_state.shape.triangle_edges, np.append(among & ~cloth.live, False)
    sides = sides.reshape(-1, 6) if sides.min() < 0 else sides
    pairs = np.concatenate([np.stack([sides, np.roll(sides, k, axis=1)]).reshape(2, -1) for k in (1, 2, 3)], axis=1)
    pairs = pairs[:, torn[pairs].all(axis=0)]
    labels = connected_components(coo_array((np.ones(pairs.shape[1]), pairs), (len(torn),) * 2), directed=False)[1]
    return [np.flatnonzero(labels == label) for label in np.unique(labels[torn])]


def irregular_ball(radius, count):
    turn, height = np.arange(count) * np.pi * (3 - np.sqrt(5)), np.linspace(-1, 1, 2 * count + 1)[1::2]
    points = np.c_[np.sqrt(1 - height**2)[:, None] * np.c_[np.cos(turn), np.sin(turn)], height]
    points += np.random.default_rng(0).uniform(-1, 1, points.shape) * 0.8 / np.sqrt(count)
    points *= radius / np.linalg.norm(points, axis=1, keepdims=True)
    faces = ConvexHull(points).simplices
    inward = np.linalg.det(points[faces]) < 0
    return ec.Cloth.from_mesh(points, np.where(inward[:, None], faces[:, ::-1], faces))


def balloon(mesh=True, count=2500, radius=0.15, worlds=None, **settings):
    """Blown up, and pricked. A grid cannot close, so it is a blister on a square frame, with a hem that cannot tear."""
    if mesh:
        cloth, parts, hem = irregular_ball(radius, count), [gas := ec.Pressure(0.0, sealed=True, inflow=0.02)], False
    else:
        cloth = ec.Cloth.grid(*[round(np.sqrt(count))] * 2, (2 * radius,) * 2, (-radius, -radius, 0), v=(0, 1, 0))
        parts = [gas := ec.Pressure(0.0), ec.Pins("top", "bottom", "left", "right")]
        hem = np.abs(cloth.positions[cloth.all_edges]).max(axis=(1, 2)) > 0.8 * radius
    tearing = ec.Tearing(np.where(hem, np.inf, 0.1), toughness=0.4 * np.sqrt(2500 / count))
    fabric, rest = ec.Fabric(DENSITY, 2000, shear=700), cloth.positions.copy()
    world, entity = scene(cloth, fabric, tearing, ec.Drag(5), *parts, **WEIGHTLESS, **settings)
    prick = np.linalg.norm(rest - (0.1 * radius, -0.8 * radius * mesh, 0.6 * radius * mesh), axis=1).argmin()
    while world.peak_strain(entity, [prick]) < (0.07 if mesh else 0.085):
        if not mesh:
            gas.pressure += 40
        world.step()
    gas.inflow, gas.sealed = 0.0, True
    world.run(seconds=0.05)
    assert not cloth.damage.any()
    cloth.break_edges(
        (np.linalg.norm(rest - rest[prick], axis=1) < (0.001 if mesh else 0.009))[cloth.all_edges].any(axis=1)
    )
    world.run(seconds=1 / 60)
    if worlds is not None:
        worlds.append(copy.deepcopy(world))
    world.run(seconds=0.05)
    reach = np.linalg.norm(rest[cloth.all_edges].mean(axis=1) - rest[prick], axis=1) / radius
    rips = rips_in(cloth, (reach > 0.3) & (mesh | (np.abs(rest[cloth.all_edges]).max(axis=(1, 2)) < 0.7 * radius)))
    long, shares, case = (
        [rip for rip in rips if np.ptp(reach[rip]) > (0.5 if mesh else 0.25)],
        shares_of_mass(cloth),
        kind_of(mesh),
    )
    return [
        Result(f"long rips, {case}", len(long), 4, 0.5),
        Result(
            f"share of the torn edges in short ones, {case}", 1 - sum(map(len, long)) / sum(map(len, rips)), None, 0.25
        ),
        Result(f"share of the mass in crumbs, {case}", shares[shares < 0.01].sum(), None, 0.01),
    ]


def overfilled(mesh, width=0.4, n=21, worlds=None):
    """A sheet is the floor of a tank with walls that bear nothing, and water pours in until it splits."""
    cloth = sheet(mesh, n, n, width / (n - 1), v=(0, 1, 0))
    pins = ec.Pins((np.abs(cloth.positions[:, :2] - width / 2) > width / 2 - 1e-9).any(axis=1))
    corners = ((0, 0, 1, 0), (0, 0, 0, 1), (width, 0, -1, 0), (0, width, 0, -1))
    water, tap = fluid.Fluid(spacing=0.02), fluid.Emitter((width / 2, width / 2, 0.1), (0, 0, -0.5), 0.12)
    parts = cloth, ec.Fabric(DENSITY, 2000, shear=700), pins, ec.Tearing(0.1, toughness=1.5)
    world = wet_world(parts, (water, tap), *(ec.PlaneCollider((x, y, 0), (a, b, 0)) for x, y, a, b in corners))
    world.create_entity(fluid.Drain((-9, -9, -99), (9, 9, -0.5)))
    while cloth.live.all() and world.time < 5:
        world.step()
    world.remove_component(2, fluid.Emitter)
    held, early = len(water.positions), world.history(2)["drained"][-1]
    world.run(seconds=0.15)
    if worlds is not None:
        worlds.append(copy.deepcopy(world))
    world.run(seconds=1.0)
    case, shares = kind_of(mesh), shares_of_mass(cloth)
    return [
        Result(f"water through it before it splits (kg), {case}", early, None, 0),
        Result(f"share of the water left 1 s after, {case}", len(water.positions) / held, None, 0.2),
        Result(f"share of the edges lost, {case}", 1 - cloth.live.mean(), None, 0.1),
        Result(f"share of the mass in crumbs, {case}", shares[shares < 0.01].sum(), None, 0.01),
    ]
