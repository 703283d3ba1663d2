"""Cloth that can burn."""

from dataclasses import dataclass

import ecs_cloth as ec


@ec.component("flammable")
@dataclass
class Flammable:
    spread: float = 0.25  # m/s along a live edge, on average
    burn_time: float = 0.8  # s, from catching fire to burning through


@ec.component("flame")
@dataclass
class Flame:
    """On an entity of its own: sets light to flammable cloth within `radius`."""

    center: tuple[float, float, float]  # m
    radius: float = 0.05
