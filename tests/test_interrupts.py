"""Ctrl-C gets through, and what follows it is what would have been."""

import inspect
import random
import signal
import sys
import threading
import time
import warnings

import pytest

import ecs_cloth as ec
from ecs_cloth import ext
from validation.common import irregular_cloth

from . import everything, formats
from .helpers import sheet, system, tears
from .test_worlds import after

SCENES = {
    "dry": lambda: ec.load_scene(everything.SCENE, everything),
    "muddy": lambda: ec.load_scene(formats.DATA / "muddy.toml"),
}
needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="it cannot send itself Ctrl-C")


def press_ctrl_c():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


@pytest.fixture(autouse=True)
def usual_handler():
    """A shell starts a job in the background with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


@pytest.mark.parametrize("scene", SCENES)
def test_a_run_interrupted_at_any_call_goes_on_to_the_same_bits(scene):
    def interrupted(world, at):
        """At this call of a function, whichever it is. Returns how many there were."""
        calls = 0

        def count(frame, *_):
            nonlocal calls
            if frame.f_code.co_flags & inspect.CO_GENERATOR:  # it may be closing, and then what it raises is lost
                return
            calls += "ecs_cloth" in frame.f_code.co_filename and ext.state_of(world).in_frame
            if calls == at:
                raise KeyboardInterrupt

        outer = sys.gettrace()
        sys.settrace(count)
        try:
            world.run(3)
        finally:
            sys.settrace(outer)
        return calls

    world = SCENES[scene]()
    world.run(2)
    start, calls = world.snapshot(), interrupted(world, -1)
    expected = after(0, world)
    for at in range(1, calls, calls // 12):
        world.restore(start)
        with pytest.raises(KeyboardInterrupt):
            interrupted(world, at)
        assert after(5 - world.frame, world) == expected, at


def test_a_frame_is_taken_back_with_its_changes_of_structure_and_a_systems_attributes():
    class Spawn(ec.System):
        priority = ec.Priority.FRAME_START

        def __init__(self):
            self.made, self.dice, self.spare = [], random.Random(0), sheet(origin=(0, -9, 0))

        def process(self, world, dt):
            self.made.append(
                world.create_entity(ec.Name(f"sheet {world.frame}"), sheet(origin=(0, 9 * world.frame, 0)))
            )
            self.rolled = self.dice.random()
            if world.frame == 0:
                world.add_component(self.made[0], self.spare)
            if world.frame == 2 and next(first, False):
                raise KeyboardInterrupt

    world, first = ec.World(), iter([True])
    world.add_system(spawn := Spawn())
    with pytest.raises(KeyboardInterrupt):
        world.run(4)
    world.run(4 - world.frame)
    assert spawn.made == [world.entity(f"sheet {frame}") for frame in range(4)] == [1, 2, 3, 4]
    dice = random.Random(0)
    assert spawn.rolled == [dice.random() for _ in range(4)][-1]
    assert spawn.spare.velocities[:, 2] == pytest.approx(-9.81 * 3 / 60)


@needs_signals
@pytest.mark.parametrize("by_steps", [False, True])
def test_a_short_frame_ends_first_so_that_no_event_comes_twice(by_steps, monkeypatch):
    monkeypatch.setattr("ecs_cloth.world.interrupts.PATIENCE", 600)
    world = ec.World()
    world.create_entity(cloth := sheet())
    world.add_system(
        system(800, lambda world, _: (cloth.break_edges([world.frame]), world.frame == 2 and press_ctrl_c()))
    )
    events = tears(world)
    with pytest.raises(KeyboardInterrupt):
        [world.step() for _ in range(9)] if by_steps else world.run(9)
    assert world.frame == 3 and [event.frame for event in events] == [0, 1, 2]


ENDLESS = {  # for hours
    "grid": lambda: (ec.Cloth.grid(48, 48), ec.Fabric()),
    "mesh": lambda: (irregular_cloth(12, 12, 1, 1), ec.Fabric()),
    "springs": lambda: (ec.Cloth.from_edges([(0, 0, 0), (9, 0, 0)], [(0, 1)]), ec.Springs()),
    "springs on a grid": lambda: (sheet(), ec.Springs()),
}


@needs_signals
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("kind", ENDLESS)
def test_an_endless_frame_is_warned_of_and_ctrl_c_takes_it_back(kind, threads, monkeypatch):
    monkeypatch.setattr("ecs_cloth.world.interrupts.PATIENCE", 0.05)
    world, reference = ec.World(threads=threads), ec.World()
    for each in (reference, world):
        cloth, material = ENDLESS[kind]()
        each.create_entity(ec.Name("slow"), cloth, material)
        each.run(2)

    def set_pace(dt, iterations):
        world.dt = dt
        if isinstance(material, ec.Springs):
            material.iterations = iterations

    set_pace(1e6, 10**13)
    with pytest.raises(KeyboardInterrupt), warnings.catch_warnings(action="always"):
        said = []
        warnings.showwarning = lambda message, *_: (
            said.append(str(message)),
            threading.Timer(0.1, press_ctrl_c).start(),
        )
        world.run(1)
    assert len(said) == 1 and "frame 2 may take" in said[0] and "minutes or more on one thread. slow: its" in said[0]
    set_pace(1 / 60, 6)
    world.run(2)
    reference.run(2)
    assert (cloth.positions == reference.particles.position).all()


@needs_signals
def test_ctrl_c_ends_a_system_that_sleeps(monkeypatch):
    monkeypatch.setattr("ecs_cloth.world.interrupts.PATIENCE", 0.05)
    world = ec.World()
    world.add_system(system(800, lambda *_: (press_ctrl_c(), time.sleep(3600))))
    with pytest.raises(KeyboardInterrupt):
        world.step()
    assert world.frame == 0


def test_the_system_that_asks_for_very_many_substeps_is_named_before_they_start():
    world, hasty = ec.World(), system(700, lambda *_: pytest.fail("the substeps began"))
    world.create_entity(ec.Cloth.grid(64, 64))
    hasty.max_dt = lambda world: world.dt / 90_000
    world.add_system(hasty)
    with pytest.raises(RuntimeWarning, match="Probe asks for 90,000 substeps"):
        world.step()


def test_a_state_that_cannot_be_copied_does_not_stop_a_run():
    world, locker = ec.World(), system(800, lambda *_: setattr(locker, "lock", threading.Lock()))
    locker.get_state = lambda: getattr(locker, "lock", None)
    world.add_system(locker)
    for _ in range(2):
        world.run(2)
    assert world.frame == 4
