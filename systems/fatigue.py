"""Fatigue that weakens edges, and lets them yield."""

import numpy as np

import ecs_cloth as ec
from components.fatigue import Fatigue


class Wear(ec.System):
    """Keeps its state in the edge column "damage". An edge breaks when that reaches 1."""

    priority = ec.Priority.TEAR - 10

    def process(self, world: ec.World, dt: float) -> None:
        for entity, (cloth, fatigue) in world.get_components(ec.Cloth, Fatigue):
            ids, strains = cloth.edge_ids, np.nan_to_num(cloth.strains)
            damage = world.edges["damage"][cloth.edge_rows]
            before = damage[ids]
            damage[ids] = after = np.minimum(before + fatigue.rate * dt * np.maximum(strains - fatigue.endurance, 0), 1)
            # A factor, so that a hem stays stiffer than the rest.
            cloth.stiffness_scale[ids] *= fatigue.weakest ** (after - before)
            cloth.rest_lengths[ids] *= np.maximum((1 + strains) / (1 + fatigue.yield_strain), 1)
            cloth.break_edges(ids[after >= 1])
            world.record("worst_damage", damage.max(), entity)


def plugin(world: ec.World) -> None:
    world.edges.add_column("damage", np.float64, 0.0)
    world.add_system(Wear())
