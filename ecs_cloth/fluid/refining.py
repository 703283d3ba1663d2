"""Water that is twice as fine where it matters."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ecs_cloth import Cloth, Priority, World
from ecs_cloth.ext import checks, register_newcomer
from ecs_cloth.ext.checks import Bools, Floats, Ints

from .components import NeedsPlugin, Wall
from .contacts import BOUNDARY_GAPS
from .eddies import Eddies
from .fluid import liquids
from .kernels.merging import choose_eights
from .placing import is_near_cloth, is_reachable
from .sizes import check_one_size, replace_rows, split_offsets
from .store import REFINED, refined_rows, water_store
from .systems.base import WaterSystem, check_water
from .systems.blending import BIAS
from .systems.pressure import PLAIN_ONLY, scheme_of

NEAR = 2.0  # spacings from cloth, by default
MARGIN = 1.0  # spacings further out, where particles merge; or one at the border would change in every frame
SLANT = 1.0, 0.7, 0.5
CHOICES, TIGHT = 24, 0.9  # neighbours to make eight from, and the most spacings that one is from their middle


@dataclass(eq=False)
class Refine(NeedsPlugin):
    """Each particle of water is split in eight within the box from `lower` to `upper`, and they merge outside it.

    With no box it is within `distance` of cloth: that on its entity, or else all. By default that is two spacings.
    """

    lower: Any = None  # (3,) m
    upper: Any = None
    distance: float | None = None  # m
    field_checks: ClassVar = {
        **dict.fromkeys(("lower", "upper"), checks.optional(checks.vector)),
        "distance": checks.optional(checks.positive),
    }

    def __post_init__(self) -> None:
        self.check_values()

    def check_values(self) -> None:
        super().check_values()
        if (self.lower is None) != (self.upper is None) or not (self.lower is None or (self.lower < self.upper).all()):
            raise ValueError(f"lower and upper must be the corners of a box, not {self.lower} and {self.upper}")
        if self.lower is not None and self.distance is not None:
            raise ValueError("distance is from cloth, and a Refine with a box has no use for it; give one of them")
        if self.lower is None and (storage := self.run_state.storage) and not storage.components(Cloth):
            raise ValueError("Refine needs a box, or a Cloth to be near")


def _check_company(world: World) -> None:
    if (scheme := scheme_of(world).name) in PLAIN_ONLY:
        raise ValueError(f'the {scheme} solver does not work with Refine; choose "projection" or "dfsph"')
    found = [(entity, "Eddies") for entity, _ in world.get_component(Eddies)]
    found += [(e, f'a Wall of "{w.method}"') for e, w in world.get_component(Wall) if w.method in BOUNDARY_GAPS]
    found += [(entity, "surface_tension") for entity, fluid in liquids(world) if fluid.surface_tension]
    found += [(entity, "Flip") for entity, fluid in liquids(world) if fluid.run_state.is_grouped]
    check_one_size(world, "Refine", found)


class Resize(WaterSystem):
    """Split and merge particles as each `Refine` asks, as a frame starts. Unless it `blends`, that jolts the water."""

    priority = Priority.FRAME_START
    checkpoint_id = "ecs_cloth.fluid.resize"
    field_checks: ClassVar = {"blends": checks.flag}

    def __init__(self, blends: bool = True) -> None:
        self.blends = blends

    def process(self, world: World, dt: float) -> None:
        if not world.get_component(Refine) and refined_rows(world) is None:
            return
        _check_company(world)
        check_water(world)
        store, fluids = water_store(world), liquids(world)
        if not all(fluid.run_state.begun for _, fluid in fluids):  # it has yet to be carved
            return
        store.add_column(REFINED, bool)
        store.add_column(BIAS, np.float32)
        spacing, is_fine = fluids[0][1].spacing, store[REFINED]
        coarse, fine = np.flatnonzero(~is_fine), np.flatnonzero(is_fine)
        parents = coarse[_is_wanted(world, store.position[coarse], spacing, 0.0)]
        eights = _eights(world, fine[~_is_wanted(world, store.position[fine], spacing, MARGIN * spacing)], spacing)
        if not (len(eights) or world.get_component(Refine)):
            _merge_the_last(world)
        elif len(parents) or len(eights):
            new = {name: _changed(store[name], parents, eights) for name in store}
            new["position"][: 8 * len(parents)] += split_offsets(world, store.position[parents], spacing)
            new[REFINED], new[BIAS][:] = ~new[REFINED], np.nan if self.blends else 0.0
            replace_rows(store, np.append(parents, eights), new)


def _is_wanted(world: World, points: Floats, spacing: float, margin: float) -> Bools:
    found = np.zeros(len(points), bool)
    for entity, refine in world.get_component(Refine):
        if refine.lower is not None:
            found |= ((points > refine.lower - margin) & (points < refine.upper + margin)).all(axis=1)
            continue
        own = world.try_component(entity, Cloth)
        for cloth in [own] if own else (cloth for _, cloth in world.get_component(Cloth)):
            found |= is_near_cloth(cloth, points, (refine.distance or NEAR * spacing) + margin)
    return found


def _eights(world: World, rows: Ints, spacing: float) -> Ints:
    """(k, 8) of these rows, each of one fluid and with nothing between."""
    from scipy.spatial import KDTree

    store = water_store(world)
    if len(rows) < 8:
        return np.zeros((0, 8), np.int64)
    rows = rows[np.argsort(store.position[rows] @ SLANT)]  # from one corner on, so that few are left between
    points, chosen = store.position[rows], np.empty((len(rows) // 8 + 1, 8), np.int64)
    apart = np.c_[points, store.owner[rows] * 4 * spacing]
    nearest = KDTree(apart).query(apart, CHOICES, distance_upper_bound=2 * TIGHT * spacing)[1]
    chosen = chosen[: choose_eights(points.T.copy(), nearest, TIGHT * spacing, np.zeros(len(rows), bool), chosen)]
    is_clear = is_reachable(world, points[chosen.ravel()], points[chosen].mean(axis=1).repeat(8, axis=0))
    return np.asarray(rows[chosen[is_clear.reshape(-1, 8).all(axis=1)]])


def _merge_the_last(world: World) -> None:
    """Those that lie too far apart: one in eight takes the others' mass. What is over counts as drained."""
    store = water_store(world)
    for _, fluid in liquids(world):
        rows = fluid.rows.start + np.flatnonzero(store[REFINED][fluid.rows])
        rows, over = np.split(rows[np.argsort(store.position[rows] @ SLANT)], [len(rows) // 8 * 8])
        eights = rows.reshape(-1, 8)
        kept = eights[np.arange(len(eights)), store.density[eights].argmin(axis=1)]  # which has the most room
        store.velocity[kept], store[REFINED][kept], store[BIAS][kept] = (
            store.velocity[eights].mean(axis=1),
            False,
            np.nan,
        )
        fluid.run_state.drained += len(over) * fluid.particle_mass / 8
    store.remove(store[REFINED].copy())


def _changed(column: Any, parents: Ints, eights: Ints) -> Any:
    """The children's values, and then the merged ones: a mean, or for whole numbers the first."""
    merged = column[eights].mean(axis=1) if column.dtype.kind in "fc" else column[eights[:, 0]]
    return np.concatenate([column[parents].repeat(8, axis=0), merged])


register_newcomer("refine", Refine)
