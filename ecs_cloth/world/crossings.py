"""What `world.crossings()` reports."""

import numpy as np
from numpy.typing import NDArray

from ..collision.crossings import cloth_sheets, collider_sheet, crossings_of, has_triangles
from ..components.colliders import Collider
from ..components.links import Link
from ..geometry.boxes import overlapping
from .state import WorldState

CROSSING = np.dtype([("ends", np.int64, 2), ("through", np.int64), ("point", np.float64, 3)])


def crossings_in(state: WorldState) -> dict[int, NDArray[np.void]]:
    cloths, colliders = (
        state.storage.cloths,
        [own for own in state.entities.with_one(Collider) if has_triangles(own[1])],
    )
    if not cloths:
        return {}
    sheets = cloth_sheets(cloths, [link for _, link in state.entities.with_one(Link)])
    sheets += [collider_sheet(collider, collider.get_nodes()) for _, collider in colliders]
    entities = [cloth.entity for cloth in cloths] + [entity for entity, _ in colliders]
    near = overlapping(np.array([sheet.boxes[1] for sheet in sheets]))
    found: dict[int, list[NDArray[np.void]]] = {}
    for one, other in sorted([[k, k] for k in range(len(cloths))] + near[near[:, 0] < len(cloths)].tolist()):
        for (own, through), pierced in zip(
            ((one, other), (other, one)), crossings_of(sheets[one], sheets[other]), strict=True
        ):
            if len(rows := np.zeros(len(pierced.ends), CROSSING)):
                rows["ends"], rows["through"], rows["point"] = np.sort(pierced.ends), entities[through], pierced.points
                found.setdefault(entities[own], []).append(rows)
    return {entity: np.concatenate(found[entity]) for entity in sorted(found)}
