"""Meshes that are much finer than the cloth on them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ecs_cloth as ec
from benchmarks.peers.contact_scenes import icosphere
from ecs_cloth.geometry.decimation import decimated


@given(st.integers(0, 1000), st.floats(0.01, 0.05))
def test_a_decimated_ball_is_closed_and_near_every_vertex_in_every_pose(seed, tolerance):
    (points, faces), random = icosphere(3), np.random.default_rng(seed)
    poses = np.array([points * (1 + 0.1 * np.sin(points @ random.normal(0, 1, (3, 3)))) for _ in range(3)])
    coarse = decimated(poses, faces, tolerance, 1.0)
    sides = coarse.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).tolist()
    assert sorted(sides) == sorted(own[::-1] for own in sides) and len(sides) == 2 * len(coarse.edges)
    assert len(coarse.kept) - len(coarse.edges) + len(coarse.triangles) == 2 and len(coarse.kept) < len(points)
    gone = np.setdiff1d(np.arange(len(points)), coarse.kept)
    assert set(map(tuple, coarse.corners[gone])) <= set(map(tuple, coarse.kept[coarse.triangles]))
    assert coarse.weights.min() >= 0 and coarse.weights.sum(axis=1) == pytest.approx(1)
    places = np.einsum("nk,pnkd->pnd", coarse.weights, poses[:, coarse.corners])
    assert np.linalg.norm(places - poses, axis=2).max() <= tolerance


def test_a_pimple_that_rises_from_a_fine_table_lifts_the_cloth(tmp_path):
    """It is one vertex, which a flat table's proxy has no need of."""
    grid, world = ec.Cloth.grid(61, 61, (0.3, 0.3), (-0.15, -0.15, 0), v=(0, 1, 0)), ec.World()
    world.create_entity(table := ec.MeshCollider(grid.positions, grid.faces))
    world.create_entity(cloth := ec.Cloth.grid(8, 8, (0.2, 0.2), (-0.1, -0.1, 0.002), v=(0, 1, 0)), ec.Drag(10))
    world.run(20)
    assert table.force[2] == pytest.approx(-9.81 * cloth.masses.sum(), rel=0.01)
    pimple = np.setdiff1d(np.arange(30 * 61 + 28, 30 * 61 + 33), table.run_state.proxy.kept)[0]
    ec.save_checkpoint(world, tmp_path / "saved.npz")
    twin = ec.load_checkpoint(tmp_path / "saved.npz")
    for _ in range(20):
        for each in (world, twin):
            each.get_component(ec.MeshCollider)[0][1].vertices[pimple, 2] += 0.001
            each.step()
        assert not world.crossings()
    assert cloth.positions[:, 2].max() > 0.015
    assert np.array_equal(world.particles.position, twin.particles.position)
