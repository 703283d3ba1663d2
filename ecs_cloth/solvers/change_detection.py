"""Change detection: finding the cloths whose columns have been written to."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from ..checks import Bools, Floats
from ..components.cloth_state import ClothState
from ..kernels.arguments import ArgumentList
from ..kernels.jit import frame_kernel, inline
from ..kernels.rows import Edges, Particles


class Inputs(NamedTuple):
    """The columns that a cloth's stiffness and step were worked out from."""

    mass: Floats
    pinned: Bools
    rest_length: Floats
    stiffness_scale: Floats
    live: Bools


def inputs_of(cloth: ClothState) -> Inputs:
    """Views."""
    p, e, rows, edges = cloth.stores.p, cloth.stores.e, cloth.rows, cloth.edge_rows
    return Inputs(p.mass[rows], p.pinned[rows], e.rest_length[edges], e.stiffness_scale[edges], e.live[edges])


class Watch(NamedTuple):
    seen: Inputs
    body: int


@inline
def _catch_up(seen: Any, column: Any, start: int) -> bool:
    now, differences = column[start : start + len(seen)], 0
    for index in range(len(seen)):
        differences += seen[index] != now[index]
    for index in range(len(seen) if differences else 0):
        seen[index] = now[index]
    return differences > 0


@frame_kernel
def next_changed(watches: ArgumentList[Watch], first: int, p: Particles, e: Edges, bodies: NDArray[Any]) -> int:
    """From `first` on, the next cloth whose inputs were out of date, or -1. They are brought up to date."""
    for index in range(first, len(watches)):
        seen, body = watches[index].seen, bodies[watches[index].body]
        if (
            _catch_up(seen.mass, p.mass, body.start)
            | _catch_up(seen.pinned, p.pinned, body.start)
            | _catch_up(seen.rest_length, e.rest_length, body.edge_start)
            | _catch_up(seen.stiffness_scale, e.stiffness_scale, body.edge_start)
            | _catch_up(seen.live, e.live, body.edge_start)
        ):
            return index
    return -1
