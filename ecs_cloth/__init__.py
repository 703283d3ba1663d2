"""An entity-component-system framework for cloth that tears."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from .components.air import Pressure, Wind
from .components.blade import Blade
from .components.bodies import RigidBody, SelfCollision
from .components.cloth import Cloth
from .components.colliders import CapsuleCollider, Collider, PlaneCollider, SphereCollider
from .components.curvature import Curvature
from .components.fabric import Fabric
from .components.grip import Grip
from .components.labels import Name, Style
from .components.links import Seam, Tie
from .components.materials import Drag, Springs
from .components.motion import Motion
from .components.pins import Pins
from .components.solids import BoxCollider, HeightfieldCollider, MeshCollider
from .components.tearing import EdgeTorn, Tearing
from .core.registry import component
from .core.schedule import Priority, System
from .errors import AccuracyWarning, Diverged, FileError, RepairWarning
from .systems.collide import Collide
from .systems.curvature import ApplyCurvature, SuppressCurvature
from .systems.cut import Cut
from .systems.integrate import Integrate
from .systems.measure import Measure
from .systems.move import Move
from .systems.pressure import Inflate
from .systems.relax import Relax
from .systems.sew import Sew
from .systems.tear import Tear
from .systems.wind import Blow
from .world import World
from .world.threshold import suggest_threshold

__version__ = "0.1.0"

__all__ = [
    "AccuracyWarning",
    "ApplyCurvature",
    "Blade",
    "Blow",
    "BoxCollider",
    "CapsuleCollider",
    "Cloth",
    "Collide",
    "Collider",
    "Curvature",
    "Cut",
    "Diverged",
    "Drag",
    "EdgeTorn",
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
    "Relax",
    "RepairWarning",
    "RigidBody",
    "Seam",
    "SelfCollision",
    "Sew",
    "SphereCollider",
    "Springs",
    "Style",
    "SuppressCurvature",
    "System",
    "Tear",
    "Tearing",
    "Tie",
    "Wind",
    "World",
    "component",
    "plot",
    "suggest_threshold",
]

if TYPE_CHECKING:
    from . import plot
else:

    def __getattr__(name: str) -> ModuleType:
        if name == "plot":  # matplotlib takes long to import, so it waits until it is wanted
            return importlib.import_module(".plot", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
