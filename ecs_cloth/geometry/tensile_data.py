"""A tensile tester's readings: which columns they are, in what units, and the curve that lies under their noise."""

import math
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from .. import checks
from ..checks import Floats
from ..errors import FileError
from .tables import Column, numbers_in, read_columns

_POUND, _KILOGRAM, _INCH = 4.4482216152605, 9.80665, 0.0254
_RATIOS = {"%": 0.01, "percent": 0.01, "rad": 1.0, "radians": 1.0}
_RATIOS |= dict.fromkeys(("ratio", "-", "mm/mm", "m/m", "in/in"), 1.0)
_RATIOS |= dict.fromkeys(("deg", "degrees", "°"), math.pi / 180)
_LENGTHS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": _INCH, "inch": _INCH}
_FORCES = {"n": 1.0, "kn": 1000.0, "dan": 10.0, "cn": 0.01, "lbf": _POUND, "lb": _POUND, "kgf": _KILOGRAM}
_FORCES |= {"gf": _KILOGRAM / 1000}
_WIDTHS = _LENGTHS | {"5cm": 0.05, "50mm": 0.05, "25mm": 0.025}
_TENSIONS = {f"{force}/{width}": f / w for force, f in _FORCES.items() for width, w in _WIDTHS.items()}
# For the strain and the tension: the units that need no size, those that do, and words by which a column is known.
_KINDS = (
    ("strain", _RATIOS, _LENGTHS, "strain|elongation|extension|displacement|travel|stroke|angle|position"),
    ("tension", _TENSIONS, _FORCES, "tension|force|load|stress"),
)
NOISY_FROM = 40  # points; fewer that rise steadily are taken as they are
SEGMENTS = 24
LEAST_SLOPE = 1e-3  # of the mean, so that even a slack toe has some stiffness
FALLEN = 0.9  # of the highest tension so far: a break
LOADED = 0.2  # of the peak; under it a fall is only noise


def specimen_size(name: str, value: Any) -> float:
    """In m. One that is far too large was probably given in mm."""
    if (size := checks.positive(name, value)) > 5:
        raise ValueError(f"{name} is in metres, but is {size:g}")
    return float(size)


def read(
    path: str | os.PathLike[str], width: float | None, length: float | None, units: Any, columns: Any, decimal: Any
) -> tuple[Floats, Floats]:
    """Strains, and tensions in N/m."""
    sizes = [checks.optional(specimen_size)(*own) for own in (("length", length), ("width", width))]
    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal must be "." or ",", not {decimal!r}')
    units, columns = _pair("units", units), _pair("columns", columns)
    table, chosen, scales = read_columns(Path(path).expanduser()), [], []
    for way, (name, direct, sized, _) in enumerate(_KINDS):
        column = _choose(path, table, way, columns[way], sizes[way])
        stated, label = _unit_of(column.heading, way), repr(column.heading) if column.heading else f"the {name}"
        unit = stated if units[way] is None else re.sub(r"\s", "", checks.text("units", units[way]).lower())
        if unit not in direct and unit not in sized:
            examples = ('"%", "ratio" or "mm"', '"N/m", "N/mm" or "N"')[way]
            problem = (
                f"the unit of {label} is not plain" if units[way] is None else f"{units[way]!r} is no unit of {name}"
            )
            raise FileError(f"{path}: {problem}; give units=(strain's, tension's), with {examples} for this one")
        if stated is not None and (stated in sized, (direct | sized)[stated]) != (
            unit in sized,
            (direct | sized)[unit],
        ):
            raise FileError(f"{path}: units says {units[way]!r}, but the column is {label}")
        size_name = ("length", "width")[way]
        if unit in sized and sizes[way] is None:
            raise FileError(f"{path}: {label} needs the specimen's {size_name}, in m; give {size_name}=")
        if unit in direct and sizes[way] is not None:
            raise FileError(f"{path}: {label} already allows for the specimen's size; leave {size_name} out")
        chosen.append(column)
        scales.append([direct[unit] if unit in direct else sized[unit] / sizes[way]])
    if not np.isfinite(found := numbers_in(path, chosen, decimal) * scales).all():
        raise FileError(f"{path}: it has a number that is too large")
    return found[0], found[1]


def _pair(name: str, value: Any) -> tuple[Any, Any]:
    if value is not None and (not isinstance(value, tuple | list) or len(value) != 2):
        raise TypeError(f"{name} must be a pair, for the strain and the tension, not {value!r}")
    return (None, None) if value is None else (value[0], value[1])


def _unit_of(heading: str, way: int) -> str | None:
    """All that stands in its last brackets, or its last word; never a part, such as the kN of "kN per m"."""
    text = re.sub(r"per ?cent", "%", heading.lower())
    text = re.sub(r"[ ·*](\w+)\^?-1\b", r"/\1", re.sub(r"\bper\b", "/", text))
    text = re.sub(r"\s*/\s*(\d*)\s*", r"/\1", text).replace("%", " % ").strip()
    if bracketed := re.search(r"[(\[]([^(\[]*)[)\]]$", text):
        unit = bracketed[1].strip()
    else:
        words = re.split(r"[\s,_:]+", re.sub(r"(\w{4,})/", r"\1 ", text))  # as in "force/N"
        unit = "%" if "%" in words else "" if re.fullmatch(r"[x*]?10\S*", "".join(words[-2:-1])) else words[-1]
    return unit if unit in _KINDS[way][1] | _KINDS[way][2] else None


def _choose(path: object, table: list[Column], way: int, wanted: Any, size: float | None) -> Column:
    name, _, sized, words = _KINDS[way]
    headings = ", ".join(repr(own.heading) if own.heading else f"column {own.number}" for own in table)
    if isinstance(wanted, str):
        fitting = [own for own in table if own.heading.lower().startswith(wanted.strip().lower())]
    elif wanted is not None:
        fitting = [own for own in table if own.number == checks.integer("columns", wanted)]
    else:
        named = [own for own in table if re.search(rf"(?<![a-z])({words})", own.heading.lower())]
        with_unit = [own for own in table if _unit_of(own.heading, way) not in (None, "-")]
        fitting = named or with_unit or ([table[way]] if len(table) == 2 and not table[way].heading else [])
        suited = [own for own in fitting if (u := _unit_of(own.heading, way)) and (u in sized) == (size is not None)]
        fitting = suited or [own for own in fitting if _unit_of(own.heading, way)] or fitting
    if len(fitting) != 1:
        raise FileError(
            f"{path}: it is not plain which of {headings} is the {name}; give columns=(strain's, tension's), "
            "by name or by number from 0"
        )
    return fitting[0]


def tidy(path: object, strains: Floats, tensions: Floats) -> tuple[Floats, Floats, tuple[str, ...]]:
    """Points that rise from the origin, and what was changed."""
    from scipy.ndimage import median_filter

    repairs, is_noisy = [], len(strains) >= NOISY_FROM
    level = median_filter(tensions, 5, mode="nearest") if is_noisy else tensions
    if not (level.max() > 0 and strains[level.argmax()] > 0):
        raise FileError(f"{path}: its tension does not rise with its strain; a pull must be positive")
    if (spikes := np.abs(tensions - level) > 0.1 * level.max()).any():
        tensions = np.where(spikes, level, tensions)
        repairs.append(f"passed over {spikes.sum()} lone spike{'s' * int(spikes.sum() > 1)}")
    _check_one_pull(path, strains, level)

    highest = np.maximum.accumulate(level)
    fallen = np.flatnonzero((level < FALLEN * highest) & (highest > LOADED * level.max()))
    peak = int(tensions[: fallen[0] if len(fallen) else None].argmax())
    if (after := len(strains) - 1 - peak) > (0 if len(fallen) or not is_noisy else 0.05 * len(strains)):
        repairs.append(
            f"cut off the {after:,} rows after the {'break' if len(fallen) else 'peak'}, "
            f"which is at {tensions[peak]:.4g} N/m and a strain of {strains[peak]:.4g}"
        )
        strains, tensions, level = strains[: peak + 1], tensions[: peak + 1], level[: peak + 1]
    if strains[0] > strains[-1] / 2 and tensions[0] < LOADED * tensions[-1]:
        raise FileError(f"{path}: it starts at a strain of {strains[0]:.3g}; an extension must start from 0")

    early = np.abs(strains) <= 0.03 * strains[-1]
    offset = np.polyfit(strains[early], tensions[early], 1)[1] if np.ptp(strains * early) and early.sum() > 2 else 0.0
    if abs(offset := offset or (tensions[0] if strains[0] == 0 else 0.0)) > 0.01 * tensions[-1]:
        tensions, level = tensions - offset, level - offset
        repairs.append(f"took off the {offset:.3g} N/m that it reads at no strain")
    if is_noisy and (slack := strains[np.argmax(level > 0.005 * level.max())]) > 0.2 * strains[-1]:
        repairs.append(f"kept a strain of {slack:.3g} with next to no load; if that is slack in the jaws, take it off")
    x, y = strains[strains > 0], tensions[strains > 0]
    if len(x) < NOISY_FROM and all((np.diff(own, prepend=0) > 0).all() for own in (x, y)):
        return x, y, tuple(repairs)
    return *_smoothed(x, y), tuple(repairs)


def _check_one_pull(path: object, strains: Floats, tensions: Floats) -> None:
    """The jaw may go back at the end, but not load it again."""
    margin = 0.05 * np.ptp(strains)
    for turn in np.flatnonzero(strains < np.maximum.accumulate(strains) - margin)[:1]:
        again = strains[turn:] > np.minimum.accumulate(strains[turn:]) + margin
        if (tensions[turn:][again] > LOADED * tensions.max()).any():
            raise FileError(
                f"{path}: its strain goes back from {strains[:turn].max():.3g} and rises again; keep one pull"
            )


def _smoothed(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """A penalised spline of straight segments (Eilers and Marx 1996), as smooth as cross-validation finds best."""
    from scipy.optimize import lsq_linear

    knots, weights = np.linspace(0, 1, SEGMENTS + 1), 1 / (np.abs(y) / y.max() + 0.1)
    ramps = np.clip(x[:, None] / x.max() - knots[:-1], 0, 1 / SEGMENTS) * weights[:, None]  # for each slope
    wanted, roughness = weights * y / y.max(), np.diff(np.eye(SEGMENTS), axis=0)
    normal, projected = ramps.T @ ramps, ramps.T @ wanted

    def error(penalty: float) -> float:
        inverse = np.linalg.inv(normal + penalty * roughness.T @ roughness)
        left = max(len(x) - 1.4 * np.trace(inverse @ normal), 1e-9)  # plain cross-validation smooths too little
        return float(((ramps @ (inverse @ projected) - wanted) ** 2).sum() / left**2)

    stiffness = math.sqrt(min(np.logspace(-8, 4, 37), key=error))
    system = np.vstack([ramps, stiffness * roughness]), np.append(wanted, np.zeros(SEGMENTS - 1))
    slopes = lsq_linear(*system, bounds=(LEAST_SLOPE, np.inf), method="bvls").x
    return knots[1:] * x.max(), np.cumsum(slopes) / SEGMENTS * y.max()
