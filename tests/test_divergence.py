"""No state crashes the process or eats its memory."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ecs_cloth as ec
from ecs_cloth import fluid

from . import wild
from .helpers import sheet, system
from .test_hosts import python


def test_wild_values_at_any_priority_raise_diverged_and_no_kernel_leaves_its_arrays():
    done = subprocess.run(
        [sys.executable, "-m", "tests.wild", "0", "2"],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0"},
        cwd=Path(__file__).parent.parent,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert min(map(int, done.stdout.strip("[]\n").split(","))) > 2 * len(wild.PRIORITIES)


def test_bounds_checks_reach_the_vector_loads():
    code = """
        import numba, numpy as np
        from ecs_cloth.kernels.simd import total
        from ecs_cloth.kernels.memory import load
        read = numba.njit(lambda values, start: total(load(values, start)))
        print(read(np.ones(16), 8), flush=True)
        read(np.ones(16), 9)
    """
    lines = python(code, NUMBA_BOUNDSCHECK="1").splitlines()
    assert (lines[0], lines[-1]) == ("8.0", "IndexError: index is out of bounds")


def test_a_cloth_that_blows_up_by_itself_beside_a_box_is_named():
    world = ec.World()
    world.create_entity(ec.Name("sail"), sheet(8, 8, 0.05, v=(0, 1, 0)), pins := ec.Pins("corners"), ec.Wind())
    world.create_entity(ec.BoxCollider((0.2, 0.2, -0.11), (0.2, 0.2, 0.2)))
    world.step()
    pins.targets[:, 2] += 1000
    with pytest.raises(ec.Diverged, match="sail diverged in frame"):
        world.run(5)


def test_a_tangle_is_refused_before_its_pairs_fill_the_memory():
    world = ec.World()
    world.create_entity(ec.Name("ball of wool"), cloth := sheet(60, 60, 0.02), ec.SelfCollision())
    cloth.positions = np.random.default_rng(0).uniform(0, 0.01, cloth.positions.shape)
    with pytest.raises(ec.Diverged, match="ball of wool diverged in frame 0: .* about to touch"):
        world.step()


def pond():
    world = ec.World()
    world.add_plugin(fluid.plugin)
    world.create_entity(ec.Name("pond"), water := fluid.Fluid.block((0, 0, 0), (0.3, 0.3, 0.3), 0.02))
    world.step()
    return world, water


def test_water_that_is_all_in_one_place_is_refused_before_its_lists_fill_the_memory():
    world, water = pond()
    water.positions *= 0.01
    with pytest.raises(ec.Diverged, match="pond diverged in frame 1: it is crushed"):
        world.step()


def test_a_vast_periodic_box_takes_no_more_memory_and_changes_nothing():
    (world, water), (reference, expected) = pond(), pond()
    world.create_entity(fluid.Periodic((-1e6,) * 3, (1e6,) * 3, "xyz"))
    for each in (world, reference):
        each.step()
    assert water.positions == pytest.approx(expected.positions, abs=1e-6)


@pytest.mark.parametrize("priority", [None, 800, 700, 450, 350, 200])
@pytest.mark.parametrize("shape", [(8, 8), (3, 6)])
def test_heights_may_take_a_new_shape_at_any_time(shape, priority):
    def reshape(*_):
        ground.heights = np.zeros(shape)

    world = ec.World()
    world.create_entity(cloth := sheet(6, 6, 0.08, origin=(-0.2, -0.2, 0.01), v=(0, 1, 0)))
    world.create_entity(ground := ec.HeightfieldCollider(np.zeros((6, 3)), (1, 1), (-0.5, -0.5, 0)))
    world.run(5)
    resting = cloth.positions.copy()
    reshape() if priority is None else world.add_system(system(priority, reshape))
    world.run(5)
    assert cloth.positions == pytest.approx(resting, abs=0.002)


def test_a_colliders_vertex_with_no_face_touches_nothing():
    world = ec.World()
    world.create_entity(ec.MeshCollider([(-1, -1, -1), (1, -1, -1), (0, 2, -1), (0.01, 0.02, -0.05)], [(0, 1, 2)]))
    world.create_entity(cloth := sheet(9, 9, 0.05, origin=(-0.2, -0.2, 0), v=(0, 1, 0)))
    world.run(seconds=0.3)
    assert cloth.positions[:, 2] == pytest.approx(-9.81 * 0.3**2 / 2, rel=0.01)


def test_a_box_falls_through_the_tip_of_a_planes_normal():
    world = ec.World()
    world.create_entity(ec.PlaneCollider())
    world.create_entity(box := ec.BoxCollider((0.01, 0.02, 1.2), (0.2, 0.2, 0.2)), ec.RigidBody())
    world.run(seconds=0.3)
    assert box.center[2] == pytest.approx(1.2 - 9.81 * 0.3**2 / 2, abs=0.005)
