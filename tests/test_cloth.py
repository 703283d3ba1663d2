"""Shapes, selectors, pins and colliders."""

import numpy as np
import pytest

import ecs_cloth as ec
from validation.common import irregular_cloth

from .helpers import frozen, sheet, system


def test_a_grid_is_laid_out_row_by_row_with_edges_in_ascending_order():
    cloth = ec.Cloth.grid(3, 2, size=(4, 3), origin=(1, 1, 1), u=(0, 2, 0), v=(1, 0, 0))
    assert cloth.positions.tolist() == [[x, y, 1] for x in (1, 4) for y in (1, 3, 5)]
    assert cloth.all_edges.tolist() == [[0, 1], [0, 3], [1, 2], [1, 4], [2, 5], [3, 4], [4, 5]]
    assert cloth.initial_lengths.tolist() == [2, 3, 2, 3, 3, 2, 2]


def test_particles_left_out_keep_their_indices_and_take_no_part(material):
    keep = np.ones((3, 3), bool)
    keep[0, 0] = False
    world, cloth = ec.World(), sheet(3, 3, keep=keep)
    world.create_entity(cloth, material())
    world.run(5)
    assert cloth.positions[0].tolist() == [0, 0, 0]
    assert (0 not in cloth.all_edges, len(cloth.faces), cloth.masses[0]) == (True, 6, 0)
    assert (cloth.select("top").tolist(), cloth.pieces().tolist()) == ([1, 2], [-1] + [0] * 8)


@pytest.mark.parametrize("make", [lambda: sheet(5, 3), lambda: irregular_cloth(5, 3, 4, 2)])
@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("top", [0, 1, 2, 3, 4]),
        ("bottom", [10, 11, 12, 13, 14]),
        ("left", [0, 5, 10]),
        ("right", [4, 9, 14]),
        ("corners", [0, 4, 10, 14]),
        ("top_corners", [0, 4]),
        ("bottom_corners", [10, 14]),
        ("center", [7]),
        (3, [3]),
        ([9, 2, 9], [9, 2]),
        (np.arange(15) > 12, [13, 14]),
        (((2.5, -1, -0.5), (4, 1, 0)), [3, 4]),
    ],
)
def test_selectors(make, selector, expected):
    assert make().select(selector).tolist() == expected


def test_pins_reach_their_targets_exactly_and_in_a_straight_line():
    world, cloth, pins, path = ec.World(substeps=4), sheet(), ec.Pins(0), []
    world.create_entity(cloth, pins)
    world.add_system(system(301, lambda *_: path.append(cloth.positions[0, 1])))
    pins.targets[0, 1] = 0.1
    world.step()
    assert path == pytest.approx([0.025, 0.05, 0.075, 0.1])
    assert cloth.positions[0].tolist() == [0, 0.1, 0]


def test_pins_can_be_added_and_released(material):
    world, cloth, pins = ec.World(), sheet(), ec.Pins("top_corners")
    world.create_entity(cloth, material(), pins)
    world.run(5)
    pins.add("bottom_corners", 0)
    held = cloth.positions[[5, 24, 29]].copy()
    pins.release(0)
    world.run(20)
    assert pins.indices.tolist() == [5, 24, 29]
    np.testing.assert_array_equal(cloth.positions[pins.indices], held)
    assert cloth.positions[0, 2] < -0.1


def test_place_carries_the_pins_along(material):
    world, cloth = ec.World(gravity=(0, 0, 0)), sheet()
    world.create_entity(cloth, material(), ec.Pins("top"))
    world.create_entity(ec.SphereCollider((2, 5, -2), 1))
    world.step()
    cloth.place(there := cloth.positions + np.array([0, 10, 0]))
    world.run(3)
    np.testing.assert_allclose(cloth.positions, there, atol=1e-12)


def test_strain_uses_the_current_rest_length():
    world, _ = frozen(cloth := sheet(2, 2))
    cloth.rest_lengths[1] = 0.8
    assert cloth.strains == pytest.approx([0, 0.25, 0, 0])
    assert (world.peak_strain(1, particles=[3]), world.live_edge_count(1, particles=[3])) == (0, 2)


def on_a_slope(material, degrees, friction):
    angle = np.radians(degrees)
    downhill, normal = np.array([np.cos(angle), 0, -np.sin(angle)]), (np.sin(angle), 0, np.cos(angle))
    world, cloth, made = ec.World(), sheet(4, 4, 0.1, u=downhill, v=(0, 1, 0)), material()
    made.damping = 1
    if isinstance(made, ec.Fabric):
        made.friction = friction
    world.create_entity(cloth, made)
    world.create_entity(plane := ec.PlaneCollider(normal=normal, friction=friction))
    return world, cloth, plane, downhill


def test_cloth_rests_below_the_friction_angle_and_the_plane_bears_its_weight(material):
    world, cloth, plane, downhill = on_a_slope(material, 25, 0.5)
    world.run(seconds=0.5)
    start = cloth.positions.copy()
    world.run(seconds=10)
    assert np.abs((cloth.positions - start) @ downhill).max() < 1e-9
    np.testing.assert_allclose(plane.force, [0, 0, -9.81 * cloth.masses.sum()], atol=1e-6)


def test_cloth_slides_above_the_friction_angle(material):
    world, cloth, _, downhill = on_a_slope(material, 40, 0.5)
    world.run(seconds=1)
    exact = 9.81 * (np.sin(np.radians(40)) - 0.5 * np.cos(np.radians(40)))
    np.testing.assert_allclose(cloth.velocities @ downhill, exact, rtol=0.01)


def test_a_moving_collider_carries_cloth_by_friction(material):
    world, cloth, plane, _ = on_a_slope(material, 0, 0.8)
    for _ in range(30):
        plane.point[0] += 0.5 * world.dt
        world.step()
    np.testing.assert_allclose(cloth.velocities, [[0.5, 0, 0]] * 16, atol=1e-6)


def test_cloth_that_starts_inside_a_collider_is_lifted_out_and_not_launched(material):
    world, cloth, _, _ = on_a_slope(material, 0, 0.5)
    cloth.positions[:, 2] = -0.2
    world.run(10)
    assert 0 <= cloth.positions[:, 2].min() <= cloth.positions[:, 2].max() < 1e-3
