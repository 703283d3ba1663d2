"""Soft solids: alone, with each other, under cloth and in water."""

import numpy as np

import ecs_cloth as ec
from ecs_cloth import fluid, soft

from .common import G, Result
from .water import mean_over, tank, wet_world

KINDS = ("particles", "tetrahedra")
# Antoci, Gallati and Sibilla 2007 (Computers & Structures 85), read from their figure: the tip's way out and up, in m.
GATE_PEAK = 0.16, 0.0464, 0.0171
# Turek and Hron 2006, case CSM3: the first dip in m, its time in s, and the frequency in Hz.
BEAM_DIP, BEAM_TIME, BEAM_FREQUENCY = 0.1296, 0.455, 1.093


def block(world, kind, lower, upper, spacing, young, poisson, density=1000, *others, **settings):
    """The solid, on a new entity with the `others`."""
    if kind == "tetrahedra":
        solid = soft.Tetrahedra.box(lower, upper, spacing)
        world.create_entity(solid, soft.NeoHookean(young, poisson, density, **settings), *others)
        return solid
    particles = fluid.Fluid.block(lower, upper, spacing, density=density)
    world.create_entity(particles, fluid.Elastic(young, poisson, **settings), *others)
    return particles.solid


def weightless(**settings):
    return ec.World(gravity=(0, 0, 0), **settings)


def centre(solid):
    return solid.masses @ solid.positions / solid.masses.sum()


def momentum(*solids):
    return sum(solid.masses @ solid.velocities for solid in solids)


def swing(world, solid, chosen, frames):
    """(frames + 1, 3) m: how far the middle of the `chosen` particles has moved."""
    start = solid.positions[chosen].mean(axis=0)
    return np.array([start, *(world.step() or solid.positions[chosen].mean(axis=0) for _ in range(frames))]) - start


def rotation(kind):
    solid = block(weightless(), kind, (0, 0, 0), (0.06, 0.05, 0.04), 0.01, 1e6, 0.4)
    rest, worst = solid.positions.copy(), 0.0
    for turn in np.linalg.qr(np.random.default_rng(0).normal(size=(5, 3, 3)))[0]:
        solid.positions = rest @ (turn * np.linalg.det(turn)).T + 1
        worst = max(worst, np.abs(solid.elastic_forces()).max())
    solid.positions = rest * (1.01, 1, 1)
    share = worst / np.abs(solid.elastic_forces()).max()
    return [Result(f"{kind}: force when turned, over that at 1% strain", share, None, 1e-9)]


def cantilever_world(kind="particles", across=8, length=0.32, dt=0.01):
    """Particles have two layers in the clamp."""
    world, spacing = ec.World(dt=dt), 0.04 / across
    lower, clamp = (-2 * spacing * (kind == "particles"), 0, 0), soft.Clamp((-1, -1, -1), (0, 1, 1))
    beam = block(world, kind, lower, (length, 0.04, 0.04), spacing, 1e7, 0.3, 1000, clamp)
    return world, beam, beam.positions[:, 0] > length - 1e-6


def cantilever(kind="particles", across=8):
    world, beam, tip = cantilever_world(kind, across)
    world.add_component(1, ec.Drag(60))
    sag, load = -swing(world, beam, tip, 30)[-1, 2], 1000 * G * 0.04**2
    exact = load * 0.32**4 / (8 * 1e7 * 0.04**4 / 12) + load * 0.32**2 / (2 * 5 / 6 * 1e7 / 2.6 * 0.04**2)
    weight = G * beam.masses.sum()
    return [
        Result(f"{kind}, {across} across: sag of the tip (m)", sag, exact, 0.15),
        Result(f"{kind}: force on the clamp (N)", -world.history(1)["force_z"][-1], weight, 0.01),
    ]


def turek_hron(layers=8, periods=10):
    world, spacing = ec.World(dt=0.005, gravity=(0, 0, -2)), 0.02 / layers
    clamp, corner = soft.Clamp((0, -1, -1), (0, 1, 1)), (0.35, spacing, 0.02)
    beam = block(world, "tetrahedra", (0, 0, 0), corner, spacing, 1.4e6, 0.4, 1000, clamp, plane_strain="y")
    tip = (beam.positions[:, 0] > 0.3499) & (np.abs(beam.positions[:, 2] - 0.01) < 1e-6)
    dips = -swing(world, beam, tip, round((periods + 0.4) / BEAM_FREQUENCY / world.dt))[:, 2]
    above, first = dips - dips.max() / 2, dips[:160]
    steps = np.flatnonzero((above[:-1] < 0) & (above[1:] >= 0))
    times = (steps + above[steps] / (above[steps] - above[steps + 1])) * world.dt
    return [
        Result(f"{len(beam.cells):,} tetrahedra: first dip (m)", first.max(), BEAM_DIP, 0.1),
        Result("its time (s)", first.argmax() * world.dt, BEAM_TIME, 0.1),
        Result("frequency (Hz)", 1 / np.diff(times).mean(), BEAM_FREQUENCY, 0.1),
    ]


def gate_world(spacing=0.002, layers=6, plane_strain=None):
    """A tank six spacings wide. The water is held by a wall, of which the lowest 79 mm are a rubber gate."""
    width, cell, gap = 6 * spacing, 0.005 / layers, 1e-4
    water = fluid.Fluid.block((0, 0, 0), (0.1, width, 0.14), spacing)
    wall = ec.BoxCollider((0.11, width / 2, 0.179 + 2 * gap), (0.02, 0.1, 0.2))
    floor = ec.BoxCollider((0.5, width / 2, 0.15), (1, width, 0.3), inside=True, friction=0)
    world = wet_world(water, floor, wall, dt=0.005)
    corners = (0.1, 3 * gap, gap), (0.105, width - 3 * gap, 0.079 + gap)  # its sides have room to bulge
    cells = cell, width / 3 if plane_strain else 1.5 * cell, cell
    clamp, settings = soft.Clamp((0, -1, 0.079), (1, 1, 1)), {"thickness": gap, "plane_strain": plane_strain}
    return world, water, block(world, "tetrahedra", *corners, cells, 1.2e7, 0.4, 1100, clamp, friction=0, **settings)


def antoci_gate(spacing=0.002, layers=6, plane_strain=None):
    world, water, gate = gate_world(spacing, layers, plane_strain)
    tip, through, path = gate.positions[:, 2] < 2e-4, 0, [np.zeros(3)]
    start = gate.positions[tip].mean(axis=0)
    wet = np.flatnonzero((gate.positions[:, 0] < 0.1001) & (gate.positions[:, 1] < 4e-4))
    for _ in range(42):
        world.step()
        path.append(gate.positions[tip].mean(axis=0) - start)
        (x, _, z), (face_x, _, face_z) = water.positions.T, gate.positions[wet].T
        # What is beyond its wet face, and above the jet that comes under its tip.
        through = max(through, ((x > np.interp(z, face_z, face_x)) & (z > face_z[0] + spacing) & (x < face_x[0])).sum())
    time, out, up = GATE_PEAK
    peak = (outs := np.array(path)[:, 0]).argmax()
    bend, slope, _ = np.polyfit(np.arange(-3, 4), outs[peak - 3 : peak + 4], 2)
    return [
        Result(f"{len(water.positions):,} particles: the tip's furthest way out (m)", path[peak][0], out, 0.25),
        Result("its way up then (m)", path[peak][2], up, 0.25),
        Result("the time of that (s)", (peak - slope / (2 * bend)) * world.dt, time, 0.25, known_defect=True),
        Result("particles that passed through", through, None, 0),
    ]


def hanging_bar(kind):
    """With no Poisson's ratio it is the textbook's bar, whose end stretches by `density g L² / 2 E`."""
    world, above = ec.World(dt=0.002), 0.02 * (kind == "particles")
    bar = block(world, kind, (0, 0, -0.4), (0.04, 0.04, above), 0.01, 2e5, 0, 1000, soft.Clamp((-1, -1, 0), (1, 1, 1)))
    drop = -swing(world, bar, bar.positions[:, 2] < -0.3999, 40)[:, 2]
    return [
        Result(f"{kind}: greatest stretch over the static one", drop.max() / (1000 * G * 0.4**2 / 4e5), 2, 0.1),
        Result(
            f"{kind}: its time, over that of sound's way down and back",
            drop.argmax() * 0.002 / (0.8 / 200**0.5),
            1,
            0.1,
        ),
    ]


def collision(kinds=KINDS):
    """Off centre, and one twice as dense as the other."""
    world = weightless(dt=0.01)
    one = block(world, kinds[0], (0, 0, 0), (0.06, 0.06, 0.06), 0.01, 1e5, 0.3)
    other = block(world, kinds[1], (0.08, 0.013, 0.007), (0.14, 0.073, 0.067), 0.01, 1e5, 0.3, 2000)
    one.velocities = (1, 0, 0)
    world.create_entity(ec.CountCrossings())
    before = momentum(one, other)
    world.run(20)
    whole = world.history()
    energy = (whole["kinetic_energy"] + whole["elastic_energy"]) / (one.masses.sum() / 2)
    lost = np.linalg.norm(momentum(one, other) - before) / before[0]
    return [
        Result(f"{' against '.join(kinds)}: change of momentum, as a share", lost, None, 1e-6),
        Result("share of it that the first has kept; a third if they stuck", momentum(one)[0] / before[0], None, 1 / 3),
        Result("most energy, over that at first", energy.max(), None, 1.01),
        Result("crossings", whole["crossings"].max(), None, 0),
    ]


def cushion(kind, seconds=1.5):
    """It stands on a clamp. The sheet is as heavy as chain mail, and hangs over its sides."""
    world, clamp = ec.World(), soft.Clamp((-1, -1, -1), (1, 1, 0.011 * (kind == "particles")))
    solid = block(world, kind, (-0.1, -0.1, 0), (0.1, 0.1, 0.1), 0.02, 2e4, 0.3, 100, clamp, ec.Drag(10))
    sheet = ec.Cloth.grid(20, 20, (0.3, 0.3), (-0.15, -0.15, 0.105), v=(0, 1, 0))
    world.create_entity(sheet, ec.Fabric(density=10), ec.Drag(10))
    world.create_entity(ec.CountCrossings())
    world.run(seconds=seconds)
    borne = mean_over(world, 20, lambda: -clamp.force[2]) - G * solid.masses.sum()
    return [
        Result(f"{kind}: the sheet's weight, as the cushion's base bears it (N)", borne, G * 10 * 0.3**2, 0.03),
        Result(f"{kind}: crossings", world.history()["crossings"].max(), None, 0),
    ]


def volume_below(solid, level):
    """By the divergence theorem, over small parts of its faces."""
    a, b, c = solid.positions[solid.faces.T]
    shares = np.random.default_rng(0).dirichlet((1, 1, 1), 200)
    depths = np.minimum(np.c_[a[:, 2], b[:, 2], c[:, 2]] @ shares.T - level, 0).mean(axis=1)
    return depths @ np.cross(b - a, c - a)[:, 2] / 2


def floating_jelly(kind, spacing=0.02, seconds=3):
    """A slab, which floats flat. The level follows from the volumes of the water and of what is under it."""
    water = fluid.Fluid.block((0, 0, 0), (0.32, 0.32, 0.14), spacing)
    world = wet_world(water, tank(0.32, 0.32, 1))
    jelly = block(world, kind, (0.06, 0.06, 0.14), (0.26, 0.26, 0.26), 0.02, 5e4, 0.4, 500, ec.Drag(3))

    def share():
        level = 0.14
        for _ in range(12):
            level = 0.14 + volume_below(jelly, level) / 0.32**2
        return volume_below(jelly, level) / jelly.volume

    world.run(seconds=seconds)
    return [Result(f"{kind}: share of a jelly of density 500 that is under", mean_over(world, 30, share), 0.5, 0.1)]


def misshapenness(solid):
    """The furthest that a particle is from its place in the shape at rest, turned to fit; over that shape's size."""
    rest = solid.run_state.shape.points
    rest, now = rest - rest.mean(axis=0), solid.positions - solid.positions.mean(axis=0)
    left, _, right = np.linalg.svd(now.T @ rest)
    left[:, 2] *= np.linalg.det(left @ right)
    return np.linalg.norm(now - rest @ (left @ right).T, axis=1).max() / np.ptp(rest, axis=0).max()


def crushed(kind):
    """Squeezed all at once; and then between two plates, which part again."""
    world = weightless()
    solid = block(world, kind, (0, 0, 0), (0.06, 0.06, 0.06), 0.01, 1e5, 0.3, 1000, ec.Drag(30))
    solid.place(solid.positions * (1, 1, 0.1))
    world.run(seconds=1)
    results = [Result(f"{kind}: let go from a tenth of its height; error of shape", misshapenness(solid), None, 0.01)]
    world = weightless()
    solid = block(world, kind, (0, 0, 0), (0.06, 0.06, 0.06), 0.01, 1e5, 0.3, 1000, ec.Drag(30))
    press = ec.Motion([(0, (0, 0, 0.062)), (0.3, (0, 0, 0.006)), (0.35, (0, 0, 0.006)), (0.6, (0, 0, 0.2))])
    world.create_entity(ec.PlaneCollider((0, 0, -0.001), (0, 0, 1)))
    world.create_entity(ec.PlaneCollider((0, 0, 0.062), (0, 0, -1)), press)
    world.run(seconds=0.35)
    height = np.ptp(solid.positions[:, 2]) / 0.06
    world.run(seconds=0.85)
    return [
        *results,
        Result(f"{kind}: share of its height, in a press", height, None, 0.105),
        Result(f"{kind}: error of shape after that", misshapenness(solid), None, 0.01),
    ]


def inverted():
    def volumes(solid):
        return np.linalg.det(solid.positions[solid.cells[:, 1:]] - solid.positions[solid.cells[:, :1]])

    results = []
    lone = soft.Tetrahedra.from_cells(np.r_[[(0, 0, 0)], 0.1 * np.eye(3)], [(0, 1, 2, 3)])
    box = soft.Tetrahedra.box((0, 0, 0), (0.06, 0.06, 0.06), 0.01)
    for name, solid, particle, shift in (("one alone", lone, 3, -0.2), ("in a block", box, 171, 0.023)):
        (world := weightless()).create_entity(solid, soft.NeoHookean(1e5, 0.3), ec.Drag(30))
        solid.positions[particle, 2] += shift
        assert volumes(solid).min() < 0
        world.run(seconds=1)
        results.append(Result(f"inside out, {name}: error of shape after 1 s", misshapenness(solid), None, 0.01))
    return results
