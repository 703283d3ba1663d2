import numpy as np
import pytest

import ecs_cloth as ec
from validation.common import irregular_cloth

from .helpers import pairs, sheet, system, tears
from .numpy_springs import NumpySprings

GRAVITY = (0, 0, -60)


def beside_numpy(cloth, selectors, *components, threshold=np.inf, threads=None, **settings):
    world, pins = ec.World(gravity=GRAVITY, threads=threads), ec.Pins(*selectors)
    world.create_entity(cloth, ec.Springs(**settings), pins, ec.Tearing(threshold), *components)
    return world, NumpySprings(cloth.positions, cloth.edges, pins.indices, GRAVITY, threshold=threshold, **settings)


def assert_same_path(world, cloth, reference, frames=200):
    for _ in range(frames):
        world.step()
        reference.step()
        np.testing.assert_allclose(cloth.positions, reference.x, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("size", "options", "settings"),
    [
        ((32, 24), {}, {}),
        ((32, 24), {"v": (0, 1, 0)}, {}),
        ((13, 7), {"v": (0, 1, 0)}, {"stiffness": 0.25, "iterations": 3, "damping": 0.9}),
        ((2, 2), {}, {}),
    ],
)
def test_a_grid_follows_the_formulas(size, options, settings):
    cloth = sheet(*size, spacing=20, **options)
    world, reference = beside_numpy(cloth, ["top", "bottom_corners"][: 1 + (size[1] > 2)], **settings)
    assert_same_path(world, cloth, reference)


def test_a_grid_swept_in_bands_on_two_threads_follows_the_formulas():
    cloth = sheet(203, 250, spacing=60, v=(0, 1, 0))
    world, reference = beside_numpy(cloth, ["top", "center"], threads=2)
    assert_same_path(world, cloth, reference, frames=12)


def test_a_mesh_follows_the_formulas():
    cloth = irregular_cloth(9, 9, 160, 160, v=(0, 1, 0))
    world, reference = beside_numpy(cloth, [np.arange(9)])
    assert_same_path(world, cloth, reference)


def test_a_sheet_with_holes_follows_the_formulas():
    keep = np.random.default_rng(0).random((12, 12)) > 0.1
    cloth = sheet(12, 12, spacing=20, keep=keep, v=(0, 1, 0))
    world, reference = beside_numpy(cloth, ["top"])
    reference.free[~keep.ravel()] = 0
    assert_same_path(world, cloth, reference, frames=100)


def test_tearing_and_measures_agree_with_numpy():
    cloth = sheet(16, 12, spacing=20, v=(0, 1, 0))
    world, reference = beside_numpy(cloth, [[0, 11]], threshold=0.1)
    events = tears(world)
    assert_same_path(world, cloth, reference)
    assert pairs(events) == reference.torn != []
    for column in ("peak_strain", "mean_strain", "kinetic_energy"):
        assert world.history(1)[column][-1] == pytest.approx(getattr(reference, column), rel=1e-6)


def test_curvature_accelerates_toward_the_mean_of_four_neighbours():
    cloth = sheet(9, 8, spacing=20, v=(0, 1, 0))
    world, reference = beside_numpy(cloth, ["corners"], ec.Curvature(500))
    for _ in range(100):
        x, pull = reference.x.reshape(8, 9, 3), np.zeros((8, 9, 3))
        pull[1:-1, 1:-1] = 500 * ((x[2:, 1:-1] + x[:-2, 1:-1] + x[1:-1, 2:] + x[1:-1, :-2]) / 4 - x[1:-1, 1:-1])
        reference.step(acceleration=pull.reshape(-1, 3))
        world.step()
    np.testing.assert_allclose(cloth.positions, reference.x, rtol=0, atol=1e-9)


def test_curvature_on_a_mesh_uses_the_ring_and_leaves_the_rim_alone():
    ring = [(np.cos(a), np.sin(a), 0) for a in np.arange(5) * 2 * np.pi / 5]
    cloth = ec.Cloth.from_mesh([(0, 0, 1), *ring], [(0, 1 + k, 1 + (k + 1) % 5) for k in range(5)])
    world = ec.World(gravity=(0, 0, 0), dt=0.1)
    world.create_entity(cloth, ec.Springs(stiffness=0), ec.Curvature(3))
    world.step()
    np.testing.assert_allclose(cloth.positions, [(0, 0, 1 - 3 * 0.1**2), *ring], atol=1e-12)


def test_it_steps_once_a_frame_whatever_else_the_world_holds():
    cloth = sheet(8, 6, spacing=20, v=(0, 1, 0))
    world, reference = beside_numpy(cloth, ["top"])
    world.create_entity(ec.Cloth.grid(4, 4, origin=(-50, 0, 0)), ec.Pins("top"))
    demanding = system(450, lambda *_: None)
    demanding.max_dt, demanding.min_passes = lambda _: 1 / 400, lambda _: 3
    world.add_system(demanding)
    assert_same_path(world, cloth, reference, frames=30)


def hub(spokes=60):
    rim = [(100 * np.cos(a), 100 * np.sin(a), 0) for a in np.arange(spokes) * 2 * np.pi / spokes]
    return ec.Cloth.from_mesh([*rim, (0, 0, 0)], [(spokes, k, (k + 1) % spokes) for k in range(spokes)])


@pytest.mark.parametrize("make", [lambda: sheet(12, 12, 20, v=(0, 1, 0)), lambda: irregular_cloth(9, 9, 160, 160), hub])
@pytest.mark.parametrize(("stiffness", "scale"), [(0.5, 1), (1, 1), (0.25, 50)])
def test_any_stiffness_stays_stable(make, stiffness, scale):
    cloth, world = make(), ec.World(gravity=GRAVITY)
    world.create_entity(cloth, ec.Springs(stiffness), ec.Pins(np.arange(9)))
    cloth.stiffness_scale = scale
    cloth.positions[9:] += np.random.default_rng(0).normal(0, 1, cloth.positions[9:].shape)
    world.run(1000)
    assert world.peak_strain() < 0.1
    assert np.abs(cloth.velocities).max() < 1


def test_a_stiffness_past_a_quarter_is_stiffer_still():
    def settled(stiffness):
        world, _ = beside_numpy(sheet(4, 10, spacing=20), ["top"], stiffness=stiffness)
        world.run(1500)
        return world.peak_strain()

    assert settled(0.25) / settled(1.0) == pytest.approx(4, rel=0.15)


def test_it_warns_once_of_a_sheet_that_will_sag_past_its_own_length():
    world = ec.World()
    world.create_entity(ec.Name("metre"), ec.Cloth.grid(32, 32), ec.Springs(), ec.Pins("top"))
    with pytest.warns(ec.AccuracyWarning, match="metre will sag") as caught:
        world.run(3)
    assert len(caught) == 1


@pytest.mark.parametrize("make", [lambda: sheet(7, 5, 20), lambda: irregular_cloth(7, 5, 120, 80)])
def test_the_pins_carry_the_weight(make):
    world, pins = ec.World(gravity=GRAVITY), ec.Pins("top")
    world.create_entity(make(), ec.Springs(damping=0.9), pins)
    world.run(1500)
    np.testing.assert_allclose(pins.force, [0, 0, -35 * 0.2 * 60], atol=1e-3)
