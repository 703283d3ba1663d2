"""Water that has fallen past everything."""

import numpy as np
import pytest

import ecs_cloth as ec
from ecs_cloth.fluid import Fluid
from validation.water import G, open_tank, wet_world


def pool(*more):
    curtain = ec.Cloth.grid(3, 3, (0.04, 0.04), (0.02, 0.04, 0.09)), ec.Pins("top")
    return wet_world(Fluid.block((0, 0, 0), (0.08, 0.08, 0.06), 0.02), *open_tank(0.08, 0.08, 0.2), curtain, *more)


@pytest.mark.parametrize("side", [0.02, 0.08])
def test_a_spill_falls_freely_and_adds_no_steps(side):
    spill = Fluid.block((1, 0, -4414), np.add((1, 0, -4414), side + 1e-3), 0.02, velocities=(5, 0, -294))
    worlds, start = (pool(spill), pool()), spill.positions.mean(axis=0)
    for world in worlds:
        world.run(6)
    assert worlds[0].history(1)["steps"].tolist() == worlds[1].history(1)["steps"].tolist()
    assert spill.positions.mean(axis=0) - start == pytest.approx((0.5, 0, -29.4 - G * 0.1**2 / 2), abs=0.003)
    assert np.ptp(spill.positions, axis=0) == pytest.approx(side - 0.02, abs=0.002)


def test_spills_still_meet_each_other():
    """Had they passed through each other, each would have kept its velocity."""
    left, right = (Fluid.block((x, 0, -900), (x + 0.061, 0.061, -899.939), 0.02) for x in (1, 1.1))
    left.velocities, right.velocities = (3, 0, -100), (-3, 0, -100)
    pool(left, right).run(3)
    assert left.velocities[:, 0].mean() < 1.5 and left.positions[:, 0].mean() < right.positions[:, 0].mean() + 0.06


@pytest.mark.parametrize("below", [ec.PlaneCollider((0, 0, -3)), ec.BoxCollider((1, 0, -3.01), (1, 1, 0.02))])
def test_a_fast_drop_is_stopped_by_what_lies_further_down(below):
    pool(drop := Fluid(0.02, [(1, 0, -2)], (0, 0, -30)), below).run(4)
    assert drop.positions[0, 2] > -3
