"""The order of systems, and what each may do."""

import esper
import numpy as np
import pytest

import ecs_cloth as ec

from .helpers import frozen, sheet, system


def test_the_default_systems_are_esper_processors_in_priority_order():
    world, found = ec.World(), []
    kinds = [ec.Integrate, ec.Relax, ec.Collide, ec.Tear, ec.SuppressCurvature, ec.Measure]
    assert [(type(s), s.priority) for s in world.systems if type(s) in kinds] == list(
        zip(kinds, range(600, 0, -100), strict=True)
    )
    world.add_system(system(800, lambda *_: found.extend(map(esper.get_processor, kinds))))
    world.step()
    assert found == [world.get_system(kind) for kind in kinds]


def test_the_priority_alone_says_how_often_a_system_runs():
    world, calls = ec.World(dt=0.5, substeps=2), []
    for priority in (100, 300, 301, 500, 501, 799, 800):
        world.add_system(system(priority, lambda w, dt, p=priority: calls.append((p, dt, w.time, w.pass_index))))
    world.systems[0].min_passes = lambda _: 2
    world.step()
    substeps = [
        (priority, 0.25, time, index)
        for time in (0, 0.25)
        for priority, index in ((799, 0), (501, 0), (500, 0), (301, 0), (500, 1), (301, 1))
    ]
    assert calls == [(800, 0.5, 0, 0), *substeps, (300, 0.5, 0.5, 0), (100, 0.5, 0.5, 0)]


def test_the_strictest_max_dt_wins():
    world, steps = ec.World(dt=1, substeps=2), []
    for longest in (0.3, 0.2):
        world.add_system(probe := system(700, lambda _, dt: steps.append(dt)))
        probe.max_dt = lambda _, longest=longest: longest
    with pytest.warns(RuntimeWarning, match="substeps=2 cannot be honoured: the frame takes 5"):
        world.step()
    assert steps == [0.2] * 10


def test_systems_of_one_type_run_in_the_order_added_and_are_removed_apart():
    class Say(ec.System):
        def __init__(self, word):
            self.word = word

        def process(self, world, dt):
            said.append(self.word)

    world, said, second = ec.World(), [], Say("b")
    for speaker, priority in ((Say("a"), None), (second, None), (Say("c"), None), (Say("first"), 900)):
        world.add_system(speaker, priority)
    world.step()
    world.remove_system(second)
    world.step()
    world.remove_system(Say)
    world.step()
    assert said == ["first", "a", "b", "c", "first", "a", "c"]


@pytest.mark.parametrize(
    "write",
    [
        lambda world, cloth: cloth.positions.fill(0),
        lambda world, cloth: setattr(cloth, "positions", 0),
        lambda world, cloth: cloth.place(np.zeros((30, 3))),
        lambda world, cloth: world.particles.position.fill(0),
    ],
)
def test_positions_are_read_only_from_tear_down(write):
    world, _ = frozen(cloth := sheet())
    world.add_system(system(300, lambda world, _: write(world, cloth)))
    with pytest.raises(ValueError, match="Probe .* tearing must judge"):
        world.step()
    np.testing.assert_array_equal(cloth.positions, sheet().positions)
    cloth.positions[0] = 1


def test_debug_catches_a_view_kept_from_earlier():
    world = ec.World(debug=True)
    world.create_entity(cloth := sheet())
    world.step()
    kept = cloth.positions
    world.add_system(system(150, lambda *_: kept.fill(0)))
    with pytest.raises(ValueError, match="kept from earlier"):
        world.step()


def drifting(material, **settings):
    world, cloth, made = ec.World(gravity=(0, 0, 0), **settings), sheet(), material()
    made.damping = 1
    world.create_entity(cloth, made)
    return world, cloth


@pytest.mark.parametrize("priority", [None, 800, 700, 100])
@pytest.mark.parametrize("substeps", [None, 3])
@pytest.mark.filterwarnings("ignore:substeps=. saves no cycles")
def test_a_force_gives_its_impulse_once_wherever_it_is_written(material, priority, substeps):
    world, cloth = drifting(material, substeps=substeps)

    def push(*_):
        if world.frame == 0:
            cloth.forces[:, 0] += 6 * cloth.masses

    push() if priority is None else world.add_system(system(priority, push))
    world.run(3)
    np.testing.assert_allclose(cloth.velocities, [[0.1, 0, 0]] * 30, atol=1e-9)


def test_a_force_written_too_late_raises():
    world, _ = frozen(cloth := sheet())
    world.add_system(system(400, lambda *_: cloth.forces.fill(1)))
    with pytest.raises(ValueError, match="Add forces at Priority.FORCES"):
        world.step()


@pytest.mark.filterwarnings("ignore:substeps=. saves no cycles")
def test_moving_particles_kicks_them_in_a_substep_but_not_between_frames(material):
    world, cloth = drifting(material, substeps=1)
    cloth.positions[:, 1] += 1
    world.step()
    np.testing.assert_allclose(cloth.velocities, 0, atol=1e-9)
    world.add_system(system(400, lambda *_: cloth.positions[:, 1].__iadd__(1e-4)))
    world.step()
    np.testing.assert_allclose(cloth.velocities[:, 1], 1e-4 * 60)


@pytest.mark.parametrize("priority", [800, 700, 550, 400, 100])
def test_a_write_to_velocities_is_never_lost(material, priority):
    world, cloth = drifting(material)
    waiting = [0.5]
    world.add_system(system(priority, lambda *_: cloth.velocities[:, 1].__iadd__(waiting.pop() if waiting else 0)))
    world.run(2)
    np.testing.assert_allclose(cloth.velocities[:, 1], 0.5)


def test_drag_decays_velocity_exponentially(material):
    world, cloth = drifting(material)
    world.add_component(1, ec.Drag(2))
    cloth.velocities = (1, 0, 0)
    world.run(seconds=1)
    np.testing.assert_allclose(cloth.velocities[:, 0], np.exp(-2))


def test_changes_asked_for_in_a_frame_wait_for_its_end(material):
    world, _ = drifting(material)
    late, seen = system(100, lambda *_: seen.append("late")), []

    def change(*_):
        if world.frame == 0:
            world.add_component(world.create_entity(ec.Name("new"), sheet(3, 3)), ec.Pins("top"))
            world.delete_entity(1)
            world.delete_entity(1)
            world.add_system(late)

    world.add_system(system(800, change))
    world.add_system(system(50, lambda *_: seen.append([entity for entity, _ in world.get_component(ec.Cloth)])))
    world.run(2)
    assert seen == [[1], "late", [2]]
    assert world.component_for_entity(world.entity("new"), ec.Pins).indices.tolist() == [0, 1, 2]


def test_a_frame_that_ends_non_finite_names_the_entity_and_can_be_undone(material):
    world, _ = drifting(material)
    world.create_entity(ec.Name("lost"), cloth := sheet(origin=(0, 9, 0)), material())
    world.run(2)
    saved = world.snapshot()
    cloth.forces[3] = np.nan
    with pytest.raises(ec.Diverged, match="lost diverged in frame 2"):
        world.step()
    assert np.isnan(world.history("lost")["peak_strain"][-1])
    world.restore(saved)
    world.run(2)
    assert abs(world.peak_strain()) < 1e-9


def test_the_clock():
    world = ec.World(dt=0.1)
    world.run(seconds=0.3)
    world.dt = 0.25
    world.run(frames=2, progress=True)
    assert world.frame == 5
    assert world.history()["time"] == pytest.approx([0.1, 0.2, 0.3, 0.55, 0.8])


def test_a_world_cannot_step_inside_a_frame_or_once_closed():
    with ec.World() as world:
        world.add_system(system(800, lambda world, _: world.step()))
        with pytest.raises(RuntimeError, match="inside a frame"):
            world.step()
    with pytest.raises(RuntimeError, match="closed"):
        world.step()


def test_a_force_in_one_substep_of_many_is_not_lost(material):
    world, cloth = drifting(material, substeps=4)
    world.add_system(system(700, lambda world, dt: cloth.forces[:, 2].__iadd__((world.time == 0) * cloth.masses / dt)))
    world.run(2)
    np.testing.assert_allclose(cloth.velocities[:, 2], 1)
