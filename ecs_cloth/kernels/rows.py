"""The bundles in which kernels receive the stores."""

from typing import NamedTuple

import numpy as np

from ..checks import Bools, Floats, Ints


class Particles(NamedTuple):
    position: Floats  # (3, n) m
    previous: Floats  # (3, n) m, where the step began
    velocity: Floats  # (3, n) m/s
    travel: Floats  # (3, n) m, the part of this step's motion that `velocity` already stands for
    force: Floats  # (3, n) N
    pull: Floats  # (3, n) N s, given to a pinned particle during this frame
    mass: Floats  # (n,) kg
    inverse_mass: Floats  # (n,) 1/kg
    pinned: Bools  # (n,)
    simulated: Bools  # (n,) false where a grid's `keep` mask leaves a particle out


class Edges(NamedTuple):
    i: Ints  # (m,) particle rows, i < j
    j: Ints
    rest_length: Floats  # (m,) m
    stiffness_scale: Floats  # (m,)
    live: Bools  # (m,)
    length: Floats  # (m,) m, as of the last `measure_lengths`


# One record for each cloth.
BODY = np.dtype(
    [
        ("start", np.int64),  # its particle rows
        ("stop", np.int64),
        ("edge_start", np.int64),  # its edge rows
        ("edge_stop", np.int64),
        ("once_a_frame", np.bool_),  # as `Springs` steps; the others step every substep
        ("retained", np.float64),  # share of the velocity that a step keeps, before drag
        ("drag", np.float64),  # 1/s
        ("friction", np.float64),  # negative: take the collider's
        ("radius", np.float64),  # m, kept between a particle and a collider
    ],
    align=True,
)


class Substep(NamedTuple):
    dt: float  # s
    frame_dt: float  # s
    number: int  # from 0
    total: int  # substeps in this frame
