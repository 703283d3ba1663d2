import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import ecs_cloth as ec
from validation.common import area, irregular_cloth, rope

from .helpers import frozen, pairs, sheet, tears

SHAPES = (lambda: sheet(7, 6), lambda: irregular_cloth(7, 6, 6, 5))


def test_a_segment_cuts_only_between_its_ends():
    world, _ = frozen(cloth := sheet(5, 4))
    events = tears(world)
    assert cloth.cut((0.5, 3, -1.5), (3.2, 3, -1.5)) == 3
    assert cloth.cut((0.5, 0, -1.5), (3.2, 0, -1.5)) == 0
    world.step()
    assert pairs(events) == [(6, 11), (7, 12), (8, 13)]


def test_a_segment_cuts_a_straight_rope():
    cord = rope(np.arange(4)[:, None] * [1.0, 0, 0])
    assert cord.cut((1.5, -1, -1), (1.5, 1, 1)) == 1
    assert cord.pieces().tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("height", [-2, -2.5])
def test_a_plane_parts_the_cloth_even_along_a_row(height):
    cloth = sheet(5, 5)
    assert cloth.cut_plane((0, 0, height), (0, 0, -1)) == 5
    assert cloth.pieces().tolist() == [0] * 15 + [1] * 10


@pytest.mark.parametrize("height", [-2, -2.5])
def test_a_blade_cuts_all_that_it_sweeps_in_one_frame(height):
    world, _ = frozen(cloth := sheet(5, 5))
    world.create_entity(blade := ec.Blade((-1, -1, height), (-1, 1, height)))
    world.step()
    assert cloth.live.all()
    blade.a[0] = blade.b[0] = 9
    world.step()
    assert (len(cloth.edges), cloth.pieces().max()) == (35, 1)


def test_cloth_that_falls_on_a_blade_is_cut_only_along_it(material):
    world, cloth = ec.World(), sheet(4, 4, v=(0, 1, 0))
    world.create_entity(cloth, material())
    world.create_entity(ec.Blade((1.5, -1, -0.5), (1.5, 1.5, -0.5)))
    events = tears(world)
    world.run(seconds=1)
    assert pairs(events) == [(1, 2), (5, 6)]


@given(st.sampled_from(SHAPES), st.integers(0, 1000), st.floats(0, 1))
def test_the_surface_keeps_all_its_area_and_texture_however_it_is_cut(make, seed, share):
    cloth = make()
    cloth.break_edges(np.random.default_rng(seed).random(len(cloth.live)) < share)
    surface = cloth.surface()
    assert area(surface.vertices, surface.faces) == pytest.approx(30)
    corners = surface.vertices[surface.faces]
    np.testing.assert_allclose(surface.uv, corners[..., [0, 2]] / (6, 5) + (0, 1), atol=1e-6)
    pieces = cloth.pieces()[surface.particles[surface.faces]]
    assert (pieces == pieces[:, :1]).all()


@pytest.mark.parametrize("make", SHAPES)
def test_lips_go_with_their_own_side_when_it_is_carried_off(make):
    cloth = make()
    cloth.cut_plane((3, 0, -2.5), (0.3, 0, 1))
    whole, gone = cloth.surface(), cloth.pieces() == 1
    turn = Rotation.from_rotvec((1, 2, 0.5)).as_matrix()
    cloth.positions[gone] = cloth.positions[gone] @ turn.T + 50
    parted = cloth.surface()
    expected = np.where(gone[whole.particles, None], whole.vertices @ turn.T + 50, whole.vertices)
    np.testing.assert_allclose(parted.vertices, expected, atol=1e-3)


def test_a_lip_reaches_the_middle_of_its_edge():
    cloth = sheet(2, 2)
    cloth.cut_plane((0, 0, -0.3), (0, 0, 1))
    assert cloth.surface().vertices[4:, 2] == pytest.approx(-0.5)
    assert len(cloth.faces) == 0
