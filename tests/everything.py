"""A scene that uses every built-in component, and a plug-in with every kind of state."""

import enum
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import ecs_cloth as ec

SCENE = Path(__file__).parent / "data" / "everything.toml"


class Mood(enum.Enum):
    CALM = "calm"
    WILD = "wild"


class Kick(NamedTuple):
    frame: int
    size: float


@ec.component("gremlin")
@dataclass
class Gremlin:
    victim: ec.Entity
    particles: NDArray[np.int64]
    strength: float = 1.0
    way: tuple[float, float, float] = (0.0, 1.0, 0.0)
    mood: Mood = Mood.CALM
    notes: dict[str, float] = field(default_factory=dict)


class Pester(ec.System):
    priority = ec.Priority.FRAME_START

    def __init__(self):
        self.kicks, self.own_rng = deque(maxlen=3), np.random.default_rng(5)

    def process(self, world, dt):
        for entity, gremlin in world.get_component(Gremlin):
            cloth = world.component_for_entity(gremlin.victim, ec.Cloth)
            size = world.rng.normal() + self.own_rng.normal() + sum(kick.size for kick in self.kicks) / 4
            self.kicks.append(Kick(world.frame, size))
            cloth.forces[gremlin.particles] += 0.01 * gremlin.strength * size * np.array(gremlin.way)
            world.particles["pestered"][cloth.rows][gremlin.particles] += 1
            world.stores["kicks"].append(size=size)
            gremlin.notes["last"] = size
            if world.frame > 2:
                world.record("kick", size, entity)
                world.record("kicks", len(world.stores["kicks"]))

    def get_state(self):
        return self.kicks, self.own_rng

    def set_state(self, state):
        self.kicks, self.own_rng = state


def plugin(world):
    world.particles.add_column("pestered", np.int16, 0)
    world.add_store("kicks", {"size": float})
    world.add_system(Pester())
    world.on(ec.EdgeTorn, lambda event: world.record("last_torn", event.i))


def whole():
    """The scene file is that of a stored run, so newer components are added here."""
    world = ec.load_scene(SCENE, plugin)
    tag = world.create_entity(ec.Cloth.grid(2, 2, (0.1, 0.1), (6, 0, 1)), ec.Fabric.preset("knit"))
    post, turning = ec.CylinderCollider((5.9, 0, 1.06), (6.2, 0, 1.06), 0.05), {0: (0, 0, 0), 1: (1, 0, 0)}
    world.create_entity(post, ec.Attach(tag, "top"), ec.Motion(rotation=turning))
    cuff = ec.Cloth.from_pattern(SCENE.with_name("cuff.json"), 0.05, origin=(7, 0, 1))
    world.create_entity(cuff, ec.Fabric.preset("knit"), ec.Sewing(), ec.CountCrossings())
    path = ec.Motion({0: (8, 0, 1), 1: (8, 0, 2)})
    world.create_entity(
        ec.SphereCollider((8, 0, 1), 0.02), path, ec.RigidBody(), ec.Drive(5), ec.Camera((8, 1, 1), (8, 2, 1))
    )
    return world
