import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ecs_cloth as ec

from .helpers import sheet


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 40)), max_size=25))
def test_a_store_behaves_as_a_list_does(steps):
    store, model = ec.World().add_store("drops", {"id": int, "speed": (float, (0, 0, -1))}), []
    for serial, (adding, number) in enumerate(steps):
        if adding:
            assert store.append(number, id=serial) == slice(len(model), len(model) + number)
            model += [serial] * number
        else:
            store.remove(np.arange(len(model)) % (number + 1) == 0)
            model = [value for index, value in enumerate(model) if index % (number + 1)]
        assert store["id"].tolist() == model
        assert store.speed.tolist() == [[0, 0, -1]] * len(model)


@given(st.lists(st.tuples(st.integers(2, 7), st.integers(2, 5)) | st.integers(0, 9), max_size=15))
def test_rows_and_columns_follow_their_cloths_as_others_come_and_go(steps):
    world, cloths = ec.World(), {}
    world.particles.add_column("mark", np.int16, -1)
    for step in steps:
        if isinstance(step, tuple):
            entity = world.create_entity(cloth := sheet(*step))
            assert (world.particles["mark"][cloth.rows] == -1).all()
            world.particles["mark"][cloth.rows] = cloth.positions[:, 1] = cloth.stiffness_scale = entity
            cloths[entity] = cloth
        elif cloths:
            world.delete_entity(entity := list(cloths)[step % len(cloths)])
            assert (cloths.pop(entity).positions[:, 1] == entity).all()
        assert len(world.particles) == sum(len(cloth.positions) for cloth in cloths.values())
        for entity, cloth in cloths.items():
            particles, edges = world.particles, world.edges
            own = (particles.mark[cloth.rows], particles.owner[cloth.rows], particles.position[cloth.rows, 1])
            assert all((column == entity).all() for column in (*own, edges.stiffness_scale[cloth.edge_rows]))
            ends = np.stack([edges.i, edges.j], axis=1)[cloth.edge_rows]
            np.testing.assert_array_equal(ends - cloth.rows.start, cloth.all_edges)


def test_adding_a_column_again_keeps_its_data_unless_the_dtype_differs():
    world = ec.World()
    world.create_entity(sheet())
    world.edges.add_column("wear", np.float32, 0)[:] = 2
    assert (world.edges.add_column("wear", np.float32, 5) == 2).all()
    with pytest.raises(ValueError, match="'wear' .* float32"):
        world.edges.add_column("wear", int, 0)


def test_inverse_mass_follows_masses_and_pins_at_once():
    world, cloth, pins = ec.World(), sheet(2, 2), ec.Pins("top")
    world.create_entity(cloth, ec.Springs(mass=0.5), pins)
    cloth.masses[3] = 4
    assert world.particles.inverse_mass.tolist() == [0, 0, 2, 0.25]
    pins.release(0)
    world.component_for_entity(1, ec.Springs).mass = 0.25
    assert world.particles.inverse_mass.tolist() == [4, 0, 4, 0.25]


@pytest.mark.parametrize("name", ["all_edges", "live", "initial_lengths", "edges", "edge_ids", "strains", "faces"])
def test_a_write_that_would_be_lost_raises(name):
    world = ec.World()
    world.create_entity(cloth := sheet())
    for values in (getattr(cloth, name), world.particles.inverse_mass, world.particles.previous, world.edges.live):
        with pytest.raises(ValueError, match="read-only"):
            values[0] = 0


def test_a_mass_written_before_the_cloth_joins_is_kept():
    cloth = sheet(2, 2)
    cloth.masses[3] = 1.0
    ec.World().create_entity(cloth, ec.Fabric(density=2))
    assert cloth.masses.tolist() == [0.5, 0.5, 0.5, 1]
    with pytest.raises(ValueError, match="no masses until"):
        ec.Cloth.from_edges([(0, 0, 0), (1, 0, 0)], [(0, 1)]).masses[0] = 1.0
