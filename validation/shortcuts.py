"""What the shortcuts cost in accuracy: `extra_strain`, and the mass that slivers borrow."""

import numpy as np

import ecs_cloth as ec

from .common import DENSITY, G, Result, irregular_cloth, scene
from .crossings import crossings, merged

STRETCH = 5000
MOTIONS = ("hang", "swing", "drape")
CUBE = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])


def _start(motion, mesh, n, extra_strain):
    """A square metre. Returns its world, itself, and what holds it up."""
    v = (0, 0, -1) if motion == "hang" else (0, 1, 0)
    cloth = irregular_cloth(n, n, 1, 1, v=v) if mesh else ec.Cloth.grid(n, n, v=v)
    world, entity = scene(cloth, ec.Fabric(DENSITY, STRETCH), extra_strain=extra_strain)
    if motion == "drape":
        world.add_component(entity, ec.SelfCollision())
        world.create_entity(holder := ec.BoxCollider((0.51, 0.48, -0.4), (0.5, 0.5, 0.5), friction=1))
    else:
        world.add_component(entity, holder := ec.Pins(np.arange(n)))
    return world, cloth, holder


def _added(cloth):
    """The most that an edge is above the strain at which the true fabric would have its tension."""
    return float((cloth.strains - np.maximum(cloth.tensions, 0) / STRETCH).max())


def _settle(world):
    world.add_component(1, ec.Drag(6))
    world.run(seconds=4)


def softened(motion, mesh, amounts=(0.002, 0.01, 0.05), n=32, seconds=1.5):
    """For each amount: free motion, and then rest under a drag."""
    true_world, true, _ = _start(motion, mesh, n, 0.0)
    true_world.run(seconds=seconds)
    _settle(true_world)
    runs = []
    for amount in amounts:
        world, cloth, holder = _start(motion, mesh, n, amount)
        name, added, crossed = f"{motion}, {'mesh' if mesh else 'grid'}, {amount:g}", [], 0
        for _ in range(round(seconds / world.dt)):
            world.step()
            added.append(_added(cloth))
            if motion == "drape":
                box = holder.get_nodes(), CUBE[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
                crossed = max(crossed, crossings(*merged((cloth.positions, cloth.faces), box)))
        unreported = (added - world.history()["extra_strain"][-len(added) :]).max()
        _settle(world)
        # Other folds have other tensions, so a run at 0 also starts from these.
        strains, weight, world.extra_strain = cloth.strains.copy(), -holder.force[2], 0.0
        is_alike = motion == "hang" or np.abs(cloth.positions - true.positions).max() < 2 * amount
        above = (strains - true.strains).max() if motion == "hang" else (strains.max() - true.strains.max()) * is_alike
        world.run(seconds=1)
        above = max(above, (strains - np.maximum(cloth.strains, 0)).max())  # a slack edge has no set length
        runs.append(
            [
                Result(f"strain added, as a share of that allowed: {name}", max(added) / amount, None, 1 + 1e-9),
                Result(f"the same, beyond what the history says: {name}", unreported / amount, None, 0.05),
                Result(f"the same at rest, against a run with none: {name}", above / amount, None, 1),
                Result(f"weight (N): {name}", weight, DENSITY * G, 0.01),
                Result(f"most crossings in a frame: {name}", crossed, None, 0),
            ]
        )
    return runs


def sudden_load(mesh, amount, times=100, n=12):
    """A hanging sheet has softened under its own weight, when gravity grows manyfold at once."""
    (world, cloth, _), (true_world, true, _) = (_start("hang", mesh, n, own) for own in (amount, 0.0))
    added = []
    for own in (world, true_world):
        own.run(seconds=0.5)
        own.gravity = (0, 0, -G * times)
    for _ in range(30):
        world.step()
        added.append(_added(cloth))
    _settle(world)
    _settle(true_world)
    name = f"{'mesh' if mesh else 'grid'}, {amount:g}"
    return [
        Result(f"strain added, as a share of that allowed: {name}", max(added) / amount, None, 1 + 1e-9),
        Result(f"the same at rest: {name}", (cloth.strains - true.strains).max() / amount, None, 1),
    ]


def _by_area(cloth):
    """The masses that a third of each triangle would give."""
    a, b, c = cloth.run_state.shape.points[cloth.faces.T]
    thirds = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 6
    return cloth.masses.sum() * np.bincount(cloth.faces.ravel(), np.repeat(thirds, 3)) / (3 * thirds.sum())


def slivers(make, name, seconds=3):
    """Hung by its highest twentieth, against the same with no mass borrowed and nothing softened.

    It settles with gravity tilted by a tenth of a radian, and swings when that is put right. Both start from the
    shape in which it first settled, or they would fold differently.
    """

    def hang(plain):
        cloth = make()
        heights = cloth.positions[:, 2]
        pins = ec.Pins(np.flatnonzero(heights >= heights.max() - np.ptp(heights) / 20))
        world, entity = scene(cloth, pins, ec.Drag(10), gravity=(0, G / 10, -G), tolerance=1e-7 if plain else 0.002)
        if plain:
            cloth.masses = _by_area(cloth)
        return cloth, world, entity

    cloth, world, _ = hang(plain=False)
    masses = _by_area(cloth)
    assert np.abs(cloth.masses / masses - 1).max() > 0.1, "it has no slivers"
    world.run(seconds=seconds)
    found, settled = [], cloth.positions.copy()
    for cloth, world, entity in map(hang, (False, True)):
        cloth.place(settled)
        world.run(seconds=seconds / 2)
        strains, path = cloth.strains.copy(), []
        world.remove_component(entity, ec.Drag)
        world.gravity = (0, 0, -G)
        for _ in range(150):
            world.step()
            path.append(masses @ cloth.velocities[:, 1])
        found.append((strains, _period(np.array(path)) * world.dt))
    (ours, period), (theirs, exact) = found
    return [*_strains(ours, theirs, name), Result(f"period (s), {name}", period, exact, 0.02)]


class _Weigh(ec.System):
    """Adds to each particle's weight what it takes to make it that of other masses."""

    priority = ec.Priority.FORCES

    def __init__(self, cloth, masses):
        self.cloth, self.masses = cloth, masses

    def process(self, world, dt):
        self.cloth.forces[:] += np.outer(self.masses - self.cloth.masses, world.gravity)


def reweighed(world, name, seconds=1):
    """For a cloth at rest that would take hours with no mass borrowed: its weight is put where its area is.

    The period is a rigid pendulum's, about x through its top.
    """
    cloth = world.get_component(ec.Cloth)[0][1]
    world.add_system(_Weigh(cloth, masses := _by_area(cloth)))
    world.run(seconds=seconds)
    theirs = cloth.strains.copy()
    world.remove_system(_Weigh)  # the change may have tipped a fold over, so ours is taken after it
    world.run(seconds=seconds)
    _, y, z = (cloth.positions - cloth.positions[cloth.positions[:, 2].argmax()]).T
    periods = (
        2 * np.pi * np.sqrt(own @ (y**2 + z**2) / (G * np.hypot(own @ y, own @ z))) for own in (cloth.masses, masses)
    )
    return [*_strains(cloth.strains, theirs, name), Result(f"period if rigid (s), {name}", *periods, 0.02)]


def _strains(ours, theirs, name):
    return [
        Result(f"peak strain, {name}", ours.max(), theirs.max(), 0.01),
        Result(f"mean tensile strain, {name}", np.maximum(ours, 0).mean(), np.maximum(theirs, 0).mean(), 0.01),
    ]


def _period(speeds):
    """In frames: from rest until it has turned round twice. Each speed is that at a frame's end."""
    k = np.flatnonzero(np.diff(np.sign(speeds)))[1]
    return k + 1 + speeds[k] / (speeds[k] - speeds[k + 1])
