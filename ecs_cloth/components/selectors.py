"""Ways to name some of a cloth's particles."""

import difflib
from typing import Any, TypeAlias

import numpy as np

from .. import checks
from ..checks import Floats, Ints
from ..geometry.shape import PatternShape, Shape

# A name, one index or several, a mask, a box as its two corners, or a table with one of the keys in `TABLES`.
Selector: TypeAlias = Any

_SIDES = ("top", "bottom", "left", "right")
_CORNERS = {"top_corners": (True,), "bottom_corners": (False,), "corners": (True, False)}
NAMES = (*_SIDES, *_CORNERS, "center")
TABLES = ("along", "panel")


def checked(selector: Selector) -> Selector:
    """A copy, checked as far as is possible without a cloth."""
    if isinstance(selector, str):
        if selector not in NAMES:
            close = difflib.get_close_matches(selector.lower(), NAMES, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"the names are {', '.join(NAMES)}"
            raise ValueError(f"unknown selector {selector!r}; {hint}")
        return selector
    if isinstance(selector, dict):
        if len(selector) != 1 or not selector.keys() <= set(TABLES):
            raise ValueError(f'selector: a table has one key, "along" or "panel", but this has {list(selector)}')
        if "panel" in selector:
            return {"panel": checks.text("panel", selector["panel"])}
        if len(points := checks.array("along", selector["along"], (None, 3))) < 2:
            raise ValueError("along needs two or more points")
        return {"along": checks.read_only(points)}
    given = checks.as_array("selector", selector).copy()
    if given.dtype.kind in "iuf" and given.shape == (2, 3):
        if not (given[0] <= given[1]).all():
            raise ValueError(f"selector: a box is (lower, upper), but got {given.tolist()}")
    elif given.size and (given.dtype.kind not in "biu" or (given.dtype.kind == "b" and not given.ndim)):
        raise TypeError(f"a selector is a name, indices, a mask or a box (lower, upper), not {selector!r}")
    return checks.read_only(given)


def select(shape: Shape, positions: Floats, selector: Selector) -> Ints:
    """Indices of kept particles: ascending, or in the order in which they were listed."""
    selector = checked(selector)
    if isinstance(selector, str):
        if selector in _SIDES:
            return np.flatnonzero(shape.side(selector))
        if selector == "center":
            return np.array([shape.center()])
        return np.unique([shape.corner(right, top) for top in _CORNERS[selector] for right in (False, True)])
    if isinstance(selector, dict):
        return _panel(shape, selector["panel"]) if "panel" in selector else _along(shape, selector["along"])
    if selector.dtype.kind != "b" and selector.shape == (2, 3):
        slack = 1e-9 * shape.spacing  # so that a box drawn exactly along a row holds it
        return np.flatnonzero(
            ((positions >= selector[0] - slack) & (positions <= selector[1] + slack)).all(axis=1) & shape.keep
        )
    chosen = checks.selection("selector", selector, len(positions))
    if selector.dtype.kind != "b" and not shape.keep[chosen].all():
        raise ValueError(f"selector: particle {chosen[~shape.keep[chosen]][0]} is left out by the grid's keep mask")
    return chosen[shape.keep[chosen]]


def _panel(shape: Shape, name: str) -> Ints:
    if not isinstance(shape, PatternShape):
        raise ValueError("panel: only a Cloth from a pattern has panels")
    if name not in shape.names:
        raise ValueError(f"panel: there is none called {name!r}; {checks.nearest(name, shape.names)}")
    return np.flatnonzero(shape.panels == shape.names.index(name))


def _along(shape: Shape, points: Floats) -> Ints:
    """The shortest way along the border, between the particles that are nearest at rest."""
    from scipy.sparse import csgraph, csr_array

    sides = shape.triangle_edges[shape.triangle_edges >= 0]
    if not (is_open := np.bincount(sides, minlength=len(shape.edges)) <= 1).any():
        raise ValueError("along: this Cloth has no border")
    graph = csr_array((shape.lengths[is_open], shape.edges[is_open].T.astype(np.int32)), (len(shape.points),) * 2)
    border = np.unique(shape.edges[is_open])
    stops = border[np.linalg.norm(shape.points[border] - points[:, None], axis=2).argmin(axis=1)]
    path = [stops[0]]
    for stop, onward in zip(stops[1:], csgraph.dijkstra(graph, False, stops[1:], True)[1], strict=True):
        while path[-1] != stop:
            if onward[path[-1]] < 0:
                raise ValueError(f"along: no border joins {shape.points[path[-1]]} to {shape.points[stop]}")
            path.append(onward[path[-1]])
    return checks.distinct(np.array(path, np.int64))


def describe(selector: Selector) -> str:
    if isinstance(selector, dict):
        return repr({key: np.asarray(value).tolist() for key, value in selector.items()})
    if isinstance(selector, str):
        return repr(selector)
    return (
        f"a mask of {selector.size}"
        if selector.dtype.kind == "b"
        else np.array2string(selector, threshold=8, separator=", ").replace("\n", "")
    )


def key_of(selector: Selector) -> bytes:
    """Equal for two that are the same."""
    return describe(selector).encode() if isinstance(selector, dict) else np.asarray(selector).tobytes()
