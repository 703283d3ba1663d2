"""The built-in systems, one behaviour a file."""

from ..solvers.fabric import solver as fabric_solver
from ..solvers.springs import solver as springs_solver
from ..world.world import DEFAULT_SYSTEMS
from .animate import Animate
from .carry import Carry
from .collide import Collide
from .curvature import ApplyCurvature, SuppressCurvature
from .cut import Cut
from .integrate import Integrate
from .measure import Measure
from .move import Move
from .pressure import Inflate
from .relax import Relax
from .sew import Sew
from .steer import Steer
from .tear import Tear
from .wind import Blow

__all__ = ["fabric_solver", "springs_solver"]  # importing them registers them

DEFAULT_SYSTEMS += [
    Move,
    Animate,
    ApplyCurvature,
    Blow,
    Inflate,
    Steer,
    Integrate,
    Relax,
    Sew,
    Collide,
    Carry,
    Cut,
    Tear,
    SuppressCurvature,
    Measure,
]
