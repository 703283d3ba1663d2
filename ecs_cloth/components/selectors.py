"""Ways to name some of a cloth's particles."""

import difflib
from typing import Any, TypeAlias

import numpy as np

from .. import checks
from ..checks import Floats, Ints
from ..geometry.shape import Shape

# A name, one index or several, a mask, or a box as its two corners.
Selector: TypeAlias = Any

_SIDES = ("top", "bottom", "left", "right")
_CORNERS = {"top_corners": (True,), "bottom_corners": (False,), "corners": (True, False)}
NAMES = (*_SIDES, *_CORNERS, "center")


def checked(selector: Selector) -> Selector:
    """A copy, checked as far as is possible without a cloth."""
    if isinstance(selector, str):
        if selector not in NAMES:
            close = difflib.get_close_matches(selector.lower(), NAMES, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"the names are {', '.join(NAMES)}"
            raise ValueError(f"unknown selector {selector!r}; {hint}")
        return selector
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
    if selector.dtype.kind != "b" and selector.shape == (2, 3):
        slack = 1e-9 * shape.spacing  # so that a box drawn exactly along a row holds it
        return np.flatnonzero(
            ((positions >= selector[0] - slack) & (positions <= selector[1] + slack)).all(axis=1) & shape.keep
        )
    chosen = checks.selection("selector", selector, len(positions))
    if selector.dtype.kind != "b" and not shape.keep[chosen].all():
        raise ValueError(f"selector: particle {chosen[~shape.keep[chosen]][0]} is left out by the grid's keep mask")
    return chosen[shape.keep[chosen]]


def describe(selector: Selector) -> str:
    if isinstance(selector, str):
        return repr(selector)
    return (
        f"a mask of {selector.size}"
        if selector.dtype.kind == "b"
        else np.array2string(selector, threshold=8, separator=", ").replace("\n", "")
    )
