"""The colours of cloths, and of the values on them."""

from collections.abc import Iterable

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgb

from .. import checks
from ..checks import Floats
from ..io.still import FACE_STRAINS, FACE_STRESSES, ClothPart, FrameData

Rgb = tuple[float, float, float]
ROUNDING = 1e-6  # less strain or stress than this is noise, and must not fill the colour bar
_UNTORN_GREY = colormaps["plasma"].with_extremes(bad="0.8")
_UNITS = {"shear_strain": " (rad)", "von_mises": " stress (Pa)", **dict.fromkeys(FACE_STRESSES, " (N/m)")}


class Palette:
    """Each cloth's colour, by its name. One that has no style keeps the colour that it first got, whoever leaves."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self.colours: dict[str, Rgb] = {}

    def meet(self, still: FrameData) -> None:
        for cloth in still.of_kind("cloth"):
            number = self._numbers.setdefault(cloth.name, len(self._numbers))
            self.colours[cloth.name] = to_rgb(cloth.style.color or f"C{number}")


def check_limits(column: str, limits: object) -> None:
    if column == "style" and limits is not None:
        raise ValueError('limits are for a field, such as color="strain"')


def colour_scale(stills: Iterable[FrameData], column: str, limits: tuple[float, float] | None) -> ScalarMappable | None:
    values, is_own = [], False
    for still in () if column == "style" else stills:
        values += [_values(cloth, column) for cloth in still.cloths]
        is_own |= any(column in cloth.columns for cloth in still.cloths)
    if limits is None:
        everything = np.concatenate([[], *values])
        everything = np.nan_to_num(everything[~np.isnan(everything)] if column == "tear_time" else everything)
        everything = everything if len(everything) else np.zeros(1)
        low, high = 0.0 if column == "strain" else everything.min(), float(np.percentile(everything, 99))
        if column in FACE_STRAINS + FACE_STRESSES:  # the peak is what tears
            low, high = min(low, 0.0), max(everything.max(), 0.0)
        if column in ("strain", "principal_strain", *FACE_STRAINS, *_UNITS) and max(high, -low) < ROUNDING:
            low, high = 0.0, max(everything.max(), 1e-3)
        high = high if high > low else max(everything.max(), low + 1e-3)
        if column == "damage" and not is_own:
            low, high = 0.0, 1.0
    else:
        low, high = checks.array("limits", limits, (2,))
        if not low < high:
            raise ValueError(f"limits must be (low, high), not {limits}")
    return (
        ScalarMappable(Normalize(low, high), _UNTORN_GREY if column == "tear_time" else "viridis") if values else None
    )


def at_corners(cloth: ClothPart, column: str) -> Floats:
    """(f, 3) on the cloth's surface."""
    if cloth.is_by_face(column):
        return cloth.on_surface(column)[:, None].repeat(3, axis=1)
    return np.asarray(cloth.by_particle(column)[cloth.surface.particles[cloth.surface.faces]])


def is_strain(column: str) -> bool:
    """Then it reads as a percentage."""
    return column in ("strain", "principal_strain") or (column in FACE_STRAINS and column != "shear_strain")


def title_of(column: str) -> str:
    if column in (*FACE_STRAINS, *_UNITS, "principal_strain"):
        return column.replace("_", " ").replace("mises", "Mises") + _UNITS.get(column, "")
    return "time of tearing (s)" if column == "tear_time" else column


def _values(cloth: ClothPart, column: str) -> Floats:
    return cloth.on_surface(column) if cloth.is_by_face(column) else cloth.by_particle(column)
