"""Time and memory grow with the job, and not with its square. Work is counted in lines of Python, not timed."""

import sys
import tracemalloc

import numpy as np
import pytest

import ecs_cloth as ec

from .helpers import sheet, system


def lines_run(action):
    count, outer = 0, sys.gettrace()

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    try:
        action()
    finally:
        sys.settrace(outer)
    return count


def populate(world, count):
    for index in range(count):
        entity = world.create_entity(ec.Name(f"n{index}"), ec.Cloth.from_edges([(0, 0, 0), (1, 0, 0)], [(0, 1)]))
        world.add_component(entity, ec.Springs())
        world.create_entity(ec.Tie(entity, 0, entity, 1))


def between_frames(count):
    populate(world := ec.World(), count)
    assert [world.entity(f"n{index}") for index in range(count)] == list(range(1, 2 * count, 2))


def inside_a_frame(count):
    world = ec.World()
    world.add_system(system(800, lambda world, _: populate(world, count)))
    world.step()


@pytest.mark.parametrize("build", [between_frames, inside_a_frame])
def test_making_and_finding_named_entities_is_linear(build):
    build(2)
    assert lines_run(lambda: build(400)) < 10.5 * lines_run(lambda: build(40))


def test_a_name_is_free_once_its_bearer_is_renamed_or_gone_and_taken_otherwise():
    world = ec.World()
    first = world.create_entity(name := ec.Name("a"))
    name.value = "b"
    second = world.create_entity(ec.Name("a"))
    with pytest.raises(ValueError, match="'b' is taken"):
        world.create_entity(ec.Name("b"))
    saved = world.snapshot()
    world.delete_entity(first)
    assert (world.create_entity(ec.Name("b")), world.entity("b"), world.entity("a")) == (3, 3, second)
    world.restore(saved)
    assert world.entity("b") == first
    with pytest.raises(ValueError, match="'b' is taken"):
        world.create_entity(ec.Name("b"))


def churn(frames):
    """A cloth that lives for one frame, in each. Returns the world, and the most bytes that its history took."""
    world = ec.World()
    tracemalloc.start()
    try:
        for frame in range(frames):
            entity = world.create_entity(sheet(2, 2), ec.Springs())
            world.record("heat", frame, entity)
            if frame % 3:
                world.record("thirds", frame)
            world.step()
            world.delete_entity(entity)
        assert len(world.history().cloths) == frames
        return world, tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def test_the_history_of_short_lived_entities_is_linear_and_whole():
    churn(2)
    (_, few), (world, many) = churn(60), churn(600)
    assert many < 12 * few
    frames = np.arange(600)
    np.testing.assert_array_equal(world.history(301)["heat"], np.where(frames == 300, 300, np.nan))
    np.testing.assert_array_equal(world.history()["thirds"], np.where(frames % 3, frames, np.nan))
    np.testing.assert_array_equal(world.history().cloths[600]["live_edges"], np.where(frames == 599, 4, np.nan))
