"""Seams and ties."""

import numpy as np

from ..components.links import Link, Sewing
from ..core.jobs import CompiledSystem, Job
from ..core.schedule import Priority
from ..world import World, state_of
from .kernels.stitches import Stitches, draw_together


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
                np.copyto(state.slack, apart, where=apart > state.slack + first.shape.spacing / 4)
                if isinstance(link, Sewing) and state.slack[state.intact].any():
                    first.owner.forces -= first.owner.masses[:, None] * world.gravity

    def jobs(self, world: World) -> list[Job]:
        jobs, p = [], state_of(world).storage.p
        for _, link in world.get_component(Link):
            if (state := link.run_state).cloths and state.intact.any():
                first, second = (cloth.run_state for cloth in state.cloths)
                rows = state.first_particles + first.rows.start, state.second_particles + second.rows.start
                limits = np.zeros(len(state.intact)) + link.get_limits()
                stitches = Stitches(
                    *rows, state.weights(), state.intact, state.slack, state.forces, state.loads, limits
                )
                jobs.append(
                    Job(draw_together, (p, stitches, link.speed), (first.entity, second.entity), work=10 * rows[1].size)
                )
        return jobs

    def after_substeps(self, world: World) -> None:
        for _, link in world.get_component(Link):
            link.run_state.forces[:] /= world.dt
