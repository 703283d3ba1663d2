"""Finding a tear threshold that a scene's own weight and motion will not reach."""

import copy
import math
from typing import NamedTuple

import numpy as np

from .. import checks
from ..components.blade import Blade
from ..components.cloth import Cloth
from ..components.materials import Drag
from ..components.tearing import Tearing
from ..core.events import Events
from ..core.history import Log
from ..errors import AccuracyWarning, warn
from .state import state_of
from .world import World

SETTLING_DRAG = 5.0  # 1/s; about critical for a metre of cloth swinging
SETTLING_SECONDS = 20.0
AT_REST = 0.05  # of the cloth's spacing, a second: about 1 mm/s for a usual sheet


class Suggestion(NamedTuple):
    settled: float  # peak strain at rest
    worst: float  # highest peak strain in any cycle; or with timing="frame", at the end of any frame
    threshold: float  # `worst`, with a margin


def suggest_threshold(world: World, entity: int | str, seconds: float = 3.0, margin: float = 0.25) -> Suggestion:
    """Run a copy of the world with tearing and blades off: as it is for `seconds`, then with drag until it rests.

    The world itself is not touched.
    """
    entity, state = world.entity(entity) if isinstance(entity, str) else entity, state_of(world)
    original = world.component_for_entity(entity, Cloth)
    if original.run_state.shape.is_solid:
        raise ValueError(f"{state.label(entity)} is a solid, which cannot tear")
    frames = math.ceil(checks.non_negative("seconds", seconds) / world.dt)
    checks.non_negative("margin", margin)
    state.between_frames("suggest a threshold")
    shared = {id(value): value for name, value in vars(world).items() if name not in vars(World())}  # a user's own
    try:
        twin = copy.deepcopy(world, {**shared, id(state.events): Events(), id(state.log): Log()})
    except TypeError as error:
        raise TypeError(f"a component or system of this world cannot be copied: {error}") from error
    covering = [own for _, own in world.get_component(Tearing) if own.run_state.cloth in (None, original.run_state)]
    in_cycles = not covering or any(own.timing == "continuous" for own in covering)
    for kind in (Tearing, Blade):
        for owner, component in twin.get_component(kind):
            if isinstance(component, Tearing):  # kept, as a user's system may ask for it
                component.toughness = None
                component.automatic, component.on_tear, component.max_breaks_per_step = False, None, 0
            else:
                twin.remove_component(owner, kind)
    cloth, worst = twin.component_for_entity(entity, Cloth), -1.0

    def step() -> float:
        twin.step()
        return max(twin.peak_strain(entity), float(cloth.run_state.damage().peak.max()) if in_cycles else -1.0)

    for _ in range(frames):
        worst = max(worst, step())

    for owner, other in twin.get_component(Cloth):
        drag = other.run_state.companion(Drag)
        twin.add_component(owner, Drag(max(SETTLING_DRAG, drag.rate if drag else 0.0)))
    quiet_since, deadline = twin.time, twin.time + SETTLING_SECONDS
    while twin.time - quiet_since < 0.5:
        if twin.time >= deadline:
            warn(f"{state.label(entity)} did not come to rest; `settled` is its last strain", AccuracyWarning)
            break
        worst = max(worst, step())
        if np.sqrt((cloth.velocities**2).sum(axis=1).mean()) > AT_REST * cloth.run_state.shape.spacing:
            quiet_since = twin.time
    return Suggestion(twin.peak_strain(entity), worst, max(worst, world.tolerance) * (1 + margin))
