"""Between eight points that each keep x, y and z together, and three axes of eight lanes. All are LLVM values.

The shuffles are those that processors have: for single precision, within each half of a register.
"""

from typing import Any

from .simd_types import SINGLES, WIDTH, shuffle

_LOW, _HIGH = (0, 1, 2, 3, 8, 9, 10, 11), (4, 5, 6, 7, 12, 13, 14, 15)
_ZIPS = (0, 8, 1, 9, 4, 12, 5, 13), (2, 10, 3, 11, 6, 14, 7, 15)
_PAIRS = (0, 1, 8, 9, 4, 5, 12, 13), (2, 3, 10, 11, 6, 7, 14, 15)


def _transpose_halves(builder: Any, a: Any, b: Any, c: Any, d: Any) -> list[Any]:
    zipped = [(shuffle(builder, a, b, lanes), shuffle(builder, c, d, lanes)) for lanes in _ZIPS]
    return [shuffle(builder, *own, lanes) for own in zipped for lanes in _PAIRS]


def by_axes(builder: Any, quads: list[Any]) -> list[Any]:
    if quads[0].type.element == SINGLES.element:
        return _transpose_halves(builder, *(shuffle(builder, quads[k], quads[k + 4], range(8)) for k in range(4)))[:3]
    pairs = [shuffle(builder, quads[k], quads[k + 1], range(8)) for k in range(0, WIDTH, 2)]
    xy = [shuffle(builder, pairs[k], pairs[k + 1], (0, 4, 8, 12, 1, 5, 9, 13)) for k in (0, 2)]
    zw = [shuffle(builder, pairs[k], pairs[k + 1], (2, 6, 10, 14, 3, 7, 11, 15)) for k in (0, 2)]
    return [shuffle(builder, own[0], own[1], lanes) for own, lanes in ((xy, _LOW), (xy, _HIGH), (zw, _LOW))]


def by_points(builder: Any, x: Any, y: Any, z: Any) -> list[Any]:
    """Each point's fourth entry is its z again."""
    if x.type == SINGLES:
        pairs = _transpose_halves(builder, x, y, z, z)
        return [shuffle(builder, pair, pair, range(half, half + 4)) for half in (0, 4) for pair in pairs]
    quads = []
    for first in range(0, WIDTH, 2):
        xy = shuffle(builder, x, y, _HIGH if first >= 4 else _LOW)
        pair = shuffle(builder, xy, z, (k for n in (first, first + 1) for k in (n % 4, n % 4 + 4, 8 + n, 8 + n)))
        quads += [shuffle(builder, pair, pair, range(half, half + 4)) for half in (0, 4)]
    return quads
