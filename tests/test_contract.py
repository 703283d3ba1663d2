"""Built-in systems and users' own have one contract."""

import tracemalloc

import numpy as np
import pytest

import ecs_cloth as ec
from ecs_cloth import ext, fluid
from validation.water import tank, wet_world

from . import everything
from .helpers import hung, system


def busy_world():
    """It gives every default system work."""
    world = ec.World(threads=1)
    hung(world, 10, ec.Tearing(0.002), ec.Wind((3, 0, 0)), ec.Curvature(1.0), ec.Pressure(1.0))
    other = ec.Cloth.grid(6, 6, size=(0.3, 0.3), origin=(0.1, 0.1, 0.01), v=(0, 1, 0))
    world.create_entity(other, ec.Drag(1))
    world.create_entity(ec.SphereCollider((0.25, 0.4, 0.05), 0.03), ec.RigidBody(0.1))
    world.create_entity(ec.PlaneCollider((0, 0, -0.03)), ec.Motion(position=[(0, (0, 0, -0.03)), (1, (0, 0, 0))]))
    return world


def outcome(world, frames=6):
    profile = world.profile(frames)
    return world.particles.position.tobytes(), world.edges["live"].tobytes(), profile.substeps, profile.cycles


@pytest.mark.parametrize("kind", [type(own) for own in ec.World().systems], ids=lambda kind: kind.__name__)
def test_an_empty_subclass_of_a_built_in_gives_the_same_bits_and_substeps(kind):
    def replaced_by(own):
        (world := busy_world()).remove_system(kind)
        world.add_system(own)
        return outcome(world)

    assert replaced_by(type("Mine", (kind,), {})()) == replaced_by(kind())


WATER_SYSTEMS = [type(own) for own in wet_world().systems if type(own).__module__.startswith("ecs_cloth.fluid")]


@pytest.mark.parametrize("kind", WATER_SYSTEMS, ids=lambda kind: kind.__name__)
def test_an_empty_subclass_of_a_water_system_gives_the_same_bits_and_substeps(kind):
    def replaced_by(own):
        sheet = ec.Cloth.grid(6, 6, size=(0.2, 0.2), origin=(0, 0, 0.03), v=(0, 1, 0))
        water = fluid.Fluid.block((0.04, 0.04, 0.04), (0.16, 0.16, 0.1), 0.02)
        world = wet_world(tank(0.2, 0.2, 0.3), water, (sheet, ec.Fabric.preset("knit"), fluid.Absorbent()))
        world.remove_system(kind)
        world.add_system(own)
        return outcome(world, 4), water.positions.tobytes()

    assert replaced_by(type("Mine", (kind,), {})()) == replaced_by(kind())


def test_a_system_runs_only_while_an_entity_has_what_it_requires():
    world, calls = ec.World(), []
    hung(world)
    (probe := system(450, lambda *_: calls.append(world.frame))).requires = (ec.Cloth, ec.Drag)
    world.add_system(probe)
    assert (world.profile(1).substeps, calls) == (1, [])
    world.add_component(1, ec.Drag(1))
    world.step()
    assert set(calls) == {1}


def test_a_subclass_with_its_own_process_runs_without_what_its_base_requires():
    world, calls = ec.World(), []
    world.remove_system(ec.Move)
    world.add_system(type("Logged", (ec.Move,), {"process": lambda *_: calls.append(1)})())
    world.step()
    assert calls == [1]


def test_removing_a_system_removes_its_work_and_no_other():
    def after(removed):
        world = ec.World()
        cloth = hung(world, origin=(0, 0, 0.01))
        world.create_entity(ball := ec.SphereCollider((5, 0, 1), 0.1), ec.RigidBody(1))
        world.create_entity(ec.PlaneCollider())
        world.remove_system(removed)
        world.run(seconds=0.2)
        return 0.01 - cloth.positions[-1, 2], cloth.strains.max(), 1 - ball.center[2]

    fall = 9.81 * 0.2**2 / 2
    assert after(ec.Integrate) == pytest.approx((0, 0, 0), abs=1e-9)
    dropped, strain, ball = after(ec.Collide)
    assert (dropped, ball) == pytest.approx((fall, fall), rel=0.05) and strain < 0.01
    dropped, strain, ball = after(ec.Relax)
    assert dropped == pytest.approx(0.01, abs=0.001) and strain == pytest.approx(np.hypot(1, 0.18) - 1, rel=0.1)


def test_edges_are_not_copied_when_read_in_a_substep():
    world, seen = ec.World(substeps=3), []
    (cloth := hung(world)).break_edges([3])
    world.add_system(system(450, lambda *_: seen.append((cloth.edges, cloth.edge_ids))))
    world.step()
    assert len(seen) == 3 and all(np.shares_memory(*pair) for pair in zip(seen[0], seen[-1], strict=True))


def test_reading_strains_in_a_substep_allocates_only_the_answer():
    world, peaks = ec.World(gravity=(0, 0, 0), substeps=2), []
    (cloth := hung(world, 40)).break_edges([3])

    def read(*_):
        tracemalloc.start()
        size = cloth.strains.nbytes
        peaks.append(tracemalloc.get_traced_memory()[1] / size)
        tracemalloc.stop()

    world.add_system(system(450, read))
    world.run(2)
    assert 1 <= peaks[-1] < 1.1


def test_a_far_island_does_not_change_a_sheet():
    def sheet_after(with_patch):
        cloth = hung(world := ec.World())
        if with_patch:
            world.create_entity(ec.Cloth.grid(6, 6, (0.1, 0.1), (15, 0, 0.001), v=(0, 1, 0)), ec.Fabric(stretch=1e5))
            world.create_entity(ec.BoxCollider((15, 0, -0.1), (0.4, 0.4, 0.2)))
        world.run(5)
        return cloth.positions.tobytes()

    assert sheet_after(True) == sheet_after(False)


def test_islands_join_and_part_with_the_same_bits_on_any_threads():
    def run(threads):
        world, counts = ec.World(gravity=(0, 0, 0), threads=threads), []
        for index, (y, speed) in enumerate([(0, 0), (0.5, -3), (5, 0)]):
            cloth = ec.Cloth.grid(24, 24, size=(0.5, 0.5), origin=(0.45 * (index == 1), y, 0))
            world.create_entity(cloth, *[ec.Pins("top")] * (index != 1))
            cloth.velocities[:, 1] = speed
        for _ in range(40):
            world.step()
            counts.append(len(ext.state_of(world).islands.all))
        return counts, world.particles.position.tobytes()

    counts, bits = run(1)
    assert (counts[0], min(counts), counts[-1]) == (3, 2, 3)
    assert run(2) == run(5) == (counts, bits)


class Setting:
    pass


def test_a_force_that_requires_a_setting_gets_the_substeps_that_keep_it_stable():
    def spring(world, dt):
        cloth.forces[:, 2] -= 400 * cloth.masses * cloth.positions[:, 2]

    world = ec.World(gravity=(0, 0, 0))
    world.create_entity(cloth := ec.Cloth.grid(4, 4, origin=(0, 0, 0.1), v=(0, 1, 0)))
    world.create_entity(Setting())
    (own := system(700, spring)).requires = (Setting,)
    world.add_system(own)
    world.run(seconds=2)
    assert np.hypot(cloth.positions[0, 2], cloth.velocities[0, 2] / 20) == pytest.approx(0.1, rel=0.02)


def test_rigid_bodies_fall_beside_a_python_integrator():
    world = ec.World()
    world.create_entity(ball := ec.SphereCollider((0, 0, 0), 0.1), ec.RigidBody(1))
    world.remove_system(ec.Integrate)
    world.add_system(system(600, lambda *_: None))
    world.run(30)
    assert ball.center[2] == pytest.approx(-9.81 * 0.5**2 / 2, rel=0.005)


@pytest.mark.parametrize("kind", [ec.Relax, ec.Blow])
def test_a_system_can_stand_in_for_a_built_in_by_calling_it(kind):
    def lowest(wrapped):
        cloth = hung(world := ec.World(), 6, ec.Wind((0, 0, 3)))
        if wrapped:
            world.remove_system(kind)
            world.add_system(own := system(kind.priority, (inner := kind()).process))
            own.max_dt = inner.max_dt
        world.run(10)
        return cloth.positions[:, 2].min()

    assert lowest(True) == pytest.approx(lowest(False), rel=0.02)


def test_wind_may_be_added_once_a_frame():
    world = ec.World(gravity=(0, 0, 0))
    world.create_entity(cloth := ec.Cloth.grid(4, 4, v=(0, 1, 0)), ec.Fabric(density=10), wind := ec.Wind((0, 0, 1)))
    world.remove_system(ec.Blow)
    world.add_system(ec.Blow(), 800)
    world.step()
    stress = 0.5 * wind.density * (wind.drag + wind.skin)
    assert np.average(cloth.velocities[:, 2], weights=cloth.masses) == pytest.approx(stress / 10 / 60, rel=0.01)


def test_what_is_derived_from_two_cloths_is_kept_apart():
    cloths = [hung(world := ec.World(), 4), hung(world, 6)]
    assert [len(ext.state_of(world).derived(ext.arrays, cloth).mass) for cloth in cloths] == [16, 36]
    assert not ext.arrays(cloths[0]).live.flags.writeable


def test_a_collider_that_a_hook_moves_sweeps_as_one_moved_at_the_frames_start():
    def carried(method):
        def lower(*_):
            ball.center = ball.center + np.array([0, 0, -0.06])

        world = ec.World(gravity=(0, 0, 0))
        world.create_entity(ball := ec.SphereCollider((0.5, 0.5, 0.2), 0.05))
        world.create_entity(cloth := ec.Cloth.grid(8, 8, v=(0, 1, 0)))
        world.add_system(type("Lower", (ec.System,), {"priority": 800, "process": lambda *_: None, method: lower})())
        world.run(10)
        return cloth.positions[:, 2].min()

    assert carried("before_substeps") == carried("process") < -0.4


def test_a_push_is_kept_in_a_frame_that_lifts_a_body_out():
    world = ec.World(gravity=(0, 0, 0))
    world.create_entity(ball := ec.SphereCollider((5, 5, 3), 0.1), body := ec.RigidBody(2))
    world.create_entity(ec.SphereCollider((0, 0, 0.05), 0.1), ec.RigidBody(2))
    world.create_entity(ec.PlaneCollider())
    (own := system(800, lambda *_: None)).before_substeps = lambda _: ext.state_of(world).colliders.push(
        ball, (1, 0, 0)
    )
    world.add_system(own)
    world.step()
    assert body.velocity == pytest.approx((0.5, 0, 0))


class Lifting(ext.Material):
    def __init__(self):
        self.density, self.rates = 1.0, np.ones(1)


@ext.kernel
def rise(cycle, cloth, rate):
    for particle in range(len(cloth.mass)):
        cloth.position[2, particle] += rate[0] * cycle.dt**2


@ext.solves(Lifting)
class LiftingSolver(ext.Solver):
    def follow(self, world):
        self.rate = self.material.rates.copy()

    def reset(self):
        self.rate = np.zeros(1)

    def job(self, world):
        return ext.Job(rise, (ext.arrays(self.cloth), self.rate), [self.cloth.run_state.entity])


def test_a_solver_is_asked_again_after_a_write_to_its_materials_array_and_after_a_reset():
    world = ec.World(gravity=(0, 0, 0), dt=1)
    world.create_entity(cloth := ec.Cloth.grid(2, 2), material := Lifting())
    world.step()
    material.rates[0] = 3
    world.step()
    assert cloth.velocities[0, 2] == pytest.approx(4)
    cloth.place(cloth.positions.copy())
    world.step()
    assert cloth.velocities[0, 2] == pytest.approx(0)


def test_every_public_class_and_function_has_a_docstring():
    things = [getattr(module, name) for module in (ec, ext, fluid) for name in module.__all__]
    own = [thing for thing in things if getattr(thing, "__module__", "").startswith("ecs_cloth")]
    assert len(own) > 100
    assert [thing for thing in own if not thing.__doc__] == []


def test_every_component_says_what_it_is():
    world = ec.load_scene(everything.SCENE, everything)
    shown = {type(own): repr(own) for _, own in world.get_component(object) if "ecs_cloth" in type(own).__module__}
    assert len(shown) > 15
    assert [text for kind, text in shown.items() if kind.__name__ not in text or " at 0x" in text] == []
