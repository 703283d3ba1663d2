"""A field as bands of flat colour, since each of viser's quick meshes has one colour.

Bands get only an even, ambient light, so each is one colour on the screen however the cloth is turned. The browser then
maps that light by a filmic curve (ACES, in Hill's fit), which cannot be switched off; so it is undone here.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...checks import Floats, Ints
from ...io.export.pieces import linear

COUNT = 16
AMBIENT = 3.0  # times what shows a white surface as 1
NO_VALUE = (0.8, 0.8, 0.8)
_INTO = np.array([(0.59719, 0.35458, 0.04823), (0.076, 0.90834, 0.01566), (0.0284, 0.13383, 0.83777)]) / 0.6
_OUT_OF = np.array([(1.60475, -0.53108, -0.07367), (-0.10208, 1.10813, -0.00605), (-0.00327, -0.07276, 1.07602)])
_LIGHT = np.geomspace(1e-4, 30, 2000)
_FILMIC = (_LIGHT * (_LIGHT + 0.0245786) - 0.000090537) / (_LIGHT * (0.983729 * _LIGHT + 0.432951) + 0.238081)


class Bands(NamedTuple):
    column: str
    low: float
    high: float
    colours: Floats  # (COUNT, 3) sRGB


def _encoded(light: Any) -> Any:
    return np.where((light := np.clip(light, 0, 1)) <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def paint_for(shown: Any, light: float = AMBIENT) -> Floats:
    """The sRGB to give a mesh so that it comes out as near as it can to `shown`."""
    wanted = np.interp(linear(shown) @ np.linalg.inv(_OUT_OF).T, _FILMIC, _LIGHT) @ np.linalg.inv(_INTO).T
    return np.asarray(np.round(255 * _encoded(wanted / light)) / 255)


def as_shown(wanted: Any) -> Floats:
    """What the screen has, when a band is painted for this colour. The colour bar is drawn with these."""
    light = AMBIENT * linear(paint_for(wanted)) @ _INTO.T
    return np.asarray(_encoded(np.interp(light, _LIGHT, _FILMIC) @ _OUT_OF.T))


def sliced(corners: Floats, levels: Floats) -> Iterator[tuple[int, Floats]]:
    """For each band, its triangles (t, 3, 3). `levels` (f, 3) are in bands; a face with a NaN is in band `COUNT`."""
    is_missing = np.isnan(levels)
    if (unknown := is_missing.sum(axis=1) > 1).any():
        yield COUNT, corners[unknown]
    levels = np.where(is_missing, np.fmax.reduce(levels, axis=1, keepdims=True), levels)[~unknown].clip(-1e6, 1e6)
    corners, bands = corners[~unknown], levels.clip(0, COUNT - 0.5).astype(int)
    lowest, highest = bands.min(axis=1), bands.max(axis=1)
    for band in range(COUNT):
        crossing = np.flatnonzero((lowest <= band) & (highest >= band) & (lowest < highest))
        between = (band if band else -np.inf), (band + 1 if band < COUNT - 1 else np.inf)
        parts = corners[(lowest == band) & (highest == band)], _between(corners[crossing], levels[crossing], *between)
        if len(triangles := np.concatenate(parts)):
            yield band, triangles


def _between(corners: Floats, levels: Floats, low: float, high: float) -> Floats:
    """The part of each triangle between two levels is a pentagon, some of whose sides may have no length."""
    order: Ints = levels.argsort(axis=1)
    (a, b, c), (va, vb, vc) = (
        np.take_along_axis(own, order[..., None], 1).swapaxes(0, 1) for own in (corners, levels[..., None])
    )
    bottom, top = np.maximum(va, low), np.minimum(vc, high)

    def on(start: Any, end: Any, first: Any, last: Any, level: Any, tie: float) -> Any:
        share = np.divide(level - first, last - first, out=np.full_like(first, tie), where=last > first)
        return start + (end - start) * share

    def round_by_b(level: Any) -> Any:
        return np.where(level < vb, on(a, b, va, vb, level, 1), on(b, c, vb, vc, level, 0))

    ring = (
        on(a, c, va, vc, bottom, 0),
        *map(round_by_b, (bottom, np.clip(vb, bottom, top), top)),
        on(a, c, va, vc, top, 1),
    )
    return np.concatenate([np.stack([ring[0], ring[k], ring[k + 1]], axis=1) for k in (1, 2, 3)])
