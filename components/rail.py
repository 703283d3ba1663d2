"""A curtain rail."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import ecs_cloth as ec


@ec.component("rail")
@dataclass
class Rail:
    """On a cloth's entity: these particles slide along a straight rail, without friction."""

    particles: NDArray[np.integer]
    point: tuple[float, float, float] = (0.0, 0.0, 0.0)  # m
    direction: tuple[float, float, float] = (1.0, 0.0, 0.0)
