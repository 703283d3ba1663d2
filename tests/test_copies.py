"""A copy of a world is its own, and steps to the same bits."""

import copy
import multiprocessing
import pickle

import numpy as np
import pytest

import ecs_cloth as ec
from ecs_cloth import ext

from . import everything, formats
from .helpers import same_columns, sheet, system
from .test_worlds import Jostle, after, busy_world

COPIERS = {
    "deepcopy": copy.deepcopy,
    "pickle 4": lambda thing: pickle.loads(pickle.dumps(thing, 4)),
    "pickle 5": lambda thing: pickle.loads(pickle.dumps(thing, 5)),
}


def dry():
    world = ec.load_scene(everything.SCENE, everything)
    ext.state_of(world).events.clear()  # its handler is a lambda, which pickle refuses
    return world


SCENES = {"dry": dry, "muddy": lambda: ec.load_scene(formats.DATA / "muddy.toml"), "busy": busy_world}


@pytest.fixture(params=COPIERS)
def copied(request):
    return COPIERS[request.param]


@pytest.mark.parametrize("scene", SCENES)
def test_a_copy_steps_to_the_same_bits_and_leaves_the_original_alone(scene, copied):
    world, reference = SCENES[scene](), SCENES[scene]()
    at_three, at_six = after(3, reference), after(3, reference)
    world.run(3)
    twin = copied(world)
    assert after(3, twin) == at_six
    twin.reset(seed=3 * (scene == "dry"))
    assert after(3, twin) == at_three
    for entity in dict(twin.get_component(object)):
        twin.delete_entity(entity)
    twin.step()
    assert after(0, world) == at_three
    assert after(3, world) == at_six


def test_a_handle_copied_with_its_world_is_that_of_the_copy(copied):
    world = ec.World()
    world.create_entity(cloth := sheet(), pins := ec.Pins("top"), ec.Name("sheet"))
    world.step()
    own_pins, own_cloth, twin = copied((pins, cloth, world))
    own_pins.targets[:, 1] += 0.01
    twin.step()
    assert twin.component_for_entity(twin.entity("sheet"), ec.Cloth) is own_cloth
    assert (own_cloth.positions[0, 1], cloth.positions[0, 1]) == (0.01, 0)
    assert not any(values.flags.writeable for values in (own_pins.indices, own_cloth.all_edges))


def test_a_callback_that_closed_over_the_world_serves_the_deep_copy():
    world = ec.World()
    world.create_entity(cloth := sheet(), ec.Tearing(on_tear=lambda *_: cloth.velocities.fill(7)))

    def note(event, world=world):
        world.record("torn", event.j)

    world.on(ec.EdgeTorn, lambda event: note(event))
    twin = copy.deepcopy(world)
    twin.component_for_entity(1, ec.Tearing).break_edge(0, 1)
    assert (twin.particles.velocity == 7).all() and not cloth.velocities.any()
    for each in (twin, world):
        each.step()
    assert twin.history()["torn"].tolist() == [1] and "torn" not in world.history()


def test_a_world_goes_to_another_process_and_back():
    world = busy_world()
    world.run(2)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(after, (3, world)) == after(3, world)


def test_a_world_cannot_be_copied_inside_a_frame():
    world = ec.World()
    world.add_system(system(800, lambda world, _: copy.deepcopy(world)))
    with pytest.raises(RuntimeError, match="inside a frame"):
        world.step()


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("carried", [lambda snapshot: snapshot, COPIERS["pickle 4"]])
def test_a_snapshot_restores_into_another_world_built_the_same_way(scene, carried):
    world, other = SCENES[scene](), SCENES[scene]()
    world.run(3)
    other.run(int(scene == "dry"))
    held, saved = [c for _, c in other.get_component(object)] + list(other.systems), world.snapshot()
    expected = after(3, world)
    for _ in range(2):
        other.restore(carried(saved))
        assert after(3, other) == expected
    assert list(map(id, held)) == [id(c) for _, c in other.get_component(object)] + list(map(id, other.systems))
    assert after(0, world) == expected
    world.restore(saved)
    assert after(3, world) == expected


def test_a_snapshot_carries_changes_of_structure_to_the_other_world_which_keeps_its_callbacks():
    worlds, torn = (busy_world(), busy_world()), ([], [])
    for world, own in zip(worlds, torn, strict=True):
        world.component_for_entity(1, ec.Tearing).on_tear = lambda *ends, own=own: own.append(ends)
        world.step()
    source, other = worlds
    source.delete_entity(2)
    source.remove_system(Jostle)
    source.create_entity(ec.Name("late"), late := sheet(origin=(0, 30, 0)))
    source.particles.add_column("late", float, 2.0)
    other.delete_entity(3)
    other.restore(source.snapshot())
    before = late.positions.copy()
    other.run(30)
    assert torn[1] and not torn[0] and np.array_equal(late.positions, before)
    source.run(30)
    assert same_columns(source.particles, other.particles) and other.entity("late") == 5
