"""Worlds that hold every component between them, mid-motion, and the making of their fixtures.

`python -m tests.formats tests/data/format_N [WORLD...]`, with the release of that format installed, writes each world's
checkpoint, and beside it what that release itself saw: on loading it, and two frames on. Only public names are used.
"""

import inspect
import sys
import tempfile
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import ecs_cloth as ec
from components.torus import TorusCollider
from ecs_cloth import fluid

from . import everything

DATA = Path(__file__).parent / "data"


@ec.component("ripe_tearing")
@dataclass(eq=False)
class RipeTearing(ec.Tearing):
    """A user's subclass of a built-in component, with a field and an attribute of its own."""

    age: int = 0


@ec.component("wardrobe")
@dataclass
class Wardrobe:
    spare: Any  # built-in components that are on no entity
    worn: Any  # and one that is


class Soak(ec.System):
    """It has the class name of one of water's systems, and keeps built-in things in its state."""

    priority = ec.Priority.MEASURE

    def __init__(self):
        self.state = {"events": [], "priority": ec.Priority.TEAR, "kind": ec.Fabric, "far": float("inf")}

    def process(self, world, dt):
        for _, tearing in world.get_component(RipeTearing):
            tearing.age, tearing.seen_at = tearing.age + 1, world.time

    def get_state(self):
        return self.state

    def set_state(self, state):
        self.state = state


def plugin(world):
    world.add_system(soak := Soak())
    world.on(ec.EdgeTorn, lambda event: soak.state["events"].append(event))


def scripted():
    """What no scene file can say."""
    world, knit = ec.World(dt=1 / 50, tolerance=0.001, seed=11), ec.Fabric.preset("knit")
    world.add_plugin(plugin)
    world.add_plugin(fluid.plugin)
    world.remove_system(ec.Cut)
    world.remove_system(fluid.Erode)
    world.get_system(fluid.SolvePressure).most_sweeps = 50
    gone = world.create_entity(ec.Name("gone"), ec.Cloth.grid(3, 3, size=(0.2, 0.2), origin=(5, 0, 0)), knit)
    keep = np.ones((4, 11), bool)
    keep[3, :2] = False
    strip = ec.Cloth.grid(11, 4, size=(0.5, 0.15), v=(0, 1, 0), keep=keep)
    thresholds = np.where(np.arange(len(strip.all_edges)) == 2, 1e-4, 0.5)
    Image.new("RGB", (2, 2), "red").save("red.png")
    held = world.create_entity(
        ec.Name("strip"), strip, knit, ec.Pins("left"), RipeTearing(thresholds, 3), ec.Style(texture="red.png")
    )
    strip.masses[10] *= 3
    strip.rest_lengths[5] *= 0.9
    strip.stiffness_scale[7] = 2
    seam = world.create_entity(ec.Seam(gone, [0], held, [21], speed=0.01))
    points = np.c_[np.indices((6, 6)).reshape(2, -1).T * 0.1, np.zeros(36)] + (2, 0, 0)
    points[7, 0] = 2.001  # slivers, which its solver must follow more closely under load
    corners = (np.arange(5)[:, None] * 6 + np.arange(5)).reshape(-1, 1) + np.array([0, 6, 7, 0, 7, 1])
    mesh = ec.Cloth.from_mesh(points, corners.reshape(-1, 3), uv=points[:, :2])
    world.create_entity(ec.Name("mesh"), mesh, ec.Fabric(3.0, 100), pins := ec.Pins([0, 2, 35, 30]))
    world.create_entity(ec.Tearing(2.0, particles=[0, 1, 2], automatic=False), ec.Wind((0, 1, 0)))
    world.create_entity(TorusCollider((0.4, 0.07, -0.04), 0.06, 0.02), ec.Motion(rotation={0: (0, 0, 0), 1: (1, 0, 0)}))
    world.create_entity(ec.PlaneCollider((0, 0, -1)))
    world.create_entity(ec.BoxCollider((8, 0, -0.89), (0.2, 0.2, 0.2)), ec.RigidBody(2, (1, 0, 0)), ec.Drag(0.5))
    world.create_entity(
        ec.CapsuleCollider((9, 0, -0.94), (9.2, 0, -0.9), 0.05), ec.RigidBody(angular_velocity=(3, 0, 0))
    )
    world.create_entity(ec.Grip((0, 5, 0)))
    world.create_entity(Wardrobe([ec.Fabric(stretch=(10, 20)), ec.SphereCollider((1, 2, 3), 4), ec.Name("x")], knit))
    if hasattr(ec.Tearing, "toughness"):  # from format 3 on: a mesh in the middle of a rip
        world.add_component(world.entity("mesh"), ec.Tearing(0.2, toughness=4))
    world.run(2)
    world.delete_entity(gone)
    world.dt, pins.targets[3] = 1 / 60, pins.targets[3] + (0.15, -0.05, 0)
    world.run(3)
    assert not world.component_for_entity(seam, ec.Seam).intact.any()
    strip.break_edges([30])
    strip.forces[9] = (0, 0, 0.01)
    world.record("waiting", 1.5, held)
    return world


def _from_scene(name, frames, plugins=()):
    world = ec.load_scene(DATA / name, plugins)
    world.run(frames)
    return world


WORLDS = {  # how to make each, and the plug-ins that it needs
    "everything": (lambda: _from_scene("everything.toml", 7, everything), everything),
    "muddy": (lambda: _from_scene("muddy.toml", 5), ()),
    "scripted": (scripted, plugin),
}


def stepped(scene):
    (world := ec.load_scene(scene)).run(4)
    return world


# Scenes of the components that came with format 3. They are made only by name, as earlier releases cannot.
SINCE_3 = {path.stem: (partial(stepped, path), ()) for path in sorted((DATA / "since_3").glob("*.toml"))}


def observed(world):
    """Every column, history, setting, field and property, as arrays by name."""
    seen = {f"world/{name}": getattr(world, name) for name in ("frame", "time", "dt", "tolerance", "gravity")}
    seen["world/random"] = str(world.rng.bit_generator.state)
    for system in world.systems:
        settings = {name: value for name, value in vars(system).items() if not name.startswith("_")}
        seen[f"systems/{system.priority}/{type(system).__name__}"] = repr(sorted(settings.keys() - {"state"}))
        seen |= {f"systems/{type(system).__name__}/{name}": value for name, value in settings.items()}
    for name, store in {"particles": world.particles, "edges": world.edges, **world.stores}.items():
        seen |= {f"{name}/{column}": store[column] for column in store}
    whole = world.history()
    for entity in (None, *whole.cloths, *dict(world.get_component(object))):
        seen |= {f"history/{entity}/{name}": values for name, values in world.history(entity).items()}
    for entity, component in world.get_component(object):
        for name in (name for name in dir(component) if not name.startswith("_") and name not in _DECLARATIONS):
            try:
                seen[f"{entity}/{type(component).__name__}/{name}"] = getattr(component, name)
            except ValueError:  # such as the tensions of Springs
                continue
    arrays = {name: _as_array(value) for name, value in seen.items() if not inspect.isroutine(value)}
    return {name: values for name, values in arrays.items() if values is not None}


def _as_array(value):
    if isinstance(value, dict):
        return np.array(str({key: np.asarray(item).tolist() for key, item in value.items() if key not in _OBJECTS}))
    if isinstance(value, slice | everything.Mood) or value is None:
        return np.array(str(value))
    if isinstance(value, tuple) and value and isinstance(value[0], tuple):  # keyframes
        return np.array([[time, *place] for time, place in value])
    return None if (values := np.array(value)).dtype.hasobject else values


_DECLARATIONS = ("field_checks", "scene_forms")  # of a class, and no state
_OBJECTS = ("events", "kind")  # of `Soak.state`, which a test looks at by itself

if __name__ == "__main__":
    (folder := Path(sys.argv[1]).resolve()).mkdir(exist_ok=True)
    for name in sys.argv[2:] or WORLDS:
        make, plugins = (WORLDS | SINCE_3)[name]
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            ec.save_checkpoint(make(), folder / f"{name}.npz")
        loaded = observed(world := ec.load_checkpoint(folder / f"{name}.npz", plugins))
        world.run(2)
        later = {"later/position": world.particles.position}
        later |= {
            f"later/mass/{entity}": world.history(entity)["mass"]
            for entity, _ in world.get_component(fluid.Fluid)
            if "mass" in world.history(entity)
        }
        np.savez_compressed(folder / f"{name}_seen.npz", **loaded, **later)
