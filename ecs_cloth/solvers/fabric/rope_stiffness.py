"""The stiffness of a rope or a net."""

import itertools

import numpy as np

from ...checks import Floats, Ints
from ...components.cloth_state import ClothState
from ...components.fabric import Fabric
from ...geometry.shape import Shape
from ...kernels.memory import padded, padded_copy, whole_lanes
from ..change_detection import Inputs
from .cycle import relax_rope, rope_energy
from .laws import SHORTEST_REST, SHORTEST_TANGENT, SolverState
from .measured import WAYS, Law
from .model import Limits, Model, Tuning, added_up, make_bars, most_by_region, softening, sum_at
from .moduli import Moduli
from .rope_damage import RopeDamage, follow_damage
from .rope_forces import Rope

STRAIGHT = -0.85  # at a knot, two edges are one strand if the cosine between them is below this


class RopeModel(Model):
    kernels = relax_rope, rope_energy

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self.columns = len(shape.points)
        self.pitch = self.slots = whole_lanes(self.columns)
        self.dashpots = padded(1, len(shape.edges))
        self._ends = padded_copy(shape.edges.T, np.int32)
        self._particles, self._edges, self._rest_turn = _joints(shape)
        self._longest = padded(len(shape.edges))

    def named_dashpots(self) -> dict[str, Floats]:
        return {"edge": self.dashpots[0, : len(self._shape.edges)]}

    def tune(self, fabric: Fabric, moduli: Moduli, inputs: Inputs, state: SolverState, limits: Limits) -> Tuning:
        shape, count, mobility = self._shape, self.columns, self.mobility(state)
        initial = np.where(shape.lengths > 0, shape.lengths, shape.lengths.max() or 1.0)
        rest = np.where(inputs.live, inputs.rest_length, initial)
        length = np.maximum(rest, SHORTEST_REST * initial)
        stretch = moduli.mean[moduli.of_edges] * np.where(inputs.live, inputs.stiffness_scale, 0.0) / length
        spans = length[self._edges]
        rigidity = moduli.bend.mean(axis=1)[moduli.of_edges[self._edges]].min(axis=0)
        bend = rigidity * inputs.live[self._edges].all(axis=0) / spans.mean(axis=0)

        before, after = 1 / (SHORTEST_TANGENT * spans)
        rows = bend * 2 * (before + after) * np.stack([before, before + after, after])
        fastest = float((frequencies := sum_at(shape.edges.T, 2 * stretch, count) * mobility).max())
        fastest_bend = float((sum_at(self._particles, rows, count) * mobility).max())
        soft, soft_bend = softening(fastest, limits.hard), softening(fastest_bend, limits.hard)
        rope = Rope(
            make_bars(self._ends, rest, stretch * soft),
            len(bend),
            padded_copy(self._particles, np.int32),
            padded_copy(spans),
            padded_copy(self._rest_turn),
            padded_copy(bend * soft_bend),
            self._longest,
        )
        self._sound = stretch * soft, bend * soft_bend
        tuning = Tuning(rope, fastest * soft, fastest_bend * soft_bend, soft, soft_bend < 1)
        if not moduli.needs_law:
            return tuning
        shares = soft * most_by_region(moduli, moduli.of_edges, frequencies[shape.edges].max(axis=1))[:, None]
        return tuning._replace(regions=np.tile(moduli.of_edges, (WAYS, 1)), steepened=added_up(fastest * soft, shares))

    def follow_damage(
        self, cloth: ClothState, tuning: Tuning, state: SolverState, is_sound: bool, law: Law | None
    ) -> RopeDamage:
        damage = RopeDamage(
            cloth.damage(), np.full(len(self._longest), np.inf), *self._sound, self._edges, self.dashpots[0], law
        )
        follow_damage(tuning.elements, damage)
        return damage


def _joints(shape: Shape) -> tuple[Ints, Ints, Floats]:
    """Where a strand runs through a particle: three particles (3, k), two edges (2, k), and the turn at rest."""
    ids = np.flatnonzero(shape.lengths > 0)
    near, far = np.concatenate([shape.edges[ids], shape.edges[ids, ::-1]]).T
    order = np.argsort(near, kind="stable")
    near, far, ids = near[order], far[order], np.tile(ids, 2)[order]
    outward = (shape.points[far] - shape.points[near]) / shape.lengths[ids, None]
    found = [np.zeros((2, 0), np.int64)]
    for gap in itertools.count(1):  # the edges at a particle are neighbours in this order
        if not len(first := np.flatnonzero(near[gap:] == near[:-gap])):
            break
        straight = (outward[first] * outward[first + gap]).sum(axis=1) < STRAIGHT
        first = first[straight | (shape.degrees[near[first]] == 2)]
        found.append(np.stack([first, first + gap]))
    one, other = np.concatenate(found, axis=1)
    turn = np.linalg.norm(outward[one] + outward[other], axis=1)
    return np.stack([far[one], near[one], far[other]]), np.stack([ids[one], ids[other]]), turn
