"""Soft solids. They step with the cloth, so they need no system of their own."""

from .clamp import Clamp
from .neo_hookean import NeoHookean
from .solid import Elasticity, Solid, SolidState
from .solver import Fields, SolidSolver
from .tetrahedra import Tetrahedra

__all__ = ["Clamp", "Elasticity", "Fields", "NeoHookean", "Solid", "SolidSolver", "SolidState", "Tetrahedra"]
