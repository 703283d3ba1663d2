"""Free flight."""

from ..components.grip import Grip, Holder
from ..core.jobs import CompiledSystem, Job
from ..core.schedule import Priority
from ..kernels.arguments import argument_list
from ..kernels.motion import Hold, collect_pull, integrate
from ..world import World, WorldState, state_of
from ..world.state import NO_HOLD


class Integrate(CompiledSystem):
    """Move free particles and rigid bodies by their velocity and forces, and held particles toward their targets."""

    priority = Priority.INTEGRATE
    checkpoint_id = "ecs_cloth.integrate"

    def before_substeps(self, world: World) -> None:
        holders = [holder for _, holder in world.get_component(Holder)]
        for holder in sorted(holders, key=lambda own: isinstance(own, Grip)):  # a grip takes only what is still free
            holder.aim_held_particles(state_of(world).storage.cloths)

    def jobs(self, world: World) -> list[Job]:
        return (state := state_of(world)).derived(_jobs, state)

    def after_substeps(self, world: World) -> None:
        state = state_of(world)
        collect_pull(state.holds(), state.storage.p, state.storage.bodies, world.dt)


def _jobs(state: WorldState) -> list[Job]:
    holds: list[list[Hold]] = [[] for _ in state.storage.cloths]
    for hold in state.holds().items:
        holds[hold.body].append(hold)
    jobs = [
        Job(
            integrate,
            (state.storage.p, cloth.body(), state.gravity, argument_list(own, NO_HOLD)),
            (cloth.entity,),
            work=0,
        )
        for cloth, own in zip(state.storage.cloths, holds, strict=True)
    ]
    return jobs + state.colliders.flights(state.gravity)
