"""An entity-component-system framework for cloth that tears."""

import importlib
from typing import TYPE_CHECKING

from .components.air import Pressure, Wind
from .components.attach import Attach
from .components.blade import Blade
from .components.bodies import CountCrossings, Drive, RigidBody, SelfCollision
from .components.cloth import Cloth
from .components.colliders import CapsuleCollider, Collider, PlaneCollider, SphereCollider
from .components.curvature import Curvature
from .components.curve import Curve
from .components.cylinder import CylinderCollider
from .components.fabric import Fabric
from .components.fabric_fields import Region
from .components.grip import Grip
from .components.labels import Name, Style
from .components.links import Seam, Sewing, Tie
from .components.materials import Drag, Springs
from .components.mesh_collider import MeshCollider
from .components.motion import Motion
from .components.pins import Pins
from .components.solids import BoxCollider, HeightfieldCollider
from .components.tearing import EdgeTorn, Tearing
from .core.registry import Entity, component
from .core.schedule import Priority, System
from .errors import AccuracyWarning, CheckpointWarning, CrossingWarning, Diverged, FileError, RepairWarning
from .render.camera import Camera
from .systems.animate import Animate
from .systems.carry import Carry
from .systems.collide import Collide
from .systems.curvature import ApplyCurvature, SuppressCurvature
from .systems.cut import Cut
from .systems.integrate import Integrate
from .systems.measure import Measure
from .systems.move import Move
from .systems.pressure import Inflate
from .systems.relax import Relax
from .systems.sew import Sew
from .systems.steer import Steer
from .systems.tear import Tear
from .systems.wind import Blow
from .world import World
from .world.threshold import suggest_threshold

__version__ = "0.2.0"

__all__ = [
    "AccuracyWarning",
    "Animate",
    "ApplyCurvature",
    "Attach",
    "Blade",
    "Blow",
    "BoxCollider",
    "Camera",
    "CapsuleCollider",
    "Carry",
    "CheckpointWarning",
    "Cloth",
    "Collide",
    "Collider",
    "CountCrossings",
    "CrossingWarning",
    "Curvature",
    "Curve",
    "Cut",
    "CylinderCollider",
    "Diverged",
    "Drag",
    "Drive",
    "EdgeTorn",
    "Entity",
    "Fabric",
    "FileError",
    "Grip",
    "HeightfieldCollider",
    "Inflate",
    "Integrate",
    "Measure",
    "MeshCollider",
    "Motion",
    "Move",
    "Name",
    "Pins",
    "PlaneCollider",
    "Pressure",
    "Priority",
    "Region",
    "Relax",
    "RepairWarning",
    "RigidBody",
    "Seam",
    "SelfCollision",
    "Sew",
    "Sewing",
    "SphereCollider",
    "Springs",
    "Steer",
    "Style",
    "SuppressCurvature",
    "System",
    "Tear",
    "Tearing",
    "Tie",
    "Wind",
    "World",
    "component",
    "lab",
    "load_checkpoint",
    "load_scene",
    "open_run",
    "plot",
    "record_run",
    "save_checkpoint",
    "suggest_threshold",
    "sweep",
]

# These take long to import, so each waits until it is wanted.
_LATER = {
    "load_checkpoint": ".io.checkpoint",
    "load_scene": ".io.scene",
    "open_run": ".io.run",
    "record_run": ".io.recorder",
    "save_checkpoint": ".io.checkpoint",
    "sweep": ".sweeps",
}

if TYPE_CHECKING:
    from . import lab, plot
    from .io.checkpoint import load_checkpoint, save_checkpoint
    from .io.recorder import record_run
    from .io.run import open_run
    from .io.scene import load_scene
    from .sweeps import sweep
else:

    def __getattr__(name: str) -> object:
        if name in ("lab", "plot"):
            return importlib.import_module(f".{name}", __name__)
        if name in _LATER:
            return getattr(importlib.import_module(_LATER[name], __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
