"""The toolkit for plug-ins: compiled systems, materials with their solvers, and components with state.

`ext.simd` has the unchecked, eight-lane forms in which the built-in kernels are written, `ext.checks` the argument
checks, and `ext.geometry` a few functions of meshes.
"""

from ..collision.colliders import Colliders, Pose
from ..collision.sampled import distances_to
from ..components.base import Bound
from ..components.checked import Checked, Drawing, RunState, Shaped, StateOf, floats, stored
from ..components.cloth_state import BoundState, ClothState
from ..components.grip import GripState, Holder
from ..components.materials import Material
from ..core.jobs import CompiledSystem, Cycle, Job, StepLimit
from ..core.parts import Parts
from ..core.registry import register_newcomer
from ..core.schedule import MAX_SUBSTEPS
from ..core.store import Store
from ..core.threads import run_tasks
from ..errors import WildInput, require, warn
from ..kernels.memory import get, put
from ..kernels.simd import Vector, cross, dot, norm, vector
from ..solvers.base import Solver, solves
from ..world import WorldState, state_of
from . import checks, geometry, simd
from .cloth import ClothArrays, arrays, damage_of, inline, judge, kernel, move, push

__all__ = [
    "MAX_SUBSTEPS",
    "Bound",
    "BoundState",
    "Checked",
    "ClothArrays",
    "ClothState",
    "Colliders",
    "CompiledSystem",
    "Cycle",
    "Drawing",
    "GripState",
    "Holder",
    "Job",
    "Material",
    "Parts",
    "Pose",
    "RunState",
    "Shaped",
    "Solver",
    "StateOf",
    "StepLimit",
    "Store",
    "Vector",
    "WildInput",
    "WorldState",
    "arrays",
    "checks",
    "cross",
    "damage_of",
    "distances_to",
    "dot",
    "floats",
    "geometry",
    "get",
    "inline",
    "judge",
    "kernel",
    "move",
    "norm",
    "push",
    "put",
    "register_newcomer",
    "require",
    "run_tasks",
    "simd",
    "solves",
    "state_of",
    "stored",
    "vector",
    "warn",
]
