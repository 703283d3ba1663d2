"""A compiled constraint (Provot, "Deformation Constraints in a Mass-Spring Model", 1995)."""

from typing import Any

import ecs_cloth as ec
from components.strain_limit import StrainLimit
from ecs_cloth import ext


@ext.kernel
def limit_strain(cycle: ext.Cycle, cloth: ext.ClothArrays, stretch: float) -> None:
    for edge in range(len(cloth.edges)):
        a, b = cloth.edges[edge, 0], cloth.edges[edge, 1]
        span, longest = ext.get(cloth.position, b) - ext.get(cloth.position, a), stretch * cloth.rest_length[edge]
        if ext.dot(span, span) > longest * longest and cloth.live[edge]:
            yielding = cloth.inverse_mass[a] + cloth.inverse_mass[b]
            if yielding > 0.0:
                amount = span * ((1.0 - longest / ext.norm(span)) / yielding)
                ext.move(cloth, a, amount, cycle.dt)
                ext.move(cloth, b, -amount, cycle.dt)


class LimitStrain(ext.CompiledSystem):
    """Shorten each edge that is too long, moving its ends in inverse proportion to their masses."""

    priority = ec.Priority.RELAX - 50
    requires = (ec.Cloth, StrainLimit)

    def kernel_for(self, world: ec.World, entity: int) -> tuple[Any, tuple[Any, ...]]:
        cloth, limit = world.component_for_entity(entity, ec.Cloth), world.component_for_entity(entity, StrainLimit)
        return limit_strain, (ext.arrays(cloth), 1.0 + ext.checks.non_negative("strain", limit.strain))


def plugin(world: ec.World) -> None:
    world.add_system(LimitStrain())
