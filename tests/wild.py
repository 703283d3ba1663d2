"""Planting wild values in scenes with every kind of contact. `python -m tests.wild` runs all the trials.

A test does that with `NUMBA_BOUNDSCHECK=1`, under which an index out of range raises in place of a crash.
"""

import itertools
import math
import warnings

import numpy as np

import ecs_cloth as ec
from components.torus import TorusCollider
from ecs_cloth import fluid

from . import everything, formats
from .helpers import system

# Between any two built-in systems; None is between frames.
PRIORITIES = (None, 900, 750, 650, 595, 587, 582, 575, 565, 557, 552, 525, 475, 425, 375, 325, 250, 50)
WILD = (math.nan, math.inf, -math.inf, 1e300, -1e30, 3e9)
FAR = (-5e8, 1e5, 30.0)  # these need not be refused, but must do no harm


def dry():
    world = ec.load_scene(everything.SCENE, everything)
    world.create_entity(ec.Name("ring"), TorusCollider((0.6, 0.3, 0.47), 0.08, 0.02))
    return world


def wet():
    world = ec.load_scene(formats.DATA / "muddy.toml")
    world.create_entity(ec.Name("float"), ec.SphereCollider((0.05, 0.05, 0.14), 0.02), ec.RigidBody(0.02))
    world.create_entity(ec.Name("ring"), TorusCollider((0.15, 0.05, 0.03), 0.04, 0.01))
    return world


ARRAYS = {  # that a user may write to in place
    ec.Cloth: ("positions", "velocities"),
    fluid.Fluid: ("positions", "velocities"),
    ec.Pins: ("targets",),
    ec.Grip: ("target",),
    ec.RigidBody: ("velocity",),
    ec.SphereCollider: ("center",),
    ec.BoxCollider: ("center", "size"),
    ec.MeshCollider: ("vertices",),
    ec.HeightfieldCollider: ("heights",),
    ec.PlaneCollider: ("point",),
    fluid.Emitter: ("center", "velocity"),
}
# What sets these afresh in each frame, or each of the water's steps, may wipe a value out before anything reads it.
OVERWRITTEN = (ec.RigidBody, ec.Motion)


def trial(world, start, rng, priority, entity, component, field, value):
    """Returns the error, or None."""

    def plant(*_):
        if not planted and (values := getattr(component, field)).flags.writeable:
            planted.append(True)
            how = rng.integers(3)  # one number, one row, or all
            values[tuple(rng.integers(n) for n in values.shape[: 2 - how])] = value

    world.restore(start)
    planted = []
    plant() if priority is None else world.add_system(system(priority, plant))
    if abs(value) < 1e9:  # a frame at such a speed takes thousands of substeps, and the first few show all
        steps = itertools.count()
        world.add_system(system(301, lambda *_: planted and next(steps) > 40 and _stop()))
    try:
        world.run(2)
    except ec.Diverged as error:
        return error
    except StopIteration:
        return None
    except ValueError as error:
        if "would need over 5,000,000 particles" not in str(error):  # a wall has grown too large for its method
            raise
        return None
    assert abs(value) < 1e9 or not planted or any(world.try_component(entity, kind) for kind in OVERWRITTEN)
    return None


def _stop():
    raise StopIteration


def trials(make, seed, each):
    """`each` of every kind, at each priority. Returns how many diverged."""
    world, rng, diverged = make(), np.random.default_rng(seed), 0
    world.run(3)
    world.dt = 1 / 300  # a few substeps show as much as many
    start = world.snapshot()
    targets = [
        (e, c, field) for kind, fields in ARRAYS.items() for e, c in world.get_component(kind) for field in fields
    ]
    moving = [target for target in targets if isinstance(target[1], ec.Cloth | fluid.Fluid)]
    for priority, (among, values), _ in itertools.product(
        PRIORITIES, ((moving, WILD), (targets, WILD), (targets, FAR)), range(each)
    ):
        (entity, component, field), value = among[rng.integers(len(among))], values[rng.integers(len(values))]
        name = world.component_for_entity(entity, ec.Name).value
        try:
            error = trial(world, start, rng, priority, entity, component, field, value)
            if error is not None:
                diverged += 1
                assert world.component_for_entity(error.entity, ec.Name).value in str(error), error
                assert among is not moving or error.entity == entity, error
        except Exception as failure:
            failure.add_note(f"{value} in {name}'s {type(component).__name__}.{field}, at priority {priority}")
            raise
    return diverged


if __name__ == "__main__":
    import sys

    warnings.simplefilter("ignore")
    print([trials(make, *map(int, sys.argv[1:])) for make in (dry, wet)])
