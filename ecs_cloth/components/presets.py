"""Named fabrics. docs/fabric.md gives their sources, and says which numbers are estimates."""

import difflib
from typing import Any

import numpy as np

from .. import checks
from .curve import Curve

FIELDS = ("density", "stretch", "shear", "bend", "damping", "thickness", "friction")
# Leather and latex are isotropic, so their shear is stretch / (2 (1 + 0.3)).
_LINEAR = {
    "cotton": (0.15, 5000.0, 200.0, 1e-5, 0.1, 0.0003, 0.4),
    "silk": (0.083, (1790.0, 770.0), 100.0, 2e-6, 0.1, 0.0001, 0.25),
    "denim": (0.36, 7000.0, 140.0, 2e-5, 0.1, 0.0008, 0.5),
    "knit": (0.22, 100.0, 40.0, 7e-6, 0.15, 0.001, 0.55),
    "leather": (0.55, 20000.0, 7700.0, 8e-5, 0.15, 0.001, 0.4),
    "latex": (0.093, 150.0, 58.0, 1.5e-7, 0.05, 0.0001, 1.0),
}
# The linear preset that each is like while slack; its density, bend and thickness; and for the warp and the weft,
# the strength in N/m, the strain at the break, and the force in N at which the yarns tear.
_STRONG = {
    "aircraft-cotton": ("cotton", 0.14, 1e-5, 0.0003, (14000, 14000), (0.1, 0.1), (22, 22)),
    "glider-cotton": ("cotton", 0.09, 4e-6, 0.0002, (8800, 8800), (0.1, 0.1), (13, 13)),
    "heavy-denim": ("denim", 0.48, 3e-5, 0.001, (27000, 11100), (0.25, 0.15), (51, 18)),
    "medium-denim": ("denim", 0.36, 2e-5, 0.0008, (19300, 8600), (0.25, 0.15), (35, 15)),
    "light-denim": ("denim", 0.24, 1e-5, 0.0005, (12000, 6200), (0.25, 0.15), (18, 13)),
}
_LOCKING = (0.3, 0.5, 0.7, 0.9, 1.1), (0.3, 0.7, 2.0, 7.0, 20.0)  # rad; and the force over the first modulus


def _j_curve(modulus: float, strength: float, breaking_strain: float) -> Curve:
    """The slope rises evenly from `modulus` through the first half, as the crimp is pulled out, and then stays."""
    share = np.append(np.linspace(0, 0.5, 11), 1.0)
    rises = np.append(np.linspace(0, 1, 10), 1.0) * np.diff(share)
    gained = np.append(0.0, np.cumsum(rises)) / rises.sum() * (strength - modulus * breaking_strain)
    return Curve(share * breaking_strain, modulus * share * breaking_strain + gained)


FABRICS: dict[str, dict[str, Any]] = {name: dict(zip(FIELDS, own, strict=True)) for name, own in _LINEAR.items()}
TEARINGS: dict[str, dict[str, Any]] = {}
for _name, (_like, _density, _bend, _thickness, _strengths, _strains, _tears) in _STRONG.items():
    _slack = FABRICS[_like]
    FABRICS[_name] = _slack | {
        "density": _density,
        "stretch": tuple(_j_curve(_slack["stretch"], *own) for own in zip(_strengths, _strains, strict=True)),
        "shear": Curve(_LOCKING[0], np.multiply(_LOCKING[1], _slack["shear"])),
        "bend": _bend,
        "thickness": _thickness,
    }
    TEARINGS[_name] = {"threshold": _strains, "toughness": (2 * _tears[0], 2 * _tears[1])}  # as a trouser tear has it


def look_up(name: str, presets: dict[str, dict[str, Any]]) -> dict[str, Any]:
    if (key := checks.text("preset", name).strip().lower()) in presets:
        return presets[key]
    if key in FABRICS:
        raise ValueError(f"the preset {name!r} has no measured strength; those that do are {', '.join(presets)}")
    hint = "".join(f"did you mean {close!r}? " for close in difflib.get_close_matches(key, presets, n=1))
    raise ValueError(f"unknown preset {name!r}; {hint}the presets are {', '.join(presets)}")
