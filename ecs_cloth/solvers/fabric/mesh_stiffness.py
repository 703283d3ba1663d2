"""The stiffness of a triangle mesh."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from ...checks import Bools, Floats
from ...components.cloth_state import ClothState
from ...components.fabric import Fabric, by_region
from ...geometry import topology
from ...geometry.grain import nearer_the_warp, side_angles
from ...geometry.shape import MeshShape
from ...kernels.damage import FACE_ROWS
from ...kernels.memory import padded, padded_copy, padded_points, whole_lanes
from ..change_detection import Inputs
from .cycle import mesh_energy, relax_mesh
from .laws import SHORTEST_REST, SolverState
from .measured import SHEAR, WARP, WAYS, WEFT, Law
from .mesh_damage import MeshDamage, Sound, follow_damage, limits_of
from .mesh_forces import Hinges, Shell
from .mesh_order import order_of, with_faces_in
from .mesh_parts import count_parts, make_parts
from .model import Limits, Model, Tuning, make_bars, most_by_region, softening, sum_at
from .moduli import Moduli
from .triangles import RestTriangles, rest_triangles, weave_of

# For slivers that borrowed mass has not tamed. Particles above this multiple of the 90th percentile of squared
# frequency have their triangles softened, for as long as the strain that this adds stays under the tolerance.
SLIVER = 3.0
SLIVER_HINGE = 10.0  # the same for bending, whose frequencies spread far more
_PAIRS = ([0, 1, 2, 1, 2, 0], [0, 1, 2, 2, 0, 1])


class MeshModel(Model):
    kernels = relax_mesh, mesh_energy
    bending_loss, longest_stride = 0.6, 4  # with less loss or a longer stride, slivers resonate with it

    def __init__(self, mesh: MeshShape) -> None:
        self._given, self._order = mesh, order_of(mesh)
        order = self._order
        self._mesh = mesh = with_faces_in(order, mesh)
        self.places = {"face": np.argsort(order.faces)}
        self.columns = len(mesh.points)
        self.pitch = self.slots = whole_lanes(self.columns)
        faces, edges = len(mesh.triangles), len(mesh.edges)
        self.dashpots = padded(2, max(faces, edges))
        self._ends = padded_copy(mesh.edges.T, np.int32)
        self._corners, self._sides = mesh.triangles.T, mesh.triangle_edges.T

        runs = topology.sides(mesh.triangles)
        backward = (runs[..., 0] > runs[..., 1]).T.astype(int)
        self._wings = np.zeros((2, edges), np.int64)
        self._wings[backward, self._sides] = np.arange(faces)
        # An edge is a hinge if one triangle runs along it each way.
        self._is_hinge = (
            np.bincount((2 * self._sides + backward).ravel(), minlength=2 * edges).reshape(-1, 2) == 1
        ).all(axis=1)
        one, other = (topology.area_vectors(mesh.points, mesh.triangles) / mesh.areas[:, None])[self._wings]
        axis = np.diff(mesh.points[mesh.edges], axis=1)[:, 0] / mesh.lengths[:, None]
        rest = np.stack([(one * other).sum(axis=1), (np.cross(one, other) * axis).sum(axis=1)])
        apart, places = whole_lanes(faces), np.zeros((2, edges), np.int64)
        places[backward, self._sides] = np.arange(3)[:, None] * apart + np.arange(faces)
        places = np.where(self._is_hinge, places, 3 * apart)
        by_hinge = (own[:, order.edges] for own in (order.places[mesh.edges.T], self._wings, places))
        sides, ends, wings, places = (
            padded_copy(own, np.int32) for own in (np.argsort(order.edges)[self._sides], *by_hinge)
        )
        self._hinged = edges, sides, ends, wings, places, apart
        self._rest_angles = rest[:, order.edges]
        self._points = np.concatenate([order.places, np.arange(self.columns, self.slots)]).astype(np.int32)
        self.workers = count_parts(faces)
        first = np.concatenate([[0], np.cumsum(np.bincount(self._sides.ravel()))])
        self._faces_by_edge = first, np.argsort(self._sides.ravel(), kind="stable") % faces
        self._most_changed = faces + int((np.diff(first) ** 2).sum())  # each face of an edge may list them all

    def set_precision(self, dtype: DTypeLike) -> None:
        faces, edges, self.precision = len(self._mesh.triangles), len(self._mesh.edges), dtype
        numbers = partial(padded, dtype=dtype)
        self._hinges = Hinges(
            *self._hinged,
            padded_copy(self._rest_angles, dtype),
            coupling=numbers(6, faces),
            least_height=numbers(faces),
            leeway=numbers(faces),
            normal=padded_points(faces, dtype),
            spin=padded_points(faces, dtype),
            per_area=numbers(faces),
            shares=numbers(3 * whole_lanes(faces) + 1),
            angle=numbers(edges),
            rate=numbers(edges),
            leverage=numbers(edges),
            moment=numbers(edges),
        )
        parts = make_parts(self._points[self._mesh.triangles], edges, self._points, dtype)
        points = self._points, padded_points(self.slots), padded_points(self.slots, dtype)
        self._space = padded_copy(self._sides, np.int32), *points, parts, numbers(faces), numbers(3, faces)

    def named_dashpots(self) -> dict[str, Floats]:
        return {
            "edge": self.dashpots[0, : len(self._mesh.edges)],
            "face": self.dashpots[1, : len(self._mesh.triangles)],
        }

    def tune(self, fabric: Fabric, moduli: Moduli, inputs: Inputs, state: SolverState, limits: Limits) -> Tuning:
        mesh, corners, sides, mobility = self._mesh, self._corners, self._sides, self.mobility(state)
        rest = rest_triangles(mesh, inputs.rest_length, inputs.live)
        length = np.maximum(np.where(inputs.live, inputs.rest_length, mesh.lengths), SHORTEST_REST * mesh.lengths)
        scale = np.where(inputs.live, inputs.stiffness_scale, 0.0)
        # A triangle is as stiff as its weakest side. What its other sides have beyond that acts along them.
        shared = scale[sides].min(axis=0) * rest.intact
        regions, by_edge = moduli.of_faces[self._order.faces], moduli.mean[moduli.of_edges]
        stiffest = _stiffest(moduli, np.ones_like(moduli.linear))
        angles, self._ways = fabric.warp_angles(self._given), np.zeros(len(length), np.int8)
        if angles is not None:
            angles, self._ways[:] = angles[self._order.faces], nearer_the_warp(self._given, angles)
        self._angles = np.zeros(0) if angles is None else angles
        bars = sum_at(sides, (scale[sides] - shared) * mesh.areas, len(length)) * by_edge / length**2

        # The membrane is nowhere stiffer than a Laplacian with its greatest modulus.
        laplacian = np.abs(rest.products) / (4 * rest.area) * (stiffest[regions] * shared)

        def stiffness_times(motion: Floats) -> Floats:
            in_faces = sum_at(corners, np.einsum("ijf,jf->if", laplacian, motion[corners]), self.columns)
            return in_faces + sum_at(mesh.edges.T, bars * motion[mesh.edges.T].sum(axis=0), self.columns)

        bound = frequency_bound(stiffness_times, mobility)
        speeds = scale * (stiffest / by_region(fabric, "density"))[moduli.of_edges]
        intended = max(speeds.max() / (np.median(speeds) or 1.0), 1.0)  # a hem is no sliver
        limit = min(_usual(bound) * SLIVER * limits.refinement * intended, limits.hard)
        headroom = np.divide(limit, bound, out=np.full_like(bound, np.inf), where=bound > 0)
        face_headroom, edge_headroom = headroom[corners].min(axis=0), headroom[mesh.edges.T].min(axis=0)
        face_softness, edge_softness = np.minimum(face_headroom, 1), np.minimum(edge_headroom, 1)
        membranes = rest._replace(corners=self._points[corners]).membranes(
            moduli, regions, shared * face_softness, self.precision
        )
        edges = make_bars(self._ends, np.where(inputs.live, inputs.rest_length, 0.0), bars * edge_softness)
        np.minimum.at(edge_headroom, sides.ravel(), np.tile(face_headroom, 3))

        fastest = min(float(bound.max()), limit)
        fastest_bend, soft_bend = self._tune_hinges(moduli.bend[regions].T, rest, mobility, fastest, limits)
        gain = by_edge / length**2 * edge_softness
        self._sound = Sound(membranes.stiffness.copy(), self._hinges.coupling.copy(), mesh.areas, shared, scale, gain)
        shell = Shell(membranes, edges, self._hinges, *self._space)
        worst = int((np.einsum("iif->if", laplacian) * (corners == bound.argmax())).sum(axis=0).argmax())
        usual = float(np.median(bound[bound > 0])) if bound.any() else 0.0
        tuning = Tuning(
            shell,
            fastest,
            fastest_bend,
            edge_headroom,
            soft_bend < 1,
            triangle=int(self._order.faces[worst]),
            usual=usual,
        )
        if not moduli.needs_law:
            return tuning
        shares = most_by_region(moduli, regions, np.minimum(bound, limit)[corners].max(axis=0)) / stiffest
        return tuning._replace(
            regions=np.tile(regions, (WAYS, 1)),
            weave=weave_of(rest, moduli, regions, angles, self._ways[sides] == WARP),
            steepened=lambda ratios: float((shares * _stiffest(moduli, ratios)).max()),
        )

    def follow_damage(
        self, cloth: ClothState, tuning: Tuning, state: SolverState, is_sound: bool, law: Law | None
    ) -> MeshDamage:
        edges, faces = cloth.damage(), cloth.face_damage
        if faces is None:
            faces = np.zeros((FACE_ROWS, len(self._mesh.triangles)))
            cloth.face_damage = None if is_sound else faces
        trigger, changed = np.full((4, len(tuning.elements.stored)), np.inf), np.empty(self._most_changed, np.int64)
        limits = limits_of(edges, self._sides, self._mesh.edges, self._ways, self._angles)
        given = edges, faces, self._order.faces, self._sound, limits, *self._faces_by_edge
        damage = MeshDamage(*given, trigger, self.dashpots[1], changed, not is_sound)
        follow_damage(tuning.elements, damage)
        return damage

    def _tune_hinges(
        self, rigidities: Floats, rest: RestTriangles, mobility: Floats, stretching: float, limits: Limits
    ) -> tuple[float, float]:
        """A triangle's curvature is the sum over its sides of `angle * length / (area of both wings)`.

        `rigidities` (2, f) are the weft's and the warp's. That of twist is their geometric mean.
        """
        sides, edges = self._sides, len(self._is_hinge)
        active = self._is_hinge & rest.intact[self._wings].all(axis=0)
        gains = rest.lengths / rest.area[self._wings].sum(axis=0)[sides] * active[sides]
        rigidity, cosines = rigidities.mean(axis=0), rest.products / (rest.lengths * rest.lengths[:, None])
        if len(self._angles):  # a side that runs along one yarn bends the other
            turn = side_angles(rest.lengths) - self._angles
            parts = (
                np.stack([np.cos(turn), np.sin(turn)]) * (rigidities / np.maximum(rigidity, 1e-300))[:, None] ** 0.25
            )
            cosines = np.einsum("wif,wjf->ijf", parts, parts)
        coupling = _free_sides(cosines**2, active[sides])
        coupling *= rigidity * rest.area * gains * gains[:, None]
        # [k, i]: how far the angle at side k turns as corner i moves out of the plane.
        turning = np.abs(rest.products) / (2 * rest.area * rest.lengths[:, None])

        def stiffness_times(motion: Floats) -> Floats:
            angles = sum_at(sides, np.einsum("kif,if->kf", turning, motion[self._corners]), edges)
            moments = sum_at(sides, np.einsum("kjf,jf->kf", np.abs(coupling), angles[sides]), edges)
            return sum_at(self._corners, np.einsum("kif,kf->if", turning, moments[sides]), self.columns)

        bound = frequency_bound(stiffness_times, mobility)
        limit = max(_usual(bound) * SLIVER_HINGE, stretching / 600)  # which still allows a stride of 4
        if bound.max() > limit:
            softness = np.sqrt(np.divide(limit, bound, out=np.ones_like(bound), where=bound > limit))
            weights = softness[self._corners].min(axis=0)[self._wings].min(axis=0)[sides]
            coupling *= weights * weights[:, None]
            bound = frequency_bound(stiffness_times, mobility)
        soft = softening(float(bound.max()), limits.hard)
        faces = len(rest.area)
        self._hinges.coupling[:, :faces] = coupling[_PAIRS] * soft
        nearby = bound[self._corners].max(axis=0)[self._wings].max(axis=0, where=active, initial=0.0)[sides].max(axis=0)
        self._hinges.leeway[:faces] = np.clip(bound.max() / np.where(nearby > 0, 2 * nearby, np.inf), 1, 1e9)
        self._hinges.least_height[:faces] = 1.5 * rest.area / np.sqrt((rest.lengths**2).sum(axis=0))
        return float(bound.max()) * soft, soft


def _stiffest(moduli: Moduli, ratios: Floats) -> Floats:
    """(regions,) N/m, with each way so many times as steep."""
    linear = moduli.linear * ratios
    if not moduli.is_woven:
        return np.asarray(linear[:, WEFT] / (1 - moduli.poisson))  # even stretching
    return np.asarray(np.maximum(linear[:, :SHEAR].max(axis=1) + moduli.coupling, 2 * linear[:, SHEAR]))


def frequency_bound(stiffness_times: Callable[[Floats], Floats], mobility: Floats) -> Floats:
    """(n,) 1/s²; no vibration is faster than the largest. The stiffness comes with every entry made positive.

    Row sums with any positive weights bound the eigenvalues (Collatz and Wielandt), and weights
    that lean toward the fastest mode bound them more tightly.
    """
    moving = (mobility > 0).astype(float)
    weights = np.sqrt(stiffness_times(moving) * mobility)
    weights = np.maximum(weights, 1e-6 * weights.max()) * moving
    bound: Floats = stiffness_times(weights) * mobility / np.where(weights > 0, weights, 1.0)
    return bound


def _usual(frequencies: Floats) -> float:
    moving = frequencies[frequencies > 0]
    return float(np.percentile(moving, 90)) if len(moving) else 0.0


def _free_sides(coupling: Floats, hinged: Bools) -> Floats:
    """A side with no hinge carries no moment: let its angle take whatever value costs least."""
    for k in range(3):
        loose = np.flatnonzero(~hinged[k])
        part = coupling[:, :, loose]
        coupling[:, :, loose] = part - part[k] * part[k][:, None] / np.maximum(part[k, k], 1e-12)
    return coupling
