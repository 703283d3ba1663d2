"""A limit on stretch."""

from dataclasses import dataclass

import ecs_cloth as ec


@ec.component("strain_limit")
@dataclass
class StrainLimit:
    """On a cloth's entity: no edge stretches further than this, as in a knit whose loops have pulled tight."""

    strain: float = 0.1
