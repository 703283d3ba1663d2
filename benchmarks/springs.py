"""A whole 256 x 256 `Springs` frame, with tearing and measuring, against the same formulas in NumPy."""

import statistics

import numpy as np

import ecs_cloth as ec
from tests.numpy_springs import NumpySprings

from .common import publish, seconds

SIDE, GRAVITY, THRESHOLD, ROUNDS = 256, (0, 0, -6), 0.5, 9


def ours(threads):
    world = ec.World(gravity=GRAVITY, threads=threads)
    cloth = ec.Cloth.grid(SIDE, SIDE, size=(20 * (SIDE - 1),) * 2, v=(0, 1, 0))
    world.create_entity(cloth, ec.Springs(), ec.Pins("top"), ec.Tearing(THRESHOLD))
    return world, cloth


def main():
    (one, cloth), (two, same_cloth) = ours(1), ours(2)
    reference = NumpySprings(cloth.positions, cloth.edges, np.arange(SIDE), GRAVITY, threshold=THRESHOLD)
    steps = {"NumPy": reference.step, "ecs-cloth, one thread": one.step, "ecs-cloth, two threads": two.step}
    for step in steps.values():
        step()
    rounds = [[seconds(step, 10) for step in steps.values()] for _ in range(ROUNDS)]  # in turn, so that drift hits all
    rows = []
    for index, name in enumerate(steps):
        wall = statistics.median(times[index] for times in rounds)
        rows.append(
            (name, f"{1e3 * wall:.2f}", f"{statistics.median(times[0] / times[index] for times in rounds):.1f}")
        )
    assert np.abs(cloth.positions - reference.x).max() < 1e-9
    assert np.array_equal(cloth.positions, same_cloth.positions)
    publish("springs", ("", "ms a frame", "Times faster than NumPy"), rows)
