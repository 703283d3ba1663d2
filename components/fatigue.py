"""Cloth that wears out."""

from dataclasses import dataclass

import ecs_cloth as ec


@ec.component("fatigue")
@dataclass
class Fatigue:
    endurance: float = 0.01  # the strain that an edge can bear for ever
    rate: float = 20.0  # 1/s: damage, for each unit of strain above that
    yield_strain: float = 0.08  # past this, an edge stays longer
    weakest: float = 0.3  # the share of its stiffness that a worn-out edge keeps
