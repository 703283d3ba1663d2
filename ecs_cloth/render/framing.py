"""Where the action is, and where to stand to see it."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import checks
from ..checks import Floats
from ..io.still import FrameData, WaterPart
from .pinhole import Pinhole

MOST_SAMPLES = 120  # frames of a run that are looked at
FILLED = 0.88  # of the picture's width or height
# In sizes of the action: how far a fall into nothing is followed; a scrap; a collider; and a tank, up and down.
FALL, STRAY, AROUND, HEADROOM = 0.3, 0.5, 4.0, 0.1
_WAYS = np.array([way for way in itertools.product((-2, -1, 0, 1, 2), repeat=3) if np.gcd.reduce(way) == 1], float)
_BALL = _WAYS / np.linalg.norm(_WAYS, axis=1, keepdims=True)
CROWD = 50  # colliders
_NONE = np.zeros((0, 3))


def extent_of(stills: Iterable[FrameData]) -> Floats:
    """(n, 3) m: points that a picture of these frames should hold.

    What falls for ever or blows away would shrink all else to a dot, so it is followed only a little way.
    """
    bodies, strays, solids, rooms, planes = [], [], [], [], []  # all but the last by frame
    for still in stills:
        bodies.append(_outline([c.positions[c.piece_sizes == 1] for c in still.cloths] + [*map(_bulk, still.waters)]))
        strays.append(_outline([cloth.framed for cloth in still.cloths]))
        shapes = [_outline([mesh.mesh(_NONE)[0]]) for mesh in still.solids if mesh.kind == "mesh"]
        shapes += [_round(ball.values["nodes"], ball.values["radius"]) for ball in still.of_kind("round")]
        rooms.append(_outline([room.values["nodes"] for room in still.of_kind("room")]))
        shapes += [_outline([lines.values["nodes"]]) for lines in still.of_kind("lines")]
        # Each is kept, as the largest may prove too large; but a crowd is known by its outline.
        solids.append(_outline(shapes) if len(shapes) > CROWD else np.concatenate([_NONE, *shapes]))
        planes = [plane.values["nodes"] for plane in still.of_kind("plane")]
    start = np.concatenate([next((own for own in bodies if len(own)), _NONE), strays[0], solids[0]])
    if not len(start):
        return _outline(solids + rooms)
    has_floor = any(ahead[2] - point[2] > 0.5 for point, ahead in planes) or len(rooms[-1]) > 0
    # As deep as anything goes that is still there at the end.
    bottom = start[:, 2].min() - FALL * _size(start)
    ending = np.concatenate([bodies[-1], strays[-1], solids[-1]])
    if has_floor or not (ending[:, 2] >= bottom).any():
        bottom = -np.inf
    hanging = [own for own in bodies if len(own) and own[:, 2].max() >= bottom]
    bottom = min([bottom, *(own[:, 2].min() for own in hanging if _size(own) < 2 * _size(start))])
    action, others = (_above(np.concatenate(own), bottom) for own in (bodies, solids))
    if not len(action):
        return _outline([others])
    action = np.concatenate([action, _within(_above(np.concatenate(strays), bottom), action, STRAY)])
    size = _size(action)
    walls = np.concatenate(rooms)  # a tank is often far taller than what goes on in it
    walls[:, 2] = walls[:, 2].clip(action[:, 2].min() - HEADROOM * size, action[:, 2].max() + HEADROOM * size)
    kept = [action, _within(np.concatenate([others, walls]), action, AROUND)]
    for point, ahead in planes:
        heights = (action - point) @ (ahead - point)
        if abs(heights.min()) < size:
            kept.append((action - heights[:, None] * (ahead - point))[[heights.argmin()]])
    return _outline(kept)


def aim_at(
    points: Floats, elevation: float, azimuth: float, fov: float, size: tuple[int, int]
) -> tuple[Floats, Floats, Floats]:
    """The position, target and up of the nearest camera, in this direction, that sees them all."""
    rise, turn = np.radians([checks.number("elevation", elevation), checks.number("azimuth", azimuth)])
    level = np.array([np.cos(turn), np.sin(turn), 0])
    back, up = (np.cos(angle) * level + (0, 0, np.sin(angle)) for angle in (rise, rise + np.pi / 2))
    points = points if len(points) and np.ptp(points, axis=0).max() > 0 else points.sum(axis=0) + _WAYS / 4
    pinhole = Pinhole.aimed(back, np.zeros(3), up, fov, size)
    own, slopes = points @ pinhole.axes.T, FILLED * np.array(size) / 2 / pinhole.focal
    # Each pair of the view's opposite sides closes in on the points, and meets in a line.
    high, low = (own[:, :2] - slopes * own[:, 2:]).max(axis=0), (own[:, :2] + slopes * own[:, 2:]).min(axis=0)
    depth = min(((low - high) / (2 * slopes)).min(), own[:, 2].min() - 0.1 * _size(points))
    place = np.append((high + low) / 2, depth)
    for _ in range(4):  # along the side that has room to spare, perspective shifts the middle
        shown = (own - place)[:, :2] / (own - place)[:, 2:]
        place[:2] += (shown.min(axis=0) + shown.max(axis=0)) / 2 * (own - place)[:, 2].min()
    position = place @ pinhole.axes
    target = position - back * ((own[:, 2].min() + own[:, 2].max()) / 2 - depth)
    return position, target, np.array([0.0, 0, 1]) if np.cos(rise) > 1e-6 else up


def _outline(sets: list[Floats]) -> Floats:
    """The outermost points, in each of a hundred directions."""
    points = np.concatenate([_NONE, *sets])
    points = points[np.isfinite(points).all(axis=1)]
    if len(points) <= len(_WAYS):
        return np.asarray(points)
    return np.asarray(points[np.unique([(points @ way).argmax() for way in _WAYS])])


def _round(centers: Floats, radius: Any) -> Floats:
    return np.asarray((centers[:, None] + radius * _BALL).reshape(-1, 3))


def _bulk(water: WaterPart) -> Floats:
    """Out to its surface, but without its spray."""
    if not len(points := water.positions):
        return points
    lower, upper = water.framed
    return _round(_outline([points[((points >= lower) & (points <= upper)).all(axis=1)]]), water.spacing)


def _size(points: Floats) -> float:
    return float(np.ptp(points, axis=0).max())


def _above(points: Floats, bottom: float) -> Floats:
    return np.asarray(points[points[:, 2] >= bottom])


def _within(points: Floats, action: Floats, reach: float) -> Floats:
    lower, upper = action.min(axis=0) - reach * _size(action), action.max(axis=0) + reach * _size(action)
    return np.asarray(points[((points >= lower) & (points <= upper)).all(axis=1)])
