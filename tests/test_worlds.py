"""Worlds are apart from each other, rewind exactly, and leave nothing behind."""

import gc
import subprocess
import sys
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import field

import esper
import numpy as np
import pytest

import ecs_cloth as ec
from components.fatigue import Fatigue
from components.fire import Flame, Flammable
from systems import fatigue, fire
from validation.common import irregular_cloth

from .helpers import sheet, system, tears


@ec.component("tally")
class Tally:
    frames: int = 0
    heights: np.ndarray = field(default_factory=lambda: np.zeros(2))


class Jostle(ec.System):
    priority = ec.Priority.FRAME_START

    def __init__(self):
        self.gusts = []

    def process(self, world, dt):
        self.gusts.append(world.rng.normal())
        world.stores["gusts"].append(strength=self.gusts[-1])
        for _, (cloth, tally) in world.get_components(ec.Cloth, Tally):
            cloth.forces[:, 1] += sum(self.gusts) * cloth.masses
            tally.frames += 1
            tally.heights += cloth.positions[-2:, 2]

    def get_state(self):
        return self.gusts

    def set_state(self, state):
        self.gusts = state


def busy_world(seed=0):
    world = ec.World(seed=seed)
    world.add_plugin(fire.plugin)
    world.add_plugin(fatigue.plugin)
    world.add_system(Jostle())
    world.add_store("gusts", {"strength": float})
    world.create_entity(
        sheet(origin=(-9, 0, 0)), ec.Springs(0.1), ec.Pins("top"), ec.Curvature(50), ec.Tearing(0.03, 1)
    )
    world.create_entity(ec.Cloth.grid(9, 9), ec.Pins("top"), Flammable(1, 0.2), Tally(), ec.Name("burning"))
    mesh = irregular_cloth(6, 6, 1, 1, v=(0, 1, 0))
    mesh.positions[:, 0] += 3
    world.create_entity(mesh, ec.Fabric.preset("knit"), ec.Pins("corners"), Fatigue(yield_strain=0.02))
    world.create_entity(Flame((0.5, 0, -0.5)), ec.SphereCollider((3.5, 0.5, -0.3), 0.25))
    return world


def fingerprint(world):
    stores = (world.particles, world.edges, *world.stores.values())
    history = world.history()
    return (
        {name: store[name].tobytes() for store in stores for name in store},
        [{name: values.tobytes() for name, values in part.items()} for part in (history, *history.cloths.values())],
        [(tally.frames, tally.heights.tolist()) for _, tally in world.get_component(Tally)],
        [tearing.broken_total for _, tearing in world.get_component(ec.Tearing)],
        world.time,
    )


def after(frames, world):
    world.run(frames)
    return fingerprint(world)


def test_worlds_stepped_in_turn_or_in_threads_give_what_each_gives_alone():
    alone = [after(30, busy_world(seed)) for seed in (0, 1)]
    assert alone[0] != alone[1]
    worlds = [busy_world(0), busy_world(1)]
    for world in worlds * 30:
        world.step()
    assert list(map(fingerprint, worlds)) == alone
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda seed: after(30, busy_world(seed)), (0, 1))) == alone


def test_the_callers_esper_context_is_left_as_it_was_and_esper_works_in_a_system():
    esper.switch_world("callers")
    try:
        mine, seen = esper.create_entity(ec.Name("mine")), []
        contexts, world = esper.list_worlds(), busy_world()
        world.add_system(system(800, lambda *_: seen.extend(esper.get_components(ec.Cloth, ec.Name))))
        world.step()
        world.reset()
        assert [entity for entity, _ in seen] == [2]
        assert (esper.current_world, esper.list_worlds()) == ("callers", contexts)
        assert esper.get_component(ec.Name) == [(mine, ec.Name("mine"))]
    finally:
        esper.switch_world("default")
        esper.delete_world("callers")


def test_deleting_one_cloth_does_not_disturb_another(material):
    def survivor(delete):
        world, cloth = ec.World(), sheet(7, 5, v=(0, 1, 0))
        world.create_entity(sheet(5, 3, origin=(0, 20, 0)), material(), ec.Pins("top"))
        world.create_entity(cloth, material(), ec.Pins("top_corners"), ec.Tearing(0.1), ec.Curvature(5))
        world.run(10)
        if delete:
            world.delete_entity(1)
        world.run(40)
        return cloth.positions.tobytes(), cloth.live.tolist(), world.history(2)["peak_strain"].tolist()

    assert survivor(True) == survivor(False)


def test_a_restored_snapshot_replays_to_the_bit():
    world = busy_world()
    world.run(12)
    saved, events = world.snapshot(), tears(world)
    first, first_events = after(30, world), events.copy()
    assert {event.entity for event in events} >= {1, 2}
    for _ in range(2):
        events.clear()
        world.restore(saved)
        assert (after(30, world), events) == (first, first_events)


def test_restore_undoes_changes_of_structure_and_keeps_the_objects_that_a_user_holds():
    world = busy_world()
    world.run(5)
    saved, systems = world.snapshot(), world.systems
    cloth, pins = (world.component_for_entity(2, kind) for kind in (ec.Cloth, ec.Pins))
    expected = after(10, world)
    world.delete_entity(2)
    world.remove_system(Jostle)
    world.add_component(1, ec.Springs(0.25, mass=3))
    world.component_for_entity(1, ec.Tearing).threshold = 7
    world.gravity = (1, 0, 0)
    world.create_entity(newcomer := sheet(origin=(0, 30, 0)))
    world.run(3)
    fallen = newcomer.positions.copy()
    world.restore(saved)
    assert (world.component_for_entity(world.entity("burning"), ec.Cloth), world.systems) == (cloth, systems)
    assert pins.indices.tolist() == list(range(9))
    assert after(10, world) == expected
    assert world.create_entity(newcomer) == 5
    np.testing.assert_array_equal(newcomer.positions, fallen)


def test_a_snapshot_keeps_its_history_after_the_world_took_another_path():
    world = busy_world()
    world.run(8)
    saved, expected = world.snapshot(), fingerprint(world)
    world.reset(seed=5)
    world.run(12)
    world.restore(saved)
    assert fingerprint(world) == expected


def test_reset_goes_back_to_the_first_step_and_reseeds_only_if_asked():
    world = busy_world(seed=3)
    world.component_for_entity(1, ec.Cloth).break_edges([4])
    first = after(25, world)
    world.reset()
    assert (world.frame, len(world.history()["time"])) == (0, 0)
    assert np.flatnonzero(~world.edges.live).tolist() == [4]
    assert after(25, world) != first
    world.reset(seed=3)
    assert after(25, world) == first


clear_type_cache = sys._clear_internal_caches if sys.version_info >= (3, 13) else sys._clear_type_cache


def growth(action, times):
    """Bytes that stay allocated."""
    action()
    tracemalloc.start()
    try:
        for _ in range(200):  # until bounded caches are full
            action()
        gc.collect()
        clear_type_cache()
        before = tracemalloc.get_traced_memory()[0]
        for _ in range(times):
            action()
        gc.collect()
        clear_type_cache()  # it holds up to 4,096 of the attribute names that Numba makes as it looks them up
        return tracemalloc.get_traced_memory()[0] - before
    finally:
        tracemalloc.stop()


def small_world():
    world = ec.World()
    world.create_entity(sheet(4, 4), ec.Springs(), ec.Pins("top"), ec.Tearing(on_tear=lambda *_: world.frame))
    world.step()
    return world


def test_dropped_worlds_leak_under_a_hundred_bytes_each():
    contexts, alive = esper.list_worlds(), weakref.WeakSet()
    assert growth(lambda: alive.add(small_world()), 200) < 20_000
    assert (len(alive), esper.list_worlds()) == (0, contexts)


def test_resets_leak_under_ten_bytes_each():
    world = small_world()

    def episode():
        world.create_entity(ec.Name("visitor"))
        world.step()
        world.reset()

    assert growth(episode, 1000) < 10_000


def test_importing_the_package_does_not_load_matplotlib_or_trimesh():
    code = "import sys, ecs_cloth; print({'matplotlib', 'trimesh'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_snapshot_does_not_fit_a_world_that_was_built_differently():
    with pytest.raises(ValueError, match="another world, built differently: only one has .*Cloth of 16"):
        ec.World().restore(small_world().snapshot())
