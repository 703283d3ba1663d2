"""Seams and ties."""

import numpy as np

from ..checks import Floats, read_only
from ..components.cloth import Cloth
from ..components.links import Link, LinkState, being_fitted, fittings, is_fitting
from ..core.jobs import CompiledSystem, Job
from ..core.schedule import Priority
from ..geometry import topology
from ..kernels.rows import Particles
from ..world import World, state_of
from .kernels.stitches import Pace, Stitches, draw_together

GENTLE = 20.0  # N/m, at which a seam that is being fitted closes at half its speed
SETTLING = 0.15  # s, in which the last of a gap closes by two thirds; cloth would ride up if its edges met at speed
SLOWEST = 0.05  # of its speed


class Sew(CompiledSystem):
    """Hold each `Seam`, `Sewing` and `Tie` together, and rip a stitch in the cycle in which it is overloaded."""

    priority = Priority.RELAX - 50
    checkpoint_id = "ecs_cloth.sew"
    requires = (Link,)

    def before_substeps(self, world: World) -> None:
        for _, link in world.get_component(Link):
            (state := link.run_state).forces[:] = 0.0
            if state.cloths and state.intact.any():
                first, second = (cloth.run_state for cloth in state.cloths)
                if first.once_a_frame != second.once_a_frame:
                    ends = sorted((first, second), key=lambda cloth: not cloth.once_a_frame)
                    kinds = " to ".join(type(cloth.material).__name__ for cloth in ends)
                    raise ValueError(f"{state.label} joins {kinds}, which step at different rates")
                apart = state.gaps()  # a cloth that was put elsewhere is drawn back gently
                np.copyto(
                    state.slack, apart, where=(apart > state.slack + first.shape.spacing / 4) | (state.slack == np.inf)
                )
                if is_fitting(link) and state.heading is None:
                    state.heading = _heading(state)
        for cloth in being_fitted(link for _, link in world.get_component(Link)):
            cloth.forces -= cloth.masses[:, None] * world.gravity

    def jobs(self, world: World) -> list[Job]:
        links = [link for _, link in world.get_component(Link) if link.run_state.cloths and link.run_state.intact.any()]
        widest = fittings(links)
        return [_job(link, state_of(world).storage.p, widest.get(link, 0.0)) for link in links]

    def after_substeps(self, world: World) -> None:
        for _, link in world.get_component(Link):
            link.run_state.forces[:] /= world.dt


def _job(link: Link, p: Particles, widest: float) -> Job:
    """`widest` is the most slack, in m, of the seams that this one is being fitted with; or 0."""
    state = link.run_state
    (first, second), count = (cloth.run_state for cloth in state.cloths), len(state.intact)
    pace = Pace(np.full(count, link.speed), np.zeros(count), np.zeros((3, count)))
    if widest:  # all close together, or the short ones would drag the panels out of place
        pace.speeds[:] = np.maximum(state.slack * min(link.speed / widest, 1 / SETTLING), SLOWEST * link.speed)
        pace.easing[:], pace.heading[:] = 1 / (GENTLE * state.widths), state.heading
    rows = state.first_particles + first.rows.start, state.second_particles + second.rows.start
    limits = np.zeros(count) + link.get_limits()
    linked = np.flatnonzero((topology.sharing(np.c_[rows]) > 1).any(axis=1))
    stitches = Stitches(*rows, state.weights(), state.intact, state.slack, state.forces, state.loads, limits, linked)
    return Job(draw_together, (p, stitches, pace), (first.entity, second.entity), work=10 * rows[1].size)


def _heading(state: LinkState) -> Floats:
    """(3, stitches): the mean of the directions in which the two edges face."""
    first, second = (_facing(cloth) for cloth in state.cloths)
    return read_only((first[state.first_particles] + second[state.second_particles[:, 0]]).T / 2)


def _facing(cloth: Cloth) -> Floats:
    """(n, 3): at the border, the unit vector that leads off the cloth within its plane."""
    shape, points = cloth.run_state.shape, cloth.positions
    sides = topology.sides(shape.triangles)
    is_open = topology.sharing(topology.pair_keys(sides, len(points))) == 1
    ends, normals = sides[is_open], topology.area_vectors(points, shape.triangles)[np.nonzero(is_open)[0]]
    outward = topology.unit(np.cross(points[ends[:, 1]] - points[ends[:, 0]], normals))
    return topology.unit(topology.mean_by_vertex(ends, outward, np.ones(len(ends)), len(points)))
