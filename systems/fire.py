"""Fire that spreads along live edges, and burns through them."""

import numpy as np

import ecs_cloth as ec
from components.fire import Flame, Flammable


class Burn(ec.System):
    """Keeps all its state in the particle column "burnt": 0 until a particle catches, 1 once it is ash."""

    priority = ec.Priority.TEAR - 10  # before the retired edges are announced and measured

    def process(self, world: ec.World, dt: float) -> None:
        for entity, (cloth, fuel) in world.get_components(ec.Cloth, Flammable):
            burnt, edges, ids = world.particles["burnt"][cloth.rows], cloth.edges, cloth.edge_ids
            alight = (burnt > 0) & (burnt < 1)
            chance = -np.expm1(-fuel.spread * dt / np.maximum(cloth.rest_lengths[ids], 1e-12))
            alight[edges[alight[edges].any(axis=1) & (world.rng.random(len(ids)) < chance)]] = True
            for _, flame in world.get_component(Flame):
                alight |= np.linalg.norm(cloth.positions - flame.center, axis=1) < flame.radius
            burnt[alight] = np.minimum(burnt[alight] + dt / fuel.burn_time, 1)
            cloth.break_edges(ids[(burnt[edges] >= 1).any(axis=1)])
            world.record("burning", ((burnt > 0) & (burnt < 1)).sum(), entity)


def plugin(world: ec.World) -> None:
    world.particles.add_column("burnt", np.float64, 0.0)
    world.add_system(Burn())
